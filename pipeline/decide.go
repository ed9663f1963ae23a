package pipeline

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/build/spill"
)

// A verdict is what the corpus-wide stages made of a rollout that reached them.
type verdict struct {
	drop *Drop
	// step is the position in the funnel of the stage that dropped it.
	step int
}

// A shelvedStage is a CorpusStage whose summaries are too large to hold at once.
// Its candidates have no Summary, and it fetches the one that it needs by the candidate's position.
type shelvedStage interface {
	ChooseShelved(ctx context.Context, candidates []*Candidate, summaryOf func(i int) ([]byte, error)) error
}

// decide runs the corpus-wide stages, and returns a verdict for each rollout that the other stages kept.
func (b *Build) decide(ctx context.Context) ([]verdict, error) {
	var steps []int
	var shelves []*spill.Shelf
	for i, stage := range b.stages {
		if stage.corpus != nil {
			shelf := spill.NewShelf(b.planPath(""))
			defer shelf.Close()
			steps, shelves = append(steps, i+1), append(shelves, shelf)
		}
	}
	if len(steps) == 0 {
		return b.keepAll(ctx)
	}
	candidates, err := b.readCandidates(ctx, shelves)
	if err != nil {
		return nil, err
	}
	b.env.choosing = b
	verdicts, positions := make([]verdict, len(candidates)), make([]uint32, len(candidates))
	for i := range positions {
		positions[i] = uint32(i)
	}
	for k, step := range steps {
		stage := b.stages[step-1]
		summaryOf := func(i int) ([]byte, error) { return shelves[k].At(int(positions[i])) }
		if err := chooseWith(ctx, stage.corpus, candidates, summaryOf); err != nil {
			return nil, fmt.Errorf("stage %q: %w", stage.Name, err)
		}
		shelves[k].Close()
		left := 0
		for i, c := range candidates {
			if c.Summary = nil; c.Drop != nil {
				verdicts[positions[i]] = verdict{c.Drop, step}
			} else {
				candidates[left], positions[left], left = c, positions[i], left+1
			}
		}
		candidates, positions = candidates[:left], positions[:left]
	}
	return verdicts, nil
}

// keepAll decodes no entry, and so has a verdict to spare for each rollout that was dropped.
func (b *Build) keepAll(ctx context.Context) ([]verdict, error) {
	rollouts := 0
	err := b.eachUnit(ctx, func(_ int, summary *spill.Summary) error {
		rollouts += summary.Rollouts
		return nil
	})
	return make([]verdict, rollouts), err
}

func chooseWith(ctx context.Context, stage CorpusStage, candidates []*Candidate, summaryOf func(i int) ([]byte, error)) error {
	if shelved, ok := stage.(shelvedStage); ok {
		return shelved.ChooseShelved(ctx, candidates, summaryOf)
	}
	var summaries slab[byte]
	for i, c := range candidates {
		summary, err := summaryOf(i)
		if err != nil {
			return err
		}
		c.Summary = summaries.take(len(summary))
		copy(c.Summary, summary)
	}
	// A stage that reorders its list, against the rule, must not move the verdicts.
	return stage.Choose(ctx, slices.Clone(candidates))
}

// readCandidates puts each stage's summaries on its shelf. It copies
// all else, since a string of a unit would keep the whole unit in memory.
func (b *Build) readCandidates(ctx context.Context, shelves []*spill.Shelf) (candidates []*Candidate, err error) {
	var memory slab[Candidate]
	var last Candidate
	err = b.eachUnit(ctx, func(unit int, summary *spill.Summary) error {
		input := b.inputs[b.plan.Listing.Units[unit].Input].Name
		for entry := range summary.Entries() {
			line := &entry.Line
			if !line.Kept {
				continue
			}
			last = Candidate{
				Run: copyUnless(last.Run, line.Run), Source: copyUnless(last.Source, line.Source), Record: line.Record, Input: input,
				TaskName: copyUnless(last.TaskName, line.TaskName), BackingDatasets: copyListUnless(last.BackingDatasets, line.BackingDatasets),
				Rows: len(entry.Rows),
			}
			for _, row := range entry.Rows {
				last.Tokens += row.Tokens
			}
			c := &memory.take(1)[0]
			*c, candidates = last, append(candidates, c)
			for k, shelf := range shelves {
				if err := shelf.Add(entry.Summaries[k]); err != nil {
					return explainFullDisk(err)
				}
			}
		}
		return nil
	})
	return candidates, err
}

// copyUnless returns a copy of s, for which the one made last serves if it is equal.
func copyUnless(last, s string) string {
	if last == s {
		return last
	}
	return strings.Clone(s)
}

func copyListUnless(last, list []string) (copied []string) {
	if slices.Equal(last, list) {
		return last
	}
	for _, s := range list {
		copied = append(copied, strings.Clone(s))
	}
	return slices.Clip(copied)
}

// A slab hands out many short slices from a few allocations.
type slab[T any] struct{ free []T }

func (s *slab[T]) take(n int) (taken []T) {
	if n > len(s.free) {
		s.free = make([]T, max(n, 4096))
	}
	taken, s.free = s.free[:n:n], s.free[n:]
	return taken
}

// manyRollouts take more memory to choose among than to read or to write.
const manyRollouts = 250_000

// collectAfter frees what a large step has left, so that the next one reuses that memory and does not add to it.
func collectAfter(rollouts int) {
	if rollouts > manyRollouts {
		debug.FreeOSMemory()
	}
}
