package npy

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	npyio "codeberg.org/sbinet/npyio/npy"

	"github.com/tandemrt/tandem/internal/numeric"
)

func save(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "a.npy")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func file(version byte, dictionary string, data []byte) []byte {
	b := binary.LittleEndian.AppendUint32(append([]byte(magic), version, 0), uint32(len(dictionary)))
	if version == 1 {
		b = b[:len(b)-2]
	}
	return slices.Concat(b, []byte(dictionary), data)
}

func dictionary(descr, fortran, shape string) string {
	return fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }\n", descr, fortran, shape)
}

func encode[T numeric.Number](order binary.ByteOrder, elements ...T) []byte {
	b, err := binary.Append(nil, order, elements)
	if err != nil {
		panic(err)
	}
	return b
}

func readAs[T numeric.Number](path string) (Info, []T, error) {
	info, err := Open(path)
	if err != nil {
		return Info{}, nil, err
	}
	elements := make([]T, info.Len)
	return info.Info, elements, Read(path, elements)
}

func TestRead(t *testing.T) {
	le, be := binary.LittleEndian, binary.BigEndian
	for name, c := range map[string]struct {
		content []byte
		want    string
	}{
		"version 2":  {file(2, dictionary("<f4", "False", "2,"), encode[float32](le, 1, 2)), "{float32 [2] 2} [1 2]"},
		"version 3":  {file(3, dictionary("<i2", "False", "1, 2"), encode[int16](le, -1, 2)), "{int16 [1 2] 2} [-1 2]"},
		"big-endian": {file(1, dictionary(">f8", "False", "2,"), encode[float64](be, 1.5, 2)), "{float64 [2] 2} [1.5 2]"},
		"scalar":     {file(1, dictionary(">u4", "True", ""), encode[uint32](be, 7)), "{uint32 [] 1} [7]"},
		"empty":      {file(1, dictionary("<f4", "True", "0, 3"), nil), "{float32 [0 3] 0} []"},
		"bool":       {file(1, dictionary("|b1", "False", "2,"), []byte{1, 0}), "{uint8 [2] 2} [1 0]"},
		"half": {
			file(1, dictionary("<f2", "False", "4,"), encode[uint16](le, 0x3e00, 0xc000, 0x7c00, 0x0200)),
			"{float32 [4] 4} [1.5 -2 +Inf 3.0517578125e-05]",
		},
		"fortran": {
			file(1, dictionary("|u1", "True", "2, 3, 2"), []byte{0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11}),
			"{uint8 [2 3 2] 12} [0 1 2 3 4 5 6 7 8 9 10 11]",
		},
		"another writer": {file(1, `{"shape":(2L,),"fortran_order":False,"descr":"i1"}`, []byte{255, 3}), "{int8 [2] 2} [-1 3]"},
	} {
		info, elements, err := readAs[float64](save(t, c.content))
		if got := fmt.Sprint(info, elements); err != nil || got != c.want {
			t.Errorf("%s: got %s, %v; want %s", name, got, err, c.want)
		}
	}
}

func TestReadReordersAcrossBuffers(t *testing.T) {
	const rows, cols = 301, 97
	stored := make([]int32, rows*cols)
	for p := range stored {
		stored[p] = int32(p%rows*cols + p/rows)
	}
	_, got, err := readAs[int32](save(t, file(1, dictionary(">i4", "True", "301, 97"), encode(binary.BigEndian, stored...))))
	if err != nil {
		t.Fatal(err)
	}
	for p, v := range got {
		if int(v) != p {
			t.Fatalf("element %d is %d", p, v)
		}
	}
}

