// Package chat turns the many shapes that messages come in into
// rollout.Message, by rules that all readers share. A reader fills one Draft
// per message, with Decode or by hand, and gives them to Assemble.
package chat

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/input/unread"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// The repairs that normalizing can make.
const (
	RepairUnicode         = "bad_unicode"
	RepairInlineReasoning = "inline_reasoning"
	RepairArguments       = "twice_encoded_arguments"
	RepairResultOrder     = "reordered_results"
	// RepairCutReply is for a reply that hit the token limit in mid-conversation.
	// Training it would teach a stop token that the model never wrote.
	RepairCutReply = "cut_reply_untrained"
)

// A Draft is a message with what was noticed while decoding it. Its text never
// shares memory with the JSON that it came from.
type Draft struct {
	rollout.Message
	// Unsupported names content that text cannot hold, such as "an image".
	Unsupported string

	mended, unwrapped, split bool
	// untrained and weighted say what the loss flags held.
	untrained, weighted bool
	// cut is true if the reply hit the token limit.
	cut bool
	// unclearReasoning is true if a think block has several closing tags, and none is plainly its end.
	unclearReasoning bool
	// objectArguments is true if a call's arguments were stored as an object, and not as a string.
	objectArguments bool
}

// Text decodes a string, noting any bad Unicode. Null is empty, and any other
// value becomes its JSON text.
func (d *Draft) Text(v jsonval.Value) string {
	if v.IsNull() {
		return ""
	}
	if v.Kind() == pyjson.String {
		text, replaced := pyjson.Unquote(string(v))
		d.mended = d.mended || replaced > 0
		return text
	}
	text, odd, _ := pyjson.Compact(string(v))
	d.mended = d.mended || odd.Replaced > 0
	return text
}

// AddContent appends a string, a list of typed parts, or any other value as JSON text.
func (d *Draft) AddContent(v jsonval.Value) {
	if v.Kind() == pyjson.String {
		d.Content = join(d.Content, d.Text(v))
		return
	}
	parts := d.contentParts(v)
	if parts == nil && !v.Empty() || v.Kind() == pyjson.Object || (parts == nil && d.Role == rollout.Tool) {
		d.Content = join(d.Content, d.Text(v))
	}
	if parts == nil && d.Role != rollout.Tool {
		d.Unsupported = cmp.Or(d.Unsupported, unknownPart(v))
	}
	for _, part := range parts {
		d.addPart(part)
	}
}

// unknownPart describes content that is made of parts in a shape that we do not know, and is empty
// for any other. The JSON of such parts is an API's, and not what the model saw or wrote.
func unknownPart(content jsonval.Value) string {
	part := content.Object()
	typed := part.Has("type") && part.Has("text") || isPart(part.Get("type").Text(), part)
	if !part.Has("parts") && !typed && !isUntypedText(part) { // any other object is data
		part = nil
	}
	onlyTexts := content.Kind() == pyjson.Array && !content.Empty()
	for item := range content.Elements() {
		onlyTexts = onlyTexts && item.Kind() == pyjson.String
		if object := item.Object(); object != nil && (part == nil || isUntypedText(part) || isPart(part.Get("type").Text(), part)) {
			part = object
		}
	}
	if onlyTexts {
		return "a list of strings, which could be text parts or JSON data"
	}
	if part == nil {
		return ""
	}
	var keys []string
	for _, member := range part {
		keys = append(keys, unread.Field{Member: member}.Path())
	}
	return "a content part of unknown shape, with the keys " + term.Few(keys, 6)
}

// AddReasoning appends a string, or the text of a list of parts, to the reasoning.
func (d *Draft) AddReasoning(v jsonval.Value) {
	switch v.Kind() {
	case pyjson.String:
		d.Reasoning = join(d.Reasoning, d.Text(v))
	case pyjson.Object:
		d.AddReasoning(v.Object().First("text", "thinking", "summary", "content"))
	case pyjson.Array:
		for part := range v.Elements() {
			d.AddReasoning(part)
		}
	default:
	}
}

// join is the one rule for text in several parts: a newline between those that are not empty.
func join(text, more string) string {
	if text == "" || more == "" {
		return cmp.Or(text, more)
	}
	return text + "\n" + more
}

// unsupportedParts names the kinds of part that are not text.
var unsupportedParts = map[string]string{
	"image": "an image", "image_url": "an image", "input_image": "an image", "output_image": "an image",
	"audio": "audio", "audio_url": "audio", "input_audio": "audio", "output_audio": "audio",
	"video": "a video", "video_url": "a video", "input_video": "a video",
	"file": "a file", "input_file": "a file", "document": "a file",
}

var textParts = map[string]bool{
	"text": true, "input_text": true, "output_text": true, "refusal": true, "thinking": true, "reasoning": true,
	"redacted_thinking": true, "tool_use": true, "tool_call": true, "tool_result": true,
}

