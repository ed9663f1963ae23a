package format

import (
	"github.com/rollsift/rollsift/internal/input/chat"
	"github.com/rollsift/rollsift/internal/input/unread"
)

// A File is the file that is being read.
type File struct {
	Input Input
	// Path is absolute, and must not get into a rollout. Run and Source are the rollout's.
	Path, Run, Source string
	// Damaged is true, in Group and Parse of a format that groups, if some line of the file is not JSON.
	Damaged bool

	state State
}

// State is what a built-in format may also know of the file that is being read.
type State struct {
	// Side lists the side files that a survey asked for and that exist.
	Side []string
	// Lines is true for JSONL.
	Lines bool
	// Attempts is as in the file's Candidate.
	Attempts bool
	// Memo is what a format keeps from one record to the next.
	Memo any
	// Unread holds what Inspect has found in the current rollout.
	Unread []unread.Field
	// Worker outlasts the file.
	Worker *Worker
}

// StateOf returns a file's state, to read or to change.
func StateOf(f *File) *State { return &f.state }

// A Worker is what one goroutine keeps from file to file. Its zero value is ready.
type Worker struct {
	cache chat.Cache
	built map[string]built
}

type built struct {
	value any
	err   error
}

// Cache returns the worker's cache of system prompts and tool lists.
func Cache(f *File) *chat.Cache { return &f.state.Worker.cache }

// Once returns what build returned the first time that this worker was asked for
// key. It suits a side file that many files share.
func Once[T any](f *File, key string, build func() (T, error)) (T, error) {
	w := f.state.Worker
	result, known := w.built[key]
	if !known {
		result.value, result.err = build()
		if w.built == nil {
			w.built = map[string]built{}
		}
		w.built[key] = result
	}
	value, _ := result.value.(T)
	return value, result.err
}
