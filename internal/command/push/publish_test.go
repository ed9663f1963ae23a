package push_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rollsift/rollsift/internal/command/push"
	"github.com/rollsift/rollsift/internal/output/card"
	"github.com/rollsift/rollsift/internal/storage/hub"
	"github.com/rollsift/rollsift/internal/storage/hub/hubtest"
	"github.com/rollsift/rollsift/pipeline/dataset"
)

const (
	repoID   = "acme/sft"
	repoName = "datasets/" + repoID

	oneShard    = "data/train-00000-of-00001.parquet"
	firstShard  = "data/train-00000-of-00002.parquet"
	secondShard = "data/train-00001-of-00002.parquet"
)

// With parts of 100 bytes, the first shard goes in one piece and the second in twelve.
var twoShards = map[string]string{firstShard: "first", secondShard: strings.Repeat("second ", 170), "test_indices.txt": "1,2", "retry_indices.txt": ""}

// build writes an output folder with the given files. A push does not look inside a shard.
func build(t *testing.T, config string, files map[string]string) string {
	t.Helper()
	m := &dataset.Manifest{FormatVersion: dataset.FormatVersion, Tool: dataset.Tool, Leakage: dataset.Leakage{Checked: true}}
	files = maps.Clone(files)
	files[dataset.LedgerFile] = "a held-out question"
	split := dataset.Split{Name: "train"}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		file := dataset.File{
			Path: name, Bytes: int64(len(files[name])), SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(files[name]))),
			Local: name == dataset.LedgerFile,
		}
		if strings.HasSuffix(name, ".parquet") {
			file.Rows, split.Files = 1, append(split.Files, name)
		}
		m.Files = append(m.Files, file)
	}
	m.Subsets = []dataset.Subset{{Name: config, Default: true, Splits: []dataset.Split{split}}}
	text, err := card.Render(m, card.About{})
	must(t, err)
	manifest, err := m.Encode()
	must(t, err)
	files[dataset.CardFile], files[dataset.ManifestFile], files["notes.txt"] = string(text), string(manifest), "the user's own"

	dir := t.TempDir()
	must(t, os.Mkdir(filepath.Join(dir, "data"), 0o777))
	for name, content := range files {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666))
	}
	return dir
}

type fixture struct {
	*hubtest.Server
	t        *testing.T
	settings hub.Options
	opts     push.Options
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{Server: hubtest.New(t), t: t, opts: push.Options{Repo: repoID}}
	f.ChunkSize = 100
	f.settings = hub.Options{Endpoint: f.URL, CacheDir: t.TempDir(), Token: hub.NewToken(hubtest.Token), Backoff: time.Millisecond}
	return f
}

func (f *fixture) try(ctx context.Context, dir string) (*push.Result, error) {
	target, err := push.NewTarget(f.settings, f.opts)
	if err != nil {
		return nil, err
	}
	return target.Push(ctx, dir)
}

func (f *fixture) push(dir string) *push.Result {
	f.t.Helper()
	result, err := f.try(f.t.Context(), dir)
	must(f.t, err)
	return result
}

// refuse checks that a push fails, says why, and changes nothing.
func (f *fixture) refuse(dir string, words ...string) {
	f.t.Helper()
	before := f.main()
	_, err := f.try(f.t.Context(), dir)
	contains(f.t, fmt.Sprint(err), words...)
	if text := fmt.Sprint(err); strings.Contains(text, hubtest.Token) || strings.Contains(text, hubtest.Signature) {
		f.t.Errorf("the error holds a credential: %v", err)
	}
	equal(f.t, "the repository", f.main(), before)
}

func (f *fixture) main() hubtest.State { return f.State(repoName, "main") }

