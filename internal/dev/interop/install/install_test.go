//go:build interop

// Package install checks that a clone, a release archive and the Python package each give a working rollsift.
package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rollsift/rollsift/internal/dev/corpustest"
	"github.com/rollsift/rollsift/internal/dev/manual"
	"github.com/rollsift/rollsift/internal/dev/testenv"
)

func shell(t *testing.T, dir, commands string, env ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", "-euo", "pipefail", "-c", commands)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	return string(testenv.Output(t, cmd))
}

// clone commits the working tree to a new repository and clones that, so that a file that git ignores is missed here too.
func clone(t *testing.T) string {
	dir := t.TempDir()
	shell(t, dir, `git init -q --bare origin.git
export GIT_DIR=$PWD/origin.git
git -C "$TREE" --work-tree . add --all
git -C "$TREE" --work-tree . -c user.name=test -c user.email=test@example.com commit -q -m test
unset GIT_DIR
git clone -q "file://$PWD/origin.git" clone`, "TREE="+testenv.Root())
	return filepath.Join(dir, "clone")
}

func TestAFreshClone(t *testing.T) {
	source, bin := clone(t), t.TempDir()

	first, _, _ := strings.Cut(manual.Starting(t, "README.md", "go run "), "\n")
	if funnel := shell(t, source, first); !strings.Contains(funnel, "heldout_backing_dataset") {
		t.Errorf("%s printed:\n%s", first, funnel)
	}
	shell(t, source, "go install ./cmd/rollsift", "GOBIN="+bin)
	if changed := shell(t, source, "git status --porcelain"); changed != "" {
		t.Errorf("the README's commands leave files that git does not ignore:\n%s", changed)
	}
	want := corpustest.Hashes(t, filepath.Join(source, "out", "example", "data"))

	// The installed binary must need nothing from the clone.
	if err := os.RemoveAll(source); err != nil {
		t.Fatal(err)
	}
	runsTheMainJob(t, bin, want)
}

// Building every platform takes minutes, so this checks the archive and the wheel that can be run here.
func TestARelease(t *testing.T) {
	dist, bin := t.TempDir(), t.TempDir()
	shell(t, testenv.Root(), `make dist DIST="$OUT" PLATFORMS=`+runtime.GOOS+"/"+runtime.GOARCH, "OUT="+dist)
	shell(t, dist, `sha256sum --check --strict checksums.txt && tar -xzf rollsift_*.tar.gz -C "$BIN" && test -s "$BIN/LICENSE" && test -s "$BIN/THIRD_PARTY_NOTICES" -a -s "$BIN/CHANGELOG.md"`, "BIN="+bin)
	shell(t, dist, `"$BIN/rollsift" run "$CONFIG" --out example`, "BIN="+bin, "CONFIG="+testenv.Root("configs", "example.yaml"))
	want := corpustest.Hashes(t, filepath.Join(dist, "example", "data"))
	runsTheMainJob(t, bin, want)
	pipInstalls(t, dist, want)
}

// runsTheMainJob builds the embedded example in an empty folder, and wants the shards of the example in the source.
func runsTheMainJob(t *testing.T, bin string, want map[string]string) {
	t.Helper()
	dir := t.TempDir()
	shell(t, dir, "rollsift --version; rollsift init --example demo; rollsift run demo/sft.yaml; rollsift verify demo/out/sft",
		"PATH="+bin, "HOME="+dir, "XDG_CACHE_HOME=", "HF_HUB_OFFLINE=1")
	if diff := cmp.Diff(want, corpustest.Hashes(t, filepath.Join(dir, "demo", "out", "sft", "data"))); diff != "" || len(want) == 0 {
		t.Errorf("the shards differ:\n%s", diff)
	}
}

func TestAnotherModuleAddsAStageAndAFormat(t *testing.T) {
	dir := t.TempDir()
	shell(t, dir, `cp "$TREE/pipeline/builtin/example_test.go" "$TREE/go.sum" .
go mod init example.com/mine
go mod edit -require github.com/rollsift/rollsift@v0.0.0 -replace "github.com/rollsift/rollsift=$TREE"
go test -mod=mod -v . | grep -- '--- PASS: Example' >/dev/null`, "TREE="+testenv.Root())
}
