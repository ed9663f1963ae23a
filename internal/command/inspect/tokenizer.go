package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/rollsift/rollsift/internal/build/settings"
	"github.com/rollsift/rollsift/internal/output/stored"
	"github.com/rollsift/rollsift/internal/storage"
	"github.com/rollsift/rollsift/internal/token/bpe"
	"github.com/rollsift/rollsift/internal/token/mask"
	"github.com/rollsift/rollsift/internal/token/student"
	"github.com/rollsift/rollsift/pipeline/dataset"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// loadTokenizer returns the build's tokenizer, or says why it is not at hand.
func loadTokenizer(ctx context.Context, request Request, manifest *dataset.Manifest) (stored.Tokenizer, error) {
	made := manifest.Tokenization
	if made == nil {
		return nil, errors.New("the build had no tokenize stage")
	}
	options := mask.DefaultOptions()
	if _, err := settings.Tokenize.Built(manifest, &options); err != nil {
		return nil, err
	}
	var recalled string
	if request.Config != nil {
		local, err := settings.Tokenize.Configured(request.Config)
		if err != nil {
			return nil, err
		}
		options.Template, recalled = cmp.Or(local.Template, options.Template), local.Tokenizer
		options.Variables = local.Variables // The manifest has them without their paths.
	}
	if !filepath.IsAbs(recalled) {
		recalled = ""
	}

	source := cmp.Or(request.Tokenizer, recalled, pinnedName(manifest))
	fetcher := &storage.Fetcher{Progress: request.Progress, Warn: request.Warn}
	m, err := loadModel(ctx, fetcher, source)
	if err == nil && made.Tokenizer != "" && (m.TokenizerSHA256 != made.TokenizerSHA256 || (m.TokenizerSHA256 == "" && source != made.Tokenizer)) {
		err = fmt.Errorf("%s differs from the tokenizer that the build used (%s), so it would show other text", source, made.Tokenizer)
	}
	if err != nil {
		if request.Tokenizer == "" {
			err = fmt.Errorf("%w; name the model's folder with --tokenizer", err)
		}
		return nil, err
	}
	if template, err := fetcher.All(ctx, options.Template); err == nil {
		options.Template = template.Path
	}
	// Stored ids can be read without the template; only their division into messages needs it.
	if m.UseTemplate(options.Template) == nil {
		if masker, err := mask.New(m, options); err == nil {
			return masker, nil
		}
	}
	return decoder{m.Tokenizer}, nil
}

// pinnedName is the tokenizer's name, if that is enough to get it, at the commit that the build used.
func pinnedName(m *dataset.Manifest) string {
	name := m.Tokenization.Tokenizer
	for _, input := range m.Inputs {
		if input.Role == "tokenize.tokenizer" && input.Commit != "" {
			repo, _, _ := strings.Cut(name, "@")
			return repo + "@" + input.Commit
		}
	}
	if student.IsEncoding(name) {
		return name
	}
	return ""
}

func loadModel(ctx context.Context, fetcher *storage.Fetcher, written string) (*student.Model, error) {
	if written == "" {
		return nil, errors.New("the tokenizer is not available")
	}
	source, err := student.Find(written, func(name string) (string, error) {
		local, err := fetcher.Model(ctx, name)
		return local.Path, err
	})
	if err != nil {
		return nil, err
	}
	return student.Load(source.Path)
}

// A decoder is a tokenizer with no template.
type decoder struct{ tokenizer *bpe.Tokenizer }

func (d decoder) Decode(ids []int32) string { return d.tokenizer.Decode(ids) }

func (decoder) Encode(*rollout.Conversation) (*rollout.Tokens, []int, error) {
	return nil, nil, errors.ErrUnsupported
}
