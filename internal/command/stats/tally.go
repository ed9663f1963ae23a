package stats

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/base/wilson"
	"github.com/rollsift/rollsift/internal/input/catalog"
	"github.com/rollsift/rollsift/internal/input/format"
)

// A tally gathers one run. What it holds does not depend on the order of the attempts.
type tally struct {
	Run
	first place

	tasks  map[string]*taskTally
	groups map[groupKey]*groupTally
	// planned has the runs whose files list every planned attempt.
	planned  map[string]bool
	episodes episodeTally
	sampling samplingTally
	endings  map[string]int
	formats  map[string]bool
	// warnings counts the kinds that warningNotes has, and otherScores the named scores of ungraded attempts.
	warnings, otherScores          map[string]int
	partial, assumed, uncatalogued int
	// sharingReward counts the tasks of which a rewards file graded several attempts.
	sharingReward int

	unlistedName    string
	unreadableAt    place
	unreadableCause string
}

type taskTally struct {
	attempts, solved int
	// usable counts the solved attempts that a build kept or could have chosen.
	usable int
	// passed counts the graded attempts that are solved.
	graded, passed, rows int
	judged               bool
	// fromFile counts the attempts that a rewards file graded.
	fromFile int
	datasets []string
}

func newTally(name string, first place) *tally {
	return &tally{
		Run: Run{Run: name, Notes: []string{}}, first: first,
		tasks: map[string]*taskTally{}, groups: map[groupKey]*groupTally{}, planned: map[string]bool{},
		episodes: newEpisodeTally(), sampling: samplingTally{},
		endings: map[string]int{}, formats: map[string]bool{}, warnings: map[string]int{}, otherScores: map[string]int{},
	}
}

// entry returns the value at key, adding an empty one if need be.
func entry[K comparable, V any](m map[K]*V, key K) *V {
	value := m[key]
	if value == nil {
		value = new(V)
		m[key] = value
	}
	return value
}

func (t *tally) addUnreadable(a attempt, cause error) {
	if t.Unreadable++; t.Unreadable == 1 || a.place.before(t.unreadableAt) {
		t.unreadableAt, t.unreadableCause = a.place, fmt.Sprintf("%s: %v", path.Clean(a.Source), cause)
	}
}

func (t *tally) add(a attempt, s *scope, samplingDefaults map[string]string) {
	if t.trainer = cmp.Or(t.trainer, a.Attempt.Trainer); a.Format != "" {
		t.formats[a.Format] = true
	}
	name, catalogued := catalog.Resolve(s.catalog, a.TaskName)
	if s.listed != nil && (!catalogued || !s.isListed[name]) {
		t.Unlisted, t.unlistedName = t.Unlisted+1, max(t.unlistedName, a.TaskName)
		return
	}
	if s.catalog != nil && !catalogued {
		t.uncatalogued++
	}
	t.Evaluation = a.Evaluation && (t.Evaluation || t.Attempts.Total == 0)
	task := entry(t.tasks, name)
	task.judged = a.countIn(&t.Attempts) || task.judged
	if task.attempts++; a.solved {
		if task.solved++; !a.unusable {
			task.usable++
		}
	}
	if task.rows += a.rows; a.graded {
		if task.graded++; a.solved {
			task.passed++
		}
	}
	if a.graded && a.hasRewardsFile {
		if task.fromFile++; task.fromFile == 2 {
			t.sharingReward++
		}
	}
	if s.splitting {
		task.datasets = withDatasets(task.datasets, a.BackingDatasets)
	}
	entry(t.groups, groupKey{a.run(), name, a.Attempt.Group}).add(a)
	t.episodes.add(a)
	if a.Attempt.Lost {
		t.Lost++
	} else {
		t.Rollouts++
		t.sampling.add(a, samplingDefaults)
	}
	if ending := a.ending(); ending != "" {
		t.endings[ending]++
	}
	t.addCaveats(a)
}

func (t *tally) addCaveats(a attempt) {
	switch {
	case a.solved && !a.graded:
		t.assumed++
	case a.graded && !a.solved && a.score > 0:
		t.partial++
	case !a.graded && !a.Attempt.Lost:
		for _, reward := range a.Rewards {
			t.otherScores[clip("rewards."+reward.Name)]++
		}
	}
	for _, warning := range a.Warnings {
		if kind, _, _ := strings.Cut(warning, ": "); warningNotes[kind] != "" {
			t.warnings[kind]++
		}
	}
}

// joinSpellings counts the spellings of a task as one task, under the same name in every run.
func joinSpellings(tallies []*tally, s *scope) {
	var names []string
	for _, t := range tallies {
		names = slices.AppendSeq(slices.Grow(names, len(t.tasks)), maps.Keys(t.tasks))
	}
	renamed := catalog.OneNameOf(s.catalog, names)
	if len(renamed) == 0 {
		return
	}
	for _, t := range tallies {
		for name, task := range t.tasks {
			if one := renamed.Task(name); one != name {
				delete(t.tasks, name)
				entry(t.tasks, one).join(task)
			}
		}
		for key, group := range t.groups {
			if one := renamed.Task(key.task); one != key.task {
				delete(t.groups, key)
				entry(t.groups, groupKey{key.run, one, key.group}).join(group)
			}
		}
	}
}

