package chat

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// roleOf returns our name for a role, or "".
func roleOf(name string) string {
	switch name {
	case "system":
		return rollout.System
	case "developer":
		return rollout.Developer
	case "user", "human":
		return rollout.User
	case "assistant", "gpt", "model", "ai":
		return rollout.Assistant
	case "tool", "function", "observation", "ipython", "tool_response", "function_response":
		return rollout.Tool
	}
	return ""
}

// Role returns our name for a role, or an error if it has none.
func Role(name string) (string, error) {
	if name == "" {
		return "", errors.New("a message has no role")
	}
	role := roleOf(name)
	if role == "" {
		return "", fmt.Errorf("a message has the unknown role %.40q", name)
	}
	return role, nil
}

// DecodePlain is Decode for a message that is a known role and a text and nothing else, and does
// nothing with any other. Most messages are such, and need not be searched for more.
func DecodePlain(drafts []Draft, message jsonval.Object) (_ []Draft, plain bool) {
	if len(message) != 2 {
		return drafts, false
	}
	name, content := message[0], message[1]
	if name.Key != "role" {
		name, content = content, name
	}
	if name.Key != "role" || content.Key != "content" || name.Value.Kind() != pyjson.String || content.Value.Kind() != pyjson.String {
		return drafts, false
	}
	role := roleOf(string(name.Value[1 : len(name.Value)-1]))
	if role == "" {
		return drafts, false
	}
	drafts = append(drafts, Draft{})
	d := &drafts[len(drafts)-1]
	d.Role, d.Trained, d.Content = role, role == rollout.Assistant, d.Text(content.Value)
	d.SplitReasoning()
	return drafts, true
}

// Decode appends one message in OpenAI's or Anthropic's shape to drafts. Results
// inside a user message become tool messages. A reply is Trained unless a loss flag says otherwise.
func Decode(drafts []Draft, message jsonval.Object) ([]Draft, error) {
	if drafts, plain := DecodePlain(drafts, message); plain {
		return drafts, nil
	}
	name := message.Get("role").Text()
	if name == "tool_call" || name == "function_call" {
		return decodeCalls(drafts, message), nil
	}
	role, err := Role(name)
	if err != nil {
		return drafts, err
	}
	d := Draft{Message: rollout.Message{Role: role}}
	content := message.Get("content")
	switch role {
	case rollout.Assistant:
		d.Trained = true
		d.ReadLossFlags(message)
		d.ReadCut(message)
		d.AddContent(content)
		if d.Content == "" {
			d.Content = d.Text(message.First("refusal"))
		}
		if d.Reasoning == "" {
			d.AddReasoning(message.First("reasoning_content", "reasoning", "thinking", "thinking_blocks", "reasoning_details"))
		}
		if calls := message.First("tool_calls", "function_call"); calls != "" {
			d.ToolCalls = nil // some writers repeat the calls as content parts
			d.AddCalls(calls)
		}
		d.SplitReasoning()
	case rollout.Tool:
		d.ToolCallID, d.Name = message.Get("tool_call_id").Text(), message.Get("name").Text()
		d.Failed = message.Get("is_error").True() || message.Get("status").Is("error")
		if parts := d.contentParts(content); slices.ContainsFunc(parts, isResult) {
			return splitResults(drafts, parts), nil
		}
		d.AddContent(content)
	default:
		if parts := d.contentParts(content); slices.ContainsFunc(parts, isResult) {
			return splitResults(drafts, parts), nil
		}
		d.AddContent(content)
	}
	return append(drafts, d), nil
}

// textCall matches a call in OpenHands's convention for models without tools, which the prompt teaches and is plain text.
var textCall = regexp.MustCompile(`(?s)<function=[\w.-]+>.*</function>\s*$`)

// decodeCalls joins a turn that holds calls, as ms-swift and ShareGPT write it, to the reply right before it.
func decodeCalls(drafts []Draft, message jsonval.Object) []Draft {
	if len(drafts) == 0 || drafts[len(drafts)-1].Role != rollout.Assistant {
		drafts = append(drafts, Draft{Message: rollout.Message{Role: rollout.Assistant, Trained: true}})
	}
	reply := &drafts[len(drafts)-1]
	reply.ReadLossFlags(message)
	calls := message.Get("content").Unwrap()
	if calls.Kind() == pyjson.String { // reasoning and words may come first
		turn := Draft{Message: rollout.Message{Role: rollout.Assistant}}
		turn.AddContent(calls)
		turn.SplitReasoning()
		reply.TakeReasoning(&turn)
		if !strings.Contains(turn.Content, "<tool_call>") && textCall.MatchString(turn.Content) {
			reply.Content = join(reply.Content, turn.Content)
			reply.mended = reply.mended || turn.mended
			return drafts
		}
		if turn.takeTaggedCalls() && turn.ToolCalls != nil {
			reply.Content = join(reply.Content, turn.Content)
			reply.TakeCalls(&turn)
			return drafts
		}
		calls = jsonval.Value(pyjson.Quote(turn.Content))
	}
	reply.AddCalls(calls)
	return drafts
}

func isResult(part jsonval.Object) bool { return part.Get("type").Is("tool_result") }

// splitResults puts the results first, since they answer the reply before them.
func splitResults(drafts []Draft, parts []jsonval.Object) []Draft {
	user := Draft{Message: rollout.Message{Role: rollout.User}}
	for _, part := range parts {
		if !isResult(part) {
			user.addPart(part)
			continue
		}
		result := Draft{Message: rollout.Message{
			Role:       rollout.Tool,
			ToolCallID: part.First("tool_use_id", "tool_call_id").Text(),
			Failed:     part.Get("is_error").True(),
		}}
		result.AddContent(part.Get("content"))
		drafts = append(drafts, result)
	}
	if cmp.Or(user.Content, user.Unsupported) != "" {
		drafts = append(drafts, user)
	}
	return drafts
}
