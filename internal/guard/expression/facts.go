// Package expression evaluates users' expressions over what is known of a rollout.
package expression

import (
	"math"
	"slices"

	"github.com/rollsift/rollsift/internal/base/texts"
	"github.com/rollsift/rollsift/internal/input/chat"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// Facts are the names that an expression can use. A missing number is NaN, for
// which every comparison but != is false. Those tagged `decode` cost a reading of the conversations.
type Facts struct {
	TaskName        string             `expr:"task_name" doc:"The task's name."`
	BackingDatasets []string           `expr:"backing_datasets" doc:"The task's backing datasets, in lower case."`
	Run             string             `expr:"run" doc:"The name of the run that the rollout belongs to, as in the ledger."`
	Source          string             `expr:"source" doc:"The file that the rollout was read from, relative to its run."`
	Format          string             `expr:"format" doc:"The name of the rollout's format."`
	Model           string             `expr:"model" doc:"The model that generated the rollout."`
	Environment     string             `expr:"environment" doc:"The name of the harness, agent or environment."`
	TaskType        string             `expr:"task_type" doc:"The task's type."`
	Stream          string             `expr:"stream" doc:"The task stream that the task came from, in AReaL's Arena results."`
	Status          string             `expr:"status" doc:"The status that the harness recorded."`
	OutcomeCode     string             `expr:"outcome_code" doc:"The outcome code that the harness recorded."`
	ExceptionType   string             `expr:"exception_type" doc:"The type of the error that ended the rollout."`
	Reward          float64            `expr:"reward" doc:"The score that the solved stage uses."`
	Rewards         map[string]float64 `expr:"rewards" doc:"The grader's named scores, as in rewards.tool_efficiency."`
	Graded          bool               `expr:"graded" doc:"Whether the rollout has a score."`
	Solved          bool               `expr:"solved" doc:"Whether the score counts as solved."`
	Attempts        int                `expr:"attempts" doc:"The number of graded rollouts of the task, including dropped ones. Only select.best can use it."`
	PassRate        float64            `expr:"pass_rate" doc:"The fraction of those attempts that are solved. Only select.best can use it."`

	Rows            int      `expr:"n_rows" decode:"true" doc:"The number of conversations, each of which becomes a row."`
	Messages        int      `expr:"n_messages" decode:"true" doc:"The number of messages in all conversations."`
	Turns           int      `expr:"n_turns" decode:"true" doc:"The number of assistant messages in all conversations."`
	ToolCalls       int      `expr:"n_tool_calls" decode:"true" doc:"The number of tool calls."`
	FailedToolCalls int      `expr:"n_failed_tool_calls" decode:"true" doc:"The number of tool results that are marked as errors."`
	RepeatedCalls   int      `expr:"n_repeated_calls" decode:"true" doc:"The number of tool calls in replies that repeat the calls of the previous reply."`
	ToolsUsed       []string `expr:"tools_used" decode:"true" doc:"The names of the tools that were called."`
	HasReasoning    bool     `expr:"has_reasoning" decode:"true" doc:"Whether any reply has reasoning."`
	Prompt          string   `expr:"prompt" decode:"true" doc:"The first user message."`
	Reply           string   `expr:"reply" decode:"true" doc:"The last assistant message."`
	Tokens          int      `expr:"n_tokens" decode:"true" doc:"The number of tokens in all rows. It is available only after the tokenize stage."`
	TrainableTokens int      `expr:"n_trainable_tokens" decode:"true" doc:"The number of tokens that are trained on. It is available only after the tokenize stage."`
}

// A Scorer says how a rollout was graded, as pipeline.Env.Score does.
type Scorer func(*rollout.Rollout) (score float64, graded, solved bool)

func factsOf(r *rollout.Rollout, scorer Scorer, rewardNames []string) *Facts {
	f := &Facts{
		TaskName: r.TaskName, BackingDatasets: r.BackingDatasets, Run: r.Run, Source: r.Source, Format: r.Format, Model: r.Model,
		Environment: r.Attempt.Environment, TaskType: r.Attempt.TaskType, Stream: r.Attempt.Stream, Status: r.Attempt.Status,
		OutcomeCode: r.Attempt.OutcomeCode, ExceptionType: r.Attempt.ExceptionType, Rewards: map[string]float64{},
	}
	if f.Reward, f.Graded, f.Solved = scorer(r); !f.Graded {
		f.Reward = math.NaN()
	}
	for _, name := range rewardNames { // Otherwise a score that is absent would read as 0.
		f.Rewards[name] = math.NaN()
	}
	for _, reward := range r.Rewards {
		f.Rewards[reward.Name] = reward.Value
	}
	return f
}

func (f *Facts) add(c *rollout.Conversation) {
	f.Rows++
	f.Messages += len(c.Messages)
	f.Turns += c.Turns()
	if c.Tokens != nil {
		f.Tokens += len(c.Tokens.IDs)
		f.TrainableTokens += c.Tokens.Trainable()
	}
	for i, m := range c.Messages {
		if chat.RepeatsCalls(c.Messages, i) {
			f.RepeatedCalls += len(m.ToolCalls)
		}
		switch {
		case m.Role == rollout.User && f.Prompt == "" && !c.Subagent:
			f.Prompt = m.Content
		case m.Role == rollout.Assistant && !c.Subagent:
			f.Reply = m.Content
		case m.Failed:
			f.FailedToolCalls++
		}
		f.HasReasoning = f.HasReasoning || m.Reasoning != ""
		f.ToolCalls += len(m.ToolCalls)
		for _, call := range m.ToolCalls {
			if !slices.Contains(f.ToolsUsed, call.Name) {
				f.ToolsUsed = append(f.ToolsUsed, call.Name)
			}
		}
	}
}

// Length measures conversations in tokens if they have them, and else in bytes of text.
func Length(conversations []*rollout.Conversation) (n int) {
	for _, c := range conversations {
		if c.Tokens != nil {
			n += len(c.Tokens.IDs)
			continue
		}
		for i := range c.Messages {
			for t := range texts.Of(&c.Messages[i]) {
				if !t.IsLabel() {
					n += len(*t.Value)
				}
			}
		}
	}
	return n
}
