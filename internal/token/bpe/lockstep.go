package bpe

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode/utf8"
)

const (
	laneBits  = 6
	laneSize  = 1 << laneBits // A piece in a lane is shorter, so that a word holds the set of its borders.
	laneCount = 256
	rankGroup = 16           // Ranks are compared in groups that hold most pieces whole.
	stepSize  = 8            // Lanes. Their buckets are on the way while the next ones step.
	inLane    = laneSize - 1 // Masks a position, to spare the check of its bounds.
)

// A lockstep merges many pieces side by side, one merge of each in a round.
// Each merge waits for the table to tell its successors, and that is mostly a
// wait for memory. The waits of different pieces can overlap.
type lockstep struct {
	*model
	lanes   *[laneCount]lane // Apart, so that they start cache lines.
	used    int
	queries []query
	doubts  []query // Those that need more than their first bucket.
	touched uint32  // Keeps the compiler from removing loads that only warm the cache.
}

func newLockstep(m *model) lockstep { return lockstep{model: m, lanes: new([laneCount]lane)} }

// A lane is a piece that is being merged. Its arrays go by the byte at which a part starts.
type lane struct {
	borders uint64 // The starts of the parts, and the end.
	size    uint
	text    [laneSize + 48]byte // With room to read words past the end, and to align what follows.
	ranks   [laneSize]uint32    // rank<<laneBits | start of the merge with the next part, or noRank.
	parts   [laneSize]struct{ id, merged int32 }
}

func (l *lane) piece() []byte { return l.text[:l.size] }

var noRanks = [rankGroup]uint32(slices.Repeat([]uint32{noRank}, rankGroup))

// add puts piece, which must be shorter than laneSize, in the next free lane.
func (s *lockstep) add(piece []byte) {
	l := &s.lanes[s.used]
	l.borders, l.size = 0, uint(copy(l.text[:], piece))
	s.used++
}

// run merges the pieces in all lanes.
func (s *lockstep) run() {
	if s.ignoreMerges {
		s.takeWhole()
	}
	var buffer [laneCount]uint8
	active := buffer[:0]
	s.queries = s.queries[:0]
	for i := range s.used {
		if s.lanes[i].borders == 0 {
			s.start(uint8(i))
			active = append(active, uint8(i))
		}
	}
	s.fetch(s.queries)
	for len(active) > 0 {
		s.rate()
		active = s.step(active)
	}
}

// takeWhole finishes the lanes whose pieces are tokens.
func (s *lockstep) takeWhole() {
	s.queries = s.queries[:0]
	for i := range s.used {
		s.queries = append(s.queries, query{lane: uint8(i), end: uint8(s.lanes[i].size)})
	}
	s.fetch(s.queries)
	s.touchTokens(s.queries)
	for i := range s.queries {
		q := &s.queries[i]
		if l, found := &s.lanes[q.lane], s.probe(s.key(q), q.hash); found.idSize != 0 {
			l.borders, l.parts[0].id = 1|1<<l.size, found.id()
		}
	}
}

// start cuts a lane's piece into bytes or characters.
func (s *lockstep) start(index uint8) {
	l := &s.lanes[index]
	piece := l.piece()
	for i := 0; i < len(piece); i += rankGroup {
		*(*[rankGroup]uint32)(l.ranks[i:]) = noRanks
	}
	if s.byteLevel || asciiPrefix(piece) == len(piece) {
		l.startAsBytes(s.model)
		return
	}
	borders, previous := uint64(1)<<l.size, 0
	for i := 0; i < len(piece); {
		id, end := s.byteIDs[piece[i]], i+1
		if piece[i] >= utf8.RuneSelf {
			_, size := utf8.DecodeRune(piece[i:])
			id, end = s.id(piece[i:i+size]), i+size
		}
		l.parts[i&inLane].id = id
		borders |= 1 << (i & inLane)
		if i > 0 && end == previous+2 {
			l.offer(uint8(previous), s.twoBytes[binary.BigEndian.Uint16(piece[previous:])])
		} else if i > 0 {
			s.queries = append(s.queries, query{lane: index, start: uint8(previous), middle: uint8(i), end: uint8(end)})
		}
		previous, i = i, end
	}
	l.borders = borders
}

