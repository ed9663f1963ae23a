package tokenize

import (
	"math"

	"github.com/rollsift/rollsift/internal/token/mask"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// firstPieces is how many pieces of a conversation that may be cut are looked for at first.
const firstPieces = 32

// split applies history: split. The rows after one that is too long cannot be kept, and get no tokens.
// Since the pieces can hold a thousand times the conversation's text, it finds few that will not be written.
func (s *stage) split(r *rollout.Rollout, c *rollout.Conversation) (rows []*rollout.Conversation, err error) {
	most := math.MaxInt
	if s.Overflow == mask.Cut {
		most = firstPieces
	} else if err := s.refuseIfTooLong(c); err != nil {
		return nil, err
	}
	for ; ; most *= 2 {
		pieces, err := s.masker.FirstContexts(c, most)
		if err != nil {
			return nil, err
		}
		for _, row := range pieces[len(rows):min(most, len(pieces))] {
			if row.Tokens, err = s.masker.Build(row, r); err != nil {
				return nil, err
			}
			if rows = append(rows, row); s.overLimit(row) {
				return append(rows, pieces[len(rows):]...), nil
			}
		}
		if len(pieces) <= most {
			return rows, nil
		}
	}
}

// refuseIfTooLong looks at the last piece alone.
func (s *stage) refuseIfTooLong(c *rollout.Conversation) error {
	if s.MaxTokens == 0 {
		return nil
	}
	n, err := s.masker.TokensOver(c, s.MaxTokens)
	if n > 0 {
		return mask.Refusef(tooLong, "at least %d tokens, over the limit of %d", n, s.MaxTokens)
	}
	return err
}
