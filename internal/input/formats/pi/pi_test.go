package pi_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/rollsift/rollsift/internal/input/formattest"
)

// entry takes its place in the tree as "parent>id".
func entry(place, members string) string {
	parent, id, _ := strings.Cut(place, ">")
	if parent = `"` + parent + `"`; parent == `""` {
		parent = "null"
	}
	return fmt.Sprintf(`{"id": %q, "parentId": %s, %s}`+"\n", id, parent, members)
}

func message(place, members string) string {
	return entry(place, `"type": "message", "message": {`+members+`}`)
}

func user(place, words string) string {
	return message(place, `"role": "user", "content": [`+text(words)+`]`)
}

func reply(place, stop string, parts ...string) string {
	return message(place, `"role": "assistant", "api": "anthropic-messages", "model": "teacher", "stopReason": "`+stop+`", "content": [`+strings.Join(parts, ", ")+`]`)
}

func result(place string) string {
	return message(place, `"role": "toolResult", "toolCallId": "c", "toolName": "run", "content": [`+text("out")+`], "details": {"diff": "HIDDEN"}`)
}

func text(words string) string { return fmt.Sprintf(`{"type": "text", "text": %q}`, words) }

const (
	header  = `{"type": "session", "version": 3, "id": "s1", "timestamp": "t", "cwd": "/home/HIDDEN"}` + "\n"
	call    = `{"type": "toolCall", "id": "c", "name": "run", "arguments": {"x": 1}}`
	thought = `{"type": "thinking", "thinking": "hm", "thinkingSignature": "HIDDEN"}`
	opened  = "u:Hi. | *a:Hello."
	summary = "u:The conversation history before this point was compacted into the following summary:\n\n<summary>\nWe met.\n</summary>"
)

var (
	sample  = OneFile("pi", "s1.jsonl", header+user(">1", "PROMPT")+reply("1>2", "toolUse", text("\n\n"), thought, call)+result("2>3")+reply("3>4", "stop", text("Done.")))
	opening = header + user(">1", "Hi.") + reply("1>2", "stop", text("Hello."))
)

func more(parent string) string {
	return user(parent+">m", "More.") + reply("m>y", "stop", text("Yes."))
}

func TestConformance(t *testing.T) {
	l := LoadOne(t, sample.File, sample.Files[sample.File])
	Same(t, "rollout", append(l.Outline(), l.Model, l.Attempt.Session, l.Reasons()), []string{`u:PROMPT | *a:[hm](run{"x":1}) | t:out | *a:Done.`, "teacher", "s1", ""})
	RunConformance(t, sample)
}

func FuzzPi(f *testing.F) {
	FuzzFile(f, "s1.jsonl", sample.Files[sample.File], opening+entry("2>3", `"type": "compaction", "summary": "We met.", "firstKeptEntryId": "2"`)+more("3"))
}

func TestSessions(t *testing.T) {
	const moreRead = " | u:More. | *a:Yes."
	goOn := user("2>3", "Go.")
	for name, c := range map[string]struct{ log, want, reasons string }{
		"a branch":             {goOn + reply("3>4", "stop", text("No.")) + more("2"), opened + moreRead, ""},
		"a missing parent":     {more("gone"), opened + moreRead, "capture_fault"},
		"an aborted reply":     {goOn + reply("3>4", "aborted", text("I will"), call) + result("4>5") + more("5"), opened + " | u:Go." + moreRead, ""},
		"a reply at its limit": {goOn + reply("3>4", "length", text("I will")), opened + " | u:Go. | a:I will", "cut_short"},
		"an error at the end":  {goOn + reply("3>4", "toolUse", call) + result("4>5") + reply("5>6", "error"), opened + ` | u:Go. | *a:(run{"x":1}) | t:out`, "infra_error"},
		"a call never run":     {goOn + reply("3>4", "toolUse", call) + more("4"), opened + ` | u:Go. | a:(run{"x":1}) | t:No result provided` + moreRead, ""},
		"summarized thinking":  {goOn + strings.Replace(reply("3>4", "stop", thought, text("Ok.")), "anthropic-messages", "openai-responses", 1), opened + " | u:Go. | *a:Ok.", ""},
		"OpenClaw's own words": {strings.Replace(reply("2>3", "stop", text("Sent.")), "teacher", "delivery-mirror", 1), opened, ""},
		"a prompt not logged":  {reply("2>3", "stop", text("Sure.")), opened + " | a:Sure.", ""},
		"an unknown role":      {message("2>3", `"role": "whisper", "content": "Psst."`), opened, "unread_field"},
		"unknown bookkeeping":  {entry("2>3", `"type": "mood"`) + more("3"), opened + moreRead, ""},
		"an image":             {message("2>3", `"role": "user", "content": [{"type": "image", "data": "x"}]`), opened, ""},
		"the user's commands": {
			message("2>3", `"role": "bashExecution", "command": "ls", "output": "no", "exitCode": 2`) +
				message("3>4", `"role": "bashExecution", "command": "env", "excludeFromContext": true`) + more("4"),
			opened + " | u:Ran `ls`\n```\nno\n```\n\nCommand exited with code 2" + moreRead, "",
		},
		"an extension's message": {entry("2>3", `"type": "custom_message", "content": "Note."`) + more("3"), opened + " | u:Note." + moreRead, ""},
		"a summary of a branch": {
			entry("2>3", `"type": "branch_summary", "summary": "We tried."`) + more("3"),
			opened + " | u:The following is a summary of a branch that this conversation came back from:\n\n<summary>\nWe tried.</summary>" + moreRead, "",
		},
		"a compaction": {
			entry("2>3", `"type": "compaction", "summary": "We met.", "firstKeptEntryId": "2"`) + more("3"),
			opened + "\n" + summary + " | a:Hello." + moreRead, "",
		},
	} {
		l := LoadOne(t, "s1.jsonl", opening+c.log)
		Same(t, name, []string{strings.Join(l.Outline(), "\n"), l.Reasons()}, []string{c.want, c.reasons})
	}
}

func TestVersion1HasNoIDs(t *testing.T) {
	log := opening + entry("2>3", `"type": "compaction", "summary": "We met.", "firstKeptEntryIndex": 2`) + more("3")
	log = regexp.MustCompile(`"id": "\w", "parentId": [^,]+, `).ReplaceAllString(log, "")
	Same(t, "outline", LoadOne(t, "s1.jsonl", log).Outline(), []string{opened, summary + " | a:Hello. | u:More. | *a:Yes."})
}

func TestTheLogFolder(t *testing.T) {
	l := LoadFolder(t, filepath.Join(WriteTree(t, map[string]string{
		".pi/agent/sessions/--home-HIDDEN-app--/t_s1.jsonl": opening,
		".pi/agent/sessions/sessions.json":                  `{"agent:main:main": {"sessionId": "s1"}}`,
		".pi/agent/settings.json":                           `{"defaultModel": "teacher"}`,
	}), ".pi"))
	Same(t, "rollout", append(l.Outline(), l.Run, l.Source), []string{opened, "t_s1", "t_s1.jsonl"})
}
