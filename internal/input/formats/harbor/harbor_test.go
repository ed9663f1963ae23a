package harbor_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rollsift/rollsift/internal/input"
	"github.com/rollsift/rollsift/internal/input/format"
	. "github.com/rollsift/rollsift/internal/input/formattest"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

func harborTrial(tb testing.TB, task string) map[string]string {
	tb.Helper()
	return FilesBelow(tb, "testdata/harbor/"+task+"__abc1234", "t__abc1234/")
}

const trialTrajectory = "t__abc1234/agent/trajectory.json"

func TestHarborConformance(t *testing.T) {
	files := harborTrial(t, "calls")
	t.Run("trial", func(t *testing.T) { RunConformance(t, Sample{Format: "harbor", File: trialTrajectory, Files: files}) })
	t.Run("trajectory alone", func(t *testing.T) {
		RunConformance(t, Sample{Format: "harbor", File: "a.json", Files: map[string]string{"a.json": files[trialTrajectory]}})
	})
}

func TestHarborJob(t *testing.T) {
	const terminusReply = `{
  "analysis": "a",
  "plan": "p",
  "commands": [
    {
      "keystrokes": "ls\n",
      "duration": 0.1
    },
    {
      "keystrokes": "pwd\n",
      "duration": 1.0
    }
  ],
  "task_complete": false
}`
	want := [][]string{
		{"org/broken none [] infra_error no_reply"},
		{
			"org/calls 1 [{reward 1} {style 0.5}] ",
			`s:Be brief. | u:PROMPT | a:(run{"cmd":"pwd"}) | t:app | *a:[hm]Look.(run{"cmd":"ls"})(run{"z":1.0,"a":2}) | t:one | t:two | *a:Done.`,
		},
		{
			"org/reset 1 [{reward 1}] ",
			"u:Q | *a:Ask.(task{}) | t:said", "u:So far. | *a:Go on.", "u:Q | a:Go on. | u:More | *a:Done.",
			"subagent | u:Inner | *a:Embedded.", "subagent | u:Help | *a:From a file.",
		},
		{"org/sidechain 1 [{reward 1}] ", "u:Q | a:Log in. | u:Again | *a:Done.", "subagent | u:X | *a:x.", "subagent | u:Y | *a:y."},
		{"org/steps 0.5 [{reward 0.5} {steps.write.reward 1} {steps.check.reward 0}] infra_error", "u:Write | *a:Written.", "u:Check | *a:Checked."},
		{"org/terminus 1 [{reward 1}] cut_short", "u:Q | *a:not JSON | u:Previous response had parsing errors | *a:" + terminusReply + " | u:screen"},
		{"unfinished 1 [{reward 1}] infra_error", "u:Q | *a:Done."},
		{"unstarted none [] infra_error no_reply"},
	}
	for _, path := range []string{"testdata/harbor", "testdata/harbor/**/*.json*"} {
		var got [][]string
		rollouts := LoadInputs(t, input.Input{Path: path}).Rollouts
		for _, l := range rollouts {
			Must(t, l.Unreadable)
			if l.Run != "harbor" || strings.Contains(l.Dump(), "HIDDEN") {
				t.Errorf("run %s: %s", l.Run, l.Dump())
			}
			got = append(got, append([]string{fmt.Sprint(l.TaskName, " ", l.RewardText(), " ", l.Rewards, " ", l.Reasons())}, l.Outline()...))
		}
		Same(t, path, got, want)
		Same(t, "captured ids", rollouts[1].Calls[0], []rollout.Call{
			{Prompt: []int32{1, 2}, Completion: []int32{3}, Message: 4}, {Prompt: []int32{1, 2, 3, 4}, Completion: []int32{5, 6}, Message: 7},
		})
	}
}

func TestHarborResultStandsForItsTrial(t *testing.T) {
	rollouts := LoadInputs(t, input.Input{Path: "testdata/harbor/reset*/result.json"}).Rollouts
	Same(t, "conversations", len(rollouts[0].Decoded), 5)
	rollouts = LoadInputs(t, input.Input{Path: "testdata/harbor/calls__abc1234", Fields: input.Fields{Reward: "verifier_result.rewards.style", BackingDataset: "config.trial_name"}}).Rollouts
	Same(t, "fields see the result, but not its settings", fmt.Sprint(rollouts[0].RewardText(), rollouts[0].BackingDatasets), "0.5[]")
	Same(t, "a native log", len(LoadInputs(t, input.Input{Path: "testdata/harbor/calls__abc1234/agent/sessions/log.jsonl"}).Rollouts), 0)
}

