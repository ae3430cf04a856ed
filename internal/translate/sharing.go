package translate

import (
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/translate/cfamily"
)

// mostPrivateBytes bounds an array whose atomics go to private copies, each of
// which must be cleared, moved and folded.
const mostPrivateBytes = 1 << 20

// sharing decides how the work-items update an array in which they may meet.
func (c *Call) sharing(param int, arg Arg) cfamily.Sharing {
	p := c.kernel.Params[param]
	if bytes := region.Whole(arg.Shape).Size() * p.Elem.Size; p.Reduction != nil && !arg.Aliased && (p.Reduction.Declared || bytes <= mostPrivateBytes) {
		return cfamily.Launch
	}
	return cfamily.Anybody
}