// contentParts returns nil unless v is a list of parts. A tool may return a list
// of its own objects, even ones with a "type", and those are data.
func (d *Draft) contentParts(v jsonval.Value) []jsonval.Object {
	var parts []jsonval.Object
	known := false
	for item := range v.Elements() {
		part := item.Object()
		if item.Kind() == pyjson.String {
			part = jsonval.Object{{Key: "type", Value: `"text"`}, {Key: "text", Value: item}}
		} else if d.Role != rollout.Tool && isUntypedText(part) {
			part, known = append(part, jsonval.Member{Key: "type", Value: `"text"`}), true
		} else if kind := part.Get("type").Text(); kind == "" {
			return nil
		} else {
			known = known || isPart(kind, part)
		}
		parts = append(parts, part)
	}
	if !known {
		return nil
	}
	return parts
}

// isUntypedText reports whether a part is text with no type, as Bedrock and Gemini write it.
func isUntypedText(part jsonval.Object) bool {
	return part.Get("text").Kind() == pyjson.String && !slices.ContainsFunc(part, func(m jsonval.Member) bool {
		return m.Key != "text" && !m.Value.IsNull() && !IsLossFlag(m.Key)
	})
}

func isPart(kind string, part jsonval.Object) bool {
	switch kind {
	case "text":
		return part.Has("text") || part.Get("value").Kind() == pyjson.String || part.Get("content").Kind() == pyjson.String
	case "file", "document": // also what a listing of files calls its entries
		return part.Has("file") || part.Has("source")
	default:
		return textParts[kind] || unsupportedParts[kind] != ""
	}
}

func (d *Draft) addPart(part jsonval.Object) {
	d.ReadLossFlags(part)
	switch kind := part.Get("type").Text(); kind {
	case "text", "input_text", "output_text", "refusal":
		text := part.First("text", "refusal", "value", "content")
		if value := text.Get("value"); value.Kind() == pyjson.String { // OpenAI's Assistants API
			text = value
		}
		if text.Kind() >= pyjson.Array && d.Role != rollout.Tool {
			d.Unsupported = cmp.Or(d.Unsupported, "a text part whose text is not a string")
		}
		d.Content = join(d.Content, d.Text(text))
	case "thinking", "reasoning":
		d.AddReasoning(part.First("thinking", "reasoning", "text", "summary", "value", "content"))
	case "redacted_thinking": // opaque to every other model
	case "tool_use", "tool_call":
		if call := part.First("value"); call != "" { // LLaMA-Factory's
			d.AddCalls(call)
		} else {
			d.addCallObject(part)
		}
	default:
		d.Unsupported = cmp.Or(d.Unsupported, unsupportedParts[kind], "a part of type "+pyjson.Quote(kind))
	}
}

// AddCall appends a call whose arguments are an object, a string that holds
// one, or empty. Anything else is kept as written and marked Malformed.
func (d *Draft) AddCall(id, name string, arguments jsonval.Value) {
	call := rollout.ToolCall{ID: id, Name: name, Arguments: "{}"}
	if written := d.Text(arguments); strings.TrimSpace(written) != "" {
		compact, odd, err := pyjson.Compact(written)
		twice := err == nil && pyjson.KindOf(compact) == pyjson.String
		if twice {
			compact, odd, err = pyjson.Compact(d.Text(jsonval.Value(compact)))
		}
		if err != nil || pyjson.KindOf(compact) != pyjson.Object || odd.DuplicateKey != "" || odd.Unreadable != "" {
			call.Arguments, call.Malformed = written, true
		} else {
			call.Arguments = compact
			d.unwrapped, d.mended = d.unwrapped || twice, d.mended || odd.Replaced > 0
		}
	}
	d.ToolCalls = append(d.ToolCalls, call)
}

// AddCalls appends a list of calls, or a single one. Each is nested under
// "function" or flat, and may be a string that holds its JSON.
func (d *Draft) AddCalls(v jsonval.Value) {
	switch v = v.Unwrap(); {
	case v.Empty():
	case v.Kind() == pyjson.Array:
		for call := range v.Elements() {
			d.AddCalls(call)
		}
	case v.Kind() == pyjson.Object:
		d.addCallObject(v.Object())
	default:
		d.ToolCalls = append(d.ToolCalls, rollout.ToolCall{Arguments: d.Text(v), Malformed: true})
	}
}

func (d *Draft) addCallObject(call jsonval.Object) {
	d.ReadLossFlags(call)
	id := call.First("call_id", "id", "tool_call_id").Text()
	if function := call.Get("function").Object(); function != nil {
		call = function
		d.ReadLossFlags(call)
	}
	arguments := call.Get("arguments")
	if arguments.IsNull() {
		arguments = call.First("input", "args", "parameters")
	}
	d.objectArguments = d.objectArguments || arguments.Kind() == pyjson.Object
	d.AddCall(id, d.Text(call.First("name", "function_name")), arguments)
}

// NewDraft starts a message with its content.
func NewDraft(role string, content jsonval.Value) Draft {
	d := Draft{Message: rollout.Message{Role: role}}
	d.AddContent(content)
	return d
}

// TakeCalls adds the calls of another draft, which holds more of the same reply.
func (d *Draft) TakeCalls(other *Draft) {
	d.ToolCalls = append(d.ToolCalls, other.ToolCalls...)
	d.mended, d.unwrapped = d.mended || other.mended, d.unwrapped || other.unwrapped
	if other.untrained {
		d.Untrain()
	}
}