// holds checks that a revision has the given files, a card and a manifest, and no others.
func (f *fixture) holds(revision string, files ...map[string]string) {
	f.t.Helper()
	got, want := f.State(repoName, revision).Files, map[string]string{}
	for _, some := range files {
		maps.Copy(want, some)
	}
	contains(f.t, got[dataset.CardFile], `DATASET = "acme/sft"`)
	contains(f.t, got[dataset.ManifestFile], `"tool": "rollsift"`)
	for _, name := range []string{dataset.CardFile, dataset.ManifestFile, ".gitattributes"} {
		delete(got, name)
	}
	equal(f.t, "files", got, want)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q lacks %q", text, word)
		}
	}
}

func printed(t *testing.T, result *push.Result) string {
	var text strings.Builder
	must(t, result.Print(&text))
	return text.String()
}

func TestFirstPushAndTheSameAgain(t *testing.T) {
	f, dir := newFixture(t), build(t, "default", twoShards)
	f.opts.Private, f.settings.Anonymous = true, true
	var last hub.Progress
	f.settings.Progress = func(p hub.Progress) { last = p }

	result := f.push(dir)
	f.holds("main", twoShards)
	equal(t, "commits", f.main().Commits, 2)
	equal(t, "private", f.main().Private, true)
	equal(t, "uploads", []int{len(f.Requests("PUT /objects/")), len(f.Requests("PUT /parts/"))}, []int{1, 12})
	equal(t, "progress", last, hub.Progress{Files: 2, TotalFiles: 2, Bytes: 1195, TotalBytes: 1195})
	contains(t, printed(t, result), "add      "+secondShard+" (1,190 bytes)", "tasks: ledger.jsonl", f.main().Commit[:8], "new private dataset")
	for _, r := range f.Requests("") {
		if r.Header.Get("Authorization") != "" && (r.Storage || strings.Contains(r.Path, "complete_multipart")) {
			t.Errorf("%s got the token", r.Path)
		}
	}

	writes := len(f.Requests("POST"))
	contains(t, printed(t, f.push(dir)), "Nothing to push", "Already there: 6 files")
	equal(t, "further writes", len(f.Requests("POST"))-writes, 0)
}

func TestLaterPushRemovesOnlyOurStaleFiles(t *testing.T) {
	f := newFixture(t)
	f.push(build(t, "old", map[string]string{oneShard: "first", "eval_indices.txt": "3", "dev_indices.txt": "4", "test_indices.txt": "1,2"}))
	theirs := map[string]string{"dev_indices.txt": "5", "extra/train.parquet": "extra", "data/test-00000-of-00001.parquet": "test", "ledger.jsonl": "theirs"}
	f.Put(repoName, theirs)
	edited := strings.Replace(f.main().Files["README.md"], "configs:\n", "language: [en]\nconfigs:\n  - {config_name: extra, data_dir: extra}\n", 1)
	f.Put(repoName, map[string]string{"README.md": edited + "\nPlease cite us.\n"})
	commits := f.main().Commits

	result := f.push(build(t, "default", twoShards))
	f.holds("main", twoShards, theirs)
	equal(t, "new commits", f.main().Commits-commits, 1)
	equal(t, "uploads of the first shard's bytes", len(f.Requests("PUT /objects/")), 1)
	text := f.main().Files["README.md"]
	contains(t, text, "config_name: extra", "config_name: default", "language:", "Please cite us.")
	if strings.Contains(text, "config_name: old") {
		t.Error("our stale config is still in the card")
	}
	equal(t, "warnings", len(result.Warnings), 2)
	contains(t, strings.Join(result.Warnings, "\n"), "holds a ledger.jsonl", `1 Parquet file that the repository also holds, such as "data/test-`)
}

func TestOtherPeoplesDataIsNotChanged(t *testing.T) {
	f, dir := newFixture(t), build(t, "full", twoShards)
	f.Put(repoName, map[string]string{
		oneShard:    "theirs",
		"README.md": "---\nconfigs:\n- config_name: default\n  data_files:\n  - {split: train, path: data/train-*}\n---\n",
	})
	f.refuse(dir, `config "default", which rollsift did not write`)

	// A config of the same name is what the user asks to replace.
	result := f.push(build(t, "default", twoShards))
	contains(t, strings.Join(result.Warnings, "\n"), "this push replaces it", oneShard)

	f.Put(repoName, map[string]string{"manifest.json": `{"name": "another tool's"}`})
	f.refuse(dir, "manifest.json that rollsift did not write")
}

