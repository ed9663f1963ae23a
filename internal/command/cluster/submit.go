package cluster

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rollsift/rollsift/internal/base/term"
)

// Resources are passed to sbatch as they are. An empty one leaves the cluster's default.
type Resources struct {
	Partition, Account, Time, Memory string
	CPUs                             int
	// Extra are more arguments for sbatch.
	Extra []string
}

func (r Resources) arguments() (args []string) {
	for _, option := range [][2]string{{"partition", r.Partition}, {"account", r.Account}, {"time", r.Time}, {"mem", r.Memory}} {
		if option[1] != "" {
			args = append(args, "--"+option[0]+"="+option[1])
		}
	}
	if r.CPUs > 0 {
		args = append(args, "--cpus-per-task="+strconv.Itoa(r.CPUs))
	}
	return append(args, r.Extra...)
}

// A Job is one step as Slurm knows it.
type Job struct {
	Step string `json:"step"`
	ID   string `json:"id"`
	// Indices are the parts of a shared step that the job's array runs.
	Indices []int `json:"indices,omitempty"`
}

// submit queues a step to start once the job before it has succeeded, and to be cancelled if that fails.
func (s *Slurm) submit(ctx context.Context, job Job, after string) (string, error) {
	log := job.Step + "-%j.log"
	args := []string{"--parsable", "--job-name=rollsift-" + job.Step, "--chdir=" + s.logs}
	if job.Indices != nil {
		log, args = job.Step+"-%A_%a.log", append(args, "--array="+ranges(job.Indices))
	}
	if after != "" {
		args = append(args, "--dependency=afterok:"+after, "--kill-on-invalid-dep=yes")
	}
	args = append(args, "--output="+strings.ReplaceAll(s.logs, "%", "%%")+"/"+log)
	// Of several clusters, sbatch picks one for the first job, and those that depend on it must go there too.
	out, err := slurm(ctx, s.script(job.Step), "sbatch", slices.Concat(args, s.Resources.arguments(), s.state.onCluster())...)
	if err != nil {
		return "", err
	}
	receipts := receipt.FindAllStringSubmatch(out, -1)
	if receipts == nil {
		return "", fmt.Errorf("sbatch printed no job id, so check with squeue whether it queued rollsift-%s; it printed %.300q", job.Step, out)
	}
	last := receipts[len(receipts)-1]
	s.state.Cluster = cmp.Or(last[2], last[3], s.state.Cluster, s.Resources.clusters())
	return last[1], nil
}

// receipt is the line in which sbatch gives a job's id and cluster. Sites print banners
// around it, and some wrap sbatch in a script that drops --parsable.
var receipt = regexp.MustCompile(`(?m)^(?:Submitted batch job )?(\d+)(?:;(\S+)| on cluster (\S+))?[ \t\r]*$`)

var clustersArgument = regexp.MustCompile(`(?:^| )(?:--clusters?[= ]|-M ?)(\S+)`)

// clusters returns those that the extra arguments name, if any.
func (r Resources) clusters() (names string) {
	for _, match := range clustersArgument.FindAllStringSubmatch(strings.Join(r.Extra, " "), -1) {
		names = match[1]
	}
	return names
}

func (s *Slurm) script(step string) string {
	words := []string{s.Executable, "cluster", "worker", s.state.Plan, "--step", step}
	if IsShared(step) {
		words = append(words, "--jobs", strconv.Itoa(s.state.Parts))
	}
	if s.Resources.CPUs > 0 {
		words = append(words, "--workers", strconv.Itoa(s.Resources.CPUs))
	}
	if s.Options.AllowCommands {
		words = append(words, "--allow-commands")
	}
	for i, word := range words {
		words[i] = term.ShellWord(word)
	}
	if step != Commit {
		return "#!/bin/sh\nexec " + strings.Join(words, " ") + "\n"
	}
	// Clusters without accounting forget how a job ended, so success leaves a file.
	return "#!/bin/sh\n" + strings.Join(words, " ") + " && : >" + term.ShellWord(filepath.Join(s.logs, doneFile)) + "\n"
}

// ranges writes ascending numbers as 0-3,7.
func ranges(numbers []int) string {
	var parts []string
	for start, end := 0, 0; start < len(numbers); start = end {
		for end = start + 1; end < len(numbers) && numbers[end] == numbers[end-1]+1; {
			end++
		}
		part := strconv.Itoa(numbers[start])
		if end > start+1 {
			part += "-" + strconv.Itoa(numbers[end-1])
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ",")
}

func slurm(ctx context.Context, input, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return "", fmt.Errorf("%s is not installed here; run this on a login node, or see `rollsift cluster worker --help` for other schedulers", program)
	} else if err != nil {
		return "", fmt.Errorf("%s failed (%w): %s", program, err, strings.TrimSpace(stderr.String()))
	}
	return string(out), nil
}
