package stats

import (
	"fmt"
	"maps"
	"testing"

	"github.com/rollsift/rollsift/internal/input"
)

// An episode is one attempt as AReaL and Arena record it. With no reward it is in the shards alone.
type episode struct {
	status, code  string
	reward, arena any
	turns         int
}

func dumpRow(group, slot int, e episode) object {
	const prompt = "<|im_start|>user\nQ<|im_end|>\n<|im_start|>assistant\n"
	row := object{"task_id": group, "sample_idx": slot, "seqlen": 9, "reward": e.reward, "prompt": prompt, "completion": "A<|im_end|>"}
	if e.turns > 1 {
		segments := []object{{"role": "prompt", "text": prompt}, {"role": "gen", "text": "A<|im_end|>"}}
		for range e.turns - 1 {
			segments = append(segments, object{"role": "context", "text": "\n" + prompt}, segments[1])
		}
		row["segments"] = segments
	}
	return row
}

// addGroup writes a group into a trial's dump and shard.
func addGroup(files map[string]string, folder string, group int, stream, taskType string, episodes ...episode) {
	for slot, e := range episodes {
		ids := object{"session_id": fmt.Sprintf("%d:%d-0", group, slot), "arena_task_id": fmt.Sprint(folder, group, "-", slot)}
		result := object{
			"data_id": fmt.Sprint("task", group), "stream_id": stream, "arena_stream_name": stream,
			"status": e.status, "raw": object{"outcome_code": e.code}, "arena_score": e.arena, "training_score": e.reward,
		}
		maps.Copy(result, ids)
		files["trial/arena/arena_results_h_1.jsonl"] += lines(result)
		if e.reward != nil {
			row := dumpRow(group, slot, e)
			row["metadata"] = object{"arena_task_type": taskType}
			maps.Copy(row, ids)
			files[fmt.Sprintf("trial/%s/0/%d.jsonl", folder, group)] += lines(row)
		}
	}
}

// trial has 5 groups of 4, with 14 exported episodes:
//
//	group  stream  type  rewards          turns     c if reward > 0
//	1      a       code  1  1  1  1       2 2 3 5   4
//	2      a       code  1  1  1  -       1 2 3     3
//	3      b       math  0  0* 0* 0*      2 9 7 4   0    * HARNESS_FAILED: max turns twice, then an unlisted code
//	4      b       math  .5 0  1  (none)  1 1 6     2    its last launch left no line
//	5      b       ?     -  -  -  -                 0
func trial() map[string]string {
	const failed, maxTurns = "HARNESS_FAILED", "AGENT_MAX_TURNS_EXCEEDED"
	done := func(reward, arena any, turns int) episode { return episode{"DONE", "", reward, arena, turns} }
	files := map[string]string{}
	addGroup(files, "rollout", 1, "a", "code", done(1, 1, 2), done(1, 1, 2), done(1, 0.9, 3), episode{"OK", "", 1, 0.9, 5})
	addGroup(files, "rollout", 2, "a", "code", done(1, 1, 1), done(1, 1, 2), done(1, 0.8, 3), episode{status: "SETUP_FAILED"})
	addGroup(files, "rollout", 3, "b", "math", done(0, 0, 2), episode{failed, maxTurns, 0, nil, 9}, episode{failed, maxTurns, 0, nil, 7}, episode{failed, "NEW_CODE", 0, nil, 4})
	addGroup(files, "rollout", 4, "b", "math", done(0.5, 0.5, 1), done(0, 0, 1), done(1, 1, 6))
	addGroup(files, "rollout", 5, "b", "", episode{status: "CANCELLED"}, episode{status: "TIMEOUT"}, episode{status: failed, code: "AGENT_RUN_TIMEOUT"}, episode{status: "EVAL_FAILED", arena: 1})
	return files
}

