package filters

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"sync/atomic"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/base/texts"
	"github.com/rollsift/rollsift/internal/build/settings"
	"github.com/rollsift/rollsift/internal/guard/secrets"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/dataset"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

const (
	secretReason   = "secret"
	secretRedacted = "secret_redacted"
)

type secretsOptions settings.SecretsOptions

func (o secretsOptions) scanner() (*secrets.Scanner, error) {
	scanner, err := settings.SecretsOptions(o).Scanner()
	if bad, ok := errors.AsType[*secrets.ExpressionError](err); ok {
		return nil, &pipeline.OptionError{Option: bad.Option, Cause: bad}
	}
	return scanner, err
}

func (o secretsOptions) Validate() error {
	_, err := o.scanner()
	return err
}

// Secrets declares the stage that keeps credentials out of the dataset.
func Secrets() pipeline.StageSpec {
	info := pipeline.StageInfo{
		Name:    "secrets",
		Summary: "Redacts credentials. Drops the rollout if a credential is in text that is trained on, or in captured token ids.",
		Reasons: []pipeline.Reason{{
			Name:    secretReason,
			Meaning: "A secret was found where it cannot be redacted: in text that is trained on, in captured token ids, or in the name of the task or its backing dataset.",
			Option:  "secrets.allow, or secrets.trained",
		}},
		ChangesMessages: true,
		Role:            pipeline.Guards,
	}
	return pipeline.Declare(info, secretsOptions{Trained: "drop"}, newSecrets)
}

type secretsStage struct {
	env           *pipeline.Env
	scanner       *secrets.Scanner
	redactTrained bool
	// clean holds the hashes of recent prompts and tools that had no secret.
	clean [1 << 12]atomic.Uint64
	seed  maphash.Seed
}

func newSecrets(_ context.Context, env *pipeline.Env, o secretsOptions) (pipeline.Stage, error) {
	scanner, err := o.scanner()
	if err != nil {
		return nil, err
	}
	sought := "API keys, tokens, private keys and passwords in URLs"
	if o.Emails {
		sought += ", and for e-mail addresses"
	}
	if o.HomeFolders {
		sought += ", and for home folders"
	}
	if len(o.Patterns) > 0 {
		sought += ", and for " + term.Plural(len(o.Patterns), "custom pattern")
	}
	env.Scrub = scanner.Scrub
	env.Checks = append(env.Checks, dataset.Check{Stage: "secrets", Summary: "Messages, tool calls and tool definitions were scanned for " + sought + "."})
	return &secretsStage{env: env, scanner: scanner, redactTrained: o.Trained == "redact", seed: maphash.MakeSeed()}, nil
}

// A textField is one string of a conversation that reaches the dataset.
type textField struct {
	texts.Text
	index   int // Of the message, or of the tool.
	trained bool
	shared  bool // Many rollouts are likely to have the same text.
}

const toolDefinition = "definition"

func (f textField) String() string {
	if f.Part == toolDefinition {
		return fmt.Sprintf("the definition of tool %d", f.index)
	}
	return fmt.Sprintf("the %s of message %d", f.Part, f.index)
}

func visitText(c *rollout.Conversation, visit func(textField)) {
	for i := range c.Tools {
		visit(textField{Text: texts.Text{Value: &c.Tools[i], Part: toolDefinition, JSON: true}, index: i, shared: true})
	}
	prompt := true
	for i := range c.Messages {
		m := &c.Messages[i]
		prompt = prompt && m.Role != rollout.Assistant
		for t := range texts.Of(m) {
			visit(textField{Text: t, index: i, trained: m.Trained, shared: prompt})
		}
	}
}

// visitMetadata visits the other strings that reach a row or the ledger.
func visitMetadata(r *rollout.Rollout, visit func(*string)) {
	visit(&r.TaskName)
	visit(&r.Model)
	visit(&r.Attempt.ExceptionType)
	for i := range r.BackingDatasets {
		visit(&r.BackingDatasets[i])
	}
	for i := range r.Rewards {
		visit(&r.Rewards[i].Name)
	}
}

func (s *secretsStage) Apply(_ context.Context, r *rollout.Rollout) error {
	conversations, err := r.Conversations()
	if err != nil {
		return err
	}
	var found []secrets.Secret
	visitMetadata(r, func(text *string) { found = append(found, s.scanner.Find(*text)...) })
	for _, c := range conversations {
		visitText(c, func(f textField) { found = append(found, s.find(f)...) })
	}
	if len(found) == 0 {
		return nil
	}
	return s.redact(r, conversations, s.scanner.Redactor(found))
}

func (s *secretsStage) find(f textField) []secrets.Secret {
	find := s.scanner.Find
	if f.JSON {
		find = s.scanner.FindJSON
	}
	if !f.shared {
		return find(*f.Value)
	}
	hash := maphash.String(s.seed, *f.Value)
	if f.JSON {
		hash = ^hash
	}
	slot := &s.clean[hash%uint64(len(s.clean))]
	if slot.Load() == hash {
		return nil
	}
	found := find(*f.Value)
	if len(found) == 0 {
		slot.Store(hash)
	}
	return found
}

func (s *secretsStage) redact(r *rollout.Rollout, conversations []*rollout.Conversation, redactor *secrets.Redactor) error {
	task, datasets := r.TaskName, r.BackingDatasets
	r.BackingDatasets, r.Rewards = slices.Clone(datasets), slices.Clone(r.Rewards)
	repaired := false
	visitMetadata(r, func(text *string) {
		if redacted := redactor.Text(*text); redacted != *text {
			*text, repaired = redacted, true
		}
	})
	if r.TaskName != task || !slices.Equal(r.BackingDatasets, datasets) {
		return pipeline.Dropf(secretReason, "a secret is in the name of the task or its backing dataset, and leakage cannot be checked under another name")
	}
	for _, c := range conversations {
		changed, obstacle := s.redactConversation(c, redactor)
		switch {
		case obstacle == "":
			repaired = repaired || changed
		case c.Subagent:
			r.DropRow(c, secretReason, obstacle)
		case len(conversations) > 1:
			return pipeline.Dropf(secretReason, "conversation %d: %s", c.Index, obstacle)
		default:
			return &pipeline.Drop{Reason: secretReason, Detail: obstacle}
		}
	}
	if repaired {
		r.Repair(secretRedacted)
	}
	return nil
}

// redactConversation says in obstacle why the conversation cannot be kept, if it cannot.
func (s *secretsStage) redactConversation(c *rollout.Conversation, redactor *secrets.Redactor) (changed bool, obstacle string) {
	captured := s.env.Tokenization != nil && s.env.Tokenization.Source == "captured"
	c.Unshare()
	visitText(c, func(f textField) {
		if obstacle != "" {
			return
		}
		redact, found := redactor.Text, s.find(f)
		if f.JSON {
			redact = redactor.JSON
		}
		redacted := redact(*f.Value)
		if redacted == *f.Value && len(found) == 0 {
			return
		}
		what := "a copy of a secret found elsewhere in the rollout"
		if len(found) > 0 {
			what = "a secret (" + found[0].Kind + ")"
		}
		*f.Value, changed = redacted, true
		switch {
		case f.trained && !s.redactTrained:
			obstacle = fmt.Sprintf("%s is in %s, which is trained", what, f)
		case captured:
			obstacle = fmt.Sprintf("%s is in %s, and captured token ids cannot be redacted", what, f)
		case len(s.find(f)) > 0:
			obstacle = fmt.Sprintf("%s is in %s, spread over several values", what, f)
		}
	})
	return changed, obstacle
}
