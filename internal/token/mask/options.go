package mask

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/token/jinja"
)

// Options are those of the tokenize stage.
type Options struct {
	Tokenizer string  `yaml:"tokenizer" path:"maybe" doc:"The tokenizer of the model that you will train: a model folder, a name on the Hub (OWNER/NAME or OWNER/NAME@REVISION), or an OpenAI encoding. Without one, rows get token counts but no token ids."`
	Template  string  `yaml:"template" path:"maybe" doc:"The chat template: a .jinja file (local or hf://), the name of one of the model's templates, or chatml. The default is the model's own template."`
	MaxTokens int     `yaml:"max_tokens" min:"0" doc:"The maximum number of tokens in one row. 0 means no limit."`
	Overflow  string  `yaml:"overflow" enum:"drop,cut" doc:"What to do with a row that is longer than max_tokens: drop it, or cut it after the last complete reply that fits."`
	MinKept   float64 `yaml:"min_kept" min:"0" doc:"The fraction of a row's replies that must remain after a cut, from 0 to 1. If fewer would remain, the row is dropped. This applies only when overflow is cut."`
	Source    string  `yaml:"source" enum:"messages,captured" doc:"Where the token ids come from. With messages, the conversation is rendered and tokenized. With captured, the ids that the inference engine recorded are used."`

	Variables map[string]any `yaml:"variables" doc:"Variables to pass to the chat template, such as enable_thinking."`
	Date      string         `yaml:"date" doc:"The date that strftime_now returns in the chat template, as YYYY-MM-DD. It is fixed so that builds are reproducible."`

	Mask            string `yaml:"mask" enum:"auto,derived" doc:"How the tokens to train on are found. With auto, the template's generation markers are used if it has any. With derived, replies are always located by the template's generation prompt."`
	Train           string `yaml:"train" enum:"all,last" doc:"Whether to train on all the replies in a row, or only on the last one."`
	Reasoning       string `yaml:"reasoning" enum:"train,inline,mask,drop" doc:"What to do with reasoning. With train, it is trained on. With inline, it is also moved into a think block at the start of the reply if the template would not show it. With mask, it stays visible but is left out of the loss. With drop, it is removed from the messages."`
	SkipFailedCalls bool   `yaml:"skip_failed_calls" doc:"Leave a reply out of the loss if the result of one of its tool calls is marked as an error."`
	SkipPrefill     bool   `yaml:"skip_prefill" doc:"Do not train on text that the generation prompt supplies, such as an empty think block, even if the template's generation markers include it."`

	History          string `yaml:"history" enum:"keep,split" doc:"What to do if the template changes earlier turns, for example by removing their reasoning. With keep, the conversation stays one row and the build warns. With split, it becomes several rows, and each reply is trained on once."`
	Conversations    string `yaml:"conversations" enum:"all,last" doc:"Whether every conversation in a rollout becomes a row, or only the main agent's last conversation."`
	System           string `yaml:"system" enum:"keep,user,merge" doc:"What to do with a system message in the middle of a conversation: keep it in place if the template allows that, turn it into a user message, or merge it into the system prompt."`
	AllowControlText bool   `yaml:"allow_control_text" doc:"Keep rows whose messages contain the text of a control token, or the template's delimiter for tool arguments. That text is then encoded as the real token."`
}

// The values of options that differ from the defaults.
const (
	Captured = "captured"
	Derived  = "derived"
	Last     = "last"
	Inline   = "inline"
	Masked   = "mask"
	Dropped  = "drop"
	Split    = "split"
	AsUser   = "user"
	Merged   = "merge"
	Cut      = "cut"
)

// DefaultOptions returns what applies where a config is silent.
func DefaultOptions() Options {
	return Options{
		Source: "messages", Date: "2026-01-01", Mask: "auto", Train: "all", Reasoning: "train",
		History: "keep", Conversations: "all", System: "keep", Overflow: "drop", MinKept: 0.8,
	}
}

// Now returns the moment that Date stands for.
func (o Options) Now() (time.Time, error) {
	now, err := time.Parse(time.DateOnly, o.Date)
	if err != nil {
		return now, fmt.Errorf("%q is not a day; write it as YYYY-MM-DD", o.Date)
	}
	return now, nil
}

// TemplateVariables returns Variables as a template sees them.
func (o Options) TemplateVariables() (map[string]jinja.Value, error) {
	variables := map[string]jinja.Value{}
	for name, value := range o.Variables {
		if slices.Contains([]string{"messages", "tools", "documents", "add_generation_prompt"}, name) {
			return nil, fmt.Errorf("%q is set by rollsift for each row, so it cannot be a template variable; remove it", name)
		}
		text, err := json.Marshal(withPythonFloats(value))
		if err == nil {
			variables[name], err = jinja.FromJSON(string(text))
		}
		if err != nil {
			return nil, fmt.Errorf("%q: %w", name, err)
		}
	}
	return variables, nil
}

// ServingVariables returns, as sorted NAME=VALUE texts, the variables that the template also needs when the student is served.
func (o Options) ServingVariables() (texts []string) {
	if o.Source == Captured {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(o.Variables)) {
		value, _ := json.Marshal(withPythonFloats(o.Variables[name])) // TemplateVariables has refused what JSON cannot hold.
		texts = append(texts, name+"="+string(value))
	}
	return texts
}

// withPythonFloats keeps encoding/json from writing 1.0 as 1.
func withPythonFloats(value any) any {
	switch value := value.(type) {
	case float64:
		return json.RawMessage(pyjson.AppendFloat(nil, value))
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = withPythonFloats(item)
		}
		return items
	case map[string]any:
		members := make(map[string]any, len(value))
		for key, member := range value {
			members[key] = withPythonFloats(member)
		}
		return members
	}
	return value
}
