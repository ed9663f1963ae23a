package jinja

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

var (
	dictMutators = []string{"clear", "pop", "popitem", "setdefault", "update"}
	listMutators = []string{"append", "clear", "extend", "insert", "pop", "remove", "reverse", "sort"}
)

func isMutator(v Value, name string) bool {
	return v.kind == kindDict && slices.Contains(dictMutators, name) || v.kind == kindList && slices.Contains(listMutators, name)
}

// dictDunders are the hidden attributes of a dict, which also hide keys of the same name.
var dictDunders = strings.Fields(`class class_getitem contains delattr delitem dir doc eq format ge getattribute getitem
	getstate gt hash init init_subclass ior iter le len lt ne new or reduce reduce_ex repr reversed ror setattr setitem
	sizeof str subclasshook`)

// isDictAttribute reports whether d.name means something other than d[name].
func isDictAttribute(name string) bool {
	if len(name) > 4 && strings.HasPrefix(name, "__") && strings.HasSuffix(name, "__") {
		return slices.Contains(dictDunders, name[2:len(name)-2])
	}
	return methods[kindDict][name] != nil || slices.Contains(dictMutators, name)
}

// attribute is v.name: an attribute if there is one, and otherwise an item.
func (r *renderer) attribute(v Value, name string) Value {
	if v.kind == kindDict && !isDictAttribute(name) {
		return r.item(v, String(name))
	}
	return r.ownAttribute(v, name)
}

func (r *renderer) ownAttribute(v Value, name string) Value {
	switch v.kind {
	case kindUndefined:
		r.defined(v)
	case kindLoop:
		if field, ok := r.loopAttribute(v.loop(), name); ok {
			return field
		}
	case kindNamespace:
		if i := v.object().field(name); i >= 0 {
			return v.object().items[i]
		}
	case kindTuple:
		if i := slices.Index([]string{"grouper", "list"}, name); i >= 0 && v.object().grouped {
			return v.object().items[i]
		}
	case kindCycler:
		if c := v.cycler(); name == "current" {
			return c.items[c.position]
		}
	case kindFunction:
		if name == "fromkeys" && v.callable().builtin == functions["dict"] {
			v = Dict()
		}
	}
	if method := methods[v.kind][name]; method != nil {
		r.reserve(2 * valueSize)
		return pointerTo(kindFunction, &callable{method, v})
	}
	if slices.Contains(refusedAttributes[v.kind], name) {
		r.unsupported("the attribute " + name + " of a " + v.kind.String())
	}
	return undefined(name)
}

var (
	intAttributes     = []string{"real", "imag", "numerator", "denominator"}
	refusedAttributes = [len(kindNames)][]string{
		kindBool: intAttributes, kindInt: intAttributes, kindBig: intAttributes, kindFloat: intAttributes[:2],
		kindKeys: {"mapping"}, kindValues: {"mapping"}, kindItems: {"mapping"},
		kindRange:     {"start", "stop", "step"},
		kindCycler:    {"items", "pos"},
		kindGenerator: {"gi_running", "gi_suspended", "gi_yieldfrom"},
		kindMacro:     {"name", "arguments", "catch_kwargs", "catch_varargs", "caller", "explicit_caller"},
	}
)

// item is v[key]: an item if there is one, and otherwise an attribute.
func (r *renderer) item(v, key Value) Value {
	switch {
	case v.kind == kindDict:
		o, i := v.object(), -1
		if key.isText() {
			i = r.find(o, key)
		} else if hash, ok := r.tryHash(key); ok {
			i = o.indexed(hash)
		}
		if i >= 0 {
			return o.items[i]
		}
	case !key.isSmallInt():
	case v.isArray():
		if i, ok := position(key, len(v.object().items)); ok {
			return v.object().items[i]
		}
	case v.kind == kindRange:
		if i, ok := position(key, v.span().count); ok {
			return v.span().at(i)
		}
	case v.isText():
		if char := r.charAt(v.str(), int(key.n)); char != "" {
			return v.withText(char)
		}
	}
	if key.isText() {
		r.scan(int(key.n))
		return r.ownAttribute(v, key.str())
	}
	r.defined(v)
	return undefined("an item")
}

