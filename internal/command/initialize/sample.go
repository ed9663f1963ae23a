package initialize

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"regexp"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/input"
	"github.com/rollsift/rollsift/internal/input/calllog"
	"github.com/rollsift/rollsift/internal/input/format"
	"github.com/rollsift/rollsift/internal/input/formats"
	"github.com/rollsift/rollsift/internal/input/unread"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/rollout"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

// The bounds of the sample of one input.
const (
	mostPieces  = 128
	mostRecords = 100 // of each piece
	mostBytes   = 128 << 20
)

// A sample is what some of an input's files hold.
type sample struct {
	files, runs int
	// partial is true if some records were not read.
	partial  bool
	rollouts []facts
	// personal is true if some rollouts are logs of someone's own work.
	personal   bool
	unreadable int
	// keys and proposed describe the first record of no known format that fields could read, or else the first of all.
	keys     string
	proposed input.Fields
	// keyedAdvice is set if that record seems to map ids to records.
	keyedAdvice string
	// cause says why a record was unreadable or, failing that, why a file was passed over.
	cause  string
	unread unread.Tally
}

// facts are what the config depends on in one rollout.
type facts struct {
	// scores has the rewards and nothing else.
	scores rollout.Rollout
	format string
	// fields are the record's values that could be a reward, by path.
	fields map[string]float64
	// nameFields are the paths that could name the task of a rollout that has no name.
	nameFields []string
	// fault is a reason for which a build drops the rollout, whatever its score.
	fault  string
	backed bool
	// lastCall and earlierCalls are as endingOf gives them, for the agent's last conversation.
	lastCall     string
	earlierCalls []string
	// ofTrainer is true if a trainer made the attempt. Its evaluations are never training data.
	ofTrainer bool
	// untrained is true if the agent's last conversation has a reply that takes no loss, and unlogged if one stands only in a request.
	untrained, unlogged bool
	// rendered is true if a prompt is a whole conversation whose roles are bare words.
	rendered bool
}

func (f *facts) score(keys []string) (score float64, graded, solved bool) {
	return (&pipeline.Env{ScoreKeys: keys, MinScore: 1}).Score(&f.scores)
}

