// Package codex reads the session logs of OpenAI's Codex, which it calls rollouts.
package codex

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/input/agentlog"
	"github.com/rollsift/rollsift/internal/input/chat"
	"github.com/rollsift/rollsift/internal/input/format"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

const (
	name    = "codex"
	summary = "The session logs of Codex."
)

// Formats returns today's layout, in which each line wraps a payload, and the first, in which items stand bare.
func Formats() []format.Format {
	return []format.Format{
		format.With(format.Traits{Fields: lineFields, Personal: true}, format.Format{
			Name: name, Summary: summary, Group: format.AllAsOne, Parse: parse,
			Detect: func(_ *format.File, rec *format.Record) bool {
				kind := format.Top(rec).Get("type")
				return rec.Has("payload") && (kind.Is("session_meta") || kind.Is("response_item"))
			},
		}),
		format.With(format.Traits{Fields: bareFields, Personal: true}, format.Format{
			Name: name, Summary: summary, Group: format.AllAsOne, Parse: parse,
			Detect: func(_ *format.File, rec *format.Record) bool {
				top := format.Top(rec)
				return len(top) == 1 && top.Get("record_type").Is("state")
			},
		}),
	}
}

// An event is a line without its wrapping.
type event struct {
	kind string
	body jsonval.Object
	// inherited is true for what a subagent was given of its parent's history.
	inherited bool
}

type reader struct {
	*agentlog.Session
	r      *rollout.Rollout
	header jsonval.Object
	// reply gathers the items that the model wrote in a row, and is nil between replies.
	reply *chat.Draft
	// remark is true if the reply's last text announced more work.
	remark bool
	// rebuiltFrom is the summary with which the context was last rebuilt.
	rebuiltFrom string
}

func parse(f *format.File, rec *format.Record) (*rollout.Rollout, error) {
	header, events := unwrap(agentlog.Lines(rec.Group))
	r := agentlog.NewRollout(f, rec, name, header.Get("id").Text())
	s := reader{Session: agentlog.NewSession(r), r: r, header: header}
	s.NoResult = "aborted"
	if !header.Get("history_base").Empty() {
		s.Fault(rollout.NoPrompt, "the session continues a history that is in another file")
	}
	s.addInstructions()
	events = s.withoutRollbacks(events)
	if lacksResults(events) {
		s.Fault(rollout.CaptureFault, "a turn finished, but the log lacks the result of one of its tool calls")
	}
	for i, e := range events {
		if !isSummary(e, events[i+1:]) {
			s.addEvent(e)
		}
	}
	unfinished := s.reply != nil && s.remark && len(s.reply.ToolCalls) == 0
	if s.endReply(); unfinished {
		s.Stop(rollout.CutShort, "the log ends in the middle of a reply")
	}
	r.SetConversations(s.Conversations())
	return r, nil
}

// unwrap returns the first header. A fork's log repeats its parent's after it.
func unwrap(lines []*agentlog.Line) (header jsonval.Object, events []event) {
	for i, line := range lines {
		e := event{kind: line.Kind, body: line.Get("payload").Object()}
		switch {
		case line.Has("payload"):
		case line.Has("record_type"):
			continue
		case i == 0 && line.Kind == "":
			e = event{kind: "session_meta", body: line.Object}
		case header != nil && !header.Has("cwd"): // only the first layout's header lacks it
			e = event{kind: "response_item", body: line.Object}
		default:
			e.body = line.Object
		}
		if e.kind == "session_meta" && header == nil {
			header = e.body
		}
		start, _ := header.Get("subagent_history_start_ordinal").Int()
		ordinal, numbered := line.Get("ordinal").Int()
		e.inherited = numbered && ordinal < start
		events = append(events, e)
	}
	return header, events
}

