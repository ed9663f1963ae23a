package bpe

import (
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2"
)

// One search may take patternTimeout. So may all searches in a text together,
// beyond an allowance for each byte that is many times what real patterns need.
const (
	patternTimeout   = 300 * time.Millisecond
	patternAllowance = 5 * time.Microsecond
)

// A patternGuard watches the time that patterns take on one text.
type patternGuard struct {
	overdue time.Duration
	retried bool
	err     error
}

// findPattern compiles a pattern that has no scanner.
func findPattern(source string) (func(*Encoder, []Span, []byte) []Span, error) {
	translated, err := translatePattern(source)
	if err != nil {
		return nil, fmt.Errorf("pattern %.200q: %w", source, err)
	}
	re, err := regexp2.Compile(translated, regexp2.Multiline)
	if err != nil {
		// The engine's own message quotes the translation.
		return nil, fmt.Errorf("pattern %.200q is not a regular expression that is supported", source)
	}
	re.MatchTimeout = patternTimeout

	return func(e *Encoder, dst []Span, text []byte) []Span {
		e.runes = e.runes[:0]
		for _, r := range string(text) {
			e.runes = append(e.runes, r)
		}
		for e.guard.err == nil {
			if matches, ok := e.guard.findAll(dst, re, e.runes, text); ok {
				return matches
			}
			if e.guard.retried {
				e.guard.err = fmt.Errorf("the tokenizer's pattern %.200q backtracks too much: it twice took over %v; "+
					"use another tokenizer.json", source, patternTimeout)
			}
			// The clock also runs while the process is stopped, so once proves nothing.
			e.guard.retried, e.guard.overdue = true, 0
		}
		return dst
	}, nil
}

// findAll appends the matches in text, whose characters are runes, unless time runs out.
func (g *patternGuard) findAll(dst []Span, re *regexp2.Regexp, runes []rune, text []byte) (_ []Span, ok bool) {
	runeAt, byteAt := 0, 0
	advance := func(to int) int {
		for ; runeAt < to; runeAt++ {
			_, size := utf8.DecodeRune(text[byteAt:])
			byteAt += size
		}
		return byteAt
	}
	clock := time.Now()
	match, err := re.FindRunesMatch(runes)
	for ; err == nil; match, err = re.FindNextMatch(match) {
		from, now := byteAt, time.Now()
		if match == nil {
			byteAt = len(text)
		} else if span := (Span{advance(match.Index), advance(match.Index + match.Length)}); span.End > from || len(dst) == 0 {
			dst = append(dst, span) // As in Oniguruma, no empty match where the last one ended.
		}
		g.overdue = max(0, g.overdue+now.Sub(clock)-time.Duration(byteAt-from)*patternAllowance)
		if clock = now; g.overdue > patternTimeout || match == nil {
			break
		}
	}
	return dst, err == nil && g.overdue <= patternTimeout
}
