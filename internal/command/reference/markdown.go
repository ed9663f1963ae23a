package reference

import (
	"fmt"
	"io"
	"reflect"
	"strings"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/build/options"
	"github.com/rollsift/rollsift/internal/guard/expression"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/load"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

const generated = "<!-- Generated from the declarations in the code by `make generate`. -->\n"

// An option is one line of an options table. Those of a nested mapping have dotted keys.
type option struct{ key, takes, byDefault, doc string }

func optionsOf(defaults reflect.Value, prefix string) (all []option) {
	defaults = reflect.Indirect(defaults)
	for _, f := range options.Fields(defaults.Type()) {
		value := defaults.FieldByIndex(f.Index)
		o := option{key: prefix + f.Key, takes: options.TypeName(f.Type), doc: f.Doc}
		if f.Enum != nil {
			o.takes = strings.Join(f.Enum, ", ")
		}
		switch {
		case value.Kind() == reflect.Struct:
			all = append(all, optionsOf(value, o.key+".")...)
			continue
		case value.IsZero():
		case value.Kind() == reflect.Slice:
			o.byDefault = strings.ReplaceAll(fmt.Sprint(value), " ", ", ")
		default:
			o.byDefault = fmt.Sprint(reflect.Indirect(value))
		}
		all = append(all, o)
		if f.Type.Kind() == reflect.Slice && f.Type.Elem().Kind() == reflect.Struct {
			all = append(all, optionsOf(reflect.Zero(f.Type.Elem()), o.key+"[].")...)
		}
	}
	return all
}

type page struct{ strings.Builder }

func (p *page) printf(format string, args ...any) { fmt.Fprintf(p, format, args...) }

func (p *page) header(columns ...string) {
	p.printf("\n| %s |\n|%s\n", strings.Join(columns, " | "), strings.Repeat("---|", len(columns)))
}

func (p *page) row(name string, cells ...string) {
	for i, cell := range cells {
		cells[i] = strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`).Replace(cell)
	}
	p.printf("| `%s` | %s |\n", name, strings.Join(cells, " | "))
}

func (p *page) options(defaults any) {
	for i, o := range optionsOf(reflect.ValueOf(defaults), "") {
		if i == 0 {
			p.header("Option", "Type", "Default", "Meaning")
		}
		p.row(o.key, o.takes, o.byDefault, o.doc)
	}
}

// Stages returns the manual's page on stages and reasons.
func Stages(registry *pipeline.Registry) []byte {
	var p page
	p.printf(stagesIntroduction, generated, strings.Join(registry.DefaultStages, "`, `"))
	for _, spec := range registry.Stages() {
		p.printf("\n## %s\n\n%s\n", spec.Name, spec.Summary)
		p.options(spec.Defaults())
		p.header("Reason", "Meaning", "Option to change")
		for _, reason := range spec.Reasons {
			p.row(reason.Name, reason.Meaning, reason.Option)
		}
	}
	p.WriteString(factsIntroduction)
	p.header("Fact", "Type", "Meaning")
	for field := range reflect.TypeFor[expression.Facts]().Fields() {
		p.row(field.Tag.Get("expr"), options.TypeName(field.Type), field.Tag.Get("doc"))
	}
	return []byte(p.String())
}

// Keys returns the manual's page on the keys outside the stage list.
func Keys(registry *pipeline.Registry) []byte {
	var p page
	p.WriteString(generated + keysIntroduction + splitIntroduction)
	p.options(tasks.Source{})
	p.printf(inputIntroduction, strings.Join(formatNames(registry), "`, `"))
	p.options(load.Input{})
	p.WriteString(outputIntroduction)
	p.options(pipeline.DefaultOutput())
	return []byte(p.String())
}

// PrintStage describes one stage for a terminal.
func PrintStage(w io.Writer, spec pipeline.StageSpec) {
	const indent = "      "
	fmt.Fprintf(w, "%s\nOptions:\n", term.Wrap(w, spec.Name+": ", "  ", spec.Summary))
	for _, o := range optionsOf(reflect.ValueOf(spec.Defaults()), "") {
		if o.byDefault != "" {
			o.takes += "; default " + o.byDefault
		}
		fmt.Fprintf(w, "  %s (%s)\n%s", o.key, o.takes, term.Wrap(w, indent, indent, o.doc))
	}
	fmt.Fprint(w, "\nReasons:\n")
	for _, reason := range spec.Reasons {
		fmt.Fprintf(w, "  %s\n%s", reason.Name, term.Wrap(w, indent, indent, reason.Meaning))
	}
}
