package cuda_test

import (
	"errors"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/cuda"
	"github.com/tandemrt/tandem/devices/internal/staging"
	"github.com/tandemrt/tandem/internal/loader"
	"github.com/tandemrt/tandem/internal/testenv"
)

func TestFailuresGiveCauseAndRemedy(t *testing.T) {
	for setting, c := range map[string]struct {
		kind          error
		cause, remedy string
	}{
		"TANDEM_CUDA=none":           {cuda.ErrNoDriver, "not loaded", "TANDEM_CUDA is none"},
		"CUDA_VISIBLE_DEVICES=":      {cuda.ErrNoCard, "no card", `CUDA_VISIBLE_DEVICES is ""`},
		"STANDIN_CARDS=0":            {cuda.ErrNoCard, "no card", "nvidia-smi"},
		"STANDIN_VERSION=10020":      {nil, "it has CUDA 10.2, and 11.4 is needed", "update NVIDIA's driver"},
		"STANDIN_INIT=803":           {nil, "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH", "restart the machine"},
		"STANDIN_INIT=802":           {nil, "CUDA error 802", "nvidia-fabricmanager"},
		"STANDIN_INIT=721":           {devices.ErrLost, "CUDA error 721", "a kernel has crashed"},
		"STANDIN_INIT=911":           {devices.ErrLost, "CUDA error 911", "does not work"},
		"STANDIN_TAKEN=0xFFFF000":    {devices.ErrOutOfMemory, "4096 of its 268435456 bytes are free", "end other programs"},
		"STANDIN_VERSION=12020":      {devices.ErrUnsupported, "the driver, of CUDA 12.2, is too old for NVRTC 13", "install NVRTC 12"},
		"STANDIN_CAPABILITY=61":      {devices.ErrUnsupported, "compute capability 6.1", "install an older one"},
		"STANDIN_CAPABILITY=90":      {devices.ErrUnsupported, "CUDA_ERROR_NO_BINARY_FOR_GPU", "cuModuleLoadDataEx"}, // it gets machine code
		"TANDEM_NVRTC=absent-lib.so": {devices.ErrUnsupported, "absent-lib.so", "install NVRTC"},
	} {
		t.Run(setting, func(t *testing.T) {
			t.Parallel()
			if !testenv.StandIn(t, setting) {
				return
			}
			d, err := cuda.Open("cuda:0", cuda.Config{})
			if err == nil {
				err = inCUDA(ownKernels, "fuse").Compile(d)
				wantError(t, d.Compiles(), c.kind, c.cause)
				must(t, errors.Join(inPTX(ownPTX, "store").Compile(d), d.Close()))
			}
			wantError(t, err, c.kind, c.cause, c.remedy)
		})
	}
}

func TestTheToolkitSuitsTheDriverAndTheCard(t *testing.T) {
	for setting, want := range map[string][]int{
		"STANDIN_CAPABILITY=75": {13, 12, 11}, "STANDIN_CAPABILITY=70": {12, 11, 13}, "STANDIN_CAPABILITY=37": {11, 13, 12},
		"STANDIN_VERSION=12020": {12, 11, 13}, "TANDEM_CUDA=none": {13, 12, 11},
	} {
		t.Run(setting, func(t *testing.T) {
			if testenv.StandIn(t, setting) && !slices.Equal(cuda.ToolkitMajors(), want) {
				t.Errorf("got %v, want %v", cuda.ToolkitMajors(), want)
			}
		})
	}
}

func TestVisibleDevices(t *testing.T) {
	if !testenv.StandIn(t, "STANDIN_CARDS=4", "CUDA_VISIBLE_DEVICES=3,1", "STANDIN_TAKEN=0x1000000") {
		return
	}
	cards, err := cuda.List()
	must(t, err)
	want := devices.Card{UUID: "a3a3a3a3-a3a3-a3a3-a3a3-a3a3a3a3a3a3", PCI: "0000:3e:00"}
	if len(cards) != 2 || cards[0].ID != "cuda:0" || cards[0].Card != want || cards[1].Name != "Stand-in 1" {
		t.Errorf("got %+v", cards)
	}
	if free := open(t, "cuda:0", cuda.Config{}).Info().MemoryBytes; cards[0].MemoryBytes != 256<<20 || free != 240<<20 {
		t.Errorf("the card has %d bytes, of which %d are free", cards[0].MemoryBytes, free)
	}
	_, err = cuda.Open("cuda:2", cuda.Config{})
	wantError(t, err, nil, `unknown device "cuda:2"`)
}

// standIn calls a function of the stand-in library.
func standIn(t *testing.T, name string, args ...uintptr) int {
	t.Helper()
	library, err := loader.Open(os.Getenv("TANDEM_CUDA"))
	must(t, err)
	f, err := library.Func(name)
	must(t, err)
	return int(f.Call(args...))
}

