package stats

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/rollsift/rollsift/internal/build/settings"
	"github.com/rollsift/rollsift/internal/output/stored"
	"github.com/rollsift/rollsift/pipeline/dataset"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

const selectStage = "select"

// A build is an output folder, whose ledger stands in for the rollouts.
type build struct {
	dir      string
	manifest *dataset.Manifest
	// groupSize is the user's, since a ledger has none.
	groupSize int
}

// UseBuild takes the ledger and the score rule of dir, and reports false if it is not an output folder.
func (r *Request) UseBuild(dir string, groupSize int) (bool, error) {
	manifest, err := stored.FindManifest(dir)
	if manifest == nil {
		return false, err
	}
	solved := settings.SolvedOptions{Keys: r.Rule.Keys, Min: r.Rule.Min}
	_, err = settings.Solved.Built(manifest, &solved)
	r.build, r.Rule.Keys, r.Rule.Min = &build{dir, manifest, groupSize}, solved.Keys, solved.Min
	return true, err
}

// passedSolved reports whether the build had a solved stage, and it let the rollout through.
func (b *build) passedSolved(line dataset.LedgerLine) bool {
	step := func(name string) int {
		return slices.IndexFunc(b.manifest.Funnel, func(s dataset.StageCount) bool { return s.Stage == name })
	}
	solved := step(string(settings.Solved))
	return solved >= 0 && (line.Kept || step(line.Stage) > solved)
}

func (m *measurer) readLedger(ctx context.Context) error {
	rule := m.Rule
	rule.Keys = []string{"reward"} // The build has picked the score already.
	number := 0
	for line, err := range dataset.Ledger(m.build.dir) {
		if errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s has no ledger, as in a copy from the Hub, and its rows alone would overstate every rate; give the folder that was built, or the rollouts", m.build.dir)
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		number++
		a := attempt{place: place{number}, rows: line.Rows, unusable: !line.Kept && line.Stage != selectStage, Rollout: &rollout.Rollout{
			Run: line.Run, Source: line.Source, TaskName: line.TaskName, BackingDatasets: line.BackingDatasets,
			Reward: line.Reward, AssumedSolved: m.build.passedSolved(line), Faults: []rollout.Fault{{Reason: line.Reason}},
			Attempt: rollout.Attempt{GroupSize: m.build.groupSize},
		}}
		switch t := m.tallyFor(line.Run, a.place); {
		case t == nil:
		case line.TaskName == "" && !line.Kept && line.Reward == nil:
			t.addUnreadable(a, errors.New(line.Detail))
		default:
			a.observe(rule)
			t.add(a, m.scope, nil)
		}
	}
	return nil
}
