package filters

import (
	"regexp"
	"slices"

	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/input/chat"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

const repairBadCall = "bad_call_untrained"

// shapeFaults finds what the messages themselves show. ends is true when the
// conversation should bring its task to an end.
func (h *healthy) shapeFaults(r *rollout.Rollout, c *rollout.Conversation, ends bool) []rollout.Fault {
	var faults []rollout.Fault
	first, last := -1, -1
	for i := range c.Messages {
		if c.Messages[i].Trained {
			if last = i; first < 0 {
				first = i
			}
		}
	}
	if last < 0 {
		return append(faults, rollout.Faultf(rollout.NoReply, "the model wrote no reply that takes loss"))
	}
	if !slices.ContainsFunc(c.Messages[:first], func(m rollout.Message) bool { return m.Role == rollout.User && !isBlank(m.Content) }) {
		faults = append(faults, rollout.Faultf(rollout.NoPrompt, "no user message with text comes before the first reply"))
	}
	for i := last; i < len(c.Messages); i++ {
		if c.Messages[i].Role == rollout.Assistant {
			last = i
		}
	}
	if ends {
		faults = append(faults, h.endFaults(r, c.Messages, last, first == len(c.Messages)-1 && !c.Subagent && !r.Attempt.Unfinished)...)
	}
	faults = append(faults, h.callFaults(r, c.Messages)...)
	return append(faults, pairingFaults(c.Messages, last)...)
}

func isBlank(text string) bool { return pyjson.TrimSpace(text) == "" }

// endFaults judges the last reply. graded is true when making its calls was the whole task.
func (h *healthy) endFaults(r *rollout.Rollout, messages []rollout.Message, last int, graded bool) []rollout.Fault {
	reply := &messages[last]
	switch {
	case isEmpty(reply):
		return []rollout.Fault{rollout.Faultf(rollout.NoReply, "the last reply, message %d, is empty", last)}
	case len(reply.ToolCalls) == 0, graded, slices.ContainsFunc(reply.ToolCalls, func(call rollout.ToolCall) bool { return h.ends(r, call) }):
		return nil
	}
	name := reply.ToolCalls[len(reply.ToolCalls)-1].Name
	if slices.ContainsFunc(messages[:last], func(m rollout.Message) bool {
		return slices.ContainsFunc(m.ToolCalls, func(call rollout.ToolCall) bool { return call.Name == name })
	}) {
		return []rollout.Fault{rollout.Faultf(rollout.CutShort, "it ends on another call to %.60q, with no final answer", name)}
	}
	return []rollout.Fault{rollout.Faultf(rollout.CutShort, "it ends on a call to %.60q, with no final answer", name)}
}

func (h *healthy) ends(r *rollout.Rollout, call rollout.ToolCall) bool {
	return chat.Submits(call, h.FinalTools) || slices.Contains(r.Attempt.FinalTools, call.Name)
}

var firstAndLastCall = regexp.MustCompile(`it ends on a call to "([\w.-]+)"`)

// suggestFinalTool passes over a tool that the rollout had gone on from before, such as a shell.
func suggestFinalTool(_, detail string) string {
	if m := firstAndLastCall.FindStringSubmatch(detail); m != nil {
		return "healthy.final_tools: [" + m[1] + "]"
	}
	return ""
}

func (h *healthy) callFaults(r *rollout.Rollout, messages []rollout.Message) []rollout.Fault {
	for i := range messages {
		for _, call := range messages[i].ToolCalls {
			if !call.Malformed && call.Name != "" {
				continue
			}
			if !h.UntrainBadCalls {
				return []rollout.Fault{rollout.Faultf(rollout.BadToolCall, "message %d calls %.60q %s", i, call.Name, whyMalformed(call))}
			}
			if messages[i].Trained {
				messages[i].Trained = false
				r.Repair(repairBadCall)
			}
		}
	}
	return nil
}

func whyMalformed(call rollout.ToolCall) string {
	_, odd, err := pyjson.Compact(call.Arguments)
	switch {
	case !call.Malformed:
		return "but a call needs a name"
	case err != nil:
		return "with arguments that are not JSON: " + err.Error()
	case odd.DuplicateKey != "":
		return "with arguments that repeat a key"
	case odd.Unreadable != "":
		return "with a NaN, an infinity or an integer beyond 64 bits, which dataset loaders would change"
	default:
		return "with arguments that are not a JSON object"
	}
}

// pairingFaults matches each turn's results to its calls. The calls of the last
// reply, at position last, need none.
func pairingFaults(messages []rollout.Message, last int) []rollout.Fault {
	unpaired := func(format string, args ...any) []rollout.Fault {
		return []rollout.Fault{rollout.Faultf(rollout.UnpairedToolResult, format, args...)}
	}
	for i := 0; i < len(messages); i++ {
		if messages[i].Role == rollout.Tool {
			return unpaired("message %d is a tool result, but no call comes before it", i)
		}
		calls := messages[i].ToolCalls
		if len(calls) == 0 {
			continue
		}
		results := chat.Results(messages, i)
		answers := chat.Pair(calls, results)
		if j := slices.Index(answers, -1); j >= 0 {
			return unpaired("message %d is a tool result that answers none of the calls before it", i+1+j)
		}
		slices.Sort(answers)
		open := 0
		for open < len(answers) && answers[open] == open {
			open++
		}
		// Even at the end, a gap would shift a result onto the wrong call.
		if open < len(answers) || (open < len(calls) && i != last) {
			return unpaired("message %d calls %.60q, which has no result", i, calls[open].Name)
		}
		i += len(results)
	}
	return nil
}
