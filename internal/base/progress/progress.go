// Package progress shows warnings and, on a terminal, a bar for each step of a job.
package progress

import (
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/rollsift/rollsift/internal/base/term"
)

// A Display writes to standard error. It is safe for concurrent use.
type Display struct {
	mu   sync.Mutex
	w    io.Writer
	bars *mpb.Progress
	bar  *mpb.Bar
	step string
}

// New returns a Display. Close it before printing anything else.
func New(w io.Writer) *Display { return &Display{w: w} }

// Update says how many bytes of a step are done.
func (d *Display) Update(step string, done, total int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.step != step {
		d.endBar()
		d.step = step
		if term.IsTerminal(d.w) {
			d.bars = mpb.New(mpb.WithOutput(d.w), mpb.WithWidth(40))
			d.bar = d.bars.AddBar(0,
				mpb.PrependDecorators(decor.Name(step, decor.WC{W: 9, C: decor.DindentRight})),
				mpb.AppendDecorators(decor.CountersKiloByte("% .1f of % .1f"), decor.Name("  "), decor.AverageETA(decor.ET_STYLE_GO)))
		}
	}
	if d.bar != nil {
		d.bar.SetTotal(total, false)
		d.bar.SetCurrent(done)
	}
}

// Warn prints a warning, above the bar if there is one.
func (d *Display) Warn(message string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.endBar()
	// In a log or a pipe a warning stays on one line, so that it can be searched for.
	if term.IsTerminal(d.w) && !strings.Contains(message, "\n") {
		fmt.Fprint(d.w, term.Wrap(d.w, "warning: ", "  ", message))
	} else {
		fmt.Fprintf(d.w, "warning: %s\n", term.Clean(message))
	}
}

// Close clears the bar.
func (d *Display) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.endBar()
}

func (d *Display) endBar() {
	if d.bar != nil {
		d.bar.Abort(true)
		d.bars.Wait()
	}
	d.bars, d.bar, d.step = nil, nil, ""
}
