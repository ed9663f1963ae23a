package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rollsift/rollsift/internal/base/atomicfile"
	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/build/swap"
	"github.com/rollsift/rollsift/pipeline"
)

const (
	stateFile = "jobs.json"
	doneFile  = "done"
)

// Slurm runs one config's build as job arrays.
type Slurm struct {
	Config     *pipeline.Config
	Registry   *pipeline.Registry
	Options    pipeline.Options
	Executable string
	Resources  Resources
	// Status is told of each submission and of progress.
	Status func(line string)

	target swap.Target
	logs   string
	state  Submission
}

// A Submission is what was last queued for an output folder.
type Submission struct {
	Plan  string `json:"plan"`
	Parts int    `json:"parts"`
	Jobs  []Job  `json:"jobs"`
	Logs  string `json:"logs"`
	// Cluster is where the jobs are, if that is not the default one.
	Cluster string `json:"cluster,omitempty"`
}

// onCluster returns the arguments that direct a Slurm command to the jobs' cluster.
func (s Submission) onCluster() []string {
	if s.Cluster == "" {
		return nil
	}
	return []string{"--clusters=" + s.Cluster}
}

// CancelCommand returns what a user can type to stop the jobs.
func (s Submission) CancelCommand() string {
	words := []string{"scancel"}
	if s.Cluster != "" {
		words = append(words, "--clusters="+term.ShellWord(s.Cluster))
	}
	return strings.Join(append(words, s.IDs()...), " ")
}

// IDs returns the ids of the jobs.
func (s Submission) IDs() (ids []string) {
	for _, job := range s.Jobs {
		ids = append(ids, job.ID)
	}
	return ids
}

// Start plans the build and queues what is left of it in the given number of
// parts. If jobs for the same output are in the queue, it returns those, with fresh false.
func (s *Slurm) Start(ctx context.Context, parts int) (submission Submission, fresh bool, err error) {
	s.target, err = swap.Find(s.Config.Output.Dir)
	if err != nil {
		return s.state, false, err
	}
	s.logs = filepath.Join(s.target.Side, "slurm")
	if text, err := os.ReadFile(filepath.Join(s.logs, stateFile)); err == nil {
		_ = json.Unmarshal(text, &s.state) // A damaged file names no jobs.
	}
	// Asking first also shows whether Slurm is there, before any work is done.
	if queued, err := s.queued(ctx); err != nil || len(queued) > 0 {
		return s.state, false, err
	}
	build, err := pipeline.Plan(ctx, s.Config, s.Options)
	if err != nil {
		return s.state, false, err
	}
	s.state = Submission{Plan: build.PlanFile(), Parts: parts, Logs: s.logs}
	if err := errors.Join(os.RemoveAll(s.logs), os.MkdirAll(s.logs, 0o777)); err != nil {
		build.Close()
		return s.state, false, err
	}
	err = s.submitPending(ctx, build)
	return s.state, true, err
}

// submitPending closes the build, since the jobs need its lock.
func (s *Slurm) submitPending(ctx context.Context, build *pipeline.Build) error {
	sift, choose, write := build.Pending(s.state.Parts)
	build.Close()
	jobs := slices.DeleteFunc([]Job{{Step: Sift, Indices: sift}, {Step: Choose}, {Step: Write, Indices: write}, {Step: Commit}}, func(job Job) bool {
		return (IsShared(job.Step) && job.Indices == nil) || (job.Step == Choose && !choose)
	})
	s.state.Jobs = nil
	after := ""
	for _, job := range jobs {
		var err error
		if job.ID, err = s.submit(ctx, job, after); err != nil {
			if after != "" { // Half a chain would never commit.
				_, _ = slurm(context.WithoutCancel(ctx), "", "scancel", append(s.state.onCluster(), s.state.IDs()...)...)
			}
			return err
		}
		s.state.Jobs, after = append(s.state.Jobs, job), job.ID
		if job.Indices == nil {
			s.Status(fmt.Sprintf("submitted %s as job %s", job.Step, job.ID))
		} else {
			s.Status(fmt.Sprintf("submitted %s as job %s, parts %s", job.Step, job.ID, ranges(job.Indices)))
		}
	}
	text, err := json.Marshal(s.state)
	if err != nil {
		return err
	}
	return atomicfile.WriteBytes(filepath.Join(s.logs, stateFile), text)
}

