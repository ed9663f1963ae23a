package term

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"
)

const (
	columnGap = "  "
	// narrowestText is the least width that a column of text is narrowed to.
	narrowestText = 24
)

// A Table is rows under a header. Its text is escaped only when it is written.
type Table struct {
	Title  string
	Header []string
	// Numeric is true for each column that holds figures.
	Numeric []bool
	Rows    [][]string
	Notes   []string
	// Missing fills the cells that a call of Add leaves out.
	Missing string
}

// NewTable makes a table of two columns or more. A column of figures has ">" before its name.
func NewTable(columns ...string) *Table {
	t := &Table{}
	for _, column := range columns {
		name, numeric := strings.CutPrefix(column, ">")
		t.Header, t.Numeric = append(t.Header, name), append(t.Numeric, numeric)
	}
	return t
}

// Add appends a row. An int or int64 is formatted by Count.
func (t *Table) Add(cells ...any) {
	row := slices.Repeat([]string{t.Missing}, len(t.Header))
	for i, cell := range cells {
		switch n := cell.(type) {
		case int:
			cell = Count(n)
		case int64:
			cell = Count(n)
		}
		row[i] = fmt.Sprint(cell)
	}
	t.Rows = append(t.Rows, row)
}

// Text lays the table out for w, with indent before each line but the title. The rows are
// made to fit only on a terminal, and the notes are always wrapped. Nothing is ever cut.
func (t *Table) Text(w io.Writer, indent string) string { return t.fitted(width(w), indent) }

// TextWithin is like Text, but fits the rows into at most that many columns even if w is not a terminal.
func (t *Table) TextWithin(w io.Writer, indent string, most int) string {
	return t.fitted(min(width(w), most), indent)
}

// Fits reports whether TextWithin can keep all the columns side by side.
func (t *Table) Fits(w io.Writer, indent string, most int) bool {
	rows, widths := t.cells(Line)
	return len(t.fit(rows, widths, min(width(w), most)-len(indent))) <= 1
}

func (t *Table) fitted(room int, indent string) string {
	var b strings.Builder
	if t.Title != "" {
		b.WriteString(t.Title + "\n")
	}
	rows, widths := t.cells(Line)
	for n, columns := range t.fit(rows, widths, room-len(indent)) {
		if n > 0 {
			b.WriteString("\n")
		}
		for _, row := range rows {
			left := slices.Clone(row)
			for more := true; more; more = slices.ContainsFunc(columns, func(i int) bool { return left[i] != "" }) {
				parts := make([]string, len(columns))
				for at, i := range columns {
					parts[at], left[i] = firstLine(left[i], widths[i])
					parts[at] = t.pad(parts[at], i, widths[i])
				}
				b.WriteString(strings.TrimRight(indent+strings.Join(parts, columnGap), " ") + "\n")
			}
		}
	}
	for _, note := range t.Notes {
		b.WriteString(wrap(min(room, Columns), indent, indent, Line(note)))
	}
	return b.String()
}

// fit narrows the columns of text, from the right. Columns that still do not fit go into further
// blocks, each of which repeats the first column. It changes widths, and returns the columns of each block.
func (t *Table) fit(rows [][]string, widths []int, room int) (blocks [][]int) {
	excess := len(columnGap)*(len(widths)-1) - room
	for _, w := range widths {
		excess += w
	}
	for i := range slices.Backward(widths) {
		if excess <= 0 || t.Numeric[i] {
			continue
		}
		narrowest := narrowestText
		for _, row := range rows {
			narrowest = max(narrowest, longestWord(row[i]))
		}
		if cut := min(excess, widths[i]-narrowest); cut > 0 {
			widths[i], excess = widths[i]-cut, excess-cut
		}
	}
	used := 0
	for i := 1; i < len(widths); i++ {
		if i == 1 || used+len(columnGap)+widths[i] > room {
			blocks, used = append(blocks, []int{0}), widths[0]
		}
		blocks[len(blocks)-1] = append(blocks[len(blocks)-1], i)
		used += len(columnGap) + widths[i]
	}
	return blocks
}

// Markdown writes the table for a README or a pull request.
func (t *Table) Markdown() string {
	var table, notes strings.Builder
	rows, widths := t.cells(Markdown)
	for n, row := range rows {
		rule := slices.Repeat([]string{"---"}, len(row))
		for i := range row {
			if t.Numeric[i] || i < len(row)-1 {
				row[i] = t.pad(row[i], i, widths[i])
			}
			if t.Numeric[i] {
				rule[i] += ":"
			}
		}
		table.WriteString("| " + strings.Join(row, " | ") + " |\n")
		if n == 0 {
			table.WriteString("|" + strings.Join(rule, "|") + "|\n")
		}
	}
	for _, note := range t.Notes {
		notes.WriteString("- " + Markdown(note) + "\n")
	}
	parts := []string{table.String(), notes.String()}
	if t.Title != "" {
		parts = slices.Insert(parts, 0, "### "+t.Title+"\n")
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n")
}

// cells returns the header and the rows, escaped, or nothing if there are no rows.
func (t *Table) cells(escape func(string) string) (rows [][]string, widths []int) {
	if len(t.Rows) == 0 {
		return nil, nil
	}
	widths = make([]int, len(t.Header))
	for _, row := range slices.Concat([][]string{t.Header}, t.Rows) {
		row = slices.Clone(row)
		for i := range row {
			row[i] = escape(row[i])
			widths[i] = max(widths[i], runewidth.StringWidth(row[i]))
		}
		rows = append(rows, row)
	}
	return rows, widths
}

func (t *Table) pad(cell string, column, width int) string {
	if t.Numeric[column] {
		return runewidth.FillLeft(cell, width)
	}
	return runewidth.FillRight(cell, width)
}
