package hub

import (
	"cmp"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
)

// An Entry describes a file at one commit. Its JSON form is that of Python's tree cache.
type Entry struct {
	Size      int64  `json:"size"`
	BlobID    string `json:"blob_id"`
	LFSSHA256 string `json:"lfs_sha256,omitempty"`
	LFSSize   *int64 `json:"lfs_size,omitempty"`
	XetHash   string `json:"xet_hash,omitempty"`
}

// A Tree holds every file of a commit, by its path.
type Tree map[string]Entry

// etag is the hash of the content, and the name of its blob in the cache.
func (e Entry) etag() string { return cmp.Or(e.LFSSHA256, e.BlobID) }

func (e Entry) isLFS() bool { return e.LFSSHA256 != "" }

func (e Entry) newHash() hash.Hash {
	if e.isLFS() {
		return sha256.New()
	}
	return newGitHash(e.Size)
}

func (e Entry) describes(content []byte) bool {
	h := e.newHash()
	h.Write(content)
	return hexSum(h) == e.etag()
}

func newGitHash(size int64) hash.Hash {
	h := sha1.New()
	fmt.Fprintf(h, "blob %d\x00", size)
	return h
}

func hexSum(h hash.Hash) string { return hex.EncodeToString(h.Sum(nil)) }

func isHex(text string, bytes int) bool {
	return len(text) == 2*bytes && strings.Trim(text, "0123456789abcdef") == ""
}

// IsCommit reports whether a revision is a full commit hash.
func IsCommit(revision string) bool { return isHex(revision, sha1.Size) }

// staysInside reports whether a slash-separated path names something below the folder it is joined to.
func staysInside(path string) bool {
	_, err := filepath.Localize(path)
	return err == nil && path != "." && !strings.Contains(path, `..\`)
}

// check refuses a listing whose names would put a file outside the cache.
func (t Tree) check() error {
	for path, e := range t {
		if !staysInside(path) {
			return fmt.Errorf("the listed path %q would leave the cache folder, so nothing is downloaded", path)
		}
		if e.Size < 0 || !isHex(e.BlobID, sha1.Size) || (e.isLFS() && !isHex(e.LFSSHA256, sha256.Size)) {
			// The Hub masks the hashes of a gated repository that the caller cannot read.
			return fmt.Errorf("%q is listed without a valid size and hash; if the repository is gated, accept its terms on its page and set HF_TOKEN", path)
		}
	}
	return nil
}

// A Head is the state of a branch.
type Head struct {
	Commit  string `json:"sha"`
	Private bool   `json:"private"`
}

// Head asks the Hub which commit a revision names now.
func (c *Client) Head(ctx context.Context, repo Repo, revision string) (Head, error) {
	return c.head(ctx, repo, revision, maxAttempts)
}

func (c *Client) head(ctx context.Context, repo Repo, revision string, attempts int) (Head, error) {
	var head Head
	err := c.retry(ctx, attempts, func() error {
		return c.send(ctx, get(c.apiURL(repo, "revision", revision)), func(resp *http.Response) error {
			return decodeReply(resp, &head)
		})
	})
	if err == nil && !IsCommit(head.Commit) {
		err = fmt.Errorf("the Hub names no valid commit for revision %q; check HF_ENDPOINT", revision)
	}
	return head, err
}

var nextPage = regexp.MustCompile(`<([^>]*)>[^,<]*;\s*rel="?next\b`)

// List asks the Hub for every file of a commit.
func (c *Client) List(ctx context.Context, repo Repo, commit string) (Tree, error) {
	return c.listPages(ctx, repo, commit, maxAttempts)
}

func (c *Client) listPages(ctx context.Context, repo Repo, commit string, attempts int) (Tree, error) {
	tree := Tree{}
	seen := map[string]bool{}
	for address := c.apiURL(repo, "tree", commit) + "?recursive=true&expand=false"; address != ""; {
		if seen[address] {
			return nil, errors.New("the Hub's file listing links back to an earlier page")
		}
		seen[address] = true
		page := get(address)
		err := c.retry(ctx, attempts, func() error {
			return c.send(ctx, page, func(resp *http.Response) (err error) {
				address, err = c.readPage(resp, tree)
				return err
			})
		})
		if err != nil {
			return nil, err
		}
	}
	if err := tree.check(); err != nil {
		return nil, err
	}
	return tree, nil
}

// readPage adds a page's files to tree, and returns the address of the next page if there is one.
func (c *Client) readPage(resp *http.Response, tree Tree) (string, error) {
	var page []struct {
		Type, Path, OID, XetHash string
		Size                     int64
		LFS                      struct {
			OID  string
			Size *int64
		}
	}
	if err := decodeReply(resp, &page); err != nil {
		return "", err
	}
	for _, item := range page {
		if item.Type == "file" {
			tree[item.Path] = Entry{item.Size, item.OID, item.LFS.OID, item.LFS.Size, item.XetHash}
		}
	}
	match := nextPage.FindStringSubmatch(strings.Join(resp.Header.Values("Link"), ","))
	if match == nil {
		return "", nil
	}
	next, err := resp.Request.URL.Parse(c.viaEndpoint(match[1]))
	if err != nil {
		return "", errors.New("the Hub's listing has an invalid link to its next page")
	}
	return next.String(), nil
}
