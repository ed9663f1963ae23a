// Package run prints the outcome of a build for a person.
package run

import (
	"fmt"
	"io"
	"slices"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/dataset"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

// Print writes the funnel, then what was written, then what needs attention.
// Notes that ask for no action are left to the card and the report.
func Print(w io.Writer, result *pipeline.Result) {
	m := result.Manifest
	printFunnel(w, m)
	if result.Dir == "" {
		printExamples(w, result.Examples)
	}
	if m.Counts.Rows > 0 {
		printOutput(w, result)
	}
	if concerns := concernsOf(result); len(concerns) > 0 {
		fmt.Fprintln(w, "\nNeeds attention:")
		for _, concern := range concerns {
			fmt.Fprint(w, term.Wrap(w, "- ", "  ", concern))
		}
	}
}

func printFunnel(w io.Writer, m *dataset.Manifest) {
	// The spaces make the two columns of figures equally wide.
	wide := term.NewTable("stage", ">     in", ">dropped", "reason", "to change it")
	narrow := term.NewTable("stage", ">     in", ">dropped", "reason (to change it)")
	add := func(stage, in string, reason dataset.ReasonCount) {
		wide.Add(stage, in, reason.Count, reason.Reason, reason.Option)
		if reason.Option != "" {
			reason.Reason += " (" + reason.Option + ")"
		}
		narrow.Add(stage, in, reason.Count, reason.Reason)
	}
	for _, step := range m.Funnel {
		stage, in := step.Stage, term.Count(step.In)
		if len(step.Reasons) == 0 {
			add(stage, in, dataset.ReasonCount{})
		}
		for _, reason := range step.Reasons {
			add(stage, in, reason)
			stage, in = "", ""
		}
	}
	wide.Add("kept", m.Counts.Kept)
	narrow.Add("kept", m.Counts.Kept)
	table := wide
	if !wide.Fits(w, "", term.Columns) {
		table = narrow
	}
	fmt.Fprint(w, table.TextWithin(w, "", term.Columns))
}

// printExamples stands in for the ledger when none is written.
func printExamples(w io.Writer, examples []dataset.LedgerLine) {
	// The build has already named unreadable records in its warnings.
	examples = slices.DeleteFunc(slices.Clone(examples), func(line dataset.LedgerLine) bool { return line.Reason == "unreadable" })
	if len(examples) > 0 {
		fmt.Fprintln(w, "\nThe first drop for each reason:")
	}
	for _, line := range examples {
		fmt.Fprintf(w, "  %s: %s\n", term.Line(line.Reason), term.Line(line.RecordPlace()))
		if line.Detail != "" {
			fmt.Fprint(w, term.Wrap(w, "    ", "    ", line.Detail))
		}
	}
}

func printOutput(w io.Writer, result *pipeline.Result) {
	m := result.Manifest
	detail := func(format string, args ...any) {
		fmt.Fprint(w, term.Wrap(w, "  ", "    ", fmt.Sprintf(format, args...)))
	}
	if result.Dir == "" {
		fmt.Fprintf(w, "\n%s kept; nothing was written\n", term.Plural(m.Counts.Rows, "row"))
	} else {
		fmt.Fprintf(w, "\nWrote %s in %s to %s\n", term.Plural(m.Counts.Rows, "row"), term.Plural(len(m.Shards()), "shard"), term.Line(term.Path(result.Dir)))
	}
	if m.Schema.Counts {
		detail("%s, %s of them trained; the longest row has %s",
			term.Plural(m.Counts.Tokens, "token"), term.Count(m.Counts.TrainableTokens), term.Count(m.Counts.LongestRow))
	}
	if n := m.Warnings[rowCut]; n > 0 {
		detail("%s cut to fit tokenize.max_tokens", term.Plural(n, "rollout"))
	}
	for _, split := range m.Leakage.Splits {
		detail("%s: %s of %s %s", tasks.IndexFile(split.Split), term.Count(split.Listed), term.Plural(split.Tasks, "task"), listedAs(split))
	}
	if n := m.Leakage.RetryTasks; n > 0 {
		detail("%s: %s cut short and never solved", tasks.IndexFile(tasks.Retry), term.Plural(n, "task"))
	}
	if slices.ContainsFunc(m.Files, func(f dataset.File) bool { return f.Path == dataset.ReportFile }) {
		detail("%s: charts, sample rows, and all checks, repairs and warnings", dataset.ReportFile)
	} else {
		detail("--json lists all checks, repairs and warnings")
	}
}

// listedAs says what is true of the tasks in a split's index file.
func listedAs(split dataset.SplitCount) string {
	switch isTrain := split.Split == tasks.Train; {
	case isTrain && split.Tasks == 1:
		return "passes holdout"
	case isTrain:
		return "pass holdout"
	case split.Tasks == 1:
		return "is fair to score on"
	}
	return "are fair to score on"
}
