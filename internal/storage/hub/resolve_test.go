package hub_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rollsift/rollsift/internal/storage/hub"
	"github.com/rollsift/rollsift/internal/storage/hub/hubtest"
)

const (
	repoName = "datasets/acme/runs"
	repoURL  = "hf://" + repoName
)

var sampleFiles = map[string]string{
	"README.md":             "about",
	"a/1.json":              `{"n":1}`,
	"a/deep/2.json":         `{"n":2}`,
	"a/notes.txt":           "notes",
	"ab/3.json":             `{"n":3}`,
	"b/table.parquet":       strings.Repeat("0123456789", 10_000),
	"odd [1]/a b#?%é+.json": "odd",
	"same/1.json":           `{"n":1}`,
	"same/empty":            "",
}

// A fixture is a Hub with the sample files, and an empty cache.
type fixture struct {
	*hubtest.Server
	t        *testing.T
	commit   string
	opts     hub.Options
	warnings []string
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{Server: hubtest.New(t), t: t}
	f.commit = f.Put(repoName, sampleFiles)
	f.opts = hub.Options{
		Endpoint: f.URL, CacheDir: t.TempDir(), Token: hub.NewToken(hubtest.Token), Backoff: time.Millisecond,
		Warn: func(message string) { f.warnings = append(f.warnings, message) },
	}
	return f
}

// client returns a new client, as a new process would have.
func (f *fixture) client() *hub.Client {
	f.t.Helper()
	client, err := hub.New(f.opts)
	if err != nil {
		f.t.Fatal(err)
	}
	return client
}

// resolve fetches part of the sample repository and checks every file's content.
func (f *fixture) resolve(suffix string) *hub.Snapshot {
	f.t.Helper()
	snapshot, err := f.client().Resolve(f.t.Context(), repoURL+suffix, nil)
	if err != nil {
		f.t.Fatal(err)
	}
	want := f.State(repoName, snapshot.Commit).Files
	for _, file := range snapshot.Files {
		if got, err := os.ReadFile(snapshot.Local(file)); err != nil || string(got) != want[file] {
			f.t.Fatalf("%s holds %.40q (%v), want %.40q", file, got, err, want[file])
		}
	}
	return snapshot
}

func (f *fixture) refuse(suffix string, words ...string) {
	f.t.Helper()
	_, err := f.client().Resolve(f.t.Context(), repoURL+suffix, nil)
	wantError(f.t, err, words...)
}

func wantError(t *testing.T, err error, words ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", words)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("error %q lacks %q", err, word)
		}
	}
	if strings.Contains(err.Error(), hubtest.Token) || strings.Contains(err.Error(), hubtest.Signature) {
		t.Errorf("error %q holds a credential", err)
	}
}

func (f *fixture) wantRequests(containing string, want int) {
	f.t.Helper()
	if got := len(f.Requests(containing)); got != want {
		f.t.Errorf("%d requests with %q, want %d", got, containing, want)
	}
}

func TestResolveSelectsFiles(t *testing.T) {
	f := newFixture(t)
	f.PageSize = 4
	for suffix, want := range map[string][]string{
		"/a/1.json":           {"a/1.json"},
		"/a":                  {"a/1.json", "a/deep/2.json", "a/notes.txt"},
		"/a/deep/":            {"a/deep/2.json"},
		"/a/*.json":           {"a/1.json"},
		"/a*":                 {"a/1.json", "a/deep/2.json", "a/notes.txt", "ab/3.json"},
		"/a/**/*.json":        {"a/1.json", "a/deep/2.json"},
		"/{ab,b}":             {"ab/3.json", "b/table.parquet"},
		"/odd [1]":            {"odd [1]/a b#?%é+.json"},
		"@main/same":          {"same/1.json", "same/empty"},
		"@" + f.commit + "/b": {"b/table.parquet"},
	} {
		if got := f.resolve(suffix); !slices.Equal(got.Files, want) || got.Commit != f.commit {
			t.Errorf("%s: got %q at %s, want %q at %s", suffix, got.Files, got.Commit, want, f.commit)
		}
	}
	f.refuse("/c", `no file matches "c"`, `"README.md", "a/", "ab/"`)
	f.refuse("/[", "valid glob")
	f.refuse("@nope", "name a branch")
	f.refuse("-nope", "check the name")
}

