package input

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/rollsift/rollsift/pipeline/rollout"
)

// The input in memory at once is at most this much for each worker, or one unit if that is larger.
const bytesInFlightPerWorker = 64 << 20

// ErrEnough ends Each early, and is no failure.
var ErrEnough = errors.New("enough has been read")

// A Loop says what Each reads.
type Loop struct {
	// Inputs and Formats are those that List was given.
	Inputs  []Input
	Formats []Format
	Units   []Unit
	// Workers is 0 for one on each core. A single worker takes the units in order.
	Workers int
	// Progress, if set, is told of the bytes that are done. It is called concurrently.
	Progress func(done, total int64)
}

// A Share is a unit in the hands of one worker.
type Share struct {
	Unit
	// Index is the unit's position in the loop's units.
	Index int
	// Worker counts from 0. No two shares with the same Worker are visited at once.
	Worker int

	reader *Reader
}

// Read calls yield for each rollout of the share, as Reader.Read does.
func (s Share) Read(ctx context.Context, yield func(piece int, r *rollout.Rollout, unreadable error) error) ([]PieceResult, error) {
	return s.reader.Read(ctx, s.Unit, yield)
}

// ReadInBatches is Read for a caller that works on several rollouts at once. Their records stay
// in memory until release is next called, which it is after the last one too.
func (s Share) ReadInBatches(ctx context.Context, yield func(piece int, r *rollout.Rollout, unreadable error) error, release func() error) ([]PieceResult, error) {
	s.reader.release = release
	defer func() { s.reader.release = nil }()
	return s.Read(ctx, yield)
}

// Each is the one loop over rollouts. It hands every unit to visit, on several
// goroutines and with a bound on the input in memory, and stops at the first error.
func Each(ctx context.Context, loop Loop, visit func(context.Context, Share) error) error {
	var total int64
	for _, unit := range loop.Units {
		total += unit.Bytes()
	}
	workers := cmp.Or(loop.Workers, runtime.GOMAXPROCS(0))
	budget := int64(workers) * bytesInFlightPerWorker
	inFlight := semaphore.NewWeighted(budget)
	channels := handovers(loop.Units)
	defer closeUnclaimed(channels)
	group, ctx := errgroup.WithContext(ctx)
	var done atomic.Int64
	next := make(chan int, 1) // Whoever holds its value has the turn.
	next <- 0
	// Units get their memory in order, since one may wait for a cursor from the one before.
	take := func() (i int, weight int64, err error) {
		i = <-next
		defer func() { next <- i + 1 }()
		if i >= len(loop.Units) {
			return i, 0, nil
		}
		weight = min(loop.Units[i].held(), budget)
		return i, weight, inFlight.Acquire(ctx, weight)
	}
	for worker := range min(workers, len(loop.Units)) {
		group.Go(func() error {
			reader := NewReader(loop.Inputs, loop.Formats)
			defer reader.relay.close()
			for {
				i, weight, err := take()
				if err != nil || i >= len(loop.Units) {
					return err
				}
				unit := loop.Units[i]
				reader.relay.from, reader.relay.to = channels[i], channels[i+1]
				err = visit(ctx, Share{Unit: unit, Index: i, Worker: worker, reader: reader})
				if err == nil { // The cursor must go on even if visit did not read.
					err = reader.relay.receive(ctx)
					reader.relay.send()
				}
				inFlight.Release(weight)
				if err != nil {
					return err
				}
				if loop.Progress != nil {
					loop.Progress(done.Add(unit.Bytes()), total)
				}
			}
		})
	}
	if err := group.Wait(); !errors.Is(err, ErrEnough) {
		return err
	}
	return nil
}
