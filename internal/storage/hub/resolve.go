package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/base/textfile"
)

// A Snapshot is a set of files of one commit, all present in the cache.
type Snapshot struct {
	Commit string
	// Dir is the local folder that stands for the repository's root. It is shared
	// with other programs, and can hold more files than those asked for.
	Dir string
	// Pattern is the file, folder or glob that was asked for; empty for the whole repository.
	Pattern string
	// Files are the files that were asked for: sorted, relative to Dir, with slashes.
	Files []string
}

// Path returns the local counterpart of the address: a file, a folder or a glob.
func (s *Snapshot) Path() string { return s.Local(s.Pattern) }

// Local returns the place on disk of a file of the repository.
func (s *Snapshot) Local(file string) string { return filepath.Join(s.Dir, filepath.FromSlash(file)) }

// Resolve brings the files at an hf:// address into the cache. The address names a
// file, a folder or a glob, and a folder stands for everything below it. If need is
// not nil, it is asked about each file found in a folder or by a glob, by its path
// within that folder or, if the glob matches the file itself, by its name.
//
// The result is complete or an error: files that happen to be in the cache never
// stand in for the listing.
func (c *Client) Resolve(ctx context.Context, address string, need func(file string) bool) (*Snapshot, error) {
	at, err := ParseURL(address)
	if err != nil {
		return nil, err
	}
	snapshot, err := c.resolve(ctx, at, need)
	if errors.Is(err, ErrRepoNotFound) && at.Repo.Kind == Model {
		err = fmt.Errorf("%w; a dataset's address starts with hf://datasets/", err)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", address, err)
	}
	return snapshot, nil
}

func (c *Client) resolve(ctx context.Context, at Location, need func(string) bool) (*Snapshot, error) {
	commit, err := c.pin(ctx, at)
	if err != nil {
		return nil, err
	}
	cache := c.cache(at.Repo)
	snapshot := &Snapshot{Commit: commit, Dir: cache.file(commit, ""), Pattern: at.Path}

	tree := cache.readTree(commit)
	if tree == nil {
		// hf_hub_download leaves no listing, but one file is complete without it.
		oneFile := textfile.IsFile(snapshot.Path())
		tree, err = c.list(ctx, at.Repo, commit, oneFile)
		switch {
		case err != nil:
			return nil, err
		case tree == nil:
			snapshot.Files = []string{at.Path}
			return snapshot, nil
		case at.Repo.Kind == Dataset: // See Tokenizer for why a model's listing is not kept.
			c.noteCacheFault(cache.writeTree(commit, tree))
		}
	}
	if snapshot.Files, err = tree.match(at.Path, need); err != nil {
		return nil, fmt.Errorf("at commit %.8s, %w", commit, err)
	}
	if err := c.fetch(ctx, at.Repo, commit, tree, snapshot.Files); err != nil {
		return nil, err
	}
	// Only now, so that an interrupted update leaves the earlier commit usable offline.
	c.noteCacheFault(cache.writeRef(at.Revision, commit))
	return snapshot, nil
}

// list asks for a listing that the cache lacks. If the caller can do without, a Hub
// that cannot be reached gives a nil tree instead of an error.
func (c *Client) list(ctx context.Context, repo Repo, commit string, optional bool) (Tree, error) {
	tree, err := c.listPages(ctx, repo, commit, attemptsGiven(optional))
	switch offline := errors.Is(err, ErrOffline); {
	case optional && (offline || unreachable(err)):
		return nil, nil
	case offline:
		return nil, fmt.Errorf("the cache has no file list for commit %.8s, so its copy may be incomplete, and %w; run once without it", commit, err)
	}
	return tree, err
}

// attemptsGiven keeps a machine without a network from waiting long for what it has in its cache.
func attemptsGiven(cached bool) int {
	if cached {
		return 3
	}
	return maxAttempts
}

// pin returns the commit that a location's revision stands for.
func (c *Client) pin(ctx context.Context, at Location) (string, error) {
	if IsCommit(at.Revision) {
		return at.Revision, nil
	}
	key := pin{at.Repo, at.Revision}
	if commit, ok := c.pins.Load(key); ok {
		return commit.(string), nil
	}
	cached, isCached := c.cache(at.Repo).readRef(at.Revision)
	head, err := c.head(ctx, at.Repo, at.Revision, attemptsGiven(isCached))
	switch offline := errors.Is(err, ErrOffline); {
	case offline && !isCached:
		return "", fmt.Errorf("revision %q is not in the cache at %s, and %w; run once without it", at.Revision, c.opts.CacheDir, err)
	case offline:
		head.Commit = cached
	case isCached && unreachable(err):
		c.warnf("using the cached commit %.8s of %s, which may be out of date: %v", cached, at.Repo, err)
		head.Commit = cached
	case err != nil:
		return "", err
	}
	commit, _ := c.pins.LoadOrStore(key, head.Commit)
	return commit.(string), nil
}

// noteCacheFault lets a build go on from a cache that it cannot write to.
func (c *Client) noteCacheFault(err error) {
	if err != nil {
		c.warnf("the Hugging Face cache could not be updated for offline use: %v", err)
	}
}

// match returns the sorted files that a file name, a folder or a glob stands for.
func (t Tree) match(pattern string, need func(string) bool) ([]string, error) {
	if _, ok := t[pattern]; ok {
		return []string{pattern}, nil
	}
	all := slices.Sorted(maps.Keys(t))
	// A name is tried as it stands first, because it may hold brackets.
	matches := func(name string) bool { return name == pattern }
	if pattern != "" && !slices.ContainsFunc(all, func(file string) bool { return strings.HasPrefix(file, pattern+"/") }) {
		if !doublestar.ValidatePattern(pattern) {
			return nil, fmt.Errorf("%q is neither a path nor a valid glob", pattern)
		}
		matches = func(name string) bool { return name != "" && doublestar.MatchUnvalidated(pattern, name) }
	}
	var files, passedOver []string
	for _, file := range all {
		switch rest, found := below(file, matches); {
		case found && (need == nil || need(rest)):
			files = append(files, file)
		case found:
			passedOver = append(passedOver, file)
		}
	}
	switch {
	case len(files) > 0:
		return files, nil
	case len(passedOver) > 0:
		return nil, fmt.Errorf("none of the %d files there, such as %q, is of a supported type", len(passedOver), passedOver[0])
	}
	return nil, fmt.Errorf("no file matches %q; the repository holds %s", pattern, topLevel(all))
}

// below returns a file's path within the outermost folder that matches, or its name if it matches itself.
func below(file string, matches func(string) bool) (rest string, found bool) {
	if matches("") {
		return file, true
	}
	for i := range len(file) {
		if file[i] == '/' && matches(file[:i]) {
			return file[i+1:], true
		}
	}
	return path.Base(file), matches(file)
}

// topLevel names the first few entries at the root of a sorted listing.
func topLevel(files []string) string {
	const limit = 8
	var names []string
	for _, file := range files {
		names = append(names, fmt.Sprintf("%q", strings.SplitAfterN(file, "/", 2)[0]))
	}
	return cmp.Or(term.Few(slices.Compact(names), limit), "nothing")
}
