package manual

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/rollsift/rollsift/internal/dev/corpustest"
	"github.com/rollsift/rollsift/internal/dev/testenv"
)

const (
	guideFolder = "docs/guide"
	// curatingGuide ends with what a build prints for real files.
	curatingGuide = guideFolder + "/curating.md"
	// trainingGuide has Python, which internal/dev/interop/recipe runs.
	trainingGuide = guideFolder + "/training.md"
)

// prepareGuide returns the blocks of a guide that can be followed with only Go. The folder stays as empty
// as a newcomer's, except for files that the page says are the reader's own.
func (p *project) prepareGuide(page string, blocks []Block) []Block {
	switch page {
	case curatingGuide:
		p.standInForSources()
		if last := len(blocks) - 1; blocks[last].Language == "" {
			return blocks[:last]
		}
	case trainingGuide:
		return slices.DeleteFunc(blocks, func(b Block) bool { return b.Language == "python" })
	}
	return blocks
}

func TestTheCuratingGuideOnItsRealFiles(t *testing.T) {
	needBash(t)
	files := map[string]string{}
	for name, path := range map[string]string{
		"sources/swe/chats.jsonl.zst": testenv.Shared(t, "data", "speed", "swe-agent-chats.jsonl.zst"),
		"sources/airline/gpt-4o.json": testenv.Shared(t, "data", "more-formats", "tau-bench", "gpt-4o-airline.json"),
	} {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		files[name] = string(content)
	}
	t.Parallel()
	p := newProject(t, testenv.Binary(t))
	corpustest.Write(t, p.dir, files)
	for _, block := range Blocks(t, curatingGuide) {
		p.follow(block)
	}
}

// standInForSources writes made-up rollouts in place of the guide's.
func (p *project) standInForSources() {
	const exchange = `{"role": "user", "content": "Please see to case %d."}, {"role": "assistant", "content": %q}`
	var chats string
	var results []string
	for i := range 8 {
		chats += fmt.Sprintf(`{"task_name": "t%d", "reward": 1, "messages": [`+exchange+"]}\n", i, i, strings.Repeat("I fixed it. ", 1+i*i*200))
		results = append(results, fmt.Sprintf(`{"task_id": %d, "trial": 0, "reward": %d, "info": {"task": {"actions": []}, "reward_info": {}}, `+
			`"traj": [{"role": "system", "content": "# Airline Agent Policy\nBe fair."}, `+exchange+"]}", i, i%2, i, "Your flight is changed."))
	}
	corpustest.Write(p.t, p.dir, map[string]string{"sources/swe/chats.jsonl": chats, "sources/airline/gpt-4o.json": "[" + strings.Join(results, ",") + "]"})
}
