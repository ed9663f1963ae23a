package jinja

import "strings"

// A template compiles to closures over frames.
type (
	expr     func(*frame) Value
	action   func(*frame) flow
	assigner func(*frame, Value)
)

// flow says how a statement ended.
type flow uint8

const (
	flowNext flow = iota
	flowContinue
	flowBreak
)

type instruction struct {
	do         action
	line, cost int
}

type block struct {
	starts []start
	code   []instruction
}

func (b *block) run(f *frame) flow {
	r := f.r
	for _, s := range b.starts {
		r.steps--
		f.slots[s.slot] = s.value(f)
	}
	for i := range b.code {
		in := &b.code[i]
		r.line = in.line
		r.step(in.cost)
		if result := in.do(f); result != flowNext {
			return result
		}
	}
	return flowNext
}

type compiler struct {
	template *Template
	globals  map[string]int
	escapes  map[variable]bool // Variables read as a whole, not only for an attribute.
	bodySlot int               // Where nodeBody's text is.
	lenient  bool              // Under an if, an unknown filter fails only when it is reached.
}

func compileTemplate(t *Template, body []*statement) {
	c := &compiler{template: t, globals: map[string]int{}, escapes: map[variable]bool{}}
	t.root = &function{}
	t.body = c.scoped(&scope{fn: t.root, names: map[string]variable{}}, body)
	t.root.enclosing = false // Its frame lasts as long as the render anyway.
}

// scoped compiles the statements that make up the new scope s.
func (c *compiler) scoped(s *scope, body []*statement) block {
	lenient := c.lenient
	c.lenient = false
	c.analyze(s, body, false)
	b := c.block(s, body)
	b.starts = s.starts
	c.lenient = lenient
	if s.open == nil {
		return b
	}
	return block{code: []instruction{{line: b.code[0].line, do: func(f *frame) flow {
		f.slots[s.open.slot] = Bool(true)
		result := b.run(f)
		f.slots[s.open.slot] = Bool(false)
		return result
	}}}}
}

func (c *compiler) block(s *scope, body []*statement) block {
	var b block
	for _, st := range body {
		cost := 1
		for _, n := range []*node{st.value, st.target} {
			if n != nil {
				cost += n.weight
			}
		}
		b.code = append(b.code, instruction{c.statement(s, st), st.line, cost})
	}
	return b
}

func (c *compiler) statement(s *scope, st *statement) action {
	switch st.tag {
	case "print":
		return c.print(s, st.value)
	case "if":
		return c.branches(s, st)
	case "for":
		return c.forLoop(s, st)
	case "set":
		value, assign := c.expr(s, st.value), c.assigner(s, st.target)
		return func(f *frame) flow {
			assign(f, value(f))
			return flowNext
		}
	case "set block":
		return c.captured(s, st, c.assigner(s, st.target))
	case "filter":
		return c.captured(s, st, writeText)
	case "with":
		return c.with(s, st)
	case "macro":
		define, slot := c.macro(s, st), s.names[st.name].slot
		return func(f *frame) flow {
			f.slots[slot] = define(f)
			return flowNext
		}
	case "call":
		return c.callBlock(s, st)
	case "generation":
		c.template.hasGeneration = true
		inner := s.inner()
		inner.inLoop = false
		body := c.scoped(inner, st.body)
		return func(f *frame) flow {
			f.r.generate(&body, f)
			return flowNext
		}
	}
	if !s.inLoop {
		failAt(st.line, "%s is outside a loop", st.tag)
	}
	result := flowContinue
	if st.tag == "break" {
		result = flowBreak
	}
	return func(*frame) flow { return result }
}

func writeText(f *frame, v Value) {
	if !v.isText() {
		f.r.fail("a block must give text, not a %s", v.kind)
	}
	f.r.write(v.str())
}

func (c *compiler) print(s *scope, n *node) action {
	if n.kind == nodeLiteral && n.value.isText() {
		text := n.value.str()
		return func(f *frame) flow {
			f.r.put(text)
			return flowNext
		}
	}
	if isJoin(n) { // The parts go straight to the output.
		parts := c.joinParts(s, n)
		return func(f *frame) flow {
			r := f.r
			base := len(r.stack)
			parts(f)
			for _, part := range r.stack[base:] {
				r.print(part)
			}
			r.stack = r.stack[:base]
			return flowNext
		}
	}
	value := c.expr(s, n)
	return func(f *frame) flow {
		f.r.print(value(f))
		return flowNext
	}
}

func (c *compiler) branches(s *scope, st *statement) action {
	type branch struct {
		test       condition
		body       block
		line, cost int
	}
	lenient := c.lenient
	c.lenient = true
	var list []branch
	for _, b := range st.parts {
		list = append(list, branch{c.condition(s, b.test), c.block(s, b.body), b.line, b.test.weight})
	}
	otherwise := c.block(s, st.otherwise)
	c.lenient = lenient
	return func(f *frame) flow {
		for i := range list {
			b := &list[i]
			f.r.line = b.line
			f.r.step(b.cost)
			if b.test(f) {
				return b.body.run(f)
			}
		}
		if otherwise.code == nil {
			return flowNext
		}
		return otherwise.run(f)
	}
}

func (c *compiler) assigner(s *scope, target *node) assigner {
	name := target.name
	switch target.kind {
	case nodeName:
		if name == "loop" && s.inFor {
			failAt(target.line, "the name loop cannot be assigned inside a for loop")
		}
		slot := s.names[name].slot
		return func(f *frame, v Value) { f.slots[slot] = v }
	case nodeAttr:
		namespace := c.expr(s, target.kids[0])
		return func(f *frame, v Value) {
			ns := namespace(f)
			if ns.kind != kindNamespace {
				f.r.fail("attributes can be set only on a namespace, not on a %s", ns.kind)
			}
			f.r.checkNamespaceKey(name)
			f.r.set(ns.object(), String(name), v)
		}
	}
	var parts []assigner
	for _, kid := range target.kids {
		parts = append(parts, c.assigner(s, kid))
	}
	return func(f *frame, v Value) {
		for i, item := range f.r.unpack(v, len(parts)) {
			parts[i](f, item)
		}
	}
}

func (r *renderer) checkNamespaceKey(name string) {
	if strings.HasPrefix(name, "_") {
		r.fail("a namespace cannot hold %q, which starts with an underscore", name)
	}
}

// captured compiles a set block or a filter block.
func (c *compiler) captured(s *scope, st *statement, use assigner) action {
	inner := s.inner()
	body := c.scoped(inner, st.body)
	slot := inner.declare("")
	c.bodySlot = slot
	filtered := c.expr(inner, st.value)
	return func(f *frame) flow {
		capture := f.r.beginCapture()
		result := body.run(f)
		f.slots[slot] = f.r.endCapture(capture)
		if result == flowNext {
			f.r.line = st.line
			use(f, filtered(f))
		}
		return result
	}
}

func (c *compiler) with(s *scope, st *statement) action {
	inner := s.inner()
	for _, binding := range st.parts {
		inner.declareTarget(binding.target)
	}
	var values []expr
	var targets []assigner
	cost := 0
	for _, binding := range st.parts {
		values = append(values, c.expr(s, binding.value))
		targets = append(targets, c.assigner(inner, binding.target))
		cost += binding.value.weight + binding.target.weight
	}
	body := c.scoped(inner, st.body)
	return func(f *frame) flow {
		f.r.step(cost)
		for i, value := range values {
			targets[i](f, value(f))
		}
		return body.run(f)
	}
}
