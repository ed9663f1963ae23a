package jinja

import (
	"fmt"
	"strings"
	"time"
)

var globalFunctions = table{
	"raise_exception(message)": func(r *renderer, _ Value, a arguments) Value {
		message := r.str(a.at(0))
		panic(&RaiseError{r.line, strings.Clone(message[:r.byteOffset(message, maxMessage)])})
	},
	"strftime_now(format)": func(r *renderer, _ Value, a arguments) Value {
		start := len(r.out)
		r.putTime(r.text(a.at(0)))
		return String(r.cut(start))
	},
	"range(start stop? step? /)": func(r *renderer, _ Value, a arguments) Value {
		if a.at(1).kind == kindAbsent {
			return r.intRange(Int(0), a.at(0), Int(1))
		}
		return r.intRange(a.at(0), a.at(1), a.at(2).or(Int(1)))
	},
	"dict(*)": func(r *renderer, _ Value, a arguments) Value { return pointerTo(kindDict, r.dictFrom(a)) },
	"namespace(*)": func(r *renderer, _ Value, a arguments) Value {
		o := r.dictFrom(a)
		for _, key := range o.keys {
			if key.isText() {
				r.checkNamespaceKey(key.str())
			}
		}
		return pointerTo(kindNamespace, o)
	},
	"cycler(*)": func(r *renderer, _ Value, a arguments) Value {
		if len(a.values) == 0 || len(a.names) > 0 {
			r.fail("cycler needs positional arguments")
		}
		r.reserve(objectSize)
		return pointerTo(kindCycler, &cycler{items: r.copyOf(a.values)})
	},
	"joiner(sep?)": func(r *renderer, _ Value, a arguments) Value {
		r.reserve(2 * objectSize)
		sep, next := a.at(0).or(String(", ")), String("")
		return pointerTo(kindFunction, &callable{builtin: &builtin{name: "joiner", run: func(*renderer, Value, arguments) (v Value) {
			v, next = next, sep
			return v
		}}})
	},
}

func (r *renderer) intRange(start, stop, step Value) Value {
	for _, v := range []Value{start, stop, step} {
		if n := r.toInt(v); n != r.bound(v, 0) {
			r.fail("a bound of range is too large")
		}
	}
	if step.n == 0 {
		r.fail("the step of range cannot be zero")
	}
	s := new(newRange(int(start.n), int(stop.n), int(step.n)))
	if s.count > maxRange {
		r.fail("a range is past the limit of %d items", maxRange)
	}
	r.reserve(visitSize)
	return pointerTo(kindRange, s)
}

type cycler struct {
	items    []Value
	position int
}

var cyclerMethods = table{
	"next()": func(_ *renderer, v Value, _ arguments) Value {
		c := v.cycler()
		item := c.items[c.position]
		c.position = (c.position + 1) % len(c.items)
		return item
	},
	"reset()": func(_ *renderer, v Value, _ arguments) Value {
		v.cycler().position = 0
		return None()
	},
}

// timeLayouts are strftime's directives in the C locale. Python's now() has no zone.
var timeLayouts = map[string]string{
	"a": "Mon", "A": "Monday", "b": "Jan", "h": "Jan", "B": "January", "c": time.ANSIC, "d": "02", "e": "_2",
	"D": "01/02/06", "x": "01/02/06", "F": time.DateOnly, "H": "15", "I": "03", "j": "002", "m": "01", "M": "04",
	"p": "PM", "P": "pm", "r": "03:04:05 PM", "R": "15:04", "S": "05", "T": time.TimeOnly, "X": time.TimeOnly,
	"y": "06", "Y": "2006", "z": "", "Z": "", "%": "%", "n": "\n", "t": "\t",
	"-d": "2", "-e": "2", "-m": "1", "-I": "3", "-M": "4", "-S": "5",
}

func (r *renderer) putTime(format string) {
	for {
		text, rest, found := strings.Cut(format, "%")
		if r.put(text); !found {
			return
		}
		r.step(32)
		directive := rest[:min(1+len(leadingSign(rest)), len(rest))]
		format = rest[len(directive):]
		if layout, ok := timeLayouts[directive]; ok {
			r.put(r.now.Format(layout))
		} else {
			r.put(r.timeNumber(directive))
		}
	}
}

func (r *renderer) timeNumber(directive string) string {
	weekday, day := int(r.now.Weekday()), r.now.YearDay()
	isoYear, isoWeek := r.now.ISOWeek()
	var n, width int
	switch directive {
	case "-H":
		n = r.now.Hour()
	case "-j":
		n = day
	case "f":
		n, width = r.now.Nanosecond()/1000, 6
	case "w":
		n = weekday
	case "u":
		n = (weekday+6)%7 + 1
	case "U":
		n, width = (day+6-weekday)/7, 2
	case "W":
		n, width = (day+6-(weekday+6)%7)/7, 2
	case "V":
		n, width = isoWeek, 2
	case "G":
		n = isoYear
	default:
		r.unsupported("%" + directive + " in strftime_now")
	}
	return fmt.Sprintf("%0*d", width, n)
}
