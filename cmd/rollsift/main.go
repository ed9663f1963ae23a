// Command rollsift turns agent rollouts into SFT datasets.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/rollsift/rollsift/internal/base/progress"
	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/base/version"
	"github.com/rollsift/rollsift/internal/storage/unpack"
)

func main() {
	// The heap is mostly buffers without pointers, so collecting often costs little and keeps the peak near what is in use.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(40)
		// A small heap would be collected every few milliseconds. This counts as heap, and takes no memory as it is never touched.
		defer runtime.KeepAlive(make([]byte, 48<<20))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, func() {
		// Every step is safe to kill, so one that is slow to notice need not be waited for.
		stop()
		time.Sleep(600 * time.Millisecond)
		fmt.Fprintln(os.Stderr, "rollsift: interrupted")
		exit(exitInterrupted)
	})
	unpack.Temporary.Warn = progress.New(os.Stderr).Warn
	exit(execute(ctx, newRoot()))
}

func exit(code int) {
	unpack.Temporary.Discard()
	os.Exit(code)
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "rollsift",
		Short: "Turn agent rollouts into an SFT dataset with exact masks and leakage checks",
		Long: `Turn agent rollouts into an SFT dataset with exact masks and leakage checks.

Terms used in this help:
  rollout          One attempt by an agent at one task.
  run              A folder or file of rollouts from one job.
  catalog          A file or folder that lists the tasks of one split.
  held out         Kept out of training. Every split except train is held out.
  backing dataset  The data that a task is built on, such as a Kaggle dataset
                   or a code repository.
  index file       A list of tasks, given as their positions in a catalog.
  ledger           An output file that says what became of each rollout.`,
		Example: `  rollsift init --example demo && rollsift run demo/sft.yaml
  rollsift audit train=tasks/train.csv test=tasks/test.csv
  rollsift push out/sft OWNER/NAME --private`,
		Version:       version.Number,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		newAuditCommand(),
		newClusterCommand(),
		newDiffCommand(),
		newExportCommand(),
		newInitCommand(),
		newInspectCommand(),
		newPushCommand(),
		newRunCommand(),
		newSchemaCommand(),
		newSplitCommand(),
		newStagesCommand(),
		newStatsCommand(),
		newVerifyCommand(),
	)
	addCompletions(root)
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages ", fmt.Sprintf(".FlagUsagesWrapped %d ", term.Columns)))
	return root
}

func execute(ctx context.Context, root *cobra.Command) int {
	// Whatever fails before a command starts is cobra's verdict on the arguments.
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := cmd.ValidateRequiredFlags()
		if err == nil {
			err = cmd.ValidateFlagGroups()
		}
		started = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if ctx.Err() != nil {
		fmt.Fprintln(root.ErrOrStderr(), "rollsift: interrupted")
		return exitInterrupted
	}
	if !started {
		err = usageError(cmd, err)
	}
	code, prefix := classify(err)
	fmt.Fprintln(root.ErrOrStderr(), prefix+term.Clean(unpack.Temporary.Explain(err).Error()))
	return code
}

// usageError puts cobra's verdict in plain words, beside the command's usage.
func usageError(cmd *cobra.Command, err error) error {
	message, usage := strings.TrimSpace(err.Error()), cmd.UseLine()
	if strings.Contains(message, " arg(s), ") {
		message = cmd.Name() + " was given " + term.Plural(cmd.Flags().NArg(), "argument")
	}
	if cmd.HasSubCommands() {
		usage = cmd.CommandPath() + " COMMAND"
	}
	return usagef("%s\nUsage: %s\nSee `%s --help`.", message, usage, cmd.CommandPath())
}
