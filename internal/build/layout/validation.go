package layout

import (
	"errors"
	"math"

	"github.com/rollsift/rollsift/internal/base/linked"
	"github.com/rollsift/rollsift/internal/base/order"
	"github.com/rollsift/rollsift/internal/input/catalog"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

// splitOffValidation moves whole groups of connected rollouts, as many as fit, out of training.
func splitOffValidation(rollouts []Rollout, o Options) (train, validation []Rollout, err error) {
	if o.Validation == 0 {
		return rollouts, nil, nil
	}
	groupOf, groups := connect(rollouts, o)
	if len(groups) < 2 {
		return nil, nil, errors.New("output.validation: all rows are linked by shared tasks or backing datasets, so any validation split would leak into training; remove the option")
	}
	total := 0
	for _, g := range groups {
		total += g.rows
	}
	wanted := int(o.Validation)
	if o.Validation < 1 {
		wanted = max(1, int(math.Round(o.Validation*float64(total))))
	}
	if wanted >= total {
		return nil, nil, errors.New("output.validation would leave no rows to train on; ask for fewer")
	}
	held, rows, smallest := make([]bool, len(groups)), 0, -1
	for _, i := range order.Seeded(o.Seed, len(groups), func(i int) string { return groups[i].name }) {
		if rows+groups[i].rows <= wanted {
			held[i], rows = true, rows+groups[i].rows
		}
		if smallest < 0 || groups[i].rows < groups[smallest].rows {
			smallest = i
		}
	}
	if rows == 0 {
		held[smallest], rows = true, groups[smallest].rows
	}
	if rows != wanted {
		o.Warnf("the validation split has %d rows, not %d, since rows that share a task or a backing dataset stay together", rows, wanted)
	}
	for i, r := range rollouts {
		if held[groupOf[i]] {
			validation = append(validation, r)
		} else {
			train = append(train, r)
		}
	}
	return train, validation, nil
}

type group struct {
	// name is the lowest task name in the group, which does not depend on the order of the input.
	name string
	rows int
}

// Inseparable numbers the rollouts so that those which must be on one side of a validation split
// get the same number: they may be of one task, or they share data. splits may be nil.
func Inseparable(rollouts []Rollout, splits *tasks.Splits, canonical func(dataset string) string) (groupOf []int, count int) {
	names := make([]string, len(rollouts))
	// Two runs' task 4 may be one task, unless their backing datasets tell them apart.
	doubtful := map[string]bool{}
	for i, r := range rollouts {
		names[i] = r.Task
		if id, ok := catalog.IDInRun(r.Task, r.Run); ok && len(r.BackingDatasets) == 0 {
			doubtful[id] = true
		}
	}
	links := catalog.Links(splits, names)
	return linked.Groups(len(rollouts), func(i int) (keys []string) {
		r := rollouts[i]
		for _, link := range links[r.Task] {
			keys = append(keys, "task "+link)
		}
		if id, ok := catalog.IDInRun(r.Task, r.Run); ok && doubtful[id] {
			keys = append(keys, "id "+id)
		}
		for _, dataset := range r.BackingDatasets {
			keys = append(keys, "dataset "+canonical(dataset))
		}
		return keys
	})
}

func connect(rollouts []Rollout, o Options) (groupOf []int, groups []group) {
	groupOf, count := Inseparable(rollouts, o.Splits, o.Canonical)
	groups = make([]group, count)
	for i, r := range rollouts {
		g := &groups[groupOf[i]]
		if g.rows == 0 || r.Task < g.name {
			g.name = r.Task
		}
		g.rows += len(r.Rows)
	}
	return groupOf, groups
}
