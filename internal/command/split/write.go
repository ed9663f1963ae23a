package split

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/input/table"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

// ErrExists is wrapped by the error for a file that Write would replace.
var ErrExists = errors.New("already exists")

// Write saves each split as a catalog in dir: CSV or TSV if the source is, and
// else JSONL. Unless overwrite is set, it replaces nothing.
func (p *Plan) Write(dir string, overwrite bool) error {
	rows, ext, err := p.rows()
	if err != nil {
		return err
	}
	for i := range p.Splits {
		s := &p.Splits[i]
		s.Path = filepath.Join(dir, s.Name+ext)
		if err := p.checkTarget(s.Path, overwrite); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	// The files are checked before any is put in place: splits from two runs would leak into each other.
	draft, err := os.MkdirTemp(dir, ".split-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	for _, s := range p.Splits {
		if err := p.writeSplit(s, filepath.Join(draft, s.Name+ext), rows); err != nil {
			return err
		}
	}
	for _, s := range p.Splits {
		if err := os.Rename(filepath.Join(draft, s.Name+ext), s.Path); err != nil {
			return err
		}
	}
	p.warnOfLeftovers(dir)
	return nil
}

func (p *Plan) checkTarget(path string, overwrite bool) error {
	target, err := os.Stat(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	sources, _ := table.Files(p.catalog.Source.Path) // a Harbor folder has none
	for _, file := range sources {
		if source, err := os.Stat(file); err == nil && os.SameFile(source, target) {
			return fmt.Errorf("%s is the catalog being split; write to another folder", path)
		}
	}
	if !overwrite || target.IsDir() {
		return fmt.Errorf("%s %w", path, ErrExists)
	}
	return nil
}

// warnOfLeftovers names the files in dir that look like splits but are not part of this division.
func (p *Plan) warnOfLeftovers(dir string) {
	for _, name := range []string{tasks.Train, "eval", "test"} {
		for _, ext := range []string{".csv", ".tsv", ".jsonl"} {
			path := filepath.Join(dir, name+ext)
			if _, err := os.Stat(path); err == nil && !slices.ContainsFunc(p.Splits, func(s Split) bool { return s.Path == path }) {
				p.Warnings = append(p.Warnings, path+" is not from this run and may overlap the new splits")
			}
		}
	}
}

// rows returns each task's row as a JSON object, by Task.Row, and the extension that suits them.
func (p *Plan) rows() (rows []string, ext string, err error) {
	source := p.catalog.Source
	delimiters := map[rune]bool{}
	if p.catalog.HarborDir != "" {
		rows, err = harborRows(p.catalog)
		return rows, ".jsonl", err
	}
	for row, err := range table.Read(source.Path, table.Options{Keys: source.NameColumns(), Questions: table.QuestionColumns(source.Fields.Name, source.Fields.Question)}) {
		if err != nil {
			return nil, "", err
		}
		rows, delimiters[row.Delimiter] = append(rows, string(row.JSON)), true
	}
	if len(rows) != p.Tasks {
		return nil, "", fmt.Errorf("%s changed while it was being read; try again", source.Path)
	}
	header, _ := cells(rows[0])
	isFlat := !delimiters[0] && !slices.ContainsFunc(rows, func(row string) bool {
		names, _ := cells(row)
		return !slices.Equal(names, header)
	})
	switch {
	case !isFlat:
		return rows, ".jsonl", nil
	case delimiters['\t']:
		return rows, ".tsv", nil
	}
	return rows, ".csv", nil
}

func cells(row string) (names, values []string) {
	for name, value := range pyjson.Members(row) {
		names, values = append(names, name), append(values, jsonval.Value(value).Text())
	}
	return names, values
}

func (p *Plan) writeSplit(s Split, path string, rows []string) error {
	var content bytes.Buffer
	cellWriter := csv.NewWriter(&content)
	if filepath.Ext(path) == ".tsv" {
		cellWriter.Comma = '\t'
	}
	var records [][]string
	for _, index := range s.indices {
		row := rows[p.catalog.Tasks[index].Row]
		if filepath.Ext(path) == ".jsonl" {
			line, err := jsonLine(row)
			if err != nil {
				return err
			}
			content.WriteString(line + "\n")
			continue
		}
		names, values := cells(row)
		if records == nil {
			records = append(records, names)
		}
		records = append(records, values)
	}
	if err := cmp.Or(cellWriter.WriteAll(records), os.WriteFile(path, content.Bytes(), 0o644)); err != nil {
		return err
	}
	return p.checkWritten(s, path)
}

// checkWritten reads a split back as `run` will, with the settings that the source was read with.
func (p *Plan) checkWritten(s Split, path string) error {
	source := tasks.Source{Path: path}
	if p.catalog.HarborDir == "" {
		source.Fields = p.catalog.Source.Fields
		if source.Fields.Name == table.KeyColumn {
			source.Fields.Name = ""
		}
	}
	source.BackingDataset = p.catalog.Source.BackingDataset
	written, err := tasks.Read(s.Name, source)
	if err != nil {
		return err
	}
	if !slices.EqualFunc(written.Tasks, s.indices, func(task tasks.Task, index int) bool {
		original := p.catalog.Tasks[index]
		return task.Name == original.Name && slices.Equal(task.BackingDatasets, original.BackingDatasets)
	}) {
		return fmt.Errorf("the %s split gives other tasks when it is read back; name the columns of task names and backing datasets", s.Name)
	}
	return nil
}
