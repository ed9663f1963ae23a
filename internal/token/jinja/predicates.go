package jinja

import "slices"

// A kindSet has a bit for each kind.
type kindSet uint32

func setOf(kinds ...kind) (set kindSet) {
	for _, k := range kinds {
		set |= 1 << k
	}
	return set
}

func (s kindSet) has(v Value) bool { return s>>(v.kind%32)&1 != 0 }

var sequenceKinds = []kind{kindUndefined, kindString, kindMarkup, kindList, kindTuple, kindDict, kindRange}

// kindTests can follow `is`, and ask only for a value's kind.
var kindTests = map[string]kindSet{
	"defined":   ^setOf(kindUndefined),
	"undefined": setOf(kindUndefined),
	"none":      setOf(kindNone),
	"boolean":   setOf(kindBool),
	"integer":   setOf(kindInt, kindBig),
	"float":     setOf(kindFloat),
	"number":    setOf(kindBool, kindInt, kindBig, kindFloat),
	"string":    setOf(kindString, kindMarkup),
	"escaped":   setOf(kindMarkup),
	"mapping":   setOf(kindDict),
	"sequence":  setOf(sequenceKinds...),
	"iterable":  setOf(slices.Concat(sequenceKinds, []kind{kindKeys, kindValues, kindItems, kindGenerator, kindLoop})...),
	"callable":  setOf(kindUndefined, kindMacro, kindFunction, kindLoop),
}

func kindTestTable() table {
	t := table{}
	for name, set := range kindTests {
		t[name+"()"] = func(_ *renderer, v Value, _ arguments) Value { return Bool(set.has(v)) }
	}
	return t
}

// valueTests are what else can follow `is`.
var valueTests = table{
	"true()":   func(_ *renderer, v Value, _ arguments) Value { return Bool(v == Bool(true)) },
	"false()":  func(_ *renderer, v Value, _ arguments) Value { return Bool(v == Bool(false)) },
	"odd()":    func(r *renderer, v Value, _ arguments) Value { return Bool(r.equal(r.modulo(v, Int(2)), Int(1))) },
	"even()":   func(r *renderer, v Value, _ arguments) Value { return Bool(r.equal(r.modulo(v, Int(2)), Int(0))) },
	"lower()":  func(r *renderer, v Value, _ arguments) Value { return Bool(r.hasCase(r.str(v), isLower)) },
	"upper()":  func(r *renderer, v Value, _ arguments) Value { return Bool(r.hasCase(r.str(v), isUpper)) },
	"filter()": func(r *renderer, v Value, _ arguments) Value { return Bool(filters[r.hash(v).name()] != nil) },
	"test()":   func(r *renderer, v Value, _ arguments) Value { return Bool(tests[r.hash(v).name()] != nil) },

	"divisibleby(num)": func(r *renderer, v Value, a arguments) Value {
		return Bool(r.equal(r.modulo(v, a.at(0)), Int(0)))
	},
	"in(seq)":       func(r *renderer, v Value, a arguments) Value { return Bool(r.contains(a.at(0), v)) },
	"sameas(other)": isSameAs,
}

func (k hashKey) name() string {
	if k.kind == kindString {
		return k.text
	}
	return ""
}

func isSameAs(r *renderer, v Value, a arguments) Value {
	other := a.at(0)
	switch {
	case v.kind != other.kind:
		return Bool(false)
	case v.kind == kindNone, v.kind == kindBool, v.kind == kindInt && v.n >= -5 && v.n <= 256,
		v.kind == kindList, v.kind == kindDict, v.kind == kindNamespace:
		return Bool(v == other)
	case r.same(v, other):
		r.unsupported("sameas on equal values of type " + v.kind.String())
	}
	return Bool(false)
}

func comparisonTests() table {
	t := table{}
	for operator, aliases := range map[string]string{
		"==": "eq|equalto", "!=": "ne", "<": "lt|lessthan", "<=": "le", ">": "gt|greaterthan", ">=": "ge",
	} {
		compare := comparisons[operator]
		t[operator+"|"+aliases+"(other /)"] = func(r *renderer, v Value, a arguments) Value { return Bool(compare(r, v, a.at(0))) }
	}
	return t
}
