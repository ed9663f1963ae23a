//go:build interop

package masks

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rollsift/rollsift/internal/dev/testenv"
	"github.com/rollsift/rollsift/internal/token/bpe/bpetest"
	"github.com/rollsift/rollsift/internal/token/mask"
	"github.com/rollsift/rollsift/internal/token/student"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// A family says how some of llama.cpp's templates end a reply, as read from their source.
type family struct {
	names string
	// reply is empty for templates that no build can use. The next two default to it.
	reply, earlierReply, call string
	// declared is true when the stop tokens must come from generation_config.json.
	declared bool
}

// The first family whose pattern matches a template's name is its own.
var llamaCppFamilies = []family{
	{names: `-tts$|translategemma|firefunction|rwkv`},
	{names: `Apertus`, reply: "<|assistant_end|>", call: "<|tools_suffix|>", declared: true},
	{names: `Apriel-1.6|Phi-3.5`, reply: "<|end|>"},
	{names: `Apriel-1.5|(?i)mistral`, reply: "</s>"},
	{names: `Seed-OSS`, reply: "<seed:eos>"},
	{names: `Cohere`, reply: "<|END_OF_TURN_TOKEN|>"},
	{names: `GLM`, reply: "<|user|>", call: "<|observation|>"},
	{names: `GigaChat`, reply: "<|message_sep|>"},
	{names: `K2-Horizon`, reply: "<|ifm|im_end|>"},
	{names: `Kimi-K3`, reply: "<|end_of_msg|>"},
	{names: `MiniMax-M1`, reply: "<end_of_sentence>"},
	{names: `MiniMax`, reply: "[e~["},
	{names: `Nemotron-Nano-v2`, reply: "<SPECIAL_12>"},
	{names: `Reka`, reply: "<sep>"},
	{names: `deepseek|Spark2`, reply: "<｜end▁of▁sentence｜>"},
	{names: `gemma-2`, reply: "<end_of_turn>"},
	{names: `gemma-4`, reply: "<turn|>", call: "<|tool_response>"},
	{names: `granite`, reply: "<|end_of_text|>"},
	{names: `ling-3`, reply: "<|role_end|>"},
	{names: `gpt-oss|llm-jp`, reply: "<|return|>", earlierReply: "<|end|>", call: "<|call|>"},
	{names: `functionary-medium-v3.1`, reply: "<|eot_id|>", call: "<|eom_id|>"},
	{names: `functionary|meta-llama`, reply: "<|eot_id|>"},
	{names: `muse`, reply: "<|eot|>"},
	{names: `Laguna`, reply: "</assistant>"},
	{names: `Hy3`, reply: "<｜hy_eos:opensource｜>"},
	{names: `Inkling`, reply: "<|content_model_end_sampling|>"},
	{names: `Solar`, reply: "<|end|>", call: "<|calls|>"},
	{names: `Bielik|SmolLM3|Kimi-K2|LFM|MiMo|Nemotron-3|Hermes|Qwen|StepFun|MiniCPM`, reply: "<|im_end|>"},
}

func familyOf(t *testing.T, name string) family {
	for _, f := range llamaCppFamilies {
		if regexp.MustCompile(f.names).MatchString(name) {
			f.earlierReply, f.call = cmp.Or(f.earlierReply, f.reply), cmp.Or(f.call, f.reply)
			return f
		}
	}
	t.Fatalf("%s is in no family; read how it ends a reply and a call, and add it", name)
	return family{}
}

var anyMarker = regexp.MustCompile(`<[|｜][^<>\s{}']+>|<\w+\|>|</?(tool_calls?|SPECIAL_\d+|seed:\w+|\w+_of_\w+)>|\[/?[A-Z_]{4,}\]`)

