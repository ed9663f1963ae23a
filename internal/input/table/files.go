package table

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/rollsift/rollsift/internal/base/order"
	"github.com/rollsift/rollsift/internal/base/textfile"
	"github.com/rollsift/rollsift/internal/input/notdata"
)

var (
	shardExts = []string{".parquet", ".jsonl", ".ndjson", ".json", ".csv", ".tsv"}
	// sidecars lie beside shards and describe them.
	sidecars   = []string{"dataset_info.json", "dataset_infos.json", "state.json", "manifest.json", "ledger.jsonl"}
	splitNames = []string{"train", "test", "eval", "validation", "dev"}
	shardName  = regexp.MustCompile(`^(.*)-(\d+)-of-(\d+)\b`)
)

// Files lists the files that Read reads for path, in natural order. A folder
// stands for the tables in its data/ folder if it has one, or else in itself.
func Files(path string) ([]string, error) {
	info, err := os.Stat(path)
	var files []string
	switch {
	case err == nil && info.Mode().IsRegular():
		return []string{path}, nil
	case err == nil && !info.IsDir(): // a table is opened more than once, and a pipe would lose its start
		err = errors.New("not a regular file; save the table to a file first")
	case err == nil:
		files, err = folderShards(path)
	case strings.ContainsAny(path, "*?[{"):
		files, err = globShards(path)
	}
	if err == nil {
		slices.SortFunc(files, order.Natural)
		err = checkComplete(files)
	}
	if err != nil {
		return nil, fileError(path, err)
	}
	return files, nil
}

func globShards(pattern string) (files []string, err error) {
	// The part that exists is taken as it is, since a folder's name can hold brackets.
	base, rest := filepath.Clean(pattern), ""
	for _, err := os.Stat(base); err != nil && filepath.Dir(base) != base; _, err = os.Stat(base) {
		base, rest = filepath.Dir(base), filepath.Join(filepath.Base(base), rest)
	}
	matches, err := doublestar.Glob(os.DirFS(base), filepath.ToSlash(rest), doublestar.WithFailOnIOErrors())
	if err != nil {
		return nil, err
	}
	for _, match := range slices.DeleteFunc(matches, isHidden) {
		path := filepath.Join(base, match)
		if info, err := os.Stat(path); err != nil || !info.IsDir() { // a broken link fails when it is read
			files = append(files, path)
		} else if filepath.Base(rest) != "**" && !strings.Contains(filepath.ToSlash(rest), "**/*") {
			return nil, fmt.Errorf("the pattern matches the folder %s, whose tasks would not be read; name one folder, or match files alone", path)
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("no file matches this pattern: %w", os.ErrNotExist)
	}
	return files, nil
}

func isHidden(path string) bool {
	name := filepath.Base(path)
	return strings.HasPrefix(name, ".") || name == "__MACOSX" || name == "__pycache__"
}

func folderShards(root string) ([]string, error) {
	dir := root
	if info, err := os.Stat(filepath.Join(root, "data")); err == nil && info.IsDir() {
		dir = filepath.Join(root, "data")
	}
	files, err := tablesUnder(dir, nil)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, OtherShape(fmt.Errorf("the folder holds no table (%s)", strings.Join(shardExts, ", ")))
	}
	if dir != root {
		if err := checkBesideData(root, files); err != nil {
			return nil, err
		}
	}
	if i := slices.IndexFunc(files, Unreadable); i >= 0 {
		return nil, OtherShape(fmt.Errorf("%s may hold rows, but cannot be read with the folder; unpack it, save it as CSV or finish its download, or else name the files that you mean with a pattern", files[i]))
	}
	for _, file := range files {
		if textfile.Ext(file) != textfile.Ext(files[0]) || splitOf(dir, file) != splitOf(dir, files[0]) {
			return nil, OtherShape(fmt.Errorf("the folder holds tables that do not belong together, such as %s and %s; name one file, or a pattern such as %s",
				files[0], file, filepath.Join(filepath.Dir(file), splitOf(filepath.Dir(file), file)+"*"+filepath.Ext(file))))
		}
	}
	return files, nil
}

