package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/build/options"
	"github.com/rollsift/rollsift/internal/storage/unpack"
	"github.com/rollsift/rollsift/pipeline/load"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

const maxShardMB = 1_000_000

var sections = []string{"tasks", "rollouts", "stages", "output"}

// A configParser turns a YAML tree into a Config, gathering every problem on the way.
type configParser struct {
	name, dir string
	root      *yaml.Node
	config    *Config
	decoder   options.Decoder
	// overriddenBy names the flag or variable that a node came from.
	overriddenBy map[*yaml.Node]string
	problems     []linedProblem
}

type linedProblem struct {
	Problem
	line int
}

func newConfigParser(name, dir string, root *yaml.Node, registry *Registry) *configParser {
	p := &configParser{
		name: name, dir: dir, root: root, overriddenBy: map[*yaml.Node]string{},
		config: &Config{Output: DefaultOutput(), registry: registry, asWritten: map[string]string{}},
	}
	p.decoder = options.Decoder{Report: func(at *yaml.Node, message string) { p.reportf(at, "%s", message) }, Locate: p.locate}
	return p
}

func (p *configParser) place(node *yaml.Node) string {
	if source, ok := p.overriddenBy[node]; ok {
		return source
	}
	if node.Line == 0 {
		return p.name
	}
	return fmt.Sprintf("%s:%d", p.name, node.Line)
}

func (p *configParser) reportf(at *yaml.Node, format string, args ...any) {
	const longest = 2000 // A message may quote a value of any length.
	message := fmt.Sprintf(format, args...)
	if len(message) > longest {
		message = strings.ToValidUTF8(message[:longest], "") + "…"
	}
	p.problems = append(p.problems, linedProblem{Problem{p.place(at), message}, at.Line})
}

func (p *configParser) err() error {
	if len(p.problems) == 0 {
		return nil
	}
	slices.SortStableFunc(p.problems, func(a, b linedProblem) int { return a.line - b.line })
	all := &ConfigError{}
	for _, problem := range p.problems {
		all.Problems = append(all.Problems, problem.Problem)
	}
	return all
}

