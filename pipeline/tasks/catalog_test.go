package tasks

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

// saveFiles writes pairs of a path and its content into a new folder, and returns the first file's path.
func saveFiles(t *testing.T, pairs ...string) string {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(pairs); i += 2 {
		path := filepath.Join(dir, pairs[i])
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(pairs[i+1]), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, pairs[0])
}

func summary(c *Catalog) string {
	var parts []string
	for _, task := range c.Tasks {
		parts = append(parts, task.Name+"="+strings.Join(task.BackingDatasets, "+"))
	}
	return strings.Join(parts, " ")
}

func TestQuestionIsWhatPythonWouldRead(t *testing.T) {
	for row, want := range map[string]string{
		`{"name":"a","question":"old","question":"new"}`:                                                     "new",
		`{"name":"a","prompt":[{"s":NaN,"role":"system","content":"x"},{"role":"user","content":"why"}]}`:    "why",
		`{"name":"a","prompt":[{"role":"user","content":[{"type":"text","text":"a\nb"},{"type":"image"}]}]}`: "a\nb",
	} {
		if got := must(Read("test", Source{Path: saveFiles(t, "a.jsonl", row)}))(t).Tasks[0].Question; got != want {
			t.Errorf("%s: got %q, want %q", row, got, want)
		}
	}
}

func TestAGroupOfTasksIsNotTakenForOne(t *testing.T) {
	for _, content := range []string{
		`{"train":{"a":{}},"test":{"b":{}}}`, `{"version":1,"instances":{"a":{},"b":{}}}`, `[{"name":"bench","tasks":[{"name":"a"}]}]`,
		`{"tasks":["a"],"test":{"b":{}}}`,
	} {
		if c, err := Read("test", Source{Path: saveFiles(t, "a.json", content), BackingDataset: None}); err == nil {
			t.Errorf("%s was read as %s", content, summary(c))
		}
	}
}

func TestGlobsLeaveNothingOut(t *testing.T) {
	dir := filepath.Dir(saveFiles(t, "run [1]/a.csv", "name\na", "run [1]/b.csv", "name\nb", "run [1]/c/c.csv", "name\nc"))
	for pattern, want := range map[string]string{"*.csv": "a= b=", "**/*.csv": "a= b= c=", "**": "a= b= c="} {
		if got := summary(must(Read("test", Source{Path: filepath.Join(dir, pattern)}))(t)); got != want {
			t.Errorf("%s: got %q, want %q", pattern, got, want)
		}
	}
	if _, err := Read("test", Source{Path: filepath.Join(dir, "*")}); err == nil || !strings.Contains(err.Error(), "matches the folder") {
		t.Errorf("a matched folder: got %v", err)
	}
	if err := os.Symlink("gone", filepath.Join(dir, "d.csv")); err != nil {
		t.Skipf("needs symbolic links: %v", err)
	}
	if _, err := Read("test", Source{Path: filepath.Join(dir, "*.csv")}); err == nil || !strings.Contains(err.Error(), "d.csv") {
		t.Errorf("a broken link: got %v", err)
	}
}

