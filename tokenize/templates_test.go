package tokenize

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rollsift/rollsift/internal/storage/hub/hubtest"
	"github.com/rollsift/rollsift/internal/token/bpe/bpetest"
	"github.com/rollsift/rollsift/internal/token/mask"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// Pieces of ChatML. In them, m is a message.
const (
	headOf   = `{{ '<|im_start|>' + m.role + '\n' }}`
	callsOf  = `{% for c in m.tool_calls or [] %}<tool_call>{{ c.function.name }}{{ c.function.arguments | tojson }}</tool_call>{% endfor %}`
	everyOne = `{% for m in messages %}` + headOf + `{{ m.content }}` + callsOf + `<|im_end|>{% endfor %}`
	prompt   = `{{ '<|im_start|>assistant\n' if add_generation_prompt }}`
)

func tooled(description string, messages ...rollout.Message) *rollout.Conversation {
	c := chatOf(messages...)
	c.Tools = []string{`{"name":"run","description":"` + description + `"}`}
	return c
}

func stopsOn(tokens ...string) string {
	var ids []string
	for _, token := range tokens {
		ids = append(ids, fmt.Sprint(256+len(bpetest.Merges)+slices.Index(bpetest.Added, token)))
	}
	return `{"eos_token_id": [` + strings.Join(ids, ", ") + `]}`
}

// In this template a turn goes on through calls and their results, and the next user ends it.
const oneLongTurn = `{% for m in messages %}{% if m.role == 'user' %}{{ '<|im_end|>' if not loop.first }}{{ m.content }}<|im_start|>` +
	`{% elif m.role == 'tool' %}({{ m.content }}){% else %}{{ m.content }}` + callsOf + `{% endif %}{% endfor %}`

func TestACallStopsOnATokenThatTheModelDeclares(t *testing.T) {
	example := func() *rollout.Conversation { return chatOf(user("a"), calling("{}"), result("r"), reply("b")) }
	const want = "a[«<tool_call>run{}</tool_call>»(r)«b]»"
	o := tiny(t, inline(t, oneLongTurn))
	run(t, o, example()).dropped(mask.TemplateError, "if the model stops on </tool_call>, list that under eos_token_id")

	writeFile(t, filepath.Join(o.Tokenizer, "generation_config.json"), stopsOn("<|im_end|>", "</tool_call>"))
	run(t, o, example()).shows(want).noted("stop_token_added")
	run(t, o, chatOf(user("a"), calling("{}"))).shows("a[«<tool_call>run{}</tool_call>»").noted()

	hub := hubtest.New(t)
	hub.Setenv(t)
	hub.Put("models/acme/student", map[string]string{
		"tokenizer.json": string(bpetest.TokenizerJSON()), "chat_template.jinja": oneLongTurn, "generation_config.json": stopsOn("<|im_end|>", "</tool_call>"),
	})
	o.Tokenizer, o.Template = "acme/student", ""
	run(t, o, example()).shows(want)
}

func TestADeclaredStopTokenCanOpenTheNextTurn(t *testing.T) {
	o := tiny(t, inline(t, `{% for m in messages %}{% if m.role == 'assistant' %}<think>{{ m.content }}</think>`+
		`{% else %}<|im_start|>{{ m.content }}{% endif %}{% endfor %}{{ '<think>' if add_generation_prompt }}`))
	writeFile(t, filepath.Join(o.Tokenizer, "generation_config.json"), stopsOn("<|im_start|>"))
	run(t, o, chatOf(user("a"), reply("b"), user("c"), reply("d"))).shows("[a<think>«b</think>[»c<think>«d</think>[»")
}

func TestALastReplyLeftOpenEndsLikeTheOthers(t *testing.T) {
	const open = `{% for m in messages %}` + headOf + `{{ m.content }}` + callsOf +
		`{{ '\n<|im_end|>\n' if m.role == 'assistant' and not loop.last }}{% endfor %}`
	o := tiny(t, inline(t, open+prompt))
	run(t, o, chatOf(user("a"), reply("b"), user("c"), reply("d"))).shows("[user/a[assistant/«b/]/»[user/c[assistant/«d/]/»").noted("stop_token_added")
	run(t, o, chatOf(user("a"), calling("{}"), result("r"), calling("{}"))).
		shows("[user/a[assistant/«<tool_call>run{}</tool_call>/]/»[tool/r[assistant/«<tool_call>run{}</tool_call>/]/»")
	run(t, o, chatOf(user("a"), reply("b"), user("c"))).shows("[user/a[assistant/«b/]/»[user/c").noted()

	closedAfterTheLoop := tiny(t, inline(t, open+`{{ '\n<|im_end|>\n' if messages[-1].role == 'assistant' }}`+prompt))
	run(t, closedAfterTheLoop, chatOf(user("a"), reply("b"))).shows("[user/a[assistant/«b/]/»").noted()
}

func TestAReplyMayStartLikeThePromptsOwnWords(t *testing.T) {
	o := tiny(t, inline(t, everyOne+prompt+`{{ 'Here goes:' if add_generation_prompt }}`))
	run(t, o, chatOf(user("a"), reply("Hello"))).shows("[user/a][assistant/«Hello]»")
}

