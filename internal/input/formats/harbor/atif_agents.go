package harbor

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/input/chat"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

const (
	terminusName = "terminus"

	repairTerminusReply = "terminus_reply_rebuilt"
)

// An atifAgent says how an agent's trajectory differs from what its model wrote.
type atifAgent struct {
	name                     string
	terminus, xml, openHands bool
}

func describeAgent(agent jsonval.Object) atifAgent {
	name := agent.Get("name").Text()
	return atifAgent{
		name:      name,
		terminus:  strings.HasPrefix(name, terminusName) && agent.Get("tool_definitions").Empty(),
		xml:       agent.Get("extra", "parser").Is("xml"),
		openHands: strings.HasPrefix(name, "openhands"),
	}
}

var textSubmission = regexp.MustCompile(`(?i)"task_complete"\s*:\s*"?true|<task_complete>\s*true|<function=(?:finish|submit)>|COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT`)

// submitsInText reports whether a reply hands in the task, for agents that use no tool calls.
func submitsInText(reply string) bool { return textSubmission.MatchString(reply) }

func isOpenHandsNote(message string) bool {
	return strings.HasPrefix(message, "Retrieving content for: ") || message == "Added workspace context" || message == "Added microagent knowledge"
}

// restore undoes what the agent's logger made of a reply, and names the repair if there was one.
func (a atifAgent) restore(reply *chat.Draft, s atifStep) (repair string) {
	switch {
	case a.isCaption(reply):
		reply.Content, reply.Trained = "", reply.Trained && len(reply.ToolCalls) > 0
		return chat.RepairFrameworkText
	case a.terminus && isTerminusRewrite(reply, s):
		reply.Content, reply.ToolCalls = splitTerminusReply(reply).text(a.xml), nil
		return repairTerminusReply
	}
	return ""
}

// isTerminusRewrite is true when Harbor logged its parse of a reply in place of the reply.
func isTerminusRewrite(reply *chat.Draft, s atifStep) bool {
	if len(reply.ToolCalls) > 0 {
		return !slices.ContainsFunc(reply.ToolCalls, func(call rollout.ToolCall) bool {
			return call.Malformed || (call.Name != "bash_command" && call.Name != "mark_task_complete")
		})
	}
	return (strings.HasPrefix(reply.Content, "Analysis: ") || strings.HasPrefix(reply.Content, "Plan: ")) && s.hasOutput() &&
		!strings.HasPrefix(s.results[0].Get("content").Text(), "Previous response had parsing errors")
}

type terminusReply struct {
	analysis, plan string
	commands       []jsonval.Object
	complete       bool
}

func splitTerminusReply(reply *chat.Draft) terminusReply {
	analysis, plan, _ := strings.Cut("\n"+reply.Content, "\nPlan: ")
	t := terminusReply{analysis: strings.TrimPrefix(strings.TrimPrefix(analysis, "\n"), "Analysis: "), plan: plan}
	for _, call := range reply.ToolCalls {
		if call.Name == "bash_command" {
			t.commands = append(t.commands, jsonval.Value(call.Arguments).Object())
		} else {
			t.complete = true
		}
	}
	return t
}

// text writes the reply as Terminus-2's prompt asks for it. Its model has no
// tools, so a row with calls would teach a form that the agent cannot parse.
func (t terminusReply) text(xml bool) string {
	var commands []string
	for _, command := range t.commands {
		keystrokes, duration := command.Get("keystrokes").Text(), "1.0"
		if command.Get("duration").Kind() == pyjson.Number {
			duration = string(command.Get("duration"))
		}
		if xml {
			commands = append(commands, `<keystrokes duration="`+duration+`">`+keystrokes+"</keystrokes>\n")
		} else {
			commands = append(commands, `{"keystrokes":`+pyjson.Quote(keystrokes)+`,"duration":`+duration+"}")
		}
	}
	if xml {
		return "<response>\n<analysis>\n" + t.analysis + "\n</analysis>\n<plan>\n" + t.plan + "\n</plan>\n<commands>\n" + strings.Join(commands, "") +
			"</commands>\n<task_complete>" + strconv.FormatBool(t.complete) + "</task_complete>\n</response>"
	}
	compact := `{"analysis":` + pyjson.Quote(t.analysis) + `,"plan":` + pyjson.Quote(t.plan) +
		`,"commands":[` + strings.Join(commands, ",") + `],"task_complete":` + strconv.FormatBool(t.complete) + "}"
	var indented bytes.Buffer
	_ = json.Indent(&indented, []byte(compact), "", "  ") // it writes nothing on failure
	return cmp.Or(indented.String(), compact)
}

// openHandoff gives a fresh context what Terminus-2 keeps over a summary: its first
// message, and the exchange of the second of its three subagents, which asks questions.
func (c *atifContext) openHandoff(earlier *atifContext, delegates []*atifContext) {
	if len(earlier.drafts) == 0 || len(delegates) != 3 || delegates[1] == nil {
		c.faults = append(c.faults, rollout.Faultf(rollout.CaptureFault, "the context after a summarization cannot be rebuilt, because the trajectory of the subagent that asked questions is missing"))
		return
	}
	c.drafts = slices.Concat(earlier.drafts[:1], delegates[1].drafts)
	for i := range c.drafts {
		c.drafts[i].Trained = false
	}
}
