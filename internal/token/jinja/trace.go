package jinja

import (
	"cmp"
	"slices"
	"sort"
)

// A Visit is the output of one for-loop iteration over a tagged dict. Visits are
// listed in the order they start. One that wrote nothing is left out.
//
// Text that a macro or a set block captured is reported where it is printed, if
// it gets there whole, trimmed, split, sliced or joined with + or ~.
type Visit struct{ Tag, Start, End int }

type tracer struct {
	visits  []Visit
	origins []origin // By address.
}

// An origin is a captured string with the visits that wrote it. Substrings share
// its bytes, so an address is enough to recognise them.
type origin struct {
	text   string
	visits []Visit
}

const visitSize = 4 * 8

// visit runs one iteration of a loop over a tagged dict.
func (r *renderer) visit(tag int, body *block, f *frame) flow {
	t := r.trace
	at := len(t.visits)
	t.visits = append(t.visits, Visit{Tag: tag, Start: len(r.out)})
	result := body.run(f)
	if t.visits[at].Start == len(r.out) {
		t.visits = t.visits[:at]
		return result
	}
	r.reserve(2 * visitSize)
	t.visits[at].End = len(r.out)
	return result
}

// detach moves the visits made during a capture to its text.
func (t *tracer) detach(c capture, text string) {
	var visits []Visit
	for _, v := range t.visits[c.visits:] {
		visits = append(visits, Visit{v.Tag, v.Start - c.start, v.End - c.start})
	}
	t.visits = t.visits[:c.visits]
	t.remember(text, visits)
}

func (t *tracer) search(s string) (int, bool) {
	return slices.BinarySearchFunc(t.origins, address(s), func(o origin, at uintptr) int {
		return cmp.Compare(address(o.text), at)
	})
}

func (t *tracer) remember(text string, visits []Visit) {
	if len(visits) == 0 {
		return
	}
	if i, grown := t.search(text); grown {
		t.origins[i] = origin{text, append(t.origins[i].visits, visits...)}
	} else {
		t.origins = slices.Insert(t.origins, i, origin{text, visits})
	}
}

// appendOrigins adds the visits that wrote s, as if s stood at offset.
func (r *renderer) appendOrigins(visits []Visit, s string, offset int) []Visit {
	i, exact := r.trace.search(s)
	if !exact {
		i--
	}
	if i < 0 || s == "" {
		return visits
	}
	o := r.trace.origins[i]
	if address(s)-address(o.text) >= uintptr(len(o.text)) {
		return visits
	}
	from := int(address(s) - address(o.text))
	last := sort.Search(len(o.visits), func(i int) bool { return o.visits[i].Start >= from+len(s) })
	r.step(last + len(r.trace.origins)/64)
	for _, v := range o.visits[:last] {
		if start, end := max(v.Start-from, 0), min(v.End-from, len(s)); start < end {
			r.reserve(2 * visitSize)
			visits = append(visits, Visit{v.Tag, offset + start, offset + end})
		}
	}
	return visits
}

// A heldSpan is a generation block that ran inside captured text. transformers
// assumes that its text comes next in the output, which is checked at the end.
type heldSpan struct {
	start, line int
	text        string
}

func (r *renderer) generate(body *block, f *frame) {
	start, line := len(r.out), r.line
	span := Span{Start: r.offset()}
	nested := r.generating
	if nested {
		span.Start = r.generationStart
	}
	r.generating, r.generationStart = true, span.Start
	body.run(f)
	r.generating = nested
	span.End = span.Start + len(r.out) - start
	r.reserve(visitSize)
	r.spans = append(r.spans, span)
	if nested || r.captures > 0 {
		r.reserve(2*visitSize + span.End - span.Start)
		r.held = append(r.held, heldSpan{span.Start, line, string(r.out[start:])})
	}
}

func (r *renderer) checkHeldSpans() {
	for _, h := range r.held {
		if end := h.start + len(h.text); end > len(r.out) || string(r.out[h.start:end]) != h.text {
			failAt(h.line, "this generation block is inside a macro or another block, where transformers would mask the wrong text; move it outside")
		}
	}
}
