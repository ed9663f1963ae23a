package inspect

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/output/stored"
	"github.com/rollsift/rollsift/pipeline/dataset"
)

const (
	opening, closing         = "⟦", "⟧"
	green, bold, dim, normal = "\x1b[32m", "\x1b[1m", "\x1b[2m", "\x1b[0m"

	contextBytes = 600
	itemsListed  = 20
)

// A row's own brackets are spelled out, so that the only ones shown are the mask's.
var spellMarks = strings.NewReplacer(opening, `\u27e6`, closing, `\u27e7`)

// Style says how to print a Result.
type Style struct {
	Colour bool
	// Full shows all of long untrained text, and all of a task's rollouts.
	Full bool
}

type printer struct {
	Style
	strings.Builder
}

// Print writes the result for a person.
func (r *Result) Print(w io.Writer, style Style) error {
	p := &printer{Style: style}
	if r.Row != nil {
		p.heading(r)
		for _, turn := range r.Row.Turns {
			p.turn(turn)
		}
		p.WriteString("\n")
	}
	if len(r.Rollouts)+len(r.TaskRows) > 0 {
		p.fates(r)
	}
	_, err := io.WriteString(w, strings.TrimRight(p.String(), "\n")+"\n")
	return err
}

func (p *printer) paint(code, text string) string {
	if !p.Colour || code == "" || text == "" {
		return text
	}
	return code + text + normal
}

func (p *printer) linef(code, format string, args ...any) {
	p.WriteString(p.paint(code, term.Line(fmt.Sprintf(format, args...))) + "\n")
}

func (p *printer) heading(r *Result) {
	row := r.Row
	p.linef(bold, "Row %d of %s: %s", row.Number, term.Count(r.manifest.Counts.Rows), r.Task)
	facts := []string{"from " + dataset.LedgerLine{Run: row.Run, Source: row.Source, Record: row.Record}.RecordPlace()}
	if row.Conversation > 0 {
		facts[0] += fmt.Sprintf(", conversation %d", row.Conversation)
	}
	if row.Reward != nil {
		facts = append(facts, fmt.Sprintf("reward %g", *row.Reward))
	}
	if len(row.BackingDatasets) > 0 {
		facts = append(facts, "built on "+strings.Join(row.BackingDatasets, ", "))
	}
	p.linef("", "%s", strings.Join(facts, "; "))
	if row.Tokens > 0 {
		p.linef("", "%s, %s of them trained (%.0f%%)", term.Plural(row.Tokens, "token"), term.Count(row.TrainableTokens), 100*float64(row.TrainableTokens)/float64(row.Tokens))
	}
	p.WriteString(term.Wrap(io.Discard, "", "", row.Note))
	p.WriteString("Trained text is " + p.paint(green, opening+"between brackets"+closing) + ", on lines that start with +.\n")
}

func (p *printer) turn(turn stored.Turn) {
	title := turn.Role
	if turn.Message != nil {
		title = fmt.Sprintf("message %d, %s", *turn.Message, title)
	}
	if turn.Tokens != nil {
		title += fmt.Sprintf(": %s, %s trained", term.Plural(*turn.Tokens, "token"), term.Count(*turn.Trained))
	}
	p.WriteString("\n")
	p.linef(bold, "== %s", title)

	// Every line has a gutter, so that no text can pass for a heading.
	var line strings.Builder
	gutter := "| "
	flush := func() {
		p.WriteString(p.paint(dim, gutter) + line.String() + "\n")
		line.Reset()
		gutter = "| "
	}
	write := func(code, text string) {
		for i, piece := range strings.Split(text, "\n") {
			if i > 0 {
				flush()
			}
			if line.WriteString(p.paint(code, piece)); code == green {
				gutter = "+ "
			}
		}
	}
	clean := func(text string) string { return spellMarks.Replace(term.Clean(text)) }
	for _, span := range turn.Spans {
		head, omitted, tail := stored.Shorten(span.Text, contextBytes)
		switch {
		case span.Trained:
			write(green, opening+clean(span.Text)+closing)
		case p.Full || omitted == 0:
			write("", clean(span.Text))
		default:
			write("", clean(head))
			flush()
			p.linef(dim, ": %s untrained characters left out; --full shows them", term.Count(omitted))
			write("", clean(tail))
		}
	}
	if line.Len() > 0 {
		flush()
	}
}

func (p *printer) listed(n int) int {
	if p.Full {
		return n
	}
	return min(n, itemsListed)
}

func (p *printer) fates(r *Result) {
	switch n := len(r.TaskRows); n {
	case 0:
		p.linef(bold, "%s has no row.", r.Task)
	case 1:
		p.linef(bold, "%s has 1 row.", r.Task)
	default:
		var numbers []string
		for _, number := range r.TaskRows[:p.listed(n)] {
			numbers = append(numbers, strconv.FormatInt(number, 10))
		}
		if len(numbers) < n {
			numbers = append(numbers, "…")
		}
		p.linef(bold, "%s has %s: %s. --row shows another.", r.Task, term.Plural(n, "row"), strings.Join(numbers, ", "))
	}
	shown := r.Rollouts[:p.listed(len(r.Rollouts))]
	for _, line := range shown {
		if line.Kept {
			p.linef("", "%s: kept", line.RecordPlace())
		} else {
			p.linef("", "%s: dropped by %s as %s", line.RecordPlace(), line.Stage, line.Reason)
		}
		p.note("why", line.Detail)
		p.note("to change it", optionFor(r.manifest, line))
		p.note("mended", strings.Join(line.Repairs, ", "))
		p.note("warnings", strings.Join(line.Warnings, "; "))
		for _, dropped := range line.DroppedRows {
			p.note(fmt.Sprintf("conversation %d left out", dropped.Conversation), dropped.Reason+": "+dropped.Detail)
		}
	}
	if more := len(r.Rollouts) - len(shown); more > 0 {
		p.linef(dim, "and %s more; --full lists them", term.Count(more))
	}
}

func (p *printer) note(label, text string) {
	if text != "" {
		p.linef("", "  %s: %s", label, text)
	}
}

func optionFor(m *dataset.Manifest, line dataset.LedgerLine) string {
	for _, stage := range m.Funnel {
		for _, reason := range stage.Reasons {
			if stage.Stage == line.Stage && reason.Reason == line.Reason {
				return reason.Option
			}
		}
	}
	return ""
}
