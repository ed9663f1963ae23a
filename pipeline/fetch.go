package pipeline

import (
	"context"
	"sync"

	"github.com/rollsift/rollsift/internal/hub"
)

// fetched is the local counterpart of a path that may be on the Hub.
type fetched struct {
	Path string
	// Files and Commit are set for what came from the Hub.
	Files  []string `json:",omitempty"`
	Commit string   `json:",omitempty"`
}

// A fetcher downloads each address once. The plan carries what it has, so that
// workers use the same commits and spend none of the Hub's quota.
type fetcher struct {
	mu       sync.Mutex
	known    map[string]fetched
	client   *hub.Client
	progress func(Progress)
	warn     func(string)
}

// dataset resolves a path. need, if not nil, picks the files of a folder that are worth downloading.
func (f *fetcher) dataset(ctx context.Context, path string, need func(string) bool) (fetched, error) {
	if !hub.IsURL(path) {
		return fetched{Path: path}, nil
	}
	return f.fetch(path, func(c *hub.Client) (*hub.Snapshot, error) { return c.Resolve(ctx, path, need) })
}

func (f *fetcher) model(ctx context.Context, name string) (fetched, error) {
	return f.fetch(name, func(c *hub.Client) (*hub.Snapshot, error) { return c.Tokenizer(ctx, name) })
}

func (f *fetcher) fetch(address string, download func(*hub.Client) (*hub.Snapshot, error)) (fetched, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if result, ok := f.known[address]; ok {
		return result, nil
	}
	if err := f.connect(); err != nil {
		return fetched{}, err
	}
	snapshot, err := download(f.client)
	if err != nil {
		return fetched{}, err
	}
	result := fetched{Path: snapshot.Path(), Commit: snapshot.Commit}
	for _, file := range snapshot.Files {
		result.Files = append(result.Files, snapshot.Local(file))
	}
	if f.known == nil {
		f.known = map[string]fetched{}
	}
	f.known[address] = result
	return result, nil
}

func (f *fetcher) connect() error {
	if f.client != nil {
		return nil
	}
	options, err := hub.FromEnv()
	if err != nil {
		return err
	}
	options.Warn = f.warn
	if f.progress != nil {
		options.Progress = func(p hub.Progress) { f.progress(Progress{Step: "download", Done: p.Bytes, Total: p.TotalBytes}) }
	}
	f.client, err = hub.New(options)
	return err
}
