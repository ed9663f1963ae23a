package leakage

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/rollsift/rollsift/internal/base/texts"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// A Place is a kind of training text.
type Place string

// The places where a question can stand.
const (
	Question       Place = "catalog's question"
	Solution       Place = "catalog's solution"
	Column         Place = "other columns"
	SystemPrompt   Place = "system prompt"
	Prompt         Place = "prompt"
	Reply          Place = "reply"
	Reasoning      Place = "reasoning"
	Arguments      Place = "tool arguments"
	ToolOutput     Place = "tool output"
	Label          Place = "name or id"
	ToolDefinition Place = "tool definition"
)

// A Text is one message, or part of one.
type Text struct {
	Place Place
	// Conversation and Message count from 0. For a tool definition, Message is its position.
	Conversation, Message int
	Content               string
}

// Where names the text for a person, as in "tool output (message 4)".
func (t Text) Where() string {
	switch {
	case t.Place == Column, t.Place == Question, t.Place == Solution:
		return string(t.Place)
	case t.Place == ToolDefinition:
		return fmt.Sprintf("%s %d", t.Place, t.Message)
	case t.Conversation > 0:
		return fmt.Sprintf("%s (conversation %d, message %d)", t.Place, t.Conversation, t.Message)
	}
	return fmt.Sprintf("%s (message %d)", t.Place, t.Message)
}

// asks reports whether the text sets the model a task.
func (t Text) asks() bool { return t.Place == Prompt || t.Place == Question }

// An Example is something that may be trained on: a task, a rollout or a row.
type Example struct {
	// Datasets are its backing datasets, normalized. None means that they are unknown.
	Datasets []string
	// Answer is the catalog's answer to its task, if known.
	Answer string
	Texts  []Text
}

// Example returns a catalog's task as something to check.
func (t *Task) Example() Example {
	example := Example{Datasets: t.Datasets, Answer: t.Answer, Texts: []Text{{Place: Question, Content: t.Question}}}
	if solution := t.solution(); solution != "" {
		example.Texts = append(example.Texts, Text{Place: Solution, Content: solution})
	}
	return example
}

// Texts lists all that the model saw or wrote in the conversations.
func Texts(conversations []*rollout.Conversation) []Text {
	size := 0
	for _, c := range conversations {
		size += 2*len(c.Messages) + len(c.Tools)
	}
	all := make([]Text, 0, size)
	for _, c := range conversations {
		for i := range c.Messages {
			for t := range texts.Of(&c.Messages[i]) {
				if place := placeOf(c.Messages[i].Role, t.Part); place != Label || mayBeProse(*t.Value) {
					all = append(all, Text{place, c.Index, i, *t.Value})
				}
			}
		}
		for i, tool := range c.Tools {
			all = append(all, Text{ToolDefinition, c.Index, i, tool})
		}
	}
	return all
}

// mayBeProse is false for the usual names and ids. A malformed call can have a whole question for its name.
func mayBeProse(label string) bool {
	return strings.ContainsFunc(label, func(r rune) bool { return r <= ' ' || r >= utf8.RuneSelf })
}

func placeOf(role string, part texts.Part) Place {
	switch {
	case part == texts.Reasoning:
		return Reasoning
	case part == texts.Arguments:
		return Arguments
	case part != texts.Content:
		return Label
	case role == rollout.System || role == rollout.Developer:
		return SystemPrompt
	case role == rollout.Assistant:
		return Reply
	case role == rollout.Tool:
		return ToolOutput
	}
	return Prompt
}

// openingPrompts yields the prompts before the model first wrote, each cut to promptBytes.
// Many harnesses give tool output as later prompts, which are too many to search for paraphrases.
func (x *Example) openingPrompts(yield func(Text) bool) {
	asked, answered := -1, -1
	for _, text := range x.Texts {
		switch {
		case text.asks() && text.Conversation != answered:
			asked, text.Content = text.Conversation, text.Content[:runeBoundary(text.Content, min(len(text.Content), promptBytes))]
			if !yield(text) {
				return
			}
		case text.Place != SystemPrompt && text.Place != Label:
			answered = asked
		}
	}
}

// prompts returns the Prompt of each conversation, and at least one.
func (x *Example) prompts() (prompts []string) {
	from := 0
	for i, text := range x.Texts {
		if text.Conversation != x.Texts[from].Conversation {
			prompts, from = append(prompts, (&Example{Texts: x.Texts[from:i]}).Prompt()), i
		}
	}
	return append(prompts, (&Example{Texts: x.Texts[from:]}).Prompt())
}

// Prompt returns what was asked: the user's messages before the model first wrote.
func (x *Example) Prompt() (prompt string) {
	for _, text := range x.Texts {
		switch {
		case text.Place == Prompt && prompt == "":
			prompt = text.Content
		case text.Place == Prompt:
			prompt += "\n" + text.Content
		case text.Place != SystemPrompt && text.Place != Label && prompt != "":
			return prompt
		}
	}
	return prompt
}
