package audit

import (
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/rollsift/rollsift/internal/chat"
	"github.com/rollsift/rollsift/internal/jsonval"
	"github.com/rollsift/rollsift/internal/leakage"
	"github.com/rollsift/rollsift/internal/pyjson"
	"github.com/rollsift/rollsift/pipeline/load"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

const rowsFormat = "dataset-rows"

// formats are those of a build and, last, the rows of a finished dataset.
func formats() []load.Format {
	return append(load.Formats(), load.Format{
		Name:    rowsFormat,
		Summary: "The rows of a finished dataset, with messages.",
		Detect:  func(_ *load.File, rec *load.Record) bool { return rec.Has("messages") },
		Parse:   parseRow,
	})
}

func parseRow(_ *load.File, rec *load.Record) (*rollout.Rollout, error) {
	row := jsonval.ScanObject(pyjson.NewScanner(rec.JSON))
	r := &rollout.Rollout{TaskName: row.First("task_name", "instance_id", "task_id").Text()}
	if dataset := row.First("backing_dataset", "kaggle_dataset_name", "repo").Text(); dataset != "" {
		r.BackingDatasets = []string{dataset}
	}
	for dataset := range row.Get("backing_datasets").Elements() {
		r.BackingDatasets = append(r.BackingDatasets, dataset.Text())
	}
	messages := row.Get("messages").Unwrap()
	if messages.Kind() != pyjson.Array {
		return nil, fmt.Errorf("the messages are not a list, but %.40q", messages)
	}
	var (
		drafts []chat.Draft
		err    error
	)
	for message := range messages.Elements() {
		if drafts, err = chat.Decode(drafts, message.Unwrap().Object()); err != nil {
			return nil, fmt.Errorf("message %d: %w", len(drafts), err)
		}
	}
	var tools []string
	for tool := range row.Get("tools").Unwrap().Elements() {
		tools = append(tools, string(tool.Unwrap()))
	}
	conversations := []*rollout.Conversation{chat.Assemble(r, drafts, tools)}
	r.SetConversations(conversations)
	if r.TaskName == "" {
		example := leakage.Example{Texts: leakage.Texts(conversations)}
		r.TaskName = fmt.Sprintf("prompt-%016x", xxh3.HashString(example.Prompt()))
	}
	return r, nil
}
