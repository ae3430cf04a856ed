package main

import (
	"errors"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tandemrt/tandem"
)

// addHostLimit adds the flag of a run, live or simulated, that is larger than the host's memory.
func (m *machineFlags) addHostLimit(flags *pflag.FlagSet) {
	flags.Func("host-memory", "let the arrays take at most `SIZE` of the host's memory, and keep the rest on disk", func(text string) error {
		bytes, err := parseSize(text)
		m.options, m.capped = append(m.options, tandem.HostMemory(bytes)), true
		return err
	})
}

// addSpill adds the flags that say where and how a live run keeps the rest.
func (m *machineFlags) addSpill(flags *pflag.FlagSet) {
	flags.Func("spill", "keep what does not fit in the host's memory in `DIR` (default: spill in TANDEM_HOME)", func(text string) error {
		m.options, m.capped = append(m.options, tandem.Spill(text)), true
		return nil
	})
	flags.Func("spill-io", "the `KIND` of I/O in the spill folder: buffered (the default) or direct", func(text string) error {
		switch strings.ToLower(text) {
		case "direct":
			m.options = append(m.options, tandem.DirectIO())
		case "buffered":
		default:
			return errors.New("write buffered or direct")
		}
		return nil
	})
}
