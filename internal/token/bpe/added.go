package bpe

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"unicode"
	"unicode/utf8"
)

// maxAddedSize bounds the work of looking for added tokens at each byte.
const maxAddedSize = 1024

// An AddedToken is cut out of the text whole, before anything is merged.
type AddedToken struct {
	ID         int32  `json:"id"`
	Content    string `json:"content"`
	Special    bool   `json:"special"`
	SingleWord bool   `json:"single_word"` // Not matched inside a word.
	LStrip     bool   `json:"lstrip"`      // Takes the white space before it.
	RStrip     bool   `json:"rstrip"`      // Takes the white space after it.
	Normalized bool   `json:"normalized"`  // Matched in the normalized text.
}

// setAdded files tokens, whose ids are final, for matching.
func (t *Tokenizer) setAdded(tokens []AddedToken) error {
	slices.SortStableFunc(tokens, func(a, b AddedToken) int { return int(a.ID - b.ID) })
	t.added = tokens
	layers := make([]layer, len(t.normalizers))
	for i := range tokens {
		token := &tokens[i]
		if len(token.Content) > maxAddedSize {
			return fmt.Errorf("added token %d is longer than the limit of %d bytes", token.ID, maxAddedSize)
		}
		if token.Normalized {
			t.normalizedAdded.insert(string(rewrite(t.normalizers, layers, view(token.Content), true, false)), token)
		} else {
			t.rawAdded.insert(token.Content, token)
		}
	}
	return nil
}

// An addedSet finds the leftmost, then longest, of its tokens.
type addedSet struct {
	root   trieNode
	starts byteSet
}

type trieNode struct {
	label    string
	token    *AddedToken
	firsts   []byte // The first byte of each child's label.
	children []*trieNode
}

func (s *addedSet) insert(text string, token *AddedToken) {
	if text == "" {
		return
	}
	s.starts.add(text[0])
	node := &s.root
	for text != "" {
		i := bytes.IndexByte(node.firsts, text[0])
		if i < 0 {
			node.firsts = append(node.firsts, text[0])
			node.children = append(node.children, &trieNode{label: text, token: token})
			return
		}
		node = node.children[i]
		common := 0
		for common < min(len(text), len(node.label)) && text[common] == node.label[common] {
			common++
		}
		if common < len(node.label) {
			tail := *node
			tail.label = node.label[common:]
			*node = trieNode{label: text[:common], firsts: []byte{tail.label[0]}, children: []*trieNode{&tail}}
		}
		text = text[common:]
	}
	if node.token == nil || token.Special && !node.token.Special {
		node.token = token
	}
}

// find returns the first token in text from at on, or nil.
func (s *addedSet) find(text []byte, at int) (*AddedToken, Span) {
	for ; len(s.root.firsts) > 0; at++ {
		skipped := s.candidate(text[at:])
		if skipped < 0 {
			break
		}
		at += skipped
		if token, size := s.root.longest(text[at:]); token != nil {
			return token, Span{at, at + size}
		}
	}
	return nil, Span{}
}

func (s *addedSet) candidate(text []byte) int {
	if len(s.root.firsts) == 1 {
		return bytes.IndexByte(text, s.root.firsts[0])
	}
	return s.starts.index(text)
}

// A byteSet holds the bytes that have a common bit in the entries of their low
// and high halves. That can be more than were added, but vectors can test it.
type byteSet struct{ low, high [16]uint8 }

func (s *byteSet) add(b byte) {
	bit := uint8(1) << (b >> 4 % 8)
	s.low[b%16] |= bit
	s.high[b>>4] |= bit
}

// indexPortably returns the place of the first byte of text that is in the set, or -1.
func (s *byteSet) indexPortably(text []byte) int {
	return slices.IndexFunc(text, func(b byte) bool { return s.low[b%16]&s.high[b>>4] != 0 })
}

func (n *trieNode) longest(text []byte) (token *AddedToken, size int) {
	for at := 0; at < len(text); {
		i := slices.Index(n.firsts, text[at]) // Lists and labels are too short to be worth a call.
		if i < 0 {
			break
		}
		if n = n.children[i]; !n.startsText(text[at:]) {
			break
		}
		at += len(n.label)
		if n.token != nil {
			token, size = n.token, at
		}
	}
	return token, size
}

// startsText reports whether text, whose first byte is known to fit, starts with the label.
func (n *trieNode) startsText(text []byte) bool {
	if len(text) < len(n.label) {
		return false
	}
	for i := 1; i < len(n.label); i++ {
		if text[i] != n.label[i] {
			return false
		}
	}
	return true
}

// split yields the added tokens in text, and with a nil token the text between them.
func (s *addedSet) split(text []byte) iter.Seq2[*AddedToken, Span] {
	return func(yield func(*AddedToken, Span) bool) {
		done, stripped := 0, 0
		for at := 0; ; {
			token, span := s.find(text, at)
			if token == nil {
				break
			}
			// As in `tokenizers`, the search goes on inside stripped white space.
			at = span.End
			if token.SingleWord && touchesWord(text, span) {
				continue
			}
			if token.LStrip {
				span.Start = done + len(bytes.TrimRightFunc(text[done:max(done, span.Start)], unicode.IsSpace))
			}
			if token.RStrip {
				stripped = skip(text, max(span.End, stripped), space)
				span.End = stripped
			}
			if done < span.Start && !yield(nil, Span{done, span.Start}) || span.Start < span.End && !yield(token, span) {
				return
			}
			done = span.End
		}
		if done < len(text) {
			yield(nil, Span{done, len(text)})
		}
	}
}

func touchesWord(text []byte, span Span) bool {
	_, size := utf8.DecodeLastRune(text[:span.Start])
	before, _ := charAt(text[:span.Start], span.Start-size)
	after, _ := charAt(text, span.End)
	return (before|after)&wordChar != 0
}
