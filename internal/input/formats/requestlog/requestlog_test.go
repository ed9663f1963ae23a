package requestlog_test

import (
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/rollsift/rollsift/internal/dev/testenv"
	"github.com/rollsift/rollsift/internal/input"
	"github.com/rollsift/rollsift/internal/input/formats"
	. "github.com/rollsift/rollsift/internal/input/formattest"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

const (
	tool = `{"type":"function","function":{"name":"run"}}`
	ran  = `(run{"x":"1"})`
)

// message writes a short form such as "u:hello". A reply that starts with > calls the tool, with the id that follows.
func message(short string) string {
	role := map[byte]string{'s': "system", 'u': "user", 'a': "assistant", 't': "tool"}[short[0]]
	if id, calls := strings.CutPrefix(short, "a:>"); calls {
		return `{"role":"assistant","tool_calls":[{"id":"` + id + `","function":{"name":"run","arguments":"{\"x\": \"1\"}"}}]}`
	}
	return fmt.Sprintf(`{"role":%q,"content":%q}`, role, short[2:])
}

func messages(request string) string {
	var list []string
	for short := range strings.SplitSeq(request, "|") {
		list = append(list, message(short))
	}
	return "[" + strings.Join(list, ",") + "]"
}

func response(reply string) string {
	return `{"model":"m","choices":[{"finish_reason":"stop","message":` + message("a:"+reply) + `}]}`
}

func call(request, reply, extra string) string {
	return `{"messages":` + messages(request) + `,"response":` + response(reply) + extra + "}\n"
}

func failed(request string) string {
	return `{"call_type":"completion","startTime":null,"status":"failure","error_str":"HIDDEN","error_information":{"error_class":"RateLimitError"},` +
		`"messages":` + messages(request) + `,"response":{}}` + "\n"
}

// summary gives a line for each rollout: its record, its conversations and its faults.
func summary(result Result) []string {
	var lines []string
	for _, l := range result.Rollouts {
		text := strings.Join(l.Outline(), " // ") + " " + l.Reasons()
		if l.Unreadable != nil {
			text = "! " + l.Unreadable.Error()
		}
		lines = append(lines, fmt.Sprint(l.Record, " ", strings.TrimSpace(text)))
	}
	return lines
}

func loadLog(t *testing.T, lines ...string) Result {
	t.Helper()
	return LoadInputs(t, input.Input{Path: WriteTree(t, map[string]string{"log.jsonl": strings.Join(lines, "")})})
}

var sample = call("s:S|u:PROMPT", "All done.",
	`,"call_type":"completion","startTime":1.5,"api_base":"HIDDEN","metadata":{"user_api_key_hash":"HIDDEN"},"model_parameters":{"tools":[`+tool+`]}`)

func TestConformance(t *testing.T) {
	RunConformance(t, Sample{Format: "request-log", File: "log.jsonl", Files: map[string]string{"log.jsonl": sample}})
}

func FuzzRequestLog(f *testing.F) {
	FuzzFile(f, "log.jsonl", sample, call("u:U", ">c", `,"session_id":"s"`)+failed("u:U|a:>c|t:R")+call("u:U|a:>c|t:R", "done", ""),
		`{"timestamp":1,"input":"U","response":{"output":[{"type":"function_call","call_id":"c","name":"run","arguments":"{}"}]}}`)
}

func TestSessions(t *testing.T) {
	first, second := call("u:U", ">c", ""), call("u:U|a:>c|t:R", "done", "")
	const whole, session = "u:U | *a:" + ran + " | t:R | *a:done", `,"session_id":"s"`
	for name, c := range map[string]struct{ lines, want []string }{
		"interleaved": {
			[]string{first, call("u:V", "A", ""), second, call("u:V|a:A|u:W", "B", "")},
			[]string{"2 " + whole, "3 u:V | *a:A | u:W | *a:B"},
		},
		"the latest first": {[]string{second, first}, []string{"1 " + whole}},
		"attempts that begin alike": {
			[]string{first, first, second, call("u:U|a:>c|t:R", "other", "")},
			[]string{"2 " + whole, "3 u:U | *a:" + ran + " | t:R | *a:other"},
		},
		"call ids tell a retry from another attempt": {
			[]string{first, call("u:U", ">d", ""), call("u:U|a:>c|t:R", "oops", ""), second},
			[]string{"1 u:U | *a:" + ran, "3 " + whole},
		},
		"samples of one prompt": {[]string{call("u:U", "A", ""), call("u:U", "B", "")}, []string{"0 u:U | *a:A", "1 u:U | *a:B"}},
		"branches that were graded apart": {
			[]string{first, call("u:U|a:>c|t:R", "bad", `,"reward":0`), call("u:U|a:>c|t:R", "done", `,"reward":1`)},
			[]string{"1 u:U | *a:" + ran + " | t:R | *a:bad", "2 u:U | a:" + ran + " | t:R | *a:done"},
		},
		"a session id joins a subagent and a retry of the first call": {
			[]string{call("u:U", "oops", session), call("u:U", ">c", session), call("s:Look.|u:X", "seen", session), call("u:U|a:>c|t:R", "done", session)},
			[]string{"3 " + whole + " // subagent | s:Look. | u:X | *a:seen"},
		},
		"a failure on the way":  {[]string{first, failed("u:U|a:>c|t:R"), second}, []string{"2 " + whole}},
		"a failure at the end":  {[]string{first, failed("u:U|a:>c|t:R")}, []string{"1 u:U | *a:" + ran + " infra_error"}},
		"a failure alone":       {[]string{failed("u:U")}, []string{"0 infra_error"}},
		"examples take no loss": {[]string{call("u:Q|a:A|u:U", "B", "")}, []string{"0 u:Q | a:A | u:U | *a:B"}},
		"the token limit":       {[]string{strings.Replace(call("u:U", "A", ""), "stop", "length", 1)}, []string{"0 u:U | *a:A cut_short"}},
	} {
		Same(t, name, summary(loadLog(t, c.lines...)), c.want)
	}
	damaged := loadLog(t, first, "{\n", second)
	Same(t, "around a damaged line", []any{damaged.Rollouts[0].Unreadable != nil, summary(damaged)[1]}, []any{true, "2 " + whole})
}

func TestHistoryThatNoCallWrote(t *testing.T) {
	dir := WriteTree(t, map[string]string{"log.jsonl": call("u:Q|a:A|u:U", "B", `,"task_name":"t","reward":1,"kwargs":{"temperature":0.5,"tools":[`+tool+`]}`)})
	l := LoadInputs(t, input.Input{Path: dir}).Rollouts[0]
	Same(t, "facts", fmt.Sprint(l.TaskName, " ", l.RewardText(), " ", l.Model, l.Attempt.Sampling, l.Warnings, l.Decoded[0].Tools),
		"t 1 mmap[temperature:0.5] [history_not_logged] ["+tool+"]")
	l = LoadInputs(t, input.Input{Path: dir, TrainHistory: true}).Rollouts[0]
	Same(t, "with train_history", append(l.Outline(), l.Warnings...), []string{"u:Q | *a:A | u:U | *a:B"})
}

func TestShapesOfACall(t *testing.T) {
	const lite = `,"call_type":"acompletion","startTime":"2026-01-02 03:04:05"`
	const item = `{"type":"function_call","call_id":"c","name":"run","arguments":"{\"x\":\"1\"}"}`
	const output = `{"type":"reasoning","summary":[{"type":"summary_text","text":"brief"}]},{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Go."}]},` + item
	for name, c := range map[string]struct{ log, want string }{
		"Anthropic": {
			`{"request":{"system":"S","messages":` + messages("u:U") + `},"response":{"role":"assistant","content":[{"type":"thinking","thinking":"hm"},{"type":"text","text":"A"}]}}`,
			"0 s:S | u:U | *a:[hm]A",
		},
		"Responses": {
			`{"timestamp":1,"instructions":"S","input":"U","response":{"output":[` + output + "]}}\n" +
				`{"timestamp":2,"instructions":"S","input":[` + message("u:U") + "," + output + `,{"type":"function_call_output","call_id":"c","output":"R"}],"response":{"output":[` + message("a:done") + `]}}`,
			"1 s:S | u:U | *a:Go." + ran + " | t:R | *a:done",
		},
		"a stored conversation": {`{"timestamp":1,"input":"U","previous_response_id":"r","response":{"output":[` + message("a:A") + `]}}`, "0 u:U | *a:A capture_fault"},
		"spend logs": {
			fmt.Sprintf(`{"messages":"{}","proxy_server_request":%q,"response":%q%s}`, `{"messages":`+messages("u:U")+`}`, response("A"), lite), "0 u:U | *a:A",
		},
		"calls as text": {call("u:U with examples", ">c", `,"raw_messages":`+messages("u:U")), "0 u:U | *a:" + ran},
		"redacted":      {call("u:redacted-by-litellm", "redacted-by-litellm", lite), "0 u:redacted-by-litellm | *a:redacted-by-litellm capture_fault"},
		"no prompts":    {`{"messages":"{}","response":"{}"` + lite + "}", "0 ! the record has no messages; the gateway may be set not to store prompts"},
		"an embedding":  {`{"call_type":"embedding","startTime":1,"messages":["U"],"response":{"data":[]}}`, "0 unsupported_content"},
		"printed":       {"{\n " + call("u:U", "A", "")[1:] + "{\n " + call("u:U|a:A|u:V", "B", "")[1:], "1 u:U | *a:A | u:V | *a:B"},
	} {
		Same(t, name, summary(loadLog(t, c.log)), []string{c.want})
	}
	Same(t, "chat data that already ends in its response", loadLog(t, call("u:U|a:A", "A", "")).Rollouts[0].Format, "openai")
}

func TestAFileForEachCall(t *testing.T) {
	const folder = "llm_completions/fix-git/"
	result := LoadInputs(t, input.Input{Path: WriteTree(t, map[string]string{
		folder + "m-10.json": call("u:U|a:>c|t:R", "done", `,"timestamp":10`), folder + "m-9.json": call("u:U", ">c", `,"timestamp":9`),
		folder + "m-8.json": call("u:V", "A", `,"timestamp":8`), folder + "notes.json": `{"a":1}`,
	})})
	Same(t, "rollouts", summary(result), []string{"0 u:V | *a:A", "0 u:U | *a:" + ran + " | t:R | *a:done"})
	Same(t, "task", result.Rollouts[1].TaskName, "fix-git")
}

func TestBatches(t *testing.T) {
	request := func(id, prompt string) string {
		return `{"custom_id":"` + id + `","method":"POST","url":"/v1/chat/completions","body":{"messages":` + messages("u:"+prompt) + "}}\n"
	}
	answer := func(id, reply string) string {
		return `{"id":"b","custom_id":"` + id + `","response":{"status_code":200,"body":` + response(reply) + "},\"error\":null}\n"
	}
	const expired = `{"custom_id":"c","response":null,"error":{"code":"batch_expired"}}`
	for name, c := range map[string]struct {
		files map[string]string
		want  []string
	}{
		"in any order": {
			map[string]string{"in.jsonl": request("a", "U") + request("b", "V") + request("c", "W"), "out.jsonl": answer("b", "B") + answer("a", "A") + answer("z", "Z") + expired},
			[]string{"0 u:V | *a:B", "1 u:U | *a:A", `2 ! no request of the batch's input file has the custom_id "z"`, "3 infra_error"},
		},
		"paired by name": {
			map[string]string{"x_input.jsonl": request("a", "U"), "y_input.jsonl": request("a", "V"), "x_output.jsonl": answer("a", "A"), "y_output.jsonl": answer("a", "B")},
			[]string{"0 u:U | *a:A", "0 u:V | *a:B"},
		},
		"in two folders": {map[string]string{"in/1.jsonl": request("a", "U"), "out/2.jsonl": answer("a", "A")}, []string{"0 u:U | *a:A"}},
		"ids that clash": {
			map[string]string{"x/input.jsonl": request("a", "U"), "y/input.jsonl": request("a", "V"), "output.jsonl": answer("a", "A")},
			[]string{`0 ! several requests have the custom_id "a"; put each batch in its own folder, or pair the files by name, as in a_input.jsonl and a_output.jsonl`},
		},
		"no input":  {map[string]string{"out.jsonl": answer("a", "A")}, []string{"0 ! a batch's output holds no prompts; put its input file in the same folder, or list it under rollouts too"}},
		"no output": {map[string]string{"in.jsonl": request("a", "U")}, []string{"0 ! the line is a request of a batch, and has no reply; give the batch's output file as well"}},
	} {
		result := LoadInputs(t, input.Input{Path: WriteTree(t, c.files)})
		Same(t, name, summary(result), c.want)
		Same(t, name+": unread", result.Unread(), nil)
	}
}

func TestALargeLogIsNotHeld(t *testing.T) {
	const sessions, turns = 16, 20
	var log strings.Builder
	for s := range sessions {
		request := fmt.Sprint("u:", s, strings.Repeat("x", 128<<10))
		for range turns {
			log.WriteString(call(request, ">c", ""))
			request += "|a:>c|t:R"
		}
	}
	size := log.Len()
	inputs := []input.Input{{Path: WriteTree(t, map[string]string{"log.jsonl": log.String()})}}
	log.Reset()
	listing, err := input.List(t.Context(), inputs, formats.All())
	Must(t, err)
	var replies []int
	var memory runtime.MemStats
	_, err = input.NewReader(inputs, formats.All()).Read(t.Context(), listing.Units[0], func(_ int, r *rollout.Rollout, unreadable error) error {
		Must(t, unreadable)
		conversations, err := r.Conversations()
		if replies = append(replies, conversations[0].Turns()); len(replies) == sessions {
			runtime.GC()
			runtime.ReadMemStats(&memory)
		}
		return err
	})
	Must(t, err)
	Same(t, "replies", replies, slices.Repeat([]int{turns}, sessions))
	if memory.HeapAlloc > uint64(size/2) {
		t.Errorf("reading %d bytes held %d", size, memory.HeapAlloc)
	}
}

func TestRealOpenHandsLogs(t *testing.T) {
	// SOURCES.md counts the reply in each request, as train_history does. In the second log that reply's call is
	// text, which it does not count, and which is read from raw_messages.
	for _, file := range []string{"openhands-fncall.json", "openhands-text.json"} {
		path := filepath.Join(testenv.Shared(t, "data", "more-formats", "request-logs"), file)
		for history, want := range map[bool]int{true: 2, false: 1} {
			result := LoadInputs(t, input.Input{Path: path, TrainHistory: history})
			replies, calls := 0, 0
			for _, m := range result.Rollouts[0].Decoded[0].Messages {
				if m.Trained {
					replies, calls = replies+1, calls+len(m.ToolCalls)
				}
			}
			Same(t, file, []int{len(result.Rollouts), replies, calls, len(result.Rollouts[0].Decoded[0].Tools), len(result.Unread())}, []int{1, want, want, 3, 0})
		}
	}
}
