package pipeline_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/rollsift/rollsift/internal/dev/corpustest"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/load"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// borrower copies nothing, since a record's memory lasts until its rollout has passed through the stages.
var borrower = load.Format{
	Name:   "borrower",
	Detect: func(_ *load.File, rec *load.Record) bool { return rec.Has("borrowed") },
	Parse: func(_ *load.File, rec *load.Record) (*rollout.Rollout, error) {
		r := &rollout.Rollout{TaskName: strings.Trim(rec.Get("borrowed"), `"`), Reward: new(1.0)}
		r.SetConversations([]*rollout.Conversation{{Messages: []rollout.Message{
			{Role: rollout.User, Content: "Your name?"}, {Role: rollout.Assistant, Content: r.TaskName, Trained: true},
		}}})
		return r, nil
	},
}

func TestBatchesKeepEachRecordAndTheOrder(t *testing.T) {
	type record struct {
		Borrowed string `parquet:"borrowed"`
		Padding  string `parquet:"padding"`
	}
	const count = 1500 // of 2 kB, so that the text files are read in several parts
	var records []record
	var lines []string
	for i := range count {
		records = append(records, record{fmt.Sprint("task", i), strings.Repeat("x", 2000)})
		lines = append(lines, fmt.Sprintf(`{"borrowed": %q, "padding": %q}`, records[i].Borrowed, records[i].Padding))
	}
	dir := corpustest.Folder(t, map[string]string{"a.jsonl": strings.Join(lines, "\n"), "b.json": "[" + strings.Join(lines, ",") + "]"})
	if err := parquet.WriteFile(filepath.Join(dir, "c.parquet"), records); err != nil {
		t.Fatal(err)
	}
	registry := registryWith(t, probe(func(_ context.Context, r *rollout.Rollout) error {
		if strings.HasSuffix(r.TaskName, "7") {
			panic("a seven")
		}
		return nil
	}))
	if err := registry.AddFormat(borrower); err != nil {
		t.Fatal(err)
	}
	config, err := pipeline.ParseConfig(filepath.Join(dir, "sft.yaml"), []byte("rollouts: [a.jsonl, b.json, c.parquet]\nstages: [solved, probe]"), registry)
	if err != nil {
		t.Fatal(err)
	}
	out := build(t, config, pipeline.Options{}).Dir
	ledger, rows := corpustest.Ledger(t, out), corpustest.Rows(t, out)
	if len(ledger) != 3*count || len(rows) != 3*count*9/10 {
		t.Fatalf("%d lines and %d rows", len(ledger), len(rows))
	}
	for i, line := range ledger {
		name := records[i%count].Borrowed
		if line.TaskName != name || line.Record != int64(i%count) || line.Kept != (i%10 != 7) {
			t.Fatalf("line %d is %+v", i, line)
		}
		if line.Kept {
			if want := `{"role":"assistant","content":"` + name + `"}`; rows[0].Messages[1] != want {
				t.Fatalf("the row of line %d has %s, want %s", i, rows[0].Messages[1], want)
			}
			rows = rows[1:]
		}
	}
}
