package diff

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/rollsift/rollsift/internal/build/options"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/dataset"
)

// A Change is a value that differs. It is nil on the side that does not have it.
type Change struct {
	Key string `json:"key"`
	A   any    `json:"a"`
	B   any    `json:"b"`
}

// flat holds a config's values by their dotted keys.
type flat map[string]any

func (f flat) add(key string, value any) {
	object, ok := value.(map[string]any)
	if !ok {
		f[key] = value
	}
	for name, member := range object {
		f.add(key+"."+name, member)
	}
}

// decode keeps numbers as they are written, since a seed may not fit a float.
func decode(text []byte, target any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(target)
}

// A config is what a manifest says of the settings, and what it cannot.
type config struct {
	values, defaults flat
	private          []string
}

func readConfig(m *dataset.Manifest, registry *pipeline.Registry) (*config, error) {
	var published struct {
		Tasks, Output    map[string]any
		Rollouts, Stages []map[string]any
	}
	if err := decode(m.Config, &published); err != nil {
		return nil, fmt.Errorf("the manifest's config is damaged: %w", err)
	}
	c := &config{values: flat{}, defaults: flat{}}
	c.values.add("tasks", published.Tasks)
	c.values.add("output", published.Output)
	var paths, stages []string
	for _, in := range published.Rollouts { // By path, so that a new entry does not shift the others.
		paths = append(paths, unique(fmt.Sprint(in["path"]), paths))
		delete(in, "path")
		c.values.add("rollouts["+paths[len(paths)-1]+"]", in)
	}
	for _, stage := range published.Stages {
		for name, values := range stage {
			key := unique(name, stages)
			stages = append(stages, key)
			c.values.add(key, values)
			if err := c.addDefaults(key, name, registry); err != nil {
				return nil, err
			}
		}
	}
	c.values["rollouts"], c.values["stages"] = paths, stages
	return c, nil
}

func (c *config) addDefaults(key, stage string, registry *pipeline.Registry) error {
	for _, spec := range registry.Stages() {
		if spec.Name != stage {
			continue
		}
		text, err := json.Marshal(options.Export(spec.Defaults(), func(f options.Field, value any) any {
			if f.Private {
				c.private = append(c.private, stage+"."+f.Key)
			}
			return value
		}))
		if err != nil {
			return err
		}
		var values any
		if err := decode(text, &values); err != nil {
			return err
		}
		c.defaults.add(key, values)
	}
	return nil
}

// isDefault reports whether a value says no more than leaving it out would.
func (c *config) isDefault(key string) bool {
	if usual := c.defaults[key]; usual != nil {
		return reflect.DeepEqual(c.values[key], usual)
	}
	return slices.Contains([]string{"null", "false", "0", `""`, "[]"}, asJSON(c.values[key]))
}

// changedSettings passes over a default that only one side has, as of a stage or a release that the other lacks.
func changedSettings(before, after *dataset.Manifest, registry *pipeline.Registry) (changes []Change, private []string, err error) {
	a, err := readConfig(before, registry)
	if err != nil {
		return nil, nil, fmt.Errorf("the first build: %w", err)
	}
	b, err := readConfig(after, registry)
	if err != nil {
		return nil, nil, fmt.Errorf("the second build: %w", err)
	}
	changes = []Change{}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a.values)), maps.Keys(b.values))
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		x, y := a.values[key], b.values[key]
		if !reflect.DeepEqual(x, y) && (x != nil || !b.isDefault(key)) && (y != nil || !a.isDefault(key)) {
			changes = append(changes, Change{key, x, y})
		}
	}
	private = append([]string{}, slices.Concat(a.private, b.private)...)
	slices.Sort(private)
	return changes, slices.Compact(private), nil
}

// changedInputs lists what has one name in both builds, and other content.
// It also names the inputs whose hashes differ in kind, of which that is not known.
func changedInputs(a, b *dataset.Manifest) (changes []Change, unknown []string) {
	changes = []Change{}
	add := func(key, x, y string) {
		if x != y && x != "" && y != "" {
			changes = append(changes, Change{key, x, y})
		}
	}
	add("rollsift", a.Version, b.Version)
	for _, x := range a.Inputs {
		unchanged := slices.Contains(b.Inputs, x)
		for _, y := range b.Inputs {
			if unchanged || x.Role != y.Role || x.Name != y.Name {
				continue
			}
			if x.HashVersion == y.HashVersion {
				add(x.Role+" "+x.Name, cmp.Or(x.Hash, x.Commit), cmp.Or(y.Hash, y.Commit))
			} else if x.Hash != y.Hash {
				unknown = append(unknown, x.Role)
			}
		}
	}
	if x, y := a.Tokenization, b.Tokenization; x != nil && y != nil {
		add("tokenizer", x.TokenizerSHA256, y.TokenizerSHA256)
		add("template", x.TemplateSHA256, y.TemplateSHA256)
	}
	return changes, unknown
}

func asJSON(value any) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It was decoded from JSON.
	return string(bytes.TrimSpace(text.Bytes()))
}
