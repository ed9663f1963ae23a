package bpe

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rollsift/rollsift/internal/token/bpe/bpetest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// Ids of bpetest's tokenizer, beyond the bytes.
const (
	twoNewlines, spaceT, he, spaceThe, er, user, ss, assistant = 256, 257, 258, 259, 260, 262, 263, 270
	imStart, imEnd, think                                      = 272, 273, 274
)

var tiny = sync.OnceValue(func() *Tokenizer { return must(Parse(bpetest.TokenizerJSON())) })

// with returns file with some of its keys replaced.
func with(file []byte, changes string) []byte {
	var keys map[string]json.RawMessage
	must(0, json.Unmarshal(file, &keys))
	must(0, json.Unmarshal([]byte("{"+changes+"}"), &keys))
	return must(json.Marshal(keys))
}

const (
	legacyForm = `"pre_tokenizer": null, "normalizer": {"type": "Sequence", "normalizers": [
		{"type": "Prepend", "prepend": "▁"}, {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}]}`
	spMark, spA, spB, spAB, spMarkAB, spMarks, spBOS = 256, 257, 258, 259, 260, 261, 262
)

// sentencePiece returns a file in which each fallback byte's id is its value.
func sentencePiece(components string) []byte {
	var vocab strings.Builder
	for b := range 256 {
		fmt.Fprintf(&vocab, `"<0x%02X>": %d, `, b, b)
	}
	return []byte(`{"added_tokens": [{"content": "<s>", "special": true}], ` + components + `, "model": {"byte_fallback": true,
		"unk_token": "<unk>", "vocab": {` + vocab.String() + `"\u2581": 256, "a": 257, "b": 258, "ab": 259, "▁ab": 260, "▁▁": 261},
		"merges": ["a b", "▁ ab", "▁ ▁"]}}`)
}

func metaspaceForm(scheme string) string {
	return `"pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "split": false, "prepend_scheme": "` + scheme + `"}`
}

func encode(t *Tokenizer, text string) []int32 { return must(t.NewEncoder().Encode(nil, text)) }

func TestByteLevel(t *testing.T) {
	for text, want := range map[string][]int32{
		"":                           nil,
		"<|im_start|>user\n the":     {imStart, user, '\n', spaceThe},
		"assistant<think>\n\n":       {assistant, think, twoNewlines},
		"  the":                      {' ', spaceThe},
		"her":                        {he, 'r'}, // "he" ranks before "er".
		"sss":                        {ss, 's'}, // The leftmost of equal pairs.
		"s't":                        {'s', '\'', 't'},
		"e\u0301":                    {0xc3, 0xa9},
		"<|im_end":                   {'<', '|', 'i', 'm', '_', 'e', 'n', 'd'},
		"\xff t\xc3":                 {0xff, spaceT, 0xc3},
		strings.Repeat("s", 301):     append(slices.Repeat([]int32{ss}, 150), 's'),
		strings.Repeat("erher", 100): slices.Repeat([]int32{er, he, 'r'}, 100),
	} {
		expect(t, text, encode(tiny(), text), want)
	}
}

func TestSentencePiece(t *testing.T) {
	for components, want := range map[string][]int32{
		legacyForm:              {spMarkAB, spBOS, spMark, spMarkAB, spBOS, spMark, spB, 0xc3, 0xa9, spMarks, spA},
		metaspaceForm("always"): {spMarkAB, spBOS, spMarkAB, spBOS, spMark, spB, 0xc3, 0xa9, spMarks, spA},
		metaspaceForm("first"):  {spMarkAB, spBOS, spMarkAB, spBOS, spB, 0xc3, 0xa9, spMarks, spA},
		metaspaceForm("never"):  {spAB, spBOS, spMarkAB, spBOS, spB, 0xc3, 0xa9, spMarks, spA},
	} {
		expect(t, components, encode(must(Parse(sentencePiece(components))), "ab<s> ab<s>bé  a"), want)
	}
}

func TestAWordMarkWithNoTokenFallsBack(t *testing.T) {
	file := strings.NewReplacer(`"\u2581": 256`, `"c": 256`, `, "▁ ab", "▁ ▁"`, "").Replace(string(sentencePiece(metaspaceForm("never"))))
	expect(t, "ids", encode(must(Parse([]byte(file))), "a b"), []int32{spA, 0xe2, 0x96, 0x81, spB})
}

