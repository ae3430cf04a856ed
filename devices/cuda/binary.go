package cuda

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/internal/kernelcache"
	"github.com/tandemrt/tandem/internal/loader"
	"github.com/tandemrt/tandem/internal/suggest"
)

// Source is a kernel in CUDA C++ or in PTX.
type Source struct {
	Text string
	// Entry names the kernel. In C++ it needs no extern "C", and may be an instance of
	// a template, such as "scale<float>".
	Entry string
	PTX   bool
	// Options go to NVRTC. Nothing is fused unless they set --fmad or --use_fast_math.
	Options []string
}

// Binary is a compiled kernel.
type Binary struct {
	Symbol     string // its name in the code
	ParamBytes []int  // the size of each parameter
	PTX        string
	Cubin      []byte // machine code; without it, the driver compiles the PTX
}

// Compile compiles for cards of a compute capability, such as 75 for 7.5, and needs
// none to be present. Without NVRTC, its error wraps devices.ErrUnsupported.
func Compile(s Source, capability int) (*Binary, error) {
	return s.compile(capability, kernelcache.New("", "", nil), nil)
}

var (
	fusing   = regexp.MustCompile(`^--?(fmad|use_fast_math)\b`)
	standard = regexp.MustCompile(`^--?std\b`)
)

// compile puts nothing in the cache unless keep is set, which hears if that fails.
func (s Source) compile(capability int, cache *kernelcache.Cache, keep func(error)) (b *Binary, err error) {
	if strings.Contains(s.Text+s.Entry+strings.Join(s.Options, ""), "\x00") {
		return nil, errors.New("the source is not text: it holds a zero byte")
	}
	if s.PTX {
		return fromPTX(s.Text, s.Entry)
	}
	c, err := loadCompiler()
	if err != nil {
		return nil, fmt.Errorf("compiling is %w: %w", devices.ErrUnsupported, err)
	}
	target, err := c.target(capability)
	if err != nil {
		return nil, fmt.Errorf("compiling is %w: %w", devices.ErrUnsupported, err)
	}
	options := append([]string{"--gpu-architecture=" + target}, s.Options...)
	if !slices.ContainsFunc(options, fusing.MatchString) {
		options = append(options, "--fmad=false")
	}
	if !slices.ContainsFunc(options, standard.MatchString) {
		options = append(options, "--std=c++17")
	}
	key := kernelcache.Key(append([]string{s.Text, s.Entry, c.version.String(), fmt.Sprint(headers)}, options...)...)
	if _, content, ok := cache.Get(key); ok && gob.NewDecoder(bytes.NewReader(content)).Decode(&b) == nil {
		return b, nil
	}
	loader.Guard(func() { b, err = c.compile(s, options) })
	if err != nil || keep == nil || s.readsFiles() {
		return b, err
	}
	var content bytes.Buffer
	if err = gob.NewEncoder(&content).Encode(b); err == nil {
		_, err = cache.Put(key, content.Bytes())
	}
	if err != nil {
		keep(err)
	}
	return b, nil
}

var (
	ptxComment = regexp.MustCompile(`(?s)//[^\n]*|/\*.*?\*/`)
	ptxEntry   = regexp.MustCompile(`\.entry\s+([\w$%]+)\s*(?:\(([^)]*)\))?`)
	ptxParam   = regexp.MustCompile(`(?s)^\s*\.param\b.*?\.[bsuf](8|16|32|64|128)\b[^\[]*(?:\[\s*(\d+)\s*\])?\s*$`)
)

// fromPTX reads the sizes of a kernel's parameters, which only recent drivers report.
// Launching takes them on trust.
func fromPTX(ptx, symbol string) (*Binary, error) {
	var symbols []string
	for _, entry := range ptxEntry.FindAllStringSubmatch(ptxComment.ReplaceAllString(ptx, " "), -1) {
		if symbols = append(symbols, entry[1]); entry[1] != symbol {
			continue
		}
		b := &Binary{Symbol: symbol, PTX: ptx}
		for param := range strings.FieldsFuncSeq(strings.TrimSpace(entry[2]), func(r rune) bool { return r == ',' }) {
			m := ptxParam.FindStringSubmatch(param)
			if m == nil {
				return nil, fmt.Errorf("the size of the parameter %q is not known", strings.TrimSpace(param))
			}
			bits, _ := strconv.Atoi(m[1])
			count, _ := strconv.Atoi(m[2]) // 0 if it is no array
			b.ParamBytes = append(b.ParamBytes, bits/8*max(count, 1))
		}
		return b, nil
	}
	if len(symbols) == 0 {
		return nil, fmt.Errorf("there is no kernel %s, or any other: a kernel is __global__ in CUDA C, and an .entry in PTX", symbol)
	}
	return nil, suggest.Unknown("kernel", symbol, symbols)
}
