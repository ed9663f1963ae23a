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

	"github.com/rollsift/rollsift/internal/card"
	"github.com/rollsift/rollsift/internal/mask"
	"github.com/rollsift/rollsift/internal/report"
	"github.com/rollsift/rollsift/internal/swap"
	"github.com/rollsift/rollsift/pipeline/dataset"
	"github.com/rollsift/rollsift/pipeline/load"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

// Commit checks the written rows against the holdout rule once more, adds the
// card, the index files, the report and the manifest, and swaps the folder into place.
func (b *Build) Commit(ctx context.Context) (result *Result, err error) {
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
	dir, err := b.target.Stage()
	if err == nil {
		err = b.assemble(ctx, &folder{dir, c.Manifest}, c)
	}
	if err == nil {
		err = ctx.Err()
	}
	if err == nil {
		err = b.target.Commit()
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
	var written []string
	var checks errgroup.Group
	checks.Go(func() error { return b.checkInputsUnchanged(ctx) })
	checks.Go(func() (err error) { written, err = b.checkRows(ctx, f); return err })
	if err := checks.Wait(); err != nil {
		return err
	}
	if err := b.addIndices(f, written, c.Retry); err != nil {
		return err
	}
	if err := b.addCard(f); err != nil {
		return err
	}
	if err := b.addReport(ctx, f); err != nil {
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

func (b *Build) checkInputsUnchanged(ctx context.Context) error {
	const wayOut = "changed during the build; the output folder is as it was, so run again once the inputs are at rest"
	for _, unit := range b.plan.Listing.Units {
		var stamps []load.Stamp
		for _, piece := range unit.Pieces {
			stamps = append(append(stamps, load.Stamp{Path: piece.Path, Size: piece.Size, ModTime: piece.ModTime}), piece.Side...)
		}
		if unit.Rewards != nil {
			stamps = append(stamps, *unit.Rewards)
		}
		for _, stamp := range stamps {
			// A size of zero or less is an empty file or a broken link, which the ledger already accounts for.
			if info, err := os.Stat(stamp.Path); (err != nil && stamp.Size > 0) || (err == nil && (info.Size() != stamp.Size || info.ModTime().UnixNano() != stamp.ModTime)) {
				return fmt.Errorf("%s %s", stamp.Path, wayOut)
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	catalogs, err := b.readCatalogs(ctx)
	if err != nil {
		return fmt.Errorf("a catalog %s: %w", wayOut, err)
	}
	for i, before := range b.env.Splits.All() {
		if catalogs[i].Hash != before.Hash {
			return fmt.Errorf("the catalog %s %s", before.Source.Path, wayOut)
		}
	}
	return nil
}

// checkRows trusts no stage: it reads back what was written. It returns the rows' backing datasets.
func (b *Build) checkRows(ctx context.Context, f *folder) ([]string, error) {
	written := map[string]bool{}
	var rows int64
	for row, err := range dataset.Rows(f.dir, f.Manifest, "task_name", "backing_datasets") {
		if err := errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		if reason, detail := b.env.Holdout.Check(row.TaskName, row.BackingDatasets); reason != "" {
			return nil, fmt.Errorf("a row of task %q fails the holdout rule (%s: %s), so nothing was written; list holdout after any stage that changes names or backing datasets",
				row.TaskName, reason, detail)
		}
		rows++
		for _, name := range b.env.Splits.BackingDatasets(row.TaskName, row.BackingDatasets) {
			written[name] = true
		}
	}
	if rows != f.Counts.Rows {
		return nil, fmt.Errorf("the shards hold %d rows and the ledger %d; remove %s and run again", rows, f.Counts.Rows, b.work)
	}
	return slices.Collect(maps.Keys(written)), nil
}

func (b *Build) addIndices(f *folder, written []string, retry []int) error {
	for _, split := range b.env.Splits.All() {
		var indices []int
		if split.Name == tasks.Train {
			indices, f.Leakage.RetryTasks = b.env.Holdout.TrainIndices(), len(retry)
			if err := f.add(dataset.File{Path: tasks.IndexFile(tasks.Retry)}, tasks.FormatIndices(retry)); err != nil {
				return err
			}
		} else {
			indices = b.env.Holdout.FairIndices(split, written)
		}
		f.Leakage.Splits = append(f.Leakage.Splits, dataset.SplitCount{Split: split.Name, Tasks: len(split.Tasks), Listed: len(indices)})
		if err := f.add(dataset.File{Path: tasks.IndexFile(split.Name)}, tasks.FormatIndices(indices)); err != nil {
			return err
		}
	}
	return nil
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

func (b *Build) addReport(ctx context.Context, f *folder) error {
	var page bytes.Buffer
	built := report.Build{Dir: f.dir, Manifest: f.Manifest, Title: b.config.Output.Card.Title, Scrub: b.env.Scrub}
	for _, stage := range b.stages {
		if tokenize, ok := stage.each.(interface{ Masker() *mask.Masker }); ok && tokenize.Masker() != nil {
			built.Tokenizer = tokenize.Masker()
		}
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