func TestColumnsAreUnderstood(t *testing.T) {
	for _, c := range []struct {
		file, content string
		source        Source
		want          string
	}{
		{"a.csv", "Task Name;Backing-Dataset\n 007\u200b; O/A \n1e3;o/b", Source{}, "007=o/a 1e3=o/b"},
		{"a.jsonl", `{"id":1.0,"dataset":["o/a",null,"O/A"]}` + "\n" + `{"id":12345678901234567890,"dataset":NaN}`, Source{}, "1.0=o/a 12345678901234567890="},
		{"a.tsv", "task\trepo\na\t['o/a', 'o/b']\nb\t['o/a' 'o/b']\nc\to/a; o/b\nd\to/a o/b\ne\t{o/a,o/b}\nf\t[\"o/a\",\"o/b\"]\ng\t[]\nh\tN/A\n", Source{},
			"a=o/a+o/b b=o/a+o/b c=o/a+o/b d=o/a+o/b e=o/a+o/b f=o/a+o/b g= h="},
		{"a.csv", "task_name,id,name,repo,kaggle,dataset\na,1,Title,o/a,o/b,suite\n", Source{}, "a=o/b+o/a"},
		{"a.txt", "Tasks\n\"=\"\"007\"\"\"\n", Source{}, "007="},
		{"a.txt", "# tasks\na\n# flaky\nb\n", Source{}, "a= b="},
		{"a.txt", "# held out\ntask_name\na\n# flaky\nb\n", Source{}, "a= b="},
		{"a.csv", "task_name\n#1\npuzzle #2\n", Source{}, "#1= puzzle #2="},
		{"a.csv", "id,slug\n0,a\n1,b\n", Source{Fields: Fields{Name: "id"}, BackingDataset: None}, "0= 1="},
		{"a.csv", "name,repo\na,O/A/versions/2\nb,o/a/versions/2\nc,o/a@v1.0\nd,o/a/b\ne,me@o.org\n", Source{}, "a=o/a b=o/a c=o/a d=o/a/b e=me@o.org"},
		{"a.csv", "task_id,task_dir,kaggle\n1/2.ipynb,1_2,o/a\n", Source{}, "1_2=o/a"},
		{"a.csv", "task_name,instance_id\nswe::a,a\n", Source{}, "swe::a="},
		{"a.csv", "instance_id,dataset\nscikit-learn__scikit-learn-10297,SWE-bench\n", Source{}, "scikit-learn__scikit-learn-10297=scikit-learn/scikit-learn"},
		{"a.txt", "swe::astropy__astropy-12907\nplain\n", Source{}, "swe::astropy__astropy-12907=astropy/astropy plain="},
		{"a.jsonl", `{"task_id":"a","metadata":{"name":"x","repo":"o/a"}}`, Source{}, "a=o/a"},
		{"a.jsonl", `{"slug":"a","info":"{\"on\":\"o/a\"}"}`, Source{Fields: Fields{Name: "slug", BackingDataset: "info.on"}}, "a=o/a"},
		{"a.jsonl", `{"name":"a","inputs":[{"id":"o/a"},{"id":"o/b"}]}`, Source{Fields: Fields{BackingDataset: "inputs.#.id"}}, "a=o/a+o/b"},
		{"a.jsonl", `{"s":NaN,"name":"a","t":-Infinity,"repo":[NaN,"o/a"],"metadata":"{\"s\": NaN, \"kaggle\": \"o/b\"}"}`, Source{}, "a=o/b+o/a"},
		{"a.jsonl", `{"name":"a","inputs":[{"s":NaN,"id":"o/a"},{"id":"o/b"}]}`, Source{Fields: Fields{BackingDataset: "inputs.#.id"}}, "a=o/a+o/b"},
		{"a.json", `[{"s":NaN,"name":"a"},{"s":[Infinity],"name":"b"}]`, Source{}, "a= b="},
		{"a.json", `{"a":NaN,"b":1,"c":Infinity,"d":1}`, Source{}, "a= b= c= d="},
		{"a.json", `{"mean":NaN,"tasks":["a","b"]}`, Source{}, "a= b="},
		{"a.tsv", "name\trepo\na\t[NaN, \"o/a\"]\n", Source{}, "a=o/a"},
		{"a.jsonl", `{"name":"a","repo":"o/a","repo":"o/b"}`, Source{}, "a=o/b+o/a"},
		{"a.csv", "name,任务\nx,a\n", Source{Fields: Fields{Name: "任务"}, BackingDataset: "Logs"}, "a=logs"},
		{"a.csv", "name,repo\nb2,o/a\nB3,o/a\nb10,o/a\n", Source{Sort: true, BackingDataset: None}, "B3= b10= b2="},
	} {
		c.source.Path = saveFiles(t, c.file, c.content)
		if got, err := Read("test", c.source); err != nil {
			t.Errorf("%q: %v", c.content, err)
		} else if summary(got) != c.want {
			t.Errorf("%q: got %q, want %q", c.content, summary(got), c.want)
		}
	}
}

