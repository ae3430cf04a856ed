package discover

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/cuda"
	"github.com/tandemrt/tandem/devices/devicetest"
	"github.com/tandemrt/tandem/internal/invalid"
)

type notes []string

func (n *notes) add(note string) { *n = append(*n, note) }

func listedGPU(id, vendor, uuid, pci string) devices.Info {
	return devices.Info{ID: id, Vendor: vendor, Kind: devices.GPU, Card: devices.Card{UUID: uuid, PCI: pci}}
}

// mixed has two NVIDIA cards in opposite orders, one that CUDA hides, and another maker's
// under two drivers.
var mixed = listing{
	viaCUDA: []devices.Info{listedGPU("cuda:0", "NVIDIA Corporation", "a", "1"), listedGPU("cuda:1", "NVIDIA Corporation", "b", "2")},
	viaOpenCL: []devices.Info{
		listedGPU("opencl:0", "NVIDIA Corporation", "", "2"), listedGPU("opencl:1", "NVIDIA Corporation", "a", "1"),
		listedGPU("opencl:2", "NVIDIA Corporation", "c", "1"), listedGPU("opencl:3", "AMD", "", "4"), listedGPU("opencl:4", "AMD", "e", "4"),
	},
}

func idsOfCards(cards []card) string {
	var all []string
	for _, c := range cards {
		var ids []string
		for _, info := range c {
			ids = append(ids, info.ID)
		}
		all = append(all, strings.Join(ids, "="))
	}
	return strings.Join(all, " ")
}

func TestOneCardIsOneDevice(t *testing.T) {
	t.Setenv("CUDA_VISIBLE_DEVICES", "")
	without := func(err error) listing { return listing{viaOpenCL: mixed.viaOpenCL, cudaErr: err} }
	const allByOpenCL = "opencl:0 opencl:1 opencl:2 opencl:3=opencl:4"
	for _, c := range []struct {
		listing
		preferOpenCL bool
		want, note   string
	}{
		{mixed, false, "cuda:0=opencl:1 cuda:1=opencl:0 opencl:3=opencl:4", ""},
		{mixed, true, "opencl:1=cuda:0 opencl:0=cuda:1 opencl:3=opencl:4", ""},
		{without(cuda.ErrNoCard), false, "opencl:3=opencl:4", ""},
		{without(cuda.ErrNoDriver), false, allByOpenCL, ""},
		{without(errors.New("too old")), false, allByOpenCL, "CUDA is not used: too old"},
		{listing{viaCUDA: mixed.viaCUDA, openCLErr: errors.New("absent")}, true, "cuda:0 cuda:1", ""},
		{listing{cudaErr: cuda.ErrNoDriver, openCLErr: errors.New("absent")}, false, "", "no GPU is used: absent"},
	} {
		var said notes
		if got := idsOfCards(c.automatic(c.preferOpenCL, said.add)); got != c.want || strings.Join(said, "\n") != c.note {
			t.Errorf("got %s with notes %q, want %s with %q", got, said, c.want, c.note)
		}
	}
	if _, err := mixed.named([]string{"cuda:1", "opencl:0"}); !errors.Is(err, invalid.Err) || !strings.Contains(err.Error(), "cuda:1 and opencl:0 are one card") {
		t.Errorf("naming a card twice gave %v", err)
	}
	if cards, err := mixed.named([]string{"opencl:1", "cuda:1"}); err != nil || idsOfCards(cards) != "opencl:1 cuda:1" {
		t.Errorf("naming two cards gave %s, %v", idsOfCards(cards), err)
	}
}

func TestACardIsOpenedInTheNextWay(t *testing.T) {
	for works, want := range map[string]string{
		"cuda:0":   "",
		"opencl:1": "opencl:1 is tried in place of cuda:0: cuda:0 fails",
		"":         "opencl:1 is tried in place of cuda:0: cuda:0 fails\nopencl:1 is not used: opencl:1 fails",
	} {
		var said notes
		d := mixed.cards()[0].openFirst(func(id string) (devices.Device, error) {
			if id != works {
				return nil, fmt.Errorf("%s fails", id)
			}
			return devicetest.New(devicetest.Config{ID: id}), nil
		}, said.add)
		if (d == nil) != (works == "") || d != nil && d.Info().ID != works || strings.Join(said, "\n") != want {
			t.Errorf("where %q works, got %v with notes %q", works, d, said)
		}
	}
}
