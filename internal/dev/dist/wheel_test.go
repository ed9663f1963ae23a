package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/rollsift/rollsift/internal/base/version"
	"github.com/rollsift/rollsift/internal/dev/testenv"
)

func TestWheels(t *testing.T) {
	const start = "rollsift-" + version.Number
	for platform, want := range map[string]struct{ tags, binary string }{
		"linux/amd64":   {"manylinux2014_x86_64.manylinux_2_17_x86_64.musllinux_1_1_x86_64", "rollsift"},
		"linux/arm64":   {"manylinux2014_aarch64.manylinux_2_17_aarch64.musllinux_1_1_aarch64", "rollsift"},
		"darwin/amd64":  {"macosx_12_0_x86_64", "rollsift"},
		"darwin/arm64":  {"macosx_12_0_arm64", "rollsift"},
		"windows/amd64": {"win_amd64", "rollsift.exe"},
		"windows/arm64": {"win_arm64", "rollsift.exe"},
	} {
		t.Run(platform, func(t *testing.T) {
			made, err := wheel(os.DirFS(testenv.Root()), platform, []byte("abc"), []byte("terms of others"))
			if err != nil || made.name != start+"-py3-none-"+want.tags+".whl" {
				t.Fatalf("got %s, %v", made.name, err)
			}
			files, err := zip.NewReader(bytes.NewReader(made.content), int64(len(made.content)))
			if err != nil {
				t.Fatal(err)
			}
			binary := start + ".data/scripts/" + want.binary
			if info, err := fs.Stat(files, binary); err != nil || info.Mode() != 0o755 {
				t.Errorf("%s: %v, %v", binary, info, err)
			}
			for name, part := range map[string]string{
				"rollsift/__init__.py":                            "__all__",
				"rollsift/py.typed":                               "",
				start + ".dist-info/WHEEL":                        "Tag: py3-none-" + strings.ReplaceAll(want.tags, ".", "\nTag: py3-none-") + "\n",
				start + ".dist-info/METADATA":                     "Name: rollsift\nVersion: " + version.Number + "\n",
				start + ".dist-info/licenses/THIRD_PARTY_NOTICES": "terms of others",
				// This is the published SHA-256 of "abc".
				start + ".dist-info/RECORD": binary + ",sha256=ungWv48Bz-pBQUDeXa4iI7ADYaOWF3qctBD_YfIAFa0,3\n",
			} {
				if text, err := fs.ReadFile(files, name); err != nil || !strings.Contains(string(text), part) {
					t.Errorf("%s lacks %q: %v", name, part, err)
				}
			}
			if text, _ := fs.ReadFile(files, start+".dist-info/METADATA"); !bytes.Contains(text, []byte("\nLicense-File: THIRD_PARTY_NOTICES\n")) {
				t.Error("the metadata does not name the notices")
			}
			if record, _ := fs.ReadFile(files, start+".dist-info/RECORD"); bytes.Count(record, []byte("\n")) != len(files.File) {
				t.Errorf("the wheel has %d files, and its record is:\n%s", len(files.File), record)
			}
		})
	}
}
