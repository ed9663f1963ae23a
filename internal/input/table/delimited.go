package table

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/rollsift/rollsift/internal/base/textfile"
)

// headerReach is how many lines that are not empty may come before the header.
const headerReach = 20

var (
	delimiters = []rune{'\t', ',', ';', '|'}
	// sepLine is how a spreadsheet is told the delimiter.
	sepLine = regexp.MustCompile(`(?i)^"?sep=([\t,;|])"?[\t,;| ]*(\n|$)`)
)

// A header is the line that names a table's columns.
type header struct {
	names     []string
	delimiter rune
	line      int
	end       int // the offset of the next line
}

func readDelimited(file string, opts Options, emit emitter) error {
	text, err := textfile.ReadFile(file, textfile.MaxRecord)
	if err != nil {
		return fileError(file, err)
	}
	text = unixLines(text)
	if err := checkText(text, lineOf(file, 1)); err != nil {
		return err
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return nil
	}
	delimited := isDelimitedExt(textfile.Ext(file))
	if delimited && opts.Questions != nil && readChoices(file, text, slices.Concat(opts.Keys, opts.Questions), emit) {
		return nil
	}
	h, err := findHeader(file, text, opts.Keys)
	if err == nil && h.names == nil && delimited && opts.Questions != nil {
		h, err = findQuestionsHeader(file, text, opts.Questions)
	}
	switch {
	case err != nil:
		return err
	case h.names != nil:
		return h.readRows(file, text[h.end:], emit)
	case delimited:
		first, _, _ := bytes.Cut(bytes.TrimSpace(text), []byte("\n"))
		return fmt.Errorf("%s: %w: no line has any of the column names %s; the first line is %.80q", file, ErrNoHeader, strings.Join(opts.Keys, ", "), first)
	}
	return readNames(file, text, emit)
}

// ErrNoHeader is wrapped by the error for a table that has none of Options.Keys.
var ErrNoHeader = OtherShape(errors.New("found no header"))

// unixLines turns CRLF, the CR of old Mac exports, and the CRCRLF that Python's
// csv module leaves on Windows into LF, and drops DOS's end-of-file mark.
func unixLines(text []byte) []byte {
	for _, ending := range []string{"\r\r\n", "\r\n", "\r"} {
		if bytes.Contains(text, []byte(ending)) {
			text = bytes.ReplaceAll(text, []byte(ending), []byte("\n"))
		}
	}
	return bytes.TrimSuffix(text, []byte("\x1a"))
}

func newCSVReader(text []byte, delimiter rune) *csv.Reader {
	r := csv.NewReader(bytes.NewReader(text))
	r.Comma, r.FieldsPerRecord, r.TrimLeadingSpace = delimiter, -1, delimiter != '\t'
	return r
}

// cellsOf splits one line, leaving out the empty cells at its end.
func cellsOf(line []byte, delimiter rune) []string {
	cells, err := newCSVReader(line, delimiter).Read()
	if err != nil {
		cells = strings.Split(string(line), string(delimiter))
	}
	for i := range cells {
		cells[i] = trim(cells[i])
	}
	return trimEmpty(cells, 0)
}

func trim(cell string) string {
	return strings.TrimFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' })
}

