package leakage

import (
	"maps"
	"math"
	"slices"
	"strings"
)

// topicWords bounds how much of a long question describes its dataset.
const topicWords = 64

// A profile is what a side's tasks tell about one backing dataset.
type profile struct {
	dataset, owner string
	written        string // The name after the owner.
	name           name
	files          map[string]namedFile // By the key of the name.
	// namesFiles is true if a data file is known at all, and listsFiles if a catalog lists it.
	// Source files count for neither: two tasks on one repository touch different ones.
	namesFiles, listsFiles bool
	fileNames              map[string]bool   // As written, to parse each once, and whether it was listed.
	hashes                 map[string]string // The file that has each hash.
	// topics counts the questions that use each telling word.
	topics    map[uint32]int
	questions int
	// facts maps a hash of a question and its answer, or of a long figure alone, to the answer.
	facts map[uint64]string
	// vector is topics weighed by rarity, of length 1, ascending by word.
	vector []topic
	// prompt is a hash of the prompt that the profile was made from, if it was.
	prompt uint64
}

type namedFile struct {
	name
	written string
}

type topic struct {
	word  uint32
	value float64
}

func newProfile(dataset string) *profile {
	owner, rest := splitOwner(dataset)
	return &profile{
		dataset: dataset, owner: owner, written: rest, name: parseName(rest), files: map[string]namedFile{}, fileNames: map[string]bool{},
		hashes: map[string]string{}, topics: map[uint32]int{}, facts: map[uint64]string{},
	}
}

// addFiles takes in the files that a catalog lists or else that a prompt mentions.
func (p *profile) addFiles(files []File, listed bool) {
	for _, file := range files {
		if provesIdentity(file) {
			keepLeast(p.hashes, file.Hash, file.Name)
		}
		if wasListed, seen := p.fileNames[file.Name]; file.Name == "" || wasListed || (seen && !listed) {
			continue
		}
		p.fileNames[file.Name] = listed
		base, stem, extension := splitFile(file.Name)
		if isPackaging(stem, extension) {
			continue
		}
		n := parseName(stem)
		if dataExtensions[extension] || extension == "txt" || extension == "" {
			p.namesFiles, p.listsFiles = true, p.listsFiles || listed
		} else {
			n.strength /= 3 // Unrelated programs share names such as parser.py.
		}
		if n.strength == 0 {
			n.key = strings.ToLower(base)
		}
		if old, ok := p.files[n.key]; !ok || base < old.written {
			p.files[n.key] = namedFile{n, base}
		}
	}
}

// isForkOf knows the names that GitHub and its users give to forks, and those too
// short to count by themselves but for being the owner's too, as in jqlang/jq.
func (p *profile) isForkOf(origin *profile) bool {
	switch {
	case p.owner == origin.owner || len(origin.written) < 2:
		return false
	case p.written == origin.written:
		return strings.HasPrefix(origin.owner, origin.written) && !vocabulary().filler[hashWord(origin.written)]
	}
	return (p.written == origin.written+"-1" && origin.name.strength > 1) || p.written == origin.owner+"-"+origin.written
}

// forkNames has every name for which isForkOf may hold, with p as the origin.
func (p *profile) forkNames() []string {
	names := []string{p.written + "-1", p.owner + "-" + p.written}
	if strings.HasPrefix(p.owner, p.written) {
		names = append(names, p.written)
	}
	return names
}

// keepLeast makes a map's content independent of the order of insertion.
func keepLeast[K comparable](m map[K]string, key K, value string) {
	if old, ok := m[key]; !ok || value < old {
		m[key] = value
	}
}

