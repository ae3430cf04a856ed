package steal

import (
	"errors"
	"fmt"
	"testing"
)

func TestAnErrorKeepsItsTextAndSentinelOnTheWay(t *testing.T) {
	for _, cause := range append(sentinels[:], errors.New("no moves")) {
		sent := fmt.Errorf("search: %w", cause)
		got := unpackError(packError(sent))
		for _, sentinel := range sentinels {
			if got.Error() != sent.Error() || errors.Is(got, sentinel) != errors.Is(sent, sentinel) {
				t.Errorf("%q came back as %q, which differs on being %q", sent, got, sentinel)
			}
		}
	}
}
