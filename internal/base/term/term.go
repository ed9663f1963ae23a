// Package term makes text fit to show a person: it keeps users' text from
// acting on the terminal, wraps prose, and formats counts and tables.
package term

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	xterm "golang.org/x/term"
)

// Clean spells out every control character but newline and tab, and replaces invalid UTF-8,
// so that text from a file can't move the cursor, set colours or reorder a line.
func Clean(s string) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, acts) {
		return s
	}
	var b strings.Builder
	for _, r := range s {
		if acts(r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

func acts(r rune) bool {
	return r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r))
}

// Line is Clean for text that must stay on one line.
func Line(s string) string {
	return strings.NewReplacer("\n", `\n`, "\t", `\t`).Replace(Clean(s))
}

// IsTerminal reports whether w is a terminal, other than a dumb one.
func IsTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && xterm.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb"
}

// width returns the columns of the terminal, and no limit if w is not one.
func width(w io.Writer) int {
	if IsTerminal(w) {
		if columns, _, err := xterm.GetSize(int(w.(*os.File).Fd())); err == nil && columns > 0 {
			return columns
		}
	}
	return math.MaxInt32
}

// Colour reports whether to colour what is written to w.
func Colour(w io.Writer) bool { return IsTerminal(w) && os.Getenv("NO_COLOR") == "" }

// Count formats n with commas between thousands.
func Count[N int | int64](n N) string {
	s := strconv.FormatInt(int64(n), 10)
	for i := len(s) - 3; i > 0 && s[i-1] != '-'; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// Plural formats a count with its noun: "1 row", "1,200 rows".
func Plural[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%s %s", Count(n), noun)
}

// Bytes writes a size as 512 B, 3.4 kB or 1.2 GB.
func Bytes(n int64) string {
	text, size := fmt.Sprintf("%d B", n), float64(n)
	for _, unit := range []string{"kB", "MB", "GB", "TB"} {
		if size /= 1000; size >= 0.99995 {
			text = fmt.Sprintf("%.1f %s", size, unit)
		}
	}
	return text
}

// Percent formats a part of a whole, as Rate does.
func Percent[N int | int64](part, whole N) string {
	return Rate(float64(part) / float64(max(whole, 1)))
}

// Rate formats a fraction as a percentage with one decimal. Only 0 and 1 are shown as 0.0% and 100.0%.
func Rate(rate float64) string {
	switch {
	case rate > 0 && rate < 0.0005:
		return "<0.1%"
	case rate < 1 && rate >= 0.9995:
		return ">99.9%"
	}
	return fmt.Sprintf("%.1f%%", 100*rate)
}

// Few lists the first few names, and counts the rest.
func Few(names []string, most int) string {
	return FirstOf(names[:min(most, len(names))], int64(len(names)))
}

// FirstOf is Few for a caller that has kept only the first of so many names.
func FirstOf(first []string, total int64) string {
	if rest := total - int64(len(first)); rest > 0 {
		return strings.Join(first, ", ") + " and " + Count(rest) + " more"
	}
	return strings.Join(first, ", ")
}

// ShellWord quotes text so that a shell takes it as one word.
func ShellWord(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// Path shortens a path that lies under the working directory.
func Path(path string) string {
	if wd, err := os.Getwd(); err == nil {
		if relative, err := filepath.Rel(wd, path); err == nil && filepath.IsLocal(relative) {
			return relative
		}
	}
	return path
}
