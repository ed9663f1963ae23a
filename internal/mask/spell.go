package mask

import "github.com/rollsift/rollsift/pipeline/rollout"

// Encode returns the tokens of a stored row, and its MessageEnds.
func (k *Masker) Encode(c *rollout.Conversation) (tokens *rollout.Tokens, messageEnds []int, err error) {
	if tokens, err = k.Build(c, Discard{}); err != nil {
		return nil, nil, err
	}
	messageEnds, err = k.MessageEnds(c)
	return tokens, messageEnds, err
}

// Decode returns the text that ids stand for.
func (k *Masker) Decode(ids []int32) string { return k.tokenizer.Decode(ids) }
