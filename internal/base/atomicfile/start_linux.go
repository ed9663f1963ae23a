package atomicfile

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriting is only a hint, and does not wait. Sync reports any failure of the disk.
func startWriting(f *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(f.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}
