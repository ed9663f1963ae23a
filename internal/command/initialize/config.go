package initialize

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rollsift/rollsift/internal/input"
	"github.com/rollsift/rollsift/internal/storage/hub"
	"github.com/rollsift/rollsift/internal/storage/unpack"
	"github.com/rollsift/rollsift/pipeline/rollout"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

const tasksSection = `
# Name your catalogs (task lists) to keep held-out tasks, and the datasets that they are built on, out of training.
# Until a split other than train is named, leakage is not checked.
# tasks:
#   train: tasks/train.csv
#   test: tasks/test # a table or a Harbor folder, on disk or at hf://datasets/OWNER/NAME
#
# If your tasks are built on no dataset or repository, match them by name and text alone, as below.
# A benchmark with only questions and answers needs just its path.
#   eval: {path: tasks/eval.jsonl, backing_dataset: none}
`

const laterStages = ` # drops infrastructure failures, and rollouts that are masked, broken or cut short
  - holdout # drops held-out tasks, and tasks on their datasets
  - overlap # drops held-out questions and data under another name
`

const lastStages = `  # With no tokenizer named, rows get token counts but no ids. To train on ids, put the
  # student's in place of the line below:
  # - tokenize: {tokenizer: Qwen/Qwen3.5-2B, max_tokens: 16384}
  - tokenize
  - select: {per_task: 1} # keeps the first good rollout of each task

output:
  dir: out/sft
`

// Config returns the text of the config, for a file in dir.
func (d *Draft) Config(dir string) ([]byte, error) {
	var b strings.Builder
	b.WriteString("# Build the dataset with `rollsift run` and this file. Paths are relative to it.\n")
	for _, warning := range d.Warnings {
		b.WriteString("#\n" + comment("", "CHECK "+warning+"."))
	}
	b.WriteString(tasksSection + "\nrollouts:\n")
	for _, e := range d.entries {
		path, err := relativePath(e.path, dir)
		if err != nil {
			return nil, err
		}
		b.WriteString(comment("  ", e.describe()) + "  - path: " + quote(path) + "\n")
		e.writeOptions(&b)
	}
	b.WriteString("\nstages:\n")
	if keys := d.keys; slices.Equal(keys, rollout.DefaultScoreKeys()) {
		b.WriteString("  - solved: {min: 1} # the lowest score that counts as solved\n")
	} else {
		b.WriteString("  - solved:\n      min: 1 # the lowest score that counts as solved\n      keys: # the score is the first of these that a rollout has\n")
		for _, key := range keys {
			b.WriteString("        - " + quote(key) + "\n")
		}
	}
	b.WriteString("  - healthy")
	if d.finalTools != nil {
		var names []string
		for _, tool := range d.finalTools {
			names = append(names, strconv.Quote(tool))
		}
		b.WriteString(": {final_tools: [" + strings.Join(names, ", ") + "]}")
	}
	b.WriteString(laterStages)
	if slices.ContainsFunc(d.entries, func(e *entry) bool { return e.personal }) {
		b.WriteString("  - secrets: {home_folders: true, emails: true} # redacts credentials, login names and e-mail addresses\n")
	} else {
		b.WriteString("  - secrets # redacts credentials\n")
	}
	b.WriteString(lastStages)
	return []byte(b.String()), nil
}

func (e *entry) writeOptions(b *strings.Builder) {
	fields := input.SpellFields(e.fields)
	if e.rewardField != "" {
		fields = append(fields, "reward: "+quote(e.rewardField))
	}
	if fields != nil {
		fmt.Fprintf(b, "    fields: {%s} # a guess\n", strings.Join(fields, ", "))
	}
	if e.assumeSolved {
		b.WriteString("    assume_solved: true # EVERY rollout counts as solved; remove this if you set one of the next two\n")
	} else if e.graded == 0 {
		b.WriteString("    # assume_solved: true # if all of them are known to be good\n")
	}
	if e.personal {
		b.WriteString("    # fields: {task_name: session_id} # to grade the sessions, set this and the next\n")
		b.WriteString("    # rewards: grades.csv # a table with the columns task_name, which holds a session's id, and reward\n")
	} else if e.graded == 0 {
		fmt.Fprintf(b, "    # fields: {%s} # if each record holds its reward\n", strings.Join(append(fields, "reward: info.score"), ", "))
		b.WriteString("    # rewards: results.csv # if a table or a SWE-bench report does\n")
	}
	if slices.ContainsFunc(e.rollouts, func(f facts) bool { return !f.ofTrainer && f.fault == tasks.HeldOutTask }) {
		b.WriteString("    # assume_train: true # if these evaluation runs were made to be trained on\n")
	}
	if e.hasUnloggedReplies() {
		b.WriteString("    # train_history: true # if the model also wrote the replies that appear only in a request\n")
	}
	if slices.ContainsFunc(e.rollouts, func(f facts) bool { return !f.backed }) {
		b.WriteString("    # backing_dataset: NAME # what these are built on, if a split is held out and tasks.train does not say\n")
	}
}

// relativePath is lexical, as the joining of a config's paths is.
func relativePath(path, dir string) (string, error) {
	if unpack.IsAnonymous(path) { // The build is given the same content on standard input.
		return unpack.Stdin, nil
	}
	if hub.IsURL(path) {
		return path, nil
	}
	path, err := filepath.Abs(path)
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err == nil {
		path, err = filepath.Rel(dir, path)
	}
	if err != nil {
		return "", err
	}
	if !utf8.ValidString(path) {
		return "", fmt.Errorf("a config cannot hold the path %q, which is not UTF-8; rename it", path)
	}
	if path[0] == '~' {
		path = "./" + path
	}
	return filepath.ToSlash(path), nil
}

var (
	plainKey = regexp.MustCompile(`^[A-Za-z_][\w-]*$`)
	// plainText has a slash or a dot, without which it could be null, true or no.
	plainText = regexp.MustCompile(`^(\.\./|[A-Za-z_][\w-]*[./])[\w./*-]*$`)
)

// quote relies on Go's escapes all being YAML's too.
func quote(text string) string {
	if plainText.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}

// comment wraps text, in which nothing can then end the line.
func comment(indent, text string) string {
	const width = 110
	var b strings.Builder
	line := indent + "#"
	for word := range strings.FieldsFuncSeq(strings.ToValidUTF8(text, "?"), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }) {
		if len(line)+len(word) >= width && line != indent+"#" {
			b.WriteString(line + "\n")
			line = indent + "#"
		}
		line += " " + word
	}
	return b.String() + line + "\n"
}
