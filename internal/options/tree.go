package options

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// maxNodes is far above what any config needs, and stops an alias bomb at once.
const maxNodes = 200_000

// A ParseError is a fault in the YAML itself.
type ParseError struct {
	Line  int
	Cause string
}

func (e *ParseError) Error() string { return e.Cause }

// Parse reads one YAML document into a tree with its aliases and merge keys expanded.
func Parse(text []byte) (*yaml.Node, error) {
	var document, extra yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Line: 1}, nil
	} else if err != nil {
		return nil, syntaxError(err)
	}
	if err := decoder.Decode(&extra); err != nil && !errors.Is(err, io.EOF) {
		return nil, syntaxError(err)
	} else if err == nil && !IsNull(extra.Content[0]) {
		return nil, &ParseError{extra.Line, "a second YAML document starts here; a config is one document, so remove the ---"}
	}
	budget := maxNodes
	return expand(document.Content[0], &budget, 0)
}

var yamlErrorLine = regexp.MustCompile(`^(?:yaml: )?(?:line (\d+): )?((?s).*)$`)

func syntaxError(err error) error {
	parts := yamlErrorLine.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	return &ParseError{max(line, 1), "not valid YAML: " + parts[2] + "; indent with spaces, and quote values that hold : # or start with * or {"}
}

func expand(node *yaml.Node, budget *int, depth int) (*yaml.Node, error) {
	const maxDepth = 100
	if *budget--; *budget < 0 || depth > maxDepth {
		return nil, &ParseError{node.Line, fmt.Sprintf("with its aliases expanded, the YAML is past the limit of %d values or %d levels", maxNodes, maxDepth)}
	}
	if node.Kind == yaml.AliasNode {
		return expand(node.Alias, budget, depth+1)
	}
	out := *node
	if out.ShortTag() == "!!timestamp" { // Dates stay as typed.
		out.Tag = "!!str"
	}
	out.Content = make([]*yaml.Node, len(node.Content))
	for i, child := range node.Content {
		var err error
		if out.Content[i], err = expand(child, budget, depth+1); err != nil {
			return nil, err
		}
	}
	if out.Kind == yaml.MappingNode {
		return &out, mergeKeys(&out)
	}
	return &out, nil
}

func mergeKeys(node *yaml.Node) error {
	var own, merged []*yaml.Node
	lines := map[string]int{}
	for key, value := range Pairs(node) {
		if key.ShortTag() == "!!merge" {
			merged = append(merged, Items(value)...)
			continue
		}
		if line, seen := lines[key.Value]; seen {
			return &ParseError{key.Line, fmt.Sprintf("%q is already set on line %d; keep one of the two", key.Value, line)}
		}
		own, lines[key.Value] = append(own, key, value), key.Line
	}
	for _, source := range merged {
		for key, value := range Pairs(source) {
			if _, seen := lines[key.Value]; !seen {
				own, lines[key.Value] = append(own, key, value), key.Line
			}
		}
	}
	node.Content = own
	return nil
}

// Pairs yields the keys and values of a mapping, and nothing for any other node.
func Pairs(node *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(*yaml.Node, *yaml.Node) bool) {
		for i := 0; node != nil && node.Kind == yaml.MappingNode && i+1 < len(node.Content); i += 2 {
			if !yield(node.Content[i], node.Content[i+1]) {
				return
			}
		}
	}
}

// Lookup returns the value of a mapping's key, or nil.
func Lookup(node *yaml.Node, key string) *yaml.Node {
	for k, value := range Pairs(node) {
		if k.Value == key {
			return value
		}
	}
	return nil
}

// Items returns the items of a list. A single value counts as a list of one.
func Items(node *yaml.Node) []*yaml.Node {
	switch {
	case IsNull(node):
		return nil
	case node.Kind == yaml.SequenceNode:
		return node.Content
	}
	return []*yaml.Node{node}
}
