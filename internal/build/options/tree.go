package options

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// These are far above what any config needs, and stop an alias bomb at once.
const (
	maxAliasedValues = 200_000
	maxAliasedBytes  = 8 << 20
	maxDepth         = 100
)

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
		return nil, syntaxError(text, err)
	}
	if err := decoder.Decode(&extra); err != nil && !errors.Is(err, io.EOF) {
		return nil, syntaxError(text, err)
	} else if err == nil && !IsNull(extra.Content[0]) {
		return nil, &ParseError{extra.Line, "a second YAML document starts here; a config is one document, so remove the ---"}
	}
	var e expander
	for line := range bytes.Lines(text) {
		e.lines = append(e.lines, bytes.Runes(line))
	}
	return e.expand(document.Content[0], 0, false)
}

var yamlErrorLine = regexp.MustCompile(`^(?:yaml: )?(?:line (\d+): )?((?s).*)$`)

func syntaxError(text []byte, err error) error {
	if before, _, found := bytes.Cut(text, []byte(":\u00a0")); found {
		return &ParseError{1 + bytes.Count(before, []byte("\n")), "not valid YAML: a no-break space follows the colon; type a plain space"}
	}
	parts := yamlErrorLine.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	if strings.Contains(parts[2], "exceeded max depth") {
		return tooDeep(max(line, 1))
	}
	return &ParseError{max(line, 1), "not valid YAML: " + parts[2] + "; indent with spaces, and quote values that hold : # or start with * or {"}
}

func tooDeep(line int) error {
	return &ParseError{line, fmt.Sprintf("the YAML is nested past the limit of %d levels", maxDepth)}
}

// An expander counts what aliases add to the text.
type expander struct {
	lines         [][]rune
	values, bytes int
}

func (e *expander) expand(node *yaml.Node, depth int, aliased bool) (*yaml.Node, error) {
	if aliased {
		e.values, e.bytes = e.values+1, e.bytes+len(node.Value)
	}
	switch {
	case e.values > maxAliasedValues || e.bytes > maxAliasedBytes:
		return nil, &ParseError{node.Line, fmt.Sprintf("the YAML's aliases expand past the limit of %d values or %d MiB", maxAliasedValues, maxAliasedBytes>>20)}
	case depth > maxDepth:
		return nil, tooDeep(node.Line)
	case node.Kind == yaml.AliasNode:
		return e.expand(node.Alias, depth+1, true)
	case e.hasLocalTag(node):
		return nil, &ParseError{node.Line, "YAML reads a leading ! as a tag and drops it, and tags such as !include are not supported; put the value in quotes"}
	}
	out := *node
	if out.ShortTag() == "!!timestamp" { // Dates stay as typed.
		out.Tag = "!!str"
	}
	out.Content = make([]*yaml.Node, len(node.Content))
	for i, child := range node.Content {
		var err error
		if out.Content[i], err = e.expand(child, depth+1, aliased); err != nil {
			return nil, err
		}
	}
	if out.Kind == yaml.MappingNode {
		return &out, mergeKeys(&out)
	}
	return &out, nil
}

// hasLocalTag looks at the text too, since the ! of `! (a && b)` leaves no trace in the node.
func (e *expander) hasLocalTag(node *yaml.Node) bool {
	if node.Style != 0 || node.Kind != yaml.ScalarNode {
		return !strings.HasPrefix(node.ShortTag(), "!!")
	}
	line, column := node.Line-1, node.Column-1
	return line >= 0 && line < len(e.lines) && column >= 0 && column < len(e.lines[line]) && e.lines[line][column] == '!'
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
		if source.Kind != yaml.MappingNode {
			return &ParseError{source.Line, "<< must be followed by a mapping to merge, as in `<<: *name`"}
		}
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
