package tandem

import (
	"cmp"
	"errors"
	"slices"

	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/mpi"
	"github.com/tandemrt/tandem/taskrt/cluster"
)

// join returns nil unless a launcher has started several ranks.
func (c *config) join() (cluster.Transport, error) {
	world, err := mpi.Join(c.cpus)
	if errors.Is(err, mpi.ErrJoined) {
		return nil, invalid.Errorf("%w, so one runtime must serve the whole job: open any other with tandem.Alone()", err)
	}
	if world == nil {
		return nil, err
	}
	return world, nil
}

// shareMachine returns a rank's cores and cards. Those that the user named are not shared out.
func shareMachine(world *mpi.World, cards []card, automatic bool, note func(string)) (int, []card, error) {
	share := world.Share()
	if share.Note != "" {
		note(share.Note)
	}
	// An id will not do: a launcher may show each rank another card as its first.
	name := func(c card) string { return cmp.Or(c[0].Card.UUID, c[0].Card.PCI, c[0].ID) }
	var names []string
	for i := 0; i < len(cards) && automatic; i++ {
		names = append(names, name(cards[i]))
	}
	own, err := world.ShareCards(names)
	if len(own) == 0 && len(names) > 0 {
		note("this machine has more ranks than GPUs, so some ranks use only their cores")
	}
	return share.Cores, slices.DeleteFunc(cards, func(c card) bool { return automatic && !slices.Contains(own, name(c)) }), err
}

func init() {
	mpi.SubstituteOption = func(transport any) any {
		return Option(func(c *config) error {
			c.transport = transport.(cluster.Transport)
			return nil
		})
	}
}
