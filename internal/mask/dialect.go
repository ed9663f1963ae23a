package mask

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/rollsift/rollsift/internal/jinja"
	"github.com/rollsift/rollsift/internal/model"
	"github.com/rollsift/rollsift/internal/pyjson"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

const standardReasoningKey = "reasoning_content"

// A dialect is a template and what probing it has shown.
type dialect struct {
	name      string
	template  *jinja.Template
	variables map[string]jinja.Value
	now       time.Time
	controls  *controls

	// traced is true when the template writes each reply while looping over the
	// messages it was given. Others build a list of their own first.
	traced bool
	// derived is true when spans come from the prompts below, not from markers.
	derived bool
	// split is true when rows are cut where the template rewrites earlier turns.
	split bool

	afterUser, afterResult opener
	// stops are the tokens that can end a reply.
	stops []string
	// replyStop and callStop are those that end a plain reply and a call.
	replyStop, callStop string
	// stopOpensNext is true when the stop token is the first of the next turn.
	stopOpensNext bool
	// nestsResults is true when tool results are written inside the calling turn.
	nestsResults bool

	// reasoningKey is empty when reasoning is never shown.
	reasoningKey string
	// reasonsOnlyInCalls is true when a reply without a call never shows its reasoning.
	reasonsOnlyInCalls bool
	// inlines is true when reasoning has been moved into the text of replies.
	inlines            bool
	stripsOldReasoning bool
	splitsOnThinkTag   bool
	argumentsAsText    bool
	pythonLiterals     bool
	// delimiters are closing tags that an argument's value is not escaped against.
	delimiters []string

	// These say what the template has a place for.
	system, secondSystem, laterSystem, developer, tools bool
}

// An opener is what stands between a message and the reply to it.
type opener struct {
	// prompt is the generation prompt, from where the reply's turn begins.
	prompt string
	// header is the length of the part of prompt that every reply starts with.
	header int
	// usual is how much of prompt a last reply with no reasoning starts with.
	usual int
	// bridge is all the text from the message's content up to the reply's turn.
	bridge string
}

// Probe texts are letters and digits, so that no escaping changes them.
const (
	probeSystem    = "probe0system"
	probeOther     = "probe1other"
	probeQuestion  = "probe2question"
	probeAnswer    = "probe3answer"
	probeReasoning = "probe4reasoning"
	probeValue     = "probe5value"
	probeResult    = "probe6result"
	probeFollowUp  = "probe7followup"
	probeLast      = "probe8last"
	probeFunction  = "probe9function"
	probeCallID    = "probecall"
)

const probeTool = `{"type":"function","function":{"name":"` + probeFunction + `","description":"Probes.","parameters":` +
	`{"type":"object","properties":{"key":{"type":"string","description":"A key."}},"required":["key"]}}}`

func says(role, content string) rollout.Message { return rollout.Message{Role: role, Content: content} }

func calls(arguments string) rollout.Message {
	call := rollout.ToolCall{ID: probeCallID, Name: probeFunction, Arguments: arguments}
	return rollout.Message{Role: rollout.Assistant, ToolCalls: []rollout.ToolCall{call}}
}

var (
	question  = says(rollout.User, probeQuestion)
	answer    = says(rollout.Assistant, probeAnswer)
	reasoned  = rollout.Message{Role: rollout.Assistant, Content: probeAnswer, Reasoning: probeReasoning}
	followUp  = says(rollout.User, probeFollowUp)
	lastReply = says(rollout.Assistant, probeLast)
	call      = calls(`{"key":"` + probeValue + `"}`)
	result    = rollout.Message{Role: rollout.Tool, Content: probeResult, ToolCallID: probeCallID}
)

func newDialect(m *model.Model, t model.Template, options Options) (*dialect, error) {
	d := &dialect{name: t.Name}
	var err error
	if d.template, err = jinja.Parse(t.Source); err != nil {
		return nil, err
	}
	if d.now, err = options.Now(); err != nil {
		return nil, err
	}
	if d.variables, err = options.TemplateVariables(); err != nil {
		return nil, err
	}
	for name, token := range m.SpecialTokens {
		if _, overridden := d.variables[name]; !overridden {
			d.variables[name] = jinja.String(token)
		}
	}
	return d, nil
}

