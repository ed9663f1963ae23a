package areal

import (
	"math"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/input/chat"
	"github.com/rollsift/rollsift/internal/input/format"
	"github.com/rollsift/rollsift/internal/input/stitch"
)

// A dump with no session ids does not say where one episode ends and the next begins. What is known is
// that episodes lie one after another, that each asks the group's task once unless a call is retried, and
// that rewards flow backwards: a row has the reward of the next row of its episode, times the discount.

// An episode is the rows of one attempt.
type episode struct {
	rows []*row
	// latest is the last row that is known to be the agent's own.
	latest *row
	// doubt says why the rows may instead be part of another episode.
	doubt string
}

const (
	doubtRetry = "the next row has the same prompt, so this row could be a whole episode or a discarded reply"
	doubtStray = "this row neither starts with its group's prompt nor has the reward of a neighbouring episode"
)

// A border is the evidence that a row which asks the task starts an episode.
type border int

const (
	likelyRetry border = iota
	unknown
	likelyStart
	certainStart
)

// guessEpisodes splits the rows of one group. size is the planned number of episodes, or 0.
func guessEpisodes(rows []*row, size int) []*episode {
	task := taskRow(rows)
	episodes := split(rows, task, unknown, unknown)
	if size == 0 {
		return episodes
	}
	for _, least := range []border{unknown, likelyRetry, likelyStart, certainStart} {
		if planned := split(rows, task, least, unknown); len(planned) == size {
			for _, e := range planned {
				e.doubt = ""
			}
			return planned
		}
	}
	if len(episodes) > size { // some that look like episodes are not
		return split(rows, task, unknown, likelyStart)
	}
	return episodes
}

// split starts an episode at each border with the least evidence or more, and doubts it up to the given evidence.
func split(rows []*row, task *row, least, doubted border) []*episode {
	var episodes []*episode
	var aside []*row // rows that may belong to the current episode or to the next
	current := &episode{}
	leading := false // whether the first episode opens with such rows
	for i, r := range rows {
		evidence := certainStart
		switch {
		case current.goesOnWith(r, task):
			current.rows, current.latest, aside = slices.Concat(current.rows, aside, []*row{r}), r, nil
			continue
		case r.chatML != nil && !r.isLike(task, rows):
			aside = append(aside, r)
			continue
		case current.latest == nil:
			leading = len(aside) > 0
		default:
			evidence = borderAt(current.latest, rows[i:], task)
		}
		if evidence < least {
			current.rows, current.latest, aside = slices.Concat(current.rows, aside, []*row{r}), r, nil
			continue
		}
		if evidence <= doubted {
			current.doubt = doubtRetry
		}
		next := &episode{rows: []*row{r}, latest: r}
		episodes = append(append(episodes, share(aside, current, next, rows[i:], task, leading)...), next)
		current, aside = next, nil
	}
	return append(episodes, share(aside, current, &episode{}, nil, task, false)...)
}

// goesOnWith reports whether a row is a later call of the episode.
func (e *episode) goesOnWith(r, task *row) bool {
	switch {
	case e.latest == nil:
		return false
	case r.chatML == nil || e.latest.chatML == nil:
		return slices.ContainsFunc(e.rows, r.addsToPrompt) && generatedSpans(format.Top(r.Record).Get("segments")) == 1
	case r.depth <= task.depth:
		return r.prompt != task.prompt && slices.ContainsFunc(e.rows, r.quotes) // as after a compaction
	case r.sameAgent(task) && !r.afterGap: // even if the harness rewrote the history
		return true
	default:
		return slices.ContainsFunc(e.rows, r.replays)
	}
}

