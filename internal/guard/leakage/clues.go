package leakage

// A clue is the most that some shared traits can give a pair of datasets. It mirrors comparison.points,
// which it may overrate and must never underrate: a new signal there needs a trait here.
type clue struct {
	// name is what the names give in any case, and nameIfAlike what they give if a file or the topics agree.
	name, nameIfAlike int32
	// file is what the strongest file gives beyond its part in added.
	file, added int32
	topics      int32
	cosine      float32
}

func (c clue) join(other clue) clue {
	return clue{
		max(c.name, other.name), max(c.nameIfAlike, other.nameIfAlike), max(c.file, other.file),
		c.added + other.added, c.topics + other.topics, c.cosine + other.cosine,
	}
}

func (c clue) points() int {
	const rounding = 1e-3
	cosine := float64(c.cosine) + rounding
	if c.file > 0 || cosine >= alikeCosine {
		c.name = max(c.name, c.nameIfAlike)
	}
	return int(c.name+c.file+c.added) + pointsForTopics(cosine, int(c.topics))
}

// A trait is something that a profile has, and that another may look for.
type trait struct {
	kind   traitKind
	number uint64
	text   string
}

type traitKind uint8

const (
	hasHash traitKind = iota
	hasHarnessHash
	hasFile
	hasFact
	isWritten
	isForkedAs
	isNamed
	isNamedAndDescribed
	hasNameWord
	hasNameWordStart
	hasInName
)

// wordStart is the length of the shortest word that counts inside a name that is run together.
const wordStart = 4

// isDescribed reports whether files and topics can show that a namesake is other data.
func (p *profile) isDescribed() bool { return p.listsFiles && len(p.vector) >= namesakeTopics }

// traits calls has with each trait of p, but for its topics and the parts of its name.
func (p *profile) traits(s *spreads, has func(trait)) {
	for hash, file := range p.hashes {
		if s.ofTheHarness(file, s.hashes[hash]) {
			has(trait{kind: hasHarnessHash, text: hash})
		} else {
			has(trait{kind: hasHash, text: hash})
		}
	}
	for key := range p.files {
		has(trait{kind: hasFile, text: key})
	}
	for fact := range p.facts {
		if s.facts[fact] <= maxFactSpread {
			has(trait{kind: hasFact, number: fact})
		}
	}
	has(trait{kind: isWritten, text: p.written})
	for _, fork := range p.forkNames() {
		has(trait{kind: isForkedAs, text: fork})
	}
	if p.isDescribed() {
		has(trait{kind: isNamedAndDescribed, text: p.name.key})
	} else {
		has(trait{kind: isNamed, text: p.name.key})
	}
}

// clues calls seek with each of the traits that can give another profile points with p.
func (p *profile) clues(s *spreads, seek func(trait, clue)) {
	for hash, file := range p.hashes {
		// The held-out side's name for the file decides, and p may be on either side.
		if seek(trait{kind: hasHash, text: hash}, clue{added: proof}); !s.ofTheHarness(file, s.hashes[hash]) {
			seek(trait{kind: hasHarnessHash, text: hash}, clue{added: proof})
		}
	}
	for key, file := range p.files {
		if !s.everywhere(s.files[key]) {
			added := int32(furtherFilePoints * file.strength)
			seek(trait{kind: hasFile, text: key}, clue{file: int32(firstFilePoints[file.strength]) - added, added: added})
		}
		if file.strength > 1 {
			seek(trait{kind: isNamed, text: key}, clue{name: namedAfterFilePoints})
			seek(trait{kind: isNamedAndDescribed, text: key}, clue{name: namedAfterFilePoints})
		}
	}
	for fact := range p.facts {
		seek(trait{kind: hasFact, number: fact}, clue{added: factPoints})
	}
	seek(trait{kind: isForkedAs, text: p.written}, clue{name: enough})
	for _, fork := range p.forkNames() {
		seek(trait{kind: isWritten, text: fork}, clue{name: enough})
	}
	if p.name.strength > 1 {
		seek(trait{kind: hasFile, text: p.name.key}, clue{name: namedAfterFilePoints})
	}
	same := clue{name: int32(sameNamePoints[p.name.strength])}
	if seek(trait{kind: isNamed, text: p.name.key}, same); p.isDescribed() {
		same = clue{name: int32(doubtedNamePoints[p.name.strength]), nameIfAlike: same.name}
	}
	seek(trait{kind: isNamedAndDescribed, text: p.name.key}, same)
}

// parts calls pair with each trait of the name, and with the one that another name needs to share a word through it.
func (n name) parts(s *spreads, pair func(own, other trait)) {
	if n.strength == 0 {
		return
	}
	for _, word := range n.words {
		if hash := hashSingular(word); s.rarity(hash) > 0 {
			whole := trait{kind: hasNameWord, number: uint64(hash)}
			if pair(whole, whole); len(word) >= wordStart {
				pair(trait{kind: hasNameWordStart, text: word[:wordStart]}, trait{kind: hasInName, text: word[:wordStart]})
			}
		}
	}
	for rest := n.key; len(rest) >= wordStart; rest = rest[1:] {
		pair(trait{kind: hasInName, text: rest[:wordStart]}, trait{kind: hasNameWordStart, text: rest[:wordStart]})
	}
}
