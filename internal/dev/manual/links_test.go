package manual

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rollsift/rollsift/internal/dev/testenv"
)

func pages(t *testing.T) []string {
	var docs []string
	err := fs.WalkDir(os.DirFS(testenv.Root()), "docs", func(name string, _ fs.DirEntry, err error) error {
		if path.Ext(name) == ".md" {
			docs = append(docs, name)
		}
		return err
	})
	if err != nil || len(docs) == 0 {
		t.Fatal("no docs were found", err)
	}
	return append(docs, "README.md", "CHANGELOG.md")
}

var (
	link        = regexp.MustCompile(`\]\(([^):\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\w -]`)
)

func anchors(text string) (all []string) {
	for _, match := range heading.FindAllStringSubmatch(text, -1) {
		all = append(all, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return all
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, page := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(read(t, page), -1) {
			file, anchor, _ := strings.Cut(match[1], "#")
			target := page
			if file != "" {
				target = path.Join(path.Dir(page), file)
			}
			if _, err := os.Stat(testenv.Root(target)); err != nil {
				t.Errorf("%s links to %s: %v", page, match[1], err)
			} else if anchor != "" && !slices.Contains(anchors(read(t, target)), anchor) {
				t.Errorf("%s links to %s, which has no such heading", page, match[1])
			}
		}
	}
}

// The README lists the guide and the reference's index, and that index lists the rest.
func TestEveryPageIsListed(t *testing.T) {
	const referenceIndex = "docs/reference/README.md"
	for _, page := range pages(t) {
		index, target := "README.md", page
		if path.Dir(page) == path.Dir(referenceIndex) && page != referenceIndex {
			index, target = referenceIndex, path.Base(page)
		}
		if page != index && !strings.Contains(read(t, index), "]("+target+")") {
			t.Errorf("%s has no link to %s", index, page)
		}
	}
}
