package expression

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

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// An Expression is a checked expression. It is safe for concurrent use.
type Expression struct {
	source      string
	program     *vm.Program
	names       []string
	rewardNames []string
	decodes     bool
	// expectsNil is true if a score is tested for nil, which would always give the same answer.
	expectsNil bool
}

// CompileCondition checks an expression that must give true or false.
func CompileCondition(source string) (*Expression, error) { return compile(source, expr.AsBool()) }

// CompileNumber checks an expression that must give a number.
func CompileNumber(source string) (*Expression, error) { return compile(source, expr.AsFloat64()) }

func compile(source string, result expr.Option) (*Expression, error) {
	e := &Expression{source: source}
	// The clock would make a build unrepeatable.
	program, err := expr.Compile(source, expr.Env(Facts{}), result, expr.DisableBuiltin("now"), expr.Patch((*nameFinder)(e)))
	if e.expectsNil {
		return nil, errors.New("a missing score is NaN, never nil; test `graded`, or a comparison such as `rewards.x >= 0`, which is false for NaN")
	}
	var known []string
	for field := range reflect.TypeFor[Facts]().Fields() {
		known = append(known, field.Tag.Get("expr"))
		e.decodes = e.decodes || (field.Tag.Get("decode") != "" && slices.Contains(e.names, field.Tag.Get("expr")))
	}
	if placed, ok := errors.AsType[*file.Error](err); ok {
		if name, unknown := strings.CutPrefix(placed.Message, "unknown name "); unknown {
			return nil, fmt.Errorf("there is no fact named %q; %s", name, term.Suggest(name, known))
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
		// A score's name can hold dots, as in rewards.components.format.
		if key, ok := n.Property.(*ast.StringNode); ok && rewardName(n.Node) != "" {
			n.Node, n.Property = &ast.IdentifierNode{Value: "rewards"}, &ast.StringNode{Value: rewardName(n.Node) + "." + key.Value}
		}
		if name := rewardName(n); name != "" {
			f.rewardNames = append(f.rewardNames, name)
		}
	case *ast.BinaryNode:
		if isScore(n.Left) && (n.Operator == "??" || isNil(n.Right)) || isScore(n.Right) && isNil(n.Left) {
			f.expectsNil = true
		}
	}
}

// rewardName returns NAME if the node is rewards.NAME, and else "".
func rewardName(node ast.Node) string {
	if member, ok := node.(*ast.MemberNode); ok && isFact(member.Node, "rewards") {
		if key, ok := member.Property.(*ast.StringNode); ok {
			return key.Value
		}
	}
	return ""
}

func isFact(node ast.Node, name string) bool {
	identifier, ok := node.(*ast.IdentifierNode)
	return ok && identifier.Value == name
}

func isScore(node ast.Node) bool {
	if chain, ok := node.(*ast.ChainNode); ok { // rewards?.NAME
		node = chain.Node
	}
	return isFact(node, "reward") || rewardName(node) != ""
}

func isNil(node ast.Node) bool {
	_, ok := node.(*ast.NilNode)
	return ok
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
	facts, err := e.facts(r, scorer)
	if err != nil {
		return result, err
	}
	return run[T](e, facts)
}

func (e *Expression) facts(r *rollout.Rollout, scorer Scorer) (*Facts, error) {
	facts := factsOf(r, scorer, e.rewardNames)
	if !e.decodes {
		return facts, nil
	}
	conversations, err := r.Conversations()
	for _, c := range conversations {
		facts.add(c)
	}
	return facts, err
}

func run[T any](e *Expression, facts *Facts) (result T, err error) {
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
