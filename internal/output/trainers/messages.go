package trainers

import (
	"io"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/output/stored"
	"github.com/rollsift/rollsift/internal/token/mask"
	"github.com/rollsift/rollsift/pipeline/dataset"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// Why a row cannot be given as messages with weights.
const (
	maskedReasoning = "masked_reasoning"
	malformedCall   = "malformed_call"
)

// Explanations holds a sentence for each reason to leave a row out.
var Explanations = map[string]string{
	maskedReasoning:       "the trainer weights whole replies, but the build puts no loss on this reply's reasoning",
	malformedCall:         "the arguments of a call are not a JSON object, which the trainer refuses",
	mask.NothingTrainable: "no reply takes loss",
}

var weightedMessages = &format{extension: ".jsonl", refuse: refuseMessages, write: func(_ *Plan, path string, rows rowSource) error {
	return create(path, func(w io.Writer) error {
		var line []byte
		return rows(func(row *dataset.Row) error {
			messages, err := throughLastTrained(row)
			if err != nil {
				return err
			}
			line = appendWeighted(line[:0], messages, row.Tools)
			_, err = w.Write(line)
			return err
		})
	})
}}

// throughLastTrained leaves off what no trained token depends on, so that the row ends in a reply.
func throughLastTrained(row *dataset.Row) ([]rollout.Message, error) {
	c, err := stored.Conversation(row)
	if err != nil {
		return nil, err
	}
	end := len(c.Messages)
	for end > 0 && !c.Messages[end-1].Trained {
		end--
	}
	return c.Messages[:end], nil
}

func refuseMessages(p *Plan, row *dataset.Row) (string, error) {
	messages, err := throughLastTrained(row)
	if err != nil || len(messages) == 0 {
		return mask.NothingTrainable, err
	}
	for _, m := range messages {
		if m.Trained && m.Reasoning != "" && p.tokenize.Reasoning == mask.Masked {
			return maskedReasoning, nil
		}
		if slices.ContainsFunc(m.ToolCalls, func(call rollout.ToolCall) bool { return call.Malformed }) {
			return malformedCall, nil
		}
	}
	return "", nil
}

func appendWeighted(line []byte, messages []rollout.Message, tools []string) []byte {
	line = append(line, `{"messages":[`...)
	for i, m := range messages {
		if i > 0 {
			line = append(line, ',')
		}
		// This is the shape of the chat-completions API, whatever shape the build's template wanted.
		line = m.AppendJSON(line, rollout.Shape{ArgumentsAsText: true})
		if m.Role == rollout.Assistant {
			weight := `,"weight":0}`
			if m.Trained {
				weight = `,"weight":1}`
			}
			line = append(line[:len(line)-1], weight...)
		}
	}
	line = append(line, ']')
	if len(tools) > 0 {
		line = append(line, `,"tools":[`+strings.Join(tools, ",")+`]`...)
	}
	return append(line, "}\n"...)
}
