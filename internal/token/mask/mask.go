// Package mask turns a conversation into token ids and a loss mask under a chat
// template, and checks on the way that the template lost nothing.
//
// A template is studied once, on a few probe conversations (study.go). Each row
// is then rendered once, its messages are found in the text (locate.go), and the
// replies' byte spans (spans.go) become the mask.
package mask

import (
	"fmt"
	"slices"
	"sync"

	"github.com/rollsift/rollsift/internal/token/bpe"
	"github.com/rollsift/rollsift/internal/token/student"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// A Masker builds rows for one model. It is safe for concurrent use.
type Masker struct {
	options   Options
	tokenizer *bpe.Tokenizer
	// plain and withTools are the same unless the model has a tool_use template.
	plain, withTools *dialect
	// servingStrips is true when the model's own template removes old reasoning
	// and another one is in use.
	servingStrips bool

	// idle is not a sync.Pool, which would throw away warm caches at each collection.
	mu   sync.Mutex
	idle []*worker
}

// New studies the model's templates. It fails if no row could be right.
func New(m *student.Model, options Options) (*Masker, error) {
	var err error
	k := &Masker{options: options, tokenizer: m.Tokenizer}
	if k.plain, err = study(m, m.Template, options); err != nil {
		return nil, fmt.Errorf("%s: %w", m.Template.Name, err)
	}
	k.withTools = k.plain
	if m.ToolTemplate != m.Template {
		if k.withTools, err = study(m, m.ToolTemplate, options); err != nil {
			return nil, fmt.Errorf("%s: %w", m.ToolTemplate.Name, err)
		}
	}
	if m.Serving.Source != "" && m.Serving.Source != m.Template.Source {
		// The serving template is only compared with, so its faults stop nothing.
		if serving, err := study(m, m.Serving, options); err == nil {
			k.servingStrips = serving.stripsOldReasoning
		}
	}
	return k, nil
}

// A worker holds the buffers and caches of one goroutine.
type worker struct {
	*Masker
	encoder  *bpe.Encoder
	renderer renderer
	toolsets recent[*toolset]
	prompts  recent[string]
	turns    []turn
	spans    []span
	ids      []int32
	mask     []int8
	// rendered counts messages.
	rendered int
}

func (k *Masker) acquire() *worker {
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(k.idle) == 0 {
		return &worker{Masker: k, encoder: k.tokenizer.NewEncoder()}
	}
	w := k.idle[len(k.idle)-1]
	k.idle = k.idle[:len(k.idle)-1]
	return w
}

// DropCaches frees what the goroutines have gathered. The Masker can still be used.
func (k *Masker) DropCaches() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.idle = nil
}

// Rendered counts the messages that went through the template since DropCaches. It measures work without a clock.
func (k *Masker) Rendered() (messages int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, w := range k.idle {
		messages += w.rendered
	}
	return messages
}

// keptText is the largest rendering whose buffers are worth holding on to.
const keptText = 16 << 20

func (w *worker) release() {
	if cap(w.renderer.buffer) > keptText {
		w.renderer.buffer, w.ids, w.mask = nil, nil, nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.idle = append(w.idle, w)
}

func (k *Masker) dialectFor(c *rollout.Conversation) *dialect {
	if len(c.Tools) > 0 {
		return k.withTools
	}
	return k.plain
}

// Derived reports whether masks are worked out rather than read from generation markers.
func (k *Masker) Derived() bool { return k.plain.derived }

// EndsTurn reports whether the token is one that a reply in c can stop on.
func (k *Masker) EndsTurn(c *rollout.Conversation, id int32) bool {
	return slices.Contains(k.dialectFor(c).stops, string(k.tokenizer.TokenBytes(id)))
}

// Build returns the tokens of a conversation that has been through Adapt. An
// error is a *Refusal, unless the tokenizer or the template ran away.
func (k *Masker) Build(c *rollout.Conversation, notes Notes) (*rollout.Tokens, error) {
	w := k.acquire()
	defer w.release()

	if !slices.ContainsFunc(c.Messages, isTrainedReply) {
		return nil, Refusef(NothingTrainable, "none of its %d messages is a reply that takes loss", len(c.Messages))
	}
	p, err := w.layOut(c, notes)
	if err != nil {
		return nil, err
	}
	if w.spans, err = p.trainedSpans(w.spans[:0], &k.options, notes); err != nil {
		return nil, err
	}
	if k.servingStrips && p.showsOldReasoning() {
		notes.Warn(historyDiffersFromServing)
	}
	if w.ids, w.mask, err = w.encoder.EncodeMasked(w.ids[:0], w.mask[:0], p.text, w.spans); err != nil {
		return nil, err
	}
	return &rollout.Tokens{IDs: slices.Clone(w.ids), Mask: slices.Clone(w.mask)}, nil
}

func isTrainedReply(m rollout.Message) bool { return m.Role == rollout.Assistant && m.Trained }

// layOut renders a conversation and finds each of its parts in the text. The
// page is valid until the worker renders again.
func (w *worker) layOut(c *rollout.Conversation, notes Notes) (*page, error) {
	d := w.dialectFor(c)
	tools, err := w.toolset(c.Tools)
	if err != nil {
		return nil, err
	}
	if len(c.Tools) > 0 && !d.tools {
		return nil, Refusef(ContentLost, "%s does not support tool definitions, and this conversation has %d; choose a template that supports them", d.name, len(c.Tools))
	}
	if err := w.screen(d, c, tools); err != nil {
		if !w.options.AllowControlText {
			return nil, err
		}
		notes.Warn(controlTextKept)
	}
	p, err := w.renderRow(d, request{messages: c.Messages, shape: c.Shape, tools: tools.value})
	if err != nil {
		return nil, err
	}
	if err := p.locate(notes); err != nil {
		return nil, err
	}
	return p, tools.checkShown(p.text)
}

func describe(messages []rollout.Message, i int) string {
	return fmt.Sprintf("message %d (%s)", i, messages[i].Role)
}
