package responses

import (
	"github.com/rollsift/rollsift/internal/input/transcript"
	"github.com/rollsift/rollsift/internal/input/unread"
)

var fields = transcript.ExchangeShape(requestFields, responseFields)

// A response repeats the settings of its request.
var requestFields = unread.Fields{
	Used: "instructions previous_response_id conversation",
	Left: `reasoning text include store truncation background service_tier max_tool_calls top_logprobs
		prompt_cache_* safety_identifier user`,
	Below: map[string]*unread.Shape{"input": transcript.MessageShape},
}

var responseFields = unread.Fields{
	Used:  "status error incomplete_details",
	Left:  "id object completed_at billing moderation tool_usage output_text",
	Below: map[string]*unread.Shape{"output": transcript.MessageShape},
}