func TestFilesOfOthersAreNeitherReplacedNorRemoved(t *testing.T) {
	for file, action := range map[string]string{"test_indices.txt": "replace", firstShard: "replace", "data/train-extra-of-00002.parquet": "remove"} {
		for _, pushedBefore := range []bool{false, true} {
			f, dir := newFixture(t), build(t, "default", twoShards)
			if pushedBefore {
				f.push(dir)
			}
			f.Put(repoName, map[string]string{file: "theirs"})
			f.refuse(dir, fmt.Sprintf("would %s %q", action, file))
		}
	}
}

func TestShardsOfADisplacedConfigGiveWay(t *testing.T) {
	f := newFixture(t)
	f.Put(repoName, map[string]string{
		firstShard: "theirs", "data/train-extra-of-00002.parquet": "would mix in",
		"README.md": "---\nconfigs:\n- {config_name: default, data_files: data/train-*}\n---\n",
	})
	f.push(build(t, "default", twoShards))
	f.holds("main", twoShards)
}

func TestConfigUnderANameThatWeOnceUsedSurvives(t *testing.T) {
	f := newFixture(t)
	f.push(build(t, "default", map[string]string{oneShard: "one"}))
	theirs := map[string]string{"mine/train.parquet": "theirs"}
	f.Put(repoName, theirs)
	f.Put(repoName, map[string]string{"README.md": strings.Replace(f.main().Files["README.md"], "data/train-*-of-00001.parquet", "mine/*", 1)})

	result := f.push(build(t, "full", twoShards))
	f.holds("main", twoShards, theirs)
	contains(t, f.main().Files["README.md"], "mine/*")
	contains(t, strings.Join(result.Warnings, "\n"), `default config stays "default"`, "when loading: full")
}

func TestLedgerStaysBehindWhateverTheManifestSays(t *testing.T) {
	f, dir := newFixture(t), build(t, "default", twoShards)
	path := filepath.Join(dir, dataset.ManifestFile)
	text, err := os.ReadFile(path)
	must(t, err)
	contains(t, string(text), `"local": true`)
	must(t, os.WriteFile(path, []byte(strings.ReplaceAll(string(text), `"local": true`, `"local": false`)), 0o666))
	f.push(dir)
	f.holds("main", twoShards)
}

func TestDownloadTakesOurFilesAndWhatWouldMixIn(t *testing.T) {
	f := newFixture(t)
	f.Put(repoName, map[string]string{"README.md": "Someone's.", "extra/train.parquet": "theirs", "ledger.jsonl": "theirs"})
	_, err := push.Download(t.Context(), f.settings, "hf://"+repoName)
	contains(t, fmt.Sprint(err), "not a dataset that rollsift pushed")

	f.push(build(t, "default", twoShards))
	want := maps.Clone(twoShards)
	want["data/train-stray-of-00002.parquet"] = "would mix in"
	f.Put(repoName, want)
	dir, err := push.Download(t.Context(), f.settings, "hf://"+repoName)
	must(t, err)
	for name, content := range want {
		got, err := os.ReadFile(filepath.Join(dir, name))
		must(t, err)
		equal(t, name, string(got), content)
	}
	equal(t, "requests for another config's file", len(f.Requests("extra/")), 0)
	equal(t, "requests for a ledger that we did not push", len(f.Requests("ledger")), 0)
}

