package tasks

import (
	"slices"
	"testing"
)

// A dataset passes through normalization more than once on its way from a
// catalog to a rollout and back to Check, and must come out the same.
func FuzzDatasetsAreStable(f *testing.F) {
	for _, seed := range []string{"O/A; o/b", "['a', \"b\"]", "https://www.kaggle.com/c/x/data?y", "git@github.com:a/b.git c/d", "http://x.org/İ", "a\u037eb"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, cell string) {
		list, _ := listInText(cell)
		once := addDatasets(nil, list...)
		if twice := addDatasets(nil, once...); !slices.Equal(once, twice) {
			t.Errorf("%q gave %q, then %q", cell, once, twice)
		}
	})
}
