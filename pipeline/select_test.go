package pipeline_test

import (
	"context"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/rollsift/rollsift/internal/dev/corpustest"
	"github.com/rollsift/rollsift/pipeline"
)

// curated builds a config beside some files, and returns the ledger's verdicts and the warnings.
func curated(t *testing.T, files map[string]string, yaml string) (verdicts, warnings string, err error) {
	t.Helper()
	dir := corpustest.Folder(t, files)
	config, err := pipeline.ParseConfig(filepath.Join(dir, "sft.yaml"), []byte(yaml), registryWith(t))
	if err != nil {
		return "", "", err
	}
	result, err := pipeline.Run(context.Background(), config, pipeline.Options{Warn: func(w string) { warnings += w + "\n" }})
	if err != nil {
		return "", warnings, err
	}
	var all []string
	for _, line := range corpustest.Ledger(t, result.Dir) {
		if line.Kept {
			line.Reason = "kept"
		}
		all = append(all, line.Reason)
	}
	return strings.Join(all, " "), warnings, nil
}

func attempts(task string, rewards ...float64) (lines string) {
	for _, reward := range rewards {
		lines += corpustest.Rollout{Task: task, Reward: reward}.Line()
	}
	return lines
}

func TestPassRatesCountDroppedRolloutsAndOtherSpellings(t *testing.T) {
	// easy is solved 2 of 2 times, fair 1 of 2, and hard 1 of 4.
	files := map[string]string{"a.jsonl": attempts("easy", 1, 1) + attempts("fair", 1, 0) + attempts("hard", 1, 0), "b.jsonl": attempts("tb::hard", 0, 0)}
	const rest = " unsolved unsolved unsolved"
	for options, want := range map[string]string{
		"max_pass_rate: 0.5":                   "pass_rate pass_rate kept unsolved kept" + rest,
		"min_pass_rate: 0.5":                   "kept surplus kept unsolved pass_rate" + rest,
		"best: -pass_rate, max_rows: 1":        "surplus surplus surplus unsolved kept" + rest,
		"best: pass_rate, max_rows: 2":         "kept surplus kept unsolved surplus" + rest,
		"best: attempts * reward, max_rows: 1": "surplus surplus surplus unsolved kept" + rest,
		`best: "task_name == 'fair' ? attempts : 0", prefer: shortest, max_rows: 1`: "surplus surplus kept unsolved surplus" + rest,
	} {
		got, _, err := curated(t, files, "rollouts: [a.jsonl, b.jsonl]\nstages: [solved, {select: {"+options+"}}]")
		if got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", options, got, err, want)
		}
	}
}

func distinctTasks(prefix string, n int) (lines string) {
	for i := range n {
		lines += attempts(fmt.Sprint(prefix, i), 1)
	}
	return lines
}

func TestAMixOfRows(t *testing.T) {
	files := map[string]string{"a.jsonl": distinctTasks("a", 2), "b.jsonl": distinctTasks("b", 10)}
	const inputs = "rollouts: [{path: a.jsonl, name: air}, b.jsonl]\n"
	for options, want := range map[string]struct {
		a, b    int
		warning string
	}{
		"mix: {air: 1, b: 3}":               {2, 6, ""},
		"mix: {air: 1, b: 2}, max_rows: 4":  {1, 3, ""},
		"mix: {air: 0, b: 1}":               {0, 10, ""},
		"mix: {air: 1, b: 1}, max_rows: 12": {2, 6, "air has only 2 of the 6 rows that its weight asks for. The shares of the rows are air 25.0% (asked 50.0%), b 75.0% (asked 50.0%)."},
	} {
		verdicts, warnings, err := curated(t, files, inputs+"stages: [{select: {"+options+"}}]")
		if err != nil {
			t.Fatal(err)
		}
		all := strings.Fields(verdicts)
		a, b := strings.Count(strings.Join(all[:2], " "), "kept"), strings.Count(strings.Join(all[2:], " "), "kept")
		if a != want.a || b != want.b || !strings.Contains(warnings, want.warning) || (want.warning == "") != (warnings == "") {
			t.Errorf("%s: kept %d and %d with the warnings %q; want %v", options, a, b, warnings, want)
		}
	}
	for stages, want := range map[string]string{
		"{select: {mix: {aer: 1, b: 1}}}":                    `did you mean "air"`,
		"{select: {mix: {air: 1}}}":                          `"b" has no weight`,
		"{select: {mix: {air: -1, b: 1}}}":                   "from 0 up",
		"{select: {mix: {air: 0}}}":                          "above 0",
		"{select: {max_pass_rate: 75}}":                      "from 0 to 1",
		"{select: {min_pass_rate: 0.8, max_pass_rate: 0.5}}": "at most max_pass_rate",
		"{select: {max_tokens: 100}}":                        "after tokenize",
		"{where: pass_rate < 1}":                             "known only to select",
	} {
		if _, _, err := curated(t, files, inputs+"stages: ["+stages+"]"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", stages, err, want)
		}
	}
}

