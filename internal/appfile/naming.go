package appfile

// naming says which array each name stands for. It also serves as the effect of swaps, which
// is the naming that they would leave if each name started on its own array.
//
// It is an immutable binary trie of the names that have moved, so a swap copies only two
// paths however many arrays there are. The naming in which nothing has moved is nil.
type naming struct {
	// name stands for array, unless the two are equal.
	name, array int
	// next leads to other names, by the bits of name+1 from the lowest.
	next [2]*naming
}

func swapped(a, b int) *naming { return (*naming)(nil).with(a+1, a, b).with(b+1, b, a) }

func (n *naming) of(name int) int {
	for path := name + 1; n != nil && path > 1; path /= 2 {
		n = n.next[path%2]
	}
	if n == nil || n.name == n.array {
		return name
	}
	return n.array
}

func (n *naming) with(path, name, array int) *naming {
	var changed naming
	if n != nil {
		changed = *n
	}
	if path > 1 {
		changed.next[path%2] = changed.next[path%2].with(path/2, name, array)
	} else {
		changed.name, changed.array = name, array
	}
	if changed.name == changed.array && changed.next == [2]*naming{} {
		return nil
	}
	return &changed
}

// then returns n after the swaps in moves.
func (n *naming) then(moves *naming) *naming {
	result := n
	var apply func(*naming)
	apply = func(m *naming) {
		if m == nil {
			return
		}
		if m.name != m.array {
			result = result.with(m.name+1, m.name, n.of(m.array))
		}
		apply(m.next[0])
		apply(m.next[1])
	}
	apply(moves)
	return result
}

// times returns the effect of count rounds of n, without going through them.
func (n *naming) times(count int) *naming {
	var total *naming
	for ; count > 0 && n != nil; count /= 2 {
		if count%2 == 1 {
			total = total.then(n)
		}
		n = n.then(n)
	}
	return total
}
