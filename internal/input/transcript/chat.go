package transcript

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/input/chat"
	"github.com/rollsift/rollsift/internal/input/format"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// A Chat gathers the messages of one conversation, in any of the chat shapes.
type Chat struct {
	r      *rollout.Rollout
	drafts []chat.Draft
	// capped is true if the latest reply hit the token cap.
	capped bool
	// shareGPT is true if a turn came as from and value.
	shareGPT bool
	// itemOpen is true while the latest draft is a reply that a Responses item began or joined.
	itemOpen bool
	// members is where AddAll splits one message after another.
	members jsonval.Object
}

// NewChat starts a conversation of r with these messages.
func NewChat(r *rollout.Rollout, opening ...chat.Draft) *Chat { return &Chat{r: r, drafts: opening} }

// Restart begins a conversation of r in the memory of the last one.
func (t *Chat) Restart(r *rollout.Rollout) { *t = Chat{r: r, drafts: t.drafts[:0], members: t.members} }

// AddAll adds a list of messages. trained, if there is one, has a flag for each.
func (t *Chat) AddAll(messages jsonval.Value, trained []jsonval.Value) error {
	n := 0
	s := pyjson.NewScanner(string(messages))
	for range s.Elements() {
		var message jsonval.Object
		if s.Peek() == pyjson.String {
			message = jsonval.Value(s.Skip()).Unwrap().Object()
		} else {
			t.members = jsonval.AppendMembers(t.members[:0], s)
			message = t.members
		}
		if err := t.Add(message, n >= len(trained) || trained[n].True()); err != nil {
			return fmt.Errorf("message %d: %w", n, err)
		}
		n++
	}
	if trained != nil && len(trained) != n {
		return fmt.Errorf("trained has %d flags for %d messages", len(trained), n)
	}
	return nil
}

// Add appends a message. A reply takes loss only if trained is true and the message does not say otherwise.
func (t *Chat) Add(message jsonval.Object, trained bool) (err error) {
	plain := false
	if !t.itemOpen {
		t.drafts, plain = chat.DecodePlain(t.drafts, message)
	}
	if !plain {
		err = t.addAnyShape(message)
	}
	if err == nil && t.lastRole() == rollout.Assistant {
		reply := &t.drafts[len(t.drafts)-1]
		reply.Trained, t.capped = reply.Trained && trained, !plain && chat.HitTokenCap(message)
	}
	return err
}

func (t *Chat) addAnyShape(message jsonval.Object) (err error) {
	role, itemOpen := message.Get("role"), t.itemOpen
	t.itemOpen = false
	if text := message.First("text", "system_prompt"); text != "" && message.First("content", "value", "parts") == "" {
		message = append(slices.Clip(message), jsonval.Member{Key: "content", Value: text}, jsonval.Member{Key: "value", Value: text})
	}
	switch {
	case role.IsNull() && message.Has("from"):
		message = append(slices.Clip(message), jsonval.Member{Key: "role", Value: message.Get("from")}, jsonval.Member{Key: "content", Value: message.Get("value")})
		t.drafts, err = chat.Decode(t.drafts, message)
		t.shareGPT = true
	case !message.Get("parts").IsNull() && message.Get("content").IsNull():
		err = t.addContent(message)
	case role.IsNull() && !message.Get("type").IsNull(), itemOpen && role.Is(rollout.Assistant), message.Get("type").Is("additional_tools"):
		err = t.addItem(message)
	default:
		t.drafts, err = chat.Decode(t.drafts, message)
		// Only a Responses item is known to keep its text there.
		if n := len(t.drafts); err == nil && n > 0 && t.drafts[n-1].Content == "" && message.First("output") != "" {
			t.drafts[n-1].Unsupported = `no content, but something under "output"`
		}
	}
	return err
}

// addItem appends an item of the Responses API. A summary of reasoning is not what the model thought.
func (t *Chat) addItem(item jsonval.Object) error {
	if item.Get("type").Is("reasoning") && item.First("content") == "" && item.First("summary") != "" {
		item = append(slices.Clip(item), jsonval.Member{Key: "summary", Value: "null"})
		t.r.Repair("reasoning_summary_removed")
	}
	items := Items{Drafts: t.drafts, open: t.lastRole() == rollout.Assistant}
	err := items.Add(item, true)
	t.drafts, t.itemOpen = items.Drafts, items.open
	return err
}

