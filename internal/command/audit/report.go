package audit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/guard/leakage"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

// A Kind is one way in which a held-out task can leak.
type Kind string

// The kinds of finding.
const (
	Task           Kind = "task"
	BackingDataset Kind = "backing_dataset"
	Alias          Kind = "alias"
	Text                = Kind(leakage.TextKind)
	Solution            = Kind(leakage.SolutionKind)
	// Similar is for review, and is not counted as leakage.
	Similar = Kind(leakage.SimilarKind)
)

// Kinds lists the kinds in the order of a report.
func Kinds() []Kind { return append(Leaks(), Similar) }

// Leaks lists the kinds that count as leakage, which "all" stands for.
func Leaks() []Kind { return []Kind{Task, BackingDataset, Alias, Text, Solution} }

// ParseKinds reads the names of kinds, "all" or "none". A nil list means all.
func ParseKinds(names []string) ([]Kind, error) {
	const choices = "choose from task, backing_dataset, alias, text, solution and similar, or write all or none"
	switch {
	case names == nil:
		return Leaks(), nil
	case slices.Equal(names, []string{"none"}):
		return nil, nil
	case len(names) == 0:
		return nil, errors.New("no kind is named; " + choices)
	}
	var kinds []Kind
	for _, name := range names {
		kind := Kind(strings.ReplaceAll(strings.TrimSpace(name), "-", "_"))
		if kind == "all" {
			kinds = append(kinds, Leaks()...)
		} else if !slices.Contains(Kinds(), kind) {
			return nil, fmt.Errorf("%q is not a kind of leakage; %s", name, choices)
		}
		kinds = append(kinds, kind)
	}
	return slices.DeleteFunc(Kinds(), func(kind Kind) bool { return !slices.Contains(kinds, kind) }), nil
}

// A Report is the result of an audit, in the shape of `audit --json`.
type Report struct {
	// Failed is true when there is a finding of a kind in FailOn.
	Failed bool   `json:"failed"`
	FailOn []Kind `json:"fail_on"`
	Train  Side   `json:"train"`
	// Inputs say exactly what was checked.
	Inputs []Checked `json:"inputs"`
	// SplitNames gives the order of Splits.
	SplitNames []string         `json:"split_names"`
	Splits     map[string]Split `json:"splits"`
	// Aliases lists each suspected or confirmed pair of datasets once, the most confident first.
	Aliases  []AliasPair `json:"aliases"`
	Findings []Finding   `json:"findings"`
	// Among has the overlap of each two held-out splits. It never fails an audit.
	Among []Overlap `json:"among_heldout"`
	// EmbeddingsModel is empty unless a server helped to find Similar.
	EmbeddingsModel string `json:"embeddings_model,omitempty"`
	// Indices are the index files that were written.
	Indices []IndexFile `json:"indices,omitempty"`

	heldOut []*tasks.Catalog
}

// A Side says how much was read of the training side.
type Side struct {
	Tasks    int `json:"tasks"`
	Rollouts int `json:"rollouts"`
	// UnknownShape counts those of the Rollouts that no format knows, in which every text field was searched.
	UnknownShape int `json:"unknown_shape,omitempty"`
	// Unreadable counts the records that were skipped at the user's request.
	Unreadable int `json:"unreadable,omitempty"`

	allColumns bool
}

// A Split is what leaks of one held-out split.
type Split struct {
	Tasks int `json:"tasks"`
	// Leaked counts held-out tasks by kind. The 0 of a kind in Unchecked proves nothing.
	Leaked map[Kind]int `json:"leaked"`
	// Any counts the tasks with a finding of any kind but Similar.
	Any int `json:"leaked_any"`
	// Solutions counts the tasks whose solution was searched for. Most catalogs have none,
	// which is a gap only with Request.NeedSolutions.
	Solutions int `json:"solutions"`
	// Unchecked and PartlyChecked give the cause for each kind that was not checked in full.
	Unchecked     map[Kind]string `json:"unchecked,omitempty"`
	PartlyChecked map[Kind]string `json:"partly_checked,omitempty"`
}

// An Overlap is what a held-out split has in common with an earlier one, which
// takes the training side's place in the findings.
type Overlap struct {
	Name string `json:"split"`
	With string `json:"with"`
	Split
	Findings []Finding `json:"findings"`
}

