package format

import (
	"maps"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// infraExceptions are Harbor's failures of the sandbox, the grader or the model's
// API. Any other exception is the agent's doing, and leaves the reward valid.
var infraExceptions = []string{
	"EnvironmentStartTimeoutError", "AgentSetupTimeoutError", "SandboxBuildFailedError", "HealthcheckError",
	"MemoryLimitExceededError", "AddTestsDirError", "DownloadVerifierDirError", "CancelledError",
	"VerifierTimeoutError", "RewardFileNotFoundError", "RewardFileEmptyError", "VerifierOutputParseError",
	"RateLimitError", "BadRequestError", "AuthenticationError",
	"ApiError", "ApiRateLimitError", "ApiUsageLimitError", "ApiInternalServerError", "ApiOverloadedError", "ApiConnectionClosedError",
	"ApiResponseStalledError", "UnknownApiError", "ApiProviderResourceNotFoundError", "AgentAuthenticationError",
	"ModelNotFoundError", "UnsupportedModelParametersError", "NetworkConnectionError",
}

// IsInfraException reports whether an exception is no doing of the agent's.
func IsInfraException(exceptionType string) bool {
	return slices.Contains(infraExceptions, exceptionType)
}

// NoteException records the exception that a Harbor trial ended with, if any.
func NoteException(r *rollout.Rollout, exceptionType string) {
	r.Attempt.ExceptionType = exceptionType
	if IsInfraException(exceptionType) {
		AddFault(r, rollout.InfraError, "the trial ended with %s", exceptionType)
	}
}

// AddFault states a fault of the whole rollout.
func AddFault(r *rollout.Rollout, reason, format string, args ...any) {
	r.Faults = append(r.Faults, rollout.Faultf(reason, format, args...))
}

// samplingNames maps each setting that shapes sampling to the name that we report it by.
var samplingNames = map[string]string{
	"temperature": "temperature", "top_p": "top_p", "top_k": "top_k", "min_p": "min_p",
	"repetition_penalty": "repetition_penalty", "presence_penalty": "presence_penalty", "frequency_penalty": "frequency_penalty",
	"reasoning_effort": "reasoning_effort",
	"max_tokens":       "max_tokens", "max_completion_tokens": "max_tokens", "max_output_tokens": "max_tokens",
}

// SamplingKeys lists the keys that SamplingSettings reads, for a declaration of fields.
var SamplingKeys = strings.Join(slices.Sorted(maps.Keys(samplingNames)), " ")

// SamplingSettings takes each setting from the first layer that has it.
func SamplingSettings(layers ...jsonval.Object) map[string]string {
	var settings map[string]string
	for _, layer := range slices.Backward(layers) {
		for _, member := range layer {
			name, kind := samplingNames[member.Key], member.Value.Kind()
			if name == "" || (kind != pyjson.String && member.Value.Score() == nil) {
				continue
			}
			if settings == nil {
				settings = map[string]string{}
			}
			settings[name] = strings.Clone(strings.ToValidUTF8(string(member.Value), "\ufffd"))
		}
	}
	return settings
}

// Brief makes one short line of a framework's own text, with no local paths in it.
func Brief(text string) string {
	const most = 200
	words := strings.Fields(text[:min(len(text), 4*most)])
	for i, word := range words {
		if path := strings.TrimLeft(word, `"'([`); strings.HasPrefix(path, "/") || strings.Contains(word, "=/") || strings.Contains(word, "://") {
			words[i] = "…"
		}
	}
	if text = strings.Join(words, " "); len(text) > most {
		text = text[:most] + "…"
	}
	return strings.ToValidUTF8(text, "")
}

// NoteCut states that the rollout was stopped before its end.
func NoteCut(r *rollout.Rollout, detail string) {
	r.Attempt.Unfinished = true
	AddFault(r, rollout.CutShort, "%s", detail)
}

// AddBackingDataset adds a name once, unless it is blank.
func AddBackingDataset(r *rollout.Rollout, name string) {
	if name = strings.TrimSpace(name); name != "" && !slices.Contains(r.BackingDatasets, name) {
		r.BackingDatasets = append(r.BackingDatasets, name)
	}
}

// NamedRewards reads an object of scores, leaving out those that are not finite.
func NamedRewards(v jsonval.Value) []rollout.Reward {
	if v.Kind() != pyjson.Object {
		return nil
	}
	var rewards []rollout.Reward
	seen := map[string]bool{}
	for _, member := range slices.Backward(v.Object()) {
		if score := member.Value.Score(); score != nil && !seen[member.Key] {
			rewards = append(rewards, rollout.Reward{Name: strings.Clone(strings.ToValidUTF8(member.Key, "\ufffd")), Value: *score})
		}
		seen[member.Key] = true
	}
	slices.Reverse(rewards)
	return rewards
}
