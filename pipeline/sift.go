package pipeline

import (
	"context"
	"io"

	"github.com/rollsift/rollsift/internal/base/atomicfile"
	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/build/spill"
	"github.com/rollsift/rollsift/internal/input"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// Units returns the number of units that Sift has to share out.
func (b *Build) Units() int { return len(b.plan.Keys) }

// Sift reads a part of the units and passes their rollouts through the stages
// that look at one rollout at a time.
func (b *Build) Sift(ctx context.Context, part Part) error {
	pending, finished := b.pendingUnits(part)
	var units []input.Unit
	var bytes int64
	for _, i := range pending {
		units = append(units, b.plan.Listing.Units[i])
		bytes += b.plan.Listing.Units[i].Bytes()
	}
	if finished > 0 {
		b.env.Warnf("resuming: %s of %s already done", term.Count(finished), term.Plural(finished+len(pending), "unit"))
	}

	defer b.dropCaches() // Writing needs the room.
	advance := b.meter("sift", bytes)
	sifters := make([]sifter, b.options.Workers)
	loop := input.Loop{Inputs: b.inputs, Formats: b.config.registry.formats, Units: units, Workers: b.options.Workers}
	return explainFullDisk(input.Each(ctx, loop, func(ctx context.Context, share input.Share) error {
		s := &sifters[share.Worker]
		s.Build = b
		if err := atomicfile.Write(b.unitPath(pending[share.Index]), func(w io.Writer) error { return s.sift(ctx, share, w) }); err != nil {
			return err
		}
		advance(share.Bytes())
		return nil
	}))
}

func (b *Build) pendingUnits(part Part) (pending []int, finished int) {
	for i := range b.Units() {
		if !part.has(i) {
			continue
		}
		if _, err := spill.ReadSummary(b.unitPath(i)); err == nil {
			finished++
		} else {
			pending = append(pending, i)
		}
	}
	return pending, finished
}

// A sifter is one worker's state.
type sifter struct {
	*Build
	spill spill.Writer
	rows  rowMaker
	batch batch
}

func (s *sifter) sift(ctx context.Context, share input.Share, w io.Writer) error {
	s.spill.Start(w)
	pieces, err := share.ReadInBatches(ctx,
		func(piece int, r *rollout.Rollout, unreadable error) error { return s.admit(ctx, piece, r, unreadable) },
		func() error { return s.finishBatch(ctx) })
	if err != nil {
		return err
	}
	outcomes := make([]spill.Piece, len(pieces))
	for i, p := range pieces {
		outcomes[i] = spill.Piece{Records: p.Records, Hash: p.Hash, Skipped: p.Skipped, Unread: p.Unread, Scored: p.Scored}
	}
	return s.spill.Finish(outcomes)
}
