//go:build !amd64 || purego

package bpe

func (s *blockSets) classify(block *[blockSize]byte) { s.classifyPortably(block) }

func fillKeys(keys []pieceKey, text []byte, at int, ends []int, pieces *[pieceBuckets]pieceBucket) {
	fillKeysPortably(keys, text, at, ends, pieces)
}

func listBits(list *[blockSize]int, base int, set uint64) int {
	return listBitsPortably(list, base, set)
}

func copyKnown(room []int32, keys []pieceKey, pieces *[pieceBuckets]pieceBucket) (written, known int) {
	return copyKnownPortably(room, keys, pieces)
}

func stepLanes(lanes *[laneCount]lane, active []uint8, queries *[2 * stepSize]query) (left, asked int) {
	return stepLanesPortably(lanes, active, queries)
}

func fetchShort(lanes *[laneCount]lane, t table, queries []query, touched *uint32) int {
	return fetchShortPortably(lanes, t, queries, touched)
}

func rateShort(lanes *[laneCount]lane, t table, queries, doubts []query) int {
	return rateShortPortably(lanes, t, queries, doubts)
}

func (s *byteSet) index(text []byte) int { return s.indexPortably(text) }
