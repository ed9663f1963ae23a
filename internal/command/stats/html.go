package stats

import (
	"io"
	"strings"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/output/webpage"
)

const (
	runsAsFigures = 6
	runsAsCharts  = 12
)

// WriteHTML writes the report as one page: its tables, with charts of the solve rates and the turns.
func (r *Report) WriteHTML(w io.Writer) error {
	page := webpage.Page{Title: "Rollout statistics"}
	rollouts := 0
	for _, run := range r.Runs {
		if rollouts += run.Rollouts; len(r.Runs) <= runsAsFigures && run.Rate != nil {
			solved := term.Count(run.Solved) + " of " + term.Plural(run.Tasks, "task") + " solved"
			page.Figures = append(page.Figures, webpage.Figure{Label: run.Run, Value: term.Rate(*run.Rate), Note: solved})
		}
	}
	page.Subtitle = term.Plural(rollouts, "rollout") + " in " + term.Plural(len(r.Runs), "run") + "."
	rates, turns := r.rates().Title, r.turns().Title
	for _, t := range r.Tables() {
		section := sectionOf(t)
		if t.Title == rates && section.Table != nil {
			r.chartRates(section.Table)
		} else if t.Title == turns {
			section.Histograms = r.chartTurns()
		}
		page.Sections = append(page.Sections, section)
	}
	return page.Write(w)
}

func sectionOf(t *term.Table) webpage.Section {
	section := webpage.Section{ID: strings.ReplaceAll(strings.ToLower(t.Title), " ", "-"), Title: t.Title, Footnotes: t.Notes}
	if len(t.Rows) == 0 {
		return section
	}
	section.Table = new(webpage.Table)
	for i, name := range t.Header {
		section.Table.Columns = append(section.Table.Columns, webpage.Column{Name: name, Numeric: t.Numeric[i]})
	}
	for _, row := range t.Rows {
		cells := make([]webpage.Cell, len(row))
		for i, text := range row {
			if cells[i].Text = text; text == absent {
				cells[i].Tone = webpage.Quiet
			}
		}
		section.Table.Rows = append(section.Table.Rows, cells)
	}
	return section
}

// chartRates adds a column to a table that has a row for each run.
func (r *Report) chartRates(table *webpage.Table) {
	table.Columns = append(table.Columns, webpage.Column{Name: "rate, from 0 to 100%", Chart: true})
	for i, run := range r.Runs {
		var cell webpage.Cell
		if run.Rate != nil {
			cell.Range = &webpage.Range{Low: run.Interval[0], Value: *run.Rate, High: run.Interval[1]}
		}
		table.Rows[i] = append(table.Rows[i], cell)
	}
}

// chartTurns gives every run the same axis, so that they can be compared.
func (r *Report) chartTurns() (charts []webpage.Histogram) {
	if len(r.Runs) > runsAsCharts {
		return nil
	}
	most := 0
	for _, run := range r.Runs {
		if d := run.Turns[numTurns]; d != nil {
			most = max(most, d.Max)
		}
	}
	for _, run := range r.Runs {
		if d := run.Turns[numTurns]; d != nil {
			chart := webpage.NewHistogram(run.Run+": rollouts by turns", "", "rollout", int64(most))
			for turns, rollouts := range d.Histogram {
				chart.Add(int64(turns), int64(rollouts))
			}
			charts = append(charts, chart)
		}
	}
	return charts
}
