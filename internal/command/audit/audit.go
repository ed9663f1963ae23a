// Package audit finds leakage between a training split and held-out splits, each
// of which is a catalog, rollouts or a finished dataset.
//
// It fails closed: a side that is empty or cannot be read is an error, and a
// kind of leakage that could not be checked is never reported as absent.
package audit

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/guard/embedding"
	"github.com/rollsift/rollsift/internal/guard/leakage"
	"github.com/rollsift/rollsift/internal/input/catalog"
	"github.com/rollsift/rollsift/internal/storage"
	"github.com/rollsift/rollsift/pipeline/rollout"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

// A Request says what to audit.
type Request struct {
	Inputs []Input
	// Lookup is a catalog that supplies backing datasets to training rollouts, without being audited itself.
	Lookup string
	// Aliases is the path of the user's verdicts.
	Aliases string
	// FailOn lists the kinds that fail the audit.
	FailOn        []Kind
	MinConfidence float64
	// NeedSolutions makes a held-out split without solutions a gap in the audit.
	NeedSolutions bool
	// Embeddings names a server that helps to find similar questions. Without a URL, nothing is sent.
	Embeddings embedding.Options
	// Each, unless nil, gets every match of a question or solution in a training record, one at a time.
	// Its excerpts are not yet cleared of secrets.
	Each func(Finding)
	// Flagged, if set, is the file that gets every Pair.
	Flagged string
	// SkipUnreadable passes over training records that cannot be read.
	SkipUnreadable bool
	// IndicesDir, if set, gets the index files, made by Rule.
	IndicesDir string
	Rule       tasks.Rule
	// Workers is 0 for one on each core.
	Workers int
	// Progress and Warn may be nil.
	Progress func(step string, done, total int64)
	Warn     func(string)
}

// Validate reports a request that lacks a side.
func (r *Request) Validate() error {
	isTrain := func(in Input) bool { return in.Split == tasks.Train }
	switch {
	case !slices.ContainsFunc(r.Inputs, isTrain):
		return errors.New("no split is called train; name the training side, as in train=out/sft")
	case !slices.ContainsFunc(r.Inputs, func(in Input) bool { return !isTrain(in) }):
		return errors.New("no split is held out, so there is nothing to audit against; add one, as in test=test.csv")
	case r.Workers < 0:
		return errors.New("the number of workers cannot be negative")
	case !(r.MinConfidence >= 0 && r.MinConfidence <= 1):
		return errors.New("a confidence is between 0 and 1")
	}
	if err := validateEmbeddings(r.Embeddings); err != nil {
		return err
	}
	for _, name := range r.Rule.Against {
		if name == tasks.Train || !slices.ContainsFunc(r.Inputs, func(in Input) bool { return in.Split == name }) {
			return fmt.Errorf("the option against names %q, which is not a held-out split", name)
		}
	}
	return nil
}

type auditor struct {
	Request
	fetcher *storage.Fetcher

	train   *side
	heldOut []*tasks.Catalog
	// splits has the held-out catalogs and the training or lookup catalog.
	splits *tasks.Splits
	// sides are all that was opened.
	sides []*side
	// elsewhere holds the files that have a part of their own in the audit, and heldOutFiles those that are held-out catalogs.
	elsewhere, heldOutFiles []string
}

// Run audits the training side against each held-out split, and those against each other.
func Run(ctx context.Context, request Request) (*Report, error) {
	if err := request.Validate(); err != nil {
		return nil, err
	}
	a := &auditor{Request: request, fetcher: &storage.Fetcher{Progress: request.Progress, Warn: request.Warn}}
	if err := a.readSides(ctx); err != nil {
		return nil, err
	}
	sides, err := leakage.ReadSides(a.heldOut, a.splits.Train(), a.Rule.Aliases)
	if err != nil {
		return nil, err
	}
	report := &Report{FailOn: append([]Kind{}, a.FailOn...), Splits: map[string]Split{}, heldOut: a.heldOut}
	c, pairs, err := a.compareTrain(ctx, sides, report)
	if err != nil {
		return nil, err
	}
	for _, split := range a.heldOut {
		s := c.summarize(split, tasks.Train, report.Findings)
		if s.Unchecked[Task] != "" && s.Unchecked[BackingDataset] != "" && s.Unchecked[Text] != "" && s.Solutions == 0 {
			return nil, fmt.Errorf("nothing can be checked against %q: %s, %s, and %s; name the column of tasks (fields.name) or of backing datasets (fields.backing_dataset)",
				split.Name, s.Unchecked[Task], s.Unchecked[BackingDataset], s.Unchecked[Text])
		}
		report.SplitNames, report.Splits[split.Name] = append(report.SplitNames, split.Name), s
		report.Failed = report.Failed || slices.ContainsFunc(a.FailOn, func(kind Kind) bool { return s.Leaked[kind] > 0 })
	}
	if report.Among, err = a.compareHeldOut(ctx, sides.HeldOut); err != nil {
		return nil, err
	}
	if report.Inputs, err = a.describeInputs(ctx); err != nil {
		return nil, err
	}
	if a.Flagged != "" {
		if err := writePairs(a.Flagged, pairs); err != nil {
			return nil, err
		}
	}
	if a.IndicesDir != "" {
		if report.Indices, err = a.writeIndices(c, pairs, report); err != nil {
			return nil, err
		}
	}
	return report, nil
}

