package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/rollsift/rollsift/internal/split"
)

func TestSplitCommand(t *testing.T) {
	t.Chdir(t.TempDir())
	content := "task_name,origin,level\n"
	for i := range 40 {
		content += fmt.Sprintf("t%d,o/r%d,%s\n", i, i/2, []string{"easy", "hard"}[i/20])
	}
	if err := os.WriteFile("all.csv", []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	var output bytes.Buffer
	for _, step := range []struct {
		flags string
		code  int
		want  string
	}{
		{"", exitFailed, "name its column in --dataset-column"},
		{"--test 1.5", exitUsage, `--test: "1.5" is not a size`},
		{"--dataset-column none --out alone", 0, "40 tasks in 40 sets"},
		{"--dataset-column origin --stratify level", 0, `"hard"  50.0%  50.0%  50.0%`},
		{"--dataset-column origin", exitFailed, "--force"},
		{"--dataset-column origin --eval 6 --test 25% --force --json", 0, `"largest_group": 2`},
	} {
		root := newRoot()
		output.Reset()
		root.SetOut(&output)
		root.SetErr(&output)
		root.SetArgs(strings.Fields("split all.csv " + step.flags))
		if code := execute(t.Context(), root); code != step.code || !strings.Contains(output.String(), step.want) {
			t.Fatalf("%q: exit %d, want %d and %q in:\n%s", step.flags, code, step.code, step.want, &output)
		}
	}
	var plan split.Plan
	if err := json.Unmarshal(output.Bytes(), &plan); err != nil {
		t.Fatal(err)
	}
	for i, want := range []int{24, 6, 10} {
		written, err := os.ReadFile(plan.Splits[i].Path)
		if rows := bytes.Count(written, []byte("\n")) - 1; err != nil || rows != want {
			t.Errorf("%s has %d rows, want %d (%v)", plan.Splits[i].Path, rows, want, err)
		}
	}
}
