package npy

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"codeberg.org/sbinet/npyio/npz"
)

func archive(t *testing.T, name string, content []byte) []byte {
	t.Helper()
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	member, err := w.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})
	if err == nil {
		_, err = member.Write(content)
	}
	if err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func TestArchiveOfAnotherWriter(t *testing.T) {
	path := save(t, nil)
	if err := npz.Write(path, map[string]any{"a.npy": []int16{1, -2}, "b.npy": []float64{0.5}}); err != nil {
		t.Fatal(err)
	}
	names, err := Names(path)
	if slices.Sort(names); !IsArchive(path) || err != nil || fmt.Sprint(names) != "[a b]" {
		t.Fatalf("got %v, %v", names, err)
	}
	elements := make([]float32, 2)
	info, err := Member{path, "a"}.Stat()
	if got := fmt.Sprint(info, err, ReadMember(Member{path, "a"}, elements), elements); got != "{int16 [2] 2} <nil> <nil> [1 -2]" {
		t.Errorf("got %s", got)
	}
}

func TestBadArchives(t *testing.T) {
	good := archive(t, "a.npy", file(1, dictionary("|u1", "False", "4,"), []byte("data")))
	for want, content := range map[string][]byte{
		"damaged or cut short":     good[:len(good)-9],
		"checksum":                 bytes.Replace(good, []byte("data"), []byte("dada"), 1),
		"has no .npy file":         archive(t, "xl/workbook.xml", nil),
		`did you mean "A"?`:        archive(t, "A.npy", nil),
		"a: the file is cut short": archive(t, "a.npy", file(1, dictionary("|u1", "False", "4000000000,"), nil)),
	} {
		path := save(t, content)
		_, err := Names(path)
		if err == nil {
			err = ReadMember(Member{path, "a"}, make([]uint8, 4))
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want %q in it", err, want)
		}
	}
}

// FuzzRead expects no panic, and that a header which is accepted is backed by data.
func FuzzRead(f *testing.F) {
	f.Add(file(1, dictionary("<f4", "False", "2,"), encode[float32](binary.LittleEndian, 1, 2)))
	f.Add(file(2, dictionary(">i2", "True", "2, 1, 2"), encode[int16](binary.BigEndian, 1, 2, 3, 4)))
	f.Add(file(3, dictionary("<f2", "True", ""), []byte{0, 0x7c}))
	f.Add(file(1, dictionary("|b1", "True", "0, 99999999999"), nil))
	f.Fuzz(func(t *testing.T, content []byte) {
		open := func(use func(io.Reader, int64) error) error {
			return use(bytes.NewReader(content), int64(len(content)))
		}
		var info Info
		err := withHeader(open, func(h header, count int, _ io.Reader) error {
			info = h.info(count)
			return nil
		})
		if err != nil {
			return
		}
		if info.Len > len(content) {
			t.Fatalf("%d bytes cannot hold %+v", len(content), info)
		}
		if err := read(open, make([]float64, info.Len)); err != nil {
			t.Fatal(err)
		}
	})
}
