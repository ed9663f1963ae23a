package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/rollsift/rollsift/pipeline/dataset"
	"github.com/rollsift/rollsift/pipeline/load"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

// A builtStage has either a Stage or a CorpusStage.
type builtStage struct {
	stageConfig
	each   Stage
	corpus CorpusStage
}

// prepare reads the catalogs and constructs the stages.
func (b *Build) prepare(ctx context.Context) error {
	catalogs, err := b.readCatalogs(ctx)
	if err != nil {
		return err
	}
	if b.env.Splits, err = tasks.NewSplits(catalogs...); err != nil {
		return err
	}
	b.stages = make([]builtStage, len(b.config.stages))
	for _, holdoutFirst := range []bool{true, false} {
		for i, stage := range b.config.stages {
			if (stage.Name == holdoutStage) == holdoutFirst {
				if b.stages[i], err = b.construct(ctx, stage); err != nil {
					return err
				}
			}
		}
		if b.env.Holdout == nil {
			if b.env.Holdout, err = tasks.NewHoldout(b.env.Splits, tasks.Rule{}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *Build) construct(ctx context.Context, config stageConfig) (builtStage, error) {
	built, err := config.build(ctx, b.env, config.options)
	if blamed, ok := errors.AsType[*OptionError](err); ok && ctx.Err() == nil {
		return builtStage{}, &ConfigError{[]Problem{{config.place(blamed.Option), fmt.Sprintf("stage %q: %v", config.Name, err)}}}
	} else if err != nil {
		return builtStage{}, fmt.Errorf("%s: stage %q: %w", config.place(""), config.Name, err)
	}
	if config.corpusWide {
		return builtStage{stageConfig: config, corpus: built.(CorpusStage)}, nil
	}
	return builtStage{stageConfig: config, each: built.(Stage)}, nil
}

func (b *Build) readCatalogs(ctx context.Context) ([]*tasks.Catalog, error) {
	catalogs := make([]*tasks.Catalog, len(b.config.Tasks))
	faults := make([]error, len(catalogs))
	var group errgroup.Group
	for i, split := range b.config.Tasks {
		group.Go(func() error {
			catalogs[i], faults[i] = b.env.fetcher.ReadCatalog(ctx, split.Name, split.Source)
			return nil
		})
	}
	_ = group.Wait() // Every split's fault is reported, not just the first.
	return catalogs, errors.Join(faults...)
}

// resolveInputs downloads the rollouts that are on the Hub.
func (b *Build) resolveInputs(ctx context.Context) ([]load.Input, error) {
	inputs := slices.Clone(b.config.Rollouts)
	for i := range inputs {
		input := &inputs[i]
		local, err := b.env.fetcher.Rollouts(ctx, input.Path)
		if err != nil {
			return nil, err
		}
		rewards, err := b.env.fetcher.All(ctx, input.Rewards)
		if err != nil {
			return nil, err
		}
		input.Path, input.Only, input.Rewards = local.Path, local.Files, rewards.Path
		input.Skip = []string{b.target.Dir, b.target.Side, b.work}
	}
	return inputs, nil
}

func (b *Build) schema() dataset.Schema {
	tokens := b.env.Tokenization
	return dataset.Schema{
		JSONAsString: b.config.Output.JSONAs == "string",
		Diagnostics:  b.config.Output.Diagnostics,
		Counts:       tokens != nil,
		IDs:          tokens != nil && tokens.IDs,
	}
}
