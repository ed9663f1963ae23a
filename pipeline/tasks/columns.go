package tasks

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/base/taskname"
	"github.com/rollsift/rollsift/internal/input/table"
)

// The usual names of columns. A loose name counts only where no plain one is present.
var (
	plainNames = usual("task_name", "task_dir", "instance_id", "task_id", "problem_id")
	looseNames = usual("name", "task", "id", "uuid", "task_names", "task_ids", "instance_ids", "tasks", "names", "ids", table.KeyColumn)
	// rareNames count only beside a question, and where no other name is present.
	rareNames     = usual("unique_id", "uid", "question_id", "qid", "example_id", "sample_id", "slug")
	plainDatasets = usual("backing_dataset", "backing_datasets", "kaggle_dataset_name", "kaggle_dataset", "kaggle", "repo", "repository", "repo_name", "repo_url")
	looseDatasets = usual("dataset", "datasets", "dataset_name", "source_dataset")
	questions     = usual(table.UsualQuestions...)
	answers       = usual("answer", "gold_answer", "expected_answer", "final_answer", "ground_truth")
	solutions     = usual("canonical_solution", "reference_solution", "gold_solution", "gold_patch", "solution_patch", "patch", "solution", "code")
	harborNames   = usual("harbor_name")
	fileLists     = usual("files", "file_names", "input_files", "files_used", "file_name", "file")
	hashLists     = usual("file_hashes", "file_hash", "sha256")
)

// noColumn stands for the column of names in a table that has none.
const noColumn = "-"

// spreadsheetNumber is what a spreadsheet makes of a long number, such as 1.23457E+11.
var spreadsheetNumber = regexp.MustCompile(`^\d([.,]\d+)?E\+\d\d$`)

// usualNames lists a column's names, the likeliest first.
type usualNames struct{ spelled, folded []string }

func usual(names ...string) usualNames {
	u := usualNames{spelled: names}
	for _, name := range names {
		u.folded = append(u.folded, table.Fold(name))
	}
	return u
}

func (u usualNames) in(rec record) (found []cell) {
	for _, name := range u.folded {
		for _, c := range rec.cells {
			if c.folded == name {
				found = append(found, c)
			}
		}
	}
	return found
}

// NameColumns returns the columns in which the source's task names are looked for.
func (s Source) NameColumns() []string {
	if s.Fields.Name != "" {
		return table.TopColumns(s.Fields.Name)
	}
	return slices.Concat(plainNames.spelled, slices.DeleteFunc(slices.Clone(looseNames.spelled), func(name string) bool { return name == table.KeyColumn }))
}

// columns makes tasks of one catalog's records.
type columns struct {
	source     Source
	found      map[string]bool // which of the user's fields some record had
	nameColumn string          // that of the first record, folded
	// v1 is true to read as the first release did.
	v1 bool
}

func newColumns(source Source) *columns { return &columns{source: source, found: map[string]bool{}} }

func (c *columns) given() []string {
	f := c.source.Fields
	return slices.DeleteFunc([]string{f.Name, f.BackingDataset, f.Question, f.Answer, f.Solution, f.Files, f.FileHashes}, func(path string) bool { return path == "" })
}

// wanted lists the top-level columns that a task may be made from.
func (c *columns) wanted() []string {
	wanted := []string{"metadata"}
	for _, u := range []usualNames{plainNames, looseNames, rareNames, plainDatasets, looseDatasets, questions, answers, solutions, harborNames, fileLists, hashLists, bodies, inputs, choiceLists, choiceCells} {
		wanted = append(wanted, u.spelled...)
	}
	for _, path := range c.given() {
		wanted = append(wanted, table.TopColumns(path)...)
	}
	return wanted
}

// checkFound refuses settings that do not fit the catalog's columns.
func (c *columns) checkFound(has func(string) ([]string, bool)) error {
	for _, path := range c.given() {
		if !c.found[path] {
			names, _ := has(path)
			return fmt.Errorf("the fields option names the column %q, but the catalog has only %s", path, quoted(names))
		}
	}
	if value := c.source.BackingDataset; value != "" && !isNone(value) {
		if _, isColumn := has(value); isColumn {
			return fmt.Errorf("backing_dataset sets one value for all tasks, but %q is a column; to read that column, write fields: {backing_dataset: %q}", value, value)
		}
	}
	return nil
}

