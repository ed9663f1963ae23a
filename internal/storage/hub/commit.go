package hub

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
)

const preuploadBatch = 256

// A Commit is a set of changes that the Hub applies all at once or not at all.
type Commit struct {
	Repo   Repo
	Branch string
	// Parent is the commit that the changes were worked out against. If the branch
	// has moved since, the commit fails with ErrStaleParent.
	Parent string
	// CreatePR proposes the changes to the branch in a pull request.
	CreatePR bool

	Summary, Description string
	Add                  []*Upload
	Delete               []string
}

// Committed says where a commit landed.
type Committed struct {
	Commit         string `json:"commitOid"`
	PullRequestURL string `json:"pullRequestUrl"`
}

// ErrUnconfirmed means that a commit was sent, and the Hub could not be asked whether it landed.
var ErrUnconfirmed = errors.New("the Hub did not confirm that the commit was created")

// Commit uploads what the Hub lacks and then makes the commit. Until that last
// request, nothing that a reader of the repository can see has changed.
func (c *Client) Commit(ctx context.Context, commit *Commit) (Committed, error) {
	large, err := c.preupload(ctx, commit)
	if err != nil {
		return Committed{}, err
	}
	body, err := commit.encode(large)
	if err != nil {
		return Committed{}, err
	}
	if err := c.storeLFS(ctx, commit, large); err != nil {
		return Committed{}, err
	}
	return c.sendCommit(ctx, commit, post(c.commitURL(commit, "commit"), "application/x-ndjson", body))
}

func (c *Client) commitURL(commit *Commit, route string) string {
	address := c.apiURL(commit.Repo, route, commit.Branch)
	if commit.CreatePR {
		address += "?create_pr=1"
	}
	return address
}

// preupload returns the files that the Hub wants in LFS.
func (c *Client) preupload(ctx context.Context, commit *Commit) (large []*Upload, err error) {
	type verdict struct {
		Path, UploadMode string
		ShouldIgnore     bool
	}
	for batch := range slices.Chunk(commit.Add, preuploadBatch) {
		var files []object
		for _, u := range batch {
			files = append(files, object{"path": u.Path, "size": u.Size, "sample": u.sample})
		}
		var reply struct{ Files []verdict }
		if err := c.call(ctx, postJSON(c.commitURL(commit, "preupload"), object{"files": files}), &reply); err != nil {
			return nil, err
		}
		for _, u := range batch {
			switch i := slices.IndexFunc(reply.Files, func(v verdict) bool { return v.Path == u.Path }); {
			case i < 0:
				return nil, fmt.Errorf("the Hub did not say how to upload %s", u.Path)
			case reply.Files[i].ShouldIgnore:
				return nil, fmt.Errorf("the repository's .gitignore excludes %s; remove that rule", u.Path)
			case reply.Files[i].UploadMode == "lfs" && u.Size > 0:
				large = append(large, u)
			}
		}
	}
	return large, nil
}

func (commit *Commit) encode(large []*Upload) ([]byte, error) {
	var body []byte
	line := func(key string, value object) { body = append(body, object{"key": key, "value": value}.encode()...) }
	line("header", object{"summary": commit.Summary, "description": commit.Description, "parentCommit": commit.Parent})
	for _, u := range commit.Add {
		if slices.Contains(large, u) {
			line("lfsFile", object{"path": u.Path, "algo": "sha256", "oid": u.SHA256, "size": u.Size})
			continue
		}
		content, err := u.readAll()
		if err != nil {
			return nil, err
		}
		line("file", object{"path": u.Path, "encoding": "base64", "content": content})
	}
	for _, path := range commit.Delete {
		line("deletedFile", object{"path": path})
	}
	return body, nil
}

// sendCommit retries with care. A commit whose reply was lost may have landed, and
// sent again it would fail as stale or open a second pull request.
func (c *Client) sendCommit(ctx context.Context, commit *Commit, r request) (done Committed, err error) {
	before := map[string]string{commit.Branch: commit.Parent}
	if commit.CreatePR {
		if before, err = c.landingPlaces(ctx, commit); err != nil {
			return done, err
		}
	}
	inDoubt := false
	err = c.retry(ctx, maxAttempts, func() error {
		if inDoubt {
			if done, err = c.findLanded(ctx, commit, before); err != nil || done.Commit != "" {
				return err
			}
		}
		err := c.send(ctx, r, func(resp *http.Response) error { return decodeReply(resp, &done) })
		if err == nil && !IsCommit(done.Commit) {
			err = errors.New("the Hub's reply names no commit")
		}
		if statusOf(err) == http.StatusConflict {
			return fmt.Errorf("%w: %w", errBusy, err)
		}
		inDoubt = inDoubt || (err != nil && statusOf(err)/100 != 4)
		return err
	})
	if err == nil || !inDoubt {
		return done, err
	}
	switch done, checkErr := c.findLanded(ctx, commit, before); {
	case checkErr != nil:
		return done, fmt.Errorf("%w: %w", ErrUnconfirmed, err)
	case done.Commit != "":
		return done, nil
	}
	return Committed{}, err
}

// landingPlaces returns the refs on which the commit could appear, with their heads.
func (c *Client) landingPlaces(ctx context.Context, commit *Commit) (map[string]string, error) {
	if !commit.CreatePR {
		head, err := c.Head(ctx, commit.Repo, commit.Branch)
		return map[string]string{commit.Branch: head.Commit}, err
	}
	var reply struct {
		PullRequests []struct{ Ref, TargetCommit string }
	}
	err := c.call(ctx, get(c.repoAPI(commit.Repo)+"/refs?include_prs=1"), &reply)
	heads := map[string]string{}
	for _, pr := range reply.PullRequests {
		heads[pr.Ref] = pr.TargetCommit
	}
	return heads, err
}

// findLanded looks for a new head that holds all the commit's changes. It returns the zero value if there is none.
func (c *Client) findLanded(ctx context.Context, commit *Commit, before map[string]string) (Committed, error) {
	heads, err := c.landingPlaces(ctx, commit)
	if err != nil {
		return Committed{}, err
	}
	for ref, head := range heads {
		if head == before[ref] {
			continue
		}
		tree, err := c.List(ctx, commit.Repo, head)
		if err != nil {
			return Committed{}, err
		}
		if slices.ContainsFunc(commit.Add, func(u *Upload) bool { return !tree.Holds(u) }) ||
			slices.ContainsFunc(commit.Delete, func(path string) bool { _, ok := tree[path]; return ok }) {
			continue
		}
		done := Committed{Commit: head}
		if commit.CreatePR {
			done.PullRequestURL = c.WebURL(commit.Repo) + "/discussions/" + path.Base(ref)
		}
		return done, nil
	}
	return Committed{}, nil
}
