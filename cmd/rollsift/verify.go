package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/rollsift/rollsift/internal/base/progress"
	"github.com/rollsift/rollsift/internal/command/run"
	"github.com/rollsift/rollsift/internal/command/verify"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/builtin"
)

func newVerifyCommand() *cobra.Command {
	var configPath string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "verify DIR",
		Short: "Check a dataset's files, masks, secrets and leakage",
		Long: `Check the dataset in DIR against its manifest and its card, and check every row
for broken masks, secrets and held-out tasks. Each check is listed as passed,
failed or not run. The exit code is 3 if any failed.

The leakage checks need the task catalogs. rollsift remembers where they are on
the machine that built the dataset. Elsewhere, name the config with --config.`,
		Example: `  rollsift verify out/sft
  rollsift verify hf://datasets/OWNER/NAME
  rollsift verify downloads/sft --config sft.yaml --json`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := datasetDir(cmd, args[0])
			if err != nil {
				return err
			}
			report, err := runChecks(cmd, dir, configPath)
			if err != nil {
				return err
			}
			if err := show(cmd, report, asJSON); err != nil {
				return err
			}
			return verdict(args[0], report)
		},
	}
	cmd.Flags().StringVar(&configPath, "config", "", "take the catalogs from this config `file`")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the checks as JSON")
	return cmd
}

func runChecks(cmd *cobra.Command, dir, configPath string) (report *verify.Report, err error) {
	display := progress.New(cmd.ErrOrStderr())
	defer display.Close()
	options := verify.Options{Required: configPath != "", Warn: display.Warn}
	if configPath == "" {
		options.Config = run.Recall(dir, builtin.Registry())
	} else if options.Config, err = pipeline.LoadConfig(configPath, builtin.Registry()); err != nil {
		return nil, err
	}
	return verify.Run(cmd.Context(), dir, options)
}

func verdict(dir string, report *verify.Report) error {
	if report.OK {
		return nil
	}
	return faultf("%s failed verification: %s", dir, strings.Join(report.Named(verify.Failed), ", "))
}

// verifyFirst says on standard error only what failed, or that leakage could not be checked
// again. It leaves out a check whose detail is toldElsewhere, which the caller reports itself.
func verifyFirst(cmd *cobra.Command, dir, toldElsewhere string) error {
	report, err := runChecks(cmd, dir, "")
	if err != nil {
		return err
	}
	concerns := verify.Report{Notes: report.Notes}
	for _, check := range report.Checks {
		if check.Status == verify.Failed || (check.Status == verify.NotRun && check.Name == verify.Holdout && check.Detail != toldElsewhere) {
			concerns.Checks = append(concerns.Checks, check)
		}
	}
	if err := concerns.Print(cmd.ErrOrStderr()); err != nil {
		return err
	}
	return verdict(dir, report)
}
