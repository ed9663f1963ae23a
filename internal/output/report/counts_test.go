package report_test

import (
	"testing"

	"github.com/rollsift/rollsift/internal/build/spill"
	"github.com/rollsift/rollsift/internal/output/report"
	"github.com/rollsift/rollsift/pipeline/dataset"
)

func TestATrainedShareOutOfRangeCountsAtTheEdge(t *testing.T) {
	counts := report.NewCounts(1)
	rows := []spill.RowInfo{{Tokens: 10, Trainable: 20}, {Tokens: 10, Trainable: -10}, {Tokens: 10, Trainable: 5}}
	counts.Add(&spill.Entry{Line: dataset.LedgerLine{Kept: true, Rows: len(rows)}, Rows: rows})
	if want := [101]int64{0: 1, 50: 1, 100: 1}; counts.Trained != want {
		t.Errorf("got %v", counts.Trained)
	}
}
