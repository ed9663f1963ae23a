package mask

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Doubts lists what would affect every row with no error, and is likely
// a slip. Each is a sentence that lacks its subject, the template.
func (k *Masker) Doubts() []string {
	mentions := func(word string) bool { return k.plain.template.Mentions(word) || k.withTools.template.Mentions(word) }
	var doubts []string
	for _, name := range slices.Sorted(maps.Keys(k.options.Variables)) {
		text, _ := k.options.Variables[name].(string)
		switch {
		case !mentions(name):
			doubts = append(doubts, fmt.Sprintf("does not use the variable %q", name))
		case slices.Contains([]string{"false", "no", "off", "true", "yes", "on"}, strings.ToLower(text)) && !mentions(text):
			doubts = append(doubts, fmt.Sprintf("gets the variable %q as the text %q; for a boolean, write true or false without quotes", name, text))
		}
	}
	if _, given := k.plain.variables["bos_token"]; !given && mentions("bos_token") {
		doubts = append(doubts, "uses bos_token, which the model's tokenizer_config.json does not name, so rows may lack it")
	}
	if k.plain.stopUndeclared {
		doubts = append(doubts, fmt.Sprintf("ends a reply with %s, which is not among the model's stop tokens; add it to eos_token_id in generation_config.json before you serve the model",
			k.plain.replyStop.token))
	}
	return doubts
}
