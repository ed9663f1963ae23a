package report

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/build/settings"
	"github.com/rollsift/rollsift/internal/build/spill"
	"github.com/rollsift/rollsift/internal/output/webpage"
	"github.com/rollsift/rollsift/internal/token/mask"
	"github.com/rollsift/rollsift/pipeline/dataset"
)

const (
	tooLong = "too_long"
	rowCut  = "row_cut: "
	// shortestLimit is the first of the limits shown, each of which is twice the one before.
	shortestLimit = 1 << 10
)

// overLimit matches the length in what tokenize says of a row that it dropped or cut.
var overLimit = regexp.MustCompile(`(\d+) tokens, over the limit of \d+`)

// keptAt matches the lowest limit at which tokenize says that a cut would save a row.
var keptAt = regexp.MustCompile(`a limit of (\d+) would keep it`)

// Lengths counts rollouts by the tokens in their longest row, before any cut. The
// shards cannot tell this, since they lack what was too long and what was not selected.
type Lengths struct {
	// Within were within the build's limit, and Over were not. AtLeast were not measured to their end.
	Within, Over, AtLeast map[int64]int64
	// Dropped and Cut are the fates of those over the limit. The rest lost a whole row.
	Dropped, Cut int64
	// KeptAt counts the dropped by the lowest limit that keeps them, and Undecided the rest of them by length.
	KeptAt, Undecided map[int64]int64
}

// add counts a rollout by its ledger line, and by its rows if it got as far as the corpus-wide stages.
func (l *Lengths) add(line *dataset.LedgerLine, rows []spill.RowInfo) {
	if len(rows) == 0 && line.Reason != tooLong {
		return
	}
	if l.Within == nil {
		l.Within, l.Over, l.AtLeast = map[int64]int64{}, map[int64]int64{}, map[int64]int64{}
		l.KeptAt, l.Undecided = map[int64]int64{}, map[int64]int64{}
	}
	counts, longest := l.Within, int64(0)
	for _, row := range rows {
		longest = max(longest, row.Tokens)
	}
	over := func(detail string) bool {
		match := overLimit.FindStringSubmatch(detail)
		if match != nil {
			tokens, _ := strconv.ParseInt(match[1], 10, 64)
			counts, longest = l.Over, max(longest, tokens)
		}
		return match != nil
	}
	for _, row := range line.DroppedRows {
		if row.Reason == tooLong {
			over(row.Detail)
		}
	}
	cut := false
	for _, warning := range line.Warnings {
		cut = (strings.HasPrefix(warning, rowCut) && over(warning)) || cut
	}
	switch {
	case len(rows) == 0 && !over(line.Detail):
		return // Some other stage has a reason of the same name.
	case len(rows) == 0:
		l.Dropped++
		if strings.HasPrefix(line.Detail, "conversation ") { // The stage stopped at the first that was too long.
			counts = l.AtLeast
			l.Undecided[longest]++
		} else if match := keptAt.FindStringSubmatch(line.Detail); match != nil {
			limit, _ := strconv.ParseInt(match[1], 10, 64)
			l.KeptAt[limit]++
		} else {
			l.Undecided[longest]++
		}
	case cut:
		l.Cut++
	}
	counts[longest]++
}

func upTo(counts map[int64]int64, limit int64) (n int64) {
	for length, rollouts := range counts {
		if length <= limit {
			n += rollouts
		}
	}
	return n
}

// fates divides the rollouts that are too long for a limit above the build's own.
func (l Lengths) fates(tooLong, limit int64) string {
	above := func(counts map[int64]int64) int64 { return upTo(counts, math.MaxInt64) - upTo(counts, limit) }
	dropped, undecided := above(l.KeptAt), above(l.Undecided)
	text := fmt.Sprintf("%s cut, %s dropped", term.Count(tooLong-dropped-undecided), term.Count(dropped))
	if undecided > 0 {
		text += fmt.Sprintf(", %s either", term.Count(undecided))
	}
	return text
}

func (l Lengths) limits(m *dataset.Manifest) *webpage.Section {
	options := mask.DefaultOptions()
	if ran, err := settings.Tokenize.Built(m, &options); !ran || err != nil || l.Within == nil {
		return nil
	}
	longest := slices.Max(slices.Concat(slices.Collect(maps.Keys(l.Within)), slices.Collect(maps.Keys(l.Over)), slices.Collect(maps.Keys(l.AtLeast))))
	own := int64(options.MaxTokens)
	limits := []int64{shortestLimit}
	for limit := int64(shortestLimit); limit < longest; limit *= 2 {
		limits = append(limits, 2*limit)
	}
	if own > 0 && !slices.Contains(limits, own) {
		limits = append(limits, own)
		slices.Sort(limits)
	}
	// Where a conversation can become several rows, those after the first long one were never made.
	piecewise := options.History == mask.Split || options.Source == mask.Captured
	count := func(limit int64) (fit, unsure int64) {
		if piecewise {
			return upTo(l.Within, limit), upTo(l.Over, limit) + upTo(l.AtLeast, limit)
		}
		return upTo(l.Within, limit) + upTo(l.Over, limit), upTo(l.AtLeast, limit)
	}
	measured, doubtful := count(longest)
	total := measured + doubtful

	table := &webpage.Table{Columns: []webpage.Column{{Name: "max_tokens", Numeric: true}, {Name: "Kept whole", Numeric: true}, {Name: "Share", Numeric: true}, {Name: "Cut or dropped", Numeric: true}}}
	if doubtful > 0 {
		table.Columns = append(table.Columns, webpage.Column{Name: "Not known", Numeric: true})
	}
	table.Columns = append(table.Columns, webpage.Column{Name: "Whole and too long", Chart: true}, webpage.Column{})
	for _, limit := range limits {
		fit, unsure := count(limit)
		row := []webpage.Cell{webpage.Number(limit), webpage.Number(fit), {Text: term.Rate(share(fit, total))}, webpage.Number(total - fit - unsure)}
		if doubtful > 0 {
			row = append(row, webpage.Number(unsure))
		}
		var remark webpage.Cell
		if limit == own {
			remark = webpage.Cell{Text: fmt.Sprintf("This build: %s cut, %s dropped", term.Count(l.Cut), term.Count(l.Dropped)), Tone: webpage.Good}
		} else if over := total - fit - unsure; limit > own && over > 0 && options.Overflow == mask.Cut && !piecewise {
			remark = webpage.Cell{Text: l.fates(over, limit), Tone: webpage.Quiet}
		}
		table.Rows = append(table.Rows, append(row, webpage.Cell{Bar: &webpage.Bar{Kept: share(fit, total), Lost: share(total-fit-unsure, total)}}, remark))
	}
	section := &webpage.Section{
		ID: "limits", Title: "Length limits", Table: table,
		Note: "How the " + term.Plural(total, "rollout") + " that were measured would fare at other limits, each by its longest row. " +
			"Those that were too long count, and so do those that select or dedup left out afterwards.",
		Footnotes: []string{"With overflow: cut, min_kept decides which long rows are cut and which are dropped. Where the table does not say, rollsift run --dry-run counts both for another limit."},
	}
	if doubtful > 0 {
		section.Footnotes = append(section.Footnotes, "A rollout that can have several rows is measured only up to the first that is too long, so it is not known whether a higher limit would hold it.")
	}
	return section
}
