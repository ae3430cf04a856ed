package front

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/types"
	"strings"
	"sync"

	"github.com/tandemrt/tandem/internal/kernelsource"
	"github.com/tandemrt/tandem/internal/translate/ir"
	_ "github.com/tandemrt/tandem/kernel" // sets kernelsource.Random
)

const (
	arrayPath  = "github.com/tandemrt/tandem/array"
	kernelPath = "github.com/tandemrt/tandem/kernel"
	atomicPath = "sync/atomic"
)

const arrayDeclarations = `package array

type Grid[T any] struct{ elems []T }

func (Grid[T]) Rows() int
func (Grid[T]) Cols() int
func (Grid[T]) At(i, j int) T
func (Grid[T]) Set(i, j int, v T)
func (Grid[T]) Ref(i, j int) *T
func (Grid[T]) Row(i int) []T

type Cube[T any] struct{ elems []T }

func (Cube[T]) Planes() int
func (Cube[T]) Rows() int
func (Cube[T]) Cols() int
func (Cube[T]) At(i, j, k int) T
func (Cube[T]) Set(i, j, k int, v T)
func (Cube[T]) Ref(i, j, k int) *T
`

// kernelDeclarations is the part of package kernel that is not simply inlined.
const kernelDeclarations = `package kernel

type Group struct{ index, size [3]int }
type Item struct{ Local, Global [3]int }

func (Group) Index(d int) int
func (Group) Size(d int) int
func (Group) First(d int) int
func (Group) Items() func(yield func(Item) bool)

type Word interface {
	~int | ~int32 | ~int64 | ~uint | ~uint32 | ~uint64 | ~float32 | ~float64
}

func AtomicAdd[T Word](p *T, v T) T { return v }
func AtomicMin[T Word](p *T, v T) T { return v }
func AtomicMax[T Word](p *T, v T) T { return v }
`

const cmpDeclarations = `package cmp

type Ordered interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr | ~float32 | ~float64 | ~string
}
`

func atomicDeclarations() string {
	text := "package atomic\n"
	for _, t := range []string{"Int32", "Int64", "Uint32", "Uint64"} {
		text += strings.NewReplacer("$N", t, "$T", strings.ToLower(t)).Replace(`
func Add$N(*$T, $T) $T
func And$N(*$T, $T) $T
func Or$N(*$T, $T) $T
func Swap$N(*$T, $T) $T
func CompareAndSwap$N(*$T, $T, $T) bool
func Load$N(*$T) $T
func Store$N(*$T, $T)
`)
	}
	return text
}

// bitsHelpers defines the functions of math/bits for which devices have no built-in.
const bitsHelpers = `package bits

const UintSize = 64

func Add32(x, y, carry uint32) (uint32, uint32) { s := uint64(x) + uint64(y) + uint64(carry); return uint32(s), uint32(s >> 32) }
func Sub32(x, y, borrow uint32) (uint32, uint32) { d := uint64(x) - uint64(y) - uint64(borrow); return uint32(d), uint32(d >> 63) }
func Mul32(x, y uint32) (uint32, uint32) { p := uint64(x) * uint64(y); return uint32(p >> 32), uint32(p) }

func Add64(x, y, carry uint64) (uint64, uint64) { return x + y + carry, (x>>1 + y>>1 + (x&1+y&1+carry)>>1) >> 63 }
func Sub64(x, y, borrow uint64) (uint64, uint64) { d, c := Add64(x, ^y, 1-borrow); return d, 1 - c }
func Mul64(x, y uint64) (uint64, uint64) {
	a, b, c, d := x>>32, x<<32>>32, y>>32, y<<32>>32
	middle := b*d>>32 + a*d<<32>>32 + b*c<<32>>32
	return a*c + a*d>>32 + b*c>>32 + middle>>32, x * y
}

func Add(x, y, carry uint) (uint, uint) { a, b := Add64(uint64(x), uint64(y), uint64(carry)); return uint(a), uint(b) }
func Sub(x, y, borrow uint) (uint, uint) { a, b := Sub64(uint64(x), uint64(y), uint64(borrow)); return uint(a), uint(b) }
func Mul(x, y uint) (uint, uint) { a, b := Mul64(uint64(x), uint64(y)); return uint(a), uint(b) }

// trade swaps each run of n bits with its neighbour.
func trade(x, n uint64) uint64 { even := ^uint64(0) / (1<<n + 1); return x>>n&even | x&even<<n }

func ReverseBytes64(x uint64) uint64 { return trade(trade(trade(x, 8), 16), 32) }
func ReverseBytes32(x uint32) uint32 { return uint32(ReverseBytes64(uint64(x)) >> 32) }
func ReverseBytes16(x uint16) uint16 { return x>>8 | x<<8 }
func ReverseBytes(x uint) uint       { return uint(ReverseBytes64(uint64(x))) }

func Reverse64(x uint64) uint64 { return ReverseBytes64(trade(trade(trade(x, 1), 2), 4)) }
func Reverse32(x uint32) uint32 { return uint32(Reverse64(uint64(x)) >> 32) }
func Reverse16(x uint16) uint16 { return uint16(Reverse64(uint64(x)) >> 48) }
func Reverse8(x uint8) uint8    { return uint8(Reverse64(uint64(x)) >> 56) }
func Reverse(x uint) uint       { return uint(Reverse64(uint64(x))) }
`

