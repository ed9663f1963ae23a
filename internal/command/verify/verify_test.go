package verify

import (
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/dev/corpustest"
	"github.com/rollsift/rollsift/internal/dev/corpustest/built"
	"github.com/rollsift/rollsift/internal/dev/testenv"
	"github.com/rollsift/rollsift/internal/guard/secrets/secretstest"
	"github.com/rollsift/rollsift/internal/output/stored"
	"github.com/rollsift/rollsift/internal/token/bpe/bpetest"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/dataset"
)

func message(role, content string) string {
	return fmt.Sprintf(`{"role":%q,"content":%s}`, role, pyjson.Quote(content))
}

func TestEachCheckCanFail(t *testing.T) {
	config := built.Example(t, built.Tokenizer(bpetest.WriteModel(t)))
	copyOf(t, config).expect(Passed, strings.Join(order, " "), "6 rows")

	row := func(edit func(*dataset.Row)) func(folder) { return func(f folder) { f.editRow(edit) } }
	manifest := func(edit func(*dataset.Manifest)) func(folder) { return func(f folder) { f.editManifest(edit) } }
	replace := func(name, old, with string) func(folder) { return func(f folder) { f.replace(name, old, with) } }
	secret := secretstest.Fakes(1)[0]
	const question = "What is the mean seat occupancy, in percent, of screenings that begin after 20:00?"
	for _, c := range []struct {
		failed, phrase string
		damage         func(folder)
	}{
		{Files, "is missing", func(f folder) { f.remove(shard) }},
		{Files, "has 4 bytes", func(f folder) { f.overwrite(shard, "PAR1") }},
		{Files, "ledger.jsonl has changed", func(f folder) { f.overwrite(dataset.LedgerFile, strings.ToUpper(f.read(dataset.LedgerFile))) }},

		{Schema, "not the ones that the manifest states", func(f folder) {
			f.editRows(func(rows []dataset.Row, s *dataset.Schema) []dataset.Row { s.Diagnostics = true; return rows })
		}},
		{Schema, shard, func(f folder) { f.write(shard, f.read(shard)[:500]) }},

		{"counts ledger", "has 7 rows, and the manifest says 6", func(f folder) {
			f.editRows(func(rows []dataset.Row, _ *dataset.Schema) []dataset.Row { return append(rows, rows[0]) })
		}},
		{Counts, "trained tokens:", manifest(func(m *dataset.Manifest) { m.Counts.TrainableTokens++ })},
		{Counts, "belongs to no config", manifest(func(m *dataset.Manifest) { m.Subsets = nil })},

		{Card, "60 rows", replace(dataset.CardFile, "num_examples: 6", "num_examples: 60")},
		{Card, "also load data/train-copy-of-00001.parquet", func(f folder) { f.overwrite("data/train-copy-of-00001.parquet", f.read(shard)) }},
		{Card, "0 times", replace(dataset.CardFile, "- data/train-*", "- other/train-*")},
		{Card, "0 times", replace(dataset.CardFile, "    data_files:", "    data_dir: other\n    data_files:")},
		{Card, "0 rows", func(f folder) { f.overwrite(dataset.CardFile, "# Mine\n") }},

		{Messages, "message 0: it is not JSON", row(func(r *dataset.Row) { r.Messages[0] = `{"role":` })},
		{Messages, "tool 0: it is not a JSON object", row(func(r *dataset.Row) { r.Tools = []string{"1"} })},
		{Messages, "unknown role", row(func(r *dataset.Row) { r.Messages[0] = message("judge", "") })},
		{Messages, "is marked as trained", row(func(r *dataset.Row) { r.Trained[0] = true })},
		{Messages, "trained has", row(func(r *dataset.Row) { r.Trained = append(r.Trained, false) })},
		{Messages, "n_turns is 99", row(func(r *dataset.Row) { r.Turns = 99 })},

		{Masks, "mask 0 and label 7", row(func(r *dataset.Row) { r.Labels[0] = 7 })},
		{Masks, "mask 1 and label -100", row(func(r *dataset.Row) { r.Labels[slices.Index(r.AssistantMasks, 1)] = -100 })},
		{Masks, "the mask trains", row(func(r *dataset.Row) { r.AssistantMasks[0], r.Labels[0] = 1, r.InputIDs[0] })},
		{Masks, " 1 labels", row(func(r *dataset.Row) { r.Labels = r.Labels[:1] })},
		{Masks, "no message is marked", row(func(r *dataset.Row) { clear(r.Trained) })},
		{"counts masks", "0 of its", row(func(r *dataset.Row) {
			clear(r.AssistantMasks)
			r.Labels, r.TrainableTokens = slices.Repeat([]int32{-100}, len(r.Labels)), 0
		})},

		{Ledger, "not the ones in the shards", row(func(r *dataset.Row) { r.Record++ })},
		{Ledger, "dropped by solved as unsolved: 1", replace(dataset.LedgerFile, `"unsolved"`, `"ungraded"`)},
		{Ledger, "has kept=false, 1 row", replace(dataset.LedgerFile, `"kept":true`, `"kept":false`)},
		{Ledger, "ledger.jsonl:1:", replace(dataset.LedgerFile, "{", "]")},

		{Indices, "is not an index", replace("test_indices.txt", "0,1", "0,1\n")},
		{Indices, "ascending", replace("test_indices.txt", "0,1", "1,0")},
		{"indices fairness", "lists index 2", replace("test_indices.txt", "0,1", "0,2")},
		{"indices fairness", "lacks task 1", replace("test_indices.txt", "0,1", "0")},

		{Secrets, "message 0 holds a secret (" + secret.Kind, row(func(r *dataset.Row) { r.Messages[0] = message("user", "\n"+secret.Text) })},
		{Secrets, "tool 0 holds a secret", row(func(r *dataset.Row) { r.Tools = []string{message("x", secret.Text)} })},
		{"ledger secrets", "a name holds a secret", row(func(r *dataset.Row) { r.TaskName = secret.Text })},
		{Secrets, "README.md holds a secret", func(f folder) { f.overwrite(dataset.CardFile, f.read(dataset.CardFile)+secret.Text) }},

		{Paths, "/srv/runs", manifest(func(m *dataset.Manifest) { m.Inputs[0].Name = "/srv/runs" })},
		{Paths, "README.md names", func(f folder) { f.overwrite(dataset.CardFile, f.read(dataset.CardFile)+"Load `"+f.dir+"`.") }},
		{"ledger paths", "its run or source", row(func(r *dataset.Row) { r.Run = `C:\runs` })},

		{"holdout fairness", "also backs the eval task", row(func(r *dataset.Row) { r.BackingDatasets = []string{"Greenacre/Orchard-Harvest"} })},
		{"ledger holdout fairness overlap", "of the held-out split eval", row(func(r *dataset.Row) {
			r.TaskName, r.Messages[0] = "cinema_occupancy", message("user", question)
		})},
		{Fairness, "which the holdout rule leaves out", func(f folder) {
			f.write("train_indices.txt", "0,1,2,3,4,5,6,7,8,9,10")
			f.editManifest(func(m *dataset.Manifest) { m.Leakage.Splits[0].Listed = 11 })
		}},
		{Overlap, `eval task "cinema_occupancy"`, row(func(r *dataset.Row) { r.Messages[0] = message("user", "Read screenings.csv. "+question) })},
		{Overlap, "README.md quotes", func(f folder) { f.overwrite(dataset.CardFile, f.read(dataset.CardFile)+"For example: "+question) }},
		{Overlap, "manifest.json quotes", manifest(func(m *dataset.Manifest) { m.Checks[0].Summary = question })},
	} {
		t.Run(c.failed, func(t *testing.T) {
			f := copyOf(t, config)
			c.damage(f)
			f.expect(Failed, c.failed, c.phrase)
			if _, text := f.verify(); strings.Contains(text, secret.Value) {
				t.Errorf("the secret is shown in\n%s", text)
			}
		})
	}
}

