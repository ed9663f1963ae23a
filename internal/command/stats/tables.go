package stats

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/input/format"
)

// absent stands for a measurement that is missing.
const absent = "n/a"

// newTable takes the column names separated by "|".
func newTable(title, columns string) *term.Table {
	t := term.NewTable(strings.Split(columns, "|")...)
	t.Title, t.Missing = title, absent
	return t
}

func optionalPercent(rate *float64) string {
	if rate == nil {
		return absent
	}
	return term.Rate(*rate)
}

func (s Score) cells(labels ...any) []any {
	if s.Rate == nil {
		return append(labels, s.Tasks, absent, absent, absent)
	}
	return append(labels, s.Tasks, s.Solved, term.Rate(*s.Rate), term.Rate(s.Interval[0])+" to "+term.Rate(s.Interval[1]))
}

// Tables lays the report out for people.
func (r *Report) Tables() []*term.Table {
	var tables []*term.Table
	switch {
	case r.Tasks != nil:
		tables = []*term.Table{r.byTask(), r.comparison(), r.notes()}
	case r.FromLedger:
		tables = []*term.Table{r.rates(), r.exposure(), r.comparison(), r.attempts(), r.groups(), r.notes()}
	default:
		tables = []*term.Table{r.rates(), r.exposure(), r.comparison(), r.attempts(), r.turns(), r.harness(), r.groups(), r.sampling(), r.notes()}
	}
	return slices.DeleteFunc(tables, func(t *term.Table) bool { return len(t.Rows)+len(t.Notes) == 0 })
}

func (rule Rule) String() string {
	bound := "of at least"
	if rule.Exclusive {
		bound = "above"
	}
	bounds := []string{fmt.Sprintf("a score %s %v", bound, rule.Min)}
	for _, stream := range slices.Sorted(maps.Keys(rule.StreamMin)) {
		bounds = append(bounds, fmt.Sprintf("at least %v in the stream %s", rule.StreamMin[stream], stream))
	}
	text := strings.Join(bounds, ", or ")
	if len(rule.Keys) == 1 {
		return text + ", under " + rule.Keys[0]
	}
	return text + ", under the first of " + strings.Join(rule.Keys, ", ")
}

func (r *Report) rates() *term.Table {
	t := newTable("Solve rate", "run|>tasks|>solved|>rate|>95% interval|>tasks run|>rate if judged|>per attempt")
	for _, run := range r.Runs {
		t.Add(append(run.cells(run.Run), run.TasksRun, optionalPercent(run.Judged.Rate), optionalPercent(run.AttemptRate))...)
	}
	t.Notes = []string{"A task is solved if any attempt has " + r.Rule.String() + "."}
	if r.Listed != nil {
		t.Notes = append(t.Notes, "Scored on the "+term.Plural(*r.Listed, "listed task")+".")
	}
	return t
}

func (r *Report) exposure() *term.Table {
	t := newTable("By backing dataset", "run|in training|>tasks|>solved|>rate|>95% interval")
	for _, run := range r.Runs {
		if e := run.Exposure; e != nil {
			t.Add(e.Seen.cells(run.Run, "seen")...)
			t.Add(e.Unseen.cells(run.Run, "unseen")...)
			if e.Unknown.Tasks > 0 {
				t.Add(e.Unknown.cells(run.Run, "unknown")...)
				t.Notes = []string{"A task is unknown if it has no backing dataset; --tasks CATALOG supplies them."}
			}
		}
	}
	if r.ByText {
		t.Title = "By name and text"
		t.Notes = []string{"No task has a backing dataset, so one is seen if `rollsift audit` finds it in the training set, and unknown if there was no text to search."}
	}
	return t
}

func (r *Report) comparison() *term.Table {
	c := r.Comparison
	if c == nil {
		return &term.Table{}
	}
	t := newTable("Task by task", "solved by|>tasks|names")
	t.Add("both", len(c.Both), some(c.Both))
	t.Add("only "+c.A, len(c.OnlyA), strings.Join(c.OnlyA, ", "))
	t.Add("only "+c.B, len(c.OnlyB), strings.Join(c.OnlyB, ", "))
	t.Add("neither", len(c.Neither), some(c.Neither))
	t.Notes = []string{fmt.Sprintf("On %s, %s minus %s is %+.1f points; p = %.3g by McNemar's exact test.", term.Plural(c.Tasks, "task"), c.A, c.B, 100*c.Difference, c.P)}
	if len(c.Unjudged) > 0 {
		t.Notes = append(t.Notes, fmt.Sprintf("On %s that one run solved, the other has no verdict: %s.", term.Plural(len(c.Unjudged), "task"), some(c.Unjudged)))
	}
	if len(c.Unpaired) > 0 {
		t.Notes = append(t.Notes, fmt.Sprintf("Left out %s that only one run has: %s.", term.Plural(len(c.Unpaired), "task"), some(c.Unpaired)))
	}
	return t
}

