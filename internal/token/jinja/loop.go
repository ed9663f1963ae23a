package jinja

// A loop is a running for loop, and the value of its `loop` variable.
type loop struct {
	iterator
	index    int
	depth    int
	previous Value
	current  Value
	changed  Value // The last arguments of loop.changed.
	code     *loopCode
	outer    *frame // Where a recursive loop was started.
}

type loopCode struct {
	assign    assigner
	body      block
	otherwise block
	slot      int // Of the `loop` variable, or -1.
	line      int
	cost      int
	escapes   bool // The `loop` variable may outlive the loop.

	assignTested assigner
	test         condition
	testCost     int

	recursive *function
}

func (c *compiler) forLoop(s *scope, st *statement) action {
	subject := c.loopSubject(s, st.value)
	code := &loopCode{slot: -1, line: st.line, cost: 1 + st.target.weight}
	if st.recursive {
		s = s.innerFunction()
		s.fn.enclosing = true
		code.recursive = s.fn
	}
	if st.test != nil {
		tested := s.inner()
		tested.declareTarget(st.target)
		code.assignTested, code.test = c.assigner(tested, st.target), c.condition(tested, st.test)
		code.testCost = code.cost + st.test.weight
	}
	inner := s.inner()
	inner.inLoop, inner.inFor = true, true
	if st.recursive || len(st.reads) > 0 {
		code.slot = inner.declare("loop")
	}
	inner.declareTarget(st.target)
	code.assign, code.body = c.assigner(inner, st.target), c.scoped(inner, st.body)
	code.escapes = code.slot >= 0 && c.escapes[variable{inner.fn, code.slot}]
	code.otherwise = c.scoped(s.inner(), st.otherwise)
	if st.recursive {
		return func(f *frame) flow {
			f.r.write(code.recurse(f, subject(f), 0).str())
			return flowNext
		}
	}
	return func(f *frame) flow { return code.run(f, subject(f), 0) }
}

// loopSubject spares the common "for k, v in d|items" its generator.
func (c *compiler) loopSubject(s *scope, n *node) expr {
	if n.kind != nodeFilter || n.name != "items" || len(n.kids) > 1 {
		return c.expr(s, n)
	}
	dict := c.expr(s, n.kids[0])
	return func(f *frame) Value { return f.r.pairs(dict(f)) }
}

func (code *loopCode) recurse(outer *frame, subject Value, depth int) Value {
	r := outer.r
	capture := r.beginCapture()
	code.run(r.pushFrame(code.recursive, outer), subject, depth)
	r.popFrame()
	return r.endCapture(capture)
}

func (code *loopCode) run(f *frame, subject Value, depth int) flow {
	r := f.r
	var l *loop
	if n := len(r.loops); n > 0 && !code.escapes {
		l, r.loops = r.loops[n-1], r.loops[:n-1]
	} else {
		r.reserve(2 * objectSize)
		l = new(loop)
	}
	l.iterator, l.index, l.depth, l.code, l.outer = r.iterate(subject), -1, depth, code, f.parent
	if code.test != nil {
		l.iterator = code.filter(f, l.iterator)
	}
	finished := false // jinja2 runs the else unless some iteration reached its end.
	for {
		item, more := l.next()
		if !more {
			break
		}
		l.index++
		l.previous, l.current = l.current, item
		r.line = code.line
		r.step(code.cost)
		code.assign(f, item)
		if code.slot >= 0 {
			f.slots[code.slot] = pointerTo(kindLoop, l)
		}
		var result flow
		if r.trace != nil && item.kind == kindDict && item.object().tag != 0 {
			result = r.visit(int(item.object().tag-1), &code.body, f)
		} else {
			result = code.body.run(f)
		}
		if result == flowBreak {
			break
		}
		finished = finished || result == flowNext
	}
	if code.slot >= 0 {
		f.slots[code.slot] = undefined("loop")
	}
	if !code.escapes {
		*l = loop{}
		r.loops = append(r.loops, l)
	} else if l.pull != nil { // It would run on a frame that is gone.
		l.pull = func() (Value, bool) {
			r.unsupported("looking ahead in a loop that has ended")
			return Value{}, false
		}
	}
	if finished {
		return flowNext
	}
	return code.otherwise.run(f)
}

// filter is lazy, as in jinja2, because the body may change what the test reads.
func (code *loopCode) filter(f *frame, source iterator) iterator {
	return iterator{pull: func() (Value, bool) {
		r := f.r
		r.descend(callDepth)
		defer r.descend(-callDepth)
		for {
			item, more := source.next()
			if !more {
				return item, false
			}
			r.step(code.testCost)
			if code.assignTested(f, item); code.test(f) {
				return item, true
			}
		}
	}}
}

func (r *renderer) loopLength(l *loop) int { return l.index + 1 + len(r.drain(&l.iterator)) }

func (r *renderer) loopAttribute(l *loop, name string) (Value, bool) {
	switch name {
	case "index0":
		return Int(l.index), true
	case "index":
		return Int(l.index + 1), true
	case "first":
		return Bool(l.index == 0), true
	case "last":
		_, more := r.peek(&l.iterator)
		return Bool(!more), true
	case "length":
		return Int(r.loopLength(l)), true
	case "revindex":
		return Int(r.loopLength(l) - l.index), true
	case "revindex0":
		return Int(r.loopLength(l) - l.index - 1), true
	case "depth":
		return Int(l.depth + 1), true
	case "depth0":
		return Int(l.depth), true
	case "previtem":
		return l.previous, l.index > 0
	case "nextitem":
		return r.peek(&l.iterator)
	}
	return Value{}, false
}

var loopMethods = table{
	"cycle(*)": func(r *renderer, v Value, a arguments) Value {
		if len(a.values) == 0 || len(a.names) > 0 {
			r.fail("loop.cycle needs positional arguments")
		}
		return a.values[v.loop().index%len(a.values)]
	},
	"changed(*)": func(r *renderer, v Value, a arguments) Value {
		l, now := v.loop(), r.tuple(a.values...)
		if r.equal(l.changed, now) {
			return Bool(false)
		}
		l.changed = now
		return Bool(true)
	},
}