func TestMergesFollowTheirList(t *testing.T) {
	const model = `{"pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false}, "model": {"ignore_merges": %t,
		"merges": [["b", "c"], ["a", "b"], ["ab", "c"]], "vocab": {"abc": 5, "a": 0, "b": 1, "c": 2, "ab": 4, "bc": 3}}}`
	// "bc" merges first, and no merge joins "a" to it. "x" has no token.
	expect(t, "merged", encode(must(Parse(fmt.Appendf(nil, model, false))), "abc"), []int32{0, 3})
	expect(t, "whole", encode(must(Parse(fmt.Appendf(nil, model, true))), "abc"), []int32{5})
	ids, offsets, _ := must(Parse(fmt.Appendf(nil, model, false))).NewEncoder().EncodeOffsets("xaxbxa")
	expect(t, "ids without x", ids, []int32{4, 0})
	expect(t, "offsets without x", offsets, []Span{{1, 4}, {5, 6}})
}

func TestAddedTokenFlags(t *testing.T) {
	const left, right, word, normalized, longer = 271, 272, 273, 274, 275
	tokenizer := must(Parse(with(bpetest.TokenizerJSON(), `"added_tokens": [{"content": "<l>", "lstrip": true},
		{"content": "<r>", "rstrip": true}, {"content": "cat", "single_word": true},
		{"content": "e\u0301!", "normalized": true}, {"content": "<l>>", "id": 7}]`)))
	for text, want := range map[string][]int32{
		"a \n<l> b":  {'a', left, ' ', 'b'},
		"a <r> \nb":  {'a', ' ', right, 'b'},
		"<r> <l>":    {right, left},
		"cat cats":   {word, ' ', 'c', 'a', 't', 's'},
		"é!e\u0301!": {normalized, normalized},
		" <l>>":      {' ', longer},
	} {
		expect(t, text, encode(tokenizer, text), want)
	}
}

func TestMasks(t *testing.T) {
	legacy := must(Parse(sentencePiece(legacyForm)))
	for _, c := range []struct {
		name      string
		tokenizer *Tokenizer
		text      string // « and » enclose what is trained.
		want      string
	}{
		{"a turn", tiny(), "<|im_start|>assistant\n«her<|im_end|>»\n", "0001110"},
		{"the first token", tiny(), "«user» the", "10"},
		{"a last character of three tokens", tiny(), "a«€»b", "01110"},
		{"a letter and its accent", tiny(), "a«e\u0301»b", "0110"},
		{"the accent alone", tiny(), "ae«\u0301»b", "0110"},
		{"after a text that shrank", tiny(), "e\u0301e\u0301«b»c", "000010"},
		{"a mark that joins nothing", tiny(), "q«\u0301\u0323»", "01111"},
		{"a token across the border", tiny(), "x\n«\ny»", "011"},
		{"part of an added token", tiny(), "a<thi«nk>»b", "010"},
		{"an empty span", tiny(), "us«»er", "0"},
		{"spans that touch", tiny(), "a«b»«c»d«e»", "01101"},
		{"word marks", legacy, "ab« ab é»b<s>«b»", "011110011"},
	} {
		var text string
		var trained []Span
		for i, part := range strings.Split(strings.ReplaceAll(c.text, "»", "«"), "«") {
			if i%2 == 1 {
				trained = append(trained, Span{len(text), len(text) + len(part)})
			}
			text += part
		}
		ids, mask, _ := c.tokenizer.NewEncoder().EncodeMasked([]int32{9, 9}, []int8{7}, text, trained)
		expect(t, c.name, ids, append([]int32{9, 9}, encode(c.tokenizer, text)...))
		expect(t, c.name, strings.Trim(strings.ReplaceAll(fmt.Sprint(mask), " ", ""), "[]"), "7"+c.want)
	}
}

