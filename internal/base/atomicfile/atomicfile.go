// Package atomicfile writes files that appear whole or not at all.
package atomicfile

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"syscall"
)

// Suffix ends the name of a file that is still being written.
const Suffix = ".partial"

// Write fills a temporary file beside path and renames it. The temporary name
// is unique, since a requeued job can run beside its earlier self.
func Write(path string, fill func(io.Writer) error) error {
	return write(path, fill, func(f *os.File) io.Writer { return f })
}

// WriteForSync is Write for a large file that will be given to Sync. The disk
// takes it while it is being made, so that Sync has little left to wait for.
func WriteForSync(path string, fill func(io.Writer) error) error {
	return write(path, fill, func(f *os.File) io.Writer { return &eagerWriter{file: f} })
}

type eagerWriter struct {
	file             *os.File
	written, started int64
}

func (w *eagerWriter) Write(p []byte) (int, error) {
	const step, page = 2 << 20, 64 << 10
	n, err := w.file.Write(p)
	if w.written += int64(n); w.written-w.started >= step {
		end := w.written &^ (page - 1) // A page that is on its way to the disk may make the next write wait.
		startWriting(w.file, w.started, end-w.started)
		w.started = end
	}
	return n, err
}

func write(path string, fill func(io.Writer) error, wrap func(*os.File) io.Writer) (err error) {
	temporary := path + "." + rand.Text() + Suffix
	f, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			f.Close()
			os.Remove(temporary)
		}
	}()
	w := bufio.NewWriterSize(wrap(f), 64<<10)
	if err := fill(w); err != nil {
		return err
	}
	if err := w.Flush(); err != nil {
		return err
	}
	if err := f.Close(); err != nil {
		return err
	}
	return os.Rename(temporary, path)
}

// WriteBytes is Write for content that is at hand.
func WriteBytes(path string, content []byte) error { return Copy(path, bytes.NewReader(content)) }

// Copy is Write for content that can be read.
func Copy(path string, content io.Reader) error {
	return Write(path, func(w io.Writer) error {
		_, err := io.Copy(w, content)
		return err
	})
}

// Sync makes a file or folder survive a power cut, where the file system can.
func Sync(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	err = f.Sync()
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) || errors.Is(err, os.ErrPermission) {
		return nil
	}
	return err
}
