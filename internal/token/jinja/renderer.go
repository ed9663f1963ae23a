package jinja

import "time"

// A renderer is the state of one render. It is pooled, and what it builds lives
// in its arenas, so nothing but the output may outlive the render.
type renderer struct {
	budget
	line    int
	vars    map[string]Value
	globals []Value
	now     time.Time
	trace   *tracer // Nil, or the address of tracer.
	tracer  tracer

	out      []byte
	captures int // How many captures are open.
	printed  int // Where the outermost capture began.

	spans           []Span
	held            []heldSpan
	generating      bool
	generationStart int

	stack   []Value // Arguments and operands.
	frames  []*frame
	active  int // Frames in use.
	loops   []*loop
	bytes   arena[byte]
	values  arena[Value]
	objects arena[object]
	growing [4][]byte // Long strings with room after them for the next `+`.
	oldest  int
}

// A frame holds the variables of the template's top level or of one call.
type frame struct {
	r      *renderer
	slots  []Value
	parent *frame // Where the macro was defined.
}

// An arena hands out parts of a chunk that is reused by the next render.
type arena[T any] struct{ chunk []T }

const valuesInChunk, objectsInChunk = 1 << 13, 1 << 11

func (a *arena[T]) take(n, limit int) []T {
	used := len(a.chunk)
	if used+n > cap(a.chunk) {
		if n > limit/4 {
			return make([]T, n)
		}
		a.chunk, used = make([]T, 0, min(max(2*cap(a.chunk), 4*n, 64), limit)), 0
	}
	a.chunk = a.chunk[:used+n]
	return a.chunk[used : used+n : used+n]
}

func (a *arena[T]) wipe() {
	clear(a.chunk)
	a.chunk = a.chunk[:0]
}

func (r *renderer) newBytes(n int) []byte {
	r.reserve(n)
	return r.bytes.take(n, maxChunk)
}

func (r *renderer) newValues(n int) []Value {
	r.reserveEach(n, valueSize)
	return r.values.take(n, valuesInChunk)
}

func (r *renderer) newObject(items []Value) *object {
	r.reserve(objectSize)
	o := &r.objects.take(1, objectsInChunk)[0]
	o.items = items
	return o
}

func (r *renderer) list(items []Value) Value { return pointerTo(kindList, r.newObject(items)) }

func (r *renderer) tuple(items ...Value) Value {
	return pointerTo(kindTuple, r.newObject(r.copyOf(items)))
}

func (r *renderer) copyOf(items []Value) []Value {
	return append(r.newValues(len(items))[:0], items...)
}

// push appends to a list that is being built.
func (r *renderer) push(items []Value, v Value) []Value {
	if len(items) == cap(items) {
		items = append(r.newValues(2*len(items) + 4)[:0], items...)
	}
	return append(items, v)
}

func (r *renderer) begin(vars map[string]Value, opts Options) {
	r.budget = budget{steps: baseSteps, memory: baseMemory}
	r.line, r.vars, r.now, r.out = 1, vars, opts.Now, opts.Buffer[:0]
	if opts.Trace {
		r.trace, r.tracer.visits = &r.tracer, opts.Loops[:0]
	}
}

// release drops every reference to the caller's data and pools the rest.
func (r *renderer) release() {
	r.values.wipe()
	r.objects.wipe()
	clear(r.globals)
	clear(r.stack[:cap(r.stack)])
	for _, f := range r.frames {
		clear(f.slots[:cap(f.slots)])
		f.parent = nil
	}
	*r = renderer{
		globals: r.globals[:0], stack: r.stack[:0], spans: r.spans[:0], frames: r.frames, loops: r.loops,
		bytes: arena[byte]{r.bytes.chunk[:0]}, values: r.values, objects: r.objects,
	}
	renderers.Put(r)
}

func (r *renderer) fail(format string, args ...any) { failAt(r.line, format, args...) }

