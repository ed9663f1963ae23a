package leakage

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func on(dataset, file, question, answer string) Task {
	task := Task{Name: dataset + question, Datasets: []string{dataset}, Question: question, Answer: answer}
	for name := range strings.FieldsSeq(file) {
		name, hash, _ := strings.Cut(name, "=")
		task.Files = append(task.Files, File{name, hash})
	}
	return task
}

func TestAliasSignals(t *testing.T) {
	const (
		flippers = "Which penguin species has the longest flippers?"
		beaks    = "Do penguin beaks or flippers differ more by species?"
		loans    = "How many mortgages were refinanced in Ohio?"
		bulk     = "Bulk updates crash on Postgres arrays whose annotations reference subqueries."
		sidebar  = "The changelist sidebar overflows its viewport in Firefox with Arabic stylesheets."
		project  = "package.json package-lock.json tsconfig.json tox.ini cli.py exceptions.py parser.py"
		empty    = "d41d8cd98f00b204e9800998ecf8427e"
	)
	for _, c := range []struct {
		name           string
		heldOut, train Task
		evidence       string
	}{
		{"equal hashes", on("a/x", "train.csv=ab12", flippers, ""), on("b/y", "part.csv=ab12", loans, ""), "equal hashes for train.csv"},
		{"equal licences", on("a/x", "LICENSE=ab12", flippers, ""), on("b/y", "LICENSE=ab12", loans, ""), ""},
		{"equal empty files", on("a/x", "a.csv="+empty, flippers, ""), on("b/y", "b.csv="+empty, loans, ""), ""},
		{"distinctive file", on("a/x", "in/palmer_lter.csv", flippers, ""), on("b/y", "Palmer_LTER.csv.gz", loans, ""), "both hold palmer_lter.csv"},
		{"generic files", on("a/x", "train.csv test.csv 2019.csv", flippers, ""), on("b/y", "train.csv test.csv 2019.csv", loans, ""), ""},
		{"plain file, same subject", on("a/x", "penguins.csv", flippers, ""), on("b/y", "penguins.csv", beaks, ""), "penguin"},
		{"plain file, other subject", on("a/x", "results.csv games.csv", flippers, ""), on("b/y", "results.csv games.csv", loans, ""), ""},
		{"source files", on("a/x", "url_resolver.py", flippers, ""), on("b/y", "url_resolver.py", loans, ""), ""},
		{"subject alone", on("a/x", "a.csv", flippers, ""), on("b/y", "b.csv", beaks, ""), ""},
		{"subject and a long figure", on("a/x", "data.csv", flippers, "217.18699 mm"), on("b/y", "data.csv", beaks, "217.18699"), "1 answer repeats"},
		{"fork", on("pallets/flask", "", "", ""), on("kim/flask", "", "", ""), "the same name"},
		{"renamed fork", on("psf/requests", "", flippers, ""), on("kim/requests-fork", "", loans, ""), "the same name"},
		{"fork with other changed files", on("django/django", "db/query.py", bulk, ""), on("kim/django", "admin/options.py", sidebar, ""), "the same name"},
		{"fork with other attachments", on("django/django", "", bulk+" See dump.json", ""), on("kim/django", "", sidebar+" See menu.xml", ""), "the same name"},
		{"mirror at a commit", on("sqlfluff/sqlfluff", "", "", ""), on("swesmith/sqlfluff__sqlfluff.50a1c4b6", "", "", ""), "the same name"},
		{"fork with a short name", on("d3/d3", "", "", ""), on("kim/d3", "", "", ""), "fork"},
		{"second fork", on("astropy/astropy", "", "", ""), on("kim/astropy-1", "", "", ""), "fork"},
		{"fork named after its origin", on("tiangolo/fastapi", "", "", ""), on("kim/tiangolo-fastapi", "", "", ""), "fork"},
		{"second download", on("a/x", "palmer_lter.csv", flippers, ""), on("b/y", "palmer_lter(1).csv", loans, ""), "both hold palmer_lter.csv"},
		{"Chinese file", on("a/x", "全国小麦产量统计.csv", "", ""), on("b/y", "全国小麦产量统计.csv", "", ""), "both hold"},
		{"generic Chinese files", on("a/x", "数据.csv 训练集.csv 测试集.csv", "", ""), on("b/y", "数据.csv 训练集.csv 测试集.csv", "", ""), ""},
		{"documentation", on("a/x", "data_dictionary.csv column_descriptions.txt", "", ""), on("b/y", "data_dictionary.csv column_descriptions.txt", "", ""), ""},
		{"files of any project", on("a/x", project, flippers, ""), on("b/y", project, loans, ""), ""},
		{"equal sandboxes", on("a/x", "compose.yaml=ab12 entrypoint.sh=cd34", "", ""), on("b/y", "compose.yaml=ab12 entrypoint.sh=cd34", "", ""), ""},
		{"related repository", on("pallets/flask", "", "", ""), on("kim/flask-login", "", "", ""), ""},
		{"generic repository", on("a/utils", "", "", ""), on("b/utils", "", "", ""), ""},
		{"other year", on("a/peru-census-2007", "", "", ""), on("b/peru-census-2017", "", "", ""), ""},
		{"one owner's splits", on("a/quasar-test", "", "", ""), on("a/quasar-train", "", "", ""), ""},
	} {
		aliases := New(Sides{HeldOut: []Task{c.heldOut}, Train: []Task{c.train}}).Aliases()
		if (len(aliases) == 0) != (c.evidence == "") || (len(aliases) > 0 && !strings.Contains(aliases[0].Evidence, c.evidence)) {
			t.Errorf("%s: got %v, want evidence %q", c.name, aliases, c.evidence)
		}
	}
}

