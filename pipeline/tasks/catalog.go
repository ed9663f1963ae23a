// Package tasks reads catalogs, the lists of each split's tasks, and holds the
// one rule for what is held out.
//
// It fails closed: a catalog that is missing, empty, partly read or open to two
// readings is an error, since a task that is overlooked would leak unseen.
package tasks

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/input/table"
)

// None, as a Source's BackingDataset, says that its tasks are built on no dataset.
const None = "none"

// A Source says where a split's catalog is and how to read it.
type Source struct {
	Path           string `yaml:"path" json:"path" doc:"The split's task list. It can be a Harbor folder, a table (CSV, TSV, JSON, JSONL or Parquet), a folder or glob of such tables, or a text file of names."`
	Fields         Fields `yaml:"fields" json:"fields,omitzero" doc:"The columns to read, if they do not have the usual names."`
	BackingDataset string `yaml:"backing_dataset" json:"backing_dataset,omitempty" doc:"A backing dataset to assign to every task. Write none if the tasks have no backing dataset and should be matched only by name and text."`
	Sort           bool   `yaml:"sort" json:"sort,omitempty" doc:"In index files, number the tasks in the order of their names, as Harbor does, instead of by row."`
}

// Fields name a catalog's columns. A dotted path reaches into a nested column
// or a task.toml. A field left empty is found by its usual names.
type Fields struct {
	Name           string `yaml:"name" json:"name,omitempty" doc:"The column of task names."`
	BackingDataset string `yaml:"backing_dataset" json:"backing_dataset,omitempty" doc:"The column of backing datasets. Each task can have one, or a list."`
	Question       string `yaml:"question" json:"question,omitempty" doc:"The column of questions."`
	Answer         string `yaml:"answer" json:"answer,omitempty" doc:"The column of answers."`
	Solution       string `yaml:"solution" json:"solution,omitempty" doc:"The column of reference solutions or patches."`
	Files          string `yaml:"files" json:"files,omitempty" doc:"The column that names each task's input files."`
	FileHashes     string `yaml:"file_hashes" json:"file_hashes,omitempty" doc:"The column of input file hashes. Each cell is a list in the order of the files, or a mapping from file name to hash."`
}

// A Task is one problem in a catalog.
type Task struct {
	Name string
	// HarborName is the name in a task.toml, by which Harbor's trials know the task.
	HarborName string
	// OtherNames are those in the row's other columns of names.
	OtherNames []string `json:",omitempty"`
	// Unnamed is true if the catalog has no names, so that Name only gives a file and a row, as in test.jsonl#0.
	Unnamed bool `json:",omitempty"`
	// BackingDatasets are spelled as Normalize gives them.
	BackingDatasets  []string
	Question, Answer string
	// Solution is the reference solution or patch, if the catalog has one apart from the answer.
	Solution string `json:",omitempty"`
	// Choices are those of a multiple-choice question.
	Choices []string `json:",omitempty"`
	Files   []string
	// FileHashes are those that the catalog states. See also Catalog.FileHashes.
	FileHashes []FileHash
	// Row is the task's position in its source, from 0. It is its index too, unless the source is sorted.
	Row int

	place, file string
}

// A FileHash identifies the content of an input file.
type FileHash struct {
	Name string // may be empty
	Hash string // in lower case, without a prefix such as "sha256:"
}

// A Catalog is a split's tasks. It is safe for concurrent use, and must not be changed.
type Catalog struct {
	Name   string
	Source Source
	// Tasks are in index order.
	Tasks []Task
	// Hash is a SHA-256 of the tasks as read, the same however the file was saved.
	Hash string
	// HarborDir holds the tasks' folders. It is empty for a table.
	HarborDir string
}

// Read reads the catalog of the split called name, which may be empty.
func Read(name string, source Source) (*Catalog, error) {
	c := &Catalog{Name: name, Source: source}
	err := c.read(newColumns(source))
	switch {
	case err == nil:
		return c, nil
	case errors.Is(err, table.ErrNoHeader):
		err = fmt.Errorf("%w; add a header line such as task_name,backing_dataset, or name a column in fields.name or fields.question", err)
	case errors.Is(err, fs.ErrNotExist):
		err = fmt.Errorf("%w; check the path", err)
	}
	return nil, c.blame(err)
}

// blame puts the split's name, if it has one, before err.
func (c *Catalog) blame(err error) error {
	if c.Name == "" || err == nil {
		return err
	}
	return fmt.Errorf("split %q: %w", c.Name, err)
}

