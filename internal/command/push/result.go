package push

import (
	"fmt"
	"io"
	"strings"

	"github.com/rollsift/rollsift/internal/base/term"
)

// LeakageUnchecked is the warning for a dataset that was built with no held-out split.
const LeakageUnchecked = "leakage was not checked: this dataset was built with no held-out split"

// A Result says what a push did or, after a dry run, what it would do.
type Result struct {
	Repo    string `json:"repo"`
	URL     string `json:"url"`
	Branch  string `json:"branch"`
	DryRun  bool   `json:"dry_run"`
	Created bool   `json:"created"`
	Private bool   `json:"private"`
	// Parent is the commit that the changes apply to. Commit is empty if none was made.
	Parent      string `json:"parent,omitempty"`
	Commit      string `json:"commit,omitempty"`
	PullRequest string `json:"pull_request,omitempty"`

	LeakageChecked bool     `json:"leakage_checked"`
	Changes        []Change `json:"changes"`
	// Local lists the files that are never pushed.
	Local    []string `json:"local"`
	Warnings []string `json:"warnings"`
}

// An Action is what a push does with one file.
type Action string

// The actions.
const (
	Add       Action = "add"
	Replace   Action = "replace"
	Remove    Action = "remove"
	Unchanged Action = "unchanged"
)

// A Change is the fate of one file in the repository.
type Change struct {
	Action Action `json:"action"`
	Path   string `json:"path"`
	Bytes  int64  `json:"bytes"`
}

// Print writes the result for a person to read.
func (r *Result) Print(w io.Writer) error {
	var text strings.Builder
	unchanged := 0
	for _, change := range r.Changes {
		if change.Action == Unchanged {
			unchanged++
		} else {
			fmt.Fprintf(&text, "%-8s %s (%s)\n", change.Action, term.Line(change.Path), term.Plural(change.Bytes, "byte"))
		}
	}
	if unchanged > 0 {
		fmt.Fprintf(&text, "Already there: %s.\n", term.Plural(unchanged, "file"))
	}
	if len(r.Local) > 0 {
		text.WriteString(term.Wrap(w, "", "  ", "Not pushed, because they can quote held-out tasks: "+strings.Join(r.Local, ", ")+"."))
	}

	kind := "public dataset"
	if r.Private {
		kind = "private dataset"
	}
	if r.Created {
		kind = "new " + kind
	}
	place := fmt.Sprintf("branch %s of the %s %s", term.Line(r.Branch), kind, r.URL)
	switch {
	case unchanged == len(r.Changes):
		fmt.Fprintf(&text, "Nothing to push: %s is up to date.\n", place)
	case r.DryRun:
		fmt.Fprintf(&text, "Dry run: nothing was pushed to %s\n", place)
	case r.PullRequest != "":
		fmt.Fprintf(&text, "Opened %s against %s\n", term.Line(r.PullRequest), place)
	default:
		fmt.Fprintf(&text, "Pushed commit %.8s to %s\n", r.Commit, place)
	}
	_, err := io.WriteString(w, text.String())
	return err
}
