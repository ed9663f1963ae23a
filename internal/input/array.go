package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/rollsift/rollsift/internal/base/textfile"
	"github.com/rollsift/rollsift/internal/input/format"
)

// errReadWhole ends the scan of a file that may be sound, but is not one array.
var errReadWhole = errors.New("the file is to be read whole")

// A nesting follows the strings and brackets of JSON that comes in chunks. It validates nothing.
type nesting struct {
	depth             int
	inString, escaped bool
}

// next returns the position of the next bracket or comma of the outermost value, or -1.
func (n *nesting) next(chunk []byte, from int) int {
	for i := from; i < len(chunk); i++ {
		if n.inString {
			i = n.passString(chunk, i)
			continue
		}
		switch chunk[i] {
		case '"':
			n.inString = true
		case '[', '{':
			if n.depth++; n.depth == 1 {
				return i
			}
		case ']', '}':
			if n.depth--; n.depth == 0 {
				return i
			}
		case ',':
			if n.depth == 1 {
				return i
			}
		}
	}
	return -1
}

// passString goes to the next quote or the end of the chunk, and returns the last position that it passed.
func (n *nesting) passString(chunk []byte, from int) int {
	if n.escaped {
		n.escaped = false
		return from
	}
	end := len(chunk)
	if quote := bytes.IndexByte(chunk[from:], '"'); quote >= 0 {
		end = from + quote
	}
	backslashes := 0
	for end-backslashes > from && chunk[end-backslashes-1] == '\\' {
		backslashes++
	}
	if end == len(chunk) {
		n.escaped = backslashes%2 == 1
		return end - 1
	}
	n.inString = backslashes%2 == 1
	return end
}

// findItems cuts an array at commas between its items, without holding any item.
func (c *cutting) findItems(source io.Reader) error {
	var (
		nest         nesting
		offset, item int64 // where the chunk and the current item start
		closed       bool
	)
	buffer := make([]byte, scanSize)
	for {
		n, err := source.Read(buffer)
		chunk, from := buffer[:n], 0
		for !closed {
			at := nest.next(chunk, from)
			if at < 0 {
				break
			}
			from, item, closed = at+1, offset+int64(at)+1, nest.depth == 0
			if chunk[at] == '}' {
				return format.NotJSON(fmt.Errorf("the } at byte %d closes nothing", item-1))
			}
			c.markItem(item, closed)
		}
		offset += int64(n)
		switch {
		case closed && format.TrimBlank(format.View(chunk[from:])) != "":
			return errReadWhole
		case closed && errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, io.EOF):
			return format.NotJSON(errors.New("it ends before its list is closed"))
		case err != nil:
			return err
		case offset-item > textfile.MaxRecord:
			return errTooLarge
		}
	}
}

// markItem notes a bracket or comma just before an offset, and starts a span there if the last one is full.
func (c *cutting) markItem(offset int64, closed bool) {
	if len(c.spans) > 0 {
		last := &c.spans[len(c.spans)-1]
		if last.End = offset - 1; closed || last.End-last.Start < c.spanSize(last.Start) {
			return
		}
	}
	c.spans = append(c.spans, Span{Shape: shapeArray, Encoded: c.encoded, Start: offset, End: offset})
}
