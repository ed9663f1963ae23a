package shards

import (
	"bytes"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/rollsift/rollsift/pipeline/dataset"
)

func rowOf(ids ...int32) dataset.Row {
	row := dataset.Row{InputIDs: ids, Tokens: int64(len(ids))}
	for i, id := range ids {
		if i%50 < 23 {
			row.AssistantMasks, row.Labels = append(row.AssistantMasks, 0), append(row.Labels, dataset.IgnoreLabel)
		} else {
			row.AssistantMasks, row.Labels = append(row.AssistantMasks, 1), append(row.Labels, id)
		}
	}
	return row
}

// randomRows have runs of one id, of every length around that of a packed group.
func randomRows(count, length int, vocabulary int32) []dataset.Row {
	random := rand.New(rand.NewPCG(1, 2))
	rows := make([]dataset.Row, count)
	for i := range rows {
		var ids []int32
		for n := random.IntN(length); len(ids) < n; {
			repeats := 1
			if random.IntN(20) == 0 {
				repeats = random.IntN(20)
			}
			ids = append(ids, slices.Repeat([]int32{random.Int32N(vocabulary)}, repeats)...)
		}
		rows[i] = rowOf(ids...)
	}
	return rows
}

func TestTokenColumnsReadBack(t *testing.T) {
	groups := [][]dataset.Row{
		{rowOf(7)},
		{rowOf(), rowOf()},
		{rowOf(), rowOf(math.MaxInt32, math.MinInt32, -129, -128, nearLimit, math.MaxInt32), rowOf(), rowOf(1, 2), rowOf()},
		randomRows(300, 40, 200),
		randomRows(300, 40, 300),
		randomRows(8, 100_000, 1<<18), // Two pages, whose numbers take three bytes.
	}
	schema := dataset.Schema{Counts: true, IDs: true}
	var file bytes.Buffer
	encoder, writer := NewGroupEncoder(schema), NewWriter(&file, schema)
	for _, rows := range groups {
		for _, row := range rows {
			if err := encoder.Add(row); err != nil {
				t.Fatal(err)
			}
		}
		group, err := encoder.Finish(nil)
		if err == nil {
			err = writer.Append(group)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Join(t.TempDir(), "shard.parquet")
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, file.Bytes(), 0o666); err != nil {
		t.Fatal(err)
	}

	want := slices.Concat(groups...)
	for _, first := range []int{0, len(want) - 1} {
		i := first
		for got, err := range dataset.ShardRows(path, schema, int64(first)) {
			if err != nil {
				t.Fatal(err)
			}
			if w := want[i]; got.Tokens != w.Tokens || !slices.Equal(got.InputIDs, w.InputIDs) || !slices.Equal(got.AssistantMasks, w.AssistantMasks) || !slices.Equal(got.Labels, w.Labels) {
				t.Fatalf("row %d differs from the one that was written", i)
			}
			i++
		}
		if i != len(want) {
			t.Errorf("read up to row %d of %d", i, len(want))
		}
	}

	opened, err := parquet.OpenFile(bytes.NewReader(file.Bytes()), int64(file.Len()))
	if err != nil {
		t.Fatal(err)
	}
	// The library would encode the groups again, slowly and without a word, if it could not copy them. It would add these counts.
	last := opened.Metadata().RowGroups[len(groups)-1].Columns
	if ids := last[len(last)-3].MetaData; len(ids.SizeStatistics.RepetitionLevelHistogram) > 0 || ids.EncodingStats[1].Count != 2 {
		t.Errorf("input_ids should be copied as its two pages, and has %+v", ids.EncodingStats)
	}
}
