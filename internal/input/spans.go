package input

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/base/textfile"
	"github.com/rollsift/rollsift/internal/input/format"
	"github.com/rollsift/rollsift/internal/input/table"
)

// A Span is a run of whole records in a file that cannot be entered at any byte.
// A file is cut into spans only after all of it has been found sound.
type Span struct {
	Shape shape `json:"shape"`
	// Start and End count the row groups of Parquet, and otherwise bytes: of the text if Encoded, or else of the file.
	Start int64 `json:"start"`
	End   int64 `json:"end"`
	// Encoded is true if the text before the span has to be decoded to reach it.
	Encoded bool `json:"encoded,omitempty"`
	// Before counts the records of the earlier spans.
	Before int64 `json:"before,omitempty"`
}

// Sequential reports whether the piece is cheap to read only after those before it in its file.
func (p Piece) Sequential() bool { return p.Span != nil && p.Span.Encoded }

// findSpans makes one pass over the file, and finds no spans if it is damaged.
func (c *cutting) findSpans(ctx context.Context) {
	var err error
	switch {
	case c.shape == shapeParquet:
		err = c.findRowGroups()
	case c.shape == shapeArray:
		err = c.scanText(ctx, c.findItems)
	case c.encoded:
		err = c.scanText(ctx, c.findLines)
	}
	if err != nil {
		c.giveUp(err)
	}
}

// giveUp leaves the file whole, for its reader to refuse. That reader would hold all of an
// array to find the fault again, so it is told of the fault in a large one.
func (c *cutting) giveUp(cause error) {
	if c.shape == shapeArray && !errors.Is(cause, errReadWhole) && len(c.spans) > 0 && max(c.whole.Size, c.spans[len(c.spans)-1].End) > holdSize {
		c.whole.Fault = format.WithoutPath(cause).Error()
	}
	c.spans = nil
}

func (c *cutting) scanText(ctx context.Context, scan func(io.Reader) error) error {
	var source io.ReadCloser
	var err error
	if c.encoded {
		source, err = textfile.Open(c.whole.Path)
	} else {
		source, err = os.Open(c.whole.Path)
	}
	if err != nil {
		return err
	}
	defer source.Close()
	return scan(textfile.Interruptible(ctx, source))
}

// spanSize returns the size of the span at an offset. It grows if the text is longer than was guessed.
func (c *cutting) spanSize(offset int64) int64 {
	return c.size.pieceFor(max(c.whole.weight(), offset))
}

func (c *cutting) findLines(source io.Reader) error {
	lines := bufio.NewReaderSize(source, scanSize)
	for count := (lineCount{}); ; {
		span := Span{Shape: shapeLines, Encoded: true, Start: count.offset, Before: count.records}
		err := count.advance(lines, span.Start+c.spanSize(span.Start), textfile.MaxRecord)
		if span.End = count.offset; span.End > span.Start {
			c.spans = append(c.spans, span)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (c *cutting) findRowGroups() error {
	sizes, err := table.RowGroupSizes(c.whole.Path)
	var total, filled int64
	for _, size := range sizes {
		total += size
	}
	for i, size := range sizes {
		if i == 0 || filled >= c.size.pieceFor(total) {
			c.spans, filled = append(c.spans, Span{Shape: shapeParquet, Start: int64(i)}), 0
		}
		c.spans[len(c.spans)-1].End, filled = int64(i+1), filled+size
	}
	return err
}

// checkSpans validates and counts, on every core, the records that findSpans passed over unread.
func (c *cutting) checkSpans(ctx context.Context) {
	if len(c.spans) < 2 || c.shape == shapeLines {
		return
	}
	var loop Loop
	for _, piece := range c.spanPieces() {
		loop.Units = append(loop.Units, Unit{Pieces: []Piece{piece}})
	}
	counts, faults := make([]int64, len(c.spans)), make([]error, len(c.spans))
	err := Each(ctx, loop, func(ctx context.Context, share Share) error {
		// The loop goes on after a fault, so that the first in the file is the one reported.
		counts[share.Index], faults[share.Index] = share.reader.countRecords(ctx, share.Pieces[0])
		return ctx.Err()
	})
	if err = cmp.Or(err, cmp.Or(faults...)); err != nil {
		c.giveUp(err)
		return
	}
	for i := 1; i < len(c.spans); i++ {
		c.spans[i].Before = c.spans[i-1].Before + counts[i-1]
	}
}

func (r *Reader) countRecords(ctx context.Context, piece Piece) (count int64, err error) {
	if piece.Span.Shape == shapeParquet {
		for _, err := range tableRows(piece) {
			if count++; err != nil || ctx.Err() != nil {
				return 0, cmp.Or(err, ctx.Err())
			}
		}
		return count, nil
	}
	text, err := r.spanText(ctx, piece)
	if err != nil {
		return 0, err
	}
	s := pyjson.NewScanner(text)
	for range s.Elements() {
		s.Skip()
		count++
	}
	if err = s.End(); err == nil && count == 0 {
		err = errors.New("a comma has no item after it")
	}
	if err != nil {
		return 0, format.NotJSON(fmt.Errorf("counting from byte %d, %w", piece.Span.Start-1, err))
	}
	return count, nil
}

// spanText reads a span into the reader's buffer. The items of an array come in brackets of their own.
func (r *Reader) spanText(ctx context.Context, piece Piece) (string, error) {
	span := piece.Span
	data := r.reserve(span.End - span.Start + 2)
	inner := data[1 : len(data)-1]
	var err error
	if span.Encoded {
		err = r.relay.read(ctx, piece, inner)
	} else {
		err = readFileAt(ctx, piece.Path, span.Start, inner)
	}
	if span.Shape == shapeLines {
		return format.View(inner), err
	}
	data[0], data[len(data)-1] = '[', ']'
	return format.View(data), err
}

func readFileAt(ctx context.Context, path string, offset int64, into []byte) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = io.ReadFull(textfile.Interruptible(ctx, io.NewSectionReader(f, offset, int64(len(into)))), into)
	return err
}

// readSpan emits the records of the piece's span.
func (p *pass) readSpan() error {
	if p.piece.Span.Shape == shapeParquet {
		return p.rows()
	}
	text, err := p.reader.spanText(p.ctx, p.piece)
	if err != nil {
		return err
	}
	if p.piece.Span.Shape == shapeLines {
		return p.lines(text, false)
	}
	return p.heldRecords(func(yield func(*format.Record, error) bool) {
		s := pyjson.NewScanner(text)
		for i := range s.Elements() {
			if rec := format.ScanRecord(s, text, int64(i), p.shape()); !yield(rec, s.Err()) {
				return
			}
		}
	})
}
