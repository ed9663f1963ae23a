package tokenize

import (
	"context"
	"errors"
	"slices"

	"github.com/rollsift/rollsift/internal/input/chat"
	"github.com/rollsift/rollsift/internal/token/mask"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

type stage struct {
	options
	// masker is nil for captured ids with no tokenizer to compare them with.
	masker *mask.Masker
	// template is set if the dataset needs a copy of it.
	template string
}

// ChatTemplate returns the content of the file that Tokenization.TemplateFile names.
func (s *stage) ChatTemplate() string { return s.template }

// A maskingStage also lets the build's report show rows token by token, and the runner free the masker's caches.
type maskingStage struct {
	*stage
	*mask.Masker
}

// notLast marks, in the ledger's dropped_rows, what conversations: last left out.
const notLast = "not_last"

func (s *stage) Apply(_ context.Context, r *rollout.Rollout) error {
	conversations, err := r.Conversations()
	if err != nil {
		return err
	}
	var from source = s
	if s.Source == mask.Captured {
		from = newCapture(s, r, conversations)
	}
	last := -1
	for i, c := range conversations {
		if !c.Subagent {
			last = i
		}
	}

	var rows []*rollout.Conversation
	var refusal *mask.Refusal
	for i, c := range conversations {
		if s.Conversations == mask.Last && i != last {
			r.DropRow(c, notLast, "conversations: last keeps only the last main conversation")
			continue
		}
		s.chooseReplies(c)
		var cut string
		made, err := from.rows(r, c)
		if err == nil {
			made, cut, err = s.fit(from, r, made)
		}
		if err == nil {
			err = s.check(made)
		}
		switch {
		case err == nil:
			if rows = append(rows, made...); cut != "" {
				r.Warn(cut)
			}
		case !errors.As(err, &refusal):
			return err
		case c.Subagent, i != last && (refusal.Reason == mask.NothingTrainable || refusal.Reason == needsLabels):
			// An earlier context that cannot be trained takes nothing from the others.
			r.DropRow(c, refusal.Reason, refusal.Detail)
		case len(conversations) > 1:
			return pipeline.Dropf(refusal.Reason, "conversation %d: %s", c.Index, refusal.Detail)
		default:
			return pipeline.Dropf(refusal.Reason, "%s", refusal.Detail)
		}
	}
	if len(rows) == 0 && refusal != nil {
		return pipeline.Dropf(refusal.Reason, "%s", refusal.Detail)
	} else if len(rows) == 0 {
		return pipeline.Dropf(mask.NothingTrainable, "it has no main conversation")
	}
	r.ReplaceConversations(rows)
	return nil
}

// chooseReplies applies the options that take whole replies, or their reasoning, out of the loss.
func (s *stage) chooseReplies(c *rollout.Conversation) {
	if !s.SkipFailedCalls && s.Train != mask.Last && s.Reasoning != mask.Dropped {
		return
	}
	c.Messages = slices.Clone(c.Messages) // Branches of one rollout may share them.
	failed, later := false, false
	for i := len(c.Messages) - 1; i >= 0; i-- {
		m := &c.Messages[i]
		if m.Role != rollout.Assistant {
			failed = failed || m.Failed
			continue
		}
		if s.Reasoning == mask.Dropped {
			m.Reasoning = ""
		}
		if (failed && s.SkipFailedCalls) || (later && s.Train == mask.Last) {
			m.Trained = false
		}
		failed, later = false, later || m.Trained
	}
}

func (s *stage) rows(r *rollout.Rollout, c *rollout.Conversation) ([]*rollout.Conversation, error) {
	chat.UntrainPartlyMasked(r, c) // Rendered text does not show which part of such a reply is left out.
	if err := s.masker.Adapt(c, r); err != nil {
		return nil, err
	}
	if s.History == mask.Split {
		return s.split(r, c)
	}
	var err error
	if c.Tokens, err = s.masker.Build(c, r); err != nil {
		return nil, err
	}
	return []*rollout.Conversation{c}, nil
}

func (s *stage) check(rows []*rollout.Conversation) error {
	for _, row := range rows {
		if s.Tokenizer != "" || s.Source == mask.Captured {
			continue
		}
		for i := range row.Messages {
			m := &row.Messages[i]
			if m.Role == rollout.Assistant && (!m.Trained || (s.Reasoning == mask.Masked && m.Reasoning != "")) {
				return mask.Refusef(needsLabels, "all or part of message %d (assistant) must stay untrained, and a trainer that reads messages would train it; name the student's tokenizer, as in --set tokenize.tokenizer=Qwen/Qwen3.5-2B", i)
			}
		}
	}
	return nil
}
