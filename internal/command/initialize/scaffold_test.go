package initialize

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rollsift/rollsift/internal/dev/corpustest"
	"github.com/rollsift/rollsift/internal/dev/testenv"
	"github.com/rollsift/rollsift/internal/storage"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/builtin"
)

// draftFor writes a config into a new folder and loads it.
func draftFor(t *testing.T, paths ...string) (*Draft, *pipeline.Config) {
	t.Helper()
	d, err := Look(t.Context(), &storage.Fetcher{}, paths)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	text, err := d.Config(dir)
	if err != nil {
		t.Fatal(err)
	}
	config, err := pipeline.ParseConfig(filepath.Join(dir, ConfigName), text, builtin.Registry())
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return d, config
}

// build returns the tasks of the rows that a config gives.
func build(t *testing.T, config *pipeline.Config) []string {
	t.Helper()
	if _, err := pipeline.Run(t.Context(), config, pipeline.Options{}); err != nil {
		t.Fatal(err)
	}
	return corpustest.Tasks(corpustest.Rows(t, config.Output.Dir, "task_name"))
}

// gym is a rollout with other members in place of its reward.
func gym(task, members string) string {
	return strings.Replace(corpustest.Rollout{Task: task}.Line(), `"reward": 0`, members, 1)
}

func openEnv(task, rewards string) string {
	return fmt.Sprintf(`{"task_name": %q, "reward": null, "rewards": %s, "turns": [{"role": "agent", "finish_reason": "stop", `+
		`"request_messages": [{"role": "user", "content": "Solve %[1]s."}], "text": "It is 4."}]}`+"\n", task, rewards)
}

func TestGrading(t *testing.T) {
	const none = `"note": 1`
	for name, c := range map[string]struct {
		files   []string
		warning string
		kept    []string // nil if nothing is
	}{
		"usual rewards":        {[]string{gym("a", `"reward": 1`) + gym("b", `"reward": 0`) + gym("c", none)}, "", []string{"a"}},
		"no reward at all":     {[]string{gym("a", none) + gym("b", none)}, "NO REWARD WAS FOUND", []string{"a", "b"}},
		"none beside a graded": {[]string{gym("a", `"reward": 1`), gym("b", none)}, "1.jsonl: no reward was found", []string{"a"}},
		"a field": {
			[]string{gym("a", `"eval": {"score": 7, "resolved": false}`) + gym("b", `"eval": {"score": 7, "resolved": true}`)},
			"fields.reward reads eval.resolved", []string{"b"},
		},
		"a field in some": {[]string{gym("a", `"reward": 1`) + gym("b", `"passed": true`)}, "may have one at passed", []string{"a"}},
		"another name": {
			[]string{openEnv("a", `{"brevity": 1, "accuracy": 0}`) + openEnv("b", `{"brevity": 0, "accuracy": 1}`)},
			"names its score rewards.accuracy", []string{"b"},
		},
		"a side measure":     {[]string{openEnv("a", `{"correctness": 1, "brevity": 1}`) + openEnv("b", `{"brevity": 1}`)}, "", []string{"a"}},
		"a name to quote":    {[]string{openEnv("a", `{"x: y\n#": 1}`) + openEnv("b", `{"x: y\n#": 0}`)}, "names its score", []string{"a"}},
		"nothing solved":     {[]string{gym("a", `"reward": 0.8`)}, "the highest seen is 0.8", nil},
		"another scale":      {[]string{gym("a", `"reward": 10`)}, "scores go up to 10", []string{"a"}},
		"all masked":         {[]string{gym("a", `"reward": 1, "mask_sample": true`)}, "would be dropped (env_excluded)", nil},
		"an unreadable line": {[]string{gym("a", `"reward": 1`) + "{oops\n"}, "1 record could not be read", []string{"a"}},
	} {
		t.Run(name, func(t *testing.T) {
			var paths []string
			for i, content := range c.files {
				file := fmt.Sprint(i, ".jsonl")
				paths = append(paths, filepath.Join(corpustest.Folder(t, map[string]string{file: content}), file))
			}
			d, config := draftFor(t, paths...)
			if got := strings.Join(d.Warnings, "\n"); !strings.Contains(got, c.warning) || len(d.Warnings) != min(len(c.warning), 1) {
				t.Errorf("warnings %q, want only %q", got, c.warning)
			}
			if c.kept != nil {
				if got := build(t, config); !slices.Equal(got, c.kept) {
					t.Errorf("kept %v, want %v", got, c.kept)
				}
			}
		})
	}
}

func TestFieldsThatCouldNameTheTaskAreOffered(t *testing.T) {
	for members, want := range map[string]string{
		`"id": 7`:                          "if id names the task,",
		`"meta": {"question_id": "q7"}`:    "if meta.question_id names the task,",
		`"task": "Add two numbers."`:       "",
		`"id": 7, "task_name": "addition"`: "",
	} {
		line := `{"reward": 1, "prompt": "2 + 2?", "completion": "4", ` + members + "}\n"
		d, _ := draftFor(t, corpustest.Folder(t, map[string]string{"a.jsonl": line}))
		if got := strings.Join(d.Warnings, "\n"); !strings.Contains(got, want) || (want == "") != (got == "") {
			t.Errorf("%s: warnings %q, want %q", members, got, want)
		}
	}
}

