package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rollsift/rollsift/internal/base/progress"
	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/base/textfile"
	"github.com/rollsift/rollsift/internal/command/audit"
	"github.com/rollsift/rollsift/internal/input/disk"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/builtin"
)

type auditFlags struct {
	request                                      audit.Request
	failOn                                       []string
	nameColumns, datasetColumns, questionColumns []string
	answerColumns, solutionColumns               []string
	draft, html, format                          string
	catalogsOnly, all, json                      bool
}

func newAuditCommand() *cobra.Command {
	var f auditFlags
	cmd := &cobra.Command{
		Use:   "audit {SPLIT=PATH... | CONFIG}",
		Short: "Find leakage between train and the other splits, with evidence",
		Long: `Find held-out tasks that leak into the split called train. The kinds are:
  task             The same task is on both sides.
  backing_dataset  Tasks on both sides are built on the same data.
  alias            The same data appears under another name.
  text             A held-out question appears in training text.
  solution         A held-out task's solution appears in training text.
  similar          A likely paraphrase. It is listed for review, and fails the
                   audit only if --fail-on names it.

A PATH is a catalog, rollouts or a finished dataset, local or hf://. The exit
code is 3 if something leaks.`,
		Example: `  rollsift audit train=tasks/train.csv eval=tasks/eval.csv test=tasks/test
  rollsift audit train=out/sft test=tasks/test --fail-on task,backing_dataset
  rollsift audit sft.yaml --catalogs-only --draft-aliases aliases.csv --indices indices/
  rollsift audit train=sft.jsonl test=gsm8k/test.jsonl --flagged pairs.jsonl --format markdown`,
		Args: cobra.MinimumNArgs(1),
		RunE: f.run,
	}
	flags, r := cmd.Flags(), &f.request
	flags.StringSliceVar(&f.failOn, "fail-on", nil, "exit with 3 only for these `kinds`: task, backing_dataset, alias, text, solution, similar, all or none; all leaves out similar (default all)")
	flags.Float64Var(&r.MinConfidence, "min-confidence", 0.5, "leave out findings below this `confidence`")
	flags.StringVar(&r.Aliases, "aliases", "", "use this aliases `file`, which labels pairs of datasets as same or different")
	flags.StringVar(&f.draft, "draft-aliases", "", "add the suspected aliases to this CSV or TSV `file`, to be labelled same or different")
	flags.StringVar(&r.IndicesDir, "indices", "", "write the index files (tasks to train on and to score on) to this `folder`")
	flags.StringSliceVar(&r.Rule.Against, "against", nil, "for --indices, the `splits` whose backing datasets stay out of training (default all)")
	flags.StringVar(&r.Lookup, "tasks", "", "take the backing datasets of training rollouts from this `catalog`")
	flags.StringArrayVar(&f.nameColumns, "name-column", nil, "`[SPLIT=]column` of task names")
	flags.StringArrayVar(&f.datasetColumns, "dataset-column", nil, "`[SPLIT=]column` of backing datasets")
	flags.StringArrayVar(&f.questionColumns, "question-column", nil, "`[SPLIT=]column` of a catalog's questions")
	flags.StringArrayVar(&f.answerColumns, "answer-column", nil, "`[SPLIT=]column` of a catalog's answers")
	flags.StringArrayVar(&f.solutionColumns, "solution-column", nil, "`[SPLIT=]column` of a catalog's reference solutions or patches")
	flags.StringVar(&r.Embeddings.URL, "embeddings", "", "also find similar questions by sending them and the training prompts to this OpenAI-compatible `URL`")
	flags.StringVar(&r.Embeddings.Model, "embeddings-model", "", "the `name` of the model at --embeddings")
	flags.BoolVar(&f.catalogsOnly, "catalogs-only", false, "audit only the catalogs of CONFIG, not its rollouts")
	flags.BoolVar(&r.SkipUnreadable, "skip-unreadable", false, "skip training records that cannot be read")
	flags.BoolVar(&f.all, "all", false, "list every finding, not the first few of each kind")
	flags.StringVar(&f.html, "html", "", "also write the result to this `file` as a web page")
	flags.StringVar(&r.Flagged, "flagged", "", "write every pair of training record and held-out task that was found to this JSONL `file`")
	flags.StringVar(&f.format, "format", "table", "print a table, markdown or json")
	flags.BoolVar(&f.json, "json", false, "print the result as JSON")
	flags.IntVar(&r.Workers, "workers", 0, "use this many `cores` (default all)")
	return cmd
}

