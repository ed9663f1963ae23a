package input

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/rollsift/rollsift/internal/base/taskname"
	"github.com/rollsift/rollsift/internal/input/disk"
	"github.com/rollsift/rollsift/internal/input/format"
	"github.com/rollsift/rollsift/internal/input/unread"
	"github.com/rollsift/rollsift/pipeline/rollout"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

// A Reader reads units. It reuses its buffers, so each goroutine needs its own.
type Reader struct {
	inputs  []Input
	formats []Format

	buffer   []byte
	worker   format.Worker
	grades   map[int]*grades // by input
	defaults map[int]defaults
	scores   map[int]*ScoreTable
	position lineCount
	relay    relay
	// release, if set, is called before the memory of the records that were yielded is used again.
	release func() error
}

// NewReader takes the inputs and formats that List was given.
func NewReader(inputs []Input, formats []Format) *Reader {
	return &Reader{inputs: inputs, formats: formats, grades: map[int]*grades{}, defaults: map[int]defaults{}, scores: map[int]*ScoreTable{}}
}

// A PieceResult says what a piece held.
type PieceResult struct {
	// Records counts the piece's records, readable or not.
	Records int64 `json:"records"`
	// Hash is the XXH3-128 of the piece's bytes as stored, in hexadecimal. For a part of a file, see Piece.Hashed.
	Hash string `json:"hash"`
	// Skipped says why the file was passed over, if it was.
	Skipped string `json:"skipped,omitempty"`
	Format  string `json:"format,omitempty"`
	// Unread counts the fields that no reader used, for unread.Tally.Merge.
	Unread []unread.Count `json:"unread,omitempty"`
	// Scored are the rows of the input's ScoreTable that rollouts took, once for each.
	Scored []int64 `json:"scored,omitempty"`
}

// Read calls yield for each rollout of the unit, in order, with the position of
// its piece. A record that cannot be read comes with the cause in unreadable, and
// with only Run, Source, Record and Format set. Record counts from the start of the
// piece. A rollout's conversations must be asked for before yield returns, if at all.
//
// Read stops at the first error from yield, with the results so far, and fails if a file has changed since List.
func (r *Reader) Read(ctx context.Context, unit Unit, yield func(piece int, r *rollout.Rollout, unreadable error) error) ([]PieceResult, error) {
	if unit.Input < 0 || unit.Input >= len(r.inputs) {
		return nil, fmt.Errorf("the work unit belongs to input %d, but there are %d inputs", unit.Input, len(r.inputs))
	}
	results := make([]PieceResult, len(unit.Pieces))
	checked := map[disk.Stamp]bool{}
	if stamp := unit.Rewards; stamp != nil {
		checked[*stamp] = true
		if r.grades[unit.Input] == nil {
			var err error
			if r.grades[unit.Input], err = readGrades(stamp.Path); err != nil {
				return nil, err
			}
		}
	}
	if stamp := unit.Scores; stamp != nil {
		checked[*stamp] = true
		if r.scores[unit.Input] == nil {
			var err error
			if r.scores[unit.Input], err = ReadScores(stamp.Path); err != nil {
				return nil, err
			}
		}
	}
	for _, stamp := range unit.Defaults {
		checked[stamp] = true
	}
	if _, read := r.defaults[unit.Input]; !read {
		d, err := readDefaults(&r.inputs[unit.Input])
		if err != nil {
			return nil, err
		}
		r.defaults[unit.Input] = d
	}
	for i, piece := range unit.Pieces {
		p, err := r.begin(ctx, unit.Input, piece)
		if err != nil {
			return nil, err
		}
		p.yield = func(r *rollout.Rollout, unreadable error) error { return yield(i, r, unreadable) }
		err = p.read()
		p.result.Unread = p.unread.Parts()
		if results[i] = p.result; err != nil {
			return results[:i+1], err
		}
		for _, side := range piece.Side {
			checked[side] = true
		}
	}
	for side := range checked {
		if err := side.Check(os.Stat(side.Path)); err != nil {
			return nil, err
		}
	}
	if cap(r.buffer) > 2*holdSize {
		r.buffer = nil // one huge rollout should not set the size of the whole build
	}
	return results, nil
}

// A pass is the reading of one piece.
type pass struct {
	ctx    context.Context
	reader *Reader
	piece  Piece
	file   *format.File
	// formats are those that the file may have, and format the one that it has, once known.
	formats  []Format
	format   *Format
	yield    func(*rollout.Rollout, error) error
	result   PieceResult
	grades   *grades
	defaults defaults
	scores   *ScoreTable
	// recordsBefore counts the records in the file's earlier pieces, if the scores need that.
	recordsBefore int64
	// fieldPaths are those that the input's fields read.
	fieldPaths []string
	unread     unread.Tally
	// holding is true while a record's memory outlasts the next record.
	holding bool
}

