package openenv_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/input"
	. "github.com/rollsift/rollsift/internal/input/formattest"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

func TestOpenEnvConformance(t *testing.T) {
	RunConformance(t, Sample{Format: "openenv", File: "result_0.json", Files: map[string]string{"result_0.json": Fixture(t, "captured.json")}})
}

func FuzzOpenEnv(f *testing.F) {
	var seeds []string
	for _, name := range []string{"captured", "subagent", "compaction"} {
		compact, _, err := pyjson.Compact(Fixture(f, ""+name+".json"))
		Must(f, err)
		seeds = append(seeds, compact)
	}
	FuzzFile(f, "result_0.json", seeds...)
}

// oeTurn writes a turn from short messages such as "u:hello". A reply that starts with > calls the tool run.
func oeTurn(request, reply, extra string) string {
	call := func(text string) string { return `{"name":"run","arguments":"{\"x\": \"` + text + `\"}"}` }
	var messages []string
	for short := range strings.SplitSeq(request, "|") {
		role := map[byte]string{'s': "system", 'u': "user", 'a': "assistant", 't': "tool"}[short[0]]
		message := fmt.Sprintf(`{"role":%q,"content":%q}`, role, short[2:])
		if text, calls := strings.CutPrefix(short, "a:>"); calls {
			message = `{"role":"assistant","content":null,"tool_calls":[{"id":"c","function":` + call(text) + `}]}`
		}
		messages = append(messages, message)
	}
	answer := fmt.Sprintf(`"text":%q`, reply)
	if text, calls := strings.CutPrefix(reply, ">"); calls {
		answer = `"tool_calls":[` + call(text) + `]`
	}
	return `{"request_messages":[` + strings.Join(messages, ",") + `],` + answer + extra + `}`
}

func oeResult(extra string, turns ...string) string {
	return `[{"task_name":"t","capture_level":"text","turns":[` + strings.Join(turns, ",") + `]` + extra + `}]`
}

