package mask

import (
	"fmt"
	"maps"
	"unsafe"

	"github.com/rollsift/rollsift/internal/bpe"
	"github.com/rollsift/rollsift/internal/jinja"
	"github.com/rollsift/rollsift/internal/model"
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
	dialect   *dialect
	variables map[string]jinja.Value
}

func (d *dialect) render(r *renderer, req request, turns []turn) (*page, error) {
	messages := make([]jinja.Value, len(req.messages))
	for i := range req.messages {
		value, err := messageValue(&req.messages[i], req)
		if err != nil {
			return nil, err
		}
		messages[i] = value.Tagged(i)
	}
	if r.dialect != d {
		r.dialect, r.variables = d, maps.Clone(d.variables)
	}
	r.variables["messages"] = jinja.List(messages...)
	r.variables["tools"] = req.tools
	r.variables["documents"] = jinja.None()
	r.variables["add_generation_prompt"] = jinja.Bool(req.prompt)
	result, err := d.template.Render(r.variables, jinja.Options{Now: d.now, Trace: true, Buffer: r.buffer})
	delete(r.variables, "messages")
	if err != nil {
		return nil, err
	}
	r.buffer = result.Text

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
	return p, nil
}

// Render returns what apply_chat_template renders for a conversation, and the byte
// ranges of its generation blocks. It adapts and checks nothing.
func Render(m *model.Model, options Options, c *rollout.Conversation) (string, []jinja.Span, error) {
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

// toolsValue is None for no tools, since some templates take an empty list for some.
func toolsValue(texts []string) (jinja.Value, error) {
	if len(texts) == 0 {
		return jinja.None(), nil
	}
	values := make([]jinja.Value, len(texts))
	for i, text := range texts {
		var err error
		if values[i], err = jinja.FromJSON(text); err != nil {
			return jinja.Value{}, fmt.Errorf("tool %d is not JSON: %w", i, err)
		}
	}
	return jinja.List(values...).Shared(), nil
}

// messageValue is Message.AppendJSON as transformers hands it to a template,
// which includes copying reasoning to the keys thinking and reasoning_content.
func messageValue(m *rollout.Message, req request) (jinja.Value, error) {
	key := req.shape.ReasoningKey
	if key == "" {
		key = standardReasoningKey
	}
	reasons := m.Reasoning != "" || (req.shape.EmptyReasoning && m.Role == rollout.Assistant)
	aliased := reasons && !req.unaliased

	fields := make([]jinja.Field, 0, 4)
	add := func(key, text string) { fields = append(fields, jinja.Field{Key: key, Value: jinja.String(text)}) }
	if aliased {
		add("thinking", m.Reasoning)
	}
	add("role", m.Role)
	add("content", m.Content)
	if reasons && (!aliased || key != "thinking") {
		add(key, m.Reasoning)
	}
	if len(m.ToolCalls) > 0 {
		calls := make([]jinja.Value, len(m.ToolCalls))
		for i, call := range m.ToolCalls {
			var err error
			if calls[i], err = callValue(call, req.shape); err != nil {
				return jinja.Value{}, err
			}
		}
		fields = append(fields, jinja.Field{Key: "tool_calls", Value: jinja.List(calls...)})
	}
	if m.ToolCallID != "" {
		add("tool_call_id", m.ToolCallID)
	}
	if m.Name != "" {
		add("name", m.Name)
	}
	if aliased && key != standardReasoningKey {
		add(standardReasoningKey, m.Reasoning)
	}
	return jinja.Dict(fields...), nil
}

func callValue(call rollout.ToolCall, shape rollout.Shape) (jinja.Value, error) {
	if call.Arguments == "" && !call.Malformed {
		call.Arguments = "{}"
	}
	arguments := jinja.String(call.Arguments)
	if !call.Malformed && !shape.ArgumentsAsText {
		var err error
		if arguments, err = jinja.FromJSON(call.Arguments); err != nil {
			return jinja.Value{}, err
		}
	}
	fields := []jinja.Field{
		{Key: "id", Value: jinja.String(call.ID)},
		{Key: "type", Value: jinja.String("function")},
		{Key: "function", Value: jinja.Dict(
			jinja.Field{Key: "name", Value: jinja.String(call.Name)},
			jinja.Field{Key: "arguments", Value: arguments},
		)},
	}
	if call.ID == "" {
		fields = fields[1:]
	}
	return jinja.Dict(fields...), nil
}
