package input

import (
	"slices"
	"strings"
	"unicode"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/base/taskname"
	"github.com/rollsift/rollsift/internal/input/format"
	"github.com/rollsift/rollsift/pipeline/rollout"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

// StatedSplit warns of a record that says it is of a split such as test. It is not dropped unasked,
// since the split may be that of a source which the user means to train on.
const StatedSplit = "record_says_heldout"

// StatedSplitAdvice is the way out of StatedSplit.
const StatedSplitAdvice = "these records have a field that names a held-out split, such as test. To have holdout drop them, " +
	"name that field on the input, as in fields: {split: split}; if you mean to train on them, assume_train: true turns this warning off"

// statedDepth is how far objects that describe the task may be nested.
const statedDepth = 3

// addStated gives a rollout every name and backing dataset that an object of its record
// states under a usual key, in any format, since a held-out list may use any of them.
func (p *pass) addStated(r *rollout.Rollout, object jsonval.Object, depth int) {
	for _, member := range object {
		switch value := member.Value; snakeCase(member.Key) {
		case "task_name", "task_dir", "instance_id", "task_id", "problem_id", "task_names", "task_ids", "instance_ids":
			if value.Is(r.TaskName) && value.Unwrap() == value && !taskname.IsNumber(taskname.Key(r.TaskName)) {
				continue // The rollout has this name already.
			}
			for _, name := range textsOf(value) {
				// A trainer's number counts its steps, and a user who names the field means no other.
				if !taskname.IsNumber(taskname.Key(name)) {
					addOtherName(r, name)
				} else if r.Attempt.Trainer == nil && p.file.Input.Fields.TaskName == "" {
					addOtherName(r, p.piece.Run+"::"+name)
				}
			}
		case "id", "uuid", "name", "task", "unique_id", "uid", "question_id", "qid", "example_id", "sample_id", "slug":
			if value.Kind() == pyjson.Object && strings.EqualFold(member.Key, "task") && depth < statedDepth {
				p.addStated(r, value.Object(), depth+1)
			} else if value.Kind() == pyjson.String && taskname.IsWord(value.Text()) {
				addOtherName(r, value.Text())
			}
		case "backing_dataset", "backing_datasets":
			for _, dataset := range textsOf(value) {
				format.AddBackingDataset(r, dataset)
			}
		case "kaggle_dataset_name", "kaggle_dataset", "kaggle", "repo", "repository", "repo_name", "repo_url":
			for _, dataset := range textsOf(value) {
				// Without its owner, or as a folder in a sandbox, it would pass for known and match nothing.
				if strings.Index(dataset, "/") > 0 && !strings.ContainsAny(dataset[:1], ".~") {
					format.AddBackingDataset(r, dataset)
				}
			}
		case "split", "data_split", "dataset_split", "split_name":
			if in := &p.file.Input; !in.AssumeTrain && in.Fields.Split == "" && isHeldOutSplit(value.Text()) {
				r.Warn(StatedSplit)
			}
		default:
			if depth < statedDepth && p.describesTask(member.Key) {
				p.addStated(r, value.Unwrap().Object(), depth+1)
			}
		}
	}
}

func (p *pass) describesTask(key string) bool {
	switch key {
	case "metadata", "meta", "info", "extra_info", "task_info", "problem_info", "verifier_metadata", "instance", "instance_dict", "instance_config":
		return true
	}
	return p.format != nil && slices.Contains(format.TraitsOf(p.format).TaskObjects, key)
}

// snakeCase spells taskId, TaskID and "Task ID" as task_id, since a catalog's column may be any of them.
func snakeCase(key string) string {
	if !strings.ContainsFunc(key, func(r rune) bool { return unicode.IsUpper(r) || r == ' ' || r == '-' }) {
		return key
	}
	var spelled []rune
	var previous rune
	for _, r := range key {
		if r == ' ' || r == '-' {
			r = '_'
		} else if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spelled = append(spelled, '_')
		}
		spelled, previous = append(spelled, unicode.ToLower(r)), r
	}
	return string(spelled)
}

// addOtherName leaves out what is only another spelling of the task's name.
func addOtherName(r *rollout.Rollout, name string) {
	if name == "" || name == r.TaskName || format.Unnamed(name) || slices.Contains(r.OtherNames, name) {
		return
	}
	bare := taskname.Bare(name)
	if taskname.Extends(r.TaskName, name) || (taskname.IsNumber(bare) && bare == taskname.Bare(r.TaskName)) {
		return
	}
	r.OtherNames = append(r.OtherNames, name)
	format.AddBackingDataset(r, tasks.Repository(name))
}

// textsOf returns a text, or those of a list.
func textsOf(value jsonval.Value) (texts []string) {
	if list := value.Unwrap(); list.Kind() == pyjson.Array {
		for item := range list.Elements() {
			texts = append(texts, item.Text())
		}
		return texts
	}
	return []string{value.Text()}
}
