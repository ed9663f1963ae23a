// Package export writes a finished dataset into a folder that one trainer can load.
package export

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/version"
	"github.com/rollsift/rollsift/internal/build/swap"
	"github.com/rollsift/rollsift/internal/output/trainers"
	"github.com/rollsift/rollsift/pipeline/dataset"
)

// RecordFile is to an export what the manifest is to a dataset.
const RecordFile = "export.json"

// A Request says what to export.
type Request struct {
	Dir, Out string
	Trainer  *trainers.Trainer
	// Verify checks the dataset before any of its rows is read.
	Verify func() error
	// Warn may be nil.
	Warn func(string)
}

// A Record is the content of RecordFile. The keys that it shares with a manifest have the same types,
// since the folder is replaced by the same means.
type Record struct {
	FormatVersion int    `json:"format_version"`
	Tool          string `json:"tool"`
	Version       string `json:"version"`
	Trainer       string `json:"trainer"`
	// SourceSHA256 is the hash of the dataset's manifest, which holds the hashes of all its files.
	SourceSHA256 string                `json:"source_sha256"`
	Tokenization *dataset.Tokenization `json:"tokenization,omitempty"`
	MaxLength    int64                 `json:"max_length,omitempty"`
	Subsets      []trainers.Subset     `json:"subsets"`
	Notes        []string              `json:"notes,omitempty"`
	Files        []dataset.File        `json:"files"`
}

// A Result is the record, and what depends on where the export was put.
type Result struct {
	Record
	Dir string `json:"dir"`
	// Config holds the config lines of the default subset, with absolute paths.
	Config string `json:"config"`
}

// Run writes the export. If it fails, the folder is as it was.
func Run(ctx context.Context, request Request) (*Result, error) {
	// The manifest is hashed before it is read and after its shards are, so that a rebuild in between is noticed.
	hash := manifestHash(request.Dir)
	manifest, err := dataset.ReadManifest(request.Dir)
	if err != nil {
		return nil, err
	}
	plan, err := request.Trainer.Plan(request.Dir, manifest, hash)
	if err != nil {
		return nil, err
	}
	target, lock, err := claim(request)
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	if err := request.Verify(); err != nil {
		return nil, err
	}

	result := &Result{Dir: request.Out, Record: Record{
		FormatVersion: dataset.FormatVersion, Tool: dataset.Tool, Version: version.Number, Trainer: plan.Name,
		SourceSHA256: hash, Tokenization: manifest.Tokenization, MaxLength: plan.MaxLength, Notes: plan.Notes(),
	}}
	draft, err := target.Stage()
	if err == nil {
		err = result.assemble(ctx, plan, draft)
	}
	if err == nil && manifestHash(request.Dir) != hash {
		err = fmt.Errorf("%s was rebuilt during the export; export it again", request.Dir)
	}
	if err == nil {
		err = errors.Join(ctx.Err(), checkUnedited(target))
	}
	if err == nil {
		err = draft.Commit()
	}
	if err != nil {
		return nil, errors.Join(err, target.Discard())
	}
	if found := patternSyntax.FindString(target.Dir); found != "" && request.Warn != nil {
		request.Warn(fmt.Sprintf("the path %s holds %q, which most trainers read as a glob pattern, so they may read other files or none; "+
			"export to a path without it", target.Dir, found))
	}
	return result, nil
}

// patternSyntax matches what no quoting in a config protects: a glob for `datasets`, a chain of URLs for fsspec, and a variable for OmegaConf.
var patternSyntax = regexp.MustCompile(`[*?[]|::|\$\{`)

// manifestHash returns "" for a manifest that cannot be read.
func manifestHash(dir string) string {
	file, _ := dataset.Describe(filepath.Join(dir, dataset.ManifestFile))
	return file.SHA256
}

// claim locks the output folder, and refuses one that must not be replaced.
func claim(request Request) (swap.Target, *swap.Lock, error) {
	target, err := swap.Find(request.Out)
	if err != nil {
		return target, nil, err
	}
	if _, err := dataset.ReadManifest(target.Dir); err == nil {
		return target, nil, fmt.Errorf("%s holds a dataset, and an export needs a folder of its own; choose another with --out", request.Out)
	}
	target.Index, target.Warn = RecordFile, request.Warn
	lock, err := target.Lock(false)
	if err != nil && !errors.Is(err, swap.ErrNoLocks) {
		return target, nil, err
	}
	// What an interrupted build left beside a dataset's folder is for the next build to mend.
	if _, err = target.Check(); err == nil {
		err = target.Recover()
	}
	if err == nil {
		err = checkUnedited(target)
	}
	if err != nil {
		lock.Release()
		return target, nil, err
	}
	return target, lock, nil
}

// checkUnedited refuses to replace a config or a loader that the user has changed.
func checkUnedited(target swap.Target) error {
	old, err := target.Check()
	if err != nil || old == nil {
		return err
	}
	for _, listed := range old.Files {
		if !listed.Editable {
			continue
		}
		path := filepath.Join(target.Dir, filepath.FromSlash(listed.Path))
		if found, err := dataset.Describe(path); err == nil && found.SHA256 != listed.SHA256 {
			return fmt.Errorf("%s has been edited since the last export, and this one would replace it; rename it, or choose another folder with --out", path)
		}
	}
	return nil
}

func (r *Result) assemble(ctx context.Context, plan *trainers.Plan, draft *swap.Draft) (err error) {
	if r.Subsets, err = plan.Write(ctx, draft.Path()); err != nil {
		return err
	}
	if len(r.Subsets) == 0 {
		return errors.New("the dataset has no rows to export")
	}
	whole := r.defaultSubset()
	if whole.Config == "" {
		return fmt.Errorf("no training row can be given to %s", strings.Join(append([]string{r.Trainer}, leftOut(whole)...), "; "))
	}
	if r.Config, err = plan.Config(whole, draft.Dir); err != nil {
		return err
	}
	if r.Files, err = describe(draft.Path()); err != nil {
		return err
	}
	record, err := json.MarshalIndent(r.Record, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(draft.Path(), RecordFile), append(record, '\n'), 0o666)
}

func (r *Record) defaultSubset() trainers.Subset {
	return r.Subsets[max(0, slices.IndexFunc(r.Subsets, func(s trainers.Subset) bool { return s.Default }))]
}

func describe(dir string) (files []dataset.File, err error) {
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := dataset.Describe(filepath.Join(dir, filepath.FromSlash(name)))
		file.Path, file.Editable = name, slices.Contains([]string{".yaml", ".py", ".jinja"}, filepath.Ext(name))
		files = append(files, file)
		return err
	})
	return files, err
}