// lastRole returns the role of the latest message, or "" if there is none.
func (t *Chat) lastRole() string {
	if len(t.drafts) == 0 {
		return ""
	}
	return t.drafts[len(t.drafts)-1].Role
}

// AddExchange adds a prompt, which takes no loss, and its completion. Each is a list of messages, one text, or absent.
func (t *Chat) AddExchange(prompt, completion jsonval.Value) error {
	if prompt == "" && completion == "" {
		return nil
	}
	before := len(t.drafts)
	if err := t.addSide("prompt", rollout.User, prompt); err != nil {
		return err
	}
	untrain(t.drafts[before:])
	return t.addSide("completion", rollout.Assistant, completion)
}

func (t *Chat) addSide(name, role string, value jsonval.Value) error {
	switch list := value.Unwrap(); {
	case value.IsNull():
	case value.Kind() == pyjson.Array || IsMessageList(list):
		if err := t.AddAll(list, nil); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	case value.Get("role") != "":
		return t.Add(value.Object(), true)
	case value.Kind() == pyjson.String || value.Kind() == pyjson.Number:
		d := chat.NewDraft(role, value)
		d.Trained = role == rollout.Assistant
		t.drafts = append(t.drafts, d)
	default:
		return fmt.Errorf("the %s is neither text nor a list of messages", name)
	}
	return nil
}

// TrainLastRound makes context of every reply before the last user message.
func (t *Chat) TrainLastRound() {
	for i, d := range slices.Backward(t.drafts) {
		if d.Role == rollout.User && slices.ContainsFunc(t.drafts[i:], func(later chat.Draft) bool { return later.Role == rollout.Assistant }) {
			untrain(t.drafts[:i])
			return
		}
	}
}

func untrain(drafts []chat.Draft) {
	for i := range drafts {
		drafts[i].Trained = false
	}
}

// AddSystem puts the system prompt that a record keeps beside its messages before them, unless they open with it too.
func (t *Chat) AddSystem(record jsonval.Object) {
	prompt := record.First("system", "system_prompt", "system_message")
	if prompt == "" {
		return
	}
	d := chat.NewDraft(rollout.System, prompt)
	if len(t.drafts) == 0 || (t.drafts[0].Role != rollout.System && t.drafts[0].Role != rollout.Developer) || !strings.Contains(t.drafts[0].Content, d.Content) {
		t.drafts = slices.Insert(t.drafts, 0, d)
	}
}

var mediaKeys = [][]string{{"image", "images"}, {"video", "videos"}, {"audio", "audios"}}

// MarkMedia finds the placeholders, such as <image>, of media that the record keeps beside its messages.
func (t *Chat) MarkMedia(record jsonval.Object) {
	for _, keys := range mediaKeys {
		if record.First(keys...) == "" {
			continue
		}
		kind := keys[0]
		for i := range t.drafts {
			if d := &t.drafts[i]; strings.Contains(d.Content, "<"+kind+">") {
				d.Unsupported = "the placeholder <" + kind + ">"
			}
		}
	}
}

// Conversations ends the transcript, unless adding to it had failed with err.
func (t *Chat) Conversations(f *format.File, tools jsonval.Value, err error) ([]*rollout.Conversation, error) {
	if err != nil || len(t.drafts) == 0 {
		return nil, err
	}
	if untagged, listed, ok := chat.Untag(t.drafts); ok {
		if t.drafts = untagged; !listed.Empty() { // what the prompt lists is what the model saw
			tools = listed
		}
		t.r.Repair(chat.RepairTags)
	}
	if t.shareGPT {
		demoteResults(t.drafts)
	}
	t.drafts = spreadResults(t.drafts)
	definitions, err := format.Cache(f).Tools(tools)
	if err != nil {
		return nil, err
	}
	for i := range t.drafts {
		if t.drafts[i].RemoveArgumentPadding(definitions) {
			t.r.Repair(chat.RepairPadding)
		}
	}
	if t.capped {
		format.NoteCut(t.r, "the last reply hit the token cap")
	}
	if d := t.drafts; len(d) > 1 && d[0].Role == rollout.System && d[1].Role == rollout.System && d[0].Content == d[1].Content {
		t.drafts = d[1:] // some writers give the system prompt both ways
	}
	return []*rollout.Conversation{chat.Assemble(t.r, t.drafts, definitions)}, nil
}
