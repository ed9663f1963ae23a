//go:build interop

package hub_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rollsift/rollsift/internal/dev/testenv"
	"github.com/rollsift/rollsift/internal/storage/hub/hubtest"
	"github.com/rollsift/rollsift/pipeline/dataset"
)

// A user has the command, a working folder, and a Hub with the example corpus in a private repository.
type user struct {
	*hubtest.Server
	t           *testing.T
	binary, dir string
	commit      string
}

func newUser(t *testing.T, binary string) *user {
	u := &user{Server: start(t), t: t, binary: binary, dir: t.TempDir()}
	root := testenv.Root("testdata", "example")
	var names []string
	must(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	files := map[string]string{"teacher-1/video.bin": "not needed"}
	for name, content := range readFiles(t, root, names...) {
		files[strings.TrimPrefix(name, "runs/")] = content
	}
	u.commit = u.Put("datasets/acme/rollouts", files)
	u.SetPrivate("datasets/acme/rollouts")
	return u
}

func (u *user) command(args ...string) *exec.Cmd {
	// A command that runs away must not take the machine's memory with it.
	ctx, cancel := context.WithTimeout(u.t.Context(), time.Minute)
	u.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, u.binary, args...)
	cmd.Dir, cmd.Env = u.dir, append(os.Environ(), "XDG_CACHE_HOME="+u.dir)
	return cmd
}

// run checks a command's exit code and that it says the given things, and returns its standard output.
func (u *user) run(code int, line string, says ...string) []byte {
	u.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := u.command(strings.Fields(line)...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	said := stdout.String() + stderr.String()
	if cmd.ProcessState.ExitCode() != code {
		u.t.Fatalf("rollsift %s: %v, want exit code %d\n%s", line, err, code, said)
	}
	for _, words := range says {
		if !strings.Contains(said, words) {
			u.t.Errorf("rollsift %s did not say %q:\n%s", line, words, said)
		}
	}
	if strings.Contains(said, hubtest.Token) {
		u.t.Errorf("rollsift %s printed the token", line)
	}
	return stdout.Bytes()
}

func (u *user) out() string { return filepath.Join(u.dir, "out", "sft") }

// build makes the example dataset from the Hub, with one row in each shard.
func (u *user) build(flags string) {
	u.t.Helper()
	const config = `
tasks:
  train: hf://datasets/acme/rollouts/tasks/train.csv
  eval: hf://datasets/acme/rollouts/tasks/eval.jsonl
  test: hf://datasets/acme/rollouts/tasks/test
rollouts:
  - hf://datasets/acme/rollouts/teacher-*
  - hf://datasets/acme/rollouts/gym.jsonl
output: {shard_mb: 0.001}
`
	must(u.t, os.WriteFile(filepath.Join(u.dir, "sft.yaml"), []byte(config), 0o666))
	u.run(0, "run sft.yaml "+flags)
}

type loadedSplit struct{ Columns, Tasks []string }

// keptTasks are those that testdata/example/README.md marks as kept.
var keptTasks = []string{"bakery_top_item", "bakery_weekend_share", "bikes_busiest_hour", "bikes_median_minutes", "library_top_branch", "rain_wettest_station"}

func sorted(names []string) []string { return slices.Sorted(slices.Values(names)) }

func TestCommands(t *testing.T) {
	binary := testenv.Binary(t)
	for name, test := range map[string]func(*testing.T, *user){
		"Python loads every config": pythonLoadsEveryConfig,
		"switch from TRL's script":  switchFromTRL,
		"killed in mid-push":        killedInMidPush,
		"built again offline":       builtAgainOffline,
		"tokenizer by name":         tokenizerByName,
		"refusals":                  refusals,
	} {
		t.Run(name, func(t *testing.T) { test(t, newUser(t, binary)) })
	}
}

func pythonLoadsEveryConfig(t *testing.T, u *user) {
	python[any](t, "push_rows", repoID, "extra")
	u.Put(repoName, map[string]string{"README.md": u.State(repoName, "main").Files["README.md"] + "\nPlease cite us.\n"})
	u.build("--set output.subsets=[3]")
	u.run(0, "push out/sft acme/data")
	u.build("--set output.subsets=[2,4]")
	var result struct{ Commit string }
	must(t, json.Unmarshal(u.run(0, "push out/sft acme/data --private --json"), &result))
	state := u.State(repoName, "main")
	equal(t, "commit", result.Commit, state.Commit)
	if !strings.Contains(state.Files["README.md"], "Please cite us.") {
		t.Error("the user's text is gone from the card")
	}

	manifest, err := dataset.ReadManifest(u.out())
	must(t, err)
	want := digests(readFiles(t, u.out(), dataset.ManifestFile))
	for _, file := range manifest.Files {
		if file.Path != dataset.LedgerFile && file.Path != dataset.ReportFile && file.Path != dataset.CardFile {
			want[file.Path] = file.SHA256
		}
	}
	got := python[map[string]string](t, "snapshot", repoID)
	maps.DeleteFunc(got, func(name, _ string) bool {
		return name == dataset.CardFile || name == ".gitattributes" || strings.HasPrefix(name, "extra/")
	})
	equal(t, "downloaded files", got, want)

	loaded, rows := python[map[string]loadedSplit](t, "load", repoID), map[string]int{}
	for name, split := range loaded {
		rows[name] = len(split.Tasks)
	}
	equal(t, "rows", rows, map[string]int{"2/train": 2, "4/train": 4, "full/train": 6, "None/train": 6, "extra/train": 3})
	equal(t, "tasks", sorted(loaded["None/train"].Tasks), keptTasks)
}

func switchFromTRL(t *testing.T, u *user) {
	python[any](t, "push_rows", repoID, "default")
	u.run(0, "run --rollouts acme/rollouts --runs teacher-1,teacher-2 --max-rows 4 --push-to acme/data --private",
		"Leakage was not checked", "Pushed commit", "private dataset")
	for _, unneeded := range []string{"gym.jsonl", "video.bin", "train.csv"} {
		equal(t, "requests for "+unneeded, len(u.Requests(unneeded)), 0)
	}
	train := python[map[string]loadedSplit](t, "load", repoID)["default/train"]
	equal(t, "rows", len(train.Tasks), 4)
	for _, column := range []string{"messages", "tools", "task_name", "n_turns"} {
		if !slices.Contains(train.Columns, column) {
			t.Errorf("no column %s in %q", column, train.Columns)
		}
	}
	for name, content := range u.State(repoName, "main").Files {
		if strings.Contains(content, hubtest.Token) || strings.Contains(content, os.Getenv("HF_HOME")) || strings.Contains(content, u.dir) {
			t.Errorf("%s holds the token or a local path", name)
		}
	}
}

func killedInMidPush(t *testing.T, u *user) {
	u.build("--max-rows 1 --set output.json_as=string --push-to acme/data")
	before := u.State(repoName, "main")
	u.build("")
	for _, route := range []string{"PUT /parts/", "/verify", "/commit/"} {
		reached := make(chan struct{})
		u.Inject(route, 1, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			close(reached)
			hubtest.Hang(w, r, next)
		})
		cmd := u.command("push", "out/sft", repoID)
		must(t, cmd.Start())
		ended := make(chan error, 1)
		go func() { ended <- cmd.Wait() }()
		select {
		case <-reached:
			must(t, cmd.Process.Kill())
			if <-ended == nil {
				t.Fatal("the push outlived its kill")
			}
		case err := <-ended:
			t.Fatalf("the push ended before %s: %v", route, err)
		}
		equal(t, "the repository after a kill at "+route, u.State(repoName, "main"), before)
	}
	uploads := len(u.Requests("PUT"))
	u.run(0, "push out/sft acme/data", "Pushed commit")
	equal(t, "uploads of the last push", len(u.Requests("PUT"))-uploads, 0)
	after := u.State(repoName, "main")
	equal(t, "new commits", after.Commits-before.Commits, 1)

	manifest, err := dataset.ReadManifest(u.out())
	must(t, err)
	shards := map[string]string{}
	for _, shard := range manifest.Shards() {
		shards[shard.Path] = shard.SHA256
	}
	maps.DeleteFunc(after.Files, func(name, _ string) bool { return !strings.HasPrefix(name, "data/") })
	equal(t, "shards", digests(after.Files), shards)
}

