// Package report writes the report.html of a build.
package report

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/base/wilson"
	"github.com/rollsift/rollsift/internal/build/settings"
	"github.com/rollsift/rollsift/internal/output/stored"
	"github.com/rollsift/rollsift/internal/output/webpage"
	"github.com/rollsift/rollsift/pipeline/dataset"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

// A Build is an output folder with its shards and its ledger in place.
type Build struct {
	Dir      string
	Manifest *dataset.Manifest
	// The rest may be zero.
	Counts    Counts
	Title     string
	Tokenizer stored.Tokenizer
	Scrub     func(string) string
}

// Write writes the build's report. It reads the first few rows and the ledger's first drops.
func (b Build) Write(ctx context.Context, w io.Writer) error {
	m := b.Manifest
	samples, err := b.samples()
	if err != nil {
		return err
	}
	drops, err := readDrops(ctx, b.Dir, m)
	if err != nil {
		return err
	}
	page := webpage.Page{Title: cmp.Or(b.Title, "Build report"), Subtitle: subtitle(m), Notices: notices(m), Figures: figures(m), Scrub: b.Scrub}
	sections := []*webpage.Section{funnel(m), mix(m), b.lengths(), b.Counts.Lengths.limits(m), solveRates(m), b.Counts.PassRates.section(),
		drops.reasons(m), leakage(m, drops), checks(m), unreadFields(m), samples}
	for _, section := range sections {
		if section != nil {
			page.Sections = append(page.Sections, *section)
		}
	}
	return page.Write(w)
}

func share(part, whole int64) float64 { return float64(part) / float64(max(whole, 1)) }

func subtitle(m *dataset.Manifest) string {
	text := fmt.Sprintf("%s in %s, from %s.", term.Plural(m.Counts.Rows, "row"), term.Plural(len(m.Shards()), "shard"), term.Plural(len(m.Runs), "run"))
	switch t := m.Tokenization; {
	case t == nil:
		return text
	case !t.IDs:
		return text + fmt.Sprintf(" Tokens were counted with %s; no ids are stored.", t.Tokenizer)
	case t.Source == "captured":
		return text + " Ids and masks are those that the inference engine captured."
	default:
		return text + fmt.Sprintf(" Tokenized for %s with %s (mask: %s).", t.Tokenizer, t.Template, t.Mask)
	}
}

func notices(m *dataset.Manifest) []webpage.Notice {
	all := []webpage.Notice{{Tone: webpage.Caution, Text: "Leakage was not checked: the config holds out no split."}}
	if m.Leakage.Checked {
		all[0] = webpage.Notice{Tone: webpage.Good, Text: "No row has a held-out task, or shares a known backing dataset with a task of " + strings.Join(m.Leakage.Against, " or ") + "."}
	}
	var holdout settings.HoldoutOptions
	if _, err := settings.Holdout.Built(m, &holdout); err == nil && m.Leakage.Checked && holdout.KeepsUnknown() {
		all = append(all, webpage.Notice{Tone: webpage.Caution, Text: "Rollouts with no known backing dataset were let through, as holdout.unknown asks."})
	}
	if len(m.Funnel) > 0 && m.Funnel[0].Dropped > 0 {
		all = append(all, webpage.Notice{Tone: webpage.Caution, Text: term.Plural(m.Funnel[0].Dropped, "record") + " could not be read."})
	}
	return all
}

func figures(m *dataset.Manifest) []webpage.Figure {
	c := m.Counts
	all := []webpage.Figure{
		{Label: "Rollouts read", Value: term.Count(c.Rollouts), Note: "in " + term.Plural(len(m.Runs), "run")},
		{Label: "Rollouts kept", Value: term.Count(c.Kept), Note: term.Percent(c.Kept, c.Rollouts) + " of those read"},
		{Label: "Rows", Value: term.Count(c.Rows), Note: "one per conversation"},
	}
	if !m.Schema.Counts {
		return all
	}
	return append(all,
		webpage.Figure{Label: "Tokens", Value: term.Count(c.Tokens), Note: term.Count(c.LongestRow) + " in the longest row"},
		webpage.Figure{Label: "Trained tokens", Value: term.Count(c.TrainableTokens), Note: term.Percent(c.TrainableTokens, c.Tokens) + " of all tokens"})
}