func (t *taskTally) join(other *taskTally) {
	t.attempts, t.solved, t.fromFile = t.attempts+other.attempts, t.solved+other.solved, t.fromFile+other.fromFile
	t.graded, t.passed, t.rows = t.graded+other.graded, t.passed+other.passed, t.rows+other.rows
	t.usable += other.usable
	t.judged, t.datasets = t.judged || other.judged, withDatasets(t.datasets, other.datasets)
}

// judged reports whether any attempt says something about the model. If none does, there is no rate.
func (t *tally) judged() bool { return t.Attempts.Solved+t.Attempts.Wrong > 0 }

func (t *tally) finish(s *scope) *Run {
	t.TasksRun = len(t.tasks)
	for _, task := range s.listed {
		entry(t.tasks, task.Name)
	}
	t.finishScores(s)
	t.Formats = append([]string{}, slices.Sorted(maps.Keys(t.formats))...)
	t.Endings = commonest(t.endings)
	t.Turns, t.Rewards, t.Harness = t.episodes.finish()
	t.Sampling = t.sampling.finish(t.Rollouts)
	t.noteCaveats()
	if t.Attempts.Total > t.Attempts.Ungraded {
		t.finishGroups()
	}
	t.Metrics = metrics(&t.Run)
	return &t.Run
}

func (t *tally) finishScores(s *scope) {
	var exposure Exposure
	var shares mean
	for name, task := range t.tasks {
		scores := []*Score{&t.Score}
		if task.judged {
			scores = append(scores, &t.Judged)
		}
		if s.splitting {
			scores, t.Exposure = append(scores, s.side(&exposure, name, task.datasets)), &exposure
		}
		for _, score := range scores {
			score.Tasks, score.Solved = score.Tasks+1, score.Solved+min(task.solved, 1)
		}
		shares.add(float64(task.solved) / float64(max(task.attempts, 1)))
	}
	if !t.judged() {
		return
	}
	t.AttemptRate = &shares.finish().Avg
	for _, score := range []*Score{&t.Score, &t.Judged, &exposure.Seen, &exposure.Unseen, &exposure.Unknown} {
		if score.Tasks > 0 {
			score.Rate, score.Interval = new(share(score.Solved, score.Tasks)), new(wilson.Interval(score.Solved, score.Tasks))
		}
	}
}

// warningNotes are the readers' warnings that bear on the figures.
var warningNotes = map[string]string{
	format.NoTrainerResult:     "with no result from the trainer; give the folder of result shards too",
	"episode_guessed":          "whose rows were joined by their prompts, since they have no session id",
	"reward_may_be_normalized": "whose reward may be a normalized score and not the outcome",
	"no_task_name_field":       "without the field that should name the task",
	"no_reward_field":          "without the field that should hold the reward",
	"not_in_rewards":           "of tasks that the rewards file does not list",
}

const notAttempted = "with no attempt counted as unsolved"

// notef adds a note about n things, if there are any.
func (t *tally) notef(n int, noun, format string, args ...any) {
	if n > 0 {
		t.Notes = append(t.Notes, term.Plural(n, noun)+" "+fmt.Sprintf(format, args...))
	}
}

func (t *tally) noteCaveats() {
	t.notef(t.Unreadable, "record", "left out as unreadable, the first in %s", t.unreadableCause)
	if t.Attempts.Total > 0 && !t.judged() {
		t.Notes = append(t.Notes, "no attempt is known to be solved or wrong, so there is no rate")
	}
	if len(t.otherScores) > 0 {
		t.Notes = append(t.Notes, "ungraded rollouts have scores under "+some(slices.Sorted(maps.Keys(t.otherScores)))+"; name one with --score-keys")
	}
	t.notef(t.assumed, "rollout", "with no reward counted as solved, by assume_solved")
	t.notef(t.sharingReward, "task", "with several attempts graded by a rewards file, which has one reward for all of them")
	t.notef(t.Attempts.SolvedMasked, "solved rollout", "that a build would drop: masked, or hit by an infrastructure failure")
	if t.trainer != nil {
		t.notef(t.partial, "attempt", "with partial credit counted as unsolved; %s counts any reward above 0, as --above 0 does", t.trainer.Name)
	} else {
		t.notef(t.partial, "attempt", "with partial credit counted as unsolved; see --min and --above")
	}
	t.notef(len(t.tasks)-t.TasksRun, "listed task", notAttempted)
	t.notef(t.Unlisted, "attempt", "left out, for tasks that are not listed")
	t.notef(t.uncatalogued, "attempt", "at tasks that the catalog does not have")
	for _, kind := range slices.Sorted(maps.Keys(t.warnings)) {
		t.notef(t.warnings[kind], "rollout", "%s", warningNotes[kind])
	}
}

// byCount returns the keys, the commonest first.
func byCount(counts map[string]int) []string {
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
}

// commonest keeps the ten commonest labels, and adds up the rest as OTHER.
func commonest(counts map[string]int) map[string]int {
	const most = 10
	kept := map[string]int{}
	for i, label := range byCount(counts) {
		if i < most {
			kept[label] += counts[label]
		} else {
			kept[other] += counts[label]
		}
	}
	return kept
}

func countsText(counts map[string]int) string {
	var parts []string
	for _, label := range byCount(counts) {
		parts = append(parts, fmt.Sprintf("%s (%s)", label, term.Count(counts[label])))
	}
	return strings.Join(parts, ", ")
}
