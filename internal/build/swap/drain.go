package swap

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/rollsift/rollsift/pipeline/dataset"
)

// versions holds, for a name, the states in which its file was seen.
type versions map[string][]fs.FileInfo

func (v versions) note(root string, names ...string) {
	for _, name := range names {
		if info, err := os.Lstat(filepath.Join(root, name)); err == nil {
			v[name] = append(v[name], info)
		}
	}
}

func (v versions) has(name string, now fs.FileInfo) bool {
	return slices.ContainsFunc(v[name], func(seen fs.FileInfo) bool {
		return os.SameFile(seen, now) && seen.Size() == now.Size() && seen.ModTime().Equal(now.ModTime())
	})
}

// Recover finishes what a build that died left half done. Call it holding the lock.
func (t Target) Recover() error {
	d := t.draft()
	for _, folder := range []string{t.previous(), t.spare()} {
		m, err := d.readIndex(folder)
		if err != nil {
			continue
		}
		d.ours.note(folder, d.index())
		for _, f := range m.Files {
			if name := filepath.FromSlash(f.Path); !f.Editable || hashOf(filepath.Join(folder, name)) == f.SHA256 {
				d.ours.note(folder, name)
			}
		}
	}
	return d.recover()
}

// recover makes sure that a dataset is in place, and moves into it all that others have in the folders beside it.
func (d *Draft) recover() error {
	// Between two renames there is no folder in place, or one that a job script has made anew.
	if _, err := os.Lstat(filepath.Join(d.Dir, d.index())); err != nil && exists(d.previous()) {
		if err := d.drain(d.Dir, d.previous()); err != nil {
			return err
		}
		if err := os.Rename(d.previous(), d.Dir); err != nil {
			return err
		}
	}
	return errors.Join(d.drain(d.previous(), d.Dir), d.drain(d.spare(), d.Dir))
}

// drain empties one folder into another. The system removes a folder only while
// it is empty, so a file that arrives meanwhile is seen by the next pass.
func (d *Draft) drain(from, to string) (err error) {
	for pass := 0; pass < 100 && exists(from); pass++ {
		err = d.drainFolder(from, to, ".")
	}
	if exists(from) {
		return fmt.Errorf("%s may hold files of yours, which could not be moved to %s: %w; move them, and remove that folder", from, d.Dir, err)
	}
	return nil
}

func (d *Draft) drainFolder(from, to, folder string) error {
	path := filepath.Join(from, folder)
	if info, err := os.Stat(path); err == nil && info.Mode()&0o700 != 0o700 {
		_ = os.Chmod(path, info.Mode()|0o700) // If this fails, so does what follows.
	}
	entries, err := os.ReadDir(path)
	// The manifest goes last, since after a crash it tells which files are ours.
	if i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return e.Name() == d.index() }); i >= 0 {
		entries = slices.Concat(entries[:i], entries[i+1:], entries[i:i+1])
	}
	for _, entry := range entries {
		if err == nil || entry.Name() != d.index() {
			err = errors.Join(err, d.drainEntry(from, to, filepath.Join(folder, entry.Name())))
		}
	}
	if err != nil {
		return err
	}
	return os.Remove(path)
}

func (d *Draft) drainEntry(from, to, name string) error {
	path, target := filepath.Join(from, name), filepath.Join(to, name)
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	there, missing := os.Lstat(target)
	switch {
	case info.IsDir() && (missing != nil || there.IsDir()):
		if missing != nil && d.carried[name] == nil && !d.holdsOurs(name) {
			return move(path, target)
		}
		return d.drainFolder(from, to, name)
	case !info.IsDir() && (d.ours.has(name, info) || d.carried.has(name, info)):
		return os.Remove(path)
	case missing != nil:
		return move(path, target)
	case os.SameFile(info, there) || sameContent(path, target, info, there):
		return os.Remove(path)
	case !info.IsDir() && !there.IsDir() && d.carried.has(name, there):
		// It was saved over the version that is in place. An exchange lets the next pass judge what it displaces.
		if d.exchange(path, target) == nil {
			return nil
		}
		return os.Rename(path, target)
	}
	return d.keepBeside(path, to, name)
}

func (d *Draft) holdsOurs(folder string) bool {
	for name := range d.ours {
		if filepath.Dir(name) == folder {
			return true
		}
	}
	return false
}

// keepBeside moves a file into root, under a free name close to its own.
func (d *Draft) keepBeside(path, root, name string) error {
	kept := name + ".yours"
	for n := 2; exists(filepath.Join(root, kept)); n++ {
		kept = fmt.Sprintf("%s.yours-%d", name, n)
	}
	if err := move(path, filepath.Join(root, kept)); err != nil {
		return err
	}
	d.warnf("another file named %s appeared during the rebuild, so yours was renamed to %s", name, filepath.Join(d.Dir, kept))
	return nil
}

// move replaces nothing, wherever the file system has hard links.
func move(path, target string) error {
	if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
		return err
	}
	switch err := os.Link(path, target); {
	case err == nil:
		return os.Remove(path)
	case errors.Is(err, fs.ErrExist):
		return err
	}
	return os.Rename(path, target)
}

func sameContent(a, b string, infoA, infoB fs.FileInfo) bool {
	if infoA.Mode().IsRegular() && infoB.Mode().IsRegular() {
		// An empty file may be one that its writer has only just opened.
		if infoA.Size() != infoB.Size() || infoA.Size() == 0 {
			return false
		}
		hash := hashOf(a)
		return hash != "" && hash == hashOf(b)
	}
	leadsA, errA := os.Readlink(a)
	leadsB, errB := os.Readlink(b)
	return errA == nil && errB == nil && leadsA == leadsB
}

// hashOf returns "" for a file that cannot be read.
func hashOf(path string) string {
	file, err := dataset.Describe(path)
	if err != nil {
		return ""
	}
	return file.SHA256
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
