package filters

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/guard/leakage"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/dataset"
	"github.com/rollsift/rollsift/pipeline/rollout"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

const (
	heldOutText     = "heldout_text"
	heldOutSolution = "heldout_solution"
	heldOutSimilar  = "heldout_similar"
	heldOutAlias    = "heldout_alias"
)

var reasonFor = map[leakage.Kind]string{leakage.TextKind: heldOutText, leakage.SolutionKind: heldOutSolution, leakage.SimilarKind: heldOutSimilar}

const (
	textNotChecked   = "Text was not checked."
	suspectedAliases = "Suspected aliases"
)

type overlapOptions leakage.Policy

func (o overlapOptions) Validate() error {
	if !(o.MinConfidence <= 1) {
		return pipeline.OptionErrorf("min_confidence", "no finding is above 1; choose from 0.5 to 1")
	}
	if !o.Text && !o.Alias && !o.Solution && !o.Similar {
		return pipeline.OptionErrorf("alias", "with text and solution off too, the stage checks nothing; remove it instead")
	}
	return nil
}

// Overlap declares the stage that drops what leaks a held-out task under another name.
func Overlap() pipeline.StageSpec {
	info := pipeline.StageInfo{
		Name:    "overlap",
		Role:    pipeline.Guards,
		Summary: "Drops a rollout that contains held-out text or data under a different name. It checks the same splits as `holdout`.",
		Reasons: []pipeline.Reason{
			{Name: heldOutText, Meaning: "A held-out question appears in a prompt, reply, reasoning, tool call or tool output.", Option: "overlap.text"},
			{Name: heldOutSolution, Meaning: "The reference solution or patch of a held-out task appears in the rollout.", Option: "overlap.solution"},
			{Name: heldOutSimilar, Meaning: "The prompt seems to paraphrase a held-out question.", Option: "overlap.similar"},
			{Name: heldOutAlias, Meaning: "The backing dataset seems to be a held-out one under another name.", Option: "holdout.aliases, or overlap.alias"},
		},
	}
	return pipeline.Declare(info, overlapOptions{Text: true, Solution: true, Alias: true, MinConfidence: 0.5}, newOverlap)
}

type overlap struct {
	leakage.Policy
	engine *leakage.Engine
	splits *tasks.Splits
}

func newOverlap(_ context.Context, env *pipeline.Env, o overlapOptions) (pipeline.Stage, error) {
	if env.Holdout == nil || len(env.Holdout.Against()) == 0 {
		return pipeline.StageFunc(func(context.Context, *rollout.Rollout) error { return nil }), nil
	}
	splits := env.Holdout.Splits()
	sides, err := leakage.ReadSides(env.Holdout.Against(), splits.Train(), env.Holdout.Aliases())
	if err != nil {
		return nil, err
	}
	for _, task := range slices.Concat(sides.HeldOut, sides.Train) { // A catalog's own hash leaves out its tasks' data files.
		for _, file := range task.Files {
			if file.Hash != "" {
				env.DependsOn(task.Name + " " + file.Name + " " + file.Hash)
			}
		}
	}
	sides.Scope, sides.MinConfidence = leakage.Policy(o).Scope(), o.MinConfidence
	stage := &overlap{leakage.Policy(o), leakage.New(sides), splits}
	aliases := stage.describeAliases(env.Holdout)
	check := dataset.Check{Stage: "overlap", Summary: stage.describeText(env) + stage.describeSolutionsAndParaphrases(env.Holdout) + " " + aliases}
	if strings.HasPrefix(aliases, suspectedAliases) {
		check.Attention = aliases
	}
	env.Checks = append(env.Checks, check)
	return stage, nil
}

