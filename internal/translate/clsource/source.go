// Package clsource reads kernels that users wrote in OpenCL C, CUDA C or PTX. It
// finds a kernel's signature with no driver, and rewrites the kernel so that a part
// of a launch sees the ids and sizes of the whole launch. devices.Foreign describes the result.
package clsource

import (
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Language is what a kernel is written in.
type Language int

// The languages.
const (
	OpenCL Language = iota
	CUDA
	PTX
)

// String implements fmt.Stringer.
func (l Language) String() string { return [...]string{"OpenCL C", "CUDA C", "PTX"}[l] }

// Source says where a kernel is, and how to compile it.
type Source struct {
	Language Language
	// Dir is the folder to which Path, Include and the -I of Options are relative.
	Dir, Path string
	// Text, if it is not empty, stands for the content of Path.
	Text string
	// Entry may be empty if the source has one kernel.
	Entry   string
	Defines map[string]string
	Include []string
	Options []string
	// Read returns a file. If there is none, its error matches fs.ErrNotExist.
	Read func(path string) ([]byte, error)

	files map[string]file // so that a second reading sees the same
}

type file struct {
	text []byte
	err  error
}

func (s *Source) read(path string) ([]byte, error) {
	f, ok := s.files[path]
	if !ok {
		f.text, f.err = s.Read(path)
		s.files[path] = f
	}
	return f.text, f.err
}

// Space is the memory to which a parameter points.
type Space int

// The spaces. Private is that of a parameter that is passed by value.
const (
	Private Space = iota
	Global
	Constant
	Local
)

// Param is a parameter of a kernel. CUDA's dynamic shared memory counts as one, the last.
type Param struct {
	Name  string
	Space Space
	// Type is that of the value, or of what the pointer points to.
	Type     Type
	ReadOnly bool
}

// Kernel is a kernel that was read. It is immutable.
type Kernel struct {
	Language Language
	// Name is the function's, and Entry is what the compiler is asked for.
	Name, Entry string
	Params      []Param
	// Options are for the compiler, without those that were for the preprocessor.
	Options []string
	// Group is the work-group that the source requires, or zero.
	Group [3]int
	// Unsplittable, if it is not empty, says why the kernel cannot run in parts.
	Unsplittable string
	// Align is the alignment that the kernel's casts may expect of any array.
	Align int
	// Size is the length of the kernel's code, in about as many operations.
	Size int
	// PrivateBytes is what the arrays of one work-item take. It is set only for OpenCL C.
	PrivateBytes int
	// Idles is set if the kernel does nothing when it is told that the part is empty.
	Idles bool
	// SeesGroups is clear if the kernel does the same in work-groups of any shape.
	SeesGroups                 bool
	Atomic, OpenEnded, Float64 bool
	// Text returns the rewritten source. Goroutines may call it at once.
	Text func(Variant) (string, error)
}

// Variant selects among the forms of a kernel.
type Variant struct {
	// Guarded makes work-items beyond the end of the part do nothing. It is for a
	// kernel in OpenCL C that does not see its groups.
	Guarded bool
	// Capability is that of the card, as 90 for sm_90, if the source is CUDA C.
	Capability int
}

// Load reads a kernel. Its errors name the file, and if they can the line.
func Load(s Source) (*Kernel, error) {
	s.Path, s.files = resolve(s.Dir, s.Path), map[string]file{}
	if s.Text == "" {
		text, err := s.read(s.Path)
		if err != nil {
			return nil, err
		}
		s.Text = string(text)
	}
	switch {
	case s.Language == OpenCL:
		return s.loadOpenCL()
	case s.Language == PTX || ptxHeader.MatchString(s.Text):
		return s.loadPTX()
	}
	return s.loadCUDA()
}

// Signature returns the parameters that a kernel's Text declares, and its PrivateBytes, for a caller
// that runs it unchanged. It returns nil if they cannot be read, and for PTX, which gives only sizes.
func Signature(s Source) (params []Param, privateBytes int) {
	s.files = map[string]file{}
	var u *unit
	var err error
	switch s.Language {
	case OpenCL:
		u, _, err = s.readOpenCL()
	case CUDA:
		u, _, err = s.readCUDA(defaultCapability)
	}
	if u == nil || err != nil {
		return nil, 0
	}
	if s.Language == OpenCL {
		privateBytes = u.privateBytes()
	}
	list, _ := u.parameters() // nil after an error
	for _, p := range list {
		params = append(params, p.Param)
	}
	return params, privateBytes
}

var optionPattern = regexp.MustCompile(`(?:[^\s"']|"[^"]*"|'[^']*')+`)

// preprocess also returns the options that are left for the compiler.
func (s *Source) preprocess(predefined string) (ts tokens, options []string, err error) {
	p := &preprocessor{source: s, folders: []string{filepath.Dir(s.Path)}, macros: map[string]*macro{}, once: map[string]bool{}}
	for _, folder := range s.Include {
		p.folders = append(p.folders, resolve(s.Dir, folder))
	}
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(s.Defines)) {
		lines = append(lines, "#define "+name+" "+s.Defines[name])
	}
	words := optionPattern.FindAllString(strings.Join(s.Options, " "), -1)
	for i := 0; i < len(words); i++ {
		flag, value := words[i][:min(2, len(words[i]))], words[i][min(2, len(words[i])):]
		if flag != "-D" && flag != "-U" && flag != "-I" {
			options = append(options, words[i])
			continue
		}
		if value == "" && i+1 < len(words) {
			i++
			value = words[i]
		}
		name, body, hasBody := strings.Cut(strings.NewReplacer(`"`, "", "'", "").Replace(value), "=")
		switch {
		case flag == "-I":
			p.folders = append(p.folders, resolve(s.Dir, strings.Trim(value, `"'`)))
		case flag == "-U":
			lines = append(lines, "#undef "+name)
		case hasBody:
			lines = append(lines, "#define "+name+" "+body)
		default:
			lines = append(lines, "#define "+name+" 1")
		}
	}
	for _, folder := range p.folders {
		if s.Language == CUDA && p.isToolkit(folder) {
			options = append(options, "-I"+folder)
		}
	}
	for i, line := range lines {
		lines[i] = strings.Join(strings.Fields(line), " ")
	}
	if err = p.file("<defines>", predefined+strings.Join(lines, "\n")); err == nil {
		err = p.file(s.Path, s.Text)
	}
	if err == nil {
		err = p.flush()
	}
	return p.output, options, err
}

// definitions returns the lines that define macros, given as NAME=VALUE. A bare name
// is one that the device's compiler has, and stands for itself.
func definitions(macros string) string {
	var text strings.Builder
	for _, macro := range strings.Fields(macros) {
		name, value, hasValue := strings.Cut(macro, "=")
		if !hasValue {
			value = name
		}
		fmt.Fprintf(&text, "#define %s %s\n", name, value)
	}
	return text.String()
}

const limits = ` CHAR_BIT=8 UCHAR_MAX=255 SHRT_MAX=32767 USHRT_MAX=65535 INT_MAX=2147483647 INT_MIN=(-2147483647-1) UINT_MAX=0xffffffffU
	LONG_MAX=0x7fffffffffffffffL ULONG_MAX=0xffffffffffffffffUL `
