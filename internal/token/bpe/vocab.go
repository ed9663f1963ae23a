package bpe

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode/utf8"
)

// alphabet gives the byte that each character of a byte-level vocabulary stands
// for, or -1. Printable bytes stand for themselves; the rest follow from U+0100.
var alphabet = func() (bytes [0x144]int16) {
	next := 0x100
	for b := range int16(0x100) {
		bytes[b] = b
		if b <= ' ' || 0x7f <= b && b <= 0xa0 || b == 0xad {
			bytes[b], bytes[next] = -1, b
			next++
		}
	}
	return bytes
}()

// appendUnspelled appends the bytes that spelled stands for in a byte-level
// vocabulary, and reports whether all its characters are in the alphabet.
func appendUnspelled(dst, spelled []byte) ([]byte, bool) {
	for _, r := range string(spelled) {
		if int(r) >= len(alphabet) || alphabet[r] < 0 {
			return dst, false
		}
		dst = append(dst, byte(alphabet[r]))
	}
	return dst, true
}

// appendStored appends the bytes that stand for spelled in the table, and reports whether text can be spelled so.
func (m *model) appendStored(dst, spelled []byte) ([]byte, bool) {
	switch {
	case m.byteLevel:
		return appendUnspelled(dst, spelled)
	case m.plainSpaces:
		return appendUnmarked(dst, spelled)
	}
	return append(dst, spelled...), true
}

// spelledID returns the id of a token as the vocabulary spells it, or noToken.
func (m *model) spelledID(spelled string) int32 {
	if key, ok := m.appendStored(nil, view(spelled)); ok {
		return m.id(key)
	}
	if id, ok := m.foreign[spelled]; ok {
		return id
	}
	return noToken
}

// A vocabReader fills a model from the vocab and merges of a tokenizer.json.
type vocabReader struct {
	*model
	spelled []byte
}

// appendPlain is the quick way to read the token that starts at i. It returns
// the place of the closing quote, or -1 at anything that needs the slow way.
func (v *vocabReader) appendPlain(dst, data []byte, i int) ([]byte, int) {
	for i+wordSize <= len(data) {
		word := binary.LittleEndian.Uint64(data[i:])
		plain := plainPrefix(word)
		dst = binary.LittleEndian.AppendUint64(dst, word)[:len(dst)+plain]
		if i += plain; plain == wordSize {
			continue
		}
		for ; i+3 < len(data) && data[i] >= utf8.RuneSelf; i++ {
			b := data[i]
			if v.byteLevel {
				r := int(b&0x1f)<<6 | int(data[i+1]&0x3f)
				if b-0xc2 > 3 || utf8.RuneStart(data[i+1]) || r >= len(alphabet) || alphabet[r] < 0 {
					return dst, -1
				}
				b, i = byte(alphabet[r]), i+1
			} else if v.plainSpaces && string(data[i:i+3]) == wordMark {
				b, i = ' ', i+2
			}
			dst = append(dst, b)
		}
		if data[i] == '"' {
			return dst, i
		}
		if data[i] <= ' ' || data[i] == '\\' || data[i] > '~' {
			break
		}
	}
	return dst, -1
}

// plainPrefix counts the bytes at the start of word that are visible ASCII, but for the quote and the backslash.
func plainPrefix(word uint64) int {
	const each = 0x0101010101010101
	// A borrow or carry can only mark bytes after one that is rightly marked.
	others := word | (word + each) | (word - '!'*each) | ((word ^ '"'*each) - each) | ((word ^ '\\'*each) - each)
	return bits.TrailingZeros64(others&(0x80*each)) / 8
}

// appendToken reads a string and appends the bytes that it stands for. A
// foreign token is appended as it is spelled.
func (v *vocabReader) appendToken(dst []byte, c *cursor) (_ []byte, foreign bool) {
	if c.peek() == '"' {
		if out, end := v.appendPlain(dst, c.data, c.at+1); end >= 0 {
			c.at = end + 1
			return out, false
		}
	}
	v.spelled = c.appendString(v.spelled[:0])
	return v.appendSpelled(dst, v.spelled)
}

func (v *vocabReader) appendSpelled(dst, spelled []byte) (_ []byte, foreign bool) {
	if out, ok := v.appendStored(dst, spelled); ok {
		return out, false
	}
	return append(dst, spelled...), true
}

