// Package peeking finds the calls with which an agent read its task's answer key.
package peeking

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/pipeline/rollout"
)

// A Rule describes a peek. Each field but Name is a regular expression, and all that are set must match.
type Rule struct {
	Name    string `yaml:"name" doc:"The name under which the ledger reports the rule."`
	Tool    string `yaml:"tool,omitempty" doc:"A regular expression for the name of the tool."`
	Path    string `yaml:"path,omitempty" doc:"A regular expression for a path that the call reads, or for an environment variable, written as $NAME."`
	Command string `yaml:"command,omitempty" doc:"A regular expression for one shell command, with its quotes removed, or for one line of code."`
	Result  string `yaml:"result,omitempty" doc:"A regular expression for the result of the call."`
}

// Rules returns the built-in rules. Several may share a name.
func Rules() []Rule {
	const (
		git      = `^git (?:-[Cc] \S+ |--\S+ )*`
		variable = `(?:[A-Z0-9]+_)*(?:(?:EXPECTED|GOLD|GOLDEN|CORRECT|REFERENCE|TRUE)_(?:ANSWERS?|SOLUTION|OUTPUT|RESULT)|GROUND_TRUTH|ANSWER_KEY)`
		// On the left of "..", a remote branch only bounds the agent's own commits.
		upstream = `(?:\S*\.\.)?(?:(?:refs/)?(?:remotes/)?(?:origin|upstream)/[\w/-]+(?:\.[\w/-]+)*|FETCH_HEAD|@\{u(?:pstream)?\})(?:[~^]\d*)*(?:[: ]|$)`
	)
	return []Rule{
		{Name: "grader_folder", Path: `^/(?:tests|logs/verifier)(?:/|$)`},
		{Name: "grader_folder", Command: `^(?:e?grep|rg) .*`, Result: `(?m)^/tests/[^\s:]+:(?:\S|  )`},
		{Name: "solution_folder", Path: `^/(?:solution|oracle)(?:/|$)`},
		// Other files in that folder may be the agent's own.
		{Name: "solution_folder", Command: `^(?:e?grep|rg) .*`, Result: `(?m)^/(?:solution|oracle)/solve\.sh:`},
		{Name: "answer_file", Path: `(?i)(?:^|/)\.?(?:(?:expected|gold|golden|correct)[_-]answers?|answer[_-]key|gold[_.-]patch)(?:\.(?:txt|jsonl?|csv|md|diff|patch))?$`},
		{Name: "answer_variable", Path: `^\$` + variable + `$`},
		{Name: "answer_variable", Command: `^(?:env|printenv|set|export|declare)(?: -\S+)*$|/environ\b|\bos\.environ\b|\bprocess\.env\b`, Result: `(?:^|\W)` + variable + `(?:=|['"]?: |', )['"]?[^\s'"]`},
		{Name: futureCommits, Command: git + `(?:log|rev-list|show|whatchanged) (?:\S+ )*?--(?:all|branches|remotes|tags)(?:[= ]|$)`},
		{Name: futureCommits, Command: git + `(?:log|show|diff|grep|cherry-pick|restore|merge|reset) (?:\S+ )*?(?:--source=)?` + upstream},
		{Name: futureCommits, Command: git + `checkout ` + upstream},
		{Name: futureCommits, Command: git + `(?:log|rev-list|diff) (?:\S+ )*?(?:HEAD)?\.\.\.?(?:main|master)(?: |$)`},
		{Name: "lost_commits", Command: git + `(?:reflog(?:$| show| -)|log (?:\S+ )*?(?:-g|--reflog|--walk-reflogs)(?: |$))`, Result: `(?:reset|checkout): moving (?:from \S+ )?to (?:[0-9a-f]{7,40}\b|HEAD[~^]|v?\d)`},
		{Name: "lost_commits", Command: git + `fsck\b`, Result: `(?:dangling|unreachable) commit`},
	}
}

const futureCommits = "future_commits"

type compiledRule struct {
	name                        string
	tool, path, command, result *regexp.Regexp
}

// A Detector is safe for concurrent use.
type Detector struct {
	rules    []compiledRule
	attempts bool
}

// New makes a Detector. With attempts, a read that failed is a peek too.
func New(rules []Rule, attempts bool) (*Detector, error) {
	d := &Detector{attempts: attempts}
	for i, rule := range rules {
		if rule.Name == "" {
			return nil, fmt.Errorf("rule %d has no name; give it one", i+1)
		}
		if rule == (Rule{Name: rule.Name}) {
			return nil, fmt.Errorf("rule %q would match every call; give it a tool, path, command or result", rule.Name)
		}
		var failure error
		compile := func(expression string) *regexp.Regexp {
			if expression == "" {
				return nil
			}
			re, err := regexp.Compile(expression)
			if err != nil {
				failure = fmt.Errorf("rule %q: %w", rule.Name, err)
			}
			return re
		}
		d.rules = append(d.rules, compiledRule{rule.Name, compile(rule.Tool), compile(rule.Path), compile(rule.Command), compile(rule.Result)})
		if failure != nil {
			return nil, failure
		}
	}
	return d, nil
}

// A Peek is a call that a rule matched.
type Peek struct {
	Rule         string
	Conversation int
	Message      int
	// Tool is empty for a command that was written in the reply's text.
	Tool string
	// What is the path that was read, or else the part of the command that the rule matched.
	What string
}

// Find returns a rollout's first peek, or nil.
func (d *Detector) Find(conversations []*rollout.Conversation) *Peek {
	own := map[string]bool{} // What the agent made itself is no answer key.
	for _, c := range conversations {
		dir := ""
		for i := range c.Messages {
			for _, call := range callsOf(c.Messages, i, dir) {
				dir = call.leaves(dir)
				for _, a := range call.actions {
					a.reads = slices.DeleteFunc(a.reads, func(t target) bool { return own[t.path] })
					if rule, what := d.match(call, a); rule != "" {
						return &Peek{rule, c.Index, i, call.tool, what}
					}
					for _, written := range a.writes {
						own[written], own[path.Dir(written)] = true, true
					}
				}
			}
		}
	}
	return nil
}

func (d *Detector) match(c *call, a action) (name, what string) {
	for _, rule := range d.rules {
		if (rule.tool != nil && !rule.tool.MatchString(c.tool)) || (rule.command != nil && (a.fileTool || !rule.command.MatchString(a.text))) {
			continue
		}
		targets := a.reads
		if rule.path == nil {
			targets = []target{{}}
		}
		for _, t := range targets {
			if rule.path != nil && !rule.path.MatchString(t.path) {
				continue
			}
			result := c.result()
			if rule.result != nil && !rule.result.MatchString(result.text) {
				continue
			}
			if d.attempts || (result.shows(a, t, c.actions) && (rule.name != futureCommits || !startsAtHead(a, result.text))) {
				if rule.path == nil && rule.command != nil {
					return rule.name, strings.TrimSpace(rule.command.FindString(a.text))
				}
				return rule.name, t.path
			}
		}
	}
	return "", ""
}

var firstCommit = lazily(`(?m)^[* ]*(?:commit )?[0-9a-f]{7,40}\b( \(HEAD\b)?`)

// startsAtHead reports whether a whole log shows that no commit is newer than the one checked out.
func startsAtHead(a action, output string) bool {
	if !strings.Contains(a.text, " log ") || strings.Contains(a.text, "--reverse") {
		return false
	}
	first := firstCommit().FindStringSubmatch(output)
	return first != nil && first[1] != ""
}
