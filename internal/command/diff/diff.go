// Package diff says what changed between two builds, from their manifests and ledgers.
package diff

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/dataset"
)

// A Report is the result of Compare, and what --json prints.
type Report struct {
	A string `json:"a"`
	B string `json:"b"`
	// SameRows is true if the shards have the same bytes.
	SameRows bool `json:"same_rows"`
	// Config has the settings that differ, and Inputs what both builds read with other content.
	Config []Change `json:"config"`
	Inputs []Change `json:"inputs"`
	// Private names the settings that no manifest holds, which cannot be compared.
	Private []string `json:"private"`
	Funnel  []Step   `json:"funnel"`
	Totals  []Count  `json:"totals"`
	// Rollouts is nil unless both folders have a ledger.
	Rollouts *Moves   `json:"rollouts"`
	Notes    []string `json:"notes"`
}

// A Count is a figure of both builds. It is nil for a build that does not have it.
type Count struct {
	Name string `json:"name"`
	A    *int64 `json:"a"`
	B    *int64 `json:"b"`
}

// A Step counts the rollouts that a stage dropped.
type Step struct {
	Count
	Reasons []Count `json:"reasons"`
}

// Compare reads two output folders. The registry gives the defaults of the stages' options.
func Compare(ctx context.Context, dirA, dirB string, registry *pipeline.Registry) (*Report, error) {
	a, err := dataset.ReadManifest(dirA)
	if err != nil {
		return nil, err
	}
	b, err := dataset.ReadManifest(dirB)
	if err != nil {
		return nil, err
	}
	r := &Report{
		A: dirA, B: dirB, SameRows: slices.Equal(a.Shards(), b.Shards()),
		Funnel: funnel(a, b), Totals: totals(a, b), Notes: []string{},
	}
	var unknown []string
	r.Inputs, unknown = changedInputs(a, b)
	for _, role := range unknown {
		r.Notes = append(r.Notes, role+" may or may not have changed: the two releases hash it differently.")
	}
	if r.Config, r.Private, err = changedSettings(a, b, registry); err != nil {
		return nil, err
	}
	if x, y := a.Tokenization, b.Tokenization; x != nil && y != nil && (x.Tokenizer != y.Tokenizer || x.TokenizerSHA256 != y.TokenizerSHA256) {
		r.Notes = append(r.Notes, "The builds have different tokenizers, so their token counts are not comparable.")
	}
	r.Rollouts, err = moves(ctx, dirA, dirB)
	if missing, ok := errors.AsType[*fs.PathError](err); ok && errors.Is(err, fs.ErrNotExist) {
		r.Notes = append(r.Notes, fmt.Sprintf("%s is missing, as in a copy from the Hub, so individual rollouts are not compared.", missing.Path))
		return r, nil
	}
	return r, err
}

func totals(a, b *dataset.Manifest) []Count {
	all := []Count{
		{"rollouts", &a.Counts.Rollouts, &b.Counts.Rollouts}, {"kept", &a.Counts.Kept, &b.Counts.Kept}, {"rows", &a.Counts.Rows, &b.Counts.Rows},
	}
	for _, count := range []Count{
		{"tokens", &a.Counts.Tokens, &b.Counts.Tokens},
		{"trainable_tokens", &a.Counts.TrainableTokens, &b.Counts.TrainableTokens},
		{"longest_row", &a.Counts.LongestRow, &b.Counts.LongestRow},
	} {
		if !a.Schema.Counts {
			count.A = nil
		}
		if !b.Schema.Counts {
			count.B = nil
		}
		all = append(all, count)
	}
	return all
}

// funnel follows B's order, and puts a stage that only A has after the one that it followed there.
func funnel(a, b *dataset.Manifest) []Step {
	stagesA, namesA := stagesByName(a)
	stagesB, names := stagesByName(b)
	next := 0
	for _, name := range namesA {
		if !slices.Contains(names, name) {
			names = slices.Insert(names, next, name)
		}
		next = slices.Index(names, name) + 1
	}
	var steps []Step
	for _, name := range names {
		x, y := stagesA[name], stagesB[name]
		step := Step{Count{name, dropped(x, ""), dropped(y, "")}, []Count{}}
		for _, stage := range []*dataset.StageCount{y, x} {
			if stage == nil {
				continue
			}
			for _, r := range stage.Reasons {
				if !slices.ContainsFunc(step.Reasons, func(c Count) bool { return c.Name == r.Reason }) {
					step.Reasons = append(step.Reasons, Count{r.Reason, dropped(x, r.Reason), dropped(y, r.Reason)})
				}
			}
		}
		steps = append(steps, step)
	}
	return steps
}

func stagesByName(m *dataset.Manifest) (stages map[string]*dataset.StageCount, names []string) {
	stages = map[string]*dataset.StageCount{}
	for i, stage := range m.Funnel {
		name := unique(stage.Stage, names)
		stages[name], names = &m.Funnel[i], append(names, name)
	}
	return stages, names
}

// unique numbers a name that is taken, as that of a stage which is listed twice.
func unique(name string, taken []string) string {
	numbered := name
	for n := 2; slices.Contains(taken, numbered); n++ {
		numbered = fmt.Sprintf("%s#%d", name, n)
	}
	return numbered
}

// dropped counts a stage's drops for a reason, or for any if that is empty.
func dropped(stage *dataset.StageCount, reason string) *int64 {
	if stage == nil {
		return nil
	}
	var n int64
	for _, r := range stage.Reasons {
		if reason == "" || r.Reason == reason {
			n += r.Count
		}
	}
	return &n
}