func study(m *model.Model, t model.Template, options Options) (*dialect, error) {
	d, err := newDialect(m, t, options)
	if err != nil {
		return nil, err
	}
	d.controls, d.split = newControls(m.Tokenizer, t.Source), options.History == Split
	d.traced, d.derived = true, options.Mask == Derived || !d.template.HasGeneration()
	p, err := d.render(&renderer{}, d.request(question, answer), nil)
	if err != nil {
		return nil, fmt.Errorf("cannot render a question and its answer: %w", err)
	}
	if !p.shows(probeQuestion, probeAnswer) {
		return nil, errors.New("the text of a question and its answer is not in what it renders; a template for content parts is not supported")
	}
	if p.marks(probeQuestion) {
		return nil, errors.New("its generation markers cover the user's text; set mask: derived to ignore them")
	}
	d.traced = contains(p.turns[1].whole, p.find(probeAnswer))
	d.studyRoles()
	d.studyReasoning()
	d.inlines = options.Reasoning == Inline && d.reasoningKey == ""
	d.studyArguments()
	d.studyTools()
	if d.probe(question, call, result, lastReply).marks(probeResult) {
		return nil, errors.New("its generation markers cover a tool's output; set mask: derived to ignore them")
	}
	d.afterUser = d.studyOpener(question)
	d.afterResult = d.studyOpener(question, call, result)
	if header := d.afterUser.prompt[:d.afterUser.header]; d.afterResult.prompt == "" && d.probe(question, call, result, answer).shows(probeResult, header) {
		// The template gives no prompt after a result, yet heads the reply. A header is never trained.
		d.afterResult.prompt, d.afterResult.header = header, len(header)
	}
	return d, d.studyStops(m.SpecialTokens["eos_token"])
}

func (d *dialect) request(messages ...rollout.Message) request {
	return request{messages: messages, tools: jinja.None(), shape: rollout.Shape{ReasoningKey: d.reasoningKey, ArgumentsAsText: d.argumentsAsText}}
}

// try renders a probe. A template that refuses it gives an empty page.
func (d *dialect) try(req request) *page {
	p, err := d.render(&renderer{}, req, nil)
	if err != nil {
		return &page{dialect: d, turns: make([]turn, len(req.messages))}
	}
	return p
}

func (d *dialect) probe(messages ...rollout.Message) *page { return d.try(d.request(messages...)) }

// shows reports whether the words are in the text, in this order.
func (p *page) shows(words ...string) bool {
	rest, found := p.text, true
	for _, word := range words {
		if _, rest, found = strings.Cut(rest, word); !found {
			break
		}
	}
	return found
}

func (p *page) find(word string) span {
	at, _ := findExact(p.text, word, 0, len(p.text))
	return at
}

// marks reports whether the word would take loss by the template's markers.
func (p *page) marks(word string) bool {
	at := p.find(word)
	return !p.derived && slices.ContainsFunc(p.marked, func(s jinja.Span) bool { return contains(span(s), at) })
}

func contains(outer, inner span) bool {
	return inner.End > 0 && outer.Start <= inner.Start && inner.End <= outer.End
}

func (d *dialect) studyRoles() {
	system, other := says(rollout.System, probeSystem), says(rollout.System, probeOther)
	d.system = d.probe(system, question, answer).shows(probeSystem)
	d.secondSystem = d.probe(system, other, question, answer).shows(probeSystem, probeOther)
	d.laterSystem = d.probe(question, answer, other, followUp, lastReply).shows(probeAnswer, probeOther, probeFollowUp)
	// Many templates print any role's name, which the model has not learnt for that.
	d.developer = d.template.Mentions(rollout.Developer) &&
		d.probe(system, says(rollout.Developer, probeOther), question, answer).shows(probeSystem, probeOther)
}

// studyTools is needed because a row cannot tell: its calls repeat a tool's name and keys.
func (d *dialect) studyTools() {
	req := d.request(question, answer)
	req.tools, _ = toolsValue([]string{probeTool})
	if d.tools = d.try(req).shows(probeFunction); !d.tools {
		req.messages = []rollout.Message{says(rollout.System, probeSystem), question, answer}
		d.tools = d.try(req).shows(probeFunction)
	}
}

// keyShowing returns the key under which the template shows this reply's reasoning, or "".
func (d *dialect) keyShowing(reply rollout.Message) string {
	for _, key := range []string{standardReasoningKey, "thinking", "reasoning"} {
		req := d.request(question, reply)
		req.shape.ReasoningKey, req.unaliased = key, true
		if d.try(req).shows(probeReasoning) {
			return key
		}
	}
	return ""
}