func TestATemplateForToolsIsProbedWithOne(t *testing.T) {
	const forTools = `{% for tool in tools %}{{ tool | tojson }}{% endfor %}` + everyOne + prompt
	const want = `{"name": "run", "description": "d"}[user/a][assistant/«<tool_call>run{}</tool_call>]»`
	o := tiny(t, "")
	writeFile(t, filepath.Join(o.Tokenizer, "additional_chat_templates", "tool_use.jinja"), forTools)
	run(t, o, tooled("d", user("a"), calling("{}"))).shows(want)
	run(t, o, chatOf(user("a"), reply("b"))).shows("[user/a]/[assistant/«b]»/")

	o.Template = "tool_use"
	run(t, o, tooled("d", user("a"), calling("{}"))).shows(want)
	run(t, o, chatOf(user("a"), reply("b"))).dropped(mask.TemplateError, "requires tool definitions")
}

func TestATurnThatEndsEveryTextIsNotThePrompt(t *testing.T) {
	o := tiny(t, inline(t, everyOne+`{{ '<|im_start|>system\nAct.<|im_end|>' }}`+prompt))
	run(t, o, chatOf(user("a"), reply("b"))).shows("[user/a][assistant/«b]»[system/Act.]")
}

func TestACallWithNoStopTokenIsRefused(t *testing.T) {
	o := tiny(t, inline(t, `{% for m in messages %}`+headOf+`{{ m.content }}{{ m.tool_calls[0].function | tojson if m.tool_calls else '<|im_end|>' }}{% endfor %}`+prompt))
	run(t, o, chatOf(user("a"), calling("{}"), result("r"), reply("b"))).dropped(mask.TemplateError, "the template writes none after a tool call")
}

func TestALastReplyWrittenAfterTheLoop(t *testing.T) {
	o := tiny(t, inline(t, `{% set last = messages[-1] if messages[-1].role == 'assistant' %}`+
		`{% for m in (messages[:-1] if last else messages) %}`+headOf+`{{ m.content }}`+callsOf+`<|im_end|>{% endfor %}`+
		`{% if last %}{% set m = last %}{% if m.content %}`+headOf+`{{ '<think>\n' + m.content }}<|im_end|>{% endif %}`+
		`{% if m.tool_calls %}`+headOf+callsOf+`<|im_end|>{% endif %}{% endif %}`+prompt+`{{ '<think>\n' if add_generation_prompt }}`))
	run(t, o, chatOf(user("a"), reply("b"), user("c"), reply("d"))).
		shows("[user/a][assistant/«b]»[user/c][assistant/<think>/«d]»").noted("history_rewritten", "think_block_open")
	run(t, o, chatOf(user("a"), calling("{}"))).shows("[user/a][assistant/«<tool_call>run{}</tool_call>]»")

	both := calling("{}")
	both.Content = "b"
	run(t, o, chatOf(user("a"), both)).dropped(mask.TemplateError, "as two turns")

	o.Reasoning = mask.Inline
	run(t, o, chatOf(user("a"), reasoned("r", "b"))).shows("[user/a][assistant/<think>/«r/</think>//b]»").noted("reasoning_inlined")
}

func TestATemplateThatDemandsAReasoningField(t *testing.T) {
	o := tiny(t, inline(t, `{% for m in messages %}`+headOf+`{% if m.role == 'assistant' %}{{ '<think>' + m.reasoning_content + '</think>' }}{% endif %}`+
		`{{ m.content }}<|im_end|>{% endfor %}`+prompt))
	run(t, o, chatOf(user("a"), reply("b"))).shows("[user/a][assistant/«<think></think>b]»").noted("empty_reasoning_field").
		stores(1, `{"role":"assistant","content":"b","reasoning_content":""}`)
}

func TestReasoningThatOnlyLaterRepliesShowIsMasked(t *testing.T) {
	o := tiny(t, inline(t, `{% for m in messages %}`+headOf+`{{ m.reasoning_content if loop.index > 2 }}{{ m.content }}<|im_end|>{% endfor %}`+prompt))
	o.Reasoning = mask.Masked
	run(t, o, chatOf(user("a"), reply("b"), user("c"), reasoned("R", "d"))).shows("[user/a][assistant/«b]»[user/c][assistant/R«d]»")
}

func TestAnEscapedDefinitionIsNotLost(t *testing.T) {
	for filter, want := range map[string]string{
		"tojson(ensure_ascii=true)": `{"name": "run", "description": "\u00e9 < \ud83d\ude00"}`,
		"tojson | escape":           `{&#34;name&#34;: &#34;run&#34;, &#34;description&#34;: &#34;é &lt; 😀&#34;}`,
	} {
		o := tiny(t, inline(t, `{{ tools[0] | `+filter+` if tools }}`+everyOne+prompt))
		run(t, o, tooled("é < 😀", user("a"), reply("b"))).shows(want + "[user/a][assistant/«b]»")
	}
}

func TestAnEscapedArgumentIsNotMistakenForItsEcho(t *testing.T) {
	o := tiny(t, inline(t, `{% for i in range(messages | length) %}{% set m = messages[i] %}`+headOf+
		`{{ m.content }}{{ m.tool_calls[0].function | tojson(ensure_ascii=true) if m.tool_calls }}<|im_end|>{% endfor %}`+prompt))
	run(t, o, chatOf(user("a"), calling(`{"k":"é"}`), result("é"))).shows(`[user/a][assistant/«{"name": "run", "arguments": {"k": "\u00e9"}}]»[tool/é]`)
}
