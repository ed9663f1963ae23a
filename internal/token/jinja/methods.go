package jinja

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rollsift/rollsift/internal/base/pyjson"
)

var dictMethods = table{
	"get(key default? /)": func(r *renderer, v Value, a arguments) Value {
		o := v.object()
		if i := r.find(o, a.at(0)); i >= 0 {
			return o.items[i]
		}
		return a.at(1).or(None())
	},
	"keys()":   viewOf(kindKeys),
	"values()": viewOf(kindValues),
	"items()":  viewOf(kindItems),
	"copy()":   identity,
	"fromkeys(keys value? /)": func(r *renderer, _ Value, a arguments) Value {
		keys := r.items(a.at(0))
		o := r.newDict(len(keys))
		for _, key := range keys {
			r.set(o, key, a.at(1).or(None()))
		}
		return pointerTo(kindDict, o)
	},
}

func viewOf(k kind) builtinFunc {
	return func(_ *renderer, v Value, _ arguments) Value { return pointerTo(k, v.object()) }
}

var sequenceMethods = table{
	"count(value /)": func(r *renderer, v Value, a arguments) Value {
		n := 0
		for _, item := range r.items(v) {
			if r.same(item, a.at(0)) {
				n++
			}
		}
		return Int(n)
	},
	"index(value start? stop? /)": func(r *renderer, v Value, a arguments) Value {
		items := r.items(v)
		window := r.indices(a.at(1), a.at(2), 1, len(items))
		for i := window.start; i < window.stop; i++ {
			if r.same(items[i], a.at(0)) {
				return Int(i)
			}
		}
		r.fail("the value is not in the %s", v.kind)
		return Value{}
	},
}

var textMethods = table{
	"strip(chars? /)":  stripper(true, true),
	"lstrip(chars? /)": stripper(true, false),
	"rstrip(chars? /)": stripper(false, true),

	"lower()":      recased((*renderer).lower),
	"upper()":      recased((*renderer).upper),
	"capitalize()": recased((*renderer).capitalize),
	"title()":      recased((*renderer).title),
	"casefold()":   recased((*renderer).casefold),
	"swapcase()":   recased((*renderer).swapcase),

	"startswith(prefix start? end? /)": affixTest(strings.HasPrefix),
	"endswith(suffix start? end? /)":   affixTest(strings.HasSuffix),
	"removeprefix(prefix /)":           affixRemover(strings.TrimPrefix),
	"removesuffix(suffix /)":           affixRemover(strings.TrimSuffix),

	"find(sub start? end? /)":   finder((*renderer).search, false),
	"index(sub start? end? /)":  finder((*renderer).search, true),
	"rfind(sub start? end? /)":  finder((*renderer).searchLast, false),
	"rindex(sub start? end? /)": finder((*renderer).searchLast, true),
	"count(sub start? end? /)": func(r *renderer, v Value, a arguments) Value {
		part := r.text(a.at(0))
		if s, _, ok := r.window(v.str(), a); ok {
			return Int(r.count(s, part))
		}
		return Int(0)
	},

	"split(sep? maxsplit?)":  splitter(false),
	"rsplit(sep? maxsplit?)": splitter(true),
	"splitlines(keepends?)": func(r *renderer, v Value, a arguments) Value {
		return r.list(r.lines(v, r.toInt(a.at(0).or(Int(0))) != 0))
	},
	"partition(sep /)":  partitioner(false),
	"rpartition(sep /)": partitioner(true),
	"join(iterable /)": func(r *renderer, v Value, a arguments) Value {
		return v.withText(r.join(r.items(a.at(0)), v.str(), func(item Value) string { return r.textFor(v, item) }))
	},
	"replace(old new count? /)": func(r *renderer, v Value, a arguments) Value {
		return v.withText(r.replace(v.str(), r.text(a.at(0)), r.textFor(v, a.at(1)), r.toInt(a.at(2).or(Int(-1)))))
	},

	"ljust(width fillchar? /)":  justifier('<'),
	"rjust(width fillchar? /)":  justifier('>'),
	"center(width fillchar? /)": justifier('c'),
	"zfill(width /)": func(r *renderer, v Value, a arguments) Value {
		sign := leadingSign(v.str())
		return v.withText(r.pad(sign, v.str()[len(sign):], r.toInt(a.at(0)), "0", '='))
	},
	"expandtabs(tabsize?)": expandTabs,

	"format(*)": func(r *renderer, v Value, a arguments) Value {
		return r.braceFormat(v, a.positional(), r.dictFrom(arguments{a.values[len(a.positional()):], a.names}))
	},
	"format_map(mapping /)": func(r *renderer, v Value, a arguments) Value {
		return r.braceFormat(v, nil, r.mapping(a.at(0)))
	},
}

