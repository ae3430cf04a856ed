package sched

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/suggest"
)

// settings maps the keys of a policy to what reads their values.
type settings map[string]func(value string) error

// catalogue returns the policies, each with settings that change its factory.
func catalogue() []namedPolicy {
	return []namedPolicy{
		{name: "eager", factory: newEager},
		{name: "prio", factory: newPrio},
		{name: "random", factory: newRandom},
		{name: "ws", factory: newWorkStealing},
		{name: "lws", factory: localityWorkStealing},
		{name: "dep", factory: newChains},
		EarliestFinish{IgnoreTransfers: true}.named("dm"),
		EarliestFinish{}.named("dmda"),
		EarliestFinish{ReadyFirst: true}.named("dmdar"),
		EarliestFinish{ReadyFirst: true, ByPriority: true}.named("dmdas"),
		Heteroprio{}.named("heteroprio"),
		Lookahead{}.named("lookahead"),
	}
}

type namedPolicy struct {
	name     string
	factory  Factory
	settings settings
}

// Names returns the names that Parse knows.
func Names() []string {
	var names []string
	for _, o := range catalogue() {
		names = append(names, o.name)
	}
	return names
}

// Parse returns the policy with a name, which settings may follow, as in
//
//	dmda:beta=2
//	heteroprio:heuristic=nod,locality=on,cpu=small>medium,gpu=large
//
// Case matters only in the names of kinds. An empty spec gives lws.
func Parse(spec string) (Factory, error) {
	if strings.TrimSpace(spec) == "" {
		spec = "lws"
	}
	name, list, _ := strings.Cut(spec, ":")
	at, err := choice("scheduler", name, Names())
	if err != nil {
		return nil, invalid.Errorf("%w", err)
	}
	o := catalogue()[at]
	if err := o.settings.apply(list); err != nil {
		return nil, invalid.Errorf("scheduler %s: %w", o.name, err)
	}
	return o.factory, nil
}

func choice(what, name string, valid []string) (int, error) {
	name = strings.TrimSpace(name)
	if at := slices.Index(valid, strings.ToLower(name)); at >= 0 {
		return at, nil
	}
	return 0, suggest.Unknown(what, name, valid)
}

func (s settings) apply(list string) error {
	keys := slices.Sorted(maps.Keys(s))
	withPrior := make([]bool, len(keys))
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item == "" {
			continue
		}
		if len(keys) == 0 {
			return fmt.Errorf("it has no settings; remove %q", item)
		}
		key, value, _ := strings.Cut(item, "=")
		at, err := choice("setting", key, keys)
		if err != nil {
			return err
		}
		key, value = keys[at], strings.TrimSpace(value)
		if value == "" {
			return fmt.Errorf("%s has no value; write %s=VALUE", key, key)
		}
		if withPrior[at] {
			return fmt.Errorf("%s is set twice; keep one", key)
		}
		withPrior[at] = true
		if err := s[key](value); err != nil {
			return fmt.Errorf("%s=%s: %w", key, value, err)
		}
	}
	return nil
}

func (s EarliestFinish) named(name string) namedPolicy {
	s.TransferWeight = 1
	keys := settings{
		"gamma": weight(func(w float64) { s.EnergyWeight = time.Duration(w * float64(time.Microsecond)) }),
		"probe": toggle(func(on bool) { s.NoProbes = !on }),
	}
	if !s.IgnoreTransfers {
		keys["beta"] = weight(func(w float64) { s.TransferWeight = w })
	}
	return namedPolicy{name, func(m Machine) Policy { return s.New(m) }, keys}
}

func (s Heteroprio) named(name string) namedPolicy {
	return namedPolicy{name, func(m Machine) Policy { return s.New(m) }, settings{
		"cpu":      kinds(&s.CPU),
		"gpu":      kinds(&s.GPU),
		"locality": toggle(func(on bool) { s.Locality = on }),
		"slowdown": toggle(func(on bool) { s.NoSlowdown = !on }),
		"probe":    toggle(func(on bool) { s.NoProbes = !on }),
		"heuristic": func(value string) error {
			at, err := choice("heuristic", value, heuristicNames)
			s.Heuristic = Heuristic(at)
			return err
		},
	}}
}

func (s Lookahead) named(name string) namedPolicy {
	return namedPolicy{name, func(m Machine) Policy { return s.New(m) }, settings{
		"effort": weight(func(w float64) { s.Effort = max(w, math.SmallestNonzeroFloat64) }),
	}}
}

func weight(set func(float64)) func(string) error {
	return func(value string) error {
		w, err := strconv.ParseFloat(value, 64)
		if err != nil || !(w >= 0 && w <= 1e12) {
			return errors.New("it must be a number from 0 to 1e12")
		}
		set(w)
		return nil
	}
}

func toggle(set func(on bool)) func(string) error {
	return func(value string) error {
		switch strings.ToLower(value) {
		case "on", "true", "yes", "1":
			set(true)
		case "off", "false", "no", "0":
			set(false)
		default:
			return errors.New("it must be on or off")
		}
		return nil
	}
}

func kinds(list *[]string) func(string) error {
	return func(value string) error {
		for kind := range strings.SplitSeq(value, ">") {
			if kind = strings.TrimSpace(kind); kind == "" {
				return errors.New("a kind is missing; write them as first>second>third")
			}
			if slices.Contains(*list, kind) {
				return fmt.Errorf("%s is listed twice; keep one", kind)
			}
			*list = append(*list, kind)
		}
		return nil
	}
}
