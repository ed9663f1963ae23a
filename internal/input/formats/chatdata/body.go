package chatdata

import (
	"cmp"
	"slices"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/input/format"
	"github.com/rollsift/rollsift/internal/input/transcript"
)

// A body is where a record keeps its conversation: its messages, then a prompt, then a completion. Any may be absent.
type body struct {
	messages, prompt, completion jsonval.Value
	// history is Alpaca's list of earlier rounds.
	history jsonval.Value
	tools   jsonval.Value
	// judged is true for preference data, which vouches only for the replies to the last user message.
	judged bool
	// paired is true if the completion is the chosen side of a pair.
	paired bool
	// unused, unless it is nil, are the keys of an Alpaca record that another key took the place of.
	unused []string
}

// bodyOf finds the conversation where the input's fields say, or under its usual keys.
func bodyOf(f *format.File, rec *format.Record) body {
	top := format.Top(rec)
	b := body{messages: transcript.Messages(rec), tools: transcript.Tools(top)}
	chosen := chosenOf(top)
	if request := top.Get("input"); chosen != "" && b.messages == "" && request.Kind() == pyjson.Object { // OpenAI's pairs
		b.messages, b.tools = request.Get("messages"), cmp.Or(b.tools, request.Get("tools"))
	}
	if b.messages == "" && top.Has("prompt") {
		b.prompt, b.completion = top.Get("prompt"), top.Get("completion")
	}
	if isAlpaca(f, rec) {
		b.readAlpaca(top)
	}
	fields := &f.Input.Fields
	if fields.Messages != "" {
		b = body{tools: b.tools}
		if list := jsonval.Value(rec.Get(fields.Messages)).Unwrap(); list.Kind() == pyjson.Array {
			b.messages = list
		}
	}
	if fields.Prompt != "" {
		b.messages, b.prompt, b.completion = "", jsonval.Value(rec.Get(fields.Prompt)), cmp.Or(b.completion, top.Get("completion"))
	}
	switch {
	case fields.Completion != "":
		if b.completion = jsonval.Value(rec.Get(fields.Completion)); b.completion == "" {
			return body{}
		}
	case chosen != "" && (fields.Messages == "" || b.messages != "" && !endsOnReply(b.messages)):
		b.choose(chosen)
	}
	if fields.Tools != "" { // the reader of inputs supplies them
		b.tools = ""
	}
	b.judged = b.judged || top.First("rejected_response", "rejected_messages") != "" // ms-swift's pairs
	return b
}

func (b *body) found() bool { return b.messages != "" || (b.prompt != "" && b.completion != "") }

// addTo adds the conversation to a transcript. trained is the record's list of flags for its messages, if any.
func (b *body) addTo(t *transcript.Chat, trained jsonval.Value) error {
	if err := b.addHistory(t); err != nil {
		return err
	}
	if b.messages != "" {
		var flags []jsonval.Value
		if trained != "" {
			flags = slices.Collect(trained.Elements())
		}
		if err := t.AddAll(b.messages, flags); err != nil {
			return err
		}
		if b.paired && endsOnReply(b.messages) {
			return errTwoReplies
		}
	}
	if err := t.AddExchange(b.prompt, b.completion); err != nil {
		return err
	}
	if b.judged {
		t.TrainLastRound()
	}
	return nil
}
