// Package filters holds the stages that keep, drop or repair rollouts, one file each.
package filters

import (
	"context"
	"strings"

	"github.com/rollsift/rollsift/internal/build/settings"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

const (
	unsolved = "unsolved"
	ungraded = "ungraded"
)

type solvedOptions settings.SolvedOptions

func (o solvedOptions) Validate() error {
	if len(o.Keys) == 0 {
		return pipeline.OptionErrorf("keys", "name at least one, such as reward")
	}
	for _, key := range o.Keys {
		if key != "reward" && !strings.HasPrefix(key, "rewards.") {
			return pipeline.OptionErrorf("keys", "%q names no score; did you mean %q?", key, "rewards."+key)
		}
	}
	return nil
}

// Solved declares the stage that keeps the rollouts that their grader marked correct.
func Solved() pipeline.StageSpec {
	info := pipeline.StageInfo{
		Name:    "solved",
		Summary: "Keeps a rollout whose score is at least `min`.",
		Reasons: []pipeline.Reason{
			{Name: unsolved, Meaning: "The score is below `min`.", Option: "solved.min"},
			{Name: ungraded, Meaning: "The rollout has no finite score under any of `keys`, and its input does not set `assume_solved`.", Option: "solved.keys, or assume_solved on the input"},
		},
	}
	return pipeline.Declare(info, solvedOptions{Keys: rollout.DefaultScoreKeys(), Min: 1}, newSolved)
}

func newSolved(_ context.Context, env *pipeline.Env, o solvedOptions) (pipeline.Stage, error) {
	env.ScoreKeys, env.MinScore = o.Keys, o.Min
	return pipeline.StageFunc(func(_ context.Context, r *rollout.Rollout) error {
		score, graded, solved := env.Score(r)
		switch {
		case solved:
			return nil
		case graded:
			return pipeline.Dropf(unsolved, "scored %v, below %v", score, o.Min)
		}
		// A grader that never ran says nothing about the model.
		return pipeline.Dropf(ungraded, "no score under %s%s", strings.Join(o.Keys, ", "), otherScores(r))
	}), nil
}

func otherScores(r *rollout.Rollout) string {
	if len(r.Rewards) == 0 {
		return ""
	}
	names := make([]string, len(r.Rewards))
	for i, reward := range r.Rewards {
		names[i] = "rewards." + reward.Name
	}
	return "; the grader wrote " + strings.Join(names, ", ")
}
