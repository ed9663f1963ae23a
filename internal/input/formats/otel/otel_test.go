package otel_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/rollsift/rollsift/internal/dev/testenv"
	"github.com/rollsift/rollsift/internal/input"
	. "github.com/rollsift/rollsift/internal/input/formattest"
)

type object = map[string]any

const (
	asked    = `{"role":"user","parts":[{"type":"text","content":"PROMPT"}]}`
	called   = `{"role":"assistant","parts":[{"type":"reasoning","content":"hm"},{"type":"tool_call","id":"c","name":"run","arguments":{"x":1}}]}`
	result   = `{"role":"tool","parts":[{"type":"tool_call_response","id":"c","response":"R"}]}`
	answered = `{"role":"assistant","parts":[{"type":"text","content":"All done."}],"finish_reason":"stop"}`
	whole    = `s:S | u:PROMPT | *a:[hm](run{"x":1}) | t:R | *a:All done.`
)

func chatSpan(output string, inputs ...string) object {
	return object{
		"gen_ai.operation.name": "chat", "gen_ai.request.model": "m", "server.address": "HIDDEN",
		"gen_ai.system_instructions": `[{"type":"text","content":"S"}]`, "gen_ai.tool.definitions": `[{"type":"function","name":"run"}]`,
		"gen_ai.input.messages": "[" + strings.Join(inputs, ",") + "]", "gen_ai.output.messages": "[" + output + "]",
	}
}

func with(attributes, more object) object {
	maps.Copy(attributes, more)
	return attributes
}

// run is an agent's spans, in the order that they ended.
func run() []object {
	return []object{
		chatSpan(called, asked), {"gen_ai.operation.name": "execute_tool"}, chatSpan(answered, asked, called, result),
		with(chatSpan(answered, asked), object{"gen_ai.operation.name": "invoke_agent"}),
	}
}

func text(v any) string {
	data, err := json.MarshalIndent(v, "", " ")
	if err != nil {
		panic(err)
	}
	return string(data)
}

func each(spans []object, wrap func(attributes object) object) (wrapped []object) {
	for _, attributes := range spans {
		wrapped = append(wrapped, wrap(attributes))
	}
	return wrapped
}

func plain(attributes object) object {
	return object{"trace_id": "t", "span_id": "s", "attributes": attributes}
}

func pairs(attributes object, value func(any) any) (list []object) {
	for _, key := range slices.Sorted(maps.Keys(attributes)) {
		list = append(list, object{"key": key, "value": value(attributes[key])})
	}
	return list
}

// anyValue is OTLP's form of a value.
func anyValue(v any) any {
	switch v := v.(type) {
	case object:
		return object{"kvlistValue": object{"values": pairs(v, anyValue)}}
	case []any:
		var values []any
		for _, item := range v {
			values = append(values, anyValue(item))
		}
		return object{"arrayValue": object{"values": values}}
	case float64:
		return object{"intValue": fmt.Sprint(v)}
	default:
		return object{"stringValue": v}
	}
}

func otlp(spans ...object) string {
	wrapped := each(spans, func(a object) object { return object{"traceId": "t", "spanId": "s", "attributes": pairs(a, anyValue)} })
	return strings.ReplaceAll(text(object{"resourceSpans": []object{{"scopeSpans": []object{{"spans": wrapped}}}}}), "\n", "") + "\n"
}

func summary(t *testing.T, content string) (lines []string) {
	t.Helper()
	loaded := LoadInputs(t, input.Input{Path: WriteTree(t, map[string]string{"spans.json": content})})
	for _, l := range loaded.Rollouts {
		line := strings.Join(l.Outline(), " // ") + " " + l.Reasons()
		if l.Unreadable != nil {
			line, _, _ = strings.Cut(l.Unreadable.Error(), ";")
		}
		lines = append(lines, strings.TrimSpace(line))
	}
	return append(lines, loaded.Unread()...)
}

func TestConformance(t *testing.T) {
	RunConformance(t, Sample{Format: "otel", File: "spans.json", Files: map[string]string{"spans.json": text(each(run(), plain))}})
}

func FuzzOtel(f *testing.F) {
	FuzzFile(f, "spans.json", text(each(run(), plain)), otlp(run()...), otlp(object{"gen_ai.prompt.0.role": "user", "gen_ai.completion.0.tool_calls.0.name": "run"}))
}

func TestEnvelopes(t *testing.T) {
	printed := ""
	for _, attributes := range run() {
		printed += text(object{"context": object{"trace_id": "t", "span_id": "s"}, "attributes": attributes}) + "\n"
	}
	structured := each(run(), func(a object) object {
		for key, value := range a {
			var parsed any
			if json.Unmarshal([]byte(value.(string)), &parsed) == nil {
				a[key] = parsed
			}
		}
		return a
	})
	for name, content := range map[string]string{
		"a list":                 text(each(run(), plain)),
		"the console exporter":   printed,
		"OTLP, a batch a line":   otlp(run()[:2]...) + otlp(run()[2:]...),
		"OTLP, with values":      otlp(structured...),
		"OTLP, the latest first": otlp(run()[2], run()[0]),
		"log records":            strings.NewReplacer("Spans", "Logs", `"spans"`, `"logRecords"`).Replace(otlp(run()...)),
		"events": text(object{"spans": each(run(), func(a object) object {
			return with(plain(object{}), object{"events": []object{{"attributes": a}}})
		})}),
		"Jaeger": text(object{"data": []object{{"spans": each(run(), func(a object) object {
			return object{"traceID": "t", "spanID": "s", "tags": pairs(a, func(v any) any { return v })}
		})}}}),
	} {
		Same(t, name, summary(t, content), []string{whole})
	}
}

