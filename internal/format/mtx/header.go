package mtx

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tandemrt/tandem/internal/numeric"
	"github.com/tandemrt/tandem/internal/suggest"
)

// header is what the banner and the size line say.
type header struct {
	dense, vector, pattern, integer bool
	// mirror is the factor from an entry to its image across the diagonal, or 0 if it has none.
	mirror            float64
	rows, cols, count int // count is that of the entries in the file
}

const exampleBanner = "%%MatrixMarket matrix coordinate real general"

// bannerWords lists what each word after the first may be.
var bannerWords = []struct {
	what  string
	valid []string
}{
	{"object", []string{"matrix", "vector"}},
	{"format", []string{"coordinate", "array"}},
	{"field", []string{"real", "double", "integer", "unsigned-integer", "pattern", "complex"}},
	{"symmetry", []string{"general", "symmetric", "skew-symmetric", "hermitian"}},
}

func isBanner(line string) bool {
	return strings.HasPrefix(line, "%") && strings.HasPrefix(strings.ToLower(strings.TrimLeft(line, "% ")), "matrixmarket")
}

func (h *header) parseBanner(line string) error {
	words := strings.Fields(strings.ToLower(strings.TrimLeft(line, "% ")))[1:]
	if len(words) != len(bannerWords) {
		return fmt.Errorf("the banner needs four words, as in %s", exampleBanner)
	}
	for i, word := range bannerWords {
		if !slices.Contains(word.valid, words[i]) {
			return suggest.Unknown(word.what, fmt.Sprintf("%.40s", words[i]), word.valid)
		}
	}
	h.vector, h.dense = words[0] == "vector", words[1] == "array"
	h.pattern, h.integer = words[2] == "pattern", strings.HasSuffix(words[2], "integer")
	h.mirror = map[string]float64{"symmetric": 1, "hermitian": 1, "skew-symmetric": -1}[words[3]]
	switch {
	case words[2] == "complex":
		return errors.New("the values are complex; save the real and the imaginary part as two files")
	case h.pattern && h.dense:
		return errors.New("a pattern has positions, so its format must be coordinate")
	}
	return nil
}

func (h *header) parseSize(fields []string) (err error) {
	h.cols = 1
	names, sizes := []string{"rows"}, []*int{&h.rows}
	if !h.vector {
		names, sizes = append(names, "columns"), append(sizes, &h.cols)
	}
	if !h.dense {
		names, sizes = append(names, "entries"), append(sizes, &h.count)
	}
	if len(fields) != len(sizes) {
		return fmt.Errorf("expected the numbers of %s, found %s", strings.Join(names, ", "), quote(fields))
	}
	for i, size := range sizes {
		if *size, err = numeric.Parse[int](fields[i]); err != nil {
			return fmt.Errorf("the number of %s: %w", names[i], err)
		} else if *size < 0 || *size > numeric.MostExact {
			return fmt.Errorf("a matrix cannot have %d %s", *size, names[i])
		}
	}
	if h.mirror != 0 && h.rows != h.cols {
		return fmt.Errorf("a matrix with a symmetry must be square, not %d × %d", h.rows, h.cols)
	}
	if h.dense {
		var ok bool
		if h.count, ok = numeric.Bytes([]int{h.rows, h.cols}, 1); !ok {
			return fmt.Errorf("%d × %d elements are impossibly many", h.rows, h.cols)
		}
		if h.mirror != 0 { // a triangle, with its diagonal unless that must be zero
			h.count = (h.count-h.rows)/2 + h.rows*int(1+h.mirror)/2
		}
	}
	return nil
}

func quote(fields []string) string { return fmt.Sprintf("%.60q", strings.Join(fields, " ")) }
