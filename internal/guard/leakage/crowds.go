package leakage

import (
	"cmp"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"
)

// A crowd is more than maxPostings held-out datasets with one name or file, ascending.
// Its pairs with as many training datasets are too many to list, so each training dataset
// gets pairsPerCrowd of them, and then each held-out dataset that is left over gets one.
type crowd []*profile

const pairsPerCrowd = 3

// A visit is a training dataset, as a catalog or one prompt describes it, that has a crowd's name or file.
type visit struct {
	index *aliasIndex
	crowd crowd
	train *profile
}

// findAliases returns the undecided aliases of a training dataset, ascending, and the crowds in which it may have more.
func (e *Engine) findAliases(index *aliasIndex, train *profile) (aliases []Alias, visits []visit) {
	candidates, crowds := index.candidates(train)
	likely := sifting{sieve: index.sieve, profile: train, points: enough}
	if !e.everyAlias {
		likely.points = pointsFor(e.minConfidence)
	}
	for _, c := range crowds {
		if e.everyAlias {
			candidates = slices.AppendSeq(candidates, likely.among(c, 0))
			continue
		}
		visits = append(visits, visit{index, c, train})
		// Starting at a place of its own spreads the pairs over the crowd.
		start, found := int(xxh3.HashString(train.dataset)%uint64(len(c))), 0
		for heldOut := range likely.among(c, start) {
			if _, counts := e.countingAlias(index, heldOut, train); counts {
				if candidates, found = append(candidates, heldOut), found+1; found == pairsPerCrowd {
					break
				}
			}
		}
	}
	slices.SortFunc(candidates, func(a, b *profile) int { return cmp.Compare(a.dataset, b.dataset) })
	for _, heldOut := range slices.Compact(candidates) {
		if alias, found := e.undecidedAlias(index, heldOut, train); found {
			aliases = append(aliases, alias)
		}
	}
	return aliases, visits
}

func (e *Engine) undecidedAlias(index *aliasIndex, heldOut, train *profile) (Alias, bool) {
	alias, found := index.alias(heldOut, train)
	return alias, found && e.verdicts.Label(alias.HeldOut, alias.Train) == ""
}

func (e *Engine) countingAlias(index *aliasIndex, heldOut, train *profile) (Alias, bool) {
	alias, found := e.undecidedAlias(index, heldOut, train)
	return alias, found && alias.Confidence >= e.minConfidence
}

// isAliasOf reports whether the example behind a result has an alias of a held-out dataset, listed or not.
func (e *Engine) isAliasOf(result *Result, heldOut string) bool {
	if slices.ContainsFunc(result.Aliases, func(alias Alias) bool { return alias.HeldOut == heldOut }) {
		return true
	}
	return slices.ContainsFunc(result.visits, func(v visit) bool {
		at, found := slices.BinarySearchFunc(v.crowd, heldOut, func(p *profile, dataset string) int { return cmp.Compare(p.dataset, dataset) })
		if found {
			_, found = e.undecidedAlias(v.index, v.crowd[at], v.train)
		}
		return found
	})
}

// Crowds remembers which examples may have more aliases than their results list. The zero value is empty.
type Crowds struct{ visits map[visitKey]visit }

type visitKey struct {
	crowd   **profile
	dataset string
	prompt  uint64
}

// Add notes the result of one example.
func (c *Crowds) Add(result Result) {
	for _, v := range result.visits {
		if c.visits == nil {
			c.visits = map[visitKey]visit{}
		}
		c.visits[visitKey{&v.crowd[0], v.train.dataset, v.train.prompt}] = v
	}
}

// LeftOver returns aliases for the held-out datasets that the examples resemble,
// and that none of the listed aliases names with enough confidence.
func (e *Engine) LeftOver(crowds *Crowds, listed []Alias) (aliases []Alias) {
	named := map[string]bool{}
	for _, alias := range listed {
		named[alias.HeldOut] = named[alias.HeldOut] || alias.Confidence >= e.minConfidence
	}
	best := map[string]Alias{}
	for index, visited := range crowds.byIndex() {
		visitors := &sieve{spreads: index.spreads}
		type place struct {
			visitors []*profile
			start    int
		}
		places := map[*profile][]place{}
		for _, v := range visited {
			visitors.members = append(visitors.members, v.visitors...)
			for start, heldOut := range v.crowd {
				if !named[heldOut.dataset] {
					places[heldOut] = append(places[heldOut], place{v.visitors, start})
				}
			}
		}
		slices.SortFunc(visitors.members, compareProfiles)
		visitors.members = slices.CompactFunc(visitors.members, func(a, b *profile) bool { return compareProfiles(a, b) == 0 })
		for heldOut, list := range places {
			likely := sifting{sieve: visitors, profile: heldOut, points: pointsFor(e.minConfidence)}
			for _, at := range list {
				for train := range likely.among(at.visitors, at.start) {
					if alias, counts := e.countingAlias(index, heldOut, train); counts {
						keepClearest(best, alias)
						break
					}
				}
			}
		}
	}
	return slices.SortedFunc(maps.Values(best), compareAliases)
}

func keepClearest(byHeldOut map[string]Alias, alias Alias) {
	old := byHeldOut[alias.HeldOut]
	if cmp.Or(cmp.Compare(old.Confidence, alias.Confidence), cmp.Compare(alias.Train, old.Train), cmp.Compare(alias.Evidence, old.Evidence)) < 0 {
		byHeldOut[alias.HeldOut] = alias
	}
}

// A visitedCrowd is a crowd and the training profiles that came to it, ascending.
type visitedCrowd struct {
	crowd    crowd
	visitors []*profile
}

func (c *Crowds) byIndex() map[*aliasIndex][]*visitedCrowd {
	byIndex, byCrowd := map[*aliasIndex][]*visitedCrowd{}, map[**profile]*visitedCrowd{}
	for key, v := range c.visits {
		visited := byCrowd[key.crowd]
		if visited == nil {
			visited = &visitedCrowd{crowd: v.crowd}
			byCrowd[key.crowd], byIndex[v.index] = visited, append(byIndex[v.index], visited)
		}
		visited.visitors = append(visited.visitors, v.train)
	}
	for _, visited := range byCrowd {
		slices.SortFunc(visited.visitors, compareProfiles)
	}
	return byIndex
}
