package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rollsift/rollsift/internal/command/audit"
	"github.com/rollsift/rollsift/internal/command/cluster"
	"github.com/rollsift/rollsift/internal/command/diff"
	"github.com/rollsift/rollsift/internal/command/export"
	"github.com/rollsift/rollsift/internal/command/inspect"
	"github.com/rollsift/rollsift/internal/command/push"
	"github.com/rollsift/rollsift/internal/command/reference"
	"github.com/rollsift/rollsift/internal/command/split"
	"github.com/rollsift/rollsift/internal/command/stats"
	"github.com/rollsift/rollsift/internal/command/verify"
	"github.com/rollsift/rollsift/internal/dev/corpustest"
	"github.com/rollsift/rollsift/internal/dev/surface"
	"github.com/rollsift/rollsift/internal/dev/testenv"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/builtin"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

var pin = flag.String("pin", "", "write the surface of a new release, with this version number, to testdata/released/surface")

func TestNothingReleasedIsRemovedOrChanged(t *testing.T) {
	today := currentSurface(t)
	dir := testenv.Root("testdata", "released", "surface")
	if *pin != "" {
		if err := os.WriteFile(filepath.Join(dir, *pin+".txt"), []byte(strings.Join(today, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	releases, _ := filepath.Glob(filepath.Join(dir, "*.txt"))
	if len(releases) == 0 {
		t.Fatalf("%s has no releases", dir)
	}
	for _, release := range releases {
		text, err := os.ReadFile(release)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(text)) {
			if _, found := slices.BinarySearch(today, strings.TrimSuffix(line, "\n")); !found {
				t.Errorf("%s promised what is now gone or changed: %s", filepath.Base(release), line)
			}
		}
	}
}

func currentSurface(t *testing.T) []string {
	api, err := surface.GoAPI(testenv.Root())
	if err != nil {
		t.Fatal(err)
	}
	schema, err := reference.Schema(builtin.Registry())
	if err != nil {
		t.Fatal(err)
	}
	keys, err := surface.ConfigKeys(schema)
	if err != nil {
		t.Fatal(err)
	}
	exits := fmt.Sprintf("exit failed=%d usage=%d fault=%d interrupted=%d", exitFailed, exitUsage, exitFault, exitInterrupted)
	lines := slices.Concat(api, keys, surface.Commands(newRoot()), surface.Stages(builtin.Registry()), surface.Output(), []string{exits})
	lines = slices.Concat(lines,
		surface.Printed[audit.Report]("audit"), surface.Printed[cluster.Submission]("cluster slurm"), surface.Printed[inspect.Result]("inspect"),
		surface.Printed[push.Result]("push"), surface.Printed[split.Plan]("split"), surface.Printed[stats.Report]("stats"),
		surface.Printed[verify.Report]("verify"), surface.Printed[diff.Report]("diff"), surface.Printed[export.Result]("export"),
		observedSurface(t), runnerReasons(t))
	slices.Sort(lines)
	return slices.Compact(lines)
}

// observedSurface runs a build to learn what no declaration lists: the names of environment
// variables, and the reason for a record that cannot be read. Each variable is needed for the build to end as it does.
func observedSurface(t *testing.T) []string {
	const chat = `{"reward": 1, "messages": [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}]}` + "\n"
	dir := corpustest.Folder(t, map[string]string{"chats.jsonl": chat + chat + chat + `{"messages": [` + "\n"})
	variables := map[string]string{"ROLLSIFT_ROLLOUTS": "chats.jsonl", "ROLLSIFT_OUTPUT_DIR": "built", "ROLLSIFT_STAGES_SELECT_PER_TASK": "2"}
	run := exec.CommandContext(t.Context(), "rollsift", "run")
	run.Dir, run.Env = dir, []string{"HOME=" + t.TempDir(), "HF_HUB_OFFLINE=1"}
	var lines []string
	for name, value := range variables {
		run.Env = append(run.Env, name+"="+value)
		lines = append(lines, "variable "+name)
	}
	if output, err := run.CombinedOutput(); err != nil {
		t.Fatalf("a build from the variables %v: %v\n%s", variables, err, output)
	}
	ledger := corpustest.Ledger(t, filepath.Join(dir, "built"))
	if len(ledger) != 4 || !ledger[1].Kept {
		t.Fatalf("a build from the variables %v should keep two of four rollouts: %+v", variables, ledger)
	}
	return append(lines, "reason "+ledger[3].Stage+" "+ledger[3].Reason)
}

// runnerReasons runs a faulty custom stage to learn the reasons that the runner gives on a stage's behalf.
func runnerReasons(t *testing.T) (lines []string) {
	misbehave := pipeline.StageFunc(func(_ context.Context, r *rollout.Rollout) error {
		conversations, err := r.Conversations()
		switch r.TaskName {
		case "panic":
			panic("on purpose")
		case "empty":
			r.SetConversations(nil)
		case "edit":
			conversations[0].Unshare()
			conversations[0].Messages[0].Content = "Another prompt."
		}
		return err
	})
	registry := builtin.Registry()
	err := registry.AddStage(pipeline.Declare(pipeline.StageInfo{Name: "custom"}, struct{}{},
		func(context.Context, *pipeline.Env, struct{}) (pipeline.Stage, error) { return misbehave, nil }))
	if err != nil {
		t.Fatal(err)
	}
	dir := corpustest.Folder(t, map[string]string{"run.jsonl": corpustest.Lines(
		corpustest.Rollout{Task: "keep"}, corpustest.Rollout{Task: "panic"}, corpustest.Rollout{Task: "empty"}, corpustest.Rollout{Task: "edit"})})
	yaml := fmt.Sprintf("{rollouts: run.jsonl, stages: [tokenize: {tokenizer: %q}, custom], output: {dir: built}}", testenv.Root("testdata", "released", "v1", "model"))
	config, err := pipeline.ParseConfig(filepath.Join(dir, "sft.yaml"), []byte(yaml), registry)
	if err != nil {
		t.Fatal(err)
	}
	result, err := pipeline.Run(t.Context(), config, pipeline.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range corpustest.Ledger(t, result.Dir)[1:] {
		lines = append(lines, "reason "+line.Stage+" "+line.Reason)
	}
	return lines
}