func funnel(m *dataset.Manifest) *webpage.Section {
	table := &webpage.Table{Columns: []webpage.Column{{Name: "Stage"}, {Name: "In", Numeric: true}, {Name: "Dropped", Numeric: true}, {Name: "Kept and dropped", Chart: true}, {Name: "Reasons"}}}
	for _, stage := range m.Funnel {
		var reasons []string
		for _, reason := range stage.Reasons {
			reasons = append(reasons, term.Count(reason.Count)+"\u00a0"+reason.Reason)
		}
		bar := &webpage.Bar{Kept: share(stage.In-stage.Dropped, m.Counts.Rollouts), Lost: share(stage.Dropped, m.Counts.Rollouts)}
		table.Rows = append(table.Rows, []webpage.Cell{{Text: stage.Stage, Code: true}, webpage.Number(stage.In), webpage.Number(stage.Dropped), {Bar: bar}, {Text: strings.Join(reasons, ", "), Tone: webpage.Quiet}})
	}
	kept := webpage.Cell{Text: term.Count(m.Counts.Kept), Tone: webpage.Good}
	table.Rows = append(table.Rows, []webpage.Cell{{Text: "kept", Tone: webpage.Good}, kept, {}, {Bar: &webpage.Bar{Kept: share(m.Counts.Kept, m.Counts.Rollouts)}}, {}})
	return &webpage.Section{ID: "funnel", Title: "Funnel", Table: table}
}

func (b Build) lengths() *webpage.Section {
	if !b.Manifest.Schema.Counts {
		return nil
	}
	tokens := webpage.NewHistogram("Rows by tokens", "", "row", b.Manifest.Counts.LongestRow)
	trained := webpage.NewHistogram("Rows by trained share", "%", "row", 100)
	for length, rows := range b.Counts.Tokens {
		tokens.Add(length, rows)
	}
	for percentage, rows := range b.Counts.Trained {
		trained.Add(int64(percentage), rows)
	}
	return &webpage.Section{ID: "tokens", Title: "Tokens", Histograms: []webpage.Histogram{tokens, trained}}
}

func solveRates(m *dataset.Manifest) *webpage.Section {
	table := &webpage.Table{Columns: []webpage.Column{{Name: "Run"}, {Name: "Rollouts", Numeric: true}, {Name: "Graded", Numeric: true}, {Name: "Solved", Numeric: true}, {Name: "Kept", Numeric: true}}}
	table.Columns = append(table.Columns, webpage.Column{Name: "Rate", Numeric: true}, webpage.Column{Name: "95% interval", Numeric: true}, webpage.Column{Name: "0 to 100%", Chart: true})
	for _, run := range m.Runs {
		rate := []webpage.Cell{{Text: "not graded", Tone: webpage.Quiet}, {}, {}}
		if run.Graded > 0 {
			bounds := wilson.Interval(run.Solved, run.Rollouts)
			r := webpage.Range{Low: bounds[0], Value: share(run.Solved, run.Rollouts), High: bounds[1]}
			rate = []webpage.Cell{{Text: term.Rate(r.Value)}, {Text: fmt.Sprintf("%.1f–%s", 100*r.Low, term.Rate(r.High)), Tone: webpage.Quiet}, {Range: &r}}
		}
		table.Rows = append(table.Rows, append([]webpage.Cell{{Text: run.Run}, webpage.Number(run.Rollouts), webpage.Number(run.Graded), webpage.Number(run.Solved), webpage.Number(run.Kept)}, rate...))
	}
	return &webpage.Section{
		ID: "runs", Title: "Solve rates", Table: table,
		Note: "Solved rollouts out of all that were read, with Wilson intervals. Repeated attempts at a task make these too narrow; rollsift stats counts by task.",
	}
}

