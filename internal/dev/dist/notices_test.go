package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rollsift/rollsift/internal/dev/testenv"
)

func TestNoticesCoverWhatIsLinked(t *testing.T) {
	root := t.TempDir()
	files := fstest.MapFS{}
	for _, name := range []string{"LICENSE", "a/LICENSE.txt", "a/NOTICE", "a/license.go", "a/used/COPYING", "a/used/deep/x.go", "a/unused/LICENSE", "bare/x.go"} {
		files[name] = &fstest.MapFile{Data: []byte("text of " + name)}
	}
	if err := os.CopyFS(root, files); err != nil {
		t.Fatal(err)
	}
	a, bare := filepath.Join(root, "a"), filepath.Join(root, "bare")
	got, err := notices([]part{{"a v1", a, a}, {"a v1", a, filepath.Join(a, "used", "deep")}})
	const want = `The rollsift command contains the software below, under these terms.

===== a v1: LICENSE.txt =====

text of a/LICENSE.txt

===== a v1: NOTICE =====

text of a/NOTICE

===== a v1: used/COPYING =====

text of a/used/COPYING
`
	if string(got) != want || err != nil {
		t.Errorf("got %v and:\n%s", err, got)
	}
	if _, err := notices([]part{{"bare v2", bare, bare}}); err == nil || !strings.Contains(err.Error(), "bare v2 has no licence") {
		t.Errorf("a module without a licence: got %v", err)
	}
}

func TestArchiveHasTheNoticesOfTheCommand(t *testing.T) {
	t.Chdir(testenv.Root())
	parts, err := linkedParts(runtime.GOOS + "/" + runtime.GOARCH)
	if err != nil {
		t.Fatal(err)
	}
	text, err := notices(parts)
	if err != nil {
		t.Fatal(err)
	}
	_, packed, err := archive(t.TempDir(), "windows", "amd64", text)
	if err != nil {
		t.Fatal(err)
	}
	files, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	if err != nil {
		t.Fatal(err)
	}
	if text, err = fs.ReadFile(files, "THIRD_PARTY_NOTICES"); err != nil {
		t.Fatal(err)
	}
	for phrase, want := range map[string]bool{
		"===== Go and its standard library: LICENSE": true, "===== github.com/tidwall/gjson v": true, "Josh Baker": true, ": NOTICE.txt =====": true,
		"===== github.com/rollsift": false, parts[0].root + "/": false,
	} {
		if strings.Contains(string(text), phrase) != want {
			t.Errorf("the notices should have %q: %v", phrase, want)
		}
	}
}
