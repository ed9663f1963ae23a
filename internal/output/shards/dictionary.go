package shards

import (
	"encoding/binary"
	"unsafe"
)

// A dictionary numbers the values of one column of a row group, in the order that they first appear.
type dictionary struct {
	values []int32
	// near and far hold each value's number plus one. Any real vocabulary fits in near.
	near []uint32
	far  map[int32]uint32
}

// near covers the values from -nearBelow, which takes in the label of an untrained token, up to nearLimit.
const (
	nearBelow = 128
	nearLimit = 1 << 20
)

func (d *dictionary) number(value int32) uint32 {
	at := uint(int(value) + nearBelow)
	if at >= nearLimit {
		if d.far[value] == 0 {
			if d.far == nil {
				d.far = map[int32]uint32{}
			}
			d.values = append(d.values, value)
			d.far[value] = uint32(len(d.values))
		}
		return d.far[value] - 1
	}
	if missing := int(at) + 1 - len(d.near); missing > 0 {
		d.near = append(d.near, make([]uint32, missing)...)
	}
	if d.near[at] == 0 {
		d.values = append(d.values, value)
		d.near[at] = uint32(len(d.values))
	}
	return d.near[at] - 1
}

func (d *dictionary) reset() {
	clear(d.near)
	d.values, d.far = d.values[:0], nil
}

// width is the number of bytes that a number takes. Parquet allows any number of bits,
// but zstd finds repeated text only if every token starts on a byte.
func (d *dictionary) width() int {
	width := 1
	for len(d.values) > 1<<(8*width) {
		width++
	}
	return width
}

// appendNumbers appends the values of a data page: their width in bits, then
// Parquet's mix of repeated values and packed groups of eight.
func appendNumbers[T int8 | int32](page []byte, d *dictionary, values []T) []byte {
	start, width := len(page), d.width()
	page = append(page, byte(8*width))
	for rest := values; len(rest) > 0; {
		n := 0
		for n < len(rest) && !startsWithRun(rest[n:]) {
			n += packedGroup
		}
		if n > 0 {
			page = binary.AppendUvarint(page, uint64(n/packedGroup)<<1|1)
			from, to := len(page), len(page)+n*width
			page = append(page, make([]byte, n*width+4)...) // Zeros fill the last group.
			n = min(n, len(rest))
			pack(page[from:], d, rest[:n], width)
			page = page[:to]
		} else {
			n = runLength(rest)
			page = binary.AppendUvarint(page, uint64(n)<<1)
			to := len(page) + width
			page = binary.LittleEndian.AppendUint32(page, d.number(int32(rest[0])))[:to]
		}
		rest = rest[n:]
	}
	if d.width() > width { // The dictionary has outgrown the width on the way.
		return appendNumbers(page[:start], d, values)
	}
	return page
}

const packedGroup = 8

func startsWithRun[T int8 | int32](v []T) bool {
	return len(v) >= packedGroup && v[0] == v[7] && v[0] == v[1] && v[0] == v[2] && v[0] == v[3] && v[0] == v[4] && v[0] == v[5] && v[0] == v[6]
}

// runLength compares the values with those one place on, eight bytes at a time.
func runLength[T int8 | int32](values []T) int {
	size := int(unsafe.Sizeof(values[0]))
	raw := unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), len(values)*size)
	same := 0
	for same+size+8 <= len(raw) && binary.LittleEndian.Uint64(raw[same:]) == binary.LittleEndian.Uint64(raw[same+size:]) {
		same += 8
	}
	n := same/size + 1
	for n < len(values) && values[n] == values[0] {
		n++
	}
	return n
}

// pack stores four bytes for each value, and the next value overwrites those that are past the width.
func pack[T int8 | int32](to []byte, d *dictionary, values []T, width int) {
	near := d.near
	for i, value := range values {
		var number uint32
		if at := uint(int(value) + nearBelow); at < uint(len(near)) && near[at] != 0 {
			number = near[at] - 1
		} else {
			number = d.number(int32(value))
			near = d.near
		}
		binary.LittleEndian.PutUint32(to[i*width:], number)
	}
}
