package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/rollsift/rollsift/internal/base/taskname"
	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/base/textfile"
	"github.com/rollsift/rollsift/internal/guard/leakage"
	"github.com/rollsift/rollsift/internal/input"
	"github.com/rollsift/rollsift/internal/input/format"
	"github.com/rollsift/rollsift/internal/input/formats"
	"github.com/rollsift/rollsift/pipeline/dataset"
	"github.com/rollsift/rollsift/pipeline/rollout"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

// probe returns nil if one of the first records of the input is a rollout, and else why not.
func probe(ctx context.Context, in input.Input, known []input.Format) error {
	const patience = 20
	inputs := []input.Input{in}
	listing, err := input.List(ctx, inputs, known)
	if err != nil {
		return err
	}
	seen, cause := 0, errors.New("found no rollouts in "+in.Path)
	loop := input.Loop{Inputs: inputs, Formats: known, Units: listing.Units, Workers: 1}
	err = input.Each(ctx, loop, func(ctx context.Context, share input.Share) error {
		_, err := share.Read(ctx, func(_ int, _ *rollout.Rollout, unreadable error) error {
			if seen++; seen == 1 || unreadable == nil {
				cause = unreadable
			}
			if unreadable == nil || seen == patience {
				return input.ErrEnough
			}
			return nil
		})
		return err
	})
	return cmp.Or(err, cause)
}

// listsTasks reports whether an input is in no format but one that benchmarks come in too.
func listsTasks(ctx context.Context, in input.Input) bool {
	others := slices.DeleteFunc(formats.All(), func(f input.Format) bool { return format.TraitsOf(&f).ListsTasks })
	return probe(ctx, in, others) != nil
}

// A reading is one pass over a side's records.
type reading struct {
	side  *side
	visit visitor
	// elsewhere holds the files and folders that the audit was given as something else.
	// passedOver holds those of them that lie on this side.
	elsewhere, passedOver []string

	units   []input.Unit
	results [][]input.PieceResult
	// files are those that were read, of the side's rollouts.
	files []sourceFile

	mu       sync.Mutex
	readable []int64 // By input.
	prose    []bool  // By input: whether a stray holds a sentence.
	// total counts the records, and unknownShape those of them that no format knows.
	total, unknownShape, unreadable int
	first                           Origin // The first record that is unreadable, and why.
	cause                           error
}

// A visitor is called concurrently.
type visitor func(*rollout.Rollout, []*rollout.Conversation, Origin)

// read calls visit for each record of a side. It fails if an input holds none,
// or if a file or record cannot be read and may not be skipped.
func (a *auditor) read(ctx context.Context, s *side, visit visitor) (*reading, error) {
	r := &reading{side: s, visit: visit, elsewhere: a.elsewhere, readable: make([]int64, len(s.rollouts)), prose: make([]bool, len(s.rollouts))}
	loop := input.Loop{Inputs: s.rollouts, Formats: formats.All(), Workers: a.Workers}
	if s.name == tasks.Train {
		loop.Formats = trainingFormats()
	}
	if a.Progress != nil {
		loop.Progress = func(done, total int64) { a.Progress("audit", done, total) }
	}
	if err := cmp.Or(r.readAll(ctx, loop), r.check(a.SkipUnreadable)); err != nil {
		return nil, fmt.Errorf("split %q: %w", s.name, err)
	}
	return r, nil
}

func (r *reading) readAll(ctx context.Context, loop input.Loop) error {
	listing, err := input.List(ctx, loop.Inputs, loop.Formats)
	if err != nil {
		return err
	}
	// A table or a text that a path names is no JSON, and is searched as one in a folder is.
	loop.Units = slices.DeleteFunc(listing.Units, func(unit input.Unit) bool {
		piece := unit.Pieces[0]
		isText := piece.Named && r.side.notCatalog != nil && slices.Contains([]string{".csv", ".tsv", ".txt", ".md"}, textfile.Ext(piece.Path))
		if isText {
			listing.Skipped = append(listing.Skipped, input.Skipped{Path: piece.Place(), Input: unit.Input, Unknown: piece.Path})
		}
		return isText
	})
	r.units, r.results = loop.Units, make([][]input.PieceResult, len(loop.Units))
	r.listFiles()
	if err := input.Each(ctx, loop, r.readUnit); err != nil {
		return err
	}
	if err := r.readStrayRecords(ctx, loop); err != nil {
		return err
	}
	if err := r.readSkipped(ctx, listing.Skipped); err != nil {
		return err
	}
	for _, b := range r.side.builds {
		rows, err := b.read(ctx, loop.Workers, r.visit)
		if r.total += rows; err != nil {
			return err
		}
	}
	return nil
}

