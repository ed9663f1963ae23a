package tasks

import (
	"cmp"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/rollsift/rollsift/internal/table"
)

// A record is a table's row, or a task.toml, before its columns are understood.
type record struct {
	cells []cell // the top-level columns, then those under metadata
	place string

	// Only a Harbor task has these.
	folder, instruction string
}

type cell struct {
	name, folded string
	value        gjson.Result
	nested       bool // under metadata
}

func newRecord(object []byte, place string) record {
	rec := record{place: place, cells: cellsOf(gjson.ParseBytes(object))}
	for _, parent := range rec.cells {
		if parent.folded == "metadata" {
			for _, c := range cellsOf(parent.value) {
				c.name, c.nested = parent.name+"."+c.name, true
				rec.cells = append(rec.cells, c)
			}
		}
	}
	return rec
}

// cellsOf returns the members of an object, or of one kept as JSON text in a string.
func cellsOf(object gjson.Result) []cell {
	if object.Type == gjson.String && strings.HasPrefix(object.Str, "{") && gjson.Valid(object.Str) {
		object = gjson.Parse(object.Str)
	}
	if !object.IsObject() {
		return nil
	}
	cells := make([]cell, 0, 8)
	for key, value := range object.ForEach {
		cells = append(cells, cell{name: key.Str, folded: table.Fold(key.Str), value: value})
	}
	return cells
}

// get returns the cells at a column or dotted path that the user named. There
// is more than one only if the record repeats the column.
func (r record) get(path string) []cell {
	var top []cell
	for _, c := range r.cells {
		if !c.nested {
			top = append(top, c)
		}
	}
	return lookup(top, path)
}

func lookup(cells []cell, path string) []cell {
	var exact, alike []cell
	folded := table.Fold(path)
	for _, c := range cells {
		if c.name == path {
			exact = append(exact, c)
		} else if c.folded == folded && folded != "" {
			alike = append(alike, c)
		}
	}
	if exact != nil {
		return exact
	}
	if first, rest, dotted := strings.Cut(path, "."); dotted && alike == nil {
		for _, parent := range lookup(cells, first) {
			if !parent.value.IsArray() {
				alike = append(alike, lookup(cellsOf(parent.value), rest)...)
			} else if value := parent.value.Get(rest); value.Exists() {
				alike = append(alike, cell{name: path, value: value})
			}
		}
	}
	return alike
}

// topColumns returns the top-level columns in which path may be found.
func topColumns(path string) []string {
	first, _, _ := strings.Cut(path, ".")
	return []string{path, first}
}

func (r record) columnNames() []string {
	names := make([]string, len(r.cells))
	for i, c := range r.cells {
		names[i] = c.name
	}
	return names
}

// text gives a value as it was typed, so that 007 and 1e3 stay what they are.
func text(value gjson.Result) string {
	switch {
	case len(value.Str) > 3 && strings.HasPrefix(value.Str, `="`) && strings.HasSuffix(value.Str, `"`): // keeps a spreadsheet from making 007 a number
		return trim(value.Str[2 : len(value.Str)-1])
	case value.Type == gjson.String:
		return trim(value.Str)
	case value.Type == gjson.Null, value.Raw == "NaN":
		return ""
	}
	return value.Raw
}

func firstText(cells []cell) string {
	for _, c := range cells {
		if s := text(c.value); s != "" {
			return s
		}
	}
	return ""
}

// question is the first cell's text, or what the user says in it if it is a list of messages.
func question(cells []cell) string {
	if len(cells) == 0 || !cells[0].value.IsArray() {
		return firstText(cells)
	}
	var said []string
	for _, content := range cells[0].value.Get(`#(role=="user")#.content`).ForEach {
		said = append(said, text(content))
	}
	return cmp.Or(strings.Join(said, "\n\n"), firstText(cells))
}

// trim removes space and the invisible characters that come along with pasted text.
func trim(s string) string {
	return strings.TrimFunc(s, func(r rune) bool { return unicode.IsSpace(r) || r > unicode.MaxASCII && unicode.Is(unicode.Cf, r) })
}