func TestArealMetrics(t *testing.T) {
	r := request(t, trial())
	r.Rule.Min, r.Rule.Exclusive = 0, true
	run := measure(t, r).Runs[0]
	for name, want := range map[string]map[string]float64{
		"turns": {
			"num_turns/avg": (12 + 6 + 22 + 8) / 14.0, "num_turns/min": 1, "num_turns/max": 9, "num_turns_count": 14,
			"num_turns_no_harness_err/avg": (12 + 6 + 2 + 8) / 11.0, "num_turns_no_harness_err/max": 6, "num_turns_no_harness_err_count": 11,
			"num_turns_harness_err/avg": 20 / 3.0, "num_turns_harness_err/min": 4, "num_turns_harness_err_count": 3,
			"num_turns_harness_err/AGENT_MAX_TURNS_EXCEEDED/avg": 8, "num_turns_harness_err/OTHER/avg": 4,
			"num_turns_harness_err/AGENT_RUN_TIMEOUT/avg": none,
		},
		"outcomes leave out rejected episodes": {
			"harness_success": 11 / 14.0, "harness_error": 3 / 14.0,
			"harness_error/AGENT_MAX_TURNS_EXCEEDED": 2 / 14.0, "harness_error/OTHER": 1 / 14.0, "harness_error/AGENT_RUN_TIMEOUT": 0,
			"harness_error/AUTONOMOUS_INCOMPLETE_NO_SHIP": 0, "harness_error/GAMEAGENT_RUN_FAILED": 0,
			"harness_error/LLM_RESPONSE_FAILED": 0, "harness_error/LLM_RESPONSE_TIMEOUT": 0, "harness_error/NEW_CODE": none,
		},
		"rewards": {
			"reward": 8.5 / 14, "training_score": 8.5 / 14, "stream/a/training_score": 1, "stream/b/training_score": 1.5 / 7,
			"code/reward": 1, "domain/math/reward": 1.5 / 7,
		},
		"grader's scores only where not null": {
			"arena_score": (3.8 + 2.8 + 1.5) / 11, "raw_reward": (3.8 + 2.8 + 1.5) / 11,
			"code/raw_reward": 6.6 / 7, "domain/math/raw_reward": 1.5 / 4, "stream/b/arena_score": 1.5 / 4,
		},
		"groups count lost slots": {
			"pass@k": 3 / 5.0, "all_correct": 1 / 5.0, "all_wrong": 2 / 5.0,
			"group_pass_count_0_ratio": 2 / 5.0, "group_pass_count_1_ratio": 0, "group_pass_count_2_ratio": 1 / 5.0,
			"group_pass_count_3_ratio": 1 / 5.0, "group_pass_count_4_ratio": 1 / 5.0, "group_pass_count_5_ratio": none,
			"group_pass_0": 2 / 5.0, "group_pass_3": 1 / 5.0,
		},
		"groups by type": {
			"code/pass@k": 1, "domain/code/pass@k": 1, "domain/code/all_correct": 0.5, "domain/code/group_pass_count_3_ratio": 0.5,
			"domain/math/pass@k": 0.5, "domain/math/all_wrong": 0.5, "domain/unknown/all_wrong": 1,
		},
		"groups by stream": {
			"stream/a/pass@k": 1, "stream/a/all_correct": 0.5, "stream/b/pass@k": 1 / 3.0, "stream/b/all_wrong": 2 / 3.0, "stream/b/group_pass_count_2_ratio": 1 / 3.0,
		},
	} {
		t.Run(name, func(t *testing.T) { wantMetrics(t, run, "rollout/", want) })
	}
	same(t, "mixed", run.Groups.Mixed, 2/5.0)
	same(t, "k", []any{run.Groups.K, run.Groups.SizeGuessed}, []any{new(4), true})
	same(t, "rollouts, lost, tasks, solved", []int{run.Rollouts, run.Lost, run.Tasks, run.Solved}, []int{14, 5, 5, 3})
	same(t, "attempts", run.Attempts, Attempts{Total: 19, Solved: 9, Wrong: 5, WrongCutShort: 3, InfraError: 3, Masked: 2})
	// In order, the turns are 1 1 1 2 2 2 2 3 3 4 5 6 7 9: the 7th, 13th and 14th.
	d := run.Turns[numTurns]
	same(t, "percentiles", []int{d.P50, d.P90, d.P99}, []int{2, 7, 9})
}