func takeSample(ctx context.Context, in input.Input) (*sample, error) {
	var fields map[string]float64
	var nameFields []string
	s := &sample{}
	all, inputs := formats.All(), []input.Input{in}
	for i := range all {
		parse := all[i].Parse
		all[i].Parse = func(f *format.File, rec *format.Record) (*rollout.Rollout, error) {
			r, err := parse(f, rec)
			if format.TraitsOf(&all[i]).Personal { // its record is only a log's first line
				s.personal = true
				return r, err
			}
			if err == nil && r != nil && r.Reward == nil && len(r.Rewards) == 0 {
				fields = map[string]float64{}
				findRewards(jsonval.Value(rec.JSON), "", fields)
			}
			if err == nil && r != nil && (r.TaskName == "" || format.Unnamed(r.TaskName)) {
				nameFields = findNames(jsonval.Value(rec.JSON), "")
			}
			return r, err
		}
	}
	all = append(all, input.Format{Name: "unknown", Detect: s.noteUnknown})
	listing, err := input.List(ctx, inputs, all)
	if err != nil {
		return nil, err
	}
	var bytes int64
	// One worker, so that what the formats found belongs to the rollout that comes next.
	loop := input.Loop{Inputs: inputs, Formats: all, Units: s.spread(listing), Workers: 1}
	err = input.Each(ctx, loop, func(ctx context.Context, share input.Share) error {
		// Files that hold no rollouts do not end the search.
		if (share.Index >= mostPieces || bytes > mostBytes) && len(s.rollouts)+s.unreadable/mostPieces > 0 {
			s.partial = true
			return input.ErrEnough
		}
		bytes += min(share.Bytes(), mostBytes/8)
		records := 0
		results, err := share.Read(ctx, func(_ int, r *rollout.Rollout, unreadable error) error {
			if records++; records > mostRecords {
				return input.ErrEnough
			}
			s.add(r, unreadable, fields, nameFields)
			fields, nameFields = nil, nil
			return nil
		})
		for _, result := range results {
			s.unread.Merge(result.Unread)
		}
		if errors.Is(err, input.ErrEnough) { // of this piece only
			s.partial = true
			return nil
		}
		if err == nil && s.cause == "" && results[0].Skipped != "" {
			s.cause = fmt.Sprintf("%s is %s", share.Pieces[0].Source, results[0].Skipped)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if s.cause == "" && len(listing.Skipped) > 0 {
		s.cause = "passed over " + listing.Skipped[0].Reason
	}
	return s, nil
}

// noteUnknown is the last format to be tried, and recognises nothing.
func (s *sample) noteUnknown(_ *format.File, rec *format.Record) bool {
	if s.proposed == (input.Fields{}) {
		if s.proposed = input.ProposeFields(rec); s.keys == "" || s.proposed != (input.Fields{}) {
			s.keys, s.keyedAdvice = input.Keys(rec), input.KeyedAdvice(rec)
		}
	}
	return false
}

// spread counts the files and gives each piece a unit, in an order whose first few lie evenly among them all.
func (s *sample) spread(listing *input.Listing) (ordered []input.Unit) {
	var pieces []input.Piece
	var last []input.Unit // Jumping about in a compressed file would decompress it again each time.
	runs := map[string]bool{}
	for _, unit := range listing.Units {
		for _, piece := range unit.Pieces {
			if runs[piece.Run] = true; piece.Offset == 0 {
				s.files++
			}
			if piece.Offset > 0 && piece.Sequential() {
				last = append(last, input.Unit{Pieces: []input.Piece{piece}})
			} else {
				pieces = append(pieces, piece)
			}
		}
	}
	s.runs = len(runs)
	width := bits.Len(uint(len(pieces)))
	for i := range uint(1) << width {
		if at := bits.Reverse(i) >> (bits.UintSize - width); at < uint(len(pieces)) {
			ordered = append(ordered, input.Unit{Pieces: pieces[at : at+1]})
		}
	}
	return append(ordered, last...)
}

func (s *sample) add(r *rollout.Rollout, unreadable error, fields map[string]float64, nameFields []string) {
	var conversations []*rollout.Conversation
	if unreadable == nil {
		conversations, unreadable = r.Conversations()
	}
	if unreadable != nil {
		if s.unreadable++; s.unreadable == 1 {
			s.cause = fmt.Sprintf("%s: %v", r.Source, unreadable)
		}
		return
	}
	f := facts{
		scores: rollout.Rollout{Reward: r.Reward, Rewards: r.Rewards, AssumedSolved: r.AssumedSolved},
		format: r.Format, fields: fields, nameFields: nameFields, backed: len(r.BackingDatasets) > 0,
		ofTrainer: r.Attempt.Trainer != nil, unlogged: slices.Contains(r.Warnings, calllog.WarnHistory),
	}
	faults, replied := r.Faults, false
	for _, c := range conversations {
		if replied = replied || c.Turns() > 0; !c.Subagent {
			faults = append(faults, c.Faults...)
			f.lastCall, f.earlierCalls = endingOf(c, r.Attempt.FinalTools)
			f.untrained = slices.ContainsFunc(c.Messages, func(m rollout.Message) bool { return m.Role == rollout.Assistant && !m.Trained })
			f.rendered = len(c.Messages) > 0 && renderedPrompt.MatchString(c.Messages[0].Content)
		}
	}
	switch {
	case r.Evaluation:
		f.fault = tasks.HeldOutTask
	case len(faults) > 0:
		f.fault = faults[0].Reason
	case !replied:
		f.fault = rollout.NoReply
	case r.Attempt.Unfinished:
		f.fault = rollout.CutShort
	}
	s.rollouts = append(s.rollouts, f)
}

// renderedPrompt matches a chat template's text without its special tokens.
var renderedPrompt = regexp.MustCompile(`(?s)^(system|user)\n.*\nassistant\n(<think>\n)?$`)

// rewardNames are what graders call their verdict, the likeliest first.
var rewardNames = []string{
	"correctness", "resolved", "solved", "is_correct", "correct", "passed", "pass", "success", "is_success",
	"accuracy", "acc", "exact_match", "reward", "final_reward", "total_reward", "score", "grade",
}

// rank orders names and paths by how likely they are to say "solved". Unknown ones come last.
func rank(path string) int {
	if i := slices.Index(rewardNames, strings.ToLower(path[strings.LastIndex(path, ".")+1:])); i >= 0 {
		return i
	}
	return len(rewardNames)
}

// findRewards looks three levels deep, under keys that need no escaping in a path.
func findRewards(v jsonval.Value, prefix string, found map[string]float64) {
	if v.Kind() != pyjson.Object || strings.Count(prefix, ".") > 2 {
		return
	}
	for _, member := range v.Object() {
		if !plainKey.MatchString(member.Key) {
			continue
		}
		path := strings.Clone(prefix + member.Key)
		if score := member.Value.Score(); score != nil && rank(path) < len(rewardNames) {
			found[path] = *score
		}
		findRewards(member.Value, path+".", found)
	}
}

var nameKey = regexp.MustCompile(`(?i)^((task|problem|question|instance|example|sample|prompt|q)[_-]?)?(id|uid|uuid|name|slug)$|^task$`)

// findNames looks two levels deep for a word or number under a key that could name a task.
func findNames(v jsonval.Value, prefix string) (paths []string) {
	if v.Kind() != pyjson.Object || strings.Count(prefix, ".") > 1 {
		return nil
	}
	for _, member := range v.Object() {
		// The id of a request or a response is the API's.
		if !plainKey.MatchString(member.Key) || strings.HasPrefix(member.Key, "response") || member.Key == "agent_ref" {
			continue
		}
		path := strings.Clone(prefix + member.Key)
		if nameKey.MatchString(member.Key) && member.Value.Kind() < pyjson.Array && len(strings.Fields(member.Value.Text())) == 1 {
			paths = append(paths, path)
		}
		paths = append(paths, findNames(member.Value, path+".")...)
	}
	return paths
}
