package pipeline

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/build/options"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

// stageParts splits an item of the stage list into its name and its options, which may be nil.
func stageParts(item *yaml.Node) (name, settings *yaml.Node) {
	if item.Kind == yaml.MappingNode && len(item.Content) >= 2 {
		return item.Content[0], item.Content[1]
	}
	return item, nil
}

func (p *configParser) decodeStages(list *yaml.Node) {
	if list.Kind != yaml.SequenceNode {
		p.reportf(list, "stages must be a list, with a dash before each stage: `- solved`")
		return
	}
	for _, item := range list.Content {
		name, settings := stageParts(item)
		if len(item.Content) > 2 {
			p.reportf(item.Content[2], "%q has the same indentation as %q; indent it further if it is an option, or put a dash before it if it is a stage",
				item.Content[2].Value, name.Value)
		}
		spec, ok := p.config.registry.stage(name.Value)
		if !ok {
			p.reportf(name, "there is no stage %q; %s", name.Value, term.Suggest(name.Value, p.config.registry.stageNames()))
			continue
		}
		stage := stageConfig{StageSpec: spec, options: spec.Defaults(), place: func(option string) string {
			return p.place(cmp.Or(options.Lookup(settings, option), name))
		}}
		subject := fmt.Sprintf("stage %q", spec.Name)
		known := len(p.problems)
		if p.decoder.Decode(settings, stage.options, subject); len(p.problems) == known {
			p.validate(stage.options, settings, name, subject)
		}
		p.defaultFolders(stage)
		p.checkSplitNames(stage, settings)
		p.checkOrder(stage, name)
		p.config.stages = append(p.config.stages, stage)
	}
	if heldOut := p.config.heldOut(); len(heldOut) > 0 && p.config.stageWith(HoldsOut) < 0 {
		wayOut := "this program has no such stage"
		if i := slices.IndexFunc(p.config.registry.stages, func(s StageSpec) bool { return s.Role == HoldsOut }); i >= 0 {
			wayOut = fmt.Sprintf("add `- %s` to stages", p.config.registry.stages[i].Name)
		}
		p.reportf(list, "the config holds out %s, but no stage removes those tasks; %s", strings.Join(heldOut, " and "), wayOut)
	}
}

func (p *configParser) defaultFolders(stage stageConfig) {
	values := reflect.ValueOf(stage.options).Elem()
	for _, f := range options.Fields(values.Type()) {
		if f.Path == "base" && values.FieldByIndex(f.Index).IsZero() {
			values.FieldByIndex(f.Index).SetString(p.dir)
		}
	}
}

func (p *configParser) checkOrder(stage stageConfig, at *yaml.Node) {
	for _, earlier := range p.config.stages {
		switch {
		case earlier.Name == stage.Name && !stage.Repeatable:
			p.reportf(at, "stage %q is listed twice; keep one", stage.Name)
		case earlier.corpusWide && !stage.corpusWide:
			p.reportf(at, "stage %q must come before %q, which needs to see all rollouts before it decides", stage.Name, earlier.Name)
		case earlier.Role == Tokenizes && stage.ChangesMessages:
			p.reportf(at, "stage %q changes messages, so it must come before %q", stage.Name, earlier.Name)
		default:
			continue
		}
		return
	}
}

func (p *configParser) checkSplitNames(stage stageConfig, settings *yaml.Node) {
	heldOut := p.config.heldOut()
	for _, f := range options.Fields(reflect.TypeOf(stage.options).Elem()) {
		for _, split := range options.Items(options.Lookup(settings, f.Key)) {
			if f.HeldOut && split.Kind == yaml.ScalarNode && !slices.Contains(heldOut, split.Value) {
				p.reportf(split, "stage %q: %q is not a held-out split under tasks; %s", stage.Name, split.Value, term.Suggest(split.Value, heldOut))
			}
		}
	}
}

// stageWith returns the position of the first stage that has a role, or -1.
func (c *Config) stageWith(role Role) int {
	return slices.IndexFunc(c.stages, func(stage stageConfig) bool { return stage.Role == role })
}

func (c *Config) heldOut() (names []string) {
	for _, split := range c.Tasks {
		if split.Name != tasks.Train {
			names = append(names, split.Name)
		}
	}
	return names
}
