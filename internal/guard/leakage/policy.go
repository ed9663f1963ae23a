package leakage

import "slices"

// A Policy says which findings keep a rollout out of a dataset. It is the options
// of the overlap stage, and verify holds the rows to the same one.
type Policy struct {
	Text          bool    `yaml:"text" doc:"Drop a rollout that contains all or part of a held-out question, either verbatim or lightly edited."`
	Solution      bool    `yaml:"solution" doc:"Drop a rollout that contains the reference solution or patch of a held-out task."`
	Similar       bool    `yaml:"similar" doc:"Drop a rollout whose prompt seems to paraphrase a held-out question. This also drops some tasks that only look alike."`
	Alias         bool    `yaml:"alias" doc:"Drop a rollout whose backing dataset seems to be a held-out one under another name."`
	MinConfidence float64 `yaml:"min_confidence" min:"0" doc:"The confidence that a match needs for the rollout to be dropped. Confidences range from 0.5 to 1."`
}

// Counts reports whether a finding is confident enough.
func (p Policy) Counts(confidence float64) bool { return confidence >= p.MinConfidence }

// Scope returns how far an engine must look.
func (p Policy) Scope() Scope {
	if p.Similar {
		return Paraphrases
	}
	return Copies
}

// Objection returns the one finding for which a rollout is dropped, or neither.
func (p Policy) Objection(result Result) (*Match, *Alias) {
	var alias *Alias
	if i := slices.IndexFunc(result.Aliases, func(a Alias) bool { return p.Counts(a.Confidence) }); p.Alias && i >= 0 {
		alias = &result.Aliases[i]
	}
	for i, m := range result.Matches {
		// A loose match on data that is suspected anyway is better explained by the alias.
		if p.Text && p.Counts(m.Confidence) && (m.Confidence >= 0.9 || alias == nil) {
			return &result.Matches[i], nil
		}
	}
	switch {
	case p.Solution && len(result.Solutions) > 0 && p.Counts(result.Solutions[0].Confidence):
		return &result.Solutions[0], nil
	case p.Similar && alias == nil && len(result.Similar) > 0 && p.Counts(result.Similar[0].Confidence):
		return &result.Similar[0], nil
	}
	return nil, alias
}
