package main

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rollsift/rollsift/internal/base/progress"
	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/command/initialize"
	"github.com/rollsift/rollsift/internal/storage"
)

type initFlags struct {
	out, example string
	force        bool
}

func newInitCommand() *cobra.Command {
	var f initFlags
	cmd := &cobra.Command{
		Use:   "init {PATH... | --example DIR}",
		Short: "Look at rollouts and write a commented config for them",
		Long: `Read a sample of each PATH, detect its formats and rewards, and write a config
that builds a dataset from it. A PATH is a file, folder or glob of rollouts,
local or hf://. Each guess is printed as a warning and noted in the config.`,
		Example: `  rollsift init runs/teacher-1 gym/rollouts.jsonl
  rollsift init 'runs/teacher-*' --out configs/teacher.yaml
  rollsift init --example demo && rollsift run demo/sft.yaml`,
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.out, "out", "o", initialize.ConfigName, "write the config to this `file`, or with - to standard output")
	flags.StringVar(&f.example, "example", "", "write a small example corpus and its config to this `folder`")
	flags.BoolVar(&f.force, "force", false, "overwrite existing files")
	cmd.MarkFlagsMutuallyExclusive("out", "example")
	return cmd
}

func (f *initFlags) run(cmd *cobra.Command, args []string) error {
	switch {
	case f.example != "" && len(args) > 0:
		return usagef("--example takes no rollouts; give either it or paths")
	case f.example != "":
		if err := initialize.WriteExample(f.example, f.force); err != nil {
			return err
		}
		return announceConfig(cmd, filepath.Join(f.example, initialize.ConfigName))
	case len(args) == 0:
		return usagef("name your rollouts, as in `rollsift init runs/`, or try `rollsift init --example demo`")
	case f.out == "":
		return usagef("--out needs a file's name, or - for standard output")
	case f.out != "-":
		if err := initialize.CheckFree(f.out, f.force); err != nil {
			return err
		}
	}
	display := progress.New(cmd.ErrOrStderr())
	draft, err := initialize.Look(cmd.Context(), &storage.Fetcher{Progress: display.Update, Warn: display.Warn}, args)
	display.Close()
	if err != nil {
		return err
	}
	config, err := draft.Config(filepath.Dir(f.out))
	if err != nil {
		return err
	}
	// The warnings come last, where they are seen.
	defer func() {
		for _, warning := range draft.Warnings {
			display.Warn(term.Line(warning))
		}
	}()
	if f.out == "-" {
		_, err := cmd.OutOrStdout().Write(config)
		return err
	}
	if err := initialize.Write(f.out, config); err != nil {
		return err
	}
	for _, found := range draft.Found {
		path, rest, _ := strings.Cut(found, ": ")
		fmt.Fprint(cmd.OutOrStdout(), term.Wrap(cmd.OutOrStdout(), path+": ", "  ", rest))
	}
	return announceConfig(cmd, f.out)
}

var plainWord = regexp.MustCompile(`^[\w./][\w./-]*$`)

func announceConfig(cmd *cobra.Command, path string) error {
	word := path
	if strings.HasPrefix(word, "-") {
		word = "./" + word
	}
	if !plainWord.MatchString(word) {
		word = term.ShellWord(word)
	}
	_, err := fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s. Next: rollsift run %s\n", term.Line(path), term.Line(word))
	return err
}
