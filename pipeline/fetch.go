package pipeline

import (
	"context"
	"fmt"
	"strings"
)

type fetched struct {
	Path   string
	Files  []string
	Commit string
}

type fetcher struct{}

func (f *fetcher) dataset(_ context.Context, path string, _ func(string) bool) (fetched, error) {
	if strings.HasPrefix(path, "hf://") {
		return fetched{}, fmt.Errorf("%s: only local paths can be read", path)
	}
	return fetched{Path: path}, nil
}

func (f *fetcher) model(_ context.Context, name string) (fetched, error) {
	return fetched{}, fmt.Errorf("%s: only local model folders can be read", name)
}
