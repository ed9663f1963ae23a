package pipeline

import (
	"bytes"
	"encoding/json"
	"reflect"
	"testing"

	"github.com/rollsift/rollsift/pipeline/dataset"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

func TestLedgerLinesAreWhatEncodingJSONWrites(t *testing.T) {
	plain := dataset.LedgerLine{Source: "a.jsonl", Record: 12, Run: "run", TaskName: "<t&1>", BackingDatasets: []string{}, Reward: new(1.0), Kept: true, Rows: 2}
	if _, ok := appendPlainLine(nil, &plain); !ok {
		t.Fatal("the plain line took the slow way")
	}
	lines := []dataset.LedgerLine{plain}
	for _, value := range []any{
		"", "x", `a"b`, `a\b`, "\n", "\x7f", "é", "\u2028", "\xff", int64(-3), 0, false,
		[]string(nil), []string{"a"}, []string{"a", "b"}, []string{"a", `"`},
		(*float64)(nil), new(0.0), new(0.25), []rollout.DroppedRow{{Reason: "too_long"}},
	} {
		for field := range reflect.TypeOf(plain).NumField() { // so that a new field cannot be forgotten
			line := plain
			if to := reflect.ValueOf(&line).Elem().Field(field); to.Type() == reflect.TypeOf(value) {
				to.Set(reflect.ValueOf(value))
				lines = append(lines, line)
			}
		}
	}
	var got, want bytes.Buffer
	writer, oracle := newLedgerWriter(&got), json.NewEncoder(&want)
	oracle.SetEscapeHTML(false)
	for range 30 { // several batches
		for _, line := range lines {
			writer.add(&line)
			if err := oracle.Encode(line); err != nil {
				t.Fatal(err)
			}
		}
	}
	if err := writer.close(); err != nil || got.String() != want.String() {
		t.Errorf("%v; got\n%.9000s\nwant\n%.9000s", err, &got, &want)
	}
}
