package verify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sync/errgroup"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/output/card"
	"github.com/rollsift/rollsift/pipeline/dataset"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

func (v *verifier) checkFiles(ctx context.Context) {
	listed := v.manifest.Files
	found, errs := make([]dataset.File, len(listed)), make([]error, len(listed))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, file := range listed {
		group.Go(func() error {
			if errs[i] = ctx.Err(); errs[i] == nil {
				found[i], errs[i] = dataset.Describe(v.path(file.Path))
			}
			return nil
		})
	}
	_ = group.Wait() // Each file has its own error.

	v.intact = map[string]bool{}
	var remarks strings.Builder
	for i, file := range listed {
		switch missing := errors.Is(errs[i], fs.ErrNotExist); {
		case missing && file.Local:
			fmt.Fprintf(&remarks, "; %s is not in this copy", file.Path)
		case missing:
			v.faultf(Files, "%s is missing", file.Path)
		case errs[i] != nil:
			v.faultf(Files, "%v", errs[i])
		case found[i].SHA256 == file.SHA256 && found[i].Bytes == file.Bytes:
			v.intact[file.Path] = true
		case file.Editable && file.Path == dataset.CardFile:
			fmt.Fprintf(&remarks, "; %s has been edited, which is allowed", file.Path)
		case found[i].Bytes != file.Bytes:
			v.faultf(Files, "%s has %s, and the manifest says %s", file.Path, term.Plural(found[i].Bytes, "byte"), term.Count(file.Bytes))
		default:
			v.faultf(Files, "%s has changed since the build", file.Path)
		}
	}
	v.passf(Files, "the sizes and hashes of %s match the manifest%s", term.Plural(len(v.intact), "file"), &remarks)
}

// checkCard makes sure that `datasets`, which goes by the card, loads our shards and no others.
func (v *verifier) checkCard() {
	text, err := v.read(dataset.CardFile)
	if err != nil {
		v.faultf(Card, "%v", err)
		return
	}
	counts, err := card.RowCounts(text)
	var configs []card.Config
	if err == nil {
		configs, err = card.Configs(text)
	}
	if err != nil {
		v.faultf(Card, "%s: %v", dataset.CardFile, err)
		return
	}
	patterns := map[string]map[string][]string{}
	for _, config := range configs {
		patterns[config.Name] = config.Patterns
	}
	for _, subset := range v.manifest.Subsets {
		loaded := patterns[subset.Name]
		for _, split := range subset.Splits {
			subject := fmt.Sprintf("split %s of config %s", split.Name, subset.Name)
			if stated := counts[subset.Name][split.Name]; stated != split.Rows {
				v.faultf(Card, "it gives %s %s, and the manifest %s", subject, term.Plural(stated, "row"), term.Count(split.Rows))
			}
			v.checkPatterns(subject, loaded[split.Name], split.Files)
			delete(loaded, split.Name)
		}
		for _, split := range slices.Sorted(maps.Keys(loaded)) {
			v.faultf(Card, "it gives config %s a split %s, which the build did not write", subset.Name, split)
		}
	}
	v.passf(Card, "its row counts match the manifest, and its patterns load the listed shards and no other file")
}

func (v *verifier) checkPatterns(subject string, patterns, shards []string) {
	times := map[string]int{}
	for _, pattern := range patterns {
		matches, err := doublestar.Glob(os.DirFS(v.dir), pattern, doublestar.WithFilesOnly())
		if err != nil {
			v.faultf(Card, "the pattern %q of %s: %v", pattern, subject, err)
		}
		for _, match := range matches {
			times[match]++
		}
	}
	for _, shard := range shards {
		if v.intact[shard] && times[shard] != 1 {
			v.faultf(Card, "%s would load %s %d times, not once", subject, shard, times[shard])
		}
		delete(times, shard)
	}
	for _, stray := range slices.Sorted(maps.Keys(times)) {
		v.faultf(Card, "%s would also load %s, which is not one of its shards", subject, stray)
	}
}

func (v *verifier) checkIndices() {
	lists := slices.Clone(v.manifest.Leakage.Splits)
	if i := slices.IndexFunc(lists, func(s dataset.SplitCount) bool { return s.Split == tasks.Train }); i >= 0 {
		lists = append(lists, dataset.SplitCount{Split: tasks.Retry, Tasks: lists[i].Tasks, Listed: v.manifest.Leakage.RetryTasks})
	}
	if len(lists) == 0 {
		v.skip("the build had no catalogs, so there are no index files", Indices)
	}
	for _, list := range lists {
		name := tasks.IndexFile(list.Split)
		indices, err := v.readIndices(name)
		switch {
		case err != nil:
			v.faultf(Indices, "%s: %v", name, err)
		case len(indices) != list.Listed:
			v.faultf(Indices, "%s lists %s, and the manifest says %s", name, term.Plural(len(indices), "task"), term.Count(list.Listed))
		case len(indices) > 0 && indices[len(indices)-1] >= list.Tasks:
			v.faultf(Indices, "%s lists index %d, and its split has %s", name, indices[len(indices)-1], term.Plural(list.Tasks, "task"))
		}
	}
	v.passf(Indices, "%s: ascending, in range, and as long as the manifest says", term.Plural(len(lists), "index file"))
}

// readIndices is stricter than a catalog's, since a shell takes the file as it stands.
func (v *verifier) readIndices(name string) (indices []int, err error) {
	if !v.intact[name] {
		return nil, errors.New("it is missing, changed or not in the manifest")
	}
	text, err := v.read(name)
	if err != nil || len(text) == 0 {
		return nil, err
	}
	for field := range strings.SplitSeq(string(text), ",") {
		index, err := strconv.Atoi(field)
		if err != nil || index < 0 {
			return nil, fmt.Errorf("%.20q is not an index", field)
		}
		indices = append(indices, index)
	}
	if !bytes.Equal(text, tasks.FormatIndices(slices.Compact(slices.Sorted(slices.Values(indices))))) {
		return nil, errors.New("its indices are not plain numbers in ascending order, each once")
	}
	return indices, nil
}
