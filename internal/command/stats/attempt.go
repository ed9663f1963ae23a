package stats

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/input/format"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// A place is the number of an input batch and of a file within it, or of a ledger line. Sorting by it gives the same order on any number of cores.
type place [2]int

func (p place) before(other place) bool { return slices.Compare(p[:], other[:]) < 0 }

// An attempt is a rollout with its score and turns, which are computed before the measurer is locked.
type attempt struct {
	*rollout.Rollout
	place          place
	score          float64
	graded, solved bool
	hasRewardsFile bool
	// turns is 0 if none was recorded.
	turns int
	// rows and unusable are known only from a ledger. An unusable rollout was dropped for a fault, and not by choice among good ones.
	rows     int
	unusable bool
}

func (a *attempt) observe(rule Rule) {
	if a.Attempt.Turns != nil {
		a.turns = *a.Attempt.Turns
	} else {
		a.turns = generatedTurns(a.Rollout)
	}
	a.score, a.graded, a.solved = rule.judge(a.Rollout)
}

func generatedTurns(r *rollout.Rollout) (turns int) {
	conversations, _ := r.Conversations() // A damaged transcript costs the count, never the reward.
	for _, c := range conversations {
		for i := range c.Messages {
			if c.Messages[i].Trained {
				turns++
			}
		}
	}
	return turns
}

// run names the attempt's run. Evaluation rollouts that a trainer stores among its training rollouts get a run of their own.
func (a *attempt) run() string {
	if t := a.Attempt.Trainer; a.Evaluation && t != nil && !strings.HasSuffix(a.Run, t.EvaluationRun) {
		return a.Run + "/" + t.EvaluationRun
	}
	return a.Run
}

func (a *attempt) has(reason string) bool {
	return slices.ContainsFunc(a.Faults, func(f rollout.Fault) bool { return f.Reason == reason })
}

// countIn adds the attempt to counts, and reports whether it was judged: solved or wrong.
func (a *attempt) countIn(counts *Attempts) (judged bool) {
	counts.Total++
	infra, masked := a.has(rollout.InfraError), a.has(rollout.EnvExcluded)
	switch {
	case a.solved:
		if counts.Solved++; infra || masked {
			counts.SolvedMasked++
		}
		return true
	case infra:
		counts.InfraError++
	case masked:
		counts.Masked++
	case !a.graded:
		counts.Ungraded++
	default:
		if counts.Wrong++; a.Attempt.Unfinished || a.has(rollout.CutShort) {
			counts.WrongCutShort++
		}
		return true
	}
	return false
}

func (a *attempt) succeeded() bool { return a.Attempt.Status == "DONE" || a.Attempt.Status == "OK" }

// harnessError returns the outcome code that a trainer recorded, OTHER for an unknown code, and "" if there is none.
func (a *attempt) harnessError() string {
	switch {
	case a.Attempt.Trainer == nil || a.Attempt.OutcomeCode == "":
		return ""
	case slices.Contains(format.OutcomeCodes, a.Attempt.OutcomeCode):
		return a.Attempt.OutcomeCode
	}
	return other
}

// ending is the harness's word for how the attempt ended, unless that is plain success.
func (a *attempt) ending() string {
	if a.succeeded() {
		return ""
	}
	return clip(cmp.Or(a.Attempt.ExceptionType, a.Attempt.Status, a.Attempt.OutcomeCode))
}

// clip shortens a label from a file before it is used as a map key.
func clip(label string) string {
	const most = 100
	if len(label) > most {
		return strings.ToValidUTF8(label[:most], "") + "…"
	}
	return label
}