func TestDryRunOnlyReads(t *testing.T) {
	f, dir := newFixture(t), build(t, "default", twoShards)
	f.opts.DryRun = true
	signedIn := f.settings.Token
	f.settings.Token = hub.Token{}
	result := f.push(dir)
	contains(t, printed(t, result)+fmt.Sprint(result.Warnings), "Dry run", "new public dataset", "no Hub token")
	f.settings.Token = signedIn
	equal(t, "writes", len(f.Requests("POST")), 0)

	f.opts.DryRun = false
	f.push(build(t, "default", map[string]string{oneShard: "one", "test_indices.txt": "1,2"}))
	f.opts.DryRun = true
	writes, actions := len(f.Requests("POST")), map[string]push.Action{}
	for _, change := range f.push(dir).Changes {
		actions[change.Path] = change.Action
	}
	equal(t, "actions", actions, map[string]push.Action{
		"README.md": "replace", "manifest.json": "replace", "test_indices.txt": "unchanged", "retry_indices.txt": "add",
		oneShard: "remove", firstShard: "add", secondShard: "add",
	})
	equal(t, "further writes", len(f.Requests("POST"))-writes, 0)
}

func TestBranchesAndPullRequestsLeaveMainAlone(t *testing.T) {
	f, dir := newFixture(t), build(t, "default", twoShards)
	f.opts.Branch = "team/v2"
	f.push(dir)
	f.holds("team/v2", twoShards)

	f.opts.Branch, f.opts.CreatePR = "", true
	f.Inject("/commit/", 1, hubtest.LoseReply)
	equal(t, "pull request", f.push(dir).PullRequest, f.URL+"/"+repoName+"/discussions/1")
	f.holds("refs/pr/1", twoShards)
	equal(t, "a second pull request", f.State(repoName, "refs/pr/2").Commit, "")
	equal(t, "files on main", len(f.main().Files), 1)

	f.opts.Branch = "nope"
	f.refuse(dir, "name a branch")
}

var pushRoutes = []string{"/revision/", "/repos/create", "/tree/", "/validate-yaml", "/preupload/", "/batch", "PUT /objects/", "PUT /parts/", "/complete_multipart", "/verify", "/commit/"}

func TestPassingFaultsEndInOneCommit(t *testing.T) {
	dir := build(t, "default", twoShards)
	for name, fault := range map[string]hubtest.Fault{
		"429": hubtest.RateLimit(0), "500": hubtest.Status(500), "dropped": hubtest.Drop, "reply lost": hubtest.LoseReply,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			for _, route := range pushRoutes {
				f.Inject(route, 2, fault)
			}
			result := f.push(dir)
			f.holds("main", twoShards)
			equal(t, "commit", result.Commit, f.main().Commit)
			equal(t, "commits", f.main().Commits, 2)
		})
	}
}

func TestFailureOrInterruptionAtAnyStepChangesNothing(t *testing.T) {
	old, dir := build(t, "default", map[string]string{oneShard: "old"}), build(t, "default", twoShards)
	for _, route := range slices.Concat([]string{"/resolve/"}, pushRoutes[2:]) {
		t.Run(route, func(t *testing.T) {
			f := newFixture(t)
			f.push(old)
			before := f.main()
			ctx, cancel := context.WithCancel(t.Context())
			f.Inject(route, 1000, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				cancel()
				hubtest.Hang(w, r, next)
			})
			if _, err := f.try(ctx, dir); err == nil {
				t.Fatal("the interrupted push succeeded")
			}
			equal(t, "the repository", f.main(), before)
			f.Heal()
			f.push(dir)
			f.holds("main", twoShards)

			f = newFixture(t)
			f.push(old)
			f.Inject(route, 1000, hubtest.Status(500))
			f.refuse(dir, "500", "tried 6 times")
		})
	}
}

