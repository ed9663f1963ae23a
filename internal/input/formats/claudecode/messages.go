package claudecode

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/input/agentlog"
	"github.com/rollsift/rollsift/internal/input/chat"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

const interruption = "[Request interrupted by user"

var (
	noticeStart  = regexp.MustCompile(`^\s*<(command-(name|message)|local-command-\w+|bash-(input|stdout|stderr)|system-reminder|task-notification)>`)
	refusalStart = regexp.MustCompile(`^(The user doesn't want to (proceed with this tool use|take this action)|\[Request interrupted by user)`)
	// helperID matches the agents that the interface runs for itself, on a context that their logs lack.
	helperID = regexp.MustCompile(`^a(compact|prompt_suggestion|side_question)-`)
)

// A reader reads one thread.
type reader struct {
	*agentlog.Session
	*thread
	r    *rollout.Rollout
	byID map[string]*agentlog.Line
	// pieces are the lines of each reply by its id, and results the lines that answer each call.
	pieces, results map[string][]*agentlog.Line
	children        map[*agentlog.Line][]*agentlog.Line
	// onPath holds the branch that is read, and added the context in which a line was last added, from 1.
	onPath  map[*agentlog.Line]bool
	added   map[*agentlog.Line]int
	context int
}

func newReader(r *rollout.Rollout, t *thread, byID map[string]*agentlog.Line) *reader {
	s := &reader{
		Session: agentlog.NewSession(r), thread: t, r: r, byID: byID, context: 1,
		pieces: map[string][]*agentlog.Line{}, results: map[string][]*agentlog.Line{}, children: map[*agentlog.Line][]*agentlog.Line{},
		onPath: map[*agentlog.Line]bool{}, added: map[*agentlog.Line]int{},
	}
	for _, line := range t.lines {
		s.children[line.Parent] = append(s.children[line.Parent], line)
		if line.Kind == "assistant" {
			s.pieces[replyID(line)] = append(s.pieces[replyID(line)], line)
			continue
		}
		for part := range line.Get("message", "content").Elements() {
			if id := part.Get("tool_use_id").Text(); id != "" {
				s.results[id] = append(s.results[id], line)
			}
		}
	}
	return s
}

func replyID(line *agentlog.Line) string {
	return cmp.Or(line.Get("message", "id").Text(), line.Get("requestId").Text(), line.Get("uuid").Text())
}

func (s *reader) read() []*rollout.Conversation {
	path, whole := agentlog.Path(s.leaf)
	if !whole {
		s.NoteGap()
	}
	for _, line := range path {
		s.onPath[line] = true
	}
	var carried []*agentlog.Line
	var anchor *agentlog.Line
	for _, line := range path {
		if isBoundary(line) {
			s.Compact()
			s.context++
			if carried, anchor, whole = kept(line, s.byID); !whole {
				s.NoteGap()
			}
		}
		if s.addLine(line, true); line == anchor {
			for _, earlier := range carried {
				s.addLine(earlier, false)
			}
		}
	}
	if slices.ContainsFunc(s.lines, func(line *agentlog.Line) bool { return line.Kind == "assistant" && s.added[line] == 0 }) {
		s.r.Repair(agentlog.RepairBranch)
	}
	if drafts := s.Drafts(); s.leaf.Get("isSidechain").True() &&
		(helperID.MatchString(s.leaf.Get("agentId").Text()) || (len(drafts) > 0 && drafts[0].Content == "Warmup")) {
		s.Fault(rollout.NoPrompt, "Claude Code ran this agent internally, with no task from the user")
	}
	return s.Conversations()
}

func (s *reader) addLine(line *agentlog.Line, trained bool) {
	if s.added[line] == s.context {
		return
	}
	trained = trained && s.added[line] == 0
	s.added[line] = s.context
	switch line.Kind {
	case "assistant":
		s.addReply(line, trained)
	case "user":
		s.addUser(line)
	case "attachment":
		s.addAttachment(line.Get("attachment").Object())
	case "system":
		if line.Get("subtype").Is("local_command") {
			s.AddNotice(chat.NewDraft(rollout.User, line.Get("content")))
		}
	}
}