func TestAMixOfTeachersThatRanTheSameTasks(t *testing.T) {
	// b has the 12 tasks of a, and 4 of its own. Every task can be kept at each of these weights.
	files := map[string]string{"a.jsonl": distinctTasks("t", 12), "b.jsonl": distinctTasks("t", 16)}
	for options, want := range map[string][2]int{
		"mix: {a: 1, b: 1}":                   {8, 8},
		"mix: {a: 1, b: 3}":                   {4, 12},
		"mix: {a: 3, b: 1}":                   {12, 4},
		"mix: {a: 0, b: 1}":                   {0, 16},
		"mix: {a: 1, b: 1}, prefer: shortest": {8, 8},
		"mix: {a: 1, b: 1}, max_rows: 12":     {6, 6},
	} {
		verdicts, warnings, err := curated(t, files, "rollouts: [a.jsonl, b.jsonl]\nstages: [{select: {"+options+"}}]")
		if err != nil {
			t.Fatal(err)
		}
		all := strings.Fields(verdicts)
		got := [2]int{strings.Count(fmt.Sprint(all[:12]), "kept"), strings.Count(fmt.Sprint(all[12:]), "kept")}
		if got != want || warnings != "" {
			t.Errorf("%s: kept %v with the warnings %q; want %v", options, got, warnings, want)
		}
		for i := range 12 {
			if all[i] == "kept" && all[12+i] == "kept" {
				t.Errorf("%s: task %d has two rollouts, and per_task is 1", options, i)
			}
		}
	}
	_, _, err := curated(t, files, "rollouts: [{path: a.jsonl, name: b}, {path: b.jsonl, name: c}]\nstages: [{select: {mix: {b: 1, c: 1}}}]")
	if err == nil || !strings.Contains(err.Error(), `"b" is the name of one input and of a run in another`) {
		t.Errorf("a weight that could be of two sources: got %v", err)
	}
}

func TestABudgetIsNeverExceededAndAMixIsWithinOneRollout(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		dir := t.TempDir()
		weights := rapid.SliceOfN(rapid.IntRange(1, 5), 2, 3).Draw(rt, "weights")
		budget := rapid.IntRange(2000, 5000).Draw(rt, "budget")
		files, mix, total := map[string]string{}, "", 0
		for i, weight := range weights {
			// Each source has over 5,000 tokens, in rollouts of under 180.
			for j, words := range rapid.SliceOfN(rapid.IntRange(80, 150), 65, 65).Draw(rt, "lengths") {
				files[fmt.Sprintf("runs/s%d.jsonl", i)] += corpustest.Rollout{Task: fmt.Sprint("t", i, "-", j), Reward: 1, Reply: strings.Repeat("word ", words)}.Line()
			}
			mix, total = mix+fmt.Sprintf("s%d: %d, ", i, weight), total+weight
		}
		corpustest.Write(rt, dir, files)
		yaml := fmt.Sprintf("rollouts: runs/*.jsonl\nstages: [tokenize, {select: {max_tokens: %d, seed: %d, mix: {%s}}}]", budget, rapid.IntRange(0, 9).Draw(rt, "seed"), mix)
		result := build(rt, parse(rt, dir, yaml), pipeline.Options{Workers: rapid.IntRange(1, 3).Draw(rt, "workers")})
		tokens, sum := map[string]float64{}, 0
		for _, row := range corpustest.Rows(rt, result.Dir, "run", "n_tokens") {
			tokens[row.Run], sum = tokens[row.Run]+float64(row.Tokens), sum+int(row.Tokens)
		}
		if sum > budget || len(corpustest.Ledger(rt, result.Dir)) != 65*len(weights) {
			rt.Fatalf("%d tokens under a budget of %d, or the ledger lacks a line", sum, budget)
		}
		for i, weight := range weights {
			if got, want := tokens[fmt.Sprint("s", i)], float64(budget*weight)/float64(total); math.Abs(got-want) > 180 {
				rt.Fatalf("source %d has %g tokens, want %g", i, got, want)
			}
		}
	})
}

