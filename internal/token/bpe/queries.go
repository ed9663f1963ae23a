package bpe

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// A query asks for the merge of two parts of a lane, or for the token that is the whole piece.
// The assembly counts on its size being 16 bytes.
type query struct {
	lane, start, middle, end uint8
	hash                     uint32
	want                     uint64 // See wanted.
}

func (s *lockstep) key(q *query) []byte { return s.lanes[q.lane].text[q.start:q.end] }

// rate answers the queries for merges.
func (s *lockstep) rate() {
	doubts := slices.Grow(s.doubts[:0], len(s.queries))[:len(s.queries)]
	s.doubts = doubts[:rateShort(s.lanes, s.table, s.queries, doubts)]
	s.touchTokens(s.doubts)
	for i := range s.doubts {
		q := &s.doubts[i]
		s.lanes[q.lane].offer(q.start, s.mergeInto(s.probe(s.key(q), q.hash), int(q.middle-q.start)))
	}
}

// rateShortPortably answers, without a branch, the queries that their first
// bucket settles. It copies the others to doubts, and returns how many they are.
func rateShortPortably(lanes *[laneCount]lane, t table, queries, doubts []query) (doubted int) {
	for i := range queries {
		q := &queries[i]
		b := &t[t.home(q.hash)]
		set := b.matches(q.want)
		found := b[bits.TrailingZeros(set|8)%len(b)]
		next := found.mergeAt(q.middle - q.start)
		next.rank |= -uint32(oneIf(set == 0))
		lanes[q.lane].offer(q.start, next)
		unsure := oneIf(found.key != q.want) | oneIf(found.size() != q.end-q.start) | oneIf(found.splits() == 0)
		doubts[doubted] = *q
		doubted += oneIf(set != 0)&unsure | oneIf(set == 0)&oneIf(b.isCrowded(q.hash))
	}
	return doubted
}

// fetch hashes the queries and brings their buckets near.
func (s *lockstep) fetch(queries []query) {
	for len(queries) > 0 {
		if queries = queries[fetchShort(s.lanes, s.table, queries, &s.touched):]; len(queries) > 0 {
			key := s.key(&queries[0])
			h := hash(key, head(key))
			queries[0].hash, queries[0].want = h, uint64(h)
			queries = queries[1:]
		}
	}
}

// fetchShortPortably is fetch, as far as the first query that is longer than two words.
func fetchShortPortably(lanes *[laneCount]lane, t table, queries []query, touched *uint32) (done int) {
	for ; done < len(queries) && queries[done].end-queries[done].start <= 2*wordSize; done++ {
		q := &queries[done]
		text, size := &lanes[q.lane].text, uint64(q.end-q.start)
		first := binary.LittleEndian.Uint64(text[q.start&inLane:]) & lowBytes[min(size, wordSize)]
		last := binary.LittleEndian.Uint64(text[(q.end-wordSize)&inLane:])
		q.hash = mix(first, size+last&-uint64(oneIf(size > wordSize))) // As hash does, without its branch.
		q.want = wanted(int(size), first, q.hash)
	}
	for i := range queries[:done] {
		*touched += t[t.home(queries[i].hash)][0].idSize
	}
	return done
}

// touchTokens brings near what else the answers to queries are likely to read.
func (s *lockstep) touchTokens(queries []query) {
	m, touched := s.model, uint32(0)
	for i := range queries {
		q := &queries[i]
		home := m.table.home(q.hash)
		b := &m.table[home]
		set := b.matches(q.want)
		if set == 0 {
			touched += m.table[m.table.after(home)][0].idSize
			continue
		}
		found := b[bits.TrailingZeros(set)%len(b)]
		touched += uint32(m.text[found.start()&-uint32(oneIf(found.size() > wordSize))])
		if rank := int(found.rank()) & -oneIf(found.splits() == 0); rank < len(m.merges) {
			touched += m.merges[rank].split
		}
	}
	s.touched = touched
}
