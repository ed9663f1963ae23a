package bpe

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math"
	"slices"
)

const (
	shortPiece   = 15 // The longest piece that fits a pieceEntry.
	pieceBits    = 15
	pieceBuckets = 1 << pieceBits // Of one cache line each.
	batchSize    = 256
	maxGaps      = 4 * laneCount
	longPiece    = 256     // Longer pieces seldom recur.
	spillSize    = 1 << 18 // The tokens in a spill, and half its bytes.

	// The counts of entries that do not hold their tokens.
	spilled = math.MaxInt32
	waiting = math.MaxInt32 - 1

	// The hash of pieces need not be secret: a collision costs only a merge.
	lowFactor  = 0x9e3779b97f4a7c15
	highFactor = 0xc2b2ae3d27d4eb4f
)

// A pieceBucket holds the last two pieces with its hash, the newer first. When
// it is full, it also uses the second entry of its neighbour.
type pieceBucket [2]pieceEntry

// A pieceEntry remembers the tokens of one piece. For a waiting piece, ids
// starts with its lane. For a spilled one, it holds the spill's round, and the
// start and end of the tokens there.
type pieceEntry struct {
	low, high uint64
	ids       [3]int32
	count     int32
}

// A pieceKey is the bytes of a short piece, with their count in the last. For a
// long piece, it is a hash and a count that no short one has.
type pieceKey struct {
	low, high uint64
	bucket    uint32
	touched   int32 // Loaded only to bring the bucket near.
}

// A spill holds the pieces that are too long for an entry, or have too many
// tokens. When it is full it starts a new round, and forgets them all.
type spill struct {
	round int32
	text  []byte
	ids   []int32 // Before each piece's tokens are its start and end in text.
}

// A gap is a place in the output for the tokens of a lane.
type gap struct{ at, lane int }

// pieceMasks[n] keeps the first n bytes of two words. The last is for longer pieces.
var pieceMasks = func() (masks [shortPiece + 2][2]uint64) {
	for n := range shortPiece + 1 {
		masks[n] = [2]uint64{lowBytes[min(n, 8)], lowBytes[max(n-8, 0)]}
	}
	return masks
}()

func bucketOf(low, high uint64) uint32 {
	return uint32((low*lowFactor + high*highFactor) >> (64 - pieceBits))
}

// encodePieces is the hot loop: nearly every piece is short and has been seen.
// Its cost is in waiting for memory, so it works in batches, and touches all the
// buckets of a batch first to have those waits overlap. New pieces are left for fillGaps.
func (e *Encoder) encodePieces(dst []int32, text []byte, s *splitter) []int32 {
	for at := 0; at < len(text); {
		ends := s.cut(e.ends[:0], text, at)
		keys := e.keys[:len(ends)]
		fillKeys(keys, text[:cap(text)], at, ends, e.pieces)
		for i := 0; i < len(keys); i++ {
			dst = slices.Grow(dst, 4*(len(keys)-i))
			written, known := copyKnown(dst[len(dst):cap(dst)], keys[i:], e.pieces)
			dst = dst[:len(dst)+written]
			if i += known; i == len(keys) {
				break
			}
			if i > 0 {
				at = ends[i-1]
			}
			dst = e.encodePiece(dst, text[at:ends[i]], keys[i])
		}
		at = ends[len(ends)-1]
	}
	return dst
}

func fillKeysPortably(keys []pieceKey, text []byte, at int, ends []int, pieces *[pieceBuckets]pieceBucket) {
	for i, end := range ends[:len(keys)] {
		var low, high uint64
		if window := text[at:]; len(window) >= 16 {
			low, high = binary.LittleEndian.Uint64(window), binary.LittleEndian.Uint64(window[8:])
		} else {
			low, high = head(window), head(window[min(8, len(window)):])
		}
		size := min(uint(end-at), shortPiece+1)
		low, high = low&pieceMasks[size][0], high&pieceMasks[size][1]|uint64(size)<<56
		bucket := bucketOf(low, high)
		keys[i] = pieceKey{low, high, bucket, pieces[bucket][0].count}
		at = end
	}
}

// copyKnownPortably writes the tokens of keys for as long as they are in the
// first entries of their buckets. There must be room for four for each key.
func copyKnownPortably(room []int32, keys []pieceKey, pieces *[pieceBuckets]pieceBucket) (written, known int) {
	for ; known < len(keys); known++ {
		entry := &pieces[keys[known].bucket%pieceBuckets][0]
		if !entry.is(keys[known]) || entry.count > 3 {
			break
		}
		*(*[3]int32)(room[written:]) = entry.ids
		written += int(entry.count)
	}
	return written, known
}