// Pitfall 21: compaction and subagents. Pitfall 20: a last reply at the token cap.
func TestOpenEnvStitching(t *testing.T) {
	const one, otherTools = `(run{"x":"1"})`, `,"request_tools":[{"type":"function","function":{"name":"read"}}]`
	first := oeTurn("s:S|u:U", ">1", "")
	for name, c := range map[string]struct {
		turns, want []string
		reasons     string
	}{
		"discarded and auxiliary turns are left out": {
			turns: []string{
				oeTurn("s:title|u:U", "T", `,"role":"auxiliary"`), first,
				oeTurn("s:S|u:U|a:>1|t:R", "oops", `,"discarded":true`), oeTurn("s:S|u:U|a:>1|t:R", "done", ""),
			},
			want: []string{"s:S | u:U | *a:" + one + " | t:R | *a:done"},
		},
		"replayed with other spelling": {
			turns: []string{
				`{"request_messages":[{"role":"user","content":"U"}],"text":"<think>hm</think>\ngo ","tool_calls":[{"name":"run","arguments":{"b":1.0,"a":2}}]}`,
				`{"request_messages":[{"role":"user","content":[{"type":"text","text":"U"}]},
				  {"role":"assistant","content":"go","tool_calls":[{"id":"9","function":{"name":"run","arguments":"{\"a\": 2, \"b\": 1}"}}]},
				  {"role":"tool","content":"R"}],"text":"done"}`,
			},
			want: []string{`u:U | *a:[hm]go(run{"a":2,"b":1}) | t:R | *a:done`},
		},
		"examples in the prompt take no loss": {
			turns: []string{oeTurn("u:Q|a:A|u:U", "done", "")},
			want:  []string{"u:Q | a:A | u:U | *a:done"},
		},
		"a shared turn is trained once, in the last branch": {
			turns: []string{first, oeTurn("s:S|u:U|a:>1|t:R", "left", ""), oeTurn("s:S|u:U|a:>1|t:R2", "right", "")},
			want:  []string{"s:S | u:U | a:" + one + " | t:R | *a:left", "s:S | u:U | *a:" + one + " | t:R2 | *a:right"},
		},
		"a first call that was thrown away": {
			turns: []string{oeTurn("s:S|u:U", "oops", ""), first, oeTurn("s:S|u:U|a:>1|t:R", "done", "")},
			want:  []string{"s:S | u:U | *a:" + one + " | t:R | *a:done"},
		},
		"a last call that was made twice": {
			turns: []string{first, oeTurn("s:S|u:U|a:>1|t:R", "done", ""), oeTurn("s:S|u:U|a:>1|t:R", "done", "")},
			want:  []string{"s:S | u:U | *a:" + one + " | t:R | *a:done"},
		},
		"a last call that was made again": {
			turns: []string{first, oeTurn("s:S|u:U|a:>1|t:R", "oops", ""), oeTurn("s:S|u:U|a:>1|t:R", "done", "")},
			want:  []string{"s:S | u:U | *a:" + one + " | t:R | *a:done"},
		},
		"a reply that the harness left out before asking again": {
			turns: []string{first, oeTurn("s:S|u:U|a:>1|t:R", "oops", ""), oeTurn("s:S|u:U|a:>1|t:R|u:Try again.", "done", "")},
			want:  []string{"s:S | u:U | *a:" + one + " | t:R | u:Try again. | *a:done"},
		},
		"a retry inside a subagent": {
			turns: []string{
				oeTurn("s:S|u:look", "oops", ""), oeTurn("s:S|u:look", "seen", ""), oeTurn("s:S|u:U", ">look", ""), oeTurn("s:S|u:U|a:>look|t:seen", "done", ""),
			},
			want: []string{`s:S | u:U | *a:(run{"x":"look"}) | t:seen | *a:done`, "subagent | s:S | u:look | *a:seen"},
		},
		"text and a call replayed as two messages": {
			turns: []string{oeTurn("u:U", ">1", `,"text":"Look."`), oeTurn("u:U|a:Look.|a:>1|t:R", "done", "")},
			want:  []string{"u:U | *a:Look." + one + " | t:R | *a:done"},
		},
		"a new system prompt is a new context": {
			turns: []string{first, oeTurn("s:S2|u:U|a:>1|t:R", "done", "")},
			want:  []string{"s:S | u:U | *a:" + one, "s:S2 | u:U | a:" + one + " | t:R | *a:done"},
		},
		"new tools are a new context": {
			turns: []string{first, oeTurn("s:S|u:U|a:>1|t:R", "done", otherTools)},
			want:  []string{"s:S | u:U | *a:" + one, "s:S | u:U | a:" + one + " | t:R | *a:done"},
		},
		"pruned output is a new context": {
			turns: []string{first, oeTurn("s:S|u:U|a:>1|t:R", "on", ""), oeTurn("s:S|u:U|a:>1|t:cleared|a:on|u:V", "done", "")},
			want:  []string{"s:S | u:U | a:" + one + " | t:R | *a:on", "s:S | u:U | *a:" + one + " | t:cleared | a:on | u:V | *a:done"},
		},
		"a subagent between its parent's turns": {
			turns: []string{first, oeTurn("s:S|u:look", "seen", ""), oeTurn("s:S|u:U|a:>1|t:R", "done", "")},
			want:  []string{"s:S | u:U | *a:" + one + " | t:R | *a:done", "subagent | s:S | u:look | *a:seen"},
		},
		"a subagent with tools of its own": {
			turns: []string{oeTurn("s:S|u:look", "seen", otherTools), first, oeTurn("s:S|u:U|a:>1|t:R", "done", "")},
			want:  []string{"s:S | u:U | *a:" + one + " | t:R | *a:done", "subagent | s:S | u:look | *a:seen"},
		},
		"stopped inside a subagent": {
			turns: []string{oeTurn("s:S|u:U", ">look", ""), oeTurn("s:S|u:look", "seen", "")},
			want:  []string{`s:S | u:U | *a:(run{"x":"look"})`, "subagent | s:S | u:look | *a:seen"},
		},
		"the whole task handed on": {
			turns: []string{oeTurn("s:S|u:U", "seen", ""), oeTurn("s:S|u:U", ">U", ""), oeTurn("s:S|u:U|a:>U|t:seen", "done", "")},
			want:  []string{`s:S | u:U | *a:(run{"x":"U"}) | t:seen | *a:done`, "subagent | s:S | u:U | *a:seen"},
		},
		"the token limit at the end": {
			turns: []string{oeTurn("u:U", "do", `,"finish_reason":"length"`)},
			want:  []string{"u:U | *a:do"}, reasons: rollout.CutShort,
		},
		"the token limit, then a compaction": {
			turns: []string{first, oeTurn("s:S|u:U|a:>1|t:R", "do", `,"finish_reason":"length"`), oeTurn("s:S|u:summary", "done", "")},
			want:  []string{"s:S | u:U | *a:" + one + " | t:R | a:do", "s:S | u:summary | *a:done"},
		},
		"the token limit on the way": {
			turns: []string{oeTurn("u:U", "do", `,"finish_reason":"length"`), oeTurn("u:U|a:do|u:go on", "done", "")},
			want:  []string{"u:U | a:do | u:go on | *a:done"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := LoadOne(t, "r.json", oeResult("", c.turns...))
			Same(t, "conversations", l.Outline(), c.want)
			Same(t, "faults", l.Reasons(), c.reasons)
		})
	}
}

