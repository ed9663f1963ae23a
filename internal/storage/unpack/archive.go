package unpack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/zeebo/xxh3"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/base/textfile"
)

const (
	// An archive may unpack to as much as one record can hold or, if that is more, to mostGrowth times its size.
	mostGrowth = 250
	// entryBytes is what a file or folder takes on a disk beside its content.
	entryBytes   = 4 << 10
	deepestNest  = 4
	unpackByHand = "if you trust it, unpack it yourself and name the folder"
)

var endings = []string{".zip", ".tar", ".tgz", ".tzst", ".tar.gz", ".tar.zst", ".tar.zstd"}

// Stem returns a name without the ending of an archive, and whether it had one.
func Stem(name string) (string, bool) {
	for _, ending := range endings {
		if at := len(name) - len(ending); at >= 0 && strings.EqualFold(name[at:], ending) {
			return name[:at], true
		}
	}
	return name, false
}

// NamesArchive reports whether a file is named as an archive. Content does not decide, since many formats are zip files inside.
func NamesArchive(name string) bool {
	_, ok := Stem(name)
	return ok
}

// IsArchive reports whether there is a file at path that is named as an archive.
func IsArchive(path string) bool {
	return NamesArchive(path) && textfile.IsFile(path)
}

// Archive returns a folder that has an archive's name and its members. Archives among them stay packed.
func (f *Folder) Archive(ctx context.Context, path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	name, outer := f.origin(path)
	dir, err := f.archive(ctx, path, name, outer)
	if err != nil {
		return "", fmt.Errorf("the archive %s: %w", term.Path(name), err)
	}
	return filepath.Join(dir, filepath.Base(name)), nil
}

func (f *Folder) archive(ctx context.Context, path, name string, outer *slot) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := xxh3.New()
	size, err := io.Copy(hash, textfile.Interruptible(ctx, file))
	if err != nil {
		return "", err
	}
	s := &slot{allowance: &allowance{limit: max(textfile.MaxRecord, mostGrowth*size)}}
	if outer != nil && outer.allowance != nil {
		s.allowance, s.depth = outer.allowance, outer.depth+1
	}
	if s.depth == deepestNest {
		return "", fmt.Errorf("it is nested past the limit of %d archives; %s", deepestNest, unpackByHand)
	}
	return f.fill(ctx, name, hash.Sum128(), s, func(dir string) error {
		w := &writer{ctx: ctx, dir: filepath.Join(dir, filepath.Base(name)), allowance: s.allowance, folders: map[string]bool{".": true}}
		if err := os.Mkdir(w.dir, 0o777); err != nil {
			return err
		}
		return w.extract(io.NewSectionReader(file, 0, size), strings.EqualFold(filepath.Ext(name), ".zip"))
	})
}

// An allowance bounds what an archive and those inside it may put on the disk.
type allowance struct{ limit, used int64 }

func (a *allowance) spend(bytes int64) error {
	if bytes < 0 || bytes > a.limit-a.used {
		return fmt.Errorf("it unpacks to more than the limit, which is 1 GiB or %d times its size; %s", mostGrowth, unpackByHand)
	}
	a.used += bytes
	return nil
}

// A writer puts members in a folder. It makes only files and folders, so no member can lead another out of it.
type writer struct {
	ctx context.Context
	dir string
	*allowance
	folders map[string]bool
}

// A member is an entry of an archive. Its content is never longer than size.
type member struct {
	name string
	mode fs.FileMode
	size int64
	open func() (io.ReadCloser, error)
}

func (w *writer) add(m member) error {
	if err := w.write(m); err != nil {
		return fmt.Errorf("its member %.200q: %w", m.name, err)
	}
	return w.ctx.Err()
}

func (w *writer) write(m member) error {
	slashed := strings.ReplaceAll(m.name, `\`, "/") // Some tools on Windows write their own separator.
	name := path.Clean(slashed)
	switch {
	case !filepath.IsLocal(filepath.FromSlash(name)), strings.Contains("/"+slashed+"/", "/../"), strings.HasPrefix(name[1:], ":/"):
		return errors.New("its path points outside the archive; pack it again with relative names")
	case strings.ContainsFunc(name, unicode.IsControl):
		return errors.New("the name holds a control character; rename it and pack it again")
	case m.mode.IsDir(), strings.HasSuffix(slashed, "/") && m.size == 0:
		return w.folder(name)
	case !m.mode.IsRegular():
		return errors.New("it is a link or a special file; pack the real file instead, as `tar --dereference --hard-dereference` does")
	}
	if err := cmp.Or(w.spend(entryBytes), w.spend(m.size)); err != nil {
		return err
	}
	if err := w.folder(path.Dir(name)); err != nil {
		return err
	}
	content, err := m.open()
	if err != nil {
		return err
	}
	defer content.Close()
	file, err := os.OpenFile(filepath.Join(w.dir, filepath.FromSlash(name)), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return explainClash(err)
	}
	_, err = io.Copy(file, textfile.Interruptible(w.ctx, content))
	return cmp.Or(explainDamage(err), file.Close())
}

func (w *writer) folder(name string) error {
	if w.folders[name] {
		return nil
	}
	if err := w.spend(entryBytes); err != nil {
		return err
	}
	if err := w.folder(path.Dir(name)); err != nil {
		return err
	}
	w.folders[name] = true
	return explainClash(os.Mkdir(filepath.Join(w.dir, filepath.FromSlash(name)), 0o777))
}

func explainClash(err error) error {
	if errors.Is(err, fs.ErrExist) {
		return errors.New("another member has the same name, and one would hide the other; pack it again")
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err // The member is named already.
	}
	return err
}
