// Package pyjson reads and writes JSON as Python's json module does: NaN and
// Infinity are values, key order and number spelling are kept, and nothing is
// escaped for HTML. Each of those differences would change a row's tokens.
package pyjson

import (
	"fmt"
	"iter"
	"strings"
)

// MaxDepth is the deepest nesting that is accepted.
const MaxDepth = 1000

// Kind is the type of a JSON value.
type Kind uint8

// The kinds of value. NaN and Infinity are numbers.
const (
	Invalid Kind = iota
	Null
	Bool
	Number
	String
	Array
	Object
)

var kindByFirstByte = [256]Kind{
	'n': Null, 't': Bool, 'f': Bool, '"': String, '[': Array, '{': Object, '-': Number, 'N': Number, 'I': Number,
	'0': Number, '1': Number, '2': Number, '3': Number, '4': Number,
	'5': Number, '6': Number, '7': Number, '8': Number, '9': Number,
}

// KindOf returns the kind of the value that raw starts with.
func KindOf(raw string) Kind {
	for i := range len(raw) {
		if c := raw[i]; c > ' ' || (c != ' ' && c != '\n' && c != '\r' && c != '\t') {
			return kindByFirstByte[c]
		}
	}
	return Invalid
}

// A SyntaxError says where a text stops being JSON.
type SyntaxError struct {
	Offset    int
	Cause     string
	Truncated bool // The text ended inside a value.
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("%s at byte %d", e.Cause, e.Offset) }

// A Scanner walks a JSON text once, validating all that it passes. After the
// first fault its methods do nothing, and End returns the fault. Bytes that are
// not UTF-8 are left for Unquote to replace.
type Scanner struct {
	src   string
	pos   int
	depth int
	err   *SyntaxError
}

// NewScanner starts at the first value of src. What it returns shares src's memory.
func NewScanner(src string) *Scanner { return &Scanner{src: src} }

// Validate reports whether src is exactly one JSON value.
func Validate(src string) error {
	s := Scanner{src: src}
	s.Skip()
	return s.End()
}

// Err returns the first fault so far.
func (s *Scanner) Err() error {
	if s.err == nil {
		return nil
	}
	return s.err
}

// End returns the first fault, or an error if more than space is left.
func (s *Scanner) End() error {
	if s.skipSpace(); s.pos < len(s.src) {
		s.fail(s.pos, "unexpected text after the JSON value")
	}
	return s.Err()
}

// Offset returns the position of the next byte to be read.
func (s *Scanner) Offset() int { return s.pos }

// Peek returns the kind of the next value, leaving Offset at its first byte.
func (s *Scanner) Peek() Kind {
	if s.skipSpace(); s.pos >= len(s.src) {
		return Invalid
	}
	return kindByFirstByte[s.src[s.pos]]
}

// Skip validates the next value and returns its text.
func (s *Scanner) Skip() string {
	kind := s.Peek()
	start := s.pos
	switch kind {
	case String:
		s.skipString()
	case Number:
		s.skipNumber()
	case Array:
		for more := s.open(']'); more; more = s.next(']') {
			if !s.skipCountingNumber() {
				s.Skip()
			}
		}
	case Object:
		for more := s.open('}'); more; more = s.next('}') {
			s.key()
			s.Skip()
		}
	default:
		if !s.skipWord("null") && !s.skipWord("true") && !s.skipWord("false") {
			s.fail(s.pos, "expected a value")
		}
	}
	if s.err != nil {
		return ""
	}
	return s.src[start:s.pos]
}

// SkipIfEqual passes over the next value at the speed of a memory comparison
// if it is the same text as known, a string, array or object already validated.
func (s *Scanner) SkipIfEqual(known string) bool {
	if s.Peek() < String || known == "" || !strings.HasPrefix(s.src[s.pos:], known) {
		return false
	}
	s.pos += len(known)
	return true
}

