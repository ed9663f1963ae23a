package unpack

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
)

const content = "a line of text\n"

func file(name string) tar.Header { return tar.Header{Name: name, Size: int64(len(content))} }

// tarOf leaves an archive unfinished at a member that claims more than it is given.
func tarOf(headers ...tar.Header) []byte {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for _, header := range headers {
		_ = w.WriteHeader(&header)
		_, _ = w.Write([]byte(content))
	}
	w.Close()
	return packed.Bytes()
}

func zipOf(header zip.FileHeader, text []byte) []byte {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	create := w.CreateHeader
	if header.UncompressedSize64 > 0 {
		create = w.CreateRaw
	}
	member, _ := create(&header)
	_, _ = member.Write(text)
	w.Close()
	return packed.Bytes()
}

func gzipOf(data []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(data)
	w.Close()
	return packed.Bytes()
}

func save(tb testing.TB, name string, data []byte) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), name)
	if err := os.WriteFile(path, data, 0o666); err != nil {
		tb.Fatal(err)
	}
	return path
}

func TestEveryKindGivesItsMembers(t *testing.T) {
	plain := tarOf(tar.Header{Typeflag: tar.TypeXGlobalHeader}, tar.Header{Name: "./", Typeflag: tar.TypeDir}, file("./run/a.txt"))
	zipped := zipOf(zip.FileHeader{Name: `run\a.txt`, Method: zip.Deflate}, []byte(content))
	encoder, _ := zstd.NewWriter(nil)
	for name, data := range map[string][]byte{
		"x.tar": plain, "x.tar.gz": gzipOf(plain), "x.TGZ": gzipOf(plain), "x.tar.zst": encoder.EncodeAll(plain, nil), "x.zip": zipped,
		"x.zip/y.zip": zipOf(zip.FileHeader{Name: "y.zip"}, zipped),
	} {
		outer, inner, _ := strings.Cut(name, "/")
		f, wanted := &Folder{Dir: t.TempDir()}, filepath.Join(save(t, outer, data), inner, "run", "a.txt")
		path, err := f.Enter(t.Context(), wanted)
		if text, _ := os.ReadFile(path); err != nil || string(text) != content || f.Origin(path) != wanted {
			t.Errorf("%s: %q from %s: %v", name, text, f.Origin(path), err)
		}
	}
}

func TestABadArchiveIsRefusedAndLeavesNothing(t *testing.T) {
	two := tarOf(file("a"), file("b"))
	packed, zipped := gzipOf(two), zipOf(zip.FileHeader{Name: "a"}, []byte(content))
	link := zip.FileHeader{Name: "a"}
	link.SetMode(fs.ModeSymlink)
	for _, c := range []struct {
		name string
		data []byte
		want string
	}{
		{"up.tar", tarOf(file("a/../../b")), "points outside"},
		{"root.tar", tarOf(file("/b")), "points outside"},
		{"up.zip", zipOf(zip.FileHeader{Name: `..\b`}, nil), "points outside"},
		{"drive.zip", zipOf(zip.FileHeader{Name: `C:\b`}, nil), "points outside"},
		{"control.tar", tarOf(file("a\x1b[2J")), "control character"},
		{"twice.tar", tarOf(file("a"), file("./a")), "same name"},
		{"clash.tar", tarOf(file("a"), file("a/b")), "same name"},
		{"link.tar", tarOf(tar.Header{Name: "a", Typeflag: tar.TypeSymlink, Linkname: "b"}), "a link"},
		{"hard.tar", tarOf(file("a"), tar.Header{Name: "b", Typeflag: tar.TypeLink, Linkname: "a"}), "a link"},
		{"link.zip", zipOf(link, []byte("b")), "a link"},
		{"bomb.tar", tarOf(tar.Header{Name: "a", Size: 2 << 30}), "more than the limit"},
		{"bomb.zip", zipOf(zip.FileHeader{Name: "a", UncompressedSize64: 1 << 63}, nil), "more than the limit"},
		{"liar.zip", zipOf(zip.FileHeader{Name: "a", UncompressedSize64: 1, CompressedSize64: 15}, []byte(content)), "damaged"},
		{"locked.zip", zipOf(zip.FileHeader{Name: "a", Flags: 1}, nil), "encrypted"},
		{"lzma.zip", zipOf(zip.FileHeader{Name: "a", Method: 14, UncompressedSize64: 1}, nil), "method 14"},
		{"between.tar", two[:1024], "cut short"},
		{"within.tar", two[:520], "cut short"},
		{"empty.tar", nil, "cut short"},
		{"cut.tgz", packed[:len(packed)-4], "cut short"},
		{"checksum.tgz", slices.Concat(packed[:len(packed)-8], make([]byte, 8)), "damaged"},
		{"cut.zip", zipped[:len(zipped)-9], "cut short"},
		{"flipped.zip", bytes.Replace(zipped, []byte("line"), []byte("lane"), 1), "damaged"},
		{"joined.tar", slices.Concat(two, two), "after the end of the archive"},
		{"pointer.zip", []byte("version https://git-lfs.github.com/spec/v1\n"), "Git LFS"},
	} {
		f := &Folder{Dir: t.TempDir()}
		_, err := f.Archive(t.Context(), save(t, c.name, c.data))
		if left, _ := os.ReadDir(f.Dir); err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), c.name) || len(left) > 0 {
			t.Errorf("%s: %v, and %d entries are left", c.name, err, len(left))
		}
	}
}

