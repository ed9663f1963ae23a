package nemogym_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rollsift/rollsift/internal/dev/testenv"
	"github.com/rollsift/rollsift/internal/input"
	. "github.com/rollsift/rollsift/internal/input/formattest"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

func TestGymConformance(t *testing.T) {
	RunConformance(t, Sample{Format: "nemo-gym", File: "x.jsonl", Files: map[string]string{"x.jsonl": Fixture(t, "anyswe.jsonl")}})
}

func FuzzGym(f *testing.F) {
	FuzzFile(f, "x.jsonl", Fixture(f, "anyswe.jsonl"), gymLine(`"input":"U"`, "[["+gymAnswer+"]]", `,"id":1,"reward":"1"`),
		gymLine(gymAsk, "["+gymCall+","+gymResult+"]", `,"metadata":{"trial_name":"x","agent_info":{"name":"terminus-2"}}`))
}

const (
	gymAsk    = `"input":[{"role":"user","content":"U"}]`
	gymAnswer = `{"type":"message","role":"assistant","content":[{"type":"output_text","text":"A"}]}`
	gymCall   = `{"type":"function_call","call_id":"c","name":"run","arguments":"{}"}`
	gymResult = `{"type":"function_call_output","call_id":"c","output":"R"}`
)

func gymLine(request, output, extra string) string {
	return `{"responses_create_params":{` + request + `},"response":{"output":` + output + `}` + extra + "}\n"
}

func TestGymAnyswe(t *testing.T) {
	l := LoadOne(t, "x.jsonl", Fixture(t, "anyswe.jsonl"))
	Same(t, "conversation", l.Outline(), []string{`s:Fix the bug. | u:PROMPT: spin() hangs. | *a:[The loop never ends.](edit{"line":3}) | t:ok | *a:Fixed.`})
	Same(t, "identity", fmt.Sprintln(l.TaskName, l.BackingDatasets, l.Model, l.Repairs), "acme__widgets-12 [acme/widgets] teacher [rebuilt_prompt]\n")
	Same(t, "tools", l.Decoded[0].Tools, []string{`{"type":"function","function":{"name":"edit","parameters":{"type":"object"}}}`})
	Same(t, "calls", l.Calls[0], []rollout.Call{
		{Prompt: []int32{1, 2}, Completion: []int32{3}, Message: 2}, {Prompt: []int32{1, 2, 3, 4}, Completion: []int32{5, 6}, Message: 4},
	})
	Same(t, "attempt", l.Attempt, rollout.Attempt{
		Environment: "anyswe", Group: "3", Turns: new(2), Sampling: map[string]string{"temperature": "0.7", "top_p": "0.8", "max_tokens": "512"},
	})
}

func TestGymComponentsDoNotOverruleTheReward(t *testing.T) {
	l := LoadOne(t, "x.jsonl", gymLine(gymAsk, "["+gymAnswer+"]", `,"reward":0.5,"reward_components":{"correctness":1}`))
	Same(t, "rewards", l.Rewards, []rollout.Reward{{Name: "components.correctness", Value: 1}})
	score, _ := l.Score(rollout.DefaultScoreKeys())
	Same(t, "score", score, 0.5)
}

func TestGymRecordWithNoItemsKeepsItsReward(t *testing.T) {
	l := LoadOne(t, "x.jsonl", gymLine(`"input":[]`, "[]", `,"id":"t","reward":1`))
	Same(t, "conversations", len(l.Decoded), 0)
	Same(t, "reward", l.RewardText(), "1")
}

