// Package secrets finds credentials in text and redacts them.
//
// One pass over a text looks for the literal anchors of all rules at once, and
// only the bytes around an anchor get a closer look.
package secrets

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
)

// Options add to the built-in rules. The zero value is the default.
type Options struct {
	// Patterns are regular expressions. The secret is the first group that matches, or else the whole match.
	Patterns []string
	// Allow lists values that are no secret, each as it stands or as a regular expression for the whole value.
	Allow       []string
	Emails      bool
	HomeFolders bool
}

// A Secret is one finding. Only its Kind may be shown.
type Secret struct {
	Kind  string
	Value string
}

// A Scanner is safe for concurrent use. A text that it has redacted is clean.
type Scanner struct {
	// mismatch has four lanes of sixteen bits for each byte. Bit b of lane i is
	// clear if some anchor in bucket b has that byte at position i.
	mismatch [256]uint64
	rules    [256][]*rule // By the lower-cased first byte of the anchor.
	emails   bool
	patterns []*regexp.Regexp
	allow    []*regexp.Regexp
}

const lanes, buckets = 4, 16

// An ExpressionError names an expression by its position, since it may spell out a secret.
type ExpressionError struct {
	Option   string // "patterns" or "allow"
	Position int    // From 1.
	Cause    string
}

func (e *ExpressionError) Error() string { return fmt.Sprintf("entry %d %s", e.Position, e.Cause) }

// New makes a Scanner, which takes microseconds. An error is an *ExpressionError.
func New(o Options) (*Scanner, error) {
	s := &Scanner{emails: o.Emails}
	for i, pattern := range o.Patterns {
		re, err := regexp.Compile(pattern)
		if err != nil {
			return nil, &ExpressionError{"patterns", i + 1, whyInvalid(err)}
		}
		if re.MatchString("") {
			return nil, &ExpressionError{"patterns", i + 1, "matches the empty text; make it need at least one character"}
		}
		s.patterns = append(s.patterns, re)
	}
	for i, value := range o.Allow {
		re, err := regexp.Compile(`^(?:` + regexp.QuoteMeta(value) + `|(?:` + value + `))$`)
		if err != nil {
			return nil, &ExpressionError{"allow", i + 1, whyInvalid(err)}
		}
		s.allow = append(s.allow, re)
	}
	rules := credentialRules()
	if o.HomeFolders {
		rules = append(rules, homeFolderRules()...)
	}
	s.index(rules)
	return s, nil
}

func whyInvalid(err error) string {
	cause := "it cannot be parsed"
	if parsing, ok := errors.AsType[*syntax.Error](err); ok {
		cause = parsing.Code.String()
	}
	return "is not a regular expression (" + cause + "); put a backslash before each special character"
}

func (s *Scanner) index(rules []rule) {
	for c := range s.mismatch {
		s.mismatch[c] = ^uint64(0)
	}
	var firsts []byte
	for i := range rules {
		r := &rules[i]
		first := lower(r.anchor[0])
		if !slices.Contains(firsts, first) {
			firsts = append(firsts, first)
		}
		s.rules[first] = append(s.rules[first], r)
		for lane := range lanes {
			bit := uint64(1) << (lane*buckets + slices.Index(firsts, first)%buckets)
			for c := range s.mismatch {
				if lane >= len(r.anchor) || r.anchor[lane] == byte(c) || (r.anyCase && r.anchor[lane] == lower(byte(c))) {
					s.mismatch[c] &^= bit
				}
			}
		}
	}
}

// nextAnchor returns the first position from `from` on where an anchor may start, or -1.
func (s *Scanner) nextAnchor(text string, from int) int {
	const lastLane = ^uint64(0)>>buckets ^ ^uint64(0)
	mismatch, state := &s.mismatch, ^uint64(0)
	rest := text[from:]
	for i := 0; i < len(rest); i++ {
		if state = state<<buckets | mismatch[rest[i]]; state < lastLane {
			return from + i - (lanes - 1)
		}
	}
	return -1
}

// A span is where a secret of some kind stands in a text.
type span struct {
	kind       string
	start, end int
	// value is the secret without what interrupts it.
	value string
}

func (s *Scanner) literalSpans(text string) []span {
	var found []span
	for at := s.nextAnchor(text, 0); at >= 0; at = s.nextAnchor(text, at+1) {
		for _, r := range s.rules[lower(text[at])] {
			if !r.anchoredAt(text, at) {
				continue
			}
			start, end := r.match(text, at, at+len(r.anchor))
			// Of two rules for the same bytes, the earlier is the more specific.
			if n := len(found); start < end && (n == 0 || found[n-1].start != start || found[n-1].end < end) {
				found = append(found, span{r.kind, start, end, text[start:end]})
			}
		}
	}
	if s.emails {
		found = appendEmails(found, text)
	}
	for i, pattern := range s.patterns {
		for _, groups := range pattern.FindAllStringSubmatchIndex(text, -1) {
			if start, end := firstGroup(groups); start < end && !withinPlaceholder(text, start, end) {
				found = append(found, span{userKind + strconv.Itoa(i+1), start, end, text[start:end]})
			}
		}
	}
	return slices.DeleteFunc(found, func(sp span) bool {
		return slices.ContainsFunc(s.allow, func(re *regexp.Regexp) bool { return re.MatchString(sp.value) })
	})
}

func firstGroup(groups []int) (start, end int) {
	for i := 2; i < len(groups); i += 2 {
		if groups[i] >= 0 {
			return groups[i], groups[i+1]
		}
	}
	return groups[0], groups[1]
}

func withinPlaceholder(text string, start, end int) bool {
	from, to := max(0, end-len(Placeholder)), min(len(text), start+len(Placeholder))
	return from < to && strings.Contains(text[from:to], Placeholder)
}

// Find returns the secrets in a text. It may list one more than once, and for a clean text it returns nil.
func (s *Scanner) Find(text string) []Secret {
	if text == "" {
		return nil
	}
	var found []Secret
	for _, sp := range s.spans(text) {
		found = append(found, Secret{sp.kind, strings.Clone(sp.value)})
	}
	return found
}
