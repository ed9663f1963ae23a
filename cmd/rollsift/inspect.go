package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/rollsift/rollsift/internal/base/progress"
	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/command/inspect"
	"github.com/rollsift/rollsift/internal/command/run"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/builtin"
)

type inspectFlags struct {
	request        inspect.Request
	reason, config string
	limit          int
	full, json     bool
}

func newInspectCommand() *cobra.Command {
	var f inspectFlags
	cmd := &cobra.Command{
		Use:   "inspect DIR [TASK]",
		Short: "Show a row with its loss mask, or what was dropped and why",
		Long: `Show a row of the dataset in DIR as a trainer sees it, with the trained tokens
marked and counted for each turn.

With TASK, show that task's first row and what became of each of its rollouts.
Use this to find out why a task has no row.

With --reason, show the conversations that were dropped for that reason, with
the cause marked. They are read again from the input files.`,
		Example: `  rollsift inspect out/sft
  rollsift inspect out/sft bikes_median_minutes
  rollsift inspect out/sft --reason too_long --limit 10
  rollsift inspect downloads/sft --row 12 --tokenizer models/student --full`,
		Args: cobra.RangeArgs(1, 2),
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.Int64Var(&f.request.Row, "row", 0, "show the row with this `number`, counting from 0")
	flags.StringVar(&f.reason, "reason", "", "show the conversations that were dropped for this `reason`, or kept with this warning")
	flags.IntVar(&f.limit, "limit", 3, "with --reason, show this many `cases`")
	flags.StringVar(&f.config, "config", "", "the config `file` that built the dataset, if it was built on another machine")
	flags.StringVar(&f.request.Tokenizer, "tokenizer", "", "decode with this `model` folder or Hub name (default the build's)")
	flags.BoolVar(&f.full, "full", false, "do not shorten untrained text, and with --reason show every message")
	flags.BoolVar(&f.json, "json", false, "print the result, in full, as JSON")
	cmd.MarkFlagsMutuallyExclusive("row", "reason")
	return cmd
}

func (f *inspectFlags) run(cmd *cobra.Command, args []string) (err error) {
	request, changed := f.request, cmd.Flags().Changed
	if len(args) > 1 {
		if request.Task = args[1]; request.Task == "" || changed("row") {
			return usagef("give either a task's name or --row")
		}
	}
	if f.limit < 1 || (changed("limit") && !changed("reason")) {
		return usagef("--limit goes with --reason, and must be at least 1")
	}
	if request.Dir, err = datasetDir(cmd, args[0]); err != nil {
		return err
	}
	if f.config == "" {
		request.Config = run.Recall(request.Dir, builtin.Registry())
	} else if request.Config, err = pipeline.LoadConfig(f.config, builtin.Registry()); err != nil {
		return err
	}
	display := progress.New(cmd.ErrOrStderr())
	request.Progress, request.Warn = display.Update, display.Warn
	var result interface {
		Print(io.Writer, inspect.Style) error
	}
	if changed("reason") {
		result, err = inspect.Dropped(cmd.Context(), request, f.reason, f.limit)
	} else {
		result, err = inspect.Run(cmd.Context(), request)
	}
	display.Close()
	if err != nil {
		return err
	}
	if f.json {
		return printJSON(cmd, result)
	}
	return result.Print(cmd.OutOrStdout(), inspect.Style{Colour: term.Colour(cmd.OutOrStdout()), Full: f.full})
}
