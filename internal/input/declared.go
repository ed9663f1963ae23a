package input

import (
	"bytes"
	"fmt"
	"iter"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/base/textfile"
	"github.com/rollsift/rollsift/internal/input/disk"
	"github.com/rollsift/rollsift/internal/input/format"
)

// A dataset on the Hub declares its splits in the header of its card, or in a file beside it.
const cardName, headerName = "README.md", ".huggingface.yaml"

var (
	// heldOutWord finds the words by which the Hub knows a split that is not for training.
	heldOutWord    = regexp.MustCompile(`(?i)(^|[-._ /0-9])(test|testing|eval|evaluation|validation|valid|val|dev|heldout|holdout)($|[-._ /0-9])`)
	trainWord      = regexp.MustCompile(`(?i)(^|[-._ /0-9])(train|training)($|[-._ /0-9])`)
	describesFiles = regexp.MustCompile(`\b(configs|data_files|dataset_info)["']?\s*:`)
	shardOfSplit   = regexp.MustCompile(`^(.+)-\d{5}-of-\d{5}\b`)
)

func isHeldOutSplit(name string) bool {
	return heldOutWord.MatchString(name) && !trainWord.MatchString(name)
}

// markDeclared marks the files that their dataset puts in a split such as test, unless the user
// asks for them: with assume_train, or with a path below the dataset's folder that leads to no others.
func markDeclared(in Input, files []*format.Candidate) error {
	if in.AssumeTrain {
		return nil
	}
	root, _ := filepath.Abs(in.Path) // Walking has resolved it already.
	cards, trains := cards{}, foldersWithTrain(files)
	var heldOut []*format.Candidate
	asked := true
	for _, c := range files {
		if c.Skip != "" {
			continue
		}
		card := cards.above(filepath.Dir(c.Path))
		if card.holdsOut(c.Path) || (card == nil && liesBesideTrain(c.Path, trains)) {
			heldOut = append(heldOut, c)
			asked = asked && (card == nil || !disk.Within(card.dir, root))
			continue
		}
		if card != nil && card.fault != nil && c.Path != root && !trainWord.MatchString(card.below(c.Path)) {
			return fmt.Errorf("%w, so the split of %s is not known; fix that file, or set assume_train: true on the input to train on every split", card.fault, card.below(c.Path))
		}
		asked = false
	}
	for _, c := range heldOut {
		c.HeldOut = !asked
	}
	return nil
}

// steps yields a file and the folders above it, each as its parent and its name without endings.
func steps(file string) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for ; file != filepath.Dir(file); file = filepath.Dir(file) {
			stem, _, _ := strings.Cut(strings.ToLower(filepath.Base(file)), ".")
			if !yield(filepath.Dir(file), stem) {
				return
			}
		}
	}
}

// foldersWithTrain returns the folders that hold a file or a folder called train.
func foldersWithTrain(files []*format.Candidate) map[string]bool {
	folders := map[string]bool{}
	for _, c := range files {
		for parent, name := range steps(c.Path) {
			if name == "train" && c.Skip == "" {
				folders[parent] = true
			}
		}
	}
	return folders
}

// liesBesideTrain is true of test.jsonl beside train.jsonl, and of test/ beside train/, which need no card to be splits.
func liesBesideTrain(file string, trains map[string]bool) bool {
	if len(trains) == 0 {
		return false
	}
	for parent, name := range steps(file) {
		if trains[parent] && isHeldOutSplit(name) {
			return true
		}
	}
	return false
}

// A card is what a dataset says of its splits.
type card struct {
	dir string
	// patterns has the paths of each split. Without any, the Hub goes by the names of the files.
	patterns map[string][]string
	// fault says why a declaration cannot be read.
	fault error
}

func (c *card) below(file string) string {
	below, _ := filepath.Rel(c.dir, file) // The card is above the file.
	return filepath.ToSlash(below)
}

func (c *card) holdsOut(file string) bool {
	byName := false
	if m := shardOfSplit.FindStringSubmatch(filepath.Base(file)); m != nil {
		byName = isHeldOutSplit(m[1])
	}
	if c == nil {
		return byName
	}
	below := c.below(file)
	declared, heldOut := false, false
	for split, patterns := range c.patterns {
		if slices.ContainsFunc(patterns, func(pattern string) bool { return doublestar.MatchUnvalidated(path.Clean(pattern), below) }) {
			declared, heldOut = true, heldOut || isHeldOutSplit(split)
		}
	}
	return heldOut || (!declared && isHeldOutSplit(below))
}

// cards remembers the nearest card at or above each folder.
type cards map[string]*card

func (known cards) above(dir string) *card {
	c, seen := known[dir]
	if !seen {
		if c = readCard(dir); c == nil && filepath.Dir(dir) != dir {
			c = known.above(filepath.Dir(dir))
		}
		known[dir] = c
	}
	return c
}

// readCard returns nil unless the folder has a header that describes a dataset's files. Of two, both count.
func readCard(dir string) *card {
	var c *card
	for _, name := range []string{cardName, headerName} {
		file := filepath.Join(dir, name)
		text, err := textfile.ReadFile(file, 16<<20)
		if name == cardName {
			text = frontMatter(text)
		}
		if err != nil || !describesFiles.Match(text) {
			continue
		}
		var header struct {
			Configs []struct {
				DataDir   string `yaml:"data_dir"`
				DataFiles any    `yaml:"data_files"`
			}
			DatasetInfo any `yaml:"dataset_info"`
		}
		if err = yaml.Unmarshal(text, &header); err == nil && header.Configs == nil && header.DatasetInfo == nil {
			continue
		}
		if c == nil {
			c = &card{dir: dir, patterns: map[string][]string{}}
		}
		// A header that names no held-out split cannot hide one.
		if err != nil && slices.ContainsFunc(strings.FieldsFunc(string(text), isNoLetter), isHeldOutSplit) {
			c.fault = fmt.Errorf("%s declares splits that cannot be read (%s)", term.Path(file), strings.Join(strings.Fields(err.Error()), " "))
		}
		for _, config := range header.Configs {
			c.declare("train", config.DataDir, config.DataFiles)
		}
	}
	return c
}

func isNoLetter(r rune) bool { return !unicode.IsLetter(r) }

// frontMatter returns the YAML at the top of a README, if there is any.
func frontMatter(readme []byte) []byte {
	text, opens := bytes.CutPrefix(bytes.TrimSpace(readme), []byte("---"))
	if !opens {
		return nil
	}
	text, _, _ = bytes.Cut(text, []byte("\n---"))
	return text
}

// declare reads data_files: a pattern, a split with its path, a map from splits to paths, or a list of those.
func (c *card) declare(split, dir string, files any) {
	switch files := files.(type) {
	case string:
		c.patterns[split] = append(c.patterns[split], files, path.Join(dir, files))
	case []any:
		for _, item := range files {
			c.declare(split, dir, item)
		}
	case map[string]any:
		if name, ok := files["split"].(string); ok {
			c.declare(name, dir, files["path"])
			return
		}
		for name, paths := range files {
			c.declare(name, dir, paths)
		}
	}
}
