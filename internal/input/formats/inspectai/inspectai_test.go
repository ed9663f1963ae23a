package inspectai_test

import (
	"archive/zip"
	"fmt"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/rollsift/rollsift/internal/dev/testenv"
	"github.com/rollsift/rollsift/internal/input"
	. "github.com/rollsift/rollsift/internal/input/formattest"
)

const (
	header = `"version": 2, "eval": {"task": "sums", "model": "lab/teacher", "config": {"epochs": 2}}, "plan": {}`

	prompt  = `{"role": "user", "content": "PROMPT", "source": "input"}`
	calling = `{"role": "assistant", "source": "generate", "content": [{"type": "reasoning", "reasoning": "hm"}],
		"tool_calls": [{"id": "c", "function": "add", "arguments": {"x": 1}, "type": "function"}]}`
	outcome = `{"role": "tool", "content": "2", "tool_call_id": "c", "function": "add"}`
	answer  = `{"role": "assistant", "source": "generate", "content": "Two."}`
	outline = `u:PROMPT | *a:[hm](add{"x":1}) | t:2 | *a:Two.`
)

func list(items ...string) string { return "[" + strings.Join(items, ", ") + "]" }

func event(reply string, request ...string) string {
	return `{"event": "model", "model": "lab/teacher", "input": ` + list(request...) + `, "output": {"choices": [{"stop_reason": "stop", "message": ` + reply + `}]},
		"tools": [{"name": "add", "description": "attachment://d1", "parameters": {"type": "object"}, "options": {"cwd": "HIDDEN"}}]}`
}

func sample(messages, events string, more ...string) string {
	return `{"id": 7, "epoch": 1, "target": "HIDDEN", "scores": {"match": {"value": "C", "explanation": "HIDDEN"}}, "attachments": {"d1": "Adds."},
		"messages": ` + messages + `, "events": ` + events + strings.Join(more, "") + `}`
}

func log(samples ...string) string { return `{` + header + `, "samples": ` + list(samples...) + `}` }

var (
	graded = `{"event": "span_begin", "type": "scorers"}, ` + event(`{"role": "assistant", "content": "Two."}`, `{"role": "user", "content": "HIDDEN"}`)
	plain  = sample(list(prompt, calling, outcome, answer), list(event(calling, prompt), event(answer, prompt, calling, outcome), graded))
)

var samples = map[string]Sample{
	"log":      OneFile("inspect", "a.json", log(plain)),
	"unpacked": {Format: "inspect", File: "samples/7_epoch_1.json", Files: map[string]string{"header.json": "{" + header + "}", "samples/7_epoch_1.json": plain}},
}

func TestConformance(t *testing.T) {
	for name, s := range samples {
		t.Run(name, func(t *testing.T) {
			RunConformance(t, s)
			l := LoadInputs(t, input.Input{Path: WriteTree(t, s.Files)}).Rollouts[0]
			Same(t, "facts", append(l.Outline(), l.TaskName, l.Model, l.RewardText(), l.Reasons()), []string{outline, "sums::7", "lab/teacher", "1", ""})
			Same(t, "tools", l.Decoded[0].Tools, []string{`{"type":"function","function":{"name":"add","description":"Adds.","parameters":{"type":"object"}}}`})
		})
	}
}

func FuzzInspect(f *testing.F) { FuzzFile(f, "a.json", Texts(samples)...) }

func TestLossFallsOnWhatTheModelCallsReturned(t *testing.T) {
	const (
		submitting = `{"role": "assistant", "content": "So.", "tool_calls": [{"id": "s", "function": "submit", "arguments": {"answer": "2"}}]}`
		pasted     = `{"role": "assistant", "source": "generate", "content": "So.\n\n2"}`
		example    = `{"role": "assistant", "source": "input", "content": "One."}`
		encrypted  = `{"role": "assistant", "source": "generate", "content": [{"type": "reasoning", "reasoning": "AAAA", "summary": "I add.", "redacted": true}, {"type": "text", "text": "Two."}]}`
		refused    = `{"role": "tool", "content": "", "tool_call_id": "c", "function": "add", "error": {"type": "timeout", "message": "Too slow."}}`
	)
	unparsed := strings.Replace(calling, `{"x": 1}`, `{}, "parse_error": "bad"`, 1)
	pooled := strings.Replace(event(answer), `"input": []`, `"input": [], "input_refs": [[0, 1], [2, 4]]`, 1)
	for name, c := range map[string][3]string{
		"the agent rewrote its submission": {sample(list(prompt, pasted), list(event(submitting, prompt))), `u:PROMPT | *a:So.(submit{"answer":"2"})`},
		"a submit tool of another name":    {sample(list(prompt, pasted), list(event(strings.Replace(submitting, "submit", "tell", 1), prompt))), `u:PROMPT | *a:So.(tell{"answer":"2"})`},
		"a subagent that submits last": {
			sample(list(prompt, calling, outcome), list(event(calling, prompt), event(submitting, `{"role": "user", "content": "Help."}`))), `u:PROMPT | *a:[hm](add{"x":1}) | t:2`,
		},
		"a worked example":    {sample(list(prompt, example, prompt, answer), list(event(answer, prompt, example, prompt))), "u:PROMPT | a:One. | u:PROMPT | *a:Two."},
		"no events":           {sample(list(prompt, example, prompt, answer), "[]"), "u:PROMPT | a:One. | u:PROMPT | *a:Two."},
		"encrypted reasoning": {sample(list(prompt, encrypted), list(event(encrypted, prompt))), "u:PROMPT | *a:Two."},
		"a failed tool":       {sample(list(prompt, calling, refused, answer), "[]"), strings.Replace(outline, "t:2", "t:Too slow.", 1)},
		"a pool of messages": {
			sample(list(prompt, calling, outcome, answer), list(event(calling, prompt), pooled), `, "events_data": {"messages": `+list(prompt, example, calling, outcome)+`}`), outline,
		},
		"a history that was shortened": {
			sample(list(prompt, example, prompt, calling, outcome, answer), list(event(calling, prompt, example, prompt), event(answer, prompt, calling, outcome))),
			strings.Replace(outline, "*a:[hm]", "a:[hm]", 1),
		},
		"a reply that no call made": {sample(list(prompt, pasted), list(event(answer, prompt))), "u:PROMPT | *a:So.\n\n2", "capture_fault"},
		"a reply at the token cap":  {sample(list(prompt, answer), list(strings.Replace(event(answer, prompt), `"stop"`, `"max_tokens"`, 1))), "u:PROMPT | *a:Two.", "cut_short"},
		"a limit":                   {sample(list(prompt, answer), "[]", `, "limit": {"type": "token"}`), "u:PROMPT | *a:Two.", "cut_short"},
		"an error":                  {sample(list(prompt, answer), "[]", `, "error": {"message": "No sandbox."}`), "u:PROMPT | *a:Two.", "infra_error"},
	} {
		l := LoadOne(t, "a.json", log(c[0]))
		Same(t, name, append(l.Outline(), l.Reasons()), c[1:])
	}
	Same(t, "unparsed arguments are malformed", LoadOne(t, "a.json", log(sample(list(prompt, unparsed), "[]"))).Decoded[0].Messages[1].ToolCalls[0].Malformed, true)
}

