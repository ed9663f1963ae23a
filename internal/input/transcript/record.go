// Package transcript reads what several formats hold: lists of messages in the chat
// shapes, lists of Responses API items, and the facts that chat records share.
package transcript

import (
	"cmp"
	"strings"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/base/textfile"
	"github.com/rollsift/rollsift/internal/input/format"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// IsBareMessage recognises a JSON document that is one conversation's list of messages.
func IsBareMessage(f *format.File, rec *format.Record) bool {
	return !format.StateOf(f).Lines && textfile.Ext(f.Path) != ".parquet" && (rec.Has("role", "content") || rec.Has("role", "parts"))
}

// Messages returns a record's list of messages, or "" if it has none.
func Messages(rec *format.Record) jsonval.Value {
	if rec.Group != nil {
		items := make([]string, len(rec.Group))
		for i, message := range rec.Group {
			items[i] = message.JSON
		}
		return jsonval.Value("[" + strings.Join(items, ",") + "]")
	}
	if list := format.Top(rec).First("messages", "conversations").Unwrap(); list.Kind() == pyjson.Array {
		return list
	}
	// These names are common enough that the first item must show what they hold.
	for _, list := range []jsonval.Value{format.Top(rec).Get("conversation").Unwrap(), format.Top(rec).Get("trajectory").Unwrap(), jsonval.Value(rec.JSON)} {
		if IsMessageList(list) {
			return list
		}
	}
	if list := format.Top(rec).Get("messages"); list.Kind() == pyjson.Array && !rec.Has("completion") {
		return list
	}
	return ""
}

// IsMessageList reports whether a value is a list whose first item is a message.
func IsMessageList(list jsonval.Value) bool {
	for item := range list.Elements() {
		first := item.Object()
		return first.Has("role") || (first.Has("from") && first.Has("value")) || IsGenerated(first) || first.Has("call_id")
	}
	return false
}

var toolKeys = []string{"tools", "functions", "tool_definitions", "tool_defs", "oai_tools"}

// Tools returns a record's tool definitions, or "" if it has none.
func Tools(top jsonval.Object) jsonval.Value {
	if tools := top.First(toolKeys...); tools != "" {
		return tools
	}
	for _, key := range []string{"info", "metadata"} {
		if !top.Has(key) {
			continue
		}
		// These hold anything, so the first item must show that it is a definition.
		tools := top.Get(key).Unwrap().Object().First(toolKeys...)
		for item := range tools.Unwrap().Elements() {
			if item.Unwrap().Object().First("function", "parameters", "input_schema") != "" {
				return tools
			}
			break
		}
	}
	return ""
}

// chatIDKeys are those that a catalog also takes for a task's name, so that the two meet.
var chatIDKeys = []string{"instance_id", "task_id", "problem_id"}

// Facts reads the facts that go by the same names in all chat data. Nothing
// else of a record is read, so its answer key stays behind.
func Facts(f *format.File, rec *format.Record) *rollout.Rollout {
	top, metadata := format.Top(rec), format.Top(rec).Get("metadata").Unwrap().Object()
	r := new(rollout.Rollout)
	if r.TaskName = cmp.Or(top.Get("task_name").Text(), metadata.Get("task_name").Text()); r.TaskName == "" {
		r.TaskName = format.Scoped(f.Run, cmp.Or(top.First(chatIDKeys...).Text(), metadata.First(chatIDKeys...).Text()))
	}
	rewards := top.Get("rewards")
	r.Model, r.Reward, r.Rewards = top.Get("model").Text(), top.Get("reward").Score(), format.NamedRewards(rewards.Unwrap())
	r.Attempt.Sampling = format.SamplingSettings(top)
	for item := range rewards.Elements() {
		if name, score := item.Get("name").Text(), item.Get("value").Score(); name != "" && score != nil {
			r.Rewards = append(r.Rewards, rollout.Reward{Name: name, Value: *score})
		}
	}
	for name := range top.Get("backing_datasets").Elements() {
		format.AddBackingDataset(r, name.Text())
	}
	format.AddBackingDataset(r, top.First("backing_dataset", "kaggle_dataset_name", "repo").Text())
	if exception := top.Get("exception_type"); exception != "" {
		format.NoteException(r, format.Brief(exception.Text()))
	}
	return r
}
