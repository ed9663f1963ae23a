package mask

import (
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// Adapt rewrites a conversation, in place, into the form that the template reads,
// so that the stored messages are the ones that were rendered.
func (k *Masker) Adapt(c *rollout.Conversation, notes Notes) error {
	d := k.dialectFor(c)
	if d.needsTools && len(c.Tools) == 0 {
		return Refusef(TemplateError, "%s requires tool definitions, and this conversation has none; choose a template that does not require them", d.name)
	}
	if d.inlines {
		d.inlineReasoning(c, notes)
	}
	var reasons, calls, needsField bool
	for i := range c.Messages {
		m := &c.Messages[i]
		reasons = reasons || m.Reasoning != ""
		calls = calls || len(m.ToolCalls) > 0
		if m.Role == rollout.Assistant && m.Reasoning == "" {
			needsField = needsField || d.needsReasoningField || (d.splitsOnThinkTag && strings.Contains(m.Content, thinkEnd))
		}
	}
	if d.reasoningKey != "" && d.reasoningKey != standardReasoningKey {
		c.Shape.ReasoningKey = d.reasoningKey
		if reasons {
			notes.Repair(reasoningKey)
		}
	}
	if calls && d.argumentsAsText {
		c.Shape.ArgumentsAsText = true
		notes.Repair(argumentsAsText)
	}
	if needsField {
		c.Shape.EmptyReasoning = true
		notes.Repair(emptyReasoning)
	}
	return d.adaptRoles(c, k.options.System, notes)
}

func (d *dialect) inlineReasoning(c *rollout.Conversation, notes Notes) {
	c.Messages = slices.Clone(c.Messages) // Branches of one rollout may share them.
	for i := range c.Messages {
		m := &c.Messages[i]
		if thought := pyjson.TrimSpace(m.Reasoning); thought != "" {
			m.Content, m.Reasoning = thinkStart+"\n"+thought+"\n"+thinkEnd+"\n\n"+m.Content, ""
			if d.opensThought && i == len(c.Messages)-1 {
				m.Content = strings.TrimPrefix(m.Content, thinkStart+"\n")
			}
			notes.Repair(reasoningInlined)
		}
	}
}

// ownWords returns a message's text without the opening tag of inlined reasoning, which
// the generation prompt may supply. opened reports whether there was one.
func (d *dialect) ownWords(m *rollout.Message) (text string, opened bool) {
	if !d.inlines || m.Role != rollout.Assistant || !strings.Contains(m.Content, thinkEnd) {
		return m.Content, false
	}
	text, opened = strings.CutPrefix(m.Content, thinkStart)
	return text, opened || d.opensThought
}

func (d *dialect) adaptRoles(c *rollout.Conversation, mapping string, notes Notes) error {
	leading := 0
	for leading < len(c.Messages) && isSystem(c.Messages[leading]) {
		leading++
	}
	later := slices.IndexFunc(c.Messages[leading:], isSystem)
	if later < 0 && (leading == 0 || (leading == 1 && d.system && c.Messages[0].Role == rollout.System)) {
		return nil
	}

	// Branches of one rollout may share their first messages.
	head, rest := slices.Clone(c.Messages[:leading]), make([]rollout.Message, 0, len(c.Messages)-leading)
	for i, m := range c.Messages[leading:] {
		switch {
		case !isSystem(m):
		case mapping == AsUser:
			m.Role = rollout.User
			notes.Repair(systemMapped)
		case mapping == Merged:
			head = append(head, m)
			notes.Repair(systemMapped)
			continue
		case !d.laterSystem:
			return Refusef(TemplateError, "%s cannot render %s in the middle of a conversation; set system: user or system: merge", d.name, describe(c.Messages, leading+i))
		}
		rest = append(rest, m)
	}
	for _, messages := range [][]rollout.Message{head, rest} {
		for i := range messages {
			if messages[i].Role == rollout.Developer && !d.developer {
				messages[i].Role = rollout.System
				notes.Repair(developerRole)
			}
		}
	}
	paired := len(head) == 2 && head[0].Role == rollout.System && head[1].Role == rollout.Developer
	if len(head) > 1 && !paired && (!d.secondSystem || mapping == Merged) {
		head = []rollout.Message{{Role: rollout.System, Content: joinContents(head)}}
		notes.Repair(systemMerged)
	}
	if len(head) > 0 && !d.system {
		if mapping != AsUser || len(rest) == 0 || rest[0].Role != rollout.User {
			return Refusef(TemplateError, "%s does not support a system prompt; set system: user to put it at the top of the first user turn", d.name)
		}
		rest[0].Content, head = joinContents(append(head, rest[0])), nil
		notes.Repair(systemMapped)
	}
	c.Messages = append(head, rest...)
	return nil
}

func joinContents(messages []rollout.Message) string {
	var parts []string
	for _, m := range messages {
		if m.Content != "" {
			parts = append(parts, m.Content)
		}
	}
	return strings.Join(parts, "\n\n")
}
