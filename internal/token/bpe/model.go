package bpe

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"
)

const (
	noToken = -1
	noRank  = math.MaxUint32

	// Ids and ranks share a word with a byte in the table.
	maxTokens = 1 << 22
	maxMerges = 1 << 23
)

// A model is a vocabulary and its merges. Merges are filed under the token
// that they make, so that one table, keyed by bytes, answers every question.
type model struct {
	byteLevel    bool // Pieces start as bytes, not as characters.
	ignoreMerges bool // A piece that is a token is taken whole.
	plainSpaces  bool // Each wordMark is stored as a space. See spaces.go.

	text     []byte  // The bytes of all tokens.
	tokens   []token // By id.
	merges   []merge // By rank, from 1. With none, any two tokens merge, ranked by the id that they make.
	table    table
	twoBytes *[1 << 16]ranked // The merge of each two bytes.
	longest  int
	touched  uint32 // Keeps the compiler from removing loads that only warm the cache.

	foreign   map[string]int32 // Tokens that no text can be spelled as.
	count     int              // Entries in the vocabulary.
	byteIDs   [256]int32       // The token of each byte, or its fallback.
	dropsSome bool             // Some bytes have no token, and are left out.
	joined    *bytePairs       // For vocabularies of characters.
}

type token struct {
	start, end uint32 // In model.text.
	lastMerge  uint32 // The last rank that makes this token, or 0.
	foreign    bool
}

type merge struct {
	split    uint32 // The size of the left part.
	previous uint32 // An earlier rank that makes the same token, or 0.
}

// ranked is a merge and the token that it makes.
type ranked struct {
	rank uint32
	id   int32
}

var noMerge = ranked{noRank, noToken}

func (m *model) bytes(id int32) []byte {
	t := m.tokens[id]
	return m.text[t.start:t.end]
}

// define makes the end of m.text, from start, the token id.
func (m *model) define(id, start int, foreign bool) error {
	if id >= maxTokens {
		return fmt.Errorf("id %d is past the limit of %d tokens", id, maxTokens)
	}
	if id >= len(m.tokens) {
		m.tokens = append(m.tokens, make([]token, id+1-len(m.tokens))...)
	}
	if t := m.tokens[id]; t.end > t.start {
		return fmt.Errorf("two tokens have the id %d", id)
	}
	m.tokens[id] = token{start: uint32(start), end: uint32(len(m.text)), foreign: foreign}
	m.longest = max(m.longest, len(m.text)-start)
	m.count++
	if foreign {
		if m.foreign == nil {
			m.foreign = map[string]int32{}
		}
		m.foreign[string(m.text[start:])] = int32(id)
	}
	return nil
}

// rule returns the slot.rule of a token.
//
// While no merge crosses the ends of some bytes, they merge as they would alone.
// So they always come down to the same two parts, and only one of a token's merges
// is ever asked for. If their ranks are neighbours, any will do for them all.
func (m *model) rule(id int32) uint32 {
	t, splits := m.tokens[id], uint32(0)
	short := t.end-t.start <= wordSize
	if m.merges == nil {
		return uint32(id)<<8 | allSplits*uint32(oneIf(short))
	}
	for rank := t.lastMerge; rank != 0 && short; rank-- {
		splits |= 1 << m.merges[rank].split
		if previous := m.merges[rank].previous; previous == 0 {
			return t.lastMerge<<8 | splits
		} else if previous != rank-1 {
			break
		}
	}
	return t.lastMerge << 8
}

// mergeInto returns the merge that makes the token of s from its first split bytes and the rest.
func (m *model) mergeInto(s slot, split int) ranked {
	if s.splits() != 0 {
		return s.mergeAt(uint8(split))
	}
	if m.merges == nil && s.idSize != 0 {
		return ranked{s.rank(), s.id()}
	}
	for rank := s.rank(); rank != 0; rank = m.merges[rank].previous {
		if int(m.merges[rank].split) == split {
			return ranked{rank, s.id()}
		}
	}
	return noMerge
}

// indexBytes finds the token of each byte and the merge of each two. It returns
// a byte that valid text can hold and that the model cannot spell, or -1.
func (m *model) indexBytes() (missing int) {
	m.twoBytes = (*[1 << 16]ranked)(slices.Repeat([]ranked{noMerge}, 1<<16))
	for _, t := range m.tokens {
		if key := m.text[t.start:t.end]; len(key) == 2 {
			m.twoBytes[binary.BigEndian.Uint16(key)] = m.mergeInto(m.find(key), 1)
		}
	}
	missing = -1
	for b := range 256 {
		id := int32(noToken)
		if m.byteLevel || b < utf8.RuneSelf {
			id = m.id([]byte{byte(b)})
		}
		if id == noToken && !m.byteLevel {
			id = m.id(fmt.Appendf(nil, "<0x%02X>", b))
		}
		m.byteIDs[b] = id
		if id == noToken {
			m.dropsSome = true
			if b != 0xc0 && b != 0xc1 && b < 0xf5 {
				missing = b
			}
		}
	}
	return missing
}

// fallbackByte reads a token of the form <0x0A>.
func fallbackByte(token []byte) (byte, bool) {
	if len(token) != 6 || string(token[:3]) != "<0x" || token[5] != '>' {
		return 0, false
	}
	b, err := strconv.ParseUint(string(token[3:5]), 16, 8)
	return byte(b), err == nil
}

// bytePairs records which bytes stand side by side in some merged token.
// SentencePiece models merge a whole text at once, but no merge can cross any
// other pair, so cutting there gives the same ids from pieces that recur.
// It holds 1 for a cut, with the second byte in the high half of the index.
type bytePairs [1 << 16]uint8

func (m *model) indexPairs() {
	m.joined = new(bytePairs)
	for i := range m.joined {
		m.joined[i] = uint8(oneIf(utf8.RuneStart(byte(i >> 8))))
	}
	for _, t := range m.tokens {
		for i := t.start + 1; t.lastMerge != 0 && i < t.end; i++ {
			m.joined[binary.LittleEndian.Uint16(m.text[i-1:])] = 0
		}
	}
}

func (p *bytePairs) scan(text []byte, i int) int {
	for i++; i < len(text); i++ {
		if p[binary.LittleEndian.Uint16(text[i-1:])] != 0 {
			break
		}
	}
	return i
}

func (p *bytePairs) block(block *[blockSize]byte) (starts uint64) {
	cut := func(b *[8]byte, i int) uint64 { return uint64(p[binary.LittleEndian.Uint16(b[i:])]) }
	for i := blockSize - 8; i >= 0; i -= 7 {
		b := (*[8]byte)(block[i:])
		seven := (((((cut(b, 6)*2+cut(b, 5))*2+cut(b, 4))*2+cut(b, 3))*2+cut(b, 2))*2+cut(b, 1))*2 + cut(b, 0)
		starts = starts<<7 | seven
	}
	return starts << 1
}
