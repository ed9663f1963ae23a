// What the summary asks the user to act on. The card and the report list everything, so only this file is selective.

package run

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/input"
	"github.com/rollsift/rollsift/internal/input/calllog"
	"github.com/rollsift/rollsift/internal/output/stored"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/dataset"
)

// concernsOf returns a paragraph for each concern: leakage first, then the inputs, then the rows.
func concernsOf(result *pipeline.Result) []string {
	m := result.Manifest
	reading := slices.Concat(skippedFiles(m.SkippedFiles), unreadFields(m), warnings(result))
	if m.Counts.Rows == 0 {
		return reading
	}
	return slices.Concat(leakageGaps(m), reading, rowConcerns(m))
}

func leakageGaps(m *dataset.Manifest) (gaps []string) {
	if !m.Leakage.Checked {
		gaps = append(gaps, "Leakage was not checked: no split is held out. List your eval and test tasks under `tasks`.")
	} else if n := m.Warnings[input.NoTaskName]; n > 0 {
		gaps = append(gaps, fmt.Sprintf("Held-out names were not checked for %s with no task name. If the records have one, set fields.task_name on the input.",
			term.Plural(n, "kept rollout")))
	}
	for _, check := range m.Checks {
		if check.Attention != "" {
			gaps = append(gaps, check.Stage+": "+check.Attention)
		}
	}
	return gaps
}

// expectedSkips start the causes for skipping a file that cannot have held rollouts of its own.
var expectedSkips = []string{"part of ", "a NeMo Gym sidecar", "Arena results", "model calls that are read", "an earlier output"}

func skippedFiles(counts map[string]int64) []string {
	var causes []string
	for _, cause := range slices.Sorted(maps.Keys(counts)) {
		if !slices.ContainsFunc(expectedSkips, func(start string) bool { return strings.HasPrefix(cause, start) }) {
			causes = append(causes, fmt.Sprintf("%s (%s)", cause, term.Plural(counts[cause], "file")))
		}
	}
	if len(causes) == 0 {
		return nil
	}
	return []string{"Check that the skipped files hold no rollouts: " + strings.Join(causes, ", ") + "."}
}

// unreadFields names the unread fields that a setting would read, the largest first.
func unreadFields(m *dataset.Manifest) []string {
	const most = 5
	var fields []string
	caution := ""
	for _, field := range stored.UnreadFields(m) {
		if field.Option != "" {
			if len(fields) < most && slices.Contains([]string{"fields.messages", "fields.prompt", "fields.completion"}, field.Option) {
				caution = " Set " + field.Option + " only if the conversation is there: the whole input is then read as chat data."
			}
			fields = append(fields, fmt.Sprintf("%s (%s, %s)", field.Path, field.Option, term.Plural(field.Records, "rollout")))
		}
	}
	if len(fields) == 0 {
		return nil
	}
	return []string{"Fields that were not read, with the setting that would read each: " + term.Few(fields, most) + "." + caution}
}

const rowCut = "row_cut"

// informative are the warnings that ask for no action, since they follow from a setting or from how the
// source records a conversation. Any other kind is shown, so a new one cannot go unnoticed.
var informative = []string{
	"command_note", "control_text_kept", "input_calls_untrained", "other_choices_left_out", "attachment_left_out",
	"calls_left_out", "step_merges_model_calls", "python_literals", "indentation_trimmed", "captured_history_rewritten",
	rowCut,           // printOutput counts it.
	input.NoTaskName, // leakageGaps reports it where it matters.
}

// advice says what a kind of warning means and what to do about it.
var advice = map[string]string{
	input.StatedSplit:          input.StatedSplitAdvice,
	calllog.WarnHistory:        calllog.HistoryAdvice,
	input.NotInScores:          "the scores file has no row for them",
	"not_in_rewards":           "the rewards file does not list their tasks",
	"no_task_name_field":       "fields.task_name found nothing; check its path",
	"no_reward_field":          "fields.reward found nothing; check its path",
	"no_backing_dataset_field": "fields.backing_dataset found nothing; check its path",
	"no_split_field":           "fields.split found nothing; check its path",
	"tools_not_recorded":       "they call tools but define none, so the student's prompt offers no tools; set tools_file on the input",
	"undeclared_tool":          "they train a call to a tool that is not defined; the ledger names the tool",
	"ends_on_user":             "the last message is the user's; check that no reply was lost",
	"observation_in_reply":     "a reply has an action and then an Observation line, so the student learns to invent tool results; use a copy of the data with each observation in a message of its own",
	"replies_in_a_row":         "one reply follows another, so the student learns to stop after the first",
	"several_models":           "more than one model wrote the replies; check that you want to train on all of them",
	"history_rewritten":        "the template shows a trained reply differently from how it was generated, such as without its reasoning; see tokenize.history",
	"reasoning_not_rendered":   "the template leaves out reasoning, so it is not trained; see tokenize.reasoning",
	"reasoning_untrained":      "reasoning is shown but takes no loss; most such templates need `variables: {enable_thinking: true}` under tokenize",
}

func warnings(result *pipeline.Result) (concerns []string) {
	counts := result.Manifest.Warnings
	var others []string
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		counted := fmt.Sprintf("%s (%s)", kind, term.Plural(counts[kind], "kept rollout"))
		if advice[kind] != "" {
			concerns = append(concerns, counted+": "+strings.TrimSuffix(advice[kind], ".")+".")
		} else if !slices.Contains(informative, kind) {
			others = append(others, counted)
		}
	}
	// This warning also explains drops, and the manifest counts it only on kept rollouts.
	hasHistory := func(line dataset.LedgerLine) bool { return slices.Contains(line.Warnings, calllog.WarnHistory) }
	if counts[calllog.WarnHistory] == 0 && slices.ContainsFunc(result.Examples, hasHistory) {
		concerns = append(concerns, calllog.WarnHistory+": "+calllog.HistoryAdvice+".")
	}
	if len(others) > 0 {
		concerns = append(concerns, "Kept with a warning: "+strings.Join(others, ", ")+".")
	}
	if len(concerns) > 0 && result.Manifest.Counts.Rows > 0 {
		concerns = append(concerns, "To read the rollouts that were kept with a warning, give its name to `rollsift inspect --reason`.")
	}
	return concerns
}

func rowConcerns(m *dataset.Manifest) (concerns []string) {
	if n := m.Counts.DroppedRows; n > 0 {
		concerns = append(concerns, "Kept rollouts lost "+term.Plural(n, "conversation")+"; dropped_rows in the ledger says why.")
	}
	if m.Schema.Counts && !m.Schema.IDs {
		concerns = append(concerns, "The rows have no input_ids or labels. To add them, set tokenize.tokenizer to the model that you will train.")
	}
	if n := m.Counts.RowsWithDecimals; n > 0 && !m.Schema.JSONAsString && !m.Schema.IDs {
		concerns = append(concerns, fmt.Sprintf("Decimal numbers in %s may change their last digits when `datasets` loads them. To prevent that, set `output.json_as: string`.",
			term.Plural(n, "row")))
	}
	return concerns
}