func TestArealSolvedRules(t *testing.T) {
	// Only group 4 differs: its rewards are 0.5, 0 and 1.
	for name, c := range map[string]struct {
		rule Rule
		want []int
	}{
		"ours":               {Rule{Min: 1}, []int{2, 1, 0, 1, 1}},
		"above 0":            {Rule{Exclusive: true}, []int{2, 0, 1, 1, 1}},
		"above 0.5":          {Rule{Min: 0.5, Exclusive: true}, []int{2, 1, 0, 1, 1}},
		"a threshold":        {Rule{Min: 0.5}, []int{2, 0, 1, 1, 1}},
		"stream b's own":     {Rule{Exclusive: true, StreamMin: map[string]float64{"b": 0.6}}, []int{2, 1, 0, 1, 1}},
		"another stream's 2": {Rule{Exclusive: true, StreamMin: map[string]float64{"a": 2}}, []int{4, 0, 1, 0, 0}},
	} {
		r := request(t, trial())
		c.rule.Keys = r.Rule.Keys
		r.Rule = c.rule
		run := measure(t, r).Runs[0]
		same(t, name, run.Groups.PassCounts, c.want)
		if name == "ours" {
			wantNote(t, run, "1 attempt with partial credit", true)
		}
	}
}

func TestArealStatedGroupSize(t *testing.T) {
	r := request(t, trial())
	r.Inputs[0].GroupSize = 5
	run := measure(t, r).Runs[0]
	same(t, "k, guessed, all correct", []any{*run.Groups.K, run.Groups.SizeGuessed, run.Groups.AllCorrect}, []any{5, false, 0.0})
	wantNote(t, run, "guess", false)
	r.Inputs[0].GroupSize = 3
	wantNote(t, measure(t, r).Runs[0], "4 groups had more attempts than the stated size", true)
}

func TestArealEvaluationStandsApart(t *testing.T) {
	files := trial()
	addGroup(files, "eval-rollout", 9, "a", "code", episode{"DONE", "", 1, 1, 1}, episode{status: "FAILED"})
	runs := measure(t, request(t, files)).Runs
	same(t, "runs", []any{len(runs), runs[0].Run, runs[0].Attempts.Total, runs[1].Run, runs[1].Attempts.Total}, []any{2, "trial", 19, "trial/eval-rollout", 2})
	wantMetrics(t, runs[1], "eval-rollout/", map[string]float64{"pass@k": 1, "all_correct": 0, "group_pass_count_1_ratio": 1})
}

func TestArealDumpAlone(t *testing.T) {
	// One episode in the individual style, in slot 2: its last row has the outcome and one turn.
	first, last := dumpRow(1, 0, episode{reward: 0.9}), dumpRow(1, 1, episode{reward: 1})
	first["session_id"], last["session_id"], last["metadata"] = "1:2-0", "1:2-0", []any{"not an object"}
	r := request(t, map[string]string{"trial/rollout/0/1.jsonl": lines(first, last)})
	run := measure(t, r).Runs[0]
	wantMetrics(t, run, "rollout/", map[string]float64{
		"reward": 1, "num_turns/avg": 1, "num_turns_no_harness_err_count": 1, "all_correct": 0, "group_pass_count_3_ratio": 0,
		"harness_success": none, "harness_error": none, "arena_score": none,
	})
	wantNote(t, run, "may be too high", true)
	same(t, "temperature", run.Sampling["temperature"], []Setting{{nil, missing, 1}})

	r.SamplingDefaults = map[string]string{"top_p": "0.9"}
	same(t, "sampling", measure(t, r).Runs[0].Sampling, map[string][]Setting{
		"temperature": {{1.0, fromFallback, 1}}, "top_p": {{0.9, fromDefault, 1}}, "top_k": {{nil, missing, 1}}, "max_tokens": {{nil, missing, 1}},
	})
}

func TestArealEpisodeWithNoStatusIsInTheDenominator(t *testing.T) {
	known, unknown := dumpRow(1, 0, episode{reward: 0}), dumpRow(1, 1, episode{reward: 1})
	known["arena_status"] = "DONE"
	r := request(t, map[string]string{"trial/rollout/0/1.jsonl": lines(known, unknown)})
	r.Inputs = []input.Input{{Path: r.Inputs[0].Path, TaskType: "swe"}}
	wantMetrics(t, measure(t, r).Runs[0], "rollout/", map[string]float64{"harness_success": 0.5, "harness_error": 0, "domain/swe/reward": 0.5})
}
