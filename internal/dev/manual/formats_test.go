package manual

import (
	"regexp"
	"strings"
	"testing"

	"github.com/rollsift/rollsift/internal/input/formats"
)

var formatRow = regexp.MustCompile("(?m)^\\| \\[`([^`]+)`\\]\\([^)]+\\) \\|[^|]+\\| (?:Yes|No)\\b")

func TestTheTableOfFormatsSaysWhichHaveMetRealFiles(t *testing.T) {
	table, _, _ := strings.Cut(read(t, "docs/reference/formats.md"), "\n## ")
	rows := map[string]int{}
	for _, row := range formatRow.FindAllStringSubmatch(table, -1) {
		rows[row[1]]++
	}
	registered := map[string]bool{}
	for _, f := range formats.All() {
		if registered[f.Name] = true; rows[f.Name] != 1 {
			t.Errorf("the format %s has %d rows whose last column begins with Yes or No", f.Name, rows[f.Name])
		}
	}
	for name := range rows {
		if !registered[name] {
			t.Errorf("the table lists %s, which is not a format", name)
		}
	}
}
