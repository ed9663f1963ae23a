package codex_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rollsift/rollsift/internal/dev/testenv"
	"github.com/rollsift/rollsift/internal/input"
	. "github.com/rollsift/rollsift/internal/input/formattest"
)

func line(kind, payload string) string {
	return fmt.Sprintf(`{"timestamp": "t", "type": %q, "payload": %s}`+"\n", kind, payload)
}

func items(payloads ...string) (lines string) {
	for _, payload := range payloads {
		lines += line("response_item", payload)
	}
	return lines
}

func event(kind string) string { return line("event_msg", `{"type": "`+kind+`", "num_turns": 1}`) }

func message(role, text string) string {
	return fmt.Sprintf(`{"type": "message", "role": %q, "content": [{"type": "input_text", "text": %q}]}`, role, text)
}

func user(text string) string { return message("user", text) }
func says(text string) string { return message("assistant", text) }

const (
	call    = `{"type": "function_call", "name": "run", "arguments": "{\"x\": 1}", "call_id": "c"}`
	output  = `{"type": "function_call_output", "call_id": "c", "output": "out"}`
	thought = `{"type": "reasoning", "summary": [{"type": "summary_text", "text": "HIDDEN"}], "content": [{"type": "reasoning_text", "text": "hm"}]}`
	image   = `{"type": "message", "role": "user", "content": [{"type": "input_image", "image_url": "x"}]}`
	opened  = "s:Be brief. | u:Hi. | *a:Hello."
)

var (
	header = line("session_meta", `{"id": "s1", "cwd": "/home/HIDDEN", "base_instructions": {"text": "Be brief."}}`) +
		line("turn_context", `{"model": "teacher", "effort": "high"}`)
	opening = header + items(user("Hi."), says("Hello.")) + event("task_complete")
	samples = map[string]Sample{
		"wrapped": OneFile("codex", "rollout.jsonl", header+items(user("PROMPT"), call, thought, output)+
			line("event_msg", `{"type": "agent_message", "message": "Done."}`)+items(says("Done."))),
		"bare": OneFile("codex", "rollout.jsonl", strings.Join([]string{
			`{"id": "s1", "timestamp": "t", "instructions": null}`, `{"record_type": "state"}`,
			message("system", "Be brief."), user("PROMPT"), thought, call, output, says("Done."),
		}, "\n")),
	}
)

func TestConformance(t *testing.T) { RunChatConformance(t, samples) }

func FuzzCodex(f *testing.F) {
	FuzzFile(f, "rollout.jsonl", append(Texts(samples), opening+line("compacted", `{"message": "Hello."}`)+event("thread_rolled_back"))...)
}

