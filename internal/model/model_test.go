package model_test

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/rollsift/rollsift/internal/bpe/bpetest"
	"github.com/rollsift/rollsift/internal/model"
)

func load(t *testing.T, files map[string]string) *model.Model {
	t.Helper()
	dir := t.TempDir()
	files["tokenizer.json"] = string(bpetest.TokenizerJSON())
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	m, err := model.Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestWhereTemplatesAreFound(t *testing.T) {
	const config = `{"chat_template": "config"}`
	for want, files := range map[[2]string]map[string]string{
		{"config", "config"}: {"tokenizer_config.json": config, "chat_template.json": `{"chat_template": "legacy"}`},
		{"legacy", "legacy"}: {"chat_template.json": `{"chat_template": "legacy"}`},
		{"file", "file"}:     {"tokenizer_config.json": config, "chat_template.jinja": "file"},
		{"file", "tools"}:    {"chat_template.jinja": "file", "additional_chat_templates/tool_use.jinja": "tools"},
	} {
		m := load(t, files)
		err := m.UseTemplate("")
		if got := [2]string{m.Template.Source, m.ToolTemplate.Source}; err != nil || got != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestSpecialTokens(t *testing.T) {
	m := load(t, map[string]string{
		"tokenizer_config.json":   `{"add_bos_token": true, "unk_token": null, "eos_token": "<|endoftext|>", "extra_special_tokens": {"think_token": "<think>"}}`,
		"special_tokens_map.json": `{"eos_token": {"content": "<|im_end|>"}}`,
	})
	if want := map[string]string{"eos_token": "<|im_end|>", "think_token": "<think>"}; !maps.Equal(m.SpecialTokens, want) {
		t.Errorf("got %v, want %v", m.SpecialTokens, want)
	}
}
