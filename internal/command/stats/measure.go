package stats

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/build/settings"
	"github.com/rollsift/rollsift/internal/input"
	"github.com/rollsift/rollsift/internal/input/catalog"
	"github.com/rollsift/rollsift/internal/input/formats"
	"github.com/rollsift/rollsift/internal/storage"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/rollout"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

// A Request says what to measure. Any path in it may be on the Hub.
type Request struct {
	Inputs []input.Input
	Rule   Rule
	// SamplingDefaults, from ParseDefaults, apply where a request does not have the setting.
	SamplingDefaults map[string]string

	// Tasks is the catalog that was run. Lookup has further catalogs, which only supply backing datasets.
	Tasks  *tasks.Source
	Lookup []tasks.Source
	// Only names an index file of Tasks, and AllTasks stands for one that lists them all.
	Only     string
	AllTasks bool
	// Train is a catalog or an output folder, and Aliases a file of dataset pairs.
	Train   *tasks.Source
	Aliases string

	// Runs, if set, picks and orders the runs. Pool counts them as one.
	Runs          []string
	Pool, Compare bool
	// ByTask asks for Report.Tasks, and Needs, which requires Tasks, for Report.Needed.
	ByTask bool
	Needs  int

	Workers  int
	Progress func(step string, done, total int64)
	Warn     func(string)

	build *build
}

// DefaultRule is that of the solved stage.
func DefaultRule() Rule { return Rule{Keys: rollout.DefaultScoreKeys(), Min: 1} }

// UseConfig takes a config's rollouts, catalogs, aliases and score rule. Tasks
// and Train may then be the names of its splits.
func (r *Request) UseConfig(config *pipeline.Config) error {
	for _, in := range config.Rollouts {
		r.Inputs = append(r.Inputs, input.Without(in, config.Output.Dir, config.Output.WorkDir))
	}
	for _, split := range config.Tasks {
		r.Lookup = append(r.Lookup, split.Source)
		for _, source := range []*tasks.Source{r.Tasks, r.Train} {
			if source != nil && source.Path == split.Name {
				*source = split.Source
			}
		}
	}
	holdout, err := settings.Holdout.Configured(config)
	if err != nil {
		return err
	}
	r.Aliases = cmp.Or(r.Aliases, holdout.Aliases)
	solved, err := settings.Solved.Configured(config)
	if len(solved.Keys) > 0 {
		r.Rule.Keys, r.Rule.Min = solved.Keys, solved.Min
	}
	return err
}

// judge applies the rule as the solved stage would.
func (rule Rule) judge(r *rollout.Rollout) (score float64, graded, solved bool) {
	env := pipeline.Env{ScoreKeys: rule.Keys, MinScore: rule.Min}
	if lowest, own := rule.StreamMin[r.Attempt.Stream]; own {
		env.MinScore = lowest
	} else if rule.Exclusive {
		env.MinScore = math.Nextafter(rule.Min, math.Inf(1))
	}
	return env.Score(r)
}

type measurer struct {
	Request
	// There are two fetchers because each caches by address, and they need different files from the same address.
	rollouts, catalogs storage.Fetcher
	scope              *scope

	mu      sync.Mutex
	tallies map[string]*tally
	skipped map[string]int
	scored  input.ScoreMatches
	// present has the name of every run, picked or not, and streams that of every stream.
	present, streams map[string]bool
	ids              catalog.SharedIDs
}

// Measure reads the rollouts once, keeping only counts and a few facts per task.
func Measure(ctx context.Context, request Request) (*Report, error) {
	m := &measurer{Request: request, tallies: map[string]*tally{}, skipped: map[string]int{}, present: map[string]bool{}, streams: map[string]bool{}}
	if m.Warn == nil {
		m.Warn = func(string) {}
	}
	for _, fetcher := range []*storage.Fetcher{&m.rollouts, &m.catalogs} {
		fetcher.Progress, fetcher.Warn = m.Progress, m.Warn
	}
	var err error
	if m.scope, err = m.readScope(ctx); err != nil {
		return nil, err
	}
	read := m.read
	if m.build != nil {
		read = m.readLedger
	}
	if err := read(ctx); err != nil {
		return nil, err
	}
	tallies := slices.SortedFunc(maps.Values(m.tallies), func(a, b *tally) int {
		return cmp.Or(slices.Index(m.Runs, a.Run.Run)-slices.Index(m.Runs, b.Run.Run), slices.Compare(a.first[:], b.first[:]), cmp.Compare(a.Run.Run, b.Run.Run))
	})
	if err := m.check(tallies); err != nil {
		return nil, err
	}
	if warning := m.ids.Warning("--name-field"); warning != "" {
		m.Warn(warning)
	}
	joinSpellings(tallies, m.scope)
	if err := m.settleExposure(ctx, tallies); err != nil {
		return nil, err
	}
	report := &Report{ByText: m.scope.leaks != nil, Rule: m.Rule, SkippedFiles: m.skipped, FromLedger: m.build != nil}
	if m.scope.listed != nil {
		report.Listed = new(len(m.scope.listed))
	}
	for _, t := range tallies {
		report.Runs = append(report.Runs, t.finish(m.scope))
	}
	for _, stream := range slices.Sorted(maps.Keys(m.Rule.StreamMin)) {
		if !m.streams[stream] {
			m.Warn(fmt.Sprintf("no rollout belongs to the stream %q, so its threshold had no effect", stream))
		}
	}
	if m.ByTask {
		report.Tasks = m.byTask(pooled(tallies))
	}
	if m.Needs > 0 {
		report.Needed = m.needed(pooled(tallies))
	}
	if m.Compare {
		report.Comparison, err = compare(tallies)
	}
	return report, err
}

