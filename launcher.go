package tandem

import (
	"errors"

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

func init() {
	mpi.SubstituteOption = func(transport any) any {
		return Option(func(c *config) error {
			c.transport = transport.(cluster.Transport)
			return nil
		})
	}
}
