package inspectai

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/internal/base/order"
	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/base/textfile"
	"github.com/rollsift/rollsift/internal/input/format"
)

// headerNames are where a .eval file says what was run. The second is all that a run has until it ends.
var headerNames = []string{"header.json", "_journal/start.json"}

// A header is what a log records once for all of its samples.
type header struct {
	eval, plan jsonval.Object
	// headline names the first scorer in the results, which a log has only once its run has ended.
	headline string
	// unseen is the log's own record, until its unread fields have been counted.
	unseen jsonval.Object
}

func newHeader(log jsonval.Object) *header {
	return &header{eval: log.Get("eval").Object(), plan: log.Get("plan").Object(), headline: log.Get("results").Path("scores.0.scorer").Text(), unseen: log}
}

// firstScorer names the scorer that gives a sample its reward. The order of the sample's own
// scores is the last resort: a sample may lack a score, and a tool may have sorted the keys.
func (h *header) firstScorer(scores jsonval.Object) string {
	declared := h.eval.Get("scorers").Path("0.name").Text()
	switch {
	case h.headline != "" || len(scores) == 0:
		return h.headline
	case scores.Get(declared) != "":
		return declared
	default:
		return scores[0].Key
	}
}

func splitLog(_ *format.File, rec *format.Record) (jsonval.Value, any) {
	return format.Top(rec).Get("samples"), newHeader(format.Top(rec))
}

// unzipLog yields the samples of a .eval file one at a time, or returns nil for another zip file.
func unzipLog(archive *zip.Reader) iter.Seq2[*format.Record, error] {
	archive.RegisterDecompressor(zstd.ZipMethodWinZip, zstd.ZipDecompressor())
	members := map[string]*zip.File{}
	for _, member := range archive.File {
		members[member.Name] = member // a sample that was run again is appended under its old name
	}
	at := slices.IndexFunc(headerNames, func(name string) bool { return members[name] != nil })
	if at < 0 {
		return nil
	}
	return func(yield func(*format.Record, error) bool) {
		first, err := readMember(members[headerNames[at]], 0)
		if err != nil {
			yield(first, err)
			return
		}
		log, number := newHeader(format.Top(first)), int64(0)
		for _, name := range slices.SortedFunc(maps.Keys(members), order.Natural) {
			if !isSample(name) {
				continue
			}
			rec, err := readMember(members[name], number)
			format.Remember(rec, log)
			if number++; !yield(rec, err) {
				return
			}
		}
	}
}

func isSample(name string) bool {
	return strings.HasPrefix(name, "samples/") && path.Ext(name) == ".json"
}

func readMember(member *zip.File, number int64) (*format.Record, error) {
	text, err := memberText(member)
	if err == nil {
		s := pyjson.NewScanner(text)
		rec := format.ScanRecord(s, text, number, sampleFields)
		if err = s.End(); err == nil {
			return rec, nil
		}
	}
	return format.NewRecord("", nil, number), fmt.Errorf("%.100q in the log cannot be read: %w", member.Name, err)
}

func memberText(member *zip.File) (string, error) {
	// The zip reader fails as soon as a member outgrows the size that it states.
	if member.UncompressedSize64 > textfile.MaxRecord {
		return "", errors.New("it is larger than the limit of 1 GiB")
	}
	content, err := member.Open()
	if err != nil {
		return "", err
	}
	defer content.Close()
	data, err := io.ReadAll(content)
	return format.View(data), err
}

// surveyUnpacked links the samples of a .eval file that was unpacked to its header.
func surveyUnpacked(_ format.Input, files []*format.Candidate) {
	for _, file := range files {
		if dir := filepath.Dir(file.Path); filepath.Base(dir) == "samples" {
			file.Side = append(file.Side, filepath.Join(filepath.Dir(dir), headerNames[0]))
		}
	}
}

func headerOf(f *format.File, rec *format.Record) (*header, error) {
	if known, ok := format.Recall(rec).(*header); ok {
		return known, nil
	}
	side, err := format.SideDocument(f, headerNames[0])
	log := newHeader(side)
	log.unseen = nil // It is not a record of the input.
	return log, err
}
