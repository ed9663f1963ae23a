package audit

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/internal/guard/leakage"
	"github.com/rollsift/rollsift/internal/input/table"
)

// addTasks checks the tasks of a side's catalog, which list has in the same order.
func (c *comparison) addTasks(ctx context.Context, s *side, list []leakage.Task) error {
	source := s.catalog.Source
	add := func(i int, others []leakage.Text) {
		task, example := s.catalog.Tasks[i], list[i].Example()
		example.Texts = append(example.Texts, others...)
		var names []string
		if !task.Unnamed { // The same row of another file is another task.
			names = append([]string{task.Name}, task.OtherNames...)
		}
		c.add(task.Name, names, example, &Origin{Source: filepath.Base(cmp.Or(s.catalogPath, source.Path)), Record: int64(task.Row), inCatalog: true})
	}
	if !s.allColumns || s.catalog.HarborDir != "" {
		for i := 0; i < len(list) && ctx.Err() == nil; i++ {
			add(i, nil)
		}
		return ctx.Err()
	}
	i := 0
	for row, err := range table.Read(source.Path, table.Options{Keys: source.NameColumns(), Questions: table.QuestionColumns(source.Fields.Name, source.Fields.Question)}) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if i++; i <= len(list) {
			add(i-1, otherColumns(jsonval.Value(row.JSON), &list[i-1]))
		}
	}
	if i != len(list) {
		return fmt.Errorf("%s changed while it was being read; try again", s.catalogPath)
	}
	return nil
}

// otherColumns returns the sentences of a row that are not its task's question or solution.
func otherColumns(row jsonval.Value, task *leakage.Task) (texts []leakage.Text) {
	for _, m := range fieldsAsMessages(row)[0].Messages {
		if text := strings.TrimSpace(m.Content); isProse(text) && text != task.Question && text != task.Solution {
			texts = append(texts, leakage.Text{Place: leakage.Column, Content: text})
		}
	}
	return texts
}
