package stats

import (
	"cmp"
	"fmt"
)

// MaxGroupSize bounds a size that is stated, since each possible pass count gets a figure.
const MaxGroupSize = 1 << 12

type groupKey struct{ run, task, group string }

// A groupTally is the attempts that one run planned at one prompt.
type groupTally struct {
	attempts, solved int
	// stated is the size that the user or the files gave, and slots the least size that the attempts' positions in the group imply.
	stated, slots    int
	taskType, stream string
	ofTrainer        bool
}

func (g *groupTally) add(a attempt) {
	if g.attempts++; a.solved {
		g.solved++
	}
	if a.Attempt.GroupSize <= MaxGroupSize {
		g.stated = max(g.stated, a.Attempt.GroupSize)
	}
	g.taskType, g.stream = max(g.taskType, clip(a.Attempt.TaskType)), max(g.stream, a.Attempt.Stream)
	if a.Attempt.LeastGroupSize <= MaxGroupSize {
		g.slots = max(g.slots, a.Attempt.LeastGroupSize)
	}
	g.ofTrainer = g.ofTrainer || a.Attempt.Trainer != nil
}

func (g *groupTally) join(other *groupTally) {
	g.attempts, g.solved = g.attempts+other.attempts, g.solved+other.solved
	g.stated, g.slots, g.ofTrainer = max(g.stated, other.stated), max(g.slots, other.slots), g.ofTrainer || other.ofTrainer
	g.taskType, g.stream = max(g.taskType, other.taskType), max(g.stream, other.stream)
}

type qualityTally struct {
	passCounts        []int
	count, allCorrect int
	smallest          int
}

func (q *qualityTally) add(solved, k int) {
	for len(q.passCounts) <= k {
		q.passCounts = append(q.passCounts, 0)
	}
	q.passCounts[solved]++
	q.count, q.smallest = q.count+1, min(cmp.Or(q.smallest, k), k)
	if solved == k {
		q.allCorrect++
	}
}

func (q *qualityTally) finish() Quality {
	allWrong := q.passCounts[0]
	quality := Quality{
		Count: q.count, PassCounts: q.passCounts,
		PassAtK: share(q.count-allWrong, q.count), AllCorrect: share(q.allCorrect, q.count),
		AllWrong: share(allWrong, q.count), Mixed: share(q.count-allWrong-q.allCorrect, q.count),
	}
	if q.smallest == len(q.passCounts)-1 {
		quality.K = &q.smallest
	}
	return quality
}

func (t *tally) finishGroups() {
	// A trainer gives all groups of a run one size, so the largest is the best guess at it.
	largest := map[string]int{}
	for key, g := range t.groups {
		if g.ofTrainer {
			largest[key.run] = max(largest[key.run], g.attempts, g.slots)
		}
	}
	var overall qualityTally
	byType, byStream := map[string]*qualityTally{}, map[string]*qualityTally{}
	guessed, overfull := false, 0
	for key, g := range t.groups {
		k := max(g.attempts, g.stated)
		if g.stated == 0 && !t.planned[key.run] {
			k, guessed = max(k, largest[key.run]), true
		} else if g.stated > 0 && k > g.stated {
			overfull++
		}
		overall.add(g.solved, k)
		entry(byType, cmp.Or(g.taskType, unknownType)).add(g.solved, k)
		if g.stream != "" {
			entry(byStream, g.stream).add(g.solved, k)
		}
	}
	t.Groups = &Groups{SizeGuessed: guessed, Quality: overall.finish(), ByTaskType: finishEach(byType), ByStream: finishEach(byStream)}

	if guessed && (len(largest) > 0 || len(overall.passCounts) > 2) {
		t.Notes = append(t.Notes, "the group size is a guess from the attempts found; state it with --group-size")
	}
	t.notef(overfull, "group", "had more attempts than the stated size, so the size found was used")
	if len(largest) > 0 && len(byStream) == 0 {
		t.Notes = append(t.Notes, "without "+t.trainer.Results+", lost groups are not seen and the rates may be too high")
	}
}

func finishEach(tallies map[string]*qualityTally) map[string]Quality {
	qualities := map[string]Quality{}
	for name, q := range tallies {
		qualities[name] = q.finish()
	}
	return qualities
}

// metrics gives a run's figures the names that trainers log them under, for comparison with their dashboards.
func metrics(r *Run) map[string]*float64 {
	prefix, all := "rollout/", map[string]*float64{}
	if r.Evaluation {
		prefix = "eval-rollout/"
	}
	set := func(name string, value float64) { all[prefix+name] = &value }
	for _, name := range []string{numTurns + "/avg", "reward", "harness_success", "harness_error", "pass@k", "all_correct", "all_wrong"} {
		all[prefix+name] = nil
	}
	for name, d := range r.Turns {
		if d != nil {
			set(name+"/avg", d.Avg)
			set(name+"/min", float64(d.Min))
			set(name+"/max", float64(d.Max))
			set(name+"_count", float64(d.Count))
		}
	}
	for name, m := range r.Rewards {
		if m != nil {
			set(name, m.Avg)
		}
	}
	if h := r.Harness; h != nil {
		set("harness_success", h.Success)
		set("harness_error", h.Error)
		for code, rate := range h.Codes {
			set("harness_error/"+code, rate)
		}
	}
	if r.Groups != nil {
		r.Groups.eachMetric(set)
	}
	return all
}

func (g *Groups) eachMetric(set func(name string, value float64)) {
	under := func(prefix string, q Quality) {
		set(prefix+"pass@k", q.PassAtK)
		set(prefix+"all_correct", q.AllCorrect)
		set(prefix+"all_wrong", q.AllWrong)
		for j, n := range q.PassCounts {
			set(fmt.Sprintf("%sgroup_pass_count_%d_ratio", prefix, j), share(n, q.Count))
		}
	}
	under("", g.Quality)
	for j, n := range g.PassCounts {
		set(fmt.Sprintf("group_pass_%d", j), share(n, g.Count))
	}
	for name, q := range g.ByTaskType {
		set(name+"/pass@k", q.PassAtK)
		under("domain/"+name+"/", q)
	}
	for name, q := range g.ByStream {
		under("stream/"+name+"/", q)
	}
}
