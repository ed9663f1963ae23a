//go:build !purego

package bpe

import (
	"bytes"

	"golang.org/x/sys/cpu"
)

// byteRanges holds the ranges that classifyAVX2 tests, in its order. Adding the
// first vector moves a range to the lowest signed bytes, below the second.
//
//nolint:unused // Only the assembly reads it.
var byteRanges = func() (vectors [10][2][32]byte) {
	for i, r := range []string{"az", "AZ", "09", "!~", "  ", "\t\t", "\n\n", "\r\r", "''", "//"} {
		for j, b := range []byte{0x80 - r[0], 0x81 + r[1] - r[0]} {
			vectors[i][j] = [32]byte(bytes.Repeat([]byte{b}, 32))
		}
	}
	return vectors
}()

var hasVectors = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 && cpu.X86.HasPOPCNT

func (s *blockSets) classify(block *[blockSize]byte) {
	if hasVectors {
		classifyAVX2(s, block)
	} else {
		s.classifyPortably(block)
	}
}

//go:noescape
func classifyAVX2(s *blockSets, block *[blockSize]byte)

func fillKeys(keys []pieceKey, text []byte, at int, ends []int, pieces *[pieceBuckets]pieceBucket) {
	roomy := len(keys)
	for roomy > 0 && ends[roomy-1]+16 > len(text) {
		roomy--
	}
	if roomy > 0 {
		fillKeysPrefetching(&keys[0], &text[0], at, ends[:roomy], pieces)
		at = ends[roomy-1]
	}
	fillKeysPortably(keys[roomy:], text, at, ends[roomy:], pieces)
}

// fillKeysPrefetching reads 16 bytes from the start of each piece. There must be at least one.
//
//go:noescape
func fillKeysPrefetching(keys *pieceKey, text *byte, at int, ends []int, pieces *[pieceBuckets]pieceBucket)

func listBits(list *[blockSize]int, base int, set uint64) int {
	if hasVectors {
		return listBitsBMI(list, base, set)
	}
	return listBitsPortably(list, base, set)
}

// listBitsBMI writes past the count that it returns. The set must not be full.
//
//go:noescape
func listBitsBMI(list *[blockSize]int, base int, set uint64) int

// copyKnown is copyKnownPortably, but there must be a key.
//
//go:noescape
func copyKnown(room []int32, keys []pieceKey, pieces *[pieceBuckets]pieceBucket) (written, known int)

func stepLanes(lanes *[laneCount]lane, active []uint8, queries *[2 * stepSize]query) (left, asked int) {
	if hasVectors {
		return stepLanesAVX2(lanes, active, queries)
	}
	return stepLanesPortably(lanes, active, queries)
}

// stepLanesAVX2 needs an active lane.
//
//go:noescape
func stepLanesAVX2(lanes *[laneCount]lane, active []uint8, queries *[2 * stepSize]query) (left, asked int)

// fetchShort is fetchShortPortably, but there must be a query.
//
//go:noescape
func fetchShort(lanes *[laneCount]lane, t table, queries []query, touched *uint32) (done int)

//go:noescape
func rateShort(lanes *[laneCount]lane, t table, queries, doubts []query) (doubted int)

func (s *byteSet) index(text []byte) int {
	skipped := 0
	if hasVectors {
		skipped = skipOthersAVX2(s, text)
	}
	if i := s.indexPortably(text[skipped:]); i >= 0 {
		return skipped + i
	}
	return -1
}

// skipOthersAVX2 counts the bytes before the first that is in the set, or before the last few.
//
//go:noescape
func skipOthersAVX2(s *byteSet, text []byte) int
