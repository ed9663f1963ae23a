package mask

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/bpe"
	"github.com/rollsift/rollsift/internal/pyjson"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// controls are the added tokens that give a conversation its structure.
type controls struct {
	tokens map[string]bool
	// lengths lists, for each first byte, the lengths of its tokens, longest first.
	lengths [256][]int
	// firsts are the bytes that a token can start with.
	firsts  []byte
	longest int
}

// Gemma adds these to its vocabulary as ordinary words.
var htmlTag = regexp.MustCompile(`^</?(table|caption|thead|tbody|tfoot|tr|th|td|h[1-6]|blockquote|strong|em|b|i|u|s|sub|sup|code|a|html|body|img|span|bbox|ul|li|div|iframe|footer)>$`)

// newControls takes every added token, special or not, except those that are
// plainly vocabulary: runs of space, words, and HTML tags that the template does not use.
func newControls(tokenizer *bpe.Tokenizer, template string) *controls {
	c := &controls{tokens: map[string]bool{}}
	for _, token := range tokenizer.AddedTokens() {
		text := token.Content
		markup := strings.ContainsAny(text, "<[") && (!htmlTag.MatchString(text) || strings.Contains(template, text))
		if text == "" || (!token.Special && !markup) {
			continue
		}
		c.tokens[text], c.longest = true, max(c.longest, len(text))
		lengths := &c.lengths[text[0]]
		if len(*lengths) == 0 {
			c.firsts = append(c.firsts, text[0])
		}
		if at, known := slices.BinarySearchFunc(*lengths, len(text), func(a, b int) int { return b - a }); !known {
			*lengths = slices.Insert(*lengths, at, len(text))
		}
	}
	return c
}

// first returns the token that text starts with, or "".
func (c *controls) first(text string) string {
	if text == "" {
		return ""
	}
	for _, n := range c.lengths[text[0]] {
		if n <= len(text) && c.tokens[text[:n]] {
			return text[:n]
		}
	}
	return ""
}

// last returns the token that text ends in, apart from space, or "".
func (c *controls) last(text string) string {
	text = strings.TrimRightFunc(text, pyjson.IsSpace)
	for n := min(c.longest, len(text)); n > 0; n-- {
		if token := text[len(text)-n:]; c.tokens[token] {
			return token
		}
	}
	return ""
}

// within returns a token that text spells, or "".
func (c *controls) within(text string) string {
	for _, first := range c.firsts {
		for rest := text; ; rest = rest[1:] {
			at := strings.IndexByte(rest, first)
			if at < 0 {
				break
			}
			rest = rest[at:]
			if token := c.first(rest); token != "" {
				return token
			}
		}
	}
	return ""
}

// screen refuses content that would be read as structure.
func (w *worker) screen(d *dialect, c *rollout.Conversation, tools *toolset) error {
	if tools.control != "" {
		return Refusef(ControlText, "a tool's definition spells the control token %q", tools.control)
	}
	for i := range c.Messages {
		m := &c.Messages[i]
		shared := m.Role == rollout.System && d == w.withTools
		if shared {
			if _, known := w.prompts.find(func(prompt string) bool { return prompt == m.Content }); known {
				continue
			}
		}
		content, opened := d.ownWords(m)
		thought := m.Reasoning
		if opened {
			thought, content, _ = strings.Cut(content, thinkEnd)
		}
		for _, text := range [...]string{content, thought, m.Name, m.ToolCallID} {
			if token := d.controls.within(text); token != "" {
				return Refusef(ControlText, "%s spells the control token %q", describe(c.Messages, i), token)
			}
		}
		for _, call := range m.ToolCalls {
			if fault := d.screenCall(call); fault != "" {
				return Refusef(ControlText, "the call of %q in %s %s", call.Name, describe(c.Messages, i), fault)
			}
		}
		if shared {
			w.prompts.add(strings.Clone(m.Content))
		}
	}
	return nil
}

func (d *dialect) screenCall(call rollout.ToolCall) (fault string) {
	clean := func(text string) bool {
		if token := d.controls.within(text); token != "" {
			fault = fmt.Sprintf("spells the control token %q", token)
		}
		for _, delimiter := range d.delimiters {
			if strings.Contains(text, delimiter) {
				fault = fmt.Sprintf("holds %q, which ends an argument in this template, so the call could not be parsed back", delimiter)
			}
		}
		return fault == ""
	}
	switch {
	case !clean(call.Name), !clean(call.ID):
	case call.Malformed:
		clean(call.Arguments)
	default:
		eachScalar(call.Arguments, func(raw string) bool { return raw[0] != '"' || clean(unquote(raw)) })
	}
	return fault
}

// eachScalar visits the text of every key, string, number and literal in valid
// JSON, and reports whether visit accepted them all.
func eachScalar(json string, visit func(raw string) bool) bool {
	for i := 0; i < len(json); {
		end := i + 1
		switch json[i] {
		case '{', '}', '[', ']', ',', ':', ' ', '\n', '\r', '\t':
			i++
			continue
		case '"':
			for ; end < len(json) && json[end] != '"'; end++ {
				if json[end] == '\\' {
					end++
				}
			}
			end = min(end+1, len(json))
		default:
			for end < len(json) && !strings.ContainsRune(",]} \n\r\t", rune(json[end])) {
				end++
			}
		}
		if !visit(json[i:end]) {
			return false
		}
		i = end
	}
	return true
}

func unquote(raw string) string {
	if !strings.Contains(raw, `\`) {
		return strings.Trim(raw, `"`)
	}
	text, _ := pyjson.Unquote(raw)
	return text
}

func describe(messages []rollout.Message, i int) string {
	return fmt.Sprintf("message %d (%s)", i, messages[i].Role)
}
