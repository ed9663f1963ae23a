package facts

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"

	"github.com/rollsift/rollsift/internal/options"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// An Expression is a checked expression. It is safe for concurrent use.
type Expression struct {
	source      string
	program     *vm.Program
	names       []string
	rewardNames []string
	decodes     bool
}

// CompileCondition checks an expression that must give true or false.
func CompileCondition(source string) (*Expression, error) { return compile(source, expr.AsBool()) }

// CompileNumber checks an expression that must give a number.
func CompileNumber(source string) (*Expression, error) { return compile(source, expr.AsFloat64()) }

func compile(source string, result expr.Option) (*Expression, error) {
	e := &Expression{source: source}
	// The clock would make a build unrepeatable.
	program, err := expr.Compile(source, expr.Env(Facts{}), result, expr.DisableBuiltin("now"), expr.Patch((*nameFinder)(e)))
	var known []string
	for field := range reflect.TypeFor[Facts]().Fields() {
		known = append(known, field.Tag.Get("expr"))
		e.decodes = e.decodes || (field.Tag.Get("decode") != "" && slices.Contains(e.names, field.Tag.Get("expr")))
	}
	if placed, ok := errors.AsType[*file.Error](err); ok {
		if name, unknown := strings.CutPrefix(placed.Message, "unknown name "); unknown {
			return nil, fmt.Errorf("there is no fact %q; %s", name, options.Suggest(name, known))
		}
		return nil, fmt.Errorf("%s at character %d of %.200q", placed.Message, placed.Column+1, source)
	}
	e.program = program
	return e, err
}

// A nameFinder notes the facts and the named scores that an expression mentions.
type nameFinder Expression

func (f *nameFinder) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		f.names = append(f.names, n.Value)
	case *ast.MemberNode:
		object, _ := n.Node.(*ast.IdentifierNode)
		if key, ok := n.Property.(*ast.StringNode); ok && object != nil && object.Value == "rewards" {
			f.rewardNames = append(f.rewardNames, key.Value)
		}
	}
}

// NeedsTokens reports whether the expression means anything only after tokenize.
func (e *Expression) NeedsTokens() bool {
	return slices.Contains(e.names, "n_tokens") || slices.Contains(e.names, "n_trainable_tokens")
}

// Holds evaluates a condition.
func (e *Expression) Holds(r *rollout.Rollout, scorer Scorer) (bool, error) {
	return evaluate[bool](e, r, scorer)
}

// Number evaluates a numeric expression.
func (e *Expression) Number(r *rollout.Rollout, scorer Scorer) (float64, error) {
	return evaluate[float64](e, r, scorer)
}

func evaluate[T any](e *Expression, r *rollout.Rollout, scorer Scorer) (result T, err error) {
	facts := factsOf(r, scorer, e.rewardNames)
	if e.decodes {
		conversations, err := r.Conversations()
		if err != nil {
			return result, err
		}
		for _, c := range conversations {
			facts.add(c)
		}
	}
	value, err := expr.Run(e.program, *facts)
	if placed, ok := errors.AsType[*file.Error](err); ok {
		err = errors.New(placed.Message)
	}
	if err != nil {
		return result, fmt.Errorf("%q cannot be evaluated: %w", e.source, err)
	}
	result, ok := value.(T)
	if !ok {
		return result, fmt.Errorf("%q gave %v, which is not a %T", e.source, value, result)
	}
	return result, nil
}
