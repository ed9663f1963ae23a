package pipeline

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/build/spill"
	"github.com/rollsift/rollsift/internal/input/catalog"
)

// An Outcome counts a task's graded rollouts, whether they were kept or dropped.
type Outcome struct{ Attempts, Solved int }

// PassRate is the share of the attempts that were solved, and NaN if there were none.
func (o Outcome) PassRate() float64 {
	if o.Attempts == 0 {
		return math.NaN()
	}
	return float64(o.Solved) / float64(o.Attempts)
}

// Outcomes returns the outcome of each task, under every TaskName that it has in
// the ledger. It goes over all rollouts again, and only CorpusStage.Choose can call it.
func (e *Env) Outcomes(ctx context.Context) (map[string]Outcome, error) {
	if e.choosing == nil {
		return nil, errors.New("Env.Outcomes can be called only from CorpusStage.Choose")
	}
	outcomes := map[string]Outcome{}
	err := e.choosing.eachUnit(ctx, func(_ int, summary *spill.Summary) error {
		for entry := range summary.Entries() {
			o := outcomes[entry.Line.TaskName]
			if entry.Line.Reward != nil {
				o.Attempts++
				o.Solved += int(one(entry.Solved))
			}
			outcomes[strings.Clone(entry.Line.TaskName)] = o
		}
		return nil
	})
	renamed := catalog.JoinSpellings(e.Splits, outcomes, func(a, b Outcome) Outcome { return Outcome{a.Attempts + b.Attempts, a.Solved + b.Solved} })
	totals := make(map[string]Outcome, len(renamed))
	for name, task := range renamed {
		totals[name] = outcomes[task]
	}
	maps.Copy(outcomes, totals)
	return outcomes, err
}

// Sources returns the names of the inputs and of the runs, sorted, and those of them that
// stand both for an input and for a run of another. Only CorpusStage.Choose is told any.
func (e *Env) Sources() (names, ambiguous []string) {
	if e.choosing == nil {
		return nil, nil
	}
	inputs, all, twice := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, in := range e.choosing.inputs {
		inputs[in.Name], all[in.Name] = true, true
	}
	for _, unit := range e.choosing.plan.Listing.Units {
		for _, piece := range unit.Pieces {
			if all[piece.Run] = true; inputs[piece.Run] && e.choosing.inputs[unit.Input].Name != piece.Run {
				twice[piece.Run] = true
			}
		}
	}
	delete(all, "")
	return slices.Sorted(maps.Keys(all)), slices.Sorted(maps.Keys(twice))
}
