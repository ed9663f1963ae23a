package term

import (
	"io"
	"regexp"
	"strings"

	"github.com/mattn/go-runewidth"
)

// Columns is the width that prose is wrapped to, unless the terminal is narrower.
const Columns = 80

// unbroken matches what must stay on one line: a span in backticks or double
// quotes, a flag with the word after it, a YAML key with its value, or one word.
var unbroken = regexp.MustCompile("(?:`[^`]*`|\"(?:[^\"\\\\]|\\\\.)*\"|--[a-z-]+ [^ `\"]|[a-z_.]+: (?:true|false|\\[[^\\]]*\\]|\\{[^}]*\\})|[^ ])+")

// Wrap escapes a paragraph and breaks it into lines for w, each ending in a newline. The first
// line starts with lead, which is never broken, and the others with indent. A path, a quoted
// name or a command in backticks is never broken either, even if it is longer than a line.
func Wrap(w io.Writer, lead, indent, text string) string {
	return wrap(min(width(w), Columns), Line(lead), indent, Line(text))
}

func wrap(room int, lead, indent, text string) string {
	var b strings.Builder
	for text = strings.TrimSpace(text); ; lead = indent {
		var line string
		line, text = firstLine(text, room-runewidth.StringWidth(lead))
		b.WriteString(strings.TrimRight(lead+line, " ") + "\n")
		if text == "" {
			return b.String()
		}
	}
}

// firstLine takes as many words as fit in room, and at least one.
func firstLine(text string, room int) (line, rest string) {
	if runewidth.StringWidth(text) <= room {
		return text, ""
	}
	for i, word := range unbroken.FindAllStringIndex(text, -1) {
		if i > 0 && runewidth.StringWidth(text[:word[1]]) > room {
			break
		}
		line, rest = text[:word[1]], text[word[1]:]
	}
	return line, strings.TrimLeft(rest, " ")
}

// longestWord returns the narrowest width that text can be wrapped to.
func longestWord(text string) (longest int) {
	for _, word := range unbroken.FindAllString(text, -1) {
		longest = max(longest, runewidth.StringWidth(word))
	}
	return longest
}
