package pipeline

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/rollsift/rollsift/internal/base/atomicfile"
	"github.com/rollsift/rollsift/internal/build/swap"
	"github.com/rollsift/rollsift/internal/output/card"
	"github.com/rollsift/rollsift/internal/output/report"
	"github.com/rollsift/rollsift/internal/output/stored"
	"github.com/rollsift/rollsift/pipeline/dataset"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

// Commit checks the written rows against the holdout rule once more, adds the
// card, the index files, the report and the manifest, and swaps the folder into place.
func (b *Build) Commit(ctx context.Context) (result *Result, err error) {
	if b.options.DryRun {
		return nil, errDryRun
	}
	c, err := b.readChoice()
	if err != nil {
		return nil, err
	}
	if b.lock.Shared() {
		if err := b.acquire(false); err != nil {
			return nil, err
		}
	}
	if err := b.target.Recover(); err != nil {
		return nil, err
	}
	draft, err := b.target.Stage()
	if err == nil {
		err = b.assemble(ctx, &folder{draft.Path(), c.Manifest}, c)
	}
	if err == nil {
		err = ctx.Err()
	}
	if err == nil {
		err = draft.Commit()
	}
	if err != nil {
		return nil, errors.Join(explainFullDisk(err), b.target.Discard())
	}
	b.spent = true
	return &Result{Manifest: c.Manifest, Dir: b.config.Output.Dir, Examples: c.Examples}, nil
}

func (b *Build) assemble(ctx context.Context, f *folder, c choice) error {
	if err := b.gather(ctx, f, c); err != nil {
		return err
	}
	var work errgroup.Group
	gathered := slices.Clone(f.Files)
	work.Go(func() error { // The swap has to wait for the disk, which can start now.
		for _, file := range gathered {
			if err := errors.Join(ctx.Err(), atomicfile.Sync(f.path(file.Path))); err != nil {
				return err
			}
		}
		return nil
	})
	work.Go(func() error { return b.checkInputsUnchanged(ctx) })
	work.Go(func() error { return b.describe(ctx, f, c) })
	return work.Wait()
}

// describe adds the files that tell of the rows, the manifest last.
func (b *Build) describe(ctx context.Context, f *folder, c choice) error {
	written, err := b.checkRows(ctx, f)
	if err != nil {
		return err
	}
	if err := b.addIndices(f, written, c.Retry); err != nil {
		return err
	}
	if err := b.addTemplate(f); err != nil {
		return err
	}
	if err := b.addCard(f); err != nil {
		return err
	}
	if err := b.addReport(ctx, f, c.Report); err != nil {
		return err
	}
	manifest, err := f.Encode()
	if err != nil {
		return err
	}
	return os.WriteFile(f.path(dataset.ManifestFile), manifest, 0o666)
}

