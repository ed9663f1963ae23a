package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/rollsift/rollsift/internal/command/diff"
	"github.com/rollsift/rollsift/pipeline/builtin"
)

func newDiffCommand() *cobra.Command {
	var format string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "diff DIR DIR",
		Short: "Show what changed between two builds",
		Long: `Compare two output folders, A and B. Show the settings and inputs that differ,
what each stage dropped, the numbers of rows and tokens, and the rollouts that
entered or left the dataset. The exit code is 0 even if the builds differ.`,
		Example: `  rollsift diff out/sft out/sft-longer
  rollsift diff hf://datasets/OWNER/NAME out/sft --format markdown`,
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if !slices.Contains([]string{"table", "markdown", "md", "json"}, format) {
				return usagef("--format %q: choose table, markdown or json", format)
			}
			var dirs [2]string
			for i := range dirs {
				if dirs[i], err = datasetDir(cmd, args[i]); err != nil {
					return err
				}
			}
			report, err := diff.Compare(cmd.Context(), dirs[0], dirs[1], builtin.Registry())
			if err != nil {
				return err
			}
			report.A, report.B = args[0], args[1]
			if format == "markdown" || format == "md" {
				return report.PrintMarkdown(cmd.OutOrStdout())
			}
			return show(cmd, report, asJSON || format == "json")
		},
	}
	cmd.Flags().StringVar(&format, "format", "table", "print a table, markdown or json")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON, with every rollout that entered or left")
	cmd.MarkFlagsMutuallyExclusive("json", "format")
	return cmd
}
