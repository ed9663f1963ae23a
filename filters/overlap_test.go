package filters

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/rollout"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

const overlapQuestion = "Which glacier retreated furthest between the Svalbard surveys?"

const overlapSolution = "def retreat(fronts):\n    first, last = fronts.iloc[0], fronts.iloc[-1]\n    return (first - last).idxmax()"

func overlapEnv(t *testing.T, against []string, verdicts string) *pipeline.Env {
	t.Helper()
	catalog := func(name string, list ...tasks.Task) *tasks.Catalog { return &tasks.Catalog{Name: name, Tasks: list} }
	splits, err := tasks.NewSplits(
		catalog("train",
			tasks.Task{Name: "plain", BackingDatasets: []string{"bo/loans"}},
			tasks.Task{Name: "copy", BackingDatasets: []string{"bo/ice"}, Files: []string{"svalbard_glaciers.csv"}}),
		catalog("eval", tasks.Task{Name: "e", BackingDatasets: []string{"al/other"}}),
		catalog("test", tasks.Task{Name: "t", BackingDatasets: []string{"al/polar"}, Question: overlapQuestion, Solution: overlapSolution, Files: []string{"svalbard_glaciers.csv"}}))
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "aliases.csv")
	if err := os.WriteFile(path, []byte("heldout_dataset,train_dataset,label\nx/a,x/b,\n"+verdicts), 0o600); err != nil {
		t.Fatal(err)
	}
	aliases, err := tasks.ReadAliases(path)
	if err != nil {
		t.Fatal(err)
	}
	holdout, err := tasks.NewHoldout(splits, tasks.Rule{Against: against, Aliases: aliases})
	if err != nil {
		t.Fatal(err)
	}
	return &pipeline.Env{Splits: splits, Holdout: holdout}
}

func TestOverlap(t *testing.T) {
	all := *Overlap().Defaults().(*overlapOptions)
	reply := func(m rollout.Message) rollout.Message { m.Role = rollout.Assistant; return m }
	paraphrase := rollout.Message{Role: rollout.User, Content: "Between surveys of Svalbard, name the glacier with the furthest retreat."}
	clean := reply(rollout.Message{Content: "Done."})
	for _, c := range []struct {
		name, task string
		message    rollout.Message
		options    overlapOptions
		against    []string
		verdicts   string
		want       string
	}{
		{name: "clean", task: "plain", message: clean, options: all},
		{name: "prompt", task: "plain", message: rollout.Message{Role: rollout.User, Content: overlapQuestion}, options: all, want: `heldout_text: the question of the test task "t" appears word for word in the prompt (conversation 1, message 0)`},
		{name: "reasoning", task: "plain", message: reply(rollout.Message{Reasoning: overlapQuestion}), options: all, want: "in the reasoning"},
		{name: "arguments", task: "plain", message: reply(rollout.Message{ToolCalls: []rollout.ToolCall{{Arguments: `{"q":"` + overlapQuestion + `"}`}}}), options: all, want: "in the tool arguments"},
		{name: "tool name", task: "plain", message: reply(rollout.Message{ToolCalls: []rollout.ToolCall{{Name: overlapQuestion}}}), options: all, want: "in the name or id"},
		{name: "tool output", task: "plain", message: rollout.Message{Role: rollout.Tool, Content: overlapQuestion}, options: all, want: "in the tool output"},
		{name: "solution", task: "plain", message: reply(rollout.Message{Content: overlapSolution}), options: all, want: `heldout_solution: the solution of the test task "t"`},
		{name: "solution off", task: "plain", message: reply(rollout.Message{Content: overlapSolution}), options: overlapOptions{Text: true}},
		{name: "paraphrase", task: "plain", message: paraphrase, options: all},
		{name: "paraphrase, on request", task: "plain", message: paraphrase, options: overlapOptions{Similar: true}, want: "heldout_similar: the question"},
		{name: "text off", task: "plain", message: reply(rollout.Message{Content: overlapQuestion}), options: overlapOptions{Alias: true}},
		{name: "split not in against", task: "copy", message: reply(rollout.Message{Content: overlapQuestion}), options: all, against: []string{"eval"}},
		{name: "alias", task: "copy", message: clean, options: all, want: `heldout_alias: "bo/ice" seems to be "al/polar"`},
		{name: "alias dismissed", task: "copy", message: clean, options: all, verdicts: "al/polar,bo/ice,different\n"},
		{name: "alias off", task: "copy", message: clean, options: overlapOptions{Text: true}},
		{name: "alias too weak", task: "copy", message: clean, options: overlapOptions{Text: true, Alias: true, MinConfidence: 0.9}},
	} {
		stage, err := newOverlap(t.Context(), overlapEnv(t, c.against, c.verdicts), c.options)
		if err != nil {
			t.Fatal(err)
		}
		r := &rollout.Rollout{TaskName: c.task}
		r.SetConversations([]*rollout.Conversation{{Messages: []rollout.Message{clean}}, {Subagent: true, Messages: []rollout.Message{c.message}}})
		err = stage.Apply(t.Context(), r)
		drop, dropped := errors.AsType[*pipeline.Drop](err)
		if asWanted := (err == nil && c.want == "") || (dropped && c.want != "" && strings.Contains(drop.Error(), c.want)); !asWanted {
			t.Errorf("%s: got %v, want %q", c.name, err, c.want)
		}
	}
}

func TestOverlapSaysWhatItChecked(t *testing.T) {
	env := overlapEnv(t, nil, "")
	if _, err := newOverlap(t.Context(), env, overlapOptions{Text: true, Solution: true, Alias: true}); err != nil {
		t.Fatal(err)
	}
	want := "Every message was searched for the questions of 1 of 1 test tasks. Text was not checked against eval, for want of questions. " +
		"Every message was searched for the solutions of 1 held-out task. " +
		"Suspected aliases, in 1 pair of datasets, touch 1 train, 0 eval, 1 test tasks; rollouts on those training datasets are dropped."
	if got := env.Checks[0].Summary; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
