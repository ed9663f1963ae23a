package textfile

import (
	"context"
	"io"
)

// stepSize is how much is read between two looks at the context.
const stepSize = 16 << 20

// Interruptible returns a reader whose long reads end when ctx does.
func Interruptible(ctx context.Context, r io.Reader) io.Reader { return interruptible{ctx, r} }

type interruptible struct {
	ctx context.Context
	io.Reader
}

func (r interruptible) Read(b []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(b[:min(len(b), stepSize)])
}