// find returns the cells at the path that the user gave, or else under the usual names.
func (c *columns) find(rec record, path string, names usualNames) []cell {
	if path == "" {
		return names.in(rec)
	}
	cells := rec.get(path)
	c.found[path] = c.found[path] || len(cells) > 0
	return cells
}

func (c *columns) task(rec record) (task Task, err error) {
	fields := c.source.Fields
	asking := c.find(rec, fields.Question, questions)
	task.Question, task.Choices = question(asking), choices(rec, asking)
	if fields.Question == "" {
		task.Question = withSetting(task.Question, rec, asking)
	}
	if c.v1 {
		task.Question = questionV1(asking, fields)
	}
	if task.Name, err = c.name(rec, task.Question != ""); err != nil {
		return task, err
	}
	task.Unnamed, task.OtherNames = task.Name == "", c.otherNames(rec, task.Name)
	if task.BackingDatasets, err = c.backingDatasets(rec, task.Name); err != nil {
		return task, err
	}
	task.HarborName = firstText(harborNames.in(rec))
	task.Answer = firstText(c.find(rec, fields.Answer, answers))
	task.Solution = firstText(c.find(rec, fields.Solution, solutions))
	// A column that only happens to have a usual name for files may hold anything.
	if cells := c.find(rec, fields.Files, fileLists); len(cells) > 0 {
		if task.Files, err = items(cells[0].value); err != nil && fields.Files != "" {
			return task, fmt.Errorf("the column %q %w", cells[0].name, err)
		}
	}
	if cells := c.find(rec, fields.FileHashes, hashLists); len(cells) > 0 {
		if task.FileHashes, err = fileHashes(cells[0].value, task.Files); err != nil {
			return task, fmt.Errorf("the column %q %w", cells[0].name, err)
		}
	}
	if rec.folder != "" {
		completeFromHarbor(&task, rec, fields)
	}
	if c.v1 {
		task.OtherNames, task.Solution, task.Choices = nil, "", nil
	}
	return task, nil
}

// name returns "" for a row of a table that has questions and no names.
func (c *columns) name(rec record, asks bool) (string, error) {
	if rec.folder != "" && c.source.Fields.Name == "" {
		return rec.folder, nil
	}
	cells := c.nameCells(rec)
	if len(cells) == 0 && asks && c.source.Fields.Name == "" {
		if cells = rareNames.in(rec); len(cells) == 0 && (c.nameColumn == "" || c.nameColumn == noColumn) {
			c.nameColumn = noColumn
			return "", nil
		}
		cells = cells[:min(len(cells), 1)]
	}
	switch {
	case c.nameColumn == noColumn && len(cells) > 0:
		return "", fmt.Errorf("the task has a name in %q, but those above have none; name all of them, or none", cells[0].name)
	case c.nameColumn == noColumn, len(cells) == 0 && c.nameColumn == "" && c.source.Fields.Name == "" && len(questions.in(rec)) > 0:
		return "", table.OtherShape(errors.New("the task has neither a name nor a question; fill it in or remove the row"))
	case len(cells) == 0:
		err := fmt.Errorf("found no task name among the columns %s; name its column in fields.name, or that of the questions in fields.question", quoted(rec.columnNames()))
		if c.nameColumn == "" && c.source.Fields.Name == "" {
			err = table.OtherShape(err)
		}
		return "", err
	}
	first := cells[0]
	name := text(first.value)
	if c.nameColumn == "" {
		c.nameColumn = first.folded
	}
	switch {
	case first.folded != c.nameColumn && (slices.Contains(looseNames.folded, first.folded) || slices.Contains(looseNames.folded, c.nameColumn)):
		return "", fmt.Errorf("the task's name is in %q here but in another column above; use one column throughout", first.name)
	case name == "":
		return "", fmt.Errorf("the task has no name in the column %q; fill it in or remove the row", first.name)
	case first.value.Kind() >= pyjson.Array:
		return "", fmt.Errorf("%.60q in the column %q is not a task's name; name the right column in fields.name", name, first.name)
	case isGarbled(name):
		return "", fmt.Errorf("the name %.60q in the column %q has line breaks, control characters or garbled text, and would match no rollout; fix it, or name the right column in fields.name", name, first.name)
	case spreadsheetNumber.MatchString(name):
		return "", fmt.Errorf("the name %q looks like a number that a spreadsheet has rounded; export the column as text", name)
	}
	for _, other := range cells[1:] {
		if otherName := text(other.value); otherName != "" && !taskname.Same(name, otherName) {
			return "", fmt.Errorf("both %q (%.60q) and %q (%.60q) could be the task's name; set fields.name to the column that the rollouts use",
				first.name, name, other.name, otherName)
		}
	}
	return name, nil
}

