package filters

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/guard/peeking"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/dataset"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

const peeked = "peeked"

type peekingOptions struct {
	Rules    []peeking.Rule `yaml:"rules" private:"true" doc:"Your own rules. Each has a name and one or more regular expressions, all of which must match a tool call."`
	Disable  []string       `yaml:"disable" doc:"Built-in rules to turn off. They are grader_folder, solution_folder, answer_file, answer_variable, future_commits and lost_commits."`
	Attempts bool           `yaml:"attempts" doc:"Also drop a rollout that looked for the answer key and found nothing."`
}

func (o peekingOptions) Validate() error {
	for _, name := range o.Disable {
		if known := ruleNames(peeking.Rules()); !slices.Contains(known, name) {
			return pipeline.OptionErrorf("disable", "there is no rule %q; %s", name, term.Suggest(name, known))
		}
	}
	if len(o.rules()) == 0 {
		return pipeline.OptionErrorf("disable", "no rule is left; add one under rules, or remove the stage")
	}
	if _, err := peeking.New(o.Rules, o.Attempts); err != nil {
		return &pipeline.OptionError{Option: "rules", Cause: err}
	}
	return nil
}

func (o peekingOptions) rules() []peeking.Rule {
	return append(slices.DeleteFunc(peeking.Rules(), func(rule peeking.Rule) bool { return slices.Contains(o.Disable, rule.Name) }), o.Rules...)
}

func ruleNames(rules []peeking.Rule) []string {
	var names []string
	for _, rule := range rules {
		names = append(names, rule.Name)
	}
	return slices.Compact(names)
}

// Peeking declares the stage that drops rollouts that read the answer key.
func Peeking() pipeline.StageSpec {
	info := pipeline.StageInfo{
		Name:    "peeking",
		Role:    pipeline.Guards,
		Summary: "Drops a rollout that read the answer key: the grader's files, the reference solution, a future commit or the expected answer.",
		Reasons: []pipeline.Reason{{Name: peeked, Meaning: "A tool call matches a rule, and its result does not show that the call failed.", Option: "peeking.disable"}},
	}
	return pipeline.Declare(info, peekingOptions{}, newPeeking)
}

func newPeeking(_ context.Context, env *pipeline.Env, o peekingOptions) (pipeline.Stage, error) {
	detector, err := peeking.New(o.rules(), o.Attempts)
	if err != nil {
		return nil, err
	}
	env.Checks = append(env.Checks, dataset.Check{
		Stage: "peeking", Summary: "Calls were checked for reads of the answer key, by the rules " + strings.Join(ruleNames(o.rules()), ", ") + ".",
	})
	return pipeline.StageFunc(func(_ context.Context, r *rollout.Rollout) error {
		conversations, err := r.Conversations()
		if err != nil {
			return err
		}
		// What a subagent saw reaches its parent, so the whole rollout goes.
		if peek := detector.Find(conversations); peek != nil {
			return &pipeline.Drop{Reason: peeked, Detail: describePeek(peek)}
		}
		return nil
	}), nil
}

func describePeek(peek *peeking.Peek) string {
	detail := fmt.Sprintf("rule %s matches message %d", peek.Rule, peek.Message)
	if peek.Conversation > 0 {
		detail += fmt.Sprintf(" of conversation %d", peek.Conversation)
	}
	if peek.Tool != "" {
		detail += ", a call to " + peek.Tool
	}
	const longest = 160
	if len(peek.What) > longest { // Between words, so that a key is either whole for the secrets stage or gone.
		return detail + ": " + peek.What[:strings.LastIndexByte(peek.What[:longest], ' ')+1] + "…"
	}
	return strings.TrimSuffix(detail+": "+peek.What, ": ")
}
