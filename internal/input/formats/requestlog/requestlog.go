// Package requestlog reads logs with a record for each model call: LiteLLM's, OpenHands's, and OpenAI's batch output.
package requestlog

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/input/calllog"
	"github.com/rollsift/rollsift/internal/input/chat"
	"github.com/rollsift/rollsift/internal/input/format"
	"github.com/rollsift/rollsift/internal/input/stitch"
	"github.com/rollsift/rollsift/internal/input/transcript"
	"github.com/rollsift/rollsift/internal/input/unread"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

const name = "request-log"

// Formats returns the format's one entry.
func Formats() []format.Format {
	return []format.Format{format.With(format.Traits{Survey: surveyFolders, Join: joinBatches, Gather: gather}, format.Format{
		Name:    name,
		Summary: "A record for each model call, with its request and response: LiteLLM, OpenHands or OpenAI's batches.",
		Parse:   calllog.Parse,
		Detect: func(f *format.File, rec *format.Record) bool {
			top := format.Top(rec)
			return isCall(top) && (f.Input.Format == name || !isBareResponsesPair(top))
		},
	})}
}

func isCall(top jsonval.Object) bool {
	if isBatchOutput(top) || isBatchInput(top) || isLiteLLM(top) {
		return true
	}
	if !top.Has("response") && (!top.Has("error") || !top.Has("kwargs")) {
		return false
	}
	request := requestOf(settingsOf(top))
	reply, _, known := replyOf(responseOf(top))
	if len(request) == 0 || !known {
		return len(request) > 0 && top.Has("kwargs")
	}
	// Chat data can keep the API's response beside messages that already end in it.
	last, _ := decode(nil, request[len(request)-1])
	for _, piece := range reply {
		if drafts, _ := decode(nil, piece); len(last) > 0 && stitch.SameMessages(drafts, last) {
			return false
		}
	}
	return true
}

// isBareResponsesPair is true for a record of the Responses API that shows no sign of a log, and so is taken for a whole conversation.
func isBareResponsesPair(top jsonval.Object) bool {
	return settingsOf(top).Has("input") && top.First("kwargs", "llm_path", "startTime", "timestamp", "session_id", "trace_id", "custom_id") == ""
}

func isLiteLLM(top jsonval.Object) bool {
	return top.Has("call_type") && top.Has("messages") && top.Has("startTime")
}

func gather(f *format.File, records format.Records) format.Records {
	side := format.StateOf(f).Side
	var inputs *batchInputs
	for rec, err := range records {
		if err == nil {
			if isBatchOutput(format.Top(rec)) {
				inputs, side = readBatchInputs(side, records), nil
			}
			break
		}
	}
	return calllog.Sessions(f, len(side), func(yield func(*calllog.Call, error) bool) {
		for _, path := range side {
			if !yield(readCallFile(f, path)) {
				return
			}
		}
		for rec, err := range records {
			var call *calllog.Call
			if err == nil {
				call, err = readCall(f, rec, inputs)
			}
			if !yield(call, err) {
				return
			}
		}
	})
}

// settingsOf returns the members of a request, from all the places where writers keep some. The record's own win.
func settingsOf(top jsonval.Object) jsonval.Object {
	var members jsonval.Object
	for key := range strings.FieldsSeq(requestKeys) {
		members = append(members, top.Get(key).Unwrap().Object()...)
	}
	return slices.DeleteFunc(append(members, top...), func(m jsonval.Member) bool { return m.Value.Empty() || m.Value == `"{}"` })
}

// requestOf prefers the messages that OpenHands held before it wrote their calls as text.
func requestOf(settings jsonval.Object) []jsonval.Value {
	var request []jsonval.Value
	switch messages := settings.First("raw_messages", "fncall_messages", "messages", "input").Unwrap(); messages.Kind() {
	case pyjson.String:
		request = []jsonval.Value{calllog.Message(rollout.User, messages)}
	case pyjson.Array:
		request = slices.Collect(messages.Elements())
	default:
	}
	if len(request) == 0 {
		return nil
	}
	// LiteLLM has already put the system prompt first.
	if system := settings.First("system", "instructions"); system != "" && request[0].Get("content") != system {
		request = slices.Insert(request, 0, calllog.Message(rollout.System, system))
	}
	return request
}

func responseOf(top jsonval.Object) jsonval.Object {
	response := top.First("fncall_response", "response").Unwrap().Object()
	if response.Has("body") {
		return response.Get("body").Unwrap().Object()
	}
	return response
}

// replyOf reads a response of the Chat Completions, Responses or Messages API.
func replyOf(response jsonval.Object) (reply []jsonval.Value, cut, known bool) {
	for choice := range response.Get("choices").Elements() {
		message := choice.Get("message")
		return []jsonval.Value{message}, chat.HitTokenCap(choice.Object()), message.Kind() == pyjson.Object
	}
	if output := response.Get("output"); output.Kind() == pyjson.Array {
		return slices.Collect(output.Elements()), response.Get("status").Is("incomplete"), true
	}
	if content := response.Get("content"); response.Get("role").Is(rollout.Assistant) && content.Kind() == pyjson.Array {
		return []jsonval.Value{calllog.Message(rollout.Assistant, content)}, chat.HitTokenCap(response), true
	}
	return nil, false, false
}

