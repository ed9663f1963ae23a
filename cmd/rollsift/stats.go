package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rollsift/rollsift/internal/base/progress"
	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/command/stats"
	"github.com/rollsift/rollsift/internal/input"
	"github.com/rollsift/rollsift/internal/output/stored"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/builtin"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

type statsFlags struct {
	request                   stats.Request
	input                     input.Input
	catalog, train            tasks.Source
	keys, streamMin, sampling []string
	lowest, above             float64
	format, html              string
	json                      bool
}

func newStatsCommand() *cobra.Command {
	var f statsFlags
	cmd := &cobra.Command{
		Use:   "stats {PATH... | CONFIG | DIR}",
		Short: "Show solve rates and rollout quality, per run",
		Long: `Show, for each run, the solve rate with its 95% interval, why attempts failed,
the number of turns, pass@k and the sampling settings. Give one of:
  PATH    A file, folder or glob of rollouts, local or hf://.
  CONFIG  A .yaml config. Its rollouts and its rule for "solved" are used, and
          --tasks and --train can name its splits.
  DIR     An output folder. Scores and row counts come from its ledger.`,
		Example: `  rollsift stats runs/teacher-*
  rollsift stats runs/student --tasks tasks/test --only out/sft/test_indices.txt --train out/sft
  rollsift stats runs/base runs/student --compare --format markdown
  rollsift stats logs/trial --above 0 --group-size 8 --json
  rollsift stats out/sft --by-task --format csv > tasks.csv
  rollsift stats out/sft --tasks tasks/train --only out/sft/train_indices.txt --needs 3 > next.txt`,
		Args: cobra.MinimumNArgs(1),
		RunE: f.run,
	}
	flags, r := cmd.Flags(), &f.request
	flags.StringVar(&f.format, "format", "table", "print a table, markdown, json or, with --by-task, csv")
	flags.StringVar(&f.html, "html", "", "also write the result to this `file` as a web page")
	flags.BoolVar(&f.json, "json", false, "print the result as JSON")
	flags.StringSliceVar(&f.keys, "score-keys", stats.DefaultRule().Keys, "take the score from the first of these `keys`")
	flags.Float64Var(&f.lowest, "min", stats.DefaultRule().Min, "count a `score` of at least this as solved")
	flags.Float64Var(&f.above, "above", 0, "count a `score` above this as solved; --above 0 is AReaL's rule")
	flags.StringSliceVar(&f.streamMin, "stream-min", nil, "the lowest score that counts as solved in one AReaL stream (`stream=score`, repeatable)")
	flags.StringVar(&f.catalog.Path, "tasks", "", "the `catalog` of the tasks that were run")
	flags.StringVar(&r.Only, "only", "", "score on the tasks of --tasks that this index `file` lists; one that was not run counts as unsolved")
	flags.BoolVar(&r.AllTasks, "all-tasks", false, "score on every task of --tasks; one that was not run counts as unsolved")
	flags.BoolVar(&f.catalog.Sort, "sort", false, "number the tasks of --tasks by sorted name, as Harbor does")
	flags.StringVar(&f.train.Path, "train", "", "report seen and unseen tasks separately, given this training `catalog` or dataset")
	flags.StringVar(&r.Aliases, "aliases", "", "for --train, use this aliases `file`, which labels pairs of datasets as same or different")
	flags.StringVar(&f.catalog.Fields.Name, "name-column", "", "the catalogs' `column` of task names")
	flags.StringVar(&f.catalog.Fields.BackingDataset, "dataset-column", "", "the catalogs' `column` of backing datasets")
	flags.BoolVar(&r.ByTask, "by-task", false, "show a row for each task, over all the runs")
	flags.IntVar(&r.Needs, "needs", 0, "print, as an index file, the tasks of --tasks with fewer than this many solved `rollouts`")
	flags.BoolVar(&r.Compare, "compare", false, "compare two runs, task by task")
	flags.StringSliceVar(&r.Runs, "runs", nil, "show only the runs with these `names`, in this order")
	flags.BoolVar(&r.Pool, "pool", false, "count all the runs as one")
	flags.IntVar(&f.input.GroupSize, "group-size", 0, "how many `attempts` were planned for each prompt")
	flags.StringVar(&f.input.TaskType, "task-type", "", "the `type` of the tasks, where the files do not say")
	flags.StringSliceVar(&f.sampling, "sampling-default", nil, "the sampling setting to assume where a request has none, as in temperature=0.7 (`name=value`, repeatable)")
	flags.StringVar(&f.input.Rewards, "rewards", "", "grade the rollouts by this table or SWE-bench report (`file`)")
	flags.StringVar(&f.input.Fields.Reward, "reward-field", "", "the `path` of the reward in a record")
	flags.StringVar(&f.input.Fields.TaskName, "name-field", "", "the `path` of the task's name in a record")
	flags.IntVar(&r.Workers, "workers", 0, "use this many `cores` (default all)")
	for _, pair := range [][]string{{"min", "above"}, {"only", "all-tasks"}, {"compare", "pool"}, {"json", "format"}, {"needs", "by-task"}, {"needs", "compare"}} {
		cmd.MarkFlagsMutuallyExclusive(pair...)
	}
	return cmd
}

