package bpe

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/rollsift/rollsift/internal/token/bpe/bpetest"
)

// These tests hold each quick way of working to its plain twin.

func twinTexts() []string {
	return slices.Concat(bpetest.RandomText(7, 200, []string{"▁ab", "▁▁"}), bpetest.RandomASCII(7, 200))
}

func TestClassifyMatchesItsPortableTwin(t *testing.T) {
	for first := range 256 { // Every byte in every position.
		var block [blockSize]byte
		for i := range block {
			block[i] = byte(first + 37*i)
		}
		var got, want blockSets
		got.classify(&block)
		want.classifyPortably(&block)
		if got != want {
			t.Fatalf("%q:\n got %+v\nwant %+v", block, got, want)
		}
	}
}

func TestFillKeysMatchesItsPortableTwin(t *testing.T) {
	random, pieces := rand.New(rand.NewPCG(1, 2)), new([pieceBuckets]pieceBucket)
	for _, text := range twinTexts() {
		var ends []int
		for end := 3 + random.IntN(20); end <= len(text); end += 1 + random.IntN(20) {
			ends = append(ends, end)
		}
		got, want := make([]pieceKey, len(ends)), make([]pieceKey, len(ends))
		fillKeys(got, view(text), 2, ends, pieces)
		fillKeysPortably(want, view(text), 2, ends, pieces)
		if !slices.Equal(got, want) {
			t.Fatalf("%q cut at %v:\n got %v\nwant %v", text, ends, got, want)
		}
	}
}

var pairSplitter = must(Parse(sentencePiece(legacyForm))).splitters[0]

// checkBlocks compares scanning by blocks and by pieces, on text without its last bytes, which a block can still see.
func checkBlocks(t *testing.T, whole string, hidden int) {
	t.Helper()
	text := view(whole)[:max(0, len(whole)-hidden)]
	splitters := maps.Clone(scanners)
	splitters["byte pairs"] = pairSplitter
	for source, s := range splitters {
		for at := 0; at < len(text); {
			for _, end := range s.cut(make([]int, 0, batchSize), text, at) {
				if at = s.scan(text, at); at != end {
					t.Fatalf("%s cuts %q before %q at %d or %d", source, text, whole[len(text):], at, end)
				}
			}
		}
	}
}

func TestBlocksIgnoreWhatFollowsTheText(t *testing.T) {
	for i, text := range twinTexts() {
		for hidden := 40 + i%8; hidden < 80; hidden += 8 {
			checkBlocks(t, text, hidden)
		}
	}
}

// checkLockstep merges ever longer starts of text side by side, and each on its own.
func checkLockstep(t *testing.T, tokenizer *Tokenizer, text string) {
	t.Helper()
	together, alone := newLockstep(tokenizer.model), merger{model: tokenizer.model}
	for size := 1; size <= min(len(text), laneSize-1); size++ {
		together.add(view(text[:size]))
	}
	together.run()
	for i := range together.used {
		piece := view(text[:i+1])
		if got, want := together.appendTokens(nil, i), alone.merge(nil, piece); !slices.Equal(got, want) {
			t.Fatalf("%q merges to %v or %v", piece, got, want)
		}
	}
}

func TestLockstepMatchesTheHeap(t *testing.T) {
	texts := append(twinTexts(), strings.Repeat(" ", 70), strings.Repeat("-", 70), " internationalization internationalisation")
	for _, tokenizer := range []*Tokenizer{tiny(), must(Parse(sentencePiece(legacyForm))), must(OpenAI("o200k_base"))} {
		for _, text := range texts {
			checkLockstep(t, tokenizer, text)
		}
	}
}

func TestCachedPiecesOutliveAFullSpill(t *testing.T) {
	tokenizer, random := tiny(), rand.New(rand.NewPCG(3, 4))
	words := make([]string, 10_000)
	for i := range words {
		words[i] = " "
		for range 1 + random.IntN(90) {
			words[i] += string("thers"[random.IntN(5)])
		}
	}
	encoder, alone := tokenizer.NewEncoder(), merger{model: tokenizer.model}
	for round := range 100 {
		var text strings.Builder
		var want []int32
		for range 200 {
			word := words[random.IntN(1+random.IntN(len(words)))]
			for range 1 + random.IntN(2) { // The second finds the first still waiting.
				text.WriteString(word)
				want = alone.merge(want, view(word))
			}
		}
		expect(t, fmt.Sprint("round ", round), must(encoder.Encode(nil, text.String())), want)
	}
	if encoder.spill.round == 0 {
		t.Error("the spill never filled")
	}
}

func TestListBitsMatchesItsPortableTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for size := range blockSize {
		var set uint64
		for _, bit := range random.Perm(blockSize)[:size] {
			set |= 1 << bit
		}
		var got, want [blockSize]int
		expect(t, fmt.Sprintf("%b", set), got[:listBits(&got, 1000, set)], want[:listBitsPortably(&want, 1000, set)])
	}
}

func TestByteSetMatchesItsPortableTwin(t *testing.T) {
	for b := range 256 {
		var set byteSet
		set.add('<')
		set.add(byte(b))
		for size := range 100 {
			text := append([]byte(strings.Repeat("m", size)), byte(b))
			text = append(text, "and a tail that may fill a vector"[:size%34]...)
			if got, want := set.index(text), set.indexPortably(text); got != want || got < 0 || got > size {
				t.Fatalf("%#x in %q: at %d or %d", b, text, got, want)
			}
		}
	}
}

func TestCopyKnownMatchesItsPortableTwin(t *testing.T) {
	e := tiny().NewEncoder()
	for _, text := range twinTexts() {
		must(e.Encode(nil, text[:len(text)/2]))
		ends := e.t.splitters[0].cut(make([]int, 0, batchSize), view(text), 0)
		keys := make([]pieceKey, len(ends))
		fillKeys(keys, view(text), 0, ends, e.pieces)
		for i := range keys {
			got, want := make([]int32, 4*len(keys)), make([]int32, 4*len(keys))
			written, known := copyKnown(got, keys[i:], e.pieces)
			wantWritten, wantKnown := copyKnownPortably(want, keys[i:], e.pieces)
			if known != wantKnown || !slices.Equal(got[:written], want[:wantWritten]) {
				t.Fatalf("%q from piece %d: %d give %v, or %d give %v", text, i, known, got[:written], wantKnown, want[:wantWritten])
			}
		}
	}
}

func TestRoundsMatchTheirPortableTwins(t *testing.T) {
	m := must(OpenAI("o200k_base")).model
	for _, text := range append(twinTexts(), strings.Repeat(" ", 200), "\x00\x00\x00a\x00 internationalization") {
		s := newLockstep(m)
		var active []uint8
		for at := 0; at < len(text) && s.used < stepSize; at += 7 {
			active = append(active, uint8(s.used))
			s.add(view(text[at:min(len(text), at+s.used*8+7)]))
			s.start(active[s.used-1])
		}
		lanes := func() []lane { return s.lanes[:stepSize] }
		twin := new([laneCount]lane)
		for len(active) > 0 {
			var got, want [2 * stepSize]query
			twinActive := slices.Clone(active)
			copy(twin[:], lanes())
			left, asked := stepLanes(s.lanes, active, &got)
			twinLeft, twinAsked := stepLanesPortably(twin, twinActive, &want)
			if active, s.queries = active[:left], got[:asked]; !slices.Equal(active, twinActive[:twinLeft]) ||
				!slices.Equal(s.queries, want[:twinAsked]) || !slices.Equal(lanes(), twin[:stepSize]) {
				t.Fatalf("%q: the steps differ", text)
			}
			if asked > 0 && (fetchShort(s.lanes, m.table, s.queries, &s.touched) != fetchShortPortably(twin, m.table, want[:asked], &s.touched) ||
				!slices.Equal(s.queries, want[:asked])) {
				t.Fatalf("%q: fetched %v or %v", text, s.queries, want[:asked])
			}
			s.fetch(s.queries)
			var doubts, twinDoubts [2 * stepSize]query
			doubted := rateShort(s.lanes, m.table, s.queries, doubts[:])
			if !slices.Equal(doubts[:doubted], twinDoubts[:rateShortPortably(twin, m.table, s.queries, twinDoubts[:])]) ||
				!slices.Equal(lanes(), twin[:stepSize]) {
				t.Fatalf("%q: the ratings differ", text)
			}
			s.rate()
		}
	}
}

