//go:build interop && linux

package cluster

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rollsift/rollsift/internal/command/cluster"
	"github.com/rollsift/rollsift/internal/dev/corpustest"
	"github.com/rollsift/rollsift/internal/dev/manual"
	"github.com/rollsift/rollsift/internal/dev/testenv"
)

// prolog notes where each job runs. While the file hold exists, the node "b" stops in the middle of a write job.
const prolog = `#!/bin/sh
cd "$(dirname "$0")"
echo "$SLURMD_NODENAME $SLURM_JOB_NAME" >>ran
if [ -e hold ] && [ "$SLURMD_NODENAME $SLURM_JOB_NAME" = "b rollsift-write" ]; then : >held; sleep 600; fi
`

// startSlurm starts two nodes. It returns the folder of prolog, and a function that takes the node "b" away with all that runs on it.
func startSlurm(t *testing.T) (dir string, loseNode func()) {
	// Slurm's address lookup fails when 127.0.0.1 is the only address.
	testenv.Output(t, exec.Command("sh", "-c", "ip link set lo up && ip address replace 127.0.0.2/8 dev lo"))
	host, err := os.Hostname()
	must(t, err)
	host, _, _ = strings.Cut(host, ".")
	dir, err = os.MkdirTemp("", "slurm") // The daemons' sockets need a short path.
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	corpustest.Write(t, dir, map[string]string{"cgroup.conf": "CgroupPlugin=cgroup/v1\n", "slurm.conf": fmt.Sprintf(`ClusterName=test
SlurmctldHost=%[1]s(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0,bf_interval=1
MailProg=/bin/true
StateSaveLocation=%[2]s
SlurmdSpoolDir=%[2]s/%%n
TaskProlog=%[2]s/prolog
JobRequeue=0
SlurmctldPidFile=%[2]s/ctld.pid
SlurmdPidFile=%[2]s/%%n.pid
SlurmctldLogFile=%[2]s/ctld.log
SlurmdLogFile=%[2]s/%%n.log
NodeName=a NodeHostname=%[1]s NodeAddr=127.0.0.1 Port=17001 CPUs=2 RealMemory=4000
NodeName=b NodeHostname=%[1]s NodeAddr=127.0.0.1 Port=17002 CPUs=2 RealMemory=4000
PartitionName=idle Nodes=ALL Default=YES State=DOWN
PartitionName=cpu Nodes=ALL State=UP
`, host, dir)})
	t.Setenv("SLURM_CONF", filepath.Join(dir, "slurm.conf"))
	must(t, os.WriteFile(filepath.Join(dir, "prolog"), []byte(prolog), 0o755))
	start := func(stop syscall.Signal, daemon ...string) (end func()) {
		cmd := exec.Command(daemon[0], daemon[1:]...)
		cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		must(t, cmd.Start())
		end = sync.OnceFunc(func() { _ = cmd.Process.Signal(stop); _ = cmd.Wait() })
		t.Cleanup(end)
		return end
	}
	start(syscall.SIGTERM, "/usr/sbin/slurmctld", "-D")
	for _, node := range []string{"a", "b"} {
		must(t, os.Mkdir(filepath.Join(dir, node), 0o755))
		// Each node has process ids of its own, so its jobs end with its daemon, as in a power cut.
		loseNode = start(syscall.SIGKILL, "unshare", "--pid", "--fork", "--mount-proc", "--kill-child", "/usr/sbin/slurmd", "-D", "-N", node)
	}
	eventually(t, "the nodes to come up", func() bool {
		out, _ := exec.Command("sinfo", "--noheader", "--format=%D %t", "--partition=cpu").Output()
		return strings.TrimSpace(string(out)) == "2 idle"
	})
	return dir, loseNode
}

