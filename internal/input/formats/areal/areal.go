// Package areal reads AReaL's trajectory dumps and Arena's result shards.
package areal

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/internal/input/format"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

const (
	arealName       = "areal"
	arealEvalFolder = "eval-rollout"
)

// Formats returns the dumps, and then the shards. A shard is read only for the attempts that no dump holds.
func Formats() []format.Format {
	const summary = "AReaL trajectory dumps, joined to Arena's result shards."
	return []format.Format{
		format.With(format.Traits{Fields: rowFields, Survey: surveyAreal, Join: linkArena}, format.Format{
			Name: arealName, Summary: summary, Group: groupAreal, Parse: parseAreal,
			Detect: func(_ *format.File, rec *format.Record) bool { return isArealRow(rec) },
		}),
		format.With(format.Traits{Fields: resultFields}, format.Format{
			Name: arealName, Summary: summary, Parse: parseArenaResult,
			Detect: func(f *format.File, rec *format.Record) bool {
				return format.ScopeOf(&f.Input).Attempts && isArenaResult(rec)
			},
		}),
	}
}

func isArealRow(rec *format.Record) bool {
	return rec.Has("prompt", "completion") && (rec.Has("seqlen") || rec.Has("sample_idx", "task_id"))
}

// arealFact reads a field that newer writers copy up from the metadata.
func arealFact(row *format.Record, key string) string {
	return cmp.Or(format.Top(row).Get(key).Text(), format.Top(row).Get("metadata", key).Text())
}

// An arealGroup is the attempts at one prompt.
type arealGroup struct {
	id string
	// task is the name of any of its episodes that has one, or else a hash of the prompt.
	task string
	// centred is true if a reward is below zero, as normalising within a group makes some.
	centred bool
}

// arealGrouper tells where a file's groups begin: a restarted run appends to it.
type arealGrouper struct {
	path, counter string
	sample        int64
	seen          map[string]int
}

// next returns the id of the group that the row opens, or "" if it opens none.
func (g *arealGrouper) next(row *format.Record) string {
	counter := format.Top(row).Get("task_id").Text()
	sample, numbered := format.Top(row).Get("sample_idx").Int()
	opens := g.seen == nil || counter != g.counter || (numbered && sample <= g.sample)
	g.counter, g.sample = counter, sample
	if !opens {
		return ""
	}
	if g.seen == nil {
		g.seen = map[string]int{}
	}
	id := counter
	if arealRun(g.path) != "" {
		version := filepath.Dir(g.path)
		id = filepath.Base(filepath.Dir(version)) + "/" + filepath.Base(version) + "/" + counter
	}
	if g.seen[counter]++; g.seen[counter] > 1 {
		id += fmt.Sprintf("#%d", g.seen[counter])
	}
	return id
}

// A place is what Group found out about a row.
type place struct {
	group *arealGroup
	// guess is the row's episode, if the row names no session.
	guess *episode
}

func groupAreal(f *format.File, records []*format.Record) [][]*format.Record {
	var episodes, groups [][]*format.Record
	var ids []string
	grouper := arealGrouper{path: f.Path}
	for _, rec := range records {
		if !isArealRow(rec) {
			episodes = append(episodes, []*format.Record{rec})
			continue
		}
		if id := grouper.next(rec); id != "" || groups == nil {
			groups, ids = append(groups, nil), append(ids, id)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], rec)
	}
	for i, records := range groups {
		episodes = append(episodes, episodesOf(f, &arealGroup{id: ids[i]}, records)...)
	}
	return episodes
}

