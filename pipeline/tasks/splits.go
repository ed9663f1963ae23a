package tasks

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/taskname"
)

// Train names the split that is trained on. Every other split is held out.
const Train = "train"

// splitName keeps a split's name fit to be part of a file's name.
var splitName = regexp.MustCompile(`^[\pL\pN][\pL\pN_.-]*$`)

// CheckSplitName reports why name cannot be that of a split, if it cannot.
func CheckSplitName(name string) error {
	switch {
	case !splitName.MatchString(name):
		return fmt.Errorf("%q cannot name a split, since it becomes part of a file's name; use letters, digits, _ and -", name)
	case strings.EqualFold(name, Retry):
		return fmt.Errorf("no split may be called %q, since the file name %s is reserved; rename it", name, IndexFile(Retry))
	case strings.EqualFold(name, Train) && name != Train:
		return fmt.Errorf("the split %q would be held out; write %q for the training split", name, Train)
	}
	return nil
}

// Splits joins task names to the catalogs that list them. It is safe for concurrent use.
type Splits struct {
	catalogs []*Catalog
	names    taskname.Index[Match]
	// lowered has the held-out tasks by their names in lower case.
	lowered taskname.Index[Match]
}

// A Match is a task in a catalog.
type Match struct {
	Catalog *Catalog
	Index   int
}

// Task returns the task that was matched.
func (m Match) Task() *Task { return &m.Catalog.Tasks[m.Index] }

// NewSplits indexes catalogs, which may be none. It refuses a held-out task
// with no backing dataset, unless its source says None.
func NewSplits(catalogs ...*Catalog) (*Splits, error) {
	s := &Splits{}
	var errs []error
	for _, c := range catalogs {
		errs = append(errs, CheckSplitName(c.Name))
		if slices.ContainsFunc(s.catalogs, func(other *Catalog) bool { return strings.EqualFold(other.Name, c.Name) }) {
			errs = append(errs, fmt.Errorf("two splits are called %q; rename one", c.Name))
		}
		if c.Name != Train {
			errs = append(errs, c.blame(c.CheckBacked()))
		}
		s.add(c)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return s, nil
}

// CheckBacked reports a catalog that cannot be held out by backing dataset.
func (c *Catalog) CheckBacked() error {
	if len(c.Tasks) == 0 {
		return errors.New("the catalog lists no tasks")
	}
	var bare []Task
	for _, task := range c.Tasks {
		if len(task.BackingDatasets) == 0 && !c.HasNoDatasets() {
			bare = append(bare, task)
		}
	}
	switch len(bare) {
	case 0:
		return nil
	case len(c.Tasks):
		return fmt.Errorf("%s: no task has a backing dataset; name its column in fields.backing_dataset, "+
			"or set backing_dataset: none to match these tasks by name and text alone (in a build, --set tasks.%s.backing_dataset=none)", c.Source.Path, cmp.Or(c.Name, "SPLIT"))
	}
	return fmt.Errorf("%s: the task %q has no backing dataset (%d of %d have none), so leakage through shared data cannot be checked; "+
		"fill it in, with the task's own name if it shares its data with no other", bare[0].place, bare[0].Name, len(bare), len(c.Tasks))
}

func (s *Splits) add(c *Catalog) {
	s.catalogs = append(s.catalogs, c)
	users := map[string]int{}
	for _, task := range c.Tasks {
		for _, name := range task.secondNames() {
			users[name]++
		}
	}
	for i, task := range c.Tasks {
		s.index(task.Name, Match{c, i})
		for _, name := range task.secondNames() {
			// A name copied from task to task with a template identifies none of them.
			if users[name] == 1 && !taskname.Same(task.Name, name) {
				s.index(name, Match{c, i})
			}
		}
	}
}

func (s *Splits) index(name string, match Match) {
	s.names.Add(name, match)
	if match.Catalog.Name != Train {
		s.lowered.Add(strings.ToLower(name), match)
	}
}

// All returns the catalogs in the order given.
func (s *Splits) All() []*Catalog { return slices.Clone(s.catalogs) }

// Catalog returns the split called name, or nil.
func (s *Splits) Catalog(name string) *Catalog {
	for _, c := range s.catalogs {
		if c.Name == name {
			return c
		}
	}
	return nil
}

// Train returns the training split, or nil.
func (s *Splits) Train() *Catalog { return s.Catalog(Train) }

// HeldOut returns every other split, in the order given.
func (s *Splits) HeldOut() []*Catalog {
	return slices.DeleteFunc(s.All(), func(c *Catalog) bool { return c.Name == Train })
}

// Find returns the tasks that name may stand for, exact matches first. A name
// with an org/ or alias:: prefix also matches the bare name, on either side;
// two different prefixes never match.
func (s *Splits) Find(name string) []Match { return s.names.Find(name) }

// BackingDatasets returns, normalized, the catalogs' backing datasets for the
// task called name together with those that a reader found.
func (s *Splits) BackingDatasets(name string, found []string) []string {
	return backingDatasets(s.Find(name), found)
}

func backingDatasets(matches []Match, found []string) []string {
	var datasets []string
	for _, match := range matches {
		datasets = addDatasets(datasets, match.Task().BackingDatasets...)
	}
	return addDatasets(datasets, found...)
}
