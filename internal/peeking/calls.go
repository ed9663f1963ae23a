package peeking

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/rollsift/rollsift/internal/pyjson"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// A call is a tool call, or the commands in the text of a reply.
type call struct {
	tool, id string
	actions  []action
	// after holds the messages between the reply and the next one.
	after  []rollout.Message
	output *output
}

// An action is one shell command, one line of code, or one use of a file tool.
type action struct {
	text   string
	reads  []target
	writes []string
	// fileTool is true when text is no command.
	fileTool bool
	// prints is true when no output means that nothing was found.
	prints bool
	// says is the text that an echo adds to the output.
	says string
}

// A target is a path or a $VARIABLE, cleaned and as the agent spelled it.
type target struct{ path, spelled string }

func targetIn(dir, spelled string) target {
	if name := strings.TrimPrefix(spelled, "file://"); path.IsAbs(name) {
		return target{path.Clean(name), name}
	}
	return target{path.Join(dir, spelled), spelled}
}

func callsOf(messages []rollout.Message, i int) []*call {
	m := &messages[i]
	if m.Role != rollout.Assistant {
		return nil
	}
	after := messages[i+1:]
	if next := slices.IndexFunc(after, func(m rollout.Message) bool { return m.Role == rollout.Assistant }); next >= 0 {
		after = after[:next]
	}
	if len(m.ToolCalls) == 0 && len(after) > 0 {
		return []*call{{actions: actionsInText(m.Content), after: after}}
	}
	var calls []*call
	for _, c := range m.ToolCalls {
		actions := actionsInText(c.Arguments)
		if !c.Malformed {
			actions = actionsInArguments(c.Name, c.Arguments)
		}
		if len(actions) == 0 { // Rules on the tool or its result apply all the same.
			actions = []action{{fileTool: true}}
		}
		calls = append(calls, &call{tool: c.Name, id: c.ID, actions: actions, after: after})
	}
	return calls
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// actionsInArguments knows arguments by their usual names. What a call writes into a file is not looked at.
func actionsInArguments(tool, arguments string) []action {
	if pyjson.KindOf(arguments) != pyjson.Object {
		return nil
	}
	tool = strings.ToLower(tool)
	var dir, command, code string
	var paths []string
	for key, raw := range pyjson.Members(arguments) {
		switch key = strings.ToLower(key); {
		case key == "cwd" || key == "workdir" || key == "working_directory":
			dir = strings.Join(stringsIn(raw), "")
		case slices.Contains([]string{"command", "commands", "cmd", "keystrokes", "script", "chars"}, key):
			command = commandIn(key, raw)
		case key == "code" || key == "cell":
			code = strings.Join(stringsIn(raw), "\n")
		case containsAny(key, "text", "content"):
		case containsAny(key, "path", "file", "dir", "folder") || key == "uri" || key == "url" || (key == "pattern" && strings.Contains(tool, "glob")):
			paths = append(paths, stringsIn(raw)...)
		}
	}
	actions := append(shellActions(command, dir, 0), codeActions(code, dir, 0)...)
	for _, name := range paths {
		actions = append(actions, fileAction(tool, command, targetIn(dir, name)))
	}
	return actions
}

func fileAction(tool, command string, t target) action {
	a := action{text: t.spelled, fileTool: true, prints: true}
	switch {
	case command == "view" || !containsAny(tool, "write", "create", "edit", "patch", "replace", "save", "submit", "delete", "append"):
		a.reads = []target{t}
	case command == "create" || containsAny(tool, "write", "create", "save"):
		a.writes = []string{t.path}
	}
	return a
}

func commandIn(key, raw string) string {
	words := stringsIn(raw)
	if key == "commands" || len(words) < 2 {
		return strings.Join(words, "\n")
	}
	for i, word := range words { // An argument vector.
		words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(words, " ")
}

func stringsIn(raw string) []string {
	var texts []string
	switch pyjson.KindOf(raw) {
	case pyjson.String:
		text, _ := pyjson.Unquote(raw)
		texts = append(texts, text)
	case pyjson.Array:
		for element := range pyjson.Elements(raw) {
			texts = append(texts, stringsIn(element)...)
		}
	case pyjson.Object:
		for _, value := range pyjson.Members(raw) {
			texts = append(texts, stringsIn(value)...)
		}
	}
	return texts
}

// actionsInText reads the ways in which agents without tool calls write a command.
func actionsInText(text string) []action {
	var actions []action
	for _, groups := range textForms().FindAllStringSubmatch(text, -1) {
		language, fenced, keystrokes, tagged, tool, parameters := groups[1], groups[2], groups[3], groups[4], groups[5], groups[6]
		switch {
		case strings.HasPrefix(language, "py"):
			actions = append(actions, codeActions(fenced, "", 0)...)
		case tool != "":
			var members []string
			for _, parameter := range strings.Split(parameters, "<parameter=")[1:] {
				name, value, _ := strings.Cut(parameter, ">")
				value, _, _ = strings.Cut(value, "</parameter>")
				members = append(members, pyjson.Quote(name)+":"+pyjson.Quote(strings.TrimSpace(value)))
			}
			actions = append(actions, actionsInArguments(tool, "{"+strings.Join(members, ",")+"}")...)
		case keystrokes != "" && pyjson.Validate(keystrokes) == nil:
			actions = append(actions, shellActions(stringsIn(keystrokes)[0], "", 0)...)
		case language == "" || strings.Contains(language, "sh"):
			actions = append(actions, shellActions(fenced+tagged, "", 0)...)
		}
	}
	return actions
}

var textForms = lazily("(?s)```(\\w*)[ \\t]*\\n(.*?)```" +
	`|"(?:keystrokes|command)":\s*("(?:[^"\\]|\\.)*")` +
	`|<(?:keystrokes|execute_bash|command)\b[^>]*>(.*?)</(?:keystrokes|execute_bash|command)>` +
	`|<function=(\w+)>(.*?)(?:</function>|$)`)

// lazily compiles on first use, so that a build without this stage pays nothing.
func lazily(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
