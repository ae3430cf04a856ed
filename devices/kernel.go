package devices

import (
	"math"
	"sync/atomic"
	"time"
	"unsafe"
)

// Dialect is a language in which a program can be had. In each, the entry point
// is called Entry and takes the arguments as 64-bit words, in order: a scalar
// as its Bits; an array as its memory, its Offset, then the first Rank entries
// of Shape, then those of Stride. In OpenCL and CUDA, Records follows if the parameter
// has Columns set.
type Dialect int

const (
	// C is C11 with OpenMP SIMD pragmas, compiled with wrapping integers and
	// without contraction:
	//
	//	void tandem_kernel(const int64_t *words, int64_t *fault)
	//
	// words holds Range.Lo, Range.Hi, Interior.Lo and Interior.Hi, three words
	// each, then the arguments, and last the address of Launch.Stop, as an int32
	// that is never null. The function may change the words. It runs the whole range.
	// If an argument has LongSums, fault[2] starts as Launch.PlainTerms. With
	// TANDEM_LIBMVEC defined, it may call glibc's vector maths library.
	C Dialect = iota
	// OpenCL is OpenCL C 1.2:
	//
	//	__kernel void tandem_kernel(__global long *fault,
	//		long lo0, long lo1, long lo2, long hi0, long hi1, long hi2, ...)
	//
	// An array's memory is a __global pointer, and any other word is a long.
	// Index d is lo<d> + get_global_id(Rank-1-d), so that the fastest index
	// walks adjacent memory. Work-items past hi do nothing, so a launch may be
	// rounded up. If Rank is 0, one work-item runs the whole range.
	OpenCL
	// CUDA is CUDA C++17 that needs no header, compiled with --fmad=false:
	//
	//	extern "C" __global__ void tandem_kernel(long long *fault,
	//		long long lo0, long long lo1, long long lo2,
	//		long long hi0, long long hi1, long long hi2, ...)
	//
	// The arguments are those of OpenCL. The last index is its lo +
	// blockIdx.x*blockDim.x + threadIdx.x, the one before it goes by y, and the
	// one before that by z. Threads past hi do nothing. If Rank is 0, one thread
	// runs the whole range. Shared memory is static.
	CUDA
)

// Entry is the name of a program's entry point in every dialect.
const Entry = "tandem_kernel"

// Program is a kernel as specialised for a family of calls. It is immutable.
type Program struct {
	Name   string
	Params []Param
	// Rank is the number of indices whose work-items may run at once. It is 0
	// if they must run one after another, in row-major order.
	Rank int
	// Group, unless it is zero, is the shape that a work-group must have in OpenCL
	// and CUDA, and Tile that of the items which one such group covers. Both go by
	// index, padded with ones. A launch has ⌈(hi-lo)/Tile⌉ groups along each index,
	// and may start anywhere.
	Group, Tile [3]int
	// LocalBytes is the local memory that the source declares for each work-group.
	LocalBytes int
	// PrivateBytes is what the arrays of one work-item take in OpenCL and CUDA.
	PrivateBytes int
	// ConstantBytes is the constant memory that the OpenCL source declares.
	ConstantBytes int
	// Atomics64 is set if the program needs atomic operations on 64 bits.
	Atomics64 bool
	// Float64 is set if the program computes in double precision.
	Float64 bool
	// MayFault is clear if the program never writes its fault record.
	MayFault bool
	// Source returns the program's text, or "" if it has none in the dialect.
	Source func(Dialect) string
	// Loop, if not nil, runs a launch in Go, on host memory.
	Loop func(*Launch) error
	// Variants, if not nil, returns programs that take the same launches and do the
	// same, perhaps faster, for a kernel whose Via is given. Variant names each.
	Variants func(via string) []*Program
	Variant  string
	// Contender is set for a variant that is about as likely to be the fastest as the usual program.
	Contender bool
	// Foreign is set for a kernel in a device's own language. Source then gives nothing.
	Foreign *Foreign
}

// Text is Source, and also serves a program whose Source is nil.
func (p *Program) Text(d Dialect) string {
	if p.Source == nil {
		return ""
	}
	return p.Source(d)
}

