package bpe

import (
	"encoding/binary"
	"slices"
	"unicode/utf8"
)

// A part is a token of a piece that is being merged.
type part struct {
	start int32
	id    int32  // noToken for a character that falls back to bytes.
	next  ranked // The merge with the next part.
}

// A merger turns one piece of any size into tokens. Most pieces go to a lockstep instead.
type merger struct {
	*model
	kept  []byte
	parts []part // With one more that marks the end.
	links []link
	queue minHeap
}

type link struct{ previous, next int32 }

// merge appends the tokens of piece to dst.
func (m *merger) merge(dst []int32, piece []byte) []int32 {
	if m.ignoreMerges {
		if id := m.id(piece); id != noToken {
			return append(dst, id)
		}
	}
	if m.dropsBytesOf(piece) {
		m.kept = slices.DeleteFunc(append(m.kept[:0], piece...), func(b byte) bool { return m.byteIDs[b] == noToken })
		piece = m.kept
	}
	parts := m.mergeByHeap(piece, m.startingParts(piece))
	for i, p := range parts[:len(parts)-1] {
		dst = m.appendPart(dst, p.id, piece[p.start:parts[i+1].start])
	}
	return dst
}

// dropsBytesOf reports whether piece has bytes that are left out before it is merged.
func (m *model) dropsBytesOf(piece []byte) bool {
	return m.dropsSome && m.byteLevel && slices.ContainsFunc(piece, func(b byte) bool { return m.byteIDs[b] == noToken })
}

// appendPart appends the token of a part, or with none the fallback bytes of its text.
func (m *model) appendPart(dst []int32, id int32, text []byte) []int32 {
	if id != noToken {
		return append(dst, id)
	}
	for _, b := range text {
		if id := m.byteIDs[b]; id != noToken {
			dst = append(dst, id)
		}
	}
	return dst
}

func (m *merger) startingParts(piece []byte) []part {
	parts := slices.Grow(m.parts[:0], len(piece)+1)
	for i := 0; i < len(piece); {
		id, size := m.byteIDs[piece[i]], 1
		if !m.byteLevel && piece[i] >= utf8.RuneSelf {
			_, size = utf8.DecodeRune(piece[i:])
			id = m.id(piece[i : i+size])
		}
		parts = append(parts, part{start: int32(i), id: id, next: noMerge})
		i += size
	}
	parts = append(parts, part{start: int32(len(piece)), next: noMerge})
	for i := 0; i+2 < len(parts); i++ {
		if p := &parts[i]; parts[i+2].start == p.start+2 {
			p.next = m.twoBytes[binary.BigEndian.Uint16(piece[p.start:])]
		} else {
			m.rate(piece, p, parts[i+1].start, parts[i+2].start)
		}
	}
	m.parts = parts
	return parts
}

// rate looks up the merge of p with the part from middle to end.
func (m *merger) rate(piece []byte, p *part, middle, end int32) {
	p.next = m.mergeInto(m.find(piece[p.start:end]), int(middle-p.start))
}

func (m *merger) mergeByHeap(piece []byte, parts []part) []part {
	last := int32(len(parts) - 1)
	links, queue := slices.Grow(m.links[:0], len(parts)), m.queue[:0]
	offer := func(i int32) {
		if parts[i].next.rank != noRank {
			queue.push(uint64(parts[i].next.rank)<<32 | uint64(i))
		}
	}
	rerate := func(i int32) {
		parts[i].next.rank = noRank
		if next := links[i].next; next != last {
			m.rate(piece, &parts[i], parts[next].start, parts[links[next].next].start)
			offer(i)
		}
	}
	for i := range last + 1 {
		links = append(links, link{i - 1, i + 1})
		offer(i)
	}
	for len(queue) > 0 {
		best := queue.pop()
		i := int32(uint32(best))
		if parts[i].next.rank != uint32(best>>32) {
			continue // A neighbour was merged since this pair was offered.
		}
		gone := links[i].next
		parts[i].id, parts[gone].next.rank = parts[i].next.id, noRank
		links[i].next = links[gone].next
		links[links[i].next].previous = i
		rerate(i)
		if i > 0 {
			rerate(links[i].previous)
		}
	}
	m.links, m.queue = links, queue
	left := parts[:0]
	for i := int32(0); i <= last; i = links[i].next {
		left = append(left, parts[i])
	}
	return left
}

// A minHeap is container/heap without its allocation for each value.
type minHeap []uint64

func (h *minHeap) push(value uint64) {
	*h = append(*h, value)
	h.raise(len(*h)-1, value)
}

func (h minHeap) raise(i int, value uint64) {
	for ; i > 0 && h[(i-1)/2] > value; i = (i - 1) / 2 {
		h[i] = h[(i-1)/2]
	}
	h[i] = value
}

func (h *minHeap) pop() uint64 {
	values, n := *h, len(*h)-1
	top, i := values[0], 0
	for child := 1; child < n; child = 2*i + 1 {
		if values[child+1] < values[child] {
			child++
		}
		values[i], i = values[child], child
	}
	values.raise(i, values[n])
	*h = values[:n]
	return top
}
