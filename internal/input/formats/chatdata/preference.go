package chatdata

import (
	"errors"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/input/chat"
	"github.com/rollsift/rollsift/internal/input/format"
	"github.com/rollsift/rollsift/internal/input/transcript"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// preferencePairs are the names that trainers give the better and the worse reply.
var preferencePairs = [][2]string{
	{"chosen", "rejected"},
	{"chosen_messages", "rejected_messages"},
	{"chosen_response", "rejected_response"},
	{"preferred_output", "non_preferred_output"},
}

// chosenOf returns the better side of a preference pair, or "" if the record is none.
func chosenOf(top jsonval.Object) jsonval.Value {
	for _, pair := range preferencePairs {
		if chosen := top.Get(pair[0]); chosen.Kind() >= pyjson.String && top.Has(pair[1]) {
			return chosen
		}
	}
	return ""
}

// isBarePair recognises a preference pair that has no messages or completion beside it.
func isBarePair(f *format.File, rec *format.Record) bool {
	return chosenOf(format.Top(rec)) != "" && transcript.Messages(rec) == "" && !rec.Has("completion") && new(bodyOf(f, rec)).found()
}

// choose makes the better side of a pair the record's reply.
func (b *body) choose(chosen jsonval.Value) {
	b.judged = true
	if chosen.Kind() == pyjson.Object {
		chosen = "[" + chosen + "]"
	}
	if list := chosen.Unwrap(); transcript.IsMessageList(list) && slices.ContainsFunc(slices.Collect(list.Elements()), isUserTurn) {
		b.messages, b.prompt, b.completion = list, "", "" // it repeats the prompt
		return
	}
	b.completion, b.paired = chosen, true
}

func isUserTurn(message jsonval.Value) bool {
	role := message.Object().First("role", "from")
	return role.Is("user") || role.Is("human")
}

func endsOnReply(messages jsonval.Value) bool {
	var last jsonval.Value
	for message := range messages.Elements() {
		last = message
	}
	role, _ := chat.Role(last.Unwrap().Object().First("role", "from").Text())
	return role == rollout.Assistant
}

var errTwoReplies = errors.New("the messages end on a reply, and the chosen reply would follow it; set fields.messages to the list to train on")

// readLabel takes KTO's verdict on the last reply for the reward of a record that has no other.
func (b *body) readLabel(in *format.Input, r *rollout.Rollout, top jsonval.Object) {
	if in.Fields.Reward == "label" || in.Fields.Reward == "kto_tag" {
		b.judged = true
		return
	}
	if r.Reward != nil || len(r.Rewards) > 0 {
		return // beside a reward, a label is the answer key
	}
	label := top.First("kto_tag", "label")
	word, score := strings.ToLower(strings.Trim(string(label), `"`)), label.Score()
	switch {
	case word == "true", word == "false", top.First("kto_tag").Score() != nil:
		r.Reward, b.judged = score, true
	case in.Fields.Reward != "" || in.Rewards != "":
	case score != nil && *score <= 0, word == "undesirable", word == "rejected":
		format.AddFault(r, rollout.UnreadField, `"label" is %.20s, which could be a class label or mark the reply as bad; if it grades the reply, set fields.reward`, word)
	}
}
