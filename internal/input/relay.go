package input

import (
	"context"
	"io"

	"github.com/rollsift/rollsift/internal/base/textfile"
)

// A cursor is an encoded file, open at an offset in its text.
type cursor struct {
	path   string
	text   *textfile.Reader
	offset int64
}

// A relay reads the spans of encoded files. Workers hand the cursor on in the order
// of their units, so that a file is decoded once however many of them share it.
type relay struct {
	cursor *cursor
	// from brings the cursor from the unit before, and to takes it to the next. Either may be nil.
	from, to chan *cursor
}

// read fills into with the text of the piece's span.
func (r *relay) read(ctx context.Context, piece Piece, into []byte) (err error) {
	if err := r.receive(ctx); err != nil {
		return err
	}
	defer func() {
		if err != nil || piece.Offset+piece.Length == piece.Size {
			r.close()
		}
		r.send()
	}()
	if r.cursor == nil || r.cursor.path != piece.Path || r.cursor.offset > piece.Span.Start {
		r.close()
		text, err := textfile.Open(piece.Path)
		if err != nil {
			return err
		}
		r.cursor = &cursor{path: piece.Path, text: text}
	}
	source := textfile.Interruptible(ctx, r.cursor.text)
	if _, err := io.CopyN(io.Discard, source, piece.Span.Start-r.cursor.offset); err != nil {
		return err
	}
	r.cursor.offset = piece.Span.End
	_, err = io.ReadFull(source, into)
	return err
}

func (r *relay) receive(ctx context.Context) error {
	if r.from == nil {
		return nil
	}
	r.close()
	select {
	case r.cursor = <-r.from:
		r.from = nil
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// send never waits, since the channel has room for the one cursor that it carries.
func (r *relay) send() {
	if r.to != nil {
		r.to <- r.cursor
		r.cursor, r.to = nil, nil
	}
}

func (r *relay) close() {
	if r.cursor != nil {
		r.cursor.text.Close()
		r.cursor = nil
	}
}

// handovers returns, at each unit's position, the channel that brings it a cursor. It is nil for most units, and after the last.
func handovers(units []Unit) []chan *cursor {
	channels := make([]chan *cursor, len(units)+1)
	for i := 1; i < len(units); i++ {
		before, next := units[i-1].Pieces, units[i].Pieces
		if len(before) == 1 && len(next) == 1 && next[0].Sequential() && before[0].Path == next[0].Path {
			channels[i] = make(chan *cursor, 1)
		}
	}
	return channels
}

// closeUnclaimed closes the cursors that were on their way when a loop stopped.
func closeUnclaimed(channels []chan *cursor) {
	for _, channel := range channels {
		if len(channel) > 0 {
			(&relay{cursor: <-channel}).close()
		}
	}
}
