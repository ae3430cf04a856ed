package infer

import "github.com/tandemrt/tandem/internal/region"

// Active returns a box around the work-items that may write something or fault.
func (r *Result) Active() (items region.Box) {
	if r.MayFault {
		return r.Items
	}
	for i := range r.accesses {
		if a := &r.accesses[i]; a.write {
			items = items.Hull(a.where.items())
		}
	}
	return items
}
