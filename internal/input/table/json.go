package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/base/textfile"
)

// wrappers are the keys under which an object may hold its list of rows.
var wrappers = []string{"tasks", "task_names", "task_ids", "instances", "instance_ids", "data", "rows", "items", "records", "examples"}

// readJSON goes by content, since `datasets` writes JSONL into files named .json.
func readJSON(file string, text *textfile.Reader, opts Options, emit emitter) error {
	number := 0
	next := func() (Row, error) {
		for {
			line, err := text.ReadLine(textfile.MaxRecord)
			number++
			row := lineOf(file, number)
			// Files joined end to end have byte-order marks in the middle.
			row.JSON = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
			if err != nil || len(row.JSON) > 0 {
				return row, err
			}
		}
	}
	var pending []Row
	row, err := next()
	if err == nil {
		first := row
		pending = append(pending, first)
		row, err = next()
		isLines := isLinesExt(textfile.Ext(file)) && string(first.JSON) != "{" ||
			!errors.Is(err, io.EOF) && pyjson.Validate(string(first.JSON)) == nil
		if first.JSON[0] == '[' || !isLines {
			return readDocument(file, opts, emit)
		}
	}
	if len(pending) > 0 && !emit(checkedLine(pending[0])) {
		return nil
	}
	for ; err == nil; row, err = next() {
		if !emit(checkedLine(row)) {
			return nil
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return row.errorf("%w", err)
}

func checkedLine(row Row) (Row, error) {
	if err := checkJSON(row.JSON, row); err != nil {
		row.JSON = nil
		return row, err
	}
	return asObject(row)
}

func checkJSON(text []byte, place Row) error {
	if fault, invalid := errors.AsType[*pyjson.SyntaxError](pyjson.Validate(string(text))); invalid {
		if fault.Truncated {
			return place.errorf("the JSON stops in the middle of a value; if the file was cut short, copy it again")
		}
		line := max(place.Number, 1) + bytes.Count(text[:min(fault.Offset, len(text))], []byte("\n"))
		return lineOf(place.File, line).errorf("not valid JSON (%w); fix it, or export the file again", fault)
	}
	return checkText(text, lineOf(place.File, max(place.Number, 1)))
}

// asObject wraps a bare name, and refuses what is neither that nor an object.
func asObject(row Row) (Row, error) {
	switch c := row.JSON[0]; {
	case c == '{':
		return row, nil
	case c == '"', c == '-', '0' <= c && c <= '9':
		row.JSON = fmt.Appendf(nil, `{%q:%s}`, KeyColumn, row.JSON)
		return row, nil
	}
	err := row.errorf("a row must be an object or a name, not %.40q", row.JSON)
	row.JSON = nil
	return row, err
}

func readDocument(file string, opts Options, emit emitter) error {
	text, err := textfile.ReadFile(file, textfile.MaxRecord)
	if err != nil {
		return fileError(file, err)
	}
	if err := checkJSON(text, Row{File: file}); err != nil {
		return err
	}
	rows, err := documentRows(string(bytes.TrimSpace(text)), opts)
	if err != nil {
		return fileError(file, err)
	}
	for i, text := range rows {
		if !emit(asObject(Row{JSON: []byte(text), File: file, Number: i + 1})) {
			break
		}
	}
	return nil
}

func documentRows(doc string, opts Options) ([]string, error) {
	if pyjson.KindOf(doc) == pyjson.Array {
		return slices.Collect(pyjson.Elements(doc)), nil
	}
	if pyjson.KindOf(doc) != pyjson.Object {
		return []string{doc}, nil
	}
	var (
		lists, keyed, groups []string
		list                 string
		allObjects           = true
		asks, nests          bool
	)
	for key, value := range pyjson.Members(doc) {
		allObjects = allObjects && pyjson.KindOf(value) == pyjson.Object
		if pyjson.KindOf(value) == pyjson.Array {
			lists, list = append(lists, key), value
		}
		if pyjson.KindOf(value) == pyjson.Object && (named(key, wrappers) || named(key, splitNames)) {
			groups = append(groups, key)
		}
		nests = nests || pyjson.KindOf(value) == pyjson.Object || named(key, wrappers) || named(key, splitNames)
		isText := pyjson.KindOf(value) == pyjson.String || pyjson.KindOf(value) == pyjson.Null
		asks = asks || (isText && (named(key, opts.Questions) || named(key, opts.Answers)))
		if named(key, opts.Keys) || (named(key, opts.Questions) && jsonval.Value(value).Get("0") != "") {
			keyed = append(keyed, key)
		}
	}
	switch {
	case len(lists) == 1 && len(groups) == 0 && slices.Contains(wrappers, lists[0]):
		return documentRows(list, opts)
	case opts.Keys == nil && !allObjects, asks && !nests: // One file for each question is how MATH is published.
		return []string{doc}, nil
	case len(keyed) > 0:
		return nil, fmt.Errorf(`the file is one object with the key %q, not a list of rows; write [{…}, {…}] (in pandas, orient="records")`, keyed[0])
	case len(lists)+len(groups) > 0:
		return nil, fmt.Errorf("cannot tell whether the keys %.80q name rows or lists of rows; save the one list that you mean, as [{…}, {…}]", strings.Join(append(lists, groups...), ", "))
	}
	var rows []string
	for key, value := range pyjson.Members(doc) {
		members := `,"value":` + value + "}"
		if pyjson.KindOf(value) == pyjson.Object {
			if members = strings.TrimSpace(value[1:]); members != "}" {
				members = "," + members
			}
		}
		rows = append(rows, fmt.Sprintf(`{%q:%s%s`, KeyColumn, pyjson.Quote(key), members))
	}
	return rows, nil
}
