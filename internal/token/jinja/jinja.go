// Package jinja renders chat templates as the transformers library does: Jinja
// with Python's values, in a sandbox, with trim_blocks and lstrip_blocks.
//
// A construct that it does not implement is an error, never different text.
// Templates are untrusted, so every render runs under the budgets in limits.go.
package jinja

import (
	"fmt"
	"strings"
	"sync"
	"time"
)

// A Template is parsed source. It may be rendered from many goroutines at once.
type Template struct {
	root          *function
	body          block
	globals       []global
	words         map[string]bool
	hasGeneration bool
}

// Options adjust one render.
type Options struct {
	Now    time.Time // What strftime_now formats.
	Trace  bool      // Fill Result.Loops.
	Buffer []byte    // Storage to reuse for Result.Text.
	Loops  []Visit   // Storage to reuse for Result.Loops.
	Spans  []Span    // Storage to reuse for Result.Generation.
}

// Result is a rendered template. Offsets are in bytes of Text.
type Result struct {
	Text       []byte
	Generation []Span // What each {% generation %} block wrote.
	Loops      []Visit
}

// A Span is the half-open byte range [Start, End).
type Span struct{ Start, End int }

// An Error is a fault in a template's syntax or in running it.
type Error struct {
	Line    int
	Message string
	// OutOfSteps is true when the template ran past its limit on steps.
	OutOfSteps bool
}

func (e *Error) Error() string { return fmt.Sprintf("template line %d: %s", e.Line, e.Message) }

// A RaiseError is a template's own call of raise_exception.
type RaiseError struct {
	Line    int
	Message string
}

func (e *RaiseError) Error() string {
	return fmt.Sprintf("template line %d raised: %s", e.Line, e.Message)
}

// Parse compiles a template.
func Parse(source string) (_ *Template, err error) {
	defer catch(&err)
	if len(source) > maxSource {
		failAt(1, "the template has %d bytes; the limit is 1 MiB", len(source))
	}
	p := parser{tokens: lex(source), words: map[string]bool{}, uses: map[string]int{}}
	body := p.statements()
	t := &Template{words: p.words}
	compileTemplate(t, body)
	return t, nil
}

// HasGeneration reports whether the template has a {% generation %} block.
func (t *Template) HasGeneration() bool { return t.hasGeneration }

// Mentions reports whether a name, an attribute or a string literal in the
// template's code equals word. Comments and plain text do not count.
func (t *Template) Mentions(word string) bool { return t.words[word] }

// Render runs the template. The error is an *Error or a *RaiseError.
func (t *Template) Render(vars map[string]Value, opts Options) (_ Result, err error) {
	r := renderers.Get().(*renderer)
	defer r.release()
	defer catch(&err)
	r.begin(vars, opts)
	for _, g := range t.globals {
		v, given := vars[g.name]
		if !given {
			v = g.fallback
		}
		r.globals = append(r.globals, v)
	}
	t.body.run(r.pushFrame(t.root, nil))
	r.checkHeldSpans()
	result := Result{Text: r.out, Generation: append(opts.Spans[:0], r.spans...)}
	if r.trace != nil {
		result.Loops = r.trace.visits
	}
	return result, nil
}

var renderers = sync.Pool{New: func() any { return new(renderer) }}

// Faults travel as panics inside the package, which keeps error checks out of
// the hot closures; catch ends that at the API.
func catch(err *error) {
	switch fault := recover().(type) {
	case nil:
	case *Error:
		*err = fault
	case *RaiseError:
		*err = fault
	default:
		*err = &Error{Line: 1, Message: fmt.Sprintf("%s: %v", internalFault, fault)}
	}
}

const internalFault = "internal error in rollsift's template interpreter"

func failAt(line int, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if len(message) > maxMessage {
		message = strings.ToValidUTF8(message[:maxMessage], "") + "…"
	}
	panic(&Error{Line: line, Message: message})
}