// addQuestion takes in the runs of a question that are its own. Its words are
// noted in spellings, unless that is nil.
func (p *profile) addQuestion(w *words, runs []span, answer string, spellings map[uint32]string) {
	p.questions++
	var seen [topicWords]uint32
	used, sum := seen[:0], uint64(0)
	for _, run := range runs {
		sum = sum*31 + hashWords(w.hashes[run.from:run.to])
		for i := run.from; i < run.to && len(used) < topicWords; i++ {
			hash, last := w.hashes[i], w.text[w.ends[i]-1]
			if listed, ok := vocabulary().weights[hash]; (ok && listed <= analysisWeight) || (last >= '0' && last <= '9') {
				continue
			}
			if last|0x20 == 's' {
				hash = hashSingular(w.word(i))
			}
			if slices.Contains(used, hash) {
				continue
			}
			used = append(used, hash)
			p.topics[hash]++
			if spellings != nil {
				keepLeast(spellings, hash, w.word(i))
			}
		}
	}
	key, digits := answerKey(answer)
	switch {
	case digits >= longFigure:
		keepLeast(p.facts, uint64(hashWord(key)), key)
	case key != "" && !isYesOrNo(key):
		keepLeast(p.facts, sum^uint64(hashWord(key)), key)
	}
}

// hashSingular gives "victim" and "victims" one hash.
func hashSingular(word string) uint32 {
	if end := len(word) - 1; end > 2 && word[end]|0x20 == 's' && word[end-1]|0x20 != 's' {
		word = word[:end]
	}
	return hashWord(word)
}

// spreads counts in how many datasets each feature occurs. What many have tells little.
type spreads struct {
	datasets int
	words    map[uint32]int
	files    map[string]int
	hashes   map[string]int
	facts    map[uint64]int
}

func countSpreads(profiles map[string]*profile) *spreads {
	s := &spreads{datasets: len(profiles), words: map[uint32]int{}, files: map[string]int{}, hashes: map[string]int{}, facts: map[uint64]int{}}
	for _, p := range profiles {
		countKeys(s.words, p.topics)
		for _, word := range p.name.words {
			if p.topics[hashSingular(word)] == 0 {
				s.words[hashSingular(word)]++
			}
		}
		countKeys(s.files, p.files)
		countKeys(s.hashes, p.hashes)
		countKeys(s.facts, p.facts)
	}
	return s
}

func countKeys[K comparable, V any](counts map[K]int, of map[K]V) {
	for key := range of {
		counts[key]++
	}
}

// everywhere reports whether a feature is in so many of the datasets that it must be the harness's.
func (s *spreads) everywhere(spread int) bool { return spread >= 6 && 4*spread > s.datasets }

// ofTheHarness is everywhere for a hashed file. A table can be uploaded many times, so it must be nearly universal.
func (s *spreads) ofTheHarness(file string, spread int) bool {
	_, _, extension := splitFile(file)
	return s.everywhere(spread) && (!dataExtensions[extension] || extension == "json" || 4*spread > 3*s.datasets)
}

// rarity is a word's inverse document frequency. A handful of datasets cannot
// show that a word is common, so the vocabulary's word for it counts as well.
func (s *spreads) rarity(word uint32) float64 {
	const assumedDatasets = 200
	datasets, spread := float64(max(s.datasets, assumedDatasets)), float64(max(s.words[word], 2))
	if s.everywhere(s.words[word]) {
		return 0
	}
	if _, listed := vocabulary().weights[word]; listed {
		spread = max(spread, datasets/20)
	}
	return math.Log(datasets / spread)
}

func (p *profile) weigh(s *spreads) {
	p.vector = p.vector[:0]
	length := 0.0
	for _, word := range slices.Sorted(maps.Keys(p.topics)) {
		value := math.Sqrt(float64(p.topics[word])/float64(p.questions)) * s.rarity(word)
		p.vector = append(p.vector, topic{word, value})
		length += float64(value * value) // The conversion forbids a fused multiply-add, which differs between machines.
	}
	for i := range p.vector {
		p.vector[i].value /= max(math.Sqrt(length), 1e-9)
	}
}

// sharedTopics returns the cosine of two profiles' vectors, and each shared word's part in it.
func sharedTopics(a, b []topic) (cosine float64, shared []topic) {
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0].word < b[0].word:
			a = a[1:]
		case a[0].word > b[0].word:
			b = b[1:]
		default:
			if product := float64(a[0].value * b[0].value); product > 0 {
				cosine += product
				shared = append(shared, topic{a[0].word, product})
			}
			a, b = a[1:], b[1:]
		}
	}
	return cosine, shared
}
