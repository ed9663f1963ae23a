package diff

import (
	"io"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/term"
)

const (
	configTitle = "Config"
	tasksNamed  = 3
	absent      = "n/a"
)

// Print writes the report for a terminal, within 80 columns.
func (r *Report) Print(w io.Writer) error {
	return r.print(w, func(t *term.Table) string {
		if t.Title == configTitle && !t.Fits(w, "  ", term.Columns) {
			return asList(w, t)
		}
		return t.TextWithin(w, "  ", term.Columns)
	})
}

// asList puts the values under their key, for paths that are too long to stand side by side.
func asList(w io.Writer, t *term.Table) string {
	var text strings.Builder
	text.WriteString(t.Title + "\n")
	for _, row := range t.Rows {
		text.WriteString("  " + term.Line(row[0]) + "\n")
		for i := 1; i < len(row); i++ {
			text.WriteString(term.Wrap(w, "    "+t.Header[i]+": ", "       ", row[i]))
		}
	}
	for _, note := range t.Notes {
		text.WriteString(term.Wrap(w, "  ", "  ", note))
	}
	return text.String()
}

// PrintMarkdown writes the report for a pull request.
func (r *Report) PrintMarkdown(w io.Writer) error { return r.print(w, (*term.Table).Markdown) }

func (r *Report) print(w io.Writer, layOut func(*term.Table) string) error {
	var parts []string
	for _, t := range []*term.Table{r.builds(), r.settings(), r.inputs(), r.funnel(), r.totals(), r.rollouts()} {
		if len(t.Rows)+len(t.Notes) > 0 {
			parts = append(parts, layOut(t))
		}
	}
	_, err := io.WriteString(w, strings.Join(parts, "\n"))
	return err
}

func newTable(title string, columns ...string) *term.Table {
	t := term.NewTable(columns...)
	t.Title = title
	return t
}

func (r *Report) builds() *term.Table {
	t := &term.Table{Title: "Builds", Notes: []string{"A: " + r.A, "B: " + r.B}}
	if r.SameRows {
		t.Notes = append(t.Notes, "The two have the same rows, byte for byte.")
	}
	t.Notes = append(t.Notes, r.Notes...)
	return t
}

func (r *Report) settings() *term.Table {
	t := newTable(configTitle, "key", "A", "B")
	for _, c := range r.Config {
		t.Add(c.Key, valueText(c.A), valueText(c.B))
	}
	if len(r.Config) == 0 {
		t.Notes = []string{"No setting differs."}
	}
	if len(r.Private) > 0 && !r.SameRows {
		t.Notes = append(t.Notes, "Not compared, because manifests leave them out: "+strings.Join(r.Private, ", ")+".")
	}
	return t
}

func valueText(value any) string {
	switch v := value.(type) {
	case nil:
		return "(not set)"
	case string:
		return v
	case []string:
		return strings.Join(v, ", ")
	}
	return asJSON(value)
}

func (r *Report) inputs() *term.Table {
	t := newTable("Changed inputs", "input", "A", "B")
	short := func(hash any) string {
		const shown = 12
		text := valueText(hash)
		text = text[strings.IndexByte(text, ':')+1:]
		return text[:min(len(text), shown)]
	}
	for _, c := range r.Inputs {
		t.Add(c.Key, short(c.A), short(c.B))
	}
	return t
}

// cells gives both figures and their difference, in which a missing one counts as 0 if zero is true.
func (c Count) cells(zero bool, labels ...any) []any {
	var figures [2]int64
	for i, n := range []*int64{c.A, c.B} {
		if n == nil {
			labels = append(labels, absent)
		} else {
			labels, figures[i] = append(labels, *n), *n
		}
	}
	switch change := figures[1] - figures[0]; {
	case change == 0, !zero && (c.A == nil || c.B == nil):
		return labels
	case change > 0:
		return append(labels, "+"+term.Count(change))
	default:
		return append(labels, change)
	}
}

func (r *Report) funnel() *term.Table {
	t := newTable("Dropped", "stage", "reason", ">A", ">B", ">change")
	for _, step := range r.Funnel {
		if len(step.Reasons) == 0 {
			t.Add(step.cells(true, step.Name, "")...)
		}
		for _, reason := range step.Reasons {
			t.Add(reason.cells(true, step.Name, reason.Name)...)
		}
	}
	return t
}

func (r *Report) totals() *term.Table {
	t := newTable("Totals", "of", ">A", ">B", ">change")
	for _, count := range r.Totals {
		if count.A != nil || count.B != nil {
			t.Add(count.cells(false, strings.ReplaceAll(count.Name, "_", " "))...)
		}
	}
	return t
}

func (r *Report) rollouts() *term.Table {
	t := newTable("Rollouts", "from A to B", ">rollouts", "tasks")
	if r.Rollouts == nil {
		return t
	}
	add := func(move string, groups []*Group) {
		for _, g := range groups {
			var names []string
			for _, rollout := range g.Rollouts {
				names = append(names, rollout.Task)
			}
			slices.Sort(names)
			t.Add(move+" "+g.Reason, len(g.Rollouts), term.Few(slices.Compact(names), tasksNamed))
		}
	}
	add("entered, was", r.Rollouts.Entered)
	add("left, now", r.Rollouts.Left)
	t.Add("kept in both", r.Rollouts.KeptInBoth)
	return t
}
