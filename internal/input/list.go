package input

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/rollsift/rollsift/internal/base/textfile"
	"github.com/rollsift/rollsift/internal/input/disk"
	"github.com/rollsift/rollsift/internal/input/format"
	"github.com/rollsift/rollsift/internal/storage/unpack"
)

// A Listing is the plan of what to read. It survives a trip through JSON.
type Listing struct {
	// Units are in reading order.
	Units []Unit `json:"units"`
	// Skipped are the files passed over for their names. PieceResult names those
	// passed over for their content.
	Skipped []Skipped `json:"skipped,omitempty"`
	// Joined are the inputs that have files which are read beside another input's rollouts.
	Joined []int `json:"joined,omitempty"`
}

// Skipped is a file or folder that holds no rollouts. Path is absolute.
type Skipped struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
	// Input is a position in the inputs that were listed.
	Input int `json:"-"`
	// Unknown is where to open a file that no format knows, and that could hold anything.
	// It differs from Path for a member of an archive, and is empty for any other file.
	Unknown string `json:"-"`
}

// A Unit is a share of one input that is read in one go. Its JSON changes
// whenever a file that it depends on does.
type Unit struct {
	// Input is a position in the inputs that were listed.
	Input  int     `json:"input"`
	Pieces []Piece `json:"pieces"`
	// Rewards is the input's reward table, if it has one.
	Rewards *disk.Stamp `json:"rewards,omitempty"`
	// Scores is its table of further scores, if it has one.
	Scores *disk.Stamp `json:"scores,omitempty"`
	// Defaults are the input's system_file and tools_file.
	Defaults []disk.Stamp `json:"defaults,omitempty"`
}

// Bytes returns how much of the files the unit covers.
func (u Unit) Bytes() int64 {
	var n int64
	for _, p := range u.Pieces {
		n += p.Length
	}
	return n
}

// held returns about how much of the unit's input is in memory while it is read.
func (u Unit) held() int64 {
	if len(u.Pieces) == 1 && u.Pieces[0].Sequential() {
		return u.Pieces[0].Span.End - u.Pieces[0].Span.Start
	}
	return u.Bytes()
}

// A Piece is a file, or a part of a large one: its Span, or else the lines that start in a range
// of its bytes. The ranges of a file's pieces cover it in order, even if they have spans.
type Piece struct {
	disk.Stamp
	// Origin is set for a copy out of an archive or a pipe, to the path that a person knows it by.
	Origin string `json:"origin,omitempty"`
	// Run names the job and Source the file within it. Neither is an absolute path.
	Run    string `json:"run"`
	Source string `json:"source"`
	Offset int64  `json:"offset,omitempty"`
	Length int64  `json:"length"`
	Span   *Span  `json:"span,omitempty"`
	// Hashed is how many bytes from Offset the hash of a part covers, so that cutting changes no hash. It is 0 for most.
	Hashed int64 `json:"hashed,omitempty"`
	// Detected is the position, from 1, of a part's format among those that its file may have.
	Detected int `json:"detected,omitempty"`
	// Fault says why the file is unreadable, if listing found that out.
	Fault string `json:"fault,omitempty"`
	// Streamed is true for large JSONL of no known format, which is neither cut nor held.
	Streamed bool `json:"streamed,omitempty"`
	// Format is set when it was known before reading.
	Format string `json:"format,omitempty"`
	// Named is true for a file that an input names itself, which is never a stray.
	Named bool `json:"named,omitempty"`
	// Attempts is true for a file that is read for WithAttempts.
	Attempts bool `json:"attempts,omitempty"`
	// HeldOut is true for a file that its dataset puts in a split such as test.
	HeldOut bool `json:"held_out,omitempty"`
	// Plan is true for such a file if it lists every attempt that its run planned.
	Plan bool         `json:"plan,omitempty"`
	Side []disk.Stamp `json:"side,omitempty"`
}

// Place names the piece's file for a person.
func (p Piece) Place() string { return cmp.Or(p.Origin, p.Path) }

