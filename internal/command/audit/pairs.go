package audit

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"github.com/rollsift/rollsift/internal/base/atomicfile"
)

// A Pair is a training record and a held-out task that it was found to leak or resemble.
type Pair struct {
	Kind        Kind    `json:"kind"`
	Split       string  `json:"split"`
	HeldOutTask string  `json:"heldout_task"`
	TrainTask   string  `json:"train_task"`
	Run         string  `json:"run"`
	Source      string  `json:"source"`
	Record      int64   `json:"record"`
	Confidence  float64 `json:"confidence"`

	inCatalog bool
}

// A trainRecord is what is kept of a training record, to name its pairs once all are read.
type trainRecord struct {
	origin          *Origin
	task            string
	names, datasets []string
}

// A pairList has every pair, where the findings have only the clearest of each group.
type pairList struct {
	records []trainRecord
	// byText holds the pairs that a record's own text gave.
	byText map[*Origin][]Pair
}

func (l *pairList) addMatch(f Finding) {
	l.byText[f.Origin] = append(l.byText[f.Origin], Pair{Kind: f.Kind, Split: f.Split, HeldOutTask: f.HeldOutTask, Confidence: f.Confidence})
}

// allPairs yields the pairs in the order of the records' files and numbers.
func (c *comparison) allPairs(findings []Finding, read *reading) iter.Seq[Pair] {
	byDataset := map[string][]Pair{}
	for _, f := range findings {
		if f.Kind == BackingDataset || f.Kind == Alias {
			byDataset[f.TrainDataset] = append(byDataset[f.TrainDataset], Pair{Kind: f.Kind, Split: f.Split, HeldOutTask: f.HeldOutTask, Confidence: f.Confidence})
		}
	}
	records := c.pairs.records
	for _, record := range records {
		*record.origin = read.locate(*record.origin)
	}
	slices.SortFunc(records, func(a, b trainRecord) int {
		x, y := a.origin, b.origin
		return cmp.Or(cmp.Compare(x.Run, y.Run), cmp.Compare(x.Source, y.Source), cmp.Compare(x.Record, y.Record), cmp.Compare(a.task, b.task))
	})
	kinds := Kinds()
	return func(yield func(Pair) bool) {
		for _, record := range records {
			pairs := slices.Clone(c.pairs.byText[record.origin])
			for _, m := range c.sameTasks(record.names) {
				pairs = append(pairs, Pair{Kind: Task, Split: m.Catalog.Name, HeldOutTask: m.Task().Name, Confidence: 1})
			}
			for _, dataset := range record.datasets {
				pairs = append(pairs, byDataset[dataset]...)
			}
			order := func(a, b Pair) int {
				return cmp.Or(slices.Index(kinds, a.Kind)-slices.Index(kinds, b.Kind), cmp.Compare(a.Split, b.Split), cmp.Compare(a.HeldOutTask, b.HeldOutTask))
			}
			slices.SortFunc(pairs, func(a, b Pair) int { return cmp.Or(order(a, b), cmp.Compare(b.Confidence, a.Confidence)) })
			for _, p := range slices.CompactFunc(pairs, func(a, b Pair) bool { return order(a, b) == 0 }) {
				at := record.origin
				p.TrainTask, p.Run, p.Source, p.Record, p.inCatalog = record.task, at.Run, at.Source, at.Record, at.inCatalog
				if !yield(p) {
					return
				}
			}
		}
	}
}

func writePairs(path string, pairs iter.Seq[Pair]) error {
	return atomicfile.Write(path, func(w io.Writer) error {
		buffered := bufio.NewWriter(w)
		lines := json.NewEncoder(buffered)
		lines.SetEscapeHTML(false)
		for pair := range pairs {
			if err := lines.Encode(pair); err != nil {
				return err
			}
		}
		return buffered.Flush()
	})
}

// CheckFlagged refuses, before any work, a file that cannot be written or that holds something else.
func (r *Request) CheckFlagged() error {
	if r.Flagged == "" {
		return nil
	}
	if info, err := os.Stat(filepath.Dir(r.Flagged)); err != nil || !info.IsDir() {
		return fmt.Errorf("--flagged: there is no folder %s", filepath.Dir(r.Flagged))
	}
	file, err := os.Open(r.Flagged)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("--flagged: %w", err)
	}
	defer file.Close()
	const opening = `{"kind":"`
	if head, err := io.ReadAll(io.LimitReader(file, int64(len(opening)))); err != nil || (len(head) > 0 && string(head) != opening) {
		return fmt.Errorf("--flagged: %s was not written by --flagged, and would be overwritten; name another file", r.Flagged)
	}
	return nil
}
