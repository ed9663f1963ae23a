// Package report writes results as one HTML file that needs no network and no script.
package report

import "fmt"

// A Page is what a report shows. All its text may come from users' files.
type Page struct {
	Title, Subtitle string
	Notices         []Notice
	Figures         []Figure
	Sections        []Section
	// Scrub, if not nil, removes secrets beyond those of the built-in rules.
	Scrub func(string) string
}

// A Tone colours a notice or a cell.
type Tone string

// The tones, which are also class names in the style sheet.
const (
	Good    Tone = "good"
	Caution Tone = "caution"
	Bad     Tone = "bad"
	Quiet   Tone = "quiet"
)

// A Notice is a verdict, shown before all else.
type Notice struct {
	Tone Tone
	Text string
}

// A Figure is a headline number.
type Figure struct{ Label, Value, Note string }

// A Section shows whichever of its parts are set. Long lists are cut, and the page says by how much.
type Section struct {
	// ID is for links to the section.
	ID, Title, Note string
	Table           *Table
	Histograms      []Histogram
	Findings        []Finding
	// Unlisted counts findings that the caller has left out.
	Unlisted int
	Samples  []Sample
}

// A Table has a cell in each row for each of its columns.
type Table struct {
	Columns []Column
	Rows    [][]Cell
}

// A Column holds text unless it says otherwise.
type Column struct {
	Name           string
	Numeric, Chart bool
}

// A Cell is text or a small chart.
type Cell struct {
	Text string
	// Detail goes under the text.
	Detail string
	Tone   Tone
	Code   bool
	Bar    *Bar
	Range  *Range
}

// A Bar draws two shares of 1 end to end: what stays, and what is lost.
type Bar struct{ Kept, Lost float64 }

// A Range draws an estimate between 0 and 1 with its interval.
type Range struct{ Low, Value, High float64 }

// RateCells shows an estimate as a number, an interval and a chart.
func RateCells(r Range) []Cell {
	return []Cell{{Text: Percent(r.Value)}, {Text: fmt.Sprintf("%.1f–%s", 100*r.Low, Percent(r.High)), Tone: Quiet}, {Range: &r}}
}

// RateColumns are the headings of RateCells.
func RateColumns() []Column {
	return []Column{{Name: "Rate", Numeric: true}, {Name: "95% interval", Numeric: true}, {Name: "0 to 100%", Chart: true}}
}

// Percent formats a share of 1.
func Percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

// A Finding sets two things side by side.
type Finding struct {
	Kind, Evidence string
	Sides          [2]Side
}

// A Side is one half of a finding.
type Side struct {
	Label, Title string
	Lines        []Marked
}

// Marked is text in which Text[Start:End] is highlighted.
type Marked struct {
	Text       string
	Start, End int
}

// Whole highlights all of text if on is true, and else none.
func Whole(text string, on bool) Marked {
	if on {
		return Marked{Text: text, End: len(text)}
	}
	return Marked{Text: text}
}
