package input_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rollsift/rollsift/internal/input"
	"github.com/rollsift/rollsift/internal/input/formats"
	. "github.com/rollsift/rollsift/internal/input/formattest"
)

const exchange = `[{"role": "user", "content": "Q"}, {"role": "assistant", "content": "A"}]`

// readWith gives the outline and the tools of a file's one record, or why it is unreadable.
func readWith(t *testing.T, in input.Input, record string) string {
	t.Helper()
	in.Path = filepath.Join(WriteTree(t, map[string]string{"a.jsonl": record}), "a.jsonl")
	l := LoadInputs(t, in).Rollouts[0]
	if l.Unreadable != nil {
		return l.Unreadable.Error()
	}
	return strings.Join(append(l.Outline(), l.Decoded[0].Tools...), " ") + l.Reasons()
}

func tool(name string) string { return fmt.Sprintf(`{"type":"function","function":{"name":%q}}`, name) }

func TestFieldsSayWhereTheConversationIs(t *testing.T) {
	for _, c := range []struct {
		fields       input.Fields
		record, want string
	}{
		{
			input.Fields{Messages: "run.log", System: "policy", Tools: "env.kit"},
			`{"run": {"log": ` + exchange + `}, "policy": "S", "system": "linux", "tools": 3, "env": "{\"kit\": [{\"name\": \"f\"}]}"}`, "s:S | u:Q | *a:A " + tool("f"),
		},
		{input.Fields{Prompt: "question", Completion: "answer"}, `{"question": "Q", "answer": 42}`, "u:Q | *a:42"},
		{input.Fields{Prompt: "question"}, `{"question": "Q", "chosen": "A", "rejected": "B"}`, "u:Q | *a:A"},
		{input.Fields{Completion: "best"}, `{"prompt": "Q", "completion": "B", "best": {"role": "assistant", "content": "A"}}`, "u:Q | *a:A"},
		{input.Fields{Messages: "log", Completion: "out"}, `{"log": [{"from": "human", "value": "Q"}], "out": "A"}`, "u:Q | *a:A"},
		{input.Fields{Messages: "log"}, `{"responses_create_params": {}, "log": ` + exchange + `}`, "u:Q | *a:A"},
		{input.Fields{System: "policy"}, `{"policy": "S", "responses_create_params": {"input": "Q"}}`, "s:S | u:Q"},
		{input.Fields{System: "policy"}, `{"policy": "S", "messages": [{"role": "system", "content": "S"}]}`, "s:S"},
		{input.Fields{Messages: "log"}, `{"log": [{"role": "assistant", "content": "A", "use_for_training": false}]}`, "*a:Aunread_field"},
		{input.Fields{}, `{"messages": [{"role": "assistant", "output": "A"}]}`, "*a:unsupported_content"},
		{input.Fields{Tools: "kit"}, `{"kit": "saw", "messages": ` + exchange + `}`, "fields.tools: the tools are not a list"},
		{
			input.Fields{Messages: "lgo"}, `{"log": ` + exchange + `}`,
			`the record has no conversation at fields: {messages: lgo}; its keys are "log"; to read it, set this on the input: fields: {messages: log}`,
		},
	} {
		Same(t, c.record, readWith(t, input.Input{Fields: c.fields}, c.record), c.want)
	}
}

func TestUnknownRecordsComeWithTheFieldsThatWouldReadThem(t *testing.T) {
	for record, want := range map[string]string{
		`{"log": ` + exchange + `, "answer": "4", "info": {"policy": "S", "tools": [{}]}}`:                          `"log", "answer", "info"; to read it, set this on the input: fields: {messages: log, system: info.policy, tools: info.tools}`,
		`{"question": "Q", "answer": "4", "solution": "2 + 2"}`:                                                     `fields: {prompt: question, completion: solution}`,
		`{"context": [{"role": "user", "content": "Q"}], "reply": "A"}`:                                             `fields: {messages: context, completion: reply}`,
		`{"question": "Q", "answer": "4", "prediction": "5"}`:                                                       `fields: {prompt: question, completion: prediction}`,
		`{"input": "Q", "target": "4", "model_output": "5"}`:                                                        `fields: {prompt: input, completion: model_output}`,
		`{"problem": "Q", "solution": "4", "generations": ["5", "6"]}`:                                              `its keys are "problem", "solution", "generations"`,
		`{"doc": {"question": "Q", "answer": "4"}, "arguments": {"gen_args_0": {"arg_0": "Q:"}}, "resps": [["5"]]}`: `fields: {prompt: arguments.gen_args_0.arg_0, completion: resps.0.0}`,
		`{"question": "Q", "step": 1}`:                                                                              `its keys are "question", "step"`,
	} {
		if got := readWith(t, input.Input{}, record); !strings.HasSuffix(got, want) {
			t.Errorf("%s\n got %s\nwant it to end with %s", record, got, want)
		}
	}
}

func TestFilesFillInOnlyWhatARecordLacks(t *testing.T) {
	dir := WriteTree(t, map[string]string{"system.md": "\ufeffBe\r\nbrief.\r\n", "tools.json": `{"tools": [{"name": "f"}]}`})
	in := input.Input{SystemFile: filepath.Join(dir, "system.md"), ToolsFile: filepath.Join(dir, "tools.json")}
	Same(t, "neither", readWith(t, in, `{"messages": `+exchange+`}`), "s:Be\nbrief. | u:Q | *a:A "+tool("f"))
	Same(t, "both", readWith(t, in, `{"system": "S", "tools": [{"name": "g"}], "messages": `+exchange+`}`), "s:S | u:Q | *a:A "+tool("g"))

	in.Path = WriteTree(t, map[string]string{"a.jsonl": `{"responses_create_params": {"input": "Q"}, "response": {"output": ` +
		`[{"role": "assistant", "content": "A", "prompt_token_ids": [1], "generation_token_ids": [2]}]}}`})
	result := LoadInputs(t, in)
	Same(t, "the position of a captured reply", result.Rollouts[0].Calls[0][0].Message, 2)
	Must(t, os.WriteFile(in.SystemFile, []byte("Be thorough, always."), 0o644))
	if result.Listing.Units[0].CheckUnchanged() == nil {
		t.Error("a changed system_file left the plan as it was")
	}
}

func TestBadOptionsOfAnInputStopTheListing(t *testing.T) {
	dir := WriteTree(t, map[string]string{"a.jsonl": `{"messages": ` + exchange + `}`, "empty": " \n", "names": `["f"]`, "nameless": `[{}]`, "none": `[]`})
	for want, in := range map[string]input.Input{
		"is empty":                    {SystemFile: filepath.Join(dir, "empty")},
		"no such file":                {SystemFile: filepath.Join(dir, "gone")},
		"is not an object":            {ToolsFile: filepath.Join(dir, "names")},
		"tool 1 has no name":          {ToolsFile: filepath.Join(dir, "nameless")},
		"lists no tools":              {ToolsFile: filepath.Join(dir, "none")},
		"keep one":                    {Fields: input.Fields{Messages: "a", Prompt: "b"}},
		"harbor does not read fields": {Format: "harbor", Fields: input.Fields{Messages: "a"}},
	} {
		in.Path = filepath.Join(dir, "a.jsonl")
		if _, err := input.List(t.Context(), []input.Input{in}, formats.All()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
