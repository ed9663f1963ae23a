package input_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/zeebo/xxh3"

	"github.com/rollsift/rollsift/internal/input"
	"github.com/rollsift/rollsift/internal/input/format"
	"github.com/rollsift/rollsift/internal/input/formats"
	. "github.com/rollsift/rollsift/internal/input/formattest"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

func TestDamagedLines(t *testing.T) {
	lines := task("a") + task("b") + task("c")
	packed := Gzipped(lines + strings.Repeat(" ", 1000))
	got := LoadInputs(t, input.Input{Path: WriteTree(t, map[string]string{
		"cut.jsonl":       lines[:len(lines)-9],
		"first.jsonl":     lines[9:],
		"joined.jsonl":    "\ufeff" + task("a") + "\ufeff" + task("b"),
		"misnamed.json":   task("a") + task("b"),
		"packed.jsonl.gz": packed[:len(packed)-4],
		"wrong.jsonl.gz":  packed[:len(packed)-8] + "\x00\x00\x00\x00" + packed[len(packed)-4:],
	})})
	Same(t, "places", got.Places(), []string{
		"cut cut.jsonl#0 a", "cut cut.jsonl#1 b", "cut cut.jsonl#2 !",
		"first first.jsonl#0 !", "first first.jsonl#1 b", "first first.jsonl#2 c",
		"joined joined.jsonl#0 a", "joined joined.jsonl#1 b", "run misnamed.json#0 a", "run misnamed.json#1 b",
		"packed packed.jsonl.gz#0 !", "wrong wrong.jsonl.gz#0 !",
	})
	if cause := got.Rollouts[10].Unreadable.Error(); !strings.Contains(cause, "its first 3 lines, which are intact") {
		t.Errorf("the loss is not accounted for: %s", cause)
	}
	Same(t, "hash", got.Pieces[4].Hash, fmt.Sprintf("%x", xxh3.HashString128(packed[:len(packed)-4]).Bytes()))
}

func TestLargeCompressedFiles(t *testing.T) {
	padding := Zstandard(strings.Repeat(" ", input.HoldSize/4))
	line := Zstandard(`{"task_name":"t",`) + padding + Zstandard(`"capture_level":"text"}`+"\n")
	got := LoadInputs(t, input.Input{Path: WriteTree(t, map[string]string{
		"lines.jsonl.zst": strings.Repeat(line, 5),
		"one.json.zst":    Zstandard("[\n") + strings.Repeat(padding, 5) + Zstandard(task("t")+"]"),
	})})
	Same(t, "places", got.Places(), []string{
		"lines lines.jsonl.zst#0 t", "lines lines.jsonl.zst#1 t", "lines lines.jsonl.zst#2 t", "lines lines.jsonl.zst#3 t", "lines lines.jsonl.zst#4 t",
		"run one.json.zst#0 t",
	})

	bomb := WriteTree(t, map[string]string{"bomb.jsonl.zst": Zstandard(task("a")+`{"text":"`) + strings.Repeat(padding, 400)})
	if bytes := Allocated(func() { got = LoadInputs(t, input.Input{Path: bomb}) }); bytes > 256<<20 {
		t.Errorf("a bomb allocated %d bytes", bytes)
	}
	if len(got.Rollouts) != 1 || !errors.Is(got.Rollouts[0].Unreadable, input.ErrTooLarge) {
		t.Errorf("a bomb gave %v", got.Places())
	}
}

