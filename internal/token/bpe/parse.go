package bpe

import (
	"bytes"
	"errors"
	"fmt"
)

const (
	maxFileSize  = 512 << 20
	maxTokenSize = 4096
)

// Parse loads a tokenizer.json, to give the ids that the `tokenizers` library
// gives. Truncation, padding and post-processing are not applied.
func Parse(data []byte) (*Tokenizer, error) {
	spec, err := readSpec(data)
	if err != nil {
		return nil, fmt.Errorf("tokenizer.json: %w", err)
	}
	return spec.build()
}

// A spec is what a tokenizer.json says.
type spec struct {
	added         []AddedToken
	normalizers   []component
	preTokenizers []component
	model         *model
	byteFallback  bool
	unknownToken  string
}

func readSpec(data []byte) (*spec, error) {
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("larger than the limit of %d MiB", maxFileSize>>20)
	}
	var (
		s               spec
		sawNormalizer   bool
		sawPreTokenizer bool
		modelLater      *cursor
	)
	c := &cursor{data: trimBOM(data)}
	c.members(func(key string) {
		switch {
		case key == "added_tokens":
			c.decode(key, &s.added)
		case key == "normalizer":
			s.normalizers, sawNormalizer = readSteps(c, key), true
		case key == "pre_tokenizer":
			s.preTokenizers, sawPreTokenizer = readSteps(c, key), true
		case key != "model":
			c.skipValue(key)
		case sawPreTokenizer && (sawNormalizer || isByteLevel(s.preTokenizers)): // They tell how the vocabulary is spelled.
			s.readModel(c)
		default:
			modelLater = c.skipValue(key)
		}
	})
	c.end()
	if c.err == nil && modelLater != nil {
		c = modelLater
		s.readModel(c)
	}
	if c.err == nil && s.model == nil {
		return nil, errors.New(`there is no "model"`)
	}
	return &s, c.err
}

func trimBOM(data []byte) []byte { return bytes.TrimPrefix(data, []byte("\ufeff")) }

func (s *spec) readModel(c *cursor) {
	s.model = &model{byteLevel: isByteLevel(s.preTokenizers), plainSpaces: marksAllSpaces(s.normalizers, s.preTokenizers)}
	reader := vocabReader{model: s.model}
	var mergesLater *cursor
	c.members(func(key string) {
		switch key {
		case "type":
			var name string
			if c.decode(key, &name); name != "BPE" {
				c.fail("model %q is not supported; only BPE is", name)
			}
		case "dropout", "continuing_subword_prefix", "end_of_word_suffix":
			var value any
			if c.decode(key, &value); value != nil && value != "" && value != 0.0 {
				c.fail("BPE with %s is not supported", key)
			}
		case "unk_token":
			c.decode(key, &s.unknownToken)
		case "byte_fallback":
			c.decode(key, &s.byteFallback)
		case "ignore_merges":
			c.decode(key, &s.model.ignoreMerges)
		case "vocab":
			if reader.readVocab(c); s.model.longest > maxTokenSize {
				c.fail("a token is longer than the limit of %d bytes", maxTokenSize)
			}
		case "merges":
			if s.model.tokens == nil {
				mergesLater = c.skipValue(key)
			} else {
				reader.readMerges(c)
			}
		default:
			c.skipValue(key)
		}
	})
	if c.err == nil && mergesLater != nil {
		reader.readMerges(mergesLater)
		c.err = mergesLater.err
	}
	if s.model.count == 0 || s.model.merges == nil {
		c.fail(`the model needs a "vocab" and "merges"; only BPE is supported`)
	}
}

func (s *spec) build() (*Tokenizer, error) {
	loadUnicode()
	t := &Tokenizer{model: s.model}
	for _, step := range []func() error{
		func() error { return t.setNormalizers(s.normalizers) },
		s.indexModel,
		func() error {
			if s.model.plainSpaces {
				s.preTokenizers = t.unmarkSpaces(s.preTokenizers, s.added)
			}
			return t.setPreTokenizers(s.preTokenizers)
		},
		s.checkBytes,
		func() error { return t.setAdded(s.numberAdded()) },
	} {
		if err := step(); err != nil {
			return nil, fmt.Errorf("tokenizer.json: %w", err)
		}
	}
	return t, nil
}

func (s *spec) indexModel() error {
	m := s.model
	if !m.byteLevel && !m.ignoreMerges {
		m.indexPairs()
	}
	if m.table == nil {
		return m.index()
	}
	m.updateRules() // The table was built before all merges were read.
	return nil
}

// checkBytes refuses a model that would need its unknown token.
func (s *spec) checkBytes() error {
	missing := s.model.indexBytes()
	switch {
	case !s.model.byteLevel && !s.byteFallback:
		return errors.New("BPE with neither a ByteLevel pre-tokenizer nor byte_fallback is not supported")
	case missing >= 0 && (s.byteFallback || s.unknownToken != ""):
		return fmt.Errorf("the vocabulary has no token for the byte 0x%02X, and unk_token is not supported", missing)
	}
	return nil
}

// numberAdded gives the added tokens their ids as `tokenizers` does: whatever the
// file says, a token keeps its id in the vocabulary or takes the next free one.
func (s *spec) numberAdded() []AddedToken {
	tokens := make([]AddedToken, 0, len(s.added))
	position := make(map[string]int, len(s.added))
	next := int32(s.model.count)
	for _, token := range s.added {
		if i, seen := position[token.Content]; seen {
			token.ID, token.Special = tokens[i].ID, token.Special || tokens[i].Special
			tokens[i] = token
		} else if token.Content != "" {
			if token.ID = s.model.spelledID(token.Content); token.ID == noToken {
				token.ID = next
			}
			next = max(next, token.ID+1)
			position[token.Content] = len(tokens)
			tokens = append(tokens, token)
		}
	}
	return tokens
}
