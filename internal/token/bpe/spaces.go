package bpe

import (
	"bytes"
	"slices"
)

// SentencePiece vocabularies spell a space as a wordMark, of three bytes. Where
// nothing can tell the difference, the vocabulary is stored with spaces instead,
// and the rare marks in a text become spaces. That spares rewriting nearly every
// text, makes pieces and tokens shorter, and lets bytePairs see where words start.

// marksAllSpaces reports whether every space is a wordMark by the time that
// text is merged, and no pre-tokenizer looks at anything but those marks.
func marksAllSpaces(normalizers, preTokenizers []component) bool {
	if len(preTokenizers) == 1 && preTokenizers[0].Type == "Metaspace" {
		return preTokenizers[0].Replacement == wordMark
	}
	if len(normalizers) == 0 {
		return false
	}
	last := normalizers[len(normalizers)-1]
	return last.Type == "Replace" && last.Pattern.String == " " && last.Content == wordMark &&
		!slices.ContainsFunc(preTokenizers, func(c component) bool {
			// Gemma splits at spaces, of which there are none left.
			return c.Type != "Split" || c.Pattern != pattern{String: " "} || behaviors[c.Behavior] == nil
		})
}

// unmarkSpaces adapts the steps that marksAllSpaces accepts to a vocabulary with plain spaces.
func (t *Tokenizer) unmarkSpaces(preTokenizers []component, added []AddedToken) []component {
	if len(preTokenizers) == 1 && preTokenizers[0].Type == "Metaspace" {
		return preTokenizers // addMetaspace adapts itself.
	}
	if !slices.ContainsFunc(added, func(a AddedToken) bool { return a.Normalized }) {
		t.normalizers = t.normalizers[:len(t.normalizers)-1] // Only those would see its marks.
	}
	t.markers = append(t.markers, replaceAll(wordMark, " "))
	return nil
}

// appendUnmarked appends spelled with a space for each wordMark, and reports whether it had no space of its own.
func appendUnmarked(dst, spelled []byte) ([]byte, bool) {
	for i := 0; i < len(spelled); i++ {
		b := spelled[i]
		if b == ' ' {
			return dst, false
		}
		if b == wordMark[0] && bytes.HasPrefix(spelled[i:], []byte(wordMark)) {
			b, i = ' ', i+len(wordMark)-1
		}
		dst = append(dst, b)
	}
	return dst, true
}