// trimEmpty drops empty cells from the end, down to width.
func trimEmpty(cells []string, width int) []string {
	for len(cells) > width && trim(cells[len(cells)-1]) == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

// findHeader returns the first line that names one of keys, or no header.
func findHeader(file string, text []byte, keys []string) (header, error) {
	candidates, end, number := delimiters, 0, 0
	if textfile.Ext(file) == ".csv" {
		candidates = []rune{',', ';', '\t', '|'}
	}
	if m := sepLine.FindSubmatch(text); m != nil {
		candidates, end, number = []rune{rune(m[1][0])}, len(m[0]), 1
	}
	var (
		best  header
		lines []header // those looked at, with the whole line as their one name
	)
	for line := range bytes.Lines(text[end:]) {
		end, number = end+len(line), number+1
		if len(bytes.Trim(line, ",;|\t \n\"")) == 0 {
			continue
		}
		for _, delimiter := range candidates {
			names := cellsOf(line, delimiter)
			if len(names) == 1 && isComment(file, names[0]) {
				continue
			}
			rival := len(names) == 1 && len(best.names) == 1 && best.line < number && names[0] != best.names[0]
			if (rival || len(names) > len(best.names)) && (keys == nil || slices.ContainsFunc(names, func(name string) bool { return named(name, keys) })) {
				best = header{names, delimiter, number, end}
			}
		}
		lines = append(lines, header{names: []string{string(line)}, line: number})
		// A lone "Task" may yet prove to be a title.
		if len(best.names) > 1 || keys == nil || len(lines) > headerReach {
			break
		}
	}
	for _, above := range lines {
		if above.line >= best.line {
			break
		}
		cells := cellsOf([]byte(above.names[0]), best.delimiter)
		if len(cells) >= len(best.names) && cells[0] != "" && !strings.ContainsAny(cells[0], " #:") {
			return header{}, lineOf(file, above.line).errorf("this looks like a row, but line %d below it looks like the header; start the file with its header", best.line)
		}
	}
	return best, nil
}

// findQuestionsHeader is stricter about the lines above, since a question would pass for a title.
func findQuestionsHeader(file string, text []byte, questions []string) (header, error) {
	h, err := findHeader(file, text, questions)
	number := 0
	for line := range bytes.Lines(text[:h.end]) {
		if number++; number < h.line && !sepLine.Match(line) && len(cellsOf(line, h.delimiter)) >= len(h.names) {
			return header{}, nil
		}
	}
	return h, err
}

// isComment reports whether a line of a list is a comment. CSV and TSV files have none.
func isComment(file, line string) bool {
	return strings.HasPrefix(trim(line), "#") && !isDelimitedExt(textfile.Ext(file))
}

// columnNames names the columns that the header leaves empty.
func (h header) columnNames(file string) ([]string, error) {
	names, seen := slices.Clone(h.names), map[string]bool{}
	for i, name := range names {
		if name == "" {
			names[i] = fmt.Sprintf("column_%d", i+1)
		}
		if seen[names[i]] {
			return nil, lineOf(file, h.line).errorf("two columns are called %q; rename or remove one", name)
		}
		seen[names[i]] = true
	}
	return names, nil
}

// A record is the cells of one row, and its first line counted from the header.
type record struct {
	cells []string
	line  int
}

func (h header) readRows(file string, body []byte, emit emitter) error {
	names, err := h.columnNames(file)
	if err != nil {
		return err
	}
	records, err := h.records(file, body)
	if err != nil {
		return err
	}
	for _, rec := range records {
		row := lineOf(file, h.line+rec.line)
		cells := trimEmpty(rec.cells, len(names))
		isHeader := slices.EqualFunc(cells, h.names, func(cell, name string) bool { return trim(cell) == name })
		switch {
		case len(trimEmpty(cells, 0)) == 0, isHeader: // files joined end to end repeat their header
			continue
		case len(names) == 1 && isComment(file, cells[0]):
			continue
		case len(names) == 1 && !isDelimitedExt(textfile.Ext(file)) && strings.Contains(cells[0], " #"):
			return row.errorf("%.80q is not a single name; put comments on lines of their own", cells[0])
		case len(cells) < len(names):
			return row.errorf("the row has %d of the header's %d cells; if the file was cut short, copy it again, or else complete or remove the row", len(cells), len(names))
		case len(cells) > len(names):
			return row.errorf("the row has %d cells but the header has %d; put double quotes around a cell that holds %q", len(cells), len(names), h.delimiter)
		case len(names) == 1 && strings.ContainsAny(cells[0], string(delimiters)):
			return row.errorf("%.60q looks like several cells, but the header has one; complete the header, or give the table as JSONL", cells[0])
		}
		row.JSON, row.Delimiter = object(names, cells), h.delimiter
		if !emit(row, nil) {
			break
		}
	}
	return nil
}

// records splits the text below the header.
func (h header) records(file string, body []byte) ([]record, error) {
	var records []record
	r := newCSVReader(body, h.delimiter)
	for {
		start := r.InputOffset()
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			return records, nil
		}
		if parseErr, ok := errors.AsType[*csv.ParseError](err); ok {
			if h.delimiter == '\t' && !h.endsInOpenQuote(body[start:]) {
				return unquotedRecords(body), nil
			}
			if errors.Is(err, csv.ErrBareQuote) {
				if quoted := h.quoteCells(body); !bytes.Equal(quoted, body) {
					return h.records(file, quoted)
				}
			}
			return nil, lineOf(file, h.line+parseErr.StartLine).errorf(
				`a double quote is stray or never closed; if the file was cut short, copy it again, or else quote the cell and write each " in it as ""`)
		}
		line, _ := r.FieldPos(0)
		if h.swallowsRows(body[start:r.InputOffset()]) {
			return nil, lineOf(file, h.line+line).errorf("a quoted cell runs over lines that look like rows of their own; close its quote on this line, or give the table as JSONL")
		}
		records = append(records, record{cells, line})
	}
}

