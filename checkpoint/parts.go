package checkpoint

import (
	"archive/zip"
	"fmt"
	"os"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/region"
)

// restoreLazily lets a rank read only the boxes of an array that it comes to need, and reports
// whether that is possible. The file must stay open: a later save replaces it under its name.
func restoreLazily(v *data.View, file *os.File, part *zip.File) bool {
	start, err := part.DataOffset()
	whole, elem := v.Box, v.Datum.ElemBytes
	return err == nil && part.Method == zip.Store && v.OverwriteLazily(func(box region.Box, packed []byte) (err error) {
		stored := data.Within(whole, box)
		stored.Runs(func(at, n int) {
			if err == nil {
				_, err = file.ReadAt(packed[:n*elem], start+int64(at)*int64(elem))
				packed = packed[n*elem:]
			}
		})
		if err != nil {
			return fmt.Errorf("reading the checkpoint: %w", err)
		}
		return nil
	})
}