func (s *reader) decode(line *agentlog.Line) []chat.Draft {
	message := line.Get("message").Object()
	if !message.Has("role") {
		message = append(message, jsonval.Member{Key: "role", Value: line.Get("type")})
	}
	drafts, err := chat.Decode(nil, message)
	if err != nil || !message.Get("role").Is(line.Kind) {
		s.Fault(rollout.UnreadField, "a line of type %s holds a message with the role %.40q", line.Kind, message.Get("role").Text())
		return nil
	}
	return drafts
}

// addReply adds all the lines of a reply and then its results. With calls that ran side by side, some of both lie off the path.
func (s *reader) addReply(line *agentlog.Line, trained bool) {
	s.Model = line.Get("message", "model").Text()
	if failed := line.Get("isApiErrorMessage").True(); failed || s.Model == "<synthetic>" {
		if s.r.Repair(chat.RepairFrameworkText); failed {
			s.Stop(rollout.InfraError, "the last request to the model failed")
		}
		return
	}
	reply, stop := chat.Draft{Message: rollout.Message{Role: rollout.Assistant, Trained: trained}}, ""
	for _, piece := range s.pieces[replyID(line)] {
		s.added[piece] = s.context
		for _, d := range s.decode(piece) {
			if pyjson.TrimSpace(d.Content) == "" {
				d.Content = ""
			}
			reply.Absorb(&d)
		}
		if stop = cmp.Or(piece.Get("message", "stop_reason").Text(), stop); piece.Get("isAbortedMidStream").True() {
			stop = "aborted"
		}
	}
	s.Add(reply)
	switch stop {
	case "", "tool_use": // many versions log a reply before its end is known
	case "end_turn", "stop_sequence":
		s.Finish()
	default:
		s.Stop(rollout.CutShort, fmt.Sprintf("the last reply stopped as %.40q", stop))
	}
	for _, call := range reply.ToolCalls {
		if results := s.results[call.ID]; len(results) > 0 && !slices.ContainsFunc(results, func(l *agentlog.Line) bool { return s.onPath[l] }) {
			s.addAside(results[0])
		}
	}
}

// addAside adds a result that lies off the path, with what the interface attached to it.
func (s *reader) addAside(line *agentlog.Line) {
	if s.added[line] == s.context {
		return
	}
	s.addLine(line, false)
	for _, child := range s.children[line] {
		if !s.onPath[child] && child.Kind != "assistant" && (child.Kind != "user" || child.Get("isMeta").True()) {
			s.addAside(child)
		}
	}
}

func (s *reader) addUser(line *agentlog.Line) {
	for _, d := range s.decode(line) {
		switch {
		case d.Role == rollout.Tool:
			if s.Add(d); d.Failed && refusalStart.MatchString(d.Content) {
				s.UntrainReply()
				s.Stop(rollout.CutShort, "the user refused the last call")
			}
		case strings.HasPrefix(d.Content, interruption):
			s.Stop(rollout.CutShort, "the user interrupted the last turn")
			s.AddNotice(d)
		case line.Get("isMeta").True() || noticeStart.MatchString(d.Content):
			s.Finish()
			s.AddNotice(d)
		default:
			s.Add(d)
		}
	}
}

// addAttachment adds what the user typed while the agent worked. For other kinds, the words that the model saw are not logged.
func (s *reader) addAttachment(attachment jsonval.Object) {
	switch kind := attachment.Get("type").Text(); kind {
	case "queued_command":
		s.Add(chat.NewDraft(rollout.User, attachment.Get("prompt")))
	case "hook_success", "command_permissions":
	default:
		s.r.Warn(fmt.Sprintf("attachment_left_out: %.40q", kind))
	}
}
