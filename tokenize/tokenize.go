// Package tokenize holds the stage that gives each row its token ids, its loss
// mask and its counts.
package tokenize

import (
	"errors"

	"github.com/rollsift/rollsift/internal/token/mask"
	"github.com/rollsift/rollsift/internal/token/student"
	"github.com/rollsift/rollsift/pipeline"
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
		Role:    pipeline.Tokenizes,
		Summary: "Computes each row's token ids, loss mask and token counts, and checks that the chat template left nothing out.",
		Reasons: []pipeline.Reason{
			{Name: tooLong, Meaning: "The row has more than `max_tokens` tokens, and is not cut to fit.", Option: "tokenize.max_tokens or tokenize.overflow"},
			{Name: mask.NothingTrainable, Meaning: "The row has no token to train on.", Option: "tokenize.skip_failed_calls"},
			{Name: mask.TemplateError, Meaning: "The chat template rejects the conversation, or a reply or its stop token cannot be located in the rendered text.", Option: "tokenize.template or tokenize.system"},
			{Name: mask.ContentLost, Meaning: "The chat template left a message, a tool call or a tool definition out of the rendered text.", Option: "tokenize.template or tokenize.history"},
			{Name: mask.ControlText, Meaning: "A message contains the text of a control token, or a tool argument contains the template's delimiter for arguments.", Option: "tokenize.allow_control_text"},
			{Name: needsLabels, Meaning: "All or part of a reply must be left out of the loss. That requires token ids and labels, and no tokenizer is named.", Option: "tokenize.tokenizer"},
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
	refuse(o.MinKept > 1, "min_kept", "it is a share of the replies, so choose from 0 to 1")
	refuse(o.Overflow == mask.Cut && o.MaxTokens == 0, "overflow", "there is no length to cut to; set max_tokens too")
	if o.Source == mask.Captured {
		const fixed = "captured ids cannot be rendered again; remove this option or set source: messages"
		refuse(o.Reasoning == mask.Masked || o.Reasoning == mask.Dropped || o.Reasoning == mask.Inline, "reasoning", fixed)
		refuse(o.History == mask.Split, "history", fixed)
		refuse(o.System == mask.AsUser || o.System == mask.Merged, "system", fixed)
		refuse(o.Mask == mask.Derived, "mask", fixed)
		refuse(o.SkipPrefill, "skip_prefill", fixed)
	}
	refuse(o.Tokenizer == "" && o.Template != "" && o.Template != student.ChatML,
		"template", "a template needs the tokenizer of its model; set tokenizer too")
	return errors.Join(faults...)
}