func leakage(m *dataset.Manifest, drops *drops) *webpage.Section {
	if !m.Leakage.Checked && drops.leaked == 0 {
		return nil
	}
	section := &webpage.Section{ID: "leakage", Title: "Leakage", Findings: drops.findings, Unlisted: drops.leaked - len(drops.findings)}
	section.Note = term.Plural(drops.leaked, "rollout") + " would have leaked a held-out task. None of them is in the dataset."
	if drops.leaked == 0 {
		section.Note = "No rollout had to be dropped for leaking a held-out task."
	}
	if len(m.Leakage.Splits) > 0 {
		section.Table = &webpage.Table{Columns: []webpage.Column{{Name: "Split"}, {Name: "Tasks", Numeric: true}, {Name: "Listed", Numeric: true}, {Name: "Listed and left out", Chart: true}, {Name: "Index file"}}}
	}
	for _, split := range m.Leakage.Splits {
		meaning, listed := "fair to score on", share(int64(split.Listed), int64(split.Tasks))
		if split.Split == tasks.Train {
			meaning = "safe to train on"
		}
		section.Table.Rows = append(section.Table.Rows, []webpage.Cell{
			{Text: split.Split}, webpage.Number(split.Tasks), webpage.Number(split.Listed), {Bar: &webpage.Bar{Kept: listed, Lost: 1 - listed}}, {Text: tasks.IndexFile(split.Split) + ": " + meaning, Tone: webpage.Quiet},
		})
	}
	return section
}

func checks(m *dataset.Manifest) *webpage.Section {
	table := &webpage.Table{Columns: []webpage.Column{{Name: "Subject"}, {Name: "Outcome"}}}
	add := func(subject, outcome string, tone webpage.Tone) {
		table.Rows = append(table.Rows, []webpage.Cell{{Text: subject, Code: true}, {Text: outcome, Tone: tone}})
	}
	for _, check := range m.Checks {
		add(check.Stage, check.Summary, "")
	}
	for _, kind := range slices.Sorted(maps.Keys(m.Warnings)) {
		add(kind, "A warning on "+term.Plural(m.Warnings[kind], "kept rollout")+".", webpage.Caution)
	}
	for _, kind := range slices.Sorted(maps.Keys(m.Repairs)) {
		add(kind, "Repaired in "+term.Plural(m.Repairs[kind], "kept rollout")+".", "")
	}
	if n := m.Counts.DroppedRows; n > 0 {
		add("dropped_rows", term.Plural(n, "conversation")+" taken out of kept rollouts.", "")
	}
	for _, cause := range slices.Sorted(maps.Keys(m.SkippedFiles)) {
		add("skipped_files", term.Plural(m.SkippedFiles[cause], "file")+" skipped: "+cause+".", "")
	}
	if len(table.Rows) == 0 {
		return nil
	}
	return &webpage.Section{ID: "checks", Title: "Checks and repairs", Table: table}
}

func unreadFields(m *dataset.Manifest) *webpage.Section {
	const most = 20
	fields := stored.UnreadFields(m)
	if len(fields) == 0 {
		return nil
	}
	table := &webpage.Table{Columns: []webpage.Column{{Name: "Field"}, {Name: "Rollouts", Numeric: true}, {Name: "Size", Numeric: true}, {Name: "Setting that would read it"}}}
	for _, field := range fields[:min(len(fields), most)] {
		table.Rows = append(table.Rows, []webpage.Cell{{Text: field.Path, Code: true}, webpage.Number(field.Records), {Text: term.Bytes(field.Bytes)}, {Text: field.Option, Tone: webpage.Quiet}})
	}
	section := &webpage.Section{ID: "unread", Title: "Fields not read", Table: table, Note: "These fields of the input records are not in the dataset."}
	if len(fields) > most {
		section.Footnotes = []string{fmt.Sprintf("These are the %d largest. manifest.json lists all %s.", most, term.Count(len(fields)))}
	}
	return section
}