// exercise makes every kind of call, and stops at the first error.
func exercise(d *cuda.Device) error {
	x := make([]int32, 101)
	if err := launch(d, inPTX(ownPTX, "store"), 1, 1, 16, vector(x), scalar[int32](9)); err != nil {
		return err
	}
	if x[100] != 9 {
		return errors.New("the result is wrong")
	}
	return d.Native([]devices.Array{*vector(x[:3]).Array}, func(s *cuda.Session, _ []cuda.Mem) error {
		_, err := s.Scratch(10)
		return err
	})
}

func TestEachCallFailsInTurn(t *testing.T) {
	t.Parallel()
	if !testenv.StandIn(t) {
		return
	}
	_, err := cuda.List()
	must(t, err)
	const never = ^uintptr(0)
	for n := uintptr(0); ; n++ {
		standIn(t, "standinFail", n)
		d, err := cuda.Open("cuda:0", cuda.Config{})
		if err == nil {
			d.Stage(staging.Sizes{FromBytes: 100, SlotBytes: 200, Lanes: 1})
			err = exercise(d)
		}
		failed := standIn(t, "standinFail", never) < 0
		if d != nil {
			must(t, errors.Join(exercise(d), d.Close()))
		}
		// A poll that fails gives way to a wait, and memory that cannot be pinned to a direct copy.
		if err != nil && (!failed || !strings.Contains(err.Error(), "CUDA_ERROR_UNKNOWN")) {
			t.Errorf("call %d: %v", n, err)
		}
		if errors.Is(err, devices.ErrLost) || err != nil && strings.Contains(err.Error(), "cuLaunchKernel") && !errors.Is(err, devices.ErrNotStarted) {
			t.Errorf("call %d is wrongly classed: %v", n, err)
		}
		if left := standIn(t, "standinObjects"); left > 0 {
			t.Fatalf("call %d failed with %v, which left %d objects", n, err, left)
		}
		if !failed {
			if n < 50 {
				t.Errorf("there were only %d calls", n)
			}
			return
		}
	}
}

func TestLaunchesLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	if !testenv.StandIn(t) {
		return
	}
	d := open(t, "cuda:0", cuda.Config{})
	var counts []int
	for range 2 {
		for range 500 {
			must(t, exercise(d))
		}
		counts = append(counts, standIn(t, "standinObjects"))
	}
	if counts[0] != counts[1] {
		t.Errorf("the driver's objects went from %d to %d", counts[0], counts[1])
	}
	must(t, d.Close())
	_, allocErr := d.Alloc(1)
	for _, err := range []error{exercise(d), allocErr, d.Native(nil, nil)} {
		wantError(t, err, nil, "closed")
	}
}

// TestCrash has a process of its own, which cannot use the card afterwards.
func TestCrash(t *testing.T) {
	if !testenv.Subprocess(t, append(testenv.CUDAEnv(t), "STANDIN_LOG="+os.DevNull)...) {
		return
	}
	d := open(t, "cuda:0", cuda.Config{})
	err := launch(d, inCUDA(ownKernels, "fuse"), 1, 1, 0, arg{Array: new(devices.Array)})
	if errors.Is(err, devices.ErrNotStarted) {
		t.Errorf("the kernel did start: %v", err)
	}
	wantError(t, err, devices.ErrLost, "fuse", "cuda:0", "CUDA_ERROR_ILLEGAL_ADDRESS", "compute-sanitizer")
	wantError(t, exercise(d), devices.ErrLost, "a kernel has crashed")
	err = d.Native(nil, func(*cuda.Session, []cuda.Mem) error { return errors.New("the library failed") })
	wantError(t, err, devices.ErrLost, "a kernel has crashed")
}

var nowhere *int

func TestSignalsStayGos(t *testing.T) {
	if !testenv.Subprocess(t, testenv.CUDAEnv(t)...) {
		return
	}
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	d := open(t, "cuda:0", cuda.Config{CacheDir: t.TempDir()})
	must(t, launch(d, inCUDA(ownKernels, "fuse"), 1, 1, 0, vector(make([]float32, 3))))
	self, err := os.FindProcess(os.Getpid())
	must(t, err)
	must(t, self.Signal(os.Interrupt))
	<-interrupts
	defer func() {
		if _, ok := recover().(runtime.Error); !ok {
			t.Error("a nil dereference did not panic")
		}
	}()
	t.Log(*nowhere)
}

// TestStandInIsStrict shows that the other tests could fail.
func TestStandInIsStrict(t *testing.T) {
	if !testenv.StandIn(t, "STANDIN_LOG="+os.DevNull) {
		return
	}
	d, err := cuda.Open("cuda:0", cuda.Config{})
	must(t, err)
	for mistake, err := range d.Misuse(t, cuda.Source{Text: ownPTX, Entry: "store", PTX: true}) {
		if err == nil {
			t.Errorf("%s was let pass", mistake)
		}
	}
}
