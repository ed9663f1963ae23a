package bpe

import (
	"bytes"
	"iter"
	"math/bits"
	"unicode/utf8"
)

// A splitter cuts text into pieces that are merged apart: with a scanner if it
// has one, else around the matches of find.
type splitter struct {
	scan     scanner
	block    blockScanner // Optional.
	anyBytes bool         // The block scanner is not only for ASCII.
	total    bool         // The pattern leaves no text between its matches.

	find     func(e *Encoder, dst []Span, text []byte) []Span
	behavior string
	invert   bool
}

// cut appends the ends of the pieces from at on, as many as fit in ends without growing it.
func (s *splitter) cut(ends []int, text []byte, at int) []int {
	for at < len(text) && len(ends)+blockSize <= cap(ends) {
		var starts uint64
		if s.block != nil && at+blockSize <= cap(text) && at+1 < len(text) && (s.anyBytes || text[at]|text[at+1] < utf8.RuneSelf) {
			starts = s.block((*[blockSize]byte)(text[at : at+blockSize]))
		}
		last := len(text)-at < blockSize // Another block would find no more than this one.
		if last {
			starts &= upToLastVisible(text[at:])
		}
		if starts != 0 {
			ends = ends[:len(ends)+listBits((*[blockSize]int)(ends[len(ends):cap(ends)]), at, starts)]
			at += bits.Len64(starts) - 1
		}
		if starts == 0 || last {
			at = s.scan(text, at)
			ends = append(ends, at)
		}
	}
	return ends
}

// listBitsPortably writes the positions of the bits of set, counted from base, and returns how many there are.
func listBitsPortably(list *[blockSize]int, base int, set uint64) (count int) {
	for ; set != 0; set &= set - 1 {
		list[count%blockSize] = base + bits.TrailingZeros64(set)
		count++
	}
	return count
}

// upToLastVisible returns the positions in the tail of a text whose cuts cannot depend on what lies past its end.
func upToLastVisible(tail []byte) uint64 {
	size := len(tail)
	for size > 0 && tail[size-1] <= ' ' {
		size--
	}
	return 1<<size - 1
}

// scanWhole is the scanner that does not cut.
func scanWhole(text []byte, _ int) int { return len(text) }

func findLiteral(literal string) func(*Encoder, []Span, []byte) []Span {
	return func(_ *Encoder, dst []Span, text []byte) []Span {
		for at := 0; ; {
			i := bytes.Index(text[at:], view(literal))
			if i < 0 {
				return dst
			}
			at += i + len(literal)
			dst = append(dst, Span{at - len(literal), at})
		}
	}
}

// behaviors tells, for each way to split, whether there is a cut between two
// neighbours, given which of them are matches.
var behaviors = map[string]func(left, right bool) bool{
	"Isolated":           func(_, _ bool) bool { return true },
	"Contiguous":         func(left, right bool) bool { return left != right },
	"MergedWithPrevious": func(left, right bool) bool { return left || !right },
	"MergedWithNext":     func(left, right bool) bool { return !left || right },
}

// pieces yields the pieces of a text of the given size and matches.
func (s *splitter) pieces(matches []Span, size int) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		cuts := behaviors[s.behavior]
		var piece Span
		left := false
		for len(matches) > 0 || piece.End < size {
			end, isMatch := size, false
			if len(matches) > 0 {
				if end = matches[0].Start; end == piece.End {
					end, isMatch, matches = matches[0].End, true, matches[1:]
				}
			}
			right := isMatch != s.invert
			if piece.Start < piece.End && cuts(left, right) {
				if !yield(piece) {
					return
				}
				piece.Start = piece.End
			}
			piece.End, left = end, right
		}
		if piece.Start < piece.End {
			yield(piece)
		}
	}
}
