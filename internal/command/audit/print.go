package audit

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/guard/leakage"
)

// Print writes the report for a person, with at most limit entries of each kind, or all if limit is 0.
func (r *Report) Print(w io.Writer, limit int) error {
	var b strings.Builder
	b.WriteString(term.Wrap(w, "", "  ", r.Train.summary()))
	for _, kind := range Kinds() {
		entries := r.entries(kind)
		if len(entries) == 0 {
			continue
		}
		fmt.Fprintf(&b, "\n%s: %s\n", kind, headings[kind])
		for i, entry := range entries {
			if i == limit && limit > 0 {
				fmt.Fprintf(&b, "  and %s more; --all lists them\n", term.Count(len(entries)-limit))
				break
			}
			for _, line := range entry {
				b.WriteString(wrapEntry(w, line))
			}
		}
	}
	b.WriteString("\nChecked\n")
	for _, in := range r.Inputs {
		fmt.Fprintf(&b, "  %s: %s, %s\n    sha256 %s\n", in.Role, term.Line(in.Path), term.Plural(in.Files, "file"), in.SHA256)
	}
	b.WriteString("\nHeld-out tasks that leak\n")
	b.WriteString(r.counts().Text(w, "  "))
	for _, file := range r.Indices {
		fmt.Fprintf(&b, "wrote %s: %s of %s\n", term.Line(file.Path), term.Count(file.Listed), term.Plural(file.Tasks, "task"))
	}
	b.WriteString("\n" + term.Wrap(w, "", "", r.verdict()))
	_, err := io.WriteString(w, b.String())
	return err
}

// entryLead matches what the wrapped lines of an entry align after: a confidence, or an indent and a label.
var entryLead = regexp.MustCompile(`^(\d\.\d\d  | {6}(held out: |train: {4})?)`)

func wrapEntry(w io.Writer, line string) string {
	lead := entryLead.FindString(line)
	return term.Wrap(w, "  "+lead, strings.Repeat(" ", 2+max(len(lead), 2)), line[len(lead):])
}

func (s Side) summary() string {
	text := fmt.Sprintf("train: %s, %s", term.Plural(s.Tasks, "task"), s.basis())
	if s.Unreadable > 0 {
		text += fmt.Sprintf("; %s skipped and not checked", term.Plural(s.Unreadable, "unreadable record"))
	}
	return text
}

// basis says how the side was read, and so what of it was searched.
func (s Side) basis() string {
	switch {
	case s.Rollouts == 0 && s.allColumns:
		return "read as a catalog: every column is searched"
	case s.Rollouts == 0:
		return "read as a catalog: only its questions are searched, and any solutions"
	case s.UnknownShape == s.Rollouts:
		return term.Plural(s.Rollouts, "record") + " of no known format: every text field is searched"
	case s.UnknownShape > 0:
		return term.Plural(s.Rollouts-s.UnknownShape, "rollout") + ", and " + term.Plural(s.UnknownShape, "record") + " of no known format"
	}
	return term.Plural(s.Rollouts, "rollout")
}

var headings = map[Kind]string{
	Task:           "the same task on both sides",
	BackingDataset: "the same data on both sides",
	Alias:          "the same data under another name",
	Text:           "a held-out question in training text",
	Solution:       "a held-out task's solution in training text",
	Similar:        "a likely paraphrase of a held-out question, for review",
}

func (r *Report) counts() *term.Table {
	columns, kinds := []string{"split", "tasks"}, r.countedKinds()
	for _, kind := range kinds {
		columns = append(columns, string(kind))
	}
	table := term.NewTable(append(columns, "any", string(Similar))...)
	note := func(text string) {
		if text != "" && !slices.Contains(table.Notes, "note: "+text) {
			table.Notes = append(table.Notes, "note: "+text)
		}
	}
	row := func(name string, s Split) {
		cells := []any{name, s.Tasks}
		for _, kind := range kinds {
			cell := term.Count(s.Leaked[kind])
			if s.Unchecked[kind] != "" {
				cell = "unchecked"
			} else if s.PartlyChecked[kind] != "" {
				cell += " (partly checked)"
			} else if s.lacksSolutions(kind) {
				cell = "none given"
			}
			cells = append(cells, cell)
		}
		table.Add(append(cells, s.Any, s.Leaked[Similar])...)
	}
	for _, name := range r.SplitNames {
		row(name, r.Splits[name])
		for _, kind := range Kinds() {
			note(r.Splits[name].Gap(kind))
		}
	}
	if slices.ContainsFunc(r.SplitNames, func(name string) bool { return r.Splits[name].Leaked[Similar] > 0 }) {
		note("similar questions are for review, and are not counted in the \"any\" column")
	}
	for _, overlap := range r.Among {
		if overlap.Any > 0 {
			row(overlap.Name+" in "+overlap.With, overlap.Split)
			note("overlap among held-out splits does not fail the audit")
		}
	}
	return table
}

