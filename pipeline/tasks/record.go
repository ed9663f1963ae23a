package tasks

import (
	"strings"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/base/taskname"
	"github.com/rollsift/rollsift/internal/input/table"
)

// A record is a table's row, or a task.toml, before its columns are understood.
type record struct {
	cells       []cell // the top-level columns, then those under metadata
	place, file string

	// Only a Harbor task has these.
	folder, instruction, solution string
}

type cell struct {
	name, folded string
	value        jsonval.Value
	nested       bool // under metadata
}

func newRecord(object []byte, place string) record {
	rec := record{place: place, cells: cellsOf(jsonval.Value(object))}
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

// cellsOf returns the members of an object, or of one kept as JSON text in a
// string. Of two equal keys the last comes first, since Python would take that
// one. The other stays, as it may name a backing dataset too.
func cellsOf(object jsonval.Value) []cell {
	if object = object.Unwrap(); object.Kind() != pyjson.Object {
		return nil
	}
	cells, first := make([]cell, 0, 8), map[string]int{}
	for key, value := range pyjson.Members(string(object)) {
		c := cell{name: key, folded: table.Fold(key), value: jsonval.Value(value)}
		if i, repeated := first[key]; repeated {
			c, cells[i] = cells[i], c
		} else {
			first[key] = len(cells)
		}
		cells = append(cells, c)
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
			if inner := parent.value.Unwrap(); inner.Kind() != pyjson.Array {
				alike = append(alike, lookup(cellsOf(inner), rest)...)
			} else if value := inner.Path(rest); value != "" {
				alike = append(alike, cell{name: path, value: value})
			}
		}
	}
	return alike
}

func (r record) columnNames() []string {
	names := make([]string, len(r.cells))
	for i, c := range r.cells {
		names[i] = c.name
	}
	return names
}

// text gives a value as it was typed, so that 007 and 1e3 stay what they are.
func text(value jsonval.Value) string {
	if value.IsNull() || value == "NaN" {
		return ""
	}
	if value.Kind() != pyjson.String {
		return strings.Clone(string(value))
	}
	s := value.Text()
	if len(s) > 3 && strings.HasPrefix(s, `="`) && strings.HasSuffix(s, `"`) { // keeps a spreadsheet from making 007 a number
		s = s[2 : len(s)-1]
	}
	return taskname.Trim(s)
}

func firstText(cells []cell) string {
	for _, c := range cells {
		if s := text(c.value); s != "" {
			return s
		}
	}
	return ""
}