func TestOddPathsSurvive(t *testing.T) {
	for _, name := range []string{"null", "1e3", ".inf", "~", "a: b #c", "x[1]", "*", "it's \"so\"\\", "line\nbreak\u2028", "données\x1b\u0085", "- a", "$HOME"} {
		dir := corpustest.Folder(t, map[string]string{name + "/r.jsonl": gym("a", `"note": 1`)})
		path := filepath.Join(dir, name, "r.jsonl")
		for _, path := range []string{path, filepath.Dir(path)} {
			d, _ := draftFor(t, path)
			text, _ := d.Config(dir)
			config, err := pipeline.ParseConfig(filepath.Join(dir, ConfigName), text, builtin.Registry())
			if err != nil || config.Rollouts[0].Path != path {
				t.Errorf("%q: %v\n%s", name, err, text)
			}
		}
	}
}

func TestSampleIsBoundedAndSpread(t *testing.T) {
	files := map[string]string{}
	for i := range 4 * mostPieces {
		files[fmt.Sprintf("%d.jsonl", i)] = gym("a", fmt.Sprintf(`"reward": %d`, i/(3*mostPieces))) // The last quarter is solved.
	}
	d, _ := draftFor(t, corpustest.Folder(t, files))
	if want := "512 files in 512 runs. Of a sample of 128 rollouts: 32 solved"; !strings.Contains(d.Found[0], want) {
		t.Errorf("found %q, want %q", d.Found[0], want)
	}
}

func TestStagesAreTheDefaults(t *testing.T) {
	_, config := draftFor(t, testenv.Root("testdata", "example", "runs"))
	for _, stage := range builtin.Registry().DefaultStages {
		if config.StageOptions(stage) == nil {
			t.Errorf("the config leaves out %s", stage)
		}
	}
}

func TestRealFolders(t *testing.T) {
	for _, folder := range []string{"nemo-gym", "harbor-atif", "harbor-atif/jobs", "harbor-atif/golden", "chat-jsonl"} {
		t.Run(folder, func(t *testing.T) {
			if _, config := draftFor(t, testenv.Shared(t, "data", folder)); len(build(t, config)) == 0 {
				t.Error("no rows")
			}
		})
	}
}

func TestExampleBuildsWhatItsOriginalDoes(t *testing.T) {
	dir := t.TempDir()
	if err := WriteExample(dir, false); err != nil {
		t.Fatal(err)
	}
	var rows [][]string
	for _, path := range []string{filepath.Join(dir, ConfigName), testenv.Root("configs", "example.yaml")} {
		config, err := pipeline.LoadConfig(path, builtin.Registry(), pipeline.Override{Key: "output.dir", Value: filepath.Join(t.TempDir(), "out")})
		if err != nil {
			t.Fatal(err)
		}
		rows = append(rows, build(t, config))
	}
	if len(rows[0]) == 0 || !slices.Equal(rows[0], rows[1]) {
		t.Errorf("the copy keeps %v, and the original %v", rows[0], rows[1])
	}
	if text, _ := os.ReadFile(filepath.Join(dir, ConfigName)); strings.Contains(string(text), "../") {
		t.Errorf("the config leaves its folder:\n%s", text)
	}
}

func TestHiddenKeysAreExplained(t *testing.T) {
	dir := corpustest.Folder(t, map[string]string{
		"a.jsonl": `{"reward": 1, "Is this a key?": 1, "messages": [{"role": "user", "content": "Q"}, {"role": "assistant", "content": "A"}]}`,
	})
	d, err := Look(t.Context(), &storage.Fetcher{}, []string{dir})
	if err != nil {
		t.Fatal(err)
	}
	const want = "Fields not read: * (1 rollout, 1 B). A * stands for keys that are too many to list, or that may be data."
	if !strings.HasSuffix(d.Found[0], want) {
		t.Errorf("got %q, want it to end on %q", d.Found[0], want)
	}
}

func TestUnreadFieldsAreNamed(t *testing.T) {
	dir := corpustest.Folder(t, map[string]string{
		"a.jsonl": `{"passed": true, "uid": "u1", "messages": [{"role": "user", "content": "Q", "mood": "calm"}, {"role": "assistant", "content": "A"}]}`,
	})
	d, err := Look(t.Context(), &storage.Fetcher{}, []string{dir})
	if err != nil {
		t.Fatal(err)
	}
	const want = "Fields not read: messages.#.mood (1 rollout, 6 B), uid (1 rollout, 4 B; fields.task_name would read it)."
	if !strings.HasSuffix(d.Found[0], want) {
		t.Errorf("got %q, want it to end on %q", d.Found[0], want)
	}
}
