package bpe

import (
	"bytes"
	"unicode/utf8"
)

// A rewriter changes text before it is split, by calls to l.replace in order.
type rewriter func(l *layer, text []byte)

// A layer is the output of one rewriter, and the way back to its input.
type layer struct {
	atStart bool // The text is at the very start of what is being encoded.
	track   bool // Edits are wanted.
	changed bool
	out     []byte
	copied  int // Input up to here is accounted for in out.
	edits   []edit
	cursor  int

	cluster []combiningRune // Scratch for Unicode normalization.
	normal  []byte
}

type edit struct{ from, to Span }

// rewrite applies the steps in turn. The result is valid until the next call.
func rewrite(steps []rewriter, layers []layer, text []byte, atStart, track bool) []byte {
	for i, step := range steps {
		l := &layers[i]
		l.atStart, l.track, l.changed = atStart, track, false
		l.out, l.copied, l.edits, l.cursor = l.out[:0], 0, l.edits[:0], 0
		if len(text) > 0 {
			step(l, text)
		}
		if l.changed {
			l.out = append(l.out, text[l.copied:]...)
			text = l.out
		}
	}
	return text
}

// replace puts with in the place of a span of text.
func (l *layer) replace(text []byte, span Span, with []byte) {
	l.out = append(l.out, text[l.copied:span.Start]...)
	if l.track {
		l.edits = append(l.edits, edit{span, Span{len(l.out), len(l.out) + len(with)}})
	}
	l.out = append(l.out, with...)
	l.copied, l.changed = span.End, true
}

// prepend puts prefix before text, as a part of its first character.
func (l *layer) prepend(text, prefix []byte) {
	_, size := utf8.DecodeRune(text)
	l.normal = append(append(l.normal[:0], prefix...), text[:size]...)
	l.replace(text, Span{0, size}, l.normal)
}

func replaceAll(old, with string) rewriter {
	return func(l *layer, text []byte) {
		for {
			i := bytes.Index(text[l.copied:], view(old))
			if i < 0 {
				return
			}
			l.replace(text, Span{i, i + len(old)}.shift(l.copied), view(with))
		}
	}
}

func prependAlways(prefix string) rewriter {
	return func(l *layer, text []byte) { l.prepend(text, view(prefix)) }
}

func prependIfMissing(prefix string, onlyAtStart bool) rewriter {
	return func(l *layer, text []byte) {
		if (l.atStart || !onlyAtStart) && !bytes.HasPrefix(text, view(prefix)) {
			l.prepend(text, view(prefix))
		}
	}
}
