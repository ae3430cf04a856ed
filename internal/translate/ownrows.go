package translate

import "github.com/tandemrt/tandem/internal/translate/csr"

// OwnRows reports, for each parameter, whether it holds a sparse matrix's entries, of which
// every work-item is shown to touch only those of its own row.
func (k *Kernel) OwnRows(c csr.Call) []bool { return csr.OwnRows(k.code, c) }
