package dataset

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/rollsift/rollsift/pipeline/rollout"
)

// A LedgerLine is the fate of one rollout.
type LedgerLine struct {
	Source          string   `json:"source"`
	Record          int64    `json:"record"`
	Run             string   `json:"run"`
	TaskName        string   `json:"task_name"`
	BackingDatasets []string `json:"backing_datasets"`
	Reward          *float64 `json:"reward"`
	Kept            bool     `json:"kept"`
	Rows            int      `json:"rows"`

	Stage  string `json:"stage,omitempty"`
	Reason string `json:"reason,omitempty"`
	Detail string `json:"detail,omitempty"`

	Repairs     []string             `json:"repairs,omitempty"`
	Warnings    []string             `json:"warnings,omitempty"`
	DroppedRows []rollout.DroppedRow `json:"dropped_rows,omitempty"`
}

// Place names the rollout's file for a person.
func (l LedgerLine) Place() string {
	// A run that is a single file has that file as its source.
	if name := path.Base(l.Run); l.Source == name || strings.HasPrefix(l.Source, name+".") {
		return path.Join(path.Dir(l.Run), l.Source)
	}
	return path.Join(l.Run, l.Source)
}

// RecordPlace names the rollout's record for a person, who would take it for a line number.
func (l LedgerLine) RecordPlace() string {
	if l.Record == 0 {
		return l.Place() + ", record 0"
	}
	return fmt.Sprintf("%s, record %d (from 0)", l.Place(), l.Record)
}

// Ledger yields the lines of an output folder's ledger. An error ends it.
func Ledger(dir string) iter.Seq2[LedgerLine, error] {
	return func(yield func(LedgerLine, error) bool) {
		path := filepath.Join(dir, LedgerFile)
		f, err := os.Open(path)
		if err != nil {
			yield(LedgerLine{}, err)
			return
		}
		defer f.Close()
		lines := json.NewDecoder(bufio.NewReader(f))
		for n := 1; ; n++ {
			var line LedgerLine
			if err := lines.Decode(&line); err != nil {
				if !errors.Is(err, io.EOF) {
					yield(LedgerLine{}, fmt.Errorf("%s:%d: %w", path, n, err))
				}
				return
			}
			if !yield(line, nil) {
				return
			}
		}
	}
}
