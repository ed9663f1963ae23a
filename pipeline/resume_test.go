package pipeline_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rollsift/rollsift/internal/dev/corpustest"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

func counter(seen *atomic.Int64) pipeline.StageSpec {
	return probe(func(context.Context, *rollout.Rollout) error { seen.Add(1); return nil })
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want an error with %q", err, text)
	}
}

func TestChangeRedoesExactlyWhatItAffects(t *testing.T) {
	files := corpus(9)
	dir := corpustest.Folder(t, files)
	for _, step := range []struct {
		change, dedup, stages, output string
		edit                          map[string]string
		redone                        int64
	}{
		{change: "the first build", redone: 9},
		{change: "nothing"},
		{change: "an option of choose", stages: "{max_rows: 4}"},
		{change: "the options of dedup", dedup: "{threshold: 0.5, within_task: true}"},
		{change: "an option of the output", output: "json_as: string, subsets: [2]"},
		{change: "one input", edit: map[string]string{"run1.jsonl": files["run1.jsonl"] + corpustest.Rollout{Task: "t0"}.Line()}, redone: 4},
		{change: "a catalog", edit: map[string]string{"test.csv": "task_name,backing_dataset\nheld,d0\n"}, redone: 10},
		{change: "an option of sift", stages: "{prefer: shortest}", redone: 10},
	} {
		corpustest.Write(t, dir, step.edit)
		yaml := corpusInputs + "stages: [probe, holdout, {dedup: " + step.dedup + "}, {select: " + step.stages + "}]\noutput: {"
		var seen, ignored atomic.Int64
		resumed := build(t, parse(t, dir, yaml+"keep_work: true, "+step.output+"}", counter(&seen)), pipeline.Options{})
		if seen.Load() != step.redone {
			t.Errorf("after %s, %d rollouts were redone, want %d", step.change, seen.Load(), step.redone)
		}
		fresh := build(t, parse(t, dir, yaml+"dir: fresh, "+step.output+"}", counter(&ignored)), pipeline.Options{})
		if diff := cmp.Diff(corpustest.Hashes(t, fresh.Dir), corpustest.Hashes(t, resumed.Dir)); diff != "" {
			t.Errorf("after %s:\n%s", step.change, diff)
		}
	}
}

func TestARewriteThatKeepsSizeAndTimeIsNoticed(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows keeps no time of the last change")
	}
	dir := t.TempDir()
	for _, task := range []string{"old", "new"} {
		corpustest.Write(t, dir, map[string]string{"a.jsonl": corpustest.Rollout{Task: task, Reward: 1}.Line()})
		must(t, os.Chtimes(filepath.Join(dir, "a.jsonl"), time.Time{}, time.Unix(1e9, 0)))
		result := build(t, parse(t, dir, "rollouts: a.jsonl\nstages: []\noutput: {keep_work: true}"), pipeline.Options{})
		if got := corpustest.Rows(t, result.Dir)[0].TaskName; got != task {
			t.Errorf("the row is of task %s, want %s", got, task)
		}
		time.Sleep(20 * time.Millisecond) // The kernel's clock for files ticks coarsely.
	}
}

func TestAChangeToATasksDataFileIsNoticed(t *testing.T) {
	const heldOut, other = "x,y\n1,2\n3,4\n", "p,q\n5,6\n7,8\n9,0\n"
	files := map[string]string{"r.jsonl": corpustest.Lines(corpustest.Rollout{Task: "a"}, corpustest.Rollout{Task: "b"}), "test/held/environment/survey.csv": heldOut}
	for task, dataset := range map[string]string{"train/a": "ann/apples", "train/b": "bob/boats", "test/held": "cy/census"} {
		files[task+"/task.toml"] = "[metadata]\nrepo = '" + dataset + "'\n"
	}
	dir := corpustest.Folder(t, files)
	for kept, copier := range map[string]string{"a": "b", "b": "a"} {
		corpustest.Write(t, dir, map[string]string{"train/" + kept + "/environment/" + kept + ".csv": other, "train/" + copier + "/environment/" + copier + ".csv": heldOut})
		config := parse(t, dir, "tasks: {train: train, test: test}\nrollouts: r.jsonl\nstages: [holdout, overlap]\noutput: {keep_work: true}")
		got := corpustest.Tasks(corpustest.Rows(t, build(t, config, pipeline.Options{}).Dir))
		if diff := cmp.Diff([]string{kept}, got); diff != "" {
			t.Errorf("with the held-out file in task %s:\n%s", copier, diff)
		}
	}
}

func TestADryRunCannotBeWrittenOrCommitted(t *testing.T) {
	b, err := pipeline.Plan(t.Context(), parse(t, corpustest.Folder(t, corpus(3)), corpusInputs+"stages: [holdout]"), pipeline.Options{DryRun: true})
	must(t, err)
	defer b.Close()
	must(t, b.Sift(t.Context(), pipeline.Part{}))
	_, err = b.Choose(t.Context())
	must(t, err)
	wantError(t, b.Write(t.Context(), pipeline.Part{}), "a dry run")
	_, err = b.Commit(t.Context())
	wantError(t, err, "a dry run")
}

