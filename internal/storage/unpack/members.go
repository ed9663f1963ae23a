package unpack

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/bzip2"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/klauspost/compress/zstd"

	"github.com/rollsift/rollsift/internal/base/textfile"
)

// headBytes is enough to tell every kind of archive and compression.
const headBytes = 512

func (w *writer) extract(file *io.SectionReader, isZip bool) error {
	content := bufio.NewReaderSize(file, 64<<10)
	head, _ := content.Peek(headBytes) // A shorter file fails below.
	switch {
	case textfile.IsLFSPointer(head):
		return textfile.ErrLFSPointer
	case isZip:
		return w.zip(file)
	}
	inflated, err := textfile.Decompress(head, content)
	if err != nil {
		return explainDamage(err)
	}
	if inflated == nil {
		return w.tar(content)
	}
	defer inflated.Close()
	return w.tar(inflated)
}

func (w *writer) zip(file *io.SectionReader) error {
	const encrypted, bzip2Method = 1, 12
	archive, err := zip.NewReader(file, file.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // add names the member.
		return explainDamage(err)
	}
	archive.RegisterDecompressor(zstd.ZipMethodWinZip, zstd.ZipDecompressor())
	archive.RegisterDecompressor(bzip2Method, func(r io.Reader) io.ReadCloser { return io.NopCloser(bzip2.NewReader(r)) })
	for _, entry := range archive.File {
		err := w.add(member{entry.Name, entry.Mode(), int64(entry.UncompressedSize64), func() (io.ReadCloser, error) {
			if entry.Flags&encrypted != 0 {
				return nil, errors.New("it is encrypted; unpack the archive with its password, and name the folder")
			}
			content, err := entry.Open()
			if errors.Is(err, zip.ErrAlgorithm) {
				return nil, fmt.Errorf("it is compressed by method %d, which rollsift does not read; unpack the archive, and name the folder", entry.Method)
			}
			return content, explainDamage(err)
		}})
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) tar(content io.Reader) error {
	watched := &endWatcher{Reader: content}
	archive := tar.NewReader(watched)
	for {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF) && watched.ended: // The library takes a cut between two members for the end.
			return textfile.ErrTruncated
		case errors.Is(err, io.EOF):
			return w.padding(content)
		case err != nil && !errors.Is(err, tar.ErrInsecurePath):
			return explainDamage(err)
		}
		m := member{header.Name, fs.ModeIrregular, header.Size, func() (io.ReadCloser, error) { return io.NopCloser(archive), nil }}
		switch header.Typeflag {
		case tar.TypeDir:
			m.mode = fs.ModeDir
		case tar.TypeReg, tar.TypeGNUSparse:
			m.mode = 0
		case tar.TypeXGlobalHeader: // Git notes the commit there.
			m.name, m.mode = ".", fs.ModeDir
		}
		// A header counts even if it makes nothing, so that no archive is endless.
		if err := errors.Join(w.spend(headBytes), w.add(m)); err != nil {
			return err
		}
	}
}

// padding reads what follows a tar archive's last member, and so the checksum of its compression.
func (w *writer) padding(content io.Reader) error {
	buffer := make([]byte, 32<<10)
	for {
		n, err := textfile.Interruptible(w.ctx, content).Read(buffer)
		switch {
		case len(bytes.Trim(buffer[:n], "\x00")) > 0:
			return errors.New("there is data after the end of the archive, as when archives are concatenated; give each archive as a separate file")
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return explainDamage(err)
		}
		if err := w.spend(int64(n)); err != nil {
			return err
		}
	}
}

// An endWatcher notes whether its reader was asked for more than it had.
type endWatcher struct {
	io.Reader
	ended bool
}

func (e *endWatcher) Read(p []byte) (int, error) {
	n, err := e.Reader.Read(p)
	e.ended = e.ended || (n < len(p) && errors.Is(err, io.EOF))
	return n, err
}

func explainDamage(err error) error {
	_, ofTheDisk := errors.AsType[*fs.PathError](err)
	switch {
	case err == nil, ofTheDisk, errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return textfile.ErrTruncated
	}
	return fmt.Errorf("it is damaged, cut short or not in the format that its extension suggests (%w); copy or download it again", err)
}
