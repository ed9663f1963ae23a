// Package tokenize holds the stage that gives each row its token ids, its loss
// mask and its counts.
package tokenize

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/rollsift/rollsift/internal/bpe"
	"github.com/rollsift/rollsift/internal/mask"
	"github.com/rollsift/rollsift/internal/model"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/dataset"
)

const (
	tooLong       = "too_long"
	needsLabels   = "needs_labels"
	noCapturedIDs = "no_captured_ids"
)

type options mask.Options

// Stage declares the tokenize stage.
func Stage() pipeline.StageSpec {
	info := pipeline.StageInfo{
		Name:    "tokenize",
		Summary: "Builds each row's token ids, loss mask and counts, and checks that the chat template lost nothing.",
		Reasons: []pipeline.Reason{
			{Name: tooLong, Meaning: "The row has more than `max_tokens` tokens.", Option: "tokenize.max_tokens"},
			{Name: mask.NothingTrainable, Meaning: "No token of the row takes loss.", Option: "tokenize.skip_failed_calls"},
			{Name: mask.TemplateError, Meaning: "The template refuses the conversation, or a reply's span or stop token cannot be established.", Option: "tokenize.template or tokenize.system"},
			{Name: mask.ContentLost, Meaning: "A message, a call or a tool's definition did not reach the rendered text.", Option: "tokenize.template or tokenize.history"},
			{Name: mask.ControlText, Meaning: "Content spells a control token, or an argument holds the template's delimiter.", Option: "tokenize.allow_control_text"},
			{Name: needsLabels, Meaning: "Part of a reply must stay untrained, which only token columns can tell a trainer.", Option: "tokenize.tokenizer"},
			{Name: noCapturedIDs, Meaning: "With `source: captured`, the rollout has no usable ids from the inference engine.", Option: "tokenize.source"},
		},
	}
	return pipeline.Declare(info, options(mask.DefaultOptions()), newStage)
}

func (o options) Validate() error {
	var faults []error
	refuse := func(refused bool, option, why string) {
		if refused {
			faults = append(faults, pipeline.OptionErrorf(option, "%s", why))
		}
	}
	if _, err := mask.Options(o).Now(); err != nil {
		refuse(true, "date", err.Error())
	}
	if _, err := mask.Options(o).TemplateVariables(); err != nil {
		refuse(true, "variables", err.Error())
	}
	if o.Source == mask.Captured {
		const fixed = "captured ids cannot be rendered again; remove this option or set source: messages"
		refuse(o.Reasoning == mask.Masked || o.Reasoning == mask.Dropped || o.Reasoning == mask.Inline, "reasoning", fixed)
		refuse(o.History == mask.Split, "history", fixed)
		refuse(o.System == mask.AsUser || o.System == mask.Merged, "system", fixed)
		refuse(o.Mask == mask.Derived, "mask", fixed)
		refuse(o.SkipPrefill, "skip_prefill", fixed)
	}
	refuse(o.Tokenizer == "" && o.Template != "" && o.Template != model.ChatML,
		"template", "a template needs the tokenizer of its model; set tokenizer too")
	return errors.Join(faults...)
}

func newStage(ctx context.Context, env *pipeline.Env, o options) (pipeline.Stage, error) {
	s := &stage{options: o}
	made := &dataset.Tokenization{IDs: o.Tokenizer != "" || o.Source == mask.Captured, Source: o.Source}
	env.Tokenization = made
	if o.Source == mask.Captured {
		made.Mask = "captured"
		if o.Tokenizer == "" {
			return s, nil
		}
	}

	m, name, err := loadModel(ctx, env, cmp.Or(o.Tokenizer, model.DefaultEncoding))
	if err != nil {
		return nil, &pipeline.OptionError{Option: "tokenizer", Cause: err}
	}
	template := o.Template
	if strings.HasPrefix(template, "hf://") {
		template, err = env.File(ctx, "tokenize.template", template)
	}
	if err == nil {
		err = m.UseTemplate(template)
	}
	if err == nil {
		s.masker, err = mask.New(m, mask.Options(o))
	}
	if err != nil {
		return nil, &pipeline.OptionError{Option: "template", Cause: err}
	}

	made.Tokenizer, made.TokenizerSHA256 = name, m.TokenizerSHA256
	source := m.Template.Source
	if made.Template = m.Template.Name; m.ToolTemplate != m.Template {
		made.Template, source = made.Template+" and "+m.ToolTemplate.Name, source+m.ToolTemplate.Source
	}
	made.TemplateSHA256 = model.SHA256([]byte(source))
	switch {
	case o.Source == mask.Captured:
	case s.masker.Derived():
		made.Mask = "derived"
	default:
		made.Mask = "generation markers"
	}
	for variable := range o.Variables {
		if !strings.Contains(source, variable) {
			env.Warnf("tokenize: %s does not use the variable %q", made.Template, variable)
		}
	}
	return s, nil
}

// Masker lets the build's report show rows token by token. It may be nil.
func (s *stage) Masker() *mask.Masker { return s.masker }

var hubName = regexp.MustCompile(`^\w[\w.-]*/\w[\w.-]*(@\S+)?$`)

// loadModel also returns the name that the dataset knows the tokenizer by.
func loadModel(ctx context.Context, env *pipeline.Env, source string) (m *model.Model, name string, err error) {
	const role = "tokenize.tokenizer"
	name = source
	info, missing := os.Stat(source)
	switch {
	case model.IsEncoding(source):
	case missing == nil:
		if !info.IsDir() && filepath.Base(source) != "tokenizer.json" {
			return nil, "", errors.New(source + " is a file; name the model's folder")
		} else if !info.IsDir() {
			source = filepath.Dir(source)
		}
		if source, err = filepath.Abs(source); err != nil {
			return nil, "", err
		}
		name = filepath.Base(source)
		// These can change the ids too, so a change to one must redo finished work.
		for _, file := range []string{"tokenizer_config.json", "special_tokens_map.json", "config.json"} {
			if _, missing := os.Stat(filepath.Join(source, file)); missing == nil {
				if _, err := env.File(ctx, role, filepath.Join(source, file)); err != nil {
					return nil, "", err
				}
			}
		}
	case hubName.MatchString(strings.TrimPrefix(source, "hf://")):
		name = strings.TrimPrefix(source, "hf://")
		if source, err = env.Model(ctx, role, name); err != nil {
			return nil, "", err
		}
	default:
		return nil, "", errors.New(source + " is not a folder, a Hub name (OWNER/NAME) or one of " + strings.Join(bpe.OpenAIEncodings(), ", "))
	}
	m, err = model.Load(source)
	return m, name, err
}