func (d *dialect) studyReasoning() {
	history := []rollout.Message{question, reasoned, followUp, lastReply}
	if d.reasoningKey = d.keyShowing(reasoned); d.reasoningKey == "" {
		reasonedCall := call
		reasonedCall.Reasoning = probeReasoning
		d.reasoningKey = d.keyShowing(reasonedCall)
		d.reasonsOnlyInCalls = d.reasoningKey != ""
		history = []rollout.Message{question, reasonedCall, result, answer, followUp, lastReply}
	}
	d.stripsOldReasoning = d.reasoningKey != "" && !d.probe(history...).shows(probeReasoning)

	const tagged = probeOther + thinkEnd + probeAnswer
	req := d.request(question, says(rollout.Assistant, tagged))
	whole := d.try(req).shows(tagged)
	req.shape.EmptyReasoning = true
	d.splitsOnThinkTag = !whole && d.try(req).shows(tagged)
}

const thinkStart, thinkEnd = "<think>", "</think>"

var closingTag = regexp.MustCompile(`</[^<>\s][^<>]*>`)

func (d *dialect) studyArguments() {
	// A template that wants text fails on an object, or prints Python's repr of it.
	if p := d.probe(question, call, result, lastReply); !p.shows(probeValue) || p.shows("{'key': ") {
		req := d.request(question, call, result, lastReply)
		req.shape.ArgumentsAsText = true
		d.argumentsAsText = d.try(req).shows(`{"key":"` + probeValue)
	}
	d.pythonLiterals = d.probe(question, calls(`{"`+probeValue+`":true}`)).shows(probeValue, "True")

	const unescaped = `"` + probeValue + `"\`
	p := d.probe(question, calls(`{"key":`+pyjson.Quote(unescaped)+`}`))
	if _, after, found := strings.Cut(p.text, unescaped); found && !strings.HasPrefix(after, `\`) {
		d.delimiters = closingTag.FindAllString(after, -1)
	}
}

// studyOpener compares the generation prompt after a context with the text of
// several kinds of reply in its place.
func (d *dialect) studyOpener(context ...rollout.Message) opener {
	n := len(context)
	req := d.request(context...)
	req.prompt = true
	prompted := d.try(req)
	with := func(more ...rollout.Message) *page { return d.probe(slices.Concat(context, more)...) }

	plain := with(answer)
	start := sharedPrefix(prompted.text, plain.text)
	var o opener
	if d.traced && plain.turns[n].whole.Start <= start {
		start = plain.turns[n].whole.Start
		o.prompt = prompted.text[start:]
	}
	if end := plain.find(context[n-1].Content).End; end > 0 && end <= start {
		o.bridge = plain.text[end:start]
	}
	o.usual = sharedPrefix(o.prompt, plain.text[start:])
	o.header = o.usual
	for _, p := range []*page{with(reasoned), with(call), with(answer, followUp, lastReply), with(reasoned, followUp, lastReply)} {
		if whole := p.turns[n].whole; whole.End > 0 {
			o.header = min(o.header, sharedPrefix(o.prompt, p.text[whole.Start:]))
		}
	}
	return o
}

// sharedPrefix is the length of the part of prompt that text starts with, not
// counting the first bytes of a tag that the two finish differently.
func sharedPrefix(prompt, text string) int {
	n := 0
	for n < len(prompt) && n < len(text) && prompt[n] == text[n] {
		n++
	}
	if open := strings.LastIndexAny(prompt[:n], "<>"); n < len(prompt) && open >= 0 && prompt[open] == '<' {
		return open
	}
	return n
}

func (d *dialect) studyStops(eos string) error {
	// ending is the control token that the reply at index 1 ends in.
	ending := func(p *page) string {
		if !d.traced {
			return d.controls.last(p.text)
		}
		return d.controls.last(p.text[:p.turns[1].whole.End])
	}
	following := func(p *page) string { return d.controls.first(p.text[p.turns[1].whole.End:]) }

	last, earlier := d.probe(question, answer), d.probe(question, answer, followUp, lastReply)
	answered := d.probe(question, call, result, lastReply)
	d.replyStop, d.callStop = ending(last), ending(d.probe(question, call))
	if d.traced && strings.HasSuffix(pyjson.TrimSpace(last.text[:last.turns[1].whole.End]), probeAnswer) {
		d.stopOpensNext, d.replyStop, d.callStop = true, following(earlier), following(answered)
	}
	if d.replyStop == "" {
		_, tail, _ := strings.Cut(last.text, probeAnswer)
		return fmt.Errorf("it ends a reply with %q, where this tokenizer has no stop token; use the template and the tokenizer of one model", tail)
	}
	d.nestsResults = contains(answered.turns[1].whole, answered.find(probeResult))
	d.stops = []string{d.replyStop, d.callStop, eos}
	if !d.stopOpensNext {
		d.stops = append(d.stops, ending(earlier))
	}
	slices.Sort(d.stops)
	d.stops = slices.DeleteFunc(slices.Compact(d.stops), func(stop string) bool { return stop == "" })
	return nil
}
