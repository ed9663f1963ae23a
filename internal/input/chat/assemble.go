package chat

import (
	"slices"

	"github.com/rollsift/rollsift/pipeline/rollout"
)

// Assemble makes a conversation of drafts, one message each, and notes their
// repairs on r. Replies keep their positions; results are put in the order of their calls.
func Assemble(r *rollout.Rollout, drafts []Draft, tools []string) *rollout.Conversation {
	c := &rollout.Conversation{Messages: make([]rollout.Message, len(drafts)), Tools: tools}
	drafts = readEncodedParts(r, drafts)
	for i, d := range drafts {
		d.SplitReasoning()
		d.Trained = d.Trained && d.Role == rollout.Assistant && !d.untrained
		if d.removePlaceholder() {
			r.Repair(RepairFrameworkText)
		}
		if d.cut && d.Trained && slices.ContainsFunc(drafts[i+1:], func(later Draft) bool { return later.Role == rollout.Assistant }) {
			d.Trained = false
			r.Repair(RepairCutReply)
		}
		if d.unclearReasoning && d.Trained {
			d.Unsupported = "a think block with several closing tags, so its end is ambiguous"
		}
		if d.weighted && d.Trained {
			r.Warn(WarnLossWeight)
		}
		if d.Role != rollout.Assistant && (len(d.ToolCalls) > 0 || d.Reasoning != "") {
			d.Unsupported = "a tool call or reasoning, but is not an assistant message"
		}
		d.ToolCalls = slices.Clone(d.ToolCalls) // a draft can serve several conversations
		c.Messages[i] = d.Message
		if d.split {
			r.Repair(RepairInlineReasoning)
		}
		if d.unwrapped {
			r.Repair(RepairArguments)
		}
		if d.mended {
			r.Repair(RepairUnicode)
		}
		if d.mended && d.Trained {
			c.Faults = append(c.Faults, rollout.Faultf(rollout.UnsupportedContent, "message %d, a reply, holds text that is not valid Unicode", i))
		}
		if d.Unsupported != "" {
			c.Faults = append(c.Faults, rollout.Faultf(rollout.UnsupportedContent, "message %d holds %s", i, d.Unsupported))
		}
	}
	if orderResults(c.Messages) {
		r.Repair(RepairResultOrder)
	}
	return c
}

// Results returns the tool messages that directly follow the reply at position i.
func Results(messages []rollout.Message, i int) []rollout.Message {
	end := i + 1
	for end < len(messages) && messages[end].Role == rollout.Tool {
		end++
	}
	return messages[i+1 : end]
}

// Pair returns, for each result, the position of the call that it answers, or
// -1. Ids count within one turn only. A result with no id takes the first open
// call of its name, or the first open call if it has no name either.
func Pair(calls []rollout.ToolCall, results []rollout.Message) []int {
	answers := make([]int, len(results))
	taken := make([]bool, len(calls))
	firstOpen := 0
	take := func(matches func(rollout.ToolCall) bool) int {
		for firstOpen < len(calls) && taken[firstOpen] {
			firstOpen++
		}
		for j := firstOpen; j < len(calls); j++ {
			if !taken[j] && matches(calls[j]) {
				taken[j] = true
				return j
			}
		}
		return -1
	}
	for i, result := range results {
		answers[i] = take(func(call rollout.ToolCall) bool { return call.ID != "" && call.ID == result.ToolCallID })
	}
	for i, result := range results {
		if answers[i] < 0 {
			answers[i] = take(func(call rollout.ToolCall) bool {
				return (call.ID == "" || result.ToolCallID == "") && (result.Name == "" || result.Name == call.Name)
			})
		}
	}
	return answers
}

// orderResults matters because most templates show no ids: a model can only go by order.
func orderResults(messages []rollout.Message) (changed bool) {
	for i := range messages {
		calls := messages[i].ToolCalls
		if len(calls) < 2 {
			continue
		}
		results := Results(messages, i)
		answers := Pair(calls, results)
		if slices.IsSorted(answers) || slices.Contains(answers, -1) {
			continue
		}
		order := slices.Sorted(slices.Values(answers))
		for j, result := range slices.Clone(results) {
			place, _ := slices.BinarySearch(order, answers[j])
			results[place] = result
		}
		changed = true
	}
	return changed
}

// TrainedReplies counts the drafts that take loss.
func TrainedReplies(drafts []Draft) int {
	n := 0
	for i := range drafts {
		if drafts[i].Trained {
			n++
		}
	}
	return n
}
