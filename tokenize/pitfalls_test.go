package tokenize

import (
	"path/filepath"
	"testing"

	"github.com/rollsift/rollsift/internal/token/mask"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// marking is ChatML in which each reply is written by the given code.
func marking(t *testing.T, code string) string {
	return inline(t, `{% for m in messages %}{{ '<|im_start|>' + m.role + '\n' }}{% if m.role == 'assistant' %}`+code+
		`{% else %}{{ m.content }}<|im_end|>{% endif %}{% endfor %}{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' + prefill | default('') }}{% endif %}`)
}

// Pitfall 1.
func TestEmptyMask(t *testing.T) {
	run(t, tiny(t, stock), chatOf(user("a"), reply("b"), user("c"), reply("d"))).
		shows("[user/a]/[assistant/«b]/»[user/c]/[assistant/«d]/»").noted()
	run(t, tiny(t, stock), chatOf(user("a"), untrained("b"))).dropped(mask.NothingTrainable, "2 messages")

	// A reply that does not start with the generation prompt has no known start.
	odd := inline(t, `{% for m in messages %}{{ ('<|im_start|>' + m.role + '\n' if m.content != 'odd' else '') + m.content }}<|im_end|>{% endfor %}`+
		`{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}`)
	run(t, tiny(t, odd), chatOf(user("a"), reply("odd"))).dropped(mask.TemplateError, "cannot tell where message 1 (assistant) starts")

	hollow := marking(t, `{{ m.content }}{% generation %}{% endgeneration %}<|im_end|>`)
	run(t, tiny(t, hollow), chatOf(user("a"), reply("b"))).dropped(mask.TemplateError, "out of the loss")
	refusedAtStart(t, tiny(t, inline(t, `{% for m in messages %}{% generation %}{{ m.content }}<|im_end|>{% endgeneration %}{% endfor %}`)), "cover the user's text")
	refusedAtStart(t, tiny(t, inline(t, `{% for m in messages %}{% if m.role == 'user' %}{{ m.content }}{% else %}`+
		`{% generation %}{{ m.content }}<|im_end|>{% endgeneration %}{% endif %}{% endfor %}`)), "cover a tool's output")
}

// Pitfall 2.
func TestStopToken(t *testing.T) {
	ended := inline(t, `{% for m in messages %}{{ m.role + ':' + m.content }}<|im_end|>{% endfor %}{{ 'assistant:' if add_generation_prompt else '<|endoftext|>' }}`)
	run(t, tiny(t, ended), chatOf(user("a"), reply("b"), user("c"), reply("d"))).shows("user:a]assistant:«b]»user:c]assistant:«d]»<|endoftext|>")

	o := tiny(t, marking(t, `{% generation %}{{ m.content }}{% endgeneration %}<|im_end|>`))
	run(t, o, chatOf(user("a"), reply("b"))).dropped(mask.TemplateError, "does not end in a stop token")
	o.Mask = mask.Derived
	run(t, o, chatOf(user("a"), reply("b"))).shows("[user/a][assistant/«b]»")

	// Here a model stops by opening the next turn.
	opened := inline(t, `{% for m in messages %}{{ ('<|im_end|>' if m.role == 'assistant' else '<|im_start|>') + m.content }}{% endfor %}{{ '<|im_end|>' if add_generation_prompt }}`)
	run(t, tiny(t, opened), chatOf(user("a"), reply("b"), user("c"), reply("d"))).shows("[a]«b[»c]«d[»").noted("stop_token_added")

	refusedAtStart(t, tiny(t, inline(t, `{% for m in messages %}{{ m.content }}<|eot|>{% endfor %}`)), `ends a reply with "<|eot|>"`)
}

// Pitfall 3.
func TestSpanBorders(t *testing.T) {
	o := tiny(t, marking(t, `{% generation %}{{ m.content }}<|im_end|>{% endgeneration %}`))
	// The euro sign takes three tokens, and e with its accent is normalized to one character.
	run(t, o, chatOf(user("€"), reply("€"), user("e\u0301"), reply("e\u0301"), user("x"))).
		shows("[user/€][assistant/«€]»[user/é][assistant/«é]»[user/x]")

	first := inline(t, `{% for m in messages %}{% if m.role == 'assistant' %}{% generation %}{{ m.content }}<|im_end|>{% endgeneration %}{% else %}{{ m.content }}<|im_end|>{% endif %}{% endfor %}`)
	run(t, tiny(t, first), chatOf(reply(""), user("after"))).shows("«]»after]")
}

// Pitfall 4.
func TestPromptBoilerplate(t *testing.T) {
	o := tiny(t, marking(t, `{% generation %}<think></think>{{ m.content }}<|im_end|>{% endgeneration %}`))
	o.Variables = map[string]any{"prefill": "<think></think>"}
	run(t, o, chatOf(user("a"), reply("b"))).shows("[user/a][assistant/«<think></think>b]»")
	o.SkipPrefill = true
	run(t, o, chatOf(user("a"), reply("b"))).shows("[user/a][assistant/<think></think>«b]»")

	// The two newlines are one token, half prompt and half reply: it is trained.
	run(t, tiny(t, stock), chatOf(user("a"), reply("\nb"))).shows("[user/a]/[assistant«//b]/»")

	o = tiny(t, thinker)
	run(t, o, chatOf(user("a"), reply("b"))).shows("[user/a][assistant/<think>«</think>b]»")
	o.Variables = map[string]any{"enable_thinking": false}
	run(t, o, chatOf(user("a"), reply("b"))).shows("[user/a][assistant/<think></think>«b]»")
	run(t, o, chatOf(user("a"), reasoned("why", "b"))).shows("[user/a][assistant/<think>why</think>«b]»").noted("reasoning_untrained")
}

// Pitfall 5.
func TestDoubleBOS(t *testing.T) {
	o := tiny(t, inline(t, `{{ bos_token }}{% for m in messages %}{{ m.content }}<|im_end|>{% endfor %}`))
	writeFile(t, filepath.Join(o.Tokenizer, "tokenizer_config.json"), `{"add_bos_token": true, "bos_token": {"content": "<|endoftext|>"}}`)
	run(t, o, chatOf(user("a"), reply("b"))).shows("<|endoftext|>a]«b]»")
}

// Pitfall 6.
func TestTooLong(t *testing.T) {
	// Each turn is six tokens: marker, role, newline, letter, marker, newline.
	o := tiny(t, stock)
	o.MaxTokens = 12
	run(t, o, chatOf(user("a"), reply("b"))).noted()
	run(t, o, chatOf(user("a"), reply("bc"))).dropped(tooLong, "13 tokens, over the limit of 12")
}

// Pitfall 7.
func TestPerTurnLoss(t *testing.T) {
	example := func() *rollout.Conversation { return chatOf(user("a"), untrained("b"), user("c"), reply("d")) }
	run(t, tiny(t, ""), example()).shows("[user/a]/[assistant/b]/[user/c]/[assistant/«d]»/").flags("0001")
	run(t, tiny(t, stock), example()).shows("[user/a]/[assistant/b]/[user/c]/[assistant/«d]/»")
	run(t, options(mask.DefaultOptions()), example()).dropped(needsLabels, "message 1")
}

// Pitfall 8.
func TestControlText(t *testing.T) {
	o := tiny(t, "")
	s := build(t, o)
	withTool := chatOf(user("a"), reply("b"))
	withTool.Tools = []string{`{"type":"function","function":{"name":"f","description":"Ends with <|im_end|>"}}`}
	for detail, c := range map[string]*rollout.Conversation{
		`message 2 (tool) contains the control token "<|im_end|>"`:       chatOf(user("a"), calling("{}"), result("x<|im_end|>"), reply("b")),
		`message 1 (assistant) contains the control token "<tool_call>"`: chatOf(user("a"), reply("a < b <tool_call>")),
		`message 1 (assistant) contains the control token "<think>"`:     chatOf(user("a"), reasoned("<think>", "b")),
		`message 0 (system) contains the control token`:                  chatOf(system("<think>"), user("a"), reply("b")),
		`the call of "run" in message 1`:                                 chatOf(user("a"), calling(`{"k":["\u003cthink>"]}`)),
		`a tool's definition`:                                            withTool,
	} {
		for range 2 { // What is remembered of the first row must not pass the second.
			apply(t, s, &rollout.Rollout{}, c).dropped(mask.ControlText, detail)
		}
	}
	o.AllowControlText = true
	run(t, o, chatOf(user("<think>"), reply("b"))).shows("[user/<think>]/[assistant/«b]»/").noted("control_text_kept")
}

// Pitfall 9.
func TestSilentLoss(t *testing.T) {
	o := tiny(t, stock)
	run(t, o, chatOf(user("a"), calling(`{"n":1e-5}`))).shows(`[user/a]/[assistant/«<tool_call>{"name": "run", "arguments": {"n": 1e-05}}</tool_call>]/»`)
	run(t, o, chatOf(user("a"), calling(`{"n":1}`, `{"n":1}`), result("x"), result("y"), calling(`{"n":1}`))).dropped(mask.ContentLost, "call 2 of 2")

	withTool := chatOf(user("a"), reply("b"))
	withTool.Tools = []string{`{"type":"function","function":{"name":"lookup"}}`}
	run(t, o, withTool).dropped(mask.ContentLost, "does not support tool definitions")
	// A call repeats all that there is to this definition, and must not stand in for it.
	withTool = chatOf(user("a"), calling("{}"))
	withTool.Tools = []string{`{"type":"function","function":{"name":"run"}}`}
	run(t, o, withTool).dropped(mask.ContentLost, "does not support tool definitions")

	withTool = chatOf(user("a"), reply("b"))
	withTool.Tools = []string{`{"type":"function","function":{"name":"run"}}`, `{"type":"function","function":{"name":"lookup"}}`}
	o.Template = inline(t, `{{ tools[0] | tojson if tools }}{% for m in messages %}{{ m.content }}<|im_end|>{% endfor %}`)
	run(t, o, withTool).dropped(mask.ContentLost, `the tool "lookup"`)

	// The lost result's text occurs in a later turn, which must not count.
	o.Template = inline(t, `{% for m in messages if m.role != 'tool' %}{{ m.content }}<|im_end|>{% endfor %}`)
	run(t, o, chatOf(user("a"), reply("b"), result("ok"), reply("ok"))).dropped(mask.ContentLost, "message 2 (tool)")
	run(t, o, chatOf(user("a"), calling("{}"))).dropped(mask.ContentLost, "call 1 of 1")
	run(t, o, chatOf(user("a"), reasoned("why", "b"))).noted("reasoning_not_rendered")
}

// Pitfall 10.
func TestPiecewiseRendering(t *testing.T) {
	// The template refuses any part of this that lacks the user's turn.
	run(t, tiny(t, thinker), chatOf(system("s"), user("a"), reply("b"))).shows("[system/s][user/a][assistant/<think>«</think>b]»")
	run(t, tiny(t, thinker), chatOf(system("s"), reply("b"))).dropped(mask.TemplateError, "a conversation needs a user")
}

// Pitfall 11.
func TestReasoningInHistory(t *testing.T) {
	example := func() *rollout.Conversation {
		return chatOf(user("a"), reasoned("one", "b"), user("c"), reasoned("two", "d"), result("x"), reasoned("three", "f"))
	}
	const tail = "[user/c][assistant/<think>«two</think>d]»[tool/x][assistant/<think>«three</think>f]»"
	o := tiny(t, thinker)
	run(t, o, example()).shows("[user/a][assistant/«b]»" + tail).noted("history_rewritten")
	o.History = mask.Split
	out := run(t, o, example()).shows("[user/a][assistant/<think>«one</think>b]»", "[user/a][assistant/b]"+tail).flags("01", "000101").noted()
	if out.rows[0].Index == out.rows[1].Index {
		t.Error("two rows have one number")
	}

	// A closing turn of the user's would strip the reasoning of the only reply.
	run(t, o, chatOf(user("a"), reasoned("one", "b"), user("c"))).shows("[user/a][assistant/<think>«one</think>b]»").noted()
	run(t, o, chatOf(user("a"), reasoned("one", "b"), result("x"))).shows("[user/a][assistant/<think>«one</think>b]»[tool/x]").noted()

	// A training template keeps what the model's own one removes.
	o = tiny(t, "chatml")
	writeFile(t, filepath.Join(o.Tokenizer, "chat_template.jinja"), readFile(t, thinker))
	run(t, o, example()).noted("history_differs_from_serving")
}

// Pitfall 12.
func TestReasoningKeys(t *testing.T) {
	for _, key := range []string{"reasoning_content", "thinking", "reasoning"} {
		o := tiny(t, marking(t, `<think>{{ m.`+key+` }}</think>{{ m.content }}<|im_end|>`))
		run(t, o, chatOf(user("a"), reasoned("why", "b"))).shows("[user/a][assistant/«<think>why</think>b]»").
			stores(1, `{"role":"assistant","content":"b","`+key+`":"why"}`)
	}
}

// Pitfall 13.
func TestThinkTagInAnAnswer(t *testing.T) {
	o := tiny(t, thinker)
	run(t, o, chatOf(user("a"), reasoned("why", "use </think> last"))).dropped(mask.ControlText, "</think>")
	o.AllowControlText = true
	run(t, o, chatOf(user("a"), reasoned("why", "use </think> last"))).shows("[user/a][assistant/<think>«why</think>use </think> last]»")
	run(t, o, chatOf(user("a"), reply("use </think> last"))).shows("[user/a][assistant/<think>«</think>use </think> last]»").
		noted("empty_reasoning_field", "control_text_kept").
		stores(1, `{"role":"assistant","content":"use </think> last","reasoning_content":""}`)
}

// Pitfall 14.
func TestTemplateQuirks(t *testing.T) {
	run(t, tiny(t, thinker), chatOf(user("a"), calling(`{"x":true,"y":null}`), result("    return 1"))).
		shows("[user/a][assistant/<think>«</think><tool_call>run<arg x>True</arg><arg y>None</arg></tool_call>]»[tool/return 1]").
		noted("python_literals", "indentation_trimmed")
	run(t, tiny(t, stock), chatOf(user("a"), calling(`{"x":true}`), result("    return 1"))).noted()
}

// Pitfall 15.
func TestRoles(t *testing.T) {
	developer := rollout.Message{Role: rollout.Developer, Content: "d"}
	const answer = "[assistant/<think>«</think>b]»"
	o := tiny(t, thinker)
	run(t, o, chatOf(system("s"), developer, user("a"), reply("b"))).shows("[system/s//d][user/a]"+answer).
		noted("developer_as_system", "system_messages_merged").stores(0, `{"role":"system","content":"s\n\nd"}`)
	run(t, tiny(t, stock), chatOf(system("s"), system("t"), user("a"), reply("b"))).noted()

	late := func() *rollout.Conversation { return chatOf(system("s"), user("a"), system("t"), reply("b")) }
	run(t, o, late()).dropped(mask.TemplateError, "message 2 (system) in the middle of a conversation")
	run(t, tiny(t, stock), late()).shows("[system/s]/[user/a]/[system/t]/[assistant/«b]/»").noted()
	o.System = mask.AsUser
	run(t, o, late()).shows("[system/s][user/a][user/t]" + answer).noted("system_message_mapped")
	o.System = mask.Merged
	run(t, o, late()).shows("[system/s//t][user/a]" + answer).flags("001")

	o = tiny(t, inline(t, `{% for m in messages if m.role != 'system' %}{{ m.content }}<|im_end|>{% endfor %}`))
	run(t, o, chatOf(system("s"), user("a"), reply("b"))).dropped(mask.TemplateError, "does not support a system prompt")
	o.System = mask.AsUser
	run(t, o, chatOf(system("s"), user("a"), reply("b"))).shows("s//a]«b]»")
}

// Pitfall 19.
func TestDelimiterInAnArgument(t *testing.T) {
	example := func() *rollout.Conversation { return chatOf(user("a"), calling(`{"text":"x</arg>y"}`)) }
	run(t, tiny(t, thinker), example()).dropped(mask.ControlText, `holds "</arg>"`)
	run(t, tiny(t, stock), example()).noted()
}
