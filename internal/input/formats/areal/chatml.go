package areal

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/input/chat"
	"github.com/rollsift/rollsift/internal/input/format"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

const (
	chatMLStart = "<|im_start|>"
	chatMLEnd   = "<|im_end|>"
	chatMLEOS   = "<|endoftext|>"
)

// A chatML is the messages that a ChatML template had rendered.
type chatML struct {
	drafts []chat.Draft
	tools  []string
	// written are the positions of the replies that the row generated, and cut those among them that the model did not end.
	written, cut []int
	// movedText is true if a reply went on after a call.
	movedText bool
}

var (
	// chatMLPreamble allows for a BOS token.
	chatMLPreamble = regexp.MustCompile(`^(?:<[^<>\s]{1,40}>)?\s*$`)
	// chatMLPrefill is what templates write after a reply's header, before the model does.
	chatMLPrefill = regexp.MustCompile(`^\s*(?:<think>\s*(?:</think>\s*)?)?$`)
)

// parseChatML recovers messages. The model wrote a reply if one of the generated ranges, which are in order, covers it.
func parseChatML(text string, generated [][2]int, cache *chat.Cache) (*chatML, *rollout.Fault) {
	unsupported := func(format string, args ...any) (*chatML, *rollout.Fault) {
		return nil, new(rollout.Faultf(rollout.UnsupportedContent, format, args...))
	}
	preamble, rest, more := strings.Cut(text, chatMLStart)
	if !more || !chatMLPreamble.MatchString(preamble) {
		return unsupported("the text is not ChatML, and messages can be recovered only from ChatML; it starts with %.24q", text)
	}
	if strings.Contains(text, "<|vision_start|>") {
		return unsupported("the text has a placeholder for an image or a video")
	}
	c := &chatML{}
	for n := 0; more; n++ {
		start := len(text) - len(rest)
		var turn string
		turn, rest, more = strings.Cut(rest, chatMLStart)
		role, body, headed := strings.Cut(turn, "\n")
		body, tail, closed := strings.Cut(body, chatMLEnd)
		if !closed {
			body, closed = strings.CutSuffix(body, chatMLEOS)
		}
		if !headed || (!closed && (more || role != rollout.Assistant)) || format.TrimBlank(strings.ReplaceAll(tail, chatMLEOS, "")) != "" {
			return unsupported("turn %d is not plain ChatML, or a message contains a turn marker as text", n)
		}
		bodyStart := start + len(role) + 1
		for ; len(generated) > 0 && generated[0][0] < start+len(turn); generated = generated[1:] {
			from, to := generated[0][0], generated[0][1]
			whole := role == rollout.Assistant && from >= bodyStart-1 && to >= bodyStart+len(body) && to <= start+len(turn) &&
				chatMLPrefill.MatchString(text[bodyStart:max(from, bodyStart)])
			if !whole {
				return nil, new(rollout.Faultf(rollout.CaptureFault,
					"the generated text is not a whole reply at turn %d; a row of several turns needs segments, which older dumps lack", n))
			}
			c.written = append(c.written, len(c.drafts))
			if to == bodyStart+len(body) { // any end token after it is the one that AReaL appends to go on
				c.cut = append(c.cut, len(c.drafts))
			}
		}
		if err := c.add(role, body, cache); err != nil {
			return unsupported("turn %d: %v", n, err)
		}
	}
	return c, nil
}

func (c *chatML) add(role, body string, cache *chat.Cache) (err error) {
	const opener, closer = "<tool_response>", "</tool_response>"
	message := func(role, content string) {
		c.drafts = append(c.drafts, chat.Draft{Message: rollout.Message{Role: role, Content: content}})
	}
	switch role {
	case rollout.System, rollout.Developer:
		if len(c.drafts) == 0 {
			if body, c.tools, err = cutChatMLTools(body, cache); err != nil || (body == "" && c.tools != nil) {
				return err
			}
		}
		message(role, body)
	case rollout.User, rollout.Tool:
		results, opened := strings.CutPrefix(format.TrimBlank(body), opener)
		results, closed := strings.CutSuffix(results, closer)
		// With no call before it, the wrapper is a harness's own text.
		if !opened || !closed || (role == rollout.User && !c.awaitsResult()) {
			message(role, body)
			break
		}
		for result := range strings.SplitSeq(results, closer+"\n"+opener) {
			message(rollout.Tool, trimLine(result))
		}
	case rollout.Assistant:
		c.addReply(body)
	default:
		return errors.New("its role is not a ChatML role")
	}
	return nil
}

