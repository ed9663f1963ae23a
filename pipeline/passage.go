package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rollsift/rollsift/internal/build/spill"
	"github.com/rollsift/rollsift/internal/build/watch"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// A passage is one rollout's way through the stages. It holds each stage to the contract in docs/reference/extending.md.
type passage struct {
	*Build
	r     *rollout.Rollout
	entry spill.Entry
	watch watch.Watch

	// next is the stage to apply, unless the passage is over. It ends early with a drop at the stage entry.Step.
	next int
	over bool
	drop *Drop

	guards    []guard
	tokenized bool
}

// A guard is a stage that has passed the rollout.
type guard struct {
	stage int
	// changedBy names a stage that has changed the text since, if any has.
	changedBy string
}

func (p *passage) begin(b *Build, piece int, r *rollout.Rollout, unreadable error) {
	p.Build, p.r, p.entry, p.guards, p.tokenized = b, r, spill.Entry{Piece: piece}, p.guards[:0], false
	p.next, p.over, p.drop = 0, false, nil
	if unreadable != nil {
		p.refuse(unreadable)
		return
	}
	r.BackingDatasets = b.env.Splits.BackingDatasets(r.TaskName, r.BackingDatasets)
	p.watch.Start(r)
}

func (p *passage) refuse(unreadable error) {
	p.over, p.entry.Step, p.drop = true, 0, &Drop{Reason: unreadableReason, Detail: unreadable.Error()}
}

// end lets go of the rollout, and keeps the memory for the next.
func (p *passage) end() {
	p.watch.Stop()
	p.r, p.drop, p.entry = nil, nil, spill.Entry{}
}

// advance applies the next stage, or after the last one makes the final checks. An error stops the build.
func (p *passage) advance(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	err := p.step(ctx, p.next)
	p.next++
	p.over = err != nil || p.next > len(p.stages)
	if decoding, ok := errors.AsType[*rollout.DecodeError](err); ok {
		p.refuse(decoding)
	} else if p.drop, ok = errors.AsType[*Drop](err); !ok && err != nil {
		return fmt.Errorf("%s, task %q: %w", placeOf(p.r), p.r.TaskName, err)
	}
	return nil
}

func (p *passage) step(ctx context.Context, i int) (err error) {
	defer func() {
		if cause := recover(); cause != nil { // One record must not cost the others their build.
			err = Dropf(crashedReason, "stage %s crashed on this record, which is a bug: %v", p.stepName(p.entry.Step), cause)
		}
	}()
	// A guard may mend the text, so it goes before the stages that depend on the final one.
	if i == len(p.stages) || p.stages[i].Role == Tokenizes || p.stages[i].corpusWide {
		if err := p.guardAgain(ctx); err != nil {
			return err
		}
	}
	if i == len(p.stages) {
		_, err := p.r.Conversations()
		return err
	}
	err = p.apply(ctx, i)
	if stage := &p.stages[i]; stage.Role == Guards && !stage.corpusWide {
		p.guards = append(p.guards, guard{stage: i})
	}
	return err
}

// guardAgain applies guards until each has seen the text as it stands.
func (p *passage) guardAgain(ctx context.Context) error {
	const mostRounds = 100
	for round := 0; ; round++ {
		i := slices.IndexFunc(p.guards, func(g guard) bool { return g.changedBy != "" })
		if i < 0 {
			return nil
		}
		g := p.guards[i]
		if round == mostRounds {
			return fmt.Errorf("the stages %q and %q keep changing each other's text; remove one", p.stages[g.stage].Name, g.changedBy)
		}
		p.guards[i].changedBy = ""
		err := p.apply(ctx, g.stage)
		if drop, ok := errors.AsType[*Drop](err); ok {
			return Dropf(drop.Reason, "after stage %s changed it: %s", g.changedBy, drop.Detail)
		} else if err != nil {
			return err
		}
	}
}

func (p *passage) apply(ctx context.Context, i int) (err error) {
	stage, r := &p.stages[i], p.r
	p.entry.Step = i + 1
	known := len(r.DroppedRows)
	if stage.corpusWide {
		var summary []byte
		summary, err = stage.corpus.Summarize(ctx, r)
		p.entry.Summaries = append(p.entry.Summaries, summary)
	} else {
		err = stage.each.Apply(ctx, r)
	}
	if drop, ok := errors.AsType[*Drop](err); err == nil || (ok && drop == nil) {
		err = p.review(i)
	}
	for j := known; j < len(r.DroppedRows); j++ {
		r.DroppedRows[j].Stage = stage.Name
	}
	if errors.Is(err, errEmptied) {
		if len(r.DroppedRows) > known {
			return &Drop{Reason: r.DroppedRows[known].Reason, Detail: r.DroppedRows[known].Detail}
		}
		return Dropf(emptiedReason, "the stage left no conversation")
	} else if err != nil {
		return fmt.Errorf("stage %q: %w", stage.Name, err)
	}
	return nil
}

var errEmptied = errors.New("no conversation is left")

// review acts on what stage i has just changed.
func (p *passage) review(i int) error {
	stage := &p.stages[i]
	if stage.Role == Tokenizes { // It only fits the text to the template, which the guards need not see.
		p.tokenized = true
		p.watch.AcceptRows()
	}
	changes := p.watch.Look()
	newText := changes.Labels
	for _, row := range changes.Rows {
		newText = newText || !row.LossOnly
		switch {
		case len(row.Messages) == 0:
			p.r.DropRow(row.Conversation, emptiedReason, "the stage left no message")
			changes.Emptied = p.watch.Look().Emptied
		case p.tokenized && row.OldTokens && p.schema().IDs:
			return Dropf(staleReason, "the stage changed conversation %d after it was tokenized; list the stage earlier", row.Index)
		case !p.tokenized && row.Captured != nil:
			row.Captured = capturedAfterChange(row.Captured, row.LossOnly, stage.Name)
		}
	}
	if changes.Emptied {
		return errEmptied
	}
	for j, g := range p.guards {
		if newText && g.stage != i && g.changedBy == "" {
			p.guards[j].changedBy = stage.Name
		}
	}
	return nil
}

// capturedAfterChange withholds the engine's ids unless they can still be matched to the messages.
func capturedAfterChange(captured func() ([]rollout.Call, error), lossOnly bool, stage string) func() ([]rollout.Call, error) {
	return func() ([]rollout.Call, error) {
		calls, err := captured()
		switch {
		case err != nil || len(calls) == 0:
			return calls, err
		case !lossOnly:
			return nil, fmt.Errorf("stage %s changed the messages, so the captured token ids no longer match them", stage)
		case slices.ContainsFunc(calls, func(call rollout.Call) bool { return call.Message < 0 }):
			return nil, fmt.Errorf("stage %s changed which replies take loss, and the format does not say which ids belong to which reply", stage)
		}
		return calls, nil
	}
}
