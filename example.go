// Package rollsift holds the files that ship inside the command. The library is
// in the packages under pipeline.
package rollsift

import (
	"embed"
	"io/fs"
)

//go:embed testdata/example configs/example.yaml
var example embed.FS

// Example returns the example corpus, under testdata/example, and its config, configs/example.yaml.
func Example() fs.FS { return example }
