package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/rollsift/rollsift/internal/storage"
	"github.com/rollsift/rollsift/pipeline/dataset"
	"github.com/rollsift/rollsift/pipeline/rollout"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

// Env is what a stage's constructor can learn from the build, and tell it.
// Constructors run one after another, that of the stage that HoldsOut first. The zero Env is
// enough to test a stage.
type Env struct {
	// Splits are the config's catalogs.
	Splits *tasks.Splits
	// Holdout is set by the stage that HoldsOut. The index files and the last check of the rows use it too.
	Holdout *tasks.Holdout
	// Tokenization is set by the stage that Tokenizes, and decides the token columns.
	Tokenization *dataset.Tokenization
	// ScoreKeys and MinScore are set by the stage that keeps solved rollouts, and decide the reward column.
	ScoreKeys []string
	MinScore  float64
	// Scrub, if a stage sets it, is applied to the free text of the ledger and the report, after those of earlier stages.
	Scrub func(string) string
	// Checks are the stages' accounts of what they check, for the card and the report.
	Checks []dataset.Check
	// AllowCommands is that of Options. Without it, a stage must run no program that the config names.
	AllowCommands bool

	fetcher *storage.Fetcher
	inputs  []dataset.Input
	warn    func(string)

	dependencies []string
	// choosing is the build, once its corpus-wide stages choose.
	choosing *Build
}

// DependsOn makes a change in version redo finished work. It is for what a stage
// reads apart from its options and File, and appears in no output.
func (e *Env) DependsOn(version string) { e.dependencies = append(e.dependencies, version) }

// Warnf shows the user a warning.
func (e *Env) Warnf(format string, args ...any) {
	if e.warn != nil {
		e.warn(fmt.Sprintf(format, args...))
	}
}

// File returns the local path of a file that a stage reads, downloading it if
// it is on the Hub. Its hash goes into the manifest under role, such as
// "holdout.aliases", and a change to it redoes finished work.
func (e *Env) File(ctx context.Context, role, path string) (string, error) {
	file, err := cmp.Or(e.fetcher, &storage.Fetcher{}).All(ctx, path)
	if err != nil {
		return "", err
	}
	sum, err := dataset.Describe(file.Path)
	if err != nil {
		return "", err
	}
	e.inputs = append(e.inputs, dataset.Input{Role: role, Name: path, Files: 1, Bytes: sum.Bytes, Hash: "sha256:" + sum.SHA256, Commit: file.Commit})
	return file.Path, nil
}

// Model returns the local folder with the tokenizer files of a model on the
// Hub, named OWNER/NAME[@REV], and records its commit in the manifest.
func (e *Env) Model(ctx context.Context, role, name string) (string, error) {
	model, err := cmp.Or(e.fetcher, &storage.Fetcher{}).Model(ctx, name)
	if err != nil {
		return "", err
	}
	e.inputs = append(e.inputs, dataset.Input{Role: role, Name: name, Commit: model.Commit})
	return model.Path, nil
}

// Score returns a rollout's score, if it was graded, and whether it counts as
// solved. An input that is assumed solved needs no score, but a score overrules it.
func (e *Env) Score(r *rollout.Rollout) (score float64, graded, solved bool) {
	keys, lowest := e.ScoreKeys, e.MinScore
	if keys == nil {
		keys, lowest = defaultScoreKeys, 1
	}
	if score, graded = r.Score(keys); !graded {
		return 0, false, r.AssumedSolved
	}
	return score, true, score >= lowest
}

var defaultScoreKeys = slices.Clip(rollout.DefaultScoreKeys())
