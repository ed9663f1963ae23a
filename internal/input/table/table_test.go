package table

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var testKeys = Options{Keys: []string{"task_name", "task", "name"}}

func save(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// readAll returns the rows, one a line, up to the first error.
func readAll(path string, opts Options) (string, error) {
	var rows []string
	for row, err := range Read(path, opts) {
		if err != nil {
			return "", err
		}
		rows = append(rows, string(row.JSON))
	}
	return strings.Join(rows, "\n"), nil
}

const (
	twoRows  = `{"name":"007","repo":"a/b"}` + "\n" + `{"name":"1e3","repo":"é"}`
	twoNames = `{"_key":"007"}` + "\n" + `{"_key":"b"}`
)

var readable = map[string]struct{ content, want string }{
	"plain.csv":        {"name,repo\n007,a/b\n1e3,é\n", twoRows},
	"no-newline.csv":   {"name,repo\n007,a/b\n1e3,é", twoRows},
	"windows.csv":      {"\ufeffname,repo\r\n007,a/b\r\n1e3,é\r\n\x1a", twoRows},
	"old-mac.csv":      {"name,repo\r007,a/b\r1e3,é\r", twoRows},
	"semicolons.csv":   {"name;repo\n007;a/b\n1e3;é\n", twoRows},
	"tabs.csv":         {"name\trepo\n007\ta/b\n1e3\té\n", twoRows},
	"commas.tsv":       {"name,repo\n007,a/b\n1e3,é\n", twoRows},
	"table.txt":        {"name|repo\n007|a/b\n1e3|é\n", twoRows},
	"sep.csv":          {"sep=;\nname;repo\n007;a/b\n1e3;é\n", twoRows},
	"title.csv":        {"Held-out tasks, \"final\n,\nExported:,today\nname,repo\n007,a/b\n1e3,é\n", twoRows},
	"title-is-key.csv": {"Task,\nname,repo\n007,a/b\n1e3,é\n", twoRows},
	"empty-rows.csv":   {"\nname,repo,,\n\n007,a/b,,\n,,,\n  \n1e3,é,,\n\n", twoRows},
	"spaces.csv":       {" name , \"repo\"\n007, a/b\n1e3, \"é\"\n", twoRows},
	"joined.csv":       {"name,repo\n007,a/b\n\ufeffname,repo\n1e3,é\n", twoRows},
	"index.csv":        {",name\n0,a\n", `{"column_1":"0","name":"a"}`},
	"quoted.csv":       {"name,q\na,\"one, \"\"two\"\"\r\nthree\"\n", `{"name":"a","q":"one, \"two\"\nthree"}`},
	"quotation.csv": {"name,q,a\nx,Who sang \"Up\" first?,\"May 2, 1869\"\ny, \"one, \"\"two\"\"\nthree\",say \"hi\"\n",
		`{"name":"x","q":"Who sang \"Up\" first?","a":"May 2, 1869"}` + "\n" + `{"name":"y","q":"one, \"two\"\nthree","a":"say \"hi\""}`},
	"mixed-quotes.csv": {"name,q\na,Who sang “Up\" first?\n", `{"name":"a","q":"Who sang “Up\" first?"}`},
	"bare-quotes.tsv":  {"name\tq\na\t\"Up\" or down?\nb\t5\" disk\n", `{"name":"a","q":"\"Up\" or down?"}` + "\n" + `{"name":"b","q":"5\" disk"}`},
	"names.txt":        {"# held out\n007\r\n\n 'b' ", twoNames},
	"names.json":       {`["007", "b"]`, twoNames},
	"names.jsonl":      {"\"007\"\n\"b\"\n", twoNames},
	"numbers.json":     {`[1.0, 12345678901234567890]`, `{"_key":1.0}` + "\n" + `{"_key":12345678901234567890}`},
	"lines.jsonl":      {"\n" + strings.ReplaceAll(twoRows, "\n", "\r\n\n"), twoRows},
	"lines.json":       {twoRows + "\n", twoRows},
	"array.jsonl":      {"[\n" + strings.ReplaceAll(twoRows, "\n", ",\n") + "\n]", twoRows},
	"wrapped.json":     {`{"name":"suite","tasks":[` + strings.ReplaceAll(twoRows, "\n", ",") + `]}`, twoRows},
	"keyed.json":       {`{"a": {"n":NaN}, "b": { }}`, `{"_key":"a","n":NaN}` + "\n" + `{"_key":"b"}`},
	"keyed-value.json": {`{"a": "x/y"}`, `{"_key":"a","value":"x/y"}`},
	"empty.csv":        {"", ""},
}

func TestReadable(t *testing.T) {
	dir := t.TempDir()
	for name, c := range readable {
		if got, err := readAll(save(t, dir, name, c.content), testKeys); err != nil || got != c.want {
			t.Errorf("%s: got %v\n%s\nwant\n%s", name, err, got, c.want)
		}
	}
}

func TestRefused(t *testing.T) {
	dir := t.TempDir()
	for name, c := range map[string]struct{ content, want string }{
		"short.csv":       {"name,repo,q\na,b,c\nd,e", "short.csv:3: the row has 2 of the header's 3 cells"},
		"long.csv":        {"Our tasks\nname,repo\na,b,c\n", "long.csv:3: the row has 3 cells but the header has 2"},
		"open-quote.csv":  {"name,q\na,\"cut sho", "open-quote.csv:2: a double quote is stray or never closed"},
		"lone-quote.csv":  {"name,q\na,say \"hi\"\nb,lost its start\"\n", "lone-quote.csv:3: a double quote is stray"},
		"cut-later.csv":   {"name,q,a\nx,say \"hi\",\"cut sho", "cut-later.csv:2: a double quote is stray"},
		"split-quote.csv": {"name,q,a\nx,say \"one, two\"\n", "split-quote.csv:2: a double quote is stray"},
		"open-quote.tsv":  {"name\tq\na\t\"cut sho", "open-quote.tsv:2: a double quote is stray or never closed"},
		"swallow.tsv":     {"name\tq\na\t\"Why\nb\tHow\nc\t5\"\n", "swallow.tsv:2: a quoted cell runs over lines"},
		"twice.csv":       {"name,repo,repo\na,b,c\n", `twice.csv:1: two columns are called "repo"`},
		"headless.csv":    {"a,x/y\nb,x/z\n", "found no header"},
		"late.csv":        {"a,x/y\nname,x/z\nc,x/w\n", "late.csv:1: this looks like a row"},
		"late.txt":        {"a\nname\nc\n", "late.txt:1: this looks like a row"},
		"latin1.csv":      {"name\na\ncaf\xe9\n", "latin1.csv:3: the text is not UTF-8"},
		"latin1.jsonl":    {"\"a\"\n\"caf\xe9\"\n", "latin1.jsonl:2: the text is not UTF-8"},
		"zeros.txt":       {"a\nb\x00\x00\x00\x00", "zeros.txt:2: contains NUL bytes"},
		"one-line.txt":    {"a,b,c", `one-line.txt:1: found no header, and "a,b,c" is not a single name`},
		"columns.txt":     {"a x/y\n", "is not a single name"},
		"cut.jsonl":       {"{\"name\":\"a\"}\n{\"name\":\"b", "cut.jsonl:2: the JSON stops"},
		"cut.json":        {`[{"name":"a"},`, "cut.json: the JSON stops"},
		"two-arrays.json": {"[\"a\"]\n[\"b\"]\n", "two-arrays.json:2: not valid JSON"},
		"one-header.csv":  {"name\na;x/y\n", "one-header.csv:2: \"a;x/y\" looks like several cells"},
		"two-headers.txt": {"Task\ntask_name\na\n", "two-headers.txt:1: this looks like a row"},
		"null.json":       {`["a", null]`, "null.json, row 2: a row must be an object or a name"},
		"splits.json":     {`{"train":["a"],"test":["b"]}`, "cannot tell whether the keys"},
		"pandas.json":     {`{"name":{"0":"a","1":"b"}}`, `orient="records"`},
		"book.csv":        {"PK\x03\x04", "workbook"},
		"page.csv":        {"<!DOCTYPE html>", "web page"},
		"cut.parquet":     {"PAR1\x15\x04", "not a readable Parquet file"},
		"lfs.parquet":     {"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"},
	} {
		if _, err := readAll(save(t, dir, name, c.content), testKeys); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestACallerMayGoOnAfterABadLine(t *testing.T) {
	var good, bad []int
	for row, err := range Read(save(t, t.TempDir(), "a.jsonl", "{\"a\n\n{}\n[\n{}"), Options{}) {
		if err != nil {
			bad = append(bad, row.Number)
		} else {
			good = append(good, row.Number)
		}
	}
	if !slices.Equal(good, []int{3, 5}) || !slices.Equal(bad, []int{1, 4}) {
		t.Errorf("good lines %v, bad lines %v", good, bad)
	}
}

func TestShards(t *testing.T) {
	for name, c := range map[string]struct {
		files      []string
		path, want string
	}{
		"natural order": {[]string{"p10.jsonl", "p2.jsonl", "._p2.jsonl", ".cache/p3.jsonl", "README.md", "state.json"}, ".", "p2.jsonl p10.jsonl"},
		"data folder":   {[]string{"data/a.jsonl", "README.md", "state.json"}, ".", "a.jsonl"},
		"data shards":   {[]string{"data/a-0-of-1.jsonl", "ledger.jsonl"}, ".", "a-0-of-1.jsonl"},
		"input data":    {[]string{"data/iris.csv", "tasks.csv"}, ".", "the table could be"},
		"split folders": {[]string{"test/0000.csv", "train/0000.csv"}, ".", "do not belong together"},
		"partitions":    {[]string{"split=test/0.csv", "split=train/0.csv"}, ".", "do not belong together"},
		"one split":     {[]string{"test/0000.csv", "test/0001.csv", "train/0000.csv"}, "test", "0000.csv 0001.csv"},
		"unread shard":  {[]string{"1.csv", "2.csv.xz"}, ".", "2.csv.xz may hold rows"},
		"half fetched":  {[]string{"1.csv", "2.csv.part"}, ".", "2.csv.part may hold rows"},
		"glob":          {[]string{"test-0-of-2.csv", "test-1-of-2.csv", "train-0-of-1.csv"}, "test-*", "test-0-of-2.csv test-1-of-2.csv"},
		"two splits":    {[]string{"test-0-of-1.csv", "train-0-of-1.csv"}, ".", "do not belong together"},
		"two formats":   {[]string{"a.csv", "b.jsonl"}, ".", "do not belong together"},
		"missing shard": {[]string{"test-00000-of-00003.csv", "test-00002-of-00003.csv"}, "*.csv", "only 2 of the 3 shards"},
		"no match":      {[]string{"a.csv"}, "*.tsv", "no file matches"},
		"no table":      {[]string{"README.md"}, ".", "holds no table"},
	} {
		dir := t.TempDir()
		for _, file := range c.files {
			save(t, dir, file, "")
		}
		_ = os.Symlink(dir, filepath.Join(dir, "loop"))
		files, err := Files(filepath.Join(dir, c.path))
		for i := range files {
			files[i] = filepath.Base(files[i])
		}
		if got := strings.Join(files, " "); got != c.want && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
}
