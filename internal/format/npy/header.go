// Package npy reads and writes NumPy's .npy files, straight into and out of the
// caller's slice, and reads the arrays of .npz files.
package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
)

const magic = "\x93NUMPY"

// header is what a file says of its array.
type header struct {
	code    string // the kind and size of an element, such as "f4"
	swapped bool   // the byte order is not this machine's
	fortran bool   // the first index varies fastest
	shape   []int
	bytes   int64 // of the header itself
}

var bigEndian = binary.NativeEndian.Uint16([]byte{0, 1}) == 1

var errHeaderCut = errors.New("the file ends inside its header")

// maxHeaderBytes is far more than any plain array needs.
const maxHeaderBytes = 1 << 20

func readHeader(r io.Reader) (header, error) {
	var start [len(magic) + 2]byte
	n, err := io.ReadFull(r, start[:])
	switch {
	case err != nil && !endedEarly(err):
		return header{}, err
	case n < len(magic) || string(start[:len(magic)]) != magic:
		return header{}, errors.New("this is not a .npy file; numpy.save writes one")
	case err != nil:
		return header{}, errHeaderCut
	}
	var size [4]byte
	sizeBytes := len(size)
	switch version := start[len(magic)]; version {
	case 1:
		sizeBytes = 2
	case 2, 3:
	default:
		return header{}, fmt.Errorf("the format has version %d; only 1 to 3 are known", version)
	}
	if err := readAll(r, size[:sizeBytes], errHeaderCut); err != nil {
		return header{}, err
	}
	length := binary.LittleEndian.Uint32(size[:])
	if length > maxHeaderBytes {
		return header{}, fmt.Errorf("the header claims a length of %d bytes; the file is damaged", length)
	}
	text := make([]byte, length)
	if err := readAll(r, text, errHeaderCut); err != nil {
		return header{}, err
	}
	h, err := parseHeader(string(text))
	h.bytes = int64(len(start) + sizeBytes + len(text))
	return h, err
}

func endedEarly(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// readAll fills p, and returns cut if the file ends first.
func readAll(r io.Reader, p []byte, cut error) error {
	_, err := io.ReadFull(r, p)
	if endedEarly(err) {
		return cut
	}
	return err
}

// The header is a Python dictionary, whose keys may come in any order.
var (
	descrPattern   = regexp.MustCompile(`['"]descr['"]\s*:\s*(?:['"]([<>|=]?)([^'"]*)['"]|\[)`)
	fortranPattern = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	shapePattern   = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([^)]*)\)`)
)

func parseHeader(text string) (header, error) {
	descr := descrPattern.FindStringSubmatch(text)
	fortran := fortranPattern.FindStringSubmatch(text)
	shape := shapePattern.FindStringSubmatch(text)
	if descr == nil || fortran == nil || shape == nil {
		return header{}, errors.New("the header lacks descr, fortran_order or shape; the file is damaged")
	}
	h := header{
		code:    descr[2],
		swapped: descr[1] == ">" && !bigEndian || descr[1] == "<" && bigEndian,
		fortran: fortran[1] == "True",
	}
	if h.code == "" {
		return header{}, errors.New("the elements are records; save each field as an array of its own")
	}
	if _, ok := formats[h.code]; !ok {
		return header{}, fmt.Errorf("the elements have type %q; convert them to floats or integers with astype", descr[1]+h.code)
	}
	lengths := strings.TrimSuffix(strings.TrimSpace(shape[1]), ",")
	if lengths == "" {
		return h, nil
	}
	for field := range strings.SplitSeq(lengths, ",") {
		n, err := strconv.Atoi(strings.TrimSuffix(strings.TrimSpace(field), "L")) // Python 2 wrote 3L
		if err != nil || n < 0 {
			return header{}, fmt.Errorf("the shape (%s) is not valid; the file is damaged", shape[1])
		}
		h.shape = append(h.shape, n)
	}
	return h, nil
}