// gather links the shards and the ledger into the folder, refusing any that is missing or stale.
func (b *Build) gather(ctx context.Context, f *folder, c choice) error {
	if err := os.Mkdir(f.path("data"), 0o777); err != nil {
		return err
	}
	f.Files = make([]dataset.File, len(c.Shards))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(b.options.Workers)
	for i, shard := range c.Shards {
		group.Go(func() (err error) {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if f.Files[i], err = b.finishedShard(i, shard); err != nil {
				return fmt.Errorf("shard %s %w; run the write step again", shard.Path, err)
			}
			return swap.Link(b.shardPath(i), f.path(shard.Path))
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if found, err := dataset.Describe(b.planPath(dataset.LedgerFile)); err != nil || found.SHA256 != c.Ledger.SHA256 {
		return errors.New("the ledger is missing or damaged; run the choose step again")
	}
	c.Ledger.Local = true
	f.Files = append(f.Files, c.Ledger)
	return swap.Link(b.planPath(dataset.LedgerFile), f.path(dataset.LedgerFile))
}

// listIndices returns the index files by name, and puts their lengths in the manifest.
func (b *Build) listIndices(m *dataset.Manifest, written []string, retry []int) map[string][]int {
	files := map[string][]int{}
	m.Leakage.Splits, m.Leakage.RetryTasks = nil, len(retry)
	for _, split := range b.env.Splits.All() {
		var indices []int
		if split.Name == tasks.Train {
			indices, files[tasks.IndexFile(tasks.Retry)] = b.env.Holdout.TrainIndices(), retry
		} else {
			indices = b.env.Holdout.FairIndices(split, written)
		}
		files[tasks.IndexFile(split.Name)] = indices
		m.Leakage.Splits = append(m.Leakage.Splits, dataset.SplitCount{Split: split.Name, Tasks: len(split.Tasks), Listed: len(indices)})
	}
	return files
}

func (b *Build) addIndices(f *folder, written []string, retry []int) error {
	files := b.listIndices(f.Manifest, written, retry)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := f.add(dataset.File{Path: name}, tasks.FormatIndices(files[name])); err != nil {
			return err
		}
	}
	return nil
}

// addTemplate keeps the template that the student must be served with, if that is not the model's own.
func (b *Build) addTemplate(f *folder) error {
	i := b.config.stageWith(Tokenizes)
	if i < 0 || f.Tokenization == nil || f.Tokenization.TemplateFile == "" {
		return nil
	}
	stage, ok := b.stages[i].each.(interface{ ChatTemplate() string })
	if !ok {
		return fmt.Errorf("stage %q names a template file, and has no ChatTemplate method to give its content", b.config.stages[i].Name)
	}
	old, err := b.target.Check()
	if err != nil {
		return err
	}
	// Users keep a template of their own under this name. Even an equal one must not be listed, or a later build would remove it.
	name, source := f.Tokenization.TemplateFile, stage.ChatTemplate()
	path := filepath.Join(b.target.Dir, name)
	if _, missing := os.Lstat(path); missing == nil && old != nil && !slices.ContainsFunc(old.Files, func(listed dataset.File) bool { return listed.Path == name }) {
		f.Tokenization.TemplateFile = "rollsift_" + name
		if theirs, _ := os.ReadFile(path); string(theirs) != source {
			b.env.Warnf("%s is not the template that the rows were rendered with; serve the trained model with %s, in the same folder", path, f.Tokenization.TemplateFile)
		}
	}
	return f.add(dataset.File{Path: f.Tokenization.TemplateFile}, []byte(source))
}

func (b *Build) addCard(f *folder) error {
	generated, err := card.Render(f.Manifest, card.About(b.config.Output.Card))
	if err != nil {
		return err
	}
	if err := f.add(dataset.File{Path: dataset.CardFile, Editable: true}, generated); err != nil {
		return err
	}
	old, err := b.target.Check()
	if err != nil || old == nil {
		return err
	}
	path := filepath.Join(b.target.Dir, dataset.CardFile)
	edited, err := os.ReadFile(path)
	if err != nil || slices.ContainsFunc(old.Files, func(listed dataset.File) bool { return listed.SHA256 == describeBytes(edited).SHA256 }) {
		return nil //nolint:nilerr // There is no card, or nobody has added to it.
	}
	merged, err := card.Merge(edited, generated, old.SubsetNames())
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return os.WriteFile(f.path(dataset.CardFile), merged, 0o666)
}

func (b *Build) addReport(ctx context.Context, f *folder, counts report.Counts) error {
	var page bytes.Buffer
	built := report.Build{Dir: f.dir, Manifest: f.Manifest, Counts: counts, Title: b.config.Output.Card.Title, Scrub: b.env.Scrub}
	if i := b.config.stageWith(Tokenizes); i >= 0 {
		built.Tokenizer, _ = b.stages[i].each.(stored.Tokenizer)
	}
	if err := built.Write(ctx, &page); err != nil {
		return err
	}
	return f.add(dataset.File{Path: dataset.ReportFile, Local: true}, page.Bytes())
}

// A folder is the dataset while it is assembled.
type folder struct {
	dir string
	*dataset.Manifest
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, filepath.FromSlash(name)) }

func (f *folder) add(file dataset.File, content []byte) error {
	described := describeBytes(content)
	file.Bytes, file.SHA256 = described.Bytes, described.SHA256
	f.Files = append(f.Files, file)
	return os.WriteFile(f.path(file.Path), content, 0o666)
}

func describeBytes(content []byte) dataset.File {
	h := newHashingWriter(io.Discard)
	_, _ = bytes.NewReader(content).WriteTo(h) // Discarding cannot fail.
	return h.file("")
}
