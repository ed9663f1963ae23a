package unread

import (
	"bytes"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/internal/base/pyjson"
)

// A Field is a member that no declaration names. It shares the record's memory.
type Field struct {
	// Parent is the gjson path of the object that holds it, and ends in a dot unless it is empty.
	Parent string
	jsonval.Member
	// Doubt says what it seems to be, if it could change what is trained.
	Doubt string
}

// Path is safe to show: a key that may be data is written as *.
func (f Field) Path() string { return f.Parent + shown(f.Key) }

// usualPath is room for a path such as "messages.#.tool_calls.#.function.".
const usualPath = 48

// A Scan gathers the unread fields of one record, in the pass that validates it. Its zero value is ready.
type Scan struct {
	Found []Field
	// path is that of the object being read, in a buffer that is reused.
	path []byte
}

// Record validates the scanner's next value, which is in src, and splits it as jsonval.ScanObject does.
func (c *Scan) Record(shape *Shape, s *pyjson.Scanner, src string) jsonval.Object {
	members := make(jsonval.Object, 0, 4)
	if c.path = make([]byte, 0, usualPath); s.Peek() == pyjson.Object {
		c.object(shape, s, src, &members)
	} else {
		c.value(shape, s, src)
	}
	return members
}

// Value validates and returns the scanner's next value, which lies at a path such as "turns.#.".
// It serves a reader that scans the outer parts of a record itself.
func (c *Scan) Value(path string, shape *Shape, s *pyjson.Scanner, src string) jsonval.Value {
	c.path = append(c.path[:0], path...)
	s.Peek()
	start := s.Offset()
	if c.value(shape, s, src); s.Err() != nil {
		return ""
	}
	return jsonval.Value(src[start:s.Offset()])
}

// Member is Value for the value of one key of the object at path.
func (c *Scan) Member(path string, shape *Shape, name string, s *pyjson.Scanner, src string) {
	c.path = append(c.path[:0], path...)
	c.member(shape, name, s, src)
}

func (c *Scan) value(shape *Shape, s *pyjson.Scanner, src string) {
	switch kind := s.Peek(); {
	case kind == pyjson.Object:
		c.object(shape, s, src, nil)
	case kind == pyjson.Array:
		outer := len(c.path)
		if !bytes.HasSuffix(c.path, []byte("#.")) { // lists in lists share one path
			c.path = append(c.path, "#."...)
		}
		for range s.Elements() {
			c.value(shape, s, src)
		}
		c.path = c.path[:outer]
	case kind == pyjson.String && shape.encoded:
		if text := jsonval.Value(s.Skip()); strings.HasPrefix(string(text), `"[`) || strings.HasPrefix(string(text), `"{`) {
			inner, before := text.Text(), len(c.Found)
			innerScanner := pyjson.NewScanner(inner)
			if c.value(shape, innerScanner, inner); innerScanner.End() != nil { // it was plain text after all
				c.Found = c.Found[:before]
			}
		}
	default:
		s.Skip()
	}
}

func (c *Scan) object(shape *Shape, s *pyjson.Scanner, src string, members *jsonval.Object) {
	before, opening := len(c.Found), s.Offset()
	typed, wordless, reply := shape.types == nil, shape.hasText, true
	for name := range s.Members() {
		start := s.Offset()
		k := c.member(shape, name, s, src)
		if s.Err() != nil {
			continue
		}
		value := jsonval.Value(src[start:s.Offset()])
		wordless = wordless && (!k.text || value.Empty())
		typed = typed || (name == "type" && slices.ContainsFunc(shape.types, value.Is))
		reply = reply && !namesOtherSender(name, value)
		if members != nil {
			*members = append(*members, jsonval.Member{Key: name, Value: value})
		}
	}
	if !typed {
		c.Found = c.Found[:before]
	}
	for i := before; i < len(c.Found); i++ {
		f := &c.Found[i]
		if f.Doubt == notTheModels && !reply {
			f.Doubt = ""
		}
		if shape.message && f.Doubt == "" && s.Err() == nil && f.Parent == string(c.path) && mayHoldCalls(f.Member) &&
			isReplyWithoutCalls(jsonval.Value(src[opening:s.Offset()]).Object()) {
			f.Doubt = toolCalls
		}
		if wordless && f.Doubt == "" && f.Parent == string(c.path) && holdsWords(f.Member) {
			f.Doubt = "the text of a message that is otherwise empty"
		}
	}
}

func (c *Scan) member(shape *Shape, name string, s *pyjson.Scanner, src string) key {
	k, declared := shape.lookup(name)
	if k.below != nil {
		outer := len(c.path)
		c.path = append(append(c.path, name...), '.')
		c.value(k.below, s, src)
		c.path = c.path[:outer]
		return k
	}
	if m := (jsonval.Member{Key: name, Value: jsonval.Value(s.Skip())}); !declared && !m.Value.Empty() {
		f := Field{Parent: string(c.path), Member: m}
		if shape.message {
			f.Doubt = doubtInMessage(m)
		} else if isRecords(f.Parent) && excludes(m) {
			f.Doubt = lossFlag
		}
		c.Found = append(c.Found, f)
	}
	return k
}

// Except takes out what a gjson path reads. The other members of the objects on its way stay unread.
func Except(fields []Field, path string) []Field {
	for i := 0; i < len(fields); i++ {
		f := fields[i]
		rest, found := strings.CutPrefix(path, f.Parent+f.Key)
		if !found || (rest != "" && rest[0] != '.') {
			continue
		}
		fields = slices.Delete(fields, i, i+1)
		i--
		if rest == "" {
			continue
		}
		for _, m := range f.Value.Unwrap().Object() {
			if !m.Value.Empty() {
				fields = append(fields, Field{Parent: f.Parent + f.Key + ".", Member: m})
			}
		}
	}
	return fields
}
