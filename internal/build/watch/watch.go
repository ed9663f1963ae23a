// Package watch tells what each stage changed in a rollout, so that the runner
// need not take the stage's word for it. It keeps shallow copies: a text that
// was left alone is the same string, and comparing it costs nothing.
package watch

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rollsift/rollsift/pipeline/rollout"
)

// A Watch follows one rollout after another through the stages, in the same memory.
type Watch struct {
	r *rollout.Rollout
	// unread is the rollout as it came, with its reader's way to decode it.
	unread rollout.Rollout
	labels []string
	// before is valid once the conversations have been decoded.
	before  []snapshot
	started bool

	// These hold the lists of the snapshots.
	tools    []string
	messages []rollout.Message
	calls    []rollout.ToolCall
	masks    []int8
}

type snapshot struct {
	tools    []string
	messages []rollout.Message
	tokens   rollout.Tokens
}

// Changes are what happened since the last look.
type Changes struct {
	// Labels is true when a name that reaches a row has changed, such as the task's.
	Labels bool
	// Emptied is true when every conversation is gone.
	Emptied bool
	Rows    []Row
}

// A Row is a conversation that is new or changed.
type Row struct {
	*rollout.Conversation
	// LossOnly is true when it has its text still, and other replies take loss.
	LossOnly bool
	// OldTokens is true when it has the ids and mask that it had before.
	OldTokens bool
}

// Start watches r without decoding it.
func (w *Watch) Start(r *rollout.Rollout) {
	w.r, w.labels, w.started = r, appendLabels(w.labels[:0], r), r.Decoded()
	if w.started {
		w.AcceptRows()
		return
	}
	w.unread = *r
	r.DecodeWith(func() (conversations []*rollout.Conversation, err error) {
		if w.r != r {
			return nil, errors.New("the rollout's conversations were first requested after its stages had finished; call Conversations inside Apply")
		}
		defer func() {
			if cause := recover(); cause != nil { // The stage that asked is not to blame.
				err = fmt.Errorf("the reader crashed on this record, which is a bug: %v", cause)
			}
		}()
		conversations, err = w.unread.Conversations()
		w.remember(conversations)
		return conversations, err
	})
}

// Stop lets go of the rollout, which may be large.
func (w *Watch) Stop() {
	w.r = nil
	w.unread.SetConversations(nil)
	w.forget()
}

func (w *Watch) forget() {
	w.before, w.tools, w.messages, w.calls, w.masks = emptied(w.before), emptied(w.tools), emptied(w.messages), emptied(w.calls), w.masks[:0]
}

func emptied[T any](list []T) []T {
	clear(list)
	return list[:0]
}

// copyTo appends items to a store and returns their copy.
func copyTo[T any](store *[]T, items []T) []T {
	*store = append(*store, items...)
	return (*store)[len(*store)-len(items):]
}

// AcceptRows takes the conversations as they are now for unchanged, if there are any.
func (w *Watch) AcceptRows() {
	if conversations, _ := w.r.Conversations(); len(conversations) > 0 {
		w.remember(conversations)
	}
}

func (w *Watch) remember(conversations []*rollout.Conversation) {
	w.forget()
	w.started = true
	for _, c := range conversations {
		old := snapshot{tools: copyTo(&w.tools, c.Tools), messages: copyTo(&w.messages, c.Messages)}
		for i := range old.messages {
			if m := &old.messages[i]; len(m.ToolCalls) > 0 {
				m.ToolCalls = copyTo(&w.calls, m.ToolCalls)
			}
		}
		if c.Tokens != nil {
			old.tokens = rollout.Tokens{IDs: c.Tokens.IDs, Mask: copyTo(&w.masks, c.Tokens.Mask)}
		}
		w.before = append(w.before, old)
	}
}

// Look returns what has changed, and accepts it.
func (w *Watch) Look() (changes Changes) {
	if !hasLabels(w.r, w.labels) {
		w.labels, changes.Labels = appendLabels(w.labels[:0], w.r), true
	}
	// Once they have been decoded, only a stage's own DecodeWith can leave more to decode.
	if !w.r.Decoded() && !w.started {
		return changes
	}
	conversations, err := w.r.Conversations()
	if err != nil {
		return changes
	}
	changes.Emptied = len(conversations) == 0 && (len(w.before) > 0 || !w.started)
	for i, c := range conversations {
		if (i < len(w.before) && w.before[i].matches(c, true)) || slices.ContainsFunc(w.before, func(old snapshot) bool { return old.matches(c, true) }) {
			continue
		}
		changes.Rows = append(changes.Rows, Row{
			Conversation: c,
			LossOnly:     slices.ContainsFunc(w.before, func(old snapshot) bool { return old.matches(c, false) }),
			OldTokens: c.Tokens != nil && slices.ContainsFunc(w.before, func(old snapshot) bool {
				return slices.Equal(old.tokens.IDs, c.Tokens.IDs) && slices.Equal(old.tokens.Mask, c.Tokens.Mask)
			}),
		})
	}
	if len(changes.Rows) > 0 || len(conversations) != len(w.before) {
		w.remember(conversations)
	}
	return changes
}

func appendLabels(names []string, r *rollout.Rollout) []string {
	names = append(names, r.TaskName, r.Model, r.Attempt.ExceptionType)
	for _, reward := range r.Rewards {
		names = append(names, reward.Name)
	}
	return append(names, r.BackingDatasets...)
}

// hasLabels reports whether appendLabels would give these names.
func hasLabels(r *rollout.Rollout, names []string) bool {
	const fixed = 3
	datasets := fixed + len(r.Rewards)
	return len(names) == datasets+len(r.BackingDatasets) &&
		names[0] == r.TaskName && names[1] == r.Model && names[2] == r.Attempt.ExceptionType &&
		slices.EqualFunc(names[fixed:datasets], r.Rewards, func(name string, reward rollout.Reward) bool { return name == reward.Name }) &&
		slices.Equal(names[datasets:], r.BackingDatasets)
}

// matches reports whether c has the snapshot's text and, if loss is true, the same replies that take loss.
func (s *snapshot) matches(c *rollout.Conversation, loss bool) bool {
	if len(s.messages) != len(c.Messages) {
		return false
	}
	for i := range s.messages {
		m, n := &s.messages[i], &c.Messages[i]
		if m.Role != n.Role || m.Content != n.Content || m.Reasoning != n.Reasoning || m.ToolCallID != n.ToolCallID ||
			m.Name != n.Name || !slices.Equal(m.ToolCalls, n.ToolCalls) || (loss && m.Trained != n.Trained) {
			return false
		}
	}
	return slices.Equal(s.tools, c.Tools)
}
