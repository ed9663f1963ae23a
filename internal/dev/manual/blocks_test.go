package manual

import (
	"os/exec"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/rollsift/rollsift/internal/dev/corpustest"
	"github.com/rollsift/rollsift/internal/dev/testenv"
)

// runElsewhere starts the commands that need more than a shell, and names the page from which another test takes each.
var runElsewhere = map[string]string{
	"go run ./cmd/rollsift ":  "README.md",                  // internal/dev/interop/install; its second line is the first step of .ci/run
	"rollsift cluster slurm ": "docs/reference/clusters.md", // internal/dev/interop/cluster
}

// pythonPage is followed by python/tests/test_manual.py.
const pythonPage = "docs/reference/python.md"

var exitComment = regexp.MustCompile(`# exits with (\d+).*`)

// configName opens a config that the page tells its reader to save.
var configName = regexp.MustCompile(`^# (\S+\.yaml)\n`)

// Each page is followed from top to bottom in a project of its own.
func TestPages(t *testing.T) {
	needBash(t)
	binary := testenv.Binary(t)
	for _, page := range pages(t) {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			blocks := Blocks(t, page)
			if len(blocks) == 0 || page == pythonPage {
				return
			}
			p := newProject(t, binary)
			if path.Dir(page) == guideFolder {
				blocks = p.prepareGuide(page, blocks)
			} else {
				p.addFiles()
			}
			for _, block := range blocks {
				p.follow(block)
			}
		})
	}
}

func needBash(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("the manual's commands need bash")
	}
}

func (p *project) follow(b Block) {
	// A file that has no comments is named after its language, as in "jsonl quiz.jsonl".
	if name, ok := strings.CutPrefix(b.Language, "jsonl "); ok {
		corpustest.Write(p.t, p.dir, map[string]string{name: b.Text})
		return
	}
	switch b.Language {
	case "sh":
		p.commands(b)
	case "yaml":
		if name := configName.FindStringSubmatch(b.Text); name != nil {
			corpustest.Write(p.t, p.dir, map[string]string{name[1]: b.Text})
		} else {
			p.build(b.Place, b.Text)
		}
	case "console":
		command, shown, _ := strings.Cut(strings.TrimPrefix(b.Text, "$ "), "\n")
		if got := p.shell(b.Place, command); got != shown {
			p.t.Errorf("%s: the command prints:\n%s", b.Place, got)
		}
	case "":
		if !strings.Contains(p.printed, b.Text) {
			p.t.Errorf("%s: this is not part of what the page's commands print:\n%s", b.Place, p.printed)
		}
	case "go":
		if !strings.Contains(read(p.t, "pipeline/builtin/example_test.go"), b.Text) {
			p.t.Errorf("%s: this code is not in the runnable example", b.Place)
		}
	case "csv":
		corpustest.Write(p.t, p.dir, map[string]string{"shown.csv": b.Text})
		if strings.HasPrefix(b.Text, "heldout_dataset,") {
			p.build(b.Place, "stages: [holdout: {aliases: shown.csv}]\n")
		} else {
			p.build(b.Place, "tasks: {train: tasks/train.csv, test: shown.csv}\n")
		}
	case "text": // A diagram, which is not run.
	case "python":
		if call, _, _ := strings.Cut(b.Text, "("); call != "tokenizer.apply_chat_template" {
			p.t.Errorf("%s: no test runs this Python; in the reference, only the call that internal/dev/interop/masks compares with may stand", b.Place)
		}
	default:
		p.t.Errorf("%s: no test runs %s", b.Place, b.Language)
	}
}

func (p *project) commands(b Block) {
	for start, page := range runElsewhere {
		if strings.HasPrefix(b.Text, start) {
			if b.Text != Starting(p.t, page, start) {
				p.t.Errorf("%s: only the form of this command in %s is run", b.Place, page)
			}
			return
		}
	}
	p.shell(b.Place, exitComment.ReplaceAllString(b.Text, "&& exit 1 || test $$? = $1"))
}

// build runs a config, or a part of one over the example's rollouts. A build that keeps no row fails.
func (p *project) build(place, config string) {
	if !strings.Contains("\n"+config, "\nrollouts:") {
		config += "\nrollouts: [runs, captured.json]\n"
	}
	corpustest.Write(p.t, p.dir, map[string]string{"shown.yaml": config})
	p.shell(place, "rollsift run shown.yaml --strict --out out/shown")
}
