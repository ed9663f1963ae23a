package table

import "strings"

// UsualQuestions are the usual names of a column of questions, the likeliest first.
var UsualQuestions = []string{"question", "problem_statement", "instruction", "prompt", "problem", "query", "description", "text"}

// QuestionColumns returns Options.Questions for a catalog, given the paths of its names and
// its questions if the user set them. A catalog that is said to have names must have them.
func QuestionColumns(namePath, questionPath string) []string {
	switch {
	case namePath != "":
		return nil
	case questionPath != "":
		return TopColumns(questionPath)
	}
	return UsualQuestions
}

// TopColumns returns the top-level columns that a dotted path may refer to.
func TopColumns(path string) []string {
	first, _, _ := strings.Cut(path, ".")
	return []string{path, first}
}
