package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"runtime/debug"
	"sync"

	"github.com/rollsift/rollsift/internal/base/atomicfile"
	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/build/layout"
	"github.com/rollsift/rollsift/internal/build/spill"
	"github.com/rollsift/rollsift/internal/output/report"
	"github.com/rollsift/rollsift/pipeline/dataset"
)

// A choice is what the choose step hands on. Beside it lie the ledger and each shard's list of rows.
type choice struct {
	Manifest *dataset.Manifest
	Examples []dataset.LedgerLine
	Shards   []shardPlan
	Ledger   dataset.File
	Retry    []int
	Report   report.Counts
}

type shardPlan struct {
	Path        string
	Rows, Bytes int64
}

// Choose runs the corpus-wide stages over the sifted units, writes the ledger and assigns rows to shards.
func (b *Build) Choose(ctx context.Context) (*Result, error) {
	verdicts, err := b.decide(ctx)
	if err != nil {
		return nil, err
	}
	collectAfter(len(verdicts))
	t := newTally(b)
	var c choice
	err = atomicfile.WriteForSync(b.planPath(dataset.LedgerFile), func(w io.Writer) error {
		ledger := newHashingWriter(w)
		defer func() { c.Ledger = ledger.file(dataset.LedgerFile) }()
		return t.count(ctx, verdicts, ledger)
	})
	if err == nil {
		c.Manifest, err = t.manifest()
	}
	if err != nil {
		return nil, explainFullDisk(err)
	}
	c.Examples, c.Retry = t.examples, t.retry
	result := &Result{Manifest: c.Manifest, Examples: c.Examples}
	b.reportSharedRewards(t)
	if err := errors.Join(b.reportUnreadable(t), b.reportCrashes(t), b.reportIdleInputs(t), t.scored.Check(b.env.ScoreKeys, b.options.Strict, b.warn)); err != nil || len(t.kept) == 0 {
		b.spent = true
		return result, errors.Join(err, noRows(len(t.kept)))
	}
	var summing sync.WaitGroup
	summing.Go(func() { t.forReport.Finish(b.env.Splits) })
	if len(verdicts) > manyRollouts { // Side by side, the two would set the peak of memory.
		summing.Wait()
		debug.FreeOSMemory()
	}
	err = b.assign(t.kept, &c)
	if summing.Wait(); err != nil {
		return result, explainFullDisk(err)
	}
	c.Report = t.forReport
	return result, explainFullDisk(writeJSON(b.planPath("choice.json"), c))
}

func noRows(kept int) error {
	if kept == 0 {
		return ErrNoRows
	}
	return nil
}

func (b *Build) readChoice() (c choice, err error) {
	if err := readJSON(b.planPath("choice.json"), &c); err != nil {
		return c, fmt.Errorf("the choose step has not finished for this plan; run it first (%w)", err)
	}
	return c, nil
}

// eachUnit visits the units' summaries in order, with record numbers counted from the start of each file.
func (b *Build) eachUnit(ctx context.Context, visit func(unit int, summary *spill.Summary) error) error {
	var missing []int
	var before int64
	for i, unit := range b.plan.Listing.Units {
		summary, err := spill.ReadSummary(b.unitPath(i))
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, spill.ErrDamaged) {
			missing = append(missing, i)
			continue
		} else if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		for j, piece := range unit.Pieces {
			if piece.Offset == 0 {
				before = 0
			}
			summary.Pieces[j].FirstRecord, before = before, before+summary.Pieces[j].Records
		}
		if err := visit(i, summary); err != nil {
			return err
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("%s of %s missing or damaged, from unit %d on; run the sift step again",
			term.Count(len(missing)), term.Plural(b.Units(), "unit"), missing[0])
	}
	return nil
}

func (b *Build) assign(kept []layout.Rollout, c *choice) error {
	output := b.config.Output
	arranged, err := layout.Arrange(kept, layout.Options{
		ShardBytes: int64(output.ShardMB * 1e6), Subsets: output.Subsets, Validation: output.Validation, Seed: output.Seed,
		Splits: b.env.Splits, Canonical: b.env.Holdout.Aliases().Canonical, Warnf: b.env.Warnf,
	})
	if err != nil {
		return err
	}
	c.Manifest.Subsets = arranged.Subsets
	for i, shard := range arranged.Shards {
		c.Shards = append(c.Shards, shardPlan{Path: shard.Path, Rows: int64(len(shard.Rows)), Bytes: shard.Bytes})
		if err := spill.WriteRefs(b.refsPath(i), shard.Rows); err != nil {
			return err
		}
	}
	return nil
}

func (b *Build) refsPath(shard int) string { return b.planPath(fmt.Sprintf("%05d.rows", shard)) }