func (f *auditFlags) run(cmd *cobra.Command, args []string) error {
	fromConfig := len(args) == 1 && (!strings.Contains(args[0], "=") || textfile.IsFile(args[0]))
	if fromConfig && (disk.IsFolder(args[0]) || isData(args[0])) {
		return usagef("%s is not a config; name two splits, as in `rollsift audit train=out/sft test=tasks/test.csv`", args[0])
	}
	if fromConfig {
		config, err := pipeline.LoadConfig(args[0], builtin.Registry())
		if err != nil {
			return err
		}
		if err := f.request.UseConfig(config, !f.catalogsOnly); err != nil {
			return err
		}
		args = nil
	}
	if err := f.complete(args); err != nil {
		return usagef("%w", err)
	}
	display := progress.New(cmd.ErrOrStderr())
	f.request.Progress, f.request.Warn = display.Update, display.Warn
	report, err := audit.Run(cmd.Context(), f.request)
	display.Close()
	switch {
	case err != nil && fromConfig:
		return err
	case err != nil:
		return inFlagTerms(err, "fields.question", "--question-column")
	}
	if err := f.deliver(cmd, report); err != nil {
		return err
	}
	switch {
	case report.Failed:
		return faultf("held-out tasks leak into train")
	case cmd.Flags().Changed("fail-on"): // A gate that was asked for by name must not pass unchecked.
		return report.Gaps()
	}
	return nil
}

// complete turns the arguments and the remaining flags into the request.
func (f *auditFlags) complete(args []string) (err error) {
	r := &f.request
	for _, arg := range args {
		in, err := audit.ParseInput(arg)
		if err != nil {
			return err
		}
		in.Fields.Name, in.Fields.BackingDataset = columnFor(in.Split, f.nameColumns), columnFor(in.Split, f.datasetColumns)
		in.Fields.Question = columnFor(in.Split, f.questionColumns)
		in.Fields.Answer, in.Fields.Solution = columnFor(in.Split, f.answerColumns), columnFor(in.Split, f.solutionColumns)
		r.Inputs = append(r.Inputs, in)
	}
	for _, column := range slices.Concat(f.nameColumns, f.datasetColumns, f.questionColumns, f.answerColumns, f.solutionColumns) {
		split, _, scoped := strings.Cut(column, "=")
		if len(args) == 0 || (scoped && !slices.ContainsFunc(r.Inputs, func(in audit.Input) bool { return in.Split == split })) {
			return fmt.Errorf("the column %q applies to no SPLIT=PATH argument; in a config, name columns under fields", column)
		}
	}
	switch {
	case !slices.Contains([]string{"table", "markdown", "json"}, f.format):
		return fmt.Errorf("--format: %q is not table, markdown or json", f.format)
	case f.json && f.format == "markdown":
		return errors.New("--json contradicts --format markdown; leave one out")
	}
	f.json = f.json || f.format == "json"
	if err := r.CheckFlagged(); err != nil {
		return err
	}
	if r.FailOn, err = audit.ParseKinds(f.failOn); err != nil {
		return fmt.Errorf("--fail-on: %w", err)
	}
	r.NeedSolutions = slices.ContainsFunc(f.failOn, func(name string) bool { return strings.TrimSpace(name) == string(audit.Solution) })
	r.Embeddings = r.Embeddings.WithEnvironment()
	if f.draft != "" {
		if err := audit.CheckDraftPath(f.draft); err != nil {
			return err
		}
		if info, err := os.Stat(f.draft); err == nil && info.Size() > 0 {
			r.Aliases = cmp.Or(r.Aliases, f.draft)
		} else if r.Aliases == f.draft {
			r.Aliases = ""
		}
	}
	return r.Validate()
}

// columnFor picks a split's column among values such as "repo" and "test=repo".
func columnFor(split string, values []string) (column string) {
	for _, value := range values {
		if name, own, scoped := strings.Cut(value, "="); !scoped {
			column = value
		} else if name == split {
			return own
		}
	}
	return column
}

func (f *auditFlags) deliver(cmd *cobra.Command, report *audit.Report) error {
	if err := writePage(f.html, report.WriteHTML); err != nil {
		return err
	}
	if f.draft != "" {
		added, err := audit.DraftAliases(f.draft, report.Aliases)
		if err != nil {
			return err
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "added %s to %s; label each same or different, and name the file in holdout.aliases\n", term.Plural(added, "pair"), term.Line(f.draft))
	}
	switch {
	case f.json:
		for _, name := range report.SplitNames {
			for _, kind := range audit.Kinds() {
				if cause := report.Splits[name].Gap(kind); cause != "" {
					fmt.Fprintf(cmd.ErrOrStderr(), "warning: %s was not checked in full against %q: %s\n", kind, name, term.Line(cause))
				}
			}
		}
		return printJSON(cmd, report)
	case f.format == "markdown":
		return report.WriteMarkdown(cmd.OutOrStdout(), f.limit())
	}
	return report.Print(cmd.OutOrStdout(), f.limit())
}

// limit is how many entries of each kind are listed, or 0 for all.
func (f *auditFlags) limit() int {
	if f.all {
		return 0
	}
	return 5
}
