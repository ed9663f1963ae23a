// Package inspect shows one row of a dataset as a trainer sees it, and what became of a task's rollouts.
package inspect

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/output/stored"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/dataset"
)

// A Request says what to show.
type Request struct {
	Dir string
	// Task, if not empty, picks its first row in place of Row.
	Task string
	Row  int64
	// Tokenizer, if not empty, is a model folder, a Hub name or an OpenAI encoding.
	Tokenizer string
	// Config is the one that built the dataset. It may be nil.
	Config *pipeline.Config
	// Progress and Warn may be nil.
	Progress func(step string, done, total int64)
	Warn     func(string)
}

// A Result is a row, or the fate of a task that has none.
type Result struct {
	Task string `json:"task_name"`
	// TaskRows and Rollouts are set when a task was asked for: the numbers of its rows, and its ledger lines.
	TaskRows []int64              `json:"task_rows,omitempty"`
	Rollouts []dataset.LedgerLine `json:"rollouts,omitempty"`
	Row      *Row                 `json:"row"`

	manifest *dataset.Manifest
}

// A Row is one conversation with its mask.
type Row struct {
	// Number counts from 0 through the shards, in the manifest's order.
	Number          int64    `json:"number"`
	Shard           string   `json:"shard"`
	Run             string   `json:"run"`
	Source          string   `json:"source"`
	Record          int64    `json:"record"`
	Conversation    int32    `json:"conversation"`
	BackingDatasets []string `json:"backing_datasets"`
	Reward          *float64 `json:"reward"`
	Tokens          int64    `json:"n_tokens,omitempty"`
	TrainableTokens int64    `json:"n_trainable_tokens,omitempty"`
	// Note says what the marks are based on, and why if not on tokens.
	Note string `json:"note"`
	*stored.View
}

// Run finds the row and decodes it.
func Run(ctx context.Context, request Request) (*Result, error) {
	m, err := dataset.ReadManifest(request.Dir)
	if err != nil {
		return nil, err
	}
	result := &Result{Task: request.Task, manifest: m}
	if request.Task != "" {
		if err := result.findTask(ctx, request.Dir); err != nil {
			return nil, err
		}
		if len(result.TaskRows) == 0 {
			return result, nil
		}
		request.Row = result.TaskRows[0]
	}
	row, shard, err := readRow(request.Dir, m, request.Row)
	if err != nil {
		return nil, err
	}
	tokenizer, missing := loadTokenizer(ctx, request, m)
	if missing != nil && request.Tokenizer != "" {
		return nil, fmt.Errorf("--tokenizer: %w", missing)
	}
	view, err := stored.NewView(row, tokenizer)
	if err != nil {
		return nil, fmt.Errorf("%s: row %d: %w", request.Dir, request.Row, err)
	}
	result.Task, result.Row = row.TaskName, &Row{
		Number: request.Row, Shard: shard, Run: row.Run, Source: row.Source, Record: row.Record, Conversation: row.Conversation,
		BackingDatasets: append([]string{}, row.BackingDatasets...), Reward: row.Reward, Tokens: row.Tokens, TrainableTokens: row.TrainableTokens,
		Note: explain(view, m.Tokenization, missing), View: view,
	}
	return result, ctx.Err()
}

func explain(view *stored.View, made *dataset.Tokenization, missing error) string {
	const fallback = "These are the messages and their trained flags, not tokens: "
	switch {
	case missing != nil:
		return fallback + missing.Error() + "."
	case view.Basis == stored.FromMessages:
		return fallback + "tokenizing them again does not give the row's counts."
	case view.Basis == stored.FromRecount:
		return "The row stores counts but no ids. This is how " + made.Tokenizer + " counted it; your trainer's template will differ."
	case made.Tokenizer == "":
		return "These are the row's own input_ids and mask. The build named no tokenizer, so this one may be the wrong one."
	case view.Turns[0].Message == nil:
		return "These are the row's own input_ids and mask. The available template gives other ids, so the text is divided by the mask and not by message."
	}
	return "These are the row's own input_ids and mask."
}

func (r *Result) findTask(ctx context.Context, dir string) error {
	similar := newNearest(r.Task)
	var number int64
	for row, err := range dataset.Rows(dir, r.manifest, "task_name") {
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		if similar.offer(row.TaskName); row.TaskName == r.Task {
			r.TaskRows = append(r.TaskRows, number)
		}
		number++
	}
	unknown := "no rollout of the task %q was read%s"
	for line, err := range dataset.Ledger(dir) {
		if errors.Is(err, fs.ErrNotExist) {
			unknown = "the task %q has no row, and this copy has no ledger to say why%s"
			break
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		if similar.offer(line.TaskName); line.TaskName == r.Task {
			r.Rollouts = append(r.Rollouts, line)
		}
	}
	if len(r.TaskRows)+len(r.Rollouts) > 0 {
		return nil
	}
	if len(similar.prefixed) == 1 {
		r.Task = similar.prefixed[0]
		return r.findTask(ctx, dir)
	}
	return fmt.Errorf(unknown, r.Task, similar.suggestion())
}

func readRow(dir string, m *dataset.Manifest, number int64) (*dataset.Row, string, error) {
	columns := slices.DeleteFunc(m.Schema.Columns(), func(name string) bool { return name == "labels" })
	left := number
	for _, shard := range m.Shards() {
		if left >= 0 && left < shard.Rows {
			for row, err := range dataset.ShardRows(filepath.Join(dir, filepath.FromSlash(shard.Path)), m.Schema, left, columns...) {
				return &row, shard.Path, err
			}
			return nil, "", fmt.Errorf("%s has fewer rows than the manifest says; see `rollsift verify`", shard.Path)
		}
		left -= shard.Rows
	}
	return nil, "", fmt.Errorf("there is no row %d: the dataset has %s, numbered from 0", number, term.Plural(m.Counts.Rows, "row"))
}
