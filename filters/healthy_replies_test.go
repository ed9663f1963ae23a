package filters

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/rollsift/rollsift/pipeline/rollout"
)

// outline writes a conversation in the words of sketch, with * before a reply that takes loss.
func outline(c *rollout.Conversation) string {
	var words []string
	for _, m := range c.Messages {
		word := m.Role[:1]
		if m.Trained {
			word = "*" + word
		}
		for _, call := range m.ToolCalls {
			word += ">" + call.Name
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func TestHealthyMendsReplies(t *testing.T) {
	for words, want := range map[string]string{
		"u a >x <x a":     "u *a>x t *a [split_reply_joined]",
		"u e a a u a":     "u *a *a u *a [split_reply_joined]",
		"u a a":           "u *a *a []",
		"u a e a >x <x a": "u *a>x t *a [split_reply_joined]",
		"u c a":           "u a *a []",
		"u a c":           "u *a a []",
		"u e u a":         "u a u *a [empty_reply_untrained]",
		"u a e":           rollout.NoReply,
		"u e u c":         rollout.NoReply,
		"u >x a":          rollout.UnpairedToolResult,
	} {
		r, c := &rollout.Rollout{}, sketch(words)
		got := healthyVerdict(t, healthyOptions{}, r, c)
		if got = cmp.Or(got, fmt.Sprint(outline(c), " ", r.Repairs)); got != want {
			t.Errorf("%s: got %q, want %q", words, got, want)
		}
	}
	for want, change := range map[string]func(*rollout.Conversation){
		"u *a>x>y t t *a":       func(*rollout.Conversation) {},
		"u a>x>y t t *a":        func(c *rollout.Conversation) { c.Messages[3].Trained = false },
		"u *a *a>x>y t t *a":    func(c *rollout.Conversation) { c.Messages[2].Reasoning = "a second generation" },
		"u *a *a>x *a>y t t *a": func(c *rollout.Conversation) { c.Captured = func() ([]rollout.Call, error) { return nil, nil } },
	} {
		c := sketch("u a >x >y <x <y a")
		c.Messages[2].Content, c.Messages[3].Content = "", ""
		change(c)
		if healthyVerdict(t, healthyOptions{}, &rollout.Rollout{}, c); outline(c) != want || c.Messages[1].Content != "text" {
			t.Errorf("got %q with the text %q, want %q", outline(c), c.Messages[1].Content, want)
		}
	}
	c := sketch("u a u e")
	if got := healthyVerdict(t, healthyOptions{Allow: []string{rollout.NoReply}}, &rollout.Rollout{}, c); got != "" || outline(c) != "u *a u a" {
		t.Errorf("with no_reply allowed: %q, %q", got, outline(c))
	}
}

func TestHealthyWarnings(t *testing.T) {
	tools := []string{`{"type":"function","function":{"name":"x"}}`, `{"function":{"description":"z","name":"y"}}`, `{"type":"web_search"}`}
	for _, c := range []struct {
		words string
		tools []string
		want  string
	}{
		{"u a", nil, ""},
		{"u a a", nil, "replies_in_a_row"},
		{"u c a", nil, ""},
		{"u a u", nil, "ends_on_user"},
		{"u >x <x a", nil, "tools_not_recorded"},
		{"u >x,y,web_search <x <y <web_search a", tools, ""},
		{"u >x <x >z <z a", tools, `undeclared_tool: "z"`},
	} {
		r, conversation := &rollout.Rollout{}, sketch(c.words)
		conversation.Tools = c.tools
		if got := healthyVerdict(t, healthyOptions{}, r, conversation) + strings.Join(r.Warnings, " "); got != c.want {
			t.Errorf("%s: got %q, want %q", c.words, got, c.want)
		}
	}
}

func TestHealthyWarnsOfAnObservationInAReply(t *testing.T) {
	const step = "Thought: I need the year.\nAction: search[tram]\nObservation: 1807\nAction: finish[1807]"
	for _, c := range []struct{ prompt, reply, want string }{
		{"When?", step, "observation_in_reply"},
		{"When?", "Action 1: Search[tram]\n\nObservation 1: 1807", "observation_in_reply"},
		{"When?", "Action: search\nAction Input: tram\nObservation: 1807", "observation_in_reply"},
		{"When?", "Action: search[tram]", ""},
		{"When?", "Hypothesis: it rusts.\nObservation: it does.", ""},
		{"Follow this example.\n" + step, "Action: finish[1807]", ""},
	} {
		r, conversation := &rollout.Rollout{}, sketch("u a")
		conversation.Messages[0].Content, conversation.Messages[1].Content = c.prompt, c.reply
		if got := healthyVerdict(t, healthyOptions{}, r, conversation) + strings.Join(r.Warnings, " "); got != c.want {
			t.Errorf("%q: got %q, want %q", c.reply, got, c.want)
		}
	}
}