func (l *lane) startAsBytes(m *model) {
	twoBytes, last := m.twoBytes, uint8(l.size-1)&inLane
	for i := range last {
		first := l.text[i]
		l.parts[i&inLane].id = m.byteIDs[first]
		l.offer(i, twoBytes[uint16(first)<<8|uint16(l.text[i+1])])
	}
	l.parts[last].id, l.borders = m.byteIDs[l.text[last]], 2<<l.size-1
}

// offer records the merge of the part at start with the next. With no merge, the rank stays above all real ones.
func (l *lane) offer(start uint8, next ranked) {
	l.ranks[start&inLane], l.parts[start&inLane].merged = next.rank<<laneBits|uint32(start), next.id
}

// best returns the least of the ranks.
func (l *lane) best() uint32 {
	best := uint32(noRank)
	for i := uint(0); i < l.size; i += rankGroup {
		r := (*[rankGroup]uint32)(l.ranks[i&(laneSize-rankGroup):])
		best = min(best, min(r[0], r[1]), min(r[2], r[3]), min(r[4], r[5]), min(r[6], r[7]),
			min(r[8], r[9]), min(r[10], r[11]), min(r[12], r[13]), min(r[14], r[15]))
	}
	return best
}

// step makes the best merge in each active lane, asks about its neighbours, and returns the lanes that had one.
func (s *lockstep) step(active []uint8) []uint8 {
	queries, left := slices.Grow(s.queries[:0], 2*laneCount), active[:0]
	for some := range slices.Chunk(active, stepSize) {
		room := (*[2 * stepSize]query)(queries[len(queries):cap(queries)])
		stepped, asked := stepLanes(s.lanes, some, room)
		s.fetch(room[:asked])
		queries = queries[:len(queries)+asked]
		left = append(left, some[:stepped]...)
	}
	s.queries = queries
	return left
}

// stepLanesPortably is step. It moves the lanes that are left to the start of active.
func stepLanesPortably(lanes *[laneCount]lane, active []uint8, queries *[2 * stepSize]query) (left, asked int) {
	var bests [stepSize]uint32
	for i, index := range active {
		bests[i] = lanes[index].best()
	}
	for i, index := range active {
		l, best := &lanes[index], bests[i]
		if best|inLane == noRank {
			continue
		}
		start := uint8(best & inLane)
		before, after := l.borders&(1<<start-1), l.borders&^(2<<start-1)
		l.ranks[start], l.ranks[bits.TrailingZeros64(after)&inLane] = noRank, noRank
		l.parts[start].id = l.parts[start].merged
		l.borders &^= after & -after
		after &= after - 1
		end, beyond := uint8(bits.TrailingZeros64(after)), after&(after-1)
		previous := uint8(bits.Len64(before|1) - 1)
		l.ranks[previous&inLane] = noRank

		// Both queries are written, and counted only if there is such a neighbour.
		q := &queries[asked]
		q.lane, q.start, q.middle, q.end = index, previous, start, end
		asked += oneIf(before != 0)
		q = &queries[asked]
		q.lane, q.start, q.middle, q.end = index, start, end, uint8(bits.TrailingZeros64(beyond))
		asked += oneIf(beyond != 0)
		active[left] = index
		left++
	}
	return left, asked
}

// oneIf compiles to no branch.
func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// appendTokens appends the tokens of a finished lane.
func (s *lockstep) appendTokens(dst []int32, index int) []int32 {
	l := &s.lanes[index]
	for start, rest := 0, l.borders&^1; rest != 0; rest &= rest - 1 {
		end := bits.TrailingZeros64(rest)
		dst, start = s.appendPart(dst, l.parts[start].id, l.text[start:end]), end
	}
	return dst
}