func (s *overlap) Apply(_ context.Context, r *rollout.Rollout) error {
	conversations, err := r.Conversations()
	if err != nil {
		return err
	}
	result := s.engine.Check(leakage.NewExample(s.splits, r.TaskName, r.BackingDatasets, conversations))
	m, alias := s.Objection(result)
	if m != nil {
		question, _ := m.Excerpts()
		return pipeline.Dropf(reasonFor[m.Kind()], "the %s of the %s task %q appears %s (confidence %.2f): %.200q",
			m.Subject(), m.Task.Split, m.Task.Name, m.Evidence(), m.Confidence, question.Text[question.Start:question.End])
	}
	if alias != nil {
		task := s.engine.Tasks(alias.HeldOut)[0]
		return pipeline.Dropf(heldOutAlias, "%q seems to be %q, which backs the %s task %q: %s (confidence %.2f); if it is other data, label the pair different in holdout.aliases",
			alias.Train, alias.HeldOut, task.Split, task.Name, alias.Evidence, alias.Confidence)
	}
	return nil
}

// describeText and describeAliases go on the card, so they give counts and no text of a task.
func (s *overlap) describeText(env *pipeline.Env) string {
	if !s.Text {
		return textNotChecked
	}
	var searched, unchecked []string
	for _, split := range env.Holdout.Against() {
		if n := leakage.CountQuestions(split); n > 0 {
			searched = append(searched, fmt.Sprintf("%s of %s %s tasks", term.Count(n), term.Count(len(split.Tasks)), split.Name))
		} else {
			unchecked = append(unchecked, split.Name)
			env.Warnf("overlap: the split %q has no questions, so its text is not checked; name their column in fields.question", split.Name)
		}
	}
	var sentences []string
	if len(searched) > 0 {
		sentences = append(sentences, "Every message was searched for the questions of "+strings.Join(searched, " and ")+".")
	}
	if len(unchecked) > 0 {
		sentences = append(sentences, "Text was not checked against "+strings.Join(unchecked, " and ")+", for want of questions.")
	}
	return strings.Join(sentences, " ")
}

func (s *overlap) describeSolutionsAndParaphrases(holdout *tasks.Holdout) (sentences string) {
	solutions := 0
	for _, split := range holdout.Against() {
		solutions += s.engine.CountSolutions(split.Name)
	}
	switch {
	case solutions > 0 && s.Solution:
		sentences = " Every message was searched for the solutions of " + term.Plural(solutions, "held-out task") + "."
	case solutions > 0:
		sentences = " Solutions were not checked."
	}
	if s.Similar {
		sentences += " Likely paraphrases of held-out questions were dropped."
	}
	return sentences
}

func (s *overlap) describeAliases(holdout *tasks.Holdout) string {
	backed := func(c *tasks.Catalog) bool { return len(c.Tasks[0].BackingDatasets) > 0 }
	switch {
	case !slices.ContainsFunc(holdout.Against(), backed):
		return "Aliases were not checked, since the held-out tasks have no backing datasets."
	case s.splits.Train() == nil && !s.Alias:
		return "Aliases were not checked."
	case s.splits.Train() == nil:
		return "With no training catalog, aliases were looked for in each rollout's dataset name and prompt."
	}
	aliases := slices.DeleteFunc(s.engine.Aliases(), func(a leakage.Alias) bool { return !s.Counts(a.Confidence) })
	if len(aliases) == 0 {
		return "No backing dataset in the training catalog is a suspected alias of a held-out one."
	}
	trainSide, heldOutSide := map[string]bool{}, map[string]bool{}
	for _, alias := range aliases {
		trainSide[alias.Train], heldOutSide[alias.HeldOut] = true, true
	}
	touched := []string{countTouched(s.splits.Train(), trainSide)}
	for _, split := range holdout.Against() {
		touched = append(touched, countTouched(split, heldOutSide))
	}
	outcome := "rollouts on those training datasets are dropped"
	if !s.Alias {
		outcome = "nothing is dropped for that"
	}
	return fmt.Sprintf(suspectedAliases+", in %s of datasets, touch %s tasks; %s.", term.Plural(len(aliases), "pair"), strings.Join(touched, ", "), outcome)
}

func countTouched(split *tasks.Catalog, datasets map[string]bool) string {
	n := 0
	for _, task := range split.Tasks {
		if slices.ContainsFunc(task.BackingDatasets, func(d string) bool { return datasets[d] }) {
			n++
		}
	}
	return term.Count(n) + " " + split.Name
}