func TestOpenEnvFixtures(t *testing.T) {
	for name, want := range map[string][]string{
		"subagent": {
			`s:Be exact. | u:How many rows? | *a:(task{"prompt":"Count the rows of a.csv."}) | t:3 | *a:Three.`,
			`subagent | s:Be exact. | u:Count the rows of a.csv. | *a:3`,
		},
		"compaction": {
			`s:Be exact. | u:How many rows? | *a:(bash{"command":"wc -l a.csv"})`,
			`s:Be exact. | u:Summary: a.csv has 4 lines, one a header. Go on. | *a:Three.`,
		},
	} {
		Same(t, name, LoadOne(t, "r.json", Fixture(t, ""+name+".json")).Outline(), want)
	}
}

func TestOpenEnvCaptured(t *testing.T) {
	l := LoadOne(t, "r.json", Fixture(t, "captured.json"))
	Same(t, "conversation", l.Outline(), []string{`s:Be exact. | u:PROMPT: how many rows? | *a:(bash{"command":"wc -l a.csv"}) | t:4 a.csv | *a:[One is the header.]Three.`})
	Same(t, "calls", l.Calls[0], []rollout.Call{
		{Prompt: []int32{1, 2, 3}, Completion: []int32{4, 5}, Mask: []int8{1, 1}, Message: 2},
		{Prompt: []int32{1, 2, 3, 4, 5, 6}, Completion: []int32{7, 8, 9}, Mask: []int8{0, 1, 1}, Message: 4},
	})
	Same(t, "attempt", l.Attempt, rollout.Attempt{
		Environment: "opencode", Session: "s1", Turns: new(2), RecordedTrainable: new(int64(4)),
		Sampling: map[string]string{"temperature": "0.6", "max_tokens": "512"},
	})
	Same(t, "rewards", l.Rewards, []rollout.Reward{{Name: "correctness", Value: 1}, {Name: "submission", Value: 1}})
	Same(t, "reward", l.Reward, nil)

	ids := func(prompt string) string { return `,"prompt_token_ids":` + prompt + `,"completion_token_ids":[2]` }
	branches := LoadOne(t, "r.json", oeResult("", oeTurn("u:U", ">1", ids("[1]")),
		oeTurn("u:U|a:>1|t:R", "left", ids("[1,2,3]")+`,"trainable":false`), oeTurn("u:U|a:>1|t:R2", "right", ids("[1,2,4]"))))
	var masks [][]int8
	for _, calls := range branches.Calls {
		masks = append(masks, calls[0].Mask, calls[1].Mask)
	}
	Same(t, "masks of two branches", masks, [][]int8{{0}, {0}, nil, nil})

	for _, bad := range []string{ids("[-1]"), ids("[4294967296]"), ids("[1]") + `,"loss_mask":[1]`, ids("[1]") + `,"loss_mask":[1,1]`} {
		dir := WriteTree(t, map[string]string{"r.json": oeResult("", oeTurn("u:U", "A", bad))})
		Same(t, bad, LoadInputs(t, input.Input{Path: dir}).Places(), []string{"run r.json#0 !"})
	}
}

func TestOpenEnvWarnsOfCallsThatBypassedItsProxy(t *testing.T) {
	l := LoadOne(t, "r.json", oeResult(`,"findings":["[WARN] atif_calls_missing: 1"]`, oeTurn("u:U", "A", "")))
	Same(t, "warnings", l.Warnings, []string{"calls_not_captured"})
	Same(t, "reasons", l.Reasons(), "")
}

func TestOpenEnvFallsBackOnTheRequestedSampling(t *testing.T) {
	for used, want := range map[string]string{`{}`: "1", `{"temperature":0.5}`: "0.5"} {
		l := LoadOne(t, "r.json", oeResult("", oeTurn("u:U", "A", `,"sampling_params":`+used+`,"requested_sampling_params":{"temperature":1}`)))
		Same(t, used, l.Attempt.Sampling, map[string]string{"temperature": want})
	}
}

func TestOpenEnvTakesReasoningFromTheTranscriptThatHasTheReply(t *testing.T) {
	const transcripts = `,"conversations":[{"role":"agent","messages":[{"role":"user","content":"U"}]},
		{"role":"agent","messages":[{"role":"user","content":"U"},{"role":"assistant","content":"A","reasoning_content":"hm"}]}]`
	Same(t, "conversation", LoadOne(t, "r.json", oeResult(transcripts, oeTurn("u:U", "A", ""))).Outline(), []string{"u:U | *a:[hm]A"})
}