func TestSpans(t *testing.T) {
	const alone = "s:S | u:PROMPT | *a:All done."
	const looking = `{"role":"assistant","parts":[{"type":"text","content":"Looking."}],"finish_reason":"tool_calls"}`
	other := strings.Replace(asked, "PROMPT", "V", 1)
	for name, c := range map[string]struct {
		spans []object
		want  []string
	}{
		"OpenLLMetry": {[]object{{
			"gen_ai.prompt.0.role": "user", "gen_ai.prompt.0.content": "U", "gen_ai.completion.0.role": "assistant",
			"gen_ai.completion.0.tool_calls.0.name": "run", "gen_ai.completion.0.tool_calls.0.arguments": `{"x":1}`,
		}}, []string{`u:U | *a:(run{"x":1})`}},
		"OpenInference": {[]object{{
			"openinference.span.kind": "LLM", "llm.input_messages.0.message.role": "user", "llm.output_messages.0.message.role": "assistant",
			"llm.input_messages.0.message.contents.0.message_content.type": "text", "llm.input_messages.0.message.contents.0.message_content.text": "U",
			"llm.output_messages.0.message.tool_calls.0.tool_call.function.name": "run",
		}}, []string{`u:U | *a:(run{})`}},
		"attributes lost to the limit": {[]object{{
			"gen_ai.operation.name": "chat", "gen_ai.prompt.7.role": "user", "gen_ai.prompt.7.content": "U", "gen_ai.completion.0.role": "assistant", "gen_ai.completion.0.content": "A",
		}}, []string{"u:U | *a:A capture_fault"}},
		"calls beside the reply": {
			[]object{with(chatSpan(looking, asked), object{"gen_ai.completion.0.function_call.name": "run"})}, []string{"s:S | u:PROMPT | *a:Looking.(run{})"},
		},
		"a call that is missing": {[]object{chatSpan(looking, asked)}, []string{"s:S | u:PROMPT | *a:Looking. capture_fault"}},
		"a Python object": {
			[]object{chatSpan(strings.Replace(answered, "All done.", "ResponseFunctionToolCall(name='run')", 1), asked)},
			[]string{"s:S | u:PROMPT | *a:ResponseFunctionToolCall(name='run') capture_fault"},
		},
		"an image":             {[]object{chatSpan(answered, `{"role":"user","parts":[{"type":"blob","content":"AA"}]}`)}, []string{"s:S | u: | *a:All done. unsupported_content"}},
		"the token limit":      {[]object{chatSpan(strings.Replace(answered, "stop", "length", 1), asked)}, []string{alone + " cut_short"}},
		"a failure, then more": {[]object{with(chatSpan("", asked), object{"error.type": "timeout"}), chatSpan(answered, asked)}, []string{alone}},
		"two tasks in a trace": {[]object{chatSpan(answered, asked), chatSpan(answered, other)}, []string{alone, "s:S | u:V | *a:All done."}},
		"a subagent in a trace": {
			[]object{run()[0], with(chatSpan(answered, other), object{"gen_ai.system_instructions": "Look."}), run()[2]},
			[]string{whole + " // subagent | s:Look. | u:V | *a:All done."},
		},
		"an unknown flag in a message": {
			[]object{chatSpan(`{"use_for_training":false,`+answered[1:], asked)}, []string{alone + " unread_field", "messages.#.use_for_training"},
		},
		"no content": {[]object{{"gen_ai.operation.name": "chat"}}, []string{"the span of a model call lacks its input or output messages, or they were cut short"}},
		"no calls":   {[]object{{"http.method": "GET"}}, []string{"no span in the file is a model call"}},
	} {
		Same(t, name, summary(t, text(each(c.spans, plain))), c.want)
	}
}

func TestASpansFinishReasons(t *testing.T) {
	load := func(output, reasons string) Loaded {
		return LoadOne(t, "spans.json", text([]object{plain(with(chatSpan(output, asked), object{"gen_ai.response.finish_reasons": reasons}))}))
	}
	Same(t, "the token limit", load(strings.Replace(answered, `,"finish_reason":"stop"`, "", 1), `["length"]`).Reasons(), "cut_short")

	choices := load(answered+","+strings.Replace(answered, "All done.", "Other.", 1), `["stop","stop"]`)
	Same(t, "two choices", choices.Outline(), []string{"s:S | u:PROMPT | *a:All done."})
	Same(t, "their warning", slices.Contains(choices.Warnings, "other_choices_left_out"), true)
}

func TestRealSpans(t *testing.T) {
	loaded := LoadInputs(t, input.Input{Path: testenv.Shared(t, "data", "more-formats", "otel-genai")})
	replies, calls := 0, 0
	for _, m := range loaded.Rollouts[0].Decoded[0].Messages {
		if m.Trained {
			replies, calls = replies+1, calls+len(m.ToolCalls)
		}
	}
	Same(t, "rollouts, replies, calls, tools and unread fields",
		[]int{len(loaded.Rollouts), replies, calls, len(loaded.Rollouts[0].Decoded[0].Tools), len(loaded.Unread())}, []int{1, 2, 1, 1, 0})
}