func (r *renderer) unsupported(what string) { r.fail("%s is not supported", what) }

// defined fails on an undefined value, as every use but printing, testing and looping does.
func (r *renderer) defined(v Value) {
	if v.kind == kindUndefined {
		if v.n == 0 {
			r.fail("a value is undefined")
		}
		r.fail("%q is undefined", v.str())
	}
}

// pushFrame starts a call; popFrame ends it.
func (r *renderer) pushFrame(fn *function, parent *frame) *frame {
	r.descend(callDepth)
	r.step(8 + fn.slots/4)
	if r.active == len(r.frames) {
		r.frames = append(r.frames, &frame{r: r})
	}
	f := r.frames[r.active]
	r.active++
	if fn.enclosing { // A macro defined here may outlive the call.
		r.reserve(objectSize)
		return &frame{r: r, slots: r.newValues(fn.slots), parent: parent}
	}
	if cap(f.slots) < fn.slots {
		r.reserveEach(fn.slots, valueSize)
		f.slots = make([]Value, fn.slots)
	}
	f.slots, f.parent = f.slots[:fn.slots], parent
	return f
}

func (r *renderer) popFrame() {
	r.active--
	r.depth -= callDepth
}

// put appends text that has no history to trace. The end of r.out also serves
// as scratch space for building strings, which cut then takes away.
func (r *renderer) put(s string) {
	r.reserve(len(s))
	r.out = append(r.out, s...)
}

// write appends a value's text.
func (r *renderer) write(s string) {
	if len(r.tracer.origins) > 0 {
		r.trace.visits = r.appendOrigins(r.trace.visits, s, len(r.out))
	}
	r.put(s)
}

// cut removes the output from start on and returns it. It was paid for when it was put.
func (r *renderer) cut(start int) string {
	text := r.bytes.take(len(r.out)-start, maxChunk)
	copy(text, r.out[start:])
	r.out = r.out[:start]
	return view(text)
}

// A capture is output that becomes a value: that of a macro or of a set block.
type capture struct{ start, visits int }

func (r *renderer) beginCapture() capture {
	if r.captures++; r.captures == 1 {
		r.printed = len(r.out)
	}
	c := capture{start: len(r.out)}
	if r.trace != nil {
		c.visits = len(r.trace.visits)
	}
	return c
}

func (r *renderer) endCapture(c capture) Value {
	r.captures--
	text := r.cut(c.start)
	if r.trace != nil && len(r.trace.visits) > c.visits {
		r.trace.detach(c, text)
	}
	return String(text)
}

// offset is the length of the output so far, captured text aside.
func (r *renderer) offset() int {
	if r.captures > 0 {
		return r.printed
	}
	return len(r.out)
}

// concat joins strings. Adding to the end of a long string again and again, as
// templates do in a namespace, takes linear time in all.
func (r *renderer) concat(parts []Value) Value {
	const long = 2048
	total := 0
	for _, part := range parts {
		total += int(part.n)
	}
	first := parts[0].str()
	var text []byte
	rest := parts
	if len(first) < long {
		text = r.newBytes(total)[:0]
	} else {
		slot, room := -1, total
		for i, g := range r.growing {
			if len(g) == len(first) && address(view(g)) == address(first) {
				slot, room = i, 2*total
			}
		}
		if slot >= 0 && cap(r.growing[slot]) >= total {
			text, rest = r.growing[slot], parts[1:]
		} else {
			text = r.newBytes(room)[:0]
		}
		if slot < 0 {
			slot, r.oldest = r.oldest, (r.oldest+1)%len(r.growing)
		}
		r.growing[slot] = text[:total]
	}
	var origins []Visit
	for _, part := range rest {
		if len(r.tracer.origins) > 0 {
			origins = r.appendOrigins(origins, part.str(), len(text))
		}
		text = append(text, part.str()...)
	}
	if r.trace != nil {
		r.trace.remember(view(text), origins)
	}
	return String(view(text))
}
