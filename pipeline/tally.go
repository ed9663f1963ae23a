package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/base/version"
	"github.com/rollsift/rollsift/internal/build/layout"
	"github.com/rollsift/rollsift/internal/build/spill"
	"github.com/rollsift/rollsift/internal/input"
	"github.com/rollsift/rollsift/internal/input/format"
	"github.com/rollsift/rollsift/internal/input/unread"
	"github.com/rollsift/rollsift/internal/output/report"
	"github.com/rollsift/rollsift/pipeline/dataset"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

const unreadableNamed = 10

// A tally writes the ledger and counts what the manifest reports, in one pass.
type tally struct {
	*Build
	m dataset.Manifest
	// funnel counts each step's drops by reason. Step 0 is loading.
	funnel           []map[string]int64
	suggestions      suggestions
	runs             map[string]int
	read             []dataset.Input
	hashes           []*xxh3.Hasher
	yielded, retry   []int
	examples         []dataset.LedgerLine
	unreadable       []dataset.LedgerLine
	crashes          []string
	cutShort, solved []string
	kept             []layout.Rollout
	refs             slab[spill.Ref]
	lastDatasets     []string
	forReport        report.Counts
	// graded holds the tasks that took their reward from a file.
	graded map[gradedTask]int
	scored input.ScoreMatches
	// unread is by run.
	unread map[string]*unread.Tally
}

type gradedTask struct{ file, task string }

func newTally(b *Build) *tally {
	t := &tally{Build: b, runs: map[string]int{}, yielded: make([]int, len(b.inputs)), graded: map[gradedTask]int{}, scored: input.ScoreMatches{}, unread: map[string]*unread.Tally{}}
	t.m.Repairs, t.m.Warnings, t.m.SkippedFiles = map[string]int64{}, map[string]int64{}, map[string]int64{}
	for range len(b.stages) + 1 {
		t.funnel = append(t.funnel, map[string]int64{})
	}
	for _, input := range b.config.Rollouts {
		t.read = append(t.read, dataset.Input{Role: "rollouts", Name: input.Path, Commit: b.env.fetcher.Commit(input.Path)})
		t.hashes = append(t.hashes, xxh3.New())
	}
	for _, skipped := range b.plan.Listing.Skipped {
		if b.isOurs(skipped.Path) {
			continue
		}
		// Whether some other build has run yet must not change the manifest.
		if _, err := dataset.ReadManifest(skipped.Path); err == nil {
			b.env.Warnf("skipped %s, which is the output of a build", term.Path(skipped.Path))
		} else {
			t.m.SkippedFiles[skipped.Reason]++
		}
	}
	return t
}

func (b *Build) isOurs(path string) bool {
	return slices.Contains(b.ownFolders(), path) || (strings.HasPrefix(filepath.Base(path), ".") && strings.HasSuffix(path, ".rollsift"))
}

func (t *tally) count(ctx context.Context, verdicts []verdict, ledger io.Writer) error {
	lines := newLedgerWriter(ledger)
	kept := 0
	for _, v := range verdicts {
		kept += int(one(v.drop == nil))
	}
	t.kept = make([]layout.Rollout, 0, kept)
	t.forReport = report.NewCounts(len(verdicts))
	var run, task string
	err := t.eachUnit(ctx, func(unit int, summary *spill.Summary) error {
		input := t.plan.Listing.Units[unit].Input
		t.yielded[input] += summary.Rollouts
		t.countFiles(t.plan.Listing.Units[unit], summary.Pieces)
		for entry := range summary.Entries() {
			line := &entry.Line
			// These two outlast the unit, and must not keep it in memory.
			run, task = copyUnless(run, line.Run), copyUnless(task, line.TaskName)
			if line.Run, line.TaskName = run, task; line.Kept {
				v := verdicts[0]
				if verdicts = verdicts[1:]; v.drop == nil {
					t.countKept(unit, entry)
				} else {
					entry.Step, line.Kept = v.step, false
					line.Stage, line.Reason, line.Detail = t.stepName(v.step), v.drop.Reason, t.scrub(v.drop.Detail)
				}
			}
			if line.BackingDatasets == nil {
				line.BackingDatasets = []string{}
			}
			if file := t.inputs[input].Rewards; file != "" && line.Reward != nil {
				t.graded[gradedTask{file, line.TaskName}]++
			}
			t.forReport.Add(entry)
			t.countRollout(entry, t.inputs[input].Name)
			lines.add(line)
		}
		return nil
	})
	return errors.Join(err, lines.close())
}

