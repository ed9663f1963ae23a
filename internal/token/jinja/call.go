package jinja

import (
	"slices"
	"strings"
)

// arguments are those of one call. The last len(names) values were passed by
// keyword. They lie on the renderer's stack, so a callee must copy what it keeps.
type arguments struct {
	values []Value
	names  []string
}

func (a arguments) positional() []Value { return a.values[:len(a.values)-len(a.names)] }
func (a arguments) keyword(i int) Value { return a.values[len(a.values)-len(a.names)+i] }
func (a arguments) at(i int) Value      { return a.values[i] }

// A builtinFunc is a filter, test or method of v, or a global function. Unless it
// is variadic it gets one argument for each parameter, absent if none was passed.
type builtinFunc func(r *renderer, v Value, a arguments) Value

type builtin struct {
	name       string
	params     []string
	required   int
	variadic   bool
	noKeywords bool
	run        builtinFunc
}

// A table maps signatures to builtins. In "name|alias(a b? /)", ? marks an
// optional parameter and / forbids keywords; "name(*)" takes anything.
type table map[string]builtinFunc

func index(tables ...table) map[string]*builtin {
	byName := map[string]*builtin{}
	for _, t := range tables {
		for signature, run := range t {
			names, params, _ := strings.Cut(strings.TrimSuffix(signature, ")"), "(")
			for name := range strings.SplitSeq(names, "|") {
				b := &builtin{name: name, run: run}
				for param := range strings.FieldsSeq(params) {
					switch param {
					case "*":
						b.variadic = true
					case "/":
						b.noKeywords = true
					default:
						bare, optional := strings.CutSuffix(param, "?")
						if b.params = append(b.params, bare); !optional {
							b.required++
						}
					}
				}
				byName[name] = b
			}
		}
	}
	return byName
}

// refused declares builtins that Python has and we do not.
func refused(kind, names string) table {
	t := table{}
	for name := range strings.FieldsSeq(names) {
		t[name+"(*)"] = func(r *renderer, _ Value, _ arguments) Value {
			r.unsupported("the " + kind + " " + name)
			return Value{}
		}
	}
	return t
}

var (
	filters, tests, functions map[string]*builtin
	methods                   [len(kindNames)]map[string]*builtin
)

// The tables refer to each other through the interpreter, so they cannot be initialisers.
func init() {
	filters = index(valueFilters, textFilters, sequenceFilters, refused("filter", "pprint random striptags urlize wordwrap xmlattr"))
	tests = index(kindTestTable(), valueTests, comparisonTests())
	functions = index(globalFunctions, refused("function", "lipsum"))
	text := []table{textMethods, textPredicates(), refused("method", "encode isidentifier maketrans translate")}
	methods[kindString] = index(text...)
	methods[kindMarkup] = index(append(text, refused("method", "escape striptags unescape"))...)
	methods[kindList] = index(sequenceMethods, table{"copy()": identity})
	methods[kindTuple] = index(sequenceMethods)
	methods[kindRange] = methods[kindTuple]
	methods[kindDict] = index(dictMethods)
	methods[kindKeys] = index(refused("method", "isdisjoint"))
	methods[kindItems] = methods[kindKeys]
	methods[kindInt] = index(refused("method", "as_integer_ratio bit_count bit_length conjugate from_bytes to_bytes"))
	methods[kindBool], methods[kindBig] = methods[kindInt], methods[kindInt]
	methods[kindFloat] = index(refused("method", "as_integer_ratio conjugate fromhex hex is_integer"))
	methods[kindGenerator] = index(refused("method", "close send throw"))
	methods[kindLoop] = index(loopMethods)
	methods[kindCycler] = index(cyclerMethods)
}

func identity(_ *renderer, v Value, _ arguments) Value { return v }

// A callable is a global function, or a method with its receiver.
type callable struct {
	builtin *builtin
	self    Value
}

// padded pushes n values on the stack: those given, then absent ones.
func (r *renderer) padded(given []Value, n int) []Value {
	base := len(r.stack)
	r.stack = append(r.stack, given[:min(n, len(given))]...)
	for len(r.stack) < base+n {
		r.stack = append(r.stack, absent)
	}
	return r.stack[base:]
}

func (r *renderer) invoke(b *builtin, v Value, a arguments) Value {
	r.steps -= 3
	if b.variadic || len(a.names) == 0 && len(a.values) == len(b.params) {
		return b.run(r, v, a)
	}
	positional := a.positional()
	if len(positional) > len(b.params) {
		r.fail("%s takes at most %d arguments", b.name, len(b.params))
	}
	base := len(r.stack)
	bound := r.padded(positional, len(b.params))
	for i, name := range a.names {
		at := slices.Index(b.params, name)
		if at < len(positional) || b.noKeywords {
			r.fail("%s cannot take the keyword argument %q", b.name, name)
		}
		bound[at] = a.keyword(i)
	}
	for i, arg := range bound[:b.required] {
		if arg.kind == kindAbsent {
			r.fail("%s needs the argument %q", b.name, b.params[i])
		}
	}
	result := b.run(r, v, arguments{values: bound})
	r.stack = r.stack[:base]
	return result
}

