package leakage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"
	"unique"

	"github.com/rollsift/rollsift/internal/base/term"
)

// An Alias is a held-out dataset that seems to be in training under another name.
type Alias struct {
	HeldOut, Train string
	// Confidence ranks findings from 0.5 to 1. It is not a probability.
	Confidence float64
	// Evidence quotes no question and no answer.
	Evidence string
}

// Signals add up to points, and a pair with enough is reported.
const (
	enough               = 100
	proof                = 10 * enough
	similarNamePoints    = 85
	namedAfterFilePoints = 50
	furtherFilePoints    = 15 // For each degree of its strength.
	factPoints           = 30
)

// These go by the strength of a name.
var (
	firstFilePoints   = [...]int{15, 40, 75, 100}
	sameNamePoints    = [...]int{0, 50, 100, 120}
	doubtedNamePoints = [...]int{0, 40, 70, 90}
)

const (
	// Topics differ below alikeCosine. To speak against one name, each side needs namesakeTopics of them.
	alikeCosine, namesakeTopics = 0.12, 6
	// maxFactSpread is the most datasets that a fact can be in and still count.
	maxFactSpread = 5
)

// aliasIndex finds the held-out datasets that a profile resembles.
type aliasIndex struct {
	spreads   *spreads
	spellings map[uint32]string
	byKey     map[string][]*profile // By the keys of names and files, and by file hash.
	// byName holds, in byKey's place, the plain names.
	byName map[string]*namesakes
	byWord map[uint32][]*profile // By the words of names and the leading topics.
	byFact map[uint64][]*profile
	sieve  *sieve
}

// newAliasIndex weighs all profiles against each other and indexes those of the held-out datasets.
func newAliasIndex(profiles map[string]*profile, heldOut map[string][]int32, spellings map[uint32]string) *aliasIndex {
	x := &aliasIndex{
		spreads: countSpreads(profiles), spellings: spellings,
		byName: map[string]*namesakes{},
		byKey:  map[string][]*profile{}, byWord: map[uint32][]*profile{}, byFact: map[uint64][]*profile{},
	}
	x.sieve = &sieve{spreads: x.spreads}
	for _, dataset := range slices.Sorted(maps.Keys(profiles)) {
		p := profiles[dataset]
		p.weigh(x.spreads)
		if heldOut[dataset] == nil {
			continue
		}
		x.sieve.members = append(x.sieve.members, p)
		keys := x.fileKeys(p)
		if key := p.nameKey(); key != "" && p.hasPlainName() {
			if x.byName[key] == nil {
				x.byName[key] = &namesakes{byTopic: map[uint32][]*profile{}}
			}
			x.byName[key].add(p)
		} else if key != "" {
			keys = append(keys, key)
		}
		for _, key := range keys {
			x.byKey[key] = append(x.byKey[key], p)
		}
		for _, word := range p.leadingWords() {
			x.byWord[word] = append(x.byWord[word], p)
		}
		for fact := range p.facts {
			x.byFact[fact] = append(x.byFact[fact], p)
		}
	}
	return x
}

// nameKey is empty for a name that says nothing.
func (p *profile) nameKey() string {
	if p.name.strength > 0 {
		return p.name.key
	} else if len(p.written) <= 3 { // As in d3/d3.
		return p.written
	}
	return ""
}

func (x *aliasIndex) fileKeys(p *profile) []string {
	keys := slices.Collect(maps.Keys(p.hashes))
	for key, file := range p.files {
		if file.strength > 0 && !x.spreads.everywhere(x.spreads.files[key]) {
			keys = append(keys, key)
		}
	}
	return keys
}

// leadingWords are those of the name, and the topics that could carry a high cosine.
func (p *profile) leadingWords() (leading []uint32) {
	for _, word := range p.name.words {
		leading = append(leading, hashSingular(word))
	}
	for _, t := range p.vector {
		if t.value >= 0.2 {
			leading = append(leading, t.word)
		}
	}
	return leading
}

// maxPostings is the most datasets that a word or a fact can be in and still single them out.
const maxPostings = 64

// candidates returns the held-out datasets that a training dataset may be an alias of, some more than once.
func (x *aliasIndex) candidates(train *profile) (few []*profile, crowds []crowd) {
	addIfFew := func(profiles []*profile) {
		if len(profiles) <= maxPostings {
			few = append(few, profiles...)
		}
	}
	add := func(profiles []*profile) {
		if addIfFew(profiles); len(profiles) > maxPostings {
			crowds = append(crowds, profiles)
		}
	}
	for _, key := range x.fileKeys(train) {
		if add(x.byKey[key]); x.byName[key] != nil {
			add(x.byName[key].all)
		}
	}
	add(x.byKey[train.nameKey()])
	if same := x.byName[train.nameKey()]; same != nil && len(same.all) > maxPostings && train.hasPlainName() {
		for _, group := range same.alike(train) {
			add(group)
		}
	} else if same != nil {
		add(same.all)
	}
	for _, word := range train.leadingWords() {
		addIfFew(x.byWord[word])
	}
	for fact := range train.facts {
		addIfFew(x.byFact[fact])
	}
	return few, crowds
}