func TestReadStops(t *testing.T) {
	dir := WriteTree(t, map[string]string{"a.jsonl": task("a") + task("b")})
	inputs := []input.Input{{Path: dir}}
	listing, err := input.List(t.Context(), inputs, formats.All())
	Must(t, err)
	read := func(ctx context.Context, act func() error) (calls int, err error) {
		_, err = input.NewReader(inputs, formats.All()).Read(ctx, listing.Units[0], func(int, *rollout.Rollout, error) error { calls++; return act() })
		return calls, err
	}
	if calls, err := read(t.Context(), func() error { return os.ErrClosed }); calls != 1 || !errors.Is(err, os.ErrClosed) {
		t.Errorf("after an error: %d calls, %v", calls, err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	if calls, err := read(ctx, func() error { cancel(); return nil }); calls != 1 || !errors.Is(err, context.Canceled) {
		t.Errorf("after cancelling: %d calls, %v", calls, err)
	}
	path := filepath.Join(dir, "a.jsonl")
	for _, change := range []func() error{
		func() error { return os.WriteFile(path, []byte(task("during")), 0o644) },
		func() error { return nil },
		func() error { return os.RemoveAll(path) },
	} {
		Must(t, change())
		if _, err := read(t.Context(), change); err == nil || !strings.Contains(err.Error(), "a.jsonl changed") {
			t.Errorf("a changed file gave %v", err)
		}
	}
}

func TestFormatThatGroups(t *testing.T) {
	episodes := input.Format{
		Name:   "episodes",
		Detect: func(_ *format.File, rec *format.Record) bool { return rec.Has("episode") },
		Group: func(_ *format.File, records []*format.Record) [][]*format.Record {
			return [][]*format.Record{{records[0], records[2]}, {records[1]}}
		},
		Parse: func(f *format.File, rec *format.Record) (*rollout.Rollout, error) {
			return &rollout.Rollout{TaskName: fmt.Sprint(rec.Text("episode"), rec.Group[1].Text("info.step"), f.Damaged, len(format.StateOf(f).Side))}, nil
		},
	}
	episodes = format.With(format.Traits{Survey: func(_ input.Input, files []*format.Candidate) {
		files[0].Side, files[1].Skip = []string{files[1].Path, "missing"}, "a sidecar"
	}}, episodes)
	inputs := []input.Input{{Path: WriteTree(t, map[string]string{
		"a.jsonl": `{"episode":"a"}` + "\n{\n" + `{"episode":"b"}` + "\n" + `{"episode":"a","info":{"step":1,"step":2}}`, "b.json": "{}",
	})}}
	all := append(formats.All(), episodes)
	listing, err := input.List(t.Context(), inputs, all)
	Must(t, err)
	got := LoadListing(t, listing, inputs, all)
	Same(t, "places, the last after a panic", got.Places(), []string{"a a.jsonl#0 a2true 1", "a a.jsonl#1 !", "a a.jsonl#2 !"})
	Same(t, "records", got.Pieces[0].Records, 4)
}

// question is a line of a rollout that has no name, with more members.
func question(more string) string {
	return `{"messages":[{"role":"user","content":"U"}]` + more + "}\n"
}

func TestFields(t *testing.T) {
	dir := WriteTree(t, map[string]string{"a.jsonl": question(
		`,"reward":0,"info":"{\"id\": 12, \"repos\": [{\"name\": \"a/b\"}, {\"name\": \"c/d\"}]}","checks":[NaN,{"ok":true}]`)})
	l := LoadInputs(t, input.Input{
		Path: dir, BackingDataset: "logs", TaskType: "code", GroupSize: 4,
		Fields: input.Fields{TaskName: "info.id", Reward: "checks.1.ok", BackingDataset: "info.repos.#.name"},
	}).Rollouts[0]
	Same(t, "facts", fmt.Sprintln(l.TaskName, *l.Reward, l.BackingDatasets, l.Attempt.TaskType, l.Attempt.GroupSize), "12 1 [a/b c/d logs] code 4\n")
}

func TestRewardTables(t *testing.T) {
	dir := WriteTree(t, map[string]string{"a.jsonl": task("yes") + task("no") + task("unlisted")})
	for name, content := range map[string]string{
		"table.csv":   "Instance ID;Resolved\nyes;TRUE\nno;0\nother;\n",
		"table.jsonl": `{"task_name":"yes","reward":1.0}` + "\n" + `{"task_name":"no","reward":false}`,
		"report.json": `{"resolved_instances":1,"resolved_ids":["yes"],"unresolved_ids":["no"],"error_ids":["unlisted"]}`,
		"tasks.json":  `{"yes":{"resolved":true},"no":{"resolved":false}}`,
		"scores.json": `{"yes":1,"no":0}`,
	} {
		var got []*float64
		for _, l := range LoadInputs(t, input.Input{Path: dir, Rewards: filepath.Join(WriteTree(t, map[string]string{name: content}), name)}).Rollouts {
			got = append(got, l.Reward)
		}
		Same(t, name, got, []*float64{new(1.0), new(0.0), nil})
	}
	for content, want := range map[string]string{
		"task,reward\na,1\na,0\n": "two different rewards", "task,reward\na,good\n": "not a number", "task,points\na,1\n": "no row has a reward",
	} {
		if _, err := input.ReadGrades(filepath.Join(WriteTree(t, map[string]string{"r.csv": content}), "r.csv")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}

func TestParquet(t *testing.T) {
	type row struct {
		TaskName     string `parquet:"task_name"`
		CaptureLevel string `parquet:"capture_level"`
	}
	var file bytes.Buffer
	Must(t, parquet.Write(&file, []row{{"a", "text"}, {"b", "text"}}))
	dir := WriteTree(t, map[string]string{"0.parquet": file.String(), "1.parquet": file.String()[:file.Len()-1]})
	got := LoadInputs(t, input.Input{Path: dir})
	Same(t, "places", got.Places(), []string{"run 0.parquet#0 a", "run 0.parquet#1 b", "run 1.parquet#0 !"})
	CheckRollout(t, got.Rollouts[2], dir)
}

func TestParquetStructsLendNoKeys(t *testing.T) {
	type arguments struct {
		Path    *string `parquet:"path,optional"`
		Command *string `parquet:"command,optional"`
	}
	type call struct {
		Name      string    `parquet:"name"`
		Arguments arguments `parquet:"arguments"`
	}
	type message struct {
		Role  string `parquet:"role"`
		Calls []call `parquet:"tool_calls,list"`
	}
	type tool struct {
		Name       string    `parquet:"name"`
		Parameters arguments `parquet:"parameters"`
	}
	type row struct {
		Messages []message `parquet:"messages,list"`
		Tools    []tool    `parquet:"tools,list"`
	}
	calls := []call{{"read", arguments{Path: new("a")}}, {"run", arguments{Command: new("null")}}, {"stop", arguments{}}}
	var file bytes.Buffer
	Must(t, parquet.Write(&file, []row{{[]message{{"assistant", calls}}, []tool{{"run", arguments{Command: new("text")}}}}}))
	l := LoadOne(t, "a.parquet", file.String())
	Same(t, "calls", l.Outline(), []string{`*a:(read{"path":"a"})(run{"command":"null"})(stop{})`})
	Same(t, "tools", l.Decoded[0].Tools, []string{`{"type":"function","function":{"name":"run","parameters":{"command":"text"}}}`})
}

func TestRewardsAreJoinedAsCatalogsAre(t *testing.T) {
	chat := func(facts string) string { return `{` + facts + `, "messages": [` + OpenAIMessages + "]}\n" }
	dir := WriteTree(t, map[string]string{"a.jsonl": chat(`"task_id": 4`), "b.jsonl": task("org/bare") + task("long") + task("other/long") + task("twice") + task("x/twice")})
	rewards := WriteTree(t, map[string]string{"r.csv": "task_id,reward\n4,0.1\nbare,0.2\norg/long,0.3\nx/twice,0.4\ny/twice,0.5\n"})
	var got []string
	for _, l := range LoadInputs(t, input.Input{Path: dir, Rewards: filepath.Join(rewards, "r.csv")}).Rollouts {
		got = append(got, fmt.Sprint(l.TaskName, " ", l.RewardText(), " ", l.Warnings))
	}
	Same(t, "rewards", got, []string{
		"a::4 0.1 []", "org/bare 0.2 []", "long 0.3 []", "other/long none [not_in_rewards]", "twice none [not_in_rewards]", "x/twice 0.4 []",
	})
}

func TestFieldsThatFindNothingAreWarnedOf(t *testing.T) {
	dir := WriteTree(t, map[string]string{"a.json": task("a")})
	l := LoadInputs(t, input.Input{Path: dir, Fields: input.Fields{TaskName: "x", Reward: "y", BackingDataset: "z"}}).Rollouts[0]
	Same(t, "warnings", l.Warnings, []string{"no_task_name_field", "no_reward_field", "no_backing_dataset_field"})
}

func TestEveryFormatGetsANameAndARepository(t *testing.T) {
	Same(t, "OpenEnv", LoadOne(t, "a.json", task("ann__lib-3")).BackingDatasets, []string{"ann/lib"})
	dir := WriteTree(t, map[string]string{"a.jsonl": question(`,"problem":"ann__lib-3"`)})
	Same(t, "a name from fields", LoadInputs(t, input.Input{Path: dir, Fields: input.Fields{TaskName: "problem"}}).Rollouts[0].BackingDatasets, []string{"ann/lib"})

	nameless := []input.Format{{
		Name:   "quiz",
		Detect: func(*format.File, *format.Record) bool { return true },
		Parse: func(_ *format.File, rec *format.Record) (*rollout.Rollout, error) {
			r := &rollout.Rollout{}
			r.SetConversations([]*rollout.Conversation{{Messages: []rollout.Message{{Role: rollout.User, Content: rec.Text("q")}}}})
			return r, nil
		},
	}}
	inputs := []input.Input{{Path: WriteTree(t, map[string]string{"a.json": `[{"q": "A"}, {"q": "B"}, {"q": "A"}]`})}}
	listing, err := input.List(t.Context(), inputs, nameless)
	Must(t, err)
	if r := LoadListing(t, listing, inputs, nameless).Rollouts; r[0].TaskName == r[1].TaskName || r[0].TaskName != r[2].TaskName {
		t.Errorf("the prompts A, B and A are named %q, %q and %q", r[0].TaskName, r[1].TaskName, r[2].TaskName)
	}
}
