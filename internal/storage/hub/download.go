package hub

import (
	"context"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"
)

// fetch makes sure that the snapshot of a commit holds the given files of its tree.
func (c *Client) fetch(ctx context.Context, repo Repo, commit string, tree Tree, paths []string) error {
	cache := c.cache(repo)
	var missing []string // one path for each blob
	waiting := map[string][]string{}
	progress := &meter{client: c}
	absent := 0
	for _, path := range paths {
		if err := ctx.Err(); err != nil {
			return err
		}
		e := tree[path]
		switch {
		case intact(cache.file(commit, path), e):
		case intact(cache.blob(e), e):
			if err := cache.link(e, commit, path); err != nil {
				return err
			}
		default:
			if waiting[e.etag()] == nil {
				missing = append(missing, path)
				progress.state.TotalFiles++
				progress.state.TotalBytes += e.Size
			}
			waiting[e.etag()] = append(waiting[e.etag()], path)
			absent++
		}
	}
	if absent == 0 {
		return nil
	}
	if c.opts.Offline {
		return fmt.Errorf("%d of the %d files needed are missing from the cache or damaged, such as %q, and %w; run once without it",
			absent, len(paths), missing[0], ErrOffline)
	}
	for _, dir := range []string{filepath.Join(cache.dir, "blobs"), cache.lockDir} {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return fmt.Errorf("%w; set HF_HOME to a folder that can be written", err)
		}
	}

	progress.add(0, 0)
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(c.opts.Workers)
	for _, path := range missing {
		if groupCtx.Err() != nil {
			break
		}
		group.Go(func() error {
			e := tree[path]
			if err := c.fetchBlob(groupCtx, cache, c.fileURL(repo, commit, path), e, &gauge{meter: progress}); err != nil {
				return fmt.Errorf("downloading %q: %w", path, err)
			}
			for _, twin := range waiting[e.etag()] {
				if err := cache.link(e, commit, twin); err != nil {
					return err
				}
			}
			progress.add(1, 0)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

func (c *Client) fileURL(repo Repo, commit, path string) string {
	return c.repoURL(repo) + "/resolve/" + commit + "/" + escapePath(path)
}

// Read returns a small file of a commit, such as a card, without touching the cache.
func (c *Client) Read(ctx context.Context, repo Repo, commit, path string, e Entry) (content []byte, err error) {
	if e.Size > maxReplySize {
		return nil, fmt.Errorf("%q in %s is larger than the limit of %d MiB", path, repo, maxReplySize>>20)
	}
	err = c.retry(ctx, maxAttempts, func() error {
		return c.send(ctx, get(c.fileURL(repo, commit, path)), func(resp *http.Response) (err error) {
			if content, err = io.ReadAll(io.LimitReader(resp.Body, e.Size+1)); err == nil && !e.describes(content) {
				return errCorrupt
			}
			return err
		})
	})
	if err != nil {
		return nil, fmt.Errorf("downloading %q: %w", path, err)
	}
	return content, nil
}

// fetchBlob downloads one blob under the lock that Python also takes.
func (c *Client) fetchBlob(ctx context.Context, cache repoCache, address string, e Entry, progress *gauge) error {
	// The name is fixed so that the next run resumes it, and differs from those that Python uses.
	partial := cache.blob(e) + ".rollsift.incomplete"
	lock := flock.New(filepath.Join(cache.lockDir, e.etag()+".lock"), flock.SetPermissions(0o666))
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		// Some cluster file systems have no locks. A name of our own is safe without one.
		partial = tempName(filepath.Dir(partial))
		defer os.Remove(partial)
	}
	if intact(cache.blob(e), e) { // Another process was faster.
		progress.set(e.Size)
		return nil
	}

	file, err := os.OpenFile(partial, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	d := &download{entry: e, file: file, hash: e.newHash(), progress: progress}
	err = c.complete(ctx, address, d)
	if err == nil && e.isLFS() {
		err = file.Sync() // Later runs trust an LFS blob by its size.
	}
	if err := errors.Join(err, file.Close()); err != nil {
		if d.have == 0 {
			_ = os.Remove(partial)
		}
		return err
	}
	return os.Rename(partial, cache.blob(e))
}

// A download is a file being filled, with the hash of what it holds so far.
type download struct {
	entry    Entry
	file     *os.File
	hash     hash.Hash
	have     int64
	progress *gauge
}

func (c *Client) complete(ctx context.Context, address string, d *download) (err error) {
	if d.have, err = io.Copy(d.hash, d.file); err != nil {
		return err
	}
	d.progress.set(min(d.have, d.entry.Size))
	furthest := d.have
	return c.retry(ctx, maxAttempts, func() error {
		var err error
		if d.have < d.entry.Size {
			r := get(address)
			if d.have > 0 {
				r.header.Set("Range", fmt.Sprintf("bytes=%d-", d.have))
			}
			err = c.send(ctx, r, d.receive)
		}
		switch {
		case err == nil && d.have == d.entry.Size && hexSum(d.hash) == d.entry.etag():
			return nil
		case err == nil, statusOf(err) == http.StatusRequestedRangeNotSatisfiable:
			return errors.Join(errCorrupt, d.restart())
		case d.have > furthest && transient(err):
			furthest = d.have
			return fmt.Errorf("%w: %w", errAdvanced, err)
		}
		return err
	})
}

func (d *download) receive(resp *http.Response) error {
	if d.have > 0 && resp.StatusCode != http.StatusPartialContent {
		if err := d.restart(); err != nil {
			return err
		}
	}
	// One byte too many is enough to show that the reply is wrong.
	_, err := io.Copy(d, io.LimitReader(resp.Body, d.entry.Size-d.have+1))
	return err
}

func (d *download) Write(p []byte) (int, error) {
	n, err := d.file.WriteAt(p, d.have)
	d.hash.Write(p[:n])
	d.have += int64(n)
	d.progress.set(min(d.have, d.entry.Size))
	return n, err
}

func (d *download) restart() error {
	d.have, d.hash = 0, d.entry.newHash()
	d.progress.set(0)
	return d.file.Truncate(0)
}