func TestGymMasking(t *testing.T) {
	const (
		solved, failed       = `"reward":1,"resolved":true,`, `"reward":0,"resolved":false,`
		infra, excluded, cut = rollout.InfraError, rollout.EnvExcluded, rollout.CutShort
	)
	for _, c := range []struct{ name, fields, want string }{
		{"anyswe: any error kind", solved + `"error_kind":"new_kind"`, infra},
		{"anyswe: the agent timed out", solved + `"agent_timed_out":true,"mask_sample":true`, infra},
		{"anyswe: resolved but truncated", solved + `"agent_truncated":true`, excluded},
		{"anyswe: truncated and unresolved", failed + `"agent_truncated":true`, cut},
		{"anyswe: resolved at the iteration limit", solved + `"agent_error_kind":"max_iteration"`, excluded},
		{"anyswe: resolved at the context limit", solved + `"agent_error_kind":"context_window"`, excluded},
		{"anyswe: unresolved at the context limit", failed + `"agent_error_kind":"context_window"`, cut},
		{"anyswe: other is no error", solved + `"agent_error_kind":"other","error_kind":null,"mask_sample":false`, ""},
		{"anyswe: stuck in a loop", solved + `"agent_error_kind":"stuck_in_loop"`, ""},
		{"swe_agents: the verdict alone", solved + `"instance_config":{"mask_sample":true}`, excluded},
		{"swe_agents: grading timed out", failed + `"eval_timed_out":true`, infra},
		{"swe_agents: out of memory", failed + `"oom_killed":true`, infra},
		{"swe_agents: grader out of memory", failed + `"eval_oom_killed":true`, infra},
		{"anyterminal: container timed out", `"reward":0,"container_timed_out":true`, infra},
		{"anyterminal: sandbox failed", `"reward":0,"sandbox_failed":true`, infra},
		{"token capture incomplete", `"reward":1,"mask_sample":true,"_ng_token_capture":{}`, excluded},
		{"harbor_agent: no error", `"reward":1,"agent_timeout_error":0,"context_length_exceeded_error":0,"memory_limit_exceeded_error":0`, ""},
		{"harbor_agent: timeout", `"reward":1,"agent_timeout_error":1`, cut},
		{"harbor_agent: context", `"reward":1,"context_length_exceeded_error":1`, cut},
		{"harbor_agent: memory", `"reward":1,"memory_limit_exceeded_error":1`, infra},
		{"harbor_agent: grader", `"reward":0,"metadata":{"trial_name":"t","exception_info":{"exception_type":"VerifierTimeoutError"}}`, infra},
		{"no sandbox, or the image pull failed", failed + `"error_kind":"sandbox","mask_sample":true`, infra},
		{"exec returned 125 with no output", failed + `"error_kind":"sandbox","patch_exists":true`, infra},
		{"return code 126 or 127", failed + `"error_kind":null,"patch_exists":true`, ""},
		{"the tests timed out", failed + `"error_kind":"timeout"`, infra},
		{"grading timed out", failed + `"error_kind":"eval_timeout"`, infra},
		{"the log parser crashed", failed + `"error_kind":"eval_error"`, infra},
		{"the run raised", failed + `"error_kind":"agent_error","instance_config":{}`, infra},
		{"no eval script, or an empty patch", failed + `"error_kind":null,"patch_exists":false`, ""},
		{"the token cap", `"reward":1,"response":{"status":null,"incomplete_details":{"reason":"max_output_tokens"},"output":[]}`, cut},
		{"incomplete status", `"reward":1,"response":{"status":"incomplete","output":[]}`, cut},
		{"the server failed", `"reward":0,"response":{"error":{"code":"server_error"},"output":[]}`, infra},
	} {
		l := LoadOne(t, "x.jsonl", gymLine(gymAsk, "["+gymAnswer+"]", ","+c.fields))
		Same(t, c.name, l.Reasons(), c.want)
		Same(t, c.name+": masking leaves the reward", *l.Reward == 1, strings.HasPrefix(c.fields, `"reward":1`))
		Same(t, c.name+": unfinished", l.Attempt.Unfinished, c.want == cut)
	}
}

func TestGymRequiredTests(t *testing.T) {
	for instance, want := range map[string]float64{
		`{"FAIL_TO_PASS":[],"PASS_TO_PASS":"[]"}`:         0,
		`"{\"fail_to_pass\":\"\",\"pass_to_pass\":null}"`: 0,
		`{"FAIL_TO_PASS":"test_one","PASS_TO_PASS":[]}`:   1,
		`{"FAIL_TO_PASS":[],"pass_to_pass":"[\"a\"]"}`:    1,
		`{"repo":"graded/otherwise"}`:                     1,
	} {
		l := LoadOne(t, "x.jsonl", gymLine(gymAsk+`,"metadata":{"instance_dict":`+instance+`}`, "["+gymAnswer+"]", `,"reward":1`))
		Same(t, instance, fmt.Sprint(*l.Reward, l.Faults), fmt.Sprint(want, " []"))
	}
}

