// Package model loads what a student model brings to a dataset: its tokenizer,
// its special tokens and its chat templates.
package model

import (
	"crypto/sha256"
	_ "embed" // For the built-in template.
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/bpe"
	"github.com/rollsift/rollsift/internal/pyjson"
	"github.com/rollsift/rollsift/internal/textfile"
)

// DefaultEncoding gives the counts when no tokenizer is named.
const DefaultEncoding = "o200k_base"

// ChatML names the built-in template.
const ChatML = "chatml"

//go:embed chatml.jinja
var chatML string

const (
	maxTemplate  = 1 << 20
	maxModelFile = 1 << 30
)

// A Template is the source of a chat template.
type Template struct {
	// Name is for people, and holds no folder.
	Name   string
	Source string
}

// A Model is a tokenizer with the templates that go with it.
type Model struct {
	Tokenizer *bpe.Tokenizer
	// TokenizerSHA256 is the hash of tokenizer.json, and empty for an OpenAI encoding.
	TokenizerSHA256 string
	// SpecialTokens maps bos_token and the like to their text.
	SpecialTokens map[string]string
	// Template renders a conversation with no tools, and ToolTemplate one with some.
	// Both are empty until UseTemplate is called.
	Template, ToolTemplate Template
	// Serving is the model's own default template, if it has one.
	Serving Template

	named map[string]Template
}

// IsEncoding reports whether name is one of the embedded OpenAI encodings.
func IsEncoding(name string) bool { return slices.Contains(bpe.OpenAIEncodings(), name) }

// Load reads an OpenAI encoding, by name, or a model folder.
func Load(source string) (*Model, error) {
	if IsEncoding(source) {
		tokenizer, err := bpe.OpenAI(source, "<|im_start|>", "<|im_end|>")
		return &Model{Tokenizer: tokenizer, named: map[string]Template{"default": builtin()}}, err
	}

	var files bpe.Files
	for _, file := range []struct {
		name string
		data *[]byte
	}{
		{"tokenizer.json", &files.Tokenizer}, {"tokenizer_config.json", &files.TokenizerConfig},
		{"special_tokens_map.json", &files.SpecialTokensMap}, {"config.json", &files.Config},
	} {
		var err error
		if *file.data, err = readOptional(filepath.Join(source, file.name), maxModelFile); err != nil {
			return nil, err
		}
	}
	if files.Tokenizer == nil {
		return nil, fmt.Errorf("%s has no tokenizer.json; transformers writes one with AutoTokenizer.from_pretrained(MODEL).save_pretrained(FOLDER)", source)
	}

	sum := make(chan string, 1)
	go func() { sum <- SHA256(files.Tokenizer) }()
	tokenizer, err := bpe.ParseModel(files)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	m := &Model{Tokenizer: tokenizer, TokenizerSHA256: <-sum, SpecialTokens: map[string]string{}, named: map[string]Template{}}
	config := members(string(files.TokenizerConfig))
	m.readSpecialTokens(config)
	if config["added_tokens_decoder"] == "" {
		m.readSpecialTokens(members(string(files.SpecialTokensMap)))
	}
	if err := m.readTemplates(source, config["chat_template"]); err != nil {
		return nil, err
	}
	m.Serving = m.named["default"]
	return m, nil
}

// SHA256 returns the hash of data in hexadecimal.
func SHA256(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func builtin() Template { return Template{Name: "the built-in ChatML template", Source: chatML} }

func readOptional(path string, limit int64) ([]byte, error) {
	data, err := textfile.ReadFile(path, limit)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// members returns the values of a JSON object by key, and nothing for any other text.
func members(object string) map[string]string {
	object = strings.TrimSpace(object)
	if pyjson.KindOf(object) != pyjson.Object || pyjson.Validate(object) != nil {
		return nil
	}
	return maps.Collect(pyjson.Members(object))
}

func text(raw string) string {
	if pyjson.KindOf(raw) != pyjson.String {
		return ""
	}
	s, _ := pyjson.Unquote(raw)
	return s
}

func (m *Model) readSpecialTokens(config map[string]string) {
	for _, group := range []map[string]string{config, members(config["extra_special_tokens"]), members(config["model_specific_special_tokens"])} {
		for key, raw := range group {
			if token := text(raw) + text(members(raw)["content"]); token != "" && strings.HasSuffix(key, "_token") {
				m.SpecialTokens[key] = token
			}
		}
	}
}

// readTemplates follows transformers: template files win over tokenizer_config.json.
func (m *Model) readTemplates(dir, configured string) error {
	paths := map[string]string{"default": filepath.Join(dir, "chat_template.jinja")}
	extra, err := os.ReadDir(filepath.Join(dir, "additional_chat_templates"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range extra {
		if name, ok := strings.CutSuffix(entry.Name(), ".jinja"); ok {
			paths[name] = filepath.Join(dir, "additional_chat_templates", entry.Name())
		}
	}
	for name, path := range paths {
		source, err := readOptional(path, maxTemplate)
		if err != nil {
			return err
		}
		if source != nil {
			m.named[name] = Template{Name: filepath.Base(path), Source: string(source)}
		}
	}
	if len(m.named) > 0 {
		return nil
	}

	if configured == "" {
		// Models with a processor keep their template here.
		legacy, err := readOptional(filepath.Join(dir, "chat_template.json"), 4*maxTemplate)
		if err != nil {
			return err
		}
		configured = members(string(legacy))["chat_template"]
	}
	if source := text(configured); source != "" {
		m.named["default"] = Template{Name: "the model's template", Source: source}
	} else if pyjson.KindOf(configured) == pyjson.Array {
		for entry := range pyjson.Elements(configured) {
			fields := members(entry)
			name := text(fields["name"])
			m.named[name] = Template{Name: fmt.Sprintf("the model's template %q", name), Source: text(fields["template"])}
		}
	}
	return nil
}

// UseTemplate picks one of the model's named templates, ChatML or a file. With
// no choice it picks as transformers does: tool_use for rows with tools, else default.
func (m *Model) UseTemplate(choice string) error {
	chosen, named := m.named[choice]
	names := strings.Join(append(slices.Sorted(maps.Keys(m.named)), ChatML), ", ")
	switch {
	case choice == "":
		if m.Template, named = m.named["default"]; !named {
			return fmt.Errorf("the model has no default chat template; set template to a .jinja file or to one of: %s", names)
		}
		if m.ToolTemplate, named = m.named["tool_use"]; !named {
			m.ToolTemplate = m.Template
		}
		return nil
	case named:
	case choice == ChatML:
		chosen = builtin()
	default:
		source, err := textfile.ReadFile(choice, maxTemplate)
		if errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s is neither a file nor one of the named templates: %s", choice, names)
		} else if err != nil {
			return err
		}
		chosen = Template{Name: filepath.Base(choice), Source: string(source)}
	}
	m.Template, m.ToolTemplate = chosen, chosen
	return nil
}
