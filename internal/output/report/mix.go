package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/build/settings"
	"github.com/rollsift/rollsift/internal/output/webpage"
	"github.com/rollsift/rollsift/pipeline/dataset"
)

type mixOptions struct {
	Mix       map[string]float64 `yaml:"mix"`
	MaxTokens int64              `yaml:"max_tokens"`
}

type source struct {
	name               string
	runs               []string
	read, rows, tokens int64
}

// sources joins the runs of a named input, apart from any that has a weight of its own.
func sources(m *dataset.Manifest, weights map[string]float64) (all []*source) {
	byName := map[string]*source{}
	for _, run := range m.Runs {
		name := cmp.Or(run.Input, run.Run)
		if _, weighed := weights[run.Run]; weighed {
			name = run.Run
		}
		s := byName[name]
		if s == nil {
			s = &source{name: name}
			byName[name], all = s, append(all, s)
		}
		s.runs, s.read, s.rows, s.tokens = append(s.runs, run.Run), s.read+run.Rollouts, s.rows+run.Rows, s.tokens+run.Tokens
	}
	slices.SortStableFunc(all, func(a, b *source) int { return cmp.Or(cmp.Compare(b.tokens, a.tokens), cmp.Compare(b.rows, a.rows)) })
	return all
}

func mix(m *dataset.Manifest) *webpage.Section {
	var options mixOptions
	_, err := settings.Stage[mixOptions]("select").Built(m, &options)
	all, weights := sources(m, options.Mix), 0.0
	if err != nil || len(all) < 2 {
		return nil
	}
	for _, s := range all {
		weights += options.Mix[s.name]
	}
	byTokens := m.Schema.Counts && (weights == 0 || options.MaxTokens > 0)
	unit := "rows"
	if byTokens {
		unit = "tokens"
	}

	figures := []string{"Rollouts read", "Rows", "Share of rows"}
	if m.Schema.Counts {
		figures = append(figures, "Tokens", "Share of tokens")
	}
	if weights > 0 {
		figures = append(figures, "Share asked for")
	}
	table := &webpage.Table{Columns: []webpage.Column{{Name: "Source"}}}
	for _, name := range figures {
		table.Columns = append(table.Columns, webpage.Column{Name: name, Numeric: true})
	}
	table.Columns = append(table.Columns, webpage.Column{Name: strings.ToUpper(unit[:1]) + unit[1:] + ", 0 to 100%", Chart: true})
	for _, s := range all {
		ofRows, ofTokens := share(s.rows, m.Counts.Rows), share(s.tokens, m.Counts.Tokens)
		row, bar := []webpage.Cell{{Text: s.name}, webpage.Number(s.read), webpage.Number(s.rows), {Text: term.Rate(ofRows)}}, webpage.Bar{Kept: ofRows}
		if !slices.Equal(s.runs, []string{s.name}) {
			row[0].Detail = term.Few(s.runs, namesShown)
		}
		if m.Schema.Counts {
			row = append(row, webpage.Number(s.tokens), webpage.Cell{Text: term.Rate(ofTokens)})
		}
		if weights > 0 {
			row = append(row, webpage.Cell{Text: term.Rate(options.Mix[s.name] / weights), Tone: webpage.Quiet})
		}
		if byTokens {
			bar.Kept = ofTokens
		}
		table.Rows = append(table.Rows, append(row, webpage.Cell{Bar: &bar}))
	}
	return &webpage.Section{ID: "mix", Title: "Mix by source", Table: table, Note: "A source is an input with a name, or else a run. select.mix sets the shares."}
}
