package mask

import (
	"errors"
	"fmt"
	"maps"
	"unsafe"

	"github.com/rollsift/rollsift/internal/token/bpe"
	"github.com/rollsift/rollsift/internal/token/jinja"
	"github.com/rollsift/rollsift/internal/token/student"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// A span is a range of bytes in a rendered text. The zero span means "not there".
type span = bpe.Span

// A page is a rendered conversation.
type page struct {
	*dialect
	messages []rollout.Message
	// text shares the renderer's buffer: whatever outlives the page must be copied.
	text   string
	marked []jinja.Span
	turns  []turn
}

// A turn says where one message stands in the text.
type turn struct {
	// whole is what the template wrote while its loop was at this message.
	whole span
	// body is where a reply leaves its generation prompt, or -1 if the text there is no such prompt.
	body                      int
	content, reasoning, calls span
}

// A request is what apply_chat_template would be given.
type request struct {
	messages []rollout.Message
	shape    rollout.Shape
	tools    jinja.Value
	// prompt asks for the generation prompt.
	prompt bool
	// unaliased passes reasoning under its own key alone, as older transformers do.
	unaliased bool
}

// A renderer holds the memory that one rendering after another can reuse.
type renderer struct {
	buffer    []byte
	visits    []jinja.Visit
	marked    []jinja.Span
	values    jinja.Builder
	dialect   *dialect
	variables map[string]jinja.Value
}

func (d *dialect) render(r *renderer, req request, turns []turn) (*page, error) {
	defer r.values.Reset()
	list, messages := r.values.List(len(req.messages))
	for i := range messages {
		var err error
		if messages[i], err = messageValue(&r.values, &req, i); err != nil {
			return nil, err
		}
	}
	if r.dialect != d {
		r.dialect, r.variables = d, maps.Clone(d.variables)
		r.variables["documents"] = jinja.None()
	}
	r.variables["messages"] = list
	r.variables["tools"] = req.tools
	r.variables["add_generation_prompt"] = jinja.Bool(req.prompt)
	result, err := d.template.Render(r.variables, jinja.Options{Now: d.now, Trace: true, Buffer: r.buffer, Loops: r.visits, Spans: r.marked})
	if err != nil {
		return nil, err
	}
	r.buffer, r.visits, r.marked = result.Text, result.Loops, result.Generation

	p := &page{dialect: d, messages: req.messages, marked: result.Generation}
	p.text = unsafe.String(unsafe.SliceData(result.Text), len(result.Text))
	p.turns = append(turns[:0], make([]turn, len(messages))...)
	if d.traced {
		for _, visit := range result.Loops {
			if whole := &p.turns[visit.Tag].whole; visit.End-visit.Start > whole.End-whole.Start {
				*whole = span{Start: visit.Start, End: visit.End}
			}
		}
	}
	if last := len(messages) - 1; p.isApart(last) && p.turns[last].whole.End == 0 {
		if start := p.turns[last-1].whole.End; start > 0 && start < len(p.text) {
			p.turns[last].whole = span{Start: start, End: len(p.text)}
		}
	}
	return p, nil
}

// isApart reports whether message i is a last reply that the template writes after its loop.
func (p *page) isApart(i int) bool {
	return p.lastApart && i > 0 && i == len(p.messages)-1 && p.messages[i].Role == rollout.Assistant
}

// fewMessages is a number of messages that no sound template runs out of steps on.
const fewMessages = 100

func isRunaway(err error, messages []rollout.Message) bool {
	fault, ok := errors.AsType[*jinja.Error](err)
	return ok && fault.OutOfSteps && len(messages) <= fewMessages
}

// renderRow turns a template's error into a refusal of the row. A runaway stops
// the build instead, since it would use up its steps on one row after another.
func (w *worker) renderRow(d *dialect, req request) (*page, error) {
	w.rendered += len(req.messages)
	p, err := d.render(&w.renderer, req, w.turns)
	switch {
	case err == nil:
		w.turns = p.turns
		return p, nil
	case isRunaway(err, req.messages):
		return nil, fmt.Errorf("%s: %w, on a conversation of only %d messages; fix the template or choose another", d.name, err, len(req.messages))
	}
	return nil, Refusef(TemplateError, "%s: %v", d.name, err)
}

// Render returns what apply_chat_template renders for a conversation, and the byte
// ranges of its generation blocks. It adapts and checks nothing.
func Render(m *student.Model, options Options, c *rollout.Conversation) (string, []jinja.Span, error) {
	template := m.Template
	if len(c.Tools) > 0 {
		template = m.ToolTemplate
	}
	d, err := newDialect(m, template, options)
	if err != nil {
		return "", nil, err
	}
	tools, err := toolsValue(c.Tools)
	if err != nil {
		return "", nil, err
	}
	p, err := d.render(&renderer{}, request{messages: c.Messages, shape: c.Shape, tools: tools}, nil)
	if err != nil {
		return "", nil, err
	}
	return p.text, p.marked, nil
}
