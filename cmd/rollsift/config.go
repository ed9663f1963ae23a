package main

import (
	"encoding/json"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rollsift/rollsift/internal/base/progress"
	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/input/disk"
	"github.com/rollsift/rollsift/internal/storage/hub"
	"github.com/rollsift/rollsift/internal/storage/unpack"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/builtin"
)

// configFlags are the flags of the commands that build from a config.
type configFlags struct {
	out      string
	set      []string
	rollouts []string
	runs     []string
	maxRows  int
	strict   bool
}

func (f *configFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&f.out, "out", "o", "", "write the dataset to this `folder` instead of output.dir")
	flags.StringArrayVar(&f.set, "set", nil, "override a config key, as in tokenize.max_tokens=8192 (`key=value`, repeatable)")
	flags.BoolVar(&f.strict, "strict", false, "fail if any record is unreadable")
	flags.StringArrayVar(&f.rollouts, "rollouts", nil, "read this file, folder, glob or Hub dataset (OWNER/NAME) instead of the config's rollouts (`path`, repeatable)")
	flags.StringSliceVar(&f.runs, "runs", nil, "read only these `folders` of --rollouts, in this order")
	flags.IntVar(&f.maxRows, "max-rows", 0, "keep at most this many `rows`")
	addAllowCommands(cmd)
}

const allowCommands = "allow-commands"

// addAllowCommands adds the flag that buildOptions reads.
func addAllowCommands(cmd *cobra.Command) {
	cmd.Flags().Bool(allowCommands, false, "let the config's command stages run their programs")
}

// load reads the config that args names or, with none, makes one of the flags alone.
func (f *configFlags) load(cmd *cobra.Command, args []string) (*pipeline.Config, error) {
	overrides, err := f.overrides(cmd)
	switch {
	case err != nil:
		return nil, err
	case len(args) > 0 && disk.IsFolder(args[0]):
		return nil, usagef("%s is a folder, not a config; give it as --rollouts, or write a config for it with `rollsift init`", args[0])
	case len(args) > 0 && isData(args[0]):
		return nil, usagef("%s is data, not a config; give rollouts as --rollouts, or write a config for them with `rollsift init`", args[0])
	case len(args) > 0:
		return pipeline.LoadConfig(args[0], builtin.Registry(), overrides...)
	case len(f.rollouts) == 0 && len(f.set) == 0 && os.Getenv("ROLLSIFT_ROLLOUTS") == "":
		return nil, usagef("name a config, or give --rollouts; `rollsift init PATH` writes a config for your rollouts")
	}
	return pipeline.ParseConfig("the command line", nil, builtin.Registry(), overrides...)
}

func (f *configFlags) overrides(cmd *cobra.Command) (overrides []pipeline.Override, err error) {
	add := func(key, value string) { overrides = append(overrides, pipeline.Override{Key: key, Value: value}) }
	if cmd.Flags().Changed("runs") && (len(f.runs) == 0 || slices.Contains(f.runs, "")) {
		return nil, usagef("--runs has an empty name; list folders, as in --runs a,b")
	}
	if len(f.runs) > 0 && len(f.rollouts) != 1 {
		return nil, usagef("--runs names folders inside --rollouts, so give --rollouts once")
	}
	if len(f.rollouts) > 0 {
		paths, err := json.Marshal(f.rolloutPaths())
		if err != nil {
			return nil, err
		}
		add("rollouts", string(paths))
	}
	for _, setting := range f.set {
		key, value, ok := strings.Cut(setting, "=")
		if !ok {
			return nil, usagef("--set %s: write key=value, as in --set tokenize.max_tokens=8192", setting)
		}
		add(strings.TrimSpace(key), value)
	}
	if cmd.Flags().Changed("max-rows") {
		if f.maxRows < 1 {
			return nil, usagef("--max-rows must be at least 1")
		}
		add("select.max_rows", strconv.Itoa(f.maxRows))
	}
	if cmd.Flags().Changed("out") {
		add("output.dir", pyjson.Quote(f.out))
	}
	return overrides, nil
}

func (f *configFlags) rolloutPaths() (paths []string) {
	for _, root := range f.rollouts {
		// OWNER/NAME looks like a relative path, so what is on the disk comes first.
		if _, err := os.Stat(root); err != nil && hub.IsRepoName(root) && !disk.IsFolder(path.Dir(root)) {
			root = "hf://datasets/" + root
		}
		if len(f.runs) == 0 {
			paths = append(paths, root)
		}
		for _, run := range f.runs {
			paths = append(paths, strings.TrimRight(root, "/")+"/"+run)
		}
	}
	return paths
}

// isData goes by the name. A .json file may be either, since JSON is YAML.
func isData(name string) bool {
	return unpack.NamesArchive(name) || name == unpack.Stdin ||
		slices.Contains([]string{".jsonl", ".parquet", ".csv", ".tsv", ".traj", ".gz", ".zst"}, strings.ToLower(path.Ext(name)))
}

// buildOptions sends a build's progress and warnings to standard error. Close the display when the build ends.
func buildOptions(cmd *cobra.Command) (pipeline.Options, *progress.Display) {
	display := progress.New(cmd.ErrOrStderr())
	allowed, _ := cmd.Flags().GetBool(allowCommands) // A command without the flag allows nothing.
	return pipeline.Options{
		AllowCommands: allowed,
		Progress:      func(p pipeline.Progress) { display.Update(p.Step, p.Done, p.Total) },
		Warn:          display.Warn,
	}, display
}
