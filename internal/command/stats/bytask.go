package stats

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/rollsift/rollsift/internal/base/order"
	"github.com/rollsift/rollsift/internal/base/term"
)

// A Task is the attempts at one task, in all the runs that were picked.
type Task struct {
	Name     string `json:"task_name"`
	Attempts int    `json:"attempts"`
	Graded   int    `json:"graded"`
	// Solved includes the rollouts that are assumed solved, and PassRate is over the graded ones alone, as in select.
	Solved   int      `json:"solved"`
	PassRate *float64 `json:"pass_rate"`
	// Rows is nil unless an output folder was read.
	Rows *int `json:"rows"`
}

// pooled adds up each task over the runs. The tallies must be finished, so that they hold every listed task.
func pooled(tallies []*tally) map[string]*taskTally {
	all := map[string]*taskTally{}
	for _, t := range tallies {
		for name, task := range t.tasks {
			entry(all, name).join(task)
		}
	}
	return all
}

func (m *measurer) byTask(all map[string]*taskTally) (tasks []Task) {
	for _, name := range slices.SortedFunc(maps.Keys(all), order.Natural) {
		t := all[name]
		task := Task{Name: name, Attempts: t.attempts, Graded: t.graded, Solved: t.solved}
		if t.graded > 0 {
			task.PassRate = new(share(t.passed, t.graded))
		}
		if m.build != nil {
			task.Rows = &t.rows
		}
		tasks = append(tasks, task)
	}
	return tasks
}

// needed returns the indices of the listed tasks that have too few usable rollouts.
func (m *measurer) needed(all map[string]*taskTally) []int {
	indices := []int{}
	for _, i := range m.scope.indices {
		if all[m.scope.catalog.Train().Tasks[i].Name].usable < m.Needs {
			indices = append(indices, i)
		}
	}
	if m.build == nil {
		m.Warn("every solved rollout was counted, even one that a build would drop as broken or too long; give the build's output folder to leave those out")
	}
	if m.Only == "" && m.build != nil && m.build.manifest.Leakage.Checked {
		m.Warn("the list may have tasks that the build would drop as leaks; leave those out with --only and the build's train_indices.txt")
	}
	if len(indices) == 0 {
		m.Warn("every listed task has " + term.Plural(m.Needs, "solved rollout") + ", so the list is empty; take care that your launcher does not read that as all tasks")
	}
	return indices
}

func (r *Report) byTask() *term.Table {
	columns := "task|>attempts|>graded|>solved|>pass rate"
	if r.FromLedger {
		columns += "|>rows"
	}
	t := newTable("By task", columns)
	for _, task := range r.Tasks {
		cells := []any{task.Name, task.Attempts, task.Graded, task.Solved, optionalPercent(task.PassRate)}
		if task.Rows != nil {
			cells = append(cells, *task.Rows)
		}
		t.Add(cells...)
	}
	t.Notes = []string{"An attempt is solved if it has " + r.Rule.String() + "."}
	return t
}

// Caveats returns the lines of the Notes section, which CSV and index output print to standard error.
func (r *Report) Caveats() []string { return r.notes().Notes }

// PrintCSV writes a line for each task. A figure that is not known is an empty cell.
func (r *Report) PrintCSV(w io.Writer) error {
	var text strings.Builder
	text.WriteString("task_name,attempts,graded,solved,pass_rate,rows\n")
	for _, task := range r.Tasks {
		var rate, rows string
		if task.PassRate != nil {
			rate = strconv.FormatFloat(*task.PassRate, 'f', -1, 64)
		}
		if task.Rows != nil {
			rows = strconv.Itoa(*task.Rows)
		}
		fmt.Fprintf(&text, "%s,%d,%d,%d,%s,%s\n", textCell(task.Name), task.Attempts, task.Graded, task.Solved, rate, rows)
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// textCell keeps a spreadsheet from taking a name for a formula. The quotes
// are always there, since in some countries a semicolon ends a bare cell.
func textCell(name string) string {
	name = term.Line(name)
	if strings.IndexAny(strings.TrimLeftFunc(name, unicode.IsSpace), "=+-@＝＋－＠") == 0 {
		name = "'" + name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}
