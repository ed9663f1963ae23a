package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/guard/leakage"
	"github.com/rollsift/rollsift/internal/guard/secrets"
	"github.com/rollsift/rollsift/internal/input/catalog"
	"github.com/rollsift/rollsift/internal/input/format"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

// A comparison gathers what one side leaks of some held-out splits. Every choice
// that it makes is by content, so the order of the examples does not matter.
type comparison struct {
	heldOut       *tasks.Splits
	engine        *leakage.Engine
	verdicts      *tasks.Aliases
	minConfidence float64
	scanner       *secrets.Scanner
	// embedded and each may be nil.
	embedded *embeddedPrompts
	each     func(Finding)
	// These kinds report their gaps only if the user asked for them by name.
	needSolutions, needSimilar bool

	mu    sync.Mutex
	tasks map[string]trainTask
	// onlyNumbers says, by split, why equal numbers were not taken for equal tasks.
	onlyNumbers map[string]string
	// pairs is nil unless every pair is asked for.
	pairs   *pairList
	groups  map[groupKey]*group
	aliases map[[2]string]leakage.Alias
	crowds  leakage.Crowds
}

// A trainTask is what the examples of one training task have shown.
type trainTask struct {
	datasets []string
	// names holds all that it goes by. One that is known by its place alone has none.
	names    []string
	withText bool
}

func (t trainTask) join(other trainTask) trainTask {
	return trainTask{union(t.datasets, other.datasets...), union(t.names, other.names...), t.withText || other.withText}
}

type groupKey struct {
	kind                             Kind
	split, heldOutTask, trainDataset string
}

// A group is the findings with one key, and the best of them.
type group struct {
	best       Finding
	trainTasks map[string]bool
}

func (a *auditor) newComparison(heldOut []*tasks.Catalog, sides leakage.Sides) (*comparison, error) {
	splits, err := tasks.NewSplits(heldOut...)
	if err != nil {
		return nil, err
	}
	scanner, err := secrets.New(secrets.Options{})
	if err != nil {
		return nil, err
	}
	sides.Scope, sides.MinConfidence = leakage.Paraphrases, a.MinConfidence
	return &comparison{
		heldOut: splits, engine: leakage.New(sides), verdicts: sides.Aliases, minConfidence: a.MinConfidence, scanner: scanner,
		needSolutions: a.NeedSolutions, needSimilar: slices.Contains(a.FailOn, Similar),
		tasks: map[string]trainTask{}, onlyNumbers: map[string]string{},
		groups: map[groupKey]*group{}, aliases: map[[2]string]leakage.Alias{},
	}, nil
}

