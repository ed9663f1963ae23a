package filters

import (
	"slices"

	"github.com/rollsift/rollsift/pipeline"
)

// Each limit takes the candidates in the order that they are wanted, and returns those that are left.

func (s *selector) capPerBackingDataset(wanted []*pipeline.Candidate) []*pipeline.Candidate {
	rows := map[string]int{}
	return slices.DeleteFunc(wanted, func(c *pipeline.Candidate) bool {
		for _, name := range c.BackingDatasets {
			if rows[name]+c.Rows > s.PerBackingDataset {
				c.Drop = pipeline.Dropf(surplus, "per_backing_dataset is %d, and these rows would take %s past that", s.PerBackingDataset, name)
				return true
			}
		}
		for _, name := range c.BackingDatasets {
			rows[name] += c.Rows
		}
		return false
	})
}

func rowsOf(c *pipeline.Candidate) int64   { return int64(c.Rows) }
func tokensOf(c *pipeline.Candidate) int64 { return c.Tokens }

// takeUpTo stops at the first rollout that does not fit, which makes smaller sets nest in
// larger ones. Going on would fill the rest with whichever rollouts are shortest.
func takeUpTo(wanted []*pipeline.Candidate, limit int64, size func(*pipeline.Candidate) int64, full *pipeline.Drop) []*pipeline.Candidate {
	var total int64
	return slices.DeleteFunc(wanted, func(c *pipeline.Candidate) bool {
		if total += size(c); total > limit {
			c.Drop = full
		}
		return c.Drop != nil
	})
}
