package hub

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/textfile"
)

const (
	tokenizerFile       = "tokenizer.json"
	tokenizerConfigFile = "tokenizer_config.json"
	templateFolder      = "additional_chat_templates"
)

// tokenizerFiles are those that decide ids, templates and end-of-turn tokens.
var tokenizerFiles = []string{
	tokenizerFile, tokenizerConfigFile, "special_tokens_map.json",
	"chat_template.jinja", "chat_template.json", "config.json", "generation_config.json",
}

// Tokenizer brings the tokenizer and the chat templates of the model OWNER/NAME[@REV]
// into the cache, and none of its weights. The snapshot's Dir can be read as a model folder.
func (c *Client) Tokenizer(ctx context.Context, name string) (*Snapshot, error) {
	at, err := ParseRepo(Model, name)
	if err != nil {
		return nil, err
	}
	snapshot, err := c.tokenizer(ctx, at)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return snapshot, nil
}

func (c *Client) tokenizer(ctx context.Context, at Location) (*Snapshot, error) {
	commit, err := c.pin(ctx, at)
	if err != nil {
		return nil, err
	}
	cache := c.cache(at.Repo)
	snapshot := &Snapshot{Commit: commit, Dir: cache.file(commit, "")}

	// The listing is not written to the cache. With it, Python would call a snapshot
	// without weights incomplete, and offline it would then skip the additional templates.
	tree := cache.readTree(commit)
	if tree == nil {
		cached, unknown := cache.tokenizerFiles(commit)
		usable := slices.Contains(cached, tokenizerFile) && !slices.Contains(unknown, tokenizerConfigFile)
		if tree, err = c.list(ctx, at.Repo, commit, usable); err != nil {
			return nil, err
		}
		if tree == nil {
			if len(unknown) > 0 {
				c.warnf("the cache does not say whether %s has %s; assuming that it does not (run once online to check)",
					at.Repo, strings.Join(unknown, " or "))
			}
			snapshot.Files = cached
			return snapshot, nil
		}
	}
	if _, ok := tree[tokenizerFile]; !ok {
		return nil, fmt.Errorf("commit %.8s has no %s; save one with AutoTokenizer's save_pretrained and give that folder", commit, tokenizerFile)
	}

	snapshot.Files = slices.DeleteFunc(slices.Sorted(maps.Keys(tree)), func(file string) bool {
		return !slices.Contains(tokenizerFiles, file) && !isAdditionalTemplate(file)
	})
	// tokenizer.json comes last, so that an interrupted download is never taken for a whole one.
	others := slices.DeleteFunc(slices.Clone(snapshot.Files), func(file string) bool { return file == tokenizerFile })
	for _, files := range [][]string{others, {tokenizerFile}} {
		if err := c.fetch(ctx, at.Repo, commit, tree, files); err != nil {
			return nil, err
		}
	}
	for _, file := range tokenizerFiles {
		if _, listed := tree[file]; !listed && !c.opts.Offline && !textfile.IsFile(cache.absenceMark(commit, file)) {
			c.noteCacheFault(writeFile(cache.absenceMark(commit, file), strings.NewReader("")))
		}
	}
	c.noteCacheFault(cache.writeRef(at.Revision, commit))
	return snapshot, nil
}

func isAdditionalTemplate(file string) bool {
	return path.Dir(file) == templateFolder && path.Ext(file) == ".jinja"
}

// tokenizerFiles returns the files that a snapshot holds, and those that it neither holds nor marks as absent.
func (c repoCache) tokenizerFiles(commit string) (cached, unknown []string) {
	for _, file := range tokenizerFiles {
		if textfile.IsFile(c.file(commit, file)) {
			cached = append(cached, file)
		} else if !textfile.IsFile(c.absenceMark(commit, file)) {
			unknown = append(unknown, file)
		}
	}
	templates, _ := os.ReadDir(c.file(commit, templateFolder)) // Most models have no such folder.
	for _, entry := range templates {
		if file := path.Join(templateFolder, entry.Name()); isAdditionalTemplate(file) {
			cached = append(cached, file)
		}
	}
	slices.Sort(cached)
	return cached, unknown
}