func TestNestedArchivesShareTheLimits(t *testing.T) {
	data := zipOf(zip.FileHeader{Name: "a", UncompressedSize64: 1<<30 - entryBytes}, nil) // All that one archive may hold.
	for depth, want := range []string{"cut short", "more than the limit", "more than the limit", "more than the limit", "nested past"} {
		path := filepath.Join(save(t, "x.zip", data), strings.Repeat("x.zip/", depth), "a")
		if _, err := (&Folder{Dir: t.TempDir()}).Enter(t.Context(), path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("inside %d: %v", depth, err)
		}
		data = zipOf(zip.FileHeader{Name: "x.zip"}, data)
	}
}

func TestACopyIsUsedAgainOnlyWhileItIsWholeAndCurrent(t *testing.T) {
	dir, archive := t.TempDir(), save(t, "x.zip", zipOf(zip.FileHeader{Name: "a"}, []byte("one")))
	read := func(want string) (string, os.FileInfo) {
		t.Helper()
		path, err := (&Folder{Dir: dir}).Enter(t.Context(), filepath.Join(archive, "a"))
		if text, _ := os.ReadFile(path); err != nil || string(text) != want {
			t.Fatalf("%q: %v", text, err)
		}
		info, _ := os.Stat(path)
		return path, info
	}
	path, first := read("one")
	if _, again := read("one"); !os.SameFile(first, again) {
		t.Error("it was unpacked again")
	}
	_ = os.Truncate(path, 0)
	read("one")
	_ = os.WriteFile(archive, zipOf(zip.FileHeader{Name: "a"}, []byte("two")), 0o666)
	read("two")
}

func TestAStreamIsNamedByItsContent(t *testing.T) {
	for text, want := range map[string]string{
		"\n{\"a\": 1}\n{": ".jsonl", "{\"a\n{\"a\": 1}\n": ".jsonl", string(gzipOf([]byte(`{"a": 1}`))): ".jsonl",
		"{\n \"a\": 1\n}": ".json", "{\"a\": 1,\n\"b\": 2}": ".json", "[\n{\"a\": 1}\n]": ".json",
		string(gzipOf(tarOf(file("a")))): ".tar", string(zipOf(zip.FileHeader{Name: "a"}, nil)): ".zip", "PAR1": ".parquet", "name,repo\n": "",
	} {
		if got := endingFor(save(t, "x", []byte(text))); got != want {
			t.Errorf("%.30q is taken for %q", text, got)
		}
	}
}

func TestWaitingForInputCanBeInterrupted(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	defer func(before *os.File) { os.Stdin = before }(os.Stdin)
	os.Stdin = r
	if _, err := copyStream(ctx, &bytes.Buffer{}, Stdin); err == nil {
		t.Error("no error")
	}
}

func FuzzNoMemberLeavesItsFolder(f *testing.F) {
	f.Add(tarOf(file("a/b"), file("../c")), false)
	f.Add(zipOf(zip.FileHeader{Name: "a/b"}, []byte(content)), true)
	f.Fuzz(func(t *testing.T, data []byte, isZip bool) {
		outer := t.TempDir()
		w := &writer{ctx: t.Context(), dir: filepath.Join(outer, "x"), allowance: &allowance{limit: 1 << 20}, folders: map[string]bool{".": true}}
		_ = os.Mkdir(w.dir, 0o777)
		_ = w.extract(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), isZip)
		if entries, _ := os.ReadDir(outer); len(entries) != 1 {
			t.Errorf("it wrote %v", entries)
		}
	})
}
