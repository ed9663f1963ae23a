// Package embedding gets the vectors of texts from the user's own OpenAI-compatible server.
package embedding

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// KeyVariable names the environment variable whose value is sent as a bearer token.
const KeyVariable = "EMBEDDINGS_API_KEY"

// batchSize is the most that Text Embeddings Inference accepts by default.
const batchSize = 32

// Options say which server and model to use.
type Options struct {
	URL, Model string
	// Key may be empty.
	Key string
	// CacheDir holds the vectors of earlier runs. If it is empty, none are kept.
	CacheDir string
	// Backoff is the wait before the first retry, by default a second.
	Backoff time.Duration
	// Warn may be nil.
	Warn func(string)
}

// WithEnvironment adds the user's key, and a cache in the user's cache folder if there is one.
func (o Options) WithEnvironment() Options {
	o.Key = os.Getenv(KeyVariable)
	if dir, err := os.UserCacheDir(); err == nil {
		o.CacheDir = filepath.Join(dir, "rollsift", "embeddings")
	}
	return o
}

// endpoint accepts a server's address, its base URL for OpenAI clients, or the endpoint itself.
func (o Options) endpoint() (*url.URL, error) {
	u, err := url.Parse(o.URL)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" {
		return nil, errors.New("the embeddings server needs an http or https URL, such as http://localhost:8000/v1")
	}
	if u.Path = cmp.Or(strings.TrimRight(u.Path, "/"), "/v1"); !strings.HasSuffix(u.Path, "/embeddings") {
		u.Path += "/embeddings"
	}
	return u, nil
}

// Validate reports a URL that cannot be used.
func (o Options) Validate() error {
	_, err := o.endpoint()
	return err
}

// A Client is safe for concurrent use.
type Client struct {
	options  Options
	endpoint string
	// shown is the endpoint without the parts that may hold a credential.
	shown      string
	http       *http.Client
	cache      *cache
	dimensions atomic.Int64
}

// Open reads the cache, and sends nothing yet.
func Open(o Options) (*Client, error) {
	u, err := o.endpoint()
	if err != nil {
		return nil, err
	}
	o.Backoff = cmp.Or(o.Backoff, time.Second)
	if o.Warn == nil {
		o.Warn = func(string) {}
	}
	c := &Client{options: o, endpoint: u.String(), shown: u.Scheme + "://" + u.Host + u.Path}
	// The texts go to the server that the user named, and to no other.
	c.http = &http.Client{Timeout: 5 * time.Minute, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	c.cache = openCache(o.CacheDir, c.shown+"\n"+o.Model, o.Warn)
	return c, nil
}

// Close releases the cache's files.
func (c *Client) Close() { c.cache.close() }

// Embed returns a vector of length 1 for each text.
func (c *Client) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	byText := make(map[string][]float32, len(texts))
	var missing []string
	for _, text := range texts {
		if _, seen := byText[text]; !seen {
			if byText[text] = c.cache.get(text); byText[text] == nil {
				missing = append(missing, text)
			} else if err := c.checkDimensions(byText[text]); err != nil {
				return nil, err
			}
		}
	}
	for batch := range slices.Chunk(missing, batchSize) {
		vectors, err := c.fetch(ctx, batch)
		if err != nil {
			return nil, fmt.Errorf("the embeddings server at %s: %w", c.shown, err)
		}
		for i, text := range batch {
			if err := c.checkDimensions(vectors[i]); err != nil {
				return nil, err
			}
			byText[text] = vectors[i]
		}
		c.cache.put(batch, vectors)
	}
	vectors := make([][]float32, len(texts))
	for i, text := range texts {
		vectors[i] = byText[text]
	}
	return vectors, nil
}

func (c *Client) checkDimensions(vector []float32) error {
	c.dimensions.CompareAndSwap(0, int64(len(vector)))
	if first := c.dimensions.Load(); first != int64(len(vector)) {
		return fmt.Errorf("the model %q at %s returned embeddings of two sizes, %d and %d; if the model behind that name has changed, delete the cache %s",
			c.options.Model, c.shown, first, len(vector), c.cache.dir)
	}
	return nil
}