func (x *aliasIndex) alias(heldOut, train *profile) (alias Alias, found bool) {
	if heldOut.dataset == train.dataset {
		return alias, false
	}
	c := x.compare(heldOut, train)
	if c.points() < enough {
		return alias, false
	}
	// Namesakes have the same evidence, which is kept once.
	return Alias{heldOut.dataset, train.dataset, c.confidence(), unique.Make(x.describe(c)).Value()}, true
}

// A comparison is what two profiles have in common.
type comparison struct {
	heldOut, train *profile
	identical      []string    // Files with equal hashes.
	files          []namedFile // Files with the same name, strongest first.
	// sameName is true for equal names under different owners; nameWords are the words that the names share.
	sameName  bool
	fork      bool
	nameWords []string
	nameShare float64
	// namedAfterFile is true when one dataset has the name of a file of the other.
	namedAfterFile bool
	cosine         float64
	topics         []topic
	facts          int
}

func (x *aliasIndex) compare(heldOut, train *profile) *comparison {
	c := &comparison{heldOut: heldOut, train: train}
	for hash := range train.hashes {
		if file, ok := heldOut.hashes[hash]; ok && !x.spreads.ofTheHarness(file, x.spreads.hashes[hash]) {
			c.identical = append(c.identical, cmp.Or(file, "a file"))
		}
	}
	slices.Sort(c.identical)
	for key, other := range train.files {
		if file, ok := heldOut.files[key]; ok && !x.spreads.everywhere(x.spreads.files[key]) {
			file.strength = min(file.strength, other.strength)
			if !strings.EqualFold(file.written, other.written) {
				file.strength, file.written = max(0, file.strength-1), file.written+" ("+other.written+")"
			}
			c.files = append(c.files, file)
		}
	}
	slices.SortFunc(c.files, func(a, b namedFile) int { return cmp.Or(b.strength-a.strength, cmp.Compare(a.written, b.written)) })
	for fact := range train.facts {
		if _, ok := heldOut.facts[fact]; ok && x.spreads.facts[fact] <= maxFactSpread {
			c.facts++
		}
	}
	c.compareNames(x.spreads)
	c.cosine, c.topics = sharedTopics(heldOut.vector, train.vector)
	return c
}

func (c *comparison) compareNames(s *spreads) {
	a, b := c.heldOut.name, c.train.name
	c.namedAfterFile = (a.strength > 1 && c.train.files[a.key].strength > 1) || (b.strength > 1 && c.heldOut.files[b.key].strength > 1)
	c.fork = c.train.isForkOf(c.heldOut) || c.heldOut.isForkOf(c.train)
	switch {
	case a.strength == 0 || b.strength == 0:
		return
	case c.heldOut.owner == c.train.owner && (a.key != b.key || a.split || b.split): // One owner told them apart on purpose.
		return
	case a.numbers != b.numbers && a.numbers != "" && b.numbers != "": // As the censuses of two years.
		return
	}
	if c.sameName = a.key == b.key; c.sameName && len(c.files) != 1 {
		return // The words of one name matter only if a lone file repeats them.
	}
	shareA, wordsA := a.shareIn(b, s)
	shareB, wordsB := b.shareIn(a, s)
	if c.nameWords = wordsA; len(wordsB) > len(wordsA) {
		c.nameWords = wordsB
	}
	// A name that is run together has no words to be found, so the better share counts for more.
	c.nameShare = (2*max(shareA, shareB) + min(shareA, shareB)) / 3
	if len(c.nameWords) < 2 {
		c.nameShare *= 0.6
	}
}

// shareIn returns the words of n that other has too, and their share of n, weighed by rarity.
func (n name) shareIn(other name, s *spreads) (share float64, shared []string) {
	total := 1e-9
	for _, word := range n.words {
		rarity := s.rarity(hashSingular(word))
		total += rarity
		same := func(w string) bool { return hashSingular(w) == hashSingular(word) }
		if rarity > 0 && (slices.ContainsFunc(other.words, same) || (len(word) >= wordStart && strings.Contains(other.key, word))) {
			share, shared = share+rarity, append(shared, word)
		}
	}
	return share / total, shared
}