func TestOnlyNeededFilesAreFetchedAndOnlyOnce(t *testing.T) {
	f := newFixture(t)
	var last hub.Progress
	f.opts.Progress = func(p hub.Progress) { last = p }
	for range 2 {
		got, err := f.client().Resolve(t.Context(), repoURL, func(file string) bool { return strings.HasSuffix(file, "1.json") })
		if err != nil || !slices.Equal(got.Files, []string{"a/1.json", "same/1.json"}) {
			t.Fatalf("got %v, %v", got, err)
		}
	}
	f.wantRequests("/resolve/", 1) // The two files have the same content.
	f.wantRequests("/tree/", 1)
	if last.Files != 1 || last.TotalFiles != 1 || last.Bytes != 7 || last.TotalBytes != 7 {
		t.Errorf("last progress is %+v", last)
	}
	_, err := f.client().Resolve(t.Context(), repoURL+"/a", func(string) bool { return false })
	wantError(t, err, "none of the 3 files")
}

func TestNeedIsAskedByPathsWithinTheFolder(t *testing.T) {
	f := newFixture(t)
	for suffix, want := range map[string][]string{
		"/a":           {"1.json", "deep/2.json", "notes.txt"},
		"/a*":          {"1.json", "deep/2.json", "notes.txt", "3.json"},
		"/a/**/*.json": {"1.json", "2.json"},
		"/a/1.json":    nil,
	} {
		var asked []string
		_, err := f.client().Resolve(t.Context(), repoURL+suffix, func(file string) bool {
			asked = append(asked, file)
			return true
		})
		if err != nil || !slices.Equal(asked, want) {
			t.Errorf("%s: asked about %q (%v), want %q", suffix, asked, err, want)
		}
	}
}

func TestFiveThousandFilesTakeOneRequestEach(t *testing.T) {
	f := newFixture(t)
	files := map[string]string{}
	for i := range 5000 {
		files[fmt.Sprintf("many/%d.json", i)] = fmt.Sprint(i)
	}
	f.Put(repoName, files)
	if got := len(f.resolve("/many").Files); got != 5000 {
		t.Errorf("got %d files", got)
	}
	f.wantRequests("", 5000+6+1) // A little over 5,000 entries make six pages; one request finds the commit.
}

func TestOneClientKeepsABranchAtOneCommit(t *testing.T) {
	f := newFixture(t)
	client := f.client()
	for _, path := range []string{"/a", "/b"} {
		if got, err := client.Resolve(t.Context(), repoURL+path, nil); err != nil || got.Commit != f.commit {
			t.Fatalf("got %v, %v", got, err)
		}
		f.Put(repoName, map[string]string{"a/new.json": path})
	}
	if got := f.resolve("/a"); got.Commit == f.commit || len(got.Files) != 4 {
		t.Errorf("a new client got %+v", got)
	}
	f.wantRequests("a/1.json", 1) // The new commit reuses the blob.
}