// decode reads a message, or an item of the Responses API.
func decode(drafts []chat.Draft, message jsonval.Value) ([]chat.Draft, error) {
	item := message.Object()
	switch kind := item.Get("type"); {
	case item.Has("role") || kind.IsNull():
		return chat.Decode(drafts, item)
	case kind.Is("reasoning") && item.Get("content").Empty(): // a summary is not what the model thought
		return drafts, nil
	}
	var items transcript.Items
	err := items.Add(item, true)
	return append(drafts, items.Drafts...), err
}

func readCall(f *format.File, rec *format.Record, inputs *batchInputs) (*calllog.Call, error) {
	top := format.Top(rec)
	settings := settingsOf(top)
	response := responseOf(top)
	call := &calllog.Call{
		Record: rec, Facts: transcript.Facts(f, rec), Decode: decode, Failure: failureOf(top, response),
		Unread:  func() []unread.Field { return format.Unread(rec, fields) },
		Session: cmp.Or(top.Get("session_id").Text(), top.Get("trace_id").Text()),
		Time:    calllog.Time(top.First("startTime", "timestamp")),
	}
	r := call.Facts
	switch {
	case isBatchInput(top):
		return nil, errors.New("the line is a request of a batch, and has no reply; give the batch's output file as well")
	case isBatchOutput(top):
		input, err := inputs.find(top.Get("custom_id").Text())
		if err != nil {
			return nil, err
		}
		settings, r.TaskName = settingsOf(format.Top(input)), cmp.Or(r.TaskName, batchTask(f, top))
		call.Unread = func() []unread.Field { return slices.Concat(format.Unread(rec, fields), format.Unread(input, fields)) }
	}
	noteFacts(f, r, top, settings, response)
	call.Request, call.Tools = requestOf(settings), settings.First("tools", "functions")
	var known bool
	if call.Reply, call.Cut, known = replyOf(response); call.Failure != "" {
		call.Reply = nil
		return call, nil
	}
	switch kind := top.Get("call_type").Text(); {
	case !known && kind != "" && !strings.HasSuffix(kind, "completion"):
		format.AddFault(r, rollout.UnsupportedContent, "the call is of the type %.40q, and has no chat reply", kind)
		call.Request, call.Reply = nil, nil
	case len(call.Request) == 0:
		return nil, errors.New("the record has no messages; the gateway may be set not to store prompts")
	case !known:
		return nil, errors.New("the record has no response in the shape of the Chat Completions, Responses or Messages API")
	case isLiteLLM(top) && slices.ContainsFunc(slices.Concat(call.Request, call.Reply), isRedacted):
		format.AddFault(r, rollout.CaptureFault, "LiteLLM redacted or shortened the messages before it logged them")
	case settings.First("previous_response_id", "conversation") != "" || response.First("previous_response_id") != "":
		format.AddFault(r, rollout.CaptureFault, "the request continues a conversation that the server stored, so the log lacks its history")
	case response.Get("choices").Path("0.finish_reason").Is("content_filter"):
		format.AddFault(r, rollout.CutShort, "the provider's content filter stopped a reply")
	}
	return call, nil
}

func noteFacts(f *format.File, r *rollout.Rollout, top, settings, response jsonval.Object) {
	r.Model, r.Attempt.Sampling = cmp.Or(response.Get("model").Text(), settings.Get("model").Text()), format.SamplingSettings(settings)
	r.Attempt.Session = top.Get("session_id").Text()
	if folder := filepath.Dir(f.Path); r.TaskName == "" && filepath.Base(filepath.Dir(folder)) == "llm_completions" {
		r.TaskName = strings.ToValidUTF8(filepath.Base(folder), "\ufffd") // as OpenHands's evaluations lay them out
	}
	if top.First("raw_messages", "fncall_messages") != "" {
		r.Repair("text_calls_structured")
	}
	if response.Get("choices").Path("1") != "" {
		r.Warn("other_choices_left_out")
	}
}

// failureOf names the kind of error, and never quotes its text, which can hold a key.
func failureOf(top, response jsonval.Object) string {
	status, _ := top.Get("response", "status_code").Int()
	failure := cmp.Or(top.First("error"), response.First("error"))
	if !top.Get("status").Is("failure") && failure == "" && status < 400 {
		return ""
	}
	kind := cmp.Or(top.Get("error_information", "error_class").Text(), failure.Object().First("type", "code").Text(), "an error")
	return format.Brief(kind)
}

func isRedacted(message jsonval.Value) bool {
	return slices.ContainsFunc([]string{`"redacted-by-litellm"`, "(litellm_truncated ", "...truncated by litellm"}, func(mark string) bool {
		return strings.Contains(string(message), mark)
	})
}
