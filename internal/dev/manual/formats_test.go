package manual

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rollsift/rollsift/internal/input/formats"
)

var (
	firstCell  = regexp.MustCompile(`(?m)^\|[^|]+`)
	quotedName = regexp.MustCompile("`([^`]+)`")
)

func TestTheTablesOfFormatsListEachOnce(t *testing.T) {
	var want []string
	for _, f := range formats.All() {
		want = append(want, f.Name)
	}
	slices.Sort(want)
	want = slices.Compact(want)

	for page, header := range map[string]string{
		"docs/reference/formats.md": "| `format` | Files |",
		"docs/reference/status.md":  "| Format | Real files that it has read |",
	} {
		_, table, _ := strings.Cut(read(t, page), header)
		table, _, _ = strings.Cut(table, "\n\n")
		var got []string
		for _, name := range quotedName.FindAllStringSubmatch(strings.Join(firstCell.FindAllString(table, -1), ""), -1) {
			got = append(got, name[1])
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("%s: the table under %q lists\n%v, but the formats are\n%v", page, header, got, want)
		}
	}
}
