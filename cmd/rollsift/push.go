package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rollsift/rollsift/internal/base/progress"
	"github.com/rollsift/rollsift/internal/command/push"
	"github.com/rollsift/rollsift/internal/command/verify"
	"github.com/rollsift/rollsift/internal/storage/hub"
)

const privateUsage = "create the repository as private, and refuse to push to a public one"

func newPushCommand() *cobra.Command {
	var opts push.Options
	var asJSON bool
	cmd := &cobra.Command{
		Use:        "push DIR REPO",
		SuggestFor: []string{"publish", "upload"},
		Short:      "Publish a dataset to the Hugging Face Hub in one commit",
		Long: `Verify the dataset in DIR and publish it as REPO (OWNER/NAME). The repository is
created if it does not exist.

One commit adds the shards, removes those of the last push and updates the card.
Other files, other configs and text that you added to the card are kept. The
ledger and the report are never pushed. If a push is interrupted, run it again.

The token comes from HF_TOKEN or from "hf auth login".`,
		Example: `  rollsift push out/sft OWNER/NAME --private
  rollsift push out/sft OWNER/NAME --dry-run
  rollsift push out/sft OWNER/NAME --create-pr`,
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			opts.Repo = args[1]
			if hub.IsURL(args[0]) {
				return usagef("DIR is a folder on this machine, and comes first: rollsift push out/sft OWNER/NAME")
			}
			result, err := runPush(cmd, args[0], opts, false)
			if err != nil {
				return err
			}
			return show(cmd, result, asJSON)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&opts.Private, "private", false, privateUsage)
	flags.BoolVar(&opts.DryRun, "dry-run", false, "list the changes and make none")
	flags.BoolVar(&opts.CreatePR, "create-pr", false, "open a pull request instead of committing to the branch")
	flags.StringVar(&opts.Branch, "revision", "", "push to this `branch`, which is created if it does not exist (default main)")
	flags.BoolVar(&asJSON, "json", false, "print the result as JSON")
	return cmd
}

// runPush verifies and publishes dir. After a build's summary, it does not repeat that leakage was not checked.
func runPush(cmd *cobra.Command, dir string, opts push.Options, afterSummary bool) (*push.Result, error) {
	display := progress.New(cmd.ErrOrStderr())
	defer display.Close()
	target, err := pushTarget(opts, display)
	if err != nil {
		return nil, err
	}
	if err := verifyFirst(cmd, dir, verify.NothingHeldOut); err != nil {
		return nil, err
	}
	result, err := target.Push(cmd.Context(), dir)
	if err != nil {
		return nil, err
	}
	for _, warning := range result.Warnings {
		if !afterSummary || warning != push.LeakageUnchecked {
			display.Warn(warning)
		}
	}
	return result, nil
}

// hubSettings shows transfers as the given step.
func hubSettings(display *progress.Display, step string) (hub.Options, error) {
	settings, err := hub.FromEnv()
	if err != nil {
		return settings, usagef("%w", err)
	}
	settings.Warn = display.Warn
	settings.Progress = func(p hub.Progress) { display.Update(step, p.Bytes, p.TotalBytes) }
	return settings, nil
}

func pushTarget(opts push.Options, display *progress.Display) (*push.Target, error) {
	settings, err := hubSettings(display, "upload")
	if err != nil {
		return nil, err
	}
	target, err := push.NewTarget(settings, opts)
	if err != nil {
		return nil, usagef("%w", err)
	}
	return target, nil
}

// datasetDir returns the folder of a built dataset, which it downloads if it is on the Hub.
func datasetDir(cmd *cobra.Command, path string) (string, error) {
	if !hub.IsURL(path) {
		return path, nil
	}
	display := progress.New(cmd.ErrOrStderr())
	defer display.Close()
	settings, err := hubSettings(display, "download")
	if err != nil {
		return "", err
	}
	return push.Download(cmd.Context(), settings, path)
}

// pushFlags let a command publish what it builds.
type pushFlags struct{ opts push.Options }

func (f *pushFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.opts.Repo, "push-to", "", "publish the dataset to this Hub `repository` (OWNER/NAME), as push does")
	cmd.Flags().BoolVar(&f.opts.Private, "private", false, "with --push-to, "+privateUsage)
}

// check finds out before the build whether its result could be pushed.
func (f *pushFlags) check(cmd *cobra.Command, dryRun bool) error {
	if !cmd.Flags().Changed("push-to") {
		if f.opts.Private {
			return usagef("--private needs --push-to")
		}
		return nil
	}
	display := progress.New(cmd.ErrOrStderr())
	defer display.Close()
	f.opts.DryRun = dryRun
	target, err := pushTarget(f.opts, display)
	if err != nil {
		return err
	}
	return target.Check(cmd.Context())
}

// publish pushes a finished build, if asked to. With asJSON, standard output is left to the manifest.
func (f *pushFlags) publish(cmd *cobra.Command, dir string, asJSON bool) error {
	if f.opts.Repo == "" || f.opts.DryRun {
		return nil
	}
	result, err := runPush(cmd, dir, f.opts, !asJSON)
	if err != nil {
		return fmt.Errorf("%w\nThe dataset is built; `rollsift push` publishes %s without building it again", err, dir)
	}
	if asJSON {
		return result.Print(cmd.ErrOrStderr())
	}
	fmt.Fprintln(cmd.OutOrStdout())
	return result.Print(cmd.OutOrStdout())
}