// A Finding stands for all that leaks one held-out task in one way from one training dataset.
type Finding struct {
	Kind           Kind   `json:"kind"`
	Split          string `json:"split"`
	HeldOutTask    string `json:"heldout_task"`
	HeldOutDataset string `json:"heldout_backing_dataset"`
	// TrainTask is the clearest case among TrainTasks.
	TrainTask    string `json:"train_task"`
	TrainDataset string `json:"train_backing_dataset"`
	TrainTasks   int    `json:"train_tasks"`
	// Confidence ranks findings from 0.5 to 1. It is not a probability.
	Confidence float64 `json:"confidence"`
	Evidence   string  `json:"evidence"`

	// A finding of text, a solution or a similar question shows the match on both sides, and says where a rollout was read.
	HeldOutText *leakage.Excerpt `json:"heldout_text,omitempty"`
	TrainText   *leakage.Excerpt `json:"train_text,omitempty"`
	Origin      *Origin          `json:"origin,omitempty"`
}

// An Origin is where a rollout or row was read. Record counts from 0.
type Origin struct {
	Run    string `json:"run"`
	Source string `json:"source"`
	Record int64  `json:"record"`

	unit, piece int
	// inPiece is true while Record counts from the middle of the file.
	inPiece bool
	// aside is true for a file that only comes with the rollouts, and inCatalog for a catalog's row.
	aside, inCatalog bool
}

// An AliasPair is two names that stand for the same data, or seem to.
type AliasPair struct {
	HeldOutDataset string  `json:"heldout_backing_dataset"`
	TrainDataset   string  `json:"train_backing_dataset"`
	Confirmed      bool    `json:"confirmed"`
	Confidence     float64 `json:"confidence"`
	Evidence       string  `json:"evidence"`
	HeldOutTasks   int     `json:"heldout_tasks"`
	TrainTasks     int     `json:"train_tasks"`
}

// An IndexFile lists the tasks of a split that are fair to use.
type IndexFile struct {
	Path   string `json:"path"`
	Listed int    `json:"listed"`
	Tasks  int    `json:"tasks"`
}

// Gap says why a kind was not checked in full, and is empty if it was.
func (s Split) Gap(kind Kind) string { return s.Unchecked[kind] + s.PartlyChecked[kind] }

// lacksSolutions reports whether the kind is Solution and the split has none to search for.
func (s Split) lacksSolutions(kind Kind) bool { return kind == Solution && s.Solutions == 0 }

// tally fills in a split's counts from its findings.
func (s *Split) tally(name string, findings []Finding) {
	leaked, byKind := map[string]bool{}, map[Kind]map[string]bool{}
	for _, kind := range Kinds() {
		byKind[kind] = map[string]bool{}
	}
	for _, f := range findings {
		if f.Split == name {
			if byKind[f.Kind][f.HeldOutTask] = true; f.Kind != Similar {
				leaked[f.HeldOutTask] = true
			}
		}
	}
	s.Any, s.Leaked = len(leaked), map[Kind]int{}
	for kind, tasks := range byKind {
		if s.Leaked[kind] = len(tasks); len(tasks) > 0 {
			delete(s.Unchecked, kind)
		}
	}
}

// mostTelling returns the findings of a kind by confidence. A match on other data
// comes before all on the same, which the shared dataset shows already.
func (r *Report) mostTelling(kind Kind) []Finding {
	rank := func(f Finding) float64 {
		if f.TrainDataset != "" && f.TrainDataset == f.HeldOutDataset {
			return f.Confidence - 1
		}
		return f.Confidence
	}
	findings := r.findingsOf(kind)
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(rank(b), rank(a)) })
	return findings
}

func (r *Report) findingsOf(kind Kind) (findings []Finding) {
	for _, f := range r.Findings {
		if f.Kind == kind {
			findings = append(findings, f)
		}
	}
	return findings
}

func sortFindings(findings []Finding, splits []string) {
	kinds := Kinds()
	slices.SortFunc(findings, func(a, b Finding) int {
		if a.Kind != b.Kind {
			return slices.Index(kinds, a.Kind) - slices.Index(kinds, b.Kind)
		}
		return cmp.Or(slices.Index(splits, a.Split)-slices.Index(splits, b.Split), cmp.Compare(a.HeldOutTask, b.HeldOutTask), cmp.Compare(a.TrainDataset, b.TrainDataset))
	})
}
