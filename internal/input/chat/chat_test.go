package chat

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// describe gives the messages, then any repairs and faults.
func describe(t *testing.T, messages string) string {
	t.Helper()
	var drafts []Draft
	for message := range jsonval.Value("[" + messages + "]").Elements() {
		var err error
		if drafts, err = Decode(drafts, message.Object()); err != nil {
			return err.Error()
		}
	}
	var r rollout.Rollout
	c := Assemble(&r, drafts, nil)
	var parts []string
	for _, m := range c.Messages {
		text := m.Role + ":" + m.Content
		if m.Reasoning != "" {
			text += "[" + m.Reasoning + "]"
		}
		for _, call := range m.ToolCalls {
			text += "(" + call.ID + " " + call.Name + " " + call.Arguments + map[bool]string{true: " malformed"}[call.Malformed] + ")"
		}
		parts = append(parts, text+map[bool]string{true: " context"}[m.Role == rollout.Assistant && !m.Trained]+map[bool]string{true: " failed"}[m.Failed])
	}
	parts = append(parts, r.Repairs...)
	for _, fault := range c.Faults {
		parts = append(parts, fault.Detail)
	}
	return strings.Join(parts, " | ")
}

func TestMessages(t *testing.T) {
	reply := func(members string) string { return `{"role":"assistant",` + members + `}` }
	call := func(arguments string) string {
		return reply(`"tool_calls":[{"id":"1","function":{"name":"f","arguments":` + arguments + `}}]`)
	}
	two := reply(`"tool_calls":[{"id":"a","name":"f"},{"id":"b","name":"g"}]`)
	for _, c := range [][2]string{
		// Pitfall 16: content shapes. Pitfall 23: exact case, key order and no HTML escapes. Pitfall 7: weight.
		{`{"role":"user","content":null}`, "user:"},
		{`{"role":"user","content":"a","content":"b","Content":"c"}`, "user:b"},
		{`{"role":"human","content":[{"type":"text","text":"a"},{"type":"input_text","text":""},"b"]}`, "user:a\nb"},
		{`{"role":"tool","content":{"b": 1.0, "a": "<\u00e9>"}}`, `tool:{"b":1.0,"a":"<é>"}`},
		{`{"role":"tool","content":[{"type":"file","name":"a"}]},{"role":"tool","content":[]}`, `tool:[{"type":"file","name":"a"}] | tool:[]`},
		{`{"role":"user","content":[{"type":"image_url"},{"type":"text","text":"a"}]}`, "user:a | message 0 holds an image"},
		{`{"role":"user","content":[{"type":"text","text":"a"},{"type":"smell"}]}`, `user:a | message 0 holds a part of type "smell"`},
		{`{"role":"critic"}`, `a message has the unknown role "critic"`},
		{reply(`"content":"a","weight":0`) + "," + reply(`"content":"b","weight":1`), "assistant:a context | assistant:b"},
		{reply(`"content":[{"text":"a"},{"toolUse":{}}]`), `assistant:[{"text":"a"},{"toolUse":{}}] | message 0 holds a content part of unknown shape, with the keys toolUse`},
		{`{"role":"user","content":[{"type":"text","value":"a"},{"text":"b"},{"type":"text","content":"c"}]}`, "user:a\nb\nc"},
		{`{"role":"tool","content":[{"text":"a"}]}`, `tool:[{"text":"a"}]`},
		{reply(`"content":[{"type":"reasoning","value":"r"},{"type":"tool_call","value":"{\"name\":\"f\"}"}]`), "assistant:[r]( f {})"},
		{reply(`"content":"a","loss":"last"`), `assistant:a | message 0 holds the loss flag "loss", which is not a number, true or false`},
		{reply(`"tool_calls":[{"name":"f","weight":0}]`), "assistant:( f {}) context"},
		{reply(`"content":"<think>r</think>(empty)"`), "assistant:[r] context | framework_text_removed | inline_reasoning"},
		{reply(`"tool_calls":[{"function":{"name":"f","weight":0}}]`), "assistant:( f {}) context"},
		{reply(`"content":[{"type":"thinking","content":"r"},{"type":"text","text":{"value":"a","annotations":[]}}]`), "assistant:a[r]"},
		{reply(`"content":[{"type":"text","text":["a"]}]`), `assistant:["a"] | message 0 holds a text part whose text is not a string`},
		{reply(`"content":{"type":"text","value":"a"}`), `assistant:{"type":"text","value":"a"} | message 0 holds a content part of unknown shape, with the keys type, value`},
		{reply(`"content":["a"]`), `assistant:["a"] | message 0 holds a list of strings, which could be text parts or JSON data`},
		{reply(`"content":{"city":"a"}`), `assistant:{"city":"a"}`},
		{reply(`"content":"a","finish_reason":"length"`) + "," + reply(`"content":"b","finish_reason":"length"`), "assistant:a context | assistant:b | cut_reply_untrained"},
		{reply(`"content":"a","status":"incomplete"`) + "," + reply(`"content":"b"`), "assistant:a context | assistant:b | cut_reply_untrained"},
		{reply(`"content":"API Error: 529 {\"type\":\"error\"}"`), "assistant: context | framework_text_removed"},
		{reply(`"content":"API Error: 529 means overloaded."`), "assistant:API Error: 529 means overloaded."},
		{reply(`"content":"It is (empty)."`), "assistant:It is (empty)."},
		{reply(`"content":null,"refusal":"No."`), "assistant:No."},

		// Pitfall 12: reasoning keys. Pitfall 8: inline reasoning. Pitfall 13: a think tag in an answer.
		{reply(`"reasoning":"r"`) + "," + reply(`"thinking":"t"`) + "," + reply(`"reasoning_content":"c","reasoning":"c"`), "assistant:[r] | assistant:[t] | assistant:[c]"},
		{reply(`"content":" <think>\nr\n</think>\n\n  a"`), "assistant:  a[r] | inline_reasoning"},
		{reply(`"content":"r</think>a"`), "assistant:a[r] | inline_reasoning"},
		{reply(`"content":"<think></think>a</think>b"`), "assistant:a</think>b | inline_reasoning"},
		{reply(`"content":"Close it with </think>.","reasoning":"r"`), "assistant:Close it with </think>.[r]"},
		{reply(`"content":"<think>other</think>a","reasoning":"r"`), "assistant:<think>other</think>a[r]"},
		{reply(`"content":"<think>\nIt is </think>, then.\n</think>\na"`), "assistant:a[It is </think>, then.] | inline_reasoning"},
		{reply(`"content":"It is </think>, then.\n</think>\na"`), "assistant:a[It is </think>, then.] | inline_reasoning"},
		{reply(`"content":"<think>\nr\n</think>\nIt is </think>."`), "assistant:It is </think>.[r] | inline_reasoning"},
		{
			reply(`"content":"<think>r</think>s</think>a"`),
			"assistant:<think>r</think>s</think>a | message 0 holds a think block with several closing tags, so its end is ambiguous",
		},
		{reply(`"content":"Use <think> and </think>."`), "assistant:Use <think> and </think>."},
		{`{"role":"user","content":"<think>r</think>a"}`, "user:<think>r</think>a"},

		// Pitfall 22: decimals. Pitfall 18: argument encoding. Pitfall 24: unreadable values.
		{call(`{"b": 0.7, "a": 1e-12, "n": 12345678901234567}`), `assistant:(1 f {"b":0.7,"a":1e-12,"n":12345678901234567})`},
		{call(`"{\"a\": 1.0}"`), `assistant:(1 f {"a":1.0})`},
		{call(`""`) + "," + call(`null`), `assistant:(1 f {}) | assistant:(1 f {})`},
		{call(`"\"{\\\"a\\\": 1}\""`), `assistant:(1 f {"a":1}) | twice_encoded_arguments`},
		{call(`"{\"a\": "`), `assistant:(1 f {"a":  malformed)`},
		{call(`[1]`), `assistant:(1 f [1] malformed)`},
		{call(`{"a":1,"a":2}`), `assistant:(1 f {"a":1,"a":2} malformed)`},
		{call(`{"a":NaN}`), `assistant:(1 f {"a":NaN} malformed)`},
		{call(`{"a":18446744073709551616}`), `assistant:(1 f {"a":18446744073709551616} malformed)`},
		{reply(`"function_call":{"name":"f","arguments":"{}"}`) + `,{"role":"function","name":"f","content":"r"}`, "assistant:( f {}) | tool:r"},
		{reply(`"tool_calls":["{\"id\":\"1\",\"name\":\"f\",\"arguments\":\"{}\"}"]`), "assistant:(1 f {})"},
		{
			reply(`"content":[{"type":"thinking","thinking":"r"},{"type":"redacted_thinking"},{"type":"tool_use","id":"1","name":"f","input":{"a":1}}]`) +
				`,{"role":"user","content":[{"type":"text","text":"u"},{"type":"tool_result","tool_use_id":"1","is_error":true,"content":[{"type":"text","text":"e"}]}]}`,
			`assistant:[r](1 f {"a":1}) | tool:e failed | user:u`,
		},

		// Pitfall 17: results in another order than their calls.
		{two + `,{"role":"tool","tool_call_id":"b","content":"B"},{"role":"tool","tool_call_id":"a","content":"A"}`, "assistant:(a f {})(b g {}) | tool:A | tool:B | reordered_results"},
		{two + `,{"role":"tool","name":"g","content":"B"},{"role":"tool","name":"f","content":"A"}`, "assistant:(a f {})(b g {}) | tool:A | tool:B | reordered_results"},

		// Pitfall 25: bad Unicode.
		{`{"role":"tool","content":"a\ud83d"}`, "tool:a\ufffd | bad_unicode"},
		{call(`"{\"a\":\"\\ud83d\"}"`), "assistant:(1 f {\"a\":\"\ufffd\"}) | bad_unicode | message 0, a reply, holds text that is not valid Unicode"},
		{reply(`"content":"\ud83d","weight":0`), "assistant:\ufffd context | bad_unicode"},
	} {
		if got := describe(t, c[0]); got != c[1] {
			t.Errorf("%s\n got %q\nwant %q", c[0], got, c[1])
		}
	}
}

func TestTools(t *testing.T) {
	const want = `[{"type":"function","function":{"name":"f","parameters":{"b":1.0,"a":{}}}}]`
	var cache Cache
	for _, list := range []jsonval.Value{
		want,
		jsonval.Value(fmt.Sprintf("%q", want)),
		`[{"name": "f", "description": null, "parameters": {"b": 1.0, "a": {}}, "strict": true, "type": "function"}]`,
		`[{"name": "f", "input_schema": {"b": 1.0, "a": {}}}]`,
	} {
		tools, err := cache.Tools(list)
		if got := fmt.Sprint(tools); err != nil || got != want {
			t.Fatalf("%s gave %s, %v", list, got, err)
		}
		if again, _ := cache.Tools(list); &again[0] != &tools[0] {
			t.Errorf("%s was decoded twice", list)
		}
	}
	for _, list := range []jsonval.Value{`{"name":"f"}`, `[1]`, `[{"name":"f","parameters":{"maximum":Infinity}}]`} {
		if _, err := cache.Tools(list); err == nil {
			t.Errorf("%s was accepted", list)
		}
	}
}
