package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/build/settings"
	"github.com/rollsift/rollsift/internal/guard/leakage"
	"github.com/rollsift/rollsift/internal/input/catalog"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/dataset"
	"github.com/rollsift/rollsift/pipeline/rollout"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

// NothingHeldOut is the detail of the leakage checks of a build that had none.
const NothingHeldOut = "the build held out no split, so leakage was never checked"

// A leakCheck is the build's holdout and overlap stages, made again.
type leakCheck struct {
	holdout *tasks.Holdout
	// engine is nil if the build did not look for overlap.
	engine *leakage.Engine
	policy leakage.Policy
}

func (v *verifier) prepareLeaks(ctx context.Context) error {
	if !v.manifest.Leakage.Checked && (v.Config == nil || !slices.ContainsFunc(v.Config.Tasks, isHeldOut)) {
		v.skip(NothingHeldOut, Holdout, Fairness, Overlap)
		return nil
	}
	if v.Config == nil {
		v.skip("the catalogs were not found; name the build's config with --config", Holdout, Fairness, Overlap)
		return nil
	}
	var err error
	if v.leaks, err = v.newLeakCheck(ctx); err != nil && v.Required {
		return err
	} else if err != nil {
		v.skip(fmt.Sprintf("the catalogs cannot be used (%v); name them with --config", err), Holdout, Fairness, Overlap)
	}
	return nil
}

func isHeldOut(split pipeline.SplitConfig) bool { return split.Name != tasks.Train }

func (v *verifier) newLeakCheck(ctx context.Context) (*leakCheck, error) {
	splits, err := v.readSplits(ctx)
	if err != nil {
		return nil, err
	}
	rule, err := v.readRule(ctx)
	if err != nil {
		return nil, err
	}
	l := new(leakCheck)
	if l.holdout, err = tasks.NewHoldout(splits, rule); err != nil {
		return nil, err
	}
	if ran, err := settings.Overlap.Built(v.manifest, &l.policy); !ran || err != nil {
		v.skip("the build had no overlap stage; `rollsift audit` searches any dataset for held-out text", Overlap)
		return l, err
	}
	sides, err := leakage.ReadSides(l.holdout.Against(), splits.Train(), rule.Aliases)
	if err != nil {
		return nil, err
	}
	if sides.Scope, err = v.builtScope(l.policy); err != nil {
		return nil, err
	}
	sides.MinConfidence = l.policy.MinConfidence
	l.engine = leakage.New(sides)
	return l, nil
}

// builtScope is how far the build's overlap stage looked. One without the option for solutions is from the first release.
func (v *verifier) builtScope(policy leakage.Policy) (leakage.Scope, error) {
	var newer struct{ Solution *bool }
	if _, err := settings.Stage[struct{ Solution *bool }](settings.Overlap).Built(v.manifest, &newer); err != nil || newer.Solution != nil {
		return policy.Scope(), err
	}
	v.notes = append(v.notes, "the build looked for whole questions only; `rollsift audit` also finds partial copies and solutions")
	return leakage.WholeQuestions, nil
}

func (v *verifier) readSplits(ctx context.Context) (*tasks.Splits, error) {
	for _, built := range v.manifest.Leakage.Splits {
		if !slices.ContainsFunc(v.Config.Tasks, func(s pipeline.SplitConfig) bool { return s.Name == built.Split }) {
			return nil, fmt.Errorf("the build had a split %q, which the config lacks", built.Split)
		}
	}
	var catalogs []*tasks.Catalog
	for _, split := range v.Config.Tasks {
		catalog, err := catalog.Read(ctx, &v.fetcher, split.Name, split.Source)
		if err != nil {
			return nil, err
		}
		v.noteChange("tasks."+split.Name, v.comparableHash(catalog))
		catalogs = append(catalogs, catalog)
	}
	return tasks.NewSplits(catalogs...)
}

// comparableHash hashes a catalog in the way that the build did.
func (v *verifier) comparableHash(c *tasks.Catalog) string {
	if slices.ContainsFunc(v.manifest.Inputs, func(in dataset.Input) bool { return in.HashVersion > 0 }) {
		return c.Hash
	}
	hash, _ := c.HashV1() // What the build could not have read has changed.
	return hash
}

