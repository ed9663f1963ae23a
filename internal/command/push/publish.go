// Package push pushes an output folder to a dataset repository on the Hugging
// Face Hub, in one commit that leaves other people's files and text alone.
package push

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/storage/hub"
)

// maxPlans bounds how often a push starts over because someone else has committed.
const maxPlans = 5

// Options say where and how to publish.
type Options struct {
	// Repo is OWNER/NAME[@BRANCH], or the same as an hf://datasets/ address.
	Repo string
	// Branch is created if it does not exist. The default is main.
	Branch string
	// Private creates a private repository, and refuses to push to a public one.
	Private  bool
	CreatePR bool
	// DryRun works out the changes and makes none.
	DryRun bool
}

// A Target is a place to publish to.
type Target struct {
	opts   Options
	repo   hub.Repo
	client *hub.Client
}

// NewTarget checks the options. It sends no request.
func NewTarget(settings hub.Options, opts Options) (*Target, error) {
	name := opts.Repo
	if opts.Branch != "" {
		if strings.Contains(name, "@") {
			return nil, fmt.Errorf("%q already names a branch; leave out --revision", name)
		}
		name = strings.TrimRight(name, "/") + "@" + url.PathEscape(opts.Branch)
	}
	at, err := hub.ParseRepo(hub.Dataset, name)
	if err != nil {
		return nil, err
	}
	if opts.Branch = at.Revision; hub.IsCommit(opts.Branch) {
		return nil, fmt.Errorf("%s is a commit, and only a branch can be pushed to", opts.Branch)
	}
	settings.Anonymous = false // Python, too, always signs in to write.
	client, err := hub.New(settings)
	if err != nil {
		return nil, err
	}
	return &Target{opts, at.Repo, client}, nil
}

// Check reports what would stop any push to the target, so that a build need not run first.
func (t *Target) Check(ctx context.Context) error {
	_, err := t.locate(ctx)
	return t.explain(err)
}

// Push publishes an output folder. The caller verifies its rows first.
func (t *Target) Push(ctx context.Context, dir string) (*Result, error) {
	local, err := readFolder(dir)
	if err != nil {
		return nil, err
	}
	result, err := t.push(ctx, local)
	return result, t.explain(err)
}

func (t *Target) push(ctx context.Context, local *folder) (*Result, error) {
	var created bool
	var checkedCard []byte
	for range maxPlans {
		at, err := t.locate(ctx)
		if err != nil {
			return nil, err
		}
		plan, err := t.plan(ctx, local, at)
		if err != nil {
			return nil, err
		}
		result := &Result{
			Repo: t.repo.ID, URL: t.client.WebURL(t.repo), Branch: t.opts.Branch, DryRun: t.opts.DryRun,
			Created: created || !at.repoExists, Private: at.Private, Parent: at.Commit,
			LeakageChecked: local.manifest.Leakage.Checked,
			Changes:        plan.changes, Local: local.leftBehind, Warnings: plan.warnings,
		}
		if t.opts.DryRun {
			return result, nil
		}
		if len(plan.add) > 0 && !bytes.Equal(plan.card, checkedCard) {
			checkedCard = plan.card
			if err := t.client.CheckCard(ctx, hub.Dataset, plan.card); err != nil {
				return nil, fmt.Errorf("checking the card: %w", err)
			}
		}
		if !at.branchExists {
			// Someone else may create it first, even as a public one, so it is looked at again.
			if err := t.create(ctx, at); err != nil {
				return nil, err
			}
			created = result.Created
			continue
		}
		if len(plan.add)+len(plan.remove) == 0 {
			return result, nil
		}

		done, err := t.client.Commit(ctx, &hub.Commit{
			Repo: t.repo, Branch: t.opts.Branch, Parent: at.Commit, CreatePR: t.opts.CreatePR,
			Summary:     "Publish " + term.Plural(local.manifest.Counts.Rows, "row"),
			Description: "Built with rollsift " + local.manifest.Version + ".",
			Add:         plan.add, Delete: plan.remove,
		})
		if errors.Is(err, hub.ErrStaleParent) {
			continue
		}
		if err != nil {
			return nil, err
		}
		result.Commit, result.PullRequest = done.Commit, done.PullRequestURL
		return result, nil
	}
	return nil, errors.New("others keep committing to the branch, so nothing was pushed; push again later")
}

// A position is the commit that a push starts from.
type position struct {
	hub.Head
	repoExists, branchExists bool
}

func (t *Target) locate(ctx context.Context) (position, error) {
	if !t.client.HasToken() && !t.opts.DryRun {
		return position{}, errors.New("no Hub token was found; set HF_TOKEN to a token with write access, or run `hf auth login`")
	}
	head, err := t.client.Head(ctx, t.repo, t.opts.Branch)
	at := position{head, true, err == nil}
	canBranch := !t.opts.CreatePR && !strings.HasPrefix(t.opts.Branch, "refs/")
	switch {
	case errors.Is(err, hub.ErrRevisionNotFound) && canBranch:
		at.Head, err = t.client.Head(ctx, t.repo, hub.DefaultRevision)
	case errors.Is(err, hub.ErrRepoNotFound) && (canBranch || t.opts.Branch == hub.DefaultRevision):
		return position{Head: hub.Head{Private: t.opts.Private}}, nil
	}
	if err == nil && t.opts.Private && !at.Private {
		err = fmt.Errorf("the repository exists and is public, and --private does not change that, so nothing was uploaded; "+
			"make it private at %s/settings, choose another name, or leave out --private to publish openly", t.client.WebURL(t.repo))
	}
	return at, err
}

func (t *Target) create(ctx context.Context, at position) error {
	if at.repoExists {
		return t.client.CreateBranch(ctx, t.repo, t.opts.Branch, at.Commit)
	}
	if err := t.client.Create(ctx, t.repo, t.opts.Private); err != nil {
		return fmt.Errorf("creating the repository: %w", err)
	}
	// This fails for a repository that exists and is hidden from the token.
	_, err := t.client.Head(ctx, t.repo, hub.DefaultRevision)
	return err
}

func (t *Target) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, hub.ErrUnconfirmed):
		err = fmt.Errorf("%w; the push either completed or changed nothing, and it is safe to push again", err)
	case errors.Is(err, hub.ErrOffline):
		err = fmt.Errorf("%w; unset it, or push from a machine with a network", err)
	}
	return fmt.Errorf("pushing to %s: %w", t.repo.ID, err)
}