func TestOpenEnvFaults(t *testing.T) {
	for extra, want := range map[string]string{
		`,"ok":false,"error":"exit 1","exception_type":"NonZeroAgentExitCodeError"`: "",
		`,"exception_type":"AgentTimeoutError"`:                                     "",
		`,"findings":["[WARN] multiple_roots: 2"]`:                                  "",
		`,"exception_type":"SandboxBuildFailedError"`:                               rollout.InfraError,
		`,"findings":["[sequence 1] [FATAL] positive_logprob: x"]`:                  rollout.CaptureFault,
		`,"atif":"MISMATCH"`:     rollout.CaptureFault,
		`,"budget_stop_count":1`: rollout.CutShort,
	} {
		Same(t, extra, LoadOne(t, "r.json", oeResult(extra, oeTurn("u:U", "A", ""))).Reasons(), want)
	}
	for reply, want := range map[string]bool{"done": false, ">ls": true, ">echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT": false} {
		Same(t, "unfinished after "+reply, LoadOne(t, "r.json", oeResult("", oeTurn("u:U", reply, ""))).Attempt.Unfinished, want)
	}
}

func TestOpenEnvLayouts(t *testing.T) {
	list := oeResult(`,"reward":0,"reward":1`, oeTurn("u:U", "A", ""))
	object := list[1 : len(list)-1]
	var value any
	Must(t, json.Unmarshal([]byte(list), &value))
	sorted, _ := json.MarshalIndent(value, "", " ")
	got := LoadInputs(t, input.Input{Path: WriteTree(t, map[string]string{
		"1.json": object, "2.json": "[" + object + ",5," + object + "]", "3.json": "[]", "4.jsonl": object + "\n" + object, "5.json": string(sorted),
		"6.json": `{"task_name":"t","reward":1,"turns":[{"text":"A"}],"conversations":[{"messages":[{"role":"user","content":"U"},{"role":"assistant","content":"A"}]}]}`,
	})})
	Same(t, "places", got.Places(), []string{
		"run 1.json#0 t", "run 2.json#0 t", "run 2.json#1 !", "run 2.json#2 t", "4 4.jsonl#0 t", "4 4.jsonl#1 t", "run 5.json#0 t", "run 6.json#0 t",
	})
	for _, l := range got.Rollouts {
		if l.Unreadable == nil {
			Same(t, l.Source, l.Outline(), []string{"u:U | *a:A"})
			Same(t, l.Source, l.Reward, new(1.0))
		}
	}
}

// longRollout is indented as the real writer's are, with a shared prompt of 30 kB.
func longRollout(tb testing.TB, turns, outputSize int, withIDs bool) string {
	tb.Helper()
	prose := strings.Repeat("Look at the data \"first\".\n", 600)
	request, ids := "s:"+prose+"|u:U", "1"
	var all []string
	for i := range turns {
		extra := fmt.Sprintf(`,"request_tools":[{"type":"function","function":{"name":"run","description":%q}}]`, prose)
		if ids += strings.Repeat(",12345", outputSize/3); withIDs {
			extra += `,"prompt_token_ids":[` + ids + `],"completion_token_ids":[12345]`
		}
		all = append(all, oeTurn(request, fmt.Sprint(">", i), extra))
		request += fmt.Sprintf("|a:>%d|t:%d%s", i, i, strings.Repeat("0.25  1.5\n", outputSize/10))
	}
	var indented bytes.Buffer
	Must(tb, json.Indent(&indented, []byte(oeResult("", all...)), "", "  "))
	return indented.String()
}

func TestOpenEnvAllocations(t *testing.T) {
	read, size := RepeatRead(t, WriteTree(t, map[string]string{"r.json": longRollout(t, 100, 1000, false)}), true)
	if got := Allocated(read); got > size*5/4 {
		t.Errorf("a rollout of %d bytes allocated %d", size, got)
	}
	read, _ = RepeatRead(t, WriteTree(t, map[string]string{"r.json": longRollout(t, 5, 100, false)}), true)
	read()
	if got := Allocated(read); got > 30_000 {
		t.Errorf("a rollout with a known prompt and tools allocated %d bytes, more than their size", got)
	}
}

func BenchmarkOpenEnv(b *testing.B) {
	for _, c := range []struct {
		name        string
		decode, ids bool
	}{{"facts", false, false}, {"conversations", true, false}, {"token-ids", true, true}} {
		b.Run(c.name, func(b *testing.B) {
			read, size := RepeatRead(b, WriteTree(b, map[string]string{"r.json": longRollout(b, 6, 1500, c.ids)}), c.decode)
			b.SetBytes(size)
			b.ReportAllocs()
			for b.Loop() {
				read()
			}
		})
	}
}
