//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rollsift/rollsift/internal/storage/hub/hubtest"

	"github.com/zeebo/xxh3"
)

// A trial is one command line, by what it shows.
type trial struct {
	name    string
	prepare func() *exec.Cmd
}

// growth runs each command on inputs of two sizes, ten times apart, and then the largest build.
func (b bench) growth(chats int) {
	b.repeats = 1 // Processor time varies little, and the large runs are long.
	fmt.Printf("\n| Command | CPU time, %d chats | %d chats | Growth | Peak memory, %[1]d chats | %[2]d chats | Growth |\n|---|--:|--:|--:|--:|--:|--:|\n", chats/100, chats/10)
	small, large := b.trials(chats/100), b.trials(chats/10)
	for i := range small {
		before, after := b.median(small[i].prepare), b.median(large[i].prepare)
		fmt.Printf("| %s | %.2f s | %.2f s | %.1f | %.0f MB | %.0f MB | %.1f |\n", small[i].name,
			before.cpu.Seconds(), after.cpu.Seconds(), after.cpu.Seconds()/before.cpu.Seconds(), before.peakMB, after.peakMB, after.peakMB/before.peakMB)
	}
	tenth, all := measure(b.chatBuild(chats/10, "built", dedupAndSelect)), measure(b.chatBuild(chats, "built", dedupAndSelect))
	fmt.Printf("\n%d short chats with `dedup` and `select` take %.1f s and %.0f MB. From %d chats on, each further rollout adds %.0f bytes.\n",
		chats, all.wall.Seconds(), all.peakMB, chats/10, (all.peakMB-tenth.peakMB)*1e6/float64(chats-chats/10))
	check(os.RemoveAll(b.path("growth")))
}

const dedupAndSelect = "[solved, tokenize, dedup, select]"

// output is where a command that reads n chats writes.
func (b bench) output(n int, name string) string { return b.path("growth", fmt.Sprint(n), name) }

func (b bench) command(args ...string) *exec.Cmd {
	cmd := exec.Command(b.binary, args...)
	cmd.Env = append(os.Environ(), "XDG_CACHE_HOME="+b.path("growth", "cache"))
	return cmd
}

// emptied returns the output with nothing left in it from an earlier run.
func (b bench) emptied(n int, name string) string {
	check(os.RemoveAll(b.output(n, name)))
	return filepath.Join(b.output(n, name), "out")
}

func (b bench) chatBuild(n int, name, stages string) *exec.Cmd {
	return b.command("run", "--rollouts", b.shortChats(n), "--out", b.emptied(n, name), "--set", "stages="+stages,
		"--set", "tokenize.tokenizer="+b.tokenizer(), "--set", "tokenize.template="+b.template())
}

// trials must run in order, since the later ones read what the first two build.
// They leave out the commands that read no input.
func (b bench) trials(n int) []trial {
	chats, built, other := b.shortChats(n), filepath.Join(b.output(n, "built"), "out"), filepath.Join(b.output(n, "other"), "out")
	heldOut := filepath.Join(b.shared, "data", "benchmarks", "gsm8k", "heldout.jsonl.gz")
	reading := func(name string, args ...string) trial {
		return trial{name, func() *exec.Cmd { return b.command(args...) }}
	}
	writing := func(name string, args ...string) trial {
		return trial{name, func() *exec.Cmd { return b.command(append(args, "--out", b.emptied(n, args[0]))...) }}
	}
	namesake := func(owner string) string {
		return b.chatCatalog("namesakes-"+owner, n/50, func(i int) string { return fmt.Sprint(owner, i, "/palmer-penguins") })
	}
	return []trial{
		{"`run` with `dedup` and `select`", func() *exec.Cmd { return b.chatBuild(n, "built", dedupAndSelect) }},
		{"`run` that selects half", func() *exec.Cmd {
			return b.chatBuild(n, "other", fmt.Sprintf("[solved, tokenize, {select: {max_rows: %d}}]", n/2))
		}},
		reading("`init`", "init", chats, "--out", "-"),
		reading("`stats`", "stats", chats),
		reading("`audit` against GSM8K", "audit", "train="+chats, "test="+heldOut, "--fail-on", "none"),
		reading("`audit` of datasets with one name, a fiftieth as many a side", "audit", "train="+namesake("al"), "test="+namesake("bo"), "--fail-on", "none"),
		writing("`split` of a tenth as many tasks", "split", b.chatCatalog("tasks", n/10, func(i int) string { return fmt.Sprint("owner/data-", i/10) })),
		reading("`inspect` of the last task", "inspect", built, fmt.Sprint("chat-", n-1)),
		reading("`verify`", "verify", built),
		reading("`diff`", "diff", built, other),
		writing("`export`", "export", built, "--for", "axolotl"),
		{"`cluster`, every step of one job", func() *exec.Cmd { return b.clusterBuild(n) }},
		{"`push` to a local stand-in for the Hub", func() *exec.Cmd { // It comes last, since the server's memory is ours.
			cmd := b.command("push", built, "someone/chats")
			cmd.Env = append(cmd.Env, hubtest.New(untilExit{}).Env(b.output(n, "hub"))...)
			return cmd
		}},
	}
}

func (b bench) clusterBuild(n int) *exec.Cmd {
	config := filepath.Join(b.output(n, "built"), "cluster.yaml")
	check(os.WriteFile(config, fmt.Appendf(nil, "{rollouts: %q, stages: [solved, tokenize: {tokenizer: %q, template: %q}], output: {dir: %q}}",
		b.shortChats(n), b.tokenizer(), b.template(), b.emptied(n, "cluster")), 0o666))
	const steps = `plan=$("$0" cluster plan "$1"); for step in sift choose write commit; do "$0" cluster worker "$plan" --step $step; done`
	cmd := exec.Command("sh", "-ec", steps, b.binary, config)
	cmd.Env = b.command().Env
	return cmd
}

// untilExit lets a server that was made for tests run as long as the benchmark.
type untilExit struct{ testing.TB }

func (untilExit) Helper()        {}
func (untilExit) Cleanup(func()) {}

// chatCatalog lists n tasks whose questions are two real sentences each.
func (b bench) chatCatalog(name string, n int, dataset func(i int) string) string {
	dir := b.workload(fmt.Sprint(name, "-", n), func(dir string) {
		sentences, random := b.cleanSentences(), rand.New(rand.NewPCG(xxh3.HashString(name), 1))
		writeFile(filepath.Join(dir, "tasks.jsonl"), func(w io.Writer) {
			lines := json.NewEncoder(w)
			for i := range n {
				question := sentences[random.IntN(len(sentences))] + " " + sentences[random.IntN(len(sentences))]
				check(lines.Encode(map[string]string{"task_name": fmt.Sprint(name, "-", i), "backing_dataset": dataset(i), "question": question}))
			}
		})
	})
	return filepath.Join(dir, "tasks.jsonl")
}
