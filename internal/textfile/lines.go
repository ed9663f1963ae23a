package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// ReadLine returns the next line without its LF or CRLF, in memory that the
// caller may keep, and io.EOF after the last. A line longer than limit gives
// ErrTooLarge. After any error, stop reading.
func (r *Reader) ReadLine(limit int64) ([]byte, error) {
	var (
		pieces [][]byte // joined once, so that a long line is not copied again and again
		size   int64
	)
	for {
		piece, err := r.text.ReadSlice('\n')
		if size += int64(len(piece)); size-int64(len("\r\n")) > limit {
			return nil, tooLarge(limit)
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			pieces = append(pieces, bytes.Clone(piece))
			continue
		}
		if err != nil && (size == 0 || !errors.Is(err, io.EOF)) {
			return nil, err
		}
		line := bytes.Join(append(pieces, piece), nil)
		line = bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
		if int64(len(line)) > limit {
			return nil, tooLarge(limit)
		}
		return line, nil
	}
}