func (p Piece) isPart() bool { return p.Length < p.Size }

// HasHash reports whether the piece's hash goes into that of its input.
func (p Piece) HasHash() bool { return !p.isPart() || p.Hashed > 0 }

// sizes are the bounds of units of whole files, and of the parts of a file, in bytes of input.
type sizes struct{ least, most, smallestPiece, largestPiece int64 }

// List finds the files of the inputs and cuts them into units that do not depend
// on how many workers will read them.
func List(ctx context.Context, inputs []Input, formats []Format) (*Listing, error) {
	return list(ctx, inputs, formats, sizes{least: 8 << 20, most: 32 << 20, smallestPiece: 1 << 20, largestPiece: 16 << 20})
}

func list(ctx context.Context, inputs []Input, formats []Format, size sizes) (*Listing, error) {
	listing := &Listing{}
	found, err := find(ctx, inputs, formats)
	if err != nil {
		return nil, err
	}
	files := make([][]*format.Candidate, len(inputs))
	for i, input := range found {
		if slices.ContainsFunc(input.Files, func(c *format.Candidate) bool { return c.Joined }) {
			listing.Joined = append(listing.Joined, i)
		}
		for _, c := range input.Files {
			unknown := ""
			if c.Unknown {
				unknown = c.Path
			}
			// From here on they only give names. The file is read at its stamp's path.
			c.Path, c.Run = originOf(&inputs[i], c)
			if c.Skip != "" || c.Stamp.Path == "" {
				listing.Skipped = append(listing.Skipped, Skipped{Path: c.Path, Reason: c.Skip, Input: i, Unknown: unknown})
			} else {
				files[i] = append(files[i], c)
			}
		}
	}
	runs := nameRuns(slices.Concat(files...))
	stamps := map[string]*disk.Stamp{}
	wholes, empties := make([][]Piece, len(inputs)), make([]Unit, len(inputs))
	for i := range inputs {
		for _, c := range files[i] {
			wholes[i] = append(wholes[i], pieceOf(c, runs[c.Run], stamps))
		}
		unit := Unit{Input: i}
		if unit.Rewards, err = stampTable(inputs[i].Rewards, readGrades); err != nil {
			return nil, err
		}
		if unit.Scores, err = stampTable(inputs[i].Scores, ReadScores); err != nil {
			return nil, err
		}
		if err := checkFields(&inputs[i], formats); err != nil {
			return nil, err
		}
		if unit.Defaults, err = stampDefaults(&inputs[i]); err != nil {
			return nil, err
		}
		empties[i] = unit
	}
	for i, pieces := range NewReader(inputs, formats).cut(ctx, wholes, size) {
		listing.Units = append(listing.Units, pack(empties[i], pieces, size)...)
	}
	return listing, ctx.Err()
}

// stampTable reads a table, so that a bad one is reported before any work. It returns nil for no path.
func stampTable[T any](path string, read func(string) (T, error)) (*disk.Stamp, error) {
	if path == "" {
		return nil, nil
	}
	if _, err := read(path); err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	return new(disk.StampOf(path, info)), nil
}

// find walks the inputs, and lets the formats amend what they know.
func find(ctx context.Context, inputs []Input, formats []Format) ([]*format.Found, error) {
	w := walker{seen: map[string]bool{}, wanted: wantedBy(formats)}
	var found []*format.Found
	for _, in := range inputs {
		allowed, err := formatsNamed(formats, in.Format)
		if err != nil {
			return nil, fmt.Errorf("rollouts %s: %w", in.Path, err)
		}
		files, err := w.input(ctx, in)
		if err == nil {
			files, err = w.survey(ctx, in, allowed, files)
		}
		if err == nil {
			err = markDeclared(in, files)
		}
		if err != nil {
			return nil, unpackedOf(&in).Explain(err)
		}
		found = append(found, &format.Found{Input: in, Files: files})
	}
	for _, f := range formats {
		if join := format.TraitsOf(&f).Join; join != nil {
			join(found)
		}
	}
	return found, nil
}

