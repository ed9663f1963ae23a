package dataset

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
)

// Describe returns the size and hash of a file, as the manifest lists them. It leaves Path empty.
func Describe(path string) (File, error) {
	f, err := os.Open(path)
	if err != nil {
		return File{}, err
	}
	defer f.Close()
	hash := sha256.New()
	size, err := io.Copy(hash, f)
	return File{Bytes: size, SHA256: hex.EncodeToString(hash.Sum(nil))}, err
}
