package tokenize

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rollsift/rollsift/internal/storage/hub/hubtest"
	"github.com/rollsift/rollsift/internal/token/mask"
	"github.com/rollsift/rollsift/internal/token/student"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

func TestWithoutATokenizerOnlyCountsAreKept(t *testing.T) {
	env := &pipeline.Env{}
	s, err := newStage(t.Context(), env, options(mask.DefaultOptions()))
	if err != nil {
		t.Fatal(err)
	}
	if env.Tokenization.IDs || env.Tokenization.Tokenizer != "o200k_base" {
		t.Errorf("tokenization is %+v", env.Tokenization)
	}
	// Each turn is its two markers, its role, one word and two newlines.
	tokens := apply(t, s, &rollout.Rollout{}, chatOf(user("hello"), reply("hi"))).noted().rows[0].Tokens
	if len(tokens.IDs) != 12 || tokens.Trainable() != 3 {
		t.Errorf("%d tokens, %d trained; want 12 and 3", len(tokens.IDs), tokens.Trainable())
	}
}

func TestLossControl(t *testing.T) {
	example := func() *rollout.Conversation {
		failure := result("x")
		failure.Failed = true
		return chatOf(user("a"), reply("b"), failure, reply("c"), result("y"), reasoned("why", "d"))
	}
	const text = "[user/a]/[assistant/%s/[tool/x]/[assistant/%s/[tool/y]/[assistant/%s/"
	const reasons = "«<think>why</think>d]»"
	for name, test := range map[string]struct {
		set         func(*options)
		want, flags string
	}{
		"last":           {func(o *options) { o.Train = mask.Last }, fmt.Sprintf(text, "b]", "c]", reasons), "000001"},
		"failed":         {func(o *options) { o.SkipFailedCalls = true }, fmt.Sprintf(text, "b]", "«c]»", reasons), "000101"},
		"mask reasoning": {func(o *options) { o.Reasoning = mask.Masked }, fmt.Sprintf(text, "«b]»", "«c]»", "«<think>»why«</think>d]»"), "010101"},
		"drop reasoning": {func(o *options) { o.Reasoning = mask.Dropped }, fmt.Sprintf(text, "«b]»", "«c]»", "«d]»"), "010101"},
	} {
		t.Run(name, func(t *testing.T) {
			o := tiny(t, "")
			test.set(&o)
			run(t, o, example()).shows(test.want).flags(test.flags)
		})
	}
}

func TestASubagentsFaultCostsItsRowAlone(t *testing.T) {
	faulty := func(subagent bool) *rollout.Conversation {
		c := chatOf(user("<think>"), reply("b"))
		c.Subagent = subagent
		return c
	}
	out := run(t, tiny(t, stock), faulty(true), chatOf(user("a"), reply("b"))).shows("[user/a]/[assistant/«b]/»")
	if len(out.DroppedRows) != 1 || out.DroppedRows[0].Reason != mask.ControlText || out.rows[0].Index != 1 {
		t.Errorf("dropped %+v and kept conversation %d", out.DroppedRows, out.rows[0].Index)
	}
	run(t, tiny(t, stock), chatOf(user("a"), reply("b")), faulty(false)).dropped(mask.ControlText, "conversation 1: ")
	run(t, tiny(t, stock), faulty(true)).dropped(mask.ControlText, "message 0")
}

func TestAnEarlierContextWithNothingToLearn(t *testing.T) {
	idle := func() *rollout.Conversation { return chatOf(user("a"), untrained("b")) }
	out := run(t, tiny(t, stock), idle(), chatOf(user("c"), reply("d"))).shows("[user/c]/[assistant/«d]/»")
	if len(out.DroppedRows) != 1 || out.DroppedRows[0].Reason != mask.NothingTrainable {
		t.Errorf("dropped rows: %+v", out.DroppedRows)
	}
	run(t, tiny(t, stock), chatOf(user("c"), reply("d")), idle()).dropped(mask.NothingTrainable, "conversation 1: ")
}

func TestReasoningThatIsShownOnlyBesideCalls(t *testing.T) {
	o := tiny(t, marking(t, `{% for c in m.tool_calls or [] %}<think>{{ m.reasoning }}</think>{{ c.function.name }}{{ c.function.arguments | tojson }}{% endfor %}{{ m.content }}<|im_end|>`))
	o.Reasoning = mask.Masked
	call := calling("{}")
	call.Reasoning = "why"
	run(t, o, chatOf(user("a"), call)).shows("[user/a][assistant/«<think>»why«</think>run{}]»").noted("reasoning_key")
	run(t, o, chatOf(user("a"), reasoned("why", "b"))).noted("reasoning_key", "reasoning_not_rendered")
}

