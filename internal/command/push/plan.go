package push

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/output/card"
	"github.com/rollsift/rollsift/internal/storage/hub"
	"github.com/rollsift/rollsift/pipeline/dataset"
)

// A remote is the repository at the commit that a push starts from.
type remote struct {
	tree hub.Tree
	card []byte
	// earlier is the manifest of our last push, or an empty one.
	earlier *dataset.Manifest
	read    func(path string) ([]byte, error)
}

func (t *Target) readRemote(ctx context.Context, at position) (r *remote, err error) {
	r = &remote{earlier: &dataset.Manifest{}}
	r.read = func(path string) ([]byte, error) { return t.client.Read(ctx, t.repo, at.Commit, path, r.tree[path]) }
	if !at.repoExists {
		return r, nil
	}
	if r.tree, err = t.client.List(ctx, t.repo, at.Commit); err != nil {
		return nil, err
	}
	if r.has(dataset.CardFile) {
		if r.card, err = r.read(dataset.CardFile); err != nil {
			return nil, err
		}
	}
	if !r.has(dataset.ManifestFile) {
		return r, nil
	}
	text, err := r.read(dataset.ManifestFile)
	if err != nil {
		return nil, err
	}
	if r.earlier, err = dataset.ParseManifest(text); errors.Is(err, dataset.ErrNotOurs) {
		return nil, fmt.Errorf("the repository has a %s that rollsift did not write; rename it there, or push to another repository", dataset.ManifestFile)
	} else if err != nil {
		return nil, fmt.Errorf("the repository's %s: %w", dataset.ManifestFile, err)
	}
	return r, nil
}

func (r *remote) has(path string) bool {
	_, ok := r.tree[path]
	return ok
}

// stillOurs reports whether a file is one that we pushed and nobody has changed since.
func (r *remote) stillOurs(path string) (bool, error) {
	entry := r.tree[path]
	i := slices.IndexFunc(r.earlier.Files, func(f dataset.File) bool { return f.Path == path && !f.Local })
	if i < 0 || entry.Size != r.earlier.Files[i].Bytes {
		return false, nil
	}
	sum := entry.LFSSHA256
	if sum == "" {
		content, err := r.read(path)
		if err != nil {
			return false, err
		}
		sum = fmt.Sprintf("%x", sha256.Sum256(content))
	}
	return sum == r.earlier.Files[i].SHA256, nil
}

// followsUs reports whether a config reads shards of our last push.
func (r *remote) followsUs(c card.Config) bool {
	return slices.ContainsFunc(r.earlier.Shards(), func(f dataset.File) bool { return c.Loads(f.Path) })
}

// A plan is the one commit that brings the repository in line with the folder.
type plan struct {
	card     []byte
	add      []*hub.Upload
	remove   []string
	changes  []Change
	warnings []string

	remote *remote
	// ours and theirs are the configs of the merged card.
	ours, theirs []card.Config
	// displaced are other people's configs that give way to ours of the same name.
	displaced []card.Config
}

func (t *Target) plan(ctx context.Context, local *folder, at position) (*plan, error) {
	remote, err := t.readRemote(ctx, at)
	if err != nil {
		return nil, err
	}
	p := &plan{remote: remote, warnings: []string{}}
	if !local.manifest.Leakage.Checked {
		p.warnings = append(p.warnings, LeakageUnchecked)
	}
	if !t.client.HasToken() {
		p.warnf("no Hub token was found: a push needs one, and without it a private repository looks like a new one")
	}
	if err := p.mergeCard(local, t.repo.ID); err != nil {
		return nil, fmt.Errorf("merging the card with the repository's %s: %w", dataset.CardFile, err)
	}
	cardFile, err := hub.BytesUpload(dataset.CardFile, p.card)
	if err != nil {
		return nil, err
	}
	others := maps.Clone(remote.tree)
	for _, upload := range append([]*hub.Upload{cardFile}, local.files...) {
		delete(others, upload.Path)
		if err := p.put(upload); err != nil {
			return nil, err
		}
	}
	if err := p.sweep(slices.Sorted(maps.Keys(others))); err != nil {
		return nil, err
	}
	slices.SortFunc(p.changes, func(a, b Change) int { return cmp.Compare(a.Path, b.Path) })
	return p, nil
}

