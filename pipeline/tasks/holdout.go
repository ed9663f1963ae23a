package tasks

import (
	"fmt"
	"slices"
	"strings"

	"sync"

	"github.com/rollsift/rollsift/internal/base/taskname"
)

// The reasons for which Holdout.Check refuses a task.
const (
	HeldOutTask           = "heldout_task"
	HeldOutBackingDataset = "heldout_backing_dataset"
	UnknownBackingDataset = "unknown_backing_dataset"
)

// A Rule says how strictly to hold out. The zero Rule is the strictest.
type Rule struct {
	// Against lists the held-out splits whose backing datasets are kept out of
	// training; empty means all. The tasks of every held-out split are kept out regardless.
	Against []string
	// KeepUnknown lets through what has no known backing dataset.
	KeepUnknown bool
	Aliases     *Aliases
}

// Holdout decides what may be trained on. It is safe for concurrent use.
type Holdout struct {
	splits  *Splits
	rule    Rule
	against []*Catalog
	backs   map[string]backed // by canonical dataset
	// passing lists the training tasks that pass Check.
	passing func() []int
}

// backed is the first held-out task that a dataset backs, and its name for that dataset.
type backed struct {
	Match
	dataset string
}

// NewHoldout applies rule to splits. It refuses a rule that is against a split which is not held out.
func NewHoldout(splits *Splits, rule Rule) (*Holdout, error) {
	h := &Holdout{splits: splits, rule: rule, backs: map[string]backed{}}
	h.passing = sync.OnceValue(h.findPassing)
	var names []string
	for _, c := range splits.HeldOut() {
		names = append(names, c.Name)
		if len(rule.Against) == 0 || slices.Contains(rule.Against, c.Name) {
			h.against = append(h.against, c)
		} else if c.Tasks[0].Unnamed && slices.ContainsFunc(rule.Against, func(name string) bool { return splits.Catalog(name) != nil }) {
			return nil, fmt.Errorf("the tasks of %q have no names, so they can be matched only by their text; add that split to the against option", c.Name)
		}
	}
	for _, name := range rule.Against {
		switch {
		case len(names) == 0:
			return nil, fmt.Errorf("the against option lists %q, but no split is held out; add its catalog under tasks", name)
		case !slices.Contains(names, name):
			return nil, fmt.Errorf("the against option lists %q, which is not a held-out split; choose from %s", name, quoted(names))
		}
	}
	for _, c := range h.against {
		for i, task := range c.Tasks {
			for _, dataset := range task.BackingDatasets {
				if key := rule.Aliases.Canonical(dataset); h.backs[key].Catalog == nil {
					h.backs[key] = backed{Match{c, i}, dataset}
				}
			}
		}
	}
	return h, nil
}

// Splits returns the splits that h was made from.
func (h *Holdout) Splits() *Splits { return h.splits }

// Against returns the splits whose backing datasets are kept out of training.
func (h *Holdout) Against() []*Catalog { return slices.Clone(h.against) }

// Aliases returns the rule's aliases, which may be nil.
func (h *Holdout) Aliases() *Aliases { return h.rule.Aliases }

// Check returns why the task called name must not be trained on, or "" if it
// may be. The datasets that a reader found count beside those in the catalogs.
func (h *Holdout) Check(name string, found []string) (reason, detail string) {
	return h.check(name, h.splits.Find(name), found)
}

func (h *Holdout) check(name string, matches []Match, found []string) (reason, detail string) {
	for _, match := range matches {
		if match.Catalog.Name != Train {
			return HeldOutTask, fmt.Sprintf("%q is task %d of the held-out split %s", match.Task().Name, match.Index, match.Catalog.Name)
		}
	}
	// Harnesses lower a name's case to make it a container's. Only a catalog can say that it is another task.
	if len(matches) == 0 {
		if alike := h.splits.lowered.Find(strings.ToLower(name)); len(alike) > 0 {
			return HeldOutTask, fmt.Sprintf("it differs only by case from %q, task %d of the held-out split %s; if it is another task, list it in tasks.train",
				alike[0].Task().Name, alike[0].Index, alike[0].Catalog.Name)
		}
		// A reader puts the environment before an id such as example_0, and a catalog may spell that another way.
		if _, id, _ := strings.Cut(name, "::"); taskname.IsCounter(id) {
			if alike := h.splits.lowered.Find(strings.ToLower(id)); len(alike) > 0 {
				return HeldOutTask, fmt.Sprintf("it has the id of %q, task %d of the held-out split %s; if it is another task, list it in tasks.train",
					alike[0].Task().Name, alike[0].Index, alike[0].Catalog.Name)
			}
		}
	}
	datasets := backingDatasets(matches, found)
	for _, dataset := range datasets {
		held, leaks := h.backs[h.rule.Aliases.root(dataset)]
		if !leaks {
			continue
		}
		subject := fmt.Sprintf("%q also", dataset)
		if held.dataset != dataset {
			subject = fmt.Sprintf("%q is confirmed to be the same as %q, which", dataset, held.dataset)
		}
		return HeldOutBackingDataset, fmt.Sprintf("%s backs the %s task %q", subject, held.Catalog.Name, held.Task().Name)
	}
	switch {
	case len(datasets) > 0, h.rule.KeepUnknown, len(h.backs) == 0: // With no held-out dataset, there is none to share.
		return "", ""
	case len(matches) == 0:
		return UnknownBackingDataset, fmt.Sprintf("no catalog lists %q and its rollout names no backing dataset; add it to tasks.train, or give the rollouts a backing_dataset", name)
	case matches[0].Catalog.HasNoDatasets():
		return "", ""
	}
	return UnknownBackingDataset, fmt.Sprintf("the train catalog gives %q no backing dataset; fill it in, or name its column in fields.backing_dataset", name)
}