func (f *statsFlags) run(cmd *cobra.Command, args []string) error {
	if err := f.check(cmd, args); err != nil {
		return usagef("%w", err)
	}
	if err := f.setInputs(cmd, args); err != nil {
		return err
	}
	if err := f.setRules(cmd); err != nil {
		return usagef("%w", err)
	}
	display := progress.New(cmd.ErrOrStderr())
	f.request.Progress, f.request.Warn = display.Update, display.Warn
	report, err := stats.Measure(cmd.Context(), f.request)
	display.Close()
	if err != nil {
		return err
	}
	return f.deliver(cmd, report)
}

func isConfigName(path string) bool {
	return slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(path)))
}

func (f *statsFlags) check(cmd *cobra.Command, args []string) error {
	switch r := &f.request; {
	case !slices.Contains([]string{"table", "markdown", "md", "json", "csv"}, f.format):
		return fmt.Errorf("--format %q: choose table, markdown, json or csv", f.format)
	case f.format == "csv" && (!r.ByTask || r.Compare):
		return errors.New("--format csv is for the table of --by-task alone")
	case cmd.Flags().Changed("needs") && r.Needs < 1:
		return errors.New("--needs must be at least 1")
	case r.Needs > 0 && f.catalog.Path == "":
		return errors.New("--needs lists tasks by their indices in a catalog; name it with --tasks")
	case r.Needs > 0 && cmd.Flags().Changed("format") && f.format != "json":
		return errors.New("--needs prints an index file, or JSON with --json; leave out --format")
	case len(args) > 1 && slices.ContainsFunc(args, isConfigName):
		return errors.New("give one config, or paths of rollouts, but not both")
	case f.catalog.Path == "" && (r.Only != "" || r.AllTasks):
		return errors.New("--only and --all-tasks pick tasks from a catalog; name it with --tasks")
	case f.train.Path == "" && r.Aliases != "":
		return errors.New("--aliases decides which datasets count as seen; name the training set with --train")
	case r.Compare && f.input.Rewards != "":
		return errors.New("--rewards would give both runs the same verdicts; use a config, and give each entry of rollouts its own rewards file")
	case f.input.GroupSize < 0 || f.input.GroupSize > stats.MaxGroupSize:
		return fmt.Errorf("--group-size must be from 1 to %d", stats.MaxGroupSize)
	case r.Workers < 0:
		return errors.New("--workers must be at least 1")
	case len(f.keys) == 0:
		return errors.New("--score-keys: name at least one, such as reward")
	case math.IsNaN(f.lowest+f.above) || math.IsInf(f.lowest+f.above, 0):
		return errors.New("--min and --above take a finite number")
	}
	for _, key := range f.keys {
		if key != "reward" && !strings.HasPrefix(key, "rewards.") {
			return fmt.Errorf("--score-keys: %q names no score; did you mean %q?", key, "rewards."+key)
		}
	}
	return nil
}

