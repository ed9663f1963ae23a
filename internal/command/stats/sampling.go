package stats

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/rollsift/rollsift/internal/base/jsonval"
)

// Where a setting's value came from.
const (
	fromRequest  = "request"
	fromDefault  = "default"
	fromFallback = "fallback"
	missing      = "missing"
)

var (
	// mainSettings are reported even when nothing records them.
	mainSettings  = []string{"temperature", "top_p", "top_k", "max_tokens"}
	otherSettings = []string{"min_p", "repetition_penalty", "presence_penalty", "frequency_penalty", "reasoning_effort"}
)

// ParseDefaults reads settings such as temperature=0.7, giving the token limit one name as the readers do.
func ParseDefaults(pairs []string) (map[string]string, error) {
	defaults, known := map[string]string{}, slices.Concat(mainSettings, otherSettings)
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		if name = strings.TrimSpace(name); name == "max_completion_tokens" || name == "max_output_tokens" {
			name = "max_tokens"
		}
		value = strings.TrimSpace(value)
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("%q is not a sampling setting; choose from %s", name, strings.Join(known, ", "))
		}
		if _, number := settingValue(value).(float64); value == "" || (!number && name != "reasoning_effort") {
			return nil, fmt.Errorf("%q has no number; write it like temperature=0.7", pair)
		}
		if earlier, given := defaults[name]; given && settingValue(earlier) != settingValue(value) {
			return nil, fmt.Errorf("%s is given as both %s and %s; keep one", name, earlier, value)
		}
		defaults[name] = value
	}
	return defaults, nil
}

// settingValue makes 1 and 1.0 one value.
func settingValue(text string) any {
	if number, err := strconv.ParseFloat(text, 64); err == nil && !math.IsNaN(number) && !math.IsInf(number, 0) {
		return number
	}
	return clip(text)
}

type settingKey struct {
	name, source string
	value        any
}

type samplingTally map[settingKey]int

func (s samplingTally) add(a attempt, defaults map[string]string) {
	for name, value := range a.Attempt.Sampling {
		s[settingKey{name, fromRequest, settingValue(cmp.Or(jsonval.Value(value).Text(), value))}]++
	}
	for name, value := range defaults {
		if a.Attempt.Sampling[name] == "" {
			s[settingKey{name, fromDefault, settingValue(value)}]++
		}
	}
	// The trainer's own fallback values apply only where the session set no default, so they are used only if the user has given the defaults.
	if a.Attempt.Trainer != nil && len(defaults) > 0 {
		for name, value := range a.Attempt.Trainer.Sampling {
			if a.Attempt.Sampling[name] == "" && defaults[name] == "" {
				s[settingKey{name, fromFallback, settingValue(value)}]++
			}
		}
	}
}

func (s samplingTally) finish(rollouts int) map[string][]Setting {
	settings, known := map[string][]Setting{}, map[string]int{}
	for _, name := range mainSettings {
		settings[name] = nil
	}
	for key, n := range s {
		settings[key.name] = append(settings[key.name], Setting{Value: key.value, Source: key.source, Rollouts: n})
		known[key.name] += n
	}
	for name, values := range settings {
		slices.SortFunc(values, func(a, b Setting) int {
			return cmp.Or(b.Rollouts-a.Rollouts, cmp.Compare(b.Source, a.Source), cmp.Compare(a.text(), b.text()))
		})
		if rest := rollouts - known[name]; rest > 0 {
			settings[name] = append(values, Setting{Source: missing, Rollouts: rest})
		}
	}
	return settings
}

func (s Setting) text() string {
	switch value := s.Value.(type) {
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case string:
		return value
	}
	return absent
}
