package input

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/rollsift/rollsift/internal/base/textfile"
	"github.com/rollsift/rollsift/internal/input/format"
)

// A lineCount says how many records of a JSONL file start before an offset.
type lineCount struct {
	path            string
	offset, records int64
}

// recordsBefore counts the records in the earlier pieces of a file. A worker gets
// its pieces in order, so it goes on from where it last stopped.
func (c *lineCount) recordsBefore(ctx context.Context, piece Piece) (int64, error) {
	if piece.Span != nil {
		return piece.Span.Before, nil
	}
	if piece.Offset == 0 {
		return 0, nil
	}
	if c.path != piece.Path || c.offset > piece.Offset {
		*c = lineCount{path: piece.Path}
	}
	f, err := os.Open(piece.Path)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	lines := bufio.NewReaderSize(textfile.Interruptible(ctx, io.NewSectionReader(f, c.offset, piece.Size-c.offset)), scanSize)
	if err := c.advance(lines, piece.Offset, piece.Size); err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	return c.records, nil
}

// advance counts the lines that start before an offset. It returns io.EOF at the end of the text, and fails on a line over the limit.
func (c *lineCount) advance(lines *bufio.Reader, until, limit int64) error {
	for c.offset < until {
		start, blank := c.offset, true
		for err := bufio.ErrBufferFull; err != nil; {
			var part []byte
			part, err = lines.ReadSlice('\n')
			if blank && strings.TrimLeft(format.View(part), bom+format.Blank) != "" {
				blank, c.records = false, c.records+1
			}
			if c.offset += int64(len(part)); c.offset-start > limit {
				return errTooLarge
			}
			if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
				return err
			}
		}
	}
	return nil
}
