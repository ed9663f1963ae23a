package builtin_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/builtin"
	"github.com/rollsift/rollsift/pipeline/dataset"
	"github.com/rollsift/rollsift/pipeline/load"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

type briefOptions struct {
	MaxBytes int `yaml:"max_bytes" min:"1" doc:"The longest reply to keep."`
}

var brief = pipeline.Declare(
	pipeline.StageInfo{
		Name:    "brief",
		Summary: "Drops rollouts with a long reply.",
		Reasons: []pipeline.Reason{{Name: "wordy", Meaning: "A reply is too long.", Option: "brief.max_bytes"}},
	},
	briefOptions{MaxBytes: 2000},
	func(_ context.Context, _ *pipeline.Env, o briefOptions) (pipeline.Stage, error) {
		return pipeline.StageFunc(func(_ context.Context, r *rollout.Rollout) error {
			conversations, err := r.Conversations()
			for _, c := range conversations {
				for _, m := range c.Messages {
					if m.Trained && len(m.Content) > o.MaxBytes {
						return pipeline.Dropf("wordy", "a reply has %d bytes", len(m.Content))
					}
				}
			}
			return err
		}), nil
	},
)

var quiz = load.Format{
	Name:    "quiz",
	Summary: "A question, the model's answer and a mark.",
	Detect:  func(_ *load.File, rec *load.Record) bool { return rec.Has("asked", "answered") },
	Parse: func(_ *load.File, rec *load.Record) (*rollout.Rollout, error) {
		r := &rollout.Rollout{TaskName: rec.Text("id"), Reward: rec.Score("mark")}
		r.SetConversations([]*rollout.Conversation{{Messages: []rollout.Message{
			{Role: rollout.User, Content: rec.Text("asked")},
			{Role: rollout.Assistant, Content: rec.Text("answered"), Trained: true},
		}}})
		return r, nil
	},
}

// This adds a stage and a format, and builds a dataset with them.
func ExampleRegistry() {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	check(os.WriteFile(filepath.Join(dir, "sft.yaml"), []byte(`
rollouts: quiz.jsonl
stages: [solved, {brief: {max_bytes: 10}}, tokenize]
`), 0o666))
	check(os.WriteFile(filepath.Join(dir, "quiz.jsonl"), []byte(`
{"id": "sum", "asked": "What is 2 + 2?", "answered": "4", "mark": 1}
{"id": "product", "asked": "What is 3 × 3?", "answered": "6", "mark": 0}
{"id": "half", "asked": "What is half of 8?", "answered": "Why, it is 4.", "mark": 1}
`), 0o666))

	registry := builtin.Registry()
	check(registry.AddStage(brief))
	check(registry.AddFormat(quiz))
	config, err := pipeline.LoadConfig(filepath.Join(dir, "sft.yaml"), registry)
	check(err)
	result, err := pipeline.Run(context.Background(), config, pipeline.Options{})
	check(err)

	for line, err := range dataset.Ledger(result.Dir) {
		check(err)
		fmt.Printf("%s: kept=%v %q\n", line.TaskName, line.Kept, line.Detail)
	}
	// Output:
	// sum: kept=true ""
	// product: kept=false "scored 0, below 1"
	// half: kept=false "a reply has 13 bytes"
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