func (f *statsFlags) setInputs(cmd *cobra.Command, args []string) error {
	r := &f.request
	r.Rule, f.train.Fields = stats.DefaultRule(), f.catalog.Fields
	if f.catalog.Path != "" {
		r.Tasks = &f.catalog
	}
	if f.train.Path != "" {
		r.Train = &f.train
	}
	if len(args) == 1 {
		if built, err := r.UseBuild(args[0], f.input.GroupSize); built || err != nil {
			return cmp.Or(err, refuseFlagsForRollouts(cmd))
		}
	}
	for _, path := range args {
		// Among rollouts it would be passed over, and its solved tasks asked for again.
		if manifest, _ := stored.FindManifest(path); manifest != nil && (r.ByTask || r.Needs > 0) {
			return usagef("%s is an output folder, which is counted only by itself; give it alone, or give the rollouts that it was built from", path)
		}
	}
	if isConfigName(args[0]) {
		config, err := pipeline.LoadConfig(args[0], builtin.Registry())
		if err != nil {
			return err
		}
		if err := r.UseConfig(config); err != nil {
			return err
		}
	} else {
		for _, path := range args {
			r.Inputs = append(r.Inputs, input.Input{Path: path})
		}
	}
	for i := range r.Inputs {
		in, given := &r.Inputs[i], f.input
		in.GroupSize, in.TaskType, in.Rewards = cmp.Or(given.GroupSize, in.GroupSize), cmp.Or(given.TaskType, in.TaskType), cmp.Or(given.Rewards, in.Rewards)
		in.Fields.Reward, in.Fields.TaskName = cmp.Or(given.Fields.Reward, in.Fields.Reward), cmp.Or(given.Fields.TaskName, in.Fields.TaskName)
	}
	return nil
}

func refuseFlagsForRollouts(cmd *cobra.Command) error {
	for _, name := range []string{"score-keys", "stream-min", "rewards", "reward-field", "name-field", "task-type", "sampling-default"} {
		if cmd.Flags().Changed(name) {
			return usagef("--%s needs the rollouts, and an output folder has only their ledger; give the config or the rollouts", name)
		}
	}
	return nil
}

// setRules lays the flags over the config's score rule.
func (f *statsFlags) setRules(cmd *cobra.Command) (err error) {
	rule, changed := &f.request.Rule, cmd.Flags().Changed
	if changed("score-keys") {
		rule.Keys = f.keys
	}
	if changed("min") {
		rule.Min = f.lowest
	} else if changed("above") {
		rule.Min, rule.Exclusive = f.above, true
	}
	rule.StreamMin = map[string]float64{}
	for _, pair := range f.streamMin {
		stream, text, _ := strings.Cut(pair, "=")
		lowest, err := strconv.ParseFloat(text, 64)
		if err != nil || stream == "" || math.IsNaN(lowest) || math.IsInf(lowest, 0) {
			return fmt.Errorf("--stream-min %q: write it like swe=0.8", pair)
		}
		rule.StreamMin[stream] = lowest
	}
	if f.request.SamplingDefaults, err = stats.ParseDefaults(f.sampling); err != nil {
		return fmt.Errorf("--sampling-default: %w", err)
	}
	return nil
}

func (f *statsFlags) deliver(cmd *cobra.Command, report *stats.Report) error {
	if err := writePage(f.html, report.WriteHTML); err != nil {
		return err
	}
	switch {
	case f.json || f.format == "json":
		return printJSON(cmd, report)
	case f.format == "csv" || report.Needed != nil:
		return f.deliverBare(cmd, report)
	case f.format == "table":
		return report.Print(cmd.OutOrStdout())
	}
	return report.PrintMarkdown(cmd.OutOrStdout())
}

// deliverBare writes what a program reads, and leaves the notes to standard error.
func (f *statsFlags) deliverBare(cmd *cobra.Command, report *stats.Report) error {
	for _, note := range report.Caveats() {
		fmt.Fprintln(cmd.ErrOrStderr(), "note: "+term.Line(note))
	}
	out := cmd.OutOrStdout()
	if report.Needed == nil {
		return report.PrintCSV(out)
	}
	indices := tasks.FormatIndices(report.Needed)
	if term.IsTerminal(out) {
		indices = append(indices, '\n')
	}
	_, err := out.Write(indices)
	return err
}
