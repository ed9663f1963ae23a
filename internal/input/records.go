package input

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/input/disk"
	"github.com/rollsift/rollsift/internal/input/format"
)

// detectDepth is how many records of a file are tried before its format is called unknown.
const detectDepth = 20

// text reads a whole file's text.
func (p *pass) text(text string) error {
	switch {
	case format.TrimBlank(text) == "" && disk.IsLines(p.piece.Path):
		p.result.Skipped = "empty"
		return nil
	case format.TrimBlank(text) == "":
		return p.refuse(errors.New("the file is empty"))
	case looksLikeLines(p.piece.Path, text):
		return p.lines(text, true)
	default:
		return p.document(text)
	}
}

// looksLikeLines tells JSONL from one JSON document, whatever the file is called.
func looksLikeLines(path, text string) bool {
	if opensDocument(text) {
		return false
	}
	if disk.IsLines(path) {
		return true
	}
	first, rest, _ := strings.Cut(format.TrimBlank(text), "\n")
	return rest != "" && pyjson.KindOf(first) >= pyjson.Array && pyjson.Validate(first) == nil
}

// opensDocument reports whether text starts as indented JSON does.
func opensDocument(text string) bool {
	text = format.TrimBlank(text)
	first, rest, _ := strings.Cut(text[:min(len(text), 8)], "\n")
	first = format.TrimBlank(first)
	return first == "[" || (first == "{" && !strings.HasPrefix(rest, "{"))
}

// nonBlank yields the lines that hold something. Files that were joined keep their byte-order marks.
func nonBlank(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest, line := strings.TrimLeft(text, format.Blank), ""; rest != ""; rest = strings.TrimLeft(rest, format.Blank) {
			line, rest, _ = strings.Cut(rest, "\n")
			if line = format.TrimBlank(strings.TrimPrefix(line, bom)); line != "" && !yield(line) {
				return
			}
		}
	}
}

// firstRecord returns the first valid line among those that detection tries, or nil.
func firstRecord(text string) *format.Record {
	for rec := range leadingRecords(text) {
		return rec
	}
	return nil
}

func leadingRecords(text string) iter.Seq[*format.Record] {
	return func(yield func(*format.Record) bool) {
		tried := 0
		for line := range nonBlank(text) {
			rec, err := format.ParseLine(line, 0, nil)
			if tried++; (err == nil && !yield(rec)) || tried == detectDepth {
				return
			}
		}
	}
}

func (p *pass) detectLines(text string) { p.detect(leadingRecords(text)) }

// detect settles the format. One that was declared holds even if it does not know the records.
func (p *pass) detect(records iter.Seq[*format.Record]) {
	p.recognise(records)
	p.useDeclared()
}

func (p *pass) recognise(records iter.Seq[*format.Record]) {
	if p.format != nil {
		return
	}
	for rec := range records {
		for i := range p.formats {
			detected := false
			_ = format.Guard(func() error { // a Detect that panics has not recognised the record
				detected = p.formats[i].Detect != nil && p.formats[i].Detect(p.file, rec)
				return nil
			})
			if detected {
				p.use(&p.formats[i])
				return
			}
		}
	}
}

func (p *pass) useDeclared() {
	declared := p.piece.Format != "" || (p.file.Input.Format != "" && p.piece.Named)
	if p.format == nil && declared && len(p.formats) > 0 {
		p.use(&p.formats[0])
	}
}

func (p *pass) use(f *Format) { p.format, p.result.Format = f, f.Name }

// stray passes over a file of no known format, unless it seems to hold rollouts all the same.
func (p *pass) stray(first *format.Record) bool {
	if first == nil || p.piece.Named || format.MeantAsRollout(first) {
		return false
	}
	p.result.Skipped = "JSON that is not a rollout"
	if name := p.file.Input.Format; name != "" {
		p.result.Skipped = "not in the format " + name
	}
	return true
}

func (p *pass) unknownFormat(rec *format.Record) error {
	in, proposed := &p.file.Input, SpellFields(ProposeFields(rec))
	problem, advice := "is not in any known format", KeyedAdvice(rec)
	switch {
	case format.Mapped(in):
		problem = "has no conversation at fields: {" + strings.Join(SpellFields(in.Fields), ", ") + "}"
	case in.Format != "":
		problem = "is not in the format " + in.Format
	}
	if proposed != nil {
		advice = "; to read it, set this on the input: fields: {" + strings.Join(proposed, ", ") + "}"
	}
	return fmt.Errorf("the record %s; its keys are %s%s", problem, Keys(rec), advice)
}

// lines reads whole lines of JSONL: all of the file, or the next part of it.
func (p *pass) lines(text string, all bool) error {
	format.StateOf(p.file).Lines = true
	if p.format == nil {
		if p.detectLines(text); p.format == nil && all && p.stray(firstRecord(text)) {
			return nil
		}
	}
	return p.heldRecords(func(yield func(*format.Record, error) bool) {
		number := p.result.Records
		for line := range nonBlank(text) {
			if !yield(format.ParseLine(line, number, p.shape())) {
				return
			}
			number++
		}
	})
}

