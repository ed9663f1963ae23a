// Command dist builds the release archives and wheels for the platforms named, as GOOS/GOARCH, and their checksums.
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/rollsift/rollsift/internal/base/version"
)

func main() {
	out := flag.String("out", "dist", "the folder to write to")
	flag.Parse()
	if err := release(*out, flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func release(out string, platforms []string) error {
	if err := os.MkdirAll(out, 0o777); err != nil {
		return err
	}
	var checksums bytes.Buffer
	for _, platform := range platforms {
		artifacts, err := build(platform)
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		for _, a := range artifacts {
			if err := os.WriteFile(filepath.Join(out, a.name), a.content, 0o666); err != nil {
				return err
			}
			fmt.Fprintf(io.MultiWriter(&checksums, os.Stdout), "%x  %s\n", sha256.Sum256(a.content), a.name)
		}
	}
	return os.WriteFile(filepath.Join(out, "checksums.txt"), checksums.Bytes(), 0o666)
}

type artifact struct {
	name    string
	content []byte
}

func binaryName(platform string) string {
	if strings.HasPrefix(platform, "windows/") {
		return "rollsift.exe"
	}
	return "rollsift"
}

const commandPackage = "./cmd/rollsift"

func goFor(platform string, args ...string) *exec.Cmd {
	system, processor, _ := strings.Cut(platform, "/")
	command := exec.Command("go", args...)
	command.Env, command.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+processor), os.Stderr
	return command
}

func build(platform string) ([]artifact, error) {
	dir, err := os.MkdirTemp("", "rollsift-dist")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	system, processor, _ := strings.Cut(platform, "/")
	path := filepath.Join(dir, binaryName(platform))
	if err := goFor(platform, "build", "-trimpath", "-ldflags=-s -w", "-o", path, commandPackage).Run(); err != nil {
		return nil, err
	}
	binary, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	parts, err := linkedParts(platform)
	if err != nil {
		return nil, err
	}
	thirdParty, err := notices(parts)
	if err != nil {
		return nil, err
	}
	name, content, err := archive(dir, system, processor, thirdParty)
	if err != nil {
		return nil, err
	}
	if wheelPlatforms[platform] == nil {
		log.Printf("%s gets no wheel, since Python's tag for it is not known", platform)
		return []artifact{{name, content}}, nil
	}
	forPython, err := wheel(os.DirFS("."), platform, binary, thirdParty)
	return []artifact{{name, content}, forPython}, err
}

// archive adds the manual and the licences to the binary in dir, and packs them.
func archive(dir, system, processor string, thirdParty []byte) (name string, content []byte, err error) {
	if err := os.WriteFile(filepath.Join(dir, noticesFile), thirdParty, 0o644); err != nil {
		return "", nil, err
	}
	if err := os.CopyFS(filepath.Join(dir, "docs"), os.DirFS("docs")); err != nil {
		return "", nil, err
	}
	for _, file := range []string{"CHANGELOG.md", "LICENSE", "README.md"} {
		text, err := os.ReadFile(file)
		if err := errors.Join(err, os.WriteFile(filepath.Join(dir, file), text, 0o644)); err != nil {
			return "", nil, err
		}
	}
	var packed bytes.Buffer
	name = fmt.Sprintf("rollsift_%s_%s_%s", version.Number, system, processor)
	if system == "windows" {
		err = pack(zip.NewWriter(&packed), dir)
		return name + ".zip", packed.Bytes(), err
	}
	compressed := gzip.NewWriter(&packed)
	err = errors.Join(pack(tar.NewWriter(compressed), dir), compressed.Close())
	return name + ".tar.gz", packed.Bytes(), err
}

type archiver interface {
	AddFS(fs.FS) error
	Close() error
}

func pack(w archiver, dir string) error { return errors.Join(w.AddFS(os.DirFS(dir)), w.Close()) }
