package inspect

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rollsift/rollsift/internal/dev/corpustest"
	"github.com/rollsift/rollsift/internal/dev/corpustest/built"
	"github.com/rollsift/rollsift/internal/guard/secrets/secretstest"
	"github.com/rollsift/rollsift/internal/token/bpe/bpetest"
	"github.com/rollsift/rollsift/pipeline"
)

// chat makes a record whose messages take turns, starting with the user's.
func chat(task string, reward int, turns ...string) string {
	var messages []map[string]string
	for i, text := range turns {
		messages = append(messages, map[string]string{"role": []string{"user", "assistant"}[i%2], "content": text})
	}
	line, _ := json.Marshal(map[string]any{"task_name": task, "reward": reward, "messages": messages})
	return string(line) + "\n"
}

var good = chat("good", 1, "Hello.", "Hi.")

func buildOf(t *testing.T, config, rollouts string, overrides ...pipeline.Override) Request {
	made := built.Files(t, map[string]string{
		"sft.yaml": "rollouts: [run.jsonl]\n" + config, "run.jsonl": good + rollouts,
		"test.csv": "task_name,backing_dataset,question\nt,al/polar," + question + "?\n",
	}, overrides...)
	return Request{Dir: made.Output.Dir, Config: made}
}

func dropped(t *testing.T, request Request, reason string, phrases ...string) (*Drops, string) {
	t.Helper()
	drops, err := Dropped(t.Context(), request, reason, 100)
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	if err := drops.Print(&text, Style{}); err != nil {
		t.Fatal(err)
	}
	for _, phrase := range phrases {
		if !strings.Contains(text.String(), phrase) {
			t.Errorf("no %q in\n%s", phrase, &text)
		}
	}
	return drops, text.String()
}

const question = "Which glacier retreated furthest between the Svalbard surveys of the polar institute"

func TestTheOffenceIsMarkedWhereTheSourceHasIt(t *testing.T) {
	shouted := strings.ToUpper(question)
	rollout := chat("leaky", 1, "Start.", "One.", "Two.", "Three.", "Four.", "I recall: "+shouted+" \x1b[2J", "Six.", "Seven.", "Eight.", "Nine.")
	for _, earlier := range []string{"", "rewrite: {system: Be brief.}, "} { // A new prompt moves every message down.
		request := buildOf(t, "tasks: {test: test.csv}\nstages: ["+earlier+"holdout: {unknown: keep}, overlap]", rollout)
		drops, text := dropped(t, request, "heldout_text",
			"run.jsonl, record 1 (from 0): dropped by overlap", "== message 0, user\n| Start.\n\n: 3 messages left out",
			"== message 5, assistant: at fault\n> I recall: ⟦"+shouted+`⟧ \x1b[2J`)
		if state := drops.Cases[0].SourceState; state != sourceUnchanged || strings.Count(text, ": at fault") != 1 {
			t.Errorf("the source is %s in\n%s", state, text)
		}
	}
}

func TestAnEditedCopyIsMarkedWhole(t *testing.T) {
	edited := strings.Replace(question, "Svalbard", "Greenland", 1)
	request := buildOf(t, "tasks: {test: test.csv}\nstages: [holdout: {unknown: keep}, overlap]", chat("leaky", 1, "Tell me. "+edited+"?", "One."))
	dropped(t, request, "heldout_text", "> Tell me. ⟦"+edited+"⟧?")
}

func TestRolloutsKeptWithAWarningAreShown(t *testing.T) {
	request := buildOf(t, "stages: [healthy, select: {per_task: 1}]", chat("open", 1, "Go.", "Done.", "Thanks.")+chat("open", 1, "Go.", "Over.", "Bye."))
	dropped(t, request, "ends_on_user", "1 case of ends_on_user", "record 1 (from 0): kept\n  warning: ends_on_user", "| Thanks.")
	if _, err := Dropped(t.Context(), request, "ends_on_usr", 1); err == nil || !strings.Contains(err.Error(), "ends_on_user") {
		t.Errorf("with a misspelt warning: %v", err)
	}
}

