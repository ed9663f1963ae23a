package input

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// ScoreMatches counts, for each table of scores, the rollouts that took each row.
type ScoreMatches map[string]map[int64]int

// Add notes the rows that a piece of the unit has matched.
func (m ScoreMatches) Add(unit Unit, rows []int64) {
	if unit.Scores == nil {
		return
	}
	file := unit.Scores.Path
	if m[file] == nil {
		m[file] = map[int64]int{}
	}
	for _, row := range rows {
		m[file][row]++
	}
}

// Check refuses a row that several rollouts took as theirs, and names the rows that none did,
// which strict makes an error too. solvedKeys are those that decide what is solved.
func (m ScoreMatches) Check(solvedKeys []string, strict bool, warn func(string)) error {
	for _, file := range slices.Sorted(maps.Keys(m)) {
		table, err := ReadScores(file)
		if err != nil {
			return err
		}
		var idle []string
		for row, place := range table.Places {
			switch n := m[file][int64(row)]; {
			case n == 0:
				idle = append(idle, term.Path(place))
			case n > 1:
				return fmt.Errorf("scores: %s matches %d rollouts, but a row must be about one; add the columns run, source and record, as in the ledger", term.Path(place), n)
			}
		}
		for _, note := range table.surprises(solvedKeys) {
			warn(fmt.Sprintf("scores: in %s, %s", term.Path(file), note))
		}
		if len(idle) > 0 {
			err := fmt.Errorf("scores: no rollout matches %s of %s, starting at %s", term.Count(len(idle)), term.Plural(len(table.Places), "row"), idle[0])
			if strict {
				return err
			}
			warn(err.Error())
		}
	}
	return nil
}

// surprises describes the columns that may not do what their author expects.
func (t *ScoreTable) surprises(solvedKeys []string) (notes []string) {
	if len(t.Unused) > 0 {
		notes = append(notes, "these columns are ignored because they hold no numbers: "+strings.Join(t.Unused, ", "))
	}
	if solvedKeys != nil && !slices.Equal(solvedKeys, rollout.DefaultScoreKeys()) {
		return notes
	}
	if t.numeric["correctness"] {
		notes = append(notes, `the column "correctness" decides what is solved, ahead of a rollout's own reward; choose with solved.keys: [reward] or [rewards.correctness]`)
	}
	if t.numeric["reward"] {
		notes = append(notes, `the column "reward" does not replace a rollout's own reward; choose with solved.keys: [reward] or [rewards.reward]`)
	}
	return notes
}