func (v *vocabReader) readVocab(c *cursor) {
	if c.peek() == '[' {
		c.fail("the vocabulary is a list, as in a Unigram model; only BPE is supported")
	}
	again, hasSpace := *c, false
	// Guesses from real files, to spare most of the copying.
	rest := len(c.data) - c.at
	v.text, v.tokens = make([]byte, 0, rest/8), make([]token, 0, min(rest/64, 1<<18))
	for ok := c.open('{', '}'); ok; ok = c.more('}') {
		var foreign bool
		start := len(v.text)
		v.text, foreign = v.appendToken(v.text, c)
		hasSpace = hasSpace || !foreign && string(v.text[start:]) == " "
		c.expect(':')
		if err := v.define(c.id(), start, foreign); err != nil {
			c.fail("%w", err)
		}
	}
	v.text = slices.Grow(v.text, 8)                 // For head.
	if v.plainSpaces && !hasSpace && c.err == nil { // The mark falls back to its own three bytes.
		*v.model, *c = model{ignoreMerges: v.ignoreMerges}, again
		v.readVocab(c)
	}
}

func (v *vocabReader) readMerges(c *cursor) {
	v.merges = make([]merge, 1, 1+max(v.count, (len(c.data)-c.at)/40))
	var joined []byte
	id := int32(0)
	for ok := c.open('[', ']'); ok; ok = c.more(']') {
		var split int
		var foreign bool
		if joined, split, foreign = v.readMerge(joined[:0], c); foreign || c.err != nil {
			continue // No text is ever spelled so.
		}
		if id = v.mergedID(joined, id, c); id == noToken || split == 0 || split == len(joined) {
			c.fail("the merge of %q and %q does not fit the vocabulary", joined[:split], joined[split:])
			return
		}
		if !v.byteLevel {
			_, left := fallbackByte(joined[:split])
			if _, right := fallbackByte(joined[split:]); left || right {
				c.fail("merges of fallback bytes, as in %q, are not supported", joined)
			}
		}
		if len(v.merges) == maxMerges {
			c.fail("more than the limit of %d merges", maxMerges)
		}
		v.addMerge(id, uint32(split))
	}
}

// addMerge gives the next rank to a merge. As in `tokenizers`, the last mention
// of a pair counts; the earlier is unlinked to keep the token's list short.
func (v *vocabReader) addMerge(id int32, split uint32) {
	last := &v.tokens[id].lastMerge
	for link := last; *link != 0; link = &v.merges[*link].previous {
		if v.merges[*link].split == split {
			*link = v.merges[*link].previous
			break
		}
	}
	v.merges = append(v.merges, merge{split: split, previous: *last})
	*last = uint32(len(v.merges) - 1)
}

// readMerge reads "a b" or ["a", "b"], and appends the bytes of both parts.
func (v *vocabReader) readMerge(dst []byte, c *cursor) (joined []byte, split int, foreign bool) {
	var leftForeign, rightForeign bool
	if c.peek() == '[' {
		c.at++
		dst, leftForeign = v.appendToken(dst, c)
		split = len(dst)
		c.expect(',')
		dst, rightForeign = v.appendToken(dst, c)
		c.expect(']')
		return dst, split, leftForeign || rightForeign
	}
	v.spelled = c.appendString(v.spelled[:0])
	left, right, _ := bytes.Cut(v.spelled, []byte(" "))
	dst, leftForeign = v.appendSpelled(dst, left)
	split = len(dst)
	dst, rightForeign = v.appendSpelled(dst, right)
	return dst, split, leftForeign || rightForeign
}

// mergedID finds the token that a merge makes. Merges nearly always come in the
// order of their tokens, so a look at the neighbours of the last one spares the table.
func (v *vocabReader) mergedID(joined []byte, last int32, c *cursor) int32 {
	end := last + 2
	if len(v.merges) == 1 {
		end = maxTokens
	}
	for id := last; id < min(end, int32(len(v.tokens))); id++ {
		if bytes.Equal(v.bytes(id), joined) && !v.tokens[id].foreign {
			return id
		}
	}
	if v.table == nil {
		if err := v.index(); err != nil {
			c.fail("%w", err)
		}
	}
	return v.id(joined)
}
