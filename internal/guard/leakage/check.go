package leakage

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/rollsift/rollsift/pipeline/tasks"
)

// Check returns what the example leaks. Pairs of datasets that the user has decided on are not among the aliases.
func (e *Engine) Check(example Example) Result {
	w := e.scratch.Get().(*words)
	defer func() {
		w.text = ""
		e.scratch.Put(w)
	}()
	var result Result
	result.Aliases, result.visits = e.aliasesOf(&example, w)
	var questions, solutions sightings
	for _, text := range example.Texts {
		for _, h := range e.search(text, w) {
			if h.isSolution() {
				solutions.add(h, text)
			} else {
				questions.add(h, text)
			}
		}
	}
	if questions != nil {
		e.addQuestions(&result, questions, &example, w)
	}
	if solutions != nil {
		e.addSolutions(&result, solutions)
	}
	if e.index.paraphrases != nil {
		e.addParaphrases(&result, &example, w)
	}
	return result
}

type sighting struct {
	hit
	text Text
}

// sightings holds where each question or solution was found.
type sightings map[int32][]sighting

func (s *sightings) add(h hit, text Text) {
	if *s == nil {
		*s = sightings{}
	}
	(*s)[h.question] = append((*s)[h.question], sighting{h, text})
}

func clearestFirst(list []sighting) []sighting {
	slices.SortStableFunc(list, func(a, b sighting) int { return cmp.Or(cmp.Compare(b.same, a.same), cmp.Compare(b.percent, a.percent)) })
	return list
}

func (e *Engine) addQuestions(result *Result, found sightings, example *Example, w *words) {
	tries := 8
	if e.index.scope == WholeQuestions {
		tries = 1
	}
	var similar []Match
	// In this order a whole question comes before its asking sentence, which then adds nothing.
	matched := map[int32]bool{}
	for _, q := range slices.Sorted(maps.Keys(found)) {
		list, question := clearestFirst(found[q]), &e.index.questions[q]
		for _, at := range question.tasks {
			task := &e.heldOut[at]
			c := trial{question: question, example: example, onlyRead: isOnlyRead(list), lexicon: e.index.lexicon, scratch: w}
			c.sameData = e.sameData(task.Datasets, example.Datasets, result)
			// The clearest sighting may be a look-alike, and a fainter one the copy.
			for i := 0; i < min(len(list), tries) && !matched[at]; i++ {
				c.match = &Match{Task: task, Text: list[i].text, hit: list[i].hit, words: question.words}
				switch c.judge() {
				case copied:
					matched[at], result.Matches = true, append(result.Matches, *c.match)
				case resembles:
					similar = append(similar, *c.match)
				}
			}
		}
	}
	sortMatches(result.Matches)
	for _, m := range similar {
		result.addSimilar(m)
	}
}

func (e *Engine) addSolutions(result *Result, found sightings) {
	for s, list := range found {
		best := clearestFirst(list)[0]
		for _, at := range e.index.solutions[s] {
			m := Match{Task: &e.heldOut[at], Text: best.text, hit: best.hit, Confidence: 0.7, grounds: "a short solution, which others may write the same way"}
			if best.passage.phrases >= solutionPhrases {
				m.Confidence, m.grounds = float64(best.percent-5)/100, "too long to be chance"
			}
			result.Solutions = append(result.Solutions, m)
		}
	}
	sortMatches(result.Solutions)
}

func (e *Engine) addParaphrases(result *Result, example *Example, w *words) {
	for text := range example.openingPrompts {
		w.cut(text.Content)
		for _, h := range e.index.paraphrases.search(w) {
			for _, at := range e.index.questions[h.question].tasks {
				task := &e.heldOut[at]
				if h.weight >= specificDespiteAnswer || !e.otherData(task, example, result) {
					result.addSimilar(Match{
						Task: task, Text: text, hit: h, Confidence: float64(min(50+h.percent/2, 90)) / 100,
						how: "in other words", grounds: "they share rare words that other held-out questions lack",
					})
				}
			}
		}
	}
}