func TestTheRewardIsThatOfTheLogsFirstScorer(t *testing.T) {
	const results = `"results": {"scores": [{"name": "match", "scorer": "match"}, {"name": "brief", "scorer": "brief"}]}, "plan"`
	sorted := strings.Replace(plain, `"scores": {`, `"scores": {"brief": {"value": 0.25}, `, 1)
	lacking := strings.Replace(plain, `"match"`, `"brief"`, 1)
	for name, c := range map[string][2]string{
		"sorted keys":                 {strings.Replace(log(sorted), `"plan"`, results, 1), "1"},
		"only the second scorer":      {strings.Replace(log(lacking), `"plan"`, results, 1), "none"},
		"a run that has not finished": {strings.Replace(log(sorted), `"config"`, `"scorers": [{"name": "match"}, {"name": "brief"}], "config"`, 1), "1"},
		"a log that lists no scorers": {log(sorted), "0.25"},
	} {
		Same(t, name, LoadOne(t, "a.json", c[0]).RewardText(), c[1])
	}
}

func TestScores(t *testing.T) {
	for value, want := range map[string]string{
		`"C"`: "1", `"P"`: "0.5", `"I"`: "0", `"N"`: "0", `"Yes"`: "1", `false`: "0", `0.25`: "0.25", `"maybe"`: "none", `NaN`: "none",
		`{"a": "C", "b": 0}`: "none [{match.a 1} {match.b 0}]",
	} {
		l := LoadOne(t, "a.json", log(strings.Replace(plain, `"C"`, value, 1)))
		got := l.RewardText()
		if l.Reward == nil && l.Rewards != nil {
			got += fmt.Sprint(" ", l.Rewards)
		}
		Same(t, value, got, want)
	}
}

func evalFile(t *testing.T, method uint16, members ...string) string {
	var out strings.Builder
	w := zip.NewWriter(&out)
	w.RegisterCompressor(zstd.ZipMethodWinZip, zstd.ZipCompressor())
	for i := 0; i < len(members); i += 2 {
		member, err := w.CreateHeader(&zip.FileHeader{Name: members[i], Method: method})
		Must(t, err)
		_, err = member.Write([]byte(members[i+1]))
		Must(t, err)
	}
	Must(t, w.Close())
	return out.String()
}

func TestEvalFiles(t *testing.T) {
	places := func(content string) []string {
		return LoadInputs(t, input.Input{Path: WriteTree(t, map[string]string{"logs/a.eval": content}) + "/logs"}).Places()
	}
	for _, method := range []uint16{zip.Deflate, zstd.ZipMethodWinZip} {
		content := evalFile(t, method, "_journal/start.json", "{"+header+"}", "samples/10_epoch_1.json", "{cut",
			"samples/7_epoch_1.json", "{}", "samples/7_epoch_1.json", plain, "summaries.json", "[]")
		Same(t, "records", places(content), []string{"logs a.eval#0 sums::7", "logs a.eval#1 !"})
		Same(t, "a file that was cut short", places(content[:len(content)-30]), []string{"logs a.eval#0 !"})
	}
	Same(t, "another zip file", places(evalFile(t, zip.Deflate, "notes.json", "{}")), []string{"logs a.eval#0 !"})
}

// The counts are those of SOURCES.md.
func TestRealFiles(t *testing.T) {
	for file, want := range map[string]Counts{
		"arc_sonnet.json": {Rollouts: 5, Solved: 5, Replies: 5},
		"popularity.json": {Rollouts: 3, Solved: 2, Replies: 3},
	} {
		Same(t, file, LoadInputs(t, input.Input{Path: testenv.Shared(t, "data", "more-formats", "inspect", file)}).Counts(), want)
	}
}