func (c *comparison) points() int {
	if len(c.identical) > 0 {
		return proof
	}
	files, names := c.filePoints(), c.namePoints()
	if c.fork && !c.listedFilesDiffer() {
		return files + max(names, enough) + c.topicPoints()
	}
	if len(c.files) == 1 && c.files[0].strength == 1 && len(c.nameWords) == 1 && strings.Contains(c.files[0].key, c.nameWords[0]) {
		files, names = max(files, names), 0 // Any dataset about movies may hold movies.csv.
	}
	return files + names + c.topicPoints() + min(c.facts, 3)*factPoints - c.doubts()
}

// doubts weighs what speaks for two datasets on one subject, or with one name by chance.
func (c *comparison) doubts() (points int) {
	if c.filesDiffer() && !c.sameName {
		points += 10
	}
	if c.topicsDiffer(8) && !c.sameName && c.filePoints() < enough {
		points += 30
	}
	return points
}

func (c *comparison) filesDiffer() bool {
	return c.heldOut.namesFiles && c.train.namesFiles && len(c.files) == 0
}

func (c *comparison) listedFilesDiffer() bool {
	return c.heldOut.listsFiles && c.train.listsFiles && len(c.files) == 0
}

// topicsDiffer is false when either side has too few telling words to say.
func (c *comparison) topicsDiffer(fewest int) bool {
	return min(len(c.heldOut.vector), len(c.train.vector)) >= fewest && c.cosine < alikeCosine
}

func (c *comparison) filePoints() int {
	if len(c.files) == 0 {
		return 0
	}
	points := firstFilePoints[c.files[0].strength]
	for _, file := range c.files[1:] {
		points += furtherFilePoints * file.strength
	}
	return min(points, 150)
}

func (c *comparison) namePoints() int {
	strength := min(c.heldOut.name.strength, c.train.name.strength)
	switch {
	case c.sameName && c.listedFilesDiffer() && c.topicsDiffer(namesakeTopics):
		return doubtedNamePoints[strength]
	case c.sameName:
		return sameNamePoints[strength]
	case strength == 3 && c.nameShare >= 0.9: // The same name but for a qualifier.
		return similarNamePoints
	case c.namedAfterFile && len(c.files) == 0:
		return max(namedAfterFilePoints, int(similarNamePoints*c.nameShare))
	}
	return int(similarNamePoints * c.nameShare)
}

func (c *comparison) topicPoints() int { return pointsForTopics(c.cosine, len(c.topics)) }

func pointsForTopics(cosine float64, shared int) int {
	return int(min(cosine, 0.2*float64(shared)) * 120)
}

func (c *comparison) confidence() float64 {
	if len(c.identical) > 0 {
		return 1
	}
	return confidenceOf(c.points())
}

func confidenceOf(points int) float64 { return float64(min(50+(points-enough)/3, 95)) / 100 }

// pointsFor returns the fewest points of an alias with some confidence.
func pointsFor(confidence float64) int {
	return enough + sort.Search(proof-enough, func(more int) bool { return confidenceOf(enough+more) >= confidence })
}

func (x *aliasIndex) describe(c *comparison) string {
	const namesShown = 3
	var parts []string
	if len(c.identical) > 0 {
		parts = append(parts, "equal hashes for "+term.Few(c.identical, namesShown))
	}
	switch {
	case c.sameName:
		parts = append(parts, "the same name under another owner")
	case c.fork:
		parts = append(parts, "one is named like a fork of the other")
	case len(c.nameWords) > 0:
		parts = append(parts, "both names have "+term.Few(c.nameWords, namesShown))
	}
	if c.namedAfterFile && !c.sameName && len(c.files) == 0 {
		parts = append(parts, "one is named after a file of the other")
	}
	if len(c.files) > 0 {
		var files []string
		for _, file := range c.files {
			files = append(files, file.written)
		}
		parts = append(parts, "both hold "+term.Few(files, namesShown))
	}
	if c.topicPoints() >= 10 {
		slices.SortFunc(c.topics, func(a, b topic) int { return cmp.Or(cmp.Compare(b.value, a.value), cmp.Compare(a.word, b.word)) })
		var topics []string
		for _, t := range c.topics[:min(len(c.topics), 4)] {
			topics = append(topics, strings.ToLower(x.spellings[t.word]))
		}
		parts = append(parts, fmt.Sprintf("questions share their vocabulary (%.2f: %s)", c.cosine, strings.Join(topics, ", ")))
	}
	switch {
	case c.facts == 1:
		parts = append(parts, "1 answer repeats")
	case c.facts > 1:
		parts = append(parts, fmt.Sprintf("%d answers repeat", c.facts))
	}
	return strings.Join(parts, "; ")
}

func (x *aliasIndex) sharesKey(p *profile) bool {
	return slices.ContainsFunc(append(x.fileKeys(p), p.nameKey()), func(key string) bool { return x.byKey[key] != nil || x.byName[key] != nil })
}
