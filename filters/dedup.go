package filters

import (
	"context"
	"encoding/binary"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/rollsift/rollsift/internal/base/texts"
	"github.com/rollsift/rollsift/internal/guard/minhash"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/dataset"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

const duplicate = "duplicate"

type dedupOptions struct {
	Threshold  float64 `yaml:"threshold" choose:"true" doc:"The Jaccard similarity at which two rollouts count as duplicates, from 0.5 to 1. At 1, only exact copies are dropped."`
	WithinTask bool    `yaml:"within_task" choose:"true" doc:"Compare only rollouts of the same task."`
}

func (o dedupOptions) Validate() error {
	if o.Threshold >= 0.5 && o.Threshold <= 1 {
		return nil
	}
	return pipeline.OptionErrorf("threshold", "%v is not between 0.5 and 1", o.Threshold)
}

// Dedup declares the stage that keeps the first of each set of near-identical rollouts.
func Dedup() pipeline.StageSpec {
	info := pipeline.StageInfo{
		Name:    "dedup",
		Summary: "Drops a rollout that is an exact or near duplicate of an earlier one.",
		Reasons: []pipeline.Reason{{Name: duplicate, Meaning: "The conversation is identical or very similar to that of an earlier rollout that was kept.", Option: "dedup.threshold"}},
	}
	return pipeline.DeclareCorpus(info, dedupOptions{Threshold: 0.85},
		func(_ context.Context, env *pipeline.Env, o dedupOptions) (pipeline.CorpusStage, error) {
			return dedup{o, env}, nil
		})
}

type dedup struct {
	dedupOptions
	env *pipeline.Env
}

// A fingerprint is a rollout's summary. Replies are signed apart from their
// context, or a long prompt would make all attempts at a task look alike.
type fingerprint []byte

const (
	exactEnd        = 16
	promptEnd       = exactEnd + len(minhash.Parity{})
	repliesEnd      = promptEnd + minhash.MaxSize
	contextEnd      = repliesEnd + minhash.MaxSize/2
	fingerprintSize = contextEnd + 1
)

func (f fingerprint) exact() [exactEnd]byte  { return [exactEnd]byte(f) }
func (f fingerprint) prompt() minhash.Parity { return minhash.Parity(f[exactEnd:]) }
func (f fingerprint) replies() []byte        { return f[promptEnd:repliesEnd] }
func (f fingerprint) context() []byte        { return f[repliesEnd:contextEnd] }
func (f fingerprint) saysEnough() bool       { return f[contextEnd] == 1 }

const (
	// Different tasks can have the same short answer.
	fewestReplyTokens = 50
	// Changing one word takes away three shingles and adds three.
	oneWord = 6
)

type shingles struct{ replies, context, prompt []uint64 }

var shinglePool = sync.Pool{New: func() any { return new(shingles) }}

func (dedup) Summarize(_ context.Context, r *rollout.Rollout) ([]byte, error) {
	conversations, err := r.Conversations()
	if err != nil {
		return nil, err
	}
	s := shinglePool.Get().(*shingles)
	defer shinglePool.Put(s)
	s.replies, s.context, s.prompt = s.replies[:0], s.context[:0], s.prompt[:0]
	var exact [2]uint64
	prompting := true
	for _, c := range conversations {
		for i := range c.Messages {
			m := &c.Messages[i]
			if m.Role == rollout.System || m.Role == rollout.Developer {
				continue
			}
			side := &s.context
			if m.Trained { // An untrained reply may be an example that every prompt shows.
				side, prompting = &s.replies, false
			}
			before := len(*side)
			*side = appendMessageShingles(*side, m)
			for _, hash := range (*side)[before:] {
				exact[0] = minhash.Mix(exact[0] ^ hash)
				exact[1] += exact[0]
			}
			if prompting {
				s.prompt = append(s.prompt, (*side)[before:]...)
			}
		}
	}
	f := make(fingerprint, fingerprintSize)
	binary.LittleEndian.PutUint64(f, exact[0])
	binary.LittleEndian.PutUint64(f[8:], exact[1])
	prompt := minhash.ParityOf(s.prompt)
	copy(f[exactEnd:], prompt[:])
	minhash.Sign(f.replies(), s.replies)
	minhash.Sign(f.context(), s.context)
	if len(s.replies) >= fewestReplyTokens {
		f[contextEnd] = 1
	}
	return f, nil
}

func appendMessageShingles(dst []uint64, m *rollout.Message) []uint64 {
	role := xxh3.HashString(m.Role)
	for t := range texts.Of(m) {
		if !t.IsLabel() {
			dst = minhash.AppendShingles(dst, role, *t.Value)
		}
	}
	return dst
}

func originOf(c *pipeline.Candidate) string { return placeOf(c) + " (task " + c.TaskName + ")" }

func placeOf(c *pipeline.Candidate) string {
	return dataset.LedgerLine{Run: c.Run, Source: c.Source, Record: c.Record}.RecordPlace()
}