func (p *plan) mergeCard(local *folder, repoID string) (err error) {
	before, _ := card.Configs(p.remote.card) // Merge reports a card that cannot be read.
	// Someone may have put a config of their own under a name that our last push used.
	wrote := func(name string) bool {
		return hasSubset(p.remote.earlier, name) &&
			!slices.ContainsFunc(before, func(c card.Config) bool { return c.Name == name && !p.remote.followsUs(c) })
	}
	stale := slices.DeleteFunc(p.remote.earlier.SubsetNames(), func(name string) bool { return !wrote(name) })
	if p.card, err = card.Merge(p.remote.card, card.ForRepo(local.card, repoID), stale); err != nil {
		return err
	}
	configs, err := card.Configs(p.card)
	for _, c := range configs {
		if hasSubset(local.manifest, c.Name) {
			p.ours = append(p.ours, c)
		} else {
			p.theirs = append(p.theirs, c)
		}
	}
	if i := slices.IndexFunc(p.theirs, isDefault); i >= 0 && !slices.ContainsFunc(p.ours, isDefault) {
		p.warnf("the repository's default config stays %q, which rollsift did not write; name this config when loading: %s",
			p.theirs[i].Name, strings.Join(local.manifest.SubsetNames(), " or "))
	}
	for _, c := range before {
		if hasSubset(local.manifest, c.Name) && !wrote(c.Name) {
			p.displaced = append(p.displaced, c)
			p.warnf("the repository's config %q was not written by rollsift, and this push replaces it; its rows stay in the history", c.Name)
		}
	}
	return err
}

func hasSubset(m *dataset.Manifest, name string) bool {
	return slices.ContainsFunc(m.Subsets, func(s dataset.Subset) bool { return s.Name == name })
}

func (p *plan) put(upload *hub.Upload) error {
	action := Add
	switch {
	case p.remote.tree.Holds(upload):
		action = Unchanged
	case p.remote.has(upload.Path):
		action = Replace
	}
	p.changes = append(p.changes, Change{action, upload.Path, upload.Size})
	if action == Unchanged {
		return nil
	}
	p.add = append(p.add, upload)
	if isShard(upload.Path) {
		if err := p.spareOtherConfigs(action, upload.Path); err != nil {
			return err
		}
	}
	if action == Add || upload.Path == dataset.CardFile || upload.Path == dataset.ManifestFile {
		return nil
	}
	return p.spareOtherFile(action, upload.Path)
}

// spareOtherFile refuses to replace or remove a file that is not from our last push,
// unless it is a shard of a config that gives way to ours.
func (p *plan) spareOtherFile(action Action, file string) error {
	if _, displaced := loadedBy(p.displaced, file); displaced && isShard(file) {
		return nil
	}
	if ours, err := p.remote.stillOurs(file); ours || err != nil {
		return err
	}
	return fmt.Errorf("the push would %s %q, which rollsift did not write or someone has changed since; "+
		"move or delete it in the repository, or push to another one", action, file)
}

// sweep decides about the repository's other files. Ours from an earlier push are
// removed, and so are a displaced config's shards that would be loaded together with the new ones.
func (p *plan) sweep(files []string) error {
	var unloaded []string
	for _, file := range files {
		stale, err := p.remote.stillOurs(file)
		if err != nil {
			return err
		}
		name, mixesIn := loadedBy(p.ours, file)
		_, isTheirs := loadedBy(p.theirs, file)
		switch {
		case stale, mixesIn && isShard(file):
			if err := p.spareOtherConfigs(Remove, file); err != nil {
				return err
			}
			if !stale {
				if err := p.spareOtherFile(Remove, file); err != nil {
					return err
				}
			}
			p.remove = append(p.remove, file)
			p.changes = append(p.changes, Change{Remove, file, p.remote.tree[file].Size})
		case mixesIn:
			p.warnf("%q was not written by rollsift and stays, but config %q matches it; move it, or `datasets` may load it too", file, name)
		case file == dataset.LedgerFile, file == dataset.ReportFile:
			p.warnf("the repository holds a %s, which can quote held-out tasks; push never uploads or removes it", file)
		case !isTheirs && isShard(file):
			unloaded = append(unloaded, file)
		}
	}
	if len(unloaded) > 0 {
		p.warnf("no config in the card loads %s that the repository also holds, such as %q; add a config to the card to use them",
			term.Plural(len(unloaded), "Parquet file"), unloaded[0])
	}
	return nil
}

// spareOtherConfigs refuses a change that would alter the rows of someone else's config.
// A config that already reads shards of ours is taken to be meant to follow them.
func (p *plan) spareOtherConfigs(action Action, file string) error {
	for _, c := range p.theirs {
		if c.Loads(file) && !p.remote.followsUs(c) && slices.ContainsFunc(slices.Collect(maps.Keys(p.remote.tree)), c.Loads) {
			return fmt.Errorf("the push would %s %q and so change the repository's config %q, which rollsift did not write; "+
				"give that config other paths in the card, or push to another repository", action, file, c.Name)
		}
	}
	return nil
}

// loadedBy returns the name of the first config that loads a file.
func loadedBy(configs []card.Config, file string) (string, bool) {
	for _, c := range configs {
		if c.Loads(file) {
			return c.Name, true
		}
	}
	return "", false
}

func isDefault(c card.Config) bool { return c.Default }

func isShard(file string) bool { return path.Ext(file) == ".parquet" }

func (p *plan) warnf(format string, args ...any) {
	p.warnings = append(p.warnings, fmt.Sprintf(format, args...))
}
