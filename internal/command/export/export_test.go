package export

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"
	"go.yaml.in/yaml/v3"

	"github.com/rollsift/rollsift/internal/dev/corpustest"
	"github.com/rollsift/rollsift/internal/dev/corpustest/built"
	"github.com/rollsift/rollsift/internal/dev/testenv"
	"github.com/rollsift/rollsift/internal/output/trainers"
	"github.com/rollsift/rollsift/internal/token/bpe/bpetest"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/dataset"
)

// released has token ids, the subsets "2" and "full", and a validation split.
var released = testenv.Root("testdata", "released", "v1", "out", "tokens")

func request(t *testing.T, dir, name, out string) Request {
	t.Helper()
	trainer, err := trainers.Find(name)
	if err != nil {
		t.Fatal(err)
	}
	return Request{Dir: dir, Out: out, Trainer: trainer, Verify: func() error { return nil }}
}

func export(t *testing.T, dir, name, out string) *Result {
	t.Helper()
	result, err := Run(t.Context(), request(t, dir, name, out))
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func newFolder(t *testing.T) string { return filepath.Join(t.TempDir(), "export") }

func read(t *testing.T, elem ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(elem...))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want %q", err, text)
	}
}

func TestEveryTrainerGetsEverySplitAndTheSameBytesTwice(t *testing.T) {
	manifest, _ := dataset.Describe(filepath.Join(released, dataset.ManifestFile))
	for _, name := range trainers.Names() {
		t.Run(name, func(t *testing.T) {
			first, second := newFolder(t), filepath.Join(t.TempDir(), "a \"quoted\" name: #1")
			export(t, released, name, first)
			result := export(t, released, name, second)
			if diff := cmp.Diff(corpustest.Hashes(t, first), corpustest.Hashes(t, second)); diff != "" {
				t.Error(diff)
			}
			rows := map[string]int64{}
			for _, subset := range result.Subsets {
				for _, split := range subset.Splits {
					rows[subset.Name+" "+split.Name] = split.Rows
				}
			}
			if diff := cmp.Diff(map[string]int64{"2 train": 2, "2 validation": 1, "full train": 5, "full validation": 1}, rows); diff != "" {
				t.Error(diff)
			}
			if !strings.Contains(read(t, first, RecordFile), `"source_sha256": "`+manifest.SHA256) {
				t.Error("the record lacks the manifest's hash")
			}
			// The longest row has 1,321 tokens. Fireworks gets a quarter more.
			limit := map[bool]string{false: "1408", true: "1664"}[name == "fireworks"]
			if !strings.Contains(result.Config, limit) || !strings.Contains(result.Config, `name: #1/full`) {
				t.Errorf("the config lacks the limit %s or the default subset's path:\n%s", limit, result.Config)
			}
			if filepath.Ext(result.Subsets[0].Config) == ".yaml" {
				for _, lines := range []string{result.Config, read(t, first, result.Subsets[0].Config)} {
					if err := yaml.Unmarshal([]byte(lines), new(map[string]any)); err != nil {
						t.Errorf("%v:\n%s", err, lines)
					}
				}
			}
		})
	}
}

func TestParquetHoldsTheDatasetsTokens(t *testing.T) {
	type row struct {
		InputIDs []int32 `parquet:"input_ids,list"`
		Labels   []int32 `parquet:"labels,list"`
	}
	out := newFolder(t)
	export(t, released, "together", out)
	var want, got []row
	for _, stored := range corpustest.Rows(t, released) {
		want = append(want, row{stored.InputIDs, stored.Labels})
	}
	for _, split := range []string{"train", "validation"} {
		rows, err := parquet.ReadFile[row](filepath.Join(out, "full", split+".parquet"))
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, rows...)
	}
	if len(want) != 6 || !cmp.Equal(want, got) {
		t.Errorf("the %d rows differ from the dataset's %d", len(got), len(want))
	}
}

const (
	weighted = `{"messages": [{"role": "user", "content": "Count."}, {"role": "assistant", "content": "No.", "weight": 0}, {"role": "user", "content": "Please."}, ` +
		`{"role": "assistant", "content": "", "tool_calls": [{"id": "c1", "type": "function", "function": {"name": "count", "arguments": {"step": 0.70}}}]}, ` +
		`{"role": "tool", "tool_call_id": "c1", "content": "3"}], "tools": [{"type": "function", "function": {"name": "count"}}]}` + "\n"
	reasoned  = `{"messages": [{"role": "user", "content": "Add."}, {"role": "assistant", "reasoning_content": "One and one.", "content": "Two."}]}` + "\n"
	malformed = `{"messages": [{"role": "user", "content": "List."}, {"role": "assistant", "content": "", "tool_calls": ` +
		`[{"id": "c1", "type": "function", "function": {"name": "list", "arguments": "{oops"}}]}]}` + "\n"
	unanswered = `{"messages": [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": "Hm.", "weight": 0}]}` + "\n"
)

