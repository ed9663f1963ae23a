//go:build interop

package masks

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rollsift/rollsift/internal/dev/testenv"
	"github.com/rollsift/rollsift/internal/token/bpe"
	"github.com/rollsift/rollsift/internal/token/mask"
	"github.com/rollsift/rollsift/internal/token/student"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// A cell is one sample under one template.
type cell struct {
	text   string
	tokens *rollout.Tokens
	// stopAdded is true when the row ends in a stop token that the template does not write.
	stopAdded bool
}

func (c *cell) Repair(kind string) { c.stopAdded = c.stopAdded || kind == "stop_token_added" }
func (c *cell) Warn(string)        {}

// A matrix holds what was built for each template, in the order of samples.
type matrix struct {
	*oracle
	t       *testing.T
	samples []sample
	cells   map[string][]cell
	// prompts holds each template's generation prompt.
	prompts map[string]string
	counts  map[string]int
}

// templatesOwnRule matches the refusals that a plain conversation may get.
var templatesOwnRule = regexp.MustCompile(`line \d+ raised|does not support a system prompt|requires tool definitions`)

// noTurn matches the refusals of templates that give an empty reply no proper turn.
var noTurn = regexp.MustCompile(`writes nothing for|does not start it with the generation prompt`)

func TestEveryTemplateAgainstTransformers(t *testing.T) {
	t.Parallel()
	m := &matrix{
		oracle: newOracle(), t: t, samples: append(awkwardSamples(), realSamples(t)...),
		cells: map[string][]cell{}, prompts: map[string]string{}, counts: map[string]int{},
	}
	all := students(t)
	if len(m.samples) < 40 || len(all) < 280 {
		t.Fatalf("only %d conversations and %d templates", len(m.samples), len(all))
	}
	for i, s := range all {
		m.add(s, i)
	}
	m.run(t)
	t.Logf("%d templates, %d conversations: %v", len(all), len(m.samples), m.counts)
	t.Run("derived masks equal the training twin's", func(t *testing.T) { m.compareTwins(t, all) })
}

func (m *matrix) add(s pairing, number int) {
	maskers := map[string]*mask.Masker{}
	m.cells[s.name] = make([]cell, len(m.samples))
	for i, sample := range m.samples {
		place := s.name + ", " + sample.name
		options := mask.DefaultOptions()
		options.Variables = sample.variables
		req := request{Tokenizer: s.folder, Template: s.template, Variables: sample.variables}

		key := fmt.Sprint(sample.variables)
		if _, tried := maskers[key]; !tried {
			var err error
			if maskers[key], err = mask.New(s.model, options); (err != nil) != s.refused {
				m.t.Errorf("%s: studying the template gave the error %v", place, err)
			}
			prompt := req
			prompt.Prompt = true
			m.ask(prompt, &rollout.Conversation{Messages: []rollout.Message{{Role: rollout.User, Content: "Hi"}}}, func(a answer) { m.prompts[s.name] += a.Prompt })
		}

		c, row := sample.conversation(), &m.cells[s.name][i]
		if masker := maskers[key]; masker != nil {
			err := masker.Adapt(c, row)
			if err == nil {
				row.tokens, err = masker.Build(c, row)
			}
			if refusal, refused := errors.AsType[*mask.Refusal](err); refused {
				m.counts[refusal.Reason]++
				excused := templatesOwnRule.MatchString(refusal.Detail) || sample.name == "empty texts" && noTurn.MatchString(refusal.Detail)
				if i < plainSamples && !excused {
					m.t.Errorf("%s: a plain conversation was refused: %v", place, err)
				}
			} else if err != nil {
				m.t.Fatal(err)
			}
		}
		// Python tokenizes slowly, so each long conversation gets every eighth template.
		req.Tokens = row.tokens != nil && (len(stored(c)) < 4000 || (i+number)%8 == 0 || s.template == "")
		m.compare(place, req, s.model, options, c, row)
	}
}