func TestHarborReferencesStayInTheTrial(t *testing.T) {
	secret := strings.ReplaceAll(harborTrial(t, "reset")["t__abc1234/agent/helper.json"], "Help", "HIDDEN")
	outside := filepath.Join(WriteTree(t, map[string]string{"secret.json": secret}), "secret.json")
	for _, reference := range []string{"../../secret.txt", filepath.ToSlash(outside), "file://" + filepath.ToSlash(outside), "link.json", "up/secret.json", "trajectory.json", "gone.json", "."} {
		for target, want := range map[string]string{"trajectory.cont-1.json": "capture_fault 0", "helper.json": " 1"} {
			files := harborTrial(t, "reset")
			files["secret.txt"] = secret
			files[trialTrajectory] = strings.Replace(files[trialTrajectory], target, reference, 1)
			dir := WriteTree(t, files)
			Must(t, os.Symlink(outside, filepath.Join(dir, "t__abc1234/agent/link.json")))
			Must(t, os.Symlink(filepath.Dir(outside), filepath.Join(dir, "t__abc1234/agent/up")))
			l := LoadFolder(t, dir)
			Same(t, target+" as "+reference, fmt.Sprint(l.Reasons(), " ", len(l.Warnings)), want)
			if strings.Contains(l.Dump(), "HIDDEN") || strings.Contains(l.Dump(), outside) {
				t.Errorf("%s was followed or repeated: %s", reference, l.Dump())
			}
		}
	}

	dir := WriteTree(t, harborTrial(t, "calls"))
	Must(t, os.Remove(filepath.Join(dir, trialTrajectory)))
	Must(t, os.Symlink(outside, filepath.Join(dir, trialTrajectory)))
	Same(t, "the trajectory itself as a link", fmt.Sprint(LoadFolder(t, dir).Unreadable), "trajectory.json: it leads out of the trial's folder")
}

func TestHarborInTheHubsCache(t *testing.T) {
	repo := filepath.Join(t.TempDir(), "datasets--ann--runs")
	Must(t, os.MkdirAll(filepath.Join(repo, "blobs"), 0o755))
	for name, content := range harborTrial(t, "reset") {
		blob, link := filepath.Join(repo, "blobs", format.PromptName([]byte(name))), filepath.Join(repo, "snapshots", "c0ffee", name)
		Must(t, os.MkdirAll(filepath.Dir(link), 0o755))
		Must(t, os.WriteFile(blob, []byte(content), 0o644))
		Must(t, os.Symlink(blob, link))
	}
	l := LoadFolder(t, filepath.Join(repo, "snapshots", "c0ffee"))
	Same(t, "rollout", fmt.Sprint(l.TaskName, len(l.Decoded), l.Faults, l.Warnings), "org/reset5 [] []")
}

func TestHarborChangedSideFileChangesThePlan(t *testing.T) {
	dir := WriteTree(t, harborTrial(t, "reset"))
	var side []string
	for _, stamp := range LoadInputs(t, input.Input{Path: dir}).Listing.Units[0].Pieces[0].Side {
		side = append(side, filepath.Base(stamp.Path))
	}
	Same(t, "side files", side, []string{"helper.json", "trajectory.cont-1.json", "trajectory.json", "result.json"})
}

func TestHarborResumedStepIsTrainedOnce(t *testing.T) {
	files := harborTrial(t, "steps")
	files["t__abc1234/steps/check/agent/trajectory.json"] = atifOf("coder",
		`{"source": "user", "message": "Write"}, {"source": "agent", "message": "Written."}, {"source": "user", "message": "Check"}, {"source": "agent", "message": "Checked."}`)
	Same(t, "rows", LoadFolder(t, WriteTree(t, files)).Outline(), []string{"u:Write | *a:Written. | u:Check | *a:Checked."})
	delete(files, "t__abc1234/steps/check/agent/trajectory.json")
	Same(t, "a missing step", LoadFolder(t, WriteTree(t, files)).Reasons(), "infra_error capture_fault")
}

func atifOf(agent, steps string) string {
	return `{"schema_version": "ATIF-v1.6", "agent": {"name": "` + agent + `", "extra": {"parser": "xml"}}, "steps": [` + steps + `]}`
}

