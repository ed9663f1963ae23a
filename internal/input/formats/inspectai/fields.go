package inspectai

import (
	"github.com/rollsift/rollsift/internal/input/chat"
	"github.com/rollsift/rollsift/internal/input/transcript"
	"github.com/rollsift/rollsift/internal/input/unread"
)

var (
	logFields = unread.Declare(unread.Fields{
		Used: "eval plan results samples",
		Left: "version status stats error invalidated log_updates config_updates total_samples tags metadata reductions location etag",
	})

	// The answer key is the target. The input, the choices and the output stand in the messages too.
	sampleFields = unread.Declare(unread.Fields{
		Used: "id scores events events_data message_pool transcript attachments error limit invalidation",
		Left: `epoch input choices target output description sandbox files setup metadata store timelines *_usage model_fallbacks
			sentinel_stats *_at *_time uuid error_retries turn_count *_limit token_limit_type`,
		Below: map[string]*unread.Shape{"messages": unread.Declare(chat.MessageFields, transcript.MessageFields, unread.Fields{
			Used: "source function error tool_error",
			Left: "metadata execution_id internal",
			Below: map[string]*unread.Shape{
				"content":    unread.Declare(chat.CallFields, chat.PartFields, unread.Fields{Used: "redacted", Left: "internal cache_breakpoint"}),
				"tool_calls": unread.Declare(chat.CallFields, unread.Fields{Used: "parse_error", Left: "view internal"}),
			},
		})},
	})
)
