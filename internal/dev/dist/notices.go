package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const noticesFile = "THIRD_PARTY_NOTICES"

var noticeName = regexp.MustCompile(`(?i)^((un)?licen[cs]e|copying|copyright|notice|patents)([-_][\w-]+)?(\.(txt|md|rst))?$`)

// A part is the folder of a package in the binary, with the name and the folder of its module.
type part struct{ module, root, dir string }

// linkedParts lists the packages of others that the command holds on a platform, Go's own included.
func linkedParts(platform string) (parts []part, err error) {
	const format = "{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}\t{{.Dir}}\t{{$.Dir}}{{end}}{{end}}"
	listed, err := goFor(platform, "list", "-deps", "-f", format, commandPackage).Output()
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(string(listed)) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		if len(fields) != 3 {
			return nil, fmt.Errorf("go list gave %q, which is not a package in the module cache", line)
		}
		p := part{fields[0], fields[1], fields[2]}
		// Some installations of Go leave out its licence, and this module has the same one.
		if parts = append(parts, p); strings.HasPrefix(p.module, "golang.org/x/sys ") {
			parts = append(parts, part{"Go and its standard library", p.root, p.root})
		}
	}
	return parts, nil
}

// notices joins the licence files in each package's folder and in those above it, since a module may hold code under several licences.
func notices(parts []part) ([]byte, error) {
	paths := map[string]string{} // By heading.
	for _, p := range parts {
		found := false
		for dir := p.dir; strings.HasPrefix(dir, p.root); dir = filepath.Dir(dir) {
			entries, err := os.ReadDir(dir)
			if err != nil {
				return nil, err
			}
			for _, entry := range entries {
				if path := filepath.Join(dir, entry.Name()); !entry.IsDir() && noticeName.MatchString(entry.Name()) {
					found, paths[p.module+": "+filepath.ToSlash(path[len(p.root)+1:])] = true, path
				}
			}
		}
		if !found {
			return nil, fmt.Errorf("%s has no licence file in %s, so it cannot be shipped; use a copy of it that has one", p.module, p.root)
		}
	}
	all := []byte("The rollsift command contains the software below, under these terms.\n")
	for _, heading := range slices.Sorted(maps.Keys(paths)) {
		text, err := os.ReadFile(paths[heading])
		if err != nil {
			return nil, err
		}
		all = fmt.Appendf(all, "\n===== %s =====\n\n%s\n", heading, text)
	}
	return all, nil
}