func TestTerminusKeepsItsPromptAndItsQuestionsOverASummary(t *testing.T) {
	exchange := func(prompt, reply string) string {
		return `{"source": "user", "message": "` + prompt + `"}, ` + say(reply, "")
	}
	const handoff = `, {"source": "system", "message": "Summarized.", "observation": {"results": [{"subagent_trajectory_ref": [
		{"trajectory_path": "summary.json"}, {"trajectory_path": "questions.json"}, {"trajectory_path": "answers.json"}]}]}}, `
	l := LoadFolder(t, WriteTree(t, map[string]string{
		"t/result.json":           `{"task_name": "t", "trial_name": "t", "agent_info": {"name": "terminus-2"}}`,
		"t/agent/trajectory.json": atifOf("terminus-2", exchange("Q", "First.")+handoff+exchange("Here are the answers.", "Second.")),
		"t/agent/summary.json":    atifOf("helper", exchange("Sum up.", "Half done.")),
		"t/agent/questions.json":  atifOf("helper", exchange("Ask.", "Which half?")),
		"t/agent/answers.json":    atifOf("helper", exchange("Answer.", "The first.")),
	}))
	Same(t, "contexts", l.Outline(), []string{
		"u:Q | *a:First.", "u:Q | u:Ask. | a:Which half? | u:Here are the answers. | *a:Second.",
		"subagent | u:Sum up. | *a:Half done.", "subagent | u:Ask. | *a:Which half?", "subagent | u:Answer. | *a:The first.",
	})
}

func TestTheOracleKeepsItsRewardAndHasNoReply(t *testing.T) {
	l := LoadFolder(t, WriteTree(t, map[string]string{
		"t/result.json":           `{"task_name": "t", "trial_name": "t", "agent_info": {"name": "oracle"}, "verifier_result": {"rewards": {"reward": 1}}}`,
		"t/agent/trajectory.json": atifOf("oracle", `{"source": "user", "message": "Q"}, `+say("The reference solution.", "")),
	}))
	Same(t, "conversations", len(l.Decoded), 0)
	Same(t, "reason", l.Reasons(), rollout.NoReply)
	Same(t, "rewards", l.Rewards, []rollout.Reward{{Name: "reward", Value: 1}})
}

func TestATIFSteps(t *testing.T) {
	const (
		user = `{"source": "user", "message": "Q"}, `
		call = `"tool_calls": [{"tool_call_id": "1", "function_name": "run", "arguments": {}}]`
		done = `, {"source": "agent", "message": "Done."}`
	)
	for name, c := range map[string]struct{ agent, steps, want string }{
		"results with no id": {
			"coder", user + `{"source": "agent", "message": "", ` + call + `, "observation": {"results": [{"content": "out"}, {"content": "note"}]}}`,
			"u:Q | *a:(run{}) | t:out | u:note",
		},
		"a system step stays one": {"coder", user + `{"source": "system", "message": "Hurry."}` + done, "u:Q | s:Hurry. | *a:Done."},
		"injected context": {
			"coder", user + `{"source": "system", "message": "Injected.", "observation": {"results": [{"content": "fact"}]}, "extra": {"context_management": {"boundary": "append"}}}` + done,
			"u:Q | u:fact | *a:Done.",
		},
		"OpenHands's own words": {
			"openhands", user + `{"source": "system", "message": "Added workspace context"}, {"source": "agent", "message": "I edited the file a.txt.", ` + call + `}`,
			"u:Q | *a:(run{})",
		},
		"Terminus in XML": {
			"terminus-2", user + `{"source": "agent", "message": "Plan: p", "tool_calls": [{"function_name": "mark_task_complete", "arguments": {}}], "observation": {"results": [{"content": "ok"}]}}`,
			"u:Q | *a:<response>\n<analysis>\n\n</analysis>\n<plan>\np\n</plan>\n<commands>\n</commands>\n<task_complete>true</task_complete>\n</response> | u:ok",
		},
		"a handoff with its questions lost": {
			"terminus-2", user + `{"source": "system", "message": "", "observation": {"results": [{"subagent_trajectory_ref": [{"trajectory_path": "gone.json"}]}]}}, {"source": "user", "message": "Answers"}` + done,
			"u:Answers | *a:Done.capture_fault",
		},
		"calls of another shape":   {"coder", `{"source": "agent", "tool_calls": [{"id": "1", "name": "run"}]}`, "step 1: a call has no function_name, which ATIF requires"},
		"a result of its own kind": {"coder", `{"source": "system", "observation": {"content": "x"}}`, "step 1: its observation has no list of results, which ATIF requires"},
	} {
		l := LoadFolder(t, WriteTree(t, map[string]string{"a.json": atifOf(c.agent, c.steps)}))
		got := strings.Join(l.Outline(), "\n") + l.Reasons()
		if l.Unreadable != nil {
			got = l.Unreadable.Error()
		}
		Same(t, name, got, c.want)
	}
}

func FuzzHarbor(f *testing.F) {
	var seeds []string
	for name, content := range FilesBelow(f, "testdata/harbor", "") {
		if strings.HasSuffix(name, ".json") {
			seeds = append(seeds, content)
		}
	}
	FuzzFile(f, "a.json", seeds...)
}
