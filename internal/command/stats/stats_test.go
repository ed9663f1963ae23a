package stats

import (
	"fmt"
	"maps"
	"math"
	"math/big"
	"os"
	"strings"
	"testing"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/dev/testenv"
	"github.com/rollsift/rollsift/internal/input"
	"github.com/rollsift/rollsift/internal/storage/hub/hubtest"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

func gym(task string, reward any, more ...object) object {
	record := object{
		"instance_id": task, "reward": reward, "responses_create_params": object{"input": "Solve it."},
		"response": object{"output": []object{{"type": "message", "role": "assistant", "content": "Done."}}},
	}
	for _, members := range more {
		maps.Copy(record, members)
	}
	return record
}

func TestPublishedTeacherScores(t *testing.T) {
	data := func(name string) string { return testenv.Shared(t, "data", "smoldataenvs", name) }
	outcomes, err := os.ReadFile(data("teacher_test_outcomes.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for i, line := range strings.Split(strings.TrimSpace(string(outcomes)), "\n")[1:] {
		cells := strings.Split(line, "\t")
		// The two graders of the real run, one of which leaves the headline reward null.
		grade := []string{`"reward": %s`, `"reward": null, "rewards": {"tool_efficiency": 1, "correctness": %s}`}[i%2]
		files["teacher/result_"+cells[0]+".json"] = fmt.Sprintf(`[{"task_name": %q, "capture_level": "text", "exception_type": %q, "turns": [], `+grade+`}]`, cells[1], cells[3], cells[2])
	}
	r := request(t, files)
	run := measure(t, r).Runs[0]
	same(t, "the folder", []any{run.Rollouts, run.Tasks, run.Solved, term.Rate(*run.Rate)}, []any{180, 180, 134, "74.4%"})
	same(t, "exit codes are no failures", run.Attempts, Attempts{Total: 180, Solved: 134, Wrong: 46})

	r.Tasks, r.Train = &tasks.Source{Path: data("test.jsonl")}, &tasks.Source{Path: data("train-standin.jsonl")}
	r.AllTasks = true
	same(t, "test tasks on a training dataset", measure(t, r).Runs[0].Exposure.Seen.Tasks, 185)
	r.AllTasks, r.Only = false, data("test_indices.txt")
	run = measure(t, r).Runs[0]
	same(t, "the listed tasks", []any{run.Tasks, run.Solved, term.Rate(*run.Rate)}, []any{163, 121, "74.2%"})
}

func TestSignTestAgainstWholeNumbers(t *testing.T) {
	for _, c := range [][2]int{{0, 0}, {3, 3}, {1, 0}, {5, 0}, {1, 9}, {40, 25}, {900, 1100}} {
		n, ways := int64(c[0]+c[1]), new(big.Int)
		for k := range int64(min(c[0], c[1]) + 1) {
			ways.Add(ways, new(big.Int).Binomial(n, k))
		}
		tail, _ := new(big.Rat).SetFrac(ways, new(big.Int).Lsh(big.NewInt(1), uint(n))).Float64()
		if got, want := signTest(c[0], c[1]), min(2*tail, 1); math.Abs(got/want-1) > 1e-9 {
			t.Errorf("%v: p = %v, want %v", c, got, want)
		}
	}
}

func TestMeanIgnoresOrder(t *testing.T) {
	var m mean
	for _, value := range []float64{1e300, 3, -1e300, math.NaN()} {
		m.add(value)
	}
	same(t, "mean", m.finish(), &Mean{Count: 3, Avg: 1})
}

func TestKindsOfAttempt(t *testing.T) {
	run := measure(t, request(t, map[string]string{"x.jsonl": lines(
		gym("a", 1), gym("a", 0),
		gym("b", 0, object{"agent_truncated": true}),
		gym("c", nil),
		gym("d", 0, object{"error_kind": "sandbox"}),
		gym("e", 0, object{"mask_sample": true}),
		gym("f", 1, object{"mask_sample": true}),
	) + "{oops\n"})).Runs[0]
	same(t, "attempts", run.Attempts, Attempts{Total: 7, Solved: 2, Wrong: 2, Ungraded: 1, InfraError: 1, Masked: 1, SolvedMasked: 1, WrongCutShort: 1})
	same(t, "rates", []float64{*run.Rate, *run.Judged.Rate, *run.AttemptRate}, []float64{2 / 6.0, 2 / 3.0, (0.5 + 1) / 6})
	same(t, "unreadable and endings", []any{run.Unreadable, run.Endings}, []any{1, map[string]int{"sandbox": 1}})
}

func TestGymAttemptsThatLeftNoRollout(t *testing.T) {
	slot := func(task, repeat int) object { return object{"_ng_task_index": task, "_ng_rollout_index": repeat} }
	failure := object{"_ng_failure_class": "timeout_exceeded", "response": nil}
	run := measure(t, request(t, map[string]string{
		"x.jsonl":          lines(gym("a", 1, slot(0, 0)), gym("a", 1, slot(0, 1)), gym("b", 1, slot(1, 0))),
		"x_failures.jsonl": lines(gym("a", nil, slot(0, 1), failure), gym("b", nil, slot(1, 1), failure), gym("b", nil, slot(1, 1), failure)),
		"x_materialized_inputs.jsonl": lines(
			gym("a", nil, slot(0, 0)), gym("a", nil, slot(0, 1)), gym("b", nil, slot(1, 0)), gym("b", nil, slot(1, 1)), gym("c", nil, slot(2, 0)), gym("c", nil, slot(2, 1)),
		),
	})).Runs[0]
	same(t, "rollouts, lost, tasks, solved, infra", []int{run.Rollouts, run.Lost, run.Tasks, run.Solved, run.Attempts.InfraError}, []int{3, 3, 3, 2, 3})
	same(t, "groups", []any{run.Groups.PassCounts, run.Groups.SizeGuessed, run.Turns[numTurns].Count}, []any{[]int{1, 1, 1}, false, 3})
}

func TestMissingIsNotZero(t *testing.T) {
	report := measure(t, request(t, map[string]string{"x.jsonl": lines(gym("a", nil, object{"response": nil}))}))
	run := report.Runs[0]
	if run.Rate != nil || run.Interval != nil || run.AttemptRate != nil || run.Groups != nil || run.Harness != nil || run.Turns[numTurns] != nil || run.Rewards["reward"] != nil {
		t.Errorf("something was measured: %+v", run)
	}
	var text strings.Builder
	if err := report.Print(&text); err != nil || strings.Contains(text.String(), "0.0") {
		t.Errorf("%v\n%s", err, &text)
	}
}

func TestBadMetadataChangesNoReward(t *testing.T) {
	run := measure(t, request(t, map[string]string{"x.jsonl": lines(gym("a", 1, object{
		"agent_ref": 7, "_ng_task_index": []any{}, "instance_config": "x", "reward_components": "x",
		"responses_create_params": object{"input": "Q", "temperature": object{}, "metadata": 3},
	}))})).Runs[0]
	same(t, "solved, temperature", []any{run.Solved, run.Sampling["temperature"]}, []any{1, []Setting{{nil, missing, 1}}})
}

func TestRequestWinsOverDefaults(t *testing.T) {
	asking := func(settings string) string {
		return strings.Replace(lines(gym("a", 1)), `"input":`, settings+`"input":`, 1)
	}
	r := request(t, map[string]string{"x.jsonl": asking(`"temperature": 0, "max_tokens": 64, "top_k": 5,`) +
		asking(`"temperature": 0.0, "max_completion_tokens": 64,`) + asking(`"temperature": null,`)})
	var err error
	if r.SamplingDefaults, err = ParseDefaults([]string{"temperature=0.7", "max_completion_tokens=512"}); err != nil {
		t.Fatal(err)
	}
	same(t, "sampling", measure(t, r).Runs[0].Sampling, map[string][]Setting{
		"temperature": {{0.0, fromRequest, 2}, {0.7, fromDefault, 1}},
		"max_tokens":  {{64.0, fromRequest, 2}, {512.0, fromDefault, 1}},
		"top_k":       {{5.0, fromRequest, 1}, {nil, missing, 2}},
		"top_p":       {{nil, missing, 3}},
	})
	for _, bad := range []string{"temp=1", "temperature", "top_p=NaN", "max_tokens=1 max_completion_tokens=2"} {
		if _, err := ParseDefaults(strings.Fields(bad)); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func TestSeenAndUnseen(t *testing.T) {
	r := request(t, map[string]string{"x.jsonl": lines(gym("env::a", 1), gym("a", 0), gym("b", 0), gym("c", 1), gym("stray", 1))})
	r.Tasks = &tasks.Source{Path: file(t, "test.csv", "task_name,backing_dataset\na,Own/Iris\nb,own/wine\nc,other/wine\nd,own/cars\n")}
	r.Train = &tasks.Source{Path: file(t, "train.csv", "task_name,backing_dataset\nt1,own/iris\nt2,own/wine\n")}
	counts := func() []int {
		e := measure(t, r).Runs[0].Exposure
		return []int{e.Seen.Solved, e.Seen.Tasks, e.Unseen.Solved, e.Unseen.Tasks, e.Unknown.Solved, e.Unknown.Tasks}
	}
	same(t, "the tasks run", counts(), []int{1, 2, 1, 1, 1, 1})
	r.Only = file(t, "test_indices.txt", "1,2,3")
	same(t, "the listed tasks", counts(), []int{0, 1, 1, 2, 0, 0})
	r.Aliases = file(t, "aliases.csv", "heldout_dataset,train_dataset,label\nother/wine,own/wine,same\n")
	same(t, "with an alias", counts(), []int{1, 2, 0, 1, 0, 0})
}

func TestCompare(t *testing.T) {
	r := request(t, map[string]string{
		"a.jsonl": lines(gym("t1", 1), gym("t2", 1), gym("t3", 1), gym("t4", 0), gym("t5", 1), gym("t10", 1)),
		"b.jsonl": lines(gym("t1", 1), gym("t2", 0), gym("t3", nil), gym("t4", 0), gym("t10", 0)),
	})
	r.Compare = true
	// Three tasks differ, all one way: p = 2 / 2³.
	same(t, "comparison", measure(t, r).Comparison, &Comparison{
		A: "a", B: "b", Tasks: 5, Both: []string{"t1"}, OnlyA: []string{"t2", "t3", "t10"}, Neither: []string{"t4"},
		Unjudged: []string{"t3"}, Unpaired: []string{"t5"}, Difference: 0.6, P: 0.25,
	})
	r.Runs, r.AllTasks = []string{"b", "a"}, true
	r.Tasks = &tasks.Source{Path: file(t, "test.csv", "task_name\nt1\nt5\nt6\n")}
	same(t, "on listed tasks", measure(t, r).Comparison, &Comparison{
		A: "b", B: "a", Tasks: 3, Both: []string{"t1"}, OnlyB: []string{"t5"}, Neither: []string{"t6"}, Unjudged: []string{"t5"}, Difference: -1 / 3.0, P: 1,
	})
}

func TestSameOnAnyNumberOfCores(t *testing.T) {
	r := request(t, trial())
	for i := range 8 { // Each input is a unit of its own.
		r.Inputs = append(r.Inputs, request(t, map[string]string{fmt.Sprint("x", i, ".jsonl"): lines(gym("a", 0.1*float64(i)))}).Inputs...)
	}
	for _, r.Pool = range []bool{false, true} {
		var texts []string
		for _, r.Workers = range []int{1, 8} {
			texts = append(texts, lines(object{"report": measure(t, r)}))
		}
		same(t, "JSON", texts[0], texts[1])
	}
}

func TestEverythingFromTheHub(t *testing.T) {
	server := hubtest.New(t)
	server.Put("datasets/o/n", map[string]string{
		"runs/x.jsonl": lines(gym("a", 1), gym("b", 1)), "test.csv": "task_name,backing_dataset\na,o/iris\nb,o/wine\nc,o/wine\n",
		"train.csv": "task_name,backing_dataset\nt,o/iris\n", "test_indices.txt": "0,2",
	})
	server.Setenv(t)
	const repo = "hf://datasets/o/n/"
	run := measure(t, Request{
		Inputs: []input.Input{{Path: repo + "runs"}}, Rule: DefaultRule(),
		Tasks: &tasks.Source{Path: repo + "test.csv"}, Train: &tasks.Source{Path: repo + "train.csv"}, Only: repo + "test_indices.txt",
	}).Runs[0]
	same(t, "run, tasks, solved, seen", []any{run.Run, run.Tasks, run.Solved, run.Exposure.Seen.Solved}, []any{"x", 2, 1, 1})
}

func TestNamesStayText(t *testing.T) {
	const name = "<b>|\x1b[2J\n[x](http://y)"
	r := request(t, map[string]string{"# *a*.jsonl": lines(gym(name, 1)), "- b.jsonl": lines(gym(name, 0), gym("c", 0.5))})
	r.Compare = true
	var table, markdown strings.Builder
	report := measure(t, r)
	same(t, "errors", []error{report.Print(&table), report.PrintMarkdown(&markdown)}, []error{nil, nil})
	for want, text := range map[string]string{
		`<b>|\x1b[2J\n[x](http://y)`:                table.String(),
		`\<b\>\|\\x1b\[2J\\n\[x\](http\://y)`:       markdown.String(),
		`| \# \*a\* |`:                              markdown.String(),
		"\n- \\- b: 1 attempt with partial credit ": markdown.String(),
	} {
		if !strings.Contains(text, want) || strings.Contains(text, "\x1b") {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
}

func TestRewardsFileCaveats(t *testing.T) {
	chat := func(task string) object { return object{"task_name": task, "messages": []object{}} }
	r := request(t, map[string]string{"a.jsonl": lines(chat("a"), chat("a"), chat("a"), chat("b"), chat("c"))})
	r.Inputs[0].Rewards = file(t, "rewards.json", `{"a": 1, "b": 0}`)
	run := measure(t, r).Runs[0]
	wantNote(t, run, "1 task with several attempts graded by a rewards file", true)
	wantNote(t, run, "1 rollout of tasks that the rewards file does not list", true)
}
