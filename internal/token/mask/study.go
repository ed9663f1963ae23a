package mask

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/order"
	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/token/student"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

func study(m *student.Model, t student.Template, options Options) (*dialect, error) {
	d, err := newDialect(m, t, options)
	if err != nil {
		return nil, err
	}
	d.controls, d.split = newControls(m.Tokenizer, t.Source), options.History == Split
	d.traced, d.derived = true, options.Mask == Derived || !d.template.HasGeneration()
	p, err := d.studyNeeds(t == m.ToolTemplate && t != m.Template)
	if err != nil {
		return nil, fmt.Errorf("cannot render a simple user and assistant exchange: %w", err)
	}
	if !p.shows(probeQuestion, probeAnswer) {
		return nil, errors.New("it leaves out the text of a simple user and assistant exchange; templates that expect a list of content parts are not supported")
	}
	if p.marks(probeQuestion) {
		return nil, errors.New("its generation markers cover the user's text; set mask: derived to ignore them")
	}
	if !contains(p.turns[1].whole, p.find(probeAnswer)) {
		earlier := d.probe(question, answer, followUp, lastReply)
		d.traced = contains(earlier.turns[1].whole, earlier.find(probeAnswer))
		d.lastApart = d.traced
	}
	d.studyRoles()
	d.studyReasoning()
	d.inlines = options.Reasoning == Inline && d.reasoningKey == ""
	d.opensThought = leavesThoughtOpen(p.text[p.find(probeQuestion).End:])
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
	err = d.studyStops(m)
	return d, cmp.Or(d.runaway, err)
}

// studyNeeds finds the least that the template must be given to render a question and
// its answer. One that is only for rows with tools is always probed with a tool.
func (d *dialect) studyNeeds(onlyForTools bool) (*page, error) {
	var first error
	for _, needs := range []struct{ tools, reasoningField bool }{{onlyForTools, false}, {true, false}, {onlyForTools, true}, {true, true}} {
		d.needsTools, d.needsReasoningField = needs.tools, needs.reasoningField
		req := d.request(question, answer)
		p, err := d.render(&renderer{}, req, nil)
		if err == nil || isRunaway(err, req.messages) {
			return p, err
		}
		first = cmp.Or(first, err)
	}
	return nil, first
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
	req.tools = probeTools()
	if d.tools = d.try(req).shows(probeFunction); !d.tools {
		req.messages = []rollout.Message{says(rollout.System, probeSystem), question, answer}
		d.tools = d.try(req).shows(probeFunction)
	}
}

// keyShowing returns the key under which the template shows these messages' reasoning, or "".
func (d *dialect) keyShowing(messages ...rollout.Message) string {
	for _, key := range []string{standardReasoningKey, "thinking", "reasoning"} {
		req := d.request(messages...)
		req.shape.ReasoningKey, req.unaliased = key, true
		if d.try(req).shows(probeReasoning) {
			return key
		}
	}
	return ""
}

func (d *dialect) studyReasoning() {
	history := []rollout.Message{question, reasoned, followUp, lastReply}
	d.reasoningKey = cmp.Or(d.keyShowing(question, reasoned), d.keyShowing(question, lastReply, followUp, reasoned))
	if d.reasoningKey == "" {
		reasonedCall := call
		reasonedCall.Reasoning = probeReasoning
		d.reasoningKey = d.keyShowing(question, reasonedCall)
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

func leavesThoughtOpen(text string) bool {
	_, thought, opened := strings.Cut(text, thinkStart)
	return opened && !strings.Contains(thought, thinkEnd)
}

var closingTag = regexp.MustCompile(`</[^<>\s][^<>]*>`)

func (d *dialect) studyArguments() {
	// A template that wants text fails on an object, or prints Python's repr of it.
	if p := d.probe(question, call, result, lastReply); !p.shows(probeValue) || p.shows("{'key': '"+probeValue) {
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
		// Some templates end every text with a turn of their own, which stands before the prompt but not before a reply.
		added, appended := strings.CutPrefix(prompted.text, with().text)
		if reply := plain.text[start:]; appended && sharedPrefix(added, reply) > sharedPrefix(o.prompt, reply) {
			o.prompt = added
		}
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
	n := order.CommonPrefix(prompt, text)
	if open := strings.LastIndexAny(prompt[:n], "<>"); n < len(prompt) && open >= 0 && prompt[open] == '<' {
		return open
	}
	return n
}
