package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestHelpFitsEightyColumns(t *testing.T) {
	var check func(cmd *cobra.Command)
	check = func(cmd *cobra.Command) {
		var help strings.Builder
		cmd.SetOut(&help)
		if err := cmd.Help(); err != nil || help.Len() == 0 {
			t.Fatalf("%s has no help: %v", cmd.CommandPath(), err)
		}
		for line := range strings.Lines(help.String()) {
			// An example or a single word is never broken, so it may be longer.
			if line = strings.TrimRight(line, "\n"); len(line) > 80 && !strings.Contains(cmd.Example, line) && len(strings.Fields(line)) > 1 {
				t.Errorf("%s: too wide: %s", cmd.CommandPath(), line)
			}
		}
		for _, child := range cmd.Commands() {
			check(child)
		}
	}
	check(newRoot())
}