func TestDoubtfulHeldOutCatalogsAreRefused(t *testing.T) {
	for _, c := range []struct {
		file, content string
		source        Source
		want          string
	}{
		{"a.csv", "", Source{}, "lists no tasks"},
		{"a.csv", "task_name,repo\n", Source{}, "lists no tasks"},
		{"a.csv", "What is it?,x\nName a noun.,text\nAnd now?,y\n", Source{}, "found no header"},
		{"a.csv", "question,answer\n,1\nWhy?,2\n", Source{}, "a.csv:2: the task has neither a name nor a question"},
		{"a.json", "[]", Source{}, "lists no tasks"},
		{"a.csv", "a,o/a\nb,o/b\n", Source{}, "add a header line"},
		{"a.csv", "name,repo\na,o/a\nb,o/b\na,o/c\n", Source{}, `a.csv:4: the task "a" is already listed at`},
		{"a.csv", "name,repo\n,o/a\n", Source{}, "a.csv:2: the task has no name"},
		{"a.csv", "name,repo\n1.23457E+11,o/a\n", Source{}, "a spreadsheet has rounded"},
		{"a.csv", "task_name,task_id,repo\na,b,o/a\n", Source{}, `both "task_name" ("a") and "task_id" ("b")`},
		{"a.csv", "name,Name,repo\na,b,o/a\n", Source{}, "could be the task's name"},
		{"a.jsonl", `{"task_name":"a"}` + "\n" + `{"id":2}`, Source{}, "a.jsonl:2: the task's name is in"},
		{"a.jsonl", `{"slug":"a"}`, Source{}, `found no task name among the columns "slug"`},
		{"a.csv", "name,repo\na,o/a\nb,nan\n", Source{}, `a.csv:3: the task "b" has no backing dataset (1 of 2`},
		{"a.csv", "name,repo\n\x1b[32ma\x1b[0m,o/a\n", Source{}, "would match no rollout"},
		{"a.jsonl", `{"name":"a","repo":"o/a\u0000"}`, Source{}, "control characters or garbled text"},
		{"a.txt", "# tasks\na # slow\n", Source{BackingDataset: None}, "is not a single name"},
		{"a.txt", "task_name\na # slow\n", Source{BackingDataset: None}, "is not a single name"},
		{"a.csv", "id,slug\n0,a\n1,b\n", Source{BackingDataset: None}, "only numbers the rows"},
		{"a.csv", "ID,slug\n1,a\n2,b\n", Source{BackingDataset: "logs"}, "only numbers the rows"},
		{"a.txt", "a\nb\n", Source{}, "backing_dataset: none"},
		{"a.tsv", "name\trepo\na\t['o/a', 'o/", Source{}, "never closed"},
		{"a.tsv", "name\trepo\na\t['o/a', ...]", Source{}, "not a whole list"},
		{"a.jsonl", `{"name":"a","repo":{"id":1}}`, Source{}, "holds the object"},
		{"a.csv", "name,repo\na,o/a\n", Source{Fields: Fields{BackingDataset: "rpeo"}}, `"rpeo", but the catalog has only "name", "repo"`},
		{"a.csv", "name,origin\na,o/a\n", Source{BackingDataset: "origin"}, `"origin" is a column`},
	} {
		c.source.Path = saveFiles(t, c.file, c.content)
		catalog, err := Read("test", c.source)
		if err == nil {
			_, err = NewSplits(catalog)
		}
		if err == nil || !strings.Contains(err.Error(), c.want) || !strings.HasPrefix(err.Error(), `split "test": `) {
			t.Errorf("%q: got %v, want %q", c.content, err, c.want)
		}
	}
	if _, err := Read("test", Source{Path: filepath.Join(t.TempDir(), "gone.csv")}); err == nil || !strings.Contains(err.Error(), "check the path") {
		t.Errorf("a missing file: %v", err)
	}
	if _, err := Read("test", Source{Path: filepath.Dir(saveFiles(t, "1.csv", "name\na", "2.csv", ""))}); err == nil || !strings.Contains(err.Error(), "2.csv is empty") {
		t.Errorf("an empty shard: %v", err)
	}
}

func TestHashGoesByContent(t *testing.T) {
	hash := func(file, content string) string {
		return must(Read("test", Source{Path: saveFiles(t, file, content)}))(t).Hash
	}
	plain := hash("a.csv", "name,repo\na,o/a\n")
	if plain != hash("b.json", `[{"repo":"o/a","task_name":"a"}]`) || plain == hash("a.csv", "name,repo\na,o/b\n") {
		t.Error("the hash must change with the tasks, and only with them")
	}
}

