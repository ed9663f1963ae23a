package input_test

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/zeebo/xxh3"

	"github.com/rollsift/rollsift/internal/input"
	"github.com/rollsift/rollsift/internal/input/formats"
	. "github.com/rollsift/rollsift/internal/input/formattest"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

const chatCount = 30

// awkward holds what a search for the borders of records could trip on. It is a JSON string.
const awkward = `"a \"],[{\" é \\\\\" \\"`

func chats() (records []string) {
	for i := range chatCount {
		records = append(records, fmt.Sprintf(`{"task_name":"t%d","novel":[1,{}],"messages":[{"role":"user","content":%s},{"role":"assistant","content":"%s"}]}`,
			i, awkward, strings.Repeat("x", 1+i*i)))
	}
	return records
}

func chatTable(t *testing.T) string {
	type message struct {
		Role    string `parquet:"role"`
		Content string `parquet:"content"`
	}
	type row struct {
		TaskName string    `parquet:"task_name"`
		Messages []message `parquet:"messages,list"`
	}
	var rows []row
	for i := range chatCount {
		rows = append(rows, row{fmt.Sprint("t", i), []message{{"user", fmt.Sprint("question ", i, ".")}, {"assistant", strings.Repeat("x", 1+i*i)}}})
	}
	var file bytes.Buffer
	Must(t, parquet.Write(&file, rows, parquet.MaxRowsPerRowGroup(4)))
	return file.String()
}

func shapes(t *testing.T) map[string]string {
	lines := "\ufeff\ufeff" + strings.Join(chats(), "\r\n\n")
	array := "[" + strings.Join(chats(), ",") + "]"
	var wide strings.Builder
	for _, r := range "\ufeff" + array {
		wide.Write([]byte{byte(r), byte(r >> 8)})
	}
	return map[string]string{
		"a.jsonl": lines, "a.jsonl.gz": Gzipped(lines), "a.jsonl.zst": Zstandard(lines + "\n"),
		"a.json": array, "a.json.gz": Gzipped(array), "wide.json": wide.String(),
		"indented.json": "\ufeff[\n  " + strings.Join(chats(), " ,\n  ") + "\n]\n",
		"a.parquet":     chatTable(t),
	}
}

func listCut(t *testing.T, piece int64, inputs ...input.Input) *input.Listing {
	listing, err := input.ListSized(t.Context(), inputs, formats.All(), input.Sizes(1<<20, 1<<20, piece))
	Must(t, err)
	return listing
}

// account tells all that a build takes from a reading.
func account(r Result) (lines []string) {
	for _, l := range r.Rollouts {
		line := fmt.Sprintln(l.Record, l.Format, l.TaskName, l.Rewards, l.Warnings, l.Repairs, l.Unreadable)
		if l.Unreadable == nil {
			line += fmt.Sprint(l.Outline())
		}
		lines = append(lines, line)
	}
	for _, piece := range r.Pieces {
		if piece.Hash != "" {
			lines = append(lines, piece.Hash+piece.Skipped)
		}
	}
	return append(lines, slices.Compact(slices.Sorted(slices.Values(r.Unread())))...)
}

// cutAndCompare returns the reading of a file in parts, having held it against that of the whole.
func cutAndCompare(t *testing.T, piece int64, in input.Input) Result {
	t.Helper()
	whole := LoadInputs(t, in)
	Same(t, "pieces of the whole", len(whole.Pieces), 1)
	cut := LoadListing(t, listCut(t, piece, in), []input.Input{in}, formats.All())
	Same(t, fmt.Sprint(filepath.Base(in.Path), " in pieces of ", piece), account(cut), account(whole))
	return cut
}

func fileInput(t *testing.T, name, content string) input.Input {
	return input.Input{Path: filepath.Join(WriteTree(t, map[string]string{name: content}), name)}
}

