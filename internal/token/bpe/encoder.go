package bpe

import "slices"

const (
	shortSegment = 256 // Shorter segments are as quickly encoded as looked up.
	segmentText  = 2 << 20
)

// An Encoder holds a few megabytes of caches and buffers. It is for one
// goroutine at a time, and is worth keeping. It never holds on to its input.
//
// Encoding fails only when a pattern from the tokenizer's file takes too long.
// That is a fault of the tokenizer, not of the text.
type Encoder struct {
	t        *Tokenizer
	merger   merger
	lockstep lockstep
	pieces   *[pieceBuckets]pieceBucket
	spill    spill
	ends     [batchSize]int
	keys     [batchSize]pieceKey
	laneKeys [laneCount]pieceKey
	gaps     []gap
	merged   []int32
	segments memo

	layers  []layer  // One for each normalizer, then each marker.
	matches [][]Span // One for each splitter.
	runes   []rune

	ids      []int32
	tracker  tracker
	maskLead int // How much longer the mask is than ids, once settled.
	guard    patternGuard
}

// NewEncoder returns an Encoder with empty caches.
func (t *Tokenizer) NewEncoder() *Encoder {
	e := &Encoder{
		t:        t,
		merger:   merger{model: t.model},
		lockstep: newLockstep(t.model),
		segments: memo{budget: segmentText},
		layers:   make([]layer, len(t.normalizers)+len(t.markers)),
		matches:  make([][]Span, len(t.splitters)),
	}
	e.pieces = (*[pieceBuckets]pieceBucket)(newTable[pieceBucket](e, pieceBuckets))
	return e
}

// Encode appends the ids of text to dst.
func (e *Encoder) Encode(dst []int32, text string) ([]int32, error) {
	dst, _, err := e.run(dst, text, tracker{})
	return dst, err
}

// EncodeMasked appends the ids of text to ids, and to mask a 1 for each token
// that overlaps a trained span and a 0 for each other. The spans are ranges of
// text as given, in ascending order. A token covers the whole of each character
// that it holds a part of, and all that a normalizer made that character from.
func (e *Encoder) EncodeMasked(ids []int32, mask []int8, text string, trained []Span) ([]int32, []int8, error) {
	ids, result, err := e.run(ids, text, tracker{goal: wantMask, mask: mask, trained: trained})
	return ids, result.mask, err
}

// EncodeOffsets returns the ids of text and the range that each covers, as
// EncodeMasked sees it. Tokens that share a character overlap.
func (e *Encoder) EncodeOffsets(text string) ([]int32, []Span, error) {
	ids, result, err := e.run(nil, text, tracker{goal: wantOffsets})
	return ids, result.offsets, err
}

func (e *Encoder) run(dst []int32, input string, track tracker) ([]int32, tracker, error) {
	const usualToken = 4 // Bytes. Growing step by step would touch several times the memory.
	e.ids, e.tracker, e.guard = slices.Grow(dst, len(input)/usualToken), track, patternGuard{}
	e.maskLead = len(track.mask) - len(dst)
	text := view(input)
	for token, span := range e.t.rawAdded.split(text) {
		if token == nil {
			e.encodeSegment(text[span.Start:span.End], span.Start)
			continue
		}
		if e.enter(span) {
			e.tracker.add(span)
		}
		e.ids = append(e.ids, token.ID)
	}
	e.settle(e.tracker.rest)
	if e.guard.err != nil {
		e.segments = memo{budget: segmentText} // It may hold a segment that was cut short.
	} else {
		dst, track = e.ids, e.tracker
	}
	e.ids, e.tracker = nil, tracker{}
	return dst, track, e.guard.err
}

// enter reports whether the tokens of span must be located one by one. If not,
// and they are masked like those before, their gaps stay open, so that the new
// pieces of many short segments are merged together.
func (e *Encoder) enter(span Span) (locate bool) {
	before := e.tracker.rest
	if locate = e.tracker.needsOffsets(span); locate || e.tracker.rest != before {
		e.settle(before)
	}
	return locate
}

// settle fills the gaps, and gives mask to all tokens that have none yet.
func (e *Encoder) settle(mask int8) {
	e.ids = e.fillGaps(e.ids)
	e.tracker.fill(len(e.ids)+e.maskLead, mask)
}

// encodeSegment encodes the text between two added tokens, which is at offset.
func (e *Encoder) encodeSegment(segment []byte, offset int) {
	locate := e.enter(Span{offset, offset + len(segment)})
	normalizing, marking := e.layers[:len(e.t.normalizers)], e.layers[len(e.t.normalizers):]
	text := rewrite(e.t.normalizers, normalizing, segment, offset == 0, locate)
	for token, span := range e.t.normalizedAdded.split(text) {
		if token != nil {
			e.ids = append(e.ids, token.ID)
			if locate {
				e.tracker.add(source(normalizing, span).shift(offset))
			}
			continue
		}
		start := len(e.ids)
		marked := rewrite(e.t.markers, marking, text[span.Start:span.End], offset+span.Start == 0, locate)
		if e.encodeText(marked); locate {
			e.ids = e.fillGaps(e.ids)
		}
		for at, i := 0, start; locate && e.guard.err == nil && i < len(e.ids); i++ {
			covered := e.t.model.locate(marked, at, e.ids[i])
			at = covered.End
			covered = source(marking, wholeCharacters(marked, covered)).shift(span.Start)
			covered = source(normalizing, covered).shift(offset)
			e.tracker.add(covered)
			locate = e.tracker.needsOffsets(Span{covered.Start, offset + len(segment)})
		}
	}
}

// encodeText appends the tokens of text, perhaps with gaps.
func (e *Encoder) encodeText(text []byte) {
	var known, recurs bool
	if len(text) >= shortSegment {
		e.ids, known, recurs = e.segments.recall(e.ids, text)
	}
	switch {
	case known:
	case recurs:
		e.ids = e.fillGaps(e.ids)
		start := len(e.ids)
		e.ids = e.fillGaps(e.split(e.ids, text, 0))
		e.segments.keep(text, e.ids[start:])
	default:
		e.ids = e.split(e.ids, text, 0)
	}
}

// split passes text through the splitters from depth on, and merges its pieces.
// The last splitter is always a scanner.
func (e *Encoder) split(dst []int32, text []byte, depth int) []int32 {
	s := &e.t.splitters[depth]
	switch {
	case depth == len(e.t.splitters)-1:
		return e.encodePieces(dst, text, s)
	case s.scan != nil:
		for at := 0; at < len(text); {
			end := s.scan(text, at)
			dst, at = e.split(dst, text[at:end], depth+1), end
		}
	default:
		e.matches[depth] = s.find(e, e.matches[depth][:0], text)
		for piece := range s.pieces(e.matches[depth], len(text)) {
			dst = e.split(dst, text[piece.Start:piece.End], depth+1)
		}
	}
	return dst
}