// otherData reports whether the backing datasets of both are known, and unrelated.
func (e *Engine) otherData(task *Task, example *Example, result *Result) bool {
	return len(task.Datasets) > 0 && len(example.Datasets) > 0 && !e.sameData(task.Datasets, example.Datasets, result)
}

// isOnlyRead reports whether some conversation has the question from a tool, and neither asks
// nor restates it. Each conversation becomes a row, which is judged alone from then on.
func isOnlyRead(sightings []sighting) bool {
	asked := map[int]bool{}
	for _, s := range sightings {
		asked[s.text.Conversation] = asked[s.text.Conversation] || s.text.Place != ToolOutput
	}
	return slices.Contains(slices.Collect(maps.Values(asked)), false)
}

func (e *Engine) sameData(heldOut, train []string, result *Result) bool {
	for _, a := range heldOut {
		if e.isAliasOf(result, a) || slices.ContainsFunc(train, func(b string) bool { return e.verdicts.Label(a, b) == tasks.Same }) {
			return true
		}
	}
	return false
}

// aliasesOf adds to what the catalog showed what each conversation shows by itself,
// through its dataset's name and its prompt.
func (e *Engine) aliasesOf(example *Example, w *words) (aliases []Alias, visits []visit) {
	places := map[[2]string]int{} // Of the pairs that only a prompt shows.
	for _, dataset := range example.Datasets {
		aliases, visits = append(aliases, e.suspected[dataset]...), append(visits, e.visits[dataset]...)
		if len(e.byDataset) == 0 || (len(example.Texts) > 0 && example.Texts[0].Place == Question) {
			continue
		}
		prompts := []string{""} // With several datasets there is no telling which one a prompt is about.
		if len(example.Datasets) == 1 {
			prompts = example.prompts()
		}
		for _, prompt := range prompts {
			found, crowded := e.findAliases(e.resemblance, e.profileOf(dataset, prompt, w))
			visits = append(visits, crowded...)
			for _, alias := range found {
				if _, suspected := slices.BinarySearchFunc(e.suspected[dataset], alias, compareAliases); suspected {
					continue
				}
				pair := [2]string{alias.HeldOut, alias.Train}
				if at, known := places[pair]; !known {
					places[pair], aliases = len(aliases), append(aliases, alias)
				} else if alias.Confidence > aliases[at].Confidence {
					aliases[at] = alias
				}
			}
		}
	}
	return aliases, visits
}

func (e *Engine) profileOf(dataset, prompt string, w *words) *profile {
	p := newProfile(dataset)
	p.prompt = xxh3.HashString(prompt)
	prompt = prompt[:min(len(prompt), promptBytes)]
	p.addFiles(filesNamedIn(prompt), false)
	// Words alone never make an alias, so most prompts need not be read.
	if e.resemblance.sharesKey(p) {
		if w.cut(prompt); len(w.hashes) > 0 {
			p.addQuestion(w, e.wrappers.unwrap(w), "", nil)
			p.weigh(e.resemblance.spreads)
		}
	}
	return p
}

// repeatedTexts remembers the hits in system prompts and tools, which thousands of rollouts share.
type repeatedTexts struct {
	mu   sync.RWMutex
	hits map[xxh3.Uint128][]hit
}

func (e *Engine) search(text Text, w *words) []hit {
	const minBytes, maxEntries = 256, 1 << 14
	if (len(e.index.pieces) == 0 && len(e.index.parts.phrases) == 0) || (text.Place == Label && e.index.scope == WholeQuestions) {
		return nil
	}
	if len(text.Content) < minBytes || (text.Place != SystemPrompt && text.Place != ToolDefinition) {
		w.cut(text.Content)
		return e.index.search(w)
	}
	key, cache := xxh3.HashString128(text.Content), &e.repeated
	cache.mu.RLock()
	hits, known := cache.hits[key]
	cache.mu.RUnlock()
	if !known {
		w.cut(text.Content)
		hits = e.index.search(w)
		cache.mu.Lock()
		if cache.hits == nil || len(cache.hits) >= maxEntries {
			cache.hits = map[xxh3.Uint128][]hit{}
		}
		cache.hits[key] = hits
		cache.mu.Unlock()
	}
	return hits
}