// Random lists have what trained ones seldom do: tokens that cannot be reached,
// merges that outrank their parts, and a token's merges far apart.
func TestMergingFollowsAnyList(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for range 60 {
		tokens, ids := []string{"a", "b"}, map[string]int32{"a": 0, "b": 1}
		var merges [][2]string
		for len(tokens) < 50 {
			token := tokens[random.IntN(len(tokens))] + tokens[random.IntN(1+len(tokens)/3)]
			if _, known := ids[token]; !known {
				ids[token], tokens = int32(len(tokens)), append(tokens, token)
			}
			for split := range token {
				if slices.Contains(tokens, token[:split]) && slices.Contains(tokens, token[split:]) && random.IntN(3) > 0 {
					place := len(merges) - oneIf(random.IntN(9) == 0)*random.IntN(1+len(merges))
					merges = slices.Insert(merges, place, [2]string{token[:split], token[split:]})
				}
			}
		}
		ranks := map[[2]string]int{}
		for rank, pair := range merges {
			ranks[pair] = rank
		}
		encoder := must(Parse(fmt.Appendf(nil, `{"pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false},
			"model": {"vocab": %s, "merges": %s}}`, must(json.Marshal(ids)), must(json.MarshalIndent(merges, "", " "))))).NewEncoder()
		for range 100 {
			var text string
			for range 1 + random.IntN(12) {
				text += tokens[random.IntN(len(tokens))]
			}
			var want []int32
			for _, part := range mergePlainly(strings.Split(text, ""), ranks) {
				want = append(want, ids[part])
			}
			if got := must(encoder.Encode(nil, text)); !slices.Equal(got, want) {
				t.Fatalf("%q merges to %v, not %v, by %v", text, got, want, merges)
			}
		}
	}
}

func mergePlainly(parts []string, ranks map[[2]string]int) []string {
	for {
		at, best := -1, math.MaxInt
		for i := range len(parts) - 1 {
			if rank, ok := ranks[[2]string(parts[i:])]; ok && rank < best {
				at, best = i, rank
			}
		}
		if at < 0 {
			return parts
		}
		parts = slices.Replace(parts, at, at+2, parts[at]+parts[at+1])
	}
}

func TestPlainSpacesMatchWordMarks(t *testing.T) {
	const gemmaForm = `"normalizer": {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
		"pre_tokenizer": {"type": "Split", "pattern": {"String": " "}, "behavior": "MergedWithPrevious"}`
	const flagged = `"added_tokens": [{"content": "▁▁"}, {"content": "a b"}, {"content": "b ", "normalized": true, "lstrip": true}]`
	texts := append(twinTexts(), "ab ▁ab▁ ▁▁  b  b a b", "▁", " ", "\xe2\x96 \x81▁\x81")
	for _, form := range []string{gemmaForm, legacyForm, metaspaceForm("first"), strings.Replace(metaspaceForm("always"), "false", "true", 1)} {
		file := sentencePiece(form)
		spaced := bytes.Replace(file, []byte(`"a": 257`), []byte(`"a": 257, " ": 262, "a b": 263`), 1)
		for _, data := range [][]byte{file, spaced, with(spaced, flagged)} {
			plain := must(Parse(data))
			// The twin gets its steps only after its vocabulary is read.
			s := must(readSpec(with(data, `"normalizer": null, "pre_tokenizer": null`)))
			original := must(readSpec(data))
			s.normalizers, s.preTokenizers = original.normalizers, original.preTokenizers
			marked := must(s.build())
			if !plain.model.plainSpaces || marked.model.plainSpaces {
				t.Fatalf("%s: both are stored alike", form)
			}
			a, b := plain.NewEncoder(), marked.NewEncoder()
			for _, text := range texts {
				got, gotSpans, _ := a.EncodeOffsets(text)
				want, wantSpans, _ := b.EncodeOffsets(text)
				if !slices.Equal(got, want) || !slices.Equal(gotSpans, wantSpans) || plain.Decode(got) != marked.Decode(want) {
					t.Fatalf("%s: %q gives %v at %v, or %v at %v", form, text, got, gotSpans, want, wantSpans)
				}
			}
		}
	}
}
