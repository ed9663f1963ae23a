//go:build linux

package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"time"

	"github.com/rollsift/rollsift/pipeline/dataset"
)

func (b bench) scale() {
	fmt.Println("\n| Input | Size | Rollouts | Rows | Time | Per rollout | Cores busy | Peak memory |\n|---|--:|--:|--:|--:|--:|--:|--:|")
	tenfold := job{rollouts: b.tenfold(), against: published, everyRollout: true}
	for _, c := range []struct {
		name string
		job
	}{
		{"The workload", job{rollouts: b.synthetic("teacher"), against: published, everyRollout: true}},
		{"Ten copies of it", tenfold},
		{"The workload as one JSONL file", job{rollouts: b.oneFile(), against: published, everyRollout: true}},
		{"Short chats as one JSONL file", job{rollouts: b.shortChats(shapedChats), stages: plain}},
		{"Those as one .gz file", job{rollouts: b.reshaped("chats.jsonl.gz", asGzip), stages: plain}},
		{"Those as one .zst file", job{rollouts: b.reshaped("chats.jsonl.zst", asZstandard), stages: plain}},
		{"Those as one JSON list", job{rollouts: b.reshaped("chats.json", asList), stages: plain}},
		{"Those as one Parquet file", job{rollouts: b.reshaped("chats.parquet", asParquet), stages: plain}},
		{"One rollout of 150 turns", job{rollouts: b.longRollout()}},
	} {
		_, megabytes := files(c.rollouts)
		ours := b.median(func() *exec.Cmd { return b.rollsift(c.job) })
		counts := must(dataset.ReadManifest(b.path("out", "sft"))).Counts
		fmt.Printf("| %s | %.0f MB | %d | %d | %.2f s | %.2f ms | %.1f | %.0f MB |\n", c.name, megabytes, counts.Rollouts, counts.Rows,
			ours.wall.Seconds(), 1000*ours.wall.Seconds()/float64(counts.Rollouts), ours.cpu.Seconds()/ours.wall.Seconds(), ours.peakMB)
	}

	// The first run brings the inputs back into the page cache, and the second shows how long a build then takes.
	measure(b.rollsift(tenfold))
	longest := measure(b.rollsift(tenfold)).wall
	var slowest time.Duration
	for point := range 8 {
		cmd := b.rollsift(tenfold)
		check(cmd.Start())
		time.Sleep(longest * time.Duration(point+1) / 10)
		sent := time.Now()
		check(cmd.Process.Signal(os.Interrupt))
		if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 130 {
			log.Fatalf("an interrupted build ended with %v", cmd.ProcessState)
		}
		slowest = max(slowest, time.Since(sent))
	}
	fmt.Printf("\nCtrl-C, at eight points of the tenfold build, stopped it within %d ms.\n", slowest.Milliseconds())
}
