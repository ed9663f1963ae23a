package leakage

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// randomTasks draws from so few names, files and words that every signal occurs, alone and with others.
func randomTasks(random *rand.Rand, side string, n int) (list []Task) {
	pick := func(choices string) string {
		all := strings.Fields(choices)
		return strings.Trim(all[random.IntN(1+random.IntN(len(all)))], "_")
	}
	const names = `movies diabetes palmer-penguins data palmerpenguins penguin diabetes-1 kim-diabetes jq diabetes-2019 diabetes-test
		emperor-penguins-palmer movies-quasar quasar`
	const files = `_ _ train.csv movies.csv diabetes.csv quasar.csv test.csv Palmer_Penguins.csv parser.py data.csv=ab12 run.json=ab12`
	common := strings.Fields(names)[random.IntN(4)]
	for i := range n {
		owner, name := fmt.Sprint(side, i), common
		if random.IntN(3) == 0 {
			owner, name = pick(strings.Repeat(owner+" ", 2)+"kim jqlang diabetes-org"), pick(names)
		}
		question := ""
		for range random.IntN(14) {
			question += fmt.Sprint("w", random.IntN(1+random.IntN(400)), "x ")
		}
		answer := fmt.Sprint(1234567 + random.IntN(2*n))
		list = append(list, on(owner+"/"+name, pick(files)+" "+pick(files)+" "+pick(fmt.Sprint("_ own", side, i, "x.csv")), question, answer))
	}
	return list
}

func profilesOf(heldOut, train []Task) (profiles, *aliasIndex) {
	all, held := profiles{}, map[string][]int32{}
	for i, task := range slices.Concat(heldOut, train) {
		var w words
		w.cut(task.Question)
		all.addFiles(&task)
		if all.addQuestion(&task, &w, []span{{0, len(w.hashes)}}, nil); i < len(heldOut) {
			held[task.Datasets[0]] = []int32{0}
		}
	}
	return all, newAliasIndex(all, held, nil)
}

// The oracle compares every pair, with each profile in either role.
func TestSieveKeepsWhatAFullComparisonFinds(t *testing.T) {
	var pairs, aliases, yielded int
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 1))
		all, x := profilesOf(randomTasks(random, "al", 130), randomTasks(random, "bo", 60))
		members := x.sieve.members
		for _, p := range slices.SortedFunc(maps.Values(all), compareProfiles) {
			points, start := pointsFor([]float64{0, 0, 0.55, 0.7, 1}[random.IntN(5)]), random.IntN(len(members))
			bounds := make([]clue, len(members))
			for _, l := range x.sieve.leads(p) {
				for _, h := range l.holders {
					c := l.clue
					c.cosine *= h.value
					bounds[h.member] = bounds[h.member].join(c)
				}
			}
			reaches := map[*profile]bool{}
			for i, m := range members {
				want := max(x.compare(m, p).points(), x.compare(p, m).points())
				if reaches[m] = want >= points; bounds[i].points() < want {
					t.Fatalf("seed %d: %s and %s have %d points, but their clues only %d", seed, m.dataset, p.dataset, want, bounds[i].points())
				}
			}
			misses := func(m *profile) bool { return !reaches[m] }
			got := slices.Collect((&sifting{sieve: x.sieve, profile: p, points: points}).among(members, start))
			want := slices.DeleteFunc(slices.Concat(members[start:], members[:start]), misses)
			pairs, aliases, yielded = pairs+len(members), aliases+len(want), yielded+len(got)
			if got = slices.DeleteFunc(got, misses); !slices.Equal(got, want) {
				t.Fatalf("seed %d: %s at %d points gets %d members, want %d in order", seed, p.dataset, points, len(got), len(want))
			}
		}
	}
	if aliases < pairs/20 || yielded > pairs/2 {
		t.Errorf("of %d pairs, %d are aliases and %d pass the sieve, which tests little", pairs, aliases, yielded)
	}
}

// The oracle compares each training dataset with all of its candidates and every member of its crowds.
func TestCrowdsGiveTheAliasesOfAFullComparison(t *testing.T) {
	crowded := 0
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 2))
		train := randomTasks(random, "bo", 110)
		all, x := profilesOf(randomTasks(random, "al", 130), train)
		few, every := &Engine{minConfidence: []float64{0, 0.65}[seed/4]}, &Engine{everyAlias: true}
		var listed, full []Alias
		var visited Crowds
		for _, task := range train {
			p := all[task.Datasets[0]]
			candidates, crowds := x.candidates(p)
			var want []Alias
			for _, m := range x.sieve.members {
				inCrowd := slices.ContainsFunc(crowds, func(c crowd) bool { return slices.Contains(c, m) })
				if alias, found := x.alias(m, p); found && (inCrowd || slices.Contains(candidates, m)) {
					want = append(want, alias)
				}
			}
			if got, _ := every.findAliases(x, p); !slices.Equal(got, want) {
				t.Fatalf("seed %d: %s has %d aliases, want %d", seed, p.dataset, len(got), len(want))
			}
			some, visits := few.findAliases(x, p)
			listed, full = append(listed, some...), append(full, want...)
			visited.Add(Result{visits: visits})
		}
		got, want := flagged(append(few.LeftOver(&visited, listed), listed...), few.minConfidence), flagged(full, few.minConfidence)
		if !maps.Equal(got, want) {
			t.Errorf("seed %d: %d datasets are flagged after %d visits, want %d", seed, len(got), len(visited.visits), len(want))
		}
		if len(visited.visits) > 0 {
			crowded++
		}
	}
	if crowded < 4 {
		t.Errorf("only %d inputs have a crowd", crowded)
	}
}

func TestACrowdOfStrangersIsNotAllCompared(t *testing.T) {
	for name, c := range map[string]struct {
		dataset, files string
		minConfidence  float64
		everyAlias     bool
	}{
		"other files and topics": {dataset: "#/diabetes", files: "#.csv"},
		"every pair asked for":   {dataset: "#/diabetes", files: "#.csv", everyAlias: true},
		"too faint":              {dataset: "#/palmer-penguins", minConfidence: 0.9},
		"a hash of the harness":  {dataset: "#/data", files: "run.json=ab12"},
	} {
		allocations := func(n int) float64 {
			list := func(side string) (list []Task) {
				for i := range n {
					own := strings.NewReplacer("#", fmt.Sprint(side, i, "x"))
					list = append(list, on(own.Replace(c.dataset), own.Replace(c.files), own.Replace("a#a b#b c#c d#d e#e f#f g#g"), ""))
				}
				return list
			}
			sides := Sides{HeldOut: list("al"), Train: list("bo"), MinConfidence: c.minConfidence, EveryAlias: c.everyAlias}
			return testing.AllocsPerRun(1, func() {
				if found := flagged(New(sides).Aliases(), c.minConfidence); len(found) > 0 {
					t.Errorf("%s: %d datasets are flagged", name, len(found))
				}
			})
		}
		if growth := allocations(700) / allocations(70); growth > 15 {
			t.Errorf("%s: ten times the datasets take %.0f times the allocations", name, growth)
		}
	}
}