// Param describes a parameter of a program.
type Param struct {
	Name      string
	Rank      int // 0 for a scalar
	ElemBytes int
	Written   bool
	// Constant is set if the OpenCL source puts the array in the address space that
	// the macro CONSTANT names. That is __constant, unless a driver defines it first.
	Constant bool
	// Columns is set if the array may be in columns: see Arg.Records.
	Columns bool
	// Residuals is set if the OpenCL and CUDA sources keep the rounding errors of the array's float32
	// sums in another array of rank 1, which follows all the arguments. The driver gives that to each
	// launch, with a zero for each 4 bytes of the array's elements: a float in OpenCL, a double in CUDA.
	Residuals bool
}

// Kernel is a program built for one device. Goroutines may share it.
type Kernel interface {
	// Run executes the work-items of a non-empty range, and returns how long
	// they took on the device. A work-item's error is a *Fault. If none ran,
	// the error wraps ErrNotStarted.
	Run(*Launch) (time.Duration, error)
	// Via identifies the form in which the program runs. Timings are kept apart by it.
	Via() string
}

// The values of Kernel.Via in the bundled drivers. Another driver may have its own.
const (
	ViaC      = "c"      // compiled C, on the calling thread
	ViaGo     = "go"     // Program.Loop, on the calling thread
	ViaOpenCL = "opencl" // on all the device's compute units
	ViaCUDA   = "cuda"
)

// Launch is one run of a kernel.
type Launch struct {
	Range Box
	// Interior holds the work-items, in Range or not, that may take the
	// program's fast path, or the groups in a kernel of groups. It may be empty.
	Interior Box
	// Checked takes the place of an empty Interior in the dialect C. Its work-items may
	// fault, and the fast path then has their checks.
	Checked Box
	Args    []Arg
	Foreign *ForeignLaunch // for a Foreign program
	// CallItems counts the work-items of the whole call, or is 0 if that is not known.
	CallItems int
	// Stop, if not nil, is set when the results are no longer wanted. A kernel may then
	// end early, with a Fault whose cause is Stopped.
	Stop *atomic.Bool
}

// PlainTerms returns how many terms the launch may add in place to an element of a long float32
// sum. The launches of a call share up to about 512 by their sizes, which bounds the error.
func (l *Launch) PlainTerms() int {
	r := &l.Range
	items := (r.Hi[0] - r.Lo[0]) * (r.Hi[1] - r.Lo[1]) * (r.Hi[2] - r.Lo[2])
	return min(max(4, int(math.Round(512*float64(items)/float64(max(l.CallItems, items, 1))))), 32)
}

// Stopped reports whether Stop is set.
func (l *Launch) Stopped() bool { return l.Stop != nil && l.Stop.Load() }

// Arg is a scalar or an array.
type Arg struct {
	// Bits holds a scalar: an integer extended to 64 bits, a bool as 0 or 1,
	// a float32's bits in the low half, or a float64's bits. For an array on the CPU, it
	// is how many other launches update it meanwhile.
	Bits uint64
	// Memory holds the elements that the launch touches, perhaps no others.
	// It is zero if the launch touches none.
	Memory
	// Element (i, j, k) is element Offset + i*Stride[0] + j*Stride[1] +
	// k*Stride[2] of Memory. Offset is negative where Memory starts later
	// than the array does.
	Offset        int
	Shape, Stride [3]int
	// Records, if not 0, says that Memory holds so many elements in columns: the field at
	// byte o of an element, of s bytes, is at byte o*Records + s*(the element's number).
	Records int
	// LongSums is set if the array's float32 sums may have many terms, and no other argument overlaps
	// it. A Go loop then holds back all but Launch.PlainTerms for each element, and adds them as it ends.
	LongSums bool
}

// Elements returns an argument's host memory as a slice of T.
func Elements[T any](a *Arg) []T {
	var zero T
	first := unsafe.Pointer(unsafe.SliceData(a.Host))
	return unsafe.Slice((*T)(first), len(a.Host)/int(unsafe.Sizeof(zero)))
}