// borderAt judges whether rows[0] starts an episode, or makes again the call that the earlier row ends on.
func borderAt(earlier *row, rows []*row, task *row) border {
	r := rows[0]
	if !r.asksAgain(earlier, task) {
		return certainStart
	}
	n := len(earlier.drafts)
	goesOn := len(r.drafts) > n || (len(rows) > 1 && rows[1].chatML != nil && rows[1].depth > r.depth)
	first := len(earlier.written) == 1
	if !goesOn && !first && len(rows) > 1 { // a call can be retried more than once
		goesOn = borderAt(r, rows[1:], task) == likelyRetry
	}
	switch reply := &earlier.drafts[n-1]; {
	case goesOn && (!first || chat.LeavesWorkOpen(reply.ToolCalls) || discounted(earlier, rows)):
		return likelyRetry
	case !goesOn && (first || stitch.SameMessage(reply, &r.drafts[n-1])): // the samples of a task with one turn, or two alike
		return likelyStart
	case earlier.sharedLength() >= tooLongForChance:
		return likelyRetry
	default:
		return unknown
	}
}

// tooLongForChance is how many bytes two episodes are unlikely to sample alike if they then end differently.
const tooLongForChance = 200

// sharedLength counts the bytes that a row generated before its last reply.
func (r *row) sharedLength() int {
	n := 0
	for _, i := range r.written[:len(r.written)-1] {
		n += len(r.drafts[i].Reasoning) + len(r.drafts[i].Content)
		for _, call := range r.drafts[i].ToolCalls {
			n += len(call.Arguments)
		}
	}
	return n
}

// discounted reports whether a row's reward lies below the next row's by the same factor as that one's below the third's.
func discounted(earlier *row, rows []*row) bool {
	const noise = 1e-5 // of float32
	return len(rows) > 1 && earlier.reward != rows[0].reward && math.Abs(earlier.reward/rows[0].reward-rows[0].reward/rows[1].reward) < noise
}

// share gives each row between two episodes to one of them, and returns as episodes those that fit neither.
func share(rows []*row, before, after *episode, later []*row, task *row, preferAfter bool) (strays []*episode) {
	var early []*row
	var previous *episode
	for _, r := range rows {
		calledBefore := slices.ContainsFunc(before.rows, r.delegatedBy)
		calledAfter := slices.ContainsFunc(later, r.delegatedBy)
		// A discount is allowed for only if the row cannot be an episode of its own.
		side := (len(r.tools) == 0 && len(task.tools) > 0) || calledBefore || calledAfter
		fitsBefore := before.latest != nil && (before.latest.reward == r.reward || (side && before.latest.mayPrecede(r)))
		fitsAfter := after.latest != nil && (after.latest.reward == r.reward || (side && r.mayPrecede(after.latest)))
		if calledBefore != calledAfter {
			fitsBefore, fitsAfter = fitsBefore && calledBefore, fitsAfter && calledAfter
		} else if fitsBefore && fitsAfter {
			fitsBefore = before.latest.reward == r.reward && (!preferAfter || after.latest.reward != r.reward)
		}
		owner := previous
		switch {
		case previous != nil && r.depth > task.depth:
		case fitsBefore, side && after.latest == nil && before.latest != nil:
			owner = before
		case fitsAfter, side && after.latest != nil:
			owner = after
		default:
			owner = &episode{doubt: doubtStray}
			strays = append(strays, owner)
		}
		if previous = owner; owner == after {
			early = append(early, r)
		} else {
			owner.rows = append(owner.rows, r)
		}
	}
	after.rows = append(early, after.rows...)
	return strays
}

// taskRow returns the first row in which the agent, and not a subagent or the harness, asks the task.
func taskRow(rows []*row) *row {
	var best *row
	var bestRank []int
	for _, r := range rows {
		if r.chatML == nil || slices.ContainsFunc(rows, func(other *row) bool { return other.depth < r.depth && r.sameAgent(other) }) {
			continue
		}
		if best != nil && best.prompt == r.prompt && best.sameAgent(r) {
			continue
		}
		own, replies := 1, 0
		for _, other := range rows {
			if r.delegatedBy(other) {
				own = 0
			}
			if r.sameAgent(other) {
				replies += len(other.written)
			}
		}
		// Of two with as many replies, the agent is more likely the one with the longer system prompt.
		rank := []int{min(len(r.tools), 1), own, replies}
		if best == nil || slices.Compare(rank, bestRank) > 0 || (slices.Equal(rank, bestRank) && len(r.system) > len(best.system) && !r.sameAgent(best)) {
			best, bestRank = r, rank
		}
	}
	if best == nil {
		return rows[0]
	}
	return best
}

