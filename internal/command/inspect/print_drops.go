package inspect

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/output/stored"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

const red = "\x1b[1;31m"

// Print writes the cases for a person.
func (d *Drops) Print(w io.Writer, style Style) error {
	p := &printer{Style: style}
	p.linef(bold, "%s of %s.", term.Plural(d.Total, "case"), d.Reason)
	p.WriteString("Messages are as the source has them, with secrets redacted. The one at fault has\n")
	p.WriteString("lines that start with >, and the text at fault is " + p.paint(red, opening+"between brackets"+closing) + ".\n")
	for i, c := range d.Cases {
		p.WriteString("\n")
		p.linef(bold, "#### %d of %s: %s", i+1, term.Count(d.Total), c.Task)
		p.dropped(c)
	}
	if more := d.Total - len(d.Cases); more > 0 {
		p.WriteString("\n")
		p.linef(dim, "and %s more; raise --limit, or name a task", term.Count(more))
	}
	_, err := io.WriteString(w, p.String())
	return err
}

func (p *printer) dropped(c *Case) {
	place := c.line.RecordPlace()
	if c.Conversation != nil {
		place += fmt.Sprintf(", conversation %d", *c.Conversation)
	}
	if c.Stage == "" {
		p.linef("", "%s: kept", place)
		p.note("warning", c.Detail)
	} else {
		p.linef("", "%s: dropped by %s", place, c.Stage)
		p.note("why", c.Detail)
	}
	p.note("to change it", c.Option)
	for _, note := range c.Notes {
		p.note("note", note)
	}
	shown, hidden := telling(c.Messages), 0
	for i, m := range c.Messages {
		if !p.Full && !shown[i] {
			hidden++
			continue
		}
		p.WriteString("\n")
		if hidden > 0 {
			p.linef(dim, ": %s left out; --full shows them", term.Plural(hidden, "message"))
			p.WriteString("\n")
			hidden = 0
		}
		p.message(m)
	}
}

// telling picks the request, the last two messages, and each offence with its neighbours.
func telling(messages []Message) map[int]bool {
	request := slices.IndexFunc(messages, func(m Message) bool { return m.Role == rollout.User })
	shown := map[int]bool{request: true, len(messages) - 2: true, len(messages) - 1: true}
	for i, m := range messages {
		if m.Offending {
			shown[i-1], shown[i], shown[i+1] = true, true, true
		}
	}
	return shown
}

func (p *printer) message(m Message) {
	title, gutter := m.Role, "| "
	if m.Number != nil {
		title = fmt.Sprintf("message %d, %s", *m.Number, title)
	}
	if m.Conversation > 0 {
		title = fmt.Sprintf("conversation %d, %s", m.Conversation, title)
	}
	if m.Offending {
		title, gutter = title+": at fault", "> "
	}
	p.linef(bold, "== %s", title)

	text := p.shortened(m.Text)
	if m.Match != "" {
		before, after, _ := strings.Cut(m.Text, m.Match)
		text = p.shortened(before) + p.paint(red, opening+spellMarks.Replace(term.Clean(m.Match))+closing) + p.shortened(after)
	}
	for line := range strings.SplitSeq(strings.TrimRight(text, "\n"), "\n") {
		p.WriteString(gutter + line + "\n")
	}
}

func (p *printer) shortened(text string) string {
	clean := func(text string) string { return spellMarks.Replace(term.Clean(text)) }
	if head, omitted, tail := stored.Shorten(text, contextBytes); omitted > 0 && !p.Full {
		return clean(head) + "\n" + p.paint(dim, "["+term.Count(omitted)+" characters left out; --full shows them]") + "\n" + clean(tail)
	}
	return clean(text)
}
