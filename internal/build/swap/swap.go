// Package swap replaces the dataset in an output folder, so that a reader or a
// crash sees the old one or the new one, whole, and nobody else's file is lost.
//
// The new dataset is assembled beside the folder, given links to other people's
// files, and traded with it in one step. While it stands in, the real folder gets
// the new files. The two then trade back, and what was saved into the stand-in
// follows. So a program that works in the folder, or has a file open there, goes on.
package swap

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/rollsift/rollsift/pipeline/dataset"
)

// A Target is an output folder and the hidden folder beside it that belongs to its builds.
type Target struct {
	Dir  string
	Side string
	// Index, if set, stands for the manifest in a folder that is no dataset. It lists the folder's files as a manifest does.
	Index string
	// Warn, if set, is told of files that could not stay under their own names.
	Warn func(message string)
}

// Find follows the links in dir, so that the real folder is the one that is replaced.
func Find(dir string) (Target, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Target{}, err
	}
	dir = followLinks(dir, maxHops)
	return Target{Dir: dir, Side: filepath.Join(filepath.Dir(dir), "."+filepath.Base(dir)+".rollsift")}, nil
}

func (t Target) index() string { return cmp.Or(t.Index, dataset.ManifestFile) }

func (t Target) readIndex(dir string) (*dataset.Manifest, error) {
	if t.Index == "" {
		return dataset.ReadManifest(dir)
	}
	data, err := os.ReadFile(filepath.Join(dir, t.Index))
	if err != nil {
		return nil, err
	}
	return dataset.ParseManifest(data)
}

// option names the ways to choose the folder.
func (t Target) option() string {
	if t.Index == "" {
		return "--out or output.dir"
	}
	return "--out"
}

func (t Target) warnf(format string, args ...any) {
	if t.Warn != nil {
		t.Warn(fmt.Sprintf(format, args...))
	}
}

// maxHops bounds a chain of links to what does not exist, and so ends a loop.
const maxHops = 8

// followLinks resolves as much of an absolute path as exists.
func followLinks(path string, hops int) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	parent = followLinks(parent, hops)
	// A link may lead to a folder that is yet to be made.
	if destination, err := os.Readlink(path); err == nil && hops > 0 {
		if !filepath.IsAbs(destination) {
			destination = filepath.Join(parent, destination)
		}
		return followLinks(destination, hops-1)
	}
	return filepath.Join(parent, filepath.Base(path))
}

// next is the dataset while it is assembled. It alone never holds other people's files.
func (t Target) next() string { return filepath.Join(t.Side, "next") }

// spare is whichever of the real folder and its stand-in is not in place.
func (t Target) spare() string { return filepath.Join(t.Side, "spare") }

// previous holds the folder that was in place, where trading takes several renames.
func (t Target) previous() string { return filepath.Join(t.Side, "previous") }

// Check returns the manifest of the dataset in the folder, or nil if the folder
// is absent or empty. It refuses a folder that must not, or cannot, be replaced.
func (t Target) Check() (*dataset.Manifest, error) {
	entries, err := os.ReadDir(t.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use %s as the output folder: %w; choose another with %s", t.Dir, err, t.option())
	}
	var manifest *dataset.Manifest
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() != ".DS_Store" }) {
		manifest, err = t.readIndex(t.Dir)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, dataset.ErrNotOurs) {
			return nil, fmt.Errorf("the output folder %s is not empty and has no %s written by rollsift; empty it, or choose another with %s",
				t.Dir, t.index(), t.option())
		} else if err != nil {
			return nil, err
		}
	}
	if wd, err := os.Getwd(); isMountPoint(t.Dir) || (err == nil && followLinks(wd, 0) == t.Dir) {
		return nil, fmt.Errorf("%s is a mount point or the working directory, so it cannot be replaced whole; write to a folder inside it, such as %s",
			t.Dir, filepath.Join(t.Dir, "sft"))
	}
	return manifest, nil
}
