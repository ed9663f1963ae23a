package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rollsift/rollsift/internal/base/progress"
	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/command/split"
	"github.com/rollsift/rollsift/internal/input/catalog"
	"github.com/rollsift/rollsift/internal/storage"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

type splitFlags struct {
	source                   tasks.Source
	options                  split.Options
	eval, test, aliases, out string
	force, json              bool
}

func newSplitCommand() *cobra.Command {
	var f splitFlags
	cmd := &cobra.Command{
		Use:   "split CATALOG",
		Short: "Divide a catalog into splits that share no backing dataset",
		Long: `Divide the tasks of CATALOG into train, eval and test, so that no two splits
share a backing dataset, even under names that --aliases labels as the same.

A size is a number of tasks or a fraction, and 0 leaves the split out. Train
gets the rest. The same tasks and seed always give the same splits.`,
		Example: `  rollsift split tasks.csv
  rollsift split tasks.parquet --eval 150 --test 10% --stratify difficulty --seed 7 --out tasks/`,
		Args: cobra.ExactArgs(1),
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.eval, "eval", "10%", "`size` of the eval split")
	flags.StringVar(&f.test, "test", "10%", "`size` of the test split")
	flags.Int64Var(&f.options.Seed, "seed", 0, "random seed")
	flags.StringVar(&f.options.Stratify, "stratify", "", "give every split the same mix of the values in this `column`")
	flags.StringVar(&f.aliases, "aliases", "", "keep datasets in one split if this aliases `file` labels them as the same")
	flags.StringVar(&f.source.Fields.Name, "name-column", "", "`column` of task names (fields.name in a config)")
	flags.StringVar(&f.source.Fields.BackingDataset, "dataset-column", "", "`column` of backing datasets (fields.backing_dataset), or none")
	flags.StringVar(&f.out, "out", "splits", "`folder` to write the splits to")
	flags.BoolVar(&f.force, "force", false, "replace splits that are already there")
	flags.BoolVar(&f.json, "json", false, "print the result as JSON")
	return cmd
}

func (f *splitFlags) run(cmd *cobra.Command, args []string) (err error) {
	for _, heldOut := range [][2]string{{"eval", f.eval}, {"test", f.test}} {
		size, err := split.ParseSize(heldOut[1])
		if err != nil {
			return usagef("--%s: %w", heldOut[0], err)
		}
		f.options.HeldOut = append(f.options.HeldOut, split.Request{Name: heldOut[0], Size: size})
	}
	display := progress.New(cmd.ErrOrStderr())
	warn := func(text string) { display.Warn(term.Line(text)) }
	fetcher := &storage.Fetcher{Warn: warn}
	if f.aliases != "" {
		if f.options.Aliases, err = catalog.ReadAliases(cmd.Context(), fetcher, f.aliases); err != nil {
			return err
		}
	}
	f.source.Path = args[0]
	if f.source.Fields.BackingDataset == tasks.None {
		f.source.BackingDataset, f.source.Fields.BackingDataset = tasks.None, ""
	}
	catalog, err := catalog.Read(cmd.Context(), fetcher, "", f.source)
	if err != nil {
		return inFlagTerms(err)
	}
	plan, err := split.New(catalog, f.options)
	if err != nil {
		return inFlagTerms(err)
	}
	if err := plan.Write(f.out, f.force); errors.Is(err, split.ErrExists) {
		return fmt.Errorf("%w; choose another --out, or replace it with --force", err)
	} else if err != nil {
		return err
	}
	for _, warning := range plan.Warnings {
		warn(warning)
	}
	return show(cmd, plan, f.json)
}

// inFlagTerms rewords the advice in a catalog's error, which speaks of a config's keys.
// more has further pairs of a key and its flag.
func inFlagTerms(err error, more ...string) error {
	return errors.New(strings.NewReplacer(append(more,
		"fields.name", "--name-column", "fields.backing_dataset", "--dataset-column", "backing_dataset: none", "--dataset-column none",
	)...).Replace(err.Error()))
}
