package manual

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/rollsift/rollsift/internal/dev/corpustest"
	"github.com/rollsift/rollsift/internal/dev/testenv"
	"github.com/rollsift/rollsift/internal/storage/hub/hubtest"
	"github.com/rollsift/rollsift/internal/token/bpe/bpetest"
)

// A project is a folder, empty at first, and a loopback Hub with stand-ins for every repository that the manual names.
type project struct {
	t       *testing.T
	dir     string
	env     []string
	printed string
}

func newProject(t *testing.T, binary string) *project {
	home := t.TempDir()
	p := &project{t: t, dir: t.TempDir()}
	p.env = append(standInHub(t).Env(home), "HOME="+home, "PATH="+filepath.Dir(binary)+string(os.PathListSeparator)+os.Getenv("PATH"))
	return p
}

// addFiles writes the example and every other file that the reference names.
func (p *project) addFiles() {
	t := p.t
	p.shell("setup", "rollsift init --example .")
	for to, from := range map[string]string{"configs": "configs", "testdata": "testdata"} {
		p.must(os.CopyFS(filepath.Join(p.dir, to), os.DirFS(testenv.Root(from))))
	}
	files := map[string]string{
		"captured.json":              read(t, "internal/input/formats/openenv/testdata/captured.json"),
		"tasks.csv":                  "task_name,backing_dataset,difficulty\n",
		"runs/student/results.jsonl": corpustest.Rollout{Task: "trail_longest_climb", Reward: 1}.Line(),
	}
	for i := range 1000 {
		files["tasks.csv"] += fmt.Sprintf("t%d,d%d,%d\n", i, i/4, i%3)
	}
	for _, file := range txtar.Parse([]byte(read(t, "internal/dev/manual/testdata/files.txtar"))).Files {
		files[file.Name] = string(file.Data)
	}
	corpustest.Write(t, p.dir, files)
	p.writeParquet()
}

func (p *project) writeParquet() {
	type facts struct {
		Origin  string `parquet:"origin"`
		Problem string `parquet:"problem"`
	}
	type task struct {
		Slug     string `parquet:"slug"`
		Metadata facts  `parquet:"metadata"`
	}
	type trace struct {
		Messages string `parquet:"messages"`
		Meta     facts  `parquet:"meta"`
		Resolved bool   `parquet:"resolved"`
	}
	const messages = `[{"role": "user", "content": "Name a prime."}, {"role": "assistant", "content": "Seven."}]`
	p.must(parquet.WriteFile(filepath.Join(p.dir, "tasks", "eval.parquet"), []task{{"frost", facts{Origin: "greenacre/orchard-harvest"}}}))
	p.must(parquet.WriteFile(filepath.Join(p.dir, "traces.parquet"), []trace{{messages, facts{Problem: "prime"}, true}}))
}

func standInHub(t *testing.T) *hubtest.Server {
	hub := hubtest.New(t)
	example := testenv.Root("testdata", "example")
	hub.Put("datasets/OWNER/rollouts", filesUnder(t, filepath.Join(example, "runs")))
	const recipe = "datasets/FineEnvs/SmolDataEnvs-harbor-"
	hub.Put(recipe+"train", harborFolder(read(t, "testdata/example/tasks/train.csv")))
	hub.Put(recipe+"eval", harborFolder("name,dataset\norchard_frost_loss,greenacre/orchard-harvest\n"))
	hub.Put(recipe+"test", filesUnder(t, filepath.Join(example, "tasks", "test")))
	for _, model := range []string{"Qwen/Qwen3.5-2B", "HuggingFaceTB/SmolLM2-135M-Instruct"} {
		hub.Put("models/"+model, filesUnder(t, bpetest.WriteModel(t)))
	}
	return hub
}

// harborFolder makes tasks of a table whose first columns are the name and the backing dataset.
func harborFolder(table string) map[string]string {
	files := map[string]string{}
	for _, line := range strings.Split(strings.TrimSpace(table), "\n")[1:] {
		cells := strings.Split(line, ",")
		files["tasks/"+cells[0]+"/task.toml"] = fmt.Sprintf("[metadata]\nkaggle_dataset_name = %q\n", cells[1])
	}
	return files
}

func filesUnder(t *testing.T, dir string) map[string]string {
	files := corpustest.Hashes(t, dir)
	for name := range files {
		content, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			t.Fatal(err)
		}
		files[name] = string(content)
	}
	return files
}

func (p *project) must(err error) {
	if err != nil {
		p.t.Fatal(err)
	}
}

// shell returns the standard output of commands that must all succeed.
func (p *project) shell(place, commands string) string {
	var stderr strings.Builder
	cmd := exec.CommandContext(p.t.Context(), "bash", "-euo", "pipefail", "-c", commands)
	cmd.Dir, cmd.Env, cmd.Stderr = p.dir, p.env, &stderr
	stdout, err := cmd.Output()
	if err != nil {
		p.t.Errorf("%s: %v\n%s\n%s%s", place, err, commands, stdout, &stderr)
	}
	p.printed += string(stdout)
	return string(stdout)
}