// locate makes a local path absolute, and remembers the form of it that may be published.
func (p *configParser) locate(node *yaml.Node, f options.Field) string {
	written, base := node.Value, p.dir
	if written == unpack.Stdin && f.Key == "path" {
		return written
	}
	if strings.Contains(written, "://") {
		if !strings.HasPrefix(written, "hf://") {
			p.reportf(node, "%q is a URL; use a local path or hf://datasets/OWNER/NAME/path", written)
		}
		return written
	}
	if _, overridden := p.overriddenBy[node]; overridden {
		base, _ = os.Getwd()
	}
	path := filepath.FromSlash(written)
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(written, "~/") {
		path = filepath.Join(home, written[2:])
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	path = filepath.Join(base, path)
	if _, err := os.Stat(path); err != nil && f.Path == "maybe" && !strings.HasPrefix(written, ".") {
		return written
	}
	// A path that climbs far can spell out the folders above the project, such as a home.
	if slashed := filepath.ToSlash(written); !strings.Contains(slashed, "../..") {
		p.config.asWritten[path] = slashed
	}
	return path
}

// checkTopLevel reports whether the tree has a shape that can be decoded further.
func (p *configParser) checkTopLevel() bool {
	if options.IsNull(p.root) {
		p.root = &yaml.Node{Kind: yaml.MappingNode}
	}
	if p.root.Kind != yaml.MappingNode {
		p.reportf(p.root, "a config must be a mapping with the keys %s; `rollsift init PATH` writes one", strings.Join(sections, ", "))
		return false
	}
	for key := range options.Pairs(p.root) {
		if !slices.Contains(sections, key.Value) {
			p.reportf(key, "a config has no key %q; %s", key.Value, p.misplaced(key.Value))
		}
	}
	if options.IsNull(options.Lookup(p.root, "stages")) {
		defaults := &yaml.Node{Kind: yaml.SequenceNode}
		for _, name := range p.config.registry.DefaultStages {
			defaults.Content = append(defaults.Content, textNode(name))
		}
		*child(p.root, "stages") = *defaults
	}
	return true
}

// misplaced says where a key that was written at the top level belongs.
func (p *configParser) misplaced(key string) string {
	if _, ok := p.config.registry.stage(key); ok {
		return fmt.Sprintf("it is a stage, so list it under stages as `- %s`", key)
	}
	if slices.Contains(options.Keys(reflect.TypeFor[Output]()), key) {
		return "indent it under output"
	}
	for _, spec := range p.config.registry.Stages() {
		if slices.Contains(options.Keys(reflect.TypeOf(spec.Defaults()).Elem()), key) {
			return fmt.Sprintf("it is an option of a stage, so write `- %s: {%s: …}` under stages", spec.Name, key)
		}
	}
	return term.Suggest(key, sections)
}

func (p *configParser) decode() {
	p.decodeTasks(options.Lookup(p.root, "tasks"))
	p.decodeRollouts(options.Lookup(p.root, "rollouts"))
	p.decodeStages(options.Lookup(p.root, "stages"))
	output := &p.config.Output
	output.Dir = filepath.Join(p.dir, output.Dir)
	node := options.Lookup(p.root, "output")
	p.decoder.Decode(node, output, "output")
	if output.Dir == "" {
		p.reportf(options.Lookup(node, "dir"), "output.dir is empty; name a folder")
	}
	if output.ShardMB > maxShardMB {
		p.reportf(options.Lookup(node, "shard_mb"), "output.shard_mb is in megabytes, and must be at most %d", maxShardMB)
	}
	if rows := output.Validation; rows > 1 && (rows != math.Trunc(rows) || rows > math.MaxInt32) {
		p.reportf(options.Lookup(node, "validation"), "output.validation must be a number of rows, or a fraction below 1")
	}
}

func (p *configParser) decodeTasks(node *yaml.Node) {
	if !options.IsNull(node) && node.Kind != yaml.MappingNode {
		p.reportf(node, "tasks must map each split to its catalog, as in `test: tasks/test.csv`")
	}
	for key, value := range options.Pairs(node) {
		split, known := SplitConfig{Name: key.Value}, len(p.problems)
		sameName := func(other SplitConfig) bool { return strings.EqualFold(other.Name, split.Name) }
		if err := tasks.CheckSplitName(split.Name); err != nil {
			p.reportf(key, "%v", err)
		} else if slices.ContainsFunc(p.config.Tasks, sameName) {
			p.reportf(key, "split %q differs from another only by case; rename one", split.Name)
		}
		p.decoder.Decode(value, &split.Source, fmt.Sprintf("split %q", split.Name))
		if split.Path == "" && len(p.problems) == known {
			p.reportf(key, "split %q needs the path of its catalog", split.Name)
		}
		p.config.Tasks = append(p.config.Tasks, split)
	}
}

func (p *configParser) decodeRollouts(node *yaml.Node) {
	items := options.Items(node)
	if len(items) == 0 {
		p.reportf(cmp.Or(node, p.root), "rollouts lists nothing; name the files, folders or globs to read")
	}
	for i, item := range items {
		var input load.Input
		subject, known := fmt.Sprintf("rollouts entry %d", i+1), len(p.problems)
		p.decoder.Decode(item, &input, subject)
		if input.Path == "" && len(p.problems) == known {
			p.reportf(item, "%s needs a path", subject)
		}
		if formats := p.config.registry.formatNames(); input.Format != "" && !slices.Contains(formats, input.Format) {
			p.reportf(options.Lookup(item, "format"), "there is no format %q; %s", input.Format, term.Suggest(input.Format, formats))
		}
		p.validate(&input, item, item, subject)
		p.config.Rollouts = append(p.config.Rollouts, input)
	}
}

// validate runs the options' own Validate method, if they have one.
func (p *configParser) validate(target any, node, fallback *yaml.Node, subject string) {
	checked, ok := target.(interface{ Validate() error })
	if !ok {
		return
	}
	for _, err := range splitErrors(checked.Validate()) {
		at := fallback
		if blamed, ok := errors.AsType[*OptionError](err); ok {
			at = cmp.Or(options.Lookup(node, blamed.Option), fallback)
		}
		p.reportf(at, "%s: %v", subject, err)
	}
}

func splitErrors(err error) []error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		return joined.Unwrap()
	}
	if err == nil {
		return nil
	}
	return []error{err}
}