// queued counts the array tasks of each of our jobs that are waiting or running.
func (s *Slurm) queued(ctx context.Context) (map[string]int, error) {
	args := append(s.state.onCluster(), "--noheader", "--array", "--all", "--format=%F", fmt.Sprintf("--user=%d", os.Getuid()))
	out, err := slurm(ctx, "", "squeue", args...)
	counts, ours := map[string]int{}, s.state.IDs()
	for line := range strings.Lines(out) { // Whole lines, since a banner may hold numbers.
		if id := strings.TrimSpace(line); slices.Contains(ours, id) {
			counts[id]++
		}
	}
	return counts, err
}

// Wait follows the jobs to the end, submitting what failed again up to retries
// times. It returns what the last steps printed, which includes the summary.
func (s *Slurm) Wait(ctx context.Context, retries int) (string, error) {
	for attempt := 0; ; attempt++ {
		if err := s.drain(ctx); err != nil {
			return "", err
		}
		if _, err := os.Stat(filepath.Join(s.logs, doneFile)); err == nil {
			output := s.output(Choose) + s.output(Commit)
			os.RemoveAll(s.logs)
			if lock, err := s.target.Lock(false); err == nil {
				lock.Release() // This clears the folder beside the output, if it is empty now.
			}
			return output, nil
		}
		failure := fmt.Errorf("the build did not finish; its logs are in %s\n%s", s.logs, s.lastWords())
		if attempt == retries {
			return "", failure
		}
		build, err := pipeline.Open(ctx, s.state.Plan, s.Registry, s.Options)
		if err != nil {
			return "", errors.Join(failure, err)
		}
		s.Status("some jobs failed; submitting what is left")
		if err := s.submitPending(ctx, build); err != nil {
			return "", err
		}
	}
}

func (s *Slurm) drain(ctx context.Context) error {
	const longestPause, toleratedFaults = 15 * time.Second, 5
	shown, faults := "", 0
	for pause := 500 * time.Millisecond; ; pause = min(pause+pause/10, longestPause) {
		queued, err := s.queued(ctx)
		if faults++; err == nil {
			faults = 0
		} else if faults > toleratedFaults { // A busy controller times out now and then.
			return err
		}
		current := slices.IndexFunc(s.state.Jobs, func(job Job) bool { return queued[job.ID] > 0 })
		if err == nil && current < 0 {
			return nil
		} else if err == nil {
			job := s.state.Jobs[current]
			size := max(1, len(job.Indices))
			if line := fmt.Sprintf("%s: %d of %d jobs ended", job.Step, size-queued[job.ID], size); line != shown {
				s.Status(line)
				shown = line
			}
		}
		select {
		case <-ctx.Done():
			s.Status("the jobs are still running; stop them with: " + s.state.CancelCommand())
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

// output returns what a step's jobs printed.
func (s *Slurm) output(step string) string {
	var text strings.Builder
	entries, _ := os.ReadDir(s.logs)
	for _, entry := range entries {
		for _, job := range s.state.Jobs {
			name := job.Step + "-" + job.ID
			if job.Step == step && (entry.Name() == name+".log" || strings.HasPrefix(entry.Name(), name+"_")) {
				content, _ := os.ReadFile(filepath.Join(s.logs, entry.Name()))
				text.Write(content)
			}
		}
	}
	return text.String()
}

// lastWords returns the end of the output of the last step that printed anything.
func (s *Slurm) lastWords() string {
	for _, step := range slices.Backward(Steps()) {
		if text := strings.TrimSpace(s.output(step)); text != "" {
			lines := strings.Split(text, "\n")
			return strings.Join(lines[max(0, len(lines)-40):], "\n")
		}
	}
	return "the jobs printed nothing: they may have been cancelled, or hit a limit on time or memory"
}