func position(key Value, length int) (int, bool) {
	i := int(key.n)
	if i < 0 {
		i += length
	}
	return i, i >= 0 && i < length
}

// charAt returns code point i of s, or "" if there is none.
func (r *renderer) charAt(s string, i int) string {
	rest := s[r.byteOffset(s, i):]
	if i < 0 && len(rest) == len(s) && r.runeCount(s) != -i {
		return ""
	}
	_, size := utf8.DecodeRuneInString(rest)
	return rest[:size]
}

// byteOffset finds code point i of s, counted from the end if it is negative.
// It stops at either end.
func (r *renderer) byteOffset(s string, i int) int {
	if i >= len(s) {
		return len(s)
	}
	at, walked := 0, 0
	if i < 0 {
		for at = len(s); walked > i && at > 0; walked-- {
			_, size := utf8.DecodeLastRuneInString(s[:at])
			at -= size
		}
		r.step(-walked)
		return at
	}
	if r.scan(i); isASCII(s[:i]) {
		return i
	}
	for ; walked < i && at < len(s); walked++ {
		_, size := utf8.DecodeRuneInString(s[at:])
		at += size
	}
	r.step(walked)
	return at
}

// bound reads one bound of a slice.
func (r *renderer) bound(v Value, fallback int) int {
	const far = math.MaxInt64 / 4
	switch {
	case !v.given():
		return fallback
	case v.kind == kindBig:
		return v.big().Sign() * far
	}
	return max(min(r.toInt(v), far), -far)
}

// indices is Python's slice.indices.
func (r *renderer) indices(start, stop Value, step, length int) intRange {
	low, high := 0, length
	if step < 0 {
		low, high = -1, length-1
	}
	clamp := func(v Value, fallback int) int {
		if !v.given() {
			return fallback
		}
		i := r.bound(v, 0)
		if i < 0 {
			i += length
		}
		return max(min(i, high), low)
	}
	if step < 0 {
		return newRange(clamp(start, high), clamp(stop, low), step)
	}
	return newRange(clamp(start, low), clamp(stop, high), step)
}

func newRange(start, stop, step int) intRange {
	s := intRange{start: start, stop: stop, step: step}
	if step > 0 && start < stop {
		s.count = (stop-start-1)/step + 1
	} else if step < 0 && start > stop {
		s.count = (start-stop-1)/-step + 1
	}
	return s
}

func (r *renderer) slice(v, start, stop, stride Value) Value {
	step := r.bound(stride, 1)
	switch {
	case step == 0:
		r.fail("a slice's step cannot be zero")
	case v.isText() && step == 1:
		s := v.str()
		from, to := r.byteOffset(s, r.bound(start, 0)), r.byteOffset(s, r.bound(stop, len(s)))
		return v.withText(s[from:max(from, to)])
	case v.isText():
		r.reserveEach(int(v.n), 4)
		r.step(int(v.n))
		chars, mark := []rune(v.str()), len(r.out)
		picked := r.indices(start, stop, step, len(chars))
		for i := range picked.count {
			r.putRune(chars[picked.at(i).n])
		}
		return v.withText(r.cut(mark))
	case v.isArray():
		items := v.object().items
		picked := r.indices(start, stop, step, len(items))
		if step == 1 {
			return pointerTo(v.kind, r.newObject(items[picked.start:][:picked.count]))
		}
		out := r.newValues(picked.count)
		for i := range out {
			out[i] = items[picked.at(i).n]
		}
		return pointerTo(v.kind, r.newObject(out))
	case v.kind == kindRange:
		whole := v.span()
		picked := r.indices(start, stop, step, whole.count)
		return r.intRange(whole.at(picked.start), whole.at(picked.stop), r.multiply(Int(whole.step), Int(step)))
	}
	r.defined(v)
	r.fail("a %s cannot be sliced", v.kind)
	return Value{}
}

// mapping reads a value that must be a dict.
func (r *renderer) mapping(v Value) *object {
	if v.kind != kindDict {
		r.defined(v)
		r.fail("expected a dict, not a %s", v.kind)
	}
	return v.object()
}

// text reads a value that must be a string.
func (r *renderer) text(v Value) string {
	if !v.isText() {
		r.defined(v)
		r.fail("expected a str, not a %s", v.kind)
	}
	return v.str()
}
