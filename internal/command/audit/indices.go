package audit

import (
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"github.com/rollsift/rollsift/internal/base/atomicfile"
	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

// writeIndices writes the index files of a build. With a training catalog they
// describe training on what passes holdout; without, on all of the training side.
func (a *auditor) writeIndices(c *comparison, pairs iter.Seq[Pair], report *Report) ([]IndexFile, error) {
	holdout, err := tasks.NewHoldout(a.splits, a.Rule)
	if err != nil {
		return nil, err
	}
	var written []string
	for name, task := range c.tasks {
		if reason, _ := holdout.Check(name, task.datasets); reason == "" || a.train.catalog == nil {
			written = append(written, task.datasets...)
		}
	}
	found := a.foundInTraining(pairs)
	lists := map[*tasks.Catalog][]int{}
	order := a.heldOut
	if train := a.train.catalog; train != nil {
		lists[train], order = holdout.TrainIndices(), append([]*tasks.Catalog{train}, order...)
	}
	for _, split := range a.heldOut {
		s := report.Splits[split.Name]
		cause := s.Unchecked[BackingDataset]
		if a.train.catalog == nil {
			cause += s.PartlyChecked[BackingDataset]
		}
		if cause != "" && len(split.Tasks[0].BackingDatasets) > 0 {
			return nil, fmt.Errorf("cannot tell which %s tasks are fair to score on, since %s; give the training catalog with --tasks", split.Name, cause)
		}
		if s.Unchecked[Task] != "" && s.Unchecked[BackingDataset] != "" && s.Unchecked[Text] != "" {
			return nil, fmt.Errorf("cannot tell which %s tasks are fair to score on, since only their solutions could be searched for", split.Name)
		}
		byTextAlone := s.Unchecked[Task] != "" && s.Unchecked[BackingDataset] != ""
		fair := holdout.FairIndices(split, written)
		lists[split] = slices.DeleteFunc(slices.Clone(fair), func(i int) bool {
			return found[[2]string{split.Name, split.Tasks[i].Name}] || (byTextAlone && split.Tasks[i].Question == "")
		})
		if left := len(fair) - len(lists[split]); left > 0 && a.train.catalog != nil && a.train.hasRecords() && a.Warn != nil {
			a.Warn(fmt.Sprintf("%s leaves out %s found in the training rollouts; to list tasks by the catalogs alone, add --catalogs-only",
				tasks.IndexFile(split.Name), term.Plural(left, "task")))
		}
	}
	if err := os.MkdirAll(a.IndicesDir, 0o777); err != nil {
		return nil, err
	}
	var files []IndexFile
	for _, split := range order {
		path := filepath.Join(a.IndicesDir, tasks.IndexFile(split.Name))
		if err := atomicfile.WriteBytes(path, tasks.FormatIndices(lists[split])); err != nil {
			return nil, err
		}
		files = append(files, IndexFile{Path: path, Listed: len(lists[split]), Tasks: len(split.Tasks)})
	}
	return files, nil
}

// foundInTraining returns, by split and name, the tasks that no index file may list. A catalog's
// row counts only against a split with no backing datasets: of any other, those datasets decide.
func (a *auditor) foundInTraining(pairs iter.Seq[Pair]) map[[2]string]bool {
	found, leaks := map[[2]string]bool{}, append(Leaks(), a.FailOn...)
	for p := range pairs {
		if slices.Contains(leaks, p.Kind) && (!p.inCatalog || (p.Kind != Task && a.splits.Catalog(p.Split).HasNoDatasets())) {
			found[[2]string{p.Split, p.HeldOutTask}] = true
		}
	}
	return found
}