// checkBesideData refuses what lies beside a data folder, unless that holds shards which a dataset card declares.
func checkBesideData(root string, inData []string) error {
	card, _ := textfile.ReadFile(filepath.Join(root, "README.md"), textfile.MaxRecord) // There may be none.
	if shardName.MatchString(filepath.Base(inData[0])) && bytes.Contains(card, []byte("data_files")) {
		return nil
	}
	all, err := tablesUnder(root, nil)
	data := filepath.Join(root, "data")
	for _, file := range all {
		if !strings.HasPrefix(file, data+string(filepath.Separator)) {
			return OtherShape(fmt.Errorf("the table could be %s or the files in %s; name the one that you mean", file, data))
		}
	}
	return err
}

// splitOf returns the split, if any, that the names of a file's folders under dir, or else its own, say it belongs to.
func splitOf(dir, file string) string {
	below, _ := filepath.Rel(dir, file)
	for name := range strings.SplitSeq(below, string(filepath.Separator)) {
		stem, _, _ := strings.Cut(strings.ToLower(name), ".")
		for _, split := range splitNames {
			if stem == split || stem == "split="+split || strings.HasPrefix(stem, split+"-") || strings.HasPrefix(stem, split+"_") {
				return split
			}
		}
	}
	return ""
}

// Unreadable reports whether a file may hold rows, though its name is not that of a shard.
func Unreadable(name string) bool {
	return mayHoldRows(name) && !slices.Contains(shardExts, textfile.Ext(name))
}

func mayHoldRows(name string) bool {
	return !isHidden(name) && !slices.Contains(sidecars, filepath.Base(name)) && !notdata.ListsNoTasks(name)
}

// tablesUnder follows symbolic links, except those back to a parent.
func tablesUnder(dir string, parents []os.FileInfo) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	self, err := os.Stat(dir)
	if err != nil || slices.ContainsFunc(parents, func(parent os.FileInfo) bool { return os.SameFile(parent, self) }) {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if isHidden(path) {
			if hidden := hiddenTable(path); hidden != "" {
				return nil, OtherShape(fmt.Errorf("%s is hidden, but may hold rows; rename or remove it, or name the files that you mean with a pattern", hidden))
			}
			continue
		}
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			below, err := tablesUnder(path, append(parents, self))
			if err != nil {
				return nil, err
			}
			files = append(files, below...)
		} else if mayHoldRows(entry.Name()) { // a broken link fails when it is read
			files = append(files, path)
		}
	}
	return files, nil
}

// hiddenTable returns the first table at or under a hidden path, or "". A hidden .json file is taken for a tool's settings.
func hiddenTable(root string) (found string) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error { // The function returns no error of its own.
		ext := textfile.Ext(path)
		switch {
		case err != nil: // It may hold one.
			found = path
			return filepath.SkipAll
		case entry.IsDir() && (notdata.IsToolFolder(path) || notdata.IsAside(path)):
			return filepath.SkipDir
		case ext != ".json" && slices.Contains(shardExts, ext) && !notdata.IsAside(path):
			found = path
			return filepath.SkipAll
		}
		return nil
	})
	return found
}

// checkComplete refuses a part of a set of shards named like test-00001-of-00003.
func checkComplete(files []string) error {
	found := map[string][]string{}
	for _, file := range files {
		if m := shardName.FindStringSubmatch(filepath.Base(file)); m != nil {
			set := filepath.Join(filepath.Dir(file), m[1]+"-*-of-"+m[3])
			found[set] = append(found[set], file)
		}
	}
	for _, set := range slices.Sorted(maps.Keys(found)) {
		want, _ := strconv.Atoi(set[strings.LastIndexByte(set, '-')+1:])
		if len(found[set]) < want {
			return fmt.Errorf("only %d of the %d shards %s are here; download the rest", len(found[set]), want, set)
		}
	}
	return nil
}
