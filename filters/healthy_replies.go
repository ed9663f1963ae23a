package filters

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/input/chat"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

const (
	repairSplitReply = "split_reply_joined"
	repairEmptyReply = "empty_reply_untrained"

	warnToolsNotRecorded = "tools_not_recorded"
	warnUndeclaredTool   = "undeclared_tool"
	warnEndsOnUser       = "ends_on_user"
	warnRepliesInARow    = "replies_in_a_row"
	warnObservation      = "observation_in_reply"
)

func isEmpty(reply *rollout.Message) bool { return len(reply.ToolCalls) == 0 && isBlank(reply.Content) }

// joinSplitReplies makes one reply of the turns that a logger cut it into. Left apart, they
// teach a student to stop before it calls. Captured ids show that the turns were sampled apart.
func joinSplitReplies(r *rollout.Rollout, c *rollout.Conversation) {
	if c.Captured != nil {
		return
	}
	if !hasRepliesInARow(c.Messages, false) {
		return
	}
	var joined []rollout.Message // conversations can share their messages
	callAhead := callsAhead(c.Messages)
	for i, m := range c.Messages {
		if n := len(joined); n > 0 && continues(&joined[n-1], &m, callAhead[i]) {
			reply := chat.Draft{Message: joined[n-1]}
			reply.Absorb(&chat.Draft{Message: m})
			joined[n-1] = reply.Message
		} else {
			joined = append(joined, m)
		}
	}
	if len(joined) < len(c.Messages) {
		c.Messages = joined
		r.Repair(repairSplitReply)
	}
	if hasRepliesInARow(c.Messages, true) {
		r.Warn(warnRepliesInARow)
	}
}

// hasRepliesInARow reports whether a reply directly follows another, or one that takes loss.
func hasRepliesInARow(messages []rollout.Message, trained bool) bool {
	for i := 1; i < len(messages); i++ {
		if before := &messages[i-1]; before.Role == rollout.Assistant && messages[i].Role == rollout.Assistant && (before.Trained || !trained) {
			return true
		}
	}
	return false
}

// callsAhead says of each message whether it makes a call, or leads to one with only words between.
func callsAhead(messages []rollout.Message) []bool {
	ahead := make([]bool, len(messages)+1)
	for i, m := range slices.Backward(messages) {
		ahead[i] = m.Role == rollout.Assistant && m.Reasoning == "" && (len(m.ToolCalls) > 0 || ahead[i+1])
	}
	return ahead
}

// continues reports whether next is more of the same reply, which runs reasoning, text, calls.
// Two texts that lead to no call may well be two actions, whose results were not logged.
func continues(reply, next *rollout.Message, callAhead bool) bool {
	switch calls := len(next.ToolCalls) > 0; {
	case reply.Role != rollout.Assistant || next.Role != rollout.Assistant:
		return false
	case reply.Trained != next.Trained && (next.Trained || !calls):
		return false // a scripted turn beside the model's; but words must not be trained to stop before their call
	case next.Reasoning != "":
		return isEmpty(reply)
	case len(reply.ToolCalls) > 0:
		return calls && isBlank(next.Content)
	default:
		return callAhead || (isEmpty(reply) && !isEmpty(next))
	}
}

// untrainEmptyReplies keeps them as context, and gives a fault if that leaves nothing to learn.
func untrainEmptyReplies(r *rollout.Rollout, c *rollout.Conversation) []rollout.Fault {
	trainedEmpty := func(m rollout.Message) bool { return m.Trained && isEmpty(&m) }
	if !slices.ContainsFunc(c.Messages, trainedEmpty) {
		return nil
	}
	c.Unshare()
	left := false
	for i, m := range c.Messages {
		c.Messages[i].Trained = m.Trained && !trainedEmpty(m)
		left = left || c.Messages[i].Trained
	}
	if r.Repair(repairEmptyReply); !left {
		return []rollout.Fault{rollout.Faultf(rollout.NoReply, "every reply that takes loss is empty")}
	}
	return nil
}

// observedAction is a ReAct step together with the environment's answer to it.
var observedAction = regexp.MustCompile(`(?m)^Action(?: Input)?(?: \d+)?:.*\n\s*Observation(?: \d+)?:`)

// trainsObservation spots a whole trajectory that was stored as one reply. It only earns a warning, since the model may have written it all.
func trainsObservation(m rollout.Message) bool {
	return m.Trained && strings.Contains(m.Content, "\nObservation") && observedAction.MatchString(m.Content)
}

// warnOfTools warns of a row that would teach a call to a tool which its prompt does not offer.
func warnOfTools(r *rollout.Rollout, c *rollout.Conversation) {
	var offered []string
	for i := range c.Messages {
		for _, call := range c.Messages[i].ToolCalls {
			switch {
			case len(c.Tools) == 0:
				r.Warn(warnToolsNotRecorded)
				return
			case !c.Messages[i].Trained || slices.Contains(offered, call.Name):
			case offers(c.Tools, call.Name):
				offered = append(offered, call.Name)
			default:
				r.Warn(fmt.Sprintf("%s: %.60q", warnUndeclaredTool, call.Name))
				return
			}
		}
	}
}

func offers(tools []string, name string) bool {
	// Nearly every definition opens so, which saves parsing the long ones.
	opening := `{"type":"function","function":{"name":` + pyjson.Quote(name)
	return slices.ContainsFunc(tools, func(tool string) bool { return strings.HasPrefix(tool, opening) }) ||
		slices.ContainsFunc(tools, func(tool string) bool {
			definition := jsonval.Value(tool).Object()
			kind := definition.Get("type") // a provider's own tool, such as web_search, has only this
			return cmp.Or(definition.Get("function", "name"), definition.Get(kind.Text(), "name"), definition.Get("name"), kind).Is(name)
		})
}
