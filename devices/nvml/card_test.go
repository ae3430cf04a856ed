//go:build cgo && linux

package nvml

import (
	"testing"
	"time"

	"github.com/tandemrt/tandem/devices/cuda"
	"github.com/tandemrt/tandem/devices/devicetest"
)

func TestOnARealCard(t *testing.T) {
	cards, err := cuda.List()
	if err != nil {
		t.Skip(err)
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	m, card := New(), cards[0].Card
	defer func() { must(m.Close()) }()
	before, err := m.Energy(card)
	must(err)
	if holdsContext() {
		t.Error("listing the cards passes for holding a context")
	}
	d, err := cuda.Open(cards[0].ID, cuda.Config{})
	must(err)
	defer func() { must(d.Close()) }()
	start := time.Now()
	_, err = devicetest.Measure(d)
	must(err)
	r, err := m.Read(card)
	must(err)
	after, err := m.Energy(card)
	must(err)
	t.Logf("%+v; %.1f J in %v", r, after-before, time.Since(start))
	if r.Model != cards[0].Name || r.UsedBytes < minContextBytes || r.MemoryBytes < cards[0].MemoryBytes || after <= before || !holdsContext() {
		t.Errorf("the readings do not suit %+v, or its context is not seen", cards[0])
	}
	cards[0].Card.UUID = ""
	if byAddress, err := m.Read(cards[0].Card); err != nil || byAddress.Model != r.Model {
		t.Errorf("by its address, the card is %+v, %v", byAddress, err)
	}
}
