package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/command/reference"
	"github.com/rollsift/rollsift/pipeline/builtin"
)

func newStagesCommand() *cobra.Command {
	specs := builtin.Registry().Stages()
	var names []string
	for _, spec := range specs {
		names = append(names, spec.Name)
	}
	return &cobra.Command{
		Use:       "stages [NAME]",
		Short:     "List the stages, or show one's options and reasons",
		Example:   "  rollsift stages tokenize",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: names,
		RunE: func(cmd *cobra.Command, args []string) error {
			w := cmd.OutOrStdout()
			for _, spec := range specs {
				if len(args) == 0 {
					name := fmt.Sprintf("%-9s ", spec.Name)
					fmt.Fprint(w, term.Wrap(w, name, strings.Repeat(" ", len(name)), spec.Summary))
				} else if spec.Name == args[0] {
					reference.PrintStage(w, spec)
					return nil
				}
			}
			if len(args) > 0 {
				return usagef("there is no stage %q; %s", args[0], term.Suggest(args[0], names))
			}
			return nil
		},
	}
}

func newSchemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of a config, for editors",
		Example: "  rollsift schema > rollsift.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			schema, err := reference.Schema(builtin.Registry())
			if err == nil {
				_, err = cmd.OutOrStdout().Write(schema)
			}
			return err
		},
	}
}
