package stored

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rollsift/rollsift/pipeline/dataset"
)

// UnreadFields adds up the unread fields of all runs by path, and returns the largest first.
func UnreadFields(m *dataset.Manifest) []dataset.UnreadField {
	totals := map[string]dataset.UnreadField{}
	for _, run := range m.Unread {
		for _, field := range run.Fields {
			field.Records += totals[field.Path].Records
			field.Bytes += totals[field.Path].Bytes
			totals[field.Path] = field
		}
	}
	return slices.SortedFunc(maps.Values(totals), func(a, b dataset.UnreadField) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Path, b.Path))
	})
}