// withoutRollbacks leaves out the turns that the user took back.
func (s *reader) withoutRollbacks(events []event) (kept []event) {
	var turns []int
	for _, e := range events {
		if e.kind == "response_item" && e.body.Get("role").Is(rollout.User) && !isContext(e.body) {
			turns = append(turns, len(kept))
		}
		kept = append(kept, e)
		if n, _ := e.body.Get("num_turns").Int(); e.body.Get("type").Is("thread_rolled_back") && n > 0 && len(turns) > 0 {
			left := len(turns) - int(min(n, int64(len(turns))))
			kept, turns = kept[:turns[left]], turns[:left]
			s.r.Repair(agentlog.RepairBranch)
		}
	}
	return kept
}

// lacksResults reports whether results were cut out of the log. Only a turn that was stopped leaves a call unanswered.
func lacksResults(events []event) bool {
	open, answered := map[string]bool{}, false
	for _, e := range events {
		id, role := e.body.Get("call_id").Text(), e.body.Get("role")
		switch {
		case e.kind != "response_item":
		case role.Is(rollout.User) && !isContext(e.body):
			if answered && len(open) > 0 {
				return true
			}
			clear(open)
			answered = false
		case role.Is(rollout.Assistant):
			answered = !e.body.Get("phase").Is("commentary")
		case strings.HasSuffix(e.body.Get("type").Text(), "_output"):
			delete(open, id)
		case id != "":
			open[id], answered = true, false
		}
	}
	return answered && len(open) > 0
}

// isSummary reports whether an event is the model's answer to a request for a summary. That request is not logged.
func isSummary(e event, later []event) bool {
	if e.kind != "response_item" || !e.body.Get("role").Is(rollout.Assistant) {
		return false
	}
	next := slices.IndexFunc(later, func(e event) bool { return e.kind == "compacted" || e.kind == "response_item" })
	if next < 0 || later[next].kind != "compacted" {
		return false
	}
	text := chat.NewDraft(rollout.Assistant, e.body.Get("content")).Content
	return text != "" && strings.HasSuffix(later[next].body.Get("message").Text(), text)
}

func (s *reader) addInstructions() {
	instructions := s.header.Get("base_instructions")
	if text := cmp.Or(instructions.Get("text"), instructions); text.Kind() == pyjson.String && !text.Empty() {
		s.Add(chat.NewDraft(rollout.System, text))
	}
}

func (s *reader) addEvent(e event) {
	switch e.kind {
	case "response_item":
		s.addItem(e.body, !e.inherited)
	case "turn_context":
		s.Model = e.body.Get("model").Text()
		s.r.Attempt.Sampling = format.SamplingSettings(jsonval.Object{{Key: "reasoning_effort", Value: e.body.Get("effort")}})
	case "compacted":
		s.compact(e.body)
	case "event_msg": // the interface's copy of the items, and the borders of turns
		switch e.body.Get("type").Text() {
		case "task_complete", "turn_complete":
			s.endReply()
			s.Finish()
		case "turn_aborted":
			s.endReply()
			s.Stop(rollout.CutShort, "the last turn was aborted")
		case "error":
			s.endReply()
			s.Stop(rollout.InfraError, "the last turn ended with an error")
		}
	case "session_meta", "world_state", "token_usage_record", "security_risk_score", "retained_context", "realtime_item",
		"inter_agent_communication_metadata":
	default:
		s.Unknown(e.kind, e.body)
	}
}

// compact starts a context with the history that replaced the last one.
func (s *reader) compact(compaction jsonval.Object) {
	s.endReply()
	before := s.Drafts()
	s.Compact()
	if history := compaction.Get("replacement_history"); history.Kind() == pyjson.Array {
		s.addInstructions()
		for item := range history.Elements() {
			s.addItem(item.Object(), false)
		}
		s.endReply()
		return
	}
	// Early versions log only the summary, which they put after all that the model was told but the summary before.
	for _, d := range before {
		if d.Role != rollout.Assistant && d.Role != rollout.Tool && (d.Content == "" || d.Content != s.rebuiltFrom) {
			s.Add(d)
		}
	}
	latest := chat.NewDraft(rollout.User, compaction.Get("message"))
	s.Add(latest)
	s.rebuiltFrom = latest.Content
	s.r.Repair("compaction_rebuilt")
}
