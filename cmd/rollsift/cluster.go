package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/command/cluster"
	"github.com/rollsift/rollsift/internal/command/run"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/builtin"
	"github.com/rollsift/rollsift/pipeline/dataset"
)

func newClusterCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cluster",
		Short: "Run a build as jobs on Slurm or any other scheduler",
		Long: `Run a build as jobs that share a file system. The output is identical to that
of "rollsift run".

On Slurm, use "slurm". With any other scheduler, run "plan" once and then
"worker" for each step.`,
		Example: "  rollsift cluster slurm sft.yaml --jobs 64 --partition cpu --wait",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newSlurmCommand(), newPlanCommand(), newWorkerCommand())
	return cmd
}

type slurmFlags struct {
	configFlags
	cluster.Resources
	jobs, retries int
	wait, json    bool
}

func newSlurmCommand() *cobra.Command {
	var f slurmFlags
	cmd := &cobra.Command{
		Use:   "slurm CONFIG --jobs N",
		Short: "Submit a build as Slurm job arrays",
		Long: `Plan a build on this machine, then submit its steps as Slurm jobs that depend
on one another. Run the command again to resubmit only what failed or, with
--wait, to follow jobs that are still queued.`,
		Example: "  rollsift cluster slurm sft.yaml --jobs 64 --cpus 8 --mem 8G --time 1:00:00 --wait",
		Args:    cobra.MaximumNArgs(1),
		RunE:    f.run,
	}
	f.add(cmd)
	flags := cmd.Flags()
	flags.IntVar(&f.jobs, "jobs", 0, "divide the sift and write steps among `N` jobs")
	flags.StringVar(&f.Partition, "partition", "", "Slurm partition")
	flags.StringVar(&f.Account, "account", "", "Slurm account")
	flags.StringVar(&f.Time, "time", "", "time limit of each job, as sbatch takes it")
	flags.StringVar(&f.Memory, "mem", "", "memory of each job, as sbatch takes it")
	flags.IntVar(&f.CPUs, "cpus", 0, "cores of each job")
	flags.StringArrayVar(&f.Extra, "sbatch", nil, "pass this `argument` to sbatch, as in --sbatch=--qos=low (repeatable)")
	flags.BoolVar(&f.wait, "wait", false, "show progress until the build ends, and resubmit what fails")
	flags.IntVar(&f.retries, "retries", 2, "with --wait, how many `times` to resubmit")
	flags.BoolVar(&f.json, "json", false, "print the jobs as JSON or, with --wait, the manifest")
	return cmd
}

func (f *slurmFlags) run(cmd *cobra.Command, args []string) error {
	if f.jobs < 1 || f.retries < 0 {
		return usagef("give --jobs, at least 1; --retries cannot be negative")
	}
	config, err := f.load(cmd, args)
	if err != nil {
		return err
	}
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	options, display := buildOptions(cmd)
	defer display.Close()
	options.Strict = f.strict
	slurm := &cluster.Slurm{
		Config: config, Registry: builtin.Registry(), Options: options, Executable: executable, Resources: f.Resources,
		Status: func(line string) { display.Close(); fmt.Fprintln(cmd.ErrOrStderr(), term.Line(line)) },
	}
	submission, fresh, err := slurm.Start(cmd.Context(), f.jobs)
	switch ids := strings.Join(submission.IDs(), " "); {
	case err != nil:
		return err
	case !fresh && !f.wait:
		return fmt.Errorf("jobs %s are already building %s; follow them with --wait, or stop them with: %s", ids, config.Output.Dir, submission.CancelCommand())
	case !fresh:
		slurm.Status("following jobs " + ids + ", which keep the config that they were submitted with")
	case !f.wait && f.json:
		return printJSON(cmd, submission)
	case !f.wait:
		fmt.Fprintf(cmd.OutOrStdout(), "Queued jobs %s. The summary will be in the log of the commit job.\nLogs: %s\n", ids, term.Line(submission.Logs))
		return nil
	}
	output, err := slurm.Wait(cmd.Context(), f.retries)
	if err != nil {
		return err
	}
	if f.json {
		manifest, err := dataset.ReadManifest(config.Output.Dir)
		if err != nil {
			return err
		}
		return printJSON(cmd, manifest)
	}
	fmt.Fprint(cmd.OutOrStdout(), term.Clean(output))
	return nil
}

func newPlanCommand() *cobra.Command {
	var f configFlags
	cmd := &cobra.Command{
		Use:     "plan CONFIG",
		Short:   "Fetch and list the inputs, and print the path of the plan",
		Example: "  PLAN=$(rollsift cluster plan sft.yaml)",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			config, err := f.load(cmd, args)
			if err != nil {
				return err
			}
			options, display := buildOptions(cmd)
			options.Strict = f.strict
			build, err := pipeline.Plan(cmd.Context(), config, options)
			if display.Close(); err != nil {
				return err
			}
			build.Close()
			fmt.Fprintf(cmd.ErrOrStderr(), "planned %s\n", term.Plural(build.Units(), "unit"))
			fmt.Fprintln(cmd.OutOrStdout(), build.PlanFile())
			return nil
		},
	}
	f.add(cmd)
	return cmd
}

type workerFlags struct {
	step    string
	part    pipeline.Part
	workers int
	json    bool
}

func newWorkerCommand() *cobra.Command {
	var f workerFlags
	cmd := &cobra.Command{
		Use:   "worker PLAN --step STEP",
		Short: "Run one step of a planned build",
		Long: `Run one step of a planned build. The steps are sift, choose, write and commit.
Start a step only when every worker of the previous step has finished.

The sift and write steps are divided among --jobs workers. A step that is run
again skips the work that it has already finished.`,
		Example: `  rollsift cluster worker "$PLAN" --step sift --jobs 8 --index 3
  rollsift cluster worker "$PLAN" --step choose`,
		Args: cobra.ExactArgs(1),
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.step, "step", "", "sift, choose, write or commit")
	flags.IntVar(&f.part.Count, "jobs", 1, "how many workers share the step")
	flags.IntVar(&f.part.Index, "index", 0, "the number of this worker, from 0 (default $SLURM_ARRAY_TASK_ID or $JOB_COMPLETION_INDEX)")
	flags.IntVar(&f.workers, "workers", 0, "use this many `cores` (default all)")
	flags.BoolVar(&f.json, "json", false, "on commit, print the manifest as JSON instead of the summary")
	addAllowCommands(cmd)
	return cmd
}

func (f *workerFlags) run(cmd *cobra.Command, args []string) (err error) {
	if !slices.Contains(cluster.Steps(), f.step) {
		return usagef("--step must be one of %s", strings.Join(cluster.Steps(), ", "))
	}
	if cluster.IsShared(f.step) && f.part.Count > 1 && !cmd.Flags().Changed("index") {
		if f.part.Index, err = cluster.IndexFromEnv(); err != nil {
			return usagef("%w", err)
		}
	}
	if f.part.Index < 0 || f.part.Index >= f.part.Count {
		return usagef("index %d is outside the %d jobs, which are numbered from 0", f.part.Index, f.part.Count)
	}
	options, display := buildOptions(cmd)
	options.Workers = f.workers
	build, err := pipeline.Open(cmd.Context(), args[0], builtin.Registry(), options)
	if err != nil {
		return err
	}
	defer build.Close()
	result, err := cluster.Do(cmd.Context(), build, f.step, f.part)
	if display.Close(); result == nil {
		return err
	}
	if result.Dir != "" {
		run.Remember(result.Dir, build.Config())
	}
	return errors.Join(err, printResult(cmd, result, f.json))
}
