// Package textfile reads a user's file as UTF-8 text, however it was saved:
// compressed with gzip or Zstandard, with a byte-order mark, or as UTF-16.
//
// It goes by the file's first bytes, never by its name. Bytes that are not
// valid UTF-8 pass through, since only the caller knows whether they matter.
// Errors about the content leave out the path, for the caller to add.
package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// MaxRecord is the size of the largest record that rollsift reads.
const MaxRecord = 1 << 30

const (
	bufferSize = 64 << 10
	sniffSize  = 512
	// maxZstdWindow admits `zstd --long`, and bounds what a frame header can make us allocate.
	maxZstdWindow = 256 << 20
	// keepSize is how much text of unknown length ReadFile holds before it measures the rest.
	keepSize = 64 << 20
)

var (
	// ErrTooLarge is wrapped by the errors about a file or line past its limit.
	ErrTooLarge = errors.New("too large")
	// ErrLFSPointer reports a Git LFS pointer in place of the file's content.
	ErrLFSPointer = errors.New("a Git LFS pointer, not the file itself; run `git lfs pull` in its repository")
	// ErrTruncated reports compressed or UTF-16 text that stops in mid-stream.
	ErrTruncated = errors.New("the file is cut short; copy or download it again")
)

// A Reader yields a file's text as UTF-8, without a byte-order mark.
type Reader struct {
	text    *bufio.Reader
	closers []io.Closer
	path    string
	offset  int64   // in the text
	scout   *Reader // runs ahead to measure a long line
	regular bool
	size    int64 // an upper bound on the text's length, or -1 if it is not known
}

// Open opens the file at path.
func Open(path string) (*Reader, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	r := &Reader{text: bufio.NewReaderSize(f, bufferSize), closers: []io.Closer{f}, path: path, size: -1}
	if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
		r.size, r.regular = info.Size(), true
	}
	if err := r.unwrap(); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// unwrap stacks the decompressor and the decoder that the first bytes call for.
func (r *Reader) unwrap() error {
	head, err := r.Peek(sniffSize)
	if err != nil {
		return err
	}
	if IsLFSPointer(head) {
		return ErrLFSPointer
	}
	inflated, err := Decompress(head, r.text)
	if err != nil {
		return compressionError(err)
	}
	if inflated != nil {
		r.closers = append(r.closers, inflated)
		r.stack(explained{inflated})
		if head, err = r.Peek(sniffSize); err != nil {
			return err
		}
	}
	if decoder := wideDecoder(head); decoder != nil {
		r.stack(decoder(r.text))
		if head, err = r.Peek(sniffSize); err != nil {
			return err
		}
	}
	// A file that was read and saved again by a careless tool has two marks.
	_, err = r.text.Discard(len(head) - len(bytes.TrimLeft(head, "\ufeff")))
	return err
}

func (r *Reader) stack(layer io.Reader) {
	r.text, r.size = bufio.NewReaderSize(layer, bufferSize), -1
}

// Read implements io.Reader.
func (r *Reader) Read(p []byte) (int, error) {
	n, err := r.text.Read(p)
	r.offset += int64(n)
	return n, err
}

// Peek returns the next n bytes, or as many as are left, without consuming
// them. It looks at most 64 KiB ahead.
func (r *Reader) Peek(n int) ([]byte, error) {
	head, err := r.text.Peek(min(n, bufferSize))
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return head, err
}

// Plain reports whether the text is the file's own bytes, apart from a
// byte-order mark, so that a caller may seek in the file instead.
func (r *Reader) Plain() bool { return r.size >= 0 }

// Close releases the file.
func (r *Reader) Close() error {
	var first error
	for i, c := range r.closers {
		if err := c.Close(); i == 0 { // a decompressor only repeats what Read said
			first = err
		}
	}
	return first
}

// ReadFile returns the whole text of the file at path, or ErrTooLarge if it is
// longer than limit bytes. Refusing a compression bomb takes little memory.
func ReadFile(path string, limit int64) ([]byte, error) {
	r, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	if r.Plain() {
		return readSized(r, r.size, limit)
	}
	keep := limit
	if r.regular { // a pipe cannot be read a second time
		keep = min(limit, keepSize)
	}
	text, err := io.ReadAll(io.LimitReader(r, keep+1))
	if err != nil {
		return nil, err
	}
	size := int64(len(text))
	if size <= keep {
		return text, nil
	}
	rest, err := io.Copy(io.Discard, io.LimitReader(r, limit+1-size))
	if err != nil {
		return nil, err
	}
	if size += rest; size > limit {
		return nil, tooLarge(limit)
	}
	again, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer again.Close()
	return readSized(again, size, limit)
}

func readSized(r io.Reader, size, limit int64) ([]byte, error) {
	if size > limit {
		return nil, tooLarge(limit)
	}
	text := make([]byte, size)
	n := 0
	for n < len(text) {
		read, err := r.Read(text[n:])
		n += read
		if errors.Is(err, io.EOF) { // the size counted a byte-order mark
			break
		}
		if err != nil {
			return nil, err
		}
	}
	return text[:n], nil
}

func tooLarge(limit int64) error {
	size, unit := limit, "bytes"
	for _, larger := range []string{"KiB", "MiB", "GiB"} {
		if size < 1024 || size%1024 != 0 {
			break
		}
		size, unit = size/1024, larger
	}
	return fmt.Errorf("%w: the limit is %d %s of text", ErrTooLarge, size, unit)
}

// IsFile reports whether path is a regular file, or a link to one.
func IsFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// IsLFSPointer reports whether a file that starts with head is a Git LFS pointer.
func IsLFSPointer(head []byte) bool {
	return bytes.HasPrefix(head, []byte("version https://git-lfs.github.com/spec/"))
}

// Ext returns the lower-case extension of path under any compression suffix:
// ".jsonl" for "a.JSONL.gz".
func Ext(path string) string {
	path = strings.ToLower(path)
	switch ext := filepath.Ext(path); ext {
	case ".gz", ".zst", ".zstd":
		return filepath.Ext(strings.TrimSuffix(path, ext))
	default:
		return ext
	}
}

// Decompress returns nil for a stream that is not compressed. The stream starts with head.
func Decompress(head []byte, stream io.Reader) (io.ReadCloser, error) {
	skippableFrame := len(head) >= 4 && head[0]&0xf0 == 0x50 && string(head[1:4]) == "\x2a\x4d\x18" // pzstd starts with one
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return gzip.NewReader(stream)
	case bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")), skippableFrame:
		decoder, err := zstd.NewReader(stream, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return nil, nil
}

// explained rewords a decompressor's errors.
type explained struct{ io.Reader }

func (e explained) Read(p []byte) (int, error) {
	n, err := e.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = compressionError(err)
	}
	return n, err
}

func compressionError(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return ErrTruncated
	}
	return fmt.Errorf("cannot decompress: %w", err)
}
