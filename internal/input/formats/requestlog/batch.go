package requestlog

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/internal/input/disk"
	"github.com/rollsift/rollsift/internal/input/format"
)

func isBatchInput(top jsonval.Object) bool { return top.Has("custom_id") && top.Has("body") }

func isBatchOutput(top jsonval.Object) bool {
	response := top.Get("response")
	return top.Has("custom_id") && !top.Has("messages") && (response.Get("body") != "" || (response == "null" && top.Has("error")))
}

func startsWith(path string, is func(jsonval.Object) bool) (found bool) {
	_ = format.EachLine(path, func(rec *format.Record) bool { found = is(format.Top(rec)); return false }) // reported when the file is read
	return found
}

// joinBatches gives each output file the input files that lie beside it, or else those of any input.
func joinBatches(inputs []*format.Found) {
	var outputs, others []*format.Candidate
	for _, in := range inputs {
		for _, c := range in.Files {
			// A file that belongs to a run of several files is another format's.
			if c.Skip != "" || c.Run != c.Path || !disk.IsLines(c.Path) || (in.Input.Format != "" && in.Input.Format != name) {
				continue
			}
			if strings.Contains(headOf(c.Path), `"custom_id"`) && startsWith(c.Path, isBatchOutput) {
				outputs = append(outputs, c)
			} else {
				others = append(others, c)
			}
		}
	}
	if outputs == nil {
		return
	}
	var listed []string
	for _, c := range others {
		if startsWith(c.Path, isBatchInput) {
			c.Skip, c.Joined, listed = "requests of a batch, which are joined to its output", true, append(listed, c.Path)
		}
	}
	folders := map[string][]string{}
	for _, c := range outputs {
		folder := filepath.Dir(c.Path)
		if _, known := folders[folder]; !known {
			folders[folder] = inputsIn(folder)
		}
		if c.Side = folders[folder]; c.Side == nil {
			c.Side = listed
		}
		if paired := slices.DeleteFunc(slices.Clone(c.Side), func(path string) bool { return batchName(path) != batchName(c.Path) }); len(paired) > 0 {
			c.Side = paired
		}
	}
}

func inputsIn(folder string) (paths []string) {
	entries, _ := os.ReadDir(folder) // a folder that cannot be listed shows as a missing input file
	for _, entry := range entries {
		if path := filepath.Join(folder, entry.Name()); entry.Type().IsRegular() && disk.IsLines(path) && startsWith(path, isBatchInput) {
			paths = append(paths, path)
		}
	}
	return paths
}

var batchSides = regexp.MustCompile(`(?i)\.jsonl.*|(?:input|output|request|response|result|error)s?|[-_.]`)

// batchName is what the two files of one batch share of their names, such as "day1" for day1_input.jsonl.
func batchName(path string) string { return batchSides.ReplaceAllString(filepath.Base(path), "") }

var countedID = regexp.MustCompile(`^(?:request|req|task)[-_]\d+$`)

// batchTask keeps apart the ids that every batch counts from 1.
func batchTask(f *format.File, top jsonval.Object) string {
	id := top.Get("custom_id").Text()
	if countedID.MatchString(id) {
		return f.Run + "::" + id
	}
	return format.Scoped(f.Run, id)
}

// batchInputs are the requests that one output file answers.
type batchInputs struct {
	lines     map[string]string
	ambiguous map[string]bool
	err       error
}

func readBatchInputs(paths []string, outputs format.Records) *batchInputs {
	if len(paths) == 0 {
		return nil
	}
	b := &batchInputs{lines: map[string]string{}, ambiguous: map[string]bool{}}
	for rec, err := range outputs {
		if err == nil {
			b.lines[format.Top(rec).Get("custom_id").Text()] = ""
		}
	}
	for _, path := range paths {
		b.err = errors.Join(b.err, format.EachLine(path, func(rec *format.Record) bool {
			id := format.Top(rec).Get("custom_id").Text()
			if line, wanted := b.lines[id]; wanted && line == "" {
				b.lines[id] = strings.Clone(rec.JSON)
			} else if wanted && line != rec.JSON {
				b.ambiguous[id] = true
			}
			return true
		}))
	}
	return b
}

func (b *batchInputs) find(id string) (*format.Record, error) {
	switch {
	case b == nil:
		return nil, errors.New("a batch's output holds no prompts; put its input file in the same folder, or list it under rollouts too")
	case b.err != nil:
		return nil, fmt.Errorf("the batch's input file: %w", b.err)
	case b.ambiguous[id]:
		return nil, fmt.Errorf("several requests have the custom_id %.80q; put each batch in its own folder, or pair the files by name, as in a_input.jsonl and a_output.jsonl", id)
	case b.lines[id] == "":
		return nil, fmt.Errorf("no request of the batch's input file has the custom_id %.80q", id)
	}
	return format.ParseLine(b.lines[id], 0, nil)
}
