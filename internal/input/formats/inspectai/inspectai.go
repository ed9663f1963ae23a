// Package inspectai reads the logs of Inspect, as .json and as .eval.
package inspectai

import (
	"cmp"
	"errors"
	"strings"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/input/format"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

const (
	name    = "inspect"
	summary = "Inspect's logs, as .json or .eval."
)

// Formats returns the layouts of a whole log and of a sample that was taken out of one.
func Formats() []format.Format {
	return []format.Format{
		format.With(format.Traits{Extensions: []string{".eval"}, Fields: sampleFields, Split: splitLog, Unzip: unzipLog}, format.Format{
			Name: name, Summary: summary, Parse: parseSample,
			Detect: func(_ *format.File, rec *format.Record) bool {
				return rec.Has("eval", "plan") && format.Top(rec).Get("eval", "task") != ""
			},
		}),
		format.With(format.Traits{Fields: sampleFields, Survey: surveyUnpacked}, format.Format{
			Name: name, Summary: summary, Parse: parseSample,
			Detect: func(_ *format.File, rec *format.Record) bool { return rec.Has("id", "epoch", "target", "messages") },
		}),
	}
}

func parseSample(f *format.File, rec *format.Record) (*rollout.Rollout, error) {
	log, err := headerOf(f, rec)
	if err != nil {
		return nil, err
	}
	sample := format.Top(rec)
	if sample.Get("messages").Kind() != pyjson.Array {
		return nil, errors.New("the sample has no list of messages")
	}
	task, model := log.eval.Get("task").Text(), log.eval.Get("model").Text()
	epochs, _ := log.eval.Get("config", "epochs").Int()
	r := &rollout.Rollout{
		TaskName: format.Scoped(f.Run, sample.Get("id").Text()),
		Model:    cmp.Or(model, sample.Get("output", "model").Text()),
		Attempt: rollout.Attempt{
			Environment: task, GroupSize: int(epochs),
			Sampling: format.SamplingSettings(log.plan.Get("config").Object(), log.eval.Get("model_generate_config").Object()),
		},
	}
	if id := sample.Get("id").Text(); task != "" && id != "" {
		r.TaskName = task + "::" + id
	}
	format.Inspect(f, r, logFields, log.unseen)
	log.unseen = nil
	readScores(r, log, sample.Get("scores").Object())
	if failure := sample.First("error"); failure != "" {
		format.AddFault(r, rollout.InfraError, "the sample failed: %s", format.Brief(failure.Get("message").Text()))
	}
	if limit := sample.First("limit"); limit != "" {
		format.NoteCut(r, "the sample hit its "+format.Brief(limit.Get("type").Text())+" limit")
	}
	if sample.First("invalidation") != "" {
		format.AddFault(r, rollout.EnvExcluded, "the sample is marked as invalid")
	}
	format.DecodeLater(r, func() ([]*rollout.Conversation, error) { return conversations(f, r, sample, model) })
	return r, nil
}

// readScores takes the first scorer's value as the reward, as Inspect's own summary does.
func readScores(r *rollout.Rollout, log *header, scorers jsonval.Object) {
	add := func(name string, value jsonval.Value) *float64 {
		score := scoreOf(value)
		if score != nil {
			r.Rewards = append(r.Rewards, rollout.Reward{Name: strings.Clone(strings.ToValidUTF8(name, "\ufffd")), Value: *score})
		}
		return score
	}
	first := log.firstScorer(scorers)
	for _, scorer := range scorers {
		value := scorer.Value.Get("value")
		if score := add(scorer.Key, value); scorer.Key == first {
			r.Reward = score
		}
		for _, part := range value.Object() {
			add(scorer.Key+"."+part.Key, part.Value)
		}
	}
}

// scoreOf follows Inspect's own conversion, except that a value it does not know is no score instead of 0.
func scoreOf(value jsonval.Value) *float64 {
	switch text := value.Text(); {
	case text == "C", strings.EqualFold(text, "yes"):
		return new(1.0)
	case text == "P":
		return new(0.5)
	case text == "I", text == "N", strings.EqualFold(text, "no"):
		return new(0.0)
	}
	return value.Score()
}
