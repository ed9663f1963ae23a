package manual

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/rollsift/rollsift/internal/dev/testenv"
)

const architecturePage = "docs/reference/architecture.md"

// packages returns the folders of the module that hold Go files.
func packages(t *testing.T) map[string]bool {
	found := map[string]bool{}
	err := fs.WalkDir(os.DirFS(testenv.Root()), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "testdata" || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case path.Ext(name) == ".go":
			found[path.Dir(name)] = true
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

var packageRow = regexp.MustCompile("(?m)^\\| `([^`]+)` \\|")

// A row of the page's tables names one package, or with a final /* all of those in a folder.
func TestArchitectureListsEveryPackage(t *testing.T) {
	_, section, _ := strings.Cut(read(t, architecturePage), "\n## Packages\n")
	section, _, _ = strings.Cut(section, "\n## ")
	all := packages(t)
	listed := map[string]bool{}
	for _, row := range packageRow.FindAllStringSubmatch(section, -1) {
		exists := false
		for name := range all {
			if matches, _ := path.Match(row[1], name); matches {
				listed[name], exists = true, true
			}
		}
		if !exists {
			t.Errorf("%s lists %s, which is not a package", architecturePage, row[1])
		}
	}
	for name := range all {
		if !listed[name] {
			t.Errorf("%s has no row for the package %s", architecturePage, name)
		}
	}
}

func TestArchitectureDiagramNamesEveryGroup(t *testing.T) {
	_, diagram, _ := strings.Cut(read(t, architecturePage), "```text\n")
	diagram, _, _ = strings.Cut(diagram, "```")
	groups, err := os.ReadDir(testenv.Root("internal"))
	if err != nil {
		t.Fatal(err)
	}
	for _, group := range groups {
		if !strings.Contains(diagram, "["+group.Name()+"]") {
			t.Errorf("the diagram in %s lacks [%s]", architecturePage, group.Name())
		}
	}
}