func TestEveryShapeIsCutAndReadsTheSame(t *testing.T) {
	scores := "record,judge\n"
	for i := range chatCount {
		scores += fmt.Sprintf("%d,%d\n", i, 100+i)
	}
	for name, content := range shapes(t) {
		in := fileInput(t, name, content)
		in.Scores = fileInput(t, "scores.csv", scores).Path
		for _, piece := range []int64{20, 333, 2000} {
			got := cutAndCompare(t, piece, in)
			var covered int64
			for _, unit := range got.Listing.Units {
				covered += unit.Bytes()
			}
			if len(got.Listing.Units) < 3 || covered != int64(len(content)) || len(got.Rollouts) != chatCount {
				t.Fatalf("%s in pieces of %d: %d units cover %d of %d bytes, and hold %d rollouts", name, piece, len(got.Listing.Units), covered, len(content), len(got.Rollouts))
			}
			for i, l := range got.Rollouts {
				Same(t, name, fmt.Sprint(l.Record, " ", l.TaskName, l.Rewards), fmt.Sprintf("%d t%d[{judge %d}]", i, i, 100+i))
			}
		}
	}
}

func TestOddRecordsAreTheSameInParts(t *testing.T) {
	records := slices.Insert(chats(), 25, "7", "[]", `{"role":"user","content":"U"}`, `{"other":1}`)
	results := slices.Repeat([]string{task("a"), task("b"), "null"}, 5)
	for name, content := range map[string]string{
		"a.json":       "[" + strings.Join(records, ",") + "]",
		"a.jsonl.gz":   Gzipped(strings.Join(slices.Insert(slices.Clone(records), 3, "not JSON"), "\n")),
		"results.json": "[" + strings.Join(results, ",") + "]",
	} {
		if got := cutAndCompare(t, 5, fileInput(t, name, content)); len(got.Pieces) < 2 {
			t.Errorf("%s was not cut", name)
		}
	}
}

func TestDamagedFilesAreNotCut(t *testing.T) {
	sound := shapes(t)
	array, packed := sound["a.json"], sound["a.jsonl.gz"]
	open := array[:len(array)-1]
	for name, content := range map[string]string{
		"short.json": open, "comma.json": open + ", ]", "brace.json": open + "}", "more.json": array + "x", "commas.json": open + ",,1]",
		"word.json": strings.Replace(array, `"t28"`, "t28", 1), "short.json.gz": Gzipped(open),
		"short.jsonl.gz": packed[:len(packed)-4], "sum.jsonl.gz": packed[:len(packed)-8] + "\x00\x00\x00\x00" + packed[len(packed)-4:],
		"short.jsonl.zst": sound["a.jsonl.zst"][:len(sound["a.jsonl.zst"])-2],
	} {
		if got := cutAndCompare(t, 20, fileInput(t, name, content)); len(got.Rollouts) != 1 || got.Rollouts[0].Unreadable == nil {
			t.Errorf("%s gave %v", name, got.Places())
		}
	}
	// Row 25 is in the seventh row group, whose page then fails its checksum.
	got := cutAndCompare(t, 20, fileInput(t, "a.parquet", strings.Replace(sound["a.parquet"], "question 25.", "question 52.", 1)))
	if len(got.Rollouts) != 25 || got.Rollouts[24].Unreadable == nil {
		t.Errorf("a damaged page gave %v", got.Places())
	}
}

func TestALargeDamagedArrayIsRefusedWithoutBeingHeld(t *testing.T) {
	item := Zstandard(task("t") + strings.Repeat(" ", 1<<20) + ",")
	in := fileInput(t, "a.json.zst", Zstandard("[\n")+strings.Repeat(item, 3*input.HoldSize>>20))
	var got Result
	allocated := Allocated(func() { got = LoadListing(t, listCut(t, 1000, in), []input.Input{in}, formats.All()) })
	if len(got.Rollouts) != 1 || !strings.Contains(fmt.Sprint(got.Rollouts[0].Unreadable), "ends before its list is closed") || allocated > 2*input.HoldSize {
		t.Errorf("got %v, having allocated %d bytes", account(got), allocated)
	}
}

func TestLargeLinesOfNoKnownFormatAreNotHeld(t *testing.T) {
	const size = 6 * input.HoldSize
	line := `{"url":"u"}` + strings.Repeat(" ", 1<<20) + "\n"
	file := fileInput(t, "pages.jsonl", strings.Repeat(`{"url":"u"}`+"\n", 20)+strings.Repeat(line, size>>20)+task("t"))
	var stray Result
	allocated := Allocated(func() { stray = LoadInputs(t, input.Input{Path: filepath.Dir(file.Path)}) })
	if len(stray.Rollouts) != 0 || stray.Pieces[0].Skipped == "" || allocated > size*3/4 {
		t.Errorf("got %v, having allocated %d bytes", account(stray), allocated)
	}
	named := LoadInputs(t, file).Rollouts
	Same(t, "records", len(named), 20+size>>20+1)
	Same(t, "the last record's task", named[len(named)-1].TaskName, "t")
}

