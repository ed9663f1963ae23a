package embedding

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rollsift/rollsift/internal/guard/embedding/embeddingtest"
)

// byInitial gives vectors of length 5.
func byInitial(text string) []float32 {
	if text[0] == 'a' {
		return []float32{3, 4}
	}
	return []float32{0, 5}
}

var a, other = []float32{0.6, 0.8}, []float32{0, 1}

func embed(t *testing.T, o Options, texts ...string) ([][]float32, error) {
	t.Helper()
	if o.Backoff = time.Millisecond; o.Model == "" {
		o.Model = "m"
	}
	c, err := Open(o)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	return c.Embed(t.Context(), texts)
}

func expect(t *testing.T, o Options, texts []string, want ...[]float32) {
	t.Helper()
	if got, err := embed(t, o, texts...); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %v, %v; want %v", got, err, want)
	}
}

func TestBatchesAndOrder(t *testing.T) {
	server := embeddingtest.New(t, byInitial, nil)
	var texts []string
	var want [][]float32
	for i := range 35 {
		texts, want = append(texts, fmt.Sprint("a", i), fmt.Sprint("b", i), "a0"), append(want, a, other, a)
	}
	for _, path := range []string{"", "/v1/", "/v1/embeddings"} {
		expect(t, Options{URL: server.URL + path}, texts, want...)
		if b := server.Take(); len(b) != 3 || len(b[0]) != 32 || len(b[2]) != 6 {
			t.Errorf("sent %q, want the 70 different texts as 32, 32 and 6", b)
		}
	}
}

func TestCache(t *testing.T) {
	server := embeddingtest.New(t, byInitial, nil)
	o := Options{URL: server.URL, CacheDir: t.TempDir()}
	sends := func(o Options, want string) {
		t.Helper()
		expect(t, o, []string{"a", "b"}, a, other)
		if got := strings.Join(slices.Concat(server.Take()...), " "); got != want {
			t.Errorf("sent %q, want %q", got, want)
		}
	}
	sends(o, "a b")
	sends(o, "")

	files, _ := filepath.Glob(filepath.Join(o.CacheDir, "*", "*"))
	content, err := os.ReadFile(files[0])
	if err != nil {
		t.Fatal(err)
	}
	content[headerBytes] ^= 1 // The first vector is damaged, and the second cut short.
	if err := os.WriteFile(files[0], content[:len(content)-1], 0o600); err != nil {
		t.Fatal(err)
	}
	sends(o, "a b")
	sends(o, "")

	o.Model = "another"
	sends(o, "a b")

	warnings := 0
	sends(Options{URL: server.URL, CacheDir: files[0], Warn: func(string) { warnings++ }}, "a b")
	if warnings != 1 {
		t.Errorf("%d warnings of a cache that cannot be written, want 1", warnings)
	}
}

func TestRetries(t *testing.T) {
	statuses := []int{http.StatusTooManyRequests, http.StatusServiceUnavailable, 0}
	server := embeddingtest.New(t, byInitial, func(w http.ResponseWriter, _ *http.Request, _ []string) bool {
		if len(statuses) == 0 {
			return false
		}
		status := statuses[0]
		if statuses = statuses[1:]; status == 0 {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(status)
		return true
	})
	expect(t, Options{URL: server.URL}, []string{"a"}, a)
}

func TestServerWithSmallLimits(t *testing.T) {
	server := embeddingtest.New(t, byInitial, func(w http.ResponseWriter, _ *http.Request, texts []string) bool {
		tooLarge := len(texts) > 1 || len(texts[0]) > 300
		if tooLarge {
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		}
		return tooLarge
	})
	expect(t, Options{URL: server.URL}, []string{"b", strings.Repeat("a", 1000), "c"}, other, a, other)
}

func TestBadReplies(t *testing.T) {
	elsewhere := embeddingtest.New(t, byInitial, nil)
	for _, c := range []struct {
		status     int
		body, want string
		requests   int
	}{
		{500, "out of memory", `"out of memory" (tried 5 times)`, 5},
		{401, "wrong key hunter2", `"wrong key [key]"; set EMBEDDINGS_API_KEY`, 1},
		{400, "no such model", "no such model", 2},
		{307, "", "redirects are not followed", 1},
		{200, "<html>", "not a list of embeddings", 1},
		{200, `{"data":[]}`, "0 embeddings for 2 texts", 1},
		{200, `{"data":[{"index":0,"embedding":[1]},{"index":0,"embedding":[1]}]}`, "index 0", 1},
		{200, `{"data":[{"embedding":[1]},{"embedding":[0]}]}`, "empty embedding", 1},
		{200, `{"data":[{"embedding":[1]},{"embedding":[1,2]}]}`, "two sizes, 1 and 2", 1},
	} {
		server := embeddingtest.New(t, byInitial, func(w http.ResponseWriter, r *http.Request, _ []string) bool {
			if got := r.Header.Get("Authorization"); got != "Bearer hunter2" {
				t.Errorf("Authorization is %q", got)
			}
			w.Header().Set("Location", elsewhere.URL+"/v1/embeddings")
			http.Error(w, c.body, c.status)
			return true
		})
		_, err := embed(t, Options{URL: server.URL + "?key=hunter2", Key: "hunter2"}, "a", "b")
		if n := len(server.Take()); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") || n != c.requests {
			t.Errorf("%d %s: got %v after %d requests, want %q after %d", c.status, c.body, err, n, c.want, c.requests)
		}
	}
	if sent := elsewhere.Take(); sent != nil {
		t.Errorf("a redirect took %q to another server", sent)
	}
}
