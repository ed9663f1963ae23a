package input

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/base/textfile"
	"github.com/rollsift/rollsift/internal/input/format"
)

const (
	// holdSize is how much text of unknown length is held before the rest is measured.
	holdSize = 32 << 20
	// scanSize is the buffer of a pass that holds no record.
	scanSize = 256 << 10
	headSize = 4 << 10
	bom      = "\ufeff"
)

var errTooLarge = errors.New("the record is larger than the limit of 1 GiB")

// read gets the piece's text, by the cheapest way that its encoding allows.
func (p *pass) read() error {
	stamp := p.piece.Stamp
	f, err := os.Open(stamp.Path)
	if errors.Is(err, os.ErrNotExist) {
		return stamp.Check(nil, err)
	}
	if err != nil {
		return p.refuse(err)
	}
	defer f.Close()
	switch {
	case p.piece.isPart():
		err = p.readPart(f)
	case p.piece.Fault != "":
		if err = p.hash(f, 0, p.piece.Size); err == nil {
			err = p.refuse(errors.New(p.piece.Fault))
		}
	default:
		err = p.readWhole(f)
	}
	if changed := stamp.Check(os.Stat(stamp.Path)); changed != nil {
		return changed
	}
	return err
}

func (p *pass) readPart(f *os.File) (err error) {
	if p.piece.Span != nil {
		err = p.readSpan()
	} else {
		err = p.readRange(f)
	}
	if err != nil || !p.piece.HasHash() {
		return err
	}
	// This comes last, since other workers may be waiting for a span to be read.
	return p.hash(f, p.piece.Offset, p.piece.Hashed)
}

func (p *pass) hash(f *os.File, offset, length int64) error {
	hash := xxh3.New()
	_, err := io.Copy(hash, textfile.Interruptible(p.ctx, io.NewSectionReader(f, offset, length)))
	p.result.Hash = hexHash(hash.Sum128())
	return err
}

func (p *pass) readWhole(f *os.File) error {
	first := p.piece.Size
	if first > holdSize {
		first = headSize
	}
	data, err := p.readAt(f, 0, first)
	if err != nil {
		return err
	}
	streamed := first < p.piece.Size && (p.piece.Streamed || (p.piece.Format != "" && gathers(&p.formats[0])))
	if isPlain(format.View(data)) && p.piece.Size <= textfile.MaxRecord && !streamed {
		if first < p.piece.Size {
			if data, err = p.readAt(f, 0, p.piece.Size); err != nil {
				return err
			}
		}
		p.result.Hash = hexHash(xxh3.Hash128(data))
		return p.text(strings.TrimLeft(format.View(data), bom))
	}
	if err := p.hash(f, 0, p.piece.Size); err != nil {
		return err
	}
	if bytes.HasPrefix(data, []byte("PK\x03\x04")) {
		return p.zipped(f)
	}
	for magic, kind := range map[string]string{"BZh": "bzip2", "\xfd7zXZ": "xz", "\x04\x22\x4d\x18": "lz4"} {
		if bytes.HasPrefix(data, []byte(magic)) {
			return p.refuse(fmt.Errorf("the file is compressed with %s; unpack it, or use gzip, zstd or an archive named .zip", kind))
		}
	}
	if bytes.HasPrefix(data, []byte(parquetMagic)) {
		return p.table()
	}
	return p.readEncoded()
}

// isPlain reports whether head starts JSON in UTF-8.
func isPlain(head string) bool {
	head = strings.TrimLeft(head, bom+format.Blank)
	return len(head) > 1 && (head[0] == '{' || head[0] == '[') && head[1] != 0
}

// readAt fills the reader's buffer.
func (p *pass) readAt(f *os.File, offset, length int64) ([]byte, error) {
	data := p.reader.reserve(length)
	_, err := io.ReadFull(textfile.Interruptible(p.ctx, io.NewSectionReader(f, offset, length)), data)
	return data, err
}

func (r *Reader) reserve(length int64) []byte {
	if int64(cap(r.buffer)) < length {
		r.buffer = nil
		r.buffer = make([]byte, length+min(length, 1<<20))
	}
	return r.buffer[:length]
}

// readRange reads the lines that start in the piece's range.
func (p *pass) readRange(f *os.File) error {
	// One byte before the range says whether a line starts with it.
	before := min(p.piece.Offset, 1)
	data, err := p.readAt(f, p.piece.Offset-before, p.piece.Length+before)
	if err != nil {
		return err
	}
	text := format.View(data)
	if before > 0 {
		_, text, _ = strings.Cut(text, "\n")
	} else {
		text = strings.TrimLeft(text, bom)
	}
	whole := strings.LastIndexByte(text, '\n') + 1
	end := p.piece.Offset + p.piece.Length
	lastStart := end - int64(len(text)-whole)
	if err := p.lines(text[:whole], false); err != nil || lastStart == end {
		return err
	}
	length, err := p.lineLength(f, lastStart)
	if err != nil {
		return err
	}
	if length > textfile.MaxRecord {
		return p.refuse(errTooLarge)
	}
	if data, err = p.readAt(f, lastStart, length); err != nil {
		return err
	}
	return p.lines(format.View(data), false)
}

