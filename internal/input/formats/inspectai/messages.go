package inspectai

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/input/chat"
	"github.com/rollsift/rollsift/internal/input/format"
	"github.com/rollsift/rollsift/internal/input/transcript"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// warnCallsLeftOut marks a sample in which the model also answered outside its final conversation.
const warnCallsLeftOut = "calls_left_out"

// conversations reads a sample from its model calls where it can, because an agent may edit the
// sample's messages afterwards: react takes out its submit call and pastes the answer in as text.
func conversations(f *format.File, r *rollout.Rollout, sample jsonval.Object, model string) ([]*rollout.Conversation, error) {
	reader := messageReader{attachments: map[string]jsonval.Value{}}
	for _, attachment := range cmp.Or(sample.First("attachments"), sample.Get("transcript", "content")).Object() {
		reader.attachments[attachment.Key] = attachment.Value
	}
	messages := reader.all(slices.Collect(sample.Get("messages").Elements()))
	trained := make([]bool, len(messages))
	for i, message := range messages {
		trained[i] = message.Get("source").Is("generate")
	}
	var tools jsonval.Value
	if calls := modelCalls(sample, model); len(calls) > 0 {
		last := reader.finalCall(r, calls, messages)
		if last < 0 {
			format.AddFault(r, rollout.CaptureFault, "the sample's last reply matches the output of none of its model calls")
		} else {
			messages, trained = reader.asGenerated(r, sample, calls[:last+1], messages)
			tools = reader.tools(calls[last].event.Get("tools"))
			if kept := countTrue(trained); kept < len(calls) {
				r.Warn(fmt.Sprintf("%s: %d of %d replies are not in the final conversation", warnCallsLeftOut, len(calls)-kept, len(calls)))
			}
		}
	}
	t := transcript.NewChat(r)
	for i, message := range messages {
		if err := t.Add(message, trained[i]); err != nil {
			return nil, fmt.Errorf("message %d: %w", i, err)
		}
	}
	return t.Conversations(f, tools, reader.err)
}

func countTrue(flags []bool) (n int) {
	for _, flag := range flags {
		if flag {
			n++
		}
	}
	return n
}

// A messageReader puts Inspect's messages into chat-completions shape.
type messageReader struct {
	attachments map[string]jsonval.Value
	// err is the first reference that led nowhere.
	err error
}

// finalCall returns the position of the call that made the last reply among messages, or -1.
func (m *messageReader) finalCall(r *rollout.Rollout, calls []call, messages []jsonval.Object) int {
	for _, message := range slices.Backward(messages) {
		if !message.Get("role").Is(rollout.Assistant) {
			continue
		}
		for i, c := range slices.Backward(calls) {
			reply := m.one(c.reply)
			if sameReply(reply, message) {
				return i
			}
			if tool := submissionTakenOut(decode(reply), decode(message)); tool != "" {
				r.Attempt.FinalTools = []string{tool}
				return i
			}
		}
		break
	}
	return -1
}

// asGenerated returns the last call's request, reply and results. A reply in the request takes loss
// only if the model gave it at that very position.
func (m *messageReader) asGenerated(r *rollout.Rollout, sample jsonval.Object, calls []call, recorded []jsonval.Object) ([]jsonval.Object, []bool) {
	last := calls[len(calls)-1]
	messages := append(m.all(last.input(sample)), m.one(last.reply))
	if len(messages) != last.inputLength()+1 {
		format.AddFault(r, rollout.CaptureFault, "a model call refers to messages that the log does not hold")
	}
	trained := make([]bool, len(messages))
	for _, c := range calls {
		at := c.inputLength()
		if at < 0 || at >= len(messages) || !sameReply(messages[at], m.one(c.reply)) {
			continue
		}
		cut := c.stopReason == "max_tokens" || c.stopReason == "model_length" || c.stopReason == "content_filter"
		if trained[at] = !cut || at == len(messages)-1; cut && at == len(messages)-1 {
			format.NoteCut(r, "the last reply was stopped by "+c.stopReason)
		}
	}
	for call := range last.reply.Get("tool_calls").Elements() {
		at := slices.IndexFunc(recorded, func(result jsonval.Object) bool { return result.Get("tool_call_id") == call.Get("id") })
		if at < 0 {
			break
		}
		messages, trained = append(messages, recorded[at]), append(trained, false)
	}
	return messages, trained
}

func decode(message jsonval.Object) rollout.Message {
	drafts, err := chat.Decode(nil, message)
	if err != nil || len(drafts) != 1 {
		return rollout.Message{}
	}
	return drafts[0].Message
}