func (r *Report) attempts() *term.Table {
	t := newTable("Attempts", "run|>attempts|>solved|>wrong|>ungraded|>infrastructure|>masked|>unreadable|>mean reward")
	for _, run := range r.Runs {
		a, reward := run.Attempts, absent
		if m := run.Rewards["reward"]; m != nil {
			reward = fmt.Sprintf("%.3f", m.Avg)
		}
		t.Add(run.Run, a.Total, withPart(a.Solved, a.SolvedMasked, "masked"), withPart(a.Wrong, a.WrongCutShort, "cut short"),
			a.Ungraded, a.InfraError, a.Masked, run.Unreadable, reward)
		if run.Lost > 0 {
			t.Notes = append(t.Notes, fmt.Sprintf("%s: %s left no rollout.", run.Run, term.Plural(run.Lost, "attempt")))
		}
		if len(run.Endings) > 0 {
			t.Notes = append(t.Notes, fmt.Sprintf("%s: ended with %s.", run.Run, countsText(run.Endings)))
		}
	}
	if r.FromLedger {
		t.Notes = append(t.Notes, "A ledger has only the first reason for a drop, so a failure of the infrastructure may count as wrong or ungraded. For exact counts, run stats on the config.")
	}
	return t
}

func withPart(whole, part int, label string) string {
	if part == 0 {
		return term.Count(whole)
	}
	return fmt.Sprintf("%s (%s %s)", term.Count(whole), term.Count(part), label)
}

func (r *Report) turns() *term.Table {
	t := newTable("Generated turns", "run|metric|>rollouts|>mean|>min|>median|>p90|>p99|>max")
	for _, run := range r.Runs {
		names := []string{numTurns}
		if run.Turns[numTurns+"_harness_err"] != nil {
			names = slices.Sorted(maps.Keys(run.Turns))
		}
		for _, name := range names {
			if d := run.Turns[name]; d != nil {
				t.Add(run.Run, name, d.Count, fmt.Sprintf("%.1f", d.Avg), d.Min, d.P50, d.P90, d.P99, d.Max)
			} else if name == numTurns {
				t.Add(run.Run, name)
			}
		}
	}
	return t
}

func (r *Report) harness() *term.Table {
	t := newTable("Harness outcomes", "run|metric|>rate|>of episodes")
	for _, run := range r.Runs {
		if h := run.Harness; h != nil {
			t.Add(run.Run, "harness_success", term.Rate(h.Success), h.Episodes)
			t.Add(run.Run, "harness_error", term.Rate(h.Error), h.Episodes)
			for _, code := range format.OutcomeCodes {
				t.Add(run.Run, "harness_error/"+code, term.Rate(h.Codes[code]), h.Episodes)
			}
		} else if run.trainer != nil {
			t.Add(run.Run, "harness_success")
			t.Add(run.Run, "harness_error")
		}
	}
	return t
}

func (r *Report) groups() *term.Table {
	t := newTable("Attempted groups", "run|of|>groups|>k|>pass@k|>all_correct|>all_wrong|>mixed|pass counts (solved:groups)")
	for _, run := range r.Runs {
		g := run.Groups
		if g == nil {
			t.Add(run.Run, "all")
			continue
		}
		row := func(label string, q Quality) {
			k := "varies"
			if q.K != nil {
				k = term.Count(*q.K)
			}
			if g.SizeGuessed {
				k += " (guess)"
			}
			var counts []string
			for j, n := range q.PassCounts {
				if n > 0 {
					counts = append(counts, fmt.Sprintf("%d:%d", j, n))
				}
			}
			t.Add(run.Run, label, q.Count, k, term.Rate(q.PassAtK), term.Rate(q.AllCorrect), term.Rate(q.AllWrong), term.Rate(q.Mixed), strings.Join(counts, " "))
		}
		row("all", g.Quality)
		for _, name := range slices.Sorted(maps.Keys(g.ByTaskType)) {
			if name != unknownType || len(g.ByTaskType) > 1 {
				row("domain/"+name, g.ByTaskType[name])
			}
		}
		for _, name := range slices.Sorted(maps.Keys(g.ByStream)) {
			row("stream/"+name, g.ByStream[name])
		}
	}
	return t
}

func (r *Report) sampling() *term.Table {
	names := slices.Clone(mainSettings)
	for _, name := range otherSettings {
		if slices.ContainsFunc(r.Runs, func(run *Run) bool { return run.Sampling[name] != nil }) {
			names = append(names, name)
		}
	}
	t := newTable("Sampling", "run|"+strings.Join(names, "|"))
	for _, run := range r.Runs {
		cells := []any{run.Run}
		for _, name := range names {
			var values []string
			for _, s := range run.Sampling[name] {
				text := s.text()
				if s.Source == fromDefault || s.Source == fromFallback {
					text += " by " + s.Source
				}
				if s.Rollouts < run.Rollouts {
					text += " (" + term.Count(s.Rollouts) + ")"
				}
				values = append(values, text)
			}
			cells = append(cells, cmp.Or(some(values), absent))
		}
		t.Add(cells...)
	}
	return t
}

func (r *Report) notes() *term.Table {
	t := &term.Table{Title: "Notes"}
	for _, run := range r.Runs {
		for _, note := range run.Notes {
			if pooled := r.Tasks != nil || r.Needed != nil; !pooled || !strings.HasSuffix(note, notAttempted) { // Another run may have tried them.
				t.Notes = append(t.Notes, run.Run+": "+note+".")
			}
		}
	}
	if len(r.SkippedFiles) > 0 {
		t.Notes = append(t.Notes, "Files skipped: "+countsText(r.SkippedFiles)+".")
	}
	return t
}