func TestNFCFollowsTokenizers(t *testing.T) {
	for text, want := range map[string]string{
		"e" + strings.Repeat("\u0301", 40): "é" + strings.Repeat("\u0301", 39), // No U+034F.
		"a\u0301\u0323":                    "\u1ea1\u0301",
		"\u1112\u1161\u11ab":               "한",
		"\U00010041\u0301":                 "\U00010041\u0301",     // Not an A.
		"\U00011935\U00011930":             "\U00011935\U00011930", // Composes only since Unicode 13.
		"\xffe\u0301\xcc":                  "\xffé\xcc",
	} {
		expect(t, text, tiny().Decode(encode(tiny(), text)), want)
	}
}

func TestVocabulary(t *testing.T) {
	expect(t, "added", tiny().AddedTokens()[2], AddedToken{ID: imEnd, Content: "<|im_end|>", Special: true})
	expect(t, "no such token", tiny().TokenBytes(-1), nil)
	sp := must(Parse(with(sentencePiece(legacyForm), `"added_tokens": [{"content": "\n\n"}, {"content": "▁▁"}, {"content": "<b>"}]`)))
	expect(t, "decoded", sp.Decode([]int32{spMarkAB, 0xc3, 0xa9}), " abé")
}

func TestAModelFollowsItsClass(t *testing.T) {
	files := Files{Tokenizer: sentencePiece(legacyForm), TokenizerConfig: []byte(`{"tokenizer_class": "LlamaTokenizerFast", "model_max_length": Infinity}`)}
	expect(t, "Llama", encode(must(ParseModel(files)), "<s>ab</s>"), []int32{spBOS, spAB, spBOS + 1})
	expect(t, "the class's own tokens", must(ParseModel(files)).SpecialTokens(), map[string]string{"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>"})

	files.Config = []byte(`{"model_type": "phi3", "limit": Infinity}`)
	expect(t, "Phi-3", encode(must(ParseModel(files)), "<s>ab"), []int32{spBOS, spMarkAB})
}

