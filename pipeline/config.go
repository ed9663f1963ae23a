package pipeline

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/rollsift/rollsift/internal/base/textfile"
	"github.com/rollsift/rollsift/internal/build/options"
	"github.com/rollsift/rollsift/pipeline/load"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

const maxConfigBytes = 1 << 20

// A Config is a checked pipeline, with its defaults filled in and its local
// paths made absolute. LoadConfig and ParseConfig make one.
type Config struct {
	Tasks    []SplitConfig
	Rollouts []load.Input
	Output   Output

	stages   []stageConfig
	registry *Registry
	// asWritten maps an absolute path to the relative one that the user wrote.
	asWritten map[string]string
}

// A SplitConfig names one split's catalog.
type SplitConfig struct {
	Name string
	tasks.Source
}

type stageConfig struct {
	StageSpec
	options any
	// place says where an option is set or, failing that, where the stage is listed.
	place func(option string) string
}

// Output says where and how the dataset is written.
type Output struct {
	Dir         string  `yaml:"dir" path:"true" doc:"The output folder. A build replaces everything that rollsift wrote there before, in one atomic step."`
	WorkDir     string  `yaml:"work_dir" path:"true" doc:"The folder for a build's intermediate files. The default is a hidden folder next to the output folder."`
	KeepWork    bool    `yaml:"keep_work" doc:"Keep the intermediate files after a build, so that the next build can reuse those that are still valid."`
	JSONAs      string  `yaml:"json_as" enum:"json,string" doc:"The column type of messages and tools. With string, they are stored as plain text, so the datasets library cannot change the numbers in them."`
	Diagnostics bool    `yaml:"diagnostics" doc:"Add the columns exception_type and faults, which are useful in a dataset that keeps failed rollouts."`
	ShardMB     float64 `yaml:"shard_mb" min:"0.001" doc:"The maximum size of a shard in megabytes, before compression."`
	Subsets     []int   `yaml:"subsets" min:"1" doc:"The row counts of nested subsets, such as [500, 1000]. Each becomes a dataset config, in addition to the full dataset."`
	Validation  float64 `yaml:"validation" min:"0" doc:"The size of a validation split, as a number of rows or a fraction below 1. It shares no task or backing dataset with the train split."`
	Seed        int64   `yaml:"seed" doc:"The random seed that decides which tasks go into the subsets and the validation split."`
	Card        Card    `yaml:"card" doc:"Your own text and metadata for the dataset card."`
}

// Card holds the parts of the dataset card that only the user knows.
type Card struct {
	Title       string   `yaml:"title" doc:"The title of the dataset card."`
	Description string   `yaml:"description" doc:"The opening paragraph of the dataset card, in Markdown."`
	License     string   `yaml:"license" doc:"The licence, as an identifier that the Hub knows, such as apache-2.0."`
	Tags        []string `yaml:"tags" doc:"Additional tags for the dataset on the Hub."`
}

// DefaultOutput returns the output options of a config that sets none.
func DefaultOutput() Output { return Output{Dir: "out/sft", JSONAs: "json", ShardMB: 500} }

// An Override sets one key, such as "output.dir" or "tokenize.max_tokens", over
// the file and the environment. A relative path in it starts at the working directory.
type Override struct {
	Key string
	// Value is YAML.
	Value string
}

// A ConfigError lists all that is wrong with a config.
type ConfigError struct{ Problems []Problem }

// A Problem is one fault in a config. Place is "file:line", or the override at fault.
type Problem struct{ Place, Message string }

// Error gives one problem a line.
func (e *ConfigError) Error() string {
	lines := make([]string, len(e.Problems))
	for i, p := range e.Problems {
		lines[i] = p.Place + ": " + p.Message
	}
	return strings.Join(lines, "\n")
}

// LoadConfig reads and checks a config file. ROLLSIFT_* variables, then
// overrides, win over it. A fault in any of them is a *ConfigError.
func LoadConfig(path string, registry *Registry, overrides ...Override) (*Config, error) {
	text, err := textfile.ReadFile(path, maxConfigBytes)
	if errors.Is(err, textfile.ErrTooLarge) {
		err = errors.New("a config is limited to 1 MiB; is this the right file?")
	}
	if err != nil {
		return nil, &ConfigError{[]Problem{{path, fmt.Sprintf("cannot read the config: %v", err)}}}
	}
	return ParseConfig(path, text, registry, overrides...)
}

// ParseConfig is LoadConfig for a text. Relative paths in it start at the folder of name.
func ParseConfig(name string, text []byte, registry *Registry, overrides ...Override) (*Config, error) {
	return parseConfig(name, text, registry, func(p *configParser) { p.applyOverrides(overrides) })
}

func parseConfig(name string, text []byte, registry *Registry, override func(*configParser)) (*Config, error) {
	root, err := options.Parse(text)
	if syntax, ok := errors.AsType[*options.ParseError](err); ok {
		return nil, &ConfigError{[]Problem{{fmt.Sprintf("%s:%d", name, syntax.Line), syntax.Cause}}}
	}
	dir, err := filepath.Abs(filepath.Dir(name))
	if err != nil {
		return nil, err
	}
	p := newConfigParser(name, dir, root, registry)
	if p.checkTopLevel() {
		override(p)
		p.decode()
	}
	if err := p.err(); err != nil {
		return nil, err
	}
	return p.config, nil
}

// StageOptions returns a stage's options by key, or nil if the config does not list the stage.
func (c *Config) StageOptions(name string) map[string]any {
	for _, stage := range c.stages {
		if stage.Name == name {
			return options.Export(stage.options, keepField).(map[string]any)
		}
	}
	return nil
}
