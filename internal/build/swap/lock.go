package swap

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/gofrs/flock"
)

// A Lock keeps other builds away from a target. The system frees it if the process dies.
type Lock struct {
	file *flock.Flock
	side string
}

// ErrNoLocks means that the file system has no locks, as some cluster file systems are mounted.
var ErrNoLocks = errors.New("the file system does not support locks")

// Lock claims the target. The workers of one build share it; anything else has it alone.
// With ErrNoLocks, the Lock is returned too, and holds nothing.
func (t Target) Lock(shared bool) (*Lock, error) {
	for range 5 {
		if err := os.MkdirAll(t.Side, 0o777); err != nil {
			return nil, fmt.Errorf("cannot create a working folder next to the output folder: %w; choose another with --out or output.dir", err)
		}
		lock := &Lock{flock.New(filepath.Join(t.Side, "lock"), flock.SetPermissions(0o666)), t.Side}
		try := lock.file.TryLock
		if shared {
			try = lock.file.TryRLock
		}
		switch got, err := try(); {
		case errors.Is(err, errors.ErrUnsupported), errors.Is(err, syscall.ENOLCK):
			return lock, ErrNoLocks
		case errors.Is(err, os.ErrNotExist): // The last holder has just cleared up.
		case err != nil:
			return nil, err
		case !got:
			return nil, fmt.Errorf("another build is writing to %s; wait for it, or choose another folder with --out", t.Dir)
		case lock.current():
			return lock, nil
		}
		lock.file.Close()
	}
	return nil, fmt.Errorf("cannot lock %s; try again", t.Side)
}

// current reports whether the locked file is still the one at its path.
func (l *Lock) current() bool {
	held, err := l.file.Stat()
	if err != nil {
		return false
	}
	atPath, err := os.Stat(l.file.Path())
	return err == nil && os.SameFile(held, atPath)
}

// Release frees the target, and removes the folder beside it if no work is left there.
func (l *Lock) Release() {
	entries, _ := os.ReadDir(l.side)
	if len(entries) == 1 && !l.file.RLocked() {
		os.Remove(l.file.Path())
	}
	l.file.Close()
	os.Remove(l.side)
}

// Shared reports whether other processes can hold the lock too.
func (l *Lock) Shared() bool { return l.file.RLocked() }
