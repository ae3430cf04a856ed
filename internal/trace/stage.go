package trace

import "log/slog"

// Stage marks a log record that starts an activity, such as a compile, for the status line.
type Stage string

// The stages of a command.
const (
	Preparing Stage = "preparing"
	Running   Stage = "running"
	Finishing Stage = "finishing"
)

// Attr returns the attribute that marks a record.
func (s Stage) Attr() slog.Attr { return slog.Any("stage", s) }
