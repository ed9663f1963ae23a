package hub

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
)

const lfsType = "application/vnd.git-lfs+json"

// An lfsStore sends objects to a repository's large-file storage, where they stay
// unseen until a commit names them.
type lfsStore struct {
	*Client
	commit   *Commit
	progress *meter
	// transfers bounds the PUTs of all files and their parts together.
	transfers *semaphore.Weighted
}

type lfsAction struct {
	Href   string
	Header map[string]json.RawMessage
}

func (c *Client) storeLFS(ctx context.Context, commit *Commit, uploads []*Upload) error {
	s := &lfsStore{c, commit, &meter{client: c}, semaphore.NewWeighted(int64(c.opts.Workers))}
	objects := map[string]*Upload{}
	for _, u := range uploads {
		if objects[u.SHA256] == nil {
			objects[u.SHA256] = u
			s.progress.state.TotalFiles++
			s.progress.state.TotalBytes += u.Size
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(c.opts.Workers)
	for _, u := range objects {
		group.Go(func() error {
			if err := s.store(ctx, u); err != nil {
				return fmt.Errorf("uploading %s: %w", u.Path, err)
			}
			s.progress.add(1, 0)
			return nil
		})
	}
	return group.Wait()
}

func (s *lfsStore) store(ctx context.Context, u *Upload) error {
	upload, verify, err := s.negotiate(ctx, u)
	if err != nil {
		return err
	}
	if upload == nil { // The storage has it, perhaps from a push that was interrupted.
		s.progress.add(0, u.Size)
		return nil
	}
	content, err := u.open()
	if err != nil {
		return err
	}
	defer content.Close()
	if _, inParts := upload.Header["chunk_size"]; inParts {
		err = s.putParts(ctx, upload, u, content)
	} else {
		_, err = s.put(ctx, upload.Href, io.NewSectionReader(content, 0, u.Size))
	}
	if err != nil || verify == nil {
		return err
	}
	return s.call(ctx, postJSON(s.viaEndpoint(verify.Href), object{"oid": u.SHA256, "size": u.Size}), nil)
}

func postLFS(address string, body object) request {
	r := post(address, lfsType, body.encode())
	r.header.Set("Accept", lfsType)
	return r
}

// negotiate asks where to send one object. The protocol allows many in a request, but
// the signed addresses of the last would expire while the first were being sent.
func (s *lfsStore) negotiate(ctx context.Context, u *Upload) (upload, verify *lfsAction, err error) {
	body := object{
		"operation": "upload", "transfers": []string{"basic", "multipart"}, "hash_algo": "sha256",
		"objects": []object{{"oid": u.SHA256, "size": u.Size}},
	}
	if !s.commit.CreatePR { // Naming the branch would demand the right to write to it.
		body["ref"] = object{"name": s.commit.Branch}
	}
	var reply struct {
		Objects []struct {
			OID     string
			Error   *struct{ Message string }
			Actions struct{ Upload, Verify *lfsAction }
		}
	}
	if err := s.call(ctx, postLFS(s.repoURL(s.commit.Repo)+".git/info/lfs/objects/batch", body), &reply); err != nil {
		return nil, nil, err
	}
	if len(reply.Objects) != 1 || reply.Objects[0].OID != u.SHA256 {
		return nil, nil, errors.New("the Hub's storage answered about a different file")
	}
	answer := reply.Objects[0]
	if answer.Error != nil {
		return nil, nil, fmt.Errorf("the Hub's storage refuses it: %s", s.serverText(answer.Error.Message))
	}
	return answer.Actions.Upload, answer.Actions.Verify, nil
}

func (s *lfsStore) putParts(ctx context.Context, action *lfsAction, u *Upload, content io.ReaderAt) error {
	chunkSize, err := strconv.ParseInt(strings.Trim(string(action.Header["chunk_size"]), `"`), 10, 64)
	addresses := partAddresses(action.Header)
	if err != nil || chunkSize <= 0 || int64(len(addresses)) != (u.Size-1)/chunkSize+1 {
		return errors.New("the parts that the Hub's storage asks for do not add up to the file")
	}
	parts := make([]object, len(addresses))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(s.opts.Workers)
	for i, address := range addresses {
		group.Go(func() error {
			start := int64(i) * chunkSize
			etag, err := s.put(groupCtx, address, io.NewSectionReader(content, start, min(chunkSize, u.Size-start)))
			if err == nil && etag == "" {
				err = fmt.Errorf("the storage gave no ETag for part %d", i+1)
			}
			parts[i] = object{"partNumber": i + 1, "etag": etag}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	completion := postLFS(s.viaEndpoint(action.Href), object{"oid": u.SHA256, "parts": parts})
	completion.anonymous = true
	err = s.call(ctx, completion, nil)
	if statusOf(err)/100 == 4 {
		// An upload can be completed only once, so a retry after a lost reply is refused.
		if again, _, askErr := s.negotiate(ctx, u); askErr == nil && again == nil {
			return nil
		}
	}
	return err
}

// partAddresses returns the values of the keys 1, 2, 3…, which may be padded with zeros.
func partAddresses(header map[string]json.RawMessage) []string {
	byNumber := map[int]string{}
	for key, value := range header {
		var address string
		if number, err := strconv.Atoi(key); err == nil && json.Unmarshal(value, &address) == nil {
			byNumber[number] = address
		}
	}
	var addresses []string
	for number := 1; byNumber[number] != ""; number++ {
		addresses = append(addresses, byNumber[number])
	}
	return addresses
}

// put sends bytes to a signed address, and returns their ETag.
func (s *lfsStore) put(ctx context.Context, address string, content *io.SectionReader) (etag string, err error) {
	if err := s.transfers.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer s.transfers.Release(1)
	progress := &gauge{meter: s.progress}
	r := request{
		method: http.MethodPut, url: s.viaEndpoint(address), size: content.Size(), anonymous: true,
		body: func() io.Reader {
			return &gaugedReader{reader: io.NewSectionReader(content, 0, content.Size()), gauge: progress}
		},
	}
	err = s.retry(ctx, maxAttempts, func() error {
		return s.send(ctx, r, func(resp *http.Response) error {
			etag = resp.Header.Get("ETag")
			progress.set(content.Size())
			return nil
		})
	})
	return etag, err
}

type gaugedReader struct {
	reader io.Reader
	gauge  *gauge
	read   int64
}

func (r *gaugedReader) Read(p []byte) (int, error) {
	n, err := r.reader.Read(p)
	r.read += int64(n)
	r.gauge.set(r.read)
	return n, err
}
