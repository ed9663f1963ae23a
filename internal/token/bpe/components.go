package bpe

import (
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	maxSteps         = 32
	maxComponentSize = 1 << 20
	// maxGrowth bounds how many times longer Replace and Prepend can make a text.
	maxGrowth = 64
)

// A component is a normalizer or pre-tokenizer in a tokenizer.json.
type component struct {
	Type          string      `json:"type"`
	Normalizers   []component `json:"normalizers"`
	PreTokenizers []component `json:"pretokenizers"`

	Pattern  pattern `json:"pattern"`
	Content  string  `json:"content"`
	Prepend  string  `json:"prepend"`
	Behavior string  `json:"behavior"`
	Invert   bool    `json:"invert"`

	AddPrefixSpace   *bool  `json:"add_prefix_space"`
	UseRegex         *bool  `json:"use_regex"`
	IndividualDigits bool   `json:"individual_digits"`
	Replacement      string `json:"replacement"`
	PrependScheme    string `json:"prepend_scheme"`
	Split            *bool  `json:"split"`
}

type pattern struct{ String, Regex string }

// readSteps reads a component, and returns those that it stands for, with sequences opened.
func readSteps(c *cursor, key string) []component {
	var root *component
	later := c.skipValue(key)
	if c.err == nil && c.at-later.at > maxComponentSize {
		c.fail("%q is larger than the limit of %d MiB", key, maxComponentSize>>20)
	}
	if c.err != nil {
		return nil
	}
	if later.decode(key, &root); later.err != nil {
		*c = *later
	}
	if root == nil {
		return nil
	}
	return root.appendSteps(nil)
}

func (c *component) appendSteps(steps []component) []component {
	if c.Type != "Sequence" {
		return append(steps, *c)
	}
	for _, inner := range slices.Concat(c.Normalizers, c.PreTokenizers) {
		steps = inner.appendSteps(steps)
	}
	return steps
}

func isByteLevel(preTokenizers []component) bool {
	return slices.ContainsFunc(preTokenizers, func(c component) bool { return c.Type == "ByteLevel" })
}

func trueUnlessSet(flag *bool) bool { return flag == nil || *flag }

func (t *Tokenizer) setNormalizers(steps []component) error {
	if len(steps) > maxSteps {
		return fmt.Errorf("more than the limit of %d normalizers", maxSteps)
	}
	growth := 1
	for _, c := range steps {
		var step rewriter
		switch c.Type {
		case "NFC":
			step = normalForm{norm.NFC, norm.NFD}.rewrite
		case "NFKC":
			step = normalForm{norm.NFKC, norm.NFKD}.rewrite
		case "Prepend":
			step = prependAlways(c.Prepend)
			growth *= 1 + len(c.Prepend)
		case "Replace":
			if c.Pattern.String == "" || c.Content == "" {
				return errors.New(`normalizer "Replace" is supported only from one plain string to another`)
			}
			step = replaceAll(c.Pattern.String, c.Content)
			growth *= (len(c.Content)-1)/len(c.Pattern.String) + 1
			if c.Pattern.String == " " && !t.model.byteLevel {
				t.spaceMark = c.Content
			}
		default:
			return fmt.Errorf("normalizer %q is not supported; NFC, NFKC, Prepend and Replace are", c.Type)
		}
		if growth > maxGrowth {
			return fmt.Errorf("the normalizers can make a text more than the limit of %d times longer", maxGrowth)
		}
		t.normalizers = append(t.normalizers, step)
	}
	return nil
}

func (t *Tokenizer) setPreTokenizers(steps []component) error {
	if len(steps) > maxSteps {
		return fmt.Errorf("more than the limit of %d pre-tokenizers", maxSteps)
	}
	for i, c := range steps {
		var err error
		switch c.Type {
		case "Split":
			err = t.addSplit(c)
		case "Digits":
			scan := scanDigitRuns
			if c.IndividualDigits {
				scan = scanSingleDigits
			}
			t.splitters = append(t.splitters, splitter{scan: scan})
		case "ByteLevel":
			err = t.addByteLevel(c, i == 0, i == len(steps)-1)
		case "Metaspace":
			err = t.addMetaspace(c, i == 0)
		default:
			err = errors.New("not supported; ByteLevel, Digits, Metaspace and Split are")
		}
		if err != nil {
			return fmt.Errorf("pre-tokenizer %q: %w", c.Type, err)
		}
	}
	if n := len(t.splitters); t.model.joined != nil {
		t.splitters = append(t.splitters, splitter{scan: t.model.joined.scan, block: t.model.joined.block, anyBytes: true})
	} else if n == 0 || t.splitters[n-1].scan == nil {
		t.splitters = append(t.splitters, splitter{scan: scanWhole})
	}
	return nil
}

func (t *Tokenizer) addSplit(c component) error {
	// Keeping only the matches of a total pattern is another way to isolate them.
	if known, ok := scanners[c.Pattern.Regex]; ok && (c.Behavior == "Isolated" || known.total && c.Behavior == "Removed" && c.Invert) {
		t.splitters = append(t.splitters, known)
		return nil
	}
	s := splitter{behavior: c.Behavior, invert: c.Invert}
	switch {
	case behaviors[c.Behavior] == nil:
		return fmt.Errorf("behavior %q is not supported", c.Behavior)
	case c.Pattern.String != "":
		s.find = findLiteral(c.Pattern.String)
	case c.Pattern.Regex != "":
		r, err := compileRegex(c.Pattern.Regex)
		if err != nil {
			return err
		}
		s.find = r.find
	default:
		return errors.New("the pattern is empty")
	}
	t.splitters = append(t.splitters, s)
	return nil
}

func (t *Tokenizer) addByteLevel(c component, first, last bool) error {
	if !last {
		return errors.New("supported only as the last one")
	}
	if trueUnlessSet(c.AddPrefixSpace) {
		if !first {
			return errors.New("add_prefix_space is not supported after another pre-tokenizer")
		}
		t.markers = append(t.markers, prependIfMissing(" ", false))
	}
	if trueUnlessSet(c.UseRegex) {
		t.splitters = append(t.splitters, scanners[gpt2Pattern])
	}
	return nil
}

func (t *Tokenizer) addMetaspace(c component, first bool) error {
	if !first {
		return errors.New("supported only as the first one")
	}
	if utf8.RuneCountInString(c.Replacement) != 1 {
		return fmt.Errorf("the replacement %q is not one character", c.Replacement)
	}
	t.spaceMark = c.Replacement
	other, mark := " ", c.Replacement
	if t.model.plainSpaces {
		other, mark = mark, other
	}
	t.markers = append(t.markers, replaceAll(other, mark))
	switch scheme := c.PrependScheme; {
	case scheme == "never" || !trueUnlessSet(c.AddPrefixSpace):
	case scheme == "" || scheme == "always" || scheme == "first":
		t.markers = append(t.markers, prependIfMissing(mark, scheme == "first"))
	default:
		return fmt.Errorf("prepend_scheme %q is not supported", scheme)
	}
	if trueUnlessSet(c.Split) {
		t.splitters = append(t.splitters, splitter{find: findLiteral(mark), behavior: "MergedWithNext"})
	}
	return nil
}
