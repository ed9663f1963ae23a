// Package agentlog holds what the readers of coding agents' own logs share. Such a log is one
// session: a file of events, which may form a tree, and whose context may have been compacted.
package agentlog

import (
	"fmt"
	"slices"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/input/format"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// RepairBranch is noted when replies that the user went back on are left out.
const RepairBranch = "abandoned_branch_removed"

// A Line is one event of a log.
type Line struct {
	jsonval.Object
	// Kind is its type, and Number its position among the file's records, from 0.
	Kind   string
	Number int64
	Parent *Line
	// Orphan is true if the parent that it names is not in the file. The line before it then stands in.
	Orphan bool
}

// Lines returns the records of a file as lines.
func Lines(records []*format.Record) []*Line {
	lines := make([]*Line, len(records))
	for i, rec := range records {
		top := format.Top(rec)
		lines[i] = &Line{Object: top, Kind: top.Get("type").Text(), Number: format.Number(rec)}
	}
	return lines
}

// Link sets the parents of the lines that have an id. It returns those lines,
// without any that were written a second time, in order and by id.
func Link(lines []*Line, idKey, parentKey string) (linked []*Line, byID map[string]*Line) {
	byID = map[string]*Line{}
	for _, line := range lines {
		if id := line.Get(idKey).Text(); id != "" && byID[id] == nil {
			byID[id], linked = line, append(linked, line)
		}
	}
	for i, line := range linked {
		parent := line.Get(parentKey).Text()
		line.Parent = byID[parent]
		if line.Orphan = parent != "" && line.Parent == nil; line.Orphan && i > 0 {
			line.Parent = linked[i-1]
		}
	}
	return linked, byID
}

// Path returns the lines from the root to leaf. whole is false if some parent is missing or its own ancestor.
func Path(leaf *Line) (path []*Line, whole bool) {
	seen := map[*Line]bool{}
	whole = true
	for ; leaf != nil && !seen[leaf]; leaf = leaf.Parent {
		path, seen[leaf], whole = append(path, leaf), true, whole && !leaf.Orphan
	}
	slices.Reverse(path)
	return path, whole && leaf == nil
}

// NewRollout starts the rollout of a session, and shows its id to an input's fields as session_id.
func NewRollout(f *format.File, rec *format.Record, agent, id string) *rollout.Rollout {
	r := &rollout.Rollout{Attempt: rollout.Attempt{Environment: agent, Session: id}}
	if id != "" {
		format.SetTop(rec, append(slices.Clip(format.Top(rec)), jsonval.Member{Key: "session_id", Value: jsonval.Value(pyjson.Quote(id))}))
	}
	if f.Damaged {
		format.AddFault(r, rollout.CaptureFault, "a line of the log is not JSON, so a message may be missing")
	}
	return r
}

// Unknown reports a line of a kind that the reader does not know. It is a fault if its body may hold a message.
func (s *Session) Unknown(kind string, body jsonval.Object) {
	if slices.ContainsFunc([]string{"message", "messages", "content", "role", "text"}, func(key string) bool { return !body.Get(key).Empty() }) {
		s.Fault(rollout.UnreadField, "a line of type %.40q is not recognized, and may be a message", kind)
	} else {
		s.r.Warn(fmt.Sprintf("unknown_line: %.40q", kind))
	}
}
