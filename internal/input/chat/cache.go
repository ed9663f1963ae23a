package chat

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// cacheSize bounds the JSON that a Cache remembers.
const cacheSize = 4 << 20

// A Cache decodes once what thousands of rollouts share, the system prompt and
// the tool list, and hands all of them the same memory. Its zero value is ready;
// it serves one goroutine.
type Cache struct {
	tools   map[jsonval.Value][]string
	prompts map[jsonval.Value]Draft
	size    int
}

// keep copies a key out of its buffer, starting afresh when the cache is full.
func (c *Cache) keep(v jsonval.Value) jsonval.Value {
	if c.size += len(v); c.tools == nil || c.size > cacheSize {
		*c = Cache{tools: map[jsonval.Value][]string{}, prompts: map[jsonval.Value]Draft{}, size: len(v)}
	}
	return jsonval.Value(strings.Clone(string(v)))
}

// Decode is the package's Decode for the text of a message.
func (c *Cache) Decode(drafts []Draft, message jsonval.Value) ([]Draft, error) {
	opens := len(drafts) == 0 && len(message) < cacheSize
	if opens {
		if d, known := c.prompts[message]; known {
			return append(drafts, d), nil
		}
	}
	drafts, err := Decode(drafts, message.Object())
	if opens && len(drafts) == 1 && (drafts[0].Role == rollout.System || drafts[0].Role == rollout.Developer) {
		key := c.keep(message)
		c.prompts[key] = drafts[0]
	}
	return drafts, err
}

// Tools returns a list of tools, or a string that holds one, as compact objects
// in chat-completions shape. Flat, Anthropic, Gemini and MCP definitions are nested.
func (c *Cache) Tools(list jsonval.Value) ([]string, error) {
	if list.Empty() {
		return nil, nil
	}
	if tools, known := c.tools[list]; known {
		return tools, nil
	}
	items := list.Unwrap()
	if items.Kind() != pyjson.Array {
		return nil, errors.New("the tools are not a list")
	}
	var definitions []jsonval.Value
	for item := range items.Elements() {
		definitions = append(definitions, declarations(item.Unwrap())...)
	}
	var tools []string
	for _, item := range definitions {
		if item.Kind() != pyjson.Object {
			return nil, errors.New("a tool definition is not an object")
		}
		tool, odd, err := pyjson.Compact(nested(item))
		if err != nil {
			return nil, err
		}
		if odd.Unreadable != "" {
			return nil, errors.New("a tool definition holds the number " + odd.Unreadable + ", which dataset loaders would change or reject")
		}
		tools = append(tools, tool)
	}
	tools = slices.Clip(withoutPadding(tools))
	if len(list) < cacheSize {
		key := c.keep(list)
		c.tools[key] = tools
	}
	return tools, nil
}

func nested(item jsonval.Value) string {
	tool := item.Object()
	kind := tool.Get("type")
	if tool.Has("function") || !tool.Has("name") || (!kind.IsNull() && !kind.Is("function") && !tool.Has("input_schema")) {
		return string(item)
	}
	var members []string
	for _, key := range []string{"name", "description", "parameters"} { // the order that inference servers show a model
		value := tool.Get(key)
		if key == "parameters" && value.IsNull() {
			value = cmp.Or(tool.Get("input_schema"), tool.First("inputSchema", "parametersJsonSchema", "parameters_json_schema"))
		}
		if !value.IsNull() {
			members = append(members, `"`+key+`":`+string(value))
		}
	}
	return `{"type":"function","function":{` + strings.Join(members, ",") + "}}"
}
