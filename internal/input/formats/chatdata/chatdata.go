// Package chatdata reads chat datasets in the shapes of OpenAI, Anthropic, ShareGPT and Alpaca.
package chatdata

import (
	"cmp"
	"errors"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/input/chat"
	"github.com/rollsift/rollsift/internal/input/format"
	"github.com/rollsift/rollsift/internal/input/transcript"
	"github.com/rollsift/rollsift/pipeline/rollout"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

const (
	openAIName    = "openai"
	anthropicName = "anthropic"
	alpacaName    = "alpaca"
	shareGPTName  = "sharegpt"
)

// Formats returns the shapes of chat data. They share one parser, since datasets mix their features freely.
func Formats() []format.Format {
	const openAISummary = "Chat data: messages in OpenAI's shape, or a prompt and a completion."
	return []format.Format{
		format.With(traits, format.Format{Name: shareGPTName, Summary: "Chat data: conversations of from and value turns.", Parse: parseChat, Detect: func(_ *format.File, rec *format.Record) bool {
			return format.Top(rec).Get("conversations").Unwrap().Kind() == pyjson.Array
		}}),
		format.With(traits, format.Format{Name: anthropicName, Summary: "Chat data: messages with Anthropic's content blocks.", Parse: parseChat, Detect: isAnthropic}),
		format.With(alpacaTraits, format.Format{Name: alpacaName, Summary: "Chat data: an instruction, an input and an output.", Parse: parseChat, Detect: isAlpaca}),
		format.With(pairTraits, format.Format{Name: openAIName, Summary: openAISummary, Parse: parseChat, Detect: isBarePair}),
		format.With(traits, format.Format{Name: openAIName, Summary: openAISummary, Parse: parseChat, Detect: func(f *format.File, rec *format.Record) bool {
			return new(bodyOf(f, rec)).found() && (format.Mapped(&f.Input) || !isAlpaca(f, rec) && !isBarePair(f, rec))
		}}),
		format.With(bareTraits, format.Format{Name: openAIName, Summary: openAISummary, Parse: parseChat, Detect: transcript.IsBareMessage, Group: format.AllAsOne}),
	}
}

func isAnthropic(f *format.File, rec *format.Record) bool {
	messages := format.Top(rec).Get("messages").Unwrap()
	if messages.Kind() != pyjson.Array {
		return false
	}
	for message := range messages.Elements() {
		for block := range message.Get("content").Elements() {
			if kind := block.Get("type"); kind.Is("tool_use") || kind.Is("tool_result") || kind.Is("thinking") {
				return true
			}
		}
	}
	return f.Input.Format == anthropicName
}

func parseChat(f *format.File, rec *format.Record) (*rollout.Rollout, error) {
	b := bodyOf(f, rec)
	if !b.found() && format.Mapped(&f.Input) {
		return nil, errors.New("the record has no conversation at the paths in the input's fields option")
	}
	if !b.found() {
		return nil, errors.New("the record has no list of messages or conversations, and no prompt with a completion")
	}
	format.NotRead(rec, b.unusedKeys()...)
	r := transcript.Facts(f, rec)
	if rec.Has("trial_name", "task", "result") { // a row of `harbor traces export`
		result := format.Top(rec).Get("result")
		r.TaskName = cmp.Or(r.TaskName, format.Top(rec).Get("task").Text())
		if r.Reward = cmp.Or(r.Reward, result.Score()); r.Reward == nil {
			format.NoteException(r, format.Brief(result.Text()))
		}
	}
	if rec.Has("trained") { // a row of our own
		if flags := format.Top(rec).Get("trained"); !flags.IsNull() && flags.Kind() != pyjson.Array && !flags.True() {
			format.AddFault(r, rollout.UnreadField, `"trained" is not a list with a flag for each message, and may be a loss flag`)
		}
		for fault := range format.Top(rec).Get("faults").Elements() {
			if fault.Text() == tasks.HeldOutTask {
				r.Evaluation = true
			} else {
				format.AddFault(r, archivedReason(fault), "the row records the fault %.40q", fault.Text())
			}
		}
	}
	for _, path := range []string{f.Input.Fields.Messages, f.Input.Fields.Prompt, f.Input.Fields.Completion} {
		if path != "" {
			format.InspectAt(f, r, transcript.MessageShape, path, jsonval.Value(rec.Get(path)))
		}
	}
	b.readLabel(&f.Input, r, format.Top(rec))
	if chat.HitTokenCap(format.Top(rec)) {
		format.NoteCut(r, "the last reply hit the token cap")
	}
	format.DecodeLater(r, func() ([]*rollout.Conversation, error) {
		t := reusedChat(f, r)
		err := b.addTo(t, format.Top(rec).Get("trained"))
		if f.Input.Fields.System == "" {
			t.AddSystem(format.Top(rec))
		}
		t.MarkMedia(format.Top(rec))
		return t.Conversations(f, b.tools, err)
	})
	return r, nil
}

// reusedChat starts a conversation of r in the memory of the file's previous one.
func reusedChat(f *format.File, r *rollout.Rollout) *transcript.Chat {
	t, known := format.StateOf(f).Memo.(*transcript.Chat)
	if !known {
		t = new(transcript.Chat)
		format.StateOf(f).Memo = t
	}
	t.Restart(r)
	return t
}

// archivedReason keeps a reason that no stage declares out of the ledger.
func archivedReason(fault jsonval.Value) string {
	for _, reason := range []string{rollout.EnvExcluded, rollout.InfraError, rollout.CutShort, rollout.NoReply, rollout.UnsupportedContent, rollout.UnreadField} {
		if fault.Is(reason) {
			return reason
		}
	}
	return rollout.CaptureFault
}