func TestEvidenceColumns(t *testing.T) {
	c := must(Read(Train, Source{Sort: true, Path: saveFiles(t, "a.jsonl",
		`{"name":"b","level":2,"prompt":[{"role":"system","content":"Be brief."},{"role":"user","content":"Why?"}],"answer":0.50,"files":["x, y.csv","z.csv"],"file_hashes":["sha256:AB","cd"]}`+"\n"+
			`{"name":"a","level":1,"file_hashes":{"q.csv":"ef"}}`)}))(t)
	if got, want := fmt.Sprintf("%q", []any{c.Tasks[1].Question, c.Tasks[1].Answer, c.Tasks[1].FileHashes, c.Tasks[0].FileHashes, must(c.Column("Level"))(t)}),
		`["Why?" "0.50" [{"x, y.csv" "ab"} {"z.csv" "cd"}] [{"q.csv" "ef"}] ["1" "2"]]`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestHarborFolder(t *testing.T) {
	const abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad" // the SHA-256 test vector for "abc"
	root := filepath.Dir(saveFiles(t, "README.md", "",
		"tasks/.DS_Store", "",
		"tasks/t2/task.toml", "\ufeff[task]\r\nname='org/other'\r\ndescription='How many?'\r\n[metadata]\r\nkaggle_dataset_name='O/A'\r\ngold_answer=4\r\nlimit=inf\r\n",
		"tasks/t2/instruction.md", "Files:\r\n- my data.csv\r\n- Be brief.\r\n\r\nHow many?\r\n",
		"tasks/t2/environment/Dockerfile", "FROM scratch",
		"tasks/t2/environment/in/my data.csv", "abc",
		"tasks/t2/environment/z.bin", "version https://git-lfs.github.com/spec/v1\noid sha256:1f\nsize 9\n",
		"tasks/t10/task.toml", "[task]\ndescription='A summary'\n[metadata]\nrepo='o/b'",
		"tasks/t10/instruction.md", "Fix it.\n"))
	for _, path := range []string{root, filepath.Join(root, "tasks")} {
		c := must(Read("test", Source{Path: path}))(t)
		got := []any{summary(c), c.Tasks[0].Question, c.Tasks[1].Question, c.Tasks[1].Answer, c.Tasks[1].Files, must(c.FileHashes(1))(t), len(must(NewSplits(c))(t).Find("org/other"))}
		want := []any{"t10=o/b t2=o/a", "Fix it.", "How many?", "4", []string{"my data.csv"}, []FileHash{{"my data.csv", abc}, {"z.bin", "1f"}}, 1}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got  %v\nwant %v", got, want)
		}
	}
	if got := summary(must(Read("test", Source{Path: filepath.Join(root, "tasks", "t2")}))(t)); got != "t2=o/a" {
		t.Errorf("one task's folder: %s", got)
	}
	for want, files := range map[string][]string{
		"b has no task.toml": {"b/instruction.md", ""},
		"task.toml:2: ":      {"b/task.toml", "[metadata]\nrepo='o/"},
		"Git LFS pointer":    {"b/task.toml", "version https://git-lfs.github.com/spec/v1\n"},
	} {
		dir := filepath.Dir(filepath.Dir(saveFiles(t, append(files, "a/task.toml", "")...)))
		if _, err := Read("test", Source{Path: dir}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestHarborTaskBesideTheOthersIsNotOverlooked(t *testing.T) {
	root := filepath.Dir(saveFiles(t, "README.md", "", "tasks/a/task.toml", "", "b/task.toml", ""))
	if _, err := Read("test", Source{Path: root}); err == nil || !strings.Contains(err.Error(), "lies outside") {
		t.Errorf("got %v", err)
	}
}

func TestHarborNeeds(t *testing.T) {
	for file, want := range map[string]bool{
		"tasks/a/task.toml": true, "a/instruction.md": true, "task.toml": true,
		"tasks/a/environment/task.toml": false, "tasks/a/tests/test.sh": false, "README.md": false,
	} {
		if HarborNeeds(file) != want {
			t.Errorf("HarborNeeds(%q) is not %v", file, want)
		}
	}
}

func TestHashV1IsTheFirstReleases(t *testing.T) {
	const released = "4367183b5e721e434513a63e6a102512257f077ba16461bcb6a2649fd795e274" // from a manifest that it wrote
	const rows = `{"task_name":"b","repo":"x/two","body":"Ann has 3.","question":"How many?","solution":"3"}
{"task_name":"c","repo":"x/two","instruction":"Sort it.","input":"3 1","uuid":"k9"}
{"task_name":"d","repo":"/srv/data/sets/two","question":{"stem":"Which?","choices":[{"text":"x"}]}}
{"task_name":"e","repo":"x/two","text":"Write it.","choices":["p","q"]}
{"task_name":"ann__lib.0a1b2c3d.pr_7","dataset":"x/smith"}
`
	for text, same := range map[string]bool{rows: true, strings.Replace(rows, "Sort", "Sum", 1): false, strings.Replace(rows, "/srv", "/mnt", 1): false} {
		c := must(Read("test", Source{Path: saveFiles(t, "test.jsonl", text)}))(t)
		if got := must(c.HashV1())(t); (got == released) != same {
			t.Errorf("%s has the hash %s", text, got)
		}
	}
}
