package leakage

import "strings"

// A question is specific when the words that were found weigh this much: it then
// means the same whatever data it is asked of. An edited copy needs more, since
// the changed word may be the very subject.
const (
	specificExact  = 22
	specificEdited = 40
	// specificDespiteAnswer is needed when the catalogs give it another answer on other data.
	specificDespiteAnswer = 70
	// plausibleEdited is enough when nothing is known of the data.
	plausibleEdited = 10
	// Plain words do repeat by chance, but not without end: each one past usualWords adds to the weight.
	usualWords, extraWordWeight = 14, 4
)

// A verdict says what a question that was found amounts to.
type verdict int

const (
	chance verdict = iota
	resembles
	copied
)

// A trial is what is known of one question that was found in an example.
type trial struct {
	match              *Match
	question           *question
	example            *Example
	sameData, onlyRead bool
	lexicon            *lexicon
	scratch            *words
}

// judge gives the verdict, and fills in the match's confidence and grounds.
func (t *trial) judge() verdict {
	m := t.match
	v := t.weigh()
	if v == chance {
		return chance
	}
	doubt := t.doubt()
	// Words without a subject, such as "Which of the following is true?", are not worth a look once anything else differs.
	if v == resembles && m.hit.weight < plausibleEdited && (doubt != "" || t.answers() == otherAnswer && !standsInFull(m)) {
		return chance
	}
	if doubt != "" {
		v, m.Confidence, m.grounds = resembles, min(m.Confidence, 0.6), doubt
	}
	if t.question.partial {
		m.Confidence, m.grounds = min(m.Confidence, 0.7), m.grounds+"; the text around it in the held-out task was not found"
	}
	return v
}

// weigh asks whether the words that were found could be there by chance.
func (t *trial) weigh() verdict {
	m, example := t.match, t.example
	rate := func(v verdict, exact, edited float64, grounds string) verdict {
		if m.Confidence, m.grounds = edited, grounds; m.hit.exact {
			m.Confidence = exact
		}
		return v
	}
	weight := m.hit.weight + extraWordWeight*max(0, m.hit.length-usualWords)
	unknownData := len(m.Task.Datasets) == 0 || len(example.Datasets) == 0
	switch {
	case m.hit.passage != nil && weight < specificEdited:
		return chance
	case isQuotation(m) && m.Text.asks():
		return rate(resembles, 0.5, 0.5, "only a small part matches, and both may quote it from elsewhere")
	case isQuotation(m):
		return chance
	case t.sameData:
		return rate(copied, 1, 0.8, "both tasks use the same data")
	case repeatsAnswer(m.Task.Answer, example, m.hit.exact || weight >= specificExact, t.scratch):
		return rate(copied, 0.95, 0.8, "the answer matches too")
	case m.hit.exact && t.repeatsChoices():
		return rate(copied, 0.95, 0.8, "the answer choices match too")
	case !unknownData && !t.onlyRead && weight < specificDespiteAnswer && answersDiffer(m.Task.Answer, example.Answer):
		return chance
	case m.hit.exact && weight >= specificExact, weight >= specificEdited:
		return rate(copied, 0.9, 0.7, "too specific to be chance")
	case m.words < minRunWords && !unknownData:
		return chance
	case t.onlyRead && m.words >= minRunWords:
		return rate(copied, 0.7, 0.55, "the rollout saw it, but not as its prompt")
	case !unknownData || (!m.hit.exact && weight < plausibleEdited):
		return chance
	case t.answers() == sameAnswer:
		return rate(copied, 0.6, 0.5, "a generic question, but with the same answer")
	}
	return rate(resembles, 0.6, 0.5, "a generic question, which may or may not be about the same data")
}

// standsInFull reports whether the text has all of a question of some length, down to its wrapper.
func standsInFull(m *Match) bool {
	const longEnough = 10
	return len(strings.Fields(m.Task.Question)) >= longEnough && strings.Contains(m.Text.Content, m.Task.Question)
}

// repeatsChoices reports whether all of a question's choices follow it, in any order, and say more than yes or no.
func (t *trial) repeatsChoices() bool {
	const fewest, roomForLabel = 3, 32
	m := t.match
	if len(m.Task.Choices) < fewest {
		return false
	}
	reach := int(m.hit.end) + len(m.Task.Question)
	for _, choice := range m.Task.Choices {
		reach += 2*len(choice) + roomForLabel
	}
	t.scratch.cut(m.Text.Content[m.hit.end:min(reach, len(m.Text.Content))])
	if t.lexicon != nil {
		t.lexicon.mend(t.scratch)
	}
	var wanted words
	sum := 0
	for _, choice := range m.Task.Choices {
		if wanted.cut(choice); !containsRun(t.scratch.hashes, wanted.hashes) {
			return false
		}
		for i := range wanted.hashes {
			sum += int(wanted.weight(i))
		}
	}
	return sum >= specificExact
}

// isQuotation reports whether a match is too small a part of a question to be more than, say, a traceback in it.
// A copy that was cut short or edited throughout has the question's opening, and is usually a prompt.
func isQuotation(m *Match) bool {
	const anyPart, fairPart = 50, 35
	if m.hit.passage == nil || m.hit.percent >= anyPart {
		return false
	}
	if !m.hit.opening {
		// A short question has no room for a quotation.
		return m.hit.percent < fairPart || m.hit.passage.phrases > shortQuestion || !m.Text.asks()
	}
	return m.hit.percent < fairPart && !m.Text.asks()
}

// doubt says why the text may be another question that is worded alike, and is empty if nothing does.
func (t *trial) doubt() string {
	m := t.match
	switch {
	case t.onlyRead:
	case t.question.closing && !t.sameData && !opensText(m, t.scratch) && t.answers() != sameAnswer:
		return "only the closing sentence is shared"
	case !differsInKeyWord(m, t.lexicon):
	case t.answers() == otherAnswer:
		return "a key word and the answer differ"
	case m.hit.passage != nil && t.answers() == unknownAnswer:
		return "key words differ"
	}
	return ""
}

func (t *trial) answers() agreement { return compareAnswers(t.match.Task, t.example, t.scratch) }

// opensText reports whether a match has no words before it, which would set another problem.
func opensText(m *Match, scratch *words) bool {
	const label = 2 // As in "Question 3:".
	scratch.cut(m.Text.Content[:m.hit.start])
	return len(scratch.hashes) <= label
}