// The irrational constants have as many digits as Go's, since constant
// expressions are exact and must round as they do there.
const mathDeclarations = `package math

const (
	E       = 2.71828182845904523536028747135266249775724709369995957496696763
	Pi      = 3.14159265358979323846264338327950288419716939937510582097494459
	Phi     = 1.61803398874989484820458683436563811772030917980576286213544862
	Sqrt2   = 1.41421356237309504880168872420969807856967187537694807317667974
	SqrtE   = 1.64872127070012814684865078781416357165377610071014801157507931
	SqrtPi  = 1.77245385090551602729816748334114518279754945612238712821380779
	SqrtPhi = 1.27201964951406896425242246173749149171560804184009624861664038
	Ln2     = 0.693147180559945309417232121458176568075500134360255254120680009
	Ln10    = 2.30258509299404568401799145468436420760110148862877297603332790
	Log2E   = 1 / Ln2
	Log10E  = 1 / Ln10

	MaxFloat32, SmallestNonzeroFloat32 = 0x1.fffffep127, 0x1p-149
	MaxFloat64, SmallestNonzeroFloat64 = 0x1.fffffffffffffp1023, 0x1p-1074

	MinInt8, MaxInt8, MaxUint8    = -1 << 7, 1<<7 - 1, 1<<8 - 1
	MinInt16, MaxInt16, MaxUint16 = -1 << 15, 1<<15 - 1, 1<<16 - 1
	MinInt32, MaxInt32, MaxUint32 = -1 << 31, 1<<31 - 1, 1<<32 - 1
	MinInt64, MaxInt64, MaxUint64 = -1 << 63, 1<<63 - 1, 1<<64 - 1
	MinInt, MaxInt, MaxUint       = MinInt64, MaxInt64, MaxUint64
)

func Sincos(x float64) (float64, float64) { return Sin(x), Cos(x) }
func Dim(x, y float64) float64 { if x-y <= 0 { return 0 }; return x - y }
func Modf(x float64) (float64, float64) { return Trunc(x), Copysign(x-Trunc(x), x) }
`

// sizes makes int 64 bits wide, whatever the host.
var sizes = &types.StdSizes{WordSize: 8, MaxAlign: 8}

// importable holds what kernels can see of the packages that they may use. Each is
// checked when it is first needed.
var importable = map[string]func() *Package{}

func init() {
	for path, texts := range map[string][]string{
		arrayPath:   {arrayDeclarations},
		kernelPath:  {kernelDeclarations, kernelsource.Random},
		atomicPath:  {atomicDeclarations()},
		"cmp":       {cmpDeclarations},
		"math":      {mathDeclarations},
		"math/bits": {bitsHelpers},
	} {
		importable[path] = sync.OnceValue(func() *Package { return declare(path, texts) })
	}
}

// declare type-checks some files, with the package's part of ir.Library.
func declare(path string, texts []string) *Package {
	for _, f := range ir.Library {
		if f.Package == path {
			texts[0] += fmt.Sprintf("func %s(%s) %s\n", f.Name, strings.ReplaceAll(strings.Trim(fmt.Sprint(f.Params), "[]"), " ", ", "), f.Result)
		}
	}
	p := newPackage()
	var files []*ast.File
	for _, text := range texts {
		file, err := parser.ParseFile(p.fset, path, text, parser.SkipObjectResolution)
		if err != nil {
			panic(err)
		}
		p.index(file)
		files = append(files, file)
	}
	p.typeCheck(path, files)
	for _, err := range p.errs {
		if !err.Soft { // as a missing body is
			panic(err)
		}
	}
	return p
}

type importer struct{}

// Import fails for any other package, which matters only if a kernel uses it.
func (importer) Import(path string) (*types.Package, error) {
	if get := importable[path]; get != nil {
		return get().types, nil
	}
	return nil, errors.ErrUnsupported
}
