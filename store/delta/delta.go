// Package delta describes one text in terms of another, so that a small edit
// to a large document costs little to keep.
//
// A delta is a run of instructions. Each starts with a uvarint holding a length
// shifted left by one. If its low bit is set, a uvarint offset follows and that
// many bytes are copied from the base. Otherwise the bytes themselves follow.
package delta

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"
)

// block is the stride at which the base is indexed, and so about the shortest copy found.
const block = 32

// ErrDamaged reports a delta that does not fit its base.
var ErrDamaged = errors.New("the delta is damaged")

// Make returns the delta that turns base into target, in time linear in both.
func Make(base, target []byte) []byte {
	head := commonPrefix(base, target)
	tail := commonSuffix(base[head:], target[head:])
	delta := appendCopy(nil, 0, head)
	delta = appendMiddle(delta, base[:len(base)-tail], head, target[head:len(target)-tail])
	return appendCopy(delta, len(base)-tail, tail)
}

// appendMiddle describes target with copies from base[from:] where it can.
func appendMiddle(delta, base []byte, from int, target []byte) []byte {
	if min(len(base)-from, len(target)) < 4*block {
		return appendLiteral(delta, target)
	}
	width := bits.Len(uint((len(base)-from)/block)) + 1
	offsets := make([]uint32, 1<<width)
	// Backwards, so that repeated text points at its first and longest run.
	for at := len(base) - block; at >= from; at -= block {
		offsets[slot(base[at:], width)] = uint32(at)
	}
	done := 0
	for at := 0; at+block <= len(target); {
		source := int(offsets[slot(target[at:], width)])
		length := commonPrefix(base[source:], target[at:])
		if length < block {
			at++
			continue
		}
		back := commonSuffix(base[:source], target[done:at])
		delta = appendLiteral(delta, target[done:at-back])
		delta = appendCopy(delta, source-back, back+length)
		at += length
		done = at
	}
	return appendLiteral(delta, target[done:])
}

// slot hashes a block into width bits.
func slot(b []byte, width int) uint64 {
	var sum uint64
	for i := 0; i < block; i += 8 {
		sum = (bits.RotateLeft64(sum, 29) ^ binary.LittleEndian.Uint64(b[i:])) * 0x9E3779B97F4A7C15
	}
	return sum >> (64 - width)
}

// stride lets long equal runs be compared with the CPU's wide instructions.
const stride = 128

func commonPrefix(a, b []byte) int {
	n, most := 0, min(len(a), len(b))
	for n+stride <= most && bytes.Equal(a[n:n+stride], b[n:n+stride]) {
		n += stride
	}
	for n < most && a[n] == b[n] {
		n++
	}
	return n
}

func commonSuffix(a, b []byte) int {
	i, j := len(a), len(b)
	for min(i, j) >= stride && bytes.Equal(a[i-stride:i], b[j-stride:j]) {
		i, j = i-stride, j-stride
	}
	for min(i, j) > 0 && a[i-1] == b[j-1] {
		i, j = i-1, j-1
	}
	return len(a) - i
}

func appendCopy(delta []byte, offset, length int) []byte {
	if length == 0 {
		return delta
	}
	return binary.AppendUvarint(binary.AppendUvarint(delta, uint64(length)<<1|1), uint64(offset))
}

func appendLiteral(delta, text []byte) []byte {
	if len(text) == 0 {
		return delta
	}
	return append(binary.AppendUvarint(delta, uint64(len(text))<<1), text...)
}

// Apply appends to out the text that delta makes of base.
func Apply(out, base, delta []byte) ([]byte, error) {
	for len(delta) > 0 {
		instruction, n := binary.Uvarint(delta)
		if n <= 0 {
			return nil, ErrDamaged
		}
		delta = delta[n:]
		length, source := instruction>>1, delta
		if instruction&1 == 1 {
			offset, n := binary.Uvarint(delta)
			if n <= 0 || offset > uint64(len(base)) {
				return nil, ErrDamaged
			}
			source, delta = base[offset:], delta[n:]
		} else {
			delta = delta[min(length, uint64(len(delta))):]
		}
		if length > uint64(len(source)) {
			return nil, ErrDamaged
		}
		out = append(out, source[:length]...)
	}
	return out, nil
}
