package builtin_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/rollsift/rollsift/internal/dev/corpustest"
	"github.com/rollsift/rollsift/internal/guard/secrets/secretstest"
	"github.com/rollsift/rollsift/internal/token/bpe/bpetest"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/builtin"
	"github.com/rollsift/rollsift/pipeline/dataset"
)

type object = map[string]any

func said(role, text string) object { return object{"role": role, "content": text} }

func call(id, name string, arguments object) object {
	return object{"id": id, "type": "function", "function": object{"name": name, "arguments": arguments}}
}

func calls(all ...object) object {
	return object{"role": "assistant", "content": "", "tool_calls": all}
}

func result(id, name, text string) object {
	return object{"role": "tool", "tool_call_id": id, "name": name, "content": text}
}

func tool(name, description string) object {
	return object{"type": "function", "function": object{"name": name, "description": description, "parameters": object{"type": "object"}}}
}

func encode(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func record(task string, tools []object, messages ...object) string {
	return encode(object{"task_name": task, "reward": 1, "tools": tools, "messages": messages}) + "\n"
}

// plain is a rollout that every config here keeps.
var plain = record("plain", []object{}, said("user", "Hi"), said("assistant", "Hi"))

type built struct {
	*pipeline.Result
	rows   []dataset.Row
	ledger []dataset.LedgerLine
}

func shape(t corpustest.Fataler, dir, records, config string) built {
	t.Helper()
	corpustest.Write(t, dir, map[string]string{"r.jsonl": records + plain})
	parsed, err := pipeline.ParseConfig(filepath.Join(dir, "sft.yaml"), []byte("rollouts: r.jsonl\n"+config), builtin.Registry())
	if err != nil {
		t.Fatal(err)
	}
	result, err := pipeline.Run(context.Background(), parsed, pipeline.Options{Strict: true})
	if err != nil {
		t.Fatal(err)
	}
	return built{result, corpustest.Rows(t, result.Dir), corpustest.Ledger(t, result.Dir)}
}

func TestRewriteMakesAndCountsEachChange(t *testing.T) {
	dir := corpustest.Folder(t, map[string]string{"prompt.md": "Be careful.\r\n"})
	records := record("a", []object{tool("execute_bash", "Runs in /Users/ann."), tool("browse", "Browses.")},
		said("system", "Old."), said("developer", "Older."), said("user", "See /Users/ann and /Users/bob."),
		calls(call("1", "execute_bash", object{"/Users/key": "/Users/ann", "n": json.RawMessage("1.50")})),
		result("1", "execute_bash", strings.Repeat("<", 100)+strings.Repeat(">", 100)), said("assistant", "Done."))
	out := shape(t, dir, records, `stages:
- rewrite:
    system_file: prompt.md
    rename_tools: {execute_bash: Bash}
    drop_unused_tools: true
    max_tool_output: 100
    replace: [{pattern: '/Users/(\w)\w+', with: '$$HOME/"${1}'}, {pattern: object, with: thing}]`)
	want := []string{
		`{"function":{"description":"Runs in $HOME/\"a.","name":"Bash","parameters":{"type":"object"}},"type":"function"}`,
		`{"role":"system","content":"Be careful."}`,
		`{"role":"user","content":"See $HOME/\"a and $HOME/\"b."}`,
		`{"role":"assistant","content":"","tool_calls":[{"id":"1","type":"function","function":{"name":"Bash","arguments":{"/Users/key":"$HOME/\"a","n":1.50}}}]}`,
		`{"role":"tool","content":"` + strings.Repeat("<", 33) + `\n[... 134 characters omitted ...]\n` + strings.Repeat(">", 33) + `","tool_call_id":"1","name":"Bash"}`,
		`{"role":"assistant","content":"Done."}`,
		"system_replaced: 1", "text_replaced: 4", "tool_output_shortened: 1", "tools_renamed: 3", "unused_tools_dropped: 1",
	}
	if diff := cmp.Diff(want, slices.Concat(out.rows[0].Tools, out.rows[0].Messages, out.ledger[0].Repairs)); diff != "" {
		t.Error(diff)
	}
	if m := out.Manifest; m.Repairs["system_replaced"] != 2 || m.Repairs["text_replaced"] != 1 || strings.Contains(string(m.Config), "Users") {
		t.Errorf("the manifest has %v and %s", m.Repairs, m.Config)
	}
	if out = shape(t, dir, records, `stages: [rewrite: {system: ""}]`); len(out.rows[0].Messages) != 4 || out.Manifest.Repairs["system_removed"] != 1 {
		t.Errorf("got %q and %v", out.rows[0].Messages, out.Manifest.Repairs)
	}
	for options, reason := range map[string]string{"rename_tools: {browse: execute_bash}": "tool_name_clash", `replace: [{pattern: 'Done\.', with: ""}]`: "no_reply"} {
		if line := shape(t, dir, records, "stages: [rewrite: {"+options+"}]").ledger[0]; line.Reason != reason {
			t.Errorf("%s: %+v", options, line)
		}
	}
}

func TestOptionsThatWouldMisleadAreRefused(t *testing.T) {
	for stage, want := range map[string]string{
		"rewrite":                                              "it would change nothing",
		"rewrite: {system: a, system_file: b}":                 "keep one",
		"rewrite: {max_tool_output: 5}":                        "at least 100",
		"rewrite: {rename_tools: {a: }}":                       "both an old and a new name",
		"rewrite: {replace: [{pattern: a}]}":                   `write with: ""`,
		"rewrite: {replace: [{pattern: 'a*', with: b}]}":       "would match every text",
		"rewrite: {replace: [{pattern: a, with: $HOME}]}":      "$HOME does not name a group",
		"rewrite: {replace: [{pattern: (a), with: '$1_new'}]}": "$1_new does not name a group",
		"untrain: {results: '('}":                              "results: error parsing regexp",
		"untrain: {except: 'a|'}":                              "would match every text",
		"untrain: {common_errors: false}":                      "does nothing",
	} {
		if _, err := pipeline.ParseConfig("sft.yaml", []byte("rollouts: a\nstages:\n- "+stage), builtin.Registry()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", stage, err, want)
		}
	}
}

func TestUntrainChoosesItsReplies(t *testing.T) {
	messages := []object{said("user", "Fix it.")}
	for _, step := range [][2]string{
		{"gti", "bash: gti: command not found"}, {"pytest", "sh: x: not found\n1 failed in 2s"}, {"pytest", "still running"}, {"make", `{"out": "a\nOops"}`},
	} {
		messages = append(messages, calls(call("1", "bash", object{"run": step[0]})), result("1", "bash", step[1]))
	}
	messages = append(messages, said("assistant", "`gti`"), said("user", "bash: gti: command not found"), said("assistant", "Done."))
	for options, want := range map[string]string{
		"":                                      "011111",
		"user_results: true":                    "011101",
		"except: gti":                           "111111",
		"repeats: true":                         "110111",
		"repeats: true, except: running":        "111111",
		"repeats: true, common_errors: true":    "010111",
		"results: ['not found', '(?m)^Oops']":   "001011",
		"results: 'not found', except: failed,": "011111",
	} {
		out := shape(t, t.TempDir(), record("a", []object{tool("bash", "Runs.")}, messages...), "stages: [untrain: {"+options+"}]")
		got, counted := "", 0
		for i := 1; i < len(messages); i += 2 {
			got += map[bool]string{false: "0", true: "1"}[out.rows[0].Trained[i]]
		}
		for _, repair := range out.ledger[0].Repairs {
			counted += int(repair[len(repair)-1] - '0')
		}
		if got != want || counted != strings.Count(want, "0") {
			t.Errorf("{%s}: trained %s, want %s; the ledger has %q", options, got, want, out.ledger[0].Repairs)
		}
	}
}

var toolNames = []string{"read", "write", "bash", "find"}

// drawRollout has results that start with the id of their call, in any order.
func drawRollout(t *rapid.T, task string) string {
	text := rapid.StringOfN(rapid.RuneFrom([]rune("ab \n\"\\é")), 0, 130, -1)
	var tools []object
	for _, name := range toolNames {
		tools = append(tools, tool(name, "It can "+name+"."))
	}
	messages := []object{said("system", "Be brief."), said("user", "Do PLACE now.")}
	for range rapid.IntRange(0, 3).Draw(t, "turns") {
		var made, results []object
		for i, name := range rapid.SliceOfN(rapid.SampledFrom(toolNames), 1, 3).Draw(t, "calls") {
			made = append(made, call(fmt.Sprint(i), name, object{"text": text.Draw(t, "argument")}))
			results = append(results, result(fmt.Sprint(i), name, fmt.Sprint(i, text.Draw(t, "result"))))
		}
		messages = append(append(messages, calls(made...)), rapid.Permutation(results).Draw(t, "order")...)
	}
	return record(task, tools, append(messages, said("assistant", "Done."))...)
}

func TestPromisesHoldAfterAnyRewrite(t *testing.T) {
	const question = "Which of the nine harbours landed the most herring in the winter of the great storm?"
	secret := secretstest.Fakes(1)[0]
	model := bpetest.WriteModel(t)
	dir := corpustest.Folder(t, map[string]string{"test.csv": "task_name,question\nheld," + question})
	outcomes := map[string]int{}
	rapid.Check(t, func(t *rapid.T) {
		records, n := "", rapid.IntRange(1, 3).Draw(t, "rollouts")
		for i := range n {
			records += drawRollout(t, fmt.Sprint("task", i))
		}
		brought := rapid.SampledFrom([]string{"this", "that", question, secret.Text}).Draw(t, "brought")
		rewrite := object{
			"rename_tools":      rapid.MapOfN(rapid.SampledFrom(toolNames), rapid.SampledFrom([]string{"read", "write", "sh", "grep", "edit"}), 0, 2).Draw(t, "names"),
			"drop_unused_tools": rapid.Bool().Draw(t, "drop"),
			"max_tool_output":   rapid.SampledFrom([]int{0, 100}).Draw(t, "limit"),
			"system":            rapid.SampledFrom([]any{nil, "", "New."}).Draw(t, "system"),
			"replace": []object{
				{"pattern": rapid.SampledFrom([]string{"a", `"`, `\\`, "read|write", `b\s+`}).Draw(t, "pattern"), "with": rapid.SampledFrom([]string{"", `"`, `\`, "x"}).Draw(t, "with")},
				{"pattern": "PLACE", "with": brought},
			},
		}
		stages := rapid.Permutation([]any{"overlap", "secrets", object{"rewrite": rewrite}, object{"untrain": object{"results": "^1", "repeats": true}}}).Draw(t, "stages")
		limit := rapid.SampledFrom([]int{600, 800, 700, 500, 400, 150, 2500}).Draw(t, "max_tokens") // mostly where a cut can save a row
		stages = append(stages, object{"holdout": object{"unknown": "keep"}}, object{"tokenize": object{"tokenizer": model, "max_tokens": limit, "overflow": "cut", "min_kept": 0}})
		out := shape(t, dir, records, "tasks: {test: {path: test.csv, backing_dataset: none}}\nstages: "+encode(stages))

		kept := 0
		for i, line := range out.ledger {
			if kept += line.Rows; line.Record != int64(i) || line.Kept == (line.Reason != "") || (i < n && brought == question && line.Kept) {
				t.Fatalf("line %d of the ledger is %+v", i, line)
			}
			outcomes[line.Reason]++
		}
		if len(out.ledger) != n+1 || kept != len(out.rows) {
			t.Fatalf("%d rollouts gave %d lines, which count %d of %d rows", n+1, len(out.ledger), kept, len(out.rows))
		}
		for _, row := range out.rows {
			if checkPairing(t, row); len(row.InputIDs) > limit || strings.Contains(encode(row.Messages), secret.Value) {
				t.Fatalf("a row has %d tokens and says %q", len(row.InputIDs), row.Messages)
			}
		}
		card, _ := os.ReadFile(filepath.Join(out.Dir, dataset.CardFile))
		cuts := out.Manifest.Warnings["row_cut"]
		if strings.Contains(string(out.Manifest.Config), secret.Value) || (cuts > 0) != strings.Contains(string(card), fmt.Sprintf("length limit | %d |", cuts)) {
			t.Fatalf("the manifest has the secret, or the card does not count %d cuts", cuts)
		}
		outcomes["cut"] += int(cuts)
		outcomes["redacted"] += int(out.Manifest.Repairs["secret_redacted"])
	})
	for _, outcome := range []string{"heldout_text", "cut", "redacted"} {
		if outcomes[outcome] == 0 {
			t.Errorf("no case came to %s: %v", outcome, outcomes)
		}
	}
}

func checkPairing(t *rapid.T, row dataset.Row) {
	defined := map[string]bool{}
	for _, definition := range row.Tools {
		defined[gjson.Get(definition, "function.name").Str] = true
	}
	open := map[string]string{}
	for _, text := range row.Messages {
		m := gjson.Parse(text)
		if id := m.Get("tool_call_id").Str; m.Get("role").Str == "tool" && open[id] == m.Get("name").Str && strings.HasPrefix(m.Get("content").Str, id) {
			delete(open, id)
		} else if id != "" || len(open) > 0 || !gjson.Valid(text) {
			t.Fatalf("%s follows the open calls %v", text, open)
		}
		for _, c := range m.Get("tool_calls").Array() {
			name := c.Get("function.name").Str
			if open[c.Get("id").Str] = name; !defined[name] || len(defined) != len(row.Tools) || !c.Get("function.arguments.text").Exists() {
				t.Fatalf("%s calls none of %q", text, row.Tools)
			}
		}
	}
}
