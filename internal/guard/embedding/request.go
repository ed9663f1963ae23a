package embedding

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	maxAttempts   = 5
	maxWait       = 2 * time.Minute
	maxReplyBytes = 64 << 20
	// No model's context is too short for a text of this size.
	fitsAnyModel = 200
)

// A refusal is a reply with another status than 200.
type refusal struct {
	status int
	text   string
	wait   time.Duration
}

func (r *refusal) Error() string {
	advice := ""
	switch {
	case r.status == http.StatusUnauthorized || r.status == http.StatusForbidden:
		advice = "; set " + KeyVariable + " to a key that it accepts"
	case r.status == http.StatusNotFound:
		advice = "; check the URL and the model's name"
	case r.status/100 == 3:
		advice = "; redirects are not followed, so give the final URL"
	}
	return fmt.Sprintf("it answered %d %s: %.200q%s", r.status, http.StatusText(r.status), r.text, advice)
}

func (r *refusal) transient() bool {
	return r.status == http.StatusRequestTimeout || r.status == http.StatusTooManyRequests || r.status >= 500
}

// mayBeTooLarge covers the ways in which servers refuse a long batch or text.
func (r *refusal) mayBeTooLarge() bool {
	return r.status == http.StatusBadRequest || r.status == http.StatusRequestEntityTooLarge || r.status == http.StatusUnprocessableEntity
}

// fetch halves a batch that is refused, and then a single text.
func (c *Client) fetch(ctx context.Context, texts []string) ([][]float32, error) {
	body, err := c.postWithRetries(ctx, texts)
	if err == nil {
		return parseVectors(body, len(texts))
	}
	switch r, refused := errors.AsType[*refusal](err); {
	case !refused || !r.mayBeTooLarge():
	case len(texts) > 1:
		first, err := c.fetch(ctx, texts[:len(texts)/2])
		if err != nil {
			return nil, err
		}
		second, err := c.fetch(ctx, texts[len(texts)/2:])
		return append(first, second...), err
	case len(texts[0]) > fitsAnyModel:
		return c.fetch(ctx, []string{strings.ToValidUTF8(texts[0][:len(texts[0])/2], "")})
	}
	return nil, err
}

func (c *Client) postWithRetries(ctx context.Context, texts []string) ([]byte, error) {
	for attempt := 1; ; attempt++ {
		body, err := c.post(ctx, texts)
		r, refused := errors.AsType[*refusal](err)
		switch {
		case err == nil, ctx.Err() != nil, refused && !r.transient():
			return body, err
		case attempt == maxAttempts:
			return nil, fmt.Errorf("%w (tried %d times); check that it is running", err, attempt)
		}
		wait := c.options.Backoff << (attempt - 1)
		if refused {
			wait = max(wait, r.wait)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(wait):
		}
	}
}

func (c *Client) post(ctx context.Context, texts []string) ([]byte, error) {
	payload, err := json.Marshal(map[string]any{"model": c.options.Model, "input": texts, "encoding_format": "float"})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.endpoint, bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.options.Key != "" {
		request.Header.Set("Authorization", "Bearer "+c.options.Key)
	}
	reply, err := c.http.Do(request)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return nil, withURL.Err // The URL's query may hold a key.
	} else if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(io.LimitReader(reply.Body, maxReplyBytes))
	if err != nil || reply.StatusCode == http.StatusOK {
		return body, err
	}
	r := &refusal{status: reply.StatusCode, text: strings.TrimSpace(string(body))}
	if c.options.Key != "" {
		r.text = strings.ReplaceAll(r.text, c.options.Key, "[key]")
	}
	if seconds, err := strconv.ParseUint(reply.Header.Get("Retry-After"), 10, 32); err == nil {
		r.wait = min(time.Duration(seconds)*time.Second, maxWait)
	}
	return nil, r
}

func parseVectors(body []byte, count int) ([][]float32, error) {
	var reply struct {
		Data []struct {
			Index     *int
			Embedding []float32
		}
	}
	if err := json.Unmarshal(body, &reply); err != nil {
		return nil, fmt.Errorf("its reply is not a list of embeddings in OpenAI's format: %w", err)
	}
	if len(reply.Data) != count {
		return nil, fmt.Errorf("it returned %d embeddings for %d texts; check that the URL is an OpenAI-compatible endpoint", len(reply.Data), count)
	}
	vectors := make([][]float32, count)
	for at, item := range reply.Data {
		if item.Index != nil {
			at = *item.Index
		}
		if at < 0 || at >= count || vectors[at] != nil {
			return nil, fmt.Errorf("the index %d in its reply is repeated or out of range", at)
		}
		if vectors[at] = item.Embedding; !normalize(vectors[at]) {
			return nil, errors.New("it returned an empty embedding; check that the model is an embedding model")
		}
	}
	return vectors, nil
}

func normalize(vector []float32) (ok bool) {
	sum := 0.0
	for _, x := range vector {
		sum += float64(x) * float64(x)
	}
	length := math.Sqrt(sum)
	for i, x := range vector {
		vector[i] = float32(float64(x) / length)
	}
	return sum > 0
}
