package filters

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// changeCounts are a stage's changes to one rollout, by kind.
type changeCounts map[string]int

func (c changeCounts) record(r *rollout.Rollout) {
	for _, kind := range slices.Sorted(maps.Keys(c)) {
		if c[kind] > 0 {
			r.Repair(fmt.Sprintf("%s: %d", kind, c[kind]))
		}
	}
}

func compilePatterns(option string, patterns ...string) (compiled []*regexp.Regexp, err error) {
	for _, text := range patterns {
		pattern, err := regexp.Compile(text)
		if err != nil {
			return nil, &pipeline.OptionError{Option: option, Cause: err}
		}
		if at := pattern.FindStringIndex("\x00"); at != nil && at[1] == at[0] {
			return nil, pipeline.OptionErrorf(option, "%q can match an empty string, so it would match every text; look for a stray | or *", text)
		}
		compiled = append(compiled, pattern)
	}
	return compiled, nil
}