func TestGymIdentity(t *testing.T) {
	for extra, want := range map[string]string{
		`,"instance_config":{"problem_info":{"instance_id":"a__b-c-1"}},"id":"x"`:      "a__b-c-1 [a/b-c]",
		`,"instance_id":"bench::chess","task_id":"x"`:                                  "bench::chess []",
		`,"task_id":null,"id":7,"agent_ref":{"name":"maths"}`:                          "maths::7 []",
		`,"id":"example_0","agent_ref":{"name":"maths"}`:                               "maths::example_0 []",
		`,"task":{"id":"26"},"config":{"domain":"airline"},"agent_ref":{"name":"tau"}`: "airline::26 []",
		`,"id":"aime25-0","agent_ref":{"name":"maths"}`:                                "aime25-0 []",
		`,"id":"007"`: "x::007 []",
		`,"verifier_metadata":{"task_id":"v"},"metadata":{"task_name":"m"}`: "v []",
	} {
		l := LoadOne(t, "x.jsonl", gymLine(gymAsk, "[]", extra))
		Same(t, extra, fmt.Sprint(l.TaskName, " ", l.BackingDatasets), want)
	}
	name := func(request, output string) string {
		return LoadOne(t, "x.jsonl", gymLine(request, output, "")).TaskName
	}
	image := func(url string) string {
		return name(`"input":[{"role":"user","content":[{"type":"input_image","image_url":"`+url+`"}]}]`, "[]")
	}
	plain := name(gymAsk, "["+gymAnswer+"]")
	Same(t, "another reply", name(`"input":"U"`, "["+gymCall+"]"), plain)
	Same(t, "the prompt in the output", name(`"input":[]`, `[{"id":"1","role":"user","content":"U"},`+gymCall+"]"), plain)
	if name(`"input":"V"`, "[]") == plain || image("a") == image("b") {
		t.Error("different prompts share a name")
	}
}

func TestGymItems(t *testing.T) {
	const terminus = `,"metadata":{"agent_info":{"name":"terminus-2"}}`
	say := func(text string) string { return fmt.Sprintf(`{"role":"assistant","content":%q}`, text) }
	for name, c := range map[string]struct{ request, output, extra, want, reasons string }{
		"context takes no loss": {
			request: `"instructions":"S","input":[{"role":"developer","content":"D"},{"role":"user","content":"U"},` + gymCall + "," + gymResult + "," + gymAnswer + "]",
			output:  gymAnswer, want: "s:S | d:D | u:U | a:(run{}) | t:R | a:A | *a:A",
		},
		"one run is one turn": {
			request: gymAsk, output: `{"type":"reasoning","summary":[],"encrypted_content":"x"},` + gymAnswer + "," + gymCall + "," + gymCall + "," + gymResult + "," + gymResult,
			want: "u:U | *a:A(run{})(run{}) | t:R | t:R",
		},
		"transitions": {
			request: `"input":[]`, output: `[{"role":"user","content":"U"}],[{"role":"user","content":"U"},` + gymAnswer + "]", want: "u:U | *a:A",
		},
		"a loss flag":         {request: gymAsk, output: `{"role":"assistant","content":"X","trainable":false},` + gymCall + "," + gymResult + "," + gymAnswer, want: "u:U | a:X(run{}) | t:R | *a:A"},
		"a closing tag alone": {request: gymAsk, output: say("hm\n</think>\n\nA"), want: "u:U | *a:[hm]A"},
		"a hosted tool": {
			request: gymAsk, output: `{"type":"web_search_call"},` + gymAnswer, want: "u:U | *a:A", reasons: rollout.UnsupportedContent,
		},
		"Terminus": {
			request: gymAsk, output: say(`"keystrokes"`) + "," + gymCall + "," + gymCall + "," + gymResult + "," + say(`"task_complete": true`) + "," + gymResult,
			extra: terminus, want: `u:U | *a:"keystrokes" | u:R | *a:"task_complete": true | u:R`,
		},
		"Terminus, stopped": {
			request: gymAsk, output: say(`"keystrokes"`) + "," + gymCall + "," + gymResult,
			extra: terminus, want: `u:U | *a:"keystrokes" | u:R`, reasons: rollout.CutShort,
		},
	} {
		l := LoadOne(t, "x.jsonl", gymLine(c.request, "["+c.output+"]", c.extra))
		Same(t, name, l.Outline(), []string{c.want})
		Same(t, name, l.Reasons(), c.reasons)
	}
}

