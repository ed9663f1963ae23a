package card

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/rollsift/rollsift/internal/build/options"
)

// Merge updates an existing card with a generated one. Text outside the
// markers, other keys of the front matter and other configs survive.
// staleConfigs names the configs that an earlier build of ours wrote.
func Merge(existing, generated []byte, staleConfigs []string) ([]byte, error) {
	theirs, theirBody, err := parse(existing)
	if err != nil {
		return nil, err
	}
	ours, ourBody, err := parse(generated)
	if err != nil {
		return nil, err
	}
	replaced := slices.Clone(staleConfigs)
	for _, entry := range entries(ours, "configs") {
		replaced = append(replaced, configName(entry))
	}
	for key, value := range options.Pairs(ours) {
		switch key.Value {
		case "configs", "dataset_info":
			others := slices.DeleteFunc(entries(theirs, key.Value), func(e *yaml.Node) bool { return slices.Contains(replaced, configName(e)) })
			value.Content = append(value.Content, others...)
		case "tags", "task_categories":
			for _, item := range entries(theirs, key.Value) {
				if !slices.ContainsFunc(value.Content, func(own *yaml.Node) bool { return own.Value == item.Value }) {
					value.Content = append(value.Content, item)
				}
			}
		}
		set(theirs, key, value)
	}
	keepOneDefault(entries(theirs, "configs"))
	front, err := encodeYAML(theirs)
	if err != nil {
		return nil, err
	}
	body, err := mergeBodies(theirBody, ourBody)
	return slices.Concat([]byte("---\n"), front, []byte("---\n"), body), err
}

var frontMatterBlock = regexp.MustCompile(`(?ms)\A\x{feff}?\s*---[ \t]*\r?\n(.*?)^---[ \t]*(?:\r?\n|\z)`)

func parse(card []byte) (front *yaml.Node, body []byte, err error) {
	front = &yaml.Node{Kind: yaml.MappingNode}
	match := frontMatterBlock.FindSubmatch(card)
	if match == nil {
		return front, card, nil
	}
	root, err := options.Parse(match[1])
	if err == nil && root.Kind == yaml.MappingNode {
		front = root
	} else if err != nil || !options.IsNull(root) {
		return nil, nil, fmt.Errorf("the card's front matter is not a YAML mapping (%v); fix it, so that none of it is lost", err) //nolint:errorlint // It may be nil.
	}
	return front, card[len(match[0]):], nil
}

// entries copies a list of the front matter. A lone dataset_info describes the config "default".
func entries(front *yaml.Node, key string) []*yaml.Node {
	items := slices.Clone(options.Items(options.Lookup(front, key)))
	for i := range items {
		item := new(*items[i]) // A lone value is the very node that set overwrites.
		items[i] = item
		if item.Kind == yaml.MappingNode && options.Lookup(item, "config_name") == nil {
			set(item, &yaml.Node{Kind: yaml.ScalarNode, Value: "config_name"}, &yaml.Node{Kind: yaml.ScalarNode, Value: "default"})
		}
	}
	return items
}

func set(mapping, key, value *yaml.Node) {
	if old := options.Lookup(mapping, key.Value); old != nil {
		*old = *value
	} else {
		mapping.Content = append(mapping.Content, key, value)
	}
}

// keepOneDefault leaves the last default config, since `datasets` refuses two.
// Other people's configs come after ours, so their default stays the default.
func keepOneDefault(configs []*yaml.Node) {
	found := false
	for _, entry := range slices.Backward(configs) {
		if flag := options.Lookup(entry, "default"); found && flag != nil && isDefault(entry) {
			flag.Value = "false"
		}
		found = found || isDefault(entry)
	}
}

func mergeBodies(theirs, ours []byte) ([]byte, error) {
	before, _, after, err := cutBlock(theirs)
	if err != nil {
		return nil, err
	}
	ourBefore, block, ourAfter, err := cutBlock(ours)
	if err != nil {
		return nil, err
	}
	// The new card may be one that its user has added to as well.
	if added := bytes.TrimSpace(ourBefore); !bytes.Contains(theirs, added) {
		before = slices.Concat(before, added, []byte("\n\n"))
	}
	if added := bytes.TrimSpace(ourAfter); !bytes.Contains(theirs, added) {
		after = slices.Concat(after, []byte("\n"), added, []byte("\n"))
	}
	return slices.Concat(before, block, after), nil
}

// cutBlock returns the generated text and what surrounds it. With no markers, all the text comes before.
func cutBlock(body []byte) (before, block, after []byte, err error) {
	start, stop := bytes.Index(body, []byte("<!-- rollsift:begin")), bytes.LastIndex(body, []byte(end))
	switch {
	case start < 0 && stop < 0:
		return slices.Concat(body, []byte("\n")), nil, []byte("\n"), nil
	case start < 0 || stop < start:
		return nil, nil, nil, errors.New("the card has only one of its rollsift:begin and rollsift:end markers; put the other back, or remove both")
	}
	stop += len(end)
	return body[:start], body[start:stop], body[stop:], nil
}
