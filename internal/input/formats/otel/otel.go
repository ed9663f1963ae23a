// Package otel reads the model calls in OpenTelemetry spans.
package otel

import (
	"cmp"
	"errors"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/internal/input/calllog"
	"github.com/rollsift/rollsift/internal/input/format"
	"github.com/rollsift/rollsift/internal/input/transcript"
	"github.com/rollsift/rollsift/internal/input/unread"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// Formats returns the format's one entry.
func Formats() []format.Format {
	return []format.Format{format.With(format.Traits{Gather: gather}, format.Format{
		Name:    "otel",
		Summary: "OpenTelemetry spans of model calls, as OTLP, Jaeger or an SDK writes them.",
		Parse:   calllog.Parse,
		Detect: func(_ *format.File, rec *format.Record) bool {
			for range spansIn(rec) {
				return !format.MeantAsRollout(rec)
			}
			return false
		},
	})}
}

const turnOnContent = "set OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental and " +
	"OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY, or your instrumentation's equivalents"

func gather(f *format.File, records format.Records) format.Records {
	return calllog.Sessions(f, 0, func(yield func(*calllog.Call, error) bool) {
		found := false
		for rec, err := range records {
			for call, err := range callsIn(f, rec, err) {
				if found = true; !yield(call, err) {
					return
				}
			}
		}
		if !found {
			yield(nil, errors.New("no span in the file is a model call; "+turnOnContent))
		}
	})
}

func callsIn(f *format.File, rec *format.Record, unreadable error) iter.Seq2[*calllog.Call, error] {
	return func(yield func(*calllog.Call, error) bool) {
		if unreadable != nil {
			yield(nil, unreadable)
			return
		}
		for s := range spansIn(rec) {
			if attributes := attributesOf(s); isModelCall(attributes) && !yield(readCall(f, rec, s, attributes)) {
				return
			}
		}
	}
}

// isModelCall is false for the span of an agent or a workflow, whose messages leave out the steps between them.
func isModelCall(attributes jsonval.Object) bool {
	if kind := attributes.Get("openinference.span.kind"); kind != "" {
		return kind.Is("LLM")
	}
	if operation := attributes.First("gen_ai.operation.name", "llm.request.type").Text(); operation != "" {
		return slices.ContainsFunc([]string{"chat", "completion", "generate_content", "responses", "messages"}, func(word string) bool {
			return strings.HasSuffix(operation, word)
		})
	}
	return attributes.First("gen_ai.input.messages", "gen_ai.prompt.0.role") != ""
}

// pythonObject matches what some instrumentations log in place of an item that they do not know.
var pythonObject = regexp.MustCompile(`"(?:Response|ChatCompletion)[A-Z]\w+\(\w+=`)

func readCall(f *format.File, envelope *format.Record, span, attributes jsonval.Object) (*calllog.Call, error) {
	// An input's fields see a span as an SDK writes it, whatever the envelope.
	members := slices.DeleteFunc(slices.Clone(span), func(m jsonval.Member) bool { return m.Key == "attributes" || m.Key == "tags" })
	members = append(members, jsonval.Member{Key: "attributes", Value: objectText(attributes)})
	r := transcript.Facts(f, format.NewRecord("", attributes, 0))
	r.Model = attributes.First("gen_ai.response.model", "gen_ai.request.model", "llm.model_name").Text()
	r.Attempt.Sampling = format.SamplingSettings(below(attributes, "gen_ai.request."), attributes.Get("llm.invocation_parameters").Unwrap().Object())
	r.Attempt.Session = attributes.First("gen_ai.conversation.id", "session.id").Text()
	messages := messagesOf(attributes)
	call := &calllog.Call{
		Record: format.NewRecord(string(objectText(members)), members, 0), Facts: r,
		Request: messages.input, Reply: messages.output, Tools: messages.tools, Decode: decode,
		Failure: failureOf(span, attributes),
		Session: r.Attempt.Session, Trace: traceOf(span),
		Time: calllog.Time(span.First("start_time", "startTimeUnixNano", "start_time_unix_nano", "startTime", "start_timestamp", "timeUnixNano", "timestamp")),
	}
	call.Unread = func() []unread.Field { return unreadFields(envelope, call.Record, messages) }
	if call.Failure != "" {
		call.Reply = nil
		return call, nil
	}
	if len(call.Request) == 0 || len(call.Reply) == 0 {
		return nil, errors.New("the span of a model call lacks its input or output messages, or they were cut short; " + turnOnContent)
	}
	// Each choice has a reason for ending. Messages without one are the pieces of one reply.
	if ends := slices.IndexFunc(call.Reply, hasEnding); ends >= 0 && slices.ContainsFunc(call.Reply[ends+1:], hasEnding) && len(finishReasons(attributes)) > 1 {
		call.Reply = call.Reply[:ends+1]
		r.Warn("other_choices_left_out")
	}
	reasons := append(finishReasons(attributes), "")
	ending := strings.ToLower(cmp.Or(call.Reply[len(call.Reply)-1].Get("finish_reason").Text(), reasons[0]))
	call.Cut = ending == "length" || ending == "max_tokens" || ending == "max_output_tokens"
	switch {
	case ending == "error":
		call.Failure, call.Reply = "an error", nil
	case ending == "content_filter":
		format.AddFault(r, rollout.CutShort, "the provider's content filter stopped a reply")
	case messages.flattened && span.First("droppedAttributesCount", "dropped_attributes_count").True(), messages.gaps:
		format.AddFault(r, rollout.CaptureFault, "the span lost attributes that hold its messages; raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT")
	case slices.ContainsFunc(call.Reply, func(m jsonval.Value) bool { return pythonObject.MatchString(string(m)) }):
		format.AddFault(r, rollout.CaptureFault, "the instrumentation logged a Python object in place of a reply")
	case strings.HasPrefix(ending, "tool_") && !slices.ContainsFunc(call.Reply, hasCalls):
		format.AddFault(r, rollout.CaptureFault, "a reply ended on a tool call that its span does not hold")
	case attributes.First("gen_ai.request.previous_response.id", "gen_ai.request.previous_response_id") != "":
		format.AddFault(r, rollout.CaptureFault, "the request continues a conversation that the server stored, so the span lacks its history")
	}
	return call, nil
}

func hasEnding(message jsonval.Value) bool { return !message.Get("finish_reason").Empty() }

func finishReasons(attributes jsonval.Object) (reasons []string) {
	for reason := range attributes.Get("gen_ai.response.finish_reasons").Unwrap().Elements() {
		reasons = append(reasons, reason.Text())
	}
	if reason := attributes.Get("llm.finish_reason").Text(); reasons == nil && reason != "" {
		return []string{reason}
	}
	return reasons
}

// failureOf names the kind of error, and never quotes its text, which can hold a key.
func failureOf(span, attributes jsonval.Object) string {
	status := cmp.Or(span.Get("status").Object().First("code", "status_code"), attributes.Get("otel.status_code"), span.Get("otel_status_code")).Text()
	kind := attributes.Get("error.type").Text()
	if kind == "" && status != "2" && !strings.HasSuffix(status, "ERROR") {
		return ""
	}
	return format.Brief(cmp.Or(kind, "an error"))
}