func TestGymSidecars(t *testing.T) {
	slot := func(task, repeat int, extra string) string {
		return fmt.Sprintf(`{"responses_create_params":{"input":"U"},"task_id":"t%d","_ng_task_index":%[1]d,"_ng_rollout_index":%d%s}`+"\n", task, repeat, extra)
	}
	const failure = `,"_ng_failure_class":"transient"`
	dir := WriteTree(t, map[string]string{
		"x.jsonl":                     slot(0, 0, `,"reward":1`) + slot(0, 1, `,"reward":0`),
		"x_failures.jsonl":            slot(0, 1, failure) + slot(1, 0, failure) + slot(1, 0, failure),
		"x_materialized_inputs.jsonl": slot(0, 0, "") + slot(0, 1, "") + slot(1, 0, "") + slot(1, 1, ""),
		"x_reward_profiling.jsonl":    slot(0, 0, `,"reward":1`),
		"x_aggregate_metrics.json":    `[{"reward":1}]`,
	})
	finished := []string{"x x.jsonl#0 t0", "x x.jsonl#1 t0"}
	got := LoadInputs(t, input.Input{Path: filepath.Join(dir, "*")})
	Same(t, "rollouts", got.Places(), finished)
	Same(t, "skipped", len(got.Listing.Skipped), 4)

	for _, path := range []string{dir, filepath.Join(dir, "x.jsonl")} {
		got = LoadInputs(t, input.WithAttempts(input.Input{Path: path, AssumeSolved: true}))
		Same(t, "attempts", got.Places(), append(finished, "x x_failures.jsonl#1 t1", "x x_materialized_inputs.jsonl#3 t1"))
		for _, l := range got.Rollouts[2:] {
			Same(t, l.Source, fmt.Sprintf("%v %v %s %s", l.Reward, l.AssumedSolved, l.Reasons(), l.Attempt.Group), "<nil> false infra_error 1")
		}
	}

	own := WriteTree(t, map[string]string{"hard_failures.jsonl": gymLine(gymAsk, "[]", `,"id":"t"`)})
	Same(t, "a user's own name", LoadInputs(t, input.Input{Path: own}).Places(), []string{"hard_failures hard_failures.jsonl#0 t"})
}

func TestGymRealFiles(t *testing.T) {
	table, err := os.ReadFile(testenv.Shared(t, "data", "expected.tsv"))
	Must(t, err)
	rows := 0
	for line := range strings.Lines(string(table)) {
		cells := strings.Split(line, "\t")
		if !strings.HasPrefix(cells[0], "nemo-gym/") {
			continue
		}
		rows++
		var records, bad, solved, missing, masked, turns, calls, usable int
		count := func(n *int, when bool) {
			if when {
				*n++
			}
		}
		for _, l := range LoadInputs(t, input.Input{Path: testenv.Shared(t, "data", cells[0])}).Rollouts {
			if count(&bad, l.Unreadable != nil); l.Unreadable != nil {
				continue
			}
			own := 0
			for _, c := range l.Decoded {
				for _, m := range c.Messages {
					if count(&own, m.Trained); m.Trained {
						calls += len(m.ToolCalls)
					}
				}
			}
			if l.Attempt.Turns != nil {
				Same(t, cells[0]+": turns without decoding", *l.Attempt.Turns, own)
			}
			isSolved := l.Reward != nil && *l.Reward == 1
			isMasked := strings.Contains(l.Reasons(), rollout.EnvExcluded) || strings.Contains(l.Reasons(), rollout.InfraError)
			records, turns = records+1, turns+own
			count(&solved, isSolved)
			count(&missing, l.Reward == nil)
			count(&masked, isMasked)
			count(&usable, isSolved && !isMasked && own > 0)
		}
		if cells[0] == "nemo-gym/harbor_agent_terminus.jsonl" {
			cells[7] = "0" // the table counts the calls that Harbor derived; the manual says why they are left out
		}
		Same(t, cells[0], fmt.Sprint(records, bad, solved, missing, masked, turns, calls, usable), strings.Join(cells[1:9], " "))
	}
	Same(t, "rows", rows, 28)
}

func BenchmarkGym(b *testing.B) {
	read, size := RepeatRead(b, testenv.Shared(b, "data", "nemo-gym", "anyswe_hermes.jsonl"), true)
	b.SetBytes(size)
	b.ReportAllocs()
	for b.Loop() {
		read()
	}
}
