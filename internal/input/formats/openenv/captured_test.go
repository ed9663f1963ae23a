package openenv_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/rollsift/rollsift/internal/dev/testenv"
	"github.com/rollsift/rollsift/internal/input"
	. "github.com/rollsift/rollsift/internal/input/formattest"
)

func TestTurnsThatOpenEnvKeepsFromTheLoss(t *testing.T) {
	const ids, one = `,"prompt_token_ids":[1],"completion_token_ids":[2,3]`, `(run{"x":"1"})`
	const rejected = ids + `,"trainable":false`
	for name, c := range map[string]struct {
		turns []string
		want  string
	}{
		"after the answer": {[]string{oeTurn("u:U", "A", ids), oeTurn("u:U|a:A|u:Who is next?", "user", rejected)}, "u:U | *a:A"},
		"on the way":       {[]string{oeTurn("u:U", ">1", rejected), oeTurn("u:U|a:>1|t:R", "A", ids)}, "u:U | a:" + one + " | t:R | *a:A"},
		"the answer":       {[]string{oeTurn("u:U", ">1", ids), oeTurn("u:U|a:>1|t:R", "A", ids+`,"loss_mask":[0,0,0]`)}, "u:U | *a:" + one + " | t:R | a:A"},
		"with no ids":      {[]string{oeTurn("u:U", "A", `,"completion_token_ids":[],"trainable":false`)}, "u:U | *a:A"},
	} {
		Same(t, name, LoadOne(t, "r.json", oeResult("", c.turns...)).Outline(), []string{c.want})
	}
	for mask, want := range map[string]bool{"[0,1,1]": false, "[0,0,1]": true, "null": false} {
		l := LoadOne(t, "r.json", oeResult("", oeTurn("u:U", "A", ids+`,"loss_mask":`+mask)))
		Same(t, "partly trained under "+mask, l.Decoded[0].Messages[1].PartlyTrained, want)
	}
	retried := LoadOne(t, "r.json", oeResult(`,"n_trainable_tokens":4`, oeTurn("u:U", "oops", ids), oeTurn("u:U", "A", ids)))
	Same(t, "trainable tokens without the retried call", *retried.Attempt.RecordedTrainable, 2)
	retried = LoadOne(t, "r.json", oeResult(`,"n_trainable_tokens":3`, oeTurn("u:U", "oops", ids+`,"loss_mask":[0,0,1]`), oeTurn("u:U", "A", ids)))
	Same(t, "the same when its mask covers one token", *retried.Attempt.RecordedTrainable, 2)
}

func TestResultsThatOpenEnvWrote(t *testing.T) {
	const plain, explained = "ls wc Three.", "Listing. ls Peeking. head Counting. wc Three."
	// What each script's model wrote and the agent went on from, by row.
	want := map[string]string{
		"calls_only": "ls head wc Three.", "text_and_call": explained, "thinking": plain, "thinking_not_echoed": plain,
		"retry": plain, "retry_of_last_call": plain, "retry_of_last_call_with_text": plain,
		"malformed_call": plain, "call_rewritten": plain, "native_two_texts": plain,
		"subagent": "count Three. | wc 3", "system_changes": "ls | head | wc | Three.", "one_turn": "Three.",
		"compaction_same_context": "ls head SUMMARY | wc Three.", "budget": "ls head", "overflow_then_done": "ls",
		"no_tools": `{"commands":["ls"]} {"commands":["wc"]} {"task_complete":true}`, "atif_calls_missing": "ls Three.",
		"tokens/compaction_toolless": "ls head | wc Three.", "text/compaction_toolless": "ls head | SUMMARY | wc Three.",
		"tokens/atif_aux_call": "ls Looks like three.",
		// Without token ids, nothing in the file marks this call.
		"text/atif_aux_call": `ls Looks like three. {"next_speaker": "user", "why": "AUXILIARY CALL, not the agent at work"}`,
	}
	for level, files := range map[string]int{"text": 31, "tokens": 30} {
		rollouts := LoadInputs(t, input.Input{Path: filepath.Join(testenv.Shared(t, "data", "openenv-captured"), level)}).Rollouts
		Same(t, level, len(rollouts), files)
		for _, l := range rollouts {
			var rows []string
			for _, c := range l.Decoded {
				var words []string
				for _, m := range c.Messages {
					if m.Trained && m.Content != "" {
						words = append(words, m.Content)
					}
					for _, call := range m.ToolCalls {
						if m.Trained {
							words = append(words, strings.Fields(strings.Split(call.Arguments, `"`)[3])[0])
						}
					}
				}
				rows = append(rows, strings.Join(words, " "))
			}
			_, script, _ := strings.Cut(l.TaskName, "-")
			Same(t, level+"/"+l.Source, strings.Join(rows, " | "), want[script]+want[level+"/"+script])
			if script == "atif_calls_missing" && level == "text" {
				Same(t, "warnings", l.Warnings, []string{"calls_not_captured"})
			}
		}
	}
}
