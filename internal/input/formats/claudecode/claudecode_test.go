package claudecode_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rollsift/rollsift/internal/dev/testenv"
	"github.com/rollsift/rollsift/internal/input"
	. "github.com/rollsift/rollsift/internal/input/formattest"
)

// line takes its place in the tree as "parent>id".
func line(place, members string) string {
	parent, id, _ := strings.Cut(place, ">")
	if parent = `"` + parent + `"`; parent == `""` {
		parent = "null"
	}
	return fmt.Sprintf(`{"parentUuid": %s, "uuid": %q, "sessionId": "s1", "cwd": "/home/HIDDEN", %s}`+"\n", parent, id, members)
}

func user(place, text string) string {
	return line(place, fmt.Sprintf(`"type": "user", "message": {"role": "user", "content": %q}`, text))
}

func piece(place, id, part string) string {
	return line(place, fmt.Sprintf(`"type": "assistant", "message": {"id": %q, "role": "assistant", "model": "teacher", "stop_reason": null, "content": [%s]}`, id, part))
}

func says(place, text string) string {
	return piece(place, place, fmt.Sprintf(`{"type": "text", "text": %q}`, text))
}

func calls(place, tool string) string {
	return piece(place, "m", fmt.Sprintf(`{"type": "tool_use", "id": %[1]q, "name": %[1]q, "input": {}}`, tool))
}

func result(place, tool, text string) string {
	return line(place, fmt.Sprintf(`"type": "user", "toolUseResult": "HIDDEN", "message": {"role": "user", "content": [{"type": "tool_result", "tool_use_id": %q, "content": %q, "is_error": true}]}`, tool, text))
}

// with adds members to each line.
func with(members, lines string) string {
	return strings.ReplaceAll(lines, `{"parentUuid"`, "{"+members+`, "parentUuid"`)
}

func apiError(place string) string {
	return with(`"isApiErrorMessage": true`, strings.Replace(says(place, "API Error: 529"), "teacher", "<synthetic>", 1))
}

func boundary(metadata string) string {
	return line(">b", `"type": "system", "subtype": "compact_boundary", "logicalParentUuid": "4", "compactMetadata": `+metadata) + user("b>s", "Summary.")
}

var (
	sample = OneFile("claude-code", "s1.jsonl", `{"type": "queue-operation", "operation": "dequeue", "sessionId": "s1"}`+"\n"+
		user(">1", "PROMPT")+piece("1>2", "m", `{"type": "thinking", "thinking": "hm", "signature": "HIDDEN"}`)+
		piece("2>3", "m", `{"type": "text", "text": "Looking."}`)+calls("3>4", "ls")+result("4>5", "ls", "out")+says("5>6", "Done."))
	opening  = user(">1", "Hi.") + says("1>2", "Hello.")
	twoTurns = opening + user("2>3", "More.") + says("3>4", "Yes.")
)

const (
	sampleOutline = "u:PROMPT | *a:[hm]Looking.(ls{}) | t:out | *a:Done."
	opened        = "u:Hi. | *a:Hello."
	twoTurnsRead  = opened + " | u:More. | *a:Yes."
)

func TestConformance(t *testing.T) {
	l := LoadOne(t, sample.File, sample.Files[sample.File])
	Same(t, "rollout", append(l.Outline(), l.Model, l.Attempt.Session, l.Reasons()), []string{sampleOutline, "teacher", "s1", ""})
	RunConformance(t, sample)
}

func FuzzClaudeCode(f *testing.F) {
	FuzzFile(f, "s1.jsonl", sample.Files[sample.File], twoTurns+boundary(`{"preservedSegment": {"headUuid": "3", "tailUuid": "4", "anchorUuid": "s"}}`)+says("4>5", "On."))
}

