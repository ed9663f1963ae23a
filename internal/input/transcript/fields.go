package transcript

import (
	"strings"

	"github.com/rollsift/rollsift/internal/input/chat"
	"github.com/rollsift/rollsift/internal/input/format"
	"github.com/rollsift/rollsift/internal/input/unread"
)

// RecordFields declares what Facts reads, and what chat records hold that changes no row.
var RecordFields = unread.Fields{
	Used: `task_name instance_id task_id problem_id model reward rewards backing_datasets backing_dataset kaggle_dataset_name repo exception_type
		` + format.SamplingKeys + " " + strings.Join(toolKeys, " "),
	Left:  unread.AnswerKeys + ` timestamp created created_at date usage cost latency *_reward_func *_ms *_sec *_seconds *_tokens tool_choice parallel_tool_calls stream seed`,
	Below: map[string]*unread.Shape{"metadata": unread.Declare(MetadataFields), "info": unread.Declare(InfoFields)},
}

// ExchangeShape declares a record that holds an API's request and its response, at the top or under those two keys.
func ExchangeShape(request, response unread.Fields) *unread.Shape {
	return unread.Declare(RecordFields, request, response, unread.Fields{
		Below: map[string]*unread.Shape{
			"request":  unread.Declare(RecordFields, request),
			"response": unread.Declare(RecordFields, request, response),
		},
	})
}

// MetadataFields declares what Facts and Tools read of a record's metadata.
var MetadataFields = unread.Fields{Encoded: true, Used: "task_name instance_id task_id problem_id " + strings.Join(toolKeys, " "), Left: unread.AnswerKeys}

// InfoFields declares what Tools reads of a record's info.
var InfoFields = unread.Fields{Encoded: true, Used: strings.Join(toolKeys, " "), Left: unread.AnswerKeys}

// MessageFields declares what Chat.Add reads besides chat.MessageFields.
var MessageFields = unread.Fields{
	Encoded: true,
	Text:    "value text system_prompt",
	Used:    "from stop_reason finish_reason call_id arguments output",
	Left:    "summary encrypted_content phase",
	Below:   map[string]*unread.Shape{"parts": GeminiPartShape, "value": chat.PartShape},
}

// GeminiPartShape declares the parts of a Gemini content. Media and code are unsupported as a whole.
var GeminiPartShape = unread.Declare(unread.Fields{
	Message: true,
	Used:    "text thought functionCall function_call functionResponse function_response",
	Left:    "thoughtSignature thought_signature inlineData inline_data fileData file_data executableCode executable_code codeExecutionResult code_execution_result",
	UsedIf:  chat.IsLossFlag,
})

// MessageShape declares the messages of a Chat.
var MessageShape = unread.Declare(chat.MessageFields, MessageFields)

// ItemShape declares what Items.Add reads.
var ItemShape = unread.Declare(unread.Fields{
	Message: true,
	Text:    "content summary arguments output",
	Used:    "type role name call_id tool_call_id is_error status prompt_token_ids generation_token_ids",
	UsedIf:  chat.IsLossFlag,
	Left:    "id encrypted_content generation_log_probs routed_experts phase",
	Below:   map[string]*unread.Shape{"content": chat.PartShape, "tool_calls": chat.CallShape},
})
