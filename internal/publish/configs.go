package publish

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"
)

// A config is an entry of a card's front matter that tells `datasets` which files to load.
type config struct {
	Name      string `yaml:"config_name"`
	Default   any    `yaml:"default"`
	DataDir   string `yaml:"data_dir"`
	DataFiles any    `yaml:"data_files"`
}

func configsOf(card []byte) ([]config, error) {
	var front struct{ Configs []config }
	rest, ok := strings.CutPrefix(strings.TrimLeft(string(card), "\ufeff \t\r\n"), "---")
	if !ok {
		return nil, nil
	}
	text, _, _ := strings.Cut(rest, "\n---")
	err := yaml.Unmarshal([]byte(text), &front)
	return front.Configs, err
}

func (c config) isDefault() bool { return c.Default == true || c.Name == "default" }

// loads reports whether `datasets` would read a file as part of the config.
func (c config) loads(file string) bool {
	patterns := patternsIn(c.DataFiles)
	if patterns == nil && c.DataDir != "" {
		patterns = []string{"**"}
	}
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		ok, _ := doublestar.Match(path.Join(c.DataDir, pattern), file) // A malformed pattern loads nothing.
		return ok
	})
}

// patternsIn reads data_files: a pattern, a list of them, or a list of {split, path}.
func patternsIn(value any) (patterns []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case map[string]any:
		return patternsIn(value["path"])
	case []any:
		for _, item := range value {
			patterns = append(patterns, patternsIn(item)...)
		}
	}
	return patterns
}

// loadedBy returns the name of the first config that loads a file.
func loadedBy(configs []config, file string) (string, bool) {
	for _, c := range configs {
		if c.loads(file) {
			return c.Name, true
		}
	}
	return "", false
}
