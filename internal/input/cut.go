package input

import (
	"context"
	"io"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/base/textfile"
	"github.com/rollsift/rollsift/internal/input/format"
)

const (
	// piecesPerFile is about how many pieces a file makes, while their size is within its bounds.
	piecesPerFile = 32
	// A file is dominant if it is more than one part in dominantShare of all the input.
	// Any other file has enough beside it to keep the cores busy.
	dominantShare = 16
)

// A shape is the way that a file holds its records.
type shape string

const (
	shapeLines   shape = "lines"
	shapeArray   shape = "array"
	shapeParquet shape = "parquet"
)

// weight guesses how much text a piece holds.
func (p Piece) weight() int64 {
	const inflation, overhead = 5, 2 << 10 // of a compressed file, and of opening one
	if ext := textfile.Ext(p.Path); ext != strings.ToLower(filepath.Ext(p.Path)) || ext == ".parquet" {
		return (p.Length + overhead) * inflation
	}
	return p.Length + overhead
}

// pieceFor returns the size of the pieces of a text. It divides s.largestPiece.
func (s sizes) pieceFor(text int64) int64 {
	piece := s.smallestPiece
	for piece < s.largestPiece && piece*piecesPerFile < text {
		piece *= 2
	}
	return piece
}

// A cutting is a file, with what is known of how to divide it.
type cutting struct {
	whole Piece
	size  sizes
	// shape is empty for a file that stays whole.
	shape   shape
	encoded bool
	// detected is as in Piece.
	detected int
	spans    []Span
}

// cut divides the large files whose records stand alone, so that each can use every core.
// The files and the pieces are by input.
func (r *Reader) cut(ctx context.Context, files [][]Piece, size sizes) [][]Piece {
	var total int64
	for _, whole := range slices.Concat(files...) {
		total += whole.weight()
	}
	cuttings := make([][]*cutting, len(files))
	var scans errgroup.Group
	scans.SetLimit(runtime.GOMAXPROCS(0))
	for i := range files {
		for _, whole := range files[i] {
			c := &cutting{whole: whole, size: size}
			cuttings[i] = append(cuttings[i], c)
			if r.examine(ctx, i, c, total); c.shape != "" {
				scans.Go(func() error { c.findSpans(ctx); return nil })
			}
		}
	}
	_ = scans.Wait() // A file that cannot be scanned stays whole, and its reader says why.
	pieces := make([][]Piece, len(files))
	for i := range cuttings {
		for _, c := range cuttings[i] {
			c.checkSpans(ctx)
			pieces[i] = append(pieces[i], c.pieces()...)
		}
	}
	return pieces
}

// examine decides from the start of a file whether to cut it.
func (r *Reader) examine(ctx context.Context, input int, c *cutting, total int64) {
	weight := c.whole.weight()
	large := weight > c.size.most
	dominant := weight > 2*c.size.smallestPiece && weight*dominantShare > total
	if c.whole.Attempts || (!large && !dominant) {
		return
	}
	p, err := r.begin(ctx, input, c.whole)
	if err != nil {
		return
	}
	found, encoded := p.sniff()
	plainLines := found == shapeLines && !encoded
	switch {
	case p.format == nil:
		c.whole.Streamed = plainLines && large
	case found == "":
	case gathers(p.format) && plainLines && large:
		c.whole.Format = p.format.Name // which tells the reader to stream it
	case needsAllRecords(p.format):
	case format.TraitsOf(p.format).Split != nil && (!large || p.file.Input.Scores != ""):
		// Scores may be joined by a record's number, which only reading the earlier records would give.
	case dominant || plainLines || found == shapeArray: // The others are streamed anyway, and cutting costs a pass over them.
		c.shape, c.encoded = found, encoded
		for i := range p.formats {
			if p.format == &p.formats[i] {
				c.detected = i + 1
			}
		}
	}
}

// sniff settles the format from the first records, as reading the whole file would. It returns
// no shape if they do not settle it. A file is encoded if it is compressed or is not UTF-8.
func (p *pass) sniff() (found shape, encoded bool) {
	// This comes first, since a table's bytes can pass for text in another encoding.
	if magic := make([]byte, len(parquetMagic)); readFileAt(p.ctx, p.piece.Path, 0, magic) == nil && string(magic) == parquetMagic {
		if _, err := p.detectTable(); err != nil {
			return "", false
		}
		return shapeParquet, false
	}
	source, err := textfile.Open(p.piece.Path)
	if err != nil {
		return "", false
	}
	defer source.Close()
	var data []byte
	for size := 256 << 10; size <= 64<<20; size *= 4 {
		data = slices.Grow(data, size-len(data))
		n, err := io.ReadFull(textfile.Interruptible(p.ctx, source), data[len(data):size])
		data = data[:len(data)+n]
		head, tried := format.View(data), 0
		switch {
		case !isPlain(head):
			return "", false
		case looksLikeLines(p.piece.Path, head):
			format.StateOf(p.file).Lines, found = true, shapeLines
			p.recognise(leadingRecords(head))
			for range nonBlank(head[:strings.LastIndexByte(head, '\n')+1]) {
				tried++
			}
		case pyjson.KindOf(format.TrimBlank(head)) == pyjson.Array:
			items := leadingItems(head)
			p.recognise(slices.Values(items))
			found, tried = shapeArray, len(items)
		case opensDocument(head):
			return "", false
		}
		if p.format != nil || tried >= detectDepth || err != nil {
			p.useDeclared()
			return found, !source.Plain()
		}
	}
	return "", false
}

// leadingItems returns those items that detection tries, of an array that may be cut short.
func leadingItems(text string) (items []*format.Record) {
	s := pyjson.NewScanner(text)
	for i := range s.Elements() {
		rec := format.ScanRecord(s, text, int64(i), nil)
		if s.Err() != nil || i == detectDepth {
			break
		}
		items = append(items, rec)
	}
	return items
}

func (c *cutting) pieces() []Piece {
	var pieces []Piece
	if c.shape == shapeLines && !c.encoded {
		pieces = c.ranges()
	} else if int64(len(c.spans)) <= c.whole.Size {
		pieces = c.spanPieces()
	}
	if len(pieces) < 2 {
		return []Piece{c.whole}
	}
	return pieces
}

// ranges cuts plain JSONL without reading it. Each piece finds the lines that start in it.
func (c *cutting) ranges() (pieces []Piece) {
	size, step := c.whole.Size, c.size.pieceFor(c.whole.Size)
	// Manifests have had these hashes since the first release.
	hashed := size
	if size > c.size.most {
		hashed = c.size.largestPiece
	}
	for offset := int64(0); offset < size; offset += step {
		p := c.whole
		p.Detected, p.Offset, p.Length = c.detected, offset, min(step, size-offset)
		if offset%hashed == 0 {
			p.Hashed = min(hashed, size-offset)
		}
		pieces = append(pieces, p)
	}
	return pieces
}

// spanPieces gives each span an equal share of the file's bytes.
func (c *cutting) spanPieces() (pieces []Piece) {
	size, count := c.whole.Size, int64(len(c.spans))
	for i := range count {
		p := c.whole
		p.Detected, p.Span, p.Offset = c.detected, &c.spans[i], size*i/count
		if p.Length = size*(i+1)/count - p.Offset; i == 0 {
			p.Hashed = size
		}
		pieces = append(pieces, p)
	}
	return pieces
}
