// Package initialize writes a first config: for the user's rollouts, or for the example corpus.
package initialize

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/input"
	"github.com/rollsift/rollsift/internal/input/calllog"
	"github.com/rollsift/rollsift/internal/input/formats"
	"github.com/rollsift/rollsift/internal/input/unread"
	"github.com/rollsift/rollsift/internal/storage"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// A Draft is a config for some rollouts, with what its user must be told.
type Draft struct {
	// Found has a line for each path.
	Found []string
	// Warnings name every guess that was made, and all that would make a build keep nothing.
	Warnings []string

	entries []*entry
	// keys is solved.keys.
	keys       []string
	finalTools []string
}

// An entry is one of the config's rollouts.
type entry struct {
	path string
	*sample
	// fields say where the conversation is, in records of no known format.
	fields         input.Fields
	rewardField    string
	assumeSolved   bool
	graded, solved int
}

// Look samples the rollouts at paths and decides how a build should grade them.
func Look(ctx context.Context, fetcher *storage.Fetcher, paths []string) (*Draft, error) {
	d := &Draft{keys: rollout.DefaultScoreKeys()}
	for _, path := range paths {
		local, err := input.Fetch(ctx, fetcher, path, formats.All())
		if err != nil {
			return nil, err
		}
		in := input.Only(input.Input{Path: local.Path}, local.Files)
		s, err := takeSample(ctx, in)
		if err != nil {
			return nil, err
		}
		e := &entry{path: path, sample: s}
		if len(s.rollouts) == 0 {
			if e, err = d.sampleUnknown(ctx, path, in, s); err != nil {
				return nil, err
			}
		}
		d.entries = append(d.entries, e)
	}
	d.chooseKeys()
	for _, e := range d.entries {
		d.chooseField(e)
	}
	anyGraded := slices.ContainsFunc(d.entries, func(e *entry) bool { return e.graded > 0 })
	for _, e := range d.entries {
		d.chooseFinalTools(e, !anyGraded)
		d.advise(e, anyGraded)
		d.adviseOnMessages(e)
		d.suggestNames(e)
		d.Found = append(d.Found, e.path+": "+e.describe())
	}
	return d, nil
}

func (d *Draft) warnf(format string, args ...any) {
	d.Warnings = append(d.Warnings, fmt.Sprintf(format, args...))
}

// likeliest returns the name that best stands for "solved", and the others.
func likeliest(counts map[string]int) (best string, others []string) {
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(rank(a)-rank(b), counts[b]-counts[a], cmp.Compare(a, b))
	})
	if len(names) == 0 {
		return "", nil
	}
	return names[0], names[1:min(len(names), 6)]
}

// chooseKeys adds a grader's own name for its score. A name that also stands beside
// a known score is a side measure, such as efficiency, and says nothing about solving.
func (d *Draft) chooseKeys() {
	for _, e := range d.entries {
		side, unread := map[string]bool{}, map[string]int{}
		for _, other := range d.entries {
			for i := range other.rollouts {
				_, graded, _ := other.rollouts[i].score(d.keys)
				for _, reward := range other.rollouts[i].scores.Rewards {
					if key := "rewards." + reward.Name; graded {
						side[key] = true
					} else if other == e {
						unread[key]++
					}
				}
			}
		}
		maps.DeleteFunc(unread, func(key string, _ int) bool { return side[key] })
		if key, others := likeliest(unread); key != "" {
			d.keys = append(d.keys, key)
			d.warnf("%s: the grader names its score %s, so solved.keys lists it; check that 1 there means solved%s", e.path, key, alternatives(others))
		}
	}
}

func alternatives(others []string) string {
	if len(others) == 0 {
		return ""
	}
	return " (also found: " + strings.Join(others, ", ") + ")"
}

// chooseField finds the reward of an input in which the format sees none, and counts the verdicts.
func (d *Draft) chooseField(e *entry) {
	fields := map[string]int{}
	for i := range e.rollouts {
		for path := range e.rollouts[i].fields {
			fields[path]++
		}
	}
	e.count(d.keys)
	field, _ := likeliest(fields)
	if field == "" {
		return
	}
	if e.graded > 0 { // fields.reward would replace the rewards that were found.
		d.warnf("%s: %s with no reward may have one at %s; give such files an entry of their own, with fields.reward", e.path, term.Plural(fields[field], "rollout"), field)
		return
	}
	common := maps.Clone(fields)
	maps.DeleteFunc(common, func(_ string, n int) bool { return 2*n <= len(e.rollouts) })
	if len(common) == 0 {
		d.warnf("%s: %s could be a reward, but only %s of %s have it; if it is one, set fields.reward, and the others are ungraded",
			e.path, field, term.Count(fields[field]), term.Plural(len(e.rollouts), "rollout"))
		return
	}
	field, others := likeliest(common)
	e.rewardField = field
	for i := range e.rollouts {
		if score, found := e.rollouts[i].fields[field]; found {
			e.rollouts[i].scores.Reward = &score
		}
	}
	e.count(d.keys)
	d.warnf("%s: no reward is in its usual place, so fields.reward reads %s; check that 1 or true there means solved%s", e.path, field, alternatives(others))
}

func (e *entry) count(keys []string) {
	e.graded, e.solved = 0, 0
	for i := range e.rollouts {
		_, graded, solved := e.rollouts[i].score(keys)
		if graded {
			e.graded++
		}
		if solved {
			e.solved++
		}
	}
}

