// Package rollout defines the record that flows through a pipeline. A reader
// fills it with facts; stages decide what to keep.
package rollout

import (
	"math"
	"slices"
)

// A Rollout is one attempt at a task, with its reward.
type Rollout struct {
	// Run, Source and Record say where the rollout was read: the job, the file
	// relative to it, and the position among that file's records, from 0. A large
	// file is read in pieces, and inside a stage Record counts from the piece's start.
	Run    string
	Source string
	Record int64
	Format string

	TaskName string
	// OtherNames are the further names that the record gives its task. Any of them holds it out.
	OtherNames      []string
	BackingDatasets []string
	// Evaluation is true when the format, or the card of its dataset, marks the rollout as evaluation data.
	Evaluation bool
	// Model is the teacher, where the format says.
	Model string

	// Reward is the headline reward, and nil when there is none. Nil is not zero.
	Reward *float64
	// Rewards are the named scores that the grader wrote, in its order.
	Rewards []Reward
	// AssumedSolved is true when the user declared the input solved.
	AssumedSolved bool

	// Faults are what the reader saw go wrong.
	Faults []Fault
	// Repairs name what was mended, and Warnings what deserves a look in a rollout that is kept.
	Repairs  []string
	Warnings []string
	// DroppedRows are the conversations that stages took out of a rollout that goes on.
	DroppedRows []DroppedRow

	Attempt Attempt

	decode        func() ([]*Conversation, error)
	conversations []*Conversation
	decodeErr     error
}

// A Reward is one named score.
type Reward struct {
	Name  string
	Value float64
}

// Attempt holds the facts that describe how a rollout ran. All are optional.
type Attempt struct {
	// Environment is the harness, agent or environment that ran the task.
	Environment string
	// Group tells apart the groups of attempts at one task within a run.
	Group string
	// GroupSize is the number of attempts that were planned for the group, or 0 if unknown.
	GroupSize int
	// LeastGroupSize is the size that the attempt's own place in its group implies, or 0.
	LeastGroupSize int
	Session        string
	Stream         string
	TaskType       string
	// Status and OutcomeCode are the harness's own verdict, in its own words.
	Status        string
	OutcomeCode   string
	ExceptionType string
	// Unfinished is true when the reader can tell, without decoding, that the agent
	// stopped before its final answer. Such a task is worth a retry.
	Unfinished bool
	// FinalTools name the tools that end a task in this environment, so that a rollout may end on a call to one.
	FinalTools []string
	// Turns is the number of generated turns as the format defines it. When it is
	// nil, the count comes from the conversations.
	Turns *int
	// Sampling maps a setting in force, such as temperature, to its value as JSON text.
	Sampling map[string]string
	// RecordedTrainable is the count of trainable tokens that the file states.
	RecordedTrainable *int64
	// Lost is true for an attempt that left no record of its own, and is known only from a list of attempts.
	Lost bool
	// Trainer is set when a reinforcement-learning trainer made the attempt.
	Trainer *Trainer
}

// A Trainer says how a reinforcement-learning trainer counts, so that statistics
// can be set beside its own. It gives all the groups of a run one size, trains on
// the headline reward, and counts any reward above 0 as solved.
type Trainer struct {
	Name string
	// EvaluationRun names the evaluation rollouts that it keeps in the folder of a training run.
	EvaluationRun string
	// RawScore names the reward as the grader gave it, before the trainer shaped it.
	RawScore string
	// Results names the files that list every attempt, for a user who has left them out.
	Results string
	// Sampling has the settings that apply when neither a request nor its session gives them.
	Sampling map[string]string
}

// DefaultScoreKeys are the places where graders put the score that says "solved".
func DefaultScoreKeys() []string { return []string{"rewards.correctness", "reward", "rewards.reward"} }