func TestALongRowIsMarkedWhereItPassesTheLimit(t *testing.T) {
	hundred := strings.Repeat("x", 100) // A token for each letter.
	request := buildOf(t, "stages: [tokenize: {max_tokens: 280}]", chat("long", 1, hundred, hundred, hundred, hundred), built.Tokenizer(bpetest.WriteModel(t)))
	dropped(t, request, "too_long", "== message 2, user: at fault")
}

func TestNoSecretIsShown(t *testing.T) {
	const own, password = "badge-4471-9082", "Vq7mZk29xLp4"
	fakes := secretstest.Fakes(1)
	rollouts := chat("own", 1, "Log in.", "I use "+own+".") +
		chat("copy", 0, "Open postgres://ann:"+password+"@db.internal/x", "The password is "+password+", says "+own)
	for i, fake := range fakes { // Each stands where a long text is shortened, in a rollout that the stage never saw.
		rollouts += chat(fmt.Sprint("t", i), 0, strings.Repeat(". ", 170)+fake.Text+strings.Repeat(" .", 900), "No.")
	}
	request := buildOf(t, `stages: [solved, secrets: {patterns: ['badge-[\d-]+']}]`, rollouts)
	_, shown := dropped(t, request, "secret", "> I use ⟦[REDACTED]⟧.")
	drops, text := dropped(t, request, "unsolved", "The password is [REDACTED], says [REDACTED]")
	asJSON, _ := json.Marshal(drops)
	for _, fake := range append(fakes, secretstest.Fake{Kind: "pattern", Value: own}, secretstest.Fake{Kind: "copy", Value: password}) {
		if strings.Contains(shown+text+string(asJSON), fake.Value[:min(8, len(fake.Value))]) {
			t.Errorf("a secret is shown: %s", fake.Kind)
		}
	}

	request.Config = buildOf(t, "stages: [solved, secrets]", rollouts).Config
	if _, err := Dropped(t.Context(), request, "secret", 1); err == nil || !strings.Contains(err.Error(), "secrets.patterns") {
		t.Errorf("with a config that lacks the pattern: %v", err)
	}
}

func TestASourceThatHasChangedOrGone(t *testing.T) {
	wrong := chat("wrong", 0, "Add 2 and 2.", "Five.")
	request := buildOf(t, "stages: [solved]", wrong)
	path := request.Config.Rollouts[0].Path
	for _, c := range []struct {
		content, state, phrase string
		messages               int
	}{
		{good + wrong, sourceUnchanged, "| Five.", 2},
		{good + strings.Replace(wrong, "Five", "Nine", 1), sourceChanged, "may not be what the stage saw", 2},
		{wrong + good, sourceChanged, "now belongs to another task", 0},
		{good, sourceChanged, "no record at this place", 0},
		{"", sourceMissing, "The source is gone", 0},
	} {
		corpustest.Write(t, filepath.Dir(path), map[string]string{"run.jsonl": c.content})
		if c.content == "" {
			if err := os.Remove(path); err != nil {
				t.Fatal(err)
			}
		}
		drops, text := dropped(t, request, "unsolved", c.phrase, "why: scored 0, below 1")
		if got := drops.Cases[0]; got.SourceState != c.state || len(got.Messages) != c.messages {
			t.Errorf("the source is %s, want %s:\n%s", got.SourceState, c.state, text)
		}
	}
	request.Config = nil
	dropped(t, request, "unsolved", "--config")
}

func TestARecordInALaterPieceOfALargeFile(t *testing.T) {
	filler := chat("filler", 0, strings.Repeat("x", 1<<20), "No.")
	request := buildOf(t, "stages: [solved]", strings.Repeat(filler, 34)+chat("last", 0, "Add 2 and 2.", "Five."))
	request.Task = "last"
	if drops, text := dropped(t, request, "unsolved", "record 35 ", "| Five."); drops.Cases[0].SourceState != sourceUnchanged {
		t.Error(text)
	}
}
