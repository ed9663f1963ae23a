package card

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rollsift/rollsift/pipeline/dataset"
)

func render(t *testing.T, rows int64, change func(*dataset.Manifest)) []byte {
	t.Helper()
	m := &dataset.Manifest{Counts: dataset.Counts{Rows: rows}, Subsets: []dataset.Subset{{
		Name: "default", Default: true, Splits: []dataset.Split{{Name: "train", Rows: rows, Files: []string{"data/train-00000-of-00001.parquet"}}},
	}}}
	if change != nil {
		change(m)
	}
	card, err := Render(m, About{License: "mit", Tags: []string{"pandas"}})
	if err != nil {
		t.Fatal(err)
	}
	return card
}

func TestCardNamesItsConfigAndSources(t *testing.T) {
	card := string(render(t, 7, func(m *dataset.Manifest) {
		m.Subsets[0].Name = "full"
		m.Runs = []dataset.RunCount{{Run: "teacher-1", Rollouts: 9, Solved: 8, Kept: 7}}
		m.Inputs = []dataset.Input{{Role: "rollouts", Name: "hf://datasets/o/n", Commit: "abc"}, {Role: "tasks.test", Name: "test.csv"}}
	}))
	for text, want := range map[string]int{
		`load_dataset(DATASET, "full", split="train")`: 2, "| `teacher-1` | 9 | 8 | 7 |": 1, "`hf://datasets/o/n` at commit `abc`": 1, "test.csv": 0,
		"The licence is `mit`.": 1,
	} {
		if got := strings.Count(card, text); got != want {
			t.Errorf("%q stands %d times, want %d:\n%s", text, got, want, card)
		}
	}
}

func TestMergeKeepsWhatOthersWrote(t *testing.T) {
	const theirs = "---\r\nlanguage: [en]\r\ntags: [mine]\r\nconfigs:\r\n- {config_name: raw, data_files: raw/*}\r\n- {config_name: old, data_files: data/*}\r\n" +
		"dataset_info: {splits: [{name: train, num_examples: 99}]}\r\n---\r\nAbove.\r\n"
	first, err := Merge([]byte(theirs), render(t, 7, nil), []string{"old"})
	if err != nil {
		t.Fatal(err)
	}
	second, err := Merge(append(first, "Below.\n"...), render(t, 8, nil), []string{"default"})
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]int{
		"Above.": 1, "Below.": 1, "language: [en]": 1, "- mine": 1, "- pandas": 1, "license: mit": 1, "config_name: raw": 1,
		"8 conversations": 1, "rollsift:begin": 1, "7 conversations": 0, "config_name: old": 0, "99": 0,
	} {
		if got := strings.Count(string(second), text); got != want {
			t.Errorf("%q stands %d times, want %d:\n%s", text, got, want, second)
		}
	}
	counts, err := RowCounts(second)
	if diff := cmp.Diff(map[string]map[string]int64{"default": {"train": 8}}, counts); diff != "" || err != nil {
		t.Error(diff, err)
	}
	if third, _ := Merge(second, render(t, 8, nil), nil); string(third) != string(second) {
		t.Errorf("merging again changed the card:\n%s", cmp.Diff(string(second), string(third)))
	}
}

func TestMergeTurnsLoneValuesIntoLists(t *testing.T) {
	const theirs = "---\ntags: mine\ndataset_info: {config_name: raw, splits: [{name: train, num_examples: 9}]}\n---\n"
	merged, err := Merge([]byte(theirs), render(t, 7, nil), nil)
	if err != nil {
		t.Fatal(err)
	}
	counts, err := RowCounts(merged)
	if diff := cmp.Diff(map[string]map[string]int64{"default": {"train": 7}, "raw": {"train": 9}}, counts); diff != "" || err != nil || !strings.Contains(string(merged), "- mine") {
		t.Error(diff, err)
	}
}

func TestMergeRefusesWhatItWouldLose(t *testing.T) {
	for _, theirs := range []string{"---\na: [\n---\n", "---\n- a\n---\n", begin + "\nMine.\n"} {
		if _, err := Merge([]byte(theirs), render(t, 1, nil), nil); err == nil {
			t.Errorf("%q was merged", theirs)
		}
	}
}

func TestNamesFromFilesStayText(t *testing.T) {
	const hostile = "a/`|<img src=x>\"\n```\n[x](y)\x1b"
	card := string(render(t, 1, func(m *dataset.Manifest) {
		m.Schema.IDs, m.Tokenization = true, &dataset.Tokenization{IDs: true, Tokenizer: hostile, Template: hostile}
		m.Checks = []dataset.Check{{Stage: hostile, Summary: hostile}}
		m.SkippedFiles = map[string]int64{hostile: 1}
		m.Unread = []dataset.RunUnread{{Fields: []dataset.UnreadField{{Path: hostile}}}}
	}))
	for _, live := range []string{"|<img", "\x1b", "\n[x](y)"} {
		if strings.Contains(card, live) {
			t.Errorf("the card holds %q", live)
		}
	}
	if n := strings.Count(card, "```"); n != 4 {
		t.Errorf("%d code fences, want those of two snippets", n)
	}
}

func TestCardSaysWhatWasNotCompared(t *testing.T) {
	const byName, unknown = "Only task names were compared with `test`,", "no known backing dataset were let through"
	card := func(unknown string, against ...string) string {
		return string(render(t, 1, func(m *dataset.Manifest) {
			m.Config = []byte(`{"stages": [{"holdout": {"unknown": "` + unknown + `"}}]}`)
			m.Leakage = dataset.Leakage{Checked: true, Against: against, Splits: []dataset.SplitCount{{Split: "train"}, {Split: "eval"}, {Split: "test"}}}
		}))
	}
	if lax := card("keep", "eval"); !strings.Contains(lax, byName) || !strings.Contains(lax, unknown) {
		t.Errorf("the gaps are not named:\n%s", lax)
	}
	if strict := card("drop", "eval", "test"); strings.Contains(strict, "Only task names") || strings.Contains(strict, unknown) {
		t.Errorf("gaps are named that are none:\n%s", strict)
	}
}

func TestConfigsInEveryForm(t *testing.T) {
	got, err := Configs([]byte(`---
configs:
- {data_files: a.csv}
- {config_name: b, default: true, data_dir: b, data_files: [{split: test, path: [1.csv, 2.csv]}]}
- {config_name: c, data_dir: c}
---
`))
	want := []Config{
		{"default", true, map[string][]string{"train": {"a.csv"}}},
		{"b", true, map[string][]string{"test": {"b/1.csv", "b/2.csv"}}},
		{"c", false, map[string][]string{"train": {"c/**"}}},
	}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
}
