package filters

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/rollsift/rollsift/internal/base/linked"
	"github.com/rollsift/rollsift/internal/base/order"
	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/guard/expression"
	"github.com/rollsift/rollsift/internal/input/catalog"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

const (
	surplus  = "surplus"
	passRate = "pass_rate"
)

type selectOptions struct {
	PerTask           int                `yaml:"per_task" min:"0" choose:"true" doc:"How many rollouts to keep for each task. 0 keeps all of them."`
	Prefer            string             `yaml:"prefer" enum:"first,shortest" doc:"Whether to keep a task's first rollouts or its shortest. Length is measured in tokens if the config has a tokenize stage, and otherwise in bytes of text."`
	Best              string             `yaml:"best" doc:"An expression that ranks rollouts, such as reward. Those with the highest value are kept, and the prefer option breaks ties."`
	PerBackingDataset int                `yaml:"per_backing_dataset" min:"0" choose:"true" doc:"The maximum number of rows whose tasks share one backing dataset. 0 means no limit."`
	MaxRows           int                `yaml:"max_rows" min:"0" choose:"true" doc:"The maximum number of rows in the whole dataset. 0 means no limit."`
	MaxTokens         int64              `yaml:"max_tokens" min:"0" choose:"true" doc:"The maximum number of tokens in the whole dataset. 0 means no limit."`
	Mix               map[string]float64 `yaml:"mix" choose:"true" doc:"A mapping from the names of inputs or runs to weights. The weights set each one's share of the tokens if max_tokens is set, and otherwise its share of the rows."`
	MinPassRate       float64            `yaml:"min_pass_rate" min:"0" choose:"true" doc:"Drop a task if its pass rate is below this. The pass rate is the fraction of the task's graded rollouts that are solved."`
	MaxPassRate       float64            `yaml:"max_pass_rate" min:"0" choose:"true" doc:"Drop a task if its pass rate is above this."`
	Seed              int64              `yaml:"seed" choose:"true" doc:"The random seed that decides which tasks are kept under the limits. With the same seed, a smaller max_rows gives a subset of a larger one."`
}

func (o selectOptions) Validate() error {
	_, err := o.best()
	faults, weights := []error{err}, 0.0
	for _, name := range slices.Sorted(maps.Keys(o.Mix)) {
		if weights += o.Mix[name]; !(o.Mix[name] >= 0) || math.IsInf(weights, 0) {
			faults = append(faults, pipeline.OptionErrorf("mix", "the weight of %q must be a number from 0 up", name))
		}
	}
	if len(o.Mix) > 0 && weights == 0 {
		faults = append(faults, pipeline.OptionErrorf("mix", "at least one weight must be above 0"))
	}
	if o.MaxPassRate > 1 {
		faults = append(faults, pipeline.OptionErrorf("max_pass_rate", "a pass rate is a share from 0 to 1, such as 0.75"))
	} else if o.MinPassRate > o.MaxPassRate {
		faults = append(faults, pipeline.OptionErrorf("min_pass_rate", "it must be at most max_pass_rate, which is %g", o.MaxPassRate))
	}
	return errors.Join(faults...)
}

func (o selectOptions) best() (*expression.Expression, error) {
	if o.Best == "" {
		return nil, nil
	}
	best, err := expression.CompileNumber(o.Best)
	if err != nil {
		return nil, &pipeline.OptionError{Option: "best", Cause: err}
	}
	return best, nil
}

