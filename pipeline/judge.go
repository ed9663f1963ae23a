package pipeline

import (
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/build/spill"
	"github.com/rollsift/rollsift/internal/input/chat"
	"github.com/rollsift/rollsift/pipeline/dataset"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// The reasons that the runner itself gives.
const (
	unreadableReason = "unreadable"
	crashedReason    = "stage_crashed"
	emptiedReason    = "emptied"
	staleReason      = "stale_tokens"
)

// judge accounts for a rollout whose passage is over, and spills its rows if it is kept.
func (s *sifter) judge(p *passage) (err error) {
	r, entry, drop := p.r, &p.entry, p.drop
	if drop == nil {
		s.warnOfUnchecked(r)
		if s.env.Tokenization == nil {
			untrainPartlyMasked(r)
		}
	}
	s.account(r, drop, entry)
	if drop != nil {
		entry.Summaries = nil
	} else if entry.Rows, err = s.spillRows(r, entry.Line.Reward); err != nil {
		return err
	}
	s.spill.AddEntry(entry)
	return nil
}

// untrainPartlyMasked is for rows with no tokens, whose one flag for a reply would put loss on all of it.
func untrainPartlyMasked(r *rollout.Rollout) {
	conversations, _ := r.Conversations() // it was decoded before it was kept
	for _, c := range conversations {
		chat.UntrainPartlyMasked(r, c)
	}
}

// warnOfUnchecked names the faults of a kept rollout that no stage of this config has a reason for.
func (b *Build) warnOfUnchecked(r *rollout.Rollout) {
	checked := func(name string) bool {
		return slices.ContainsFunc(b.stages, func(stage builtStage) bool {
			return slices.ContainsFunc(stage.Reasons, func(reason Reason) bool { return reason.Name == name })
		})
	}
	faults := slices.Clip(r.Faults)
	conversations, _ := r.Conversations() // it was decoded before it was kept
	for _, c := range conversations {
		faults = append(faults, c.Faults...)
		if slices.ContainsFunc(c.Messages, func(m rollout.Message) bool {
			return m.Trained && len(m.ToolCalls) == 0 && strings.TrimSpace(m.Content) == ""
		}) {
			faults = append(faults, rollout.Fault{Reason: rollout.NoReply})
		}
	}
	for _, fault := range faults {
		if !checked(fault.Reason) {
			r.Warn("fault_not_checked: " + fault.Reason)
		}
	}
}

func (b *Build) stepName(step int) string {
	if step == 0 {
		return loadStep
	}
	return b.stages[step-1].Name
}

func (s *sifter) account(r *rollout.Rollout, drop *Drop, entry *spill.Entry) {
	line := &entry.Line
	line.Run, line.Source, line.Record, line.Kept, line.DroppedRows = r.Run, r.Source, r.Record, drop == nil, r.DroppedRows
	line.TaskName, line.BackingDatasets = s.scrub(r.TaskName), s.scrubAll(r.BackingDatasets)
	line.Repairs, line.Warnings = s.scrubAll(r.Repairs), s.scrubAll(r.Warnings)
	score, graded, solved := s.env.Score(r)
	if graded {
		line.Reward = &score
	}
	for i := range line.DroppedRows {
		line.DroppedRows[i].Detail = s.scrub(line.DroppedRows[i].Detail)
	}
	entry.Solved = solved
	if drop != nil {
		line.Stage, line.Reason, line.Detail = s.stepName(entry.Step), drop.Reason, s.scrub(drop.Detail)
		entry.CutShort = drop.Reason == rollout.CutShort || (!solved && (r.Attempt.Unfinished ||
			slices.ContainsFunc(r.Faults, func(f rollout.Fault) bool { return f.Reason == rollout.CutShort })))
	}
}

// scrub returns a copy, since a detail may be a slice of a reader's buffer.
func (b *Build) scrub(text string) string {
	if b.env.Scrub != nil {
		text = b.env.Scrub(text)
	}
	return strings.Clone(text)
}

func (b *Build) scrubAll(texts []string) []string {
	scrubbed := make([]string, len(texts))
	for i, text := range texts {
		scrubbed[i] = b.scrub(text)
	}
	return scrubbed
}

func placeOf(r *rollout.Rollout) string {
	return dataset.LedgerLine{Run: r.Run, Source: r.Source}.Place()
}
