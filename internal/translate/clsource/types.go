package clsource

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Type is the layout of a number, a vector or a struct. If it is not known, as for
// void, Size is 0.
type Type struct {
	Name        string
	Size, Align int
	// Fields lists the numbers in it, in order. Of a long array it has only the first.
	Fields []Field
}

// Field is a number within a Type.
type Field struct {
	Offset int
	Kind   reflect.Kind
}

// maxFields is more than a struct that is passed by value can have.
const maxFields = 4096

var kindBytes = map[reflect.Kind]int{
	reflect.Bool: 1, reflect.Int8: 1, reflect.Uint8: 1, reflect.Int16: 2, reflect.Uint16: 2, reflect.Int32: 4, reflect.Uint32: 4,
	reflect.Int: 8, reflect.Uint: 8, reflect.Int64: 8, reflect.Uint64: 8, reflect.Float32: 4, reflect.Float64: 8,
}

// Bytes returns the size of the number, or 0 if Kind is not a number's.
func (f Field) Bytes() int { return kindBytes[f.Kind] }

func numberType(kind reflect.Kind) Type {
	return Type{Size: kindBytes[kind], Align: kindBytes[kind], Fields: []Field{{0, kind}}}
}

func (t *Type) place(member Type, offset int) {
	for _, f := range member.Fields {
		t.Fields = append(t.Fields, Field{offset + f.Offset, f.Kind})
	}
	t.Size, t.Align = max(t.Size, offset+member.Size), max(t.Align, member.Align)
}

func (t Type) times(n int) (array Type) {
	for i := 0; i < n && len(array.Fields) < maxFields && t.Size > 0; i++ {
		array.place(t, i*t.Size)
	}
	array.Size = n * t.Size
	return array
}

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }

var numberKinds = map[string]reflect.Kind{
	"bool": reflect.Bool, "char": reflect.Int8, "uchar": reflect.Uint8, "short": reflect.Int16, "ushort": reflect.Uint16,
	"int": reflect.Int32, "uint": reflect.Uint32, "long": reflect.Int64, "ulong": reflect.Uint64,
	"longlong": reflect.Int64, "ulonglong": reflect.Uint64, "float": reflect.Float32, "double": reflect.Float64,
	"size_t": reflect.Uint64, "ptrdiff_t": reflect.Int64, "half": reflect.Uint16, "__half": reflect.Uint16,
	"int8_t": reflect.Int8, "int16_t": reflect.Int16, "int32_t": reflect.Int32, "int64_t": reflect.Int64,
	"uint8_t": reflect.Uint8, "uint16_t": reflect.Uint16, "uint32_t": reflect.Uint32, "uint64_t": reflect.Uint64,
	"atomic_int": reflect.Int32, "atomic_uint": reflect.Uint32,
}

// declared is what a declaration says of a name.
type declared struct {
	Type         // if it is a pointer, of what it points to
	name     int // the index of the name among the declaration's tokens, or -1
	space    Space
	readOnly bool
	pointers int
}

// scope holds the names that a source has declared so far.
type scope struct {
	types     map[string]declared // by typedef name, or by "struct" and the tag
	constants map[string]int64
	language  Language
}

func newScope(language Language) *scope {
	s := &scope{map[string]declared{}, map[string]int64{}, language}
	for word, kind := range numberKinds {
		t := numberType(kind)
		s.types[word] = declared{Type: t}
		for _, n := range []int{1, 2, 3, 4, 8, 16} {
			v := t.times(n)
			switch {
			case language == OpenCL && n == 3:
				v.Size, v.Align = 4*t.Size, 4*t.Size
			case language == OpenCL:
				v.Align = v.Size
			case n != 3:
				v.Align = min(v.Size, 16)
			}
			s.types[fmt.Sprint(word, n)] = declared{Type: v}
		}
	}
	return s
}

func (s *scope) evaluate(ts tokens) (int, bool) {
	v, err := evaluate(ts, func(name string) (int64, bool) { v, ok := s.constants[name]; return v, ok })
	return int(v), err == nil
}