func (t *tally) countFiles(unit input.Unit, results []spill.Piece) {
	for i, piece := range unit.Pieces {
		t.scored.Add(unit, results[i].Scored)
		if cause := results[i].Skipped; cause != "" {
			if piece.Offset == 0 {
				t.m.SkippedFiles[cause]++
			}
			continue
		}
		t.countUnread(piece.Run, results[i].Unread)
		input := &t.read[unit.Input]
		if input.Bytes += piece.Length; piece.Offset == 0 {
			input.Files++
		}
		if piece.HasHash() {
			fmt.Fprintf(t.hashes[unit.Input], "%s  %s/%s\n", results[i].Hash, piece.Run, piece.Source)
		}
	}
}

func (t *tally) countKept(unit int, entry *spill.Entry) {
	counts := &t.m.Counts
	entry.Line.Rows = len(entry.Rows)
	counts.Kept++
	counts.DroppedRows += int64(len(entry.Line.DroppedRows))
	t.lastDatasets = copyListUnless(t.lastDatasets, entry.Line.BackingDatasets)
	kept := layout.Rollout{Task: entry.Line.TaskName, Run: entry.Line.Run, BackingDatasets: t.lastDatasets, Rows: t.refs.take(len(entry.Rows))}
	for i, row := range entry.Rows {
		kept.Rows[i] = spill.Ref{Unit: unit, Record: entry.Line.Record, Row: row.Row, Base: row.Base, Bytes: row.Bytes}
		counts.Rows++
		counts.Tokens += row.Tokens
		counts.TrainableTokens += row.Trainable
		counts.LongestRow = max(counts.LongestRow, row.Tokens)
		counts.RowsWithDecimals += one(row.Decimals)
		counts.RowsWithUntrainedReplies += one(row.UntrainedReplies)
	}
	t.kept = append(t.kept, kept)
	countKinds(t.m.Repairs, entry.Line.Repairs)
	countKinds(t.m.Warnings, entry.Line.Warnings)
}

// countKinds counts one rollout under each kind that its notes have.
func countKinds(counts map[string]int64, notes []string) {
	var kinds []string
	for _, note := range notes {
		if kind, _, _ := strings.Cut(note, ": "); !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
			counts[kind]++
		}
	}
}

func (t *tally) countRollout(entry *spill.Entry, inputName string) {
	line := &entry.Line
	t.m.Counts.Rollouts++
	i, known := t.runs[line.Run]
	if !known {
		i, t.runs[line.Run] = len(t.m.Runs), len(t.m.Runs)
		t.m.Runs = append(t.m.Runs, dataset.RunCount{Run: line.Run, Input: inputName})
	}
	run := &t.m.Runs[i]
	run.Rollouts++
	run.Graded += one(line.Reward != nil)
	run.Solved += one(entry.Solved)
	if line.Kept {
		run.Kept++
		for _, row := range entry.Rows {
			run.Rows, run.Tokens = run.Rows+1, run.Tokens+row.Tokens
		}
	}

	if t.env.Splits.Train() != nil && entry.CutShort {
		t.cutShort = append(t.cutShort, line.TaskName)
	} else if t.env.Splits.Train() != nil && entry.Solved {
		t.solved = append(t.solved, line.TaskName)
	}
	if line.Kept {
		return
	}
	if t.funnel[entry.Step][line.Reason]++; t.funnel[entry.Step][line.Reason] == 1 {
		t.examples = append(t.examples, *line)
	}
	if entry.Step > 0 {
		t.suggestions.add(t.stages[entry.Step-1].Suggest, entry.Step, line)
	}
	if entry.Step == 0 && len(t.unreadable) < unreadableNamed {
		t.unreadable = append(t.unreadable, *line)
	}
	if line.Reason == crashedReason && t.funnel[entry.Step][line.Reason] == 1 {
		t.crashes = append(t.crashes, fmt.Sprintf("%s: %s", line.RecordPlace(), line.Detail))
	}
}