func buildChats(t *testing.T, chats, stages string, overrides ...pipeline.Override) string {
	t.Helper()
	return built.Files(t, map[string]string{"chats.jsonl": chats, "sft.yaml": "rollouts: [chats.jsonl]\nstages: " + stages}, overrides...).Output.Dir
}

func TestMessagesCarryWeightsOrAreLeftOut(t *testing.T) {
	out := newFolder(t)
	result := export(t, buildChats(t, weighted+reasoned+malformed+unanswered, "[secrets]"), "fireworks", out)
	want := `{"messages":[{"role":"user","content":"Count."},{"role":"assistant","content":"No.","weight":0},{"role":"user","content":"Please."},` +
		`{"role":"assistant","content":"","tool_calls":[{"id":"c1","type":"function","function":{"name":"count","arguments":"{\"step\":0.70}"}}],"weight":1}],` +
		`"tools":[{"type":"function","function":{"name":"count"}}]}` + "\n" +
		`{"messages":[{"role":"user","content":"Add."},{"role":"assistant","content":"Two.","reasoning_content":"One and one.","weight":1}]}` + "\n"
	split := result.Subsets[0].Splits[0]
	if diff := cmp.Diff(want, read(t, out, split.Path)) + cmp.Diff(map[string]int64{"malformed_call": 1, "nothing_trainable": 1}, split.LeftOut); diff != "" {
		t.Error(diff)
	}
}

func TestRefusalsWriteNothing(t *testing.T) {
	model := built.Tokenizer(bpetest.WriteModel(t))
	edited := func(old, replacement string) string {
		dir := filepath.Join(t.TempDir(), "copy")
		if err := os.CopyFS(dir, os.DirFS(released)); err != nil {
			t.Fatal(err)
		}
		corpustest.Write(t, dir, map[string]string{dataset.ManifestFile: strings.ReplaceAll(read(t, dir, dataset.ManifestFile), old, replacement)})
		return dir
	}
	for _, c := range []struct{ dir, trainer, want string }{
		{buildChats(t, reasoned, "[tokenize]"), "axolotl", "--set tokenize.tokenizer=OWNER/MODEL"},
		{buildChats(t, reasoned, "[tokenize: {reasoning: mask}]", model), "fireworks", "1 row left out as masked_reasoning"},
		{edited(`"source": "messages"`, `"source": "captured"`), "fireworks", "cannot carry the masks"},
		{edited(`"name": "2"`, `"name": "../2"`), "verl", `"../2" is not a plain name`},
		{edited(`"longest_row": 1321`, `"longest_row": 100`), "megatron", "more than the manifest's longest row"},
		{t.TempDir(), "verl", "is not an output folder"},
	} {
		out := newFolder(t)
		_, err := Run(t.Context(), request(t, c.dir, c.trainer, out))
		wantError(t, err, c.want)
		if left, _ := os.ReadDir(filepath.Dir(out)); len(left) > 0 {
			t.Errorf("%s: %v is left", c.want, left)
		}
	}
}

func TestAFailedExportLeavesTheLastOne(t *testing.T) {
	dir, out := filepath.Join(t.TempDir(), "copy"), newFolder(t)
	if err := os.CopyFS(dir, os.DirFS(released)); err != nil {
		t.Fatal(err)
	}
	export(t, dir, "axolotl", out)
	before := corpustest.Hashes(t, out)

	for want, verify := range map[string]func(context.CancelFunc) error{
		"failed verification": func(context.CancelFunc) error { return errors.New("failed verification") },
		"context canceled":    func(cancel context.CancelFunc) error { cancel(); return nil },
		"was rebuilt during the export": func(context.CancelFunc) error {
			corpustest.Write(t, dir, map[string]string{dataset.ManifestFile: read(t, dir, dataset.ManifestFile) + "\n"})
			return nil
		},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		again := request(t, dir, "areal", out)
		again.Verify = func() error { return verify(cancel) }
		_, err := Run(ctx, again)
		cancel()
		wantError(t, err, want)
		if diff := cmp.Diff(before, corpustest.Hashes(t, out)); diff != "" {
			t.Error(want, diff)
		}
	}
}