func TestSlurm(t *testing.T) {
	p := newProject(t)
	slurmDir, loseNode := startSlurm(t)
	local := p.build("local")
	slurm := func(out string, args ...string) *exec.Cmd {
		return p.command(append([]string{"cluster", "slurm", "sft.yaml", "--jobs", "4", "--out", out}, args...)...)
	}

	t.Run("four jobs give the local bytes", func(t *testing.T) {
		shown := strings.Fields(manual.Starting(t, "docs/reference/clusters.md", "rollsift cluster slurm sft.yaml --jobs 4 "))
		summary := testenv.Output(t, p.command(append(shown[1:], "--out", "four")...))
		if diff := cmp.Diff(local, p.hashes("four")); diff != "" || !bytes.Contains(summary, []byte("heldout_backing_dataset")) {
			t.Errorf("%s\n%s", summary, diff)
		}
		if _, err := os.Stat(filepath.Join(p.dir, ".four.rollsift")); err == nil {
			t.Error("work is left beside the output")
		}
	})

	t.Run("a cancelled task is resubmitted alone", func(t *testing.T) {
		// The default partition is down, so the jobs wait there until one has been cancelled.
		var queued cluster.Submission
		must(t, json.Unmarshal(testenv.Output(t, slurm("cancelled", "--json", "--time", "7", "--mem", "300M", "--account", "lab")), &queued))
		sift := queued.Jobs[0].ID
		shown := string(testenv.Output(t, exec.Command("scontrol", "show", "job", sift)))
		for _, want := range []string{"TimeLimit=00:07:00", "MinMemoryNode=300M", "Account=lab"} {
			if !strings.Contains(shown, want) {
				t.Errorf("Slurm did not get %s:\n%s", want, shown)
			}
		}
		if out, err := slurm("cancelled").CombinedOutput(); err == nil || !bytes.Contains(out, []byte("already building")) {
			t.Errorf("a second submission: %v\n%s", err, out)
		}
		testenv.Output(t, exec.Command("scancel", sift+"_2"))

		log := filepath.Join(t.TempDir(), "log")
		waiter := slurm("cancelled", "--wait")
		file, err := os.Create(log)
		must(t, err)
		defer file.Close()
		waiter.Stderr = file
		must(t, waiter.Start())
		logged := func(text string) bool { content, _ := os.ReadFile(log); return strings.Contains(string(content), text) }
		eventually(t, "the waiter to attach", func() bool { return logged("following jobs") })
		testenv.Output(t, exec.Command("scontrol", "update", "PartitionName=idle", "State=UP"))
		err = waiter.Wait()
		if content, _ := os.ReadFile(log); err != nil || !logged(", parts 2\n") {
			t.Fatalf("%v\n%s", err, content)
		}
		if diff := cmp.Diff(local, p.hashes("cancelled")); diff != "" {
			t.Error(diff)
		}
	})

	t.Run("a build that keeps nothing says why", func(t *testing.T) {
		out, err := slurm("none", "--partition", "cpu", "--wait", "--set", "solved.min=9").CombinedOutput()
		if err == nil || !bytes.Contains(out, []byte("no rows were kept")) || !bytes.Contains(out, []byte("unsolved")) {
			t.Errorf("%v\n%s", err, out)
		}
	})

	t.Run("a node is lost in the middle of a build", func(t *testing.T) {
		corpustest.Write(t, slurmDir, map[string]string{"hold": "", "ran": ""})
		var status bytes.Buffer
		waiter := slurm("lost", "--partition", "cpu", "--wait", "--sbatch=--exclusive")
		waiter.Stderr = &status
		must(t, waiter.Start())
		eventually(t, "a write job on the second node", func() bool { _, err := os.Stat(filepath.Join(slurmDir, "held")); return err == nil })
		loseNode()
		// The controller would do this by itself after its timeout of five minutes.
		testenv.Output(t, exec.Command("scontrol", "update", "NodeName=b", "State=DOWN", "Reason=lost"))
		if err := waiter.Wait(); err != nil || !strings.Contains(status.String(), "submitting what is left") {
			t.Fatalf("%v\n%s", err, &status)
		}
		ran, _ := os.ReadFile(filepath.Join(slurmDir, "ran"))
		if !bytes.Contains(ran, []byte("a rollsift-sift")) || !bytes.Contains(ran, []byte("b rollsift-sift")) {
			t.Errorf("not both nodes took part:\n%s", ran)
		}
		if diff := cmp.Diff(local, p.hashes("lost")); diff != "" {
			t.Error(diff)
		}
	})
}
