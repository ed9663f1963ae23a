package trainers

import (
	"bufio"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"

	"github.com/rollsift/rollsift/pipeline/dataset"
)

// A format is a way to store the rows of a split.
type format struct {
	// extension follows the split's name. It is empty where a split is a folder.
	extension string
	// write takes every row that it is given, and stores it at path.
	write func(p *Plan, path string, rows rowSource) error
	// refuse, if set, gives the reason why a row must be left out, or "".
	refuse func(p *Plan, row *dataset.Row) (reason string, err error)
	// finish, if set, completes the folder of a subset that has these splits.
	finish func(dir string, splits []string) error
}

// A rowSource gives each row to take, and stops at the first error.
type rowSource func(take func(*dataset.Row) error) error

// A Subset is a folder of the export.
type Subset struct {
	Name    string `json:"name"`
	Default bool   `json:"default,omitempty"`
	// Config is the file of config lines. A subset that has no training rows has none.
	Config string  `json:"config,omitempty"`
	Splits []Split `json:"splits"`
}

// A Split is the train or validation part of a subset.
type Split struct {
	Name string `json:"name"`
	// Path is relative to the export's folder, and empty if there are no rows.
	Path string `json:"path,omitempty"`
	Rows int64  `json:"rows"`
	// LeftOut counts, by reason, the rows that the trainer's format cannot carry.
	LeftOut map[string]int64 `json:"left_out,omitempty"`
}

//go:embed loaders/*.py
var loaders embed.FS

// Write fills an empty folder.
func (p *Plan) Write(ctx context.Context, out string) ([]Subset, error) {
	var subsets []Subset
	for _, source := range p.manifest.Subsets {
		subset, err := p.writeSubset(ctx, out, source)
		if err != nil {
			return nil, err
		}
		subsets = append(subsets, subset)
	}
	if p.loader != "" {
		if err := copyIn(out, p.loader, loaders.ReadFile, "loaders/"+p.loader); err != nil {
			return nil, err
		}
	}
	if p.Template != "" {
		if err := copyIn(out, p.Template, os.ReadFile, filepath.Join(p.dir, p.manifest.Tokenization.TemplateFile)); err != nil {
			return nil, err
		}
	}
	return subsets, nil
}

func copyIn(out, name string, read func(string) ([]byte, error), from string) error {
	content, err := read(from)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(out, name), content, 0o666)
}

func (p *Plan) writeSubset(ctx context.Context, out string, source dataset.Subset) (Subset, error) {
	subset, dir := Subset{Name: source.Name, Default: source.Default}, filepath.Join(out, source.Name)
	if err := os.Mkdir(dir, 0o777); err != nil {
		return subset, err
	}
	var written []string
	for _, from := range source.Splits {
		name := from.Name + p.format.extension
		split := Split{Name: from.Name, LeftOut: map[string]int64{}}
		err := p.format.write(p, filepath.Join(dir, name), p.rows(ctx, from, &split))
		if err == nil && split.Rows == 0 { // Trainers fail on a file with no rows.
			err = os.RemoveAll(filepath.Join(dir, name))
		}
		if err != nil {
			return subset, err
		}
		if split.Rows > 0 {
			split.Path, written = path.Join(source.Name, name), append(written, split.Name)
		}
		subset.Splits = append(subset.Splits, split)
	}
	if subset.path(train) == "" {
		return subset, nil
	}
	if p.format.finish != nil {
		if err := p.format.finish(dir, written); err != nil {
			return subset, err
		}
	}
	subset.Config = path.Join(source.Name, p.config)
	lines, err := p.Config(subset, "")
	if err != nil {
		return subset, err
	}
	return subset, os.WriteFile(filepath.Join(dir, p.config), []byte(lines), 0o666)
}

// rows reads a split's shards, and counts in tally what it passes on and what it leaves out.
func (p *Plan) rows(ctx context.Context, from dataset.Split, tally *Split) rowSource {
	columns := []string{"messages", "tools", "trained"}
	if p.takesTokens() {
		columns = []string{"input_ids", "assistant_masks", "labels"}
	}
	return func(take func(*dataset.Row) error) error {
		for _, shard := range from.Files {
			for row, err := range dataset.ShardRows(filepath.Join(p.dir, filepath.FromSlash(shard)), p.manifest.Schema, 0, columns...) {
				if err := errors.Join(err, ctx.Err()); err != nil {
					return err
				}
				if err := p.offer(&row, take, tally); err != nil {
					return fmt.Errorf("exporting %s: %w", shard, err)
				}
			}
		}
		return nil
	}
}

func (p *Plan) offer(row *dataset.Row, take func(*dataset.Row) error, tally *Split) error {
	if length := int64(len(row.InputIDs)); length > p.MaxLength {
		return fmt.Errorf("a row has %d tokens, which is more than the manifest's longest row; build again", length)
	}
	if p.format.refuse != nil {
		reason, err := p.format.refuse(p, row)
		if err != nil {
			return err
		}
		if reason != "" {
			tally.LeftOut[reason]++
			return nil
		}
	}
	tally.Rows++
	return take(row)
}

func create(path string, fill func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	buffer := bufio.NewWriterSize(file, 64<<10)
	if err = fill(buffer); err == nil {
		err = buffer.Flush()
	}
	return errors.Join(err, file.Close())
}