// textFor reads a string that a method of receiver will put in its result.
func (r *renderer) textFor(receiver, v Value) string {
	if receiver.kind == kindMarkup {
		v = r.escape(v)
	}
	return r.text(v)
}

func stripper(left, right bool) builtinFunc {
	return func(r *renderer, v Value, a arguments) Value {
		v = r.softText(v)
		s, drop := v.str(), pyjson.IsSpace
		if a.at(0).given() {
			chars := r.text(a.at(0))
			drop = func(c rune) bool {
				r.scan(len(chars))
				return strings.ContainsRune(chars, c)
			}
		}
		switch {
		case left && right && !a.at(0).given():
			s = pyjson.TrimSpace(s)
		case left && right:
			s = strings.TrimFunc(s, drop)
		case left:
			s = strings.TrimLeftFunc(s, drop)
		default:
			s = strings.TrimRightFunc(s, drop)
		}
		r.step(int(v.n) - len(s))
		return v.withText(s)
	}
}

// window applies the start and end arguments of a search. It is not ok if they cross.
func (r *renderer) window(s string, a arguments) (_ string, offset int, ok bool) {
	if !a.at(1).given() && !a.at(2).given() {
		return s, 0, true
	}
	start := r.bound(a.at(1), 0)
	from, to := r.byteOffset(s, start), r.byteOffset(s, r.bound(a.at(2), len(s)))
	if from > to || from == len(s) && start > r.runeCount(s) {
		return "", 0, false
	}
	return s[from:to], from, true
}

func affixTest(has func(s, affix string) bool) builtinFunc {
	return func(r *renderer, v Value, a arguments) Value {
		s, _, ok := r.window(v.str(), a)
		options := a.values[:1]
		if a.at(0).kind == kindTuple {
			options = a.at(0).object().items
		}
		for _, option := range options {
			affix := r.text(option)
			if r.scan(bytesPerStep + len(affix)); ok && has(s, affix) {
				return Bool(true)
			}
		}
		return Bool(false)
	}
}

func affixRemover(trim func(s, affix string) string) builtinFunc {
	return func(r *renderer, v Value, a arguments) Value {
		affix := r.text(a.at(0))
		r.scan(len(affix))
		return v.withText(trim(v.str(), affix))
	}
}

func (r *renderer) searchLast(s, part string) int {
	at := strings.LastIndex(s, part)
	r.step(2 + (len(s)-max(at, 0))/2)
	return at
}

func (r *renderer) count(s, part string) int {
	n := strings.Count(s, part)
	r.step(n + len(s)/4)
	return n
}

func finder(search func(r *renderer, s, part string) int, mustFind bool) builtinFunc {
	return func(r *renderer, v Value, a arguments) Value {
		part := r.text(a.at(0))
		if s, offset, ok := r.window(v.str(), a); ok {
			if at := search(r, s, part); at >= 0 {
				return Int(r.runeCount(v.str()[:offset+at]))
			}
		}
		if mustFind {
			r.fail("the substring was not found")
		}
		return Int(-1)
	}
}

func (r *renderer) separator(v Value) string {
	if r.text(v) == "" {
		r.fail("the separator is empty")
	}
	return v.str()
}

// cutAt splits s around its first sep, or around its last, from the side that
// the search starts on: near is finished and far is still to be searched.
func (r *renderer) cutAt(s, sep string, fromRight bool) (near, far string, found bool) {
	if fromRight {
		if at := r.searchLast(s, sep); at >= 0 {
			return s[at+len(sep):], s[:at], true
		}
	} else if at := r.search(s, sep); at >= 0 {
		return s[:at], s[at+len(sep):], true
	}
	return s, "", false
}

func partitioner(fromRight bool) builtinFunc {
	return func(r *renderer, v Value, a arguments) Value {
		sep := r.separator(a.at(0))
		near, far, found := r.cutAt(v.str(), sep, fromRight)
		if !found {
			sep = ""
		}
		if fromRight {
			near, far = far, near
		}
		return r.tuple(v.withText(near), v.withText(sep), v.withText(far))
	}
}

