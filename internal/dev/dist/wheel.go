package main

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/rollsift/rollsift/internal/base/version"
)

// wheelPlatforms has Python's tags for each platform. A static binary suits any C library, and Go 1.26 needs macOS 12.
var wheelPlatforms = map[string][]string{
	"linux/amd64":   {"manylinux2014_x86_64", "manylinux_2_17_x86_64", "musllinux_1_1_x86_64"},
	"linux/arm64":   {"manylinux2014_aarch64", "manylinux_2_17_aarch64", "musllinux_1_1_aarch64"},
	"darwin/amd64":  {"macosx_12_0_x86_64"},
	"darwin/arm64":  {"macosx_12_0_arm64"},
	"windows/amd64": {"win_amd64"},
	"windows/arm64": {"win_arm64"},
}

const (
	distribution = "rollsift-" + version.Number
	distInfo     = distribution + ".dist-info/"
	scripts      = distribution + ".data/scripts/"
)

// wheel packs a binary with the Python package in source, laid out as pip's own build from source is.
func wheel(source fs.FS, platform string, binary, thirdParty []byte) (a artifact, err error) {
	tags := wheelPlatforms[platform]
	about := []byte("Wheel-Version: 1.0\nGenerator: rollsift\nRoot-Is-Purelib: false\n")
	for _, tag := range tags {
		about = append(about, "Tag: py3-none-"+tag+"\n"...)
	}
	files := map[string][]byte{scripts + binaryName(platform): binary, distInfo + "WHEEL": about, distInfo + "licenses/" + noticesFile: thirdParty}
	if files[distInfo+"METADATA"], err = metadata(source); err != nil {
		return a, err
	}
	if files[distInfo+"licenses/LICENSE"], err = fs.ReadFile(source, "LICENSE"); err != nil {
		return a, err
	}
	modules, _ := fs.Glob(source, "python/rollsift/*.py") // The pattern is sound.
	for _, path := range append(modules, "python/rollsift/py.typed") {
		if files[strings.TrimPrefix(path, "python/")], err = fs.ReadFile(source, path); err != nil {
			return a, err
		}
	}
	a.name = distribution + "-py3-none-" + strings.Join(tags, ".") + ".whl"
	a.content, err = zipWithRecord(files)
	return a, err
}

func metadata(source fs.FS) ([]byte, error) {
	var settings struct {
		Project struct {
			Name, Description, Readme, License string

			Python string              `toml:"requires-python"`
			Extras map[string][]string `toml:"optional-dependencies"`
		}
	}
	text, err := fs.ReadFile(source, "pyproject.toml")
	if err := errors.Join(err, toml.Unmarshal(text, &settings)); err != nil {
		return nil, err
	}
	p := settings.Project
	text = fmt.Appendf(nil, "Metadata-Version: 2.4\nName: %s\nVersion: %s\nSummary: %s\nLicense-Expression: %s\nLicense-File: LICENSE\nLicense-File: %s\nRequires-Python: %s\n",
		p.Name, version.Number, p.Description, p.License, noticesFile, p.Python)
	for _, extra := range slices.Sorted(maps.Keys(p.Extras)) {
		text = fmt.Appendf(text, "Provides-Extra: %s\n", extra)
		for _, requirement := range p.Extras[extra] {
			text = fmt.Appendf(text, "Requires-Dist: %s; extra == '%s'\n", requirement, extra)
		}
	}
	readme, err := fs.ReadFile(source, p.Readme)
	return fmt.Appendf(text, "Description-Content-Type: text/markdown\n\n%s", readme), err
}

// zipWithRecord adds the list of hashes that a wheel ends with.
func zipWithRecord(files map[string][]byte) ([]byte, error) {
	var packed, record bytes.Buffer
	w := zip.NewWriter(&packed)
	add := func(name string, content []byte) error {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)}
		header.SetMode(0o644)
		if strings.HasPrefix(name, scripts) {
			header.SetMode(0o755)
		}
		file, err := w.CreateHeader(header)
		if err == nil {
			_, err = file.Write(content)
		}
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := add(name, files[name]); err != nil {
			return nil, err
		}
		sum := sha256.Sum256(files[name])
		fmt.Fprintf(&record, "%s,sha256=%s,%d\n", name, base64.RawURLEncoding.EncodeToString(sum[:]), len(files[name]))
	}
	record.WriteString(distInfo + "RECORD,,\n")
	err := errors.Join(add(distInfo+"RECORD", record.Bytes()), w.Close())
	return packed.Bytes(), err
}