// episodesOf splits a group's rows, and fills in the group.
func episodesOf(f *format.File, group *arealGroup, records []*format.Record) [][]*format.Record {
	var episodes [][]*format.Record
	var unplaced []*row
	results, _ := resultsOf(f) // Parse reports an error
	sessions := map[string]int{}
	next := int64(0)
	for _, rec := range records {
		format.Remember(rec, place{group: group})
		group.task = cmp.Or(group.task, results.of(rec).task)
		if reward := format.Top(rec).Get("reward").Score(); reward != nil && *reward < 0 {
			group.centred = true
		}
		sample, _ := format.Top(rec).Get("sample_idx").Int()
		if session := cmp.Or(arealFact(rec, "session_id"), arealFact(rec, "arena_task_id")); session == "" {
			r := readRow(rec, format.Cache(f))
			r.afterGap, unplaced = sample > next, append(unplaced, r)
		} else if i, known := sessions[session]; known {
			episodes[i] = append(episodes[i], rec)
		} else {
			sessions[session], episodes = len(episodes), append(episodes, []*format.Record{rec})
		}
		next = sample + 1
	}
	if group.task == "" {
		rows := unplaced
		if len(episodes) > 0 {
			rows = readRows(episodes[0], format.Cache(f))
		}
		group.task = format.PromptName([]byte(format.Top(taskRow(rows).Record).Get("prompt").Text()))
	}
	if len(unplaced) == 0 {
		return episodes
	}
	for _, guess := range guessEpisodes(unplaced, max(f.Input.GroupSize-len(episodes), 0)) {
		var members []*format.Record
		for _, r := range guess.rows {
			format.Remember(r.Record, place{group, guess})
			members = append(members, r.Record)
		}
		episodes = append(episodes, members)
	}
	return episodes
}

func parseAreal(f *format.File, rec *format.Record) (*rollout.Rollout, error) {
	at, isRow := format.Recall(rec).(place)
	group := at.group
	if !isRow {
		return nil, errors.New("the record is not a row of an AReaL dump: it needs prompt, completion and seqlen")
	}
	results, err := resultsOf(f)
	if err != nil {
		return nil, err
	}
	last := rec.Group[len(rec.Group)-1]
	result := results.of(last)
	r := result.rollout()
	r.TaskName, r.Attempt.Group = cmp.Or(result.task, group.task), group.id
	r.Evaluation = isArealEvaluation(f.Path)
	r.Attempt.TaskType = arealFact(last, "arena_task_type")
	if !result.joined && arealFact(last, "arena_task_id") != "" {
		r.Warn(format.NoTrainerResult)
	}
	if at.guess != nil && len(rec.Group) > 1 {
		r.Warn("episode_guessed")
	}
	if at.guess != nil && at.guess.doubt != "" {
		format.AddFault(r, rollout.CaptureFault, "the dump has no session ids, and %s; set group_size on the input so that episodes can be told apart", at.guess.doubt)
	}
	if f.Damaged {
		r.Warn("dump_has_damaged_line")
	}

	switch original := format.Top(last).Get("original_reward"); {
	case !original.IsNull():
		r.Reward = narrowed(original.Score())
	case group.centred && result.trainingScore != nil:
		r.Reward = new(*result.trainingScore)
	default:
		if r.Reward = narrowed(format.Top(last).Get("reward").Score()); group.centred {
			r.Warn("reward_may_be_normalized")
		}
	}

	switch {
	case result.status == "" || result.succeeded():
	case result.mayBeTheModel():
		format.NoteCut(r, "the harness ended with "+result.verdict())
	default:
		format.AddFault(r, rollout.InfraError, "the episode ended with %s", result.verdict())
	}
	r.Attempt.Turns = new(generatedSpans(format.Top(last).Get("segments")))
	if at.guess != nil && at.guess.latest != nil { // a side call can come after the agent's last
		last = at.guess.latest.Record
	}
	if completion := format.Top(last).Get("completion").Text(); strings.HasPrefix(string(format.Top(last).Get("prompt")), `"`+chatMLStart) {
		r.Attempt.Unfinished = r.Attempt.Unfinished || chatMLUnfinished(completion)
	}
	format.DecodeLater(r, func() ([]*rollout.Conversation, error) {
		if at.guess != nil {
			return arealConversations(r, at.guess.rows)
		}
		return arealConversations(r, readRows(rec.Group, format.Cache(f)))
	})
	return r, nil
}

func isArealEvaluation(path string) bool {
	resolved, _ := filepath.EvalSymlinks(path)
	return slices.Contains(strings.Split(filepath.ToSlash(path+"/"+resolved), "/"), arealEvalFolder)
}

// narrowed undoes the widening from float32, by which 0.7 falls short of a threshold of 0.7.
func narrowed(score *float64) *float64 {
	if score == nil || float64(float32(*score)) != *score {
		return score
	}
	short, _ := strconv.ParseFloat(strconv.FormatFloat(*score, 'g', -1, 32), 64)
	return &short
}

func generatedSpans(segments jsonval.Value) int {
	n := 0
	for segment := range segments.Elements() {
		if segment.Get("role").Is("gen") {
			n++
		}
	}
	return max(n, 1)
}