func TestADownloadedCopyHasNoFault(t *testing.T) {
	f := copyOf(t, built.Example(t, pipeline.Override{Key: "output.subsets", Value: "[2]"}, pipeline.Override{Key: "output.validation", Value: "1"}))
	f.remove(dataset.LedgerFile)
	f.remove(dataset.ReportFile)
	f.overwrite(dataset.CardFile, f.read(dataset.CardFile)+"\nAgents worked in /home/user.\n")
	f.overwrite("data/notes.txt", "mine")
	f.config = nil
	f.expect(Failed, "", "has been edited")
	f.expect(NotRun, "ledger holdout fairness overlap", "--config")
}

func TestUnreadRowsPassNoCheck(t *testing.T) {
	f := copyOf(t, built.Example(t))
	f.remove(shard)
	f.expect(Passed, "card indices", "some shards are missing")
}

func TestChangedCatalogs(t *testing.T) {
	config := built.Files(t, map[string]string{
		"sft.yaml":  "tasks: {train: train.csv, test: test.csv}\nrollouts: [run.jsonl]\nstages: [holdout]",
		"train.csv": "task_name,backing_dataset\na,x/one\n", "test.csv": "task_name,backing_dataset\nb,x/two\n",
		"run.jsonl": corpustest.Lines(corpustest.Rollout{Task: "a", Reward: 1}),
	})
	f, test := copyOf(t, config), config.Tasks[1].Path
	f.expect(NotRun, "masks overlap", "no overlap stage")

	f.must(os.WriteFile(test, []byte("task_name,backing_dataset\nb,x/one\n"), 0o666))
	f.expect(Failed, Holdout, "note: tasks.test has changed since the build")
	f.expect(NotRun, "masks fairness overlap", "")

	f.must(os.Remove(test))
	f.expect(NotRun, "masks holdout fairness overlap", "the catalogs cannot be used")
	if _, err := Run(t.Context(), f.dir, Options{Config: config, Required: true}); err == nil {
		t.Error("a catalog that was asked for may be missing")
	}
}

