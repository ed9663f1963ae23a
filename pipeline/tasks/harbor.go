package tasks

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"math"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/base/taskname"
	"github.com/rollsift/rollsift/internal/base/textfile"
	"github.com/rollsift/rollsift/internal/input/notdata"
)

const (
	taskFile        = "task.toml"
	instructionFile = "instruction.md"
	solutionFile    = "solution/solve.sh"
	maxTaskFile     = 16 << 20
)

var (
	// listedFile is a line of an instruction such as "- sales 2019.csv".
	listedFile = regexp.MustCompile("(?m)^- `?((?:[^\\s`]+ ){0,5}[^\\s`]+\\.[A-Za-z][A-Za-z0-9]{1,7})`?[ \r]*$")
	// setupExts mark the files that build a task's container, which unrelated tasks share.
	setupExts = []string{"", ".sh", ".py", ".toml", ".yaml", ".yml", ".md", ".lock", ".cfg", ".ini"}

	errTooDeep = fmt.Errorf("nested past the limit of %d levels", pyjson.MaxDepth)
)

// HarborNeeds reports whether Read needs the file at a slash-separated path
// within a Harbor folder, so that a download can leave out the rest.
func HarborNeeds(file string) bool {
	name := path.Base(file)
	depth := strings.Count(strings.TrimPrefix(file, "tasks/"), "/")
	return ((name == taskFile || name == instructionFile) && depth <= 1) || (strings.HasSuffix("/"+file, "/"+solutionFile) && depth <= 2)
}

// harborDir returns the folder that holds the task folders of the catalog at
// root, or "" if it is not a Harbor folder.
func harborDir(root string) (string, error) {
	if isTaskFolder(root) {
		abs, err := filepath.Abs(root)
		return filepath.Dir(abs), err
	}
	inner, outer := firstTaskFolder(filepath.Join(root, "tasks")), firstTaskFolder(root)
	switch {
	case inner != "" && outer != "":
		return "", fmt.Errorf("the task %s lies outside %s, which holds the others; move it there, or name that folder to leave it out", outer, filepath.Dir(inner))
	case inner != "":
		return filepath.Join(root, "tasks"), nil
	case outer != "":
		return root, nil
	}
	return "", nil
}

func firstTaskFolder(dir string) string {
	entries, _ := os.ReadDir(dir) // what is no folder of tasks is tried as a table, which reports the fault
	for _, entry := range entries {
		if folder := filepath.Join(dir, entry.Name()); !strings.HasPrefix(entry.Name(), ".") && isTaskFolder(folder) {
			return folder
		}
	}
	return ""
}

func isTaskFolder(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, taskFile))
	return err == nil
}

// taskFolders lists the folders in dir, sorted as plain strings.
func taskFolders(dir, root string) ([]string, error) {
	if isTaskFolder(root) {
		abs, err := filepath.Abs(root)
		return []string{filepath.Base(abs)}, err
	}
	entries, err := os.ReadDir(dir)
	var names []string
	for _, entry := range entries {
		name := entry.Name()
		if strings.HasPrefix(name, ".") || name == "__pycache__" || name == "__MACOSX" {
			continue
		}
		// A broken link may have been a task, so it is kept and fails when it is read.
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.IsDir() {
			names = append(names, name)
		}
	}
	return names, err
}

// checkBesideFolders refuses a file among the task folders that may hold further tasks.
func (c *Catalog) checkBesideFolders() error {
	if isTaskFolder(c.Source.Path) {
		return nil
	}
	entries, err := os.ReadDir(c.HarborDir)
	var folders taskname.Index[bool]
	for _, task := range c.Tasks {
		folders.Add(task.Name, true)
		folders.Add(task.HarborName, true)
	}
	for _, entry := range entries {
		file := filepath.Join(c.HarborDir, entry.Name())
		if info, err := os.Stat(file); err != nil || info.IsDir() || strings.HasPrefix(entry.Name(), ".") || notdata.ListsNoTasks(file) {
			continue
		}
		// Harbor keeps a dataset's own description in these forms.
		if slices.Contains([]string{".toml", ".json", ".yaml", ".md"}, filepath.Ext(file)) {
			continue
		}
		listed, err := Read("", Source{Path: file})
		if err != nil {
			return fmt.Errorf("%s lies among the task folders and may hold more tasks, but cannot be read; unpack it or move it away", file)
		}
		for _, task := range listed.Tasks {
			if len(folders.Find(task.Name)) == 0 {
				return fmt.Errorf("%s lists the task %q, which has no folder beside it; add the folder, or move the file away", file, task.Name)
			}
		}
	}
	return err
}

func harborRecords(dir, root string) iter.Seq2[record, error] {
	return func(yield func(record, error) bool) {
		names, err := taskFolders(dir, root)
		if err != nil {
			yield(record{}, err)
			return
		}
		for _, name := range names {
			if !yield(readTaskFolder(filepath.Join(dir, name))) {
				return
			}
		}
	}
}

