package filters

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/rollout"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

func TestHoldout(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"test.csv":    "task_name,repo\nheld,o/held\n",
		"aliases.csv": "heldout_dataset,train_dataset,label\no/held,o/fork,same\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	catalog, err := tasks.Read("test", tasks.Source{Path: filepath.Join(dir, "test.csv")})
	if err != nil {
		t.Fatal(err)
	}
	splits, err := tasks.NewSplits(catalog)
	if err != nil {
		t.Fatal(err)
	}
	fork := rollout.Rollout{TaskName: "a", BackingDatasets: []string{"O/Fork"}}
	for name, c := range map[string]struct {
		splits  *tasks.Splits
		options holdoutOptions
		rollout rollout.Rollout
		want    string
	}{
		"held-out task":    {splits, holdoutOptions{}, rollout.Rollout{TaskName: "held"}, tasks.HeldOutTask},
		"other dataset":    {splits, holdoutOptions{}, fork, ""},
		"confirmed alias":  {splits, holdoutOptions{Aliases: filepath.Join(dir, "aliases.csv")}, fork, tasks.HeldOutBackingDataset},
		"unknown":          {splits, holdoutOptions{Unknown: "drop"}, rollout.Rollout{TaskName: "a"}, tasks.UnknownBackingDataset},
		"unknown, kept":    {splits, holdoutOptions{Unknown: "keep"}, rollout.Rollout{TaskName: "a"}, ""},
		"nothing held out": {nil, holdoutOptions{}, rollout.Rollout{TaskName: "a"}, ""},
		"evaluation":       {nil, holdoutOptions{}, rollout.Rollout{TaskName: "a", Evaluation: true}, tasks.HeldOutTask},
	} {
		env := &pipeline.Env{Splits: c.splits}
		stage, err := newHoldout(t.Context(), env, c.options)
		if err != nil || env.Holdout == nil {
			t.Fatalf("%s: %v", name, err)
		}
		err = stage.Apply(t.Context(), &c.rollout)
		if drop, dropped := errors.AsType[*pipeline.Drop](err); c.want == "" && err != nil || c.want != "" && (!dropped || drop.Reason != c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
	if _, err := newHoldout(t.Context(), &pipeline.Env{}, holdoutOptions{Aliases: filepath.Join(dir, "gone.csv")}); err == nil {
		t.Error("a missing aliases file was accepted")
	}
}
