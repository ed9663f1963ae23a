package initialize

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rollsift/rollsift/internal/dev/corpustest"
	"github.com/rollsift/rollsift/internal/storage"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/builtin"
	"github.com/rollsift/rollsift/pipeline/dataset"
)

func wantWarning(t *testing.T, d *Draft, want string) {
	t.Helper()
	if got := strings.Join(d.Warnings, "\n"); !strings.Contains(got, want) {
		t.Errorf("warnings %q, want %q", got, want)
	}
}

func TestUnknownRecordsGetFields(t *testing.T) {
	dir := corpustest.Folder(t, map[string]string{
		"a.json":  `{"steps": 3}`,
		"b.jsonl": `{"task_id": "a", "question": "2 + 2?", "answer": "4", "correct": true}` + "\n" + `{"task_id": "b", "question": "3 + 3?", "answer": "7", "correct": false}`,
	})
	d, config := draftFor(t, dir)
	wantWarning(t, d, `keys are "task_id", "question", "answer", "correct"; the config reads them with fields: {prompt: question, completion: answer}`)
	if got := build(t, config); !slices.Equal(got, []string{"a"}) {
		t.Errorf("kept %v", got)
	}
	_, err := Look(t.Context(), &storage.Fetcher{}, []string{corpustest.Folder(t, map[string]string{"a.json": `{"steps": 3}`})})
	if err == nil || !strings.Contains(err.Error(), `its keys are "steps"`) {
		t.Errorf("got %v", err)
	}
}

func TestAMapOfRecordsGetsNoFields(t *testing.T) {
	const record = `{"question": "2 + 2?", "answer": "4"}`
	dir := corpustest.Folder(t, map[string]string{"a.json": `{"x": ` + record + `, "y": ` + record + `, "z": ` + record + `}`})
	for _, path := range []string{dir, filepath.Join(dir, "a.json")} {
		if _, err := Look(t.Context(), &storage.Fetcher{}, []string{path}); err == nil || strings.Count(err.Error(), "maps ids to records") != 1 {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestARenderedPromptIsPointedOut(t *testing.T) {
	d, _ := draftFor(t, corpustest.Folder(t, map[string]string{"a.jsonl": `{"input": "user\n2 + 2?\nassistant\n", "output": "4", "score": 1}`}))
	wantWarning(t, d, "the prompts seem to be rendered conversations")
}

func TestRewardFieldMustBeInMostRecords(t *testing.T) {
	d, config := draftFor(t, corpustest.Folder(t, map[string]string{"a.jsonl": gym("a", `"passed": true`) + gym("b", `"seed": 1`) + gym("c", `"seed": 1`)}))
	wantWarning(t, d, "passed could be a reward, but only 1 of 3 rollouts have it")
	if field := config.Rollouts[0].Fields.Reward; field != "" {
		t.Errorf("fields.reward is %q", field)
	}
}

// calling is a solved rollout that calls these tools, a reply each, and stops.
func calling(task string, tools ...string) string {
	messages := fmt.Sprintf(`{"role": "user", "content": "Do %s."}`, task)
	for _, tool := range tools {
		messages += fmt.Sprintf(`, {"role": "assistant", "tool_calls": [{"name": %q}]}, {"role": "tool", "content": "ok"}`, tool)
	}
	return fmt.Sprintf(`{"task_name": %q, "reward": 1, "messages": [%s]}`+"\n", task, messages)
}

func TestFinalToolIsProposedAndHinted(t *testing.T) {
	dir := corpustest.Folder(t, map[string]string{"a.jsonl": calling("a", "shell", "hand_over") + calling("b", "hand_over") +
		calling("c", "shell", "shell") + calling("d", "shell", "shell") + calling("e", "shell", "shell") + calling("f", "submit")})
	d, config := draftFor(t, dir)
	wantWarning(t, d, "2 of 6 solved rollouts end on a call to hand_over")
	if got := build(t, config); !slices.Equal(got, []string{"a", "b", "f"}) {
		t.Errorf("kept %v", got)
	}

	config, err := pipeline.ParseConfig(filepath.Join(dir, ConfigName), []byte("{rollouts: [a.jsonl], stages: [healthy], output: {dir: out}}"), builtin.Registry())
	if err != nil {
		t.Fatal(err)
	}
	build(t, config)
	manifest, err := dataset.ReadManifest(config.Output.Dir)
	if err != nil {
		t.Fatal(err)
	}
	if got := manifest.Funnel[1].Reasons[0].Option; got != "healthy.final_tools: [hand_over]" {
		t.Errorf("the funnel's hint is %q", got)
	}
}
