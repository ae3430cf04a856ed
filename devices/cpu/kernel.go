package cpu

import (
	"cmp"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/loader"
)

// loopKernel runs a program's Go loop.
type loopKernel struct{ program *devices.Program }

func (loopKernel) Via() string { return devices.ViaGo }

func (k loopKernel) Run(l *devices.Launch) (time.Duration, error) {
	if err := checkArgs(k.program, l); err != nil {
		return 0, err
	}
	start := time.Now()
	err := k.program.Loop(l)
	return time.Since(start), err
}

// compiledKernel runs a program's C.
type compiledKernel struct {
	program *devices.Program
	entry   loader.Func
}

// frame is the memory of one call, pooled so that a launch allocates nothing.
type frame struct {
	words []int64
	fault [devices.FaultWords]int64
	args  [2]uintptr
	// sharing and log serve a launch that shares reduced arrays with others.
	sharing sharing
	log     []uint64
}

// sharing is the C type go_sharing, with which a launch logs its updates of the arrays
// that it shares, and applies them in batches under locks.
type sharing struct {
	launches, lockCount, logBytes int64
	locks, log                    uintptr
}

// locks guards the shards of all shared arrays, with a cache line for each. It is not
// a program's own, since its variants are separate libraries and may run at once.
var locks [256][16]uint32

// logWords keeps a launch's logs in a core's own cache. It is no power of two, so that
// their ends fall into different sets.
const logWords = 15000

// share tells the kernel if other launches update its arrays, whose Bits count those.
func (f *frame) share(params []devices.Param, l *devices.Launch) {
	others, words := uint64(0), logWords
	for i, p := range params {
		if p.Rank > 0 && l.Args[i].Bits != 0 {
			others, words = max(others, l.Args[i].Bits), words+len(params)*(p.ElemBytes/8+2) // an entry at least
		}
	}
	if others == 0 {
		return
	}
	if len(f.log) < words {
		f.log = make([]uint64, words)
	}
	f.sharing = sharing{int64(others + 1), int64(len(locks)), int64(8 * words), uintptr(unsafe.Pointer(&locks)), uintptr(unsafe.Pointer(&f.log[0]))}
	f.fault[1] = int64(uintptr(unsafe.Pointer(&f.sharing)))
}

var neverStop atomic.Bool

var frames = sync.Pool{New: func() any { return new(frame) }}

func (*compiledKernel) Via() string { return devices.ViaC }

func (k *compiledKernel) Run(l *devices.Launch) (time.Duration, error) {
	if err := checkArgs(k.program, l); err != nil {
		return 0, err
	}
	f := frames.Get().(*frame)
	defer frames.Put(f)
	f.words = append(appendWords(f.words[:0], k.program.Params, l), int64(uintptr(unsafe.Pointer(cmp.Or(l.Stop, &neverStop)))))
	clear(f.fault[:])
	f.share(k.program.Params, l)
	for i := range l.Args {
		if l.Args[i].LongSums {
			f.fault[2] = int64(l.PlainTerms())
		}
	}
	f.args = [2]uintptr{uintptr(unsafe.Pointer(&f.words[0])), uintptr(unsafe.Pointer(&f.fault))}

	start := time.Now()
	k.entry.Call(f.args[:]...)
	elapsed := time.Since(start)
	// The arrays went as plain numbers. The heap does not move, and l holds them.
	runtime.KeepAlive(l)
	return elapsed, devices.FaultIn(f.fault)
}

// appendWords lays out a launch as devices.C describes.
func appendWords(words []int64, params []devices.Param, l *devices.Launch) []int64 {
	interior := &l.Interior
	if interior.Empty() {
		interior = &l.Checked
	}
	for _, corner := range [...][3]int{l.Range.Lo, l.Range.Hi, interior.Lo, interior.Hi} {
		words = appendInts(words, corner[:])
	}
	for i := range params {
		arg, rank := &l.Args[i], params[i].Rank
		if rank == 0 {
			words = append(words, int64(arg.Bits))
			continue
		}
		words = append(words, int64(uintptr(unsafe.Pointer(unsafe.SliceData(arg.Host)))), int64(arg.Offset))
		words = appendInts(appendInts(words, arg.Shape[:rank]), arg.Stride[:rank])
	}
	return words
}

func appendInts(words []int64, values []int) []int64 {
	for _, v := range values {
		words = append(words, int64(v))
	}
	return words
}

// checkArgs catches what would otherwise be a stray access in foreign code.
func checkArgs(p *devices.Program, l *devices.Launch) error {
	if len(l.Args) != len(p.Params) {
		return fmt.Errorf("kernel %s takes %d arguments, but was given %d", p.Name, len(p.Params), len(l.Args))
	}
	for i := range l.Args {
		if l.Args[i].Buffer != nil {
			return fmt.Errorf("kernel %s: %s is a device's buffer, but the cpu works in the host's memory", p.Name, p.Params[i].Name)
		}
	}
	return nil
}
