package pipeline

import (
	"bytes"
	"encoding/json"
	"io"
	"strconv"

	"github.com/rollsift/rollsift/pipeline/dataset"
)

// A ledgerWriter encodes lines on another core, since the step that counts them has only one.
type ledgerWriter struct {
	batch       []dataset.LedgerLine
	full, empty chan []dataset.LedgerLine
	done        chan error
}

func newLedgerWriter(to io.Writer) *ledgerWriter {
	const batches, linesInBatch = 4, 512
	w := &ledgerWriter{full: make(chan []dataset.LedgerLine, batches), empty: make(chan []dataset.LedgerLine, batches), done: make(chan error)}
	for range batches {
		w.empty <- make([]dataset.LedgerLine, 0, linesInBatch)
	}
	w.batch = <-w.empty
	go func() {
		var text bytes.Buffer
		lines := json.NewEncoder(&text)
		lines.SetEscapeHTML(false)
		var err error
		for batch := range w.full {
			for i := 0; i < len(batch) && err == nil; i++ {
				if line, ok := appendPlainLine(text.AvailableBuffer(), &batch[i]); ok {
					text.Write(line)
				} else {
					err = lines.Encode(&batch[i])
				}
			}
			if w.empty <- batch[:0]; err == nil {
				_, err = text.WriteTo(to)
			}
		}
		w.done <- err
	}()
	return w
}

// add keeps the line's lists, which must not change afterwards.
func (w *ledgerWriter) add(line *dataset.LedgerLine) {
	if w.batch = append(w.batch, *line); len(w.batch) == cap(w.batch) {
		w.full <- w.batch
		w.batch = <-w.empty
	}
}

// close waits for the last line, and returns the first error.
func (w *ledgerWriter) close() error {
	w.full <- w.batch
	close(w.full)
	return <-w.done
}

// appendPlainLine writes the commonest line as encoding/json does, in a fifth of the time: that of
// a rollout that was kept with no remark, whose texts need no escape and whose reward is 1 or absent.
func appendPlainLine(to []byte, l *dataset.LedgerLine) (_ []byte, ok bool) {
	ok = l.Kept && len(l.Stage)+len(l.Reason)+len(l.Detail)+len(l.Repairs)+len(l.Warnings)+len(l.DroppedRows) == 0 &&
		l.BackingDatasets != nil && (l.Reward == nil || *l.Reward == 1)
	if !ok {
		return nil, false
	}
	quote := func(before, text string) {
		for i := range len(text) {
			ok = ok && text[i] >= ' ' && text[i] <= '~' && text[i] != '"' && text[i] != '\\'
		}
		to = append(append(append(append(to, before...), '"'), text...), '"')
	}
	quote(`{"source":`, l.Source)
	to = strconv.AppendInt(append(to, `,"record":`...), l.Record, 10)
	quote(`,"run":`, l.Run)
	quote(`,"task_name":`, l.TaskName)
	to = append(to, `,"backing_datasets":[`...)
	for i, name := range l.BackingDatasets {
		quote(","[:min(i, 1)], name)
	}
	reward := "1"
	if l.Reward == nil {
		reward = "null"
	}
	to = append(append(append(to, `],"reward":`...), reward...), `,"kept":true,"rows":`...)
	return append(strconv.AppendInt(to, int64(l.Rows), 10), "}\n"...), ok
}
