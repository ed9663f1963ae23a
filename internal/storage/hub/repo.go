package hub

import (
	"context"
	"fmt"
	"net/http"
	"strings"
)

// Create makes a repository. One that exists is no error, and keeps its visibility.
func (c *Client) Create(ctx context.Context, repo Repo, private bool) error {
	owner, name, _ := strings.Cut(repo.ID, "/")
	body := object{"organization": owner, "name": name, "type": repo.Kind.singular()}
	if private { // Otherwise the owner's default applies.
		body["visibility"] = "private"
	}
	return c.retry(ctx, maxAttempts, func() error {
		err := c.send(ctx, postJSON(c.opts.Endpoint+"/api/repos/create", body), func(*http.Response) error { return nil })
		switch {
		case statusOf(err) != http.StatusConflict:
			return err
		case strings.Contains(err.Error(), "conflicting operation"):
			return fmt.Errorf("%w: %w", errBusy, err)
		}
		return nil
	})
}

// CreateBranch starts a branch at a commit. One that exists is no error.
func (c *Client) CreateBranch(ctx context.Context, repo Repo, branch, commit string) error {
	err := c.call(ctx, postJSON(c.apiURL(repo, "branch", branch), object{"startingPoint": commit}), nil)
	if statusOf(err) == http.StatusConflict {
		return nil
	}
	return err
}

// CheckCard asks whether the Hub would accept a card's front matter, and passes on its warnings.
func (c *Client) CheckCard(ctx context.Context, kind Kind, card []byte) error {
	var reply struct{ Warnings []struct{ Message string } }
	err := c.call(ctx, postJSON(c.opts.Endpoint+"/api/validate-yaml", object{"content": string(card), "repoType": kind.singular()}), &reply)
	for _, warning := range reply.Warnings {
		c.warnf("the Hub warns about the dataset card: %s", c.serverText(warning.Message))
	}
	return err
}
