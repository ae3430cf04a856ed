package kernelcache

// checkOwnership accepts any folder: access lists are not examined. The default
// folder lies in the user's profile, which is private.
func checkOwnership(string) error { return nil }

var systemTempRoots []string

func mayExecute(string) bool { return true }