// Select declares the stage that chooses among a task's rollouts and caps the dataset.
func Select() pipeline.StageSpec {
	info := pipeline.StageInfo{
		Name:    "select",
		Summary: "Keeps `per_task` rollouts of each task, then samples them to meet your size limits and mix of sources.",
		Reasons: []pipeline.Reason{{
			Name: surplus, Meaning: "Enough rollouts of this task were already kept, or a size limit was reached.",
			Option: "select.per_task or its limits",
		}, {
			Name: passRate, Meaning: "The task's pass rate is below `min_pass_rate` or above `max_pass_rate`.", Option: "select.min_pass_rate or max_pass_rate",
		}},
	}
	return pipeline.DeclareCorpus(info, selectOptions{PerTask: 1, Prefer: "first", MaxPassRate: 1},
		func(_ context.Context, env *pipeline.Env, o selectOptions) (pipeline.CorpusStage, error) {
			best, err := o.best()
			if err == nil {
				err = checkTokensKnown(env, "best", best)
			}
			if err == nil && o.MaxTokens > 0 && env.Tokenization == nil {
				err = pipeline.OptionErrorf("max_tokens", "token counts are not known yet; list this stage after tokenize")
			}
			return &selector{selectOptions: o, env: env, expression: best}, err
		})
}

type selector struct {
	selectOptions
	env        *pipeline.Env
	expression *expression.Expression
	// short describes the sources that have less than mix asks for.
	short []string
}

// valueSize is the length of the value of best at the start of a summary.
const valueSize = 8

func (s *selector) defersBest() bool { return s.expression != nil && s.expression.NeedsOutcome() }

// rankSize is the length of a summary without the facts that a deferred best is evaluated on.
func (s *selector) rankSize() int {
	if s.Prefer == "shortest" {
		return 2 * valueSize
	}
	return valueSize
}

// Summarize gives a rollout bytes that sort lower the more it is preferred.
func (s *selector) Summarize(_ context.Context, r *rollout.Rollout) (rank []byte, err error) {
	if s.defersBest() {
		rank = make([]byte, valueSize)
	} else if s.expression != nil {
		value, err := s.expression.Number(r, s.env.Score)
		if err != nil {
			return nil, err
		}
		rank = binary.BigEndian.AppendUint64(rank, descending(value))
	}
	if s.Prefer == "shortest" {
		conversations, err := r.Conversations()
		if err != nil {
			return nil, err
		}
		rank = binary.BigEndian.AppendUint64(rank, uint64(expression.Length(conversations)))
	}
	if s.defersBest() {
		facts, err := s.expression.Save(r, s.env.Score)
		return append(rank, facts...), err
	}
	return rank, nil
}

// descending maps numbers to integers in the opposite order, with a missing one last.
func descending(f float64) uint64 {
	bits := math.Float64bits(f + 0) // Adding zero turns -0 into 0.
	switch {
	case math.IsNaN(f):
		return math.MaxUint64
	case f < 0:
		return bits
	}
	return math.MaxInt64 - bits
}

func (s *selector) Choose(ctx context.Context, candidates []*pipeline.Candidate) error {
	names := taskNames(s.env, candidates)
	preferred, err := s.applyOutcomes(ctx, slices.Clone(candidates))
	if err == nil && len(s.Mix) > 0 {
		preferred, err = s.weighed(preferred)
	}
	if err != nil {
		return err
	}
	if s.expression != nil || s.Prefer == "shortest" {
		slices.SortStableFunc(preferred, func(a, b *pipeline.Candidate) int { return slices.Compare(a.Summary, b.Summary) })
	}
	if s.PerTask > 0 && len(s.Mix) > 0 {
		preferred = s.shareTasks(preferred, names)
	}
	if s.PerTask > 0 {
		preferred = s.capPerTask(preferred, names)
	}
	if s.PerBackingDataset > 0 || s.MaxRows > 0 || s.MaxTokens > 0 || len(s.Mix) > 0 {
		s.applyLimits(s.acrossTasks(preferred, names))
	}
	return nil
}

