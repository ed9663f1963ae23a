package mask

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/pipeline/rollout"
)

// Contexts cuts an adapted conversation wherever the template rewrites a trained
// reply once more turns follow. Each piece starts at the first message, and each
// reply is trained in the one piece that shows it as it was generated.
func (k *Masker) Contexts(c *rollout.Conversation) ([]*rollout.Conversation, error) {
	return k.FirstContexts(c, math.MaxInt)
}

// FirstContexts is Contexts for so many pieces. If there are more, one further piece
// stands for them all. That one tells which replies are left, and must not be trained on.
func (k *Masker) FirstContexts(c *rollout.Conversation, most int) ([]*rollout.Conversation, error) {
	w := k.acquire()
	defer w.release()
	s, err := w.newSplitter(c)
	if err != nil {
		return nil, err
	}
	ends, err := s.pieceEnds(most)
	if err != nil {
		return nil, err
	}
	if len(ends) == 0 || (len(ends) == 1 && s.keptToTheEnd()) {
		return []*rollout.Conversation{c}, nil
	}
	pieces, start := make([]*rollout.Conversation, len(ends)), 0
	for i, end := range ends {
		pieces[i], start = Piece(c, end, func(j int) bool { return j >= start }), end
	}
	return pieces, nil
}

// TokensOver returns how many tokens the last of a conversation's Contexts has at least, if
// that is over limit, and otherwise 0. It also returns 0 where splitting is little work.
func (k *Masker) TokensOver(c *rollout.Conversation, limit int) (int, error) {
	w := k.acquire()
	defer w.release()
	s, err := w.newSplitter(c)
	if err != nil || len(s.replies) <= fewReplies {
		return 0, err
	}
	last := s.replies[len(s.replies)-1]
	p, err := s.render(c.Messages[:last+1])
	if err != nil || len(p.text) <= limit {
		return 0, err
	}
	if w.ids, err = w.encoder.Encode(w.ids[:0], p.through(last)); err != nil || len(w.ids) <= limit {
		return 0, err
	}
	return len(w.ids), nil
}

// fewReplies is how many replies of a piece are each rendered with all their history.
const fewReplies = 16

// A splitter finds where one conversation is cut.
type splitter struct {
	*worker
	dialect *dialect
	whole   request
	// replies are the positions of the trained replies.
	replies []int
	// reached is the text through the last reply that was given its piece.
	reached string
}

func (w *worker) newSplitter(c *rollout.Conversation) (*splitter, error) {
	tools, err := w.toolset(c.Tools)
	if err != nil {
		return nil, err
	}
	s := &splitter{worker: w, dialect: w.dialectFor(c), whole: request{messages: c.Messages, shape: c.Shape, tools: tools.value}}
	for i, m := range c.Messages {
		if isTrainedReply(m) {
			s.replies = append(s.replies, i)
		}
	}
	return s, nil
}

func (s *splitter) render(messages []rollout.Message) (*page, error) {
	req := s.whole
	req.messages = messages
	p, err := s.renderRow(s.dialect, req)
	if refusal, refused := errors.AsType[*Refusal](err); refused {
		refusal.Detail += " (rendering up to " + describe(messages, len(messages)-1) + ")"
	}
	return p, err
}

// through returns the text up to the end of message i, the last.
func (p *page) through(i int) string {
	if p.traced {
		return p.text[:p.turns[i].whole.End]
	}
	return p.text
}

// pieceEnds returns how many messages each piece has. A piece ends where the text up to
// the next reply does not go on from the text before. Rendering that for every reply takes
// quadratic time, so a long piece grows by leaps, which are halved when one fails.
func (s *splitter) pieceEnds(most int) (ends []int, err error) {
	// first is the reply that opened this piece, and failed the nearest that a leap could not reach.
	first, failed, leaping := 0, len(s.replies), true
	for next := 0; next < len(s.replies) && len(ends) < most; next++ {
		if held := next - first; leaping && held >= fewReplies {
			target := min(next+held, len(s.replies)-1)
			if failed < len(s.replies) {
				target = (next + failed) / 2
			}
			for ; target > next && !s.leap(next, target); target = (next + target) / 2 {
				failed = target
			}
			if target > next {
				next = target
				continue
			}
		}

		p, err := s.render(s.whole.messages[:s.replies[next]+1])
		if err != nil {
			return nil, err
		}
		if !strings.HasPrefix(p.text, s.reached) {
			ends, first, failed = append(ends, s.replies[next-1]+1), next, len(s.replies)
		} else if next == failed {
			leaping = false // Nothing was rewritten, so excerpts do not read like the whole under this template.
		}
		s.reached = strings.Clone(p.through(s.replies[next]))
	}
	if len(s.replies) > 0 {
		ends = append(ends, s.replies[len(s.replies)-1]+1)
	}
	return ends, nil
}

// leap takes the replies from next to target into the piece, if the text up to the
// target goes on from what was reached and shows each reply as a last one is written.
func (s *splitter) leap(next, target int) bool {
	p, located := s.locatedPage(s.whole.messages[:s.replies[target]+1])
	if !located || !strings.HasPrefix(p.text, s.reached) {
		return false
	}
	p.text, p.turns = strings.Clone(p.text), slices.Clone(p.turns)
	for n := next; n < target; n++ {
		if !s.excerptAgrees(p, n) {
			return false
		}
	}
	s.reached = p.through(s.replies[target])
	return true
}

// excerptAgrees renders reply n as the last turn of an excerpt: the conversation's opening,
// and all from two trained replies earlier. The long page must show both parts alike.
func (s *splitter) excerptAgrees(long *page, n int) bool {
	messages := s.whole.messages
	opening := slices.IndexFunc(messages, func(m rollout.Message) bool { return m.Role == rollout.Assistant })
	from := s.replies[n-2]
	p, located := s.locatedPage(slices.Concat(messages[:opening], messages[from:s.replies[n]+1]))
	if !located || p.text[:p.turns[opening].whole.Start] != long.text[:long.turns[opening].whole.Start] {
		return false
	}
	// The first of those replies follows another message than it did, so it is not compared.
	text, start := p.through(len(p.messages)-1), p.turns[opening].whole.End
	return start < len(text) && strings.HasPrefix(long.text[long.turns[from].whole.End:], text[start:])
}

// locatedPage renders messages and finds every reply's turn. A fault is left for a plain step to report.
func (s *splitter) locatedPage(messages []rollout.Message) (p *page, located bool) {
	p, err := s.render(messages)
	if err != nil || (!p.traced && p.locate(Discard{}) != nil) {
		return nil, false
	}
	for i := range messages {
		if messages[i].Role == rollout.Assistant && p.turns[i].whole.End == 0 {
			return nil, false
		}
	}
	return p, true
}

// keptToTheEnd reports whether what follows the last trained reply leaves it as it was.
func (s *splitter) keptToTheEnd() bool {
	if s.replies[len(s.replies)-1] == len(s.whole.messages)-1 {
		return true
	}
	p, err := s.render(s.whole.messages)
	return err != nil || strings.HasPrefix(p.text, s.reached)
}

// Piece copies the first n messages of c, keeping the loss only where trained says so.
func Piece(c *rollout.Conversation, n int, trained func(message int) bool) *rollout.Conversation {
	piece := *c
	piece.Messages = slices.Clone(c.Messages[:n])
	for i := range piece.Messages {
		piece.Messages[i].Trained = piece.Messages[i].Trained && trained(i)
	}
	return &piece
}