func splitter(fromRight bool) builtinFunc {
	return func(r *renderer, v Value, a arguments) Value {
		s, limit := v.str(), r.toInt(a.at(1).or(Int(-1)))
		var parts []Value
		if !a.at(0).given() {
			parts = r.words(v, limit, fromRight)
		} else {
			sep := r.separator(a.at(0))
			for ; limit != 0; limit-- {
				near, far, found := r.cutAt(s, sep, fromRight)
				if !found {
					break
				}
				parts, s = r.push(parts, v.withText(near)), far
			}
			parts = r.push(parts, v.withText(s))
		}
		if fromRight {
			slices.Reverse(parts)
		}
		return r.list(parts)
	}
}

// words splits at runs of space, listing them from the side that it starts on.
func (r *renderer) words(v Value, limit int, fromRight bool) (parts []Value) {
	s, inWord := v.str(), func(c rune) bool { return !pyjson.IsSpace(c) }
	trim := strings.TrimLeftFunc
	if fromRight {
		trim = strings.TrimRightFunc
	}
	r.step(len(s))
	for s = trim(s, pyjson.IsSpace); s != ""; limit-- {
		rest := ""
		if limit != 0 {
			rest = trim(s, inWord)
		}
		word := s[:len(s)-len(rest)]
		if fromRight {
			word = s[len(rest):]
		}
		parts, s = r.push(parts, v.withText(word)), trim(rest, pyjson.IsSpace)
	}
	return parts
}

func isLineBreak(c rune) bool {
	return c >= '\n' && c <= '\r' || c >= 0x1c && c <= 0x1e || c == 0x85 || c == 0x2028 || c == 0x2029
}

func (r *renderer) lines(v Value, keepEnds bool) (lines []Value) {
	r.step(int(v.n) / 2)
	for s := v.str(); s != ""; {
		end, next := len(s), len(s)
		if at := strings.IndexFunc(s, isLineBreak); at >= 0 {
			_, size := utf8.DecodeRuneInString(s[at:])
			if strings.HasPrefix(s[at:], "\r\n") {
				size = 2
			}
			end, next = at, at+size
		}
		if keepEnds {
			end = next
		}
		lines, s = r.push(lines, v.withText(s[:end])), s[next:]
	}
	return lines
}

func (r *renderer) join(items []Value, sep string, text func(Value) string) string {
	r.step(2 * len(items))
	capture := r.beginCapture()
	for i, item := range items {
		if i > 0 {
			r.put(sep)
		}
		r.write(text(item))
	}
	return r.endCapture(capture).str()
}

func (r *renderer) replace(s, old, replacement string, limit int) string {
	n := r.count(s, old)
	if limit >= 0 {
		n = min(n, limit)
	}
	if n == 0 {
		return s
	}
	r.reserve(len(s))
	r.reserveEach(n, len(replacement))
	r.step(2*n + len(s)/4)
	return strings.Replace(s, old, replacement, n)
}

func justifier(align byte) builtinFunc {
	return func(r *renderer, v Value, a arguments) Value {
		v = r.softText(v)
		filler := " "
		if len(a.values) > 1 && a.at(1).kind != kindAbsent {
			filler = r.textFor(v, a.at(1))
		}
		if r.runeCount(filler) != 1 {
			r.fail("the fill character must be one character")
		}
		return v.withText(r.pad("", v.str(), r.toInt(a.at(0).or(Int(80))), filler, align))
	}
}

// pad fills sign+s to width. align is as in a format spec, or c for str.center.
func (r *renderer) pad(sign, s string, width int, filler string, align byte) string {
	missing := max(max(width, 0)-len(sign)-r.runeCount(s), 0)
	var before, between int
	switch align {
	case '>':
		before = missing
	case '^':
		before = missing / 2
	case 'c':
		before = missing/2 + missing&width&1
	case '=':
		between = missing
	}
	return r.concat([]Value{
		String(r.repeat(filler, before)), String(sign), String(r.repeat(filler, between)),
		String(s), String(r.repeat(filler, missing-before-between)),
	}).str()
}

func expandTabs(r *renderer, v Value, a arguments) Value {
	size, start, column := r.toInt(a.at(0).or(Int(8))), len(r.out), 0
	for _, c := range v.str() {
		if c != '\t' {
			r.putRune(c)
			if column++; c == '\n' || c == '\r' {
				column = 0
			}
		} else if r.step(4); size > 0 {
			r.put(r.repeat(" ", size-column%size))
			column = 0
		}
	}
	return v.withText(r.cut(start))
}