func TestStaleParentIsPlannedAgain(t *testing.T) {
	f, dir := newFixture(t), build(t, "default", twoShards)
	f.Inject("/commit/", 1, hubtest.Before(func() { f.Put(repoName, map[string]string{"README.md": "Written meanwhile.\n"}) }))
	f.push(dir)
	f.holds("main", twoShards)
	contains(t, f.main().Files["README.md"], "Written meanwhile.")
	equal(t, "uploads", len(f.Requests("PUT")), 13)

	f.Inject("/commit/", 1000, hubtest.Before(func() { f.Put(repoName, nil) }))
	_, err := f.try(t.Context(), build(t, "default", map[string]string{oneShard: "new"}))
	contains(t, fmt.Sprint(err), "others keep committing")
	f.holds("main", twoShards)
}

func TestOnlyOurOwnChatTemplateIsReplaced(t *testing.T) {
	const template = "chat_template.jinja"
	withTemplate := func(text string) string {
		return build(t, "default", map[string]string{oneShard: "rows", template: text})
	}
	f := newFixture(t)
	f.Put(repoName, map[string]string{template: "theirs"})
	f.refuse(withTemplate("ours"), template)

	f = newFixture(t)
	f.push(withTemplate("ours"))
	f.push(withTemplate("ours, revised"))
	f.holds("main", map[string]string{oneShard: "rows", template: "ours, revised"})
}

func TestCommitThatCannotBeConfirmedSaysSo(t *testing.T) {
	f, dir := newFixture(t), build(t, "default", twoShards)
	f.Inject("/commit/", 1, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		f.Inject("", 1000, hubtest.Drop)
		hubtest.LoseReply(w, r, next)
	})
	_, err := f.try(t.Context(), dir)
	contains(t, fmt.Sprint(err), "did not confirm that the commit was created", "safe to push again")
	equal(t, "mentions of the attempts", strings.Count(fmt.Sprint(err), "(tried 6 times)"), 1)
	f.Heal()
	contains(t, printed(t, f.push(dir)), "Nothing to push")
}

func TestPrivateDataNeverEntersAPublicRepository(t *testing.T) {
	f, dir := newFixture(t), build(t, "default", twoShards)
	f.opts.Private = true
	f.Inject("/repos/create", 1, hubtest.Before(func() { f.Put(repoName, nil) }))
	_, err := f.try(t.Context(), dir)
	contains(t, fmt.Sprint(err), "exists and is public")
	f.refuse(dir, "exists and is public", "nothing was uploaded")
	equal(t, "uploads", len(f.Requests("/preupload/"))+len(f.Requests("PUT")), 0)

	f.SetPrivate(repoName)
	f.opts.Private = false
	contains(t, printed(t, f.push(dir)), "private dataset")
}

func TestRefusals(t *testing.T) {
	f, dir := newFixture(t), build(t, "default", twoShards)
	f.refuse(t.TempDir(), "not an output folder")
	for name, want := range map[string]string{"sft": "OWNER/NAME", "hf://datasets/a/b/c": "no path inside it", "a/b@" + strings.Repeat("a", 40): "only a branch"} {
		f.opts.Repo = name
		f.refuse(dir, want)
	}
	f.opts.Repo, f.settings.Token = repoID, hub.Token{}
	f.refuse(dir, "no Hub token")
	f.settings.Token, f.settings.Offline = hub.NewToken(hubtest.Token), true
	f.refuse(dir, "HF_HUB_OFFLINE is set")
	f.settings.Offline = false
	f.Inject("/repos/create", 1, hubtest.Status(403))
	f.refuse(dir, "creating the repository", "has the rights")

	f.Put(repoName, map[string]string{".gitignore": "*.parquet"})
	f.refuse(dir, ".gitignore excludes data/")
	f.Put(repoName, map[string]string{".gitignore": ""})
	f.Inject("/preupload/", 1, hubtest.Before(func() {
		if err := os.WriteFile(filepath.Join(dir, firstShard), []byte("rebuilt"), 0o666); err != nil {
			t.Error(err)
		}
	}))
	f.refuse(dir, "changed during the push")
	f.refuse(dir, "has changed since the build")
}