func TestEscapesAtTheBorderOfAScan(t *testing.T) {
	const start = `[{"task_name":"a","capture_level":"text","pad":"`
	for short := range 8 {
		content := start + strings.Repeat("x", input.ScanSize-len(start)-short) + `\\\",\\"},` + task("b") + "]"
		Same(t, "pieces", len(cutAndCompare(t, 100, fileInput(t, "a.json", content)).Pieces), 2)
	}
}

func TestOneConversationIsNotCut(t *testing.T) {
	messages := "[" + strings.Repeat(`{"role":"user","content":"U"},{"role":"assistant","content":"A"},`, 20) + `{"role":"user","content":"U"}]`
	Same(t, "rollouts", len(cutAndCompare(t, 20, fileInput(t, "a.json", messages)).Rollouts), 1)
}

func TestLargeLinesKeepTheHashesOfTheFirstRelease(t *testing.T) {
	text := strings.Join(chats(), "\n")
	var want, got []string
	for stretch := range slices.Chunk([]byte(text), 4096) {
		want = append(want, fmt.Sprintf("%x", xxh3.Hash128(stretch).Bytes()))
	}
	inputs := []input.Input{fileInput(t, "a.jsonl", text)}
	listing, err := input.ListSized(t.Context(), inputs, formats.All(), input.Sizes(8192, 8192, 4096).WithSmallestPiece(1024))
	Must(t, err)
	Same(t, "units", len(listing.Units), (len(text)+1023)/1024)
	for i, piece := range LoadListing(t, listing, inputs, formats.All()).Pieces {
		if listing.Units[i].Pieces[0].HasHash() {
			got = append(got, piece.Hash)
		}
	}
	Same(t, "hashes", got, want)
}

// A resumed build and a cluster's job read only some of the units.
func TestWorkersShareACompressedFileInAnyOrder(t *testing.T) {
	inputs := []input.Input{fileInput(t, "a.jsonl.gz", Gzipped(strings.Join(chats(), "\n")))}
	units := listCut(t, 1, inputs...).Units
	Same(t, "units", len(units), chatCount)
	for _, order := range [][]int{{0, 1, 2, 3, 4, 5, 6, 7, 8}, {3, 7, 11, 29}, {29, 5, 4, 4, 20}} {
		loop := input.Loop{Inputs: inputs, Formats: formats.All(), Workers: 3}
		want, got := make([]string, len(order)), make([]string, len(order))
		for i, unit := range order {
			if loop.Units = append(loop.Units, units[unit]); i != 1 {
				want[i] = fmt.Sprint("t", unit)
			}
		}
		Must(t, input.Each(t.Context(), loop, func(ctx context.Context, share input.Share) (err error) {
			if share.Index != 1 { // which is passed over unread
				_, err = share.Read(ctx, func(_ int, r *rollout.Rollout, unreadable error) error {
					got[share.Index] += strings.Clone(r.TaskName)
					return unreadable
				})
			}
			return err
		}))
		Same(t, "tasks", got, want)
	}
}

func TestATableThatStartsLikeUTF16IsCut(t *testing.T) {
	type row struct {
		Noise      string `parquet:"noise"`
		Prompt     string `parquet:"prompt"`
		Completion string `parquet:"completion"`
	}
	var file bytes.Buffer
	rows := slices.Repeat([]row{{strings.Repeat("a\x00", 20_000), "Why?", "Because."}}, 6)
	Must(t, parquet.Write(&file, rows, parquet.MaxRowsPerRowGroup(2), parquet.DataPageStatistics(false)))
	got := cutAndCompare(t, 20, fileInput(t, "a.parquet", file.String()))
	Same(t, "units and rollouts", []int{len(got.Listing.Units), len(got.Rollouts)}, []int{3, 6})
}
