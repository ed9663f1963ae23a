package pipeline

import (
	"context"

	"github.com/rollsift/rollsift/pipeline/rollout"
)

// A batch is rollouts that go through the stages together, one stage after another. A short rollout
// runs through more code than the processor's caches hold, so one at a time each would start cold.
type batch struct {
	passages [64]passage
	size     int
	bytes    int
}

// batchBytes of text fit in a core's cache. A rollout that large ends its batch at once.
const batchBytes = 64 << 10

// admit takes a rollout as far as its decoding, which cannot wait for the next record, and adds it to the batch.
func (s *sifter) admit(ctx context.Context, piece int, r *rollout.Rollout, unreadable error) error {
	b := &s.batch
	p := &b.passages[b.size]
	b.size++
	p.begin(s.Build, piece, r, unreadable)
	for !p.over && !r.Decoded() && (p.next == len(s.stages) || s.stages[p.next].Role != Tokenizes) {
		if err := p.advance(ctx); err != nil {
			return err
		}
	}
	if !p.over || r.Decoded() {
		b.bytes += weight(r)
	}
	if b.size == len(b.passages) || b.bytes >= batchBytes {
		return s.finishBatch(ctx)
	}
	return nil
}

// weight decodes a rollout and measures its text. Captured ids are read from the record, and count as a full batch.
func weight(r *rollout.Rollout) (bytes int) {
	conversations, _ := r.Conversations() // The next stage that asks gets the error.
	for _, c := range conversations {
		if c.Captured != nil {
			return batchBytes
		}
		for i := range c.Messages {
			m := &c.Messages[i]
			bytes += len(m.Content) + len(m.Reasoning)
			for _, call := range m.ToolCalls {
				bytes += len(call.Arguments)
			}
		}
	}
	return bytes
}

// finishBatch takes the batch through the remaining stages, and accounts for its rollouts in the order that they came.
func (s *sifter) finishBatch(ctx context.Context) error {
	passages := s.batch.passages[:s.batch.size]
	s.batch.size, s.batch.bytes = 0, 0
	for stage := range len(s.stages) + 1 {
		for i := range passages {
			p := &passages[i]
			if p.over || p.next != stage {
				continue
			}
			if err := p.advance(ctx); err != nil {
				return err
			}
		}
	}
	for i := range passages {
		if err := s.judge(&passages[i]); err != nil {
			return err
		}
		passages[i].end()
	}
	return nil
}
