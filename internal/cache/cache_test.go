package cache

import "testing"

func TestAFullMapStartsAgainOnlyForANewKey(t *testing.T) {
	m := Map[string, int]{Max: 2}
	m.Put("a", 1)
	m.Put("b", 2)
	m.Put("b", 3)
	if a, _ := m.Get("a"); a != 1 {
		t.Errorf("replacing b left a at %d", a)
	}
	m.Put("c", 4)
	if c, _ := m.Get("c"); c != 4 || len(m.entries) != 1 {
		t.Errorf("got %v", m.entries)
	}
}

func TestASharedMapComputesOnceAndStaysBounded(t *testing.T) {
	var s Shared[int, int]
	computed := 0
	for i := range 2 * 3 * defaultMax {
		if got := s.Of(i/2, func() int { computed++; return -i / 2 }); got != -i/2 {
			t.Fatalf("got %d for %d", got, i/2)
		}
	}
	if computed != 3*defaultMax || len(s.entries.entries) > defaultMax {
		t.Errorf("computed %d values, and holds %d", computed, len(s.entries.entries))
	}
}
