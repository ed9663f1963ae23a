// Package hub is a client for the Hugging Face Hub. It downloads into the cache
// that Python's huggingface_hub uses, and uploads through Git LFS.
package hub

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"
)

// DefaultRevision is the branch that is meant when none is named.
const DefaultRevision = "main"

const (
	defaultEndpoint = "https://huggingface.co"
	defaultWorkers  = 8
	defaultStall    = 30 * time.Second
	defaultBackoff  = time.Second
)

// Options configure a Client. FromEnv fills them as Python would.
type Options struct {
	Endpoint   string
	CacheDir   string
	Token      Token
	Offline    bool
	NoSymlinks bool
	// Anonymous leaves the token unused.
	Anonymous bool

	// Workers is the number of transfers that run at once.
	Workers int
	// Stall is how long a transfer may go without progress before it is tried again.
	Stall time.Duration
	// Backoff is the wait before the first retry. It doubles three times.
	Backoff time.Duration

	// Progress and Warn may be nil. No two calls of them overlap.
	Progress func(Progress)
	Warn     func(message string)
}

// A Client talks to one Hub. It is safe for concurrent use.
type Client struct {
	opts     Options
	endpoint *url.URL
	http     *http.Client
	gate     gate

	callbacks sync.Mutex
	// pins keeps a branch at one commit for the client's life, so that two paths
	// in one repository never come from different commits.
	pins sync.Map // pin → commit
}

type pin struct {
	repo     Repo
	revision string
}

// New returns a client. It sends no request.
func New(opts Options) (*Client, error) {
	opts.Endpoint = strings.TrimRight(cmp.Or(opts.Endpoint, defaultEndpoint), "/")
	opts.Workers = cmp.Or(opts.Workers, defaultWorkers)
	opts.Stall = cmp.Or(opts.Stall, defaultStall)
	opts.Backoff = cmp.Or(opts.Backoff, defaultBackoff)
	if opts.Anonymous {
		opts.Token = Token{}
	}

	endpoint, err := url.Parse(opts.Endpoint)
	if err != nil || endpoint.Host == "" || (endpoint.Scheme != "https" && endpoint.Scheme != "http") {
		// The value is not quoted, because it may hold a password.
		return nil, fmt.Errorf("HF_ENDPOINT is not an http or https address; set it to one such as %s", defaultEndpoint)
	}
	if opts.CacheDir == "" {
		return nil, errors.New("no folder for the Hugging Face cache is known; set HF_HOME")
	}
	if strings.ContainsFunc(opts.Token.reveal(), func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("the Hub token contains a space or another invalid character; check HF_TOKEN and the token file")
	}

	// HTTP/2 would put every worker on one connection, which one stall then blocks.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	c := &Client{opts: opts, endpoint: endpoint}
	c.http = &http.Client{
		CheckRedirect: c.checkRedirect,
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			Protocols:           &protocols,
			MaxIdleConnsPerHost: opts.Workers,
			IdleConnTimeout:     time.Minute,
		},
	}
	return c, nil
}

// HasToken reports whether requests to the Hub are signed in.
func (c *Client) HasToken() bool { return c.opts.Token.reveal() != "" }

// WebURL returns the address of a repository's page.
func (c *Client) WebURL(repo Repo) string { return displayURL(c.repoURL(repo)) }

func (c *Client) repoURL(repo Repo) string {
	if repo.Kind == Model {
		return c.opts.Endpoint + "/" + repo.ID
	}
	return c.opts.Endpoint + "/" + string(repo.Kind) + "/" + repo.ID
}

func (c *Client) repoAPI(repo Repo) string {
	return c.opts.Endpoint + "/api/" + string(repo.Kind) + "/" + repo.ID
}

func (c *Client) apiURL(repo Repo, route, revision string) string {
	return c.repoAPI(repo) + "/" + route + "/" + url.PathEscape(revision)
}

func (c *Client) warnf(format string, args ...any) {
	if c.opts.Warn == nil {
		return
	}
	c.callbacks.Lock()
	defer c.callbacks.Unlock()
	c.opts.Warn(fmt.Sprintf(format, args...))
}

// Progress describes one batch of transfers. Files that need no transfer are
// not counted. The last report of a batch that succeeds has Files == TotalFiles.
type Progress struct {
	Files, TotalFiles int
	Bytes, TotalBytes int64
}

// A meter adds up the progress of one batch.
type meter struct {
	client *Client
	state  Progress
}

func (m *meter) add(files int, bytes int64) {
	if m.client.opts.Progress == nil {
		return
	}
	m.client.callbacks.Lock()
	defer m.client.callbacks.Unlock()
	m.state.Files += files
	m.state.Bytes += bytes
	m.client.opts.Progress(m.state)
}

// A gauge is one transfer's share of a meter. It moves back when the transfer starts over.
type gauge struct {
	meter *meter
	mu    sync.Mutex
	at    int64
}

func (g *gauge) set(bytes int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if bytes != g.at {
		g.meter.add(0, bytes-g.at)
		g.at = bytes
	}
}
