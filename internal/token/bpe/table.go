package bpe

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"runtime"
	"slices"
)

const (
	wordSize  = 8
	allSplits = 0xfe
	mixFactor = 0x9e3779b97f4a7c15
	// crowded, in the idSize of slot i, tells that a token whose hash%4 is i was passed on to the next bucket.
	crowded = 1 << 31
)

// A table finds tokens by their bytes. A token is in the first bucket that had
// room, from the one that its hash names. Lookups cost little but their waits
// for memory, so most read one cache line, whether or not there is such a token.
type table []bucket

// A bucket's slots are taken in order.
type bucket [4]slot

type slot struct {
	key    uint64 // The bytes of a token that fits a word. For a longer one, its start in model.text, then its hash.
	idSize uint32 // id<<8 | min(size, 255), or 0 if the slot is free.
	rule   uint32 // rank<<8 | the set of splits that have that rank. With no set, the merges must be walked from there.
}

func (s slot) id() int32     { return int32(s.idSize &^ crowded >> 8) }
func (s slot) size() uint8   { return uint8(s.idSize) }
func (s slot) start() uint32 { return uint32(s.key >> 32) }
func (s slot) rank() uint32  { return s.rule >> 8 }
func (s slot) splits() uint8 { return uint8(s.rule) }

// mergeAt is mergeInto for a token that fits a word and has a set of splits.
func (s slot) mergeAt(split uint8) ranked {
	fits := s.rule >> (split % wordSize) & 1
	return ranked{s.rank() | (fits - 1), s.id()}
}

func (b *bucket) isCrowded(hash uint32) bool { return b[hash%4].idSize&crowded != 0 }

func (t table) home(hash uint32) uint32 { return uint32(uint64(hash) * uint64(len(t)) >> 32) }

func (t table) after(i uint32) uint32 {
	if int(i)+1 == len(t) {
		return 0
	}
	return i + 1
}

// index builds the table.
func (m *model) index() error {
	m.table = newTable[bucket](m, m.count*7/16+1) // Four slots in seven are used.
	var hashes [batchSize]uint32
	first := int32(0)
	for batch := range slices.Chunk(m.tokens, batchSize) {
		for i, t := range batch {
			key := m.text[t.start:t.end]
			hashes[i] = hash(key, head(key))
		}
		touched := uint32(0)
		for _, h := range hashes[:len(batch)] { // As in encodePieces, so that the waits for memory overlap.
			touched += m.table[m.table.home(h)][0].idSize
		}
		m.touched = touched
		for i, t := range batch {
			if t.foreign || t.start == t.end {
				continue
			}
			if err := m.insert(first+int32(i), hashes[i]); err != nil {
				return err
			}
		}
		first += batchSize
	}
	return nil
}

func (m *model) insert(id int32, hash uint32) error {
	key := m.bytes(id)
	s := slot{key: head(key), idSize: uint32(id)<<8 | uint32(min(len(key), 255)), rule: m.rule(id)}
	if len(key) > wordSize {
		s.key = uint64(m.tokens[id].start)<<32 | uint64(hash)
	}
	for i := m.table.home(hash); ; i = m.table.after(i) {
		b := &m.table[i]
		if b.matches(s.key) != 0 {
			if other := m.probe(key, hash); other.idSize != 0 {
				return fmt.Errorf("the token %q has two ids, %d and %d", key, other.id(), id)
			}
		}
		if b[3].idSize == 0 {
			b[oneIf(b[0].idSize != 0)+oneIf(b[1].idSize != 0)+oneIf(b[2].idSize != 0)] = s
			return nil
		}
		b[hash%4].idSize |= crowded
	}
}

func (m *model) updateRules() {
	rules := make([]uint32, len(m.tokens)) // In this order, merges are mostly read in theirs.
	for id := range rules {
		rules[id] = m.rule(int32(id))
	}
	for i := range m.table {
		for j := range m.table[i] {
			s := &m.table[i][j]
			s.rule = rules[s.id()] * uint32(oneIf(s.idSize != 0))
		}
	}
}

// wanted returns what to look for in the keys of slots.
func wanted(size int, head uint64, hash uint32) uint64 {
	if size > wordSize {
		return uint64(hash)
	}
	return head
}

// matches returns the set of the slots whose keys have the same low half as want.
func (b *bucket) matches(want uint64) (set uint) {
	if uint32(b[0].key^want) == 0 {
		set = 1
	}
	if uint32(b[1].key^want) == 0 {
		set |= 2
	}
	if uint32(b[2].key^want) == 0 {
		set |= 4
	}
	if uint32(b[3].key^want) == 0 {
		set |= 8
	}
	return set
}

// holds reports whether s is the slot of key.
func (m *model) holds(s slot, key []byte) bool {
	switch {
	case int(s.size()) != min(len(key), 255):
		return false
	case len(key) <= wordSize:
		return s.key == head(key)
	case len(key) < 255:
		return bytes.Equal(m.text[s.start():][:len(key)], key)
	}
	return bytes.Equal(m.bytes(s.id()), key)
}

// probe returns the slot of key, or an empty one.
func (m *model) probe(key []byte, hash uint32) slot {
	want := wanted(len(key), head(key), hash)
	for i := m.table.home(hash); ; i = m.table.after(i) {
		b := &m.table[i]
		for set := b.matches(want); set != 0; set &= set - 1 {
			if s := b[bits.TrailingZeros(set)%len(b)]; m.holds(s, key) {
				return s
			}
		}
		if !b.isCrowded(hash) {
			runtime.KeepAlive(m) // It owns the table.
			return slot{}
		}
	}
}

// find returns the slot of key, or an empty one.
func (m *model) find(key []byte) slot {
	if len(key) > m.longest {
		return slot{}
	}
	return m.probe(key, hash(key, head(key)))
}

// id returns the token whose bytes are key, or noToken.
func (m *model) id(key []byte) int32 {
	if s := m.find(key); s.idSize != 0 {
		return s.id()
	}
	return noToken
}

// The seeds are random so that no file can make its tokens collide. No result depends on them.
var (
	hashSeed     = maphash.MakeSeed()
	seedA, seedB = rand.Uint64(), rand.Uint64()
)

// mix hashes two words.
func mix(a, b uint64) uint32 {
	hi, lo := bits.Mul64(a^seedA, b^seedB)
	hi, lo = bits.Mul64(hi^lo, mixFactor) // Some seeds mix poorly on their own.
	return uint32(hi ^ lo)
}

// lowBytes[n] keeps the first n bytes of a little-endian word.
var lowBytes = [9]uint64{0, 1<<8 - 1, 1<<16 - 1, 1<<24 - 1, 1<<32 - 1, 1<<40 - 1, 1<<48 - 1, 1<<56 - 1, 1<<64 - 1}

// head returns the first eight bytes of key, padded with zeros.
func head(key []byte) uint64 {
	if cap(key) >= 8 {
		return binary.LittleEndian.Uint64(key[:8]) & lowBytes[min(len(key), 8)]
	}
	var word uint64
	for i, b := range key {
		word |= uint64(b) << (8 * i)
	}
	return word
}

// hash hashes key, whose head is first.
func hash(key []byte, first uint64) uint32 {
	rest := uint64(len(key))
	if len(key) > 16 {
		rest = maphash.Bytes(hashSeed, key[8:])
	} else if len(key) > 8 {
		rest += binary.LittleEndian.Uint64(key[len(key)-8:])
	}
	return mix(first, rest)
}
