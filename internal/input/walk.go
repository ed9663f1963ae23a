package input

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/order"
	"github.com/rollsift/rollsift/internal/base/textfile"
	"github.com/rollsift/rollsift/internal/input/disk"
	"github.com/rollsift/rollsift/internal/input/format"
	"github.com/rollsift/rollsift/internal/storage/unpack"
)

// A walker finds the files of the inputs, each once however many ways lead to it.
type walker struct {
	// seen holds files and folders by their paths with links resolved.
	seen   map[string]bool
	wanted wanted
	// skip, only and found are about the current input.
	skip  []string
	only  map[string]bool
	found []*format.Candidate
}

func (w *walker) input(ctx context.Context, in Input) ([]*format.Candidate, error) {
	if in.Path == "" {
		return nil, errors.New("a rollouts entry has no path")
	}
	path, err := unpackedOf(&in).Enter(ctx, in.Path)
	if err != nil {
		return nil, err
	}
	if path != in.Path { // What the command leaves out is outside the copy, or holds all of it.
		format.ScopeOf(&in).Skip, format.ScopeOf(&in).Only = nil, nil
	}
	roots, literal, err := expand(path)
	if err != nil {
		return nil, err
	}
	w.skip, w.only, w.found = nil, nil, nil
	for _, dir := range format.ScopeOf(&in).Skip {
		if resolved, err := disk.Resolve(dir); err == nil {
			w.skip = append(w.skip, resolved)
		}
	}
	if only := format.ScopeOf(&in).Only; only != nil {
		w.only = map[string]bool{}
		for _, path := range only {
			if path, err = filepath.Abs(path); err != nil {
				return nil, err
			}
			w.only[path] = true
		}
	}
	if !literal {
		err := w.matches(ctx, roots)
		return w.found, err
	}
	if err := w.visit(ctx, roots[0], "", ""); err != nil {
		return nil, err
	}
	if len(w.found) == 1 && w.found[0].Path == roots[0] && w.found[0].Stamp.Path != "" {
		w.found[0].Named, w.found[0].Skip = true, ""
	}
	return w.found, nil
}

// expand returns the absolute paths that a path or glob stands for.
func expand(pattern string) (paths []string, literal bool, err error) {
	if _, err = os.Stat(pattern); err == nil {
		path, err := filepath.Abs(pattern)
		return []string{path}, true, err
	}
	if !strings.ContainsAny(pattern, "*?[{") {
		if errors.Is(err, fs.ErrNotExist) {
			return nil, false, fmt.Errorf("rollouts %s: no such file or folder", pattern)
		}
		return nil, false, fmt.Errorf("rollouts: %w", err)
	}
	absolute, err := filepath.Abs(pattern)
	if err != nil {
		return nil, false, err
	}
	base, names := disk.SplitGlob(absolute)
	if paths, err = disk.Glob(base, names, map[string]bool{}); err != nil {
		return nil, false, fmt.Errorf("rollouts %s: %w", pattern, err)
	}
	if len(paths) == 0 {
		return nil, false, fmt.Errorf("rollouts %s: the pattern matches nothing", pattern)
	}
	slices.SortFunc(paths, disk.ComparePaths)
	return slices.Compact(paths), false, nil
}

// matches visits what a glob matched, apart from what lies in a folder to skip or in an earlier output.
func (w *walker) matches(ctx context.Context, paths []string) error {
	var dir, resolvedDir string // matches come folder by folder
	var skipped, output bool
	for _, path := range paths {
		if parent := filepath.Dir(path); parent != dir {
			var err error
			if resolvedDir, err = disk.Resolve(parent); err != nil {
				return fmt.Errorf("rollouts: %w", err)
			}
			dir, output = parent, isOutput(parent) || (filepath.Base(parent) == "data" && isOutput(filepath.Dir(parent)))
			skipped = slices.ContainsFunc(w.skip, func(skip string) bool { return disk.Within(resolvedDir, skip) })
		}
		resolved := ""
		if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeSymlink == 0 {
			resolved = filepath.Join(resolvedDir, info.Name())
		}
		switch {
		case skipped || slices.Contains(w.skip, resolved):
		case output:
			w.found = append(w.found, &format.Candidate{Path: path, Skip: skipOutput})
		default:
			if err := w.visit(ctx, path, resolved, ""); err != nil {
				return err
			}
		}
	}
	return nil
}

