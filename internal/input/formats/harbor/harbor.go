// Package harbor reads Harbor's trials and ATIF trajectories.
package harbor

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/internal/input/disk"
	"github.com/rollsift/rollsift/internal/input/format"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

const harborName = "harbor"

// limitExceptions say that the agent was stopped. Its reward is valid all the same.
var limitExceptions = []string{
	"AgentTimeoutError", "ContextLengthExceededError", "ContextWindowExceededError", "OutputLengthExceededError", "OutputTokenExceededError",
}

var trialSuffix = regexp.MustCompile(`__[0-9A-Za-z]{7}$`)

// Formats returns the format's one layout.
func Formats() []format.Format {
	return []format.Format{format.With(format.Traits{Fields: fields, SideNames: []string{"reward.txt"}, Survey: surveyHarbor}, format.Format{
		Name:    harborName,
		Summary: "Harbor job and trial folders, and ATIF trajectories.",
		Detect: func(f *format.File, rec *format.Record) bool {
			return isATIF(format.Top(rec)) || isTrialResult(format.Top(rec)) || (isTrialConfig(f, rec) && trialOf(f.Path) != "")
		},
		Parse: parseHarbor,
	})}
}

func isATIF(o jsonval.Object) bool {
	return o.Has("steps") && o.Has("schema_version") && (o.Has("agent") || strings.HasPrefix(o.Get("schema_version").Text(), "ATIF"))
}

func isTrialResult(o jsonval.Object) bool {
	return o.Has("trial_name") && o.Has("task_name") && (o.Has("verifier_result") || o.Has("agent_info"))
}

func isTrialConfig(f *format.File, rec *format.Record) bool {
	return rec.Has("trial_name") && disk.PlainName(f.Path) == "config.json"
}

// A trial is one rollout's files. A trajectory that lies in no trial has only folder and first.
type trial struct {
	folder confinedFolder
	inJob  bool
	result jsonval.Object
	// first is the trajectory that the record is, and firstPath its file.
	first     jsonval.Object
	firstPath string
}

func parseHarbor(f *format.File, rec *format.Record) (*rollout.Rollout, error) {
	t := &trial{folder: confinedFolder(filepath.Dir(f.Path))}
	if dir := trialOf(f.Path); dir != "" {
		t.folder, t.inJob = confinedFolder(dir), true
		if _, err := t.folder.resolve(f.Path); err != nil {
			return nil, fmt.Errorf("%s: %w", filepath.Base(f.Path), err)
		}
	}
	switch {
	case isTrialResult(format.Top(rec)):
		t.result = format.Top(rec)
	case rec.Has("steps"):
		t.first, t.firstPath = format.Top(rec), f.Path
	case !isTrialConfig(f, rec):
		return nil, errors.New("the record is neither an ATIF trajectory nor a trial's result")
	}
	if t.inJob && t.result == nil {
		result, _, err := t.folder.readJSON(t.folder.join("result.json"))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("the trial's result.json: %w", err)
		}
		t.result = result
		// Input.Fields may name a fact of either file.
		format.SetTop(rec, slices.Concat(slices.DeleteFunc(slices.Clone(result), func(m jsonval.Member) bool { return m.Key == "config" }), format.Top(rec)))
	}
	r := t.facts()
	format.DecodeLater(r, func() ([]*rollout.Conversation, error) { return t.conversations(f, r) })
	return r, nil
}

