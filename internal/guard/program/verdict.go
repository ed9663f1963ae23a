package program

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// A Verdict is the program's answer, checked.
type Verdict struct {
	Keep   bool
	Detail string
	// Scores are sorted by name.
	Scores []rollout.Reward
	// Conversations is nil if the program left them alone. Each is a new copy, with the Index of the one that it was made from.
	Conversations []*rollout.Conversation
}

type answer struct {
	ID            *int64              `json:"id"`
	Keep          *bool               `json:"keep"`
	Detail        string              `json:"detail"`
	Scores        map[string]*float64 `json:"scores"`
	Conversations []conversation      `json:"conversations"`
}

func (r *Request) verdict(line []byte, id int64) (*Verdict, error) {
	a, err := parseAnswer(line, id)
	var v *Verdict
	if err == nil {
		v, err = r.accept(a)
	}
	if err != nil {
		return nil, fmt.Errorf("the program's answer %w\nthe line starts with %.200q", err, line)
	}
	return v, nil
}

func parseAnswer(line []byte, id int64) (a answer, err error) {
	switch {
	case !utf8.Valid(line):
		return a, errors.New("is not UTF-8")
	case !json.Valid(line) || bytes.TrimSpace(line)[0] != '{':
		return a, errors.New("is not one JSON object on one line; print anything else to standard error")
	}
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&a)
	mistyped, isMistyped := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case isMistyped:
		return a, fmt.Errorf("has a JSON %s in %s, which is the wrong type", mistyped.Value, mistyped.Field)
	case err != nil:
		return a, fmt.Errorf("has an %s; an answer takes id, keep, detail, scores and conversations, and a conversation takes the same keys as in the request",
			strings.TrimPrefix(err.Error(), "json: "))
	case a.ID == nil || *a.ID != id: // After one line too many, each verdict would fall on the wrong rollout.
		return a, fmt.Errorf(`does not repeat the request's "id": %d; write exactly one line for each request`, id)
	case a.Keep == nil:
		return a, errors.New(`has no "keep"; set it to true or false`)
	}
	return a, nil
}

func (r *Request) accept(a answer) (*Verdict, error) {
	v := &Verdict{Keep: *a.Keep, Detail: a.Detail}
	for _, name := range slices.Sorted(maps.Keys(a.Scores)) {
		if name == "" || a.Scores[name] == nil {
			return nil, fmt.Errorf("has a score %.60q that lacks a name or a number; leave it out", name)
		}
		v.Scores = append(v.Scores, rollout.Reward{Name: name, Value: *a.Scores[name]})
	}
	if !v.Keep || a.Conversations == nil {
		return v, nil
	}
	v.Conversations = []*rollout.Conversation{}
	for i, given := range a.Conversations {
		at := slices.IndexFunc(r.conversations, func(c *rollout.Conversation) bool { return given.Index != nil && c.Index == *given.Index })
		if at < 0 {
			return nil, fmt.Errorf(`has an error in conversations[%d]: it needs the "index" of the conversation that it was made from`, i)
		}
		changed, err := given.replacing(r.conversations[at])
		if err != nil {
			return nil, fmt.Errorf("has an error in conversations[%d]: %w", i, err)
		}
		v.Conversations = append(v.Conversations, changed)
	}
	return v, nil
}

func (given conversation) replacing(old *rollout.Conversation) (*rollout.Conversation, error) {
	if given.Messages == nil || given.Tools == nil {
		return nil, errors.New(`it needs both "messages" and "tools", as lists`)
	}
	c := *old
	c.Messages, c.Tools = nil, nil
	tools, arguments := spellings[string]{}, spellings[rollout.ToolCall]{}
	for _, tool := range old.Tools {
		tools.add(tool, tool)
	}
	for _, m := range old.Messages {
		for _, made := range m.ToolCalls {
			arguments.add(shownArguments(made), made)
		}
	}
	for i, raw := range given.Tools {
		tool, known := tools.find(raw)
		if !known {
			var err error
			if tool, err = compactObject(raw); err != nil {
				return nil, fmt.Errorf("tools[%d] %w", i, err)
			}
		}
		c.Tools = append(c.Tools, tool)
	}
	for i, m := range given.Messages {
		read, err := m.read(arguments)
		if err != nil {
			return nil, fmt.Errorf("messages[%d] %w", i, err)
		}
		c.Messages = append(c.Messages, read)
	}
	return &c, nil
}

var roles = []string{rollout.System, rollout.Developer, rollout.User, rollout.Assistant, rollout.Tool}

func (m message) read(arguments spellings[rollout.ToolCall]) (rollout.Message, error) {
	out := rollout.Message{
		Role: m.Role, Content: m.Content, Reasoning: m.Reasoning, ToolCallID: m.ToolCallID, Name: m.Name,
		Trained: m.Trained != nil && *m.Trained, PartlyTrained: m.PartlyTrained, Failed: m.Failed,
	}
	switch {
	case !slices.Contains(roles, m.Role):
		return out, fmt.Errorf("has the role %.60q; use one of %s", m.Role, strings.Join(roles, ", "))
	case m.Role == rollout.Assistant && m.Trained == nil:
		return out, errors.New(`is a reply, so it needs "trained" to say whether it takes loss`)
	case m.Role != rollout.Assistant && (out.Trained || len(m.ToolCalls) > 0):
		return out, errors.New("is trained or has tool calls, which only an assistant message may")
	}
	for _, given := range m.ToolCalls {
		made, known := arguments.find(given.Function.Arguments)
		if !known {
			var err error
			if made.Arguments, err = compactObject(given.Function.Arguments); err != nil {
				return out, fmt.Errorf(`calls %.60q, and "arguments" %w`, given.Function.Name, err)
			}
		}
		if made.ID, made.Name = given.ID, given.Function.Name; made.Name == "" && !known {
			return out, errors.New("has a call with no name")
		}
		out.ToolCalls = append(out.ToolCalls, made)
	}
	return out, nil
}

func compactObject(raw json.RawMessage) (string, error) {
	text, odd, err := pyjson.Compact(string(raw))
	switch {
	case err != nil || pyjson.KindOf(text) != pyjson.Object:
		return "", errors.New("is not a JSON object")
	case odd.DuplicateKey != "":
		return "", fmt.Errorf("repeats the key %.60s", odd.DuplicateKey)
	case odd.Unreadable != "":
		return "", fmt.Errorf("holds the number %.60s, which dataset loaders would change", odd.Unreadable)
	}
	return text, nil
}

// spellings finds the original of a JSON value that came back equal. On its way through the
// program's JSON library, 1.50 may have become 1.5, and its keys may have been sorted.
type spellings[T any] map[string]T

func (s spellings[T]) add(text string, original T) {
	for _, key := range spellingKeys([]byte(text)) {
		if _, taken := s[key]; !taken {
			s[key] = original
		}
	}
}

func (s spellings[T]) find(text []byte) (original T, known bool) {
	for _, key := range spellingKeys(text) {
		if original, known = s[key]; known {
			break
		}
	}
	return original, known
}

// spellingKeys returns a key for the value as it is spelled, and then one that equal values share.
func spellingKeys(text []byte) (keys []string) {
	if compact, _, err := pyjson.Compact(string(text)); err == nil {
		keys = append(keys, "spelled "+compact)
	}
	var value any
	if json.Unmarshal(text, &value) == nil {
		sorted, _ := json.Marshal(value) // What was just decoded can be encoded.
		keys = append(keys, "equal to "+string(sorted))
	}
	return keys
}