func TestInlineReasoning(t *testing.T) {
	example := func() *rollout.Conversation { return chatOf(user("a"), reasoned("why", "b")) }
	o := tiny(t, marking(t, `{{ m.content }}<|im_end|>`))
	o.Reasoning = mask.Inline
	run(t, o, example()).shows("[user/a][assistant/«<think>/why/</think>//b]»").noted("reasoning_inlined").
		stores(1, `{"role":"assistant","content":"<think>\nwhy\n</think>\n\nb"}`)
	run(t, o, chatOf(user("a"), reasoned("a </think> b", "c"))).dropped(mask.ControlText, "</think>")
	run(t, o, chatOf(user("a"), reply("<think>unclosed"))).dropped(mask.ControlText, "<think>")

	o.Variables = map[string]any{"prefill": "<think>"}
	run(t, o, example()).shows("[user/a][assistant/<think>«/why/</think>//b]»")

	o.Variables, o.Template = nil, marking(t, `{{ m.content.split('</think>')[-1] }}<|im_end|>`)
	run(t, o, example()).dropped(mask.ContentLost, "message 1")
	o.Template = thinker
	run(t, o, example()).shows("[user/a][assistant/<think>«why</think>b]»").noted()
}

func TestATemplateOnTheHub(t *testing.T) {
	hub := hubtest.New(t)
	hub.Setenv(t)
	hub.Put("datasets/org/templates", map[string]string{"stock.jinja": readFile(t, stock)})
	run(t, tiny(t, "hf://datasets/org/templates/stock.jinja"), chatOf(user("a"), reply("b"))).shows("[user/a]/[assistant/«b]/»")
	refusedAtStart(t, tiny(t, "hf://datasets/org/templates/absent.jinja"), "absent.jinja")
}

func TestAModelThatIsNotOnTheHub(t *testing.T) {
	hubtest.New(t).Setenv(t)
	o := tiny(t, "")
	o.Tokenizer = "org/absent"
	refusedAtStart(t, o, "tokenizer: org/absent: ")
}

func TestOnlyTheLastConversation(t *testing.T) {
	subagent := chatOf(user("x"), reply("y"))
	subagent.Subagent = true
	o := tiny(t, stock)
	o.Conversations = mask.Last
	out := run(t, o, chatOf(user("a"), reply("b")), chatOf(user("c"), reply("d")), subagent).shows("[user/c]/[assistant/«d]/»")
	if len(out.DroppedRows) != 2 {
		t.Errorf("dropped rows: %+v", out.DroppedRows)
	}
}

func TestArgumentsAsText(t *testing.T) {
	o := tiny(t, marking(t, `{{ m.content }}{% for c in m.tool_calls or [] %}{{ c.function.name + c.function.arguments }}{% endfor %}<|im_end|>`))
	run(t, o, chatOf(user("a"), calling(`{"n":1e-5}`))).shows(`[user/a][assistant/«run{"n":1e-5}]»`).noted("arguments_as_text").
		stores(1, `{"role":"assistant","content":"","tool_calls":[{"type":"function","function":{"name":"run","arguments":"{\"n\":1e-5}"}}]}`)
}

func TestATemplateThatBuildsItsOwnList(t *testing.T) {
	o := tiny(t, inline(t, `{% set s = namespace(all=[]) %}{% for m in messages %}{% set s.all = s.all + [{'role': m.role, 'text': m.content}] %}{% endfor %}`+
		`{% for m in s.all %}{{ '(' + m.text + ')' if m.role == 'user' else m.text + '<|im_end|>' }}{% endfor %}`))
	run(t, o, chatOf(user("f(x)"), reply("b"), user("c"), reply("d"))).shows("(f(x))«b]»(c)«d]»")
	run(t, o, chatOf(user("a"), reply("b"), reply("c"))).dropped(mask.TemplateError, "cannot tell where message 2")
}

func TestNamedTemplatesVariablesAndDate(t *testing.T) {
	o := tiny(t, "")
	if err := os.Remove(filepath.Join(o.Tokenizer, "chat_template.jinja")); err != nil {
		t.Fatal(err)
	}
	refusedAtStart(t, o, "no default chat template")

	const loop = `{% for m in messages %}{{ m.content }}<|im_end|>{% endfor %}`
	writeFile(t, filepath.Join(o.Tokenizer, "tokenizer_config.json"), `{"chat_template": [
		{"name": "default", "template": "{{ strftime_now('%d %b %Y') }} {{ heat }} `+loop+`"},
		{"name": "tool_use", "template": "{{ tools | tojson }}`+loop+`"}]}`)
	o.Date, o.Variables = "2030-03-04", map[string]any{"heat": 1.0}
	withTool := chatOf(user("x"), reply("y"))
	withTool.Tools = []string{`{"name":"f"}`}
	run(t, o, chatOf(user("x"), reply("y")), withTool).shows("04 Mar 2030 1.0 x]«y]»", `[{"name": "f"}]x]«y]»`)
	o.Template = "tool_use"
	run(t, o, chatOf(user("x"), reply("y"))).shows("nullx]«y]»")
	o.Template = "rag"
	refusedAtStart(t, o, "named templates: default, tool_use, chatml")
}

