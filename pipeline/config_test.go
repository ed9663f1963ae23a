package pipeline_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"github.com/rollsift/rollsift/internal/dev/corpustest"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/builtin"
)

func TestConfigFaults(t *testing.T) {
	bomb := "a: &a [x, x, x, x, x, x, x, x, x]\n"
	for name := 'b'; name <= 'k'; name++ {
		bomb += string(name) + ": &" + string(name) + " [" + strings.Repeat("*"+string(name-1)+", ", 8) + "x]\n"
	}
	for text, want := range map[string]string{
		"":                       "sft.yaml: rollouts lists nothing",
		"- solved":               "sft.yaml:1: a config must be a mapping",
		"rollouts: a\n\tb: c":    "sft.yaml:2: not valid YAML",
		"rollouts: a\n---\nb: c": "sft.yaml:2: a second YAML document",
		bomb:                     "past the limit of 200000 values",
		"rollouts: &a [*a]":      "past the limit",

		"rollouts: a\nstages:\n- where: ! (n_turns > 3)":     "sft.yaml:3: YAML reads a leading !",
		"rollouts: a\ntasks: {test: !env TEST}":              "sft.yaml:2: YAML reads a leading !",
		"rollouts: a\ntasks: {<<: heldout}":                  "sft.yaml:2: << must be followed by a mapping",
		"tasks:\n  a:\u00a0b\n  c: d":                        "sft.yaml:2: not valid YAML: a no-break space",
		"rollouts: a\noutput: {shard_mb: 1e300}":             "sft.yaml:2: output.shard_mb is in megabytes",
		"rollouts: a\noutput: {validation: 2.5}":             "sft.yaml:2: output.validation must be a number of rows",
		"rollouts: a\nrollouts: b":                           `sft.yaml:2: "rollouts" is already set on line 1`,
		"rollouts: https://example.org/a":                    "sft.yaml:1: \"https://example.org/a\" is a URL",
		"rollouts: [{format: openenv}]":                      "sft.yaml:1: rollouts entry 1 needs a path",
		"rollouts: a\ntasks: {Train: t.csv}":                 `sft.yaml:2: the split "Train" would be held out`,
		"rollouts: a\ntasks:\n  test:":                       `sft.yaml:3: split "test" needs the path`,
		"rollouts: a\nstages: solved":                        "sft.yaml:2: stages must be a list",
		"rollouts: a\nstages:\n- select:\n  per_task: 2":     `sft.yaml:4: "per_task" has the same indentation as "select"`,
		"rollouts: a\nstages: [solved, solved]":              `sft.yaml:2: stage "solved" is listed twice`,
		"rollouts: a\nstages: [tokenize, secrets]":           `sft.yaml:2: stage "secrets" changes messages, so it must come before "tokenize"`,
		"rollouts: a\nstages: [{select: {per_task: -1}}]":    "must be at least 0, not -1",
		"rollouts: a\nstages:\n- solved:\n    keys: [score]": `sft.yaml:4: stage "solved": keys: "score" names no score; did you mean "rewards.score"?`,
		"rollouts: a\nstages: [{where: n_turns + 1}]":        "expected bool",
		"rollouts: a\noutput: {json_as: strng}":              `cannot be "strng"; did you mean "string"?`,
		"rollouts: a\ntasks: {test: t.csv}\nstages: []":      "sft.yaml:3: the config holds out test, but no stage",
	} {
		_, err := pipeline.ParseConfig("sft.yaml", []byte(text), builtin.Registry())
		if _, ok := errors.AsType[*pipeline.ConfigError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestOversizedConfigIsRefused(t *testing.T) {
	dir := corpustest.Folder(t, map[string]string{"sft.yaml": "rollouts: a\n#" + strings.Repeat("x", 1<<20)})
	if _, err := pipeline.LoadConfig(filepath.Join(dir, "sft.yaml"), builtin.Registry()); err == nil || !strings.Contains(err.Error(), "1 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestPathsStartAtTheFileOrTheWorkingDirectory(t *testing.T) {
	dir, wd := t.TempDir(), t.TempDir()
	t.Chdir(wd)
	config, err := pipeline.ParseConfig(filepath.Join(dir, "sft.yaml"), []byte("rollouts: [a, b]\ntasks: {Dev: dev.csv}"), builtin.Registry(),
		pipeline.Override{Key: "rollouts.1", Value: "*/c"},
		pipeline.Override{Key: "tasks.Dev.backing_dataset", Value: "007"},
		pipeline.Override{Key: "tokenize.tokenizer", Value: "Qwen/Qwen3.5-2B"},
	)
	if err != nil {
		t.Fatal(err)
	}
	got := []any{
		config.Rollouts[0].Path, config.Rollouts[1].Path, config.Tasks[0].Name, config.Tasks[0].Path, config.Tasks[0].BackingDataset,
		config.Output.Dir, config.StageOptions("tokenize")["tokenizer"],
	}
	want := []any{
		filepath.Join(dir, "a"), filepath.Join(wd, "*", "c"), "Dev", filepath.Join(dir, "dev.csv"), "007",
		filepath.Join(dir, "out", "sft"), "Qwen/Qwen3.5-2B",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestOverrideFaultsNameTheirSource(t *testing.T) {
	t.Setenv("ROLLSIFT_OUTPUT_SEED", "many")
	_, err := pipeline.ParseConfig("sft.yaml", []byte("rollouts: a\nstages: [solved]"), builtin.Registry(),
		pipeline.Override{Key: "solved.mim", Value: "1"}, pipeline.Override{Key: "select.seed", Value: "1"})
	for _, want := range []string{
		`ROLLSIFT_OUTPUT_SEED: "seed" of output must be a whole number`,
		`--set stages.solved.mim: stage "solved" has no option "mim"; did you mean "min"?`,
		`--set stages.select.seed: the config does not list stage "select"`,
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v\nwant %s", err, want)
		}
	}
}

func TestOverridesLoseNoText(t *testing.T) {
	for _, text := range []string{"Run #3", "#1", "! (a)", "!a", "&b c", "a: b", "*/c"} {
		config, err := pipeline.ParseConfig("sft.yaml", []byte("rollouts: a"), builtin.Registry(), pipeline.Override{Key: "output.card.title", Value: text})
		if err != nil {
			t.Errorf("%q: %v", text, err)
		} else if got := config.Output.Card.Title; got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestOverridesThatWouldDropACheckUnseenAreRefused(t *testing.T) {
	t.Setenv("ROLLSIFT_TASKS", "{test: t.csv}")
	_, err := pipeline.ParseConfig("sft.yaml", []byte("rollouts: a"), builtin.Registry(), pipeline.Override{Key: "holdout.aliases"})
	for _, want := range []string{"ROLLSIFT_TASKS: this environment variable matches no option", "--set stages.holdout.aliases: the value is empty"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v\nwant %s", err, want)
		}
	}
}

const fullConfig = `
tasks: {train: tâches/train set.csv, test: {path: test.csv, sort: yes}}
rollouts:
  - &first {path: a, assume_solved: true}
  - {<<: *first, path: b}
stages:
  - holdout: {against: test}
  - tokenize: {variables: {enableThinking: false, ratio: 1.0, day: 2026-01-02}}
`

func TestConfigSurvivesItsOwnJSON(t *testing.T) {
	text, err := json.Marshal(parse(t, t.TempDir(), fullConfig))
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`"variables":{"day":"2026-01-02","enableThinking":false,"ratio":1.0}`, `"against":["test"]`} {
		if !strings.Contains(string(text), want) {
			t.Errorf("%s lacks %s", text, want)
		}
	}
	if n := strings.Count(string(text), `"assume_solved":true`); n != 2 {
		t.Errorf("%d entries are assumed solved, want 2", n)
	}
	if again, _ := json.Marshal(parse(t, t.TempDir(), string(text))); string(again) != string(text) {
		t.Errorf("got  %s\nwant %s", again, text)
	}
}

func TestConfigAsWindowsSavesIt(t *testing.T) {
	dir := t.TempDir()
	want, _ := json.Marshal(parse(t, dir, fullConfig))
	windows := "\ufeff" + strings.ReplaceAll(strings.TrimSpace(fullConfig), "\n", "\r\n")
	var wide []byte
	for _, unit := range utf16.Encode([]rune(windows)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, content := range [][]byte{[]byte(windows), wide} {
		path := filepath.Join(dir, "sft.yaml")
		if err := os.WriteFile(path, content, 0o666); err != nil {
			t.Fatal(err)
		}
		config, err := pipeline.LoadConfig(path, builtin.Registry())
		if got, _ := json.Marshal(config); err != nil || string(got) != string(want) {
			t.Errorf("got %s, %v\nwant %s", got, err, want)
		}
	}
}

func TestFlagsWinOverVariablesAndVariablesOverTheFile(t *testing.T) {
	t.Setenv("ROLLSIFT_STAGES_TOKENIZE_MAX_TOKENS", "2")
	t.Setenv("ROLLSIFT_STAGES_TOKENIZE_DATE", "2002-02-02")
	t.Setenv("ROLLSIFT_STAGES_SELECT_SEED", "2")
	t.Setenv("ROLLSIFT_ROLLOUTS", "/two")
	t.Setenv("ROLLSIFT_TASKS_DEV", "/two.csv")
	const file = "rollouts: one\ntasks: {Dev: one.csv}\nstages: [holdout, {tokenize: {max_tokens: 1, date: 2001-01-01, train: last, variables: {aB: 1}}}, select]"
	config, err := pipeline.ParseConfig("sft.yaml", []byte(file), builtin.Registry(),
		pipeline.Override{Key: "tokenize.max_tokens", Value: "3"}, pipeline.Override{Key: "select", Value: "{per_task: 3}"},
		pipeline.Override{Key: "tokenize.variables.ab", Value: "3"}, pipeline.Override{Key: "tokenize.variables.AB", Value: "4"},
		pipeline.Override{Key: "rollouts.0.name_of_nothing", Value: "x"}, pipeline.Override{Key: "rollouts.0", Value: "{path: /three}"})
	if err != nil {
		t.Fatal(err)
	}
	tokenize := config.StageOptions("tokenize")
	got := []any{tokenize["train"], tokenize["date"], tokenize["max_tokens"], tokenize["variables"], config.StageOptions("select")["seed"], config.Rollouts[0].Path, config.Tasks[0].Path}
	want := []any{"last", "2002-02-02", 3, map[string]any{"aB": 1, "ab": 3, "AB": 4}, int64(0), "/three", "/two.csv"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
