// Package card writes a dataset card from a manifest, and merges it with what users add.
package card

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/build/settings"
	"github.com/rollsift/rollsift/internal/output/stored"
	"github.com/rollsift/rollsift/internal/token/mask"
	"github.com/rollsift/rollsift/pipeline/dataset"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

// A rebuild replaces what stands between these two, and keeps the rest.
const (
	begin = "<!-- rollsift:begin. A new build replaces the text from here to rollsift:end; write above or below it. -->"
	end   = "<!-- rollsift:end -->"
)

const datasetLine = `DATASET = "path/to/this/dataset"  # its folder, or its name on the Hub`

// About holds the parts of the card that only the user knows.
type About struct {
	Title       string
	Description string
	License     string
	Tags        []string
}

//go:embed card.md.tmpl
var bodyTemplate string

// Render returns the card, front matter included.
func Render(m *dataset.Manifest, about About) ([]byte, error) {
	front, err := frontMatter(m, about)
	if err != nil {
		return nil, err
	}
	body, err := template.New("card").Funcs(template.FuncMap{
		"code": code, "text": term.Markdown, "python": python, "count": count, "percent": term.Percent[int64],
		"plural": term.Plural[int64],
		"codes":  codes, "meaning": func(column string) string { return meanings[column] },
	}).Parse(bodyTemplate)
	if err != nil {
		return nil, err
	}
	about.Title = cmp.Or(about.Title, "Agent rollouts for supervised fine-tuning")
	var out bytes.Buffer
	fmt.Fprintf(&out, "---\n%s---\n\n%s\n", front, begin)
	if err := body.Execute(&out, view{m, about, datasetLine}); err != nil {
		return nil, err
	}
	out.WriteString(end + "\n")
	return out.Bytes(), nil
}

// ForRepo makes the card's snippets load the dataset by its name on the Hub.
func ForRepo(card []byte, repo string) []byte {
	return bytes.ReplaceAll(card, []byte(datasetLine), []byte("DATASET = "+python(repo)))
}

type view struct {
	*dataset.Manifest
	About
	DatasetLine string
}

func (v view) HasValidation() bool { return len(v.Subsets[0].Splits) > 1 }

// DefaultSubset is named in the snippets, since another config in the same repository may be the Hub's default.
func (v view) DefaultSubset() string {
	return v.Subsets[max(0, slices.IndexFunc(v.Subsets, func(s dataset.Subset) bool { return s.Default }))].Name
}

func (v view) FirstRuns() []dataset.RunCount { return v.Runs[:min(len(v.Runs), 20)] }

// UnreadFields lists the largest unread fields, as Markdown.
func (v view) UnreadFields() string {
	var paths []string
	for _, field := range stored.UnreadFields(v.Manifest) {
		paths = append(paths, code(field.Path))
	}
	return term.Few(paths, 10)
}

func (v view) HubInputs() []dataset.Input {
	return slices.DeleteFunc(slices.Clone(v.Inputs), func(in dataset.Input) bool { return in.Commit == "" })
}

// Student is the model that the snippet trains: the one whose tokenizer made the ids, if it has a name.
func (v view) Student() string {
	if t := v.Tokenization; t != nil && t.IDs && strings.Count(t.Tokenizer, "/") == 1 {
		name, _, _ := strings.Cut(t.Tokenizer, "@")
		return name
	}
	return "OWNER/MODEL"
}

// TemplateFile names the dataset's copy of the chat template, if it has one.
func (v view) TemplateFile() string {
	if v.Tokenization == nil {
		return ""
	}
	return v.Tokenization.TemplateFile
}

// TemplateVariables returns those that the ids were made with.
func (v view) TemplateVariables() []string {
	var tokenize mask.Options
	if _, err := settings.Tokenize.Built(v.Manifest, &tokenize); err != nil {
		return nil
	}
	return tokenize.ServingVariables()
}

// ByNameOnly names the held-out splits that holdout.against leaves out.
func (v view) ByNameOnly() (names []string) {
	for _, split := range v.Leakage.Splits {
		if split.Split != tasks.Train && !slices.Contains(v.Leakage.Against, split.Split) {
			names = append(names, split.Split)
		}
	}
	return names
}

func (v view) KeepsUnknown() bool {
	var holdout settings.HoldoutOptions
	_, err := settings.Holdout.Built(v.Manifest, &holdout)
	return err == nil && holdout.KeepsUnknown()
}

// NotChecked names the stages that guard a dataset and did not run.
func (v view) NotChecked() (missing []string) {
	for _, guard := range [][2]string{
		{"overlap", "held-out questions in the text, or held-out data under another name"},
		{"peeking", "rollouts that read the answer key"},
		{"secrets", "credentials"},
		{"dedup", "near-identical conversations"},
	} {
		if !slices.ContainsFunc(v.Funnel, func(s dataset.StageCount) bool { return s.Stage == guard[0] }) {
			missing = append(missing, fmt.Sprintf("%s (`%s`)", guard[1], guard[0]))
		}
	}
	return missing
}

var meanings = map[string]string{
	"messages":           "The conversation, in chat-completions shape",
	"tools":              "The tools that the model was offered",
	"trained":            "For each message, whether it takes loss",
	"task_name":          "The task",
	"n_turns":            "The number of assistant messages",
	"backing_datasets":   "What the task is built on",
	"run":                "The job that the rollout came from",
	"source":             "Its file within that job",
	"record":             "Its position in that file, from 0",
	"conversation":       "Which of the rollout's conversations this is, from 0",
	"model":              "The teacher, where known",
	"reward":             "The rollout's score",
	"rewards":            "Every score that the grader wrote",
	"exception_type":     "The error that the rollout ended in, if any",
	"faults":             "What its harness reported as wrong with it",
	"n_tokens":           "The row's length in tokens",
	"n_trainable_tokens": "How many of them take loss",
	"input_ids":          "The token ids",
	"assistant_masks":    "1 for each token that takes loss",
	"labels":             "The ids, with -100 where there is no loss",
}

var plainName = regexp.MustCompile(`^[\pL\pN_./@:*…+=, -]+$`)

// code sets a name in code style, if nothing in it could end the span or a table cell.
func code(s string) string {
	if plainName.MatchString(s) {
		return "`" + s + "`"
	}
	return term.Markdown(s)
}

func codes(names []string) string {
	spans := make([]string, len(names))
	for i, name := range names {
		spans[i] = code(name)
	}
	return strings.Join(spans, ", ")
}

func python(s string) string {
	return strings.NewReplacer("`", `\x60`, "<", `\x3c`).Replace(strconv.Quote(s))
}

func count(n any) string {
	if small, ok := n.(int); ok {
		return term.Count(small)
	}
	return term.Count(n.(int64))
}
