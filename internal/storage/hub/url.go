package hub

import (
	"fmt"
	"io/fs"
	"net/url"
	"regexp"
	"strings"
)

const scheme = "hf://"

// A Kind is a kind of repository, spelled as in the Hub's addresses.
type Kind string

// The kinds of repository that can be read.
const (
	Dataset Kind = "datasets"
	Model   Kind = "models"
)

func (k Kind) singular() string { return strings.TrimSuffix(string(k), "s") }

// A Repo names a repository.
type Repo struct {
	Kind Kind
	ID   string // OWNER/NAME
}

func (r Repo) String() string { return r.Kind.singular() + " " + r.ID }

var (
	repoIDPattern = regexp.MustCompile(`^\w([\w.-]{0,94}\w)?/\w([\w.-]{0,94}\w)?$`)
	// These revisions hold slashes, and may be written without escaping them.
	specialRevision = regexp.MustCompile(`^(refs/(?:convert/[\w.-]+|pr/\d+))(?:/|$)`)
)

// IsURL reports whether a path is on the Hub.
func IsURL(path string) bool { return strings.HasPrefix(path, scheme) }

// IsRepoName reports whether name has the form OWNER/NAME[@REV]. So has many a
// relative path, so look on the disk first.
func IsRepoName(name string) bool {
	id, _, _ := strings.Cut(name, "@")
	return validRepoID(id)
}

func validRepoID(id string) bool {
	return repoIDPattern.MatchString(id) &&
		!strings.Contains(id, "--") && !strings.Contains(id, "..") && !strings.HasSuffix(id, ".git")
}

// A Location is a place in a repository.
type Location struct {
	Repo     Repo
	Revision string
	Path     string // a file, a folder or a glob; empty for the whole repository
}

// ParseURL reads hf://datasets/OWNER/NAME[@REV][/PATH], or hf://[models/]OWNER/NAME… for a model.
func ParseURL(address string) (Location, error) {
	rest, isURL := strings.CutPrefix(address, scheme)
	kind := Model
	switch first, after, _ := strings.Cut(rest, "/"); first {
	case string(Dataset), string(Model):
		kind, rest = Kind(first), after
	case "spaces", "buckets", "kernels":
		return Location{}, fmt.Errorf("%q: only datasets and models can be read from the Hub; download these files with `hf` and give their folder", address)
	}

	owner, rest, _ := strings.Cut(rest, "/")
	name, path, _ := strings.Cut(rest, "/")
	name, revision, hasRevision := strings.Cut(name, "@")
	at := Location{Repo{kind, owner + "/" + name}, DefaultRevision, path}
	if !isURL || !validRepoID(at.Repo.ID) {
		return Location{}, fmt.Errorf("%q names no Hub repository; write hf://datasets/OWNER/NAME[@REV]/PATH", address)
	}
	if hasRevision {
		whole := revision + "/" + path
		if match := specialRevision.FindStringSubmatch(whole); match != nil {
			revision, at.Path = match[1], whole[len(match[0]):]
		}
		var err error
		if at.Revision, err = parseRevision(revision); err != nil {
			return Location{}, fmt.Errorf("%q: %w", address, err)
		}
	}
	at.Path = strings.TrimRight(at.Path, "/")
	if at.Path != "" && !fs.ValidPath(at.Path) {
		return Location{}, fmt.Errorf("%q: write the path from the repository's root, without \"..\" or empty parts", address)
	}
	if at.Path == "." {
		at.Path = ""
	}
	return at, nil
}

// ParseRepo reads OWNER/NAME[@REV], or the hf:// address of a whole repository of that kind.
func ParseRepo(kind Kind, name string) (Location, error) {
	if IsURL(name) {
		at, err := ParseURL(name)
		if err == nil && (at.Repo.Kind != kind || at.Path != "") {
			err = fmt.Errorf("%q must name one of the Hub's %s, with no path inside it; write OWNER/NAME", name, kind)
		}
		return at, err
	}
	id, revision, hasRevision := strings.Cut(name, "@")
	if !validRepoID(id) {
		return Location{}, fmt.Errorf("%q names no Hub repository; write OWNER/NAME", name)
	}
	if !hasRevision {
		revision = DefaultRevision
	}
	revision, err := parseRevision(revision)
	if err != nil {
		return Location{}, fmt.Errorf("%q: %w", name, err)
	}
	return Location{Repo: Repo{kind, id}, Revision: revision}, nil
}

// parseRevision unescapes a revision, which will also be a path under the cache's refs folder.
func parseRevision(text string) (string, error) {
	revision, err := url.PathUnescape(text)
	if err != nil || !staysInside(revision) {
		return "", fmt.Errorf("%q is not a branch, a tag or a commit", text)
	}
	return revision, nil
}

func escapePath(path string) string {
	parts := strings.Split(path, "/")
	for i, part := range parts {
		parts[i] = url.PathEscape(part)
	}
	return strings.Join(parts, "/")
}

// displayURL leaves out the password and the query, which in a signed address is a credential.
func displayURL(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return "an invalid address"
	}
	return u.Scheme + "://" + u.Host + u.EscapedPath()
}
