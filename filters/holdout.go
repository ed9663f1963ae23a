package filters

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/rollsift/rollsift/internal/build/settings"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/dataset"
	"github.com/rollsift/rollsift/pipeline/rollout"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

type holdoutOptions = settings.HoldoutOptions

// Holdout declares the stage that keeps held-out tasks, and tasks built on their data, out of training.
func Holdout() pipeline.StageSpec {
	info := pipeline.StageInfo{
		Name:    "holdout",
		Role:    pipeline.HoldsOut,
		Summary: "Drops the rollouts of held-out tasks, and of tasks that share a backing dataset with a held-out task.",
		Reasons: []pipeline.Reason{
			{Name: tasks.HeldOutTask, Meaning: "A held-out split lists the task, or the rollout is marked as an evaluation.", Option: "tasks"},
			{Name: tasks.HeldOutBackingDataset, Meaning: "The task has the same backing dataset as a held-out task in `against`, or a confirmed alias of that dataset.", Option: "holdout.against"},
			{Name: tasks.UnknownBackingDataset, Meaning: "A split is held out, but neither a catalog nor the rollout names the task's backing dataset, so it cannot be checked.", Option: "tasks.train, holdout.unknown"},
		},
	}
	return pipeline.Declare(info, holdoutOptions{Unknown: "drop"}, newHoldout)
}

func newHoldout(ctx context.Context, env *pipeline.Env, o holdoutOptions) (pipeline.Stage, error) {
	aliases, err := readHoldoutAliases(ctx, env, o.Aliases)
	if err != nil {
		return nil, err
	}
	splits := env.Splits
	if splits == nil {
		splits = new(tasks.Splits)
	}
	holdout, err := tasks.NewHoldout(splits, o.Rule(aliases))
	if err != nil {
		return nil, err
	}
	env.Holdout = holdout
	if gaps := holdoutGaps(holdout, o); len(gaps) > 0 {
		summary := strings.Join(gaps, " ")
		env.Checks = append(env.Checks, dataset.Check{Stage: "holdout", Summary: summary, Attention: summary})
	}
	guarded := sync.OnceValue(func() error { return checkUnnamedGuarded(env, splits) }) // once every stage is made
	return pipeline.StageFunc(func(_ context.Context, r *rollout.Rollout) error {
		if err := guarded(); err != nil {
			return err
		}
		if reason, detail := heldOutBy(holdout, r); reason != "" {
			return &pipeline.Drop{Reason: reason, Detail: detail}
		}
		return nil
	}), nil
}

// heldOutBy returns the weightiest reason against a rollout, under any of its names.
func heldOutBy(holdout *tasks.Holdout, r *rollout.Rollout) (reason, detail string) {
	if reason, detail = holdout.Check(r.TaskName, r.BackingDatasets); reason == tasks.HeldOutTask {
		return reason, detail
	}
	for _, name := range r.OtherNames {
		other, cause := holdout.Check(name, nil)
		if other == tasks.HeldOutTask || (other == tasks.HeldOutBackingDataset && reason != other) {
			reason, detail = other, fmt.Sprintf("its record also calls it %q, and %s", name, cause)
		}
		if reason == tasks.HeldOutTask {
			return reason, detail
		}
	}
	if r.Evaluation {
		return tasks.HeldOutTask, "its own record or its dataset marks it as an evaluation rollout"
	}
	return reason, detail
}

// checkUnnamedGuarded refuses a held-out split that nothing in the build could hold out.
func checkUnnamedGuarded(env *pipeline.Env, splits *tasks.Splits) error {
	searched := slices.ContainsFunc(env.Checks, func(c dataset.Check) bool {
		return c.Stage == string(settings.Overlap) && !strings.Contains(c.Summary, textNotChecked)
	})
	for _, split := range splits.HeldOut() {
		if split.Tasks[0].Unnamed && split.HasNoDatasets() && !searched {
			return fmt.Errorf("the tasks of %q have neither names nor backing datasets, so only their text can hold them out; add the overlap stage, with text on", split.Name)
		}
	}
	return nil
}

// holdoutGaps says what the config and the catalogs exempt from the comparison, so that the card claims no more than was checked.
func holdoutGaps(holdout *tasks.Holdout, o holdoutOptions) (gaps []string) {
	if len(holdout.Against()) == 0 {
		return nil
	}
	var unbacked, unnamed []string
	for _, split := range holdout.Splits().All() {
		if split.HasNoDatasets() {
			unbacked = append(unbacked, split.Name)
		}
		if split.Name != tasks.Train && split.Tasks[0].Unnamed {
			unnamed = append(unnamed, split.Name)
		}
	}
	if len(unbacked) > 0 {
		gaps = append(gaps, catalogsGive(unbacked)+" no backing datasets, so the data behind those tasks was not compared.")
	}
	if len(unnamed) > 0 {
		gaps = append(gaps, catalogsGive(unnamed)+" no names, so those tasks were not held out by name.")
	}
	if o.KeepsUnknown() {
		gaps = append(gaps, "Rollouts with no known backing dataset were let through (unknown: keep), and may share data with held-out tasks.")
	}
	return gaps
}

// catalogsGive starts a sentence about the catalogs of some splits.
func catalogsGive(splits []string) string {
	last := len(splits) - 1
	if last == 0 {
		return "The " + splits[0] + " catalog gives"
	}
	return "The " + strings.Join(splits[:last], ", ") + " and " + splits[last] + " catalogs give"
}

func readHoldoutAliases(ctx context.Context, env *pipeline.Env, path string) (*tasks.Aliases, error) {
	if path == "" {
		return nil, nil
	}
	local, err := env.File(ctx, "holdout.aliases", path)
	if err != nil {
		return nil, fmt.Errorf("aliases: %w", err)
	}
	return tasks.ReadAliases(local)
}