func one(holds bool) int64 {
	if holds {
		return 1
	}
	return 0
}

func (t *tally) manifest() (m *dataset.Manifest, err error) {
	m = &t.m
	m.FormatVersion, m.Tool, m.Version = dataset.FormatVersion, dataset.Tool, version.Number
	m.Schema, m.Tokenization, m.Checks = t.schema(), t.env.Tokenization, t.env.Checks
	m.Funnel, m.Inputs, m.Unread = t.stageCounts(), t.describeInputs(), t.describeUnread()
	m.Leakage.Checked = len(t.env.Splits.HeldOut()) > 0
	for _, split := range t.env.Holdout.Against() {
		m.Leakage.Against = append(m.Leakage.Against, split.Name)
	}
	kept := map[string]bool{}
	for _, r := range t.kept {
		for _, name := range r.BackingDatasets {
			kept[name] = true
		}
	}
	t.retry = t.env.Holdout.RetryIndices(t.cutShort, t.solved)
	t.listIndices(m, slices.Sorted(maps.Keys(kept)), t.retry)
	m.Config, err = t.config.published()
	return m, err
}

func (t *tally) stageCounts() (funnel []dataset.StageCount) {
	left := t.m.Counts.Rollouts
	for step, reasons := range t.funnel {
		count := dataset.StageCount{Stage: t.stepName(step), In: left}
		for _, reason := range slices.Sorted(maps.Keys(reasons)) {
			option := cmp.Or(t.suggestions.best(step, reason, reasons[reason]), t.optionFor(step, reason))
			count.Reasons = append(count.Reasons, dataset.ReasonCount{Reason: reason, Count: reasons[reason], Option: option})
			count.Dropped += reasons[reason]
		}
		slices.SortStableFunc(count.Reasons, func(a, b dataset.ReasonCount) int { return int(b.Count - a.Count) })
		funnel, left = append(funnel, count), left-count.Dropped
	}
	return funnel
}

func (t *tally) optionFor(step int, reason string) string {
	if step == 0 {
		return "format on the input, or --strict to fail"
	}
	for _, declared := range t.stages[step-1].Reasons {
		if declared.Name == reason {
			return declared.Option
		}
	}
	return ""
}

func (t *tally) describeInputs() []dataset.Input {
	inputs := t.read
	for i := range inputs {
		inputs[i].Hash = fmt.Sprintf("xxh3:%x", t.hashes[i].Sum128().Bytes())
	}
	for i, catalog := range t.env.Splits.All() {
		path := t.config.Tasks[i].Path
		inputs = append(inputs, dataset.Input{Role: "tasks." + catalog.Name, Name: path, Hash: "sha256:" + catalog.Hash, HashVersion: 2, Commit: t.env.fetcher.Commit(path)})
	}
	for i := range t.config.Rollouts {
		local := format.OptionFiles(&t.inputs[i])
		for j, given := range format.OptionFiles(&t.config.Rollouts[i]) {
			if file, err := dataset.Describe(*local[j].Path); err == nil {
				inputs = append(inputs, dataset.Input{
					Role: "rollouts." + given.Key, Name: *given.Path, Files: 1, Bytes: file.Bytes, Hash: "sha256:" + file.SHA256, Commit: t.env.fetcher.Commit(*given.Path),
				})
			}
		}
	}
	inputs = append(inputs, t.env.inputs...)
	for i := range inputs {
		inputs[i].Name = t.config.publishedPath(inputs[i].Name)
	}
	return inputs
}

func catalogHashes(catalogs []*tasks.Catalog) (hashes []string) {
	for _, catalog := range catalogs {
		hashes = append(hashes, catalog.Name, catalog.Hash, catalog.Source.BackingDataset)
	}
	return hashes
}
