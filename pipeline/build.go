package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"syscall"

	"github.com/rollsift/rollsift/internal/build/swap"
	"github.com/rollsift/rollsift/internal/input"
	"github.com/rollsift/rollsift/internal/storage"
	"github.com/rollsift/rollsift/internal/storage/unpack"
	"github.com/rollsift/rollsift/pipeline/dataset"
)

// Options change how a build runs, never what it writes.
type Options struct {
	// Strict fails the build if any record is unreadable, or makes a stage panic.
	Strict bool
	// DryRun stops once the funnel is known, and leaves nothing on disk.
	DryRun bool
	// AllowCommands lets stages run the programs that the config names. A saved plan does not carry it.
	AllowCommands bool
	// Workers is the number of cores to use; 0 means all.
	Workers int
	// Progress and Warn may be nil. No two calls of them overlap.
	Progress func(Progress)
	Warn     func(message string)
}

// Progress says how many bytes of a step are done. The steps are "download", "sift" and "write".
type Progress struct {
	Step        string
	Done, Total int64
}

// A Result says what a build did.
type Result struct {
	// Manifest lists no files until the build is committed.
	Manifest *dataset.Manifest
	// Dir is the output folder, and empty if nothing was written to it.
	Dir string
	// Examples has the first rollout that was dropped for each reason.
	Examples []dataset.LedgerLine
}

// ErrNoRows means that the stages kept nothing. The Result that comes with it has the funnel.
var ErrNoRows = errors.New("no rows were kept, so nothing was written")

var errDryRun = errors.New("a dry run stores no rows, so no step can follow Choose; plan again without DryRun")

// A Build is a planned run of a config. Run takes it through all its steps; a
// cluster calls Sift, Choose, Write and Commit from separate processes. Each
// step skips what is already done, so any of them can be killed and run again.
type Build struct {
	config  *Config
	options Options
	env     *Env
	stages  []builtStage
	inputs  []input.Input
	plan    plan
	// endStages cancels the context that the stages' constructors were given.
	endStages context.CancelFunc

	target swap.Target
	lock   *swap.Lock
	work   string
	// spent is true once the work folder has nothing worth resuming.
	spent bool

	reporting sync.Mutex
	// justWritten holds the shards that this process wrote, which need no second hashing.
	justWritten map[string]bool
}

// A Part is one of Count equal shares of a step, numbered from 0. The zero Part is the whole step.
type Part struct{ Index, Count int }

func (p Part) has(item int) bool { return p.Count == 0 || item%p.Count == p.Index }

// Run builds the dataset that a config describes. If the fault lies in what was
// read, as with ErrNoRows or under Strict, the Result comes with the error.
func Run(ctx context.Context, config *Config, options Options) (*Result, error) {
	b, err := Plan(ctx, config, options)
	if err != nil {
		return nil, err
	}
	defer b.Close()
	if err := b.Sift(ctx, Part{}); err != nil {
		return nil, err
	}
	result, err := b.Choose(ctx)
	if err != nil || options.DryRun {
		return result, err
	}
	if err := b.Write(ctx, Part{}); err != nil {
		return nil, err
	}
	return b.Commit(ctx)
}

// Config returns the config that the build follows.
func (b *Build) Config() *Config { return b.config }

// Pending says what is left of a build that is shared out in count parts: the
// parts to sift, whether to choose, and the parts to write.
func (b *Build) Pending(count int) (sift []int, choose bool, write []int) {
	c, err := b.readChoice()
	choose = err != nil
	for i := range count {
		part := Part{Index: i, Count: count}
		if units, _ := b.pendingUnits(part); len(units) > 0 {
			sift = append(sift, i)
		}
		if choose || len(b.pendingShards(c, part)) > 0 {
			write = append(write, i)
		}
	}
	return sift, choose, write
}

// Close closes the stages, frees the output folder for other builds, and removes the work folder if it is spent.
func (b *Build) Close() {
	b.closeStages()
	if b.options.DryRun {
		b.env.fetcher.Unpacked.Discard()
	}
	if b.options.DryRun || (b.spent && !b.config.Output.KeepWork) {
		os.RemoveAll(b.work)
	}
	if b.lock != nil {
		b.lock.Release()
		b.lock = nil
	}
}

func newBuild(config *Config, options Options) *Build {
	b := &Build{config: config, options: options, justWritten: map[string]bool{}}
	b.options.Workers = cmp.Or(max(options.Workers, 0), runtime.GOMAXPROCS(0))
	b.env = &Env{warn: b.warn, fetcher: &storage.Fetcher{Progress: b.progress, Warn: b.warn, Unpacked: &unpack.Folder{Warn: b.warn}}}
	b.env.AllowCommands = options.AllowCommands
	return b
}

func (b *Build) warn(message string) {
	if b.options.Warn != nil {
		b.reporting.Lock()
		defer b.reporting.Unlock()
		b.options.Warn(message)
	}
}

func (b *Build) progress(step string, done, total int64) {
	if b.options.Progress != nil {
		b.reporting.Lock()
		defer b.reporting.Unlock()
		b.options.Progress(Progress{Step: step, Done: done, Total: total})
	}
}

// meter returns a function that adds to a step's progress, and is safe for concurrent use.
func (b *Build) meter(step string, total int64) func(bytes int64) {
	var mu sync.Mutex
	var done int64
	return func(bytes int64) {
		mu.Lock()
		defer mu.Unlock()
		done += bytes
		b.progress(step, done, total)
	}
}

// acquire takes the lock on the output folder, giving up any that the build holds.
func (b *Build) acquire(shared bool) (err error) {
	if b.lock != nil {
		b.lock.Release()
	}
	if b.lock, err = b.target.Lock(shared); errors.Is(err, swap.ErrNoLocks) {
		b.env.Warnf("%v, so make sure that no other build writes to %s", err, b.target.Dir)
		return nil
	}
	return explainFullDisk(err)
}

func explainFullDisk(err error) error {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return fmt.Errorf("the disk is full: %w; the output folder is unchanged, so free some space or move output.work_dir, and run again", err)
	}
	return err
}
