package input_test

import (
	"slices"
	"testing"

	"github.com/rollsift/rollsift/internal/input"
	. "github.com/rollsift/rollsift/internal/input/formattest"
	"github.com/rollsift/rollsift/internal/input/unread"
)

const (
	ask    = `{"role": "user", "content": "Q"}`
	answer = `{"role": "assistant", "content": "A"}`
)

func TestFieldsThatCouldChangeTrainingAreFaults(t *testing.T) {
	reply := func(more string) string { return `"messages": [` + ask + `, {"role": "assistant", ` + more + `}]` }
	both := `"messages": [` + ask + `, ` + answer + `]`
	const flag, last = " may be a loss flag", " may be the reply to the last message"
	const disowned = " may be a sign that the reply is not the model's own answer"
	const lost = " may be the text of a message that is otherwise empty"
	for members, want := range map[string]string{
		reply(`"content": "A", "mask": true`):                                         `the unrecognized field "messages.#.mask"` + flag,
		reply(`"content": "A", "computeLoss": "no"`):                                  `the unrecognized field "messages.#.computeLoss"` + flag,
		reply(`"content": "A", "sample-weight": 0`):                                   `the unrecognized field "messages.#.sample-weight"` + flag,
		reply(`"content": [{"ignore": true, "type": "text", "text": "A"}]`):           `the unrecognized field "messages.#.content.#.ignore"` + flag,
		reply(`"tool_calls": ["{\"name\": \"f\", \"no_loss\": 1}"]`):                  `the unrecognized field "messages.#.tool_calls.#.no_loss"` + flag,
		reply(`"content": "A", "toolCalls": [{"name": "f"}]`):                         `the unrecognized field "messages.#.toolCalls" may be tool calls`,
		reply(`"content": null, "body": "A"`):                                         `the unrecognized field "messages.#.body" may be the text of a message that is otherwise empty`,
		both + `, "loss_mask": [0, 0]`:                                                `the unrecognized field "loss_mask"` + flag,
		both + `, "trainable": false`:                                                 `the unrecognized field "trainable"` + flag,
		`"messages": [` + ask + `, ` + answer + `, ` + ask + `], "model_output": "B"`: `the unrecognized field "model_output"` + last,
		`"messages": [` + ask + `, ` + answer + `, ` + ask + `], "completion": "B"`:   `the unrecognized field "completion"` + last,

		reply(`"content": "A", "additional_kwargs": {"tool_calls": [{"name": "f"}]}`):                    `the unrecognized field "messages.#.additional_kwargs" may be tool calls`,
		reply(`"content": "A", "tool_calls": [], "kwargs": {"function_call": {"name": "f"}}`):            `the unrecognized field "messages.#.kwargs" may be tool calls`,
		reply(`"content": "A", "actions": [{"tool": "f"}]`):                                              `the unrecognized field "messages.#.actions" may be tool calls`,
		reply(`"additional_kwargs": {"tool_calls": [{"name": "f"}]}, "tool_calls": [{"name": "f"}]`):     "",
		reply(`"content": [{"type": "tool_use", "name": "f", "input": {}}], "actions": ["f"]`):           "",
		reply(`"content": "A", "additional_kwargs": {"refusal": null, "tool_calls": []}, "actions": []`): "",
		`"messages": [{"role": "user", "content": "Q", "actions": ["left"]}, ` + answer + `]`:            "",

		reply(`"content": "A", "noloss": true`):                                                   `the unrecognized field "messages.#.noloss"` + flag,
		reply(`"content": "A", "metadata": {"weight": 0}`):                                        `the unrecognized field "messages.#.metadata"` + flag,
		reply(`"content": "A", "is_demo": true`):                                                  `the unrecognized field "messages.#.is_demo"` + disowned,
		reply(`"content": "A", "generated": false`):                                               `the unrecognized field "messages.#.generated"` + disowned,
		reply(`"content": "A", "channel": "analysis"`):                                            `the unrecognized field "messages.#.channel"` + disowned,
		reply(`"content": "A", "function_calls": "f(a=1)"`):                                       `the unrecognized field "messages.#.function_calls" may be tool calls`,
		reply(`"tool_calls": [{"function": {"name": "f", "mask": 1}}]`):                           `the unrecognized field "messages.#.tool_calls.#.function.mask"` + flag,
		reply(`"tool_calls": [{"name": "f", "params": {"a": 1}}]`):                                `the unrecognized field "messages.#.tool_calls.#.params"` + lost,
		reply(`"content": [{"type": "output_text", "body": "A"}]`):                                `the unrecognized field "messages.#.content.#.body"` + lost,
		`"conversations": [{"from": "gpt", "value": [{"type": "text", "text": "A", "mask": 1}]}]`: `the unrecognized field "conversations.#.value.#.mask"` + flag,
		both + `, "weight": 0`:                                                                    `the unrecognized field "weight"` + flag,
		both + `, "weights": [1, 0]`:                                                              `the unrecognized field "weights"` + flag,
		both + `, "skip_training": true`:                                                          `the unrecognized field "skip_training"` + flag,
		both + `, "exclude": true`:                                                                `the unrecognized field "exclude"` + flag,
		both + `, "loss_scale": "last_round"`:                                                     `the unrecognized field "loss_scale"` + flag,
		both + `, "metadata": {"trainable": false}`:                                               `the unrecognized field "metadata.trainable"` + flag,
		both + `, "trained": false`:                                                               `"trained" is not a list with a flag for each message, and may be a loss flag`,
		`"messages": [` + ask + `, ` + answer + `, ` + ask + `], "generated_text": "B"`:           `the unrecognized field "generated_text"` + last,

		`"messages": [{"role": "user", "content": "Q", "synthetic": true}, ` + answer + `]`:                             "",
		reply(`"content": "A", "channel": "final", "generated": true, "metadata": {"loss": 0.3, "label": 0}`):           "",
		reply(`"tool_calls": [{"name": "f", "partial_args": "{}"}]`):                                                    "",
		both + `, "weight": 0.5, "weights": [1, 1], "train_step": 0, "loss": 0, "skip": false, "loss_scale": "default"`: "",

		reply(`"content": [{"kind": "words", "words": "A"}]`):                             "message 1 holds a content part of unknown shape, with the keys kind, words",
		reply(`"content": {"content_type": "text", "parts": ["A"]}`):                      "message 1 holds a content part of unknown shape, with the keys content_type, parts",
		`"messages": [{"role": "user", "content": [{"text": "Q"}, {"inline_data": {}}]}]`: "message 0 holds a content part of unknown shape, with the keys inline_data",

		reply(`"content": "A", "mask": null, "label": "greeting", "body": "A", "constraint": 1`): "",
		both + `, "loss": 0.3, "trainable": true, "attention_mask": [1, 1], "model_output": "B"`: "",
		`"messages": [` + ask + `, ` + answer + `, ` + ask + `], "model_output": "A"`:            "",
		`"messages": [` + ask + `, {"role": "tool", "content": [{"type": "row", "loss": 0.3}]}]`: "",
	} {
		for _, name := range []string{"a.json", "a.jsonl"} {
			l, got := LoadOne(t, name, "{"+members+"}"), ""
			for _, fault := range slices.Concat(l.Faults, l.Decoded[0].Faults) {
				got += fault.Detail
			}
			Same(t, name+" "+members, got, want)
		}
	}
}

