package bpe

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pkoukk/tiktoken-go"
	tiktokenloader "github.com/pkoukk/tiktoken-go-loader"
	"github.com/pkoukk/tiktoken-go-loader/assets"
)

// openAIEncodings holds what tiktoken-go knows of each encoding but does not export.
var openAIEncodings = map[string]struct {
	pattern string
	special map[string]int32
}{
	tiktoken.MODEL_O200K_BASE: {o200kPattern, map[string]int32{tiktoken.ENDOFTEXT: 199999, tiktoken.ENDOFPROMPT: 200018}},
	tiktoken.MODEL_CL100K_BASE: {cl100kPattern, map[string]int32{
		tiktoken.ENDOFTEXT: 100257, tiktoken.FIM_PREFIX: 100258, tiktoken.FIM_MIDDLE: 100259,
		tiktoken.FIM_SUFFIX: 100260, tiktoken.ENDOFPROMPT: 100276,
	}},
	tiktoken.MODEL_P50K_BASE: {gpt2Pattern, map[string]int32{tiktoken.ENDOFTEXT: 50256}},
	tiktoken.MODEL_R50K_BASE: {gpt2Pattern, map[string]int32{tiktoken.ENDOFTEXT: 50256}},
}

// OpenAIEncodings returns the names that OpenAI accepts.
func OpenAIEncodings() []string { return slices.Sorted(maps.Keys(openAIEncodings)) }

// OpenAI loads an embedded encoding with its own special tokens. Each of added
// that is not among those becomes a special token with the next free id.
func OpenAI(name string, added ...string) (*Tokenizer, error) {
	encoding, ok := openAIEncodings[name]
	if !ok {
		return nil, fmt.Errorf("there is no OpenAI encoding %q; there are %s", name, strings.Join(OpenAIEncodings(), ", "))
	}
	m, err := loadEncoding(name)
	if err != nil {
		return nil, fmt.Errorf("encoding %s: %w", name, err)
	}
	loadUnicode()
	var tokens []AddedToken
	next := int32(len(m.tokens))
	for content, id := range encoding.special {
		tokens = append(tokens, AddedToken{ID: id, Content: content, Special: true})
		next = max(next, id+1)
	}
	for _, content := range added {
		if !slices.ContainsFunc(tokens, func(t AddedToken) bool { return t.Content == content }) {
			tokens = append(tokens, AddedToken{ID: next, Content: content, Special: true})
			next++
		}
	}
	t := &Tokenizer{model: m, splitters: []splitter{scanners[encoding.pattern]}}
	if err := t.setAdded(tokens); err != nil {
		return nil, err
	}
	return t, nil
}

// loadEncoding builds a model in which a token's id is also the rank of every merge that makes it.
func loadEncoding(name string) (*model, error) {
	m := &model{byteLevel: true, ignoreMerges: true}
	read := m.readThroughLoader
	if name == tiktoken.MODEL_O200K_BASE {
		read = m.readEmbedded
	}
	if err := read(name + ".tiktoken"); err != nil {
		return nil, err
	}
	if err := m.index(); err != nil {
		return nil, err
	}
	m.indexBytes()
	return m, nil
}

func (m *model) readThroughLoader(file string) error {
	ranks, err := tiktokenloader.NewOfflineLoader().LoadTiktokenBpe(file)
	if err != nil {
		return err
	}
	for text, rank := range ranks {
		m.text = append(m.text, text...)
		if err := m.define(rank, len(m.text)-len(text), false); err != nil {
			return err
		}
	}
	return nil
}

// readEmbedded reads the loader's own file without its map, which would take
// longer than all the rest of a default build's start. Lines are in order of rank.
func (m *model) readEmbedded(file string) error {
	data, err := assets.Assets.ReadFile(file)
	if err != nil {
		return err
	}
	m.text, m.tokens = make([]byte, 0, len(data)/2), make([]token, 0, bytes.Count(data, []byte("\n")))
	for line := range bytes.Lines(data) {
		start := len(m.text)
		if m.text, err = base64.StdEncoding.AppendDecode(m.text, line[:bytes.IndexByte(line, ' ')]); err != nil {
			return err
		}
		if err := m.define(len(m.tokens), start, false); err != nil {
			return err
		}
	}
	return nil
}
