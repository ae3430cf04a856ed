package discover

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/cuda"
	"github.com/tandemrt/tandem/devices/opencl"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/suggest"
)

// card is one accelerator, as each of its drivers lists it. The preferred driver comes first.
type card []devices.Info

func isCUDA(id string) bool { return strings.HasPrefix(id, "cuda:") }

func sameCard(a, b devices.Info) bool {
	return a.Kind == devices.GPU && b.Kind == devices.GPU && a.Card.Is(b.Card)
}

// listing is what the drivers offer, and why either offers nothing.
type listing struct {
	viaCUDA, viaOpenCL []devices.Info
	cudaErr, openCLErr error
}

// listDevices starts both drivers at once, since each takes a good part of a second.
func listDevices(listOpenCL func(opencl.Config) ([]devices.Info, error), note func(string)) (l listing) {
	var other sync.WaitGroup
	other.Go(func() { l.viaCUDA, l.cudaErr = cuda.List() })
	l.viaOpenCL, l.openCLErr = listOpenCL(opencl.Config{Note: note})
	other.Wait()
	return l
}

// cards lists each card once. Where CUDA works, it decides which of NVIDIA's may be seen.
func (l listing) cards() (cards []card) {
	_, restricted := os.LookupEnv("CUDA_VISIBLE_DEVICES")
	cudaDecides := len(l.viaCUDA) > 0 || restricted && errors.Is(l.cudaErr, cuda.ErrNoCard)
	for _, info := range slices.Concat(l.viaCUDA, l.viaOpenCL) {
		if at := slices.IndexFunc(cards, func(c card) bool { return sameCard(c[0], info) }); at >= 0 {
			cards[at] = append(cards[at], info)
		} else if isCUDA(info.ID) || !cudaDecides || !strings.HasPrefix(info.Vendor, "NVIDIA") {
			cards = append(cards, card{info})
		}
	}
	return cards
}

// chooseCards sets automatic if the user did not name the cards.
func (c Config) chooseCards() (wanted []card, automatic bool, err error) {
	ids, note := make([]string, len(c.IDs)), c.note
	for i, id := range c.IDs {
		ids[i] = strings.ToLower(strings.TrimSpace(id))
	}
	switch {
	case slices.Equal(ids, []string{"none"}), len(ids) == 0 && len(c.Supplied) > 0:
		return nil, false, nil
	case slices.Equal(ids, []string{"auto"}), len(ids) == 0:
		return listDevices(opencl.GPUs, note).automatic(c.PreferOpenCL, note), true, nil
	}
	// Only the drivers that are named are started, unless an error has to list all the ids.
	var l listing
	if slices.ContainsFunc(ids, isCUDA) {
		l.viaCUDA, l.cudaErr = cuda.List()
	}
	if slices.ContainsFunc(ids, func(id string) bool { return !isCUDA(id) }) {
		l.viaOpenCL, l.openCLErr = opencl.List(opencl.Config{Note: note})
	}
	if wanted, err = l.named(ids); err != nil {
		_, err = listDevices(opencl.List, note).named(ids)
	}
	return wanted, false, err
}

func (l listing) automatic(preferOpenCL bool, note func(string)) []card {
	cards := l.cards()
	if l.cudaErr != nil && !errors.Is(l.cudaErr, cuda.ErrNoDriver) && !errors.Is(l.cudaErr, cuda.ErrNoCard) {
		note(fmt.Sprintf("CUDA is not used: %v", l.cudaErr))
	}
	if l.openCLErr != nil && len(cards) == 0 && !errors.Is(l.cudaErr, cuda.ErrNoCard) {
		note(fmt.Sprintf("no GPU is used: %v", l.openCLErr))
	}
	for i, c := range cards {
		if preferOpenCL && isCUDA(c[0].ID) {
			cards[i] = append(c[1:], c[0])
		}
	}
	return cards
}

func (l listing) named(ids []string) (wanted []card, err error) {
	present, valid := slices.Concat(l.viaCUDA, l.viaOpenCL), []string{"auto", "none"}
	for _, info := range present {
		valid = append(valid, info.ID)
	}
	for i, id := range ids {
		at := slices.IndexFunc(present, func(info devices.Info) bool { return info.ID == id })
		switch {
		case id == "auto" || id == "none":
			return nil, invalid.Errorf("%q cannot be listed beside other devices", id)
		case id == devices.HostID:
			return nil, invalid.Errorf("the CPU is always used, so the devices to list are accelerators: for none, say \"none\"")
		case slices.Contains(ids[:i], id):
			return nil, invalid.Errorf("the device %s is listed twice", id)
		case at < 0 && l.openCLErr != nil && strings.HasPrefix(id, "opencl"):
			return nil, invalid.Errorf("there is no device %s: %w", id, l.openCLErr)
		case at < 0 && l.cudaErr != nil && strings.HasPrefix(id, "cuda"):
			return nil, invalid.Errorf("there is no device %s: %w", id, l.cudaErr)
		case at < 0:
			return nil, invalid.Errorf("%w", suggest.Unknown("device", id, valid))
		}
		if same := slices.IndexFunc(wanted, func(c card) bool { return sameCard(c[0], present[at]) }); same >= 0 {
			return nil, invalid.Errorf("%s and %s are one card, the %s: list only one of them", ids[same], id, present[at].Name)
		}
		wanted = append(wanted, card{present[at]})
	}
	return wanted, nil
}

// openFirst opens a card through the first driver that works, or returns nil.
func (c card) openFirst(open func(id string) (devices.Device, error), note func(string)) devices.Device {
	for i, info := range c {
		d, err := open(info.ID)
		if err == nil {
			return d
		}
		if i+1 < len(c) {
			note(fmt.Sprintf("%s is tried in place of %s: %v", c[i+1].ID, info.ID, err))
		} else {
			note(fmt.Sprintf("%s is not used: %v", info.ID, err))
		}
	}
	return nil
}

// shareCards returns a process's cores and cards. Cards that the user named are not shared out.
func (c Config) shareCards(cards []card, automatic bool) (int, []card, error) {
	// An id will not do as a name: a launcher may show each rank a different card as its first.
	name := func(c card) string { return cmp.Or(c[0].Card.UUID, c[0].Card.PCI, c[0].ID) }
	var names []string
	for i := 0; i < len(cards) && automatic; i++ {
		names = append(names, name(cards[i]))
	}
	cores, own, err := c.Share(names)
	if len(own) == 0 && len(names) > 0 {
		c.note("this machine has more ranks than GPUs, so some ranks use only their cores")
	}
	return cores, slices.DeleteFunc(cards, func(c card) bool { return automatic && !slices.Contains(own, name(c)) }), err
}
