//go:build !linux && !darwin

package load

import "io/fs"

func touched(fs.FileInfo) int64 { return 0 }
