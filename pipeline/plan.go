package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/rollsift/rollsift/internal/base/atomicfile"
	"github.com/rollsift/rollsift/internal/base/version"
	"github.com/rollsift/rollsift/internal/build/options"
	"github.com/rollsift/rollsift/internal/build/swap"
	"github.com/rollsift/rollsift/internal/input"
	"github.com/rollsift/rollsift/internal/storage"
	"github.com/rollsift/rollsift/internal/storage/hub"
)

// A plan is all that another process needs to take part in a build.
type plan struct {
	// ID changes with anything that could change the output.
	ID        string
	Build     string
	Config    json.RawMessage
	AsWritten map[string]string
	Fetched   map[string]storage.Local
	Listing   *input.Listing
	// Keys name the units' results. Each covers just what its unit depends on.
	Keys   []string
	Strict bool
}

// Plan reads the catalogs, constructs the stages, lists the inputs and claims
// the output folder. The caller must Close the Build.
func Plan(ctx context.Context, config *Config, options Options) (_ *Build, err error) {
	b := newBuild(config, options)
	if err := b.locate(); err != nil {
		return nil, err
	}
	if _, err := b.target.Check(); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			b.closeStages()
			b.discardUnpacked()
		}
	}()
	listing, err := b.prepareAndList(ctx)
	if err != nil {
		return nil, err
	}
	b.plan = plan{Build: version.Build(), AsWritten: config.asWritten, Fetched: b.env.fetcher.Known, Listing: listing, Strict: options.Strict}
	if b.plan.Config, err = json.Marshal(config); err != nil {
		return nil, err
	}
	if b.plan.ID, b.plan.Keys, err = b.fingerprint(); err != nil {
		return nil, err
	}
	if err := b.claim(); err != nil {
		b.spent = false
		b.Close()
		return nil, explainFullDisk(err)
	}
	return b, nil
}

func (b *Build) prepareAndList(ctx context.Context) (*input.Listing, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	list := sync.OnceValues(func() (listing *input.Listing, err error) {
		if b.inputs, err = b.resolveInputs(ctx); err != nil {
			return nil, err
		}
		return input.List(ctx, b.inputs, b.config.registry.formats)
	})
	// Local inputs are listed meanwhile. Gigabytes from the Hub wait until the catalogs and stages are known to be sound.
	if !slices.ContainsFunc(b.config.Rollouts, func(input input.Input) bool { return hub.IsURL(input.Path) }) {
		go list() //nolint:errcheck // The call below returns the same result.
	}
	if err := b.prepare(ctx); err != nil {
		return nil, err
	}
	return list()
}

// Open joins the build that Plan left in planFile. Several processes can have it open at once.
func Open(ctx context.Context, planFile string, registry *Registry, options Options) (*Build, error) {
	saved, err := readPlan(planFile)
	if err != nil {
		return nil, err
	}
	config, err := parseConfig(planFile, saved.Config, registry, func(*configParser) {})
	if err != nil {
		return nil, err
	}
	config.asWritten, options.Strict, options.DryRun = saved.AsWritten, saved.Strict, false
	b := newBuild(config, options)
	b.plan, b.env.fetcher.Known = saved, saved.Fetched
	if err := b.locate(); err != nil {
		return nil, err
	}
	if err := b.acquire(true); err != nil {
		return nil, err
	}
	if err := b.rejoin(ctx); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

func readPlan(path string) (saved plan, err error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return saved, fmt.Errorf("there is no plan at %s: its build has finished, or another has replaced it; plan again", path)
	} else if err != nil {
		return saved, err
	}
	if err := json.Unmarshal(text, &saved); err != nil || saved.Listing == nil || len(saved.Keys) != len(saved.Listing.Units) {
		return saved, fmt.Errorf("%s is not a rollsift plan; plan again", path)
	}
	if saved.Build != version.Build() {
		return saved, fmt.Errorf("%s was made by rollsift %s, and this is %s; use one executable for every step", path, saved.Build, version.Build())
	}
	return saved, nil
}

func (b *Build) rejoin(ctx context.Context) (err error) {
	if err = b.prepare(ctx); err != nil {
		return err
	}
	if b.inputs, err = b.resolveInputs(ctx); err != nil {
		return err
	}
	id, _, err := b.fingerprint()
	if err == nil && id != b.plan.ID {
		err = errors.New("the plan is stale: a catalog or a file that a stage reads has changed since it was made; plan again")
	}
	return err
}

