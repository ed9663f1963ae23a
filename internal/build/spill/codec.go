package spill

import (
	"encoding/binary"
	"math"
	"unsafe"
)

// encoder and decoder are the two halves of the spill's format. Token arrays
// are in the machine's byte order: a build's workers all run one executable.
type encoder struct{ buf []byte }

func (e *encoder) int(n int64)     { e.buf = binary.AppendVarint(e.buf, n) }
func (e *encoder) float(f float64) { e.word(math.Float64bits(f)) }
func (e *encoder) word(w uint64)   { e.buf = binary.LittleEndian.AppendUint64(e.buf, w) }

func (e *encoder) bool(b bool) {
	if b {
		e.int(1)
	} else {
		e.int(0)
	}
}

func (e *encoder) string(s string) {
	e.int(int64(len(s)))
	e.buf = append(e.buf, s...)
}

func (e *encoder) bytes(b []byte) { e.string(unsafe.String(unsafe.SliceData(b), len(b))) }

func putList[T any](e *encoder, list []T, put func(T)) {
	e.int(int64(len(list)))
	for _, item := range list {
		put(item)
	}
}

func putOptional[T any](e *encoder, value *T, put func(T)) {
	if e.bool(value != nil); value != nil {
		put(*value)
	}
}

func bytesOf[T int8 | int32](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(T(0))))
}

// A decoder trusts its input, which has passed a checksum. What it returns shares the input's memory.
type decoder struct{ buf []byte }

func (d *decoder) int() int64 {
	if first := d.buf[0]; first < 0x80 && first&1 == 0 { // Most are small.
		d.buf = d.buf[1:]
		return int64(first >> 1)
	}
	n, size := binary.Varint(d.buf)
	d.buf = d.buf[size:]
	return n
}

func (d *decoder) word() uint64 {
	w := binary.LittleEndian.Uint64(d.buf)
	d.buf = d.buf[8:]
	return w
}

func (d *decoder) float() float64 { return math.Float64frombits(d.word()) }
func (d *decoder) bool() bool     { return d.int() != 0 }

func (d *decoder) bytes() []byte {
	n := d.int()
	b := d.buf[:n:n]
	d.buf = d.buf[n:]
	return b
}

func (d *decoder) string() string {
	b := d.bytes()
	return unsafe.String(unsafe.SliceData(b), len(b))
}

func getList[T any](d *decoder, get func() T) []T {
	n := d.int()
	if n == 0 {
		return nil
	}
	list := make([]T, n)
	for i := range list {
		list[i] = get()
	}
	return list
}

func getOptional[T any](d *decoder, get func() T) *T {
	if !d.bool() {
		return nil
	}
	return new(get())
}