// Score returns the first finite value among keys. The key "reward" is the
// headline reward, and "rewards.NAME" one of the named scores.
func (r *Rollout) Score(keys []string) (score float64, graded bool) {
	const named = "rewards."
	for _, key := range keys {
		if key == "reward" && r.Reward != nil && finite(*r.Reward) {
			return *r.Reward, true
		}
		for _, reward := range r.Rewards {
			if key == named+reward.Name && finite(reward.Value) {
				return reward.Value, true
			}
		}
	}
	return 0, false
}

func finite(f float64) bool { return !math.IsNaN(f) && !math.IsInf(f, 0) }

// Repair records that something of the given kind was mended. A detail may follow, as in Warn.
func (r *Rollout) Repair(kind string) { r.Repairs = appendNew(r.Repairs, kind) }

// Warn records something of the given kind that a user may want to look at.
// A detail may follow the kind after ": "; only the ledger has it.
func (r *Rollout) Warn(kind string) { r.Warnings = appendNew(r.Warnings, kind) }

func appendNew(kinds []string, kind string) []string {
	if slices.Contains(kinds, kind) {
		return kinds
	}
	return append(kinds, kind)
}

// DecodeWith defers decoding until a stage asks, so that a rollout dropped for
// its reward or task costs little. decode may add faults and repairs to r.
func (r *Rollout) DecodeWith(decode func() ([]*Conversation, error)) { r.decode = decode }

// Conversations returns the contexts that the model saw, decoding them on the
// first call. It must first be called while the rollout is passing through the
// pipeline, since readers reuse their buffers. An error is a *DecodeError.
func (r *Rollout) Conversations() ([]*Conversation, error) {
	if decode := r.decode; decode != nil {
		r.decode = nil
		conversations, err := decode()
		if err != nil {
			r.decodeErr = &DecodeError{Cause: err}
		} else {
			r.SetConversations(conversations)
		}
	}
	return r.conversations, r.decodeErr
}

// SetConversations replaces the rollout's conversations and numbers them from 0.
func (r *Rollout) SetConversations(conversations []*Conversation) {
	for i, c := range conversations {
		c.Index = i
	}
	r.decode, r.conversations, r.decodeErr = nil, conversations, nil
}

// ReplaceConversations is SetConversations for a stage: each conversation keeps its
// Index, which the ledger may already quote. One whose Index is taken, such as a
// further piece of a conversation, is numbered after all the others.
func (r *Rollout) ReplaceConversations(conversations []*Conversation) {
	if len(conversations) == 1 && len(r.DroppedRows) == 0 { // No Index can be taken.
		r.decode, r.conversations, r.decodeErr = nil, conversations, nil
		return
	}
	next, taken := 0, map[int]bool{}
	for _, dropped := range r.DroppedRows {
		next, taken[dropped.Conversation] = max(next, dropped.Conversation+1), true
	}
	for _, c := range slices.Concat(r.conversations, conversations) {
		next = max(next, c.Index+1)
	}
	for _, c := range conversations {
		if taken[c.Index] {
			c.Index, next = next, next+1
		}
		taken[c.Index] = true
	}
	r.decode, r.conversations, r.decodeErr = nil, conversations, nil
}

// Decoded reports whether Conversations has nothing left to decode.
func (r *Rollout) Decoded() bool { return r.decode == nil }

// A DecodeError means that a record's conversations could not be read. A stage
// returns it as it is, and the rollout is accounted for as unreadable.
type DecodeError struct{ Cause error }

func (e *DecodeError) Error() string { return e.Cause.Error() }
func (e *DecodeError) Unwrap() error { return e.Cause }

// A DroppedRow is a conversation that was left out of a rollout.
type DroppedRow struct {
	Conversation int    `json:"conversation"`
	Stage        string `json:"stage"`
	Reason       string `json:"reason"`
	Detail       string `json:"detail,omitempty"`
}

// DropRow takes one conversation out, leaving the others their numbers.
func (r *Rollout) DropRow(c *Conversation, reason, detail string) {
	r.conversations = slices.DeleteFunc(slices.Clone(r.conversations), func(other *Conversation) bool { return other == c })
	r.DroppedRows = append(r.DroppedRows, DroppedRow{Conversation: c.Index, Reason: reason, Detail: detail})
}