func (b *Build) locate() (err error) {
	if b.target, err = swap.Find(b.config.Output.Dir); err != nil {
		return err
	}
	b.target.Warn, b.work = b.warn, filepath.Join(b.target.Side, "work")
	if dir := b.config.Output.WorkDir; dir != "" {
		// A folder of our own inside the user's, since all that is in it gets removed.
		b.work = filepath.Join(dir, fmt.Sprintf("rollsift-%016x", xxh3.HashString(b.target.Dir)))
		if inside, err := filepath.Rel(b.config.Output.Dir, dir); err == nil && filepath.IsLocal(inside) {
			return fmt.Errorf("output.work_dir %s is inside the output folder, which a build replaces; put it elsewhere", dir)
		}
	}
	if !b.options.DryRun {
		b.env.fetcher.Unpacked.Dir = filepath.Join(b.work, unpackedFolder)
	}
	return nil
}

// unpackedFolder is in the work folder, where every worker can read it and a resumed build finds it.
const unpackedFolder = "unpacked"

// discardUnpacked leaves nothing behind of a build that was never planned.
func (b *Build) discardUnpacked() {
	b.env.fetcher.Unpacked.Discard()
	os.Remove(b.work) // Both stay unless they are empty.
	os.Remove(b.target.Side)
}

// PlanFile returns the path to give to Open. It differs for each plan, so that a job left from an earlier one fails.
func (b *Build) PlanFile() string { return b.planPath("plan.json") }

func (b *Build) planPath(name string) string { return filepath.Join(b.work, "plan-"+b.plan.ID, name) }
func (b *Build) unitPath(unit int) string    { return filepath.Join(b.work, "units", b.plan.Keys[unit]) }

// claim locks the output, clears away work that this plan cannot use, and saves the plan.
func (b *Build) claim() (err error) {
	if b.options.DryRun {
		b.work = ""
		if b.work, err = os.MkdirTemp("", "rollsift-dry-run-"); err != nil {
			return err
		}
	} else if err := b.acquire(false); err != nil {
		return err
	} else if err := b.target.Recover(); err != nil {
		return err
	}
	units := filepath.Join(b.work, "units")
	for dir, keep := range map[string][]string{
		b.work:                                {"units", unpackedFolder, "plan-" + b.plan.ID},
		units:                                 b.plan.Keys,
		filepath.Join(b.work, unpackedFolder): b.env.fetcher.Unpacked.InUse(),
	} {
		if err := removeAllBut(dir, keep); err != nil {
			return err
		}
	}
	if err := errors.Join(os.MkdirAll(units, 0o777), os.MkdirAll(b.planPath(""), 0o777)); err != nil {
		return err
	}
	return writeJSON(b.PlanFile(), b.plan)
}

func removeAllBut(dir string, names []string) error {
	keep := make(map[string]bool, len(names))
	for _, name := range names {
		keep[name] = true
	}
	entries, _ := os.ReadDir(dir) // A folder that is not there has nothing to remove.
	for _, entry := range entries {
		if !keep[entry.Name()] {
			if err := os.RemoveAll(filepath.Join(dir, entry.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *Build) fingerprint() (id string, keys []string, err error) {
	siftConfig := b.config.export(func(f options.Field, value any) any {
		if f.ChooseOnly {
			return nil
		}
		return value
	})
	shared, err := hashJSON(version.Build(), siftConfig.Stages, catalogHashes(b.env.Splits.All()), b.env.dependencies, b.env.inputs, b.env.Tokenization, b.env.Checks)
	if err != nil {
		return "", nil, err
	}
	for _, unit := range b.plan.Listing.Units {
		// Neither the entry's place in the list nor the glob that found the files affects a unit.
		input := b.inputs[unit.Input]
		input.Path, unit.Input = "", 0
		key, err := hashJSON(shared, input, unit)
		if err != nil {
			return "", nil, err
		}
		keys = append(keys, key)
	}
	published, err := b.config.published()
	if err != nil {
		return "", nil, err
	}
	id, err = hashJSON(shared, keys, published, b.plan.Listing.Skipped, b.plan.Fetched, b.plan.Strict)
	return id, keys, err
}

func hashJSON(values ...any) (string, error) {
	text, err := json.Marshal(values)
	return fmt.Sprintf("%x", xxh3.Hash128(text).Bytes()), err
}

func writeJSON(path string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return atomicfile.WriteBytes(path, text)
}

func readJSON(path string, value any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, value)
}
