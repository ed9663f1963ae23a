package mask

import (
	"fmt"
	"strings"

	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// screen refuses content that would be read as structure.
func (w *worker) screen(d *dialect, c *rollout.Conversation, tools *toolset) error {
	if tools.control != "" {
		return Refusef(ControlText, "a tool's definition contains the control token %q", tools.control)
	}
	for i := range c.Messages {
		m := &c.Messages[i]
		shared := m.Role == rollout.System && d == w.withTools
		if shared {
			if _, known := w.prompts.find(func(prompt string) bool { return prompt == m.Content }); known {
				continue
			}
		}
		content, opened := d.ownWords(m)
		thought := m.Reasoning
		if opened {
			thought, content, _ = strings.Cut(content, thinkEnd)
		}
		for _, text := range [...]string{content, thought, m.Name, m.ToolCallID} {
			if token := d.controls.within(text); token != "" {
				return Refusef(ControlText, "%s contains the control token %q", describe(c.Messages, i), token)
			}
		}
		for _, call := range m.ToolCalls {
			if fault := d.screenCall(call); fault != "" {
				return Refusef(ControlText, "the call of %q in %s %s", call.Name, describe(c.Messages, i), fault)
			}
		}
		if shared {
			w.prompts.add(strings.Clone(m.Content))
		}
	}
	return nil
}

func (d *dialect) screenCall(call rollout.ToolCall) (fault string) {
	clean := func(text string) bool {
		if token := d.controls.within(text); token != "" {
			fault = fmt.Sprintf("contains the control token %q", token)
		}
		for _, delimiter := range d.delimiters {
			if strings.Contains(text, delimiter) {
				fault = fmt.Sprintf("holds %q, which ends an argument in this template, so the call could not be parsed back", delimiter)
			}
		}
		return fault == ""
	}
	switch {
	case !clean(call.Name), !clean(call.ID):
	case call.Malformed:
		clean(call.Arguments)
	default:
		for _, raw := range pyjson.Scalars(call.Arguments) {
			if raw[0] == '"' && !clean(pyjson.View(raw)) {
				break
			}
		}
	}
	return fault
}
