package fetch

import "testing"

func TestEveryCompressedShardIsFetched(t *testing.T) {
	for _, file := range []string{"a.jsonl", "data/a.JSONL.gz", "a.jsonl.zst", "a.jsonl.zstd"} {
		if !neededByCatalog(file) || !neededByReaders(file) {
			t.Errorf("%s would be left out", file)
		}
	}
	if file := "tasks/a/environment/sales.csv"; neededByCatalog(file) {
		t.Errorf("%s would be fetched", file)
	}
}