// applyOutcomes does what depends on all the attempts at a task: it drops by pass rate, and completes the ranks.
func (s *selector) applyOutcomes(ctx context.Context, candidates []*pipeline.Candidate) ([]*pipeline.Candidate, error) {
	limited := s.MinPassRate > 0 || s.MaxPassRate < 1
	if !limited && !s.defersBest() {
		return candidates, nil
	}
	outcomes, err := s.env.Outcomes(ctx)
	if err != nil {
		return nil, err
	}
	ungraded := 0
	for _, c := range candidates {
		outcome := outcomes[c.TaskName]
		if rate := outcome.PassRate(); outcome.Attempts == 0 {
			ungraded++
		} else if rate < s.MinPassRate || rate > s.MaxPassRate {
			c.Drop = pipeline.Dropf(passRate, "%d of the task's %s solved it", outcome.Solved, term.Plural(outcome.Attempts, "graded rollout"))
		}
		if s.defersBest() {
			value, err := s.expression.NumberFrom(c.Summary[s.rankSize():], outcome.Attempts, outcome.PassRate())
			if err != nil {
				return nil, fmt.Errorf("%s: %w", placeOf(c), err)
			}
			c.Summary = append(binary.BigEndian.AppendUint64(nil, descending(value)), c.Summary[valueSize:s.rankSize()]...)
		}
	}
	if limited && ungraded > 0 {
		s.env.Warnf("select: the limits on the pass rate do not apply to %s whose task has no grade", term.Plural(ungraded, "rollout"))
	}
	return slices.DeleteFunc(candidates, func(c *pipeline.Candidate) bool { return c.Drop != nil }), nil
}

// acrossTasks returns the order in which rollouts are taken until a limit is reached.
func (s *selector) acrossTasks(preferred []*pipeline.Candidate, names catalog.Renamed) []*pipeline.Candidate {
	wanted := make([]*pipeline.Candidate, len(preferred))
	for to, from := range order.Seeded(s.Seed, len(preferred), func(i int) string { return names.Task(preferred[i].TaskName) }) {
		wanted[to] = preferred[from]
	}
	// Under the limits on rows alone, released configs get a seeded sample whatever best says.
	if s.defersBest() || (s.expression != nil && (s.MaxTokens > 0 || len(s.Mix) > 0)) {
		slices.SortStableFunc(wanted, func(a, b *pipeline.Candidate) int {
			return slices.Compare(a.Summary[:valueSize], b.Summary[:valueSize])
		})
	}
	return wanted
}

func (s *selector) applyLimits(wanted []*pipeline.Candidate) {
	if s.PerBackingDataset > 0 {
		wanted = s.capPerBackingDataset(wanted)
	}
	if len(s.Mix) > 0 {
		wanted = s.mix(wanted)
	}
	if s.MaxTokens > 0 {
		wanted = takeUpTo(wanted, s.MaxTokens, tokensOf, pipeline.Dropf(surplus, "max_tokens is %d", s.MaxTokens))
	}
	if s.MaxRows > 0 {
		wanted = takeUpTo(wanted, int64(s.MaxRows), rowsOf, pipeline.Dropf(surplus, "max_rows is %d", s.MaxRows))
	}
	if len(s.Mix) > 0 {
		s.reportMix(wanted)
	}
}

// taskNames gives one name to the spellings of each candidate's task.
func taskNames(env *pipeline.Env, candidates []*pipeline.Candidate) catalog.Renamed {
	return catalog.OneName(env.Splits, len(candidates), func(i int) string { return candidates[i].TaskName })
}

func (s *selector) capPerTask(preferred []*pipeline.Candidate, names catalog.Renamed) []*pipeline.Candidate {
	task := func(i int) string { return names.Task(preferred[i].TaskName) }
	firsts := new(linked.Matcher).Firsts(len(preferred), func(i int) uint64 { return xxh3.HashString(task(i)) }, func(i, j int) bool { return task(i) == task(j) })
	counts, drops := make([]uint32, len(preferred)), map[uint32]*pipeline.Drop{}
	for i, first := range firsts {
		if counts[first]++; int(counts[first]) <= s.PerTask {
			continue
		}
		if drops[first] == nil {
			drops[first] = pipeline.Dropf(surplus, "per_task is %d, and %s was preferred", s.PerTask, placeOf(preferred[first]))
		}
		preferred[i].Drop = drops[first]
	}
	return slices.DeleteFunc(preferred, func(c *pipeline.Candidate) bool { return c.Drop != nil })
}