// otherNames returns what else a row calls its task. A number is left out, since it may only count the rows.
func (c *columns) otherNames(rec record, name string) (names []string) {
	if rec.folder != "" || c.source.Fields.Name != "" || c.nameColumn == "taskdir" {
		return nil
	}
	for _, cell := range slices.Concat(plainNames.in(rec), looseNames.in(rec), rareNames.in(rec)) {
		other := text(cell.value)
		if cell.value.Kind() == pyjson.String && taskname.IsWord(other) && !taskname.Same(name, other) && !slices.Contains(names, other) {
			names = append(names, other)
		}
	}
	return names
}

func isGarbled(s string) bool {
	return strings.ContainsFunc(s, func(r rune) bool { return unicode.IsControl(r) || r == unicode.ReplacementChar })
}

// nameCells returns the cells with an equal claim to be the task's name.
func (c *columns) nameCells(rec record) []cell {
	if c.source.Fields.Name != "" {
		return c.find(rec, c.source.Fields.Name, usualNames{})
	}
	nested := func(c cell) bool { return c.nested }
	plain := plainNames.in(rec)
	if top := slices.DeleteFunc(slices.Clone(plain), nested); len(top) > 0 {
		if top[0].folded == "taskdir" { // a Harbor manifest: its other ids are those of the tasks' source
			return top[:1]
		}
		return top
	}
	return append(plain, slices.DeleteFunc(looseNames.in(rec), nested)...)
}

// backingDatasets gathers from every column that names some: a task can have
// several, and one too many is the safe mistake.
func (c *columns) backingDatasets(rec record, name string) ([]string, error) {
	if isNone(c.source.BackingDataset) {
		return nil, nil
	}
	datasets, err := c.datasetsIn(c.find(rec, c.source.Fields.BackingDataset, plainDatasets))
	datasets = c.addDatasets(datasets, c.source.BackingDataset)
	if err != nil || len(datasets) > 0 || c.source.Fields.BackingDataset != "" {
		return datasets, err
	}
	repository := Repository(name)
	if c.v1 {
		repository = repositoryIn(name, sweBenchID)
	}
	// Beside a SWE-bench id or a plainer column, "dataset" is the benchmark's name.
	if (repository == "" || c.nameColumn != "instanceid") && len(plainDatasets.in(rec)) == 0 {
		datasets, err = c.datasetsIn(looseDatasets.in(rec))
	}
	return c.addDatasets(datasets, repository), err
}

func (c *columns) datasetsIn(cells []cell) (datasets []string, err error) {
	for _, cell := range cells {
		list, err := items(cell.value)
		if err != nil {
			return nil, fmt.Errorf("the column %q %w", cell.name, err)
		}
		datasets = c.addDatasets(datasets, list...)
		if at := slices.IndexFunc(datasets, isGarbled); at >= 0 {
			return nil, fmt.Errorf("the column %q holds %.60q, with control characters or garbled text; export the catalog again as plain UTF-8", cell.name, datasets[at])
		}
	}
	return datasets, nil
}

func (c *columns) addDatasets(datasets []string, values ...string) []string {
	if c.v1 {
		return addSpelled(respell, datasets, values...)
	}
	return addDatasets(datasets, values...)
}