func (a *auditor) readSides(ctx context.Context) (err error) {
	if a.Aliases != "" {
		if a.Rule.Aliases, err = catalog.ReadAliases(ctx, a.fetcher, a.Aliases); err != nil {
			return err
		}
	}
	a.noteElsewhere(a.Aliases)
	a.noteElsewhere(a.Flagged)
	train, heldOut, err := a.openSides(ctx)
	if err != nil {
		return err
	}
	lookup := &side{name: tasks.Train, role: "--tasks", catalog: train.catalog}
	a.train, a.sides = train, slices.Concat([]*side{train}, heldOut, []*side{lookup})
	if a.Lookup != "" {
		if train.catalog != nil {
			return errors.New("--tasks gives backing datasets to training rollouts, but train is a catalog already; leave one out")
		}
		if err := a.openCatalog(ctx, lookup, tasks.Source{Path: a.Lookup}); err != nil {
			return err
		}
	}
	// The catalogs come first, since they give held-out rollouts their backing datasets.
	if a.splits, err = newSplits(append(slices.Clone(heldOut), lookup)); err != nil {
		return err
	}
	for _, s := range heldOut {
		switch {
		case !s.hasRecords():
		case s.catalog != nil:
			return fmt.Errorf("the held-out split %q is both a catalog and rollouts; give each a name of its own", s.name)
		case a.IndicesDir != "":
			return fmt.Errorf("the split %q is not a catalog, so its tasks have no indices; give its catalog instead", s.name)
		default:
			if s.catalog, err = a.listTasks(ctx, s, a.splits); err != nil {
				return err
			}
			// What it lacks is reported as unchecked.
			s.catalog.Source.BackingDataset = tasks.None
		}
		a.heldOut = append(a.heldOut, s.catalog)
	}
	a.splits, err = newSplits(append(heldOut, lookup))
	return err
}

// newSplits accepts a held-out catalog with no backing datasets at all, which
// can still be audited by name and text. One that has only some stays an error.
func newSplits(sides []*side) (*tasks.Splits, error) {
	var catalogs []*tasks.Catalog
	for _, s := range sides {
		if s.catalog == nil {
			continue
		}
		if s.name != tasks.Train && !slices.ContainsFunc(s.catalog.Tasks, func(t tasks.Task) bool { return len(t.BackingDatasets) > 0 }) {
			s.catalog.Source.BackingDataset = tasks.None
		}
		catalogs = append(catalogs, s.catalog)
	}
	return tasks.NewSplits(catalogs...)
}

// compareTrain puts the findings in the report. pairs is nil unless a file needs them.
func (a *auditor) compareTrain(ctx context.Context, sides leakage.Sides, report *Report) (c *comparison, pairs iter.Seq[Pair], err error) {
	if sides.Prompts, err = a.samplePrompts(ctx); err != nil {
		return nil, nil, err
	}
	everyPair := a.Flagged != "" || a.IndicesDir != ""
	sides.EveryAlias = everyPair
	if c, err = a.newComparison(a.heldOut, sides); err != nil {
		return nil, nil, err
	}
	if everyPair {
		c.pairs = &pairList{byText: map[*Origin][]Pair{}}
	}
	if c.each = a.Each; a.Embeddings.URL != "" {
		if c.embedded, err = a.embedPrompts(ctx, c); err != nil {
			return nil, nil, err
		}
		defer c.embedded.close()
		report.EmbeddingsModel = a.Embeddings.Model
	}
	read, err := a.addTrain(ctx, c, sides.Train)
	if err == nil && c.embedded != nil {
		err = c.embedded.finish()
	}
	if err != nil {
		return nil, nil, err
	}
	listed, err := newSplits([]*side{a.train})
	if err != nil {
		return nil, nil, err
	}
	c.joinSpellings(listed)
	report.Findings, report.Aliases = c.finish()
	for i, f := range report.Findings {
		if f.Origin != nil {
			report.Findings[i].Origin = new(read.locate(*f.Origin))
		}
	}
	report.Train = Side{Tasks: len(c.tasks), Rollouts: read.total, UnknownShape: read.unknownShape, Unreadable: read.unreadable, allColumns: a.train.allColumns}
	if c.pairs != nil {
		pairs = c.allPairs(report.Findings, read)
	}
	return c, pairs, nil
}

