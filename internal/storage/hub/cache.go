package hub

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/rollsift/rollsift/internal/base/atomicfile"
)

const treeFormatVersion = 1

// A repoCache is one repository's folder in the cache, laid out as huggingface_hub does it:
//
//	blobs/<etag>                the content
//	snapshots/<commit>/<path>   a relative link to the blob
//	refs/<revision>             the commit
//	trees/<commit>.json         the listing
//	.no_exist/<commit>/<path>   marks a file as known to be absent
type repoCache struct {
	dir, lockDir string
	noSymlinks   bool
}

func (c *Client) cache(repo Repo) repoCache {
	name := string(repo.Kind) + "--" + strings.ReplaceAll(repo.ID, "/", "--")
	return repoCache{filepath.Join(c.opts.CacheDir, name), filepath.Join(c.opts.CacheDir, ".locks", name), c.opts.NoSymlinks}
}

func (c repoCache) blob(e Entry) string { return filepath.Join(c.dir, "blobs", e.etag()) }

func (c repoCache) file(commit, path string) string {
	return filepath.Join(c.dir, "snapshots", commit, filepath.FromSlash(path))
}

func (c repoCache) absenceMark(commit, path string) string {
	return filepath.Join(c.dir, ".no_exist", commit, filepath.FromSlash(path))
}

func (c repoCache) refFile(revision string) string {
	return filepath.Join(c.dir, "refs", filepath.FromSlash(revision))
}

func (c repoCache) treeFile(commit string) string {
	return filepath.Join(c.dir, "trees", commit+".json")
}

// readRef returns the commit that a revision named when it was last fetched.
func (c repoCache) readRef(revision string) (string, bool) {
	text, err := os.ReadFile(c.refFile(revision))
	commit := strings.TrimSpace(string(text))
	return commit, err == nil && IsCommit(commit)
}

func (c repoCache) writeRef(revision, commit string) error {
	if old, _ := c.readRef(revision); revision == commit || old == commit {
		return nil
	}
	return writeFile(c.refFile(revision), strings.NewReader(commit)) // Python would not trim a newline.
}

type treeDocument struct {
	FormatVersion int  `json:"format_version"`
	Files         Tree `json:"files"`
}

// readTree returns nil if the listing is absent or unusable.
func (c repoCache) readTree(commit string) Tree {
	var doc treeDocument
	text, err := os.ReadFile(c.treeFile(commit))
	if err != nil || json.Unmarshal(text, &doc) != nil || doc.FormatVersion != treeFormatVersion || doc.Files.check() != nil {
		return nil
	}
	return doc.Files
}

func (c repoCache) writeTree(commit string, tree Tree) error {
	text, err := json.Marshal(treeDocument{treeFormatVersion, tree})
	if err != nil {
		return err
	}
	return writeFile(c.treeFile(commit), strings.NewReader(string(text)))
}

// link makes a blob appear in a snapshot, as a copy where links are impossible or unwanted.
func (c repoCache) link(e Entry, commit, path string) error {
	file := c.file(commit, path)
	if !c.noSymlinks {
		target := filepath.FromSlash(strings.Repeat("../", 2+strings.Count(path, "/")) + "blobs/" + e.etag())
		if c.replaceWithLink(target, file) == nil {
			return nil
		}
	}
	blob, err := os.Open(c.blob(e))
	if err != nil {
		return err
	}
	defer blob.Close()
	return writeFile(file, blob)
}

func (c repoCache) replaceWithLink(target, file string) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		return err
	}
	if err := os.Symlink(target, file); !errors.Is(err, os.ErrExist) {
		return err
	}
	temp := tempName(filepath.Join(c.dir, "blobs"))
	if err := os.Symlink(target, temp); err != nil {
		return err
	}
	defer os.Remove(temp)
	return os.Rename(temp, file)
}

func tempName(dir string) string { return filepath.Join(dir, rand.Text()+".incomplete") }

// writeFile replaces a file in one step. The umask decides its mode, since teams share caches.
func writeFile(path string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return atomicfile.Copy(path, content)
}

// intact reports whether a cached file is the one listed. Files kept in git are
// small, and are hashed again; of an LFS file only the size is compared.
func intact(path string, e Entry) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() != e.Size {
		return false
	}
	if e.isLFS() {
		return true
	}
	content, err := os.ReadFile(path)
	return err == nil && e.describes(content)
}
