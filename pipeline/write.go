package pipeline

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/rollsift/rollsift/internal/base/atomicfile"
	"github.com/rollsift/rollsift/internal/build/layout"
	"github.com/rollsift/rollsift/internal/build/spill"
	"github.com/rollsift/rollsift/internal/output/shards"
	"github.com/rollsift/rollsift/pipeline/dataset"
)

// rowGroupBytes is far under the 100 MB that the Hub's viewer can take, so that
// even a small shard has enough groups to keep every core compressing.
const rowGroupBytes = 16 << 20

func (b *Build) shardPath(shard int) string { return b.planPath(fmt.Sprintf("%05d.parquet", shard)) }

// Write compresses a part of the shards that Choose laid out.
func (b *Build) Write(ctx context.Context, part Part) error {
	if b.options.DryRun {
		return errDryRun
	}
	c, err := b.readChoice()
	if err != nil {
		return err
	}
	pending := b.pendingShards(c, part)
	var bytes int64
	for _, i := range pending {
		bytes += c.Shards[i].Bytes
	}
	w := &shardBuilder{Build: b, advance: b.meter("write", bytes), encoders: make(chan *groupEncoder, b.options.Workers), spares: make(chan []byte, b.options.Workers)}
	for range b.options.Workers {
		w.encoders <- &groupEncoder{}
	}
	// The encoders bound the work. Several shards are open so that they never wait for one to end.
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2 + b.options.Workers/8)
	for _, i := range pending {
		group.Go(func() error { return w.write(ctx, i, c.Shards[i]) })
	}
	if err := group.Wait(); err != nil {
		return explainFullDisk(err)
	}
	for _, i := range pending {
		b.justWritten[c.Shards[i].Path] = true
	}
	return nil
}

func (b *Build) pendingShards(c choice, part Part) (pending []int) {
	for i, shard := range c.Shards {
		if !part.has(i) {
			continue
		}
		if _, err := b.finishedShard(i, shard); err != nil {
			pending = append(pending, i)
		}
	}
	return pending
}

// finishedShard returns a shard's entry in the manifest, if the shard is there and whole.
func (b *Build) finishedShard(i int, shard shardPlan) (receipt dataset.File, err error) {
	if err := readJSON(b.shardPath(i)+".json", &receipt); err != nil {
		return receipt, errors.New("is missing")
	}
	if receipt.Path != shard.Path || receipt.Rows != shard.Rows {
		return receipt, errors.New("belongs to another plan")
	}
	if !b.justWritten[shard.Path] {
		if found, err := dataset.Describe(b.shardPath(i)); err != nil || found.SHA256 != receipt.SHA256 {
			return receipt, errors.New("is missing or damaged")
		}
	}
	return receipt, nil
}

type shardBuilder struct {
	*Build
	advance  func(int64)
	encoders chan *groupEncoder
	// spares are groups that have been appended, whose memory serves for later ones.
	spares chan []byte
}

type groupEncoder struct {
	parquet *shards.GroupEncoder
	rows    spill.Reader
}

func (w *shardBuilder) write(ctx context.Context, i int, shard shardPlan) error {
	refs, err := spill.ReadRefs(w.refsPath(i))
	if err != nil {
		return fmt.Errorf("%w; run the choose step again", err)
	}
	var receipt dataset.File
	err = atomicfile.WriteForSync(w.shardPath(i), func(file io.Writer) error {
		hashed := newHashingWriter(file)
		defer func() { receipt = hashed.file(shard.Path) }()
		return w.join(ctx, layout.Cut(refs, rowGroupBytes), shards.NewWriter(hashed, w.schema()))
	})
	if err != nil {
		return err
	}
	receipt.Rows = shard.Rows
	return writeJSON(w.shardPath(i)+".json", receipt)
}

// join encodes row groups in parallel and appends them in order.
func (w *shardBuilder) join(ctx context.Context, groups [][]spill.Ref, shard *shards.Writer) error {
	work, ctx := errgroup.WithContext(ctx)
	work.SetLimit(w.options.Workers + 1)
	turn := make(chan struct{})
	close(turn)
	for _, refs := range groups {
		mine, next := turn, make(chan struct{})
		turn = next
		work.Go(func() error {
			encoded, err := w.encode(ctx, refs)
			if err != nil {
				return err
			}
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-mine:
			}
			if err := shard.Append(encoded); err != nil {
				return err
			}
			close(next)
			select {
			case w.spares <- encoded:
			default:
			}
			return nil
		})
	}
	if err := work.Wait(); err != nil {
		return err
	}
	return shard.Close()
}

func (w *shardBuilder) encode(ctx context.Context, refs []spill.Ref) ([]byte, error) {
	e := <-w.encoders
	defer func() {
		e.rows.Close()
		w.encoders <- e
	}()
	encoder := e.parquet
	if e.parquet = nil; encoder == nil { // One that fails half way is not handed on.
		encoder = shards.NewGroupEncoder(w.schema())
	}
	var bytes int64
	var path string
	for i, ref := range refs {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if i == 0 || ref.Unit != refs[i-1].Unit {
			path = w.unitPath(ref.Unit)
		}
		row, err := e.rows.Row(path, ref.Row, ref.Base)
		if errors.Is(err, spill.ErrDamaged) {
			os.Remove(path)
			return nil, fmt.Errorf("%w, and has been removed; run the build again to recreate it", err)
		} else if err != nil {
			return nil, err
		}
		row.Record, bytes = ref.Record, bytes+ref.Bytes
		if err := encoder.Add(*row); err != nil {
			return nil, err
		}
	}
	defer w.advance(bytes)
	e.parquet = encoder
	var spare []byte
	select {
	case spare = <-w.spares:
	default:
	}
	return encoder.Finish(spare)
}

// A hashingWriter describes a file while it is written.
type hashingWriter struct {
	w     io.Writer
	hash  hash.Hash
	bytes int64
}

func newHashingWriter(w io.Writer) *hashingWriter { return &hashingWriter{w: w, hash: sha256.New()} }

func (h *hashingWriter) Write(p []byte) (int, error) {
	h.hash.Write(p)
	h.bytes += int64(len(p))
	return h.w.Write(p)
}

func (h *hashingWriter) file(path string) dataset.File {
	return dataset.File{Path: path, Bytes: h.bytes, SHA256: hex.EncodeToString(h.hash.Sum(nil))}
}