func builtAgainOffline(t *testing.T, u *user) {
	u.build("--dry-run")
	requests := len(u.Requests(""))
	t.Setenv("HF_HUB_OFFLINE", "1")
	u.build("")
	manifest, err := dataset.ReadManifest(u.out())
	must(t, err)
	equal(t, "rows", manifest.Counts.Rows, int64(len(keptTasks)))
	commits := map[string][]string{}
	for _, input := range manifest.Inputs {
		commits[input.Role] = slices.Compact(append(commits[input.Role], input.Commit))
	}
	equal(t, "pinned commits", commits, map[string][]string{
		"rollouts": {u.commit}, "tasks.train": {u.commit}, "tasks.eval": {u.commit}, "tasks.test": {u.commit},
	})

	heldOut, err := filepath.Glob(filepath.Join(os.Getenv("HF_HUB_CACHE"), "*/snapshots/*/tasks/test/tasks/*/task.toml"))
	must(t, err)
	equal(t, "held-out tasks in the cache", len(heldOut), 2)
	blob, err := filepath.EvalSymlinks(heldOut[0])
	must(t, err)
	must(t, os.Remove(blob))
	must(t, os.RemoveAll(filepath.Dir(heldOut[0])))
	u.run(1, "run sft.yaml", "missing from the cache")
	equal(t, "requests while offline", len(u.Requests(""))-requests, 0)
}

func tokenizerByName(t *testing.T, u *user) {
	files := readFiles(t, testenv.Tokenizer(t, "qwen3"), "tokenizer.json", "tokenizer_config.json")
	commit := u.Put("models/acme/chat", files)
	u.build("--set tokenize.tokenizer=acme/chat")

	manifest, err := dataset.ReadManifest(u.out())
	must(t, err)
	equal(t, "tokenizer", manifest.Tokenization.TokenizerSHA256, digests(files)["tokenizer.json"])
	if !manifest.Schema.IDs || !slices.ContainsFunc(manifest.Inputs, func(in dataset.Input) bool { return in.Commit == commit }) {
		t.Errorf("no ids, or the model's commit is not among %+v", manifest.Inputs)
	}
}

func refusals(t *testing.T, u *user) {
	u.Put(repoName, nil)
	before := u.State(repoName, "main")
	u.run(2, "run --rollouts acme/rollouts --private", "--private needs --push-to")
	u.run(2, "run --rollouts acme/rollouts --push-to data", "OWNER/NAME")
	u.run(1, "run --rollouts acme/rollouts --push-to acme/data --private", "exists and is public")
	equal(t, "downloads before the refusals", len(u.Requests("/resolve/")), 0)

	u.build("--dry-run --push-to acme/data")
	u.build("")
	u.run(0, "push out/sft acme/data --dry-run", "add      data/train-00000-of-00006.parquet", "Dry run")
	must(t, os.WriteFile(filepath.Join(u.out(), "data", "train-00000-of-00006.parquet"), []byte("damaged"), 0o666))
	u.run(3, "push out/sft acme/data", "train-00000-of-00006.parquet")
	equal(t, "the repository", u.State(repoName, "main"), before)
}