var (
	spaces = map[string]Space{"__global": Global, "global": Global, "__constant": Constant, "constant": Constant, "__local": Local, "local": Local}
	// qualifiers change nothing of a layout.
	qualifiers = []string{
		"volatile", "restrict", "__restrict", "__restrict__", "__private", "private", "register", "typedef", "static", "extern", "constexpr", "typename", "mutable",
		"__read_only", "read_only", "__write_only", "write_only", "__read_write", "read_write", "__device__", "__constant__", "__shared__", "__managed__", "__grid_constant__",
	}
	// attributes are followed by parentheses, and yet name no function.
	attributes = []string{"__attribute__", "__attribute", "__launch_bounds__", "__maxnreg__", "__cluster_dims__", "__align__", "alignas", "__declspec", "_Pragma"}
)

// qualify takes token i if it is a qualifier or an attribute, and returns the index after it.
func (s *scope) qualify(d *declared, ts tokens, i int) int {
	switch {
	case i >= len(ts):
		return i
	case ts.is(i, attributes...):
		return ts.next(i + 1)
	case ts.is(i, "const", "__const"):
		d.readOnly = d.readOnly || d.pointers == 0
	case s.language == OpenCL && spaces[ts[i].text] != Private:
		d.space = spaces[ts[i].text]
	case !ts.is(i, qualifiers...):
		return i
	}
	return i + 1
}

var integerWords = []string{"signed", "unsigned", "char", "short", "int", "long"}

// specifiers reads the type with which a declaration begins.
func (s *scope) specifiers(ts tokens) (d declared, end int) {
	var words tokens
	var base declared
	for end < len(ts) {
		start := end
		if end = s.qualify(&d, ts, end); end > start {
			continue
		}
		switch t := ts[end]; {
		case ts.is(end, integerWords...):
			words = append(words, t)
			base, end = declared{Type: integerType(words)}, end+1
		case t.text == "::" && end+1 < len(ts):
			base, end = s.types[ts[end+1].text], end+2
		case words != nil || t.kind != name:
			return d.over(base, words), end
		case ts.is(end, "struct", "union", "enum", "class"):
			base.Type, end = s.tagged(ts, end)
			words = ts[start : start+1+int(truth(start+1 < len(ts) && ts[start+1].kind == name))]
		default:
			base, words, end = s.types[t.text], ts[end:end+1:end+1], end+1
		}
	}
	return d.over(base, words), end
}

// over applies qualifiers to a type.
func (d declared) over(base declared, words tokens) declared {
	base.Name, base.space = words.String(), max(d.space, base.space)
	base.readOnly = base.readOnly || d.readOnly && base.pointers == 0
	return base
}

func integerType(words tokens) Type {
	word := "int"
	for _, size := range []string{"char", "short", "long"} {
		if words.has(size) {
			word = size
		}
	}
	if words.has("unsigned") {
		word = "u" + word
	}
	return numberType(numberKinds[word])
}

// tagged reads a struct, a union or an enum.
func (s *scope) tagged(ts tokens, i int) (t Type, end int) {
	skipAttributes := func(from int) int {
		for ts.is(from, attributes...) {
			from = ts.next(from + 1)
		}
		return from
	}
	tag, open := "", skipAttributes(i+1)
	if open < len(ts) && ts[open].kind == name {
		tag, open = ts[open].text, open+1
	}
	if !ts.is(open, "{") {
		return s.types["struct "+tag].Type, open
	}
	if end = skipAttributes(ts.next(open)); ts.is(i, "enum") {
		t = s.enum(ts.inside(open))
	} else {
		t = s.members(ts.inside(open), ts.is(i, "union"), slices.Concat(ts[i:open], ts[ts.next(open):end]))
	}
	if s.types["struct "+tag] = (declared{Type: t}); s.language == CUDA {
		s.types[tag] = declared{Type: t}
	}
	return t, end
}

func (s *scope) enum(body tokens) Type {
	value, known := 0, true
	for _, item := range body.split(",") {
		if item.is(1, "=") {
			value, known = s.evaluate(item[2:])
		}
		if known && len(item) > 0 {
			s.constants[item[0].text] = int64(value)
		}
		value++
	}
	return numberType(reflect.Int32)
}

// alignment returns what the attributes among some tokens ask for.
func (s *scope) alignment(ts tokens) (align int, known bool) {
	for i := range ts {
		if ts.is(i, "aligned", "__aligned__", "__align__", "alignas") {
			return s.evaluate(ts.inside(i + 1))
		}
	}
	return 1, true
}

