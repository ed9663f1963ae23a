//go:build interop

// Package teich compares the messages that rollsift and teich make of the same agent logs.
package teich

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rollsift/rollsift/internal/dev/testenv"
	"github.com/rollsift/rollsift/internal/input/format"
	"github.com/rollsift/rollsift/internal/input/formattest"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// A message is what both programs say of one, in teich's spelling.
type message struct {
	Role      string `json:"role"`
	Content   string `json:"content"`
	Reasoning string `json:"reasoning_content"`
	Answers   string `json:"tool_call_id"`
	Calls     []call `json:"tool_calls"`
}

type call struct {
	ID       string `json:"id"`
	Function struct {
		Name      string         `json:"name"`
		Arguments map[string]any `json:"arguments"`
	} `json:"function"`
}

// A difference is a row of the table in docs/reference/formats.md. It takes one message of either
// side to the form that the sides share, and reports whether that changed it. A blank message is left out.
type difference func(m *message) bool

func leftOut(start string) difference {
	return func(m *message) bool {
		found := strings.HasPrefix(m.Content, start)
		if found {
			*m = message{}
		}
		return found
	}
}

func developerAsSystem(m *message) bool {
	found := m.Role == rollout.Developer
	if found {
		m.Role = rollout.System
	}
	return found
}

func summaryAsReasoning(m *message) bool {
	found := m.Reasoning != ""
	m.Reasoning = ""
	return found
}

func patchArgument(m *message) (found bool) {
	for _, c := range m.Calls {
		if arguments := c.Function.Arguments; c.Function.Name == "apply_patch" {
			arguments["patch"], found = arguments["input"], true
			delete(arguments, "input")
		}
	}
	return found
}

func wrappedOutput(m *message) bool {
	var wrapped struct {
		Output string `json:"output"`
	}
	found := m.Role == rollout.Tool && json.Unmarshal([]byte(m.Content), &wrapped) == nil && wrapped.Output != ""
	if found {
		m.Content = wrapped.Output
	}
	return found
}

func toolReference(m *message) bool {
	found := strings.HasPrefix(m.Content, `[{"type":"tool_reference"`)
	if found {
		m.Content = ""
	}
	return found
}

// splitReplies joins the replies whose calls have one message.id in the log.
func splitReplies(t *testing.T, path string) difference {
	t.Helper()
	replyOf := map[string]string{}
	formattest.Must(t, format.EachLine(path, func(rec *format.Record) bool {
		replyOf[rec.Text("message.content.0.id")] = rec.Text("message.id")
		return true
	}))
	var last *message
	return func(m *message) bool {
		if len(m.Calls) == 0 {
			return false
		}
		if last == nil || replyOf[last.Calls[0].ID] != replyOf[m.Calls[0].ID] {
			last = m
			return false
		}
		last.Calls, *m = append(last.Calls, m.Calls...), message{}
		return true
	}
}

const piSession = `{"type": "session", "version": 3, "id": "s", "timestamp": "2026-01-01T00:00:00Z", "cwd": "/app"}
{"type": "message", "id": "1", "parentId": null, "message": {"role": "user", "content": [{"type": "text", "text": "Count the files."}]}}
{"type": "message", "id": "2", "parentId": "1", "message": {"role": "assistant", "stopReason": "stop", "content": [{"type": "text", "text": "Abandoned."}]}}
{"type": "message", "id": "3", "parentId": "1", "message": {"role": "assistant", "stopReason": "aborted", "content": [{"type": "text", "text": "Aborted."}]}}
{"type": "message", "id": "4", "parentId": "3", "message": {"role": "user", "content": [{"type": "text", "text": "Use ls."}]}}
{"type": "message", "id": "5", "parentId": "4", "message": {"role": "assistant", "stopReason": "toolUse", "content": [{"type": "thinking", "thinking": "Easy."}, {"type": "toolCall", "id": "c", "name": "bash", "arguments": {"command": "ls"}}]}}
{"type": "message", "id": "6", "parentId": "5", "message": {"role": "toolResult", "toolCallId": "c", "toolName": "bash", "content": [{"type": "text", "text": "a\nb\n"}]}}
{"type": "message", "id": "7", "parentId": "6", "message": {"role": "assistant", "stopReason": "stop", "content": [{"type": "text", "text": "Two."}]}}
`

func TestMessagesDifferOnlyAsTheManualSays(t *testing.T) {
	samples := testenv.Shared(t, "data", "more-formats")
	claude := filepath.Join(samples, "claude-code", "session.jsonl")
	for path, differences := range map[string]struct{ ours, theirs []difference }{
		claude: {ours: []difference{toolReference}, theirs: []difference{splitReplies(t, claude)}},
		filepath.Join(samples, "codex", "rollout.jsonl"): {
			ours:   []difference{developerAsSystem, leftOut("<environment_context>"), patchArgument, wrappedOutput},
			theirs: []difference{summaryAsReasoning},
		},
		filepath.Join(formattest.WriteTree(t, map[string]string{"pi.jsonl": piSession}), "pi.jsonl"): {
			theirs: []difference{leftOut("Abandoned."), leftOut("Aborted.")},
		},
	} {
		var theirs []message
		convert := exec.CommandContext(t.Context(), testenv.Oracle(t, "formats", "bin", "python"), "convert.py", path)
		formattest.Must(t, json.Unmarshal(testenv.Output(t, convert), &theirs))
		if diff := cmp.Diff(shared(t, theirs, differences.theirs), shared(t, read(t, path), differences.ours)); diff != "" {
			t.Errorf("%s (-teich +rollsift):\n%s", filepath.Base(path), diff)
		}
	}
}

func read(t *testing.T, path string) (messages []message) {
	t.Helper()
	for _, m := range formattest.LoadFolder(t, path).Decoded[0].Messages {
		ours := message{Role: m.Role, Content: m.Content, Reasoning: m.Reasoning, Answers: m.ToolCallID}
		for _, made := range m.ToolCalls {
			c := call{ID: made.ID}
			c.Function.Name = made.Name
			formattest.Must(t, json.Unmarshal([]byte(made.Arguments), &c.Function.Arguments))
			ours.Calls = append(ours.Calls, c)
		}
		messages = append(messages, ours)
	}
	return messages
}

// shared applies the differences, each of which must occur, and evens out the white space that teich trims.
func shared(t *testing.T, messages []message, differences []difference) []message {
	t.Helper()
	for n, apply := range differences {
		found := false
		for i := range messages {
			found = apply(&messages[i]) || found
		}
		if !found {
			t.Errorf("difference %d no longer occurs", n)
		}
	}
	for i := range messages {
		m := &messages[i]
		m.Content, m.Reasoning = strings.TrimSpace(m.Content), strings.TrimSpace(m.Reasoning)
	}
	return slices.DeleteFunc(messages, func(m message) bool { return m.Role == "" })
}
