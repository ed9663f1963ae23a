package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/viper"
	"go.yaml.in/yaml/v3"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/build/options"
)

const envPrefix = "ROLLSIFT"

var variableSpelling = strings.NewReplacer(".", "_", "-", "_")

func variableName(key string) string {
	return envPrefix + "_" + strings.ToUpper(variableSpelling.Replace(key))
}

// applyOverrides puts the winning value of each key in the tree before it is
// decoded, so that a flag or a variable is checked exactly as the file is.
func (p *configParser) applyOverrides(overrides []Override) {
	declared := p.variableKeys()
	p.checkVariables(declared)
	layers := p.fileAndVariables(declared)

	// Viper folds case, so a flag that reaches into a map, such as a template's variables, is kept beside it.
	beside := map[string]Override{}
	order := slices.Clone(declared)
	for _, flag := range overrides {
		if first, _, _ := strings.Cut(flag.Key, "."); slices.Contains(p.config.registry.stageNames(), first) {
			flag.Key = "stages." + flag.Key
		}
		if slices.Contains(declared, flag.Key) && flag.Key == strings.ToLower(flag.Key) {
			layers.Set(flag.Key, flag)
		} else {
			beside[flag.Key] = flag
		}
		order = append(slices.DeleteFunc(order, func(key string) bool { return key == flag.Key }), flag.Key)
	}
	for _, key := range order {
		winner := layers.Get(key)
		if flag, ok := beside[key]; ok {
			winner = flag
		}
		switch winner := winner.(type) {
		case Override:
			p.override(winner.Key, winner.Value, "--set "+winner.Key)
		case string:
			p.override(key, winner, variableName(key))
		case *yaml.Node: // The file's value is in place, with its line.
		}
	}
}

func (p *configParser) fileAndVariables(keys []string) *viper.Viper {
	// A key and one inside it can both be set, so dots must not nest.
	layers := viper.NewWithOptions(viper.KeyDelimiter("::"))
	layers.SetEnvPrefix(envPrefix)
	layers.SetEnvKeyReplacer(variableSpelling)
	file := map[string]any{}
	for _, key := range keys {
		layers.MustBindEnv(key)
		if node := p.written(key); node != nil {
			file[key] = node
		}
	}
	_ = layers.MergeConfigMap(file) // It cannot fail.
	return layers
}

// written returns the file's value for a key, or nil.
func (p *configParser) written(key string) *yaml.Node {
	node := p.root
	for step := range strings.SplitSeq(key, ".") {
		items := options.Items(node) // The stage list has a mapping for each stage.
		node = nil
		for _, item := range items {
			node = cmp.Or(node, options.Lookup(item, step))
		}
	}
	return node
}

func (p *configParser) override(key, text, source string) {
	if err := p.set(key, text, source); err != nil {
		p.problems = append(p.problems, linedProblem{Problem: Problem{source, err.Error()}})
	}
}

// variableKeys lists the keys that a variable can set, wider ones first.
func (p *configParser) variableKeys() []string {
	keys := []string{"rollouts", "stages", "tasks.train", "tasks.eval", "tasks.test"}
	for split := range options.Pairs(options.Lookup(p.root, "tasks")) {
		if key := "tasks." + split.Value; !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	add := func(prefix string, t reflect.Type) {
		for _, key := range options.Keys(t) {
			keys = append(keys, prefix+"."+key)
		}
	}
	add("output", reflect.TypeFor[Output]())
	add("output.card", reflect.TypeFor[Card]())
	for _, spec := range p.config.registry.stages {
		add("stages."+spec.Name, reflect.TypeOf(spec.Defaults()).Elem())
	}
	return keys
}

// checkVariables refuses a variable that is aimed at a section but matches no key of it.
func (p *configParser) checkVariables(keys []string) {
	var names []string
	for _, key := range keys {
		names = append(names, variableName(key))
	}
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		aimed := slices.ContainsFunc(slices.Concat(sections, p.config.registry.stageNames()), func(section string) bool {
			return strings.HasPrefix(name+"_", variableName(section)+"_")
		})
		if aimed && !slices.Contains(names, name) {
			p.problems = append(p.problems, linedProblem{Problem: Problem{name, "this environment variable matches no option; " + term.Suggest(name, names)}})
		}
	}
}