const skipOutput = "an earlier output"

// visit adds a file or all that is in a folder. resolved is empty when it is not
// known, and run when path is what the input matched.
func (w *walker) visit(ctx context.Context, path, resolved, run string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err == nil && resolved == "" {
		resolved, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		if w.wanted.skip(filepath.Base(path)) == "" {
			return fmt.Errorf("rollouts: %w; fix or remove the link", err)
		}
		w.found = append(w.found, &format.Candidate{Path: path, Skip: "a broken link"})
		return nil
	}
	if info.IsDir() {
		return w.folder(ctx, path, resolved, cmp.Or(run, path))
	}
	// The Hub's cache keeps one blob for all files of equal content.
	if filepath.Base(filepath.Dir(resolved)) == "blobs" {
		resolved += nameInSnapshot(path)
	}
	if w.seen[resolved] || (w.only != nil && !w.only[path]) {
		return nil
	}
	c := &format.Candidate{Path: path, Run: cmp.Or(run, filepath.Dir(path)), Skip: w.wanted.skip(info.Name())}
	switch {
	case info.Mode().IsRegular():
		c.Stamp = disk.StampOf(path, info)
	case run == "":
		return fmt.Errorf("rollouts %s: not a regular file; save its content to a file first", path)
	default:
		c.Skip = "not a regular file"
	}
	if disk.IsLines(path) || (run == "" && unpack.NamesArchive(path)) {
		c.Run = path
	}
	// A stray stays unseen, so that a later entry can still name it.
	w.seen[resolved] = c.Skip == "" || run == ""
	w.found = append(w.found, c)
	return nil
}

// nameInSnapshot returns a file's path in its repository if it lies in the Hub's cache, and else "".
func nameInSnapshot(path string) string {
	dir, _ := filepath.EvalSymlinks(filepath.Dir(path))
	blobs := disk.HubBlobs(dir)
	if blobs == "" {
		return ""
	}
	inSnapshots := strings.TrimPrefix(filepath.Join(dir, filepath.Base(path)), filepath.Join(filepath.Dir(blobs), "snapshots"))
	_, name, _ := strings.Cut(inSnapshots[1:], string(filepath.Separator))
	return string(filepath.Separator) + name
}

func (w *walker) folder(ctx context.Context, path, resolved, run string) error {
	key := resolved
	if w.only != nil { // two inputs can take different files from one download
		key = fmt.Sprintf("%p%s", w.only, resolved)
	}
	if w.seen[key] || (path != run && slices.Contains(w.skip, resolved)) {
		return nil
	}
	w.seen[key] = true
	if isOutput(path) {
		w.found = append(w.found, &format.Candidate{Path: path, Skip: skipOutput})
		return nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return fmt.Errorf("rollouts: %w", err)
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return order.Natural(a.Name(), b.Name()) })
	for _, entry := range entries {
		name := entry.Name()
		child, target := filepath.Join(path, name), ""
		if entry.Type()&fs.ModeSymlink == 0 {
			target = filepath.Join(resolved, name)
		}
		if name[0] == '.' || name == "__MACOSX" {
			if !slices.Contains(w.skip, target) && w.only == nil {
				w.found = append(w.found, &format.Candidate{Path: child, Skip: "hidden"})
			}
		} else if err := w.visit(ctx, child, target, run); err != nil {
			return err
		}
	}
	return nil
}

func isOutput(dir string) bool {
	manifest, err := textfile.ReadFile(filepath.Join(dir, "manifest.json"), 256<<20)
	head := string(manifest[:min(len(manifest), 4096)])
	return err == nil && strings.Contains(head, `"format_version"`) &&
		(strings.Contains(head, "rollsift") || disk.Exists(filepath.Join(dir, "ledger.jsonl")))
}
