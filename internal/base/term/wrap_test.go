package term

import "testing"

func TestWrapKeepsWhatOneWouldCopy(t *testing.T) {
	for text, want := range map[string]string{
		"one two three four five six":           "- one two three four\n  five six\n",
		"see runs/a/very/long/path.jsonl now":   "- see\n  runs/a/very/long/path.jsonl\n  now\n",
		"then run `rollsift init x`, twice":     "- then run\n  `rollsift init x`,\n  twice\n",
		`it is called "a \" b c" here`:          "- it is called\n  \"a \\\" b c\" here\n",
		"as in the flag --set a=1":              "- as in the flag\n  --set a=1\n",
		"now set this: my_key: true":            "- now set this:\n  my_key: true\n",
		"a lone \" or ` still wraps as it must": "- a lone \" or `\n  still wraps as it\n  must\n",
		"日本語の 文章は 幅が 二倍":                        "- 日本語の 文章は\n  幅が 二倍\n",
		"":                                      "-\n",
	} {
		if got := wrap(20, "- ", "  ", text); got != want {
			t.Errorf("%q is wrapped as\n%s", text, got)
		}
	}
}

func TestATableNeverBreaksAName(t *testing.T) {
	const name = "tokenize.allow_control_text_in_rows"
	table := NewTable("reason", "option")
	table.Add("x", name+" or more")
	if got, want := table.fitted(30, ""), "reason  option\nx       "+name+"\n        or more\n"; got != want {
		t.Errorf("got\n%s", got)
	}
}
