package run

import (
	"strings"
	"testing"

	"github.com/rollsift/rollsift/internal/input"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/builtin"
	"github.com/rollsift/rollsift/pipeline/dataset"
)

// crowded is a large build with every built-in reason and every kind of note.
func crowded() *dataset.Manifest {
	const many = 1_234_567
	m := &dataset.Manifest{
		Schema:       dataset.Schema{Counts: true},
		Counts:       dataset.Counts{Kept: many, Rows: many, DroppedRows: many, RowsWithDecimals: many, Tokens: many * many, TrainableTokens: many * many, LongestRow: many},
		Repairs:      map[string]int64{"inline_reasoning": many},
		Warnings:     map[string]int64{"a_new_warning": many, "python_literals": many, input.NoTaskName: many, rowCut: 7},
		SkippedFiles: map[string]int64{"part of a Harbor trial": many, "JSON that is not a rollout": many},
		Unread: []dataset.RunUnread{
			{Fields: []dataset.UnreadField{{Path: "resolved", Records: 2, Option: "fields.reward"}, {Path: "mood", Records: 2}}},
			{Fields: []dataset.UnreadField{{Path: "resolved", Records: 3, Option: "fields.reward"}}},
		},
		Leakage: dataset.Leakage{Checked: true, RetryTasks: many, Splits: []dataset.SplitCount{{Split: "validation", Tasks: many, Listed: many}}},
		Checks:  []dataset.Check{{Stage: "secrets", Summary: "All was scanned."}, {Stage: "overlap", Summary: "All was searched. Some alias.", Attention: "Some alias."}},
	}
	for kind := range advice {
		m.Warnings[kind] = many
	}
	for _, stage := range builtin.Registry().Stages() {
		step := dataset.StageCount{Stage: stage.Name, In: many}
		for _, reason := range stage.Reasons {
			step.Reasons = append(step.Reasons, dataset.ReasonCount{Reason: reason.Name, Count: many / 2, Option: reason.Option})
		}
		m.Funnel = append(m.Funnel, step)
	}
	return m
}

func printed(result *pipeline.Result) string {
	var text strings.Builder
	Print(&text, result)
	return text.String()
}

func TestTheSummaryFitsEightyColumns(t *testing.T) {
	example := dataset.LedgerLine{Run: "run", Source: "a.json", Reason: "unsolved", Detail: strings.Repeat("a long detail ", 20)}
	for _, dir := range []string{"out", ""} {
		text := printed(&pipeline.Result{Manifest: crowded(), Dir: dir, Examples: []dataset.LedgerLine{example}})
		for line := range strings.Lines(text) {
			if len(line) > 80+len("\n") {
				t.Errorf("too wide: %s", line)
			}
		}
		if header, _, _ := strings.Cut(text, "\n"); !strings.Contains(header, "to change it") {
			t.Errorf("the funnel is split into blocks:\n%s", text)
		}
	}
}

func TestWhatHappenedComesBeforeWhatNeedsAttention(t *testing.T) {
	text := strings.Join(strings.Fields(printed(&pipeline.Result{Manifest: crowded(), Dir: "out"})), " ")
	rest := text
	for _, phrase := range []string{
		"Wrote 1,234,567 rows", "7 rollouts cut to fit", "validation_indices.txt", "Needs attention:", "with no task name", "overlap: Some alias.",
		"JSON that is not a rollout", "resolved (fields.reward, 5 rollouts)", "tools_not_recorded", "a_new_warning", "inspect --reason", "no input_ids",
	} {
		var inOrder bool
		if _, rest, inOrder = strings.Cut(rest, phrase); !inOrder || strings.Count(text, phrase) != 1 {
			t.Fatalf("%q is missing, repeated or out of order in: %s", phrase, text)
		}
	}
	for _, note := range []string{"inline_reasoning", "python_literals", "Harbor trial", "mood", "All was", input.NoTaskName + " "} {
		if strings.Contains(text, note) {
			t.Errorf("%q asks for no action, but is printed", note)
		}
	}
}

func TestABuildWithNoRowsClaimsNoCheck(t *testing.T) {
	m := crowded()
	m.Counts = dataset.Counts{}
	if text := printed(&pipeline.Result{Manifest: m}); strings.Contains(text, "fair to score") || !strings.Contains(text, "fields.reward") {
		t.Error(text)
	}
}

func TestASettingThatReplacesTheConversationComesWithACaution(t *testing.T) {
	for option, want := range map[string]bool{"fields.reward": false, "fields.prompt": true} {
		concerns := unreadFields(&dataset.Manifest{Unread: []dataset.RunUnread{{Fields: []dataset.UnreadField{{Path: "side", Records: 1, Option: option}}}}})
		if len(concerns) != 1 || strings.Contains(concerns[0], "read as chat data") != want {
			t.Errorf("%s gave %q", option, concerns)
		}
	}
}
