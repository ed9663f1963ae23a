package program

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/zeebo/xxh3"
)

// A Command is a program that has been found, its arguments, and the folder that it runs in.
type Command struct {
	Path string
	Args []string
	Dir  string
}

// Find looks for the first word on PATH or, if it has a slash, from dir.
func Find(words []string, dir string) (Command, error) {
	name := words[0]
	if filepath.Base(name) != name {
		name = from(dir, name)
	}
	path, err := exec.LookPath(name)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	switch {
	case err == nil:
		return Command{Path: path, Args: words[1:], Dir: dir}, nil
	case errors.Is(err, fs.ErrPermission):
		return Command{}, fmt.Errorf("%q is not executable; use chmod +x, or name its interpreter first", words[0])
	case strings.ContainsAny(words[0], " \t"):
		return Command{}, errors.New("no program has that name; the command is not run through a shell, so write it as a list, as in [python, judge.py]")
	}
	return Command{}, fmt.Errorf("there is no program %q; give a name on PATH, or a path from the config's folder such as ./judge", words[0])
}

func from(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// Version changes with the program, with each file that an argument names, and with the files and folders in more.
func (c Command) Version(more []string) (string, error) {
	hash := xxh3.New()
	// A program can be runnable and yet not readable, and an argument can name such a file by chance.
	for _, path := range append(c.namedFiles(), c.Path) {
		if err := hashFile(hash, path); err != nil && !errors.Is(err, fs.ErrPermission) {
			return "", err
		}
	}
	for _, path := range more {
		if err := hashTree(hash, path); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%x", hash.Sum128().Bytes()), nil
}

func (c Command) namedFiles() (files []string) {
	for i, arg := range c.Args {
		_, value, _ := strings.Cut(arg, "=")
		names := []string{arg, value}
		if i > 0 && c.Args[i-1] == "-m" { // This is how Python names a script as a module.
			module := strings.ReplaceAll(arg, ".", "/")
			names = append(names, module+".py", module+"/__main__.py")
		}
		for _, name := range names {
			if info, err := os.Stat(from(c.Dir, name)); err == nil && info.Mode().IsRegular() {
				files = append(files, from(c.Dir, name))
			}
		}
	}
	return files
}

// hashTree leaves out hidden files and Python's caches, which change when the program runs.
func hashTree(hash io.Writer, path string) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case info.Mode().IsRegular():
		return hashFile(hash, path)
	case !info.IsDir():
		return nil
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if name := entry.Name(); err == nil && !strings.HasPrefix(name, ".") && name != "__pycache__" {
			err = hashTree(hash, filepath.Join(path, name))
		}
	}
	return err
}

// hashFile goes by the size and time of a large file, such as a model's weights, which every job would otherwise read.
func hashFile(hash io.Writer, path string) error {
	const large = 64 << 20
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	fmt.Fprintln(hash, info.Name(), info.Size())
	if info.Size() > large {
		fmt.Fprintln(hash, info.ModTime().UnixNano())
		return nil
	}
	_, err = io.Copy(hash, f)
	return err
}
