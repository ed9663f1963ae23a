package transcript

import (
	"slices"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/input/chat"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// demoteResults makes user messages of the results that follow no call: the calls are plain text, and so are they.
func demoteResults(drafts []chat.Draft) {
	called := false
	for i := range drafts {
		if d := &drafts[i]; d.Role != rollout.Tool {
			called = len(d.ToolCalls) > 0
		} else if !called {
			d.Role, d.Name, d.ToolCallID, d.Failed = rollout.User, "", "", false
		}
	}
}

// spreadResults splits a turn that answers all of a reply's calls with a list that has an item for each.
func spreadResults(drafts []chat.Draft) []chat.Draft {
	for i := 1; i < len(drafts); i++ {
		turn, calls := &drafts[i], len(drafts[i-1].ToolCalls)
		alone := i+1 == len(drafts) || drafts[i+1].Role != rollout.Tool
		if turn.Role != rollout.Tool || turn.ToolCallID != "" || calls < 2 || !alone || pyjson.Validate(turn.Content) != nil {
			continue
		}
		var results []chat.Draft
		for item := range jsonval.Value(pyjson.TrimSpace(turn.Content)).Elements() {
			result := *turn
			result.Content, result.Name = "", ""
			result.AddContent(item)
			results = append(results, result)
		}
		if len(results) == calls {
			drafts = slices.Replace(drafts, i, i+1, results...)
		}
	}
	return drafts
}
