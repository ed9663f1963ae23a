package hub

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"sync"
	"time"
)

const (
	maxAttempts = 6
	// Waiting for the next rate-limit window is routine in a large download, so it has its own count.
	maxRateLimitWaits = 12
	maxWait           = time.Hour
)

// errAdvanced wraps the failure of an attempt that got further than any before it.
// It is not counted, so a large file gets through a connection that keeps breaking.
var errAdvanced = errors.New("interrupted")

// An exhaustedError is the last failure of a request that has used up its attempts.
type exhaustedError struct {
	last     error
	attempts int
}

func (e *exhaustedError) Error() string {
	return fmt.Sprintf("%v (tried %d times)", e.last, e.attempts)
}
func (e *exhaustedError) Unwrap() error { return e.last }

// retry calls attempt until it succeeds, fails for good, or has failed attempts times.
func (c *Client) retry(ctx context.Context, attempts int, attempt func() error) error {
	failures, waits := 0, 0
	for {
		err := attempt()
		reply, _ := errors.AsType[*statusError](err)
		var wait time.Duration
		switch {
		case statusOf(err) == http.StatusTooManyRequests:
			wait = c.backoff(waits)
			if reply.wait >= 0 {
				wait = reply.wait + c.opts.Backoff // The server rounds its seconds down.
			}
			if waits++; waits > maxRateLimitWaits || wait > maxWait {
				return fmt.Errorf("%w; try again later, and note that requests with a token have a higher limit", err)
			}
			if c.gate.closeFor(wait) {
				c.warnf("the Hub's rate limit is reached; waiting %s", wait.Round(time.Second))
			}
			continue
		case !transient(err):
			return err
		case errors.Is(err, errAdvanced):
			failures = 0
		default:
			if failures++; failures >= attempts {
				if _, counted := errors.AsType[*exhaustedError](err); counted { // The attempt had retries of its own.
					return err
				}
				return &exhaustedError{err, failures}
			}
			wait = c.backoff(failures - 1)
			if reply != nil {
				wait = max(wait, min(reply.wait, time.Minute))
			}
		}
		if err := sleep(ctx, wait); err != nil {
			return err
		}
	}
}

func (c *Client) backoff(failures int) time.Duration { return c.opts.Backoff << min(failures, 3) }

var exhaustedLimit = regexp.MustCompile(`;\s*r\s*=\s*0\s*;\s*t\s*=\s*(\d+)`)

// requestedWait reads RateLimit, or else Retry-After. It is negative if neither gives a time.
func requestedWait(header http.Header) time.Duration {
	text := header.Get("Retry-After")
	if match := exhaustedLimit.FindStringSubmatch(header.Get("RateLimit")); match != nil {
		text = match[1]
	}
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(text); err == nil {
		return min(max(0, time.Until(date)), 2*maxWait)
	}
	return -1
}

// A gate holds back every worker once one of them is told to wait.
type gate struct {
	mu    sync.Mutex
	opens time.Time
}

// closeFor reports whether the gate was open.
func (g *gate) closeFor(wait time.Duration) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := time.Now()
	wasOpen := !g.opens.After(now)
	if until := now.Add(wait); until.After(g.opens) {
		g.opens = until
	}
	return wasOpen
}

func (g *gate) wait(ctx context.Context) error {
	for {
		g.mu.Lock()
		left := time.Until(g.opens)
		g.mu.Unlock()
		if left <= 0 {
			return ctx.Err()
		}
		if err := sleep(ctx, left); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