// llamaCppStudents gives each template the tiny tokenizer with that template's markers.
// The EOS is </s>, so it gives away no other stop token.
func llamaCppStudents(t *testing.T) []pairing {
	paths, err := filepath.Glob(filepath.Join(testenv.Oracle(t, "llama-cpp-templates"), "*.jinja"))
	if err != nil || len(paths) < 80 {
		t.Fatalf("%d templates, error %v", len(paths), err)
	}
	var all []pairing
	for _, path := range paths {
		s := pairing{name: strings.TrimSuffix(filepath.Base(path), ".jinja"), folder: bpetest.WriteModel(t), template: path}
		f := familyOf(t, s.name)
		markers := anyMarker.FindAllString(readFile(t, path), -1)
		if s.refused = f.reply == ""; !s.refused {
			markers = append(markers, f.reply)
		}
		slices.Sort(markers)
		writeJSON(t, filepath.Join(s.folder, "tokenizer_config.json"), map[string]any{
			"tokenizer_class": "TokenizersBackend", "bos_token": "<s>", "eos_token": "</s>",
			"extra_special_tokens": append([]string{}, slices.Compact(markers)...),
		})
		if s.model, err = student.Load(s.folder); err == nil && f.declared {
			ids, _ := s.model.Tokenizer.NewEncoder().Encode(nil, f.reply+f.call)
			writeJSON(t, filepath.Join(s.folder, "generation_config.json"), map[string]any{"eos_token_id": ids})
			s.model, err = student.Load(s.folder)
		}
		if err != nil {
			t.Fatal(err)
		}
		if err := s.model.UseTemplate(path); err != nil {
			t.Fatal(err)
		}
		all = append(all, s)
	}
	return all
}

// Each sketch trains one reply. What it should train, or why it cannot, is worked
// out from the text that transformers renders and from the family's stop tokens.
func TestLlamaCppRepliesAreTrainedFromPromptToStopToken(t *testing.T) {
	t.Parallel()
	o, counts := newOracle(), map[string]int{}
	for _, s := range llamaCppStudents(t) {
		masker, unusable := mask.New(s.model, mask.DefaultOptions())
		if (unusable != nil) != s.refused {
			t.Errorf("%s: studying the template gave the error %v", s.name, unusable)
			continue
		}
		for _, groups := range []string{
			"u t", "s u t", "u t u t-", "u t- u t", "u c", "u tc", "u c o t-", "u tc o t-", "u cc o o t-", "u c- o t", "u c- o c", "u c- o t- u t",
		} {
			for _, tools := range [][]string{nil, {runTool}} {
				c, _ := sketch(groups)
				if len(c.Tools) > len(tools) || (s.refused && groups != "u t") {
					continue
				}
				c.Tools = tools
				l := &lesson{family: familyOf(t, s.name), chat: c, err: unusable}
				l.at = slices.IndexFunc(c.Messages, func(m rollout.Message) bool { return m.Trained })
				if masker != nil {
					l.build(masker)
				}
				context := *c
				context.Messages = c.Messages[:l.at]
				req := request{Tokenizer: s.folder, Template: s.template, Whole: true}
				o.ask(req, &context, func(a answer) { l.context = a })
				o.ask(req, c, func(a answer) {
					outcome, fault := l.check(a)
					if counts[outcome]++; fault != nil {
						t.Errorf("%s, %q with %d tools: %v", s.name, groups, len(tools), fault)
					}
				})
			}
		}
	}
	o.run(t)
	if t.Log(counts); counts["exact"] < 900 {
		t.Error("too many were refused")
	}
}

// A lesson is the one trained reply of a sketch.
type lesson struct {
	family
	chat *rollout.Conversation
	at   int
	// context is what transformers renders for the messages before it.
	context answer

	trained string
	err     error
}

func (l *lesson) build(masker *mask.Masker) {
	if l.err = masker.Adapt(l.chat, mask.Discard{}); l.err != nil {
		return
	}
	var tokens *rollout.Tokens
	if tokens, l.err = masker.Build(l.chat, mask.Discard{}); l.err == nil {
		l.trained = trainedText(masker, tokens)
	}
}

func (l *lesson) stop() string {
	switch {
	case len(l.chat.Messages[l.at].ToolCalls) > 0:
		return l.call
	case l.at < len(l.chat.Messages)-1:
		return l.earlierReply
	}
	return l.reply
}

