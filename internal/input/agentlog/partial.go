package agentlog

import (
	"fmt"
	"slices"

	"github.com/rollsift/rollsift/internal/input/chat"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// warnPartLeftOut marks a session of which only the replies before some unsupported content are read.
const warnPartLeftOut = "unsupported_part_left_out"

// A context is a conversation with the drafts that it was made of.
type context struct {
	*rollout.Conversation
	drafts []chat.Draft
}

// supportedParts ends each context before its first image, or whatever else text cannot hold,
// since the replies up to there did not depend on it. If that leaves nothing to learn, it returns them whole.
func (s *Session) supportedParts() []*rollout.Conversation {
	var whole, parts []*rollout.Conversation
	var faults []rollout.Fault
	var warnings []string
	for _, c := range s.done {
		whole = append(whole, c.Conversation)
		at := slices.IndexFunc(c.drafts, func(d chat.Draft) bool { return d.Unsupported != "" })
		if at < 0 {
			parts = append(parts, c.Conversation)
			continue
		}
		warnings = append(warnings, fmt.Sprintf("%s: %d of the %d replies in a conversation are left out because they depend on %s",
			warnPartLeftOut, chat.TrainedReplies(c.drafts[at:]), chat.TrainedReplies(c.drafts), c.drafts[at].Unsupported))
		faults = append(faults, c.otherFaults()...)
		for at > 0 && !c.drafts[at-1].Trained {
			at--
		}
		if at > 0 {
			part := chat.Assemble(s.r, c.drafts[:at], nil)
			part.Subagent, part.Continued = s.Subagent, true
			parts = append(parts, part)
		}
	}
	if len(parts) == 0 {
		return whole
	}
	for _, warning := range warnings {
		s.r.Warn(warning)
	}
	last := parts[len(parts)-1]
	last.Faults = append(last.Faults, faults...)
	return parts
}

// otherFaults returns what is wrong with a context besides its content, which must not vanish with the part that is left out.
func (c context) otherFaults() []rollout.Fault {
	faults := slices.DeleteFunc(slices.Clone(c.Faults), func(f rollout.Fault) bool { return f.Reason == rollout.UnsupportedContent })
	for _, m := range slices.Backward(c.Messages) {
		if m.Role != rollout.Assistant {
			continue
		}
		if !c.Continued && chat.LeavesWorkOpen(m.ToolCalls) {
			faults = append(faults, rollout.Faultf(rollout.CutShort, "the session ends on a tool call, with no final answer"))
		}
		break
	}
	return faults
}