func TestTheBuildsOwnRulesApply(t *testing.T) {
	secret := secretstest.Fakes(2)[0]
	f := copyOf(t, built.Files(t, map[string]string{
		"sft.yaml": "tasks: {eval: eval.csv, test: test.csv}\nrollouts: [{path: a.jsonl, backing_dataset: x/two}, b.jsonl]\n" +
			"stages: [holdout: {against: [eval], unknown: keep}, secrets: {allow: ['.*" + secret.Value[:4] + ".*'], patterns: ['ours-\\d+']}]",
		"eval.csv": "task_name,backing_dataset\ne,x/one\n", "test.csv": "task_name,backing_dataset\nt,x/two\n",
		"a.jsonl": corpustest.Lines(corpustest.Rollout{Task: "a", Reply: secret.Text}), "b.jsonl": corpustest.Lines(corpustest.Rollout{Task: "b"}),
	}))
	f.expect(Failed, "", "2 rows")
	f.editRow(func(r *dataset.Row) { r.Messages[0] = message("user", "use ours-1234") })
	f.expect(Failed, Secrets, "message 0")
}

func TestALargeShardIsReadOnceInParts(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	random := rand.New(rand.NewPCG(1, 2))
	rollouts := make([]corpustest.Rollout, 200)
	for i := range rollouts {
		var noise strings.Builder
		for range 2500 {
			fmt.Fprintf(&noise, "%x ", random.Uint64())
		}
		rollouts[i] = corpustest.Rollout{Task: fmt.Sprint("t", i), Reply: noise.String()}
	}
	f := copyOf(t, built.Files(t, map[string]string{"sft.yaml": "rollouts: [run.jsonl]\nstages: []", "run.jsonl": corpustest.Lines(rollouts...)}))
	if size := len(f.read(shard)); size < 3*stored.RangeBytes {
		t.Fatalf("a shard of %d bytes is not read in three parts", size)
	}
	f.expect(Failed, "", "200 rows")
	f.editRows(func(rows []dataset.Row, _ *dataset.Schema) []dataset.Row {
		for i := range rows {
			rows[i].Turns++
		}
		return rows
	})
	f.expect(Failed, Messages, "and 195 more")
}

func TestADamagedShardNeverPanics(t *testing.T) {
	f := copyOf(t, built.Example(t, built.Tokenizer(bpetest.WriteModel(t))))
	f.config = nil
	whole, random, caught := f.read(shard), rand.New(rand.NewPCG(3, 4)), 0
	const tries = 300
	for range tries {
		damaged := []byte(whole)
		damaged[random.IntN(len(damaged))] ^= byte(1 + random.IntN(255))
		f.write(shard, string(damaged))
		if report, _ := f.verify(); !report.OK {
			caught++
		}
	}
	// The rest fall on statistics and indices that no row depends on.
	if caught < tries/2 {
		t.Errorf("%d of %d changes were caught", caught, tries)
	}
}

func TestRealRolloutsRaiseNoFalseAlarm(t *testing.T) {
	rollouts := pipeline.Override{Key: "rollouts", Value: pyjson.Quote(testenv.Shared(t, "data", "nemo-gym"))}
	for _, stages := range []string{"[secrets]", "[healthy, secrets, tokenize]"} {
		copyOf(t, built.Files(t, map[string]string{"sft.yaml": "stages: " + stages}, rollouts)).expect(Failed, "", "")
	}
}

func TestModelNamedByItsPathIsNoted(t *testing.T) {
	f := copyOf(t, built.Example(t))
	f.editRow(func(r *dataset.Row) { r.Model = new("/srv/jo/teacher") })
	f.expect(Failed, "", "note: rows name a task, backing dataset or model by a path, such as\n  \"/srv/jo/teacher\"")
}

func TestEachBuildIsComparedWithWhatItRead(t *testing.T) {
	config := built.Files(t, map[string]string{
		"sft.yaml":  "tasks: {train: train.csv, test: test.csv}\nrollouts: [run.jsonl]\nstages: [holdout]",
		"train.csv": "task_name,backing_dataset\na,x/one\n", "test.csv": "task_name,backing_dataset,question\nb,x/two,Why?\n",
		"run.jsonl": corpustest.Lines(corpustest.Rollout{Task: "a", Reward: 1}),
	})
	f := copyOf(t, config)
	list := func(more string) {
		f.must(os.WriteFile(config.Tasks[1].Path, []byte("task_name,backing_dataset,question,"+more+"\n"), 0o666))
	}
	for _, column := range []string{"body", "solution", "A"} {
		list(column + "\nb,x/two,Why?,More")
		f.expect(NotRun, "masks fairness overlap", "tasks.test has changed")
	}

	f.editManifest(func(m *dataset.Manifest) {
		for i := range m.Inputs {
			m.Inputs[i].HashVersion = 0
		}
	})
	list("body\nb,x/two,Why?,More")
	f.expect(NotRun, "masks overlap", "")
	list("body\nb,x/two,How?,More")
	f.expect(NotRun, "masks fairness overlap", "tasks.test has changed")
}
