// Package layout assigns rows to shards, splits and subsets. No row is stored
// twice: the training shards come in tiers, and a subset is its first tiers.
package layout

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/rollsift/rollsift/internal/base/order"
	"github.com/rollsift/rollsift/internal/build/spill"
	"github.com/rollsift/rollsift/internal/input/catalog"
	"github.com/rollsift/rollsift/pipeline/dataset"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

// A Rollout is a kept rollout. Its rows stay together in a split and in a subset.
type Rollout struct {
	Task, Run       string
	BackingDatasets []string
	Rows            []spill.Ref
}

// Options are the output options that decide the layout.
type Options struct {
	ShardBytes int64
	Subsets    []int
	Validation float64
	Seed       int64
	// Splits, which may be nil, knows the other names of tasks.
	Splits *tasks.Splits
	// Canonical gives one name to backing datasets that are the same data.
	Canonical func(dataset string) string
	Warnf     func(format string, args ...any)
}

// A Layout is the shards and the subsets that they make up.
type Layout struct {
	Shards  []Shard
	Subsets []dataset.Subset
}

// A Shard is one Parquet file to be written.
type Shard struct {
	Path  string
	Rows  []spill.Ref
	Bytes int64
}

// Arrange lays out rollouts, keeping their order within each tier.
func Arrange(rollouts []Rollout, o Options) (*Layout, error) {
	var ids catalog.SharedIDs
	if slices.ContainsFunc(rollouts, func(r Rollout) bool { return r.Run != rollouts[0].Run }) {
		for _, r := range rollouts {
			ids.Add(r.Task, r.Run)
		}
	}
	if warning := ids.Warning("fields.task_name"); warning != "" {
		o.Warnf("%s", warning)
	}
	train, validation, err := splitOffValidation(rollouts, o)
	if err != nil {
		return nil, err
	}
	sizes := slices.Compact(slices.Sorted(slices.Values(o.Subsets)))
	var shards [][]spill.Ref
	var tierEnds []int
	for _, tier := range tiers(train, sizes, o.Seed) {
		shards = append(shards, Cut(tier, o.ShardBytes)...)
		tierEnds = append(tierEnds, len(shards))
	}
	layout := &Layout{Shards: name("train", shards)}
	held := name("validation", Cut(tiers(validation, nil, 0)[0], o.ShardBytes))
	for i, end := range tierEnds {
		subset := dataset.Subset{Name: "default", Default: i == len(sizes), Splits: []dataset.Split{describe("train", layout.Shards[:end])}}
		switch rows := subset.Splits[0].Rows; {
		case !subset.Default && rows == 0:
			return nil, fmt.Errorf("output.subsets: the first rollout alone gives more than %d rows, and a rollout's rows stay together; ask for a larger subset", sizes[i])
		case !subset.Default:
			subset.Name = subsetName(sizes[i])
			if end == len(shards) && rows < int64(sizes[i]) {
				o.Warnf("subset %s has only %d rows, because no more were kept", subset.Name, rows)
			}
		case len(sizes) > 0:
			subset.Name = "full"
		}
		if len(held) > 0 {
			subset.Splits = append(subset.Splits, describe("validation", held))
		}
		layout.Subsets = append(layout.Subsets, subset)
	}
	layout.Shards = append(layout.Shards, held...)
	return layout, nil
}

// tiers returns the rows that each size adds to the one before, and then the rest.
func tiers(rollouts []Rollout, sizes []int, seed int64) [][]spill.Ref {
	tierOf := make([]int, len(rollouts))
	if len(sizes) > 0 {
		tier, rows := 0, 0
		for _, i := range order.Seeded(seed, len(rollouts), func(i int) string { return rollouts[i].Task }) {
			for rows += len(rollouts[i].Rows); tier < len(sizes) && rows > sizes[tier]; {
				tier++
			}
			tierOf[i] = tier
		}
	}
	result := make([][]spill.Ref, len(sizes)+1)
	result[len(sizes)] = make([]spill.Ref, 0, len(rollouts))
	for i, r := range rollouts {
		result[tierOf[i]] = append(result[tierOf[i]], r.Rows...)
	}
	return result
}

// Cut divides rows into runs of about equal size. None is above limit, unless it is a single row.
func Cut(rows []spill.Ref, limit int64) (runs [][]spill.Ref) {
	for left := size(rows); len(rows) > 0; {
		count := (left + limit - 1) / limit
		share := (left + count - 1) / count
		n, bytes := 1, rows[0].Bytes
		for n < len(rows) && bytes < share && bytes+rows[n].Bytes <= limit {
			n, bytes = n+1, bytes+rows[n].Bytes
		}
		runs, rows, left = append(runs, rows[:n]), rows[n:], left-bytes
	}
	return runs
}

func size(rows []spill.Ref) (bytes int64) {
	for _, row := range rows {
		bytes += row.Bytes
	}
	return bytes
}

func name(split string, runs [][]spill.Ref) (shards []Shard) {
	for i, rows := range runs {
		shards = append(shards, Shard{fmt.Sprintf("data/%s-%05d-of-%05d.parquet", split, i, len(runs)), rows, size(rows)})
	}
	return shards
}

func describe(name string, shards []Shard) dataset.Split {
	split := dataset.Split{Name: name}
	for _, shard := range shards {
		split.Files = append(split.Files, shard.Path)
		split.Rows += int64(len(shard.Rows))
		split.Bytes += shard.Bytes
	}
	return split
}

func subsetName(rows int) string {
	switch {
	case rows%1_000_000 == 0:
		return strconv.Itoa(rows/1_000_000) + "m"
	case rows%1000 == 0:
		return strconv.Itoa(rows/1000) + "k"
	}
	return strconv.Itoa(rows)
}
