package report

import (
	"slices"

	"github.com/rollsift/rollsift/internal/base/order"
	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/output/webpage"
)

const namesShown = 3

// An outcome counts the rollouts of a task, or of several.
type outcome struct{ Graded, Solved, Rows int64 }

func (o outcome) plus(other outcome) outcome {
	return outcome{o.Graded + other.Graded, o.Solved + other.Solved, o.Rows + other.Rows}
}

// A band ends at its upper rate, as select.max_pass_rate does.
var bands = [...]string{"Never solved", "Up to 25%", "Up to 50%", "Up to 75%", "Below 100%", "Always solved"}

func (o outcome) band() int {
	if o.Solved == o.Graded {
		return len(bands) - 1
	}
	return int((4*o.Solved + o.Graded - 1) / o.Graded)
}

// passRates sums up the tasks in each band.
type passRates struct {
	Bands [len(bands)]struct {
		outcome
		Tasks int64
		First []string
	}
	Graded, GradedOnce, Ungraded int64
}

func sumUp(byTask map[string]outcome) (p passRates) {
	for name, o := range byTask {
		if o.Graded == 0 {
			p.Ungraded++
			continue
		}
		if p.Graded++; o.Graded == 1 {
			p.GradedOnce++
		}
		band := &p.Bands[o.band()]
		band.outcome, band.Tasks, band.First = band.plus(o), band.Tasks+1, keepFirst(band.First, name)
	}
	return p
}

// keepFirst holds the few names that would come first, which is far less work than sorting them all.
func keepFirst(first []string, name string) []string {
	if len(first) == namesShown && order.Natural(name, first[namesShown-1]) >= 0 {
		return first
	}
	at, _ := slices.BinarySearchFunc(first, name, order.Natural)
	first = slices.Insert(first, at, name)
	return first[:min(len(first), namesShown)]
}

func (p *passRates) section() *webpage.Section {
	if p.Graded == 0 {
		return nil
	}
	table := &webpage.Table{Columns: []webpage.Column{
		{Name: "Pass rate"}, {Name: "Tasks", Numeric: true}, {Name: "Graded rollouts", Numeric: true}, {Name: "Rows", Numeric: true},
		{Name: "Share of tasks", Chart: true}, {Name: "Such as"},
	}}
	for i, band := range p.Bands {
		table.Rows = append(table.Rows, []webpage.Cell{
			{Text: bands[i]}, webpage.Number(band.Tasks), webpage.Number(band.Graded), webpage.Number(band.Rows),
			{Bar: &webpage.Bar{Kept: share(band.Tasks, p.Graded)}}, {Text: term.FirstOf(band.First, band.Tasks), Tone: webpage.Quiet},
		})
	}
	section := &webpage.Section{
		ID: "tasks", Title: "Pass rates by task", Table: table,
		Note: "The share of a task's graded rollouts that solved it, dropped ones included. rollsift stats --by-task lists every task.",
	}
	if p.GradedOnce > 0 {
		section.Footnotes = append(section.Footnotes, "Tasks with a single graded rollout, whose rate can only be 0% or 100%: "+term.Count(p.GradedOnce)+".")
	}
	if p.Ungraded > 0 {
		section.Footnotes = append(section.Footnotes, "Tasks with no graded rollout, which are left out: "+term.Count(p.Ungraded)+".")
	}
	return section
}
