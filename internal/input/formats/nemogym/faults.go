package nemogym

import (
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/internal/input/format"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// repairNoTests is noted when a reward is set to 0 because no test had to pass for it.
const repairNoTests = "reward_without_tests"

// gymInfraFlags are the flags by which Gym's agents say that the model was not at fault.
var gymInfraFlags = []string{
	"agent_timed_out", "eval_timed_out", "container_timed_out", "sandbox_failed",
	"oom_killed", "eval_oom_killed", "memory_limit_exceeded_error",
}

// noteFaults applies the union of the masking rules of Gym's agents, the most specific first.
func (g *gymRecord) noteFaults(r *rollout.Rollout) {
	if class := format.Brief(g.top.Get("_ng_failure_class").Text()); class != "" {
		r.Attempt.OutcomeCode = class
		format.AddFault(r, rollout.InfraError, "the attempt failed as %s", class)
	}
	if kind := format.Brief(g.top.Get("error_kind").Text()); kind != "" {
		r.Attempt.OutcomeCode = kind
		format.AddFault(r, rollout.InfraError, "error_kind is %s", kind)
	}
	for _, flag := range gymInfraFlags {
		if g.top.Get(flag).True() {
			format.AddFault(r, rollout.InfraError, "%s is set", flag)
		}
	}
	if !g.response.Get("error").Empty() || g.response.Get("status").Is("failed") {
		format.AddFault(r, rollout.InfraError, "the model's server returned an error")
	}
	if trial := g.top.Get("metadata").Object(); trial.Has("trial_name") {
		format.NoteException(r, trial.Get("exception_info", "exception_type").Text())
	}

	truncation := g.truncation()
	resolved := g.top.Get("resolved").True() || (!g.top.Has("resolved") && r.Reward != nil && *r.Reward == 1)
	if truncation != "" && resolved {
		format.AddFault(r, rollout.EnvExcluded, "the task counts as resolved, but %s", truncation)
	}
	if len(r.Faults) == 0 && (g.top.Get("mask_sample").True() || g.config.Get("mask_sample").True()) {
		format.AddFault(r, rollout.EnvExcluded, "the environment set mask_sample")
	}
	if truncation != "" && !resolved {
		format.NoteCut(r, truncation)
	}
	for _, flag := range []string{"agent_timeout_error", "context_length_exceeded_error"} {
		if g.top.Get(flag).True() {
			format.NoteCut(r, flag+" is set")
		}
	}
	if details := g.response.Get("incomplete_details"); !details.Empty() || g.response.Get("status").Is("incomplete") {
		format.NoteCut(r, strings.TrimSuffix("the response is incomplete: "+format.Brief(details.Get("reason").Text()), ": "))
	}
	if r.Reward != nil && *r.Reward > 0 && requiresNoTests(g.instance) {
		r.Reward = new(0.0)
		r.Repair(repairNoTests)
	}
}

// truncation says how the inner agent was stopped early. Other kinds of agent
// error come from a search of the transcript's words, and mean nothing.
func (g *gymRecord) truncation() string {
	if g.top.Get("agent_truncated").True() {
		return "the agent was truncated"
	}
	if kind := g.top.Get("agent_error_kind"); kind.Is("max_iteration") || kind.Is("context_window") {
		return "the agent stopped on " + kind.Text()
	}
	return ""
}

// requiresNoTests is false for a task that has no such lists at all: it is graded some other way.
func requiresNoTests(instance jsonval.Object) bool {
	keys := []string{"FAIL_TO_PASS", "PASS_TO_PASS", "fail_to_pass", "pass_to_pass"}
	return slices.ContainsFunc(keys, instance.Has) &&
		!slices.ContainsFunc(keys, func(key string) bool { return !instance.Get(key).Unwrap().Empty() })
}
