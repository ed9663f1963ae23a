package swap

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rollsift/rollsift/internal/dev/corpustest"
)

var (
	oldDataset = map[string]string{"manifest.json": manifestOf("data/old.parquet"), "data/old.parquet": "old", "README.md": ""}
	newDataset = map[string]string{"manifest.json": manifestOf("data/new.parquet"), "data/new.parquet": "new", "README.md": ""}
	steps      = []string{"carried", "standing in", "emptied", "refitted", "traded back"}
)

func manifestOf(shard string) string {
	const ofNothing = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
	return fmt.Sprintf(`{"format_version": 1, "tool": "rollsift", "files": [{"path": %q}, {"path": "README.md", "editable": true, "sha256": %q}]}`, shard, ofNothing)
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// staged returns the new dataset, ready to replace the old one in a folder that also holds theirs.
func staged(t *testing.T, theirs map[string]string) *Draft {
	t.Helper()
	target := find(t, filepath.Join(t.TempDir(), "out"))
	corpustest.Write(t, target.Dir, oldDataset)
	corpustest.Write(t, target.Dir, theirs)
	d, err := target.Stage()
	must(t, err)
	corpustest.Write(t, d.Path(), newDataset)
	return d
}

// at acts once, when the commit reaches a step.
func (d *Draft) at(step string, act func()) {
	d.reached = func(reached string) {
		if reached == step {
			step = ""
			act()
		}
	}
}

func wantFiles(t *testing.T, d *Draft, parts ...map[string]string) {
	t.Helper()
	got, want := corpustest.Hashes(t, d.Dir), map[string]string{}
	for name := range got {
		text, err := os.ReadFile(filepath.Join(d.Dir, name))
		must(t, err)
		got[name] = string(text)
	}
	for _, part := range parts {
		maps.Copy(want, part)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if left, _ := os.ReadDir(d.Side); len(left) > 0 {
		t.Errorf("left beside the folder: %v", left)
	}
}

// save writes as an editor does, to a new file that then takes the name.
func save(t *testing.T, path, text string) {
	must(t, os.WriteFile(path+"~", []byte(text), 0o666), os.Rename(path+"~", path))
}

func eachStep(t *testing.T, test func(t *testing.T, step string, d *Draft)) {
	for _, step := range steps {
		for _, oneStep := range []bool{true, false} {
			t.Run(fmt.Sprint(step, ", exchange ", oneStep), func(t *testing.T) {
				d := staged(t, map[string]string{"notes/a.txt": "first"})
				if !oneStep {
					d.exchange = func(_, _ string) error { return errors.ErrUnsupported }
				}
				test(t, step, d)
			})
		}
	}
}

var late = map[string]string{"late.txt": "1", "notes/late.txt": "2", "data/late.txt": "3", "new/deep/late.txt": "4"}

func TestFilesSavedAtAnyStepSurvive(t *testing.T) {
	eachStep(t, func(t *testing.T, step string, d *Draft) {
		d.at(step, func() {
			corpustest.Write(t, d.Dir, late)
			save(t, filepath.Join(d.Dir, "notes", "a.txt"), "second")
		})
		must(t, d.Commit())
		wantFiles(t, d, newDataset, late, map[string]string{"notes/a.txt": "second"})
	})
}

func TestACrashAtAnyStepLosesNothing(t *testing.T) {
	eachStep(t, func(t *testing.T, step string, d *Draft) {
		d.at(step, func() {
			corpustest.Write(t, d.Dir, late)
			panic("killed")
		})
		crash(d)
		must(t, d.Recover())
		dataset := newDataset
		if step == "carried" {
			dataset = oldDataset
		}
		wantFiles(t, d, dataset, late, map[string]string{"notes/a.txt": "first"})
	})
}

func crash(d *Draft) {
	defer func() { _ = recover() }()
	_ = d.Commit()
}

func TestAFolderMadeAnewBetweenTwoRenamesIsKept(t *testing.T) {
	d := staged(t, nil)
	d.exchange = func(_, _ string) error { return errors.ErrUnsupported }
	d.at("between renames", func() { corpustest.Write(t, d.Dir, late) })
	if d.Commit() == nil {
		t.Error("the commit claims to have replaced the folder")
	}
	wantFiles(t, d, oldDataset, late)
}

func TestAProgramInsideTheFolderGoesOn(t *testing.T) {
	eachStep(t, func(t *testing.T, step string, d *Draft) {
		inside, err := os.OpenRoot(d.Dir) // Like a working folder, it follows the folder and not its name.
		must(t, err)
		defer inside.Close()
		log, err := inside.Create("notes/log")
		must(t, err)
		t.Chdir(filepath.Join(d.Dir, "notes"))
		write := func(name string) {
			_, err := log.WriteString(name)
			must(t, err, inside.WriteFile(name, nil, 0o666), os.WriteFile(name, nil, 0o666))
		}
		d.at(step, func() { write("during") })
		must(t, d.Commit())
		write("after")
		must(t, log.Close())
		wantFiles(t, d, newDataset, map[string]string{
			"notes/a.txt": "first", "notes/log": "duringafter", "during": "", "after": "", "notes/during": "", "notes/after": "",
		})
	})
}

func TestBothFilesOfOneNameAreKept(t *testing.T) {
	d := staged(t, map[string]string{"README.md.yours": "earlier"})
	var warnings []string
	d.Warn = func(message string) { warnings = append(warnings, message) }
	save(t, filepath.Join(d.Dir, "README.md"), "edited")
	d.reached = func(step string) {
		switch step {
		case "carried":
			corpustest.Write(t, d.Dir, map[string]string{"data/new.parquet": "mine", "both": "one", "kind/file": "inside"})
		case "refitted":
			corpustest.Write(t, d.Dir, map[string]string{"both": "two", "kind": "plain"})
		}
	}
	must(t, d.Commit())
	wantFiles(t, d, newDataset, map[string]string{
		"README.md.yours": "earlier", "README.md.yours-2": "edited", "data/new.parquet.yours": "mine",
		"both": "one", "both.yours": "two", "kind/file": "inside", "kind.yours": "plain",
	})
	if len(warnings) != 4 || !strings.Contains(warnings[0], "renamed to "+d.Dir) {
		t.Errorf("warnings: %q", warnings)
	}
}

func TestARefusedCommitLeavesAllAsItWas(t *testing.T) {
	theirs := map[string]string{"a/notes.txt": "mine", "data/new.parquet": "mine too"}
	d := staged(t, theirs)
	if err := d.Commit(); err == nil || !strings.Contains(err.Error(), "would overwrite") {
		t.Errorf("got %v", err)
	}
	wantFiles(t, d, oldDataset, theirs)
}

func TestWhatItsOwnerRemovesStaysRemoved(t *testing.T) {
	d := staged(t, map[string]string{"notes/a.txt": "first"})
	d.at("carried", func() { must(t, os.RemoveAll(filepath.Join(d.Dir, "notes"))) })
	must(t, d.Commit())
	wantFiles(t, d, newDataset)
}

func TestNoneOfAStreamOfFilesIsLost(t *testing.T) {
	theirs := map[string]string{}
	for i := range 3000 {
		theirs[fmt.Sprintf("notes/%d", i)] = "old"
	}
	d := staged(t, theirs)
	var stop atomic.Bool
	done := make(chan error)
	go func() {
		var err error
		for i := 0; err == nil && !stop.Load(); i++ {
			name := fmt.Sprint([]string{"new", "notes/new"}[i%2], i)
			if err = os.WriteFile(filepath.Join(d.Dir, name), []byte(name), 0o666); err == nil {
				theirs[name] = name
			} else if errors.Is(err, fs.ErrNotExist) { // The writer was told, so nothing is lost.
				err = nil
			}
		}
		done <- err
	}()
	err := d.Commit()
	stop.Store(true)
	must(t, err, <-done)
	wantFiles(t, d, newDataset, theirs)
}
