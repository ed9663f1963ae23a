package push_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rollsift/rollsift/internal/dev/testenv"
	"github.com/rollsift/rollsift/pipeline/dataset"
)

// Each folder replaces the one before it, so the repository's manifest is read in both formats too.
func TestReleasedFoldersArePushed(t *testing.T) {
	f := newFixture(t)
	for _, folder := range []string{"v1/out/tokens", "v2/out/curated", "v1/out/example"} {
		dir := testenv.Root("testdata", "released", folder)
		manifest, err := dataset.ReadManifest(dir)
		must(t, err)
		want := map[string]string{}
		for _, file := range manifest.Files {
			if !file.Local && file.Path != dataset.CardFile {
				content, err := os.ReadFile(filepath.Join(dir, file.Path))
				must(t, err)
				want[file.Path] = string(content)
			}
		}
		f.push(dir)
		f.holds("main", want)
	}
}
