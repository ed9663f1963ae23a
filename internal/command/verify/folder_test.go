package verify

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rollsift/rollsift/internal/dev/corpustest"
	"github.com/rollsift/rollsift/internal/output/shards"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/dataset"
)

const shard = "data/train-00000-of-00001.parquet"

// A folder is a copy of a build. Its changes mend the manifest's hashes, so that only a deeper check can see them.
type folder struct {
	*testing.T
	dir    string
	config *pipeline.Config
}

func copyOf(t *testing.T, config *pipeline.Config) folder {
	f := folder{t, t.TempDir(), config}
	f.must(os.CopyFS(f.dir, os.DirFS(config.Output.Dir)))
	return f
}

func (f folder) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f folder) read(name string) string {
	text, err := os.ReadFile(filepath.Join(f.dir, name))
	f.must(err)
	return string(text)
}

func (f folder) remove(name string) { f.must(os.Remove(filepath.Join(f.dir, name))) }

func (f folder) overwrite(name, text string) {
	corpustest.Write(f, f.dir, map[string]string{name: text})
}

func (f folder) editManifest(edit func(*dataset.Manifest)) {
	m, err := dataset.ReadManifest(f.dir)
	f.must(err)
	edit(m)
	text, err := m.Encode()
	f.must(err)
	f.overwrite(dataset.ManifestFile, string(text))
}

func (f folder) write(name, text string) {
	f.overwrite(name, text)
	now, err := dataset.Describe(filepath.Join(f.dir, name))
	f.must(err)
	f.editManifest(func(m *dataset.Manifest) {
		for i, file := range m.Files {
			if file.Path == name {
				m.Files[i].Bytes, m.Files[i].SHA256 = now.Bytes, now.SHA256
			}
		}
	})
}

func (f folder) replace(name, old, with string) {
	f.Helper()
	text := f.read(name)
	if !strings.Contains(text, old) {
		f.Fatalf("%s has no %q", name, old)
	}
	f.write(name, strings.Replace(text, old, with, 1))
}

func (f folder) editRows(edit func(rows []dataset.Row, schema *dataset.Schema) []dataset.Row) {
	m, err := dataset.ReadManifest(f.dir)
	f.must(err)
	rows := edit(corpustest.Rows(f, f.dir), &m.Schema)
	var file bytes.Buffer
	encoder, writer := shards.NewGroupEncoder(m.Schema), shards.NewWriter(&file, m.Schema)
	for _, row := range rows {
		f.must(encoder.Add(row))
	}
	group, err := encoder.Finish(nil)
	f.must(err)
	f.must(writer.Append(group))
	f.must(writer.Close())
	f.write(shard, file.String())
}

// editRow changes the last row.
func (f folder) editRow(edit func(*dataset.Row)) {
	f.editRows(func(rows []dataset.Row, _ *dataset.Schema) []dataset.Row {
		edit(&rows[len(rows)-1])
		return rows
	})
}

// verify returns the report, and its text.
func (f folder) verify() (*Report, string) {
	f.Helper()
	report, err := Run(f.Context(), f.dir, Options{Config: f.config})
	f.must(err)
	var text strings.Builder
	f.must(report.Print(&text))
	return report, text.String()
}

// expect wants exactly the named checks to end in status, and the text to hold phrase.
func (f folder) expect(status, names, phrase string) {
	f.Helper()
	report, text := f.verify()
	if got := strings.Join(report.Named(status), " "); got != names || !strings.Contains(text, phrase) || report.OK != (len(report.Named(Failed)) == 0) {
		f.Errorf("%s: %q, want %q with %q, in\n%s", status, got, names, phrase, text)
	}
}