func (t *trial) facts() *rollout.Rollout {
	agent := t.first.Get("agent").Object()
	r := &rollout.Rollout{
		TaskName: t.result.Get("task_name").Text(),
		Model:    cmp.Or(t.result.Get("agent_info", "model_info", "name").Text(), agent.Get("model_name").Text()),
		Attempt: rollout.Attempt{
			Environment: cmp.Or(t.result.Get("agent_info", "name").Text(), agent.Get("name").Text()),
			Session:     cmp.Or(t.result.Get("trial_name").Text(), t.first.Get("session_id").Text()),
			Sampling:    format.SamplingSettings(agent.Get("extra").Object()),
		},
	}
	rewards := t.result.Get("verifier_result", "rewards")
	if t.inJob && t.result == nil {
		rewards = t.verifierRewards()
		if name := filepath.Base(string(t.folder)); trialSuffix.MatchString(name) {
			r.TaskName = strings.ToValidUTF8(trialSuffix.ReplaceAllString(name, ""), "\ufffd")
			r.Warn("task_name_from_folder")
		}
		if disk.FindPlain(t.folder.join("config.json")) != "" {
			format.AddFault(r, rollout.InfraError, "the trial did not finish: it has no result.json")
		}
	}
	r.Reward, r.Rewards = rewards.Get("reward").Score(), format.NamedRewards(rewards)

	exception := t.result.Get("exception_info", "exception_type").Text()
	for item := range t.result.Get("step_results").Elements() {
		step := item.Object()
		for _, reward := range format.NamedRewards(step.Get("verifier_result", "rewards")) {
			reward.Name = "steps." + step.Get("step_name").Text() + "." + reward.Name
			r.Rewards = append(r.Rewards, reward)
		}
		if own := step.Get("exception_info", "exception_type").Text(); exception == "" || format.IsInfraException(own) {
			exception = own
		}
	}
	format.NoteException(r, format.Brief(exception))
	r.Attempt.Unfinished = slices.Contains(limitExceptions, exception)
	if t.result.Get("step_results").Empty() && t.first.Get("continued_trajectory_ref").Empty() {
		r.Attempt.Unfinished = r.Attempt.Unfinished || endsInMidWork(t.first)
	}
	return r
}

// verifierRewards reads what the grader left, in the order that Harbor does.
func (t *trial) verifierRewards() jsonval.Value {
	if text, _, err := t.folder.read(t.folder.join("verifier", "reward.json")); !errors.Is(err, fs.ErrNotExist) {
		return format.ValidOrNothing(text)
	}
	text, _, _ := t.folder.read(t.folder.join("verifier", "reward.txt")) // an unreadable reward is none
	return format.ValidOrNothing(`{"reward":` + text + "}")
}

// trajectories lists the trial's own trajectory, or one for each of its steps.
func (t *trial) trajectories() []string {
	if !t.inJob {
		if t.first == nil {
			return nil
		}
		return []string{t.firstPath}
	}
	var paths []string
	for step := range t.result.Get("step_results").Elements() {
		paths = append(paths, t.folder.join("steps", step.Get("step_name").Text(), "agent", trajectoryName))
	}
	if paths == nil {
		return trajectoriesIn(string(t.folder))
	}
	return paths
}

func (t *trial) conversations(f *format.File, r *rollout.Rollout) ([]*rollout.Conversation, error) {
	if r.Attempt.Environment == "oracle" {
		format.AddFault(r, rollout.NoReply, "the oracle agent runs the reference solution, not a model")
		return nil, nil
	}
	a := &atifReader{r: r, file: f, cache: format.Cache(f), folder: t.folder, seen: map[string]bool{}}
	paths := t.trajectories()
	if paths == nil {
		format.AddFault(r, rollout.NoReply, "the trial has no agent/%s", trajectoryName)
	}
	for _, path := range paths {
		document := t.first
		if path = cmp.Or(disk.FindPlain(path), path); path == t.firstPath {
			resolved, _ := filepath.EvalSymlinks(path)
			a.seen[resolved] = true
		} else {
			var err error
			if document, err = a.open(path); err != nil {
				format.AddFault(r, rollout.CaptureFault, "a trajectory of the trial cannot be read: %v", err)
				continue
			}
		}
		if err := a.chain(document, filepath.Dir(path), false); err != nil {
			return nil, err
		}
	}
	return a.conversations(), nil
}
