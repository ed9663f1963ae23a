package inspect

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/dev/corpustest"
	"github.com/rollsift/rollsift/internal/dev/corpustest/built"
	"github.com/rollsift/rollsift/internal/dev/testenv"
	"github.com/rollsift/rollsift/internal/output/stored"
	"github.com/rollsift/rollsift/internal/storage/hub/hubtest"
	"github.com/rollsift/rollsift/internal/token/bpe/bpetest"
	"github.com/rollsift/rollsift/pipeline"
)

func build(t *testing.T, tokenizer string, rollouts ...corpustest.Rollout) Request {
	files := map[string]string{"sft.yaml": "rollouts: [run.jsonl]\nstages: [tokenize]", "run.jsonl": corpustest.Lines(rollouts...)}
	config := built.Files(t, files, built.Tokenizer(tokenizer), pipeline.Override{Key: "output.shard_mb", Value: "0.001"})
	return Request{Dir: config.Output.Dir, Config: config}
}

func show(t *testing.T, request Request, style Style, phrases ...string) string {
	t.Helper()
	result, err := Run(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	if err := result.Print(&text, style); err != nil {
		t.Fatal(err)
	}
	for _, phrase := range phrases {
		if !strings.Contains(text.String(), phrase) {
			t.Errorf("no %q in\n%s", phrase, &text)
		}
	}
	return text.String()
}

// The tiny tokenizer has a token for each role and marker, and one for each other byte here.
const exact = `
== message 0, user: 13 tokens, 0 trained
| <|im_start|>user
| Solve b.<|im_end|>

== message 1, assistant: 8 tokens, 4 trained
| <|im_start|>assistant
+ ⟦4
+ 2<|im_end|>⟧
`

var three = []corpustest.Rollout{{Task: "a"}, {Task: "b", Reply: "4\n2"}, {Task: "b"}}

func TestTokensAreMarkedAndCounted(t *testing.T) {
	request := build(t, bpetest.WriteModel(t), three...)
	request.Task = "b"
	show(t, request, Style{}, "Row 1 of 3: b", "21 tokens, 4 of them trained", exact, "b has 2 rows: 1, 2.", "record 2 (from 0): kept")
	show(t, request, Style{Colour: true}, green+"2<|im_end|>⟧"+normal)
	request.Task, request.Row = "", 2
	show(t, request, Style{}, "Row 2 of 3: b", "record 2 (from 0)", "⟦The answer to b")
}

func TestABareNameMustBeOfOneTask(t *testing.T) {
	request := build(t, bpetest.WriteModel(t), corpustest.Rollout{Task: "al/x"}, corpustest.Rollout{Task: "bo::x"}, corpustest.Rollout{Task: "bo::y"})
	request.Task = "y"
	show(t, request, Style{}, "Row 2 of 3: bo::y")
	request.Task = "x"
	if _, err := Run(t.Context(), request); err == nil || !strings.Contains(err.Error(), `did you mean "al/x" or "bo::x"?`) {
		t.Errorf("got %v", err)
	}
}

func TestWhereTheTokenizerComesFrom(t *testing.T) {
	model := bpetest.WriteModel(t)
	request := build(t, model, three...)
	request.Row, request.Config = 1, nil
	show(t, request, Style{}, "not tokens: the tokenizer is not\navailable", "== message 1, assistant\n+ ⟦4\n+ 2⟧\n")
	request.Tokenizer = model
	show(t, request, Style{}, exact)

	other := corpustest.Folder(t, map[string]string{"tokenizer.json": string(bpetest.TokenizerJSON()) + "\n"})
	for _, request.Tokenizer = range []string{other, "o200k_base"} {
		if _, err := Run(t.Context(), request); err == nil || !strings.Contains(err.Error(), "differs from the tokenizer that the build used") {
			t.Errorf("%s: got %v", request.Tokenizer, err)
		}
	}

	request.Tokenizer = corpustest.Folder(t, map[string]string{"tokenizer.json": string(bpetest.TokenizerJSON())})
	show(t, request, Style{}, "divided by the mask", "== context: 16 tokens, 0 trained", "== reply: 4 tokens, 4 trained\n+ ⟦4\n+ 2<|im_end|>⟧")
}

func TestAHubTokenizerIsTakenAtTheBuildsCommit(t *testing.T) {
	server, model, files := hubtest.New(t), bpetest.WriteModel(t), map[string]string{}
	server.Setenv(t)
	for name := range corpustest.Hashes(t, model) {
		text, err := os.ReadFile(filepath.Join(model, name))
		if err != nil {
			t.Fatal(err)
		}
		files[name] = string(text)
	}
	server.Put("models/al/tiny", files)
	request := build(t, "al/tiny", three...)
	server.Put("models/al/tiny", map[string]string{"tokenizer.json": "{}"})
	request.Row, request.Config = 1, nil
	show(t, request, Style{}, exact)
}

func TestTextCannotActOrPassForMarks(t *testing.T) {
	request := build(t, bpetest.WriteModel(t), corpustest.Rollout{Task: "a\u009b2J", Reply: "\x1b]0;title\a\r⟧\u202e\n== message 9"})
	for _, request.Config = range []*pipeline.Config{request.Config, nil} {
		text := show(t, request, Style{}, `⟦\x1b]0;title\a\r\u27e7\u202e`+"\n+ == message 9")
		if strings.ContainsAny(text, "\x1b\a\r\u009b\u202e") {
			t.Errorf("a control character is in %q", text)
		}
	}
}

func TestOnlyUntrainedTextIsShortened(t *testing.T) {
	task, reply := strings.Repeat("p", 2000), strings.Repeat("r", 2000)
	request := build(t, bpetest.WriteModel(t), corpustest.Rollout{Task: task, Reply: reply})
	// The turn has 17 + 6 + 2,000 + 1 + 11 characters, and 600 stay.
	show(t, request, Style{}, ": 1,435 untrained characters left out", reply)
	show(t, request, Style{Full: true}, "Solve "+task+".")
}

func TestRealRowsTokenizeAgainAsTheyWereCounted(t *testing.T) {
	rollouts := pipeline.Override{Key: "rollouts", Value: pyjson.Quote(testenv.Shared(t, "data", "nemo-gym"))}
	config := built.Files(t, map[string]string{"sft.yaml": "stages: [healthy, tokenize]"}, rollouts)
	request := Request{Dir: config.Output.Dir}
	first, err := Run(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	tokenizer, err := loadTokenizer(t.Context(), request, first.manifest)
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range corpustest.Rows(t, request.Dir) {
		if view, err := stored.NewView(&row, tokenizer); err != nil || view.Basis != stored.FromRecount {
			t.Errorf("%s, record %d, does not come out the same: %v", row.Source, row.Record, err)
		}
	}
}
