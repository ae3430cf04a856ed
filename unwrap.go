package tandem

import "github.com/tandemrt/tandem/internal/program"

func init() { program.Unwrap = func(step any) program.Step { return step.(Step).step } }
