package jinja

import "slices"

// A condition is an expression of which only the truth is needed.
type condition func(*frame) bool

func constant(v Value) expr { return func(*frame) Value { return v } }

func (c *compiler) exprs(s *scope, nodes []*node) []expr {
	list := make([]expr, len(nodes))
	for i, n := range nodes {
		list[i] = c.expr(s, n)
	}
	return list
}

func (c *compiler) variable(s *scope, name string) variable {
	if v, known := s.lookup(name); known {
		return v
	}
	return c.global(name)
}

func (c *compiler) expr(s *scope, n *node) expr {
	switch n.kind {
	case nodeLiteral:
		return constant(n.value)
	case nodeName:
		v := c.variable(s, n.name)
		c.escapes[v] = true
		return load(s, v)
	case nodeBody:
		return load(s, variable{s.fn, c.bodySlot})
	case nodeList:
		return c.array(s, n, kindList)
	case nodeTuple:
		return c.array(s, n, kindTuple)
	case nodeDict:
		parts := c.exprs(s, n.kids)
		return func(f *frame) Value {
			o := f.r.newDict(len(parts) / 2)
			for i := 0; i < len(parts); i += 2 {
				f.r.set(o, parts[i](f), parts[i+1](f))
			}
			return pointerTo(kindDict, o)
		}
	case nodeAttr:
		return c.attribute(s, n)
	case nodeItem:
		base, key := c.expr(s, n.kids[0]), c.expr(s, n.kids[1])
		return func(f *frame) Value { return f.r.item(base(f), key(f)) }
	case nodeSlice:
		e := c.exprs(s, n.kids)
		return func(f *frame) Value { return f.r.slice(e[0](f), e[1](f), e[2](f), e[3](f)) }
	case nodeCall:
		return c.call(s, n)
	case nodeFilter:
		return c.applied(s, n, "filter", filters)
	case nodeTest:
		return c.applied(s, n, "test", tests)
	case nodeSign:
		operand, negate := c.expr(s, n.kids[0]), n.name == "-"
		return func(f *frame) Value { return f.r.signed(operand(f), negate) }
	case nodeChain:
		return c.chain(s, n)
	case nodeIf:
		lenient := c.lenient
		c.lenient = true
		test, yes, no := c.condition(s, n.kids[0]), c.expr(s, n.kids[1]), c.expr(s, n.kids[2])
		c.lenient = lenient
		return func(f *frame) Value {
			if test(f) {
				return yes(f)
			}
			return no(f)
		}
	}
	test := c.condition(s, n)
	return func(f *frame) Value { return Bool(test(f)) }
}

func (c *compiler) array(s *scope, n *node, k kind) expr {
	if !slices.ContainsFunc(n.kids, func(kid *node) bool { return kid.kind != nodeLiteral }) {
		o := new(object)
		for _, kid := range n.kids {
			o.items = append(o.items, kid.value)
		}
		return constant(pointerTo(k, o))
	}
	parts := c.exprs(s, n.kids)
	return func(f *frame) Value {
		items := f.r.newValues(len(parts))
		for i, part := range parts {
			items[i] = part(f)
		}
		return pointerTo(k, f.r.newObject(items))
	}
}

func (c *compiler) attribute(s *scope, n *node) expr {
	name := n.name
	var base expr
	if kid := n.kids[0]; kid.kind == nodeName && methods[kindLoop][name] == nil {
		base = load(s, c.variable(s, kid.name))
	} else {
		base = c.expr(s, kid)
	}
	if isDictAttribute(name) {
		return func(f *frame) Value { return f.r.attribute(base(f), name) }
	}
	return func(f *frame) Value {
		v := base(f)
		if v.kind != kindDict && v.kind != kindNamespace {
			return f.r.attribute(v, name)
		}
		o := v.object()
		if i := o.field(name); i >= 0 {
			return o.items[i]
		}
		return undefined(name)
	}
}

func isLogical(n *node) bool {
	return n.kind == nodeChain && (n.names[0] == "and" || n.names[0] == "or")
}

func isJoin(n *node) bool {
	return n.kind == nodeChain && (n.names[0] == "~" || n.names[0] == "+" && !slices.Contains(n.names, "-"))
}

