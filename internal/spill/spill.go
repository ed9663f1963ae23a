// Package spill stores a finished unit of work in one file: its rows, then a
// summary of its rollouts, then a trailer that finds the summary. Every part
// has a checksum, so the file needs no fsync: a torn one is noticed and redone.
package spill

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/rollsift/rollsift/pipeline/dataset"
)

const trailerBytes = 16

// ErrDamaged means that a unit's file is not as it was written.
var ErrDamaged = errors.New("the file is damaged")

// A Writer writes units, one after another, reusing its buffer.
type Writer struct {
	w           io.Writer
	offset      int64
	encoder     encoder
	tools       []string
	toolsExtent Extent
}

// Start begins a unit.
func (w *Writer) Start(to io.Writer) { *w = Writer{w: to, encoder: w.encoder} }

// Add writes a row and returns where it and its tools are.
func (w *Writer) Add(row *dataset.Row) (at, tools Extent, err error) {
	if w.offset == 0 || !slices.Equal(w.tools, row.Tools) {
		putList(&w.encoder, row.Tools, w.encoder.string)
		w.tools = row.Tools
		if w.toolsExtent, err = w.flush(); err != nil {
			return at, tools, err
		}
	}
	w.encoder.putRow(row)
	at, err = w.flush()
	return at, w.toolsExtent, err
}

// Finish ends the unit.
func (w *Writer) Finish(summary *Summary) error {
	w.encoder.putSummary(summary)
	at, err := w.flush()
	if err != nil {
		return err
	}
	_, err = w.w.Write(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, uint64(at.Length)), at.Sum))
	return err
}

func (w *Writer) flush() (Extent, error) {
	buf := w.encoder.buf
	at := Extent{Offset: w.offset, Length: int64(len(buf)), Sum: xxh3.Hash(buf)}
	w.offset, w.encoder.buf = w.offset+at.Length, buf[:0]
	_, err := w.w.Write(buf)
	return at, err
}

// ReadSummary returns the summary of the unit at path.
func ReadSummary(path string) (*Summary, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	end, err := f.Seek(-trailerBytes, io.SeekEnd)
	var trailer [trailerBytes]byte
	if err == nil {
		_, err = io.ReadFull(f, trailer[:])
	}
	length := binary.LittleEndian.Uint64(trailer[:])
	if err != nil || length == 0 || length > uint64(end) {
		return nil, fmt.Errorf("%s: %w", path, ErrDamaged)
	}
	buf, err := readExtent(f, nil, Extent{end - int64(length), int64(length), binary.LittleEndian.Uint64(trailer[8:])})
	if err != nil {
		return nil, err
	}
	return (&decoder{buf}).getSummary(), nil
}

// A Reader reads rows back, keeping open the file that it last used.
type Reader struct {
	file        *os.File
	buf         []byte
	row         dataset.Row
	toolsExtent Extent
}

// Row returns a row that is valid until the next call.
func (r *Reader) Row(path string, at, tools Extent) (row *dataset.Row, err error) {
	if r.file == nil || r.file.Name() != path {
		r.Close()
		if r.file, err = os.Open(path); err != nil {
			return nil, err
		}
	}
	if tools != r.toolsExtent {
		buf, err := readExtent(r.file, nil, tools)
		if err != nil {
			return nil, err
		}
		d := decoder{buf}
		r.row.Tools, r.toolsExtent = getList(&d, d.string), tools
	}
	if r.buf, err = readExtent(r.file, r.buf, at); err != nil {
		return nil, err
	}
	(&decoder{r.buf}).getRow(&r.row)
	return &r.row, nil
}

// Close releases the open file. The Reader can still be used.
func (r *Reader) Close() {
	if r.file != nil {
		r.file.Close()
		r.file = nil
	}
}

func readExtent(f *os.File, buf []byte, at Extent) ([]byte, error) {
	buf = slices.Grow(buf[:0], int(at.Length))[:at.Length]
	if _, err := f.ReadAt(buf, at.Offset); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	} else if err != nil || xxh3.Hash(buf) != at.Sum {
		return nil, fmt.Errorf("%s: %w", f.Name(), ErrDamaged)
	}
	return buf, nil
}
