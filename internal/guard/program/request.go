package program

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"

	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// A Request is a rollout as the program sees it. docs/reference/python.md describes it to users.
type Request struct {
	conversations []*rollout.Conversation
	// object is the line without its id, which depends on the copy of the program that is asked.
	object []byte
}

type conversation struct {
	Index    *int              `json:"index"`
	Subagent bool              `json:"subagent"`
	Messages []message         `json:"messages"`
	Tools    []json.RawMessage `json:"tools"`
}

type message struct {
	Role          string `json:"role"`
	Content       string `json:"content"`
	Reasoning     string `json:"reasoning_content,omitempty"`
	ToolCalls     []call `json:"tool_calls,omitempty"`
	ToolCallID    string `json:"tool_call_id,omitempty"`
	Name          string `json:"name,omitempty"`
	Trained       *bool  `json:"trained"`
	PartlyTrained bool   `json:"partly_trained,omitempty"`
	Failed        bool   `json:"failed,omitempty"`
}

type call struct {
	ID       string `json:"id,omitempty"`
	Type     string `json:"type"`
	Function struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
	} `json:"function"`
}

// NewRequest describes r, whose score is nil if it was not graded.
func NewRequest(r *rollout.Rollout, score *float64) (*Request, error) {
	conversations, err := r.Conversations()
	if err != nil {
		return nil, err
	}
	shown := struct {
		Run             string             `json:"run"`
		Source          string             `json:"source"`
		TaskName        string             `json:"task_name"`
		BackingDatasets []string           `json:"backing_datasets"`
		Model           string             `json:"model"`
		Reward          *float64           `json:"reward"`
		Rewards         map[string]float64 `json:"rewards"`
		Conversations   []conversation     `json:"conversations"`
	}{r.Run, r.Source, r.TaskName, append([]string{}, r.BackingDatasets...), r.Model, score, map[string]float64{}, []conversation{}}
	for _, reward := range r.Rewards {
		if !math.IsNaN(reward.Value) && !math.IsInf(reward.Value, 0) {
			shown.Rewards[reward.Name] = reward.Value
		}
	}
	for _, c := range conversations {
		shown.Conversations = append(shown.Conversations, show(c))
	}
	var object bytes.Buffer
	encoder := json.NewEncoder(&object)
	encoder.SetEscapeHTML(false)
	err = encoder.Encode(shown)
	return &Request{conversations: conversations, object: object.Bytes()}, err
}

func (r *Request) line(id int64) []byte {
	return fmt.Appendf(nil, `{"id":%d,%s`, id, r.object[1:])
}

func show(c *rollout.Conversation) conversation {
	shown := conversation{Index: &c.Index, Subagent: c.Subagent, Messages: []message{}, Tools: []json.RawMessage{}}
	for _, tool := range c.Tools {
		shown.Tools = append(shown.Tools, json.RawMessage(tool))
	}
	for _, m := range c.Messages {
		out := message{
			Role: m.Role, Content: m.Content, Reasoning: m.Reasoning, ToolCallID: m.ToolCallID, Name: m.Name,
			Trained: &m.Trained, PartlyTrained: m.PartlyTrained, Failed: m.Failed,
		}
		for _, made := range m.ToolCalls {
			one := call{ID: made.ID, Type: "function"}
			one.Function.Name, one.Function.Arguments = made.Name, json.RawMessage(shownArguments(made))
			out.ToolCalls = append(out.ToolCalls, one)
		}
		shown.Messages = append(shown.Messages, out)
	}
	return shown
}

func shownArguments(made rollout.ToolCall) string {
	switch {
	case made.Malformed:
		return pyjson.Quote(made.Arguments)
	case made.Arguments == "":
		return "{}"
	}
	return made.Arguments
}