func TestScoresJoinSingleRollouts(t *testing.T) {
	rollouts := attempts("a", 1, 1) + attempts("b", 1)
	run := func(table, stages string) (string, string, error) {
		return curated(t, map[string]string{"r.jsonl": rollouts, "judge.csv": table}, "rollouts: {path: r.jsonl, scores: judge.csv}\nstages: ["+stages+"]")
	}
	const table = "source,record,quality,why\nr.jsonl,0,0.2,terse\nr.jsonl,1.0,0.9,clear\nr.jsonl,7,1,\n"
	for stages, want := range map[string]string{
		"{select: {best: rewards.quality}}":             "surplus kept kept",
		"{where: rewards.quality > 0.5}":                "where kept where",
		"{solved: {keys: [rewards.quality], min: 0.5}}": "unsolved kept ungraded",
	} {
		got, warnings, err := run(table, stages)
		if got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", stages, got, err, want)
		}
		if missing := slices.DeleteFunc([]string{"no rollout matches 1 of 3 rows", "judge.csv:4", "hold no numbers: why"}, func(part string) bool { return strings.Contains(warnings, part) }); len(missing) > 0 {
			t.Errorf("the warnings lack %q: %s", missing, warnings)
		}
	}
	for table, want := range map[string]string{
		"record;quality;length\n0;0,5;1.200\n": "decimal comma",
		"task_name,quality\na,1\n":             "matches 2 rollouts",
		"record,quality\n0,1\n0,2\n":           "same record as",
		"record,quality\n0,1\n1,good\n":        "judge.csv:3",
		"record,why\n0,fine\n":                 "no column of numbers",
	} {
		if _, _, err := run(table, "solved"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", table, err, want)
		}
	}
}

func TestAJudgesColumnThatTheDefaultKeysNameIsReported(t *testing.T) {
	for _, c := range []struct{ column, stage, verdict, warning string }{
		{"correctness", "solved", "unsolved", `"correctness" decides what is solved`},
		{"reward", "solved", "kept", `"reward" does not replace`},
		{"correctness", "{solved: {keys: [reward]}}", "kept", ""},
		{"reward", "{solved: {keys: [rewards.reward]}}", "unsolved", ""},
	} {
		files := map[string]string{"r.jsonl": attempts("a", 1, 1), "judge.csv": "record," + c.column + "\n0,0\n1,1\n"}
		got, warnings, err := curated(t, files, "rollouts: {path: r.jsonl, scores: judge.csv}\nstages: ["+c.stage+"]")
		if err != nil || got != c.verdict+" kept" || !strings.Contains(warnings, c.warning) || (warnings == "") != (c.warning == "") {
			t.Errorf("%v: got %q, %v and the warnings %q", c, got, err, warnings)
		}
	}
}

func TestScoresJoinByTheIndicesOfGymAndVerifiers(t *testing.T) {
	line := func(fields string) string { return "{" + fields + ", " + attempts("a", 1)[1:] }
	for table, rollouts := range map[string]string{
		"example_id,q\n7,0\n3,1\n": line(`"example_id": 3`) + line(`"example_id": 7`),
		"_ng_task_index,_ng_rollout_index,q\n0,0,0\n0,1,1\n": line(`"_ng_task_index": 0, "_ng_rollout_index": 1`) +
			line(`"_ng_task_index": 0, "_ng_rollout_index": 0`),
	} {
		got, _, err := curated(t, map[string]string{"r.jsonl": rollouts, "j.csv": table}, "rollouts: {path: r.jsonl, scores: j.csv}\nstages: [{where: rewards.q > 0}]")
		if got != "kept where" || err != nil {
			t.Errorf("%q: got %q, %v", table, got, err)
		}
	}
}