func TestSessions(t *testing.T) {
	const carriedOn = twoTurnsRead + "\nu:Summary. | u:More. | a:Yes. | u:Go. | *a:On."
	for name, c := range map[string]struct{ log, want, reasons string }{
		"an edited prompt":     {twoTurns + user("2>5", "Less.") + says("5>6", "No."), opened + " | u:Less. | *a:No.", ""},
		"lines written twice":  {twoTurns + opening, twoTurnsRead, ""},
		"a missing parent":     {opening + user("gone>3", "More.") + says("3>4", "Yes."), twoTurnsRead, "capture_fault"},
		"parents in a circle":  {user("2>1", "Hi.") + says("1>2", "Hello."), opened, "capture_fault"},
		"a command at the end": {opening + user("2>3", "<command-name>/exit</command-name>") + user("3>4", "<local-command-stdout>Bye</local-command-stdout>"), opened, ""},
		"a retried API error":  {user(">1", "Hi.") + apiError("1>2") + says("2>3", "Hello."), opened, ""},
		"a final API error":    {user(">1", "Hi.") + calls("1>2", "ls") + result("2>3", "ls", "out") + apiError("3>4"), "u:Hi. | *a:(ls{}) | t:out", "infra_error"},
		"a final interruption": {opening + user("2>3", "[Request interrupted by user]"), "u:Hi. | a:Hello.", "cut_short"},
		"a reply at its limit": {strings.Replace(twoTurns, `"stop_reason": null`, `"stop_reason": "max_tokens"`, 1), strings.Replace(twoTurnsRead, "*", "", 1), ""},
		"an interruption after the answer": {
			strings.Replace(opening, `"stop_reason": null`, `"stop_reason": "end_turn"`, 1) + user("2>3", "[Request interrupted by user]"), opened, "",
		},
		"unknown bookkeeping":     {opening + `{"type": "mood", "level": 3}`, opened, ""},
		"an unknown message":      {opening + `{"type": "whisper", "content": "Psst."}`, opened, "unread_field"},
		"a compaction":            {twoTurns + boundary(`{}`) + says("s>5", "On."), twoTurnsRead + "\nu:Summary. | *a:On.", ""},
		"a compaction at the end": {twoTurns + boundary(`{}`), twoTurnsRead, ""},
		"a kept segment":          {twoTurns + boundary(`{"preservedSegment": {"headUuid": "3", "tailUuid": "4", "anchorUuid": "s"}}`) + user("4>5", "Go.") + says("5>6", "On."), carriedOn, ""},
		"kept messages":           {twoTurns + boundary(`{"preservedMessages": {"uuids": ["3", "4"], "anchorUuid": "s"}}`) + user("s>5", "Go.") + says("5>6", "On."), carriedOn, ""},
		"an interruption": {
			opening + user("2>3", "[Request interrupted by user]") + user("3>4", "Stop.") + says("4>5", "Fine."),
			"u:Hi. | a:Hello. | u:[Request interrupted by user] | u:Stop. | *a:Fine.", "",
		},
		"a refused call": {
			user(">1", "Hi.") + calls("1>2", "rm") + result("2>3", "rm", "The user doesn't want to proceed with this tool use.") + says("3>4", "Fine."),
			"u:Hi. | a:(rm{}) | t:The user doesn't want to proceed with this tool use. | *a:Fine.", "",
		},
		"calls side by side, with one off the path": {
			user(">1", "Hi.") + calls("1>2", "a") + calls("2>3", "b") + result("3>4", "b", "B") + with(`"isMeta": true`, user("4>5", "Skill.")) +
				result("2>6", "a", "A") + says("6>7", "Done."),
			"u:Hi. | *a:(a{})(b{}) | t:A | t:B | u:Skill. | *a:Done.", "",
		},
		"a result between the lines of a reply, and a prompt typed meanwhile": {
			user(">1", "Hi.") + calls("1>2", "a") + result("2>3", "a", "A") + calls("3>4", "b") +
				line("4>5", `"type": "attachment", "attachment": {"type": "queued_command", "prompt": "Hurry."}`) + result("5>6", "b", "B") + says("6>7", "Done."),
			"u:Hi. | *a:(a{})(b{}) | t:A | t:B | u:Hurry. | *a:Done.", "",
		},
		"subagents in the session's file": {
			opening + with(`"isSidechain": true`, user(">a", "A?")+user(">b", "B?")+says("a>c", "A.")+says("b>d", "B.")),
			opened + "\nsubagent | u:A? | *a:A.\nsubagent | u:B? | *a:B.", "",
		},
	} {
		l := LoadOne(t, "s1.jsonl", c.log)
		Same(t, name, []string{strings.Join(l.Outline(), "\n"), l.Reasons()}, []string{c.want, c.reasons})
	}
}