func TestAnInputsFieldsCountAsRead(t *testing.T) {
	dir := WriteTree(t, map[string]string{"a.jsonl": question(`,"grader":{"ok":true,"why":"words"},"uid":"u","uids":["u"]`)})
	Same(t, "without fields", LoadInputs(t, input.Input{Path: dir}).Unread(), []string{"grader", "uid", "uids"})
	got := LoadInputs(t, input.Input{Path: dir, Fields: input.Fields{Reward: "grader.ok", TaskName: "uid"}})
	Same(t, "with them", got.Unread(), []string{"grader.why", "uids"})
}

func TestUnreadFieldsAreDescribedInOneLine(t *testing.T) {
	counts := []unread.Count{
		{Key: "log", Records: 2, Bytes: 3_400_000}, {Parent: "messages.#.", Key: "score", Records: 1, Bytes: 1500}, {Key: "c", Records: 2, Bytes: 30},
		{Key: "d", Records: 2, Bytes: 20}, {Parent: "info.", Key: "is_correct", Records: 2, Bytes: 8},
	}
	Same(t, "line", input.DescribeUnread(counts), "log (2 rollouts, 3.4 MB), messages.#.score (1 rollout, 1.5 kB), c (2 rollouts, 30 B), "+
		"info.is_correct (2 rollouts, 8 B; fields.reward would read it), and 1 more")
}