func (p *configParser) set(key, text, source string) error {
	value, err := overrideValue(text)
	if err != nil {
		return err
	}
	path := strings.Split(key, ".")
	if !slices.Contains(sections, path[0]) {
		for _, known := range p.variableKeys() {
			if strings.HasSuffix(known, "."+key) {
				return fmt.Errorf("a config has no key %q; did you mean %q?", key, strings.TrimPrefix(known, "stages."))
			}
		}
		return fmt.Errorf("a config has no key %q; %s", path[0], term.Suggest(path[0], slices.Concat(sections, p.config.registry.stageNames())))
	}
	node := p.root
	for depth, step := range path {
		if node, err = descend(node, step, path[:depth]); err != nil {
			return err
		}
	}
	*node = *value
	p.markNewNodes(node, source, true)
	p.markNewNodes(p.root, source, false)
	return nil
}

// overrideValue reads text as YAML unless it is a glob, an expression or other text that YAML would alter.
func overrideValue(text string) (*yaml.Node, error) {
	trimmed := strings.TrimSpace(text)
	if trimmed == "" { // An unset shell variable must not switch a check off.
		return nil, errors.New("the value is empty; write null for the default")
	}
	value, err := options.Parse([]byte(text))
	switch {
	case trimmed[0] == '[' || trimmed[0] == '{':
		return value, err
	case err != nil, value.Kind == yaml.MappingNode:
	case value.Kind == yaml.SequenceNode, trimmed[0] == '"', trimmed[0] == '\'', value.Value == trimmed:
		return value, nil
	}
	return textNode(text), nil //nolint:nilerr // What is not YAML is meant as text.
}

// descend returns the node under step, turning short forms into long ones on the way.
func descend(node *yaml.Node, step string, above []string) (*yaml.Node, error) {
	switch {
	case slices.Equal(above, []string{"stages"}):
		return stageSettings(node, step)
	case slices.Equal(above, []string{"rollouts"}):
		items := options.Items(node)
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(items) {
			return items[i], nil
		}
		return nil, fmt.Errorf("name one of the %d entries of rollouts by its position, as in rollouts.0.format", len(items))
	case options.IsNull(node):
		*node = yaml.Node{Kind: yaml.MappingNode}
	case node.Kind == yaml.ScalarNode && len(above) == 2 && (above[0] == "tasks" || above[0] == "rollouts"):
		path := *node
		*node = yaml.Node{Kind: yaml.MappingNode, Line: path.Line, Content: []*yaml.Node{textNode("path"), &path}}
	case node.Kind != yaml.MappingNode:
		return nil, fmt.Errorf("%s is not a mapping, so no key can be set inside it", strings.Join(above, "."))
	}
	return child(node, step), nil
}

func stageSettings(list *yaml.Node, stage string) (*yaml.Node, error) {
	var listed []string
	var found []*yaml.Node
	for _, item := range options.Items(list) {
		name, _ := stageParts(item)
		if listed = append(listed, name.Value); name.Value == stage {
			found = append(found, item)
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("the config does not list stage %q; add it to stages, or %s", stage, term.Suggest(stage, listed))
	}
	if len(found) > 1 {
		return nil, errors.New("the config lists that stage more than once; change the one you mean in the file")
	}
	if item := found[0]; item.Kind == yaml.ScalarNode {
		name := *item
		*item = yaml.Node{Kind: yaml.MappingNode, Line: name.Line, Content: []*yaml.Node{&name, {Kind: yaml.MappingNode}}}
	}
	return found[0].Content[1], nil
}

// markNewNodes credits source with the nodes that have no line in the file, or with all of them.
func (p *configParser) markNewNodes(node *yaml.Node, source string, all bool) {
	if _, marked := p.overriddenBy[node]; all || (node.Line == 0 && !marked && node != p.root) {
		p.overriddenBy[node], node.Line = source, 0
	}
	for _, inner := range node.Content {
		p.markNewNodes(inner, source, all)
	}
}

// child returns the value of a mapping's key, adding the key if need be.
func child(mapping *yaml.Node, key string) *yaml.Node {
	if value := options.Lookup(mapping, key); value != nil {
		return value
	}
	value := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
	mapping.Content = append(mapping.Content, textNode(key), value)
	return value
}

func textNode(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}