func (r *Reader) begin(ctx context.Context, input int, piece Piece) (*pass, error) {
	in := r.inputs[input]
	name := in.Format
	if piece.Format != "" {
		name = piece.Format
	}
	formats, err := formatsNamed(r.formats, name)
	if err != nil {
		return nil, err
	}
	if format.Mapped(&in) && piece.Format == "" {
		formats = mappedFormats(formats)
	}
	file := &format.File{Input: in, Path: piece.Path, Run: piece.Run, Source: piece.Source}
	state := format.StateOf(file)
	state.Worker, state.Attempts = &r.worker, piece.Attempts
	for _, side := range piece.Side {
		state.Side = append(state.Side, side.Path)
	}
	if piece.Detected > len(formats) {
		return nil, fmt.Errorf("%s was planned by an executable with a different set of formats; plan the build again", piece.Place())
	}
	p := &pass{ctx: ctx, reader: r, piece: piece, file: file, formats: formats, grades: r.grades[input], fieldPaths: fieldPaths(in.Fields)}
	p.defaults = r.defaults[input]
	if p.scores = r.scores[input]; p.scores != nil && slices.Contains(p.scores.keys, "record") {
		if p.recordsBefore, err = r.position.recordsBefore(ctx, piece); err != nil {
			return nil, err
		}
	}
	if piece.Detected > 0 {
		p.use(&formats[piece.Detected-1])
	}
	if piece.Attempts {
		file.Input.AssumeSolved, file.Input.Fields.Reward, p.grades = false, "", nil
		p.use(&formats[0])
	}
	return p, ctx.Err()
}

func (p *pass) emit(rec *format.Record, r *rollout.Rollout, unreadable error) error {
	if err := p.ctx.Err(); err != nil {
		return err
	}
	if unreadable == nil && r == nil {
		unreadable = errors.New("the format's reader returned no rollout for the record")
	}
	var fields []unread.Field
	if unreadable == nil {
		unreadable = format.Guard(func() error {
			fields = p.noteUnread(r, rec)
			return p.complete(r, rec)
		})
	}
	if unreadable != nil {
		r, unreadable = &rollout.Rollout{}, format.WithoutPath(unreadable)
	}
	r.Run, r.Source, r.Record, r.Format = p.piece.Run, p.piece.Source, format.Number(rec), p.result.Format
	p.result.Records = max(p.result.Records, format.Number(rec)+1)
	if p.scores != nil && unreadable == nil && !p.piece.Attempts {
		p.addScores(r, rec)
	}
	err := p.yield(r, unreadable)
	state := format.StateOf(p.file) // decoding may have added to it
	p.unread.Add(append(fields, state.Unread...))
	state.Unread = nil
	if err != nil || p.holding {
		return err
	}
	return p.release()
}

func (p *pass) release() error {
	if p.reader.release == nil {
		return nil
	}
	return p.reader.release()
}

// complete adds what does not depend on the format.
func (p *pass) complete(r *rollout.Rollout, rec *format.Record) error {
	format.AddBackingDataset(r, tasks.Repository(r.TaskName)) // before fields replace the name
	formatsName := r.TaskName
	applyInput(&p.file.Input, r, rec)
	if !taskname.IsNumber(taskname.Bare(formatsName)) {
		addOtherName(r, formatsName)
	}
	p.addStated(r, format.Top(rec), 0)
	r.Evaluation = r.Evaluation || p.piece.HeldOut
	if err := nameByPrompt(r); err != nil {
		return err
	}
	if format.Unnamed(r.TaskName) {
		r.Warn(NoTaskName)
	}
	format.AddBackingDataset(r, tasks.Repository(r.TaskName))
	p.grades.apply(r)
	p.supplyContext(r, rec)
	return nil
}

// refuse accounts for the whole file, or what is left of it, as one unreadable record.
func (p *pass) refuse(cause error) error {
	return p.emit(format.NewRecord("", nil, p.result.Records), nil, cause)
}

func (p *pass) parse(rec *format.Record) error {
	var r *rollout.Rollout
	err := format.Guard(func() (err error) {
		r, err = p.format.Parse(p.file, rec)
		return err
	})
	if errors.Is(err, format.ErrAccountedFor) {
		p.result.Records = format.Number(rec) + 1
		return p.ctx.Err()
	}
	return p.emit(rec, r, err)
}
