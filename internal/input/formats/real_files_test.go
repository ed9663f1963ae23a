package formats_test

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rollsift/rollsift/internal/dev/testenv"
	"github.com/rollsift/rollsift/internal/input"
	. "github.com/rollsift/rollsift/internal/input/formattest"
)

// counts are a rollout's replies that take loss, and their calls.
type counts struct{ Turns, Calls int }

// differences are what a rule of docs/reference/formats.md adds to the counts of expected.tsv.
var differences = map[string]struct {
	rule string
	counts
}{
	"harbor-atif/golden/terminus2-invalid-json/agent/trajectory.json":  {"Terminus-2's replies are rebuilt as text", counts{0, -3}},
	"harbor-atif/golden/terminus2-summarization/agent/trajectory.json": {"Terminus-2's replies are rebuilt as text", counts{0, -7}},
	"harbor-atif/golden/terminus2-timeout/agent/trajectory.json":       {"Terminus-2's replies are rebuilt as text", counts{0, -3}},
	// One scripted step with one call goes, and the embedded subagent's one reply comes.
	"harbor-atif/handwritten/v17_embedded_subagents.json":  {"A scripted step takes no loss", counts{-1 + 1, -1}},
	"harbor-atif/nonconforming/claude-code-regex-log.json": {"A file that breaks the schema is `unreadable`", counts{-3, -5}},
}

func TestRealHarborAndChatFiles(t *testing.T) {
	data := testenv.Shared(t, "data")
	table, err := os.ReadFile(filepath.Join(data, "expected.tsv"))
	Must(t, err)
	manual, err := os.ReadFile(testenv.Root("docs", "reference", "formats.md"))
	Must(t, err)

	want, rewards := map[string]counts{}, map[string]string{}
	for line := range strings.Lines(string(table)) {
		cells := strings.Split(strings.TrimSpace(line), "\t")
		file := cells[0]
		if !strings.HasPrefix(file, "harbor-atif/") && !strings.HasPrefix(file, "chat-jsonl/") {
			continue
		}
		if path.Base(path.Dir(file)) == "agent" { // the files of a trial are one rollout
			file = path.Join(path.Dir(file), "trajectory.json")
		}
		turns, _ := strconv.Atoi(cells[6])
		calls, _ := strconv.Atoi(cells[7])
		want[file], rewards[file] = counts{want[file].Turns + turns, want[file].Calls + calls}, cells[3]+" "+cells[4]
	}
	for file, difference := range differences {
		if !strings.Contains(string(manual), difference.rule) {
			t.Errorf("the manual lacks the rule %q", difference.rule)
		}
		want[file] = counts{want[file].Turns + difference.Turns, want[file].Calls + difference.Calls}
	}

	got := map[string]counts{}
	result := LoadInputs(t, input.Input{Path: filepath.Join(data, "harbor-atif")}, input.Input{Path: filepath.Join(data, "chat-jsonl")})
	for _, l := range result.Rollouts {
		var n counts
		for _, c := range l.Decoded {
			for _, m := range c.Messages {
				if m.Trained {
					n = counts{n.Turns + 1, n.Calls + len(m.ToolCalls)}
				}
			}
		}
		file := l.Run + "/" + l.Source
		for known := range want {
			if strings.HasSuffix(known, file) {
				file = known
			}
		}
		got[file] = n
		bit := map[bool]int{true: 1}
		Same(t, file+": reward of 1, reward missing", fmt.Sprint(bit[l.RewardText() == "1"], bit[l.Reward == nil]), rewards[file])
	}
	Same(t, "rollouts", len(result.Rollouts), len(want))
	Same(t, "turns and calls", got, want)
}

// Harbor's golden files hold one scripted run twice: as its parse in one file, and word for word in two.
func TestTerminusIsRebuiltAsItsModelSawIt(t *testing.T) {
	golden := testenv.Shared(t, "data", "harbor-atif", "golden")
	rebuilt, raw := LoadFolder(t, filepath.Join(golden, "terminus2-summarization")), LoadFolder(t, filepath.Join(golden, "terminus2-linear-v1.6"))
	Same(t, "the contexts before and after the summary", rebuilt.Outline()[:2], raw.Outline())
}
