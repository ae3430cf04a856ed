package mpi

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
	"unsafe"

	"github.com/tandemrt/tandem/internal/loader"
)

var (
	table loader.Table

	mpiGetLibraryVersion = table.Declare(2, "MPI_Get_library_version")
	mpiInitThread        = table.Declare(4, "MPI_Init_thread")
	mpiFinalize          = table.Declare(0, "MPI_Finalize")
	mpiAbort             = table.Declare(2, "MPI_Abort")
	mpiErrorString       = table.Declare(3, "MPI_Error_string")
	mpiCommRank          = table.Declare(2, "MPI_Comm_rank")
	mpiCommSize          = table.Declare(2, "MPI_Comm_size")
	mpiCommSetErrhandler = table.Declare(2, "MPI_Comm_set_errhandler")
	mpiIsend             = table.Declare(7, "MPI_Isend")
	mpiIrecv             = table.Declare(7, "MPI_Irecv")
	mpiTestsome          = table.Declare(5, "MPI_Testsome")
	mpiIprobe            = table.Declare(5, "MPI_Iprobe")
	mpiGetCount          = table.Declare(3, "MPI_Get_count")
)

const (
	threadSerialized = 2
	// maxTextBytes is room for a version or an error of either family.
	maxTextBytes = 8192
	anyTag       = -1
)

// family is a binary interface, which several libraries share.
type family struct {
	name        string
	handleBytes int
	anySource   int
	// sourceAt is where in a status the source is, which the tag follows.
	sourceAt int
	// noStatuses is MPI_STATUSES_IGNORE.
	noStatuses uintptr
	// The handles are constants in MPICH, and in Open MPI the addresses of symbols.
	world, byteType, errorsReturn handle
	files                         []string
	remedy                        string
}

type handle struct {
	value  uintptr
	symbol string
}

var (
	mpich = &family{
		name: "MPICH", handleBytes: 4, anySource: -2, sourceAt: 2, noStatuses: 1,
		world: handle{value: 0x44000000}, byteType: handle{value: 0x4c00010d}, errorsReturn: handle{value: 0x54000001},
		files:  []string{"libmpi.so.12", "libmpich.so.12", "libmpi_cray.so.12", "libmpi.12.dylib", "/opt/homebrew/lib/libmpi.12.dylib"},
		remedy: "apt install mpich",
	}
	openMPI = &family{
		name: "Open MPI", handleBytes: 8, anySource: -1, sourceAt: 0, noStatuses: 0,
		world: handle{symbol: "ompi_mpi_comm_world"}, byteType: handle{symbol: "ompi_mpi_byte"}, errorsReturn: handle{symbol: "ompi_mpi_errors_return"},
		files:  []string{"libmpi.so.40", "libmpi.40.dylib", "/opt/homebrew/lib/libmpi.40.dylib"},
		remedy: "apt install openmpi-bin",
	}
)

// library is a loaded MPI. One goroutine at a time may call it.
type library struct {
	*family
	file, version   string
	world, byteType uintptr
	errorsReturn    uintptr
}

// bind makes l the library that the table calls.
func bind(l *loader.Library) (*library, error) {
	if err := table.Bind(l); err != nil {
		return nil, err
	}
	lib := &library{file: l.Name(), family: mpich}
	text := make([]byte, maxTextBytes)
	mpiGetLibraryVersion.Call(uintptr(unsafe.Pointer(&text[0])), uintptr(unsafe.Pointer(new(int32))))
	version := cText(text)
	lib.version = strings.Join(strings.Fields(version[:strings.IndexAny(version+"\n", ",\n")]), " ")
	if _, err := l.Func(openMPI.world.symbol); err == nil {
		lib.family = openMPI
	} else if !strings.Contains(version, "MPICH") && !strings.Contains(version, "MVAPICH") && !strings.Contains(version, "Intel") {
		return nil, fmt.Errorf("%s is %q, which has neither MPICH's interface nor Open MPI's", l.Name(), lib.version)
	}
	for to, h := range map[*uintptr]handle{&lib.world: lib.family.world, &lib.byteType: lib.family.byteType, &lib.errorsReturn: lib.family.errorsReturn} {
		if *to = h.value; h.symbol != "" {
			address, err := l.Func(h.symbol)
			if err != nil {
				return nil, err
			}
			*to = uintptr(address)
		}
	}
	return lib, nil
}

