package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rollsift/rollsift/internal/command/run"
	"github.com/rollsift/rollsift/pipeline"
)

type runFlags struct {
	configFlags
	push         pushFlags
	dryRun, json bool
	workers      int
}

func newRunCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:        "run [CONFIG]",
		SuggestFor: []string{"build"},
		Short:      "Build a dataset and print the funnel",
		Long: `Build the dataset that CONFIG describes. Print the funnel (how many rollouts
each stage dropped, and why), what was written, and what needs attention.

An interrupted build resumes where it stopped. The previous output is replaced
only when the new one is complete.`,
		Example: `  rollsift run sft.yaml
  rollsift run sft.yaml --set tokenize.max_tokens=8192 --out out/short
  rollsift run --rollouts runs/ --set tasks.test=tasks/test.csv --dry-run
  rollsift run --rollouts OWNER/NAME --runs a,b --max-rows 500 --push-to OWNER/SFT --private`,
		Args: cobra.MaximumNArgs(1),
		RunE: f.run,
	}
	f.add(cmd)
	f.push.add(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&f.dryRun, "dry-run", false, "print the funnel and write nothing")
	flags.BoolVar(&f.json, "json", false, "print the manifest as JSON instead of the summary")
	flags.IntVar(&f.workers, "workers", 0, "use this many `cores` (default all)")
	return cmd
}

func (f *runFlags) run(cmd *cobra.Command, args []string) error {
	config, err := f.load(cmd, args)
	if err != nil {
		return err
	}
	if err := f.push.check(cmd, f.dryRun); err != nil {
		return err
	}
	options, display := buildOptions(cmd)
	options.Strict, options.DryRun, options.Workers = f.strict, f.dryRun, f.workers
	result, err := pipeline.Run(cmd.Context(), config, options)
	display.Close()
	if result == nil {
		return err
	}
	if len(args) == 0 && errors.Is(err, pipeline.ErrNoRows) {
		err = fmt.Errorf("%w; `rollsift init PATH` writes a config that fits your files, and says what else they need", err)
	}
	if result.Dir != "" {
		run.Remember(result.Dir, config)
	}
	if err := errors.Join(err, printResult(cmd, result, f.json)); err != nil {
		return err
	}
	return f.push.publish(cmd, result.Dir, f.json)
}

func printResult(cmd *cobra.Command, result *pipeline.Result, asJSON bool) error {
	if asJSON {
		return printJSON(cmd, result.Manifest)
	}
	run.Print(cmd.OutOrStdout(), result)
	return nil
}