// joinParts compiles a chain of + or ~. Running the result pushes either strings
// to be joined, or the one finished value.
func (c *compiler) joinParts(s *scope, n *node) func(*frame) {
	parts := c.exprs(s, n.kids)
	if n.names[0] == "~" {
		return func(f *frame) {
			for _, part := range parts {
				text := String(f.r.str(part(f)))
				f.r.stack = append(f.r.stack, text)
			}
		}
	}
	return func(f *frame) {
		r := f.r
		base := len(r.stack)
		for i, part := range parts {
			v := part(f)
			if i > 0 && (v.kind != kindString || r.stack[base].kind != kindString) {
				v = r.add(r.joined(base), v)
			}
			r.stack = append(r.stack, v)
		}
	}
}

// joined pops what joinParts pushed.
func (r *renderer) joined(base int) Value {
	v := r.stack[base]
	if len(r.stack) > base+1 {
		v = r.concat(r.stack[base:])
	}
	r.stack = r.stack[:base]
	return v
}

var arithmetic = map[string]func(r *renderer, a, b Value) Value{
	"+": (*renderer).add, "-": (*renderer).subtract, "*": (*renderer).multiply, "/": (*renderer).divide,
	"//": (*renderer).floorDivide, "%": (*renderer).modulo, "**": (*renderer).power,
}

func (c *compiler) chain(s *scope, n *node) expr {
	if isJoin(n) {
		parts := c.joinParts(s, n)
		return func(f *frame) Value {
			base := len(f.r.stack)
			parts(f)
			return f.r.joined(base)
		}
	}
	parts := c.exprs(s, n.kids)
	if isLogical(n) {
		stopAt := n.names[0] == "or"
		return func(f *frame) (v Value) {
			for _, part := range parts {
				if v = part(f); v.truthy() == stopAt {
					break
				}
			}
			return v
		}
	}
	operators := make([]func(r *renderer, a, b Value) Value, len(n.names))
	constantSoFar := true
	for i, name := range n.names {
		operators[i] = arithmetic[name]
		constantSoFar = constantSoFar && !n.kids[i].variable
		if name == "**" && constantSoFar && n.kids[i+1].variable {
			operators[i] = (*renderer).powerOfLiteral
		}
	}
	return func(f *frame) Value {
		v := parts[0](f)
		for i, operator := range operators {
			v = operator(f.r, v, parts[i+1](f))
		}
		return v
	}
}

func (c *compiler) condition(s *scope, n *node) condition {
	switch {
	case n.kind == nodeNot:
		operand := c.condition(s, n.kids[0])
		return func(f *frame) bool { return !operand(f) }
	case n.kind == nodeTest && len(n.kids) == 1 && kindTests[n.name] != 0:
		subject, set := c.expr(s, n.kids[0]), kindTests[n.name]
		return func(f *frame) bool { return set.has(subject(f)) }
	case n.kind == nodeCompare:
		return c.comparison(s, n)
	case isLogical(n):
		stopAt := n.names[0] == "or"
		var parts []condition
		for _, kid := range n.kids {
			parts = append(parts, c.condition(s, kid))
		}
		return func(f *frame) bool {
			for _, part := range parts {
				if part(f) == stopAt {
					return stopAt
				}
			}
			return !stopAt
		}
	}
	value := c.expr(s, n)
	return func(f *frame) bool { return value(f).truthy() }
}

func (c *compiler) comparison(s *scope, n *node) condition {
	parts := c.exprs(s, n.kids)
	if right := n.kids[1]; len(parts) == 2 && right.kind == nodeLiteral && right.value.isText() && right.value.n < 64 {
		if name := n.names[0]; name == "==" || name == "!=" {
			left, text, want := parts[0], right.value.str(), name == "=="
			return func(f *frame) bool {
				v := left(f)
				return (v.isText() && v.str() == text) == want
			}
		}
	}
	var operators []func(r *renderer, a, b Value) bool
	for _, name := range n.names {
		operators = append(operators, comparisons[name])
	}
	return func(f *frame) bool {
		left := parts[0](f)
		for i, operator := range operators {
			right := parts[i+1](f)
			if !operator(f.r, left, right) {
				return false
			}
			left = right
		}
		return true
	}
}