func (m *matrix) compare(place string, req request, model *student.Model, options mask.Options, c *rollout.Conversation, row *cell) {
	text, spans, err := mask.Render(model, options, c)
	row.text = student.SHA256([]byte(text))
	if req.Tokens && row.stopAdded {
		req.Closing = m.closing(place, model, text, row)
	}
	end := strings.Clone(text[max(0, len(text)-400):])
	m.ask(req, c, func(want answer) {
		switch {
		case (err != nil) != (want.Error != ""):
			m.t.Errorf("%s: got the error %v, want %q", place, err, want.Error)
		case err != nil:
			m.counts["both raise"]++
		case row.text != want.SHA256:
			m.t.Errorf("%s: the text differs; it ends\n got %q\nwant %q", place, end, want.End)
		case !slices.Equal(spans, want.Spans):
			m.t.Errorf("%s: marked %v, want %v", place, spans, want.Spans)
		case !req.Tokens:
			m.counts["same text and spans"]++
		case !slices.Equal(row.tokens.IDs, want.IDs):
			m.t.Errorf("%s: the ids differ", place)
		case len(spans) > 0 && !slices.Equal(row.tokens.Mask, want.Mask):
			m.t.Errorf("%s: the mask differs:\n got %v\nwant %v", place, row.tokens.Mask, want.Mask)
		default:
			m.counts["same text, spans and tokens"]++
		}
	})
}

// closing returns what a row has beyond the template's text, which must be one added token and space.
func (m *matrix) closing(place string, model *student.Model, text string, row *cell) string {
	ids, err := model.Tokenizer.NewEncoder().Encode(nil, text)
	closing := strings.TrimPrefix(model.Tokenizer.Decode(row.tokens.IDs), model.Tokenizer.Decode(ids))
	if err != nil || !slices.ContainsFunc(model.Tokenizer.AddedTokens(), func(a bpe.AddedToken) bool { return a.Content == strings.TrimSpace(closing) }) {
		m.t.Errorf("%s: the row was closed with %.200q (error %v)", place, closing, err)
	}
	return closing
}

var revision = regexp.MustCompile(`_v\d+$`)

func (m *matrix) compareTwins(t *testing.T, all []pairing) {
	var equal, wider []string
	compared := 0
	for _, s := range all {
		twin := s.name + "_training"
		if m.cells[twin] == nil {
			twin = revision.ReplaceAllString(s.name, "") + "_training"
		}
		if m.cells[twin] == nil || strings.Contains(s.model.Template.Source, "endgeneration") {
			continue
		}
		extras, same := map[string]bool{}, 0
		for i, derived := range m.cells[s.name] {
			marked := m.cells[twin][i]
			place := s.name + ", " + m.samples[i].name
			if derived.text == marked.text && derived.tokens == nil && marked.tokens != nil && m.samples[i].name != "two replies in a row" {
				t.Errorf("%s: no mask was derived", place)
			}
			if derived.tokens == nil || marked.tokens == nil || !slices.Equal(derived.tokens.IDs, marked.tokens.IDs) {
				continue
			}
			same++
			for _, run := range differences(derived.tokens.Mask, marked.tokens.Mask) {
				text := s.model.Tokenizer.Decode(derived.tokens.IDs[run[0]:run[1]])
				finalEOS := run[1] == len(derived.tokens.IDs) && text == s.model.Tokenizer.SpecialTokens()["eos_token"]
				if slices.Contains(derived.tokens.Mask[run[0]:run[1]], 1) || !finalEOS && !strings.Contains(m.prompts[s.name], text) {
					t.Errorf("%s: %q has the mask %v, and %v in %s", place, text, derived.tokens.Mask[run[0]:run[1]], marked.tokens.Mask[run[0]:run[1]], twin)
				}
				extras[text] = true
			}
		}
		if compared += same; len(extras) > 0 {
			wider = append(wider, s.name)
			t.Logf("%s also trains %q", twin, slices.Sorted(maps.Keys(extras)))
		} else if same > 0 {
			equal = append(equal, s.name)
		}
	}
	t.Logf("%d rows compared", compared)

	manual := readFile(t, testenv.Root("docs", "reference", "masks.md"))
	for heading, names := range map[string][]string{"**The same mask:**": equal, "**The twin trains more:**": wider} {
		_, list, _ := strings.Cut(manual, heading)
		list, _, _ = strings.Cut(list, "\n\n")
		if got, want := strings.Join(strings.Fields(list), " "), strings.Join(names, ", ")+"."; got != want {
			t.Errorf("docs/reference/masks.md should say\n%s %s", heading, want)
		}
	}
}

// differences returns the ranges in which two masks of one length differ.
func differences(a, b []int8) (runs [][2]int) {
	for i := range a {
		if last := len(runs) - 1; a[i] != b[i] && last >= 0 && runs[last][1] == i {
			runs[last][1]++
		} else if a[i] != b[i] {
			runs = append(runs, [2]int{i, i + 1})
		}
	}
	return runs
}
