package calllog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/internal/input/chat"
	"github.com/rollsift/rollsift/internal/input/format"
	"github.com/rollsift/rollsift/internal/input/stitch"
	"github.com/rollsift/rollsift/internal/input/unread"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

const (
	// WarnHistory marks a rollout with replies that stand only in a request.
	WarnHistory = "history_not_logged"
	// HistoryAdvice explains WarnHistory.
	HistoryAdvice = "replies that appear only in a request's history, with no logged response, take no loss; if the model wrote them, set train_history: true on the input"
)

// Sessions yields a record for each session, at the position of its last call. The first few
// calls may come from side files, in which case they are not counted.
func Sessions(f *format.File, fromSide int, calls Calls) format.Records {
	return func(yield func(*format.Record, error) bool) {
		var index Index
		for call := range calls { //nolint:errcheck // The second pass, below, reports each call that cannot be read.
			index.Add(f, call)
		}
		lasts := index.Sessions()
		open := map[int]*session{}
		i := -1
		for call, err := range calls {
			if i++; i == len(lasts) {
				return // the file has grown, which the caller reports
			}
			number := int64(max(i-fromSide, 0))
			if err != nil {
				if !yield(format.NewRecord("", nil, number), err) {
					return
				}
				continue
			}
			last := lasts[i]
			if fromSide > 0 { // the survey has found that they belong together
				last = len(lasts) - 1
			}
			if open[last] == nil {
				open[last] = &session{texts: map[jsonval.Value]jsonval.Value{}}
			}
			s := open[last]
			if s.hold(call, &index.entries[i]); i < last {
				continue
			}
			delete(open, last)
			rec := format.NewRecord(call.Record.JSON, format.Top(call.Record), number)
			format.SetUnread(rec, s.unread)
			if format.Remember(rec, s); !yield(rec, nil) {
				return
			}
		}
	}
}

// Parse makes the rollout of a record from Sessions.
func Parse(f *format.File, rec *format.Record) (*rollout.Rollout, error) {
	s, gathered := format.Recall(rec).(*session)
	if !gathered {
		return nil, errors.New("a model call cannot be parsed without the rest of its log")
	}
	return s.rollout(f), nil
}

// A session holds its calls in memory of its own, and each distinct message once.
type session struct {
	calls  []heldCall
	texts  map[jsonval.Value]jsonval.Value
	unread []unread.Field
}

type heldCall struct {
	Call
	*entry
}

func (s *session) keep(v jsonval.Value) jsonval.Value {
	kept, known := s.texts[v]
	if !known {
		kept = jsonval.Value(strings.Clone(string(v)))
		s.texts[kept] = kept
	}
	return kept
}

func (s *session) keepAll(values []jsonval.Value) []jsonval.Value {
	kept := make([]jsonval.Value, len(values))
	for i, v := range values {
		kept[i] = s.keep(v)
	}
	return kept
}

func (s *session) hold(c *Call, e *entry) {
	for _, field := range c.Unread() {
		// Each request repeats the messages before it, so a path is counted once.
		if !slices.ContainsFunc(s.unread, func(f unread.Field) bool {
			return f.Key == field.Key && f.Parent == field.Parent && f.Doubt == field.Doubt
		}) {
			field.Key, field.Value = strings.Clone(field.Key), s.keep(field.Value)
			s.unread = append(s.unread, field)
		}
	}
	held := *c
	held.Record, held.Unread = nil, nil
	held.Request, held.Reply, held.Tools = s.keepAll(c.Request), s.keepAll(c.Reply), s.keep(c.Tools)
	s.calls = append(s.calls, heldCall{held, e})
}

// rollout takes each fact from the latest call that states it.
func (s *session) rollout(f *format.File) *rollout.Rollout {
	slices.SortStableFunc(s.calls, func(a, b heldCall) int {
		return cmp.Or(cmp.Compare(a.time, b.time), a.position-b.position, a.replies-b.replies)
	})
	r := &rollout.Rollout{}
	var models []string
	deepest := -1
	for _, c := range s.calls {
		facts := c.Facts
		r.TaskName, r.Reward = cmp.Or(facts.TaskName, r.TaskName), cmp.Or(facts.Reward, r.Reward)
		if facts.Rewards != nil {
			r.Rewards = facts.Rewards
		}
		for _, name := range facts.BackingDatasets {
			format.AddBackingDataset(r, name)
		}
		for _, fault := range facts.Faults {
			if !slices.Contains(r.Faults, fault) {
				r.Faults = append(r.Faults, fault)
			}
		}
		for _, kind := range facts.Repairs {
			r.Repair(kind)
		}
		for _, kind := range facts.Warnings {
			r.Warn(kind)
		}
		if c.Failure == "" && c.replies >= deepest { // a side call can use another model
			r.Model, r.Attempt, deepest = facts.Model, facts.Attempt, c.replies
		}
		if c.Failure == "" && c.child >= 0 && !slices.Contains(models, facts.Model) {
			models = append(models, facts.Model)
		}
	}
	if slices.ContainsFunc(models, func(model string) bool { return model != r.Model }) {
		r.Warn("several_models")
	}
	if !slices.ContainsFunc(s.calls, func(c heldCall) bool { return c.Failure == "" }) {
		format.AddFault(r, rollout.InfraError, "the call failed: %s", s.calls[len(s.calls)-1].Failure)
	}
	format.DecodeLater(r, func() ([]*rollout.Conversation, error) { return s.conversations(f, r) })
	return r
}

func (s *session) conversations(f *format.File, r *rollout.Rollout) ([]*rollout.Conversation, error) {
	var requests stitch.Requests
	var calls []stitch.Call
	failure := ""
	for i, c := range s.calls {
		if failure = c.Failure; failure != "" {
			r.Repair("failed_call_removed")
			continue
		}
		if len(c.Request) == 0 { // no chat, as its fault says
			continue
		}
		call, err := c.decode(&requests)
		if err == nil {
			call.Tools, err = format.Cache(f).Tools(c.Tools)
		}
		if err != nil {
			return nil, fmt.Errorf("call %d: %w", i, err)
		}
		calls = append(calls, call)
	}
	if n := len(calls); n > 0 && chat.LeavesWorkOpen(calls[n-1].Reply.ToolCalls) {
		// A call in answer to the first prompt can be the whole task.
		r.Attempt.Unfinished = stitch.Replies(calls[n-1].Request) > 0
		if failure != "" {
			format.AddFault(r, rollout.InfraError, "the last call failed: %s", failure)
		}
	}
	return stitch.Conversations(r, calls, stitch.Options{
		TrainHistory: f.Input.TrainHistory,
		Unlogged:     func() { r.Warn(WarnHistory) },
	}), nil
}