func cText(text []byte) string {
	text, _, _ = bytes.Cut(text, []byte{0})
	return string(text)
}

func check(function *loader.Symbol, status int32) error {
	if status == 0 {
		return nil
	}
	text := make([]byte, maxTextBytes)
	mpiErrorString.Call(uintptr(status), uintptr(unsafe.Pointer(&text[0])), uintptr(unsafe.Pointer(new(int32))))
	return fmt.Errorf("%s: %s", function.Names[0], cText(text))
}

// start must be called on the thread that will call stop.
func (l *library) start() (rank, size int, err error) {
	var out [3]int32
	loader.Guard(func() {
		err = check(mpiInitThread, mpiInitThread.Call(0, 0, threadSerialized, uintptr(unsafe.Pointer(&out[0]))))
	})
	if err != nil {
		return 0, 0, err
	}
	if out[0] < threadSerialized {
		return 0, 0, fmt.Errorf("%s was built without MPI_THREAD_SERIALIZED", l.file)
	}
	// Until the last of these, the library ends the job if a call fails.
	mpiCommRank.Call(l.world, uintptr(unsafe.Pointer(&out[1])))
	mpiCommSize.Call(l.world, uintptr(unsafe.Pointer(&out[2])))
	mpiCommSetErrhandler.Call(l.world, l.errorsReturn)
	return int(out[1]), int(out[2]), nil
}

func (l *library) stop() (err error) {
	loader.Guard(func() { err = check(mpiFinalize, mpiFinalize.Call()) })
	return err
}

// requests holds the handles of unfinished operations side by side, as MPI wants them.
// It lives on the heap, where nothing moves.
type requests struct {
	*library
	handles []byte
	indices []int32
	// The library writes these.
	count  int32
	status status
}

// status is room for either family's MPI_Status.
type status struct {
	_     [0]uint64
	words [6]int32
}

// envelope describes a message that waits to be received.
type envelope struct{ from, tag, bytes int }

// probe finds the next message. Those of one sender come in order.
func (r *requests) probe() (e envelope, found bool, err error) {
	count, status := uintptr(unsafe.Pointer(&r.count)), uintptr(unsafe.Pointer(&r.status))
	tag := anyTag
	if err := check(mpiIprobe, mpiIprobe.Call(uintptr(r.anySource), uintptr(tag), r.world, count, status)); err != nil || r.count == 0 {
		return envelope{}, false, err
	}
	err = check(mpiGetCount, mpiGetCount.Call(status, r.byteType, count))
	return envelope{int(r.status.words[r.sourceAt]), int(r.status.words[r.sourceAt+1]), int(r.count)}, err == nil, err
}

func (r *requests) len() int { return len(r.handles) / r.handleBytes }

func (r *requests) at(i int) unsafe.Pointer { return unsafe.Pointer(&r.handles[i*r.handleBytes]) }

// post appends a send or a receive. buffer must stay pinned until that has ended.
func (r *requests) post(function *loader.Symbol, buffer []byte, peer, tag int) error {
	n := r.len()
	r.handles = binary.NativeEndian.AppendUint64(r.handles, 0)[:(n+1)*r.handleBytes]
	err := check(function, function.Call(uintptr(unsafe.Pointer(unsafe.SliceData(buffer))), uintptr(len(buffer)), r.byteType, uintptr(peer), uintptr(tag), r.world, uintptr(r.at(n))))
	if err != nil {
		r.handles = r.handles[:n*r.handleBytes]
	}
	return err
}

// test returns the indices of those that have ended.
func (r *requests) test() ([]int32, error) {
	n := r.len()
	if n == 0 {
		return nil, nil
	}
	if len(r.indices) < n {
		r.indices = make([]int32, 2*n)
	}
	status := mpiTestsome.Call(uintptr(n), uintptr(r.at(0)), uintptr(unsafe.Pointer(&r.count)), uintptr(unsafe.Pointer(&r.indices[0])), r.noStatuses)
	if status != 0 {
		return nil, check(mpiTestsome, status)
	}
	return r.indices[:max(0, r.count)], nil
}

// remove puts the last in the place of the i-th.
func (r *requests) remove(i int) {
	last := len(r.handles) - r.handleBytes
	copy(r.handles[i*r.handleBytes:], r.handles[last:])
	r.handles = r.handles[:last]
}
