package gemini

import (
	"github.com/rollsift/rollsift/internal/input/transcript"
	"github.com/rollsift/rollsift/internal/input/unread"
)

var fields = transcript.ExchangeShape(requestFields, responseFields)

var settingFields = unread.Fields{
	Used: "tools systemInstruction system_instruction cachedContent cached_content",
	Left: "generationConfig generation_config toolConfig tool_config safetySettings safety_settings thinking_config labels key",
}

var requestFields = unread.Fields{
	Used:  settingFields.Used,
	Left:  settingFields.Left,
	Below: map[string]*unread.Shape{"contents": transcript.MessageShape, "config": unread.Declare(transcript.RecordFields, settingFields)},
}

var responseFields = unread.Fields{
	Used: "modelVersion model_version",
	Left: "usageMetadata usage_metadata responseId response_id createTime create_time processed_time",
	Below: map[string]*unread.Shape{"candidates": unread.Declare(unread.Fields{
		Message: true,
		Used:    "finishReason finish_reason",
		Left:    "index finishMessage finish_message avgLogprobs avg_logprobs safetyRatings safety_ratings *Metadata *_metadata",
		Below:   map[string]*unread.Shape{"content": transcript.MessageShape},
	})},
}
