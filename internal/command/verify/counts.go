package verify

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/pipeline/dataset"
)

func (v *verifier) compare(check, what, where string, found, stated int64) {
	if found != stated {
		v.faultf(check, "%s: %s in the %s, and the manifest says %s", what, term.Count(found), where, term.Count(stated))
	}
}

func (v *verifier) checkCounts(rows *totals) {
	if rows == nil {
		return
	}
	counts := v.manifest.Counts
	v.compare(Counts, "rows", "shards", rows.Rows, counts.Rows)
	v.compare(Counts, "tokens", "shards", rows.Tokens, counts.Tokens)
	v.compare(Counts, "trained tokens", "shards", rows.TrainableTokens, counts.TrainableTokens)
	v.compare(Counts, "tokens of the longest row", "shards", rows.LongestRow, counts.LongestRow)

	shardRows := map[string]int64{}
	for _, shard := range v.manifest.Shards() {
		shardRows[shard.Path] = shard.Rows
	}
	unused := maps.Clone(shardRows)
	for _, subset := range v.manifest.Subsets {
		for _, split := range subset.Splits {
			var sum int64
			for _, path := range split.Files {
				if sum += shardRows[path]; shardRows[path] == 0 {
					v.faultf(Counts, "config %s names %s, which the manifest does not list as a shard", subset.Name, path)
				}
				delete(unused, path)
			}
			v.compare(Counts, fmt.Sprintf("rows of split %s of config %s", split.Name, subset.Name), "shards", sum, split.Rows)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(unused)) {
		v.faultf(Counts, "%s belongs to no config", path)
	}
	found := term.Plural(rows.Rows, "row")
	if v.manifest.Schema.Counts {
		found += fmt.Sprintf(" and %s, %s of them trained", term.Plural(rows.Tokens, "token"), term.Count(rows.TrainableTokens))
	}
	v.passf(Counts, "%s, as the manifest says", found)
}

// originHash lets the rows be compared with the ledger without holding either.
func originHash(run, source string, record int64, task string) uint64 {
	// JSON and Parquet spell a file name that is not UTF-8 with different numbers of U+FFFD.
	return xxh3.HashString(strings.ReplaceAll(fmt.Sprintf("%s\x00%s\x00%d\x00%s", run, source, record, task), "\ufffd", ""))
}

func (v *verifier) checkLedger(ctx context.Context, rows *totals) {
	if !v.intact[dataset.LedgerFile] {
		v.skip("this folder has no ledger, since push does not upload it", Ledger)
		return
	}
	var found totals
	drops, runs := map[string]int64{}, map[string]int64{}
	for line, err := range dataset.Ledger(v.dir) {
		if err != nil || ctx.Err() != nil {
			v.faultf(Ledger, "%v", err)
			return
		}
		found.Rollouts++
		runs[line.Run]++
		if line.Kept != (line.Rows > 0) || line.Kept != (line.Reason == "") {
			v.faultf(Ledger, "line %d has kept=%t, %s and the reason %.40q", found.Rollouts, line.Kept, term.Plural(line.Rows, "row"), line.Reason)
		}
		if !line.Kept {
			drops[line.Stage+" as "+line.Reason]++
			continue
		}
		found.Kept++
		found.Rows += int64(line.Rows)
		found.origins += uint64(line.Rows) * originHash(line.Run, line.Source, line.Record, line.TaskName)
	}

	counts, stated := v.manifest.Counts, map[string]int64{}
	v.compare(Ledger, "rollouts", "ledger", found.Rollouts, counts.Rollouts)
	v.compare(Ledger, "kept rollouts", "ledger", found.Kept, counts.Kept)
	v.compare(Ledger, "rows", "ledger", found.Rows, counts.Rows)
	for _, run := range v.manifest.Runs {
		v.compare(Ledger, "rollouts of run "+run.Run, "ledger", runs[run.Run], run.Rollouts)
	}
	for _, stage := range v.manifest.Funnel {
		for _, reason := range stage.Reasons {
			key := stage.Stage + " as " + reason.Reason
			stated[key] += reason.Count // A stage can be listed twice.
			drops[key] += 0
		}
	}
	for _, key := range slices.Sorted(maps.Keys(drops)) {
		v.compare(Ledger, "dropped by "+key, "ledger", drops[key], stated[key])
	}
	if rows != nil && rows.origins != found.origins {
		v.faultf(Ledger, "the rollouts that it marks as kept are not the ones in the shards")
	}
	v.passf(Ledger, "its %s agree with the funnel, and the kept ones with the rows", term.Plural(found.Rollouts, "line"))
}
