package inspect

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/taskname"
	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/output/stored"
	"github.com/rollsift/rollsift/pipeline/dataset"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// Drops are the first few cases of one reason.
type Drops struct {
	Reason string `json:"reason"`
	// Total counts the cases, shown or not.
	Total int     `json:"total"`
	Cases []*Case `json:"cases"`
}

// What has become of a case's source since the build.
const (
	sourceUnchanged = "unchanged"
	sourceChanged   = "changed"
	sourceMissing   = "missing"
)

// A Case is a rollout that was dropped, one conversation that was taken out of a rollout, or a rollout that
// was kept with a warning. The last has no Stage, and the warning for its Detail.
type Case struct {
	Run    string   `json:"run"`
	Source string   `json:"source"`
	Record int64    `json:"record"`
	Task   string   `json:"task_name"`
	Reward *float64 `json:"reward"`
	Stage  string   `json:"stage"`
	Detail string   `json:"detail"`
	Option string   `json:"option,omitempty"`
	// Conversation is set if only that one was dropped.
	Conversation *int   `json:"conversation,omitempty"`
	SourceState  string `json:"source_state"`
	// Notes say why there are no messages, or why they may not be what the stage saw.
	Notes    []string  `json:"notes"`
	Messages []Message `json:"messages"`

	line dataset.LedgerLine
	// found is the rollout that now stands at the case's place, with strings of its own.
	found *rollout.Rollout
}

// A Message is one of the source's, with its secrets redacted. The tool definitions are one too, with no Number.
type Message struct {
	Conversation int    `json:"conversation"`
	Number       *int   `json:"message,omitempty"`
	Role         string `json:"role"`
	Text         string `json:"text"`
	// Offending is true where the stage found fault, and Match is then the part of Text at fault, if known.
	Offending bool   `json:"offending"`
	Match     string `json:"match,omitempty"`
}

func (c *Case) notef(format string, args ...any) {
	c.Notes = append(c.Notes, fmt.Sprintf(format, args...))
}

// Dropped reads up to limit cases of a reason or a warning again from their source. A Task in the request narrows them.
func Dropped(ctx context.Context, request Request, reason string, limit int) (*Drops, error) {
	m, err := dataset.ReadManifest(request.Dir)
	if err != nil {
		return nil, err
	}
	drops, err := findCases(ctx, request, m, reason, limit)
	if err != nil {
		return nil, err
	}
	scanner, err := buildsScanner(request.Config, m)
	if err != nil {
		return nil, err
	}
	if err := readAgain(ctx, request, m, drops.Cases); err != nil {
		return nil, err
	}
	var tokenizer stored.Tokenizer
	if reason == tooLong && request.Config != nil {
		if tokenizer, err = loadTokenizer(ctx, request, m); err != nil && request.Tokenizer != "" {
			return nil, fmt.Errorf("--tokenizer: %w", err)
		}
	}
	for _, c := range drops.Cases {
		if conversations := c.conversations(scanner.Scrub); len(conversations) > 0 {
			at := c.locate(conversations, tokenizer)
			c.Detail = redact(scanner, c.found, conversations).Text(c.Detail)
			c.show(conversations, at)
		}
		c.Task, c.Detail = scanner.Scrub(c.Task), scanner.Scrub(c.Detail)
		for i, note := range c.Notes {
			c.Notes[i] = scanner.Scrub(note)
		}
	}
	return drops, ctx.Err()
}

func findCases(ctx context.Context, request Request, m *dataset.Manifest, reason string, limit int) (*Drops, error) {
	drops, reasons := &Drops{Reason: reason}, map[string]bool{}
	offer := func(line dataset.LedgerLine, conversation *int) {
		if reasons[line.Reason] = true; line.Reason != reason {
			return
		}
		if drops.Total++; len(drops.Cases) < limit {
			drops.Cases = append(drops.Cases, &Case{
				Run: line.Run, Source: line.Source, Record: line.Record, Task: line.TaskName, Reward: line.Reward,
				Stage: line.Stage, Detail: line.Detail, Option: optionFor(m, line), Conversation: conversation,
				SourceState: sourceMissing, Notes: []string{}, Messages: []Message{}, line: line,
			})
		}
	}
	for line, err := range dataset.Ledger(request.Dir) {
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%s has no ledger to say what was dropped, as in a copy from the Hub; give the folder that was built", request.Dir)
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		if request.Task != "" && !taskname.Extends(line.TaskName, request.Task) {
			continue
		}
		if !line.Kept {
			offer(line, nil)
			continue
		}
		for _, row := range line.DroppedRows {
			line.Stage, line.Reason, line.Detail = row.Stage, row.Reason, row.Detail
			offer(line, new(row.Conversation))
		}
		for _, warning := range line.Warnings {
			kind, _, _ := strings.Cut(warning, ": ")
			if line.Stage, line.Reason, line.Detail = "", kind, warning; kind == reason {
				offer(line, nil)
				break
			}
			reasons[kind] = true
		}
	}
	if drops.Total > 0 {
		return drops, nil
	}
	subject := "nothing"
	if request.Task != "" {
		subject = fmt.Sprintf("no rollout of the task %q", request.Task)
	}
	if len(reasons) == 0 {
		return nil, fmt.Errorf("%s was dropped", subject)
	}
	return nil, fmt.Errorf("%s was dropped as %q, or kept with that warning; %s", subject, reason, term.Suggest(reason, slices.Sorted(maps.Keys(reasons))))
}

// conversations returns what there is to show, and notes why if that is nothing.
func (c *Case) conversations(scrub func(string) string) []*rollout.Conversation {
	if c.found == nil {
		return nil
	}
	if c.SourceState == sourceChanged {
		if name := c.found.TaskName; name != c.Task && scrub(name) != c.Task {
			c.notef("The source has changed since the build, and the record at this place now belongs to another task.")
			return nil
		}
		c.notef("The input has changed since the build. This record has the same task, but may not be what the stage saw.")
	}
	all, _ := c.found.Conversations()
	all = slices.DeleteFunc(slices.Clone(all), func(one *rollout.Conversation) bool {
		return len(one.Messages) == 0 || (c.Conversation != nil && one.Index != *c.Conversation)
	})
	if len(all) == 0 {
		c.notef("The record has no conversation that can be read.")
	}
	return all
}
