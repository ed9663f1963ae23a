package stats

import (
	"cmp"

	"github.com/rollsift/rollsift/internal/input/format"
)

const (
	other       = "OTHER"
	unknownType = "unknown"
	numTurns    = "num_turns"
)

// An episodeTally gathers the metrics that have one observation per episode.
type episodeTally struct {
	turns   map[string]map[int]int
	rewards map[string]*mean
	codes   map[string]int
	// exported counts a trainer's episodes that have a reward. withStatus and succeeded are subsets of those.
	exported, withStatus, succeeded int
}

func newEpisodeTally() episodeTally {
	turns := map[string]map[int]int{numTurns: {}, numTurns + "_no_harness_err": {}, numTurns + "_harness_err": {}}
	for _, code := range format.OutcomeCodes {
		turns[numTurns+"_harness_err/"+code] = map[int]int{}
	}
	return episodeTally{turns: turns, rewards: map[string]*mean{"reward": {}}, codes: map[string]int{}}
}

func (e *episodeTally) add(a attempt) {
	code := a.harnessError()
	if a.turns > 0 {
		if e.turns[numTurns][a.turns]++; code == "" {
			e.turns[numTurns+"_no_harness_err"][a.turns]++
		} else {
			e.turns[numTurns+"_harness_err"][a.turns]++
			e.turns[numTurns+"_harness_err/"+code][a.turns]++
		}
	}
	trainer := a.Attempt.Trainer
	if trainer == nil {
		if a.graded { // The headline reward can be null on a graded rollout.
			e.addReward(a, a.score, "reward", "")
		}
		return
	}
	if a.Reward == nil {
		return
	}
	if e.exported++; a.Attempt.Status != "" {
		e.withStatus++
	}
	if a.succeeded() {
		e.succeeded++
	} else if code != "" {
		e.codes[code]++
	}
	e.addReward(a, *a.Reward, "reward", "training_score")
	if score, scored := a.Score([]string{"rewards." + trainer.RawScore}); scored {
		e.addReward(a, score, "raw_reward", trainer.RawScore)
	}
}

// addReward records a value under the name byType, overall and for its task type, and
// under the name byStream, unless that is empty, overall and for its stream.
func (e *episodeTally) addReward(a attempt, value float64, byType, byStream string) {
	taskType := clip(cmp.Or(a.Attempt.TaskType, unknownType))
	names := []string{byType, taskType + "/" + byType, "domain/" + taskType + "/" + byType}
	if byStream != "" {
		if names = append(names, byStream); a.Attempt.Stream != "" {
			names = append(names, "stream/"+a.Attempt.Stream+"/"+byStream)
		}
	}
	for _, name := range names {
		entry(e.rewards, name).add(value)
	}
}

func (e *episodeTally) finish() (map[string]*Distribution, map[string]*Mean, *Harness) {
	turns, rewards := map[string]*Distribution{}, map[string]*Mean{}
	for name, histogram := range e.turns {
		turns[name] = distribution(histogram)
	}
	for name, m := range e.rewards {
		rewards[name] = m.finish()
	}
	if e.withStatus == 0 {
		return turns, rewards, nil
	}
	harness := &Harness{Episodes: e.exported, Success: share(e.succeeded, e.exported), Codes: map[string]float64{}}
	failed := 0
	for _, code := range format.OutcomeCodes {
		harness.Codes[code], failed = share(e.codes[code], e.exported), failed+e.codes[code]
	}
	harness.Error = share(failed, e.exported)
	return turns, rewards, harness
}
