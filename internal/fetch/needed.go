package fetch

import (
	"path"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/textfile"
	"github.com/rollsift/rollsift/pipeline/tasks"
)

func neededByReaders(file string) bool {
	return path.Base(file) == "reward.txt" || slices.Contains([]string{".json", ".jsonl", ".ndjson", ".traj", ".parquet"}, textfile.Ext(file))
}

// neededByCatalog leaves out the data files inside Harbor tasks, which can run to gigabytes.
func neededByCatalog(file string) bool {
	if tasks.HarborNeeds(file) {
		return true
	}
	insideTask := slices.ContainsFunc(strings.Split(path.Dir(file), "/"), func(folder string) bool {
		return folder == "environment" || folder == "tests" || folder == "solution"
	})
	return !insideTask && slices.Contains([]string{".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".txt"}, textfile.Ext(file))
}