// encodePiece appends the tokens of piece, or leaves a gap for them.
func (e *Encoder) encodePiece(dst []int32, piece []byte, key pieceKey) []int32 {
	if len(piece) > longPiece {
		return e.merger.merge(dst, piece)
	}
	if len(piece) > shortPiece {
		key.low, key.high = maphash.Bytes(hashSeed, piece), (shortPiece+2)<<56
		key.bucket = bucketOf(key.low, key.high)
	}
	if e.lockstep.used == laneCount || len(e.gaps) == maxGaps {
		dst = e.fillGaps(dst)
	}
	entry, known := e.promote(key)
	switch {
	case !known:
	case entry.count == spilled:
		if ids, ok := e.spill.get(entry, piece); ok {
			return append(dst, ids...)
		}
	case entry.count != waiting:
		return append(dst, entry.ids[:entry.count]...)
	case len(piece) <= shortPiece || bytes.Equal(e.lockstep.lanes[entry.ids[0]].piece(), piece):
		e.gaps = append(e.gaps, gap{len(dst), int(entry.ids[0])})
		return dst
	}
	if len(piece) >= laneSize || e.t.model.dropsBytesOf(piece) {
		start := len(dst)
		dst = e.merger.merge(dst, piece)
		e.remember(entry, key, piece, dst[start:])
		return dst
	}
	lane := e.lockstep.used
	*entry = pieceEntry{key.low, key.high, [3]int32{int32(lane)}, waiting}
	e.laneKeys[lane], e.gaps = key, append(e.gaps, gap{len(dst), lane})
	e.lockstep.add(piece)
	return dst
}

// promote returns the first entry of key's bucket, having moved there the entry of key, or else the one to give up.
func (e *Encoder) promote(key pieceKey) (_ *pieceEntry, known bool) {
	bucket := &e.pieces[key.bucket%pieceBuckets]
	if !bucket[0].is(key) {
		if !bucket[1].is(key) && bucket[1].high != 0 {
			spare := &e.pieces[key.bucket%pieceBuckets^1][1]
			bucket[1], *spare = *spare, bucket[1]
		}
		bucket[0], bucket[1] = bucket[1], bucket[0]
	}
	return &bucket[0], bucket[0].is(key)
}

func (entry *pieceEntry) is(key pieceKey) bool { return entry.low == key.low && entry.high == key.high }

func (e *Encoder) remember(entry *pieceEntry, key pieceKey, piece []byte, ids []int32) {
	entry.low, entry.high = key.low, key.high
	if len(piece) > shortPiece || len(ids) > len(entry.ids) {
		e.spill.put(entry, piece, ids)
		return
	}
	entry.count = int32(copy(entry.ids[:], ids))
}

// fillGaps merges the waiting pieces and puts their tokens in their places.
func (e *Encoder) fillGaps(dst []int32) []int32 {
	if len(e.gaps) == 0 {
		return dst
	}
	e.lockstep.run()
	for i := range e.laneKeys[:e.lockstep.used] { // Merging has pushed the buckets away.
		key := &e.laneKeys[i]
		key.touched = e.pieces[key.bucket%pieceBuckets][0].count
	}
	var bounds [laneCount + 1]int32
	merged := e.merged[:0]
	for lane, key := range e.laneKeys[:e.lockstep.used] {
		merged = e.lockstep.appendTokens(merged, lane)
		bounds[lane+1] = int32(len(merged))
		entry, _ := e.promote(key)
		e.remember(entry, key, e.lockstep.lanes[lane].piece(), merged[bounds[lane]:])
	}
	end, shift := len(dst), 0
	for _, g := range e.gaps {
		shift += int(bounds[g.lane+1] - bounds[g.lane])
	}
	dst = slices.Grow(dst, shift)[:end+shift]
	for _, g := range slices.Backward(e.gaps) {
		ids := merged[bounds[g.lane]:bounds[g.lane+1]]
		copy(dst[g.at+shift:], dst[g.at:end])
		end, shift = g.at, shift-len(ids)
		copy(dst[end+shift:], ids)
	}
	e.merged, e.gaps, e.lockstep.used = merged, e.gaps[:0], 0
	return dst
}

func (s *spill) get(entry *pieceEntry, piece []byte) ([]int32, bool) {
	round, start, end := entry.ids[0], entry.ids[1], entry.ids[2]
	if round != s.round || !bytes.Equal(s.text[s.ids[start-2]:s.ids[start-1]], piece) {
		return nil, false
	}
	return s.ids[start:end], true
}

func (s *spill) put(entry *pieceEntry, piece []byte, ids []int32) {
	if s.text == nil { // Growing would touch several times the memory.
		s.text, s.ids = make([]byte, 0, 2*spillSize), make([]int32, 0, spillSize)
	}
	if len(s.text)+len(piece) > cap(s.text) || len(s.ids)+2+len(ids) > cap(s.ids) {
		s.round, s.text, s.ids = s.round+1, s.text[:0], s.ids[:0]
	}
	s.ids = append(s.ids, int32(len(s.text)), int32(len(s.text)+len(piece)))
	entry.ids, entry.count = [3]int32{s.round, int32(len(s.ids)), int32(len(s.ids) + len(ids))}, spilled
	s.text, s.ids = append(s.text, piece...), append(s.ids, ids...)
}
