package tokenize

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/rollsift/rollsift/internal/token/mask"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// longRun has a reply at each odd position, with a result between them. Changes replace messages.
func longRun(replies int, changes map[int]rollout.Message) *rollout.Conversation {
	c := chatOf(user("go"), reply("r"))
	for len(c.Messages) < 2*replies {
		c.Messages = append(c.Messages, result("x"), reply("r"))
	}
	for i, m := range changes {
		c.Messages[i] = m
	}
	return c
}

func splitting(tb testing.TB, template string) options {
	o := tiny(tb, template)
	o.History = mask.Split
	return o
}

func TestLongConversationsAreCutExactlyWhereTextChanges(t *testing.T) {
	const turn = headOf + `{{ m.content }}<|im_end|>`
	untilTheNextUser := `{% for m in messages %}` + headOf +
		`{{ m.reasoning_content if 'user' not in messages[loop.index:] | map(attribute='role') }}{{ m.content }}<|im_end|>{% endfor %}`
	switchedAtTheTop := `{{ (messages | selectattr('role', 'eq', 'user') | list)[-1].content == 'fast' }}{% for m in messages %}` + turn + `{% endfor %}`
	for name, c := range map[string]struct {
		template string
		changes  map[int]rollout.Message
		want     []int
	}{
		"nothing changes":                  {untilTheNextUser, map[int]rollout.Message{90: user("more")}, []int{200}},
		"reasoning is stripped much later": {untilTheNextUser, map[int]rollout.Message{71: reasoned("why", "r"), 110: user("more")}, []int{110, 200}},
		"the last reply strips it":         {untilTheNextUser, map[int]rollout.Message{1: reasoned("why", "r"), 198: user("more")}, []int{198, 200}},
		"a change is undone":               {switchedAtTheTop, map[int]rollout.Message{80: user("fast"), 90: user("slow")}, []int{80, 90, 200}},
		"only a last reply has reasoning": {
			`{% for m in messages %}` + headOf + `{{ m.reasoning_content if loop.last }}{{ m.content }}<|im_end|>{% endfor %}`,
			map[int]rollout.Message{101: reasoned("why", "r")}, []int{102, 200},
		},
		"turns are numbered":   {`{% for m in messages %}` + turn + `{{ loop.index if m.role == 'tool' }}{% endfor %}`, nil, []int{200}},
		"length changes a row": {`{{ messages | length > 120 }}{% for m in messages %}` + turn + `{% endfor %}`, nil, []int{120, 200}},
	} {
		out := run(t, splitting(t, inline(t, c.template+prompt)), longRun(100, c.changes))
		var got []int
		for _, row := range out.rows {
			got = append(got, len(row.Messages))
		}
		if out.drop != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: rows of %v messages (drop %v), want %v", name, got, out.drop, c.want)
		}
	}
}

// rendered counts the messages that the stage renders for a conversation.
func rendered(t *testing.T, o options, c *rollout.Conversation) int {
	s := build(t, o)
	apply(t, s, &rollout.Rollout{}, c)
	return s.(maskingStage).Rendered()
}

func TestSplittingWorkGrowsWithWhatIsWritten(t *testing.T) {
	o := splitting(t, thinker)
	if few, many := rendered(t, o, longRun(100, nil)), rendered(t, o, longRun(1000, nil)); few < 200 || many > 15*few {
		t.Errorf("%v messages rendered for 100 replies and %v for 1,000", few, many)
	}

	// Each user would start a piece, but the last one is too long.
	users := map[int]rollout.Message{}
	for i := range 1000 {
		users[2*i] = user("more")
	}
	o.MaxTokens = 5000
	run(t, o, longRun(1000, users)).dropped(tooLong, "over the limit of 5000")
	if split, kept := rendered(t, o, longRun(1000, users)), rendered(t, tiny(t, thinker), longRun(1000, users)); split > 2*kept {
		t.Errorf("%v messages rendered to drop the conversation, and %v to keep it in one row", split, kept)
	}
}

// reasonedChat makes a piece of each reply, since the next user turn strips its reasoning.
func reasonedChat(replies int) *rollout.Conversation {
	c := chatOf()
	for range replies {
		c.Messages = append(c.Messages, user("more"), reasoned("why", "r"))
	}
	return c
}

func TestACutKeepsTheFirstPiecesOfASplit(t *testing.T) {
	const replies = 3 * firstPieces
	o := splitting(t, thinker)
	all := run(t, o, reasonedChat(replies)).rows
	if len(all) != replies {
		t.Fatalf("%d rows of %d replies", len(all), replies)
	}
	o.Overflow, o.MinKept = mask.Cut, 0
	for _, kept := range []int{1, firstPieces - 1, firstPieces, firstPieces + 1, 2 * firstPieces, replies - 1, replies} {
		o.MaxTokens = len(all[kept-1].Tokens.IDs)
		var r rollout.Rollout
		r.SetConversations([]*rollout.Conversation{reasonedChat(replies)})
		if err := build(t, o).Apply(t.Context(), &r); err != nil {
			t.Fatal(err)
		}
		rows, _ := r.Conversations()
		if !slices.EqualFunc(rows, all[:kept], func(a, b *rollout.Conversation) bool { return reflect.DeepEqual(a.Tokens, b.Tokens) }) {
			t.Errorf("%d rows are not the first %d of the split", len(rows), kept)
		}
		note := fmt.Sprintf("keeps %d of %d replies", kept, replies)
		if strings.Contains(strings.Join(r.Warnings, " "), note) != (kept < replies) {
			t.Errorf("keeping %d rows warns of %q", kept, r.Warnings)
		}
	}
}

func TestWhatACutLeavesOutIsNotSplit(t *testing.T) {
	o := splitting(t, thinker)
	o.Overflow, o.MinKept, o.MaxTokens = mask.Cut, 0, 500
	if few, many := rendered(t, o, reasonedChat(100)), rendered(t, o, reasonedChat(1000)); few == 0 || many > 2*few {
		t.Errorf("%v messages rendered for 100 replies and %v for 1,000, which give the same rows", few, many)
	}
}

func TestASplitRowMayHaveExactlyTheLimit(t *testing.T) {
	o := splitting(t, thinker)
	o.MaxTokens = len(run(t, o, longRun(50, nil)).rows[0].Tokens.IDs)
	run(t, o, longRun(50, nil)).noted()
	o.MaxTokens--
	run(t, o, longRun(50, nil)).dropped(tooLong, fmt.Sprintf("%d tokens", o.MaxTokens+1))
}

func BenchmarkSplit(b *testing.B) {
	for _, turns := range []int{200, 2000} {
		for _, history := range []string{"keep", mask.Split} {
			b.Run(fmt.Sprintf("turns=%d/history=%s", turns, history), func(b *testing.B) {
				o := tiny(b, thinker)
				o.History = history
				s, c := build(b, o), agentRun(turns)
				for b.Loop() {
					var r rollout.Rollout
					r.SetConversations([]*rollout.Conversation{c})
					if err := s.Apply(b.Context(), &r); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
