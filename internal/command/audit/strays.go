package audit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/base/textfile"
	"github.com/rollsift/rollsift/internal/input"
	"github.com/rollsift/rollsift/internal/input/disk"
	"github.com/rollsift/rollsift/internal/input/format"
	"github.com/rollsift/rollsift/internal/input/notdata"
	"github.com/rollsift/rollsift/internal/input/table"
	"github.com/rollsift/rollsift/internal/storage/unpack"
	"github.com/rollsift/rollsift/pipeline/rollout"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

// Strays are the files of a side that no format reads. Each is plainly not data, or is
// searched field by field if it is on the training side, or stops the audit.

// readStrayRecords reads the JSON and Parquet files in which no format found a rollout.
func (r *reading) readStrayRecords(ctx context.Context, loop input.Loop) error {
	loop.Formats, loop.Inputs, loop.Units, loop.Progress = []input.Format{anyFields}, slices.Clone(loop.Inputs), nil, nil
	for i := range loop.Inputs {
		loop.Inputs[i].Format = ""
	}
	for unit, results := range r.results {
		for i, result := range results {
			if piece := r.units[unit].Pieces[i]; result.Format == "" && (piece.Named || !r.isElsewhere(piece.Path)) {
				loop.Units = append(loop.Units, input.Unit{Input: r.units[unit].Input, Pieces: []input.Piece{piece}})
			}
		}
	}
	return input.Each(ctx, loop, func(ctx context.Context, share input.Share) error {
		piece := share.Pieces[0]
		describes := isOneObject(piece.Path)
		_, err := share.Read(ctx, func(_ int, record *rollout.Rollout, unreadable error) error {
			origin := Origin{Run: record.Run, Source: record.Source, Record: record.Record, unit: len(r.units) + share.Index}
			if unreadable != nil {
				r.countUnreadable(origin, unreadable)
				return nil
			}
			conversations, _ := record.Conversations() // They are made with the record.
			return r.addStray(share.Input, piece.Place(), describes, record, conversations, origin)
		})
		return err
	})
}

// isOneObject reports whether a file is a single JSON object, as settings and summaries are.
func isOneObject(path string) bool {
	const largest = 16 << 20
	if textfile.Ext(path) != ".json" {
		return false
	}
	text, err := textfile.ReadFile(path, largest)
	return err == nil && bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) && pyjson.Validate(string(text)) == nil
}

// addStray searches a training record. describes is true if its file seems only to describe the rollouts beside it.
func (r *reading) addStray(in int, path string, describes bool, record *rollout.Rollout, conversations []*rollout.Conversation, origin Origin) error {
	if r.side.name != tasks.Train {
		asks := slices.ContainsFunc(conversations[0].Messages, func(m rollout.Message) bool {
			return isProse(m.Content) && slices.ContainsFunc(table.UsualQuestions, func(name string) bool { return table.Fold(name) == m.Name })
		})
		if describes && !asks {
			return nil
		}
		return mayListTasks(path)
	}
	prose := holdsProse(conversations)
	r.mu.Lock()
	// What only comes with rollouts is no task, and so leaves no gap by lacking a name.
	if origin.aside = r.readable[in] > 0 && (describes || !prose); !origin.aside {
		r.total++
		r.unknownShape++
	}
	r.prose[in] = r.prose[in] || prose
	r.mu.Unlock()
	r.visit(record, conversations, origin)
	return nil
}

func mayListTasks(path string) error {
	return fmt.Errorf("%s holds no rollouts, but may list held-out tasks; give it as a split of its own, or name the other files with a pattern", term.Path(path))
}

// readSkipped deals with the files and folders that the listing passed over for their names.
func (r *reading) readSkipped(ctx context.Context, skipped []input.Skipped) error {
	for i, file := range skipped {
		info, err := os.Stat(file.Unknown)
		origin := Origin{Source: term.Path(file.Path), unit: -1, piece: i}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case file.Unknown == "", notdata.IsAside(file.Path), r.side.notCatalog == nil && r.isElsewhere(file.Unknown):
		case r.side.name != tasks.Train && notdata.ListsNoTasks(file.Path):
		case strings.HasPrefix(filepath.Base(file.Path), "."):
			if hidden := r.hiddenData(file.Unknown); hidden != "" {
				origin.Source = term.Path(hidden)
				r.countUnreadable(origin, errors.New("it is hidden, and so is read only if a path names it"))
			}
		case err != nil:
			r.countUnreadable(origin, errors.New(file.Reason))
		case info.IsDir():
			if built, err := r.side.addBuild(file.Unknown, file.Path); err != nil {
				return err
			} else if built {
				r.prose[file.Input] = true
			} else {
				r.countUnreadable(origin, errors.New(file.Reason))
			}
		case !info.Mode().IsRegular():
			r.countUnreadable(origin, errors.New(file.Reason))
		case info.Size() == 0:
		case r.side.name != tasks.Train:
			return mayListTasks(file.Path)
		default:
			r.files = append(r.files, sourceFile{file.Input, file.Unknown})
			if err := r.searchFile(file.Input, file.Unknown, origin); err != nil {
				r.countUnreadable(origin, format.WithoutPath(err))
			}
		}
	}
	return nil
}

// hiddenData returns the first table at or under a hidden path that was not read, or "".
func (r *reading) hiddenData(root string) (found string) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error { // The function returns no error of its own.
		name := filepath.Base(path)
		if err == nil && entry.IsDir() && notdata.IsToolFolder(name) {
			return filepath.SkipDir
		}
		holdsRows := slices.Contains([]string{".json", ".jsonl", ".ndjson", ".parquet", ".csv", ".tsv"}, textfile.Ext(name)) || unpack.NamesArchive(name)
		if err != nil || (holdsRows && !notdata.IsAside(name) && !slices.ContainsFunc(r.files, func(f sourceFile) bool { return f.path == path })) {
			found = path
			return filepath.SkipAll
		}
		return nil
	})
	return found
}

// searchFile searches a table row by row, and any other text as a whole.
func (r *reading) searchFile(in int, path string, origin Origin) error {
	add := func(conversations []*rollout.Conversation, describes bool) error {
		name := format.PromptName(fmt.Append(nil, origin.Source, origin.Record))
		return r.addStray(in, path, describes, &rollout.Rollout{TaskName: name}, conversations, origin)
	}
	if ext := textfile.Ext(path); ext == ".csv" || ext == ".tsv" {
		whole := true
		for row, err := range table.Read(path, table.Options{Questions: table.UsualQuestions}) {
			if whole = err == nil; !whole {
				break // Its text can still be searched.
			}
			if err := add(fieldsAsMessages(jsonval.Value(row.JSON)), false); err != nil {
				return err
			}
			origin.Record++
		}
		if whole && origin.Record > 0 {
			return nil
		}
	}
	text, err := textfile.ReadFile(path, textfile.MaxRecord)
	if err != nil {
		return err
	}
	if !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return errors.New("it is not text, and may be training data in a form that cannot be searched")
	}
	origin.Record = 0
	return add([]*rollout.Conversation{{Messages: []rollout.Message{{Role: rollout.User, Content: string(text)}}}}, true)
}

// isElsewhere reports whether a file lies on this side, but was given to the audit as something else.
func (r *reading) isElsewhere(path string) bool {
	resolved, err := disk.Resolve(path)
	for _, other := range r.elsewhere {
		if err == nil && disk.Within(resolved, other) {
			r.passedOver = union(r.passedOver, other)
			return true
		}
	}
	return false
}
