package card

import (
	"go.yaml.in/yaml/v3"

	"github.com/rollsift/rollsift/internal/options"
)

// DataFiles returns the patterns that a card's front matter gives for each split of each config.
func DataFiles(card []byte) (map[string]map[string][]string, error) {
	root, _, err := parse(card)
	if err != nil {
		return nil, err
	}
	configs := map[string]map[string][]string{}
	for _, entry := range entries(root, "configs") {
		splits := map[string][]string{}
		for _, files := range entries(entry, "data_files") {
			split, paths := "train", []*yaml.Node{files} // A bare pattern is the training split's.
			if name := options.Lookup(files, "split"); name != nil {
				split, paths = name.Value, entries(files, "path")
			}
			for _, path := range paths {
				splits[split] = append(splits[split], path.Value)
			}
		}
		configs[configName(entry)] = splits
	}
	return configs, nil
}
