//go:build !linux

package atomicfile

import "os"

func startWriting(*os.File, int64, int64) {}