func readTaskFolder(dir string) (record, error) {
	file := filepath.Join(dir, taskFile)
	source, err := textfile.ReadFile(file, maxTaskFile)
	if errors.Is(err, fs.ErrNotExist) {
		return record{}, fmt.Errorf("%s has no %s, so the catalog may be partly copied; copy it again, or move the folder away if it is not a task", dir, taskFile)
	}
	if err != nil {
		return record{}, fmt.Errorf("%s: %w", file, err)
	}
	if longestDottedKey(source) > pyjson.MaxDepth {
		return record{}, fmt.Errorf("%s: %w", file, errTooDeep)
	}
	var settings map[string]any
	if err := toml.Unmarshal(source, &settings); err != nil {
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := at.Position()
			file = fmt.Sprintf("%s:%d", file, line)
		}
		return record{}, fmt.Errorf("%s: %w; fix the file or copy it again", file, err)
	}
	object, err := json.Marshal(finite(settings))
	if err != nil {
		return record{}, fmt.Errorf("%s: %w", file, err)
	}
	if pyjson.Validate(string(object)) != nil { // depth is all that can be wrong with it
		return record{}, fmt.Errorf("%s: %w", file, errTooDeep)
	}
	instruction, err := textfile.ReadFile(filepath.Join(dir, instructionFile), maxTaskFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) { // a multi-step task has none of its own
		return record{}, fmt.Errorf("%s: %w", filepath.Join(dir, instructionFile), err)
	}
	solution, err := textfile.ReadFile(filepath.Join(dir, solutionFile), maxTaskFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return record{}, fmt.Errorf("%s: %w", filepath.Join(dir, solutionFile), err)
	}
	rec := newRecord(object, file)
	rec.solution = string(solution)
	rec.folder, rec.instruction = filepath.Base(dir), taskname.Trim(strings.ReplaceAll(string(instruction), "\r\n", "\n"))
	return rec, nil
}

// longestDottedKey counts the parts of the longest a.b.c in TOML, on which the parser sets no limit.
func longestDottedKey(source []byte) (longest int) {
	parts := 0
	for i, b := range source {
		switch {
		case b == '\n', b == ',', b == '=':
			parts = 0
		case b == '.' && i > 0 && source[i-1] != '.':
			parts++
			longest = max(longest, parts)
		}
	}
	return longest
}

// finite replaces TOML's inf and nan, which JSON cannot hold, with null.
func finite(value any) any {
	switch v := value.(type) {
	case float64:
		if math.IsInf(v, 0) || math.IsNaN(v) {
			return nil
		}
	case map[string]any:
		for key := range v {
			v[key] = finite(v[key])
		}
	case []any:
		for i := range v {
			v[i] = finite(v[i])
		}
	}
	return value
}

// completeFromHarbor fills in what a Harbor task keeps outside its metadata.
func completeFromHarbor(task *Task, rec record, fields Fields) {
	task.HarborName = firstText(rec.get("task.name"))
	if task.Question == "" && fields.Question == "" {
		// A description that the instruction quotes is the bare question. Any other is a summary that no agent sees.
		task.Question = firstText(rec.get("task.description"))
		if rec.instruction != "" && (task.Question == "" || !strings.Contains(rec.instruction, task.Question)) {
			task.Question = rec.instruction
		}
	}
	if task.Solution == "" && fields.Solution == "" {
		task.Solution = rec.solution
	}
	if task.Files == nil && fields.Files == "" {
		for _, m := range listedFile.FindAllStringSubmatch(rec.instruction, -1) {
			task.Files = append(task.Files, m[1])
		}
	}
}

// FileHashes returns the hashes of the input files of the task at index: those
// that the catalog states, or else the SHA-256 of the data files in a Harbor
// task's environment folder, which it reads on each call.
func (c *Catalog) FileHashes(index int) ([]FileHash, error) {
	task := c.Tasks[index]
	if task.FileHashes != nil || c.HarborDir == "" {
		return task.FileHashes, nil
	}
	var hashes []FileHash
	environment := filepath.Join(filepath.Dir(task.place), "environment")
	err := filepath.WalkDir(environment, func(file string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil || entry.IsDir() || !task.isInput(entry.Name()) {
			return err
		}
		hash, err := hashFile(file)
		if hash != "" {
			hashes = append(hashes, FileHash{entry.Name(), hash})
		}
		return err
	})
	return hashes, err
}

func (t Task) isInput(name string) bool {
	if slices.ContainsFunc(t.Files, func(file string) bool { return path.Base(file) == name }) {
		return true
	}
	return !slices.Contains(setupExts, filepath.Ext(name)) && !strings.HasPrefix(name, ".") && name != "requirements.txt"
}

// hashFile returns "" for an empty file or a link to a folder. A Git LFS pointer states the hash of its file.
func hashFile(file string) (string, error) {
	info, err := os.Stat(file)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return "", err
	}
	f, err := os.Open(file)
	if err != nil {
		return "", err
	}
	defer f.Close()
	head, err := io.ReadAll(io.LimitReader(f, 512))
	if err != nil {
		return "", err
	}
	if _, oid, found := strings.Cut(string(head), "\noid sha256:"); found && textfile.IsLFSPointer(head) {
		oid, _, _ = strings.Cut(oid, "\n")
		return taskname.Trim(oid), nil
	}
	sum := sha256.New()
	sum.Write(head)
	if _, err := io.Copy(sum, f); err != nil {
		return "", err
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}