// document reads one JSON value. All of it is validated before any of it is used.
func (p *pass) document(text string) error {
	if p.format == nil && len(p.formats) > 0 && format.TraitsOf(&p.formats[0]).Document != nil {
		p.use(&p.formats[0])
		if read, err := format.TraitsOf(p.format).Document(p.file, text, p.emit); read {
			return err
		}
		p.format, p.result.Format = nil, ""
	}
	var records []*format.Record
	s := pyjson.NewScanner(text)
	if s.Peek() == pyjson.Array {
		for i := range s.Elements() {
			records = append(records, format.ScanRecord(s, text, int64(i), nil))
			if i%1024 == 0 && p.ctx.Err() != nil {
				return p.ctx.Err()
			}
		}
	} else {
		records = append(records, format.ScanRecord(s, text, 0, nil))
		// Loggers that print their records write one indented object after another.
		if s.Err() == nil && s.Peek() == pyjson.Object {
			p.detect(slices.Values(records))
			for gathers(p.format) && s.Err() == nil && s.Peek() == pyjson.Object {
				format.StateOf(p.file).Lines = true
				records = append(records, format.ScanRecord(s, text, int64(len(records)), nil))
			}
		}
	}
	if err := s.End(); err != nil {
		return p.refuse(format.NotJSON(err))
	}
	if len(records) == 0 {
		p.result.Skipped = "empty"
		return nil
	}
	if p.detect(slices.Values(records[:min(len(records), detectDepth)])); p.format == nil {
		if p.stray(records[0]) {
			return nil
		}
		return p.refuse(p.unknownFormat(records[0]))
	}
	return p.heldRecords(func(yield func(*format.Record, error) bool) {
		for _, rec := range records {
			if !yield(rec, nil) {
				return
			}
		}
	})
}

// heldRecords is records for those that lie in one text, which stays as it is until the call returns.
func (p *pass) heldRecords(records iter.Seq2[*format.Record, error]) error {
	p.holding = p.format != nil && !needsAllRecords(p.format) && format.TraitsOf(p.format).Split == nil
	err := p.records(records)
	if p.holding = false; err != nil {
		return err
	}
	return p.release()
}

// records emits a rollout for each record, or for each group of them.
func (p *pass) records(records iter.Seq2[*format.Record, error]) error {
	if p.format != nil && p.format.Group != nil {
		return p.groups(records)
	}
	if gathers(p.format) {
		return p.gather(records)
	}
	if p.format != nil && format.TraitsOf(p.format).Split != nil {
		return p.inner(p.split(records))
	}
	return p.each(records)
}

func (p *pass) each(records iter.Seq2[*format.Record, error]) error {
	for rec, err := range records {
		if err == nil && p.format == nil {
			if p.detect(slices.Values([]*format.Record{rec})); p.format == nil || needsAllRecords(p.format) {
				p.format, err = nil, p.unknownFormat(rec)
			}
		}
		if err != nil {
			err = p.emit(rec, nil, err)
		} else {
			err = p.parse(rec)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) groups(records iter.Seq2[*format.Record, error]) error {
	var good, firsts []*format.Record
	bad := map[*format.Record]error{}
	total := int64(0)
	for rec, err := range records {
		if total++; p.ctx.Err() != nil {
			return p.ctx.Err()
		}
		if err != nil {
			bad[rec], firsts, p.file.Damaged = err, append(firsts, rec), true
		} else {
			good = append(good, rec)
		}
	}
	err := format.Guard(func() error {
		for _, group := range p.format.Group(p.file, good) {
			first := *group[0]
			first.Group = group
			firsts = append(firsts, &first)
		}
		return nil
	})
	if err != nil {
		return p.refuse(err)
	}
	slices.SortStableFunc(firsts, func(a, b *format.Record) int { return cmp.Compare(format.Number(a), format.Number(b)) })
	for _, rec := range firsts {
		if cause := bad[rec]; cause != nil {
			err = p.emit(rec, nil, cause)
		} else {
			err = p.parse(rec)
		}
		if err != nil {
			return err
		}
	}
	p.result.Records = total
	return nil
}

// formatsNamed returns the entries with a name, or all of them for the empty name.
func formatsNamed(formats []Format, name string) ([]Format, error) {
	if name == "" {
		return formats, nil
	}
	var named []Format
	var names []string
	for _, f := range formats {
		if f.Name == name {
			named = append(named, f)
		}
		names = append(names, f.Name)
	}
	if named == nil {
		slices.Sort(names)
		return nil, fmt.Errorf("there is no format %q; use one of %s", name, strings.Join(slices.Compact(names), ", "))
	}
	return named, nil
}