func (m *measurer) list(ctx context.Context) ([]input.Input, *input.Listing, error) {
	inputs := slices.Clone(m.Inputs)
	for i := range inputs {
		in := &inputs[i]
		local, err := input.Fetch(ctx, &m.rollouts, in.Path, formats.All())
		if err != nil {
			return nil, nil, err
		}
		if err := input.FetchOptionFiles(ctx, &m.catalogs, in); err != nil {
			return nil, nil, err
		}
		in.Path = local.Path
		*in = input.WithAttempts(input.Only(*in, local.Files))
	}
	listing, err := input.List(ctx, inputs, formats.All())
	return inputs, listing, err
}

func (m *measurer) read(ctx context.Context) error {
	inputs, listing, err := m.list(ctx)
	if err != nil {
		return err
	}
	for _, skipped := range listing.Skipped {
		m.skipped[skipped.Reason]++
	}
	loop := input.Loop{Inputs: inputs, Formats: formats.All(), Units: listing.Units, Workers: m.Workers}
	if m.Progress != nil {
		loop.Progress = func(done, total int64) { m.Progress("stats", done, total) }
	}
	m.scored = input.ScoreMatches{}
	if err := input.Each(ctx, loop, m.readUnit); err != nil {
		return err
	}
	return m.scored.Check(m.Rule.Keys, false, m.Warn)
}

func (m *measurer) readUnit(ctx context.Context, unit input.Share) error {
	results, err := unit.Read(ctx, func(piece int, r *rollout.Rollout, unreadable error) error {
		a := attempt{Rollout: r, place: place{unit.Index, piece}, hasRewardsFile: unit.Rewards != nil}
		if unreadable == nil {
			a.observe(m.Rule)
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		m.streams[r.Attempt.Stream] = true
		switch t := m.tallyFor(a.run(), a.place); {
		case t == nil:
		case unreadable != nil:
			t.addUnreadable(a, unreadable)
		default:
			if (m.Pool || m.Compare) && m.Tasks == nil {
				m.ids.Add(r.TaskName, r.Run)
			}
			t.add(a, m.scope, m.SamplingDefaults)
		}
		return nil
	})
	m.mu.Lock()
	defer m.mu.Unlock()
	for i, result := range results {
		piece := unit.Pieces[i]
		m.scored.Add(unit.Unit, result.Scored)
		if result.Skipped != "" && piece.Offset == 0 {
			m.skipped[result.Skipped]++
		}
		if piece.Plan {
			if t := m.tallyFor(piece.Run, place{unit.Index, i}); t != nil {
				t.planned[piece.Run] = true
			}
		}
	}
	return err
}

// tallyFor returns nil for a run that was not picked. A caller that runs concurrently must hold m.mu.
func (m *measurer) tallyFor(run string, at place) *tally {
	if m.present[run] = true; len(m.Runs) > 0 && !slices.Contains(m.Runs, run) {
		return nil
	}
	if m.Pool {
		run = "all"
	}
	t := m.tallies[run]
	if t == nil {
		t = newTally(run, at)
		m.tallies[run] = t
	}
	if at.before(t.first) {
		t.first = at
	}
	return t
}

// check fails if a run that was picked does not exist, or if there is no attempt to report on.
func (m *measurer) check(tallies []*tally) error {
	for _, run := range m.Runs {
		if !m.present[run] && len(m.present) > 0 {
			return fmt.Errorf("there is no run %q; choose from %s", run, some(slices.Sorted(maps.Keys(m.present))))
		}
	}
	if slices.ContainsFunc(tallies, func(t *tally) bool { return t.Attempts.Total > 0 }) {
		return nil
	}
	for _, t := range tallies {
		if t.Unlisted > 0 {
			return fmt.Errorf("no rollout belongs to a listed task: they have names like %q, and the catalog like %q; check that the two belong together",
				t.unlistedName, m.scope.listed[0].Name)
		}
	}
	for _, t := range tallies {
		if t.Unreadable > 0 {
			return fmt.Errorf("no record can be read: %s", t.unreadableCause)
		}
	}
	if len(m.skipped) > 0 {
		return fmt.Errorf("found no rollouts; check the path. Skipped: %s", countsText(m.skipped))
	}
	return errors.New("found no rollouts; check the path")
}

func some(names []string) string { return term.Few(names, 10) }
