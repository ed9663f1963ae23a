// Package leakage finds what matching by name misses: a held-out dataset under
// another name, and a held-out question, its paraphrase or its solution in
// training text. The audit command and the overlap stage both run on it.
//
// What it says of one example depends on no other example, so results are the
// same in any order and on any number of workers.
package leakage

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/rollsift/rollsift/pipeline/tasks"
)

// A Task is one problem of a split.
type Task struct {
	Split, Name string
	// Datasets are its backing datasets, normalized.
	Datasets         []string
	Question, Answer string
	// Solution is its reference solution or patch.
	Solution string
	Choices  []string
	Files    []File
}

// A File is one of a task's inputs. Either field may be empty.
type File struct{ Name, Hash string }

// Sides are what an Engine is built from.
type Sides struct {
	HeldOut []Task
	// Train is the training catalog, if there is one.
	Train []Task
	// Prompts are training prompts from elsewhere, which show what text is only a wrapper. It may be nil.
	Prompts *Sample
	// Aliases are the user's verdicts on pairs of datasets. It may be nil.
	Aliases *tasks.Aliases
	Scope   Scope
	// MinConfidence must be the caller's, if it passes over fainter aliases: of datasets
	// with a name or file that very many have, only a few pairs that reach it are listed.
	MinConfidence float64
	// EveryAlias lists all of those pairs, in time and memory that grow with their number.
	EveryAlias bool
}

// A Scope says how far an Engine looks.
type Scope int

const (
	// Copies are questions, whole or in part, and solutions.
	Copies Scope = iota
	// Paraphrases adds a search of the prompts, which costs more than all the rest.
	Paraphrases
	// WholeQuestions is all that the first release looked for, and so all that its outputs promise to be free of.
	WholeQuestions
)

// An Engine checks training examples against held-out tasks. It is safe for concurrent use.
type Engine struct {
	heldOut   []Task
	byDataset map[string][]int32
	verdicts  *tasks.Aliases
	index     *index
	wrappers  *wrappers
	// suspected holds the aliases that the training catalog shows, by training dataset.
	suspected     map[string][]Alias
	visits        map[string][]visit
	minConfidence float64
	everyAlias    bool
	// resemblance knows the held-out side alone, and judges single examples.
	resemblance *aliasIndex
	repeated    repeatedTexts
	scratch     sync.Pool
}

// New indexes the held-out tasks and compares their datasets with the training catalog's.
func New(sides Sides) *Engine {
	e := &Engine{heldOut: sides.HeldOut, byDataset: map[string][]int32{}, verdicts: sides.Aliases, suspected: map[string][]Alias{}}
	e.visits, e.minConfidence, e.everyAlias = map[string][]visit{}, sides.MinConfidence, sides.EveryAlias
	e.scratch.New = func() any { return new(words) }
	var prompts Sample
	if sides.Prompts != nil {
		prompts.chosen = slices.Clone(sides.Prompts.chosen)
	}
	for i := range sides.Train {
		prompts.Add(sides.Train[i].Question)
	}

	alone, together, spellings := profiles{}, profiles{}, map[uint32]string{}
	sets := []profiles{alone}
	if len(sides.Train) > 0 {
		sets = append(sets, together)
	}
	for i := range e.heldOut {
		for _, dataset := range e.heldOut[i].Datasets {
			e.byDataset[dataset] = append(e.byDataset[dataset], int32(i))
		}
		for _, set := range sets {
			set.addFiles(&e.heldOut[i])
		}
	}
	e.index, e.wrappers = newIndex(e.heldOut, &prompts, sides.Scope, func(task int32, w *words, runs []span) {
		for _, set := range sets {
			set.addQuestion(&e.heldOut[task], w, runs, spellings)
		}
	})
	alone.addUnplacedHashes(e.heldOut)
	e.resemblance = newAliasIndex(alone, e.byDataset, spellings)
	if len(sides.Train) > 0 {
		e.compareCatalogs(together, sides.Train, spellings)
	}
	return e
}

// compareCatalogs lets the training tasks on a held-out dataset describe it too:
// a split often has a single question about it.
func (e *Engine) compareCatalogs(all profiles, train []Task, spellings map[uint32]string) {
	var w words
	trained := map[string]bool{}
	for i := range train {
		task := &train[i]
		for _, dataset := range task.Datasets {
			trained[dataset] = true
		}
		all.addFiles(task)
		if w.cut(task.Question); len(w.hashes) > 0 {
			all.addQuestion(task, &w, e.wrappers.unwrap(&w), spellings)
		}
	}
	all.addUnplacedHashes(e.heldOut, train)
	index := newAliasIndex(all, e.byDataset, spellings)
	for dataset := range trained {
		e.suspected[dataset], e.visits[dataset] = e.findAliases(index, all[dataset])
	}
}

// Aliases returns pairs that the training catalog shows and that the user has not decided, ascending
// by held-out and then by training dataset. Every dataset that has such a pair is in one of them.
func (e *Engine) Aliases() []Alias {
	aliases := slices.Concat(slices.Collect(maps.Values(e.suspected))...)
	var crowds Crowds
	for _, visits := range e.visits {
		crowds.Add(Result{visits: visits})
	}
	aliases = append(aliases, e.LeftOver(&crowds, aliases)...)
	slices.SortFunc(aliases, compareAliases)
	return aliases
}

func compareAliases(a, b Alias) int {
	return cmp.Or(cmp.Compare(a.HeldOut, b.HeldOut), cmp.Compare(a.Train, b.Train))
}

// Tasks returns the held-out tasks that a dataset backs.
func (e *Engine) Tasks(dataset string) []*Task {
	backed := make([]*Task, len(e.byDataset[dataset]))
	for i, at := range e.byDataset[dataset] {
		backed[i] = &e.heldOut[at]
	}
	return backed
}

// profiles holds a profile for each backing dataset.
type profiles map[string]*profile

func (set profiles) addFiles(task *Task) {
	for _, dataset := range task.Datasets {
		if set[dataset] == nil {
			set[dataset] = newProfile(dataset)
		}
		// With several datasets there is no telling which one a file is from.
		if len(task.Datasets) == 1 {
			set[dataset].addFiles(task.Files, true)
			if len(task.Files) == 0 {
				set[dataset].addFiles(filesNamedIn(task.Question), false)
			}
		}
	}
}

// addUnplacedHashes gives the hashes of a task with several datasets to each of
// them, unless a task with one shows where the file is from.
func (set profiles) addUnplacedHashes(lists ...[]Task) {
	unplaced := map[string][]File{}
	for _, list := range lists {
		for i := range list {
			task := &list[i]
			for _, file := range task.Files {
				placed := func(dataset string) bool { _, ok := set[dataset].hashes[file.Hash]; return ok }
				if len(task.Datasets) > 1 && provesIdentity(file) && !slices.ContainsFunc(task.Datasets, placed) {
					for _, dataset := range task.Datasets {
						unplaced[dataset] = append(unplaced[dataset], file)
					}
				}
			}
		}
	}
	for dataset, files := range unplaced {
		for _, file := range files {
			keepLeast(set[dataset].hashes, file.Hash, file.Name)
		}
	}
}

func (set profiles) addQuestion(task *Task, w *words, runs []span, spellings map[uint32]string) {
	if len(task.Datasets) == 1 {
		set[task.Datasets[0]].addQuestion(w, runs, task.Answer, spellings)
	}
}

// Datasets returns the backing datasets of the held-out tasks, sorted.
func (e *Engine) Datasets() []string { return slices.Sorted(maps.Keys(e.byDataset)) }
