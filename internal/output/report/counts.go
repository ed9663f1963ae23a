package report

import (
	"github.com/rollsift/rollsift/internal/build/spill"
	"github.com/rollsift/rollsift/internal/input/catalog"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

// Counts are taken while the ledger is written, so that the report need not read every rollout or row again.
type Counts struct {
	Lengths Lengths
	// Tokens counts the kept rows by their length, and Trained by the percentage that takes loss.
	Tokens    map[int64]int64
	Trained   [101]int64
	PassRates passRates

	byTask map[string]outcome
}

// expectedTasks bounds the room that is set aside, since many rollouts may be of few tasks.
const expectedTasks = 1 << 17

// NewCounts makes room for about so many rollouts.
func NewCounts(rollouts int) Counts {
	return Counts{Tokens: map[int64]int64{}, byTask: make(map[string]outcome, min(rollouts, expectedTasks))}
}

// Add counts a rollout whose ledger line is final. It keeps the task's name.
func (c *Counts) Add(entry *spill.Entry) {
	line := &entry.Line
	c.Lengths.add(line, entry.Rows)
	o := c.byTask[line.TaskName]
	if line.Reward != nil {
		if o.Graded++; entry.Solved {
			o.Solved++
		}
	}
	o.Rows += int64(line.Rows)
	c.byTask[line.TaskName] = o
	for _, row := range entry.Rows[:line.Rows] {
		c.Tokens[row.Tokens]++
		// A stage from another module can leave a mask with other values than 0 and 1.
		c.Trained[max(0, min(100*row.Trainable/max(row.Tokens, 1), 100))]++
	}
}

// Finish sums up the tasks and lets go of them.
func (c *Counts) Finish(splits *tasks.Splits) {
	delete(c.byTask, "") // Unreadable records are of no task.
	catalog.JoinSpellings(splits, c.byTask, outcome.plus)
	c.PassRates, c.byTask = sumUp(c.byTask), nil
}
