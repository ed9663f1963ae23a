package stats

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/command/audit"
	"github.com/rollsift/rollsift/internal/input/catalog"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

// settleExposure decides how tasks count as seen: by their backing datasets or, if none has one, by an audit.
func (m *measurer) settleExposure(ctx context.Context, tallies []*tally) error {
	s := m.scope
	if !s.splitting {
		return nil
	}
	var names []string
	backed := false
	for _, t := range tallies {
		for name, task := range t.tasks {
			names, backed = append(names, name), backed || len(s.datasets(name, task.datasets)) > 0
		}
	}
	for _, task := range s.listed {
		names, backed = append(names, task.Name), backed || len(s.datasets(task.Name, nil)) > 0
	}
	if !backed {
		if leaks, err := m.audit(ctx, names); err == nil {
			if slices.Contains(slices.Collect(maps.Values(leaks)), false) || (len(leaks) > 0 && s.trainFault != nil) {
				s.leaks = leaks
				return nil //nolint:nilerr // There is no error on this path.
			}
		} else if s.trainFault != nil { // If the training set has backing datasets, a failed audit falls back on them.
			return err
		}
	}
	if s.trainFault == nil && s.bareTrained > 0 {
		m.Warn(fmt.Sprintf("the training set has %s with no backing dataset, so a task that counts as unseen may have been seen", term.Plural(s.bareTrained, "task")))
	}
	return s.trainFault
}

// audit says which of the tasks leak. A task's question is the catalog's or, failing that, the prompt of its rollouts.
func (m *measurer) audit(ctx context.Context, names []string) (map[string]bool, error) {
	const listed, attempted = "listed", "attempted"
	request := audit.Request{MinConfidence: 0.5, Workers: m.Workers, Progress: m.Progress, Warn: m.Warn}
	train := audit.Input{Split: tasks.Train, Path: m.Train.Path, Fields: m.Train.Fields}
	leaks := map[string]bool{}
	if m.Tasks != nil {
		request.Inputs = []audit.Input{train, {Split: listed, Catalog: m.Tasks}}
		report, err := audit.Run(ctx, request)
		if err != nil {
			return nil, err
		}
		leaks = report.Exposure(listed)
	}
	if !slices.ContainsFunc(names, func(name string) bool { _, known := leaks[name]; return !known }) {
		return leaks, nil
	}
	if m.build != nil {
		return leaks, errors.New("--train must compare the questions of these tasks, and a ledger has none; give their catalog with --tasks, or give the rollouts")
	}
	request.Inputs = []audit.Input{train}
	for _, in := range m.Inputs {
		request.Inputs = append(request.Inputs, audit.Input{Split: attempted, Rollouts: &in})
	}
	report, err := audit.Run(ctx, request)
	if err != nil {
		return nil, err
	}
	byCatalog, exposure := maps.Clone(leaks), report.Exposure(attempted)
	renamed := catalog.OneNameOf(m.scope.catalog, slices.AppendSeq(names, maps.Keys(exposure)))
	for name, leaked := range exposure {
		task := renamed.Task(name)
		if _, known := byCatalog[task]; !known {
			leaks[task] = leaks[task] || leaked
		}
	}
	return leaks, nil
}