// add checks one example of a training task. It is safe for concurrent use.
func (c *comparison) add(task string, names []string, example leakage.Example, origin *Origin) {
	result := c.engine.Check(example)
	if c.embedded != nil {
		c.embedded.add(task, example, origin, result)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pairs != nil {
		c.pairs.records = append(c.pairs.records, trainRecord{origin, task, names, example.Datasets})
	}
	if !origin.aside {
		withText := slices.ContainsFunc(example.Texts, func(t leakage.Text) bool { return t.Content != "" && t.Place != leakage.Solution })
		c.tasks[task] = c.tasks[task].join(trainTask{example.Datasets, names, withText})
	}
	c.crowds.Add(result)
	for _, alias := range result.Aliases {
		pair := [2]string{alias.HeldOut, alias.Train}
		if old := c.aliases[pair]; alias.Confidence >= c.minConfidence && cmp.Or(cmp.Compare(old.Confidence, alias.Confidence), cmp.Compare(alias.Evidence, old.Evidence)) < 0 {
			c.aliases[pair] = alias
		}
	}
	c.noteMatches(task, example.Datasets, origin, slices.Concat(result.Matches, result.Solutions, result.Similar))
}

func (c *comparison) noteMatches(task string, datasets []string, origin *Origin, matches []leakage.Match) {
	for _, m := range matches {
		if m.Confidence < c.minConfidence {
			continue
		}
		heldOut, text := m.Excerpts()
		f := Finding{
			Kind: Kind(m.Kind()), Split: m.Task.Split, HeldOutTask: m.Task.Name, HeldOutDataset: first(m.Task.Datasets), TrainTask: task,
			Confidence: m.Confidence, HeldOutText: &heldOut, TrainText: &text, Origin: origin,
			Evidence: "the " + m.Subject() + " appears " + m.Evidence(),
		}
		if c.note(f, datasets); c.pairs != nil {
			c.pairs.addMatch(f)
		}
		if c.each != nil {
			c.each(f)
		}
	}
}

func union(list []string, more ...string) []string {
	for _, s := range more {
		if !slices.Contains(list, s) {
			list = append(list, s)
		}
	}
	return list
}

// joinSpellings makes one training task of the spellings of its name. listed may be nil.
func (c *comparison) joinSpellings(listed *tasks.Splits) {
	renamed := catalog.JoinSpellings(listed, c.tasks, trainTask.join)
	for _, g := range c.groups {
		joined := map[string]bool{}
		for name := range g.trainTasks {
			joined[renamed.Task(name)] = true
		}
		g.best.TrainTask, g.trainTasks = renamed.Task(g.best.TrainTask), joined
	}
}

func first(datasets []string) string {
	if len(datasets) == 0 {
		return ""
	}
	return datasets[0]
}

// note files a finding under each of the training datasets.
func (c *comparison) note(f Finding, datasets []string) {
	if len(datasets) == 0 {
		datasets = []string{""}
	}
	for _, f.TrainDataset = range datasets {
		key := groupKey{f.Kind, f.Split, f.HeldOutTask, f.TrainDataset}
		g := c.groups[key]
		if g == nil {
			g = &group{best: f, trainTasks: map[string]bool{}}
			c.groups[key] = g
		} else if compareCases(&f, &g.best) < 0 {
			g.best = f
		}
		g.trainTasks[f.TrainTask] = true
	}
}

// compareCases puts the clearer of two findings of a group first.
func compareCases(a, b *Finding) int {
	order := cmp.Or(cmp.Compare(b.Confidence, a.Confidence), cmp.Compare(a.TrainTask, b.TrainTask), cmp.Compare(a.Evidence, b.Evidence), cmp.Compare(a.HeldOutDataset, b.HeldOutDataset))
	if order != 0 || a.TrainText == nil {
		return order
	}
	if order = cmp.Compare(a.TrainText.Text, b.TrainText.Text); order != 0 || a.Origin == nil || b.Origin == nil {
		return order
	}
	x, y := a.Origin, b.Origin
	return cmp.Or(cmp.Compare(x.Run, y.Run), cmp.Compare(x.Source, y.Source), x.unit-y.unit, x.piece-y.piece, cmp.Compare(x.Record, y.Record))
}

// finish returns the findings, sorted, and the pairs of datasets behind those of kind Alias.
func (c *comparison) finish() (findings []Finding, pairs []AliasPair) {
	c.doubtNumbers()
	byDataset := map[string][]string{}
	for task, known := range c.tasks {
		for _, dataset := range known.datasets {
			byDataset[dataset] = append(byDataset[dataset], task)
		}
		for _, m := range c.sameTasks(known.names) {
			c.note(Finding{
				Kind: Task, Split: m.Catalog.Name, HeldOutTask: m.Task().Name, HeldOutDataset: first(m.Task().BackingDatasets), TrainTask: task,
				Confidence: 1, Evidence: fmt.Sprintf("the task %q is on both sides", m.Task().Name),
			}, known.datasets)
		}
	}
	for _, names := range byDataset {
		slices.Sort(names)
	}
	findings = []Finding{}
	for _, g := range c.groups {
		if g.best.TrainTasks = len(g.trainTasks); g.best.TrainText != nil {
			g.best.HeldOutText, g.best.TrainText = c.scrub(g.best.HeldOutText), c.scrub(g.best.TrainText)
		}
		if g.best.Origin != nil && g.best.Origin.inCatalog {
			g.best.Origin = nil
		}
		findings = append(findings, g.best)
	}
	pairs = c.aliasPairs(byDataset)
	findings = slices.Grow(findings, len(pairs))
	given := map[groupKey]bool{} // Only a task with several datasets can be reached twice.
	shared := func(kind Kind, p AliasPair) {
		for _, task := range c.engine.Tasks(p.HeldOutDataset) {
			if key := (groupKey{kind, task.Split, task.Name, p.TrainDataset}); !given[key] {
				if len(task.Datasets) > 1 {
					given[key] = true
				}
				findings = append(findings, Finding{
					Kind: kind, Split: task.Split, HeldOutTask: task.Name, HeldOutDataset: p.HeldOutDataset, TrainTask: byDataset[p.TrainDataset][0],
					TrainDataset: p.TrainDataset, TrainTasks: len(byDataset[p.TrainDataset]), Confidence: p.Confidence, Evidence: p.Evidence,
				})
			}
		}
	}
	for dataset, names := range byDataset {
		evidence := fmt.Sprintf("%q also backs %s of the other side", dataset, term.Plural(len(names), "task"))
		shared(BackingDataset, AliasPair{HeldOutDataset: dataset, TrainDataset: dataset, Confidence: 1, Evidence: evidence})
	}
	for _, pair := range pairs {
		shared(Alias, pair)
	}
	var names []string
	for _, split := range c.heldOut.HeldOut() {
		names = append(names, split.Name)
	}
	sortFindings(findings, names)
	return findings, pairs
}

// scrub keeps credentials out of an audit's output, which often ends up in a CI log.
func (c *comparison) scrub(e *leakage.Excerpt) *leakage.Excerpt {
	before, match, after := c.scanner.Scrub(e.Text[:e.Start]), c.scanner.Scrub(e.Text[e.Start:e.End]), c.scanner.Scrub(e.Text[e.End:])
	return &leakage.Excerpt{Text: before + match + after, Start: len(before), End: len(before) + len(match)}
}

func (c *comparison) aliasPairs(byDataset map[string][]string) []AliasPair {
	aliases := slices.Collect(maps.Values(c.aliases))
	aliases = append(aliases, c.engine.LeftOver(&c.crowds, aliases)...)
	pairs := make([]AliasPair, 0, len(aliases))
	for _, alias := range aliases {
		pairs = append(pairs, AliasPair{HeldOutDataset: alias.HeldOut, TrainDataset: alias.Train, Confidence: alias.Confidence, Evidence: alias.Evidence})
	}
	confirmed := map[string][]string{}
	for _, dataset := range c.engine.Datasets() {
		key := c.verdicts.Canonical(dataset)
		confirmed[key] = append(confirmed[key], dataset)
	}
	for train := range byDataset {
		for _, heldOut := range confirmed[c.verdicts.Canonical(train)] {
			if heldOut != train {
				pairs = append(pairs, AliasPair{HeldOutDataset: heldOut, TrainDataset: train, Confirmed: true, Confidence: 1, Evidence: "confirmed in the aliases file"})
			}
		}
	}
	for i, p := range pairs {
		pairs[i].HeldOutTasks, pairs[i].TrainTasks = len(c.engine.Tasks(p.HeldOutDataset)), len(byDataset[p.TrainDataset])
	}
	slices.SortFunc(pairs, func(a, b AliasPair) int {
		return cmp.Or(cmp.Compare(b.Confidence, a.Confidence), cmp.Compare(a.HeldOutDataset, b.HeldOutDataset), cmp.Compare(a.TrainDataset, b.TrainDataset))
	})
	return pairs
}

// coverage counts the tasks of a side, and how many have what each check needs.
type coverage struct {
	side                        string
	tasks, named, backed, texts int
}

func (c *coverage) count(named bool, datasets []string) {
	c.tasks++
	if named {
		c.named++
	}
	if len(datasets) > 0 {
		c.backed++
	}
}

// summarize counts what leaks of one split, and says what could not be checked.
func (c *comparison) summarize(split *tasks.Catalog, trainName string, findings []Finding) Split {
	heldOut, train := coverage{side: split.Name, texts: leakage.CountQuestions(split)}, coverage{side: trainName}
	for _, task := range split.Tasks {
		heldOut.count(!task.Unnamed && (!format.Unnamed(task.Name) || len(task.OtherNames) > 0), task.BackingDatasets)
	}
	for _, task := range c.tasks {
		train.count(slices.ContainsFunc(task.names, func(name string) bool { return !format.Unnamed(name) }), task.datasets)
		if task.withText {
			train.texts++
		}
	}
	s := Split{Tasks: heldOut.tasks, Unchecked: map[Kind]string{}, PartlyChecked: map[Kind]string{}}
	need := func(side coverage, have int, what string, kinds ...Kind) {
		for _, kind := range kinds {
			if have == 0 {
				s.Unchecked[kind] = fmt.Sprintf("no %s task has %s", side.side, what)
				delete(s.PartlyChecked, kind)
			} else if have < side.tasks && s.Unchecked[kind] == "" {
				gap := fmt.Sprintf("%s of %s %s tasks lack %s", term.Count(side.tasks-have), term.Count(side.tasks), side.side, what)
				s.PartlyChecked[kind] = strings.TrimPrefix(s.PartlyChecked[kind]+"; "+gap, "; ")
			}
		}
	}
	for _, side := range []coverage{train, heldOut} {
		// Two sides without names still compare, by the hashes of their prompts.
		if train.named+heldOut.named > 0 || split.Tasks[0].Unnamed {
			need(side, side.named, "a name", Task)
		}
		need(side, side.backed, "a backing dataset", BackingDataset, Alias)
		need(side, side.texts, "a question", Text)
	}
	if doubt := c.onlyNumbers[split.Name]; doubt != "" {
		s.PartlyChecked[Task] = strings.TrimPrefix(s.PartlyChecked[Task]+"; "+doubt, "; ")
	}
	if c.needSimilar {
		need(train, train.texts, "a question", Similar)
		need(heldOut, heldOut.texts, "a question", Similar)
	}
	if s.Solutions = c.engine.CountSolutions(split.Name); s.Solutions == 0 && c.needSolutions {
		need(heldOut, 0, "a solution that is long enough to search for", Solution)
	}
	s.tally(split.Name, findings)
	return s
}