// addTrain checks the training catalog, whose tasks are in list, and then the records.
func (a *auditor) addTrain(ctx context.Context, c *comparison, list []leakage.Task) (*reading, error) {
	if a.train.catalog != nil {
		if err := c.addTasks(ctx, a.train, list); err != nil {
			return nil, err
		}
	}
	read, err := a.read(ctx, a.train, func(r *rollout.Rollout, conversations []*rollout.Conversation, origin Origin) {
		if origin.aside {
			c.add(origin.Source, nil, leakage.Example{Texts: leakage.Texts(conversations)}, &origin)
			return
		}
		datasets := r.BackingDatasets
		for _, name := range r.OtherNames {
			datasets = a.splits.BackingDatasets(name, datasets)
		}
		c.add(r.TaskName, append([]string{r.TaskName}, r.OtherNames...), leakage.NewExample(a.splits, r.TaskName, datasets, conversations), &origin)
	})
	if err != nil {
		return nil, err
	}
	a.train.files = read.files
	for _, path := range read.passedOver {
		if a.Warn != nil && slices.Contains(a.heldOutFiles, path) {
			a.Warn(fmt.Sprintf("the held-out %s is among the training files, and was not counted as one; take care not to train on it", term.Path(path)))
		}
	}
	return read, nil
}

// samplePrompts reads the training rollouts a first time, if a held-out split is
// too small to show by itself what text is only a wrapper.
func (a *auditor) samplePrompts(ctx context.Context) (*leakage.Sample, error) {
	const small = 10
	var sample leakage.Sample
	if !a.train.hasRecords() || !slices.ContainsFunc(a.heldOut, func(c *tasks.Catalog) bool { return len(c.Tasks) < small }) {
		return &sample, nil
	}
	var mu sync.Mutex
	_, err := a.read(ctx, a.train, func(_ *rollout.Rollout, conversations []*rollout.Conversation, origin Origin) {
		if origin.aside {
			return
		}
		example := leakage.Example{Texts: leakage.Texts(conversations)}
		mu.Lock()
		defer mu.Unlock()
		sample.Add(example.Prompt())
	})
	return &sample, err
}

// compareHeldOut compares each held-out split with those before it. all holds their tasks, split by split.
func (a *auditor) compareHeldOut(ctx context.Context, all []leakage.Task) ([]Overlap, error) {
	overlaps := []Overlap{}
	lists := make([][]leakage.Task, len(a.heldOut))
	for i, split := range a.heldOut {
		lists[i], all = all[:len(split.Tasks)], all[len(split.Tasks):]
		for j, earlier := range a.heldOut[:i] {
			c, err := a.newComparison(a.heldOut[i:i+1], leakage.Sides{HeldOut: lists[i], Train: lists[j], Aliases: a.Rule.Aliases})
			if err != nil {
				return nil, err
			}
			if err := c.addTasks(ctx, &side{catalog: earlier}, lists[j]); err != nil {
				return nil, err
			}
			findings, _ := c.finish()
			overlaps = append(overlaps, Overlap{Name: split.Name, With: earlier.Name, Split: c.summarize(split, earlier.Name, findings), Findings: findings})
		}
	}
	return overlaps, nil
}

// Gaps returns an error if a kind in FailOn was not checked in full.
func (r *Report) Gaps() error {
	var gaps []error
	for _, name := range r.SplitNames {
		for _, kind := range r.FailOn {
			if cause := r.Splits[name].Gap(kind); cause != "" {
				gaps = append(gaps, fmt.Errorf("%s could not be checked in full against %q: %s; supply what is missing, or leave it out of --fail-on", kind, name, cause))
			}
		}
	}
	return errors.Join(gaps...)
}

// Exposure says of each task of a held-out split whether it leaks. A task
// that was not found, and whose text could not be searched for, is left out.
func (r *Report) Exposure(split string) map[string]bool {
	leaks := map[string]bool{}
	if r.Splits[split].Unchecked[Text] == "" {
		for _, task := range r.heldOut[slices.Index(r.SplitNames, split)].Tasks {
			if task.Question != "" {
				leaks[task.Name] = false
			}
		}
	}
	for _, f := range r.Findings {
		if f.Split == split && slices.Contains(Leaks(), f.Kind) {
			leaks[f.HeldOutTask] = true
		}
	}
	return leaks
}
