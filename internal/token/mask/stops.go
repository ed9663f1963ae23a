package mask

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/token/student"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// A stop is how a template ends one kind of reply.
type stop struct {
	token string
	// opensNext is true when the token is written with the next turn.
	opensNext bool
	// closing is the text, with the token, that a last reply lacks. It is empty if the template writes it.
	closing string
}

func openingNext(token string) stop { return stop{token: token, opensNext: true, closing: token} }

func (d *dialect) stopOf(m *rollout.Message) stop {
	if len(m.ToolCalls) > 0 {
		return d.callStop
	}
	return d.replyStop
}

// ending is the control token that a probe's first reply ends in.
func (p *page) ending() string {
	if !p.traced {
		return p.controls.last(p.text)
	}
	return p.controls.last(p.text[:p.turns[1].whole.End])
}

// following is the control token straight after a probe's first reply.
func (p *page) following() string {
	if !p.traced {
		return ""
	}
	return p.controls.first(p.text[p.turns[1].whole.End:])
}

// studyStops compares each kind of reply as the last turn and as an earlier one. A template
// alone cannot tell a tag that closes a call from a token that stops the model, so the
// stop tokens that the model declares come first.
func (d *dialect) studyStops(m *student.Model) error {
	eos := m.Tokenizer.SpecialTokens()["eos_token"]
	declared := func(token string) bool { return token != "" && (token == eos || slices.Contains(m.Stops, token)) }

	last, earlier := d.probe(question, answer), d.probe(question, answer, followUp, lastReply)
	open := d.traced && strings.HasSuffix(pyjson.TrimSpace(last.text[:last.turns[1].whole.End]), probeAnswer)
	switch {
	case open && earlier.ending() != "":
		_, closing, _ := strings.Cut(earlier.text[:earlier.turns[1].whole.End], probeAnswer)
		d.replyStop = stop{token: earlier.ending(), closing: closing}
	case open, !declared(last.ending()) && !declared(earlier.ending()) && slices.Contains(m.Stops, earlier.following()):
		d.replyStop = openingNext(earlier.following())
	default:
		d.replyStop = stop{token: last.ending()}
	}
	if d.replyStop.token == "" {
		_, tail, _ := strings.Cut(last.text, probeAnswer)
		return fmt.Errorf("it ends a reply with %q, which has none of this tokenizer's stop tokens; use a template and a tokenizer from the same model", tail)
	}

	lastCall, answered := d.probe(question, call), d.probe(question, call, result, lastReply)
	d.nestsResults = contains(answered.turns[1].whole, answered.find(probeResult))
	switch own := lastCall.ending(); {
	case declared(own), own == d.replyStop.token && !d.replyStop.opensNext:
		d.callStop = stop{token: own}
	case d.replyStop.closing != "" && answered.ending() == d.replyStop.token && !d.nestsResults:
		d.callStop = d.replyStop
	case d.replyStop.opensNext, slices.Contains(m.Stops, answered.following()):
		d.callStop = openingNext(answered.following())
	default:
		d.callStop = stop{token: own}
	}

	d.stopUndeclared = len(m.Stops) > 0 && !declared(d.replyStop.token)
	d.stops = append([]string{d.replyStop.token, d.callStop.token, eos}, m.Stops...)
	if !d.replyStop.opensNext {
		d.stops = append(d.stops, earlier.ending())
	}
	slices.Sort(d.stops)
	d.stops = slices.DeleteFunc(slices.Compact(d.stops), func(token string) bool { return token == "" })
	return nil
}

// closeReply returns where a reply ends with its stop token, given the end of its turn.
func (p *page) closeReply(m *rollout.Message, end int, notes Notes) int {
	switch s := p.stopOf(m); {
	case s.closing == "", !s.opensNext && p.controls.last(p.text[:end]) == s.token:
		return end
	case end == len(p.text):
		// Nothing follows to supply the token, and without it the model would never learn to stop.
		p.text += s.closing
		notes.Repair(stopTokenAdded)
		return len(p.text)
	case strings.HasPrefix(p.text[end:], s.closing):
		return end + len(s.closing)
	}
	return end + len(p.controls.first(p.text[end:]))
}
