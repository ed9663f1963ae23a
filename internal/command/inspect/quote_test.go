package inspect

import "testing"

func TestFindQuote(t *testing.T) {
	const tram = "A tram leaves the depot with 14 passengers, picks up 9 at the market and drops 6"
	for _, c := range []struct{ quote, before, want, after string }{
		{tram, "Solve: ", "A tram leaves the depot with 31 passengers, picks up 9 at the market and drops 6", ". A hint follows."},
		{tram, "", "A tram leaves the old depot with passengers, picks up 8 at the market and drops 6", " at the end"},
		{tram, `{"q": "Read.\n`, `a tram leaves the depot\nwith 14 passengers`, `"}`},
		{tram, "A tram is at the market, and the depot is shut.", "", ""},
		{"Who won?", "Say ", "WHO  won", "."},
		{"一辆电车载着十四名乘客离开车库", "请问：", "一辆电车载着三十名乘客离开车库", "。"},
		{"?!", "No words.", "", ""},
	} {
		if got := findQuote(c.before+c.want+c.after, c.quote); got != c.want {
			t.Errorf("marked %q, want %q", got, c.want)
		}
	}
}