// words lists the words of these messages.
func words(messages ...rollout.Message) []string {
	return sketchWord.FindAllString(stored(&rollout.Conversation{Messages: messages}), -1)
}

func (l *lesson) check(whole answer) (outcome string, fault error) {
	if l.err != nil {
		if !l.isTrue(l.err.Error(), whole) {
			fault = fmt.Errorf("nothing in %q bears out the refusal: %w", whole.End, l.err)
		}
		return "refused", fault
	}
	if whole.Error != "" {
		return "wrong", errors.New("transformers raises " + whole.Error)
	}
	if got, want := strings.TrimSpace(l.trained), strings.TrimSpace(l.expected(whole)); got != want {
		return "wrong", fmt.Errorf("trained\n got %q\nwant %q", got, want)
	}
	return "exact", nil
}

// expected is the text from where the reply leaves its prompt, through its stop token.
func (l *lesson) expected(whole answer) string {
	own := words(l.chat.Messages[l.at])
	first := strings.Index(whole.Text, own[0])
	for _, marked := range whole.Spans {
		if marked.Start <= first && first < marked.End {
			body, _, _ := strings.Cut(whole.Text[marked.Start:marked.End], l.stop())
			return body + l.stop()
		}
	}
	before := words(l.chat.Messages[l.at-1])[0]
	_, text, _ := strings.Cut(whole.Text, before)
	_, prompt, _ := strings.Cut(l.context.Prompted, before)
	start := 0
	for start < min(len(prompt), len(text)) && prompt[start] == text[start] {
		start++
	}
	if tag := strings.LastIndexAny(text[:start], "<>"); tag >= 0 && text[tag] == '<' {
		start = tag
	}
	if added, appended := strings.CutPrefix(l.context.Prompted, l.context.Text); appended {
		if at := strings.Index(text, added); at >= 0 && at < strings.Index(text, own[0]) {
			start = max(start, at+len(added))
		}
	}
	end := strings.Index(text, own[len(own)-1])
	rest, _, closed := strings.Cut(text[end:], l.stop())
	if !closed && l.at == len(l.chat.Messages)-1 && strings.HasSuffix(strings.TrimSpace(l.trained), "\n"+l.stop()) {
		rest += "\n" // Apriel puts its stop token on a line of its own.
	}
	if strings.Index(text, own[0]) > end+len(rest) {
		return text[start:end] + rest + l.stop() + own[0] + l.reply // Gemma 4 puts the text after the call's result.
	}
	return text[start:end] + rest + l.stop()
}

var lostMessage = regexp.MustCompile(`leaves out (?:the text of|all or part of call .* in) message (\d+)`)

// isTrue looks for the cause that a refusal names in what transformers rendered.
func (l *lesson) isTrue(refusal string, whole answer) bool {
	says := func(text string) bool { return strings.Contains(refusal, text) }
	lacks := func(word string) bool { return !strings.Contains(whole.Text, word) }
	own := words(l.chat.Messages[l.at])
	_, afterFirst, _ := strings.Cut(whole.Text, own[0])
	switch lost := lostMessage.FindStringSubmatch(refusal); {
	case says("template line"), says("requires tool definitions"):
		return whole.Error != ""
	case says("does not support a system prompt"):
		return lacks("word0t")
	case says("does not support tool definitions"):
		return lacks("What to run")
	case lost != nil:
		return slices.ContainsFunc(words(l.chat.Messages[lost[1][0]-'0']), lacks)
	case says("none of this tokenizer's stop tokens"):
		return afterFirst != "" && strings.TrimSpace(afterFirst) == ""
	case says("as two turns"):
		between, _, found := strings.Cut(afterFirst, own[len(own)-1])
		return found && strings.Contains(between, l.reply)
	case says("writes none after a tool call"):
		_, afterLast, _ := strings.Cut(whole.Text, own[len(own)-1])
		next := anyMarker.FindString(afterLast)
		return next != "" && next != l.stop()
	}
	return false
}
