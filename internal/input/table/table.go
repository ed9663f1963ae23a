// Package table reads rows from CSV, TSV, JSON, JSONL and Parquet files, and
// from plain lists of names, and gives each row as a JSON object.
//
// Where a file can be understood in two ways it is refused, not guessed at.
package table

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/base/textfile"
)

// KeyColumn holds a name that stood in no column: an entry of a plain list, or
// the key of a row in a JSON object.
const KeyColumn = "_key"

// Options say what the caller is after.
type Options struct {
	// Columns are the top-level columns wanted, compared by Fold; nil means all.
	// It saves work on Parquet. Rows may still hold other columns.
	Columns []string
	// Keys are the columns of which the table should have one, compared by Fold.
	// They tell a header from a title above it, and from a list with no header.
	// Without them, the first line is the header.
	Keys []string
	// Questions are the columns of which one will do in a table that has none of Keys, as in
	// a published benchmark. With them, a table of multiple-choice questions needs no header.
	Questions []string
	// Answers are columns that show a JSON object to be one task, even if its question is missing.
	Answers []string
	// Sparse names the fields, at any depth, within which a Parquet struct's null members
	// are left out. Arrow gives every object of a column the keys of all the others.
	Sparse []string
	// Groups, unless it is 0, is how many row groups of a Parquet file to read, from FirstGroup on.
	FirstGroup, Groups int
}

// A Row is one record of a table.
type Row struct {
	// JSON is an object, which the caller may keep. Cells of CSV and TSV files are
	// strings, as typed. Numbers may be Python's NaN and Infinity.
	JSON []byte
	File string
	// Number counts from 1: lines in a text file, rows in JSON arrays and Parquet.
	Number int
	// Delimiter separates the cells in a CSV or TSV file, and is 0 for other rows.
	Delimiter rune

	isLine bool
}

// Place names the row for a message, as "test.csv:12" or "test.parquet, row 12".
func (r Row) Place() string {
	switch {
	case r.Number == 0:
		return r.File
	case r.isLine:
		return fmt.Sprintf("%s:%d", r.File, r.Number)
	}
	return fmt.Sprintf("%s, row %d", r.File, r.Number)
}

func (r Row) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", r.Place(), fmt.Errorf(format, args...))
}

func lineOf(file string, number int) Row { return Row{File: file, Number: number, isLine: true} }

// ErrOtherShape is in the chain of an error about files that may be whole, but are not one table of tasks.
var ErrOtherShape = errors.New("not one table of tasks")

// OtherShape puts ErrOtherShape in the chain of err, and leaves its message as it is.
func OtherShape(err error) error { return otherShape{err} }

type otherShape struct{ error }

func (e otherShape) Unwrap() []error { return []error{e.error, ErrOtherShape} }

// An emitter takes a row, or a fault that is confined to it, and reports whether to go on.
type emitter func(Row, error) bool

// Read yields the rows at path: a file, a folder of shards, or a glob. JSONL and
// Parquet are streamed. Errors name their place. A caller that goes on after an
// error gets the next line of a JSONL file, or else the next file.
func Read(path string, opts Options) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		files, err := Files(path)
		if err != nil {
			yield(Row{File: path}, err)
			return
		}
		more := true
		emit := func(row Row, err error) bool {
			more = yield(row, err)
			return more
		}
		for _, file := range files {
			if err := readFile(file, opts, emit); err != nil && more {
				emit(Row{File: file}, err)
			}
			if !more {
				return
			}
		}
	}
}

func readFile(file string, opts Options, emit emitter) error {
	text, err := textfile.Open(file)
	if err != nil {
		return fileError(file, err)
	}
	defer text.Close()
	head, err := text.Peek(4096)
	if err != nil {
		return fileError(file, err)
	}
	ext := textfile.Ext(file)
	start := bytes.TrimSpace(head)
	startsWith := func(prefix string) bool { return bytes.HasPrefix(start, []byte(prefix)) }
	switch {
	case ext == ".parquet", startsWith("PAR1\x15"):
		return readParquet(file, opts, emit)
	case startsWith("PK\x03\x04"), startsWith("\xd0\xcf\x11\xe0"):
		return fmt.Errorf("%s: this is a workbook or a ZIP archive; save the table as CSV", file)
	case startsWith("<"):
		return fmt.Errorf("%s: this is a web page or XML, not a table; download the raw file", file)
	case ext == ".yaml", ext == ".yml", ext == ".toml":
		return fmt.Errorf("%s: not a table; give a CSV, TSV, JSON, JSONL or Parquet file, or a list of names", file)
	case ext == ".json", isLinesExt(ext), startsWith("{"), startsWith("[") && !isDelimitedExt(ext):
		return readJSON(file, text, opts, emit)
	}
	return readDelimited(file, opts, emit)
}

func isLinesExt(ext string) bool     { return ext == ".jsonl" || ext == ".ndjson" }
func isDelimitedExt(ext string) bool { return ext == ".csv" || ext == ".tsv" }

// fileError puts the file's name before err, once.
func fileError(file string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == file {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", file, err)
}

// Fold reduces a column's name to its lower-case letters and digits, so that
// "Task Name", "taskName" and "task_name" are one.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

func named(name string, among []string) bool {
	name = Fold(name)
	return slices.ContainsFunc(among, func(other string) bool { return Fold(other) == name })
}

// checkText refuses bytes that are not text. The place is that of text's first line.
func checkText(text []byte, place Row) error {
	if utf8.Valid(text) && bytes.IndexByte(text, 0) < 0 {
		return nil
	}
	for line := range bytes.Lines(text) {
		if bytes.IndexByte(line, 0) >= 0 {
			return place.errorf("contains NUL bytes, so the file is damaged or is not text; export it again as UTF-8")
		}
		if !utf8.Valid(line) {
			break
		}
		place.Number++
	}
	return place.errorf("the text is not UTF-8; save the file as UTF-8 (in Excel, \"CSV UTF-8\")")
}

// object builds a JSON object of strings.
func object(names, cells []string) []byte {
	out := []byte{'{'}
	for i, name := range names {
		if i > 0 {
			out = append(out, ',')
		}
		out = pyjson.AppendQuote(append(pyjson.AppendQuote(out, name), ':'), cells[i])
	}
	return append(out, '}')
}
