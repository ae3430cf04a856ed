package npy

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unsafe"

	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/numeric"
)

// Write writes an array straight from its storage, a stretch at a time.
func Write[T numeric.Number](ctx context.Context, w io.Writer, a *array.Array[T]) error {
	if err := WriteHeader[T](w, a.Shape()); err != nil {
		return err
	}
	return data.ViewOf(a).Stream(ctx, data.Read, true, func(host []byte, l *data.Layout) error {
		return data.EachRun(host, l, func(run []T) error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return WriteElements(w, run)
		})
	})
}

// WriteHeader starts an array, whose elements must follow in row-major order.
func WriteHeader[T numeric.Number](w io.Writer, shape []int) error {
	lengths := make([]string, len(shape))
	for d, n := range shape {
		lengths[d] = strconv.Itoa(n)
	}
	tuple := strings.Join(lengths, ", ")
	if len(shape) == 1 {
		tuple += ","
	}
	dictionary := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }", descr[T](), tuple)

	// The data must start at a multiple of 64 bytes.
	const alignment, before = 64, len(magic) + 4
	padding := alignment - 1 - (before+len(dictionary))%alignment
	dictionary += strings.Repeat(" ", padding) + "\n"
	head := binary.LittleEndian.AppendUint16([]byte(magic+"\x01\x00"), uint16(len(dictionary)))
	_, err := w.Write(append(head, dictionary...))
	return err
}

// WriteElements writes the next elements of an array.
func WriteElements[T numeric.Number](w io.Writer, elements []T) error {
	_, err := w.Write(bytesOf(elements))
	return err
}

func descr[T numeric.Number]() string {
	var zero T
	order, kind, size := '<', 'u', unsafe.Sizeof(zero)
	if size == 1 {
		order = '|'
	} else if bigEndian {
		order = '>'
	}
	if numeric.IsFloat[T]() {
		kind = 'f'
	} else if zero-1 < 0 {
		kind = 'i'
	}
	return fmt.Sprintf("%c%c%d", order, kind, size)
}
