package inspect

import (
	"regexp"
	"slices"
	"strings"
)

// phraseWords in a row are not met by chance.
const phraseWords = 6

// wordOrEscape also matches the escapes of arguments, which are shown as JSON, so that they do not join the next word.
var wordOrEscape = regexp.MustCompile(`\\[nrt]|\p{Han}|(?:[^\PL\p{Han}]|\pN)+`)

// wordsOf returns the start and end of each word.
func wordsOf(text string) [][]int {
	return slices.DeleteFunc(wordOrEscape.FindAllStringIndex(text, -1), func(at []int) bool { return text[at[0]] == '\\' })
}

// findQuote returns the part of text that is the quote or an edited copy of it, which is the best local alignment of their words.
func findQuote(text, quote string) string {
	if strings.Contains(text, quote) {
		return quote
	}
	const sameWord, edit = 2, -1
	// A stretch is an alignment so far, with the offset in text at which it starts.
	type stretch struct{ score, start int }
	var (
		quoted       = wordsOf(quote)
		before, here = make([]stretch, len(quoted)+1), make([]stretch, len(quoted)+1)
		best         stretch
		end          int
	)
	for _, word := range wordsOf(text) {
		for i, wanted := range quoted {
			next := before[i]
			if next.score == 0 {
				next.start = word[0]
			}
			if strings.EqualFold(text[word[0]:word[1]], quote[wanted[0]:wanted[1]]) {
				next.score += sameWord
			} else {
				next.score = max(0, next.score+edit)
			}
			for _, skipping := range []stretch{before[i+1], here[i]} {
				if skipping.score += edit; skipping.score > next.score {
					next = skipping
				}
			}
			if here[i+1] = next; next.score > best.score {
				best, end = next, word[1]
			}
		}
		before, here = here, before
	}
	if best.score < sameWord*min(len(quoted), phraseWords) {
		return ""
	}
	return text[best.start:end]
}