func TestInterruptedBuildSkipsItsFinishedUnits(t *testing.T) {
	dir := corpustest.Folder(t, corpus(9))
	yaml := corpusInputs + "stages: [probe, holdout]"
	stop := probe(func(_ context.Context, r *rollout.Rollout) error {
		if r.Run == "run2" {
			return context.Canceled
		}
		return nil
	})
	if _, err := pipeline.Run(t.Context(), parse(t, dir, yaml, stop), pipeline.Options{Workers: 1}); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	var seen atomic.Int64
	result := build(t, parse(t, dir, yaml, counter(&seen)), pipeline.Options{})
	if seen.Load() != 3 || result.Manifest.Counts.Rows != 9 {
		t.Errorf("redid %d rollouts for %d rows, want 3 for 9", seen.Load(), result.Manifest.Counts.Rows)
	}
	if left, _ := os.ReadDir(filepath.Dir(result.Dir)); len(left) != 1 {
		t.Errorf("left %v beside the output", left)
	}
}

func TestSecondBuildIntoAFolderIsRefused(t *testing.T) {
	config := parse(t, corpustest.Folder(t, corpus(3)), corpusInputs+"stages: [holdout]")
	first, err := pipeline.Plan(t.Context(), config, pipeline.Options{})
	must(t, err)
	_, err = pipeline.Run(t.Context(), config, pipeline.Options{})
	wantError(t, err, "another build is writing to")
	first.Close()
	build(t, config, pipeline.Options{})
}

func TestInputThatChangesDuringTheBuildLeavesTheOldOutput(t *testing.T) {
	for _, name := range []string{"run0.jsonl", "run2.jsonl", "test.csv"} { // Already read, not yet read, and a catalog.
		files := corpus(3)
		dir := corpustest.Folder(t, files)
		out := build(t, parse(t, dir, corpusInputs+"stages: [holdout]"), pipeline.Options{}).Dir
		before := corpustest.Hashes(t, out)
		config := parse(t, dir, corpusInputs+"stages: [holdout, probe]", probe(func(_ context.Context, r *rollout.Rollout) error {
			if r.Run == "run1" {
				corpustest.Write(t, dir, map[string]string{name: files[name] + "late,d0\n"})
			}
			return nil
		}))
		_, err := pipeline.Run(t.Context(), config, pipeline.Options{Workers: 1})
		wantError(t, err, name)
		wantError(t, err, "changed")
		if diff := cmp.Diff(before, corpustest.Hashes(t, out)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestStepsInSeparateBuildsRefuseMissingAndStaleParts(t *testing.T) {
	ctx, dir := t.Context(), corpustest.Folder(t, corpus(30))
	// The title has characters that the plan must escape for the workers to read it.
	yaml := corpusInputs + "stages: [holdout, select]\n" + `output: {card: {title: "a\x7f b\x85 c\ufffe 😀"}, shard_mb: 0.002, dir: `
	planned, err := pipeline.Plan(ctx, parse(t, dir, yaml+"stepped}"), pipeline.Options{})
	must(t, err)
	planned.Close()
	step := func(do func(*pipeline.Build) error) error {
		b, err := pipeline.Open(ctx, planned.PlanFile(), registryWith(t), pipeline.Options{})
		if err != nil {
			return err
		}
		defer b.Close()
		return do(b)
	}
	half := func(do func(*pipeline.Build, context.Context, pipeline.Part) error, index int) error {
		return step(func(b *pipeline.Build) error { return do(b, ctx, pipeline.Part{Index: index, Count: 2}) })
	}
	choose := func(b *pipeline.Build) error { _, err := b.Choose(ctx); return err }
	commit := func(b *pipeline.Build) error { _, err := b.Commit(ctx); return err }

	must(t, half((*pipeline.Build).Sift, 0))
	wantError(t, step(choose), "1 of 3 units missing")
	wantError(t, half((*pipeline.Build).Write, 0), "choose step has not finished")
	must(t, half((*pipeline.Build).Sift, 1))
	must(t, step(choose))
	must(t, half((*pipeline.Build).Write, 0))
	wantError(t, step(commit), "is missing; run the write step again")
	must(t, half((*pipeline.Build).Write, 1))

	corpustest.Write(t, filepath.Dir(planned.PlanFile()), map[string]string{"00001.parquet": "from another build"})
	wantError(t, step(commit), "is missing or damaged")
	must(t, half((*pipeline.Build).Write, 1))

	corpustest.Write(t, dir, map[string]string{"test.csv": "task_name,backing_dataset\nheld,d0\n"})
	wantError(t, step(commit), "the plan is stale")
	corpustest.Write(t, dir, map[string]string{"test.csv": corpus(0)["test.csv"]})
	must(t, step(commit))

	local := build(t, parse(t, dir, yaml+"local}"), pipeline.Options{})
	if diff := cmp.Diff(corpustest.Hashes(t, local.Dir), corpustest.Hashes(t, filepath.Join(dir, "stepped"))); diff != "" {
		t.Error(diff)
	}
}
