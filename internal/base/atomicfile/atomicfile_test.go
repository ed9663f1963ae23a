package atomicfile

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestWriteForSyncIsWholeOrAbsent(t *testing.T) {
	path, part := filepath.Join(t.TempDir(), "shard"), bytes.Repeat([]byte("seven b"), 100_003)
	const parts = 7 // which pass several of the points where the disk is told to start
	fill := func(failure error) func(io.Writer) error {
		return func(w io.Writer) error {
			for range parts {
				if _, err := w.Write(part); err != nil {
					return err
				}
			}
			return failure
		}
	}
	if err := WriteForSync(path, fill(io.ErrShortWrite)); !errors.Is(err, io.ErrShortWrite) {
		t.Fatalf("a failure came back as %v", err)
	}
	if left, err := os.ReadDir(filepath.Dir(path)); err != nil || len(left) > 0 {
		t.Fatalf("a failure left %v, %v", left, err)
	}
	if err := WriteForSync(path, fill(nil)); err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, bytes.Repeat(part, parts)) {
		t.Errorf("read %d bytes of %d, %v", len(got), parts*len(part), err)
	}
}
