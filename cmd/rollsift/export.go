package main

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rollsift/rollsift/internal/base/progress"
	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/command/export"
	"github.com/rollsift/rollsift/internal/output/trainers"
)

func newExportCommand() *cobra.Command {
	var name, out string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "export DIR --for TRAINER --out FOLDER",
		Short: "Write a dataset and its settings for a given trainer",
		Long: `Verify the dataset in DIR, write it in the form that a trainer loads, and print
the settings that the trainer needs. If the trainer cannot reproduce a row's
loss mask, that row is left out and counted.

` + term.Wrap(io.Discard, "Trainers: ", "  ", strings.Join(trainers.Names(), ", ")+".") + `
All except fireworks need a dataset that was built with tokenize.tokenizer.
TRL needs no export: it reads the dataset as it is.`,
		Example: `  rollsift export out/sft --for axolotl --out out/axolotl
  rollsift export hf://datasets/OWNER/NAME --for verl --out data/verl --json`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			trainer, err := trainers.Find(name)
			if err != nil {
				return usagef("--for: %w", err)
			}
			if out == "" {
				return usagef("--out needs a folder")
			}
			dir, err := datasetDir(cmd, args[0])
			if err != nil {
				return err
			}
			display := progress.New(cmd.ErrOrStderr())
			defer display.Close()
			result, err := export.Run(cmd.Context(), export.Request{
				Dir: dir, Out: out, Trainer: trainer, Warn: display.Warn, Verify: func() error { return verifyFirst(cmd, dir, "") },
			})
			if err != nil {
				return err
			}
			return show(cmd, result, asJSON)
		},
	}
	cmd.Flags().StringVar(&name, "for", "", "the `trainer` that will load it")
	cmd.Flags().StringVar(&out, "out", "", "write to this `folder`")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	// These fail only for a flag that does not exist.
	_ = cmd.MarkFlagRequired("for")
	_ = cmd.MarkFlagRequired("out")
	_ = cmd.RegisterFlagCompletionFunc("for", cobra.FixedCompletions(trainers.Names(), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}
