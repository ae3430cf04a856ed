package npy

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"unsafe"

	"github.com/tandemrt/tandem/internal/numeric"
)

// formats holds, by code, the size of an element and the Go type that keeps
// its value.
var formats = map[string]struct {
	bytes  int
	goType string
}{
	"f2": {2, "float32"}, "f4": {4, "float32"}, "f8": {8, "float64"},
	"i1": {1, "int8"}, "i2": {2, "int16"}, "i4": {4, "int32"}, "i8": {8, "int64"},
	"u1": {1, "uint8"}, "u2": {2, "uint16"}, "u4": {4, "uint32"}, "u8": {8, "uint64"},
	"b1": {1, "uint8"},
}

// Info describes the array in a file.
type Info struct {
	Type  string // the Go type that holds its elements exactly
	Shape []int
	Len   int // the number of elements
}

func (h header) info(count int) Info { return Info{formats[h.code].goType, h.shape, count} }

// Read fills dst with the elements of a file in row-major order, converted by
// the rules of numeric.Convert. The file must have len(dst) elements.
func Read[T numeric.Number](path string, dst []T) error { return read(fileAt(path), dst) }

func read[T numeric.Number](open source, dst []T) error {
	return withHeader(open, func(h header, count int, r io.Reader) error {
		if count != len(dst) {
			return fmt.Errorf("the file has %d elements, not %d", count, len(dst))
		}
		if err := loadAny(r, h, dst); err != nil {
			return err
		}
		_, err := io.Copy(io.Discard, r) // an archive's checksum is verified at the end
		return err
	})
}

func loadAny[T numeric.Number](r io.Reader, h header, dst []T) error {
	switch h.code {
	case "f2":
		return decode(r, h, dst, func(bits uint16) (T, error) { return numeric.Convert[T](halfToFloat(bits)) })
	case "f4":
		return load[T, float32](r, h, dst)
	case "f8":
		return load[T, float64](r, h, dst)
	case "i1":
		return load[T, int8](r, h, dst)
	case "i2":
		return load[T, int16](r, h, dst)
	case "i4":
		return load[T, int32](r, h, dst)
	case "i8":
		return load[T, int64](r, h, dst)
	case "u2":
		return load[T, uint16](r, h, dst)
	case "u4":
		return load[T, uint32](r, h, dst)
	case "u8":
		return load[T, uint64](r, h, dst)
	default:
		return load[T, uint8](r, h, dst)
	}
}

// source calls use with the bytes of a .npy file, and their number.
type source func(use func(r io.Reader, size int64) error) error

func fileAt(path string) source {
	return func(use func(io.Reader, int64) error) error {
		return withFile(path, func(f *os.File, size int64) error { return use(f, size) })
	}
}

func withFile(path string, use func(f *os.File, size int64) error) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }() // nothing was written
	stat, err := f.Stat()
	if err != nil {
		return err
	}
	if err := use(f, stat.Size()); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// withHeader calls use with a sound header and a reader at the first element.
func withHeader(open source, use func(h header, count int, r io.Reader) error) error {
	return open(func(raw io.Reader, size int64) error {
		r := bufio.NewReader(raw)
		h, err := readHeader(r)
		if err != nil {
			return err
		}
		count, err := h.count(size - h.bytes)
		if err != nil {
			return err
		}
		return use(h, count, r)
	})
}

// count returns the number of elements, if dataBytes is just enough for them.
func (h header) count(dataBytes int64) (int, error) {
	format := formats[h.code]
	bytes, ok := numeric.Bytes(h.shape, format.bytes)
	switch {
	case !ok:
		return 0, fmt.Errorf("the shape %v is impossibly large; the file is damaged", h.shape)
	case dataBytes < int64(bytes):
		return 0, fmt.Errorf("the file is cut short: shape %v needs %d bytes of data, and it has %d", h.shape, bytes, dataBytes)
	case dataBytes > int64(bytes):
		return 0, fmt.Errorf("the file holds more than one array, or its header is wrong: shape %v needs %d bytes of data, and it has %d", h.shape, bytes, dataBytes)
	}
	return bytes / format.bytes, nil
}

var errDataCut = errors.New("the data ends before its last element")

// elementError is about an element that the array's type cannot hold.
type elementError struct {
	position int // in row-major order
	cause    error
}

func (e *elementError) Error() string { return fmt.Sprintf("element %d: %v", e.position, e.cause) }

func (e *elementError) Unwrap() error { return e.cause }

// load reads elements that are stored as S.
func load[T, S numeric.Number](r io.Reader, h header, dst []T) error {
	if same, ok := any(dst).([]S); ok && !h.fortran {
		return readElements(r, same, h.swapped)
	}
	return decode(r, h, dst, numeric.Convert[T, S])
}

// decode converts and reorders through a buffer that stays in the cache.
func decode[T, S numeric.Number](r io.Reader, h header, dst []T, convert func(S) (T, error)) error {
	const bufferLen = 1 << 13
	buffer := make([]S, bufferLen)
	at := newCursor(h, len(dst))
	for left := len(dst); left > 0; left -= len(buffer) {
		buffer = buffer[:min(left, bufferLen)]
		if err := readElements(r, buffer, h.swapped); err != nil {
			return err
		}
		for _, stored := range buffer {
			v, err := convert(stored)
			if err != nil {
				return &elementError{at.position, err}
			}
			dst[at.position] = v
			at.advance()
		}
	}
	return nil
}

func readElements[S numeric.Number](r io.Reader, dst []S, swapped bool) error {
	raw := bytesOf(dst)
	if err := readAll(r, raw, errDataCut); err != nil {
		return err
	}
	if swapped {
		for element := range slices.Chunk(raw, int(unsafe.Sizeof(S(0)))) {
			slices.Reverse(element)
		}
	}
	return nil
}

func bytesOf[T numeric.Number](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(T(0))))
}

// cursor gives the row-major position of each element in the file's order.
type cursor struct {
	position int
	axes     []axis // the fastest in the file first
}

type axis struct{ index, length, stride int }

func newCursor(h header, count int) cursor {
	if !h.fortran || count == 0 {
		return cursor{axes: []axis{{length: count, stride: 1}}}
	}
	var c cursor
	for _, length := range h.shape {
		count /= length
		c.axes = append(c.axes, axis{length: length, stride: count})
	}
	return c
}

func (c *cursor) advance() {
	for d := range c.axes {
		a := &c.axes[d]
		a.index++
		c.position += a.stride
		if a.index < a.length {
			return
		}
		a.index = 0
		c.position -= a.length * a.stride
	}
}

// halfToFloat decodes an IEEE 754 binary16 number.
func halfToFloat(bits uint16) float64 {
	exponent, fraction := int(bits>>10&31), float64(bits&1023)
	var v float64
	switch {
	case exponent == 0:
		v = math.Ldexp(fraction, -24)
	case exponent < 31:
		v = math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		v = math.Inf(1)
	default:
		v = math.NaN()
	}
	if bits>>15 != 0 {
		return -v
	}
	return v
}
