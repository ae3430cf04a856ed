package mpi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"slices"

	"github.com/tandemrt/tandem/devices/cpu"
)

// Share is a rank's part of its machine.
type Share struct {
	// Cores is how many it may keep busy.
	Cores int
	// Note, unless it is empty, tells of cores that lie idle or are shared.
	Note string
}

// Share returns this rank's.
func (w *World) Share() Share { return w.share }

// claim lists the resources, cores or GPUs, that a rank may use, and how many it wants, or 0.
type claim[T comparable] struct {
	Machine string
	Allowed []T
	Wanted  int
}

// gather returns the claims on this machine, and their ranks.
func gather[T comparable](w *World, allowed []T, wanted int) (claims []claim[T], ranks []int, err error) {
	name, _ := os.Hostname() // machines are still told apart by their boot
	own := claim[T]{name + " " + bootID(), allowed, wanted}
	contribution, err := json.Marshal(own)
	if err != nil {
		return nil, nil, err
	}
	contributions, err := w.allgather(contribution)
	if err != nil {
		return nil, nil, err
	}
	for rank, contribution := range contributions {
		var c claim[T]
		if err := json.Unmarshal(contribution, &c); err != nil {
			return nil, nil, fmt.Errorf("rank %d runs another program than rank %d: %w", rank, w.rank, err)
		}
		if c.Machine == own.Machine {
			claims, ranks = append(claims, c), append(ranks, rank)
		}
	}
	return claims, ranks, nil
}

// divide gives each resource to one of the ranks that may use it. Neighbouring resources stay together.
func divide[T comparable](claims []claim[T]) (shares [][]T) {
	// A group is all resources that have the same claimants.
	type group struct {
		claimants []int
		resources []T
	}
	var resources []T
	claimants := map[T][]int{}
	for i, c := range claims {
		for _, resource := range c.Allowed {
			if claimants[resource] = append(claimants[resource], i); len(claimants[resource]) == 1 {
				resources = append(resources, resource)
			}
		}
	}
	var groups []group
	for _, resource := range resources {
		at := slices.IndexFunc(groups, func(l group) bool { return slices.Equal(l.claimants, claimants[resource]) })
		if at < 0 {
			at, groups = len(groups), append(groups, group{claimants: claimants[resource]})
		}
		groups[at].resources = append(groups[at].resources, resource)
	}
	slices.SortStableFunc(groups, func(a, b group) int { return len(a.claimants) - len(b.claimants) })

	shares, counts := make([][]T, len(claims)), make([]int, len(claims))
	// Ranks with none come first, then those with fewer than they want, then those that gave no number.
	urgency := func(i int) int {
		return slices.Index([]bool{counts[i] == 0, counts[i] < claims[i].Wanted, claims[i].Wanted == 0, true}, true)
	}
	for _, l := range groups {
		for range l.resources {
			counts[slices.MinFunc(l.claimants, func(a, b int) int { return cmp.Or(urgency(a)-urgency(b), counts[a]-counts[b]) })]++
		}
		for _, i := range l.claimants {
			n := counts[i] - len(shares[i])
			shares[i], l.resources = append(shares[i], l.resources[:n]...), l.resources[n:]
		}
	}
	return shares
}

// shareCores keeps within whatever binding the launcher has made.
func (w *World) shareCores(workers int) error {
	allowed := allowedCores(0)
	claims, ranks, err := gather(w, allowed, workers)
	if err != nil {
		return err
	}
	shares, available := divide(claims), cpu.Available()
	own, used, crowded := shares[slices.Index(ranks, w.rank)], 0, false
	for _, s := range shares {
		used, crowded = used+len(s), crowded || len(s) == 0
	}
	w.share, w.spansMachines = Share{Cores: max(1, len(own))}, len(ranks) < w.ranks
	if available < len(allowed) || allowed == nil { // a quota, which all of them draw on
		w.share.Cores, used = max(1, available/len(ranks)), available
		crowded = len(ranks) > available
	} else if inherited := len(allowedCores(os.Getppid())); used < inherited {
		w.share.Note = fmt.Sprintf("the launcher bound the ranks on this machine to %d of its %d cores: with --bind-to none, or srun's --cpus-per-task, they share them all", used, inherited)
	}
	if crowded {
		w.share.Note = fmt.Sprintf("%d ranks take turns on %d cores of this machine", len(ranks), used)
	} else if len(own) < len(allowed) {
		moveTo(own)
	}
	// Go's default is the cores that the process began with. With just one for each worker,
	// the program and the progress of messages would wait 10 ms for their turns.
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(max(w.share.Cores, workers) + 2)
	}
	return nil
}

// ShareCards returns those of this rank's GPUs that it may use, and no other rank will.
// A name must mean one card on the whole machine. It must come before Listen.
func (w *World) ShareCards(names []string) ([]string, error) {
	w.hasCards = true
	claims, ranks, err := gather(w, names, 0)
	if err != nil {
		return nil, err
	}
	return divide(claims)[slices.Index(ranks, w.rank)], nil
}