func sameReply(a, b jsonval.Object) bool {
	x, y := decode(a), decode(b)
	return x.Role == rollout.Assistant && y.Role == x.Role && x.Content == y.Content && slices.Equal(x.ToolCalls, y.ToolCalls)
}

// submissionTakenOut returns the tool whose call an agent took out of a reply to make the recorded message, if it did so.
// The tool can have any name, but then the message must end with its argument.
func submissionTakenOut(reply, recorded rollout.Message) string {
	taken := slices.DeleteFunc(reply.ToolCalls, func(c rollout.ToolCall) bool { return slices.Contains(recorded.ToolCalls, c) })
	if len(reply.ToolCalls)-len(taken) != len(recorded.ToolCalls) {
		return ""
	}
	for _, c := range taken {
		pasted := slices.ContainsFunc(jsonval.Value(c.Arguments).Object(), func(argument jsonval.Member) bool {
			answer := argument.Value.Text()
			return answer != "" && strings.HasPrefix(recorded.Content, reply.Content) && strings.HasSuffix(recorded.Content[len(reply.Content):], answer)
		})
		if pasted || chat.Submits(c, nil) {
			return c.Name
		}
	}
	return ""
}

func (m *messageReader) all(items []jsonval.Value) []jsonval.Object {
	messages := make([]jsonval.Object, len(items))
	for i, item := range items {
		messages[i] = m.one(item)
	}
	return messages
}

// one adds members under the names that chat.Decode reads. Of two equal keys, the later counts.
func (m *messageReader) one(item jsonval.Value) jsonval.Object {
	message := m.resolve(item).Object()
	set := func(key string, value jsonval.Value) {
		message = append(message, jsonval.Member{Key: key, Value: value})
	}
	if content := message.Get("content"); content.Kind() == pyjson.Array {
		set("content", mapList(content, readablePart))
	}
	if calls := message.First("tool_calls"); calls != "" {
		set("tool_calls", mapList(calls, flatCall))
	}
	if message.Get("role").Is(rollout.Tool) {
		set("name", message.Get("function"))
		// The model is shown the error in place of the content.
		if failure := message.First("error", "tool_error"); failure != "" {
			set("content", cmp.Or(failure.Get("message"), failure))
			set("is_error", "true")
		}
	}
	return message
}

// mapList converts the items of a list, leaving out those that become empty.
func mapList(list jsonval.Value, convert func(jsonval.Value) string) jsonval.Value {
	var items []string
	for item := range list.Elements() {
		if converted := convert(item); converted != "" {
			items = append(items, converted)
		}
	}
	if items == nil {
		return `""`
	}
	return jsonval.Value("[" + strings.Join(items, ",") + "]")
}

func readablePart(item jsonval.Value) string {
	switch part := item.Object(); {
	case part.Get("type").Is("reasoning") && (part.Get("redacted").True() || part.Get("reasoning").Empty()):
		return "" // encrypted, and its summary is not what the model thought
	case part.Get("type").Is("tool_use"):
		return `{"type":"server_tool_use"}` // the provider ran it inside the reply, which no template can show
	}
	return string(item)
}

func flatCall(item jsonval.Value) string {
	call := item.Object()
	arguments := call.Get("arguments")
	if failure := call.First("parse_error"); failure != "" {
		arguments = jsonval.Value(pyjson.Quote("unparsed: " + failure.Text())) // Inspect keeps {} in place of what was written
	}
	return fmt.Sprintf(`{"id":%s,"name":%s,"arguments":%s}`, cmp.Or(call.Get("id"), "null"), cmp.Or(call.Get("function"), "null"), cmp.Or(arguments, "null"))
}

func (m *messageReader) tools(list jsonval.Value) jsonval.Value {
	return mapList(m.resolve(list), func(item jsonval.Value) string {
		tool := item.Object()
		return fmt.Sprintf(`{"name":%s,"description":%s,"parameters":%s}`,
			cmp.Or(tool.Get("name"), "null"), cmp.Or(tool.Get("description"), `""`), cmp.Or(tool.Get("parameters"), "{}"))
	})
}

// reference matches only a whole string: inside a longer one, the closing quote would be escaped.
var reference = regexp.MustCompile(`[:,\[]\s*"(?:attachment|tc)://(\w+)"`)

func (m *messageReader) resolve(value jsonval.Value) jsonval.Value {
	return jsonval.Value(reference.ReplaceAllStringFunc(string(value), func(match string) string {
		text, found := m.attachments[reference.FindStringSubmatch(match)[1]]
		if !found {
			m.err = cmp.Or(m.err, errors.New("a message refers to an attachment that the sample does not hold"))
			return match
		}
		return match[:1] + string(text)
	}))
}