func (r *reading) readUnit(ctx context.Context, share input.Share) error {
	// Until a file is known to have a format, what is unreadable in it may be of another shape.
	type failure struct {
		first Origin
		cause error
		count int
	}
	failures := make([]failure, len(share.Pieces))
	results, err := share.Read(ctx, func(piece int, record *rollout.Rollout, unreadable error) error {
		origin := Origin{Run: record.Run, Source: record.Source, Record: record.Record, unit: share.Index, piece: piece, inPiece: share.Pieces[piece].Offset > 0}
		var conversations []*rollout.Conversation
		if unreadable == nil {
			conversations, unreadable = record.Conversations()
		}
		if f := &failures[piece]; unreadable != nil {
			if f.count++; f.count == 1 {
				f.first, f.cause = origin, unreadable
			}
			return nil
		}
		r.mu.Lock()
		r.readable[share.Input]++
		r.total++
		r.mu.Unlock()
		r.visit(record, conversations, origin)
		return nil
	})
	r.results[share.Index] = results
	for piece, result := range results {
		for i := 0; result.Format != "" && i < failures[piece].count; i++ {
			r.countUnreadable(failures[piece].first, failures[piece].cause)
		}
	}
	return err
}

func (r *reading) countUnreadable(origin Origin, cause error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.unreadable++; r.cause == nil || origin.unit < r.first.unit {
		r.first, r.cause = origin, cause
	}
}

func (r *reading) check(skipUnreadable bool) error {
	s := r.side
	// Only training records may be skipped: a held-out list that is partly read proves nothing.
	if r.cause != nil && (!skipUnreadable || s.name != tasks.Train) {
		way := "repair or remove what is damaged"
		if s.name == tasks.Train {
			way += ", or pass --skip-unreadable to audit the rest"
		}
		return fmt.Errorf("%s cannot be read, the first being %s: %w; %s", term.Plural(r.unreadable, "record"), r.locate(r.first), r.cause, way)
	}
	for i, in := range s.rollouts {
		if r.readable[i] == 0 && !r.prose[i] {
			return cmp.Or(s.notCatalog, fmt.Errorf("found no rollouts in %s; check the path", in.Path))
		}
	}
	return nil
}

// locate makes a record's number count from the start of its file, which may have been read in pieces.
func (r *reading) locate(origin Origin) Origin {
	if !origin.inPiece {
		return origin
	}
	piece := r.units[origin.unit].Pieces[origin.piece]
	origin.inPiece = false
	for unit := origin.unit; unit >= 0 && r.units[unit].Input == r.units[origin.unit].Input; unit-- {
		for i, result := range r.results[unit] {
			if earlier := r.units[unit].Pieces[i]; earlier.Path == piece.Path && earlier.Offset < piece.Offset {
				origin.Record += result.Records
			}
		}
	}
	return origin
}

func (o Origin) String() string {
	if o.Run == "" && o.Record == 0 {
		return o.Source
	}
	return dataset.LedgerLine{Run: o.Run, Source: o.Source, Record: o.Record}.RecordPlace()
}

// listTasks makes a catalog of the tasks that a held-out side's rollouts attempted, sorted by name.
func (a *auditor) listTasks(ctx context.Context, s *side, known *tasks.Splits) (*tasks.Catalog, error) {
	var mu sync.Mutex
	byName := map[string]tasks.Task{}
	read, err := a.read(ctx, s, func(r *rollout.Rollout, conversations []*rollout.Conversation, _ Origin) {
		example := leakage.NewExample(known, r.TaskName, r.BackingDatasets, conversations)
		attempted := tasks.Task{BackingDatasets: example.Datasets, Question: example.Prompt(), OtherNames: r.OtherNames}
		mu.Lock()
		defer mu.Unlock()
		byName[r.TaskName] = joinTasks(r.TaskName, byName[r.TaskName], attempted)
	})
	if err != nil {
		return nil, err
	}
	s.files = read.files
	for name, one := range taskname.Unify(slices.Collect(maps.Keys(byName))) {
		if one != name {
			byName[one] = joinTasks(one, byName[one], byName[name])
			delete(byName, name)
		}
	}
	list := slices.SortedFunc(maps.Values(byName), func(a, b tasks.Task) int { return cmp.Compare(a.Name, b.Name) })
	return &tasks.Catalog{Name: s.name, Tasks: list}, nil
}

// joinTasks keeps the shorter question, or it would look like a wrapper of its variants.
func joinTasks(name string, a, b tasks.Task) tasks.Task {
	if b.Question != "" && (a.Question == "" || cmp.Or(len(b.Question)-len(a.Question), cmp.Compare(b.Question, a.Question)) < 0) {
		a.Question = b.Question
	}
	a.OtherNames = slices.Sorted(slices.Values(union(a.OtherNames, b.OtherNames...)))
	a.Name, a.BackingDatasets = name, slices.Sorted(slices.Values(union(a.BackingDatasets, b.BackingDatasets...)))
	return a
}