func TestFileOfTheHarnessProvesNothing(t *testing.T) {
	var list []Task
	for i := range 8 {
		list = append(list, on(fmt.Sprintf("o%d/set%d", i, i), "sandbox_manifest.json=ab12", "", ""))
	}
	if aliases := New(Sides{HeldOut: list[:2], Train: list[2:]}).Aliases(); len(aliases) > 0 {
		t.Errorf("got %v", aliases)
	}
}

func TestPromptShowsAnAliasWithoutACatalog(t *testing.T) {
	e := New(Sides{HeldOut: []Task{on("a/x", "palmer_lter.csv", "Which island is coldest?", "")}})
	for prompt, want := range map[string]int{"Files:\n- /in/palmer_lter.csv\nCount the rows.": 1, "Files:\n- /in/train.csv\nCount the rows.": 0} {
		if got := e.Check(Example{Datasets: []string{"b/y"}, Texts: []Text{{Place: Prompt, Content: prompt}}}).Aliases; len(got) != want {
			t.Errorf("%q: got %v", prompt, got)
		}
	}
}

func TestTableThatIsUploadedOftenIsNoHarness(t *testing.T) {
	var list []Task
	for i := range 12 {
		list = append(list, on(fmt.Sprintf("o%d/set%d", i, i), fmt.Sprint("data.csv=ab", max(i, 6)), "", ""))
	}
	if aliases := New(Sides{HeldOut: list[:1], Train: list[1:]}).Aliases(); len(aliases) != 6 {
		t.Errorf("got %v, want the six copies", aliases)
	}
}

func TestHashOfATaskWithSeveralDatasets(t *testing.T) {
	both := Task{Datasets: []string{"b/y", "c/z"}, Files: []File{{"d.csv", "ab12"}}}
	for want, train := range map[int][]Task{2: {both}, 1: {both, on("b/y", "d.csv=ab12", "", "")}} {
		if aliases := New(Sides{HeldOut: []Task{on("a/x", "train.csv=ab12", "", "")}, Train: train}).Aliases(); len(aliases) != want {
			t.Errorf("got %v, want %d", aliases, want)
		}
	}
}

func TestRolloutLeaksWhatAnyOfItsRowsWould(t *testing.T) {
	e := New(Sides{HeldOut: []Task{on("a/x", "palmer_lter.csv", wins, "")}})
	main := Text{Place: Prompt, Content: wins}
	check := func(texts ...Text) Result { return e.Check(Example{Datasets: []string{"b/y"}, Texts: texts}) }
	if got := check(main, Text{Place: ToolOutput, Content: wins}); len(got.Aliases)+len(got.Matches) > 0 {
		t.Errorf("a generic question on other data: got %+v", got)
	}
	if got := check(main, Text{Place: Reply, Content: "Delegating."}, Text{Place: Prompt, Conversation: 1, Content: "Summarize palmer_lter.csv."}); len(got.Aliases) != 1 {
		t.Errorf("a file in a subagent's prompt: got %+v", got)
	}
	if got := check(main, Text{Place: ToolOutput, Conversation: 1, Content: wins}); len(got.Matches) != 1 {
		t.Errorf("a question that a subagent only read: got %+v", got)
	}
}

func namesakeTasks(owner string, n int, question func(int) string) (list []Task) {
	for i := range n {
		list = append(list, on(fmt.Sprint(owner, i, "/movies"), "train.csv", question(i), ""))
	}
	return list
}

// The oracle compares every pair.
func TestNamesakesGiveTheAliasesOfAFullComparison(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	question := func(int) (text string) {
		for range 2 + random.IntN(5) {
			text += fmt.Sprint("w", random.IntN(1+random.IntN(150)), "x ")
		}
		return text
	}
	train := append(namesakeTasks("bo", 150, question), on("movies-inc/movies", "", "", ""))
	all, x := profilesOf(namesakeTasks("al", 150, question), train)
	total := 0
	for _, task := range train {
		p, want := all[task.Datasets[0]], 0
		for _, heldOut := range x.sieve.members {
			if x.compare(heldOut, p).points() >= enough {
				want++
			}
		}
		got, _ := (&Engine{everyAlias: true}).findAliases(x, p)
		if total += want; len(got) != want {
			t.Errorf("%s has %d aliases, want %d", p.dataset, len(got), want)
		}
	}
	if total <= 150 {
		t.Errorf("only %d aliases, so topics decided none", total)
	}
}

func TestNamesakesAreNotAllCompared(t *testing.T) {
	allocations := func(n int) float64 {
		question := func(side string) func(int) string {
			return func(i int) string { return fmt.Sprintf("Who directed %s%dx?", side, i) }
		}
		sides := Sides{HeldOut: namesakeTasks("al", n, question("h")), Train: namesakeTasks("bo", n, question("t"))}
		return testing.AllocsPerRun(1, func() { New(sides) })
	}
	if growth := allocations(1000) / allocations(100); growth > 15 {
		t.Errorf("ten times the datasets take %.0f times the allocations", growth)
	}
}