func pieceOf(c *format.Candidate, run string, stamps map[string]*disk.Stamp) Piece {
	source := filepath.Base(c.Path)
	if c.Path != c.Run && disk.Within(c.Path, c.Run) {
		source = c.Path[len(c.Run)+1:]
	}
	p := Piece{
		Stamp: c.Stamp, Run: run, Source: strings.ToValidUTF8(filepath.ToSlash(source), "\ufffd"),
		Length: c.Stamp.Size, Format: c.Format, Named: c.Named, Attempts: c.Attempts, Plan: c.Plan, HeldOut: c.HeldOut,
	}
	if c.Path != c.Stamp.Path {
		p.Origin = c.Path
	}
	for _, path := range c.Side {
		stamp, known := stamps[path]
		if !known {
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				stamp = new(disk.StampOf(path, info))
			}
			stamps[path] = stamp
		}
		if stamp != nil {
			p.Side = append(p.Side, *stamp)
		}
	}
	return p
}

// nameRuns gives each run the shortest end of its path that no other run has.
func nameRuns(files []*format.Candidate) map[string]string {
	names, open := map[string]string{}, map[string][]string{}
	for _, c := range files {
		if open[c.Run] == nil {
			open[c.Run] = runNames(c.Run)
		}
	}
	for depth := 0; len(open) > 0; depth++ {
		users := map[string]int{}
		for _, name := range names {
			users[name]++
		}
		for _, options := range open {
			users[options[depth]]++
		}
		for run, options := range open {
			if users[options[depth]] == 1 || depth == len(options)-1 {
				names[run] = options[depth]
				delete(open, run)
			}
		}
	}
	return names
}

// runNames lists the names that a run can have, shortest first.
func runNames(path string) []string {
	parts := strings.Split(strings.Trim(strings.ToValidUTF8(filepath.ToSlash(path), "\ufffd"), "/"), "/")
	last := len(parts) - 1
	var names []string
	if disk.IsLines(path) {
		if end := strings.LastIndex(strings.ToLower(parts[last]), textfile.Ext(path)); end > 0 && end <= len(parts[last]) {
			names = append(names, parts[last][:end])
		}
	}
	if stem, ok := unpack.Stem(parts[last]); ok && stem != "" {
		names = append(names, stem)
	}
	for i := last; i >= 0; i-- {
		names = append(names, strings.Join(parts[i:], "/"))
	}
	return names
}

// pack ends a unit where a hash of the piece's name says so. Borders then stay
// where they are when a file is added, and a resumed build redoes little. A part of a file is a unit by itself.
func pack(empty Unit, pieces []Piece, size sizes) []Unit {
	var units []Unit
	var filled int64
	open := false
	for _, p := range pieces {
		weight := p.weight()
		if !open || p.isPart() || filled+weight > size.most {
			units, filled = append(units, empty), 0
		}
		last := &units[len(units)-1]
		last.Pieces, filled = append(last.Pieces, p), filled+weight
		open = !p.isPart() && (filled < size.least || int64(xxh3.HashString(p.Source)%uint64(size.least)) >= weight)
	}
	return units
}

// CheckUnchanged fails if a file that the unit depends on has changed since it was listed.
func (u Unit) CheckUnchanged() error {
	stamps := slices.Clone(u.Defaults)
	for _, piece := range u.Pieces {
		stamps = append(append(stamps, piece.Stamp), piece.Side...)
	}
	if u.Rewards != nil {
		stamps = append(stamps, *u.Rewards)
	}
	if u.Scores != nil {
		stamps = append(stamps, *u.Scores)
	}
	for _, stamp := range stamps {
		info, err := os.Stat(stamp.Path)
		if err != nil && stamp.Size <= 0 {
			continue // An empty file or a broken link, which the ledger already accounts for.
		}
		if err := stamp.Check(info, err); err != nil {
			return err
		}
	}
	return nil
}