func TestRefusals(t *testing.T) {
	file := bpetest.TokenizerJSON()
	for want, data := range map[string][]byte{
		`normalizer "Lowercase"`:      with(file, `"normalizer": {"type": "Sequence", "normalizers": [{"type": "Lowercase"}]}`),
		`normalizer "Replace"`:        with(file, `"normalizer": {"type": "Replace", "pattern": {"Regex": " +"}, "content": " "}`),
		`times longer`:                with(file, `"normalizer": {"type": "Replace", "pattern": {"String": "a"}, "content": "`+strings.Repeat("a", 99)+`"}`),
		`pre-tokenizer "Whitespace"`:  with(file, `"pre_tokenizer": {"type": "Whitespace"}`),
		`behavior "Removed"`:          with(file, `"pre_tokenizer": {"type": "Split", "pattern": {"String": " "}, "behavior": "Removed"}`),
		`neither a ByteLevel`:         with(file, `"pre_tokenizer": null`),
		`model "WordPiece"`:           with(file, `"model": {"type": "WordPiece"}`),
		`Unigram`:                     with(file, `"model": {"vocab": [["a", -1.5]]}`),
		`dropout`:                     with(file, `"model": {"dropout": 0.1}`),
		`end_of_word_suffix`:          with(file, `"model": {"end_of_word_suffix": "</w>"}`),
		`unk_token`:                   with(file, `"model": {"unk_token": "a", "vocab": {"a": 0}, "merges": []}`),
		`does not fit the vocabulary`: with(file, `"model": {"vocab": {"a": 0}, "merges": ["a a"]}`),
		`two tokens have the id 0`:    with(file, `"model": {"vocab": {"a": 0, "b": 0}, "merges": []}`),
		`has two ids`:                 with(file, `"model": {"vocab": {"a": 0, "\u0061": 1}, "merges": []}`),
		`invalid escape`:              []byte(`{"model": {"vocab": {"a\x": 0}}}`),
		`half of a surrogate pair`:    []byte(`{"model": {"vocab": {"a\ud83e": 0}}}`),
		`control character`:           []byte("{\"a\tb\": 0}"),
		`the rest of a string`:        []byte(`{"mod`),
		`past the limit`:              with(file, `"model": {"vocab": {"a": 99999999999999999999}, "merges": []}`),
		`\p{Han}`:                     withPattern(`\p{Han}+`),
		`\w`:                          withPattern(`\w+`),
		`intersected`:                 withPattern(`[a-z&&b]`),
		`not a regular expression`:    withPattern(`(a`),
		`cut short`:                   file[:len(file)/2],
		`line 2: expected`:            []byte("{\n<html>"),
		`limit of 1000`:               []byte(`{"decoder": ` + strings.Repeat("[", 1<<20)),
	} {
		if _, err := Parse(data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func withPattern(regex string) []byte {
	return with(bpetest.TokenizerJSON(), `"pre_tokenizer": {"type": "Sequence", "pretokenizers": [
		{"type": "Split", "behavior": "Isolated", "pattern": {"Regex": `+string(must(json.Marshal(regex)))+`}},
		{"type": "ByteLevel", "add_prefix_space": false, "use_regex": false}]}`)
}

// "he" is one token only if no piece ends between its letters.
func TestQuantifiersFollowOniguruma(t *testing.T) {
	for pattern, want := range map[string][]int32{
		`[eh]+e|.`:       {'h', he},
		`[eh]++e|.`:      {'h', 'h', 'e'},
		`(?:h|(e))*+e|.`: {'h', 'h', 'e'},
		`h?he|.`:         {'h', he},
		`h?+h?+he|.`:     {'h', 'h', 'e'},
		`\p{L}{1,2}|.`:   {'h', 'h', 'e'},
		`\p{L}{1,2}+|.`:  {'h', he},
		`hh{2}?e|.`:      {'h', he},
	} {
		expect(t, pattern, must(must(Parse(withPattern(pattern))).NewEncoder().Encode(nil, "hhe")), want)
	}
	for _, pattern := range []string{lingPattern, "(?:" + lingPattern + ")"} {
		expect(t, pattern, must(must(Parse(withPattern(pattern))).NewEncoder().Encode(nil, "1he'S\n\n")), []int32{'1', he, '\'', 'S', 256})
	}
}

func TestBacktrackingIsRefused(t *testing.T) {
	for name, text := range map[string]string{
		"one search":    strings.Repeat("a", 300),
		"many searches": strings.Repeat(strings.Repeat("a", 17)+".", 10_000),
	} {
		encoder := must(Parse(withPattern(`(a+)+b|\.`))).NewEncoder()
		if _, err := encoder.Encode(nil, text); err == nil || !strings.Contains(err.Error(), "backtracks") {
			t.Errorf("%s: got %v, want a refusal", name, err)
		}
		expect(t, "afterwards", must(encoder.Encode(nil, "abhe")), []int32{'a', 'b', he})
	}
}

func TestMemoKeepsWhatRecursWithinItsBudget(t *testing.T) {
	m, computed := memo{budget: 100}, map[string]int{}
	for i := range 1000 {
		for _, text := range []string{"the system prompt", fmt.Sprint("question ", i/2)} {
			ids, known, recurs := m.recall([]int32{-1}, []byte(text))
			if !known {
				computed[text]++
				if ids = append(ids, int32(len(text))); recurs {
					m.keep([]byte(text), ids[1:])
				}
			}
			expect(t, text, ids, []int32{-1, int32(len(text))})
		}
	}
	expect(t, "times computed", computed["the system prompt"], 2) // It is kept once it has recurred.
	if kept := len(m.new.text) + len(m.old.text); kept > 200 {
		t.Errorf("%d bytes are kept", kept)
	}
}

func TestEncodingDoesNotAllocate(t *testing.T) {
	text := "<|im_start|>" + strings.Repeat("the user's question, extraordinarilylong 123\n", 20) + "<|im_end|><s> ab €"
	for name, tokenizer := range map[string]*Tokenizer{"byte-level": tiny(), "SentencePiece": must(Parse(sentencePiece(legacyForm)))} {
		encoder, trained := tokenizer.NewEncoder(), []Span{{30, 500}}
		var ids []int32
		var mask []int8
		expect(t, name, testing.AllocsPerRun(10, func() { ids, mask, _ = encoder.EncodeMasked(ids[:0], mask[:0], text, trained) }), 0)
	}
}

// A class replaces the steps of a file whose vocabulary may already be stored with plain spaces.
func TestSentencePieceClassesMarkAllSpaces(t *testing.T) {
	for name, class := range tokenizerClasses {
		expect(t, name, marksAllSpaces(class.components(new(tokenizerConfig))), !class.byteLevel)
	}
}