func (c *Catalog) read(columns *columns) (err error) {
	if c.Source.Path == "" {
		return errors.New("no path is given for its catalog")
	}
	if c.HasNoDatasets() && c.Source.Fields.BackingDataset != "" {
		return errors.New("backing_dataset: none contradicts fields.backing_dataset; remove one")
	}
	if c.HarborDir, err = harborDir(c.Source.Path); err != nil {
		return err
	}
	for rec, err := range c.records(columns.wanted()) {
		if err != nil {
			return err
		}
		task, err := columns.task(rec)
		if err != nil {
			return fmt.Errorf("%s: %w", rec.place, err)
		}
		task.Row, task.place, task.file = len(c.Tasks), rec.place, rec.file
		c.Tasks = append(c.Tasks, task)
	}
	if len(c.Tasks) == 0 {
		return fmt.Errorf("%s lists no tasks; check that it is the right file and was copied whole", c.Source.Path)
	}
	if err := c.checkShards(); err != nil {
		return err
	}
	if err := columns.checkFound(c.hasColumn); err != nil {
		return fmt.Errorf("%s: %w", c.Source.Path, err)
	}
	if err := c.settleNames(columns.nameColumn); err != nil {
		return err
	}
	if c.Source.Sort {
		slices.SortFunc(c.Tasks, func(a, b Task) int { return cmp.Compare(a.Name, b.Name) })
	}
	sum := sha256.New()
	if err := json.NewEncoder(sum).Encode(c.Tasks); err != nil {
		return err
	}
	c.Hash = hex.EncodeToString(sum.Sum(nil))
	return nil
}

// checkShards refuses a shard of no bytes, which is what a failed download leaves.
func (c *Catalog) checkShards() error {
	if c.HarborDir != "" {
		return c.checkBesideFolders()
	}
	files, err := table.Files(c.Source.Path)
	for _, file := range files {
		if info, err := os.Stat(file); err == nil && info.Size() == 0 {
			return fmt.Errorf("%s is empty; copy it again, or remove it if it should hold no tasks", file)
		}
	}
	return err
}

// HasNoDatasets reports whether the catalog's source says None.
func (c *Catalog) HasNoDatasets() bool { return isNone(c.Source.BackingDataset) }

func isNone(value string) bool { return strings.EqualFold(strings.TrimSpace(value), None) }

// records yields the catalog's entries in the source's order, with at least the columns given.
func (c *Catalog) records(columns []string) iter.Seq2[record, error] {
	if c.HarborDir != "" {
		return harborRecords(c.HarborDir, c.Source.Path)
	}
	return func(yield func(record, error) bool) {
		options := table.Options{Columns: columns, Keys: c.Source.NameColumns(), Questions: table.QuestionColumns(c.Source.Fields.Name, c.Source.Fields.Question)}
		options.Answers = slices.Concat(answers.spelled, []string{"solution"})
		for row, err := range table.Read(c.Source.Path, options) {
			rec := newRecord(row.JSON, row.Place())
			if rec.file = row.File; !yield(rec, err) {
				return
			}
		}
	}
}

// hasColumn returns the names of the first record's columns, and whether name is among them.
func (c *Catalog) hasColumn(name string) (columns []string, found bool) {
	for rec, err := range c.records(nil) {
		return rec.columnNames(), err == nil && len(rec.get(name)) > 0
	}
	return nil, false
}

// Column reads one more column, or dotted path, as text in index order.
func (c *Catalog) Column(name string) ([]string, error) {
	var (
		byRow []string
		found bool
	)
	for rec, err := range c.records(table.TopColumns(name)) {
		if err != nil {
			return nil, err
		}
		values := rec.get(name)
		found = found || len(values) > 0
		byRow = append(byRow, firstText(values))
	}
	if !found {
		columns, _ := c.hasColumn(name)
		return nil, fmt.Errorf("%s has no column %q; it has %s", c.Source.Path, name, quoted(columns))
	}
	if len(byRow) != len(c.Tasks) {
		return nil, fmt.Errorf("%s changed while it was being read; try again", c.Source.Path)
	}
	values := make([]string, len(c.Tasks))
	for i, task := range c.Tasks {
		values[i] = byRow[task.Row]
	}
	return values, nil
}

func quoted(names []string) string {
	list := make([]string, len(names))
	for i, name := range names {
		list[i] = fmt.Sprintf("%q", name)
	}
	return strings.Join(list, ", ")
}
