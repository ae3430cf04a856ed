package analyze

import (
	"fmt"
	"strings"
)

// String gives the class, the strategy with its shares, and the reason, in one line.
func (p *Plan) String() string {
	var details []string
	for _, s := range p.Shares {
		if len(p.Shares) > 1 {
			details = append(details, fmt.Sprintf("%s %.3g%%", s.Device, 100*s.Fraction))
		}
	}
	if p.Scheduler != "" {
		details = append(details, p.Scheduler)
	}
	text := fmt.Sprintf("%s as %s", p.Class, p.Strategy)
	if details != nil {
		text += " (" + strings.Join(details, ", ") + ")"
	}
	return text + ": " + p.Reason
}
