package reference

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/rollsift/rollsift/internal/dev/testenv"
	"github.com/rollsift/rollsift/pipeline"
	"github.com/rollsift/rollsift/pipeline/builtin"
)

var update = flag.Bool("update", false, "rewrite the generated files")

func TestGeneratedFilesAreCurrent(t *testing.T) {
	schema, err := Schema(builtin.Registry())
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string][]byte{
		"docs/reference/stages.md": Stages(builtin.Registry()), "docs/reference/config-keys.md": Keys(builtin.Registry()), "configs/schema.json": schema,
	} {
		if *update {
			if err := os.WriteFile(testenv.Root(name), want, 0o666); err != nil {
				t.Fatal(err)
			}
		}
		got, _ := os.ReadFile(testenv.Root(name))
		if diff := cmp.Diff(string(want), string(got)); diff != "" {
			t.Errorf("%s is stale; run `make generate`:\n%s", name, diff)
		}
	}
}

func TestStageHelpFitsATerminal(t *testing.T) {
	for _, spec := range builtin.Registry().Stages() {
		var help strings.Builder
		PrintStage(&help, spec)
		if !strings.Contains(strings.Join(strings.Fields(help.String()), " "), spec.Summary) {
			t.Errorf("the help of %s lacks its summary:\n%s", spec.Name, help.String())
		}
		for line := range strings.SplitSeq(help.String(), "\n") {
			if len(line) > 80 {
				t.Errorf("the help of %s has a line of %d columns: %s", spec.Name, len(line), line)
			}
		}
	}
}

func TestSchemaAgreesWithTheLoader(t *testing.T) {
	text, err := Schema(builtin.Registry())
	if err != nil {
		t.Fatal(err)
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	compiler := jsonschema.NewCompiler()
	if err != nil || compiler.AddResource("schema.json", document) != nil {
		t.Fatal(err)
	}
	schema := compiler.MustCompile("schema.json")

	configs := map[string]bool{
		"rollouts: a\nstages: [{where: n_turns < 3}, {select: }]": true,
		"rollouts: [{path: a, format: nemo-gim}]":                 false,
		"rollouts: a\nstages: [solvd]":                            false,
		"rollouts: a\nstages: [{select: {per_task: -1}}]":         false,
		"rollouts: a\noutput: {json_as: text}":                    false,
		"rollouts: a\ntasks: {retry: r.csv}":                      false,
	}
	shipped, _ := filepath.Glob(testenv.Root("configs", "*.yaml"))
	for _, path := range shipped {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		configs[string(content)] = true
	}
	for config, valid := range configs {
		var value any
		if err := yaml.Unmarshal([]byte(config), &value); err != nil {
			t.Fatal(err)
		}
		_, loadErr := pipeline.ParseConfig("sft.yaml", []byte(config), builtin.Registry())
		if schemaErr := schema.Validate(value); (schemaErr == nil) != valid || (loadErr == nil) != valid {
			t.Errorf("%s\nvalid: %v; schema: %v; loader: %v", config, valid, schemaErr, loadErr)
		}
	}
}