// Members yields the decoded keys of the next value, an object. The loop's body
// may read each key's value; what it leaves is skipped, as is a value that is
// not an object. Stopping early skips the rest.
func (s *Scanner) Members() iter.Seq[string] {
	return func(yield func(string) bool) {
		if s.Peek() != Object {
			s.Skip()
			return
		}
		wanted := true
		for more := s.open('}'); more; more = s.next('}') {
			key := s.name()
			s.skipSpace()
			start := s.pos
			if wanted && s.err == nil {
				wanted = yield(key)
			}
			if s.pos == start {
				s.Skip()
			}
		}
	}
}

// Elements yields the positions in the next value, an array, as Members does keys.
func (s *Scanner) Elements() iter.Seq[int] {
	return func(yield func(int) bool) {
		if s.Peek() != Array {
			s.Skip()
			return
		}
		wanted := true
		for i, more := 0, s.open(']'); more; i, more = i+1, s.next(']') {
			s.skipSpace()
			start := s.pos
			if wanted {
				wanted = yield(i)
			}
			if s.pos == start {
				s.Skip()
			}
		}
	}
}

// Members yields each key of a valid object with the text of its value.
// Assigning in this order lets the last of two equal keys win, as in Python.
func Members(object string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		s := Scanner{src: object}
		if s.Peek() != Object {
			return
		}
		for more := s.open('}'); more; more = s.next('}') {
			key := s.name()
			if value := s.Skip(); s.err != nil || !yield(key, value) {
				return
			}
		}
	}
}

// Elements yields the text of each value in a valid array.
func Elements(array string) iter.Seq[string] {
	return func(yield func(string) bool) {
		s := Scanner{src: array}
		if s.Peek() != Array {
			return
		}
		for more := s.open(']'); more; more = s.next(']') {
			if value := s.Skip(); s.err != nil || !yield(value) {
				return
			}
		}
	}
}

// Scalars yields the offset and the text of each key, string, number and literal in valid JSON.
func Scalars(src string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for s := (Scanner{src: src}); s.pos < len(src); {
			kind := s.Peek()
			start := s.pos
			if kind == Invalid || kind >= Array {
				s.pos++
			} else if raw := s.Skip(); s.err != nil || !yield(start, raw) {
				return
			}
		}
	}
}

// open enters an array or object and reports whether it has a first item.
func (s *Scanner) open(closer byte) bool {
	if s.depth++; s.depth > MaxDepth {
		s.fail(s.pos, fmt.Sprintf("JSON is nested deeper than the limit of %d", MaxDepth))
		return false
	}
	s.pos++
	if s.skipSpace(); s.pos < len(s.src) && s.src[s.pos] == closer {
		s.pos++
		s.depth--
		return false
	}
	return true
}

// next passes the comma or the closer after an item and reports whether another follows.
func (s *Scanner) next(closer byte) bool {
	if s.skipSpace(); s.pos < len(s.src) {
		switch s.src[s.pos] {
		case ',':
			s.pos++
			return true
		case closer:
			s.pos++
			s.depth--
			return false
		}
	}
	s.fail(s.pos, "expected ',' or '"+string(closer)+"'")
	return false
}

// key passes a key and its colon and returns the key with its quotes.
func (s *Scanner) key() string {
	if s.Peek() != String {
		s.fail(s.pos, "expected a key in double quotes")
		return ""
	}
	start := s.pos
	s.skipString()
	key := s.src[start:s.pos]
	if s.skipSpace(); s.pos >= len(s.src) || s.src[s.pos] != ':' {
		s.fail(s.pos, "expected ':'")
		return ""
	}
	s.pos++
	return key
}

// name passes a key and its colon and returns the key decoded.
func (s *Scanner) name() string {
	s.skipSpace()
	if start := s.pos + 1; start < len(s.src) && s.src[s.pos] == '"' {
		if end := plainEndByWords(s.src, start); strings.HasPrefix(s.src[end:], `":`) { // It has no escape, as nearly all.
			s.pos = end + len(`":`)
			return s.src[start:end]
		}
	}
	return View(s.key())
}

func (s *Scanner) fail(offset int, cause string) {
	if s.err == nil {
		s.err = &SyntaxError{Offset: offset, Cause: cause}
		if offset >= len(s.src) {
			s.err = &SyntaxError{Offset: len(s.src), Cause: "the JSON is cut off", Truncated: true}
		}
	}
	s.pos = len(s.src)
}
