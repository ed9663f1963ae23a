package format

import (
	"slices"

	"github.com/rollsift/rollsift/internal/storage/unpack"
)

// An Input is one entry of a config's rollouts.
type Input struct {
	Path           string `yaml:"path" path:"true" doc:"The file, folder, archive or glob to read, or - for standard input."`
	Name           string `yaml:"name,omitempty" doc:"A name for these rollouts, which select.mix and the report use. Several entries may share a name."`
	Format         string `yaml:"format,omitempty" doc:"The format of the files. By default it is detected from each file's content."`
	AssumeSolved   bool   `yaml:"assume_solved,omitempty" doc:"Count rollouts that have no reward as solved."`
	AssumeTrain    bool   `yaml:"assume_train,omitempty" doc:"Allow training on rollouts that are marked as evaluation data: a verifiers run of type eval, or a dataset's own test or validation split. The held-out splits under tasks still apply."`
	BackingDataset string `yaml:"backing_dataset,omitempty" doc:"A backing dataset to assign to every rollout in these files."`
	Fields         Fields `yaml:"fields,omitempty" doc:"Paths to values inside each record, for records that do not use the usual keys."`
	SystemFile     string `yaml:"system_file,omitempty" path:"true" doc:"A text file with the system prompt, for records that have none."`
	ToolsFile      string `yaml:"tools_file,omitempty" path:"true" doc:"A JSON file with a list of tool definitions, for records that have none."`
	Rewards        string `yaml:"rewards,omitempty" path:"true" doc:"A file that supplies the rewards of these rollouts: a table of task names and rewards, or a SWE-bench report."`
	Scores         string `yaml:"scores,omitempty" path:"true" doc:"A table of additional named scores, such as those of an LLM judge, with one row for each rollout."`
	TaskType       string `yaml:"task_type,omitempty" doc:"The task type under which stats groups these rollouts, if the files do not record one."`
	GroupSize      int    `yaml:"group_size,omitempty" doc:"How many attempts were planned for each task, if the files do not record it."`
	TrainHistory   bool   `yaml:"train_history,omitempty" doc:"For logs of model calls: also train on assistant messages that are already in a session's first request. The log does not show which model wrote those."`

	scope Scope
}

// Fields are gjson paths into a record. A name or a reward replaces the format's; backing datasets add to them.
type Fields struct {
	TaskName       string `yaml:"task_name,omitempty" doc:"The path to the task name."`
	Reward         string `yaml:"reward,omitempty" doc:"The path to the reward, which is a number or a boolean."`
	BackingDataset string `yaml:"backing_dataset,omitempty" doc:"The path to a backing dataset, or to a list of them."`
	Messages       string `yaml:"messages,omitempty" doc:"The path to the list of messages. If this is set, every record is read as chat data."`
	Prompt         string `yaml:"prompt,omitempty" doc:"The path to the prompt, which is text or a list of messages. The prompt is not trained on."`
	Completion     string `yaml:"completion,omitempty" doc:"The path to the reply, which is text or a list of messages."`
	System         string `yaml:"system,omitempty" doc:"The path to the system prompt."`
	Tools          string `yaml:"tools,omitempty" doc:"The path to the list of tool definitions."`
	Split          string `yaml:"split,omitempty" doc:"The path to the name of the record's split. The holdout stage drops records of a split such as test or validation."`
}

// Mapped reports whether an input's fields say where the conversation is.
func Mapped(in *Input) bool {
	return in.Fields.Messages != "" || in.Fields.Prompt != "" || in.Fields.Completion != ""
}

// An OptionFile is an option of an input that names a file. Path points into the input.
type OptionFile struct {
	Key  string
	Path *string
}

// OptionFiles returns the options of an input that name a file, and are set.
func OptionFiles(in *Input) []OptionFile {
	files := []OptionFile{{"rewards", &in.Rewards}, {"scores", &in.Scores}, {"system_file", &in.SystemFile}, {"tools_file", &in.ToolsFile}}
	return slices.DeleteFunc(files, func(f OptionFile) bool { return *f.Path == "" })
}

// A Scope is what a command, and not the user, says about an input.
type Scope struct {
	// Only, unless it is nil, lists the files to read. Skip lists folders to leave out.
	Only, Skip []string
	// Attempts asks for a rollout of each attempt that was planned but did not finish.
	Attempts bool
	// Unpacked is where archives and pipes are copied to. It is nil for a temporary folder.
	Unpacked *unpack.Folder
}

// ScopeOf returns an input's scope, to read or to change.
func ScopeOf(in *Input) *Scope { return &in.scope }
