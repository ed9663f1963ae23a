package tasks

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestBenchmarksAreReadAsPublished(t *testing.T) {
	for _, c := range []struct {
		file, content string
		want          []string // the name, question and answer of each task
	}{
		{"sums.jsonl", `{"question":"Add 2 to 3.","answer":"5"}` + "\n" + `{"question":"Add 2 to 3.","answer":"5"}`, []string{"sums.jsonl#0", "Add 2 to 3.", "5", "sums.jsonl#1", "Add 2 to 3.", "5"}},
		{"sums.csv", "Question;Answer\nAdd 2 to 3.;5\n", []string{"sums.csv#0", "Add 2 to 3.", "5"}},
		{"sums.csv", "id,question\n0,Add.\n1,Halve.\n", []string{"sums.csv#0", "Add.", "", "sums.csv#1", "Halve.", ""}},
		{"quiz.csv", "sep=;\nPick one.;x;y;B;\n", []string{"quiz.csv#0", "Pick one.", "y"}},
		{"7.json", "{\n" + `"problem": "Halve 8.", "level": "1"` + "\n}", []string{"7.json#0", "Halve 8.", ""}},
		{"quiz.csv", "Which is a noun?,name,run,task,A\n\"Pick one,\nquickly\",x,y,z,C\n", []string{"quiz.csv#0", "Which is a noun?", "name", "quiz.csv#1", "Pick one,\nquickly", "z"}},
	} {
		catalog := must(Read("test", Source{Path: saveFiles(t, c.file, c.content)}))(t)
		var got []string
		for _, task := range catalog.Tasks {
			got = append(got, task.Name, task.Question, task.Answer)
		}
		if !slices.Equal(got, c.want) || !catalog.HasNoDatasets() {
			t.Errorf("%q: got %q, want %q and no datasets", c.content, got, c.want)
		}
	}
}

func TestTheKeysOfAProblemWithoutItsQuestionAreNotTaskNames(t *testing.T) {
	for _, content := range []string{
		`{"problem": null, "level": "1"}`,
		`{"level": "1", "solution": "It is 4."}`,
		`{"level": "1", "answer": "4"}`,
	} {
		c, err := Read("test", Source{Path: saveFiles(t, "7.json", content), BackingDataset: None})
		if err == nil {
			t.Errorf("%s was read as %s", content, summary(c))
		} else if !strings.Contains(err.Error(), "question") {
			t.Errorf("%s: the error does not mention the question: %v", content, err)
		}
	}
}

func TestRowsOfAFolderAreNamedByTheirFiles(t *testing.T) {
	first := saveFiles(t, "algebra/1.json", `{"problem":"Halve 8."}`, "geometry/1.json", `{"problem":"Draw it."}`)
	catalog := must(Read("test", Source{Path: filepath.Dir(filepath.Dir(first))}))(t)
	if a, b := catalog.Tasks[0].Name, catalog.Tasks[1].Name; a != "algebra/1.json#0" || b != "geometry/1.json#0" {
		t.Errorf("the tasks are called %q and %q", a, b)
	}
}

func TestTheSameRowOfAnotherFileIsAnotherTask(t *testing.T) {
	train := must(Read(Train, Source{Path: saveFiles(t, "data.jsonl", `{"question":"Halve 8."}`)}))(t)
	test := must(Read("test", Source{Path: saveFiles(t, "data.jsonl", `{"question":"Draw it."}`)}))(t)
	if got := must(NewHoldout(must(NewSplits(train, test))(t), Rule{}))(t).TrainIndices(); !slices.Equal(got, []int{0}) {
		t.Errorf("the training tasks are %v, want [0]", got)
	}
}

func TestQuestionsInSeveralParts(t *testing.T) {
	for row, want := range map[string][]string{ // the question, and then its choices
		`"Body":"Al has 3 figs.","Question":"How many?"`:                                            {"Al has 3 figs.\nHow many?"},
		`"instruction":"Sort these.","input":"b, a"`:                                                {"Sort these.\nb, a"},
		`"instruction":"Sort b, a.","input":""`:                                                     {"Sort b, a."},
		`"question":{"stem":"Pick.","choices":[{"label":"A","text":"x"},{"label":"B","text":"y"}]}`: {"Pick.", "x", "y"},
		`"question":"Pick.","choices":{"text":["x","y"],"label":["A","B"]}`:                         {"Pick.", "x", "y"},
		`"question":"Pick.","options":{"A":"x","B":"y"}`:                                            {"Pick.", "x", "y"},
		`"question":"Pick.","A":"x","B":7`:                                                          {"Pick.", "x", "7"},
	} {
		task := must(Read("test", Source{Path: saveFiles(t, "a.jsonl", "{"+row+"}\n")}))(t).Tasks[0]
		if got := append([]string{task.Question}, task.Choices...); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", row, got, want)
		}
	}
}