// isLike reports whether a row is a call of the agent at the group's task.
func (r *row) isLike(task *row, rows []*row) bool {
	switch {
	case !alike(r.prompt, task.prompt), (len(r.tools) == 0) != (len(task.tools) == 0):
		return false
	case r.prompt == task.prompt && r.sameAgent(task):
		return true
	}
	return (alike(r.system, task.system) || (len(r.tools) > 0 && slices.Equal(r.tools, task.tools))) && !slices.ContainsFunc(rows, r.delegatedBy)
}

func (r *row) sameAgent(other *row) bool {
	return other.chatML != nil && slices.Equal(r.tools, other.tools) && alike(r.system, other.system)
}

// alike allows for a date or a folder that differs between episodes: the texts share half of their words.
func alike(a, b string) bool {
	if a == b {
		return true
	}
	const inA, inB = 1, 2
	words, shared := map[string]int{}, 0
	for word := range strings.FieldsSeq(a) {
		words[word] = inA
	}
	for word := range strings.FieldsSeq(b) {
		if words[word] == inA {
			shared++
		}
		words[word] |= inB
	}
	return 2*shared >= len(words)
}

// mayPrecede reports whether the row's reward can have flowed back from the later row's.
func (r *row) mayPrecede(later *row) bool {
	return r.reward == later.reward || (r.reward*later.reward > 0 && r.reward/later.reward < 1)
}

// asksAgain reports whether a row holds the request that an earlier row ends on. That row must be all of its episode so far.
func (r *row) asksAgain(earlier, task *row) bool {
	if r.chatML == nil || earlier.chatML == nil || earlier.depth > task.depth || !earlier.mayPrecede(r) {
		return false
	}
	last := len(earlier.drafts) - 1
	return slices.Contains(r.written, last) && stitch.SameMessages(earlier.drafts[:last], r.drafts[:last]) &&
		slices.EqualFunc(earlier.drafts[:last], r.drafts[:last], func(a, b chat.Draft) bool { return a.Reasoning == b.Reasoning })
}

// replays reports whether a row's history holds the reply that an earlier row ends on.
func (r *row) replays(earlier *row) bool {
	return earlier.chatML != nil && slices.ContainsFunc(r.drafts[:r.written[0]], func(d chat.Draft) bool {
		return stitch.SameMessage(&d, &earlier.drafts[len(earlier.drafts)-1])
	})
}

// quotes reports whether a row's prompt holds the reply that an earlier row of the same agent ends on.
func (r *row) quotes(earlier *row) bool {
	if !r.sameAgent(earlier) {
		return false
	}
	last := len(earlier.drafts) - 1
	return stitch.Quotes(r.drafts[:r.written[0]], &earlier.drafts[last]) && !stitch.Quotes(earlier.drafts[:last], &earlier.drafts[last])
}

// delegatedBy reports whether a row's prompt is an argument of a call by another agent.
func (r *row) delegatedBy(other *row) bool {
	return other.chatML != nil && (r.prompt != other.prompt || !r.sameAgent(other)) &&
		slices.ContainsFunc(other.written, func(i int) bool { return stitch.Delegates(&other.drafts[i], r.prompt) })
}

// addsToPrompt serves text that cannot be turned back into messages.
func (r *row) addsToPrompt(earlier *row) bool {
	prompt, shared := format.Top(r.Record).Get("prompt").Text(), format.Top(earlier.Record).Get("prompt").Text()
	longer := len(prompt) > len(shared)
	// What the template put after the last header, such as an open think tag, may be gone from the history.
	if i := strings.LastIndex(shared, chatMLStart); i >= 0 {
		shared = shared[:i+len(chatMLStart)]
	}
	return longer && strings.HasPrefix(prompt, shared)
}