func subagent(id, prompt string) string {
	return with(`"isSidechain": true, "agentId": "`+id+`"`, user(">1", prompt)+says("1>2", "Found."))
}

func TestTheLogFolder(t *testing.T) {
	const project = ".claude/projects/-home-HIDDEN-app/"
	dir := WriteTree(t, map[string]string{
		project + "s1.jsonl":                       opening,
		project + "agent-a.jsonl":                  subagent("a", "Warmup"),
		project + "agent-z.jsonl":                  strings.ReplaceAll(subagent("z", "Alone."), "s1", "deleted"),
		project + "s1/subagents/agent-b.jsonl":     subagent("b", "Search."),
		project + "s1/subagents/agent-c.jsonl":     subagent("c", "Cut.") + `{"parentUuid`,
		project + "s1/subagents/agent-b.meta.json": `{"agentType": "Explore"}`,
		project + "s1/tool-results/t.json":         `{"messages": [` + OpenAIMessages + `]}`,
		project + "sessions-index.json":            `{"version": 1, "entries": [{"sessionId": "s1"}]}`,
		project + "memory/MEMORY.md":               "Notes.",
		".claude/history.jsonl":                    `{"display": "Hi.", "timestamp": 1, "project": "/app", "sessionId": "s1"}`,
		".claude/settings.json":                    `{"model": "teacher"}`,
	})
	for _, folder := range []string{".claude", ".claude/projects"} {
		var got []string
		for _, l := range LoadInputs(t, input.Input{Path: filepath.Join(dir, folder)}).Rollouts {
			Must(t, l.Unreadable)
			got = append(append(got, l.Outline()...), l.Run+" "+l.Source+" "+l.Reasons())
		}
		Same(t, folder, got, []string{
			"u:Alone. | *a:Found.", "agent-z agent-z.jsonl ",
			opened, "subagent | u:Warmup | *a:Found.", "subagent | u:Search. | *a:Found.", "subagent | u:Cut. | *a:Found.", "s1 s1.jsonl no_prompt capture_fault",
		})
	}
}

func TestALogInAHarborTrialIsNotASecondRollout(t *testing.T) {
	l := LoadFolder(t, WriteTree(t, map[string]string{
		"trial/agent/trajectory.json": `{"schema_version": "ATIF-v1.2", "session_id": "s1", "agent": {"name": "claude-code", "version": "2"},
			"steps": [{"step_id": 1, "source": "user", "message": "Hi."}, {"step_id": 2, "source": "agent", "message": "Hello."}]}`,
		"trial/agent/sessions/projects/-app/s1.jsonl":      opening,
		"trial/agent/sessions/projects/-app/agent-b.jsonl": subagent("b", "Search."),
	}))
	Same(t, "rollout", append(l.Outline(), l.Source), []string{opened, "trial/agent/trajectory.json"})
}

func TestRealFile(t *testing.T) {
	result := LoadInputs(t, input.Input{Path: testenv.Shared(t, "data", "more-formats", "claude-code")})
	Same(t, "the counts of SOURCES.md", result.Counts(), Counts{Rollouts: 1, Replies: 12, Calls: 13})
	Same(t, "unread fields", result.Unread(), nil)
}
