package inspect

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rollsift/rollsift/internal/guard/secrets"
	"github.com/rollsift/rollsift/internal/output/stored"
	"github.com/rollsift/rollsift/internal/token/mask"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

const tooLong = "too_long"

// These are the ways in which the stages' details name a place.
var (
	quotation         = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	namedConversation = regexp.MustCompile(`^(?:after stage \S+ changed it: )?conversation (\d+): |\(conversation (\d+), message|message \d+ of conversation (\d+)`)
	namedMessage      = regexp.MustCompile(`\bmessage (\d+)`)
	namedTool         = regexp.MustCompile(`definition of (?:the )?tool|tool(?:'s)? definition`)
	namedLength       = regexp.MustCompile(`(\d+) tokens, over the limit of (\d+)`)
	peekedAt          = regexp.MustCompile(`matches message \d+[^:]*: (.+?)…?$`)
)

// steadyRepairs leave every message at its number, as do all that only untrain a reply.
var steadyRepairs = []string{
	"secret_redacted", "text_replaced", "tools_renamed", "unused_tools_dropped", "tool_output_shortened",
	"developer_as_system", "reasoning_key", "reasoning_inlined", "empty_reasoning_field", "arguments_as_text", "stop_token_added",
}

// An offence is what a detail says about the place of a fault.
type offence struct {
	conversation int
	// message is unknown, toolDefinitions or a message's number.
	message int
	quote   string
}

const (
	unknown         = -1
	toolDefinitions = -2
)

// numberIn returns the first number that a pattern's groups capture, or unknown.
func numberIn(pattern *regexp.Regexp, text string) int {
	for _, group := range pattern.FindStringSubmatch(text) {
		if n, err := strconv.Atoi(group); err == nil {
			return n
		}
	}
	return unknown
}

func (c *Case) locate(conversations []*rollout.Conversation, tokenizer stored.Tokenizer) offence {
	plain := quotation.ReplaceAllString(c.Detail, `""`) // A user's text names no place.
	named := numberIn(namedConversation, plain)
	in := conversations[max(0, slices.IndexFunc(conversations, func(one *rollout.Conversation) bool { return one.Index == named }))]
	at := offence{conversation: in.Index, message: numberIn(namedMessage, plain), quote: c.quote()}
	switch {
	case at.message != unknown:
		at.message = c.inSource(in, at.message)
	case namedTool.MatchString(plain):
		at.message = toolDefinitions
	case c.line.Reason == tooLong:
		at.message = c.overflow(in, tokenizer)
	case c.line.Reason == rollout.CutShort && (named != unknown || len(conversations) == 1):
		at.message = len(in.Messages) - 1
	default:
		at.quote = "" // The fault is not in the text.
	}
	return at
}

// quote returns the text at fault, if the detail has it.
func (c *Case) quote() string {
	if c.line.Reason == "secret" {
		return secrets.Placeholder
	}
	if peek := peekedAt.FindStringSubmatch(c.Detail); peek != nil {
		return strings.TrimSpace(peek[1])
	}
	quotes := quotation.FindAllString(c.Detail, -1)
	if len(quotes) == 0 {
		return ""
	}
	text, _ := strconv.Unquote(quotes[len(quotes)-1])
	return text
}

// inSource turns the number that a stage gave a message into its number in the source, unless that cannot be known.
func (c *Case) inSource(in *rollout.Conversation, number int) int {
	opening := slices.IndexFunc(in.Messages, func(m rollout.Message) bool { return m.Role != rollout.System && m.Role != rollout.Developer })
	for _, repair := range c.line.Repairs {
		switch kind, _, _ := strings.Cut(repair, ": "); {
		case slices.Contains(c.found.Repairs, repair), slices.Contains(steadyRepairs, kind), strings.HasSuffix(kind, "_untrained"):
		case strings.HasPrefix(kind, "system_re") && in.Subagent:
		case kind == "system_removed":
			number += opening
		case kind == "system_replaced" && number > 0:
			number += opening - 1
		default:
			c.notef("The build changed the messages (%s), so the message number in the reason may differ from the source's.", kind)
			return unknown
		}
	}
	return number
}

// overflow returns the message in which the conversation passes the limit, if counting again gives the build's figure.
func (c *Case) overflow(in *rollout.Conversation, tokenizer stored.Tokenizer) int {
	if figures := namedLength.FindStringSubmatch(c.Detail); figures != nil && tokenizer != nil {
		row := *in
		row.Unshare()
		if masker, ok := tokenizer.(*mask.Masker); ok && masker.Adapt(&row, mask.Discard{}) == nil && len(row.Messages) == len(in.Messages) {
			limit, _ := strconv.Atoi(figures[2])
			if tokens, ends, err := tokenizer.Encode(&row); err == nil && strconv.Itoa(len(tokens.IDs)) == figures[1] {
				return slices.IndexFunc(ends, func(end int) bool { return end > limit })
			}
		}
	}
	c.notef("The place where it passes the limit is not marked: the tokenizer is not available, or the build counted other text than the source's.")
	return unknown
}

// show lists the messages and marks the offence. A quote alone can place it, where a number could not.
func (c *Case) show(conversations []*rollout.Conversation, at offence) {
	for _, conversation := range conversations {
		for _, turn := range stored.MessageView(conversation).Turns {
			m := Message{Conversation: conversation.Index, Number: turn.Message, Role: turn.Role, Text: turn.Spans[0].Text}
			number := toolDefinitions
			if m.Number != nil {
				number = *m.Number
			}
			switch {
			case m.Conversation != at.conversation:
			case number == at.message:
				m.Offending, m.Match = true, findQuote(m.Text, at.quote)
			case at.message == unknown && len(strings.Fields(at.quote)) >= phraseWords:
				m.Match = findQuote(m.Text, at.quote)
				m.Offending = m.Match != ""
			}
			c.Messages = append(c.Messages, m)
		}
	}
}
