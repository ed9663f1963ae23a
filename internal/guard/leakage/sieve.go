package leakage

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"sync"
)

// A sieve tells which of many profiles may be aliases of another, without comparing them.
// It only saves work: whatever it lets through is compared in full.
type sieve struct {
	spreads *spreads
	members []*profile // Ascending by compareProfiles.

	// Most inputs have no crowd, so the rest is filled on first use.
	filled  sync.Once
	byTrait map[trait][]holder
	byTopic map[uint32][]holder
	// byPart has one member for each written name.
	byPart map[trait][]*profile
	sums   sync.Pool
}

// A holder is a member that has a trait, or a topic with some value.
type holder struct {
	member int32
	value  float32
}

func compareProfiles(a, b *profile) int {
	return cmp.Or(cmp.Compare(a.dataset, b.dataset), cmp.Compare(a.prompt, b.prompt))
}

func (s *sieve) fill() {
	s.byTrait, s.byTopic, s.byPart = map[trait][]holder{}, map[uint32][]holder{}, map[trait][]*profile{}
	s.sums.New = func() any { return new(make([]clue, len(s.members))) }
	for i, p := range s.members {
		if s.byTrait[trait{kind: isWritten, text: p.written}] == nil {
			p.name.parts(s.spreads, func(own, _ trait) { s.byPart[own] = append(s.byPart[own], p) })
		}
		p.traits(s.spreads, func(t trait) { s.byTrait[t] = append(s.byTrait[t], holder{member: int32(i)}) })
		for _, t := range p.vector {
			if t.value > 0 {
				s.byTopic[t.word] = append(s.byTopic[t.word], holder{int32(i), float32(t.value)})
			}
		}
	}
}

// A lead is the members that share one trait or topic with a profile. A topic's cosine is still to be multiplied by their values.
type lead struct {
	holders []holder
	clue    clue
}

// leads returns everything that p shares with a member, the most widespread first.
func (s *sieve) leads(p *profile) []lead {
	s.filled.Do(s.fill)
	leads := make([]lead, 0, len(p.vector)+4)
	add := func(holders []holder, c clue) {
		if len(holders) > 0 && c != (clue{}) {
			leads = append(leads, lead{holders, c})
		}
	}
	p.clues(s.spreads, func(t trait, c clue) { add(s.byTrait[t], c) })
	p.name.parts(s.spreads, func(_, other trait) {
		for _, similar := range s.byPart[other] {
			if similar.name.key != p.name.key {
				add(s.byTrait[trait{kind: isWritten, text: similar.written}], clue{name: similarNamePoints})
			}
		}
	})
	for _, t := range p.vector {
		add(s.byTopic[t.word], clue{topics: 1, cosine: float32(t.value)})
	}
	slices.SortFunc(leads, func(a, b lead) int { return len(b.holders) - len(a.holders) })
	return leads
}

// A sifting looks for the members of a sieve that reach some points with one profile.
type sifting struct {
	sieve   *sieve
	profile *profile
	points  int

	// tried counts the members that were handed out unsifted.
	tried int
	// granted is taken to hold for every member, so that only the leads have to be followed, in so many steps.
	granted         clue
	leads           []lead
	steps           int
	planned, sifted bool
	passing         []*profile
}

// plan grants the widespread leads for as long as they cannot add up to the points.
func (s *sifting) plan() {
	for _, l := range s.sieve.leads(s.profile) {
		granted, few := s.granted.join(l.clue), maxPostings
		if l.clue.topics > 0 {
			// A member's vector has the length 1, so these topics give at most the length of our part.
			granted.cosine = float32(math.Hypot(float64(s.granted.cosine), float64(l.clue.cosine)))
			// Each topic that is granted lets more members through, which costs more than following most topics does.
			few = max(few, len(s.sieve.members)/16)
		}
		if len(l.holders) > few && granted.points() < s.points {
			s.granted = granted
		} else {
			s.leads, s.steps = append(s.leads, l), s.steps+len(l.holders)
		}
	}
	s.planned = true
}

func (s *sifting) sift() {
	pooled := s.sieve.sums.Get().(*[]clue)
	defer s.sieve.sums.Put(pooled)
	sums := *pooled
	for _, l := range s.leads {
		for _, h := range l.holders {
			c := l.clue
			c.cosine *= h.value
			sums[h.member] = sums[h.member].join(c)
		}
	}
	for _, l := range s.leads {
		for _, h := range l.holders {
			if sum := &sums[h.member]; *sum != (clue{}) {
				if sum.join(s.granted).points() >= s.points {
					s.passing = append(s.passing, s.sieve.members[h.member])
				}
				*sum = clue{}
			}
		}
	}
	s.sifted = true
}

// ready sifts once the comparisons so far have cost as much as that will. Where
// aliases abound, the first few members are all that is needed, and it never does.
func (s *sifting) ready() bool {
	const alwaysTried, stepsPerComparison = 8, 64
	if !s.planned && s.tried >= alwaysTried {
		s.plan()
	}
	if s.planned && !s.sifted && s.tried*stepsPerComparison >= s.steps {
		s.sift()
	}
	return s.sifted
}

// among yields an ascending list of members from start, all the way round, leaving out only those that cannot reach the points.
func (s *sifting) among(list []*profile, start int) iter.Seq[*profile] {
	return func(yield func(*profile) bool) {
		done := 0
		for ; done < len(list) && (!s.ready() || len(s.passing) >= len(list)-done); done++ {
			if s.tried++; !yield(list[(start+done)%len(list)]) {
				return
			}
		}
		if done == len(list) {
			return
		}
		var turns []int
		for _, p := range s.passing {
			at, found := slices.BinarySearchFunc(list, p, compareProfiles)
			if turn := (at + len(list) - start%len(list)) % len(list); found && turn >= done {
				turns = append(turns, turn)
			}
		}
		slices.Sort(turns)
		for _, turn := range turns {
			if !yield(list[(start+turn)%len(list)]) {
				return
			}
		}
	}
}
