package stats

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/input/catalog"
	"github.com/rollsift/rollsift/internal/output/stored"
	"github.com/rollsift/rollsift/pipeline/dataset"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

// A scope knows which tasks count, and what the training set shares with them.
type scope struct {
	// catalog is that of the tasks run, and lookup holds it and any others.
	catalog *tasks.Splits
	lookup  []*tasks.Splits
	// listed are the tasks that rates are computed over. If it is nil, those are the tasks that were run.
	listed   []*tasks.Task
	isListed map[string]bool
	// indices are the listed tasks' places in the catalog.
	indices []int

	train *tasks.Splits
	// trained has the canonical names of the training set's backing datasets.
	trained map[string]bool
	aliases *tasks.Aliases
	// splitting is true if scores are split by a training set. Where no task has a backing dataset, an
	// audit does that, and leaks has its verdicts. Otherwise trainFault, unless nil, says why it cannot be done.
	splitting  bool
	leaks      map[string]bool
	trainFault error
	// bareTrained counts the training tasks that have no backing dataset.
	bareTrained int
}

func (m *measurer) readScope(ctx context.Context) (s *scope, err error) {
	s = &scope{}
	if m.Tasks != nil {
		if s.catalog, err = m.readCatalog(ctx, *m.Tasks); err != nil {
			return nil, err
		}
		s.lookup = append(s.lookup, s.catalog)
		if err := m.readListed(ctx, s); err != nil {
			return nil, err
		}
	}
	if m.Train == nil {
		return s, nil
	}
	for _, source := range m.Lookup {
		catalog, err := m.readCatalog(ctx, source)
		if err != nil {
			return nil, err
		}
		s.lookup = append(s.lookup, catalog)
	}
	if m.Aliases != "" {
		local, err := m.catalogs.All(ctx, m.Aliases)
		if err != nil {
			return nil, err
		}
		if s.aliases, err = tasks.ReadAliases(local.Path); err != nil {
			return nil, err
		}
	}
	s.splitting, s.trainFault = true, m.readTrain(ctx, s)
	if errors.Is(s.trainFault, fs.ErrNotExist) {
		return nil, s.trainFault
	}
	return s, nil
}

// readCatalog reads a catalog or, from an output folder, the tasks of its rows.
func (m *measurer) readCatalog(ctx context.Context, source tasks.Source) (*tasks.Splits, error) {
	local, err := catalog.Fetch(ctx, &m.catalogs, source.Path)
	if err != nil {
		return nil, err
	}
	source.Path = local.Path
	catalog, err := builtTasks(source)
	if catalog == nil && err == nil {
		catalog, err = tasks.Read("", source)
	}
	if err != nil {
		return nil, err
	}
	catalog.Name = tasks.Train // The one split that needs no backing datasets.
	return tasks.NewSplits(catalog)
}

// builtTasks returns nil if the source is not an output folder.
func builtTasks(source tasks.Source) (*tasks.Catalog, error) {
	manifest, err := stored.FindManifest(source.Path)
	if manifest == nil {
		return nil, err
	}
	catalog, index := &tasks.Catalog{Source: source}, map[string]int{}
	for row, err := range dataset.Rows(source.Path, manifest, "task_name", "backing_datasets") {
		if err != nil {
			return nil, err
		}
		i, known := index[row.TaskName]
		if !known {
			i, index[row.TaskName] = len(index), len(index)
			catalog.Tasks = append(catalog.Tasks, tasks.Task{Name: row.TaskName})
		}
		catalog.Tasks[i].BackingDatasets = withDatasets(catalog.Tasks[i].BackingDatasets, row.BackingDatasets)
	}
	return catalog, nil
}

func withDatasets(datasets, more []string) []string {
	for _, name := range more {
		if name = tasks.Normalize(name); name != "" && !slices.Contains(datasets, name) {
			datasets = append(datasets, strings.Clone(name))
		}
	}
	return datasets
}

func (m *measurer) readListed(ctx context.Context, s *scope) error {
	run := s.catalog.Train()
	var indices []int
	switch {
	case m.Only != "":
		local, err := m.catalogs.All(ctx, m.Only)
		if err != nil {
			return err
		}
		if indices, err = run.ReadIndices(local.Path); err != nil {
			return err
		}
		if len(indices) == 0 {
			return fmt.Errorf("%s lists no tasks, so there is nothing to score", m.Only)
		}
	case m.AllTasks, m.Needs > 0:
		for i := range run.Tasks {
			indices = append(indices, i)
		}
	}
	s.indices, s.isListed = indices, map[string]bool{}
	for _, i := range indices {
		if task := &run.Tasks[i]; !s.isListed[task.Name] {
			s.listed, s.isListed[task.Name] = append(s.listed, task), true
		}
	}
	return nil
}

func (m *measurer) readTrain(ctx context.Context, s *scope) (err error) {
	if s.train, err = m.readCatalog(ctx, *m.Train); err != nil {
		return err
	}
	s.trained = map[string]bool{}
	for _, task := range s.train.Train().Tasks {
		datasets := s.datasets(task.Name, task.BackingDatasets)
		if len(datasets) == 0 {
			s.bareTrained++
		}
		for _, name := range datasets {
			s.trained[s.aliases.Canonical(name)] = true
		}
	}
	if len(s.trained) == 0 {
		return fmt.Errorf("no task of the training set %s has a backing dataset, so nothing can be called unseen; give a catalog that has them", m.Train.Path)
	}
	return nil
}

func (s *scope) datasets(name string, found []string) []string {
	for _, catalog := range s.lookup {
		found = catalog.BackingDatasets(name, found)
	}
	return found
}

// side returns the part of e that a task belongs to.
func (s *scope) side(e *Exposure, name string, found []string) *Score {
	if s.leaks != nil {
		if leaks, searched := s.leaks[name]; leaks {
			return &e.Seen
		} else if searched {
			return &e.Unseen
		}
		return &e.Unknown
	}
	datasets := s.datasets(name, found)
	switch {
	case len(s.train.Find(name)) > 0, slices.ContainsFunc(datasets, func(d string) bool { return s.trained[s.aliases.Canonical(d)] }):
		return &e.Seen
	case len(datasets) == 0:
		return &e.Unknown
	}
	return &e.Unseen
}