func (v *verifier) readRule(ctx context.Context) (tasks.Rule, error) {
	var built settings.HoldoutOptions
	_, builtErr := settings.Holdout.Built(v.manifest, &built)
	configured, err := settings.Holdout.Configured(v.Config)
	rule := built.Rule(nil)
	if err = cmp.Or(builtErr, err); err == nil && configured.Aliases == "" && built.Aliases != "" {
		err = errors.New("the build had holdout.aliases, which the config lacks")
	}
	if err != nil || configured.Aliases == "" {
		return rule, err
	}
	local, err := v.fetcher.All(ctx, configured.Aliases)
	if err != nil {
		return rule, err
	}
	file, err := dataset.Describe(local.Path)
	if err != nil {
		return rule, err
	}
	v.noteChange("holdout.aliases", file.SHA256)
	rule.Aliases, err = tasks.ReadAliases(local.Path)
	return rule, err
}

func (v *verifier) noteChange(role, hash string) {
	if !slices.ContainsFunc(v.manifest.Inputs, func(in dataset.Input) bool { return in.Role == role && in.Hash == "sha256:"+hash }) {
		v.notes = append(v.notes, role+" has changed since the build; the rows were checked against it as it is now")
		v.skip(role+" has changed since the build, and the index files refer to the old version", Fairness)
	}
}

func (v *verifier) againstClause() string {
	if v.leaks == nil {
		return ""
	}
	var names []string
	for _, split := range v.leaks.holdout.Against() {
		names = append(names, split.Name)
	}
	return " or shares a known backing dataset with " + strings.Join(names, " or ")
}

func (s *scan) checkHoldout(row *dataset.Row) {
	if reason, detail := s.leaks.holdout.Check(row.TaskName, row.BackingDatasets); reason != "" {
		s.rowFaultf(Holdout, "%s", detail)
	}
	for _, name := range s.leaks.holdout.Splits().BackingDatasets(row.TaskName, row.BackingDatasets) {
		s.datasets[name] = true
	}
}

func (s *scan) checkOverlap(row *dataset.Row, c *rollout.Conversation) {
	l := s.leaks
	result := l.engine.Check(leakage.NewExample(l.holdout.Splits(), row.TaskName, row.BackingDatasets, []*rollout.Conversation{c}))
	if m, alias := l.policy.Objection(result); m != nil {
		s.rowFaultf(Overlap, "the %s of the %s task %q appears %s", m.Subject(), m.Task.Split, m.Task.Name, m.Evidence())
	} else if alias != nil {
		s.rowFaultf(Overlap, "%q seems to be the held-out %q: %s", alias.Train, alias.HeldOut, alias.Evidence)
	}
}

// checkQuotes looks for held-out questions in a published file, where a description or an option can put one.
func (v *verifier) checkQuotes(name, text string) {
	if v.leaks == nil || v.leaks.engine == nil {
		return
	}
	for _, m := range v.leaks.engine.Check(leakage.Example{Texts: []leakage.Text{{Place: leakage.Prompt, Content: text}}}).Matches {
		if v.leaks.policy.Counts(m.Confidence) {
			v.faultf(Overlap, "%s quotes the question of the %s task %q", name, m.Task.Split, m.Task.Name)
		}
	}
}

// checkFairness works the index files out again.
func (v *verifier) checkFairness(rows *totals) {
	if v.findings[Fairness] != nil {
		return
	}
	holdout := v.leaks.holdout
	for _, split := range holdout.Splits().All() {
		due := holdout.TrainIndices()
		if split.Name == tasks.Train {
			v.checkListed(tasks.Retry, split, due, false)
		} else {
			due = holdout.FairIndices(split, slices.Collect(maps.Keys(rows.datasets)))
		}
		v.checkListed(split.Name, split, due, true)
	}
	v.passf(Fairness, "the index files agree with the catalogs and the rows")
}

// checkListed makes sure that an index file lists only the allowed tasks, and perhaps all of them.
func (v *verifier) checkListed(list string, split *tasks.Catalog, allowed []int, all bool) {
	name := tasks.IndexFile(list)
	listed, err := v.readIndices(name)
	if err != nil {
		v.skip(name+" cannot be read", Fairness)
		return
	}
	for i, task := range split.Tasks {
		_, isListed := slices.BinarySearch(listed, i)
		_, isAllowed := slices.BinarySearch(allowed, i)
		if isListed && !isAllowed {
			v.faultf(Fairness, "%s lists task %d (%q), which the holdout rule leaves out", name, i, task.Name)
		} else if all && isAllowed && !isListed {
			v.faultf(Fairness, "%s lacks task %d (%q)", name, i, task.Name)
		}
	}
}
