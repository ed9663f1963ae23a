package hub

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	maxRedirects = 20
	maxReplySize = 64 << 20
	// writePatience multiplies the stall limit of requests with a body: the Hub
	// may work for a minute on a commit before it answers.
	writePatience = 4
)

// A request can be sent more than once.
type request struct {
	method string
	url    string
	header http.Header
	body   func() io.Reader
	size   int64
	// anonymous withholds the token even from the Hub's own origin.
	anonymous bool
}

func get(address string) request {
	return request{method: http.MethodGet, url: address, header: http.Header{}}
}

func post(address, contentType string, body []byte) request {
	return request{
		method: http.MethodPost, url: address, header: http.Header{"Content-Type": {contentType}},
		body: func() io.Reader { return bytes.NewReader(body) }, size: int64(len(body)),
	}
}

// An object is the JSON body of a request.
type object map[string]any

func (o object) encode() []byte {
	text, _ := json.Marshal(o) // It holds only strings, numbers and lists of them.
	return append(text, '\n')
}

func postJSON(address string, body object) request {
	return post(address, "application/json", body.encode())
}

// send makes one attempt, and passes a successful reply to handle.
func (c *Client) send(parent context.Context, r request, handle func(*http.Response) error) error {
	if c.opts.Offline {
		return ErrOffline
	}
	if err := c.gate.wait(parent); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	limit := c.opts.Stall
	if r.body != nil {
		limit *= writePatience
	}
	watchdog := time.AfterFunc(limit, func() {
		cancel(fmt.Errorf("no progress for %s (HF_HUB_DOWNLOAD_TIMEOUT changes the limit)", limit))
	})
	defer watchdog.Stop()
	alive := func() { watchdog.Reset(limit) }
	broken := func(err error) error {
		if parent.Err() != nil {
			return parent.Err()
		}
		return c.networkError(r.url, cmp.Or(context.Cause(ctx), err))
	}

	req, err := http.NewRequestWithContext(ctx, r.method, r.url, nil)
	if err != nil {
		return errors.New("the Hub returned an invalid URL")
	}
	maps.Copy(req.Header, r.header)
	req.Header.Set("User-Agent", "rollsift")
	if c.HasToken() && !r.anonymous && c.isHub(req.URL) {
		req.Header.Set("Authorization", "Bearer "+c.opts.Token.reveal())
	}
	if r.body != nil && r.size > 0 {
		open := func() io.ReadCloser {
			return &watchedBody{io.NopCloser(r.body()), alive, func(err error) error { return err }}
		}
		req.Body, req.ContentLength = open(), r.size
		req.GetBody = func() (io.ReadCloser, error) { return open(), nil }
	}

	resp, err := c.http.Do(req)
	if err != nil {
		return broken(err)
	}
	defer resp.Body.Close()
	resp.Body = &watchedBody{resp.Body, alive, broken}
	if resp.StatusCode/100 != 2 {
		return c.statusError(resp)
	}
	return handle(resp)
}

// call sends a request until it succeeds, and decodes its JSON reply unless reply is nil.
func (c *Client) call(ctx context.Context, r request, reply any) error {
	return c.retry(ctx, maxAttempts, func() error {
		return c.send(ctx, r, func(resp *http.Response) error { return decodeReply(resp, reply) })
	})
}

func decodeReply(resp *http.Response, reply any) error {
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxReplySize))
	if err != nil || reply == nil {
		return err
	}
	if err := json.Unmarshal(body, reply); err != nil {
		return fmt.Errorf("%s did not answer as the Hub does (%w); check HF_ENDPOINT and any proxy",
			displayURL(resp.Request.URL.String()), err)
	}
	return nil
}

// checkRedirect keeps the token only while every hop stays on the Hub's origin.
// The rule of net/http ignores the port and trusts subdomains, such as a CDN's.
func (c *Client) checkRedirect(next *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return fmt.Errorf("more than %d redirects", maxRedirects)
	}
	next.Header.Del("Referer") // It can hold a signed address.
	for _, hop := range append([]*http.Request{next}, via...) {
		if !c.isHub(hop.URL) {
			next.Header.Del("Authorization")
		}
	}
	return nil
}

func (c *Client) isHub(u *url.URL) bool { return origin(u) == origin(c.endpoint) }

func origin(u *url.URL) [3]string {
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	return [3]string{u.Scheme, strings.ToLower(u.Hostname()), port}
}

// viaEndpoint points an address on the public Hub at the mirror in use, which
// passes such addresses on unchanged.
func (c *Client) viaEndpoint(address string) string {
	if rest, ok := strings.CutPrefix(address, defaultEndpoint+"/"); ok {
		return c.opts.Endpoint + "/" + rest
	}
	return address
}

// A watchedBody tells the watchdog of each read, and names its own failures so
// that they can be told from those of the disk.
type watchedBody struct {
	io.ReadCloser
	alive  func()
	broken func(error) error
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.alive()
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.broken(err)
	}
	return n, err
}
