package export

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/output/trainers"
)

// Print writes the result for a person.
func (r *Result) Print(w io.Writer) error {
	table := term.NewTable("subset", "split", ">rows", ">left out", "path")
	for _, subset := range r.Subsets {
		for _, split := range subset.Splits {
			var left int64
			for _, count := range split.LeftOut {
				left += count
			}
			table.Add(subset.Name, split.Name, term.Count(split.Rows), term.Count(left), split.Path)
		}
	}
	whole := r.defaultSubset()
	var text strings.Builder
	fmt.Fprintf(&text, "Exported for %s to %s\n\n%s\n", r.Trainer, term.Line(r.Dir), table.Text(w, "  "))
	for _, note := range slices.Concat(leftOut(whole), r.Notes) {
		text.WriteString(term.Wrap(w, "", "  ", note))
	}
	fmt.Fprintf(&text, "\nTrain with these settings (also in %s, with relative paths):\n\n%s", term.Line(whole.Config), r.Config)
	_, err := io.WriteString(w, text.String())
	return err
}

// leftOut explains each reason for which rows of a subset were left out.
func leftOut(subset trainers.Subset) (reasons []string) {
	counts := map[string]int64{}
	for _, split := range subset.Splits {
		for reason, count := range split.LeftOut {
			counts[reason] += count
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		reasons = append(reasons, fmt.Sprintf("%s left out as %s: %s", term.Plural(counts[reason], "row"), reason, trainers.Explanations[reason]))
	}
	return reasons
}