func TestBadFiles(t *testing.T) {
	for want, content := range map[string][]byte{
		"not a .npy file":          []byte("1,2,3\n"),
		"version 4":                file(4, "", nil),
		"claims a length":          []byte(magic + "\x02\x00\xff\xff\xff\xff"),
		"lacks descr":              file(1, "{}", nil),
		"records":                  file(1, "{'descr': [('a', '<f4')], 'fortran_order': False, 'shape': (1,)}", nil),
		`type "<c8"`:               file(1, dictionary("<c8", "False", "1,"), nil),
		"shape (-1,) is not valid": file(1, dictionary("<f4", "False", "-1,"), nil),
		"impossibly large":         file(1, dictionary("<f4", "False", "2147483647, 2147483647, 4"), nil),
		"cut short":                file(1, dictionary("<f4", "False", "100000000,"), []byte{1}),
		"its header is wrong":      file(1, dictionary("|u1", "False", "1,"), []byte{1, 2}),
		"element 1: 0.5 is not":    file(1, dictionary("<f4", "False", "2,"), encode[float32](binary.LittleEndian, 1, 0.5)),
		"200 does not fit in int8": file(1, dictionary("|u1", "False", "1,"), []byte{200}),
	} {
		if _, _, err := readAs[int8](save(t, content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want %q in it", err, want)
		}
	}
}

func TestEveryTruncationIsRefused(t *testing.T) {
	whole := file(1, dictionary("<i2", "False", "2,"), []byte{1, 0, 2, 0})
	for n := range whole {
		if _, err := Open(save(t, whole[:n])); err == nil {
			t.Errorf("the first %d of %d bytes were accepted", n, len(whole))
		}
	}
}

// roundTrip checks what Write wrote with an independent reader, and with ours.
func roundTrip[T numeric.Number](t *testing.T, shape []int, elements ...T) {
	t.Helper()
	var b bytes.Buffer
	if err := errors.Join(WriteHeader[T](&b, shape), WriteElements(&b, elements)); err != nil {
		t.Fatal(err)
	}
	if start := b.Len() - len(bytesOf(elements)); start%64 != 0 {
		t.Errorf("the data starts at byte %d", start)
	}
	info, ours, err := readAs[T](save(t, b.Bytes()))
	if err != nil || !slices.Equal(ours, elements) || !slices.Equal(info.Shape, shape) || info.Type != fmt.Sprintf("%T", T(0)) {
		t.Errorf("read back %v %v, %v; want %v %v", info, ours, err, shape, elements)
	}
	r, err := npyio.NewReader(&b)
	if err != nil {
		t.Fatal(err)
	}
	var theirs []T
	if err := r.Read(&theirs); err != nil || !slices.Equal(theirs, elements) || !slices.Equal(r.Header.Descr.Shape, shape) {
		t.Errorf("npyio read %v %v, %v; want %v %v", r.Header, theirs, err, shape, elements)
	}
}

func TestWrite(t *testing.T) {
	roundTrip[float32](t, []int{2, 2}, 1, 2, 3, 4.5)
	roundTrip[float64](t, nil, math.Pi)
	roundTrip[int8](t, []int{2}, -128, 127)
	roundTrip[int16](t, []int{0})
	roundTrip[int32](t, []int{1, 1, 2}, -1, 1)
	roundTrip[int64](t, []int{1}, math.MinInt64)
	roundTrip[uint8](t, []int{1}, 255)
	roundTrip[uint16](t, []int{1}, 65535)
	roundTrip[uint32](t, []int{1}, math.MaxUint32)
	roundTrip[uint64](t, []int{1}, math.MaxUint64)
}

func TestFilesFromNumPy(t *testing.T) {
	paths, _ := filepath.Glob("../../../../shared/data/npy/data_*.npy")
	if len(paths) == 0 {
		t.Skip("there are no sample files beside the checkout")
	}
	for _, path := range paths {
		info, got, err := readAs[float64](path)
		want := make([]float64, info.Len)
		for p := range want {
			want[p] = float64(p)
		}
		if strings.Contains(path, "scalar") {
			want = []float64{42}
		} else if strings.Contains(path, "2x3_forder") {
			want = []float64{0, 2, 4, 1, 3, 5}
		}
		if err != nil || !slices.Equal(got, want) || !strings.Contains(path, "_"+info.Type+"_") {
			t.Errorf("%s: got %v %v, %v; want %v", path, info, got, err, want)
		}
	}
}
