package pyjson

import (
	"math/bits"
	"strings"
)

const (
	eachByte = 0x0101010101010101
	highBits = 0x8080808080808080
)

// word loads eight bytes; the compiler makes it one instruction.
func word(s string, i int) uint64 {
	s = s[i : i+8]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

// specialBytes has its lowest bit in the first byte of w that is a quote, a backslash or a control byte.
func specialBytes(w uint64) uint64 {
	// Flipping bit 1 moves the quote to 0x20 and keeps control bytes below it.
	low, slash := w^(2*eachByte), w^('\\'*eachByte)
	return ((low - 0x21*eachByte) | (slash - eachByte)) &^ w & highBits
}

// plainEndByWords returns the index of the first quote, backslash or control byte at or after i, or len(s).
func plainEndByWords(s string, i int) int {
	for ; i+8 <= len(s); i += 8 {
		if found := specialBytes(word(s, i)); found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(s) && s[i] >= ' ' && s[i] != '"' && s[i] != '\\' {
		i++
	}
	return i
}

func (s *Scanner) skipSpace() {
	if s.pos < len(s.src) && s.src[s.pos] <= ' ' {
		s.skipSomeSpace()
	}
}

// skipSomeSpace stands apart so that skipSpace is small enough to be inlined.
//
//go:noinline
func (s *Scanner) skipSomeSpace() { s.pos = spaceEnd(s.src, s.pos) }

func spaceEnd(src string, i int) int {
	for i < len(src) {
		if c := src[i]; c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			break
		}
		i++
		for i+8 <= len(src) { // Indentation makes up most of some files.
			run := bits.TrailingZeros64(word(src, i)^(' '*eachByte)) / 8
			if i += run; run < 8 {
				break
			}
		}
	}
	return i
}

func (s *Scanner) skipString() {
	src, i := s.src, s.pos+1
	for {
		i = plainEnd(src, i)
		switch {
		case i < len(src) && src[i] == '"':
			s.pos = i + 1
			return
		case i+1 >= len(src):
			s.fail(len(src), "")
			return
		case src[i] != '\\':
			s.fail(i, "a string holds an unescaped control character")
			return
		case unescaped[src[i+1]] != 0:
			i += 2
		case src[i+1] == 'u' && i+6 > len(src):
			s.fail(len(src), "")
			return
		case src[i+1] == 'u' && hex4(src[i+2:]) >= 0:
			i += 6
		default:
			s.fail(i, "a string holds an invalid escape")
			return
		}
	}
}

// skipCountingNumber is the short way past a token id or mask bit in an array.
func (s *Scanner) skipCountingNumber() bool {
	start := spaceEnd(s.src, s.pos)
	end := digitsEnd(s.src, start)
	s.pos = start
	if end == start || end == len(s.src) || s.src[end] != ',' || (s.src[start] == '0' && end > start+1) {
		return false
	}
	s.pos = end
	return true
}

func (s *Scanner) skipNumber() {
	src, i := s.src, s.pos
	if src[i] == '-' {
		i++
	}
	end := digitsEnd(src, i)
	if end == i {
		if !s.skipWord("NaN") && !s.skipWord("Infinity") && !s.skipWord("-Infinity") {
			s.fail(i, "expected a value")
		}
		return
	}
	if src[i] == '0' {
		end = i + 1
	}
	if end < len(src) && src[end] == '.' {
		end = s.needDigits(end + 1)
	}
	if end < len(src) && src[end]|0x20 == 'e' {
		if end++; end < len(src) && (src[end] == '+' || src[end] == '-') {
			end++
		}
		end = s.needDigits(end)
	}
	s.pos = end
}

func (s *Scanner) needDigits(i int) int {
	end := digitsEnd(s.src, i)
	if end == i {
		s.fail(i, "a number lacks its digits")
		return len(s.src)
	}
	return end
}

func digitsEnd(s string, i int) int {
	for i < len(s) && s[i]-'0' <= 9 {
		i++
	}
	return i
}

func (s *Scanner) skipWord(word string) bool {
	rest := s.src[s.pos:]
	if strings.HasPrefix(rest, word) {
		s.pos += len(word)
		return true
	}
	if strings.HasPrefix(word, rest) {
		s.fail(len(s.src), "")
	}
	return false
}

var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// hex4 reads four hexadecimal digits, or returns -1.
func hex4(s string) rune {
	if len(s) < 4 {
		return -1
	}
	var r rune
	for _, c := range []byte(s[:4]) {
		switch {
		case c-'0' <= 9:
			r = r<<4 | rune(c-'0')
		case (c|0x20)-'a' <= 5:
			r = r<<4 | rune((c|0x20)-'a'+10)
		default:
			return -1
		}
	}
	return r
}
