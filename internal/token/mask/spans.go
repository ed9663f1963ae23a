package mask

import (
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/token/jinja"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// trainedSpans appends the bytes that take loss, in order, and checks that each
// trained reply is inside them up to its stop token.
func (p *page) trainedSpans(spans []span, options *Options, notes Notes) ([]span, error) {
	marked := p.marked
	for i := range p.messages {
		m, t := &p.messages[i], &p.turns[i]
		if m.Role != rollout.Assistant {
			continue
		}
		// A marked span belongs to the last reply that starts before it ends.
		own, next := marked, p.nextReply(i)
		if at := slices.IndexFunc(marked, func(s jinja.Span) bool { return s.End > next }); at >= 0 {
			own = marked[:at]
		}
		marked = marked[len(own):]
		if !m.Trained {
			continue
		}

		if t.body < 0 && (p.derived || options.SkipPrefill) {
			return nil, Refusef(TemplateError, "cannot tell where %s starts: %s does not start it with the generation prompt", describe(p.messages, i), p.name)
		}
		first := len(spans)
		if p.derived {
			spans = p.derive(spans, i, notes)
		} else {
			from := 0
			if options.SkipPrefill {
				from = t.body
			}
			spans = appendMerged(spans, own, from)
		}
		if err := p.checkReply(i, spans[first:]); err != nil {
			return nil, err
		}
		p.noteRewrites(i, spans[first:], options, notes)
		if options.Reasoning == Masked && t.reasoning.End > 0 {
			spans = append(spans[:first], without(spans[first:], t.reasoning)...)
		}
	}
	return spans, nil
}

// nextReply returns the offset of the first reply after message i, or the text's end.
func (p *page) nextReply(i int) int {
	for j := i + 1; j < len(p.messages); j++ {
		if p.messages[j].Role == rollout.Assistant {
			return p.turns[j].whole.Start
		}
	}
	return len(p.text)
}

// appendMerged appends what lies past from, joining spans that touch.
func appendMerged(spans []span, more []jinja.Span, from int) []span {
	first := len(spans)
	for _, s := range more {
		switch s.Start = max(s.Start, from); {
		case s.Start >= s.End:
		case len(spans) > first && s.Start <= spans[len(spans)-1].End:
			spans[len(spans)-1].End = max(s.End, spans[len(spans)-1].End)
		default:
			spans = append(spans, span(s))
		}
	}
	return spans
}

// derive appends a reply from the end of its generation prompt through its stop token.
func (p *page) derive(spans []span, i int, notes Notes) []span {
	m, t := &p.messages[i], &p.turns[i]
	whole := span{Start: t.body, End: t.whole.End}
	switch {
	case p.nestsResults && len(m.ToolCalls) > 0:
		stop, found := findExact(p.text, p.callStop.token, t.calls.End, whole.End)
		if !found {
			return spans
		}
		spans = append(spans, span{Start: whole.Start, End: stop.End})
		// The turn goes on after the results, with the reply's text or just its end.
		if whole.Start = t.content.Start; whole.Start < stop.End {
			if p.controls.last(p.text[stop.End:whole.End]) != p.replyStop.token {
				return spans
			}
			whole.Start = strings.LastIndex(p.text[:whole.End], p.replyStop.token)
		}
	default:
		whole.End = p.closeReply(m, whole.End, notes)
	}
	return append(spans, whole)
}

func (p *page) checkReply(i int, spans []span) error {
	t := &p.turns[i]
	hint := ""
	if !p.derived {
		hint = "; set mask: derived to ignore its generation markers"
	}
	// end is where the model has said all and must stop.
	end := max(t.content.End, t.whole.Start)
	if t.calls.End > 0 {
		end = t.calls.End
	}
	at := slices.IndexFunc(spans, func(s span) bool { return s.End >= end })
	if at < 0 || !p.trains(spans, t.content) || !p.trains(spans, t.calls) {
		return Refusef(TemplateError, "%s leaves all or part of %s out of the loss%s", p.name, describe(p.messages, i), hint)
	}
	tail := strings.TrimRightFunc(p.text[max(end, spans[at].Start):spans[at].End], pyjson.IsSpace)
	if !slices.ContainsFunc(p.stops, func(stop string) bool { return strings.HasSuffix(tail, stop) }) {
		if p.derived && p.stopOf(&p.messages[i]).token == "" {
			if token := p.controls.last(tail); token != "" {
				hint = "; if the model stops on " + token + ", list that under eos_token_id in its generation_config.json"
			} else {
				hint = "; the template writes none after a tool call, so choose another"
			}
		}
		return Refusef(TemplateError, "under %s, the trained text of %s does not end in a stop token (%s)%s",
			p.name, describe(p.messages, i), strings.Join(p.stops, " "), hint)
	}
	return nil
}

// trains reports whether one of spans holds the text at part.
func (p *page) trains(spans []span, part span) bool {
	// A short text may have been located a little early, in the template's own words.
	return part.End == 0 || slices.ContainsFunc(spans, func(s span) bool {
		return contains(s, part) || strings.Contains(p.text[s.Start:s.End], p.text[part.Start:part.End])
	})
}

// noteRewrites warns when a trained reply is not shown as the model would write it.
func (p *page) noteRewrites(i int, spans []span, options *Options, notes Notes) {
	m, t := &p.messages[i], &p.turns[i]
	if p.nestsResults && t.calls.End > 0 && t.content.Start > t.calls.End && i+1 < len(p.messages) && p.messages[i+1].Role == rollout.Tool {
		notes.Warn(historyRewritten) // The text beside a call has moved behind the call's results.
	}
	if p.opensThought && t.whole.End > 0 && leavesThoughtOpen(p.text[t.whole.Start:t.whole.End]) {
		notes.Warn(thinkBlockOpen)
	}
	switch reasons := pyjson.TrimSpace(m.Reasoning) != ""; {
	case reasons && (p.reasoningKey == "" || (p.reasonsOnlyInCalls && len(m.ToolCalls) == 0)):
		notes.Warn(reasoningNotRendered)
	case reasons && t.reasoning.End == 0:
		notes.Warn(historyRewritten)
	case reasons && options.Reasoning != Masked && !p.trains(spans, t.reasoning):
		notes.Warn(reasoningUntrained)
	case !reasons && t.body >= 0 && t.body-t.whole.Start < p.openerOf(i).usual:
		notes.Warn(historyRewritten)
	}
}

// showsOldReasoning reports whether reasoning stands before the last user turn.
func (p *page) showsOldReasoning() bool {
	seen := false
	for i := range p.messages {
		if seen && p.messages[i].Role == rollout.User {
			return true
		}
		seen = seen || p.turns[i].reasoning.End > 0
	}
	return false
}

func without(spans []span, hole span) []span {
	var rest []span
	for _, s := range spans {
		if before := (span{Start: s.Start, End: min(s.End, hole.Start)}); before.Start < before.End {
			rest = append(rest, before)
		}
		if after := (span{Start: max(s.Start, hole.End), End: s.End}); after.Start < after.End {
			rest = append(rest, after)
		}
	}
	return rest
}
