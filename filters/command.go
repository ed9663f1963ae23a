package filters

import (
	"cmp"
	"context"
	"errors"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/rollsift/rollsift/internal/guard/program"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

const commandReason = "command"

// All are private: an argument may be a key, and the rest describes the machine.
// The last two count as choose, so that raising a limit after a failure keeps the finished work.
type commandOptions struct {
	Run       []string `yaml:"run" private:"true" doc:"The program and its arguments, as in [python, judge.py]. They are not passed through a shell."`
	Dir       string   `yaml:"dir" path:"base" private:"true" doc:"The folder in which the program runs. The default is the folder of the config file."`
	DependsOn []string `yaml:"depends_on" path:"true" private:"true" doc:"Other files and folders that the program depends on. If one changes, a rebuild does not reuse earlier work. The program and the files in its arguments already count."`
	Workers   int64    `yaml:"workers" min:"0" choose:"true" private:"true" doc:"The maximum number of copies of the program that run at once. 0 means one for each core in use."`
	Timeout   float64  `yaml:"timeout" min:"0.001" choose:"true" private:"true" doc:"How many seconds to wait for each answer. The wait for the first answer includes the program's start-up time."`
}

func (o commandOptions) Validate() error {
	if len(o.Run) == 0 || o.Run[0] == "" {
		return pipeline.OptionErrorf("run", "name a program, as in `- command: {run: [python, judge.py]}`")
	}
	return nil
}

// Command declares the stage that asks a program of the user's about each rollout.
// It needs pipeline.Options.AllowCommands.
func Command() pipeline.StageSpec {
	info := pipeline.StageInfo{
		Name:    "command",
		Summary: "Runs your own program to keep, drop, score or change each rollout. It requires --allow-commands.",
		Reasons: []pipeline.Reason{
			{Name: commandReason, Meaning: "The program chose to drop the rollout.", Option: "command.run"},
			{Name: rollout.NoReply, Meaning: "After the program's change, no reply is left to train on.", Option: "command.run"},
			{Name: rollout.UnpairedToolResult, Meaning: "After the program's change, a tool call has no result, or a result has no call.", Option: "command.run"},
		},
		ChangesMessages: true,
		Repeatable:      true,
	}
	return pipeline.Declare(info, commandOptions{Timeout: 300}, newCommand)
}

type command struct {
	*program.Pool
	env *pipeline.Env
}

func newCommand(_ context.Context, env *pipeline.Env, o commandOptions) (pipeline.Stage, error) {
	if !env.AllowCommands {
		return nil, &pipeline.OptionError{Option: "run", Cause: errors.New(
			"this config runs a program, which needs your consent; read the command, and if you trust it, add --allow-commands")}
	}
	found, err := program.Find(o.Run, o.Dir)
	if err != nil {
		return nil, &pipeline.OptionError{Option: "run", Cause: err}
	}
	version, err := found.Version(o.DependsOn)
	if err != nil {
		return nil, &pipeline.OptionError{Option: "depends_on", Cause: err}
	}
	env.DependsOn(version)
	const longest = 1e9 // More seconds would overflow a Duration.
	timeout := time.Duration(min(o.Timeout, longest) * float64(time.Second))
	return &command{Pool: program.NewPool(found, cmp.Or(o.Workers, math.MaxInt64), timeout), env: env}, nil
}

func (c *command) Apply(ctx context.Context, r *rollout.Rollout) error {
	var reward *float64
	if score, graded, _ := c.env.Score(r); graded {
		reward = &score
	}
	request, err := program.NewRequest(r, reward)
	if err != nil {
		return err
	}
	verdict, err := c.Ask(ctx, request)
	if err != nil {
		return err
	}
	if !verdict.Keep {
		return &pipeline.Drop{Reason: commandReason, Detail: cmp.Or(verdict.Detail, "the program gave no detail")}
	}
	if verdict.Detail != "" {
		r.Warn("command_note: " + verdict.Detail)
	}
	for _, score := range verdict.Scores {
		others := slices.DeleteFunc(slices.Clone(r.Rewards), func(old rollout.Reward) bool { return old.Name == score.Name })
		r.Rewards = append(others, score)
	}
	if verdict.Conversations == nil {
		return nil
	}
	return replaceConversations(r, verdict.Conversations)
}

// replaceConversations takes the program's versions, each of which has the Index of its original.
func replaceConversations(r *rollout.Rollout, versions []*rollout.Conversation) error {
	originals, _ := r.Conversations()
	for _, old := range originals {
		made := 0
		for _, c := range versions {
			if c.Index != old.Index {
				continue
			}
			made++
			if made == 1 && slices.Equal(old.Tools, c.Tools) && slices.EqualFunc(old.Messages, c.Messages, sameMessage) {
				continue
			}
			r.Repair("changed_by_command")
			// A fault that was there before is for healthy to judge.
			if fault := brokenShape(c); fault != nil && brokenShape(old) == nil {
				return pipeline.Dropf(fault.Reason, "after the program changed conversation %d: %s", c.Index, fault.Detail)
			}
		}
		if made == 0 {
			r.DropRow(old, commandReason, "the program left this conversation out")
		}
	}
	r.ReplaceConversations(versions)
	return nil
}

func sameMessage(a, b rollout.Message) bool {
	sameCalls := slices.Equal(a.ToolCalls, b.ToolCalls)
	a.ToolCalls, b.ToolCalls = nil, nil
	return sameCalls && reflect.DeepEqual(a, b)
}

func brokenShape(c *rollout.Conversation) *rollout.Fault {
	last, trained := -1, false
	for i := range c.Messages {
		if m := &c.Messages[i]; m.Role == rollout.Assistant {
			last, trained = i, trained || (m.Trained && !isEmpty(m))
		}
	}
	if !trained {
		return new(rollout.Faultf(rollout.NoReply, "no reply that takes loss is left"))
	}
	if faults := pairingFaults(c.Messages, last); len(faults) > 0 {
		return &faults[0]
	}
	return nil
}
