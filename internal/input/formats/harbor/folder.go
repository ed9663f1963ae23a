package harbor

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/internal/base/pyjson"
	"github.com/rollsift/rollsift/internal/base/textfile"
	"github.com/rollsift/rollsift/internal/input/disk"
	"github.com/rollsift/rollsift/internal/input/format"
)

const trajectoryName = "trajectory.json"

var (
	// trialFolders hold a trial's logs and files, of which only the trajectories are read.
	trialFolders = []string{"agent", "user-agent", "verifier", "artifacts", "steps", "seats"}
	trialFiles   = []string{"result.json", "config.json", "lock.json"}
	// trajectoryPart matches the files that Harbor names after the trajectory that refers to them.
	trajectoryPart = regexp.MustCompile(`^(.+?)\.(?:cont-\d+|summarization-\d+-\w+)\.json$`)
)

// trialOf returns the trial whose trajectory, result or settings a file is by its name, or "".
func trialOf(path string) string {
	dir, name := filepath.Dir(path), disk.PlainName(path)
	switch {
	case name == "result.json" || name == "config.json":
		return dir
	case name != trajectoryName || filepath.Base(dir) != "agent":
		return ""
	}
	if steps := filepath.Dir(filepath.Dir(dir)); filepath.Base(steps) == "steps" {
		return filepath.Dir(steps)
	}
	return filepath.Dir(dir)
}

func trajectoriesIn(trial string) []string {
	paths, _ := disk.Glob(trial, []string{"steps", "*", "agent", trajectoryName + "{,.gz,.zst}"}, nil) // what cannot be listed is missing
	if path := disk.FindPlain(filepath.Join(trial, "agent", trajectoryName)); paths == nil && path != "" {
		return []string{path}
	}
	slices.SortFunc(paths, disk.ComparePaths)
	return paths
}

// trialHeads lists the files that can stand for the trial in dir, the best first, and none if it is no trial.
func trialHeads(dir string) []string {
	heads := trajectoriesIn(dir)
	for _, name := range []string{"result.json", "config.json"} {
		if path := disk.FindPlain(filepath.Join(dir, name)); path != "" {
			heads = append(heads, path)
		}
	}
	if !slices.ContainsFunc(heads, func(path string) bool { return disk.PlainName(path) == trajectoryName || namesTrial(path) }) {
		return nil
	}
	return heads
}

// namesTrial tells a trial's result or settings from a job's, and from anyone else's.
func namesTrial(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	source, err := textfile.Open(path)
	if err != nil {
		return false
	}
	defer source.Close()
	head, _ := io.ReadAll(io.LimitReader(source, 1<<20)) // damage is reported when the file is read
	named, ofTask := false, false
	for key := range pyjson.Members(format.View(head)) {
		named, ofTask = named || key == "trial_name", ofTask || key == "task" || key == "task_id" || key == "agent_info"
	}
	return named && ofTask
}

// surveyHarbor has one file stand for each trial, and keeps the others from being read as rollouts.
func surveyHarbor(_ format.Input, files []*format.Candidate) {
	heads, members := map[string][]string{}, map[string][]*format.Candidate{}
	byPath := make(map[string]*format.Candidate, len(files))
	for _, c := range files {
		byPath[c.Path] = c
		if trial := enclosingTrial(c.Path, heads); trial != "" {
			members[trial] = append(members[trial], c)
		}
	}
	for trial, files := range members {
		var head *format.Candidate
		for _, path := range heads[trial] {
			head = cmp.Or(head, byPath[path])
		}
		for _, c := range files {
			c.Unknown = false
			// A user may mean an artifact that they name, but an agent's own log repeats its trajectory.
			if c != head && c.Skip == "" && (!c.Named || !disk.Within(c.Path, filepath.Join(trial, "artifacts"))) {
				c.Skip = "part of a Harbor trial"
			}
		}
		if head != nil {
			head.Run, head.Side = filepath.Dir(trial), trialSide(trial, heads[trial])
		}
	}
	for _, c := range files {
		if name := filepath.Base(c.Path); c.Skip == "" && (strings.Contains(name, ".cont-") || strings.Contains(name, ".summarization-")) {
			if match := trajectoryPart.FindStringSubmatch(disk.PlainName(name)); match != nil {
				if head := byPath[disk.FindPlain(filepath.Join(filepath.Dir(c.Path), match[1]+".json"))]; head != nil {
					c.Skip, head.Side = "part of an ATIF trajectory", append(head.Side, c.Path)
				}
			}
		}
	}
}

// enclosingTrial returns the outermost trial that a file is part of, or "". heads remembers trialHeads.
func enclosingTrial(path string, heads map[string][]string) (trial string) {
	for own, dir := path, filepath.Dir(path); own != dir; own, dir = dir, filepath.Dir(dir) {
		if slices.Contains(trialFolders, filepath.Base(own)) || (own == path && slices.Contains(trialFiles, disk.PlainName(own))) {
			if _, known := heads[dir]; !known {
				heads[dir] = trialHeads(dir)
			}
			if heads[dir] != nil {
				trial = dir
			}
		}
	}
	return trial
}

// trialSide lists the files whose change must cause a trial to be read again.
func trialSide(trial string, heads []string) []string {
	side := append(slices.Clone(heads), filepath.Join(trial, "verifier", "reward.json"), filepath.Join(trial, "verifier", "reward.txt"))
	for _, head := range heads {
		if disk.PlainName(head) == trajectoryName {
			beside, _ := disk.Glob(filepath.Dir(head), []string{"*.json{,.gz,.zst}"}, nil)
			side = append(side, beside...)
		}
	}
	slices.Sort(side)
	return slices.Compact(side)
}

// A confinedFolder reads only the files that lie in it. An agent can write to its
// own log folder, so neither the references nor the links there are trusted.
type confinedFolder string

var errOutside = errors.New("it leads out of the trial's folder")

func (dir confinedFolder) join(names ...string) string {
	return filepath.Join(append([]string{string(dir)}, names...)...)
}

// resolve returns a regular file's path with links resolved.
func (dir confinedFolder) resolve(path string) (string, error) {
	if !disk.Within(path, string(dir)) {
		return "", errOutside
	}
	root, rootErr := filepath.EvalSymlinks(string(dir))
	resolved, err := filepath.EvalSymlinks(cmp.Or(disk.FindPlain(path), path))
	if rootErr != nil || err != nil {
		return "", fs.ErrNotExist
	}
	if !disk.Within(resolved, root) && filepath.Dir(resolved) != disk.HubBlobs(root) {
		return "", errOutside
	}
	if info, err := os.Stat(resolved); err != nil || !info.Mode().IsRegular() {
		return "", errors.New("it is not a regular file")
	}
	return resolved, nil
}

func (dir confinedFolder) read(path string) (text, resolved string, err error) {
	if resolved, err = dir.resolve(path); err != nil {
		return "", "", err
	}
	data, err := textfile.ReadFile(resolved, textfile.MaxRecord)
	if err != nil {
		return "", "", errors.New(strings.ReplaceAll(err.Error(), resolved, "the file"))
	}
	return format.View(data), resolved, nil
}

func (dir confinedFolder) readJSON(path string) (object jsonval.Object, resolved string, err error) {
	text, resolved, err := dir.read(path)
	if err != nil {
		return nil, "", err
	}
	s := pyjson.NewScanner(text)
	object = jsonval.ScanObject(s)
	if err := s.End(); err != nil {
		return nil, "", format.NotJSON(err)
	}
	if len(object) == 0 {
		return nil, "", errors.New("the file is not a JSON object, or is an empty one")
	}
	return object, resolved, nil
}