func (r *renderer) call(fn Value, a arguments) Value {
	switch fn.kind {
	case kindMacro:
		return r.callMacro(fn.macro(), a)
	case kindFunction:
		return r.invoke(fn.callable().builtin, fn.callable().self, a)
	case kindLoop:
		l := fn.loop()
		if l.code.recursive == nil || len(a.values) != 1 || len(a.names) > 0 {
			r.fail("only a recursive loop can be called, with one argument")
		}
		return l.code.recurse(l.outer, a.at(0), l.depth+1)
	}
	r.defined(fn)
	r.fail("a %s cannot be called", fn.kind)
	return Value{}
}

// arguments compiles those of a call, filter or test. Running the result pushes
// them on the stack, which the caller pops.
func (c *compiler) arguments(s *scope, n *node) func(*frame) arguments {
	values := c.exprs(s, n.kids[1:])
	if slices.Contains(n.names, "*") || slices.Contains(n.names, "**") {
		return func(f *frame) arguments { return spread(f, values, n.names) }
	}
	keywords := slices.DeleteFunc(slices.Clone(n.names), func(name string) bool { return name == "" })
	return func(f *frame) arguments {
		r := f.r
		base := len(r.stack)
		for _, value := range values {
			v := value(f)
			r.stack = append(r.stack, v)
		}
		return arguments{r.stack[base:], keywords}
	}
}

// spread evaluates arguments among which are *args or **kwargs.
func spread(f *frame, values []expr, names []string) arguments {
	r := f.r
	base, keywords := len(r.stack), r.newDict(len(names))
	var keys []string
	add := func(key, v Value) {
		if !key.isText() || r.find(keywords, key) >= 0 {
			r.fail("a keyword argument is repeated or is not a string")
		}
		r.set(keywords, key, v)
		keys = append(keys, key.str())
	}
	for i, value := range values {
		switch v := value(f); names[i] {
		case "":
			r.stack = append(r.stack, v)
		case "*":
			items := r.items(v)
			r.reserveEach(len(items), 4*valueSize)
			r.stack = append(r.stack, items...)
		case "**":
			for j, key := range r.mapping(v).keys {
				add(key, v.object().items[j])
			}
		default:
			add(String(names[i]), v)
		}
	}
	r.stack = append(r.stack, keywords.items...)
	return arguments{r.stack[base:], keys}
}

func (c *compiler) call(s *scope, n *node) expr {
	args := c.arguments(s, n)
	callee := n.kids[0]
	if callee.kind != nodeAttr {
		fn := c.expr(s, callee)
		return func(f *frame) Value {
			r, base := f.r, len(f.r.stack)
			result := r.call(fn(f), args(f))
			r.stack = r.stack[:base]
			return result
		}
	}
	receiver, name := c.expr(s, callee.kids[0]), callee.name
	var byKind [len(kindNames)]*builtin
	for k := range byKind {
		byKind[k] = methods[k][name]
	}
	return func(f *frame) (result Value) {
		r, base := f.r, len(f.r.stack)
		v := receiver(f)
		if method := byKind[v.kind]; method != nil {
			result = r.invoke(method, v, args(f))
		} else if isMutator(v, name) {
			r.fail("%s would change a %s, which the sandbox forbids", name, v.kind)
		} else {
			result = r.call(r.attribute(v, name), args(f))
		}
		r.stack = r.stack[:base]
		return result
	}
}

// applied compiles a filter or a test.
func (c *compiler) applied(s *scope, n *node, what string, known map[string]*builtin) expr {
	subject, args, b := c.expr(s, n.kids[0]), c.arguments(s, n), known[n.name]
	switch {
	case b == nil:
		fail := func(*frame) Value {
			failAt(n.line, "there is no %s named %q", what, n.name)
			return Value{}
		}
		if !c.lenient {
			fail(nil)
		}
		return fail
	case len(n.kids) == 1 && b.required == 0:
		none := arguments{values: slices.Repeat([]Value{absent}, len(b.params))}
		return func(f *frame) Value { return b.run(f.r, subject(f), none) }
	}
	return func(f *frame) Value {
		r, base := f.r, len(f.r.stack)
		result := r.invoke(b, subject(f), args(f))
		r.stack = r.stack[:base]
		return result
	}
}