func TestBadOptions(t *testing.T) {
	for want, set := range map[string]func(*options){
		"YYYY-MM-DD":             func(o *options) { o.Date = "today" },
		"is set by rollsift":     func(o *options) { o.Variables = map[string]any{"tools": nil} },
		"cannot be rendered":     func(o *options) { o.Source, o.History = mask.Captured, mask.Split },
		"set tokenizer too":      func(o *options) { o.Tokenizer = "" },
		"is not a folder":        func(o *options) { o.Tokenizer = "qwen" },
		"has no tokenizer.json":  func(o *options) { o.Tokenizer = t.TempDir() },
		"inline.jinja: template": func(o *options) { o.Template = inline(t, "{% for %}") },
	} {
		o := tiny(t, stock)
		set(&o)
		refusedAtStart(t, o, want)
	}
}

func TestNestedVariablesKeepTheirFloats(t *testing.T) {
	o := tiny(t, inline(t, `{{ x }}{% for m in messages %}{{ m.content }}<|im_end|>{% endfor %}`))
	o.Variables = map[string]any{"x": []any{1, 1.0, map[string]any{"k": 2.0}}}
	run(t, o, chatOf(user("a"), reply("b"))).shows("[1, 1.0, {'k': 2.0}]a]«b]»")
}

func TestARunawayTemplateStopsTheBuild(t *testing.T) {
	spinsOn := func(condition string) options {
		return tiny(t, inline(t, `{% for m in messages %}{% if `+condition+` %}{% for i in range(99999) %}{% for j in range(99999) %}{% endfor %}{% endfor %}{% endif %}`+
			`{{ m.content }}<|im_end|>{% endfor %}`))
	}
	refusedAtStart(t, spinsOn(`m.tool_calls`), "limit on steps")

	o := spinsOn(`m.content == 'spin'`)
	for _, o.History = range []string{"keep", mask.Split} {
		var r rollout.Rollout
		r.SetConversations([]*rollout.Conversation{chatOf(user("spin"), reply("b"))})
		err := build(t, o).Apply(t.Context(), &r)
		if _, dropped := errors.AsType[*pipeline.Drop](err); dropped || err == nil || !strings.Contains(err.Error(), "limit on steps") {
			t.Errorf("history: %s gave %v, want an error that is no drop", o.History, err)
		}
	}
	// A very long conversation may itself be the cause, so it costs only its row.
	o.History = "keep"
	long := slices.Repeat([]rollout.Message{user("spin"), reply("b")}, 51)
	run(t, o, chatOf(long...)).dropped(mask.TemplateError, "limit on steps")
}

func TestMessageEnds(t *testing.T) {
	o := tiny(t, stock)
	m, err := student.Load(o.Tokenizer)
	if err == nil {
		err = m.UseTemplate(stock)
	}
	if err != nil {
		t.Fatal(err)
	}
	masker, err := mask.New(m, mask.Options(o))
	if err != nil {
		t.Fatal(err)
	}
	_, ends, err := masker.Encode(chatOf(user("a"), reply("bc"), user("d")))
	if want := []int{6, 13, 19}; err != nil || !slices.Equal(ends, want) {
		t.Errorf("got %v, %v; want %v", ends, err, want)
	}
}

func TestTextBesideAnEarlierCall(t *testing.T) {
	// Like old reasoning, that text is shown only until a final answer follows.
	o := tiny(t, marking(t, `{% if loop.last or messages[-1].tool_calls %}{{ m.reasoning_content | default('') + m.content }}{% elif not m.tool_calls %}{{ m.content }}{% endif %}`+
		`{% for c in m.tool_calls or [] %}{{ c.function.name }}{{ c.function.arguments | tojson }}{% endfor %}<|im_end|>`))
	example := func() *rollout.Conversation {
		call := calling("{}")
		call.Content = "Look. "
		return chatOf(user("a"), call, result("x"), reply("b"))
	}
	run(t, o, example()).dropped(mask.ContentLost, "try history: split")
	o.History = mask.Split
	run(t, o, example()).shows("[user/a][assistant/«Look. run{}]»", "[user/a][assistant/run{}][tool/x][assistant/«b]»")
}

func TestResultsInsideTheCallingTurn(t *testing.T) {
	o := tiny(t, inline(t, `{% for m in messages %}{% if m.role == 'user' %}{{ m.content }}<|im_end|>{% elif m.role == 'assistant' %}`+
		`{% for c in m.tool_calls or [] %}{{ c.function | tojson }}</tool_call>{% endfor %}`+
		`{% if m.tool_calls and loop.nextitem %}{{ loop.nextitem.content }}<tool_call>{% endif %}`+
		`{{ m.content }}{% if not m.tool_calls %}<|im_end|>{% endif %}{% endif %}{% endfor %}`))
	run(t, o, chatOf(user("a"), calling("{}"), result("x"), reply("b"))).shows(`a]«{"name": "run", "arguments": {}}</tool_call>»x<tool_call>«b]»`).noted()

	// Once a result follows, the text beside the call stands behind it.
	call := calling("{}")
	call.Content = "Look."
	run(t, o, chatOf(user("a"), call, result("x"), reply("b"))).noted("history_rewritten")
}
