package ir

// MayRunLong reports whether s is a loop that is not known to have few rounds.
func MayRunLong(s Stmt) bool {
	const maxShortTrips = 64
	loop, counts := s.(*Count)
	if !counts {
		return IsLoop(s)
	}
	from, fixedFrom := loop.From.(*Const)
	limit, fixedLimit := loop.Limit.(*Const)
	if fixedFrom && fixedLimit {
		return max(int64(limit.Bits-from.Bits), int64(from.Bits-limit.Bits)) > maxShortTrips
	}
	return loop.Role != Lanes && (loop.Trips.Max == 0 || loop.Trips.Max > maxShortTrips)
}
