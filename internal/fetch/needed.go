package fetch

import (
	"path"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/pipeline/tasks"
)

func extension(file string) string {
	file = strings.ToLower(file)
	return path.Ext(strings.TrimSuffix(strings.TrimSuffix(file, ".gz"), ".zst"))
}

func neededByReaders(file string) bool {
	return path.Base(file) == "reward.txt" || slices.Contains([]string{".json", ".jsonl", ".ndjson", ".traj", ".parquet"}, extension(file))
}

// neededByCatalog leaves out the data files inside Harbor tasks, which can run to gigabytes.
func neededByCatalog(file string) bool {
	if tasks.HarborNeeds(file) {
		return true
	}
	insideTask := slices.ContainsFunc(strings.Split(path.Dir(file), "/"), func(folder string) bool {
		return folder == "environment" || folder == "tests" || folder == "solution"
	})
	return !insideTask && slices.Contains([]string{".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".txt"}, extension(file))
}
