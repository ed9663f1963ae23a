package areal

import (
	"errors"
	"regexp"
	"strings"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/input/chat"
	"github.com/rollsift/rollsift/internal/input/format"
)

// A chatMLToolBlock is what a template says before the tools, between them and its example of a call, and last.
type chatMLToolBlock struct{ before, after, end string }

var chatMLToolBlocks = []chatMLToolBlock{
	{"You may call one or more functions", "\n</tools>\n\nFor each function call", "\n</tool_call>"},
	{"You have access to the following functions:", "\n</tools>\n\nIf you choose to call", "</IMPORTANT>"},
}

// cutChatMLTools takes the tool definitions, and the template's words about them, out of a system message.
func cutChatMLTools(system string, cache *chat.Cache) (rest string, tools []string, err error) {
	if !strings.Contains(system, "\n</tools>") {
		return system, nil, nil
	}
	for _, block := range chatMLToolBlocks {
		head, tail, _ := strings.Cut(system, block.after)
		_, tail, ended := strings.Cut(tail, block.end)
		opener := strings.LastIndex(head, "\n<tools>\n")
		start := strings.LastIndex(head[:max(opener, 0)], block.before)
		if !ended || start < 0 {
			continue
		}
		list := toolList(head[opener+len("\n<tools>\n"):])
		if list == "" {
			break
		}
		head = strings.TrimSuffix(strings.TrimSuffix(head[:start], "# Tools\n\n"), "\n\n")
		if head == "" {
			tail = strings.TrimPrefix(tail, "\n\n")
		}
		tools, err = cache.Tools(list)
		return head + tail, tools, err
	}
	return "", nil, errors.New("its tool definitions match no known chat template, so they cannot be recovered")
}

// toolList returns definitions, written as lines of JSON or as XML, as a JSON list. It is empty if they are neither.
func toolList(text string) jsonval.Value {
	if !strings.HasPrefix(text, "<") {
		return format.ValidOrNothing("[" + strings.ReplaceAll(text, "\n", ",") + "]")
	}
	functions, whole := xmlElements(text)
	var tools []string
	for _, function := range functions {
		definition, read := xmlSchema(function)
		tools, whole = append(tools, `{"type":"function","function":`+definition+"}"), whole && read
	}
	if !whole {
		return ""
	}
	return format.ValidOrNothing("[" + strings.Join(tools, ",") + "]")
}

// An xmlElement is in the templates' own kind of XML, in which nothing is escaped.
type xmlElement struct{ name, text string }

var xmlOpener = regexp.MustCompile(`^<([$\w.-]+)>`)

// xmlElements splits text in which each element ends a line, and reports whether there was nothing else.
func xmlElements(text string) (elements []xmlElement, whole bool) {
	for rest := format.TrimBlank(text) + "\n"; rest != "\n" && rest != ""; rest = strings.TrimLeft(rest, format.Blank) {
		opener := xmlOpener.FindStringSubmatch(rest[:min(len(rest), 128)])
		if opener == nil {
			return nil, false
		}
		element := xmlElement{name: opener[1]}
		if element.text, rest, whole = strings.Cut(rest[len(opener[0]):], "</"+element.name+">\n"); !whole {
			return nil, false
		}
		elements = append(elements, element)
	}
	return elements, true
}

// xmlSchema writes a function, its parameters or one parameter as a JSON object.
func xmlSchema(element xmlElement) (object string, read bool) {
	children, read := xmlElements(element.text)
	var members, properties []string
	kind := jsonval.Value(`"any"`)
	for _, child := range children {
		value, whole := pyjson.Quote(child.text), true
		switch place := element.name + " " + child.name; {
		case place == "function parameters":
			value, whole = xmlSchema(child)
		case place == "parameters parameter":
			name, _, _ := strings.Cut(strings.TrimPrefix(format.TrimBlank(child.text), "<name>"), "</name>")
			value, whole = xmlSchema(child)
			properties, read = append(properties, pyjson.Quote(name)+":"+value), read && whole
			continue
		case place == "parameter name":
			continue
		case child.name == "type":
			if strings.HasPrefix(child.text, "[") { // a list as Python prints it
				value = strings.ReplaceAll(child.text, "'", `"`)
			}
			kind = jsonval.Value(value)
		case child.name == "default" || child.name == "const":
			value = typedParameter(child.text, jsonval.Object{{Key: "type", Value: kind}})
		case child.name != "name" && child.name != "description" && child.name != "title" && child.name != "pattern":
			value = typedParameter(child.text, jsonval.Object{{Key: "type", Value: `"any"`}})
		}
		members, read = append(members, pyjson.Quote(child.name)+":"+value), read && whole
	}
	if element.name == "parameters" {
		members = append([]string{`"type":"object","properties":{` + strings.Join(properties, ",") + "}"}, members...)
	}
	return "{" + strings.Join(members, ",") + "}", read
}

var pythonConstants = map[string]string{"True": "true", "False": "false", "None": "null"}

// typedParameter turns a value's text into JSON. Only the schema can tell the number 1 from the string.
func typedParameter(text string, schema jsonval.Object) string {
	kinds := string(schema.First("type", "anyOf", "oneOf"))
	value := format.TrimBlank(text)
	if constant, known := pythonConstants[value]; known {
		value = constant
	}
	isText := kinds == "" || (strings.Contains(kinds, `"string"`) && !strings.Contains(kinds, `"array"`) && !strings.Contains(kinds, `"object"`))
	if isText || pyjson.Validate(value) != nil {
		return pyjson.Quote(text)
	}
	return value
}