// advise assumes rollouts solved only where the build would otherwise have nothing to go by.
func (d *Draft) advise(e *entry, anyGraded bool) {
	var scores []float64
	faults, usable := map[string]bool{}, false
	e.assumeSolved = !anyGraded
	for i := range e.rollouts {
		f := &e.rollouts[i]
		score, graded, solved := f.score(d.keys)
		if graded {
			scores = append(scores, score)
		}
		if solved || e.assumeSolved {
			if f.fault == rollout.CutShort && slices.Contains(d.finalTools, f.lastCall) {
				f.fault = ""
			}
			faults[f.fault], usable = true, usable || f.fault == ""
		}
	}
	if e.personal {
		d.warnf("%s: an agent's own logs hold personal data, so the config turns on secrets.home_folders and secrets.emails; "+
			"names and private code are not detected, so read the rows before you share them", e.path)
	}
	switch {
	case e.assumeSolved && e.personal:
		d.warnf("%s: THESE LOGS HOLD NO GRADE, so the config sets assume_solved: every session counts as solved, failures included. "+
			"To grade them, replace it with fields: {task_name: session_id} and a table of session ids and rewards in rewards", e.path)
	case e.assumeSolved:
		d.warnf("%s: NO REWARD WAS FOUND, so the config sets assume_solved: every rollout counts as solved, failures included. "+
			"If some are failures, replace it with fields.reward or a table in rewards", e.path)
	case e.graded == 0:
		d.warnf("%s: no reward was found, so a build keeps none of its rollouts; set fields.reward, rewards or assume_solved on its entry", e.path)
	case e.solved == 0:
		d.warnf("%s: no score reaches 1 (the highest seen is %v), so a build may keep none of its rollouts; if less counts as solved, lower solved.min", e.path, slices.Max(scores))
	case slices.Max(scores) > 1:
		d.warnf("%s: scores go up to %v, and any of 1 or more counts as solved; raise solved.min if that is too lenient", e.path, slices.Max(scores))
	}
	if len(faults) > 0 && !usable {
		d.warnf("%s: every solved rollout that was seen would be dropped (%s), so a build may keep none of its rollouts", e.path, strings.Join(slices.Sorted(maps.Keys(faults)), ", "))
	}
	if e.unreadable > 0 {
		d.warnf("%s: %s could not be read, such as in %s", e.path, term.Plural(e.unreadable, "record"), e.cause)
	}
}

// adviseOnMessages warns of conversations that a first build would drop, or read otherwise than their user expects.
func (d *Draft) adviseOnMessages(e *entry) {
	untrained := 0
	for i := range e.rollouts {
		if _, _, solved := e.rollouts[i].score(d.keys); e.rollouts[i].untrained && e.rollouts[i].fault == "" && (solved || e.assumeSolved) {
			untrained++
		}
	}
	if e.hasUnloggedReplies() {
		d.warnf("%s: %s", e.path, calllog.HistoryAdvice)
	}
	if untrained > 0 {
		d.warnf("%s: a build would drop %s as needs_labels, for a reply that must take no loss; name the student's tokenizer in tokenize.tokenizer to prevent that",
			e.path, term.Plural(untrained, "solved rollout"))
	}
	if slices.ContainsFunc(e.rollouts, func(f facts) bool { return f.rendered }) {
		d.warnf("%s: the prompts seem to be rendered conversations, whose role names would stay in the text of one user message; split them into messages first", e.path)
	}
}

func (e *entry) hasUnloggedReplies() bool {
	return slices.ContainsFunc(e.rollouts, func(f facts) bool { return f.unlogged })
}

// suggestNames sets nothing, since an id often names the conversation and not the task.
func (d *Draft) suggestNames(e *entry) {
	counts := map[string]int{}
	for i := range e.rollouts {
		for _, path := range e.rollouts[i].nameFields {
			counts[path]++
		}
	}
	if field, others := likeliest(counts); field != "" {
		d.warnf("%s: found no task name in %s, so no list of held-out names can match; if %s names the task%s, set fields.task_name to it",
			e.path, term.Plural(counts[field], "rollout"), field, alternatives(others))
	}
}

// describeUnread leaves out the field that the config is about to read.
func (e *entry) describeUnread() string {
	counts := slices.DeleteFunc(e.unread.Counts(), func(c unread.Count) bool { return c.Path() == e.rewardField })
	if len(counts) == 0 {
		return ""
	}
	fields := input.DescribeUnread(counts)
	if strings.Contains(fields, "*") {
		fields += ". A * stands for keys that are too many to list, or that may be data"
	}
	return " Fields not read: " + fields + "."
}

func (e *entry) describe() string {
	formats := map[string]bool{}
	for i := range e.rollouts {
		formats[e.rollouts[i].format] = true
	}
	seen := term.Plural(len(e.rollouts), "rollout")
	if e.partial {
		seen = "a sample of " + seen
	}
	return fmt.Sprintf("%s, %s in %s. Of %s: %s solved, %s unsolved, %s with no reward.",
		strings.Replace(strings.Join(slices.Sorted(maps.Keys(formats)), " and "), " and ", ", ", max(len(formats)-2, 0)), term.Plural(e.files, "file"), term.Plural(e.runs, "run"),
		seen, term.Count(e.solved), term.Count(e.graded-e.solved), term.Count(len(e.rollouts)-e.graded)) + e.describeUnread()
}