func (s *scope) members(body tokens, union bool, attributes tokens) (t Type) {
	if body.has(":", "virtual", "static") || s.language == CUDA && body.has("{") {
		return Type{} // bit fields, or more C++ than is followed here
	}
	for _, member := range body.split(";") {
		for _, d := range s.declarations(member) {
			if d.pointers > 0 {
				d.Type = numberType(reflect.Uint64)
			}
			align, known := s.alignment(member[len(member)-len(member.afterBraces()):])
			if d.Size == 0 || !known {
				return Type{}
			}
			if attributes.has("packed", "__packed__") || member.has("packed", "__packed__") {
				d.Align = 1
			}
			if d.Align = max(d.Align, align); !union {
				t.place(d.Type, roundUp(t.Size, d.Align))
				continue
			}
			if t.Size > 0 {
				d.Fields = nil // a value goes to the first member
			}
			t.place(d.Type, 0)
		}
	}
	align, known := s.alignment(attributes)
	if t.Size == 0 || !known {
		return Type{}
	}
	t.Align = max(t.Align, align)
	t.Size = roundUp(t.Size, t.Align)
	return t
}

// afterBraces returns what follows the last closing brace.
func (ts tokens) afterBraces() tokens {
	for i, t := range slices.Backward(ts) {
		if t.text == "}" {
			return ts[i+1:]
		}
	}
	return ts
}

// declarations reads a type and then names, each with its stars and its lengths.
func (s *scope) declarations(ts tokens) (list []declared) {
	if len(ts) == 0 {
		return nil
	}
	base, at := s.specifiers(ts)
	for _, part := range ts[at:].split(",") {
		d := s.declarator(base, part)
		if d.name >= 0 {
			d.name += at
		}
		list, at = append(list, d), at+len(part)+1
	}
	return list
}

func (s *scope) declarator(d declared, ts tokens) declared {
	d.name = -1
	for i := 0; i < len(ts) && !ts.is(i, "="); {
		start := i
		if i = s.qualify(&d, ts, i); i > start {
			continue
		}
		switch i = ts.next(i); {
		case ts.is(start, "*"):
			d.pointers++
		case ts.is(start, "("): // as in (*rows)[4]
			inner := s.declarator(d, ts.inside(start))
			if d = s.declarator(d, ts[i:]); inner.name >= 0 {
				d.name = start + 1 + inner.name
			}
			d.pointers = inner.pointers
			return d
		case ts.is(start, "["):
			n, known := s.evaluate(ts.inside(start))
			if !known || n < 0 || n > 1<<40/max(1, d.Size) || d.pointers > 0 {
				n, d.pointers = 0, 0
			}
			name := d.Name
			d.Type = d.times(n)
			d.Name = name + ts[start:i].String()
		case ts[start].kind == name && d.name < 0:
			d.name = start
		default:
			d.Type = Type{Name: d.Name} // a template, a reference or a derived class
		}
	}
	return d
}

// declare takes note of the types and the constants in a declaration outside functions.
func (s *scope) declare(ts tokens) {
	if ts.is(0, "using") && ts.is(2, "=") && len(ts) > 3 {
		s.types[ts[1].text] = s.declarations(ts[3:])[0]
		return
	}
	for _, d := range s.declarations(ts) {
		switch {
		case d.name < 0:
		case ts.has("typedef"):
			s.types[ts[d.name].text] = d
		case ts.has("const", "constexpr") && ts.is(d.name+1, "="):
			if v, known := s.evaluate(ts[d.name+2:]); known {
				s.constants[ts[d.name].text] = int64(v)
			}
		}
	}
}

// castAlignment returns the greatest alignment of the types to which some code casts
// pointers to global memory.
func (s *scope) castAlignment(code tokens) (align int) {
	for i := range code {
		if !code.is(i, "(", "<") {
			continue
		}
		end := i + 1
		for end < len(code) && (code[end].kind == name || code.is(end, "*")) {
			end++
		}
		if cast := code[i+1 : end]; code.is(end, ")", ">") && len(cast) > 0 {
			d := s.declarations(cast)[0]
			if d.pointers > 0 && d.name < 0 && (d.space == Global || d.space == Constant || s.language == CUDA) {
				align = max(align, d.Align)
			}
		}
	}
	return align
}

func isOpaque(t Type) bool {
	return strings.HasPrefix(t.Name, "image") && strings.HasSuffix(t.Name, "_t") ||
		slices.Contains([]string{"sampler_t", "queue_t", "pipe", "cudaTextureObject_t", "cudaSurfaceObject_t"}, t.Name)
}
