package bpe

import (
	"bytes"
	"hash/maphash"
)

// A memo remembers the tokens of texts, within a budget of bytes. When that is
// spent, it forgets those that were not used since the last time it was spent.
// Most texts never recur, so it keeps only those that have.
type memo struct {
	budget   int
	new, old generation
	seen     [1 << 13]uint32 // Hashes of texts that were not kept.
}

type generation struct {
	entries map[uint64]memoEntry
	text    []byte
	ids     []int32
}

type memoEntry struct{ textStart, textEnd, idsStart, idsEnd int32 }

// recall appends the tokens of text to dst if they are known, and else tells whether they are worth keeping.
func (m *memo) recall(dst []int32, text []byte) (_ []int32, known, recurs bool) {
	if len(text) > m.budget/2 {
		return dst, false, false
	}
	hash := maphash.Bytes(hashSeed, text)
	if ids, ok := m.new.get(hash, text); ok {
		return append(dst, ids...), true, true
	}
	if ids, ok := m.old.get(hash, text); ok {
		dst = append(dst, ids...)
		m.keep(text, dst[len(dst)-len(ids):])
		return dst, true, true
	}
	seen := &m.seen[hash%uint64(len(m.seen))]
	recurs, *seen = *seen == uint32(hash>>32), uint32(hash>>32)
	return dst, false, recurs
}

func (m *memo) keep(text []byte, ids []int32) {
	if len(m.new.text)+len(text) > m.budget {
		m.new, m.old = m.old, m.new
		m.new.clear()
	}
	m.new.put(maphash.Bytes(hashSeed, text), text, ids)
}

func (g *generation) get(hash uint64, text []byte) ([]int32, bool) {
	e, ok := g.entries[hash]
	return g.ids[e.idsStart:e.idsEnd], ok && bytes.Equal(g.text[e.textStart:e.textEnd], text)
}

func (g *generation) put(hash uint64, text []byte, ids []int32) {
	if g.entries == nil {
		g.entries = map[uint64]memoEntry{}
	}
	g.entries[hash] = memoEntry{int32(len(g.text)), int32(len(g.text) + len(text)), int32(len(g.ids)), int32(len(g.ids) + len(ids))}
	g.text, g.ids = append(g.text, text...), append(g.ids, ids...)
}

func (g *generation) clear() {
	clear(g.entries)
	g.text, g.ids = g.text[:0], g.ids[:0]
}