func TestSessions(t *testing.T) {
	more := items(user("More."), says("Yes."))
	const moreRead = " | u:More. | *a:Yes."
	for name, c := range map[string]struct{ log, want, reasons string }{
		"a custom call": {
			items(user("Go."), `{"type": "custom_tool_call", "name": "apply_patch", "input": "*** \"a\"", "call_id": "c"}`,
				`{"type": "custom_tool_call_output", "call_id": "c", "output": "ok"}`, says("Done.")),
			opened + ` | u:Go. | *a:(apply_patch{"input":"*** \"a\""}) | t:ok | *a:Done.`, "",
		},
		"a notice while a tool ran": {
			items(user("Go."), call, message("developer", "Approved."), output, says("Done.")),
			opened + ` | u:Go. | *a:(run{"x":1}) | t:out | d:Approved. | *a:Done.`, "",
		},
		"an aborted reply": {
			items(user("Go."), says("I will"), user("<turn_aborted>")) + event("turn_aborted") + more,
			opened + " | u:Go. | a:I will | u:<turn_aborted>" + moreRead, "",
		},
		"an aborted call":           {items(user("Go."), call) + event("turn_aborted") + more, opened + ` | u:Go. | a:(run{"x":1}) | t:aborted` + moreRead, ""},
		"an abort at the end":       {items(user("Go."), call, output, user("<turn_aborted>")) + event("turn_aborted"), opened + ` | u:Go. | *a:(run{"x":1}) | t:out`, "cut_short"},
		"an abort after an answer":  {event("turn_aborted"), opened, ""},
		"a remark at the end":       {items(user("Go."), strings.Replace(says("I will"), "{", `{"phase": "commentary", `, 1)), opened + " | u:Go. | a:I will", "cut_short"},
		"a turn taken back":         {items(user("Go."), user("<skill>"), says("No.")) + event("thread_rolled_back") + more, opened + moreRead, ""},
		"a review":                  {items(user("<user_action>"), says("Findings.")) + more, opened + " | u:<user_action> | a:Findings." + moreRead, ""},
		"a web search":              {items(user("Go."), `{"type": "web_search_call"}`, says("Seen.")) + more, opened + " | u:Go. | a:Seen." + moreRead, ""},
		"an unknown item":           {items(user("Go."), `{"type": "dance_call"}`, says("Done.")), opened, ""},
		"a result that was cut out": {items(user("Go."), call, says("Done.")) + more, opened + ` | u:Go. | a:Done.(run{"x":1}) | t:aborted` + moreRead, "capture_fault"},
		"an image":                  {items(user("Go."), call, output, image, says("Seen.")) + more, opened + ` | u:Go. | *a:(run{"x":1})`, ""},
		"an image, and no answer":   {items(image, call, output), opened, "cut_short"},
		"an image, and a summary":   {items(image, says("Seen.")) + line("compacted", `{"replacement_history": [`+user("So far.")+`]}`) + more, opened + "\ns:Be brief. | u:So far." + moreRead, ""},
		"two early compactions": {
			line("compacted", `{"message": "One."}`) + more + line("compacted", `{"message": "Two."}`) + more,
			opened + "\ns:Be brief. | u:Hi. | u:One." + moreRead + "\ns:Be brief. | u:Hi. | u:More. | u:Two." + moreRead, "",
		},
		"an unknown message":  {line("whisper", `{"content": "Psst."}`), opened, "unread_field"},
		"unknown bookkeeping": {line("mood", `{"level": 3}`), opened, ""},
		"a compaction": {
			items(says("We met.")) + line("compacted", `{"message": "So far: We met.", "replacement_history": [`+user("Hi.")+","+says("Hello.")+","+user("So far: We met.")+`]}`) + more,
			opened + "\ns:Be brief. | u:Hi. | a:Hello. | u:So far: We met." + moreRead, "",
		},
		"an early compaction": {line("compacted", `{"message": "We met."}`) + more, opened + "\ns:Be brief. | u:Hi. | u:We met." + moreRead, ""},
		"an encrypted compaction": {
			line("compacted", `{"message": "", "replacement_history": [{"type": "compaction", "encrypted_content": "x"}]}`) + more,
			opened, "",
		},
	} {
		l := LoadOne(t, "rollout.jsonl", opening+c.log)
		Same(t, name, []string{strings.Join(l.Outline(), "\n"), l.Reasons()}, []string{c.want, c.reasons})
	}
}

func TestWhatIsLeftOutForAnImageIsReported(t *testing.T) {
	l := LoadOne(t, "rollout.jsonl", opening+items(image, says("Seen.")))
	Same(t, "warning", slices.Contains(l.Warnings, "unsupported_part_left_out: 1 of the 2 replies in a conversation are left out because they depend on an image"), true)
	Same(t, "the agent went on", l.Decoded[0].Continued, true)
	Same(t, "no reply comes before it", LoadOne(t, "rollout.jsonl", header+items(image, says("Seen."))).Reasons(), "unsupported_content")
}

func TestHistoryFromAnotherSession(t *testing.T) {
	log := strings.Replace(opening, `"id": "s1"`, `"id": "s1", "subagent_history_start_ordinal": 4`, 1)
	log = strings.ReplaceAll(log, `"timestamp": "t"`, `"ordinal": 3`) + items(user("More."), says("Yes."))
	Same(t, "a subagent", LoadOne(t, "rollout.jsonl", log).Outline(), []string{"s:Be brief. | u:Hi. | a:Hello. | u:More. | *a:Yes."})
	log = strings.Replace(opening, `"id": "s1"`, `"id": "s1", "history_base": {"thread_id": "s0"}`, 1)
	Same(t, "a fork that holds no copy", LoadOne(t, "rollout.jsonl", log).Reasons(), "no_prompt")
}

func TestTheLogFolder(t *testing.T) {
	l := LoadFolder(t, filepath.Join(WriteTree(t, map[string]string{
		".codex/sessions/2026/01/02/rollout-s1.jsonl.zst": Zstandard(opening),
		".codex/history.jsonl":                            `{"session_id": "s1", "ts": 1, "text": "Hi."}`,
		".codex/session_index.jsonl":                      `{"id": "s1", "thread_name": "Hi.", "updated_at": "t"}`,
		".codex/config.toml":                              `model = "teacher"`,
	}), ".codex"))
	Same(t, "rollout", append(l.Outline(), l.Model, l.Attempt.Session, l.Attempt.Sampling["reasoning_effort"]), []string{opened, "teacher", "s1", `"high"`})
}

func TestRealFile(t *testing.T) {
	result := LoadInputs(t, input.Input{Path: testenv.Shared(t, "data", "more-formats", "codex")})
	Same(t, "the counts of SOURCES.md", result.Counts(), Counts{Rollouts: 1, Replies: 14, Calls: 18})
	Same(t, "unread fields", result.Unread(), nil)
}
