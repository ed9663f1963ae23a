package bpe

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dlclark/regexp2"
)

const (
	maxPatternSize     = 16 << 10
	maxPatternExpanded = 1 << 20

	// One search may take patternTimeout. So may all searches in a text together,
	// beyond an allowance for each byte that is many times what real patterns need.
	patternTimeout   = 400 * time.Millisecond
	patternAllowance = 20 * time.Microsecond
)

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
	tooSlow := fmt.Errorf("the tokenizer's pattern %.200q backtracks too much: it took over %v; use another tokenizer.json", source, patternTimeout)

	return func(e *Encoder, dst []Span, text []byte) []Span {
		if e.err != nil {
			return dst
		}
		e.runes = e.runes[:0]
		for _, r := range string(text) {
			e.runes = append(e.runes, r)
		}
		runeAt, byteAt := 0, 0
		advance := func(to int) int {
			for ; runeAt < to; runeAt++ {
				_, size := utf8.DecodeRune(text[byteAt:])
				byteAt += size
			}
			return byteAt
		}
		clock := time.Now()
		match, err := re.FindRunesMatch(e.runes)
		for ; err == nil; match, err = re.FindNextMatch(match) {
			from, now := byteAt, time.Now()
			if match == nil {
				byteAt = len(text)
			} else if span := (Span{advance(match.Index), advance(match.Index + match.Length)}); span.End > from || len(dst) == 0 {
				dst = append(dst, span)
			}
			e.spent = max(0, e.spent+now.Sub(clock)-time.Duration(byteAt-from)*patternAllowance)
			if clock = now; e.spent > patternTimeout {
				break
			}
			if match == nil {
				return dst
			}
		}
		e.err = tooSlow
		return dst[:0]
	}, nil
}

// translatePattern turns Oniguruma's syntax into regexp2's. Unicode classes are
// spelled out from our table, and what the two engines read differently is refused.
func translatePattern(source string) (string, error) {
	if len(source) > maxPatternSize {
		return "", fmt.Errorf("longer than the limit of %d bytes", maxPatternSize)
	}
	var out strings.Builder
	inSet := false
	for rest := source; rest != ""; {
		size := 1
		switch {
		case out.Len() > maxPatternExpanded:
			return "", errors.New("too many Unicode classes")
		case rest[0] == '\\':
			text, n, err := translateEscape(rest, inSet)
			if err != nil {
				return "", err
			}
			out.WriteString(text)
			rest = rest[n:]
			continue
		case inSet && (rest[0] == '[' || strings.HasPrefix(rest, "&&")):
			return "", errors.New("nested and intersected character sets are not supported")
		case inSet:
			inSet = rest[0] != ']'
		case rest[0] == '[':
			inSet = true
			size = len(rest) - len(strings.TrimPrefix(strings.TrimPrefix(rest[1:], "^"), "]"))
		case strings.HasPrefix(rest, "{,"):
			return "", errors.New("{,n} is not supported; write {0,n}")
		case strings.HasPrefix(rest, "(?i:"):
			group := foldable.FindString(rest)
			if group == "" || foldsToOne.MatchString(group) {
				return "", errors.New("(?i:) is supported only around plain endings such as 's|'ll")
			}
			out.WriteString(foldCase(group))
			rest = rest[len(group):]
			continue
		case strings.HasPrefix(rest, "(?") && !hasAnyPrefix(rest[2:], ":", "=", "!", "<=", "<!", ">"):
			return "", fmt.Errorf("the group %.4s is not supported", rest)
		}
		out.WriteString(rest[:size])
		rest = rest[size:]
	}
	return out.String(), nil
}

var (
	foldable = regexp.MustCompile(`^\(\?i:([a-zA-Z'’|]|\[[a-zA-Z'’]+\])*\)`)
	// Oniguruma lets these pairs match one character, such as ß.
	foldsToOne = regexp.MustCompile(`(?i)s[st]|f[fil]`)
)

// foldCase spells out a foldable group, because regexp2 does not fold ſ to s.
func foldCase(group string) string {
	var out strings.Builder
	inSet := false
	for _, r := range group[len("(?i:"):] {
		cases := string(r)
		for folded := unicode.SimpleFold(r); folded != r; folded = unicode.SimpleFold(folded) {
			cases += string(folded)
		}
		if inSet = r == '[' || inSet && r != ']'; unicode.IsLetter(r) && !inSet {
			cases = "[" + cases + "]"
		}
		out.WriteString(cases)
	}
	return "(?:" + out.String()
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(s, prefix) {
			return true
		}
	}
	return false
}

// translateEscape translates the escape that starts rest, and returns its size.
func translateEscape(rest string, inSet bool) (string, int, error) {
	r, size := utf8.DecodeRuneInString(rest[1:])
	size++
	category := "Nd"
	switch r {
	case 'd', 'D':
	case 'p', 'P':
		end := strings.IndexByte(rest, '}')
		if end < 4 || rest[2] != '{' {
			return "", 0, errors.New(`\p needs a name in braces`)
		}
		category, size = rest[3:end], end+1
	default:
		if r < utf8.RuneSelf && asciiClass[r]&(letter|number) != 0 && !strings.ContainsRune("sSrntfvuAz", r) {
			return "", 0, fmt.Errorf(`\%c is not supported`, r)
		}
		return rest[:size], size, nil
	}
	ranges, known := categoryRanges(category, unicode.IsUpper(r))
	if !known {
		return "", 0, fmt.Errorf(`\p{%.40s} is not supported; only general categories are`, category)
	}
	if !inSet {
		ranges = "[" + ranges + "]"
	}
	return ranges, size, nil
}

// categoryRanges lists the characters in a general category, or outside it.
func categoryRanges(category string, outside bool) (ranges string, known bool) {
	var out strings.Builder
	first := rune(-1)
	closeAt := func(last rune) {
		if first >= 0 {
			fmt.Fprintf(&out, `\x{%x}-\x{%x}`, first, last)
		}
		first = -1
	}
	for _, run := range unicodeRuns {
		inside := strings.HasPrefix(run.category, category)
		known = known || inside
		if inside == outside {
			closeAt(run.first - 1)
		} else if first < 0 {
			first = run.first
		}
	}
	closeAt(unicode.MaxRune)
	return out.String(), known
}