// quoteCells quotes each bare cell that has quotes inside it, which people and some spreadsheets leave as they are.
// A lone quote at the end stays an error, since it may close a quoted cell that lost its start or was split.
func (h header) quoteCells(body []byte) []byte {
	rest := `[^\n` + regexp.QuoteMeta(string(h.delimiter)) + `]`
	cell := regexp.MustCompile(`[\pZ\t]*"(?:[^"]|"")*"?` + rest + `*|` + rest + `+`)
	return cell.ReplaceAllFunc(body, func(raw []byte) []byte {
		text := bytes.TrimLeftFunc(raw, unicode.IsSpace)
		if n := bytes.Count(text, []byte(`"`)); n == 0 || text[0] == '"' || (n%2 == 1 && text[len(text)-1] == '"') {
			return raw
		}
		return fmt.Appendf(nil, `"%s"`, bytes.ReplaceAll(text, []byte(`"`), []byte(`""`)))
	})
}

// endsInOpenQuote tells a TSV that was cut inside a quoted cell from one that does not quote.
func (h header) endsInOpenQuote(rest []byte) bool {
	return bytes.Count(rest, []byte(`"`))%2 == 1 && !bytes.HasSuffix(rest, []byte("\n")) &&
		(rest[0] == '"' || bytes.Contains(rest, []byte{byte(h.delimiter), '"'}))
}

// unquotedRecords reads TSV as most programs write it, with quotes as ordinary text.
func unquotedRecords(body []byte) []record {
	var records []record
	for line := range strings.Lines(string(body)) {
		records = append(records, record{strings.Split(strings.TrimSuffix(line, "\n"), "\t"), len(records) + 1})
	}
	return records
}

// swallowsRows spots two stray quotes that happen to pair up, hiding the rows between them.
func (h header) swallowsRows(raw []byte) bool {
	raw = bytes.Trim(raw, "\n")
	if !bytes.Contains(raw, []byte("\n")) || len(h.names) < 2 {
		return false
	}
	for line := range bytes.Lines(raw) {
		first, _, _ := bytes.Cut(line, []byte{byte(h.delimiter)})
		if bytes.Count(line, []byte{byte(h.delimiter)}) != len(h.names)-1 || bytes.ContainsRune(first, ' ') {
			return false
		}
	}
	return true
}

// readNames reads one name a line. Anything that could be a second column is
// refused: taken as part of the name, it would make the name match nothing.
func readNames(file string, text []byte, emit emitter) error {
	number := 0
	for line := range strings.Lines(string(text)) {
		number++
		row, name := lineOf(file, number), trim(line)
		if name == "" || isComment(file, name) {
			continue
		}
		if len(name) > 2 && strings.ContainsRune(`"'`, rune(name[0])) && name[len(name)-1] == name[0] {
			name = name[1 : len(name)-1]
		}
		if strings.ContainsAny(name, `,;|"`) || strings.ContainsFunc(name, unicode.IsSpace) {
			return row.errorf("%w, and %.80q is not a single name; write one name a line, with # before a comment", ErrNoHeader, name)
		}
		row.JSON = object([]string{KeyColumn}, []string{name})
		if !emit(row, nil) {
			break
		}
	}
	return nil
}
