package filters

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/base/textfile"
	"github.com/rollsift/rollsift/internal/input/catalog"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

type healthyOptions struct {
	Allow           []string `yaml:"allow" doc:"Reasons of this stage to ignore, so that rollouts with those problems are kept."`
	FinalTools      []string `yaml:"final_tools" doc:"Tools that the agent calls to finish a task, in addition to submit*, finish and mark_task_complete. A * matches any text."`
	GoldCensus      string   `yaml:"gold_census" path:"true" doc:"The path of a gold_census_results.json from NeMo Gym. Tasks whose reference (gold) patch fails there are dropped."`
	UntrainBadCalls bool     `yaml:"untrain_bad_calls" doc:"Keep a rollout that has a malformed tool call. The reply with that call stays as context and is left out of the loss."`
}

var healthyReasons = []pipeline.Reason{
	{Name: rollout.EnvExcluded, Meaning: "The environment marked the rollout as not to be trained on, or the task's reference (gold) patch fails.", Option: "healthy.allow"},
	{Name: rollout.InfraError, Meaning: "The sandbox, the grader or the model's server failed or timed out.", Option: "healthy.allow"},
	{Name: rollout.CaptureFault, Meaning: "The framework reports that it did not record the rollout correctly.", Option: "healthy.allow"},
	{Name: rollout.CutShort, Meaning: "The agent hit a limit, or the rollout ends on a call to a tool that does not finish the task.", Option: "healthy.final_tools"},
	{Name: rollout.NoPrompt, Meaning: "No user message with text comes before the first reply.", Option: "healthy.allow"},
	{Name: rollout.NoReply, Meaning: "The model wrote nothing, or its last reply is empty.", Option: "healthy.allow"},
	{Name: rollout.BadToolCall, Meaning: "A tool call has no name, or its arguments are not a single JSON object.", Option: "healthy.untrain_bad_calls"},
	{Name: rollout.UnpairedToolResult, Meaning: "A tool call has no result, or a result has no call.", Option: "healthy.allow"},
	{Name: rollout.UnsupportedContent, Meaning: "A message contains something other than text, such as an image, or a reply contains invalid Unicode.", Option: "healthy.allow"},
	{Name: rollout.UnreadField, Meaning: "The record has a field that rollsift does not understand and that may hold a loss flag, a reply or a tool call.", Option: "healthy.allow"},
}

func (o healthyOptions) Validate() error {
	var names []string
	for _, reason := range healthyReasons {
		names = append(names, reason.Name)
	}
	var errs []error
	for _, reason := range o.Allow {
		if !slices.Contains(names, reason) {
			errs = append(errs, pipeline.OptionErrorf("allow", "%q is not a reason of this stage; use any of %s", reason, strings.Join(names, ", ")))
		}
	}
	for _, pattern := range o.FinalTools {
		if _, err := path.Match(pattern, ""); err != nil {
			errs = append(errs, pipeline.OptionErrorf("final_tools", "%q is not a tool's name or a pattern such as done_*", pattern))
		}
	}
	return errors.Join(errs...)
}

// Healthy declares the stage that drops what its environment or its own shape disqualifies.
func Healthy() pipeline.StageSpec {
	info := pipeline.StageInfo{
		Name:            "healthy",
		Summary:         "Drops a rollout that is malformed, unfinished or spoiled by a failure of its environment.",
		Reasons:         healthyReasons,
		ChangesMessages: true,
		Suggest:         suggestFinalTool,
	}
	return pipeline.Declare(info, healthyOptions{}, newHealthy)
}

type healthy struct {
	healthyOptions
	// goldFails is nil without a census.
	goldFails *catalog.Index[bool]
}

func newHealthy(ctx context.Context, env *pipeline.Env, o healthyOptions) (pipeline.Stage, error) {
	h := &healthy{healthyOptions: o}
	if o.GoldCensus != "" {
		file, err := env.File(ctx, "healthy.gold_census", o.GoldCensus)
		if err == nil {
			h.goldFails, err = readGoldCensus(file)
		}
		if err != nil {
			return nil, pipeline.OptionErrorf("gold_census", "%s: %w", o.GoldCensus, err)
		}
	}
	return h, nil
}

// readGoldCensus returns the tasks whose own fix was not seen to pass.
func readGoldCensus(file string) (*catalog.Index[bool], error) {
	data, err := textfile.ReadFile(file, textfile.MaxRecord)
	if err != nil {
		return nil, err
	}
	text := string(data)
	if err := pyjson.Validate(text); err != nil {
		return nil, err
	}
	fails := map[string]bool{}
	for _, task := range jsonval.Value(text).Object() {
		resolved := task.Value.Get("resolved")
		if resolved == "" {
			return nil, fmt.Errorf(`the entry %.80q has no "resolved"`, task.Key)
		}
		fails[task.Key] = resolved != "true" // a census that crashed writes "ERR"
	}
	if len(fails) == 0 {
		return nil, errors.New(`lists no tasks; expected an object such as {"id": {"resolved": true}}`)
	}
	return catalog.New(fails)
}

func (h *healthy) Apply(_ context.Context, r *rollout.Rollout) error {
	if drop := h.verdict(r.Faults); drop != nil {
		return drop
	}
	if h.goldFails != nil && !slices.Contains(h.Allow, rollout.EnvExcluded) {
		if fails, _ := h.goldFails.Find(r.TaskName); fails {
			return pipeline.Dropf(rollout.EnvExcluded, "the task's gold patch fails according to gold_census")
		}
	}
	conversations, err := r.Conversations()
	if err != nil {
		return err
	}
	if drop := h.verdict(r.Faults); drop != nil { // decoding can find more
		return drop
	}
	var final *rollout.Conversation
	for _, c := range conversations {
		if !c.Subagent {
			final = c
		}
	}
	if final == nil {
		if drop := h.verdict([]rollout.Fault{{Reason: rollout.NoReply, Detail: "the record holds no conversation"}}); drop != nil {
			return drop
		}
	}
	for _, c := range conversations {
		// A context that was compacted or left behind may end anywhere.
		ends := (c == final || c.Subagent) && !c.Continued
		stated := h.verdict(c.Faults)
		joinSplitReplies(r, c)
		faults := h.shapeFaults(r, c, ends)
		drop := cmp.Or(stated, h.verdict(append(faults, untrainEmptyReplies(r, c)...)))
		switch {
		case drop == nil:
			warnOfTools(r, c)
			if slices.ContainsFunc(c.Messages, trainsObservation) {
				r.Warn(warnObservation)
			}
			if n := len(c.Messages); c == final && n > 0 && c.Messages[n-1].Role == rollout.User {
				r.Warn(warnEndsOnUser)
			}
		case c.Subagent, !ends && stated == nil && drop.Reason == rollout.NoReply:
			// An earlier context with nothing to learn takes nothing from the others.
			r.DropRow(c, drop.Reason, drop.Detail)
		case len(conversations) > 1:
			return pipeline.Dropf(drop.Reason, "conversation %d: %s", c.Index, drop.Detail)
		default:
			return drop
		}
	}
	return nil
}

// verdict returns the first fault that is not allowed, or nil.
func (h *healthy) verdict(faults []rollout.Fault) *pipeline.Drop {
	for _, fault := range faults {
		if !slices.Contains(h.Allow, fault.Reason) {
			return &pipeline.Drop{Reason: fault.Reason, Detail: fault.Detail}
		}
	}
	return nil
}
