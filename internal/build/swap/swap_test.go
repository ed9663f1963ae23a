package swap

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rollsift/rollsift/internal/dev/corpustest"
)

const manifest = `{"format_version": 1, "tool": "rollsift", "files": [{"path": "data/old.parquet"}]}`

func find(t *testing.T, dir string) Target {
	t.Helper()
	target, err := Find(dir)
	if err != nil {
		t.Fatal(err)
	}
	return target
}

func TestCommitReplacesTheFolderBehindALink(t *testing.T) {
	root := corpustest.Folder(t, map[string]string{"real/manifest.json": manifest, "real/data/old.parquet": "old", "real/.git/HEAD": "theirs"})
	link := filepath.Join(root, "link")
	if err := os.Symlink("real", link); err != nil {
		t.Skipf("needs symbolic links: %v", err)
	}
	target := find(t, link)
	staged, err := target.Stage()
	if err != nil {
		t.Fatal(err)
	}
	corpustest.Write(t, staged.Path(), newDataset)
	if err := staged.Commit(); err != nil {
		t.Fatal(err)
	}
	files := corpustest.Hashes(t, filepath.Join(root, "real"))
	if destination, _ := os.Readlink(link); destination != "real" || len(files) != 4 || files["data/new.parquet"] == "" || files[".git/HEAD"] == "" {
		t.Errorf("the link leads to %q, which holds %v", destination, files)
	}
}

func TestRecoverMendsACrashBetweenTwoRenames(t *testing.T) {
	root := corpustest.Folder(t, map[string]string{".out.rollsift/previous/manifest.json": manifest})
	target := find(t, filepath.Join(root, "out"))
	if err := target.Recover(); err != nil {
		t.Fatal(err)
	}
	if m, err := target.Check(); m == nil || err != nil {
		t.Errorf("got %v, %v", m, err)
	}
}

func TestRecoverPrefersTheOldOutputToAnEmptyFolder(t *testing.T) {
	root := corpustest.Folder(t, map[string]string{".out.rollsift/previous/notes.txt": "theirs"})
	target := find(t, filepath.Join(root, "out"))
	if err := errors.Join(os.Mkdir(target.Dir, 0o777), target.Recover()); err != nil {
		t.Fatal(err)
	}
	if files := corpustest.Hashes(t, target.Dir); files["notes.txt"] == "" {
		t.Errorf("the folder holds %v", files)
	}
}

func TestFindFollowsALinkToAFolderNotYetMade(t *testing.T) {
	root := find(t, t.TempDir()).Dir
	if err := errors.Join(os.Symlink("scratch/sft", filepath.Join(root, "out")), os.Symlink("loop", filepath.Join(root, "loop"))); err != nil {
		t.Skipf("needs symbolic links: %v", err)
	}
	if got, want := find(t, filepath.Join(root, "out")).Dir, filepath.Join(root, "scratch", "sft"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if _, err := find(t, filepath.Join(root, "loop")).Check(); err == nil {
		t.Error("a loop was accepted")
	}
}

func TestAReadOnlyFolderOfTheUsersDoesNotStopACommit(t *testing.T) {
	target := find(t, corpustest.Folder(t, map[string]string{"out/manifest.json": manifest, "out/kept/notes.txt": "theirs"})+"/out")
	staged, err := target.Stage()
	if err := errors.Join(err, os.Chmod(filepath.Join(target.Dir, "kept"), 0o555)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.Chmod(filepath.Join(target.Dir, "kept"), 0o755) })
	corpustest.Write(t, staged.Path(), newDataset)
	if err := staged.Commit(); err != nil || corpustest.Hashes(t, target.Dir)["kept/notes.txt"] == "" {
		t.Errorf("the user's file is gone, or the commit failed: %v", err)
	}
}

func TestCheckRefusesFoldersThatCannotBeReplaced(t *testing.T) {
	for want, content := range map[string]string{
		"upgrade rollsift":   `{"format_version": 3, "tool": "rollsift"}`,
		"outside its folder": strings.Replace(manifest, "data/", "../", 1),
		"working directory":  manifest,
	} {
		dir := corpustest.Folder(t, map[string]string{"manifest.json": content})
		t.Chdir(dir)
		if _, err := find(t, dir).Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