// lineLength measures the line at start without holding it, giving up past the limit.
func (p *pass) lineLength(f *os.File, start int64) (int64, error) {
	length := int64(0)
	for start+length < p.piece.Size && length <= textfile.MaxRecord {
		data, err := p.readAt(f, start+length, min(scanSize, p.piece.Size-start-length))
		if err != nil {
			return 0, err
		}
		if i := bytes.IndexByte(data, '\n'); i >= 0 {
			return length + int64(i), nil
		}
		length += int64(len(data))
	}
	return length, nil
}

// readEncoded reads a file that is compressed, not UTF-8, or too large to hold.
// The whole stream is checked before any record is used: a checksum comes last,
// and text that fails it can be wrong anywhere.
func (p *pass) readEncoded() error {
	m, err := p.measure()
	switch {
	case p.ctx.Err() != nil:
		return p.ctx.Err()
	case errors.Is(err, textfile.ErrTruncated) && m.lines && m.newlines > 0:
		return p.refuse(fmt.Errorf("%w, or decompress it to use its first %d lines, which are intact", err, m.newlines))
	case err != nil:
		return p.refuse(err)
	case m.size == int64(len(m.held)):
		return p.text(m.held)
	}
	if m.lines {
		format.StateOf(p.file).Lines = true
		if p.detectLines(m.held); p.format == nil && p.stray(firstRecord(m.held)) {
			return nil
		}
		if gathers(p.format) {
			return p.gatherLines()
		}
	}
	source, err := textfile.Open(p.piece.Path)
	if err != nil {
		return p.refuse(err)
	}
	defer source.Close()
	if m.lines && (p.format == nil || p.format.Group == nil) {
		return p.stream(textfile.Interruptible(p.ctx, source), m.longest)
	}
	if m.size > textfile.MaxRecord {
		return p.refuse(errTooLarge)
	}
	data := p.reader.reserve(m.size)
	if _, err := io.ReadFull(textfile.Interruptible(p.ctx, source), data); err != nil {
		return err
	}
	return p.text(format.View(data))
}

// A measurement describes a text of which only the start is held.
type measurement struct {
	held                    string
	lines                   bool
	size, longest, newlines int64
}

func (p *pass) measure() (m measurement, err error) {
	source, err := textfile.Open(p.piece.Path)
	if err != nil {
		return m, err
	}
	defer source.Close()
	if head, _ := source.Peek(headSize); bytes.Count(head, []byte{0}) > len(head)/2 {
		return m, errors.New("the file is not text")
	}
	held := bytes.NewBuffer(p.reader.reserve(min(p.piece.Size, holdSize))[:0]) // Growing to that size would take it several times over.
	_, err = held.ReadFrom(io.LimitReader(source, holdSize))
	p.reader.buffer = held.Bytes()
	m.held = format.View(held.Bytes())
	m.lines = looksLikeLines(p.piece.Path, m.held)
	if len(m.held) == holdSize && format.TrimBlank(m.held) != "" && pyjson.KindOf(m.held) < pyjson.Array && !strings.Contains(m.held, "\n") {
		return m, errors.New("the file is not JSON")
	}
	var scratch []byte
	var open int64 // the length so far of the last line
	for chunk := held.Bytes(); ; {
		m.size += int64(len(chunk))
		if newlines := bytes.Count(chunk, []byte{'\n'}); newlines > 0 {
			last := bytes.LastIndexByte(chunk, '\n')
			m.newlines += int64(newlines)
			m.longest = max(m.longest, open+int64(last)) // an upper bound is enough
			open = int64(len(chunk) - last - 1)
		} else {
			open += int64(len(chunk))
		}
		if m.longest = max(m.longest, open); open > textfile.MaxRecord || (!m.lines && m.size > textfile.MaxRecord) {
			return m, errTooLarge
		}
		if errors.Is(err, io.EOF) || (err == nil && m.size < holdSize) {
			return m, nil
		}
		if err != nil {
			return m, err
		}
		scratch = slices.Grow(scratch[:0], scanSize)[:scanSize]
		var n int
		n, err = textfile.Interruptible(p.ctx, source).Read(scratch)
		chunk = scratch[:n]
	}
}

// stream reads JSONL through a buffer that holds at least its longest line.
func (p *pass) stream(source io.Reader, longest int64) error {
	buffer := p.reader.reserve(longest + 2)
	for filled := 0; ; {
		n, err := io.ReadFull(source, buffer[filled:])
		filled += n
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return p.lines(format.View(buffer[:filled]), false)
		}
		if err != nil {
			return err
		}
		whole := bytes.LastIndexByte(buffer, '\n') + 1
		if whole == 0 { // the file has changed, which the caller reports
			return errTooLarge
		}
		if err := p.lines(format.View(buffer[:whole]), false); err != nil {
			return err
		}
		filled = copy(buffer, buffer[whole:])
	}
}

func hexHash(hash xxh3.Uint128) string {
	sum := hash.Bytes()
	return hex.EncodeToString(sum[:])
}