func TestOfflineIsCompleteOrAnError(t *testing.T) {
	f := newFixture(t)
	f.opts.Offline = true
	f.refuse("/a", "not in the cache", "HF_HUB_OFFLINE")
	f.opts.Offline = false
	snapshot := f.resolve("/a/*.json")
	requests := len(f.Requests(""))

	f.opts.Offline = true
	if err := os.WriteFile(snapshot.Local("a/stray.json"), nil, 0o666); err != nil {
		t.Fatal(err)
	}
	if got := f.resolve("/a/*.json").Files; !slices.Equal(got, []string{"a/1.json"}) {
		t.Errorf("got %q", got)
	}
	f.refuse("/a", "2 of the 3 files", `"a/deep/2.json"`)

	// Without the listing, only a file that is named outright can be trusted.
	if err := os.RemoveAll(filepath.Join(snapshot.Dir, "..", "..", "trees")); err != nil {
		t.Fatal(err)
	}
	f.resolve("/a/1.json")
	f.refuse("/a", "may be incomplete")
	f.refuse("/a/*.json", "may be incomplete")
	f.wantRequests("", requests)
}

func TestDamagedCacheIsMended(t *testing.T) {
	f := newFixture(t)
	snapshot := f.resolve("")
	for file, content := range map[string]string{"a/notes.txt": "NOTES", "b/table.parquet": "cut short"} {
		if err := os.WriteFile(snapshot.Local(file), []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	f.opts.Offline = true
	f.refuse("", "2 of the 10 files", "damaged")
	f.opts.Offline = false
	f.resolve("")
}

func TestUnreachableHubFallsBackToTheCacheWithAWarning(t *testing.T) {
	f := newFixture(t)
	f.resolve("/a")
	f.Inject("", 1000, hubtest.Drop)
	f.resolve("/a")
	if len(f.warnings) != 1 || !strings.Contains(f.warnings[0], "may be out of date") {
		t.Errorf("warnings are %q", f.warnings)
	}
	f.refuse("/b", "connection to", "tried 6 times")
}

func TestInterruptedUpdateLeavesTheEarlierCommitUsable(t *testing.T) {
	f := newFixture(t)
	f.resolve("/a")
	f.Put(repoName, map[string]string{"a/new.json": "new"})
	f.Inject("/resolve/", 1, hubtest.Status(403))
	f.refuse("/a", "403")
	f.opts.Offline = true
	if got := f.resolve("/a").Commit; got != f.commit {
		t.Errorf("offline commit is %s, want %s", got, f.commit)
	}
}

func TestCopiesStandInForLinks(t *testing.T) {
	f := newFixture(t)
	f.opts.NoSymlinks = true
	if info, err := os.Lstat(f.resolve("/a/1.json").Path()); err != nil || !info.Mode().IsRegular() {
		t.Errorf("got %v, %v", info, err)
	}
}

func TestTokenizer(t *testing.T) {
	f := newFixture(t)
	want := []string{"additional_chat_templates/tool_use.jinja", "chat_template.jinja", "tokenizer.json", "tokenizer_config.json"}
	files := map[string]string{"model.bin": "weights", "onnx/tokenizer.json": "other"}
	for _, file := range want {
		files[file] = "content of " + file
	}
	commit := f.Put("models/acme/chat", files)
	tokenizer := func() (*hub.Snapshot, error) { return f.client().Tokenizer(t.Context(), "acme/chat") }

	f.Inject("chat_template.jinja", 1, hubtest.Status(403))
	_, err := tokenizer()
	wantError(t, err, "acme/chat: ", "403")
	f.opts.Offline = true
	_, err = f.client().Tokenizer(t.Context(), "acme/chat@"+commit)
	wantError(t, err, "HF_HUB_OFFLINE")

	for _, f.opts.Offline = range []bool{false, true} {
		if got, err := tokenizer(); err != nil || !slices.Equal(got.Files, want) || got.Commit != commit {
			t.Fatalf("offline=%t: got %+v, %v", f.opts.Offline, got, err)
		}
	}
	f.wantRequests("model.bin", 0)
	if len(f.warnings) > 0 {
		t.Errorf("warnings: %q", f.warnings)
	}

	f.opts.Offline = false
	f.Put("models/acme/old", map[string]string{"tokenizer.model": "sentencepiece"})
	_, err = f.client().Tokenizer(t.Context(), "acme/old")
	wantError(t, err, "no tokenizer.json", "save_pretrained")
}
