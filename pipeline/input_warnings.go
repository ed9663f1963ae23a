package pipeline

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/pipeline/dataset"
)

func (b *Build) reportUnreadable(t *tally) error {
	if len(t.unreadable) == 0 {
		return nil
	}
	lines := describeUnreadable(t.unreadable)
	total := t.funnel[0][unreadableReason]
	if b.options.Strict {
		return fmt.Errorf("%s unreadable; fix or remove them, or build without --strict:\n%s", term.Plural(total, "record"), strings.Join(lines, "\n"))
	}
	if more := total - int64(len(t.unreadable)); more > 0 {
		lines = append(lines, fmt.Sprintf("and %s more unreadable; the ledger names them all", term.Count(more)))
	}
	for _, line := range lines {
		b.warn(line)
	}
	return nil
}

// describeUnreadable gives one line to consecutive records of a file that have the same fault.
func describeUnreadable(records []dataset.LedgerLine) (lines []string) {
	for len(records) > 0 {
		first, n := records[0], 1
		for n < len(records) && records[n].Place() == first.Place() && records[n].Detail == first.Detail && records[n].Record == records[n-1].Record+1 {
			n++
		}
		if n == 1 {
			lines = append(lines, fmt.Sprintf("%s, is unreadable: %s", first.RecordPlace(), first.Detail))
		} else {
			lines = append(lines, fmt.Sprintf("%s, records %d to %d (from 0), are unreadable: %s", first.Place(), first.Record, records[n-1].Record, first.Detail))
		}
		records = records[n:]
	}
	return lines
}

// reportCrashes names the first record that each stage panicked on.
func (b *Build) reportCrashes(t *tally) error {
	if b.options.Strict && len(t.crashes) > 0 {
		return fmt.Errorf("a stage crashed; fix it, or build without --strict:\n%s", strings.Join(t.crashes, "\n"))
	}
	for _, crash := range t.crashes {
		b.warn(crash)
	}
	return nil
}

// reportIdleInputs keeps a mistyped entry from going unnoticed beside others that work.
func (b *Build) reportIdleInputs(t *tally) error {
	for i, input := range b.config.Rollouts {
		if t.yielded[i] > 0 || slices.Contains(b.plan.Listing.Joined, i) {
			continue
		}
		err := fmt.Errorf("%s gave no rollouts: its files are in no known format, were already read by an earlier rollouts entry, or are in an output folder", term.Path(input.Path))
		if b.options.Strict {
			return err
		}
		b.warn(err.Error())
	}
	return nil
}

// reportSharedRewards warns where a failed attempt could pass for solved, by the verdict on another.
func (b *Build) reportSharedRewards(t *tally) {
	repeated := map[string]int{}
	for graded, attempts := range t.graded {
		if attempts > 1 {
			repeated[graded.file]++
		}
	}
	for _, file := range slices.Sorted(maps.Keys(repeated)) {
		b.env.Warnf("%s gives one reward to all the attempts at %s, so a failed attempt may be kept; list each run separately under rollouts, with its own rewards file",
			term.Path(file), term.Plural(repeated[file], "task"))
	}
}
