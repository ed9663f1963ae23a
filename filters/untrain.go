package filters

import (
	"context"
	"errors"
	"regexp"
	"slices"

	"github.com/rollsift/rollsift/internal/guard/toolerror"
	"github.com/rollsift/rollsift/internal/input/chat"
	"github.com/rollsift/rollsift/internal/token/mask"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

const (
	errorUntrained  = "error_untrained"
	repeatUntrained = "repeat_untrained"
)

type untrainOptions struct {
	Results      []string `yaml:"results" doc:"Regular expressions for tool results that show a mistake. If one matches, the reply that made the call is left out of the loss."`
	CommonErrors *bool    `yaml:"common_errors" doc:"Use the built-in patterns for mistaken calls, which do not match failing tests. This is on by default only if neither results nor repeats is set."`
	Repeats      bool     `yaml:"repeats" doc:"Leave a reply out of the loss if it makes the same tool calls as the previous reply."`
	Except       []string `yaml:"except" doc:"Regular expressions for exceptions. A tool result that matches one never causes its reply to be left out of the loss."`
	UserResults  bool     `yaml:"user_results" doc:"If a reply has no tool calls, treat the next user message as its result. Use this for agents that write their commands as plain text."`
}

func (o untrainOptions) Validate() error {
	_, err := newUntrain(o)
	return err
}

// Untrain declares the stage that keeps mistaken replies as context and takes them out of the loss.
func Untrain() pipeline.StageSpec {
	info := pipeline.StageInfo{
		Name:            "untrain",
		Summary:         "Leaves a reply out of the loss if its tool result shows a mistake, or if it repeats the previous calls. The reply stays as context.",
		Reasons:         []pipeline.Reason{{Name: mask.NothingTrainable, Meaning: "No reply is left to train on.", Option: "untrain.except"}},
		ChangesMessages: true,
	}
	return pipeline.Declare(info, untrainOptions{}, func(_ context.Context, _ *pipeline.Env, o untrainOptions) (pipeline.Stage, error) {
		return newUntrain(o)
	})
}

type untrain struct {
	untrainOptions
	results, except []*regexp.Regexp
	common          bool
}

func newUntrain(o untrainOptions) (*untrain, error) {
	idle := len(o.Results) == 0 && !o.Repeats
	u := &untrain{untrainOptions: o, common: idle}
	if o.CommonErrors != nil {
		u.common = *o.CommonErrors
	}
	if idle && !u.common {
		return nil, pipeline.OptionErrorf("common_errors", "with no results and no repeats, the stage does nothing; remove it instead")
	}
	var errResults, errExcept error
	u.results, errResults = compilePatterns("results", o.Results...)
	u.except, errExcept = compilePatterns("except", o.Except...)
	return u, errors.Join(errResults, errExcept)
}

func (u *untrain) Apply(_ context.Context, r *rollout.Rollout) error {
	conversations, err := r.Conversations()
	if err != nil {
		return err
	}
	changes := changeCounts{}
	left := 0
	for _, c := range conversations {
		c.Unshare()
		for i := range c.Messages {
			if !c.Messages[i].Trained {
				continue
			}
			if why := u.judge(c.Messages, i); why != "" {
				c.Messages[i].Trained = false
				changes[why]++
			} else {
				left++
			}
		}
	}
	if changes.record(r); left == 0 && len(changes) > 0 {
		return pipeline.Dropf(mask.NothingTrainable, "every reply is a mistake or a repeat")
	}
	return nil
}

// judge returns why reply i should take no loss, or "".
func (u *untrain) judge(messages []rollout.Message, i int) string {
	results := chat.Results(messages, i)
	if u.UserResults && len(messages[i].ToolCalls) == 0 && i+1 < len(messages) && messages[i+1].Role == rollout.User {
		results = messages[i+1 : i+2]
	}
	spared := false
	for _, result := range results {
		text := toolerror.Unwrap(result.Content)
		found := func(pattern *regexp.Regexp) bool {
			return pattern.MatchString(result.Content) || (text != result.Content && pattern.MatchString(text))
		}
		if slices.ContainsFunc(u.except, found) {
			spared = true
		} else if slices.ContainsFunc(u.results, found) || (u.common && toolerror.In(text)) {
			return errorUntrained
		}
	}
	if u.Repeats && !spared && chat.RepeatsCalls(messages, i) {
		return repeatUntrained
	}
	return ""
}
