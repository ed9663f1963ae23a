package input

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/input/chat"
	"github.com/rollsift/rollsift/internal/input/format"
	"github.com/rollsift/rollsift/internal/input/transcript"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// What datasets call the parts of a conversation, the likeliest first.
var (
	promptKeys = []string{"arg_0", "prompt", "question", "query", "problem", "instruction", "user", "human", "input", "inputs", "request"}
	replyKeys  = withPlurals(
		"resp", "model_output", "model_response", "model_completion", "llm_output", "llm_response", "generated_text", "generated_solution",
		"completion", "response", "reply", "assistant", "generation",
		"model_answer", "generated_answer", "predicted_answer", "prediction", "pred",
	)
	// Beside one of the keys above, these hold the answer key.
	answerKeys = withPlurals("output", "solution", "answer", "target")
	systemKeys = []string{"system", "system_prompt", "system_message", "policy", "instructions"}
	toolsKeys  = []string{"tools", "functions", "tool_defs", "tool_definitions", "available_tools"}
)

func withPlurals(names ...string) (both []string) {
	for _, name := range names {
		both = append(both, name, name+"s")
	}
	return both
}

// Keys lists the first keys of a record, for a message.
func Keys(rec *format.Record) string {
	const most = 12
	var keys []string
	top := format.Top(rec)
	for _, member := range top[:min(len(top), most)] {
		keys = append(keys, fmt.Sprintf("%.30q", member.Key))
	}
	if len(top) > most {
		keys = append(keys, fmt.Sprintf("and %d more", len(top)-most))
	}
	return cmp.Or(strings.Join(keys, ", "), "none")
}

// KeyedAdvice says how to read a record that seems to map ids to records, and is empty for any other.
func KeyedAdvice(rec *format.Record) string {
	top := format.Top(rec)
	firstKey := func(m jsonval.Member) string {
		if members := m.Value.Object(); len(members) > 0 {
			return members[0].Key
		}
		return ""
	}
	if len(top) < 3 { // A request and its response are a pair that may look alike.
		return ""
	}
	shared := firstKey(top[0])
	if shared == "" || slices.ContainsFunc(top, func(m jsonval.Member) bool { return firstKey(m) != shared }) {
		return ""
	}
	return "; if it maps ids to records, make JSONL of it with `jq -c 'to_entries[] | {task_name: .key} + .value' FILE`"
}

// ProposeFields guesses where a record of no known format keeps its conversation. It returns no fields if it cannot tell.
func ProposeFields(rec *format.Record) Fields {
	if KeyedAdvice(rec) != "" {
		return Fields{} // A path would reach one of its records and lose the rest.
	}
	members := membersBelow(format.Top(rec), "")
	find := func(names []string, fits func(jsonval.Value) bool) string {
		for _, name := range names {
			for _, m := range members {
				if !strings.EqualFold(m.Key[strings.LastIndex(m.Key, ".")+1:], name) {
					continue
				}
				for _, at := range []jsonval.Member{m, onlyItem(m)} {
					if fits(at.Value) {
						return strings.Clone(at.Key)
					}
				}
			}
		}
		return ""
	}
	isText := func(v jsonval.Value) bool { return v.Kind() == pyjson.String && !v.Empty() }
	isSide := func(v jsonval.Value) bool { return isText(v) || transcript.IsMessageList(v) }
	fields := Fields{Prompt: find(promptKeys, isSide), Completion: find(replyKeys, isSide)}
	if find(replyKeys, func(jsonval.Value) bool { return true }) == "" {
		fields.Completion = find(answerKeys, isSide)
	}
	for _, m := range members {
		if m.Key != fields.Completion && m.Key != fields.Prompt && transcript.IsMessageList(m.Value.Unwrap()) {
			if fields.Messages, fields.Prompt = strings.Clone(m.Key), ""; holdsReply(m.Value.Unwrap()) {
				fields.Completion = ""
			}
			break
		}
	}
	if fields.Messages == "" && (fields.Prompt == "" || fields.Completion == "") {
		return Fields{}
	}
	fields.System = find(systemKeys, isText)
	fields.Tools = find(toolsKeys, func(v jsonval.Value) bool { return v.Unwrap().Path("0").Kind() == pyjson.Object })
	return fields
}

// onlyItem goes down through lists of one item.
func onlyItem(m jsonval.Member) jsonval.Member {
	for range 2 {
		if first := m.Value.Path("0"); m.Value.Kind() == pyjson.Array && first != "" && m.Value.Path("1") == "" {
			m = jsonval.Member{Key: m.Key + ".0", Value: first}
		}
	}
	return m
}

func holdsReply(messages jsonval.Value) bool {
	return slices.ContainsFunc(slices.Collect(messages.Elements()), func(message jsonval.Value) bool {
		role, _ := chat.Role(message.Object().First("role", "from").Text())
		return role == rollout.Assistant
	})
}

// plainKey matches the keys that need no escaping in a path or in YAML.
var plainKey = regexp.MustCompile(`^[A-Za-z_][\w-]{0,60}$`)

// membersBelow lists an object's members by their paths, three levels deep, with its own first.
func membersBelow(object jsonval.Object, prefix string) (members jsonval.Object) {
	for _, m := range object {
		if plainKey.MatchString(m.Key) {
			members = append(members, jsonval.Member{Key: prefix + m.Key, Value: m.Value})
		}
	}
	if strings.Count(prefix, ".") < 2 {
		for _, m := range members {
			members = append(members, membersBelow(m.Value.Object(), m.Key+".")...)
		}
	}
	return members
}

// SpellFields writes the fields of a conversation as the members of a YAML mapping.
func SpellFields(f Fields) []string {
	var members []string
	for _, field := range [][2]string{{"messages", f.Messages}, {"prompt", f.Prompt}, {"completion", f.Completion}, {"system", f.System}, {"tools", f.Tools}} {
		if field[1] != "" {
			members = append(members, field[0]+": "+field[1])
		}
	}
	return members
}
