//go:build interop

package install

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rollsift/rollsift/internal/dev/corpustest"
	"github.com/rollsift/rollsift/internal/dev/manual"
	"github.com/rollsift/rollsift/internal/dev/testenv"
)

// A venv is a new virtual environment outside the checkout. It borrows pip, which takes seconds to install.
type venv struct{ dir, pip string }

func newVenv(t *testing.T) venv {
	v := venv{dir: t.TempDir()}
	testenv.Output(t, testenv.Python(t, "-m", "venv", "--without-pip", v.dir))
	v.pip = testenv.Oracle(t, "uv", "bin", "pip")
	return v
}

// run runs commands in which pip installs into the environment.
func (v venv) run(t *testing.T, dir, commands string, env ...string) string {
	t.Helper()
	return shell(t, dir, `pip() { "$PIP" --disable-pip-version-check --python "$VENV/bin/python" "$@"; }`+"\n"+commands,
		append(env, "PIP="+v.pip, "VENV="+v.dir)...)
}

// runsTheExample wants the command and the package to work with no Go, and the package with nothing on PATH.
func (v venv) runsTheExample(t *testing.T, want map[string]string) {
	t.Helper()
	runsTheMainJob(t, filepath.Join(v.dir, "bin"), want)
	dir := t.TempDir()
	v.run(t, dir, `"$VENV/bin/python" -m rollsift init --example . && "$VENV/bin/python" -c "$CODE"`,
		"CODE="+manual.Starting(t, "docs/reference/python.md", "import rollsift"), "PATH=", "PYTHONPATH=", "HOME="+dir, "XDG_CACHE_HOME=", "HF_HUB_OFFLINE=1")
	if diff := cmp.Diff(want, corpustest.Hashes(t, filepath.Join(dir, "out", "sft", "data"))); diff != "" {
		t.Errorf("the shards differ:\n%s", diff)
	}
}

// describe returns the installed files and what the package says of itself.
func (v venv) describe(t *testing.T) string {
	return v.run(t, v.dir, `bin/python -c "$CODE"`, `CODE=from importlib.metadata import files, metadata
print(*sorted(str(f) for f in files("rollsift") if f.suffix != ".pyc" and f.name != "direct_url.json"), sep="\n")
print(*sorted(item for item in metadata("rollsift").items() if item[0] != "Metadata-Version"), sep="\n")`)
}

// pipInstalls checks the wheel in dist, and then the two ways to install from source against it.
func pipInstalls(t *testing.T, dist string, want map[string]string) {
	released := newVenv(t)
	released.run(t, dist, "pip install --no-index ./*.whl", "PATH=")
	released.runsTheExample(t, want)

	// Only a release hands the binary to others, so only its wheel has the notices, as a file and in the metadata.
	notices := regexp.MustCompile(`.*THIRD_PARTY_NOTICES.*\n`)
	described := released.describe(t)
	if got := notices.FindAllString(described, -1); len(got) != 2 {
		t.Errorf("the released wheel has these notices: %q", got)
	}
	described = notices.ReplaceAllString(described, "")

	source := clone(t)
	for name, command := range map[string]string{
		"a clone":   manual.Starting(t, "docs/reference/python.md", "pip install"),
		"a git URL": `cd "$VENV" && pip install "git+file://$SOURCE"`,
	} {
		t.Run(name, func(t *testing.T) {
			v := newVenv(t)
			v.run(t, source, command, "SOURCE="+source)
			v.runsTheExample(t, want)
			if diff := cmp.Diff(described, v.describe(t)); diff != "" {
				t.Errorf("the released wheel and this one differ:\n%s", diff)
			}
		})
	}
	if changed := shell(t, source, "git status --porcelain"); changed != "" {
		t.Errorf("pip leaves files that git does not ignore:\n%s", changed)
	}
}

func TestBuildingAWheelWithoutGoSaysSo(t *testing.T) {
	cmd := testenv.Python(t, "-m", "hatchling", "build", "--target", "wheel", "--directory", t.TempDir())
	cmd.Dir, cmd.Env = testenv.Root(), append(cmd.Env, "PATH=")
	out, err := cmd.CombinedOutput()
	if err == nil || !strings.Contains(string(out), "Install Go 1.26") || strings.Contains(string(out), "Traceback") {
		t.Errorf("got %v:\n%s", err, out)
	}
}