func TestUsersFilesAreNeverLost(t *testing.T) {
	theirs := corpustest.Folder(t, map[string]string{"notes.txt": "mine"})
	for folder, want := range map[string]string{theirs: "is not empty and has no export.json", buildChats(t, reasoned, "[secrets]"): "holds a dataset"} {
		_, err := Run(t.Context(), request(t, released, "verl", folder))
		wantError(t, err, want)
	}

	out := newFolder(t)
	export(t, released, "verl", out)
	corpustest.Write(t, out, map[string]string{"full/notes.txt": "mine"})
	export(t, released, "areal", out)
	if _, err := os.Stat(filepath.Join(out, "full", "train.parquet")); !errors.Is(err, fs.ErrNotExist) || read(t, out, "full", "notes.txt") != "mine" {
		t.Errorf("the earlier export must go, and the notes stay: %v", err)
	}

	corpustest.Write(t, out, map[string]string{"full/config.yaml": "lr: 1"})
	_, err := Run(t.Context(), request(t, released, "areal", out))
	if wantError(t, err, "config.yaml has been edited"); read(t, out, "full", "config.yaml") != "lr: 1" {
		t.Error("the edited config was replaced")
	}
}

func TestAnotherTemplateGoesWithTheRows(t *testing.T) {
	model, other := bpetest.WriteModel(t), bpetest.Template+"{# another #}"
	files := corpustest.Folder(t, map[string]string{"other.jinja": other, "same.jinja": bpetest.Template})
	for name, carried := range map[string]bool{"other.jinja": true, "same.jinja": false} {
		dir := buildChats(t, reasoned, "[tokenize]", built.Tokenizer(model), pipeline.Override{Key: "tokenize.template", Value: filepath.Join(files, name)})
		out := newFolder(t)
		result := export(t, dir, "axolotl", out)
		for place, text := range map[string]string{"card": read(t, dir, dataset.CardFile), "manifest": read(t, dir, dataset.ManifestFile), "config": result.Config} {
			if strings.Contains(text, `chat_template.jinja"`) != carried {
				t.Errorf("with %s, the %s is:\n%s", name, place, text)
			}
		}
		if carried && (read(t, dir, "chat_template.jinja") != other || read(t, out, "chat_template.jinja") != other) {
			t.Error("the copies differ from the template")
		}
	}
}

func TestTemplateVariablesAreNamedForServing(t *testing.T) {
	dir := buildChats(t, reasoned, "[tokenize: {variables: {enable_thinking: false}}]", built.Tokenizer(bpetest.WriteModel(t)))
	out := newFolder(t)
	export(t, dir, "verl", out)
	for _, text := range []string{read(t, dir, dataset.CardFile), read(t, out, "default", "config.yaml")} {
		if !strings.Contains(text, "enable_thinking=false") {
			t.Errorf("the variable is missing from:\n%s", text)
		}
	}
}

func TestAPartlyMaskedReplyGetsNoWeight(t *testing.T) {
	const result = `{"task_name": "t", "capture_level": "tokens", "turns": [{"request_messages": [{"role": "user", "content": "Add."}], "text": "Two.", ` +
		`"prompt_token_ids": [1], "completion_token_ids": [2, 3], "loss_mask": MASK}]}`
	for _, stages := range []string{"[secrets]", "[tokenize]"} {
		files := map[string]string{
			"in/part.json": strings.Replace(result, "MASK", "[0, 0, 1]", 1), "sft.yaml": "rollouts: in\nstages: " + stages,
			"in/whole.json": strings.NewReplacer("MASK", "[0, 1, 1]", "Two.", "2").Replace(result),
		}
		out := newFolder(t)
		export(t, built.Files(t, files).Output.Dir, "fireworks", out)
		want := `{"messages":[{"role":"user","content":"Add."},{"role":"assistant","content":"2","weight":1}]}` + "\n"
		if diff := cmp.Diff(want, read(t, out, "default", "train.jsonl")); diff != "" {
			t.Error(stages, diff)
		}
	}
}

func TestAPathThatReadsAsAPatternIsWarnedOf(t *testing.T) {
	for name, want := range map[string]int{"run[1]": 1, "${run}": 1, "Zoë's $5 run (2)": 0} {
		odd, warnings := request(t, released, "verl", filepath.Join(t.TempDir(), name)), 0
		odd.Warn = func(string) { warnings++ }
		if _, err := Run(t.Context(), odd); err != nil || warnings != want {
			t.Errorf("%s: %d warnings, want %d; error: %v", name, warnings, want, err)
		}
	}
}
