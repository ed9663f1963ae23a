// Package verify checks an output folder against its manifest and against what a build promises.
package verify

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/guard/secrets"
	"github.com/rollsift/rollsift/internal/storage"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/dataset"
)

// The checks, by the names that the report gives them.
const (
	Files      = "files"
	Schema     = "schema"
	Counts     = "counts"
	Card       = "card"
	Messages   = "messages"
	Masks      = "masks"
	Ledger     = "ledger"
	Indices    = "indices"
	Secrets    = "secrets"
	Paths      = "paths"
	Holdout    = "holdout"
	Fairness   = "fairness"
	Overlap    = "overlap"
	Validation = "validation"
)

var order = []string{Files, Schema, Counts, Card, Messages, Masks, Ledger, Indices, Secrets, Paths, Holdout, Fairness, Overlap, Validation}

// How a check can end.
const (
	Passed = "passed"
	Failed = "failed"
	NotRun = "not_run"
)

const examplesShown = 5

// Options say what is at hand beside the folder.
type Options struct {
	// Config locates the catalogs. It may be nil. The rules applied are always the manifest's.
	Config *pipeline.Config
	// Required makes a catalog that cannot be read an error, not just a check that is not run.
	Required bool
	// Warn may be nil.
	Warn func(string)
}

// A Report lists every check, whether or not it could run.
type Report struct {
	OK     bool     `json:"ok"`
	Checks []*Check `json:"checks"`
	// Notes are what deserves a look and is no fault, such as a catalog that has changed since the build.
	Notes []string `json:"notes,omitempty"`
}

// A Check is the outcome of one test of the folder.
type Check struct {
	Name   string `json:"name"`
	Status string `json:"status"`
	// Detail says what was found to hold, or why the check did not run.
	Detail string `json:"detail,omitempty"`
	// Faults counts all that was found, and Examples has the first few.
	Faults   int64    `json:"faults,omitempty"`
	Examples []string `json:"examples,omitempty"`
}

// Named returns the names of the checks that ended in status.
func (r *Report) Named(status string) (names []string) {
	for _, c := range r.Checks {
		if c.Status == status {
			names = append(names, c.Name)
		}
	}
	return names
}

// Print writes the report for a person.
func (r *Report) Print(w io.Writer) error {
	var text strings.Builder
	labels := map[string]string{Passed: "passed", Failed: "FAILED", NotRun: "not run"}
	for i, c := range r.Checks {
		lines := slices.Clone(c.Examples)
		if more := c.Faults - int64(len(lines)); more > 0 {
			lines = append(lines, "and "+term.Count(more)+" more")
		}
		if i > 0 && c.Status == NotRun && c.Detail == r.Checks[i-1].Detail {
			lines = append(lines, "for the same reason")
		} else if c.Detail != "" {
			lines = append(lines, c.Detail)
		}
		label, name := labels[c.Status], c.Name
		for _, line := range lines {
			lead := fmt.Sprintf("%-8s %-10s ", label, name)
			if c.Status == Failed { // A fault stays on one line, so that it can be searched for.
				text.WriteString(lead + term.Line(line) + "\n")
			} else {
				text.WriteString(term.Wrap(w, lead, strings.Repeat(" ", len(lead)), line))
			}
			label, name = "", ""
		}
	}
	for _, note := range r.Notes {
		text.WriteString(term.Wrap(w, "note: ", "  ", note))
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// findings holds the checks that have an outcome so far. A fault outranks a
// reason not to run, which outranks a pass.
type findings map[string]*Check

func (f findings) faultf(name, format string, args ...any) {
	if f[name] == nil || f[name].Status != Failed {
		f[name] = &Check{Name: name, Status: Failed}
	}
	c := f[name]
	if c.Faults++; len(c.Examples) < examplesShown {
		c.Examples = append(c.Examples, fmt.Sprintf(format, args...))
	}
}

func (f findings) skip(why string, names ...string) {
	for _, name := range names {
		if f[name] == nil || f[name].Status == Passed {
			f[name] = &Check{Name: name, Status: NotRun, Detail: why}
		}
	}
}

func (f findings) passf(name, format string, args ...any) {
	if f[name] == nil {
		f[name] = &Check{Name: name, Status: Passed, Detail: fmt.Sprintf(format, args...)}
	}
}

func (f findings) addFaults(other findings) {
	for name, c := range other {
		for _, example := range c.Examples {
			f.faultf(name, "%s", example)
		}
		f[name].Faults += c.Faults - int64(len(c.Examples))
	}
}

type verifier struct {
	Options
	findings
	dir      string
	manifest *dataset.Manifest
	// intact holds the listed files that are as the build wrote them.
	intact map[string]bool
	// credentials leaves out the build's rules for addresses and home folders, which a card may rightly give.
	scanner, credentials *secrets.Scanner
	fetcher              storage.Fetcher
	// leaks is nil when the catalogs were not found.
	leaks *leakCheck
	notes []string
}

// Run checks the folder. An error means that it could not be checked; what is wrong with it is in the report.
func Run(ctx context.Context, dir string, options Options) (*Report, error) {
	m, err := dataset.ReadManifest(dir)
	if err != nil {
		return nil, err
	}
	v := &verifier{Options: options, findings: findings{}, dir: dir, manifest: m}
	v.fetcher.Warn = options.Warn
	if err := v.prepareSecrets(); err != nil {
		return nil, err
	}
	if err := v.prepareLeaks(ctx); err != nil {
		return nil, err
	}
	v.checkFiles(ctx)
	v.checkCard()
	v.checkIndices()
	v.checkPublishedText()
	rows := v.checkRows(ctx)
	v.checkCounts(rows)
	v.checkLedger(ctx, rows)
	v.checkFairness(rows)
	v.checkValidation(ctx)
	if err := ctx.Err(); err != nil {
		return nil, err
	}

	report := &Report{Notes: v.notes}
	for _, name := range order {
		c := v.findings[name]
		for i, example := range c.Examples {
			c.Examples[i] = v.scanner.Scrub(example)
		}
		report.Checks = append(report.Checks, c)
	}
	report.OK = len(report.Named(Failed)) == 0
	return report, nil
}

func (v *verifier) path(name string) string { return filepath.Join(v.dir, filepath.FromSlash(name)) }

func (v *verifier) read(name string) ([]byte, error) { return os.ReadFile(v.path(name)) }