func (c *chatML) awaitsResult() bool {
	n := len(c.drafts)
	return n > 0 && (len(c.drafts[n-1].ToolCalls) > 0 || c.drafts[n-1].Role == rollout.Tool)
}

// trimLine takes off the one newline that a template puts on each side of a value.
func trimLine(text string) string { return strings.TrimSuffix(strings.TrimPrefix(text, "\n"), "\n") }

func (c *chatML) addReply(body string) {
	const opener, closer = "<tool_call>", "</tool_call>"
	// The tags are the template's own, so taking them off is no repair.
	thought := chat.Draft{Message: rollout.Message{Role: rollout.Assistant, Content: body, Trained: true}}
	thought.SplitReasoning()
	d := chat.Draft{Message: thought.Message}
	content, rest, more := strings.Cut(d.Content, opener)
	if more {
		d.Content = strings.TrimRight(content, "\n")
	}
	for more {
		call, after, closed := strings.Cut(rest, closer)
		if call = format.TrimBlank(call); !closed || !c.addCall(&d, call) {
			d.ToolCalls = append(d.ToolCalls, rollout.ToolCall{Arguments: call, Malformed: true})
		}
		if content, rest, more = strings.Cut(after, opener); format.TrimBlank(content) != "" {
			d.Content, c.movedText = format.TrimBlank(d.Content+"\n"+format.TrimBlank(content)), true
		}
	}
	c.drafts = append(c.drafts, d)
}

// addCall reads a call written as JSON or as XML, and reports whether it is either.
func (c *chatML) addCall(d *chat.Draft, call string) bool {
	if pyjson.KindOf(call) == pyjson.Object && pyjson.Validate(call) == nil {
		d.AddCalls(jsonval.Value(call))
		return true
	}
	call, opened := strings.CutPrefix(call, "<function=")
	call, closed := strings.CutSuffix(call, "</function>")
	name, rest, named := strings.Cut(call, ">")
	if !opened || !closed || !named {
		return false
	}
	var properties jsonval.Object
	if i := slices.IndexFunc(c.tools, func(tool string) bool { return jsonval.Value(tool).Get("function", "name").Is(name) }); i >= 0 {
		properties = jsonval.Value(c.tools[i]).Get("function", "parameters", "properties").Object()
	}
	var members []string
	for rest = format.TrimBlank(rest); rest != ""; rest = format.TrimBlank(rest) {
		var parameter string
		if parameter, rest, closed = strings.Cut(rest, "</parameter>"); !closed {
			return false
		}
		parameter, opened = strings.CutPrefix(parameter, "<parameter=")
		key, value, named := strings.Cut(parameter, ">")
		if !opened || !named {
			return false
		}
		members = append(members, pyjson.Quote(key)+":"+typedParameter(trimLine(value), properties.Get(key).Object()))
	}
	d.AddCall("", name, jsonval.Value("{"+strings.Join(members, ",")+"}"))
	return true
}

// chatMLUnfinished reports whether a completion stops in mid-reply, or on a call that does not submit.
func chatMLUnfinished(completion string) bool {
	if i := strings.LastIndex(completion, chatMLStart); i >= 0 {
		_, completion, _ = strings.Cut(completion[i:], "\n")
	}
	body, _, closed := strings.Cut(completion, chatMLEnd)
	var c chatML
	c.addReply(body)
	return (!closed && !strings.HasSuffix(body, chatMLEOS)) || chat.LeavesWorkOpen(c.drafts[0].ToolCalls)
}
