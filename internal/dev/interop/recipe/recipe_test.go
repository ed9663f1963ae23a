//go:build interop

package recipe

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rollsift/rollsift/internal/dev/corpustest"
	"github.com/rollsift/rollsift/internal/dev/testenv"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/builtin"
)

// run builds a config, with key=value settings over it, into a new folder.
func run(t *testing.T, config string, settings ...string) *pipeline.Result {
	t.Helper()
	overrides := []pipeline.Override{{Key: "output.dir", Value: filepath.Join(t.TempDir(), "sft")}}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		overrides = append(overrides, pipeline.Override{Key: key, Value: value})
	}
	loaded, err := pipeline.LoadConfig(testenv.Root("configs", config), builtin.Registry(), overrides...)
	if err != nil {
		t.Fatal(err)
	}
	result, err := pipeline.Run(t.Context(), loaded, pipeline.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

type fact struct {
	Task    string `json:"task_name"`
	Dataset string `json:"kaggle_dataset_name"`
	Backing string `json:"backing_dataset"`
	File    string
	Solved  bool
}

func readFacts(t *testing.T, path string) (facts []fact) {
	f, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	for lines := bufio.NewScanner(f); lines.Scan(); {
		var line fact
		if err := json.Unmarshal(lines.Bytes(), &line); err != nil {
			t.Fatal(err)
		}
		facts = append(facts, line)
	}
	return facts
}

func readFile(t *testing.T, elem ...string) string {
	content, err := os.ReadFile(filepath.Join(elem...))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// The catalogs and the tokenizer are local stand-ins for those that the config names on the Hub.
func TestSmolDataEnvsRecipeKeepsWhatTheTruthFileImplies(t *testing.T) {
	catalogs, rollouts := testenv.Shared(t, "data", "smoldataenvs"), filepath.Join(t.TempDir(), "teacher")
	testenv.Output(t, testenv.Python(t, testenv.Shared(t, "tools", "make_rollouts.py"), rollouts, "-n", "400"))
	truth := readFacts(t, rollouts+".truth.jsonl")

	for _, c := range []struct {
		against     []string
		train, test int
	}{{[]string{"eval"}, 2879, 163}, {[]string{"eval", "test"}, 1816, 250}} {
		dir := run(t, "smoldataenvs.yaml", "rollouts="+rollouts, "tasks.train="+filepath.Join(catalogs, "train-standin.jsonl"),
			"tasks.eval="+filepath.Join(catalogs, "eval.jsonl"), "tasks.test="+filepath.Join(catalogs, "test.jsonl"),
			"holdout.against=["+strings.Join(c.against, ",")+"]", "tokenize.max_tokens=0", "tokenize.tokenizer="+testenv.Tokenizer(t, "qwen3")).Dir

		heldOut := map[string]bool{}
		for _, split := range c.against {
			for _, task := range readFacts(t, filepath.Join(catalogs, split+".jsonl")) {
				heldOut[task.Dataset] = true
			}
		}
		var want, files, ledgerFiles []string
		for _, r := range truth {
			if files = append(files, r.File); r.Solved && !heldOut[r.Backing] {
				want = append(want, r.Task)
			}
		}
		for _, line := range corpustest.Ledger(t, dir) {
			ledgerFiles = append(ledgerFiles, line.Source)
		}
		got := corpustest.Tasks(corpustest.Rows(t, dir, "task_name"))
		if diff := cmp.Diff(want, got) + cmp.Diff(files, ledgerFiles); diff != "" || len(want) < 100 {
			t.Errorf("against %v, of %d:\n%s", c.against, len(want), diff)
		}
		count := func(file string) int { return strings.Count(readFile(t, dir, file), ",") + 1 }
		if train, test := count("train_indices.txt"), count("test_indices.txt"); train != c.train || test != c.test {
			t.Errorf("against %v: %d and %d indices, want %d and %d", c.against, train, test, c.train, c.test)
		}
		if c.test == 163 && readFile(t, dir, "test_indices.txt") != readFile(t, catalogs, "test_indices.txt") {
			t.Error("test_indices.txt is not the published file")
		}
	}
}

type seenRows struct {
	Tasks          []string
	MessageTypes   []string `json:"message_types"`
	LongestContent int      `json:"longest_content"`
	Trainable      int64
	Rewards        []*float64
	ExceptionTypes []*string `json:"exception_types"`
}

type seen struct {
	Loaded, Streamed seenRows
	Configs          map[string]map[string]int
	LastRoles        []string `json:"duckdb_last_roles"`
	LargestRowGroup  int64    `json:"largest_row_group"`
	PageIndex        bool     `json:"page_index"`
}

func python(t *testing.T, result any, script string, args ...string) {
	t.Helper()
	cmd := testenv.Python(t, append([]string{testenv.Root("internal", "dev", "interop", "recipe", script)}, args...)...)
	cmd.Dir, cmd.Env = t.TempDir(), append(cmd.Env, "HF_HUB_OFFLINE=1")
	if err := json.Unmarshal(testenv.Output(t, cmd), result); err != nil {
		t.Fatal(err)
	}
}

func readBack(t *testing.T, results ...*pipeline.Result) (all []seen) {
	t.Helper()
	var dirs []string
	for _, result := range results {
		dirs = append(dirs, result.Dir)
	}
	python(t, &all, "read_back.py", dirs...)
	for i, s := range all {
		rows := int(results[i].Manifest.Counts.Rows)
		if diff := cmp.Diff(s.Loaded, s.Streamed); diff != "" || len(s.LastRoles) != rows || !s.PageIndex || s.LargestRowGroup > 100e6 {
			t.Errorf("folder %d: DuckDB read %d of %d rows, page index %v, largest group %d\n%s", i, len(s.LastRoles), rows, s.PageIndex, s.LargestRowGroup, diff)
		}
	}
	return all
}

func TestDatasetsAndDuckDBReadTheShards(t *testing.T) {
	var long []corpustest.Rollout
	for i := range 12 { // 120 MB, so that one row group would be too large.
		long = append(long, corpustest.Rollout{Task: fmt.Sprint("t", i), Reward: 1, Reply: strings.Repeat("ten bytes ", 1_000_000)})
	}
	result := func(task, fields string) string {
		return `[{"task_name": "` + task + `", "turns": [], "capture_level": "text", ` + fields + `}]`
	}
	dir := corpustest.Folder(t, map[string]string{
		"long.jsonl":          corpustest.Lines(long...),
		"mixed/result_0.json": result("a", `"reward": null, "rewards": {"correctness": 1, "submission": 0.5}, "exception_type": null`),
		"mixed/result_1.json": result("b", `"reward": 0, "rewards": {"reward": 0.0}, "exception_type": "AgentTimeoutError"`),
		"mixed/result_2.json": result("c", `"reward": NaN, "rewards": null`),
	})
	example := run(t, "example.yaml", "tokenize.tokenizer="+testenv.Tokenizer(t, "qwen3"))
	all := readBack(t, example,
		run(t, "archive.yaml", "rollouts="+filepath.Join(dir, "long.jsonl")),
		run(t, "archive.yaml", "rollouts="+filepath.Join(dir, "mixed")),
		run(t, "example.yaml", "output.json_as=string", "output.subsets=[1,3]", "output.validation=1"))

	got := []any{
		all[0].Loaded.MessageTypes, all[0].Loaded.Trainable, all[0].LastRoles,
		all[1].Loaded.MessageTypes, all[1].Loaded.LongestContent,
		all[2].Loaded.Rewards, all[2].Loaded.ExceptionTypes,
		all[3].Loaded.MessageTypes, all[3].Configs,
	}
	want := []any{
		[]string{"dict"}, example.Manifest.Counts.TrainableTokens, slices.Repeat([]string{"assistant"}, 6),
		[]string{"dict"}, 10_000_000,
		[]*float64{new(1.0), new(0.0), nil}, []*string{nil, new("AgentTimeoutError"), nil},
		[]string{"str"}, map[string]map[string]int{"1": {"train": 1, "validation": 1}, "3": {"train": 3, "validation": 1}, "full": {"train": 5, "validation": 1}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestRealGymRollouts(t *testing.T) {
	gym := []string{"rollouts=" + testenv.Shared(t, "data", "nemo-gym"), "tokenize.max_tokens=0", "tokenize.tokenizer=" + testenv.Tokenizer(t, "qwen3"),
		"tokenize.template=" + testenv.Template(t, "qwen3_training.jinja")}
	open := run(t, "example.yaml", append(gym, "tasks={}", "holdout={}")...)
	if s := readBack(t, open)[0].Loaded; s.Trainable == 0 || s.Trainable != open.Manifest.Counts.TrainableTokens {
		t.Errorf("datasets sees %d trained tokens, and the manifest says %d", s.Trainable, open.Manifest.Counts.TrainableTokens)
	}

	type counts struct{ Records, BadLines, RewardOne, NoReward int }
	want, got := map[string]counts{}, map[string]counts{}
	for line := range strings.Lines(readFile(t, testenv.Shared(t, "data", "expected.tsv"))) {
		var file string
		var c counts
		if n, _ := fmt.Sscanf(line, "nemo-gym/%s %d %d %d %d", &file, &c.Records, &c.BadLines, &c.RewardOne, &c.NoReward); n == 5 {
			want[file] = c
		}
	}
	for _, line := range corpustest.Ledger(t, open.Dir) {
		c := got[line.Source]
		switch c.Records++; {
		case line.Reason == "unreadable":
			c.Records, c.BadLines = c.Records-1, c.BadLines+1
		case line.Reward == nil:
			c.NoReward++
		case *line.Reward == 1:
			c.RewardOne++
		}
		got[line.Source] = c
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}

	catalog := corpustest.Folder(t, map[string]string{"test.csv": "instance_id,repo\nastropy__astropy-13033,astropy/astropy\n"})
	held := run(t, "example.yaml", append(gym, "tasks={test: "+filepath.Join(catalog, "test.csv")+"}", "holdout={unknown: keep}")...)
	fates := map[string]int{}
	for _, line := range corpustest.Ledger(t, held.Dir) {
		if strings.HasPrefix(line.Source, "anyswe") && *line.Reward == 1 {
			fates[line.Stage+" "+line.Reason]++
		}
	}
	if diff := cmp.Diff(map[string]int{"holdout heldout_backing_dataset": 10, "healthy unpaired_tool_result": 1}, fates); diff != "" {
		t.Error(diff)
	}
}

// withTheGuidesSnippets returns a folder whose card is the guide to training, pointed at the given dataset.
func withTheGuidesSnippets(t *testing.T, dataset string) string {
	page := readFile(t, testenv.Root("docs", "guide", "training.md"))
	return corpustest.Folder(t, map[string]string{"README.md": strings.ReplaceAll(page, "out/sft", dataset)})
}

func TestTheCardsSnippetsTrain(t *testing.T) {
	// Each row is longer than the 1,024 tokens that TRL keeps by default, and holds an untrained reply.
	var lines strings.Builder
	for _, task := range []string{"a", "b"} {
		fmt.Fprintf(&lines, `{"instance_id": %q, "reward": 1, "responses_create_params": {"input": [{"role": "user", "content": %q}, `+
			`{"role": "assistant", "content": "Noted."}, {"role": "user", "content": "How many?"}]}, `+
			`"response": {"output": [{"type": "message", "role": "assistant", "content": "There are 1,100 of %s."}]}}`+"\n", task, strings.Repeat(task+" ", 1100), task)
	}
	dir := corpustest.Folder(t, map[string]string{"r.jsonl": lines.String()})
	smol := testenv.Tokenizer(t, "smollm2")
	tokenized := run(t, "example.yaml", "rollouts="+dir, "tasks={}", "holdout={}", "tokenize.tokenizer="+smol)

	type trained []struct {
		Steps int
		Role  string
		// Template is the one that was saved with the checkpoint.
		Template string
		Rows     []struct {
			InputIDs []int32 `json:"input_ids"`
			Labels   []int32
		}
	}
	var fromIDs, fromMessages trained
	chatML := run(t, "example.yaml", "rollouts="+dir, "tasks={}", "holdout={}", "tokenize.tokenizer="+smol, "tokenize.template=chatml")
	python(t, &fromIDs, "train.py", smol, tokenized.Dir, chatML.Dir, withTheGuidesSnippets(t, chatML.Dir))
	if card, guide := fromIDs[1], fromIDs[2]; guide.Steps != 2 || !cmp.Equal(card, guide) {
		t.Errorf("the guide's code takes %d steps, or trains otherwise than the card's", guide.Steps)
	}
	if saved := fromIDs[1].Template; saved != readFile(t, chatML.Dir, "chat_template.jinja") || saved == fromIDs[0].Template {
		t.Errorf("the student was saved with this template, which is not the build's:\n%s", saved)
	}
	var got, want []string
	for _, row := range fromIDs[0].Rows {
		got = append(got, fmt.Sprint(row.InputIDs, row.Labels))
	}
	for _, row := range corpustest.Rows(t, tokenized.Dir) {
		if want = append(want, fmt.Sprint(row.InputIDs, row.Labels)); row.Tokens <= 1024 {
			t.Errorf("a row has only %d tokens", row.Tokens)
		}
	}
	if slices.Sort(got); fromIDs[0].Steps != 2 || !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("%d steps; the batches are not our rows", fromIDs[0].Steps)
	}

	// With no tokenizer named, TRL masks the messages itself, which needs a template with markers.
	student := filepath.Join(t.TempDir(), "student")
	if err := os.CopyFS(student, os.DirFS(smol)); err != nil {
		t.Fatal(err)
	}
	corpustest.Write(t, student, map[string]string{"chat_template.jinja": readFile(t, testenv.Template(t, "qwen3_training.jinja"))})
	python(t, &fromMessages, "train.py", student, run(t, "example.yaml").Dir, run(t, "example.yaml", "output.json_as=string").Dir)
	if plain, text := fromMessages[0], fromMessages[1]; plain.Steps != 2 || plain.Role != "system" || !cmp.Equal(plain, text) {
		t.Errorf("%d and %d steps; the two JSON types train differently", plain.Steps, text.Steps)
	}
}
