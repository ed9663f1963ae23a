package stats

import (
	"fmt"
	"maps"
	"slices"

	"github.com/rollsift/rollsift/internal/base/order"
	"github.com/rollsift/rollsift/internal/base/term"
)

// compare pairs the tasks of two runs. The tallies must be finished, so that they hold every listed task.
func compare(tallies []*tally) (*Comparison, error) {
	var runs []string
	for _, t := range tallies {
		runs = append(runs, t.Run.Run)
	}
	if len(tallies) != 2 {
		return nil, fmt.Errorf("a comparison takes two runs, but the paths hold %s: %s; give two paths, or pick two with --runs", term.Plural(len(runs), "run"), some(runs))
	}
	for _, t := range tallies {
		if !t.judged() {
			return nil, fmt.Errorf("the run %s has no attempt that is known to be solved or wrong, so there is nothing to compare", t.Run.Run)
		}
	}
	a, b := tallies[0].tasks, tallies[1].tasks
	c := &Comparison{
		A: runs[0], B: runs[1],
		Both: []string{}, OnlyA: []string{}, OnlyB: []string{}, Neither: []string{}, Unjudged: []string{}, Unpaired: []string{},
	}
	all := maps.Clone(a)
	maps.Copy(all, b)
	for _, name := range slices.SortedFunc(maps.Keys(all), order.Natural) {
		x, y := a[name], b[name]
		list := &c.Neither
		switch {
		case x == nil || y == nil:
			list = &c.Unpaired
		case x.solved > 0 && y.solved > 0:
			list = &c.Both
		case x.solved > 0:
			list = &c.OnlyA
		case y.solved > 0:
			list = &c.OnlyB
		}
		*list = append(*list, name)
		if (list == &c.OnlyA || list == &c.OnlyB) && x.judged != y.judged {
			c.Unjudged = append(c.Unjudged, name)
		}
	}
	if c.Tasks = len(all) - len(c.Unpaired); c.Tasks == 0 {
		return nil, fmt.Errorf("the runs %s and %s have no task in common; if their names have different prefixes, give the catalog with --tasks", c.A, c.B)
	}
	c.Difference, c.P = share(len(c.OnlyA)-len(c.OnlyB), c.Tasks), signTest(len(c.OnlyA), len(c.OnlyB))
	return c, nil
}
