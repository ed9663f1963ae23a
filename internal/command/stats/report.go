// Package stats measures solve rates and rollout quality, per run.
//
// A measurement that could not be made is nil, never 0.
package stats

import "github.com/rollsift/rollsift/pipeline/rollout"

// A Report is the result of Measure, and what --json prints.
type Report struct {
	// ByText is true if tasks count as seen by their names and text, for want of backing datasets.
	ByText bool `json:"seen_by_text,omitempty"`
	Rule   Rule `json:"solved_when"`
	// Listed is the number of catalog tasks that rates are computed over. It is nil if they are computed over the tasks that were run.
	Listed     *int        `json:"listed_tasks"`
	Runs       []*Run      `json:"runs"`
	Comparison *Comparison `json:"comparison,omitempty"`
	Tasks      []Task      `json:"tasks,omitempty"`
	// Needed has the indices of the listed tasks with fewer solved rollouts than were asked for.
	Needed []int `json:"needed,omitzero"`
	// FromLedger is true if an output folder was read in place of the rollouts.
	FromLedger bool `json:"from_ledger"`
	// SkippedFiles counts the files that hold no rollouts, by reason.
	SkippedFiles map[string]int `json:"skipped_files"`
}

// A Rule says which score counts as solved.
type Rule struct {
	Keys []string `json:"keys"`
	Min  float64  `json:"min"`
	// Exclusive is true if a score must be above Min.
	Exclusive bool `json:"exclusive"`
	// StreamMin is the lowest solving score in the streams that have their own.
	StreamMin map[string]float64 `json:"stream_min,omitempty"`
}

// A Run is the measurements of one job or, with Request.Pool, of all of them.
type Run struct {
	// trainer is nil unless one made the attempts.
	trainer *rollout.Trainer

	Run        string   `json:"run"`
	Formats    []string `json:"formats"`
	Evaluation bool     `json:"evaluation"`
	// Rollouts were recorded. Lost attempts were planned or begun, and left no rollout.
	Rollouts   int `json:"rollouts"`
	Lost       int `json:"lost"`
	Unreadable int `json:"unreadable"`
	// Unlisted attempts are at tasks outside the listed ones, and count nowhere else.
	Unlisted int `json:"unlisted"`

	Score
	TasksRun int `json:"tasks_run"`
	// Judged is the score on the tasks that have a solved or a wrong attempt.
	Judged Score `json:"judged"`
	// AttemptRate is the mean, over the tasks, of the share of attempts that solve it.
	AttemptRate *float64 `json:"attempt_rate"`
	// Exposure is nil without a training set.
	Exposure *Exposure `json:"by_backing_dataset"`

	Attempts Attempts `json:"attempts"`
	// Endings counts the attempts by the exception or status that their harness named, other than success. Beyond the ten commonest, they count as OTHER.
	Endings map[string]int `json:"endings"`
	// Turns and Rewards are by the names that trainers use.
	Turns    map[string]*Distribution `json:"turns"`
	Rewards  map[string]*Mean         `json:"rewards"`
	Harness  *Harness                 `json:"harness"`
	Groups   *Groups                  `json:"groups"`
	Sampling map[string][]Setting     `json:"sampling"`
	// Metrics has the figures under the full names by which trainers log them.
	Metrics map[string]*float64 `json:"metrics"`
	// Notes say what a reader of the figures must know.
	Notes []string `json:"notes"`
}

// A Score counts tasks. One is solved if any attempt at it is.
type Score struct {
	Tasks  int      `json:"tasks"`
	Solved int      `json:"solved"`
	Rate   *float64 `json:"rate"`
	// Interval is Wilson's, at 95%.
	Interval *[2]float64 `json:"interval"`
}

// Exposure splits a score by whether the training set has the task or its backing dataset or, with Report.ByText, its text.
type Exposure struct {
	Seen    Score `json:"seen"`
	Unseen  Score `json:"unseen"`
	Unknown Score `json:"unknown"`
}

// Attempts sorts every rollout and lost attempt into one of the five kinds after Total.
type Attempts struct {
	Total      int `json:"total"`
	Solved     int `json:"solved"`
	Wrong      int `json:"wrong"`
	Ungraded   int `json:"ungraded"`
	InfraError int `json:"infra_error"`
	Masked     int `json:"masked"`
	// SolvedMasked are those of Solved that are masked or met an infrastructure failure.
	SolvedMasked int `json:"solved_masked"`
	// WrongCutShort are those of Wrong that stopped before a final answer.
	WrongCutShort int `json:"wrong_cut_short"`
}

// A Distribution describes the generated turns of some rollouts.
type Distribution struct {
	Count int     `json:"count"`
	Avg   float64 `json:"avg"`
	Min   int     `json:"min"`
	P50   int     `json:"p50"`
	P90   int     `json:"p90"`
	P99   int     `json:"p99"`
	Max   int     `json:"max"`
	// Histogram counts the rollouts by their number of turns.
	Histogram map[int]int `json:"histogram"`
}

// A Mean is the average of Count observations.
type Mean struct {
	Count int     `json:"count"`
	Avg   float64 `json:"avg"`
}

// Harness has rates over the exported episodes: those with a reward.
type Harness struct {
	Episodes int     `json:"episodes"`
	Success  float64 `json:"harness_success"`
	Error    float64 `json:"harness_error"`
	// Codes has every one of format.OutcomeCodes. They sum to Error.
	Codes map[string]float64 `json:"codes"`
}

// Groups is the quality of the attempted groups.
type Groups struct {
	// SizeGuessed is true if, for some group, neither the user nor the files said how many attempts were planned.
	SizeGuessed bool `json:"size_guessed"`
	Quality
	ByTaskType map[string]Quality `json:"by_task_type"`
	ByStream   map[string]Quality `json:"by_stream"`
}

// Quality has rates over Count groups.
type Quality struct {
	Count int `json:"count"`
	// K is the size of the groups, or nil if they differ.
	K          *int    `json:"k"`
	PassAtK    float64 `json:"pass@k"`
	AllCorrect float64 `json:"all_correct"`
	AllWrong   float64 `json:"all_wrong"`
	Mixed      float64 `json:"mixed"`
	// PassCounts has, at j, the number of groups with j solved attempts.
	PassCounts []int `json:"pass_counts"`
}

// A Setting is one value that a sampling setting had.
type Setting struct {
	// Value is a number or a string, and nil where the setting is not known.
	Value any `json:"value"`
	// Source is request, default or fallback, and missing for a nil Value.
	Source   string `json:"source"`
	Rollouts int    `json:"rollouts"`
}

// A Comparison sets two runs side by side, on the listed tasks or else those that both ran.
type Comparison struct {
	A       string   `json:"a"`
	B       string   `json:"b"`
	Tasks   int      `json:"tasks"`
	Both    []string `json:"both"`
	OnlyA   []string `json:"only_a"`
	OnlyB   []string `json:"only_b"`
	Neither []string `json:"neither"`
	// Unjudged are those of OnlyA and OnlyB on which the other run has no verdict.
	Unjudged []string `json:"unjudged"`
	// Unpaired are the tasks left out because only one run has them.
	Unpaired []string `json:"unpaired"`
	// Difference is A's rate less B's, and P the two-sided p-value of McNemar's exact test.
	Difference float64 `json:"difference"`
	P          float64 `json:"p_value"`
}
