package filters

import (
	"context"

	"github.com/rollsift/rollsift/internal/guard/expression"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

const whereReason = "where"

type whereOptions struct {
	Expr string `yaml:"expr" short:"true" doc:"The condition that a rollout must meet, such as n_turns <= 30 && model != 'weak'."`
}

func (o whereOptions) Validate() error {
	_, err := o.condition()
	return err
}

func (o whereOptions) condition() (*expression.Expression, error) {
	if o.Expr == "" {
		return nil, pipeline.OptionErrorf("expr", "give a condition, as in `- where: n_turns <= 30`")
	}
	condition, err := expression.CompileCondition(o.Expr)
	if err != nil {
		return nil, &pipeline.OptionError{Option: "expr", Cause: err}
	}
	if condition.NeedsOutcome() {
		return nil, pipeline.OptionErrorf("expr", "attempts and pass_rate are known only to select; use select.min_pass_rate, max_pass_rate or best")
	}
	return condition, nil
}

// Where declares the stage that keeps the rollouts for which an expression holds.
func Where() pipeline.StageSpec {
	info := pipeline.StageInfo{
		Name:       "where",
		Summary:    "Keeps the rollouts for which an expression is true.",
		Reasons:    []pipeline.Reason{{Name: whereReason, Meaning: "The expression is false.", Option: "where.expr"}},
		Repeatable: true,
	}
	return pipeline.Declare(info, whereOptions{}, newWhere)
}

func newWhere(_ context.Context, env *pipeline.Env, o whereOptions) (pipeline.Stage, error) {
	condition, err := o.condition()
	if err != nil {
		return nil, err
	}
	if err := checkTokensKnown(env, "expr", condition); err != nil {
		return nil, err
	}
	return pipeline.StageFunc(func(_ context.Context, r *rollout.Rollout) error {
		holds, err := condition.Holds(r, env.Score)
		if err == nil && !holds {
			return pipeline.Dropf(whereReason, "%s is false", o.Expr)
		}
		return err
	}), nil
}

// checkTokensKnown refuses an expression that would read every token count as 0.
func checkTokensKnown(env *pipeline.Env, option string, e *expression.Expression) error {
	if e != nil && e.NeedsTokens() && env.Tokenization == nil {
		return pipeline.OptionErrorf(option, "token counts are not known yet; list this stage after tokenize")
	}
	return nil
}
