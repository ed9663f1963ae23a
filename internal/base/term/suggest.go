package term

import (
	"fmt"
	"strings"
)

// Suggest ends a message about an unknown name with the nearest valid one, or else with all of them.
func Suggest(name string, valid []string) string {
	best, bestDistance := "", max(2, len(name)/3)+1
	for _, candidate := range valid {
		if d := distance(strings.ToLower(name), strings.ToLower(candidate)); d < bestDistance {
			best, bestDistance = candidate, d
		}
	}
	switch {
	case best != "":
		return fmt.Sprintf("did you mean %q?", best)
	case len(valid) == 0:
		return "there are none"
	}
	return "use one of " + strings.Join(valid, ", ")
}

// distance is the Levenshtein distance, in bytes.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