// countedKinds are those that add up to "any". Most catalogs have no solutions, and need no column for them.
func (r *Report) countedKinds() []Kind {
	inPlay := func(name string) bool { return r.Splits[name].Solutions > 0 || r.Splits[name].Gap(Solution) != "" }
	return slices.DeleteFunc(Leaks(), func(kind Kind) bool { return kind == Solution && !slices.ContainsFunc(r.SplitNames, inPlay) })
}

func (r *Report) verdict() string {
	var failing, passing, unchecked []string
	review := false
	for _, kind := range Kinds() {
		leaks := func(name string) bool { return r.Splits[name].Leaked[kind] > 0 }
		gap := func(name string) bool { return r.Splits[name].Gap(kind) != "" }
		switch found := slices.ContainsFunc(r.SplitNames, leaks); {
		case found && slices.Contains(r.FailOn, kind):
			failing = append(failing, string(kind))
		case kind == Similar && !slices.Contains(r.FailOn, kind):
			review = found
		case found:
			passing = append(passing, string(kind))
		case slices.ContainsFunc(r.SplitNames, gap):
			unchecked = append(unchecked, string(kind))
		}
	}
	verdict := "No leakage found."
	if len(failing) > 0 {
		verdict = "Leakage found: " + strings.Join(failing, ", ") + "."
	} else if len(passing) > 0 {
		verdict = "Leakage found, but only of kinds that --fail-on leaves out: " + strings.Join(passing, ", ") + "."
	}
	if len(unchecked) > 0 {
		verdict += " Not checked in full: " + strings.Join(unchecked, ", ") + "."
	}
	if review {
		verdict += " Some questions are similar, and worth a look."
	}
	return verdict
}

// entries returns the lines of each entry of a kind, the weightiest first.
func (r *Report) entries(kind Kind) (entries [][]string) {
	switch kind {
	case Task:
		for _, f := range slices.CompactFunc(r.findingsOf(Task), func(a, b Finding) bool { return a.Split == b.Split && a.HeldOutTask == b.HeldOutTask }) {
			entries = append(entries, []string{f.Split + " " + f.HeldOutTask})
		}
	case BackingDataset:
		return datasetEntries(r.findingsOf(BackingDataset))
	case Alias:
		for _, p := range r.Aliases {
			entries = append(entries, []string{
				fmt.Sprintf("%.2f  %s (%s) = %s (%s)", p.Confidence, p.HeldOutDataset, term.Plural(p.HeldOutTasks, "held-out task"), p.TrainDataset, term.Plural(p.TrainTasks, "training task")),
				"      " + p.Evidence,
			})
		}
	case Text, Solution, Similar:
		for _, f := range r.mostTelling(kind) {
			entries = append(entries, textEntry(f))
		}
	}
	return entries
}

func datasetEntries(findings []Finding) (entries [][]string) {
	counts := map[string]int{}
	var datasets []Finding
	for _, f := range findings {
		if counts[f.TrainDataset]++; counts[f.TrainDataset] == 1 {
			datasets = append(datasets, f)
		}
	}
	slices.SortFunc(datasets, func(a, b Finding) int {
		return cmp.Or(counts[b.TrainDataset]-counts[a.TrainDataset], cmp.Compare(a.TrainDataset, b.TrainDataset))
	})
	for _, f := range datasets {
		entries = append(entries, []string{fmt.Sprintf("%s backs %s and %s", f.TrainDataset, term.Plural(counts[f.TrainDataset], "held-out task"), term.Plural(f.TrainTasks, "training task"))})
	}
	return entries
}

func textEntry(f Finding) []string {
	on := func(task, dataset string) string {
		if dataset == "" {
			return task
		}
		return task + " (" + dataset + ")"
	}
	head := fmt.Sprintf("%.2f  %s %s in %s", f.Confidence, f.Split, on(f.HeldOutTask, f.HeldOutDataset), on(f.TrainTask, f.TrainDataset))
	if f.TrainTasks > 1 {
		head += " and " + term.Plural(f.TrainTasks-1, "other task")
	}
	evidence := f.Evidence
	if f.Origin != nil {
		evidence += "; " + f.Origin.String()
	}
	return []string{head, "      " + evidence, "      held out: " + marked(f.HeldOutText), "      train:    " + marked(f.TrainText)}
}

func marked(e *leakage.Excerpt) string {
	match := e.Text[e.Start:e.End]
	if short := fmt.Sprintf("%.200s", match); short != match {
		match = short + "…"
	}
	return strings.Join(strings.Fields(e.Text[:e.Start]+"«"+match+"»"+e.Text[e.End:]), " ")
}
