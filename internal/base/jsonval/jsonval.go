// Package jsonval picks values out of JSON that pyjson has validated, by
// Python's rules: the last of two equal keys wins, and NaN is a number.
package jsonval

import (
	"iter"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/rollsift/rollsift/internal/base/pyjson"
)

// A Value is the text of a valid JSON value, or empty for one that is absent.
// It shares the memory of the text that it was taken from.
type Value string

// Kind returns the value's type, which is pyjson.Invalid when it is absent.
func (v Value) Kind() pyjson.Kind { return pyjson.KindOf(string(v)) }

// IsNull reports whether the value is null or absent.
func (v Value) IsNull() bool { return v == "" || v == "null" }

// Get follows keys through nested objects. Each step reads a whole object, so
// use Object to take several values from a large one.
func (v Value) Get(keys ...string) Value {
	for _, wanted := range keys {
		var found Value
		for key, value := range pyjson.Members(string(v)) {
			if key == wanted {
				found = Value(value)
			}
		}
		v = found
	}
	return v
}

// Path evaluates a gjson path. It also looks inside a string that holds JSON.
func (v Value) Path(path string) Value {
	for v.Kind() == pyjson.Object {
		key, rest, more := strings.Cut(path, ".")
		if strings.ContainsAny(key, `\*?#@|[{(!`) {
			break
		}
		// gjson would take the first of two equal keys.
		if v = v.Get(key); !more {
			return v
		}
		v, path = v.Unwrap(), rest
	}
	return Value(gjson.Get(standard(string(v)), path).Raw)
}

var stringOrNotFinite = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)

// standard turns NaN and Infinity into null: gjson loses its place at them, and says nothing.
func standard(text string) string {
	if !strings.Contains(text, "NaN") && !strings.Contains(text, "Infinity") {
		return text
	}
	return stringOrNotFinite.ReplaceAllStringFunc(text, func(token string) string {
		if token[0] == '"' {
			return token
		}
		return "null"
	})
}

// Unwrap returns the object or array that a string holds, and any other value as it is.
func (v Value) Unwrap() Value {
	if v.Kind() != pyjson.String {
		return v
	}
	if len(v) > 1 && v[0] == '"' && (v[1]|' ')-'a' <= 'z'-'a' { // It opens with a letter, so it need not be decoded.
		return v
	}
	if text := strings.TrimSpace(v.Text()); pyjson.KindOf(text) >= pyjson.Array && pyjson.Validate(text) == nil {
		return Value(text)
	}
	return v
}

// Text returns a string's text or a number's spelling, in memory of its own,
// and "" for anything else.
func (v Value) Text() string {
	switch v.Kind() {
	case pyjson.String:
		text, _ := pyjson.Unquote(string(v))
		return text
	case pyjson.Number:
		return strings.Clone(string(v))
	default:
		return ""
	}
}

// Is reports whether the value is the string word.
func (v Value) Is(word string) bool {
	if len(v) < len(word)+2 || v[0] != '"' {
		return false
	}
	return string(v[1:len(v)-1]) == word || (len(v) <= 6*len(word)+2 && strings.Contains(string(v), `\`) && v.Text() == word)
}

// True reports whether the value is true or a number other than zero.
func (v Value) True() bool {
	f, isNumber := pyjson.Float(string(v))
	return v == "true" || (isNumber && f != 0 && !math.IsNaN(f))
}

// Int returns the value of an integer.
func (v Value) Int() (int64, bool) {
	n, err := strconv.ParseInt(string(v), 10, 64)
	return n, err == nil
}

// Score reads a reward: a finite number, a string that spells one, or a
// boolean. It returns nil for anything else, since no score is not zero.
func (v Value) Score() *float64 {
	text := string(v)
	if v.Kind() == pyjson.String {
		text = strings.TrimSpace(v.Text())
	}
	if pyjson.KindOf(text) != pyjson.Number {
		switch strings.ToLower(text[:min(len(text), 6)]) {
		case "true":
			text = "1"
		case "false":
			text = "0"
		}
	}
	f, ok := pyjson.Float(text)
	if !ok || math.IsNaN(f) || math.IsInf(f, 0) {
		return nil
	}
	return &f
}

// Elements yields the items of an array, and nothing for any other value.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for item := range pyjson.Elements(string(v)) {
			if !yield(Value(item)) {
				return
			}
		}
	}
}

// Empty reports whether the value is absent, null, or an empty string, array or object.
func (v Value) Empty() bool {
	if v.Kind() < pyjson.String {
		return v.IsNull()
	}
	if v[0] == '"' {
		return len(v) == 2
	}
	return strings.TrimLeft(string(v[1:len(v)-1]), " \t\r\n") == ""
}

// An Object is the members of a JSON object, in order.
type Object []Member

// A Member is one key of an object with its value.
type Member struct {
	Key   string
	Value Value
}

// Object splits an object into its members, and gives none for any other value.
func (v Value) Object() Object {
	if v.Kind() != pyjson.Object {
		return nil
	}
	return ScanObject(pyjson.NewScanner(string(v)))
}

// ScanObject validates the scanner's next value and splits it as Value.Object does.
func ScanObject(s *pyjson.Scanner) Object { return AppendMembers(make(Object, 0, 4), s) }

// AppendMembers is ScanObject into memory of the caller's.
func AppendMembers(members Object, s *pyjson.Scanner) Object {
	for key := range s.Members() {
		members = append(members, Member{key, Value(s.Skip())})
	}
	return members
}

// Get returns the value under key, and follows any further keys into it.
func (o Object) Get(key string, further ...string) Value {
	v := o.own(key)
	if len(further) == 0 {
		return v
	}
	return v.Get(further...)
}

// own is small enough to be inlined: a reader asks each record for dozens of keys that it lacks.
func (o Object) own(key string) Value {
	for i := len(o) - 1; i >= 0; i-- { //nolint:modernize // slices.Backward would stop it from being inlined.
		if o[i].Key == key {
			return o[i].Value
		}
	}
	return ""
}

// Has reports whether the object has the key, even with a null value.
func (o Object) Has(key string) bool { return o.own(key) != "" }

// First returns the first value among keys that is not Empty.
func (o Object) First(keys ...string) Value {
	for _, key := range keys {
		if v := o.own(key); v != "" && !v.Empty() {
			return v
		}
	}
	return ""
}
