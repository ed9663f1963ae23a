package natural

import (
	"cmp"
	"testing"
)

func TestCompare(t *testing.T) {
	ordered := []string{"", "1", "a", "a-1", "a01", "a1", "a1b", "a2", "a10", "a99999999999999999999999", "ab"}
	for i, a := range ordered {
		for j, b := range ordered {
			if got := Compare(a, b); got != cmp.Compare(i, j) {
				t.Errorf("Compare(%q, %q) = %d", a, b, got)
			}
		}
	}
}
