package settings

import (
	"github.com/rollsift/rollsift/internal/guard/leakage"
	"github.com/rollsift/rollsift/internal/guard/secrets"
	"github.com/rollsift/rollsift/internal/token/mask"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

// The stages whose options are read outside them.
const (
	Solved   Stage[SolvedOptions]  = "solved"
	Holdout  Stage[HoldoutOptions] = "holdout"
	Overlap  Stage[leakage.Policy] = "overlap"
	Secrets  Stage[SecretsOptions] = "secrets"
	Tokenize Stage[mask.Options]   = "tokenize"
)

// SolvedOptions are the options of the solved stage.
type SolvedOptions struct {
	Keys []string `yaml:"keys" doc:"The places to look for the score, in order. Each is either reward or rewards.NAME. The first finite value is used."`
	Min  float64  `yaml:"min" doc:"The lowest score that counts as solved."`
}

// HoldoutOptions are the options of the holdout stage.
type HoldoutOptions struct {
	Against []string `yaml:"against" heldout:"true" doc:"The held-out splits whose backing datasets must not be trained on. The default is all of them. The tasks of every held-out split are dropped, whether or not it is listed here."`
	Unknown string   `yaml:"unknown" enum:"drop,keep" doc:"What to do with a rollout whose backing dataset is not known."`
	Aliases string   `yaml:"aliases" path:"true" doc:"The path of a table that labels pairs of backing datasets as same or different. The audit command drafts this table."`
}

// SecretsOptions are the options of the secrets stage.
type SecretsOptions struct {
	Patterns    []string `yaml:"patterns" private:"true" doc:"Regular expressions for more kinds of secret. The secret is the first capture group, or the whole match if there is no group."`
	Allow       []string `yaml:"allow" doc:"Values that should not count as secrets. Each is a literal value, or a regular expression that matches the whole value."`
	Emails      bool     `yaml:"emails" doc:"Treat e-mail addresses as secrets."`
	HomeFolders bool     `yaml:"home_folders" doc:"Treat the user name in the path of a home folder as a secret."`
	Trained     string   `yaml:"trained" enum:"drop,redact" doc:"What to do when a secret is in text that is trained on: drop the rollout, or redact the secret. Redacting teaches the model to write the placeholder."`
}

// KeepsUnknown reports whether a rollout with no known backing dataset is let through.
func (o HoldoutOptions) KeepsUnknown() bool { return o.Unknown == "keep" }

// Rule returns the holdout rule, given what the file in Aliases holds.
func (o HoldoutOptions) Rule(aliases *tasks.Aliases) tasks.Rule {
	return tasks.Rule{Against: o.Against, KeepUnknown: o.KeepsUnknown(), Aliases: aliases}
}

// Scanner returns a scanner for what the options count as secret.
func (o SecretsOptions) Scanner() (*secrets.Scanner, error) {
	return secrets.New(secrets.Options{Patterns: o.Patterns, Allow: o.Allow, Emails: o.Emails, HomeFolders: o.HomeFolders})
}
