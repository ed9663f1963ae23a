package pipeline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/rollsift/rollsift/pipeline/dataset"
)

func (b *Build) checkInputsUnchanged(ctx context.Context) error {
	const wayOut = "changed during the build; the output folder is unchanged, so run again once nothing is writing to the inputs"
	for _, unit := range b.plan.Listing.Units {
		if err := errors.Join(ctx.Err(), unit.CheckUnchanged()); err != nil {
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
