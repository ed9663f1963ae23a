package input

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rollsift/rollsift/internal/base/jsonval"
	"github.com/rollsift/rollsift/internal/base/taskname"
	"github.com/rollsift/rollsift/internal/input/format"
	"github.com/rollsift/rollsift/internal/input/table"
	"github.com/rollsift/rollsift/pipeline/rollout"
)

// NotInScores is the warning for a rollout that its input's table of scores has no row for.
const NotInScores = "not_in_scores"

// scoreKeys are the columns that say which rollout a row is about. The first four are
// the ledger's, and the others are fields at the top of the rollout's own record.
var scoreKeys = []string{
	"run", "source", "record", "task_name",
	"id", "uuid", "session_id", "instance_id", "task_id", "example_id", "trial_name", "trial", "epoch", "_ng_task_index", "_ng_rollout_index",
}

var decimalComma = regexp.MustCompile(`^-?\d[\d.]{0,20},\d{1,20}$`)

// A ScoreTable holds the named scores that a judge gave to single rollouts.
type ScoreTable struct {
	// Places names each row for a person.
	Places []string
	// Unused are the columns that hold no numbers, such as a judge's reasons.
	Unused []string

	keys []string
	// numeric has the names of the scores.
	numeric map[string]bool
	rowOf   map[string]int
	scores  [][]rollout.Reward
}

// ReadScores reads a table in which some columns identify a rollout and the rest are its scores.
func ReadScores(path string) (*ScoreTable, error) {
	numeric, textAt := map[string]bool{}, map[string]string{}
	t := &ScoreTable{numeric: numeric, rowOf: map[string]int{}}
	for row, err := range table.Read(path, table.Options{Keys: scoreKeys}) {
		if err != nil {
			return nil, fmt.Errorf("scores: %w", err)
		}
		cells := jsonval.Value(row.JSON).Object()
		if err := t.addKey(row.Place(), cells); err != nil {
			return nil, fmt.Errorf("scores: %s: %w", row.Place(), err)
		}
		var scores []rollout.Reward
		for _, cell := range flatten("", cells) {
			switch score := cell.Value.Score(); {
			case cell.Key == "" || slices.ContainsFunc(t.keys, func(key string) bool { return table.Fold(key) == table.Fold(cell.Key) }):
			case score != nil:
				scores, numeric[cell.Key] = append(scores, rollout.Reward{Name: cell.Key, Value: *score}), true
			case row.Delimiter == ';' && decimalComma.MatchString(cell.Value.Text()):
				// In such a table 1.200 would mean 1200, so its other columns cannot be trusted either.
				return nil, fmt.Errorf("scores: %s: %.60q is %s, with a decimal comma; save the table with decimal points and no thousands separators", row.Place(), cell.Key, cell.Value.Text())
			case !isMissing(cell.Value) && textAt[cell.Key] == "":
				textAt[cell.Key] = row.Place()
			}
		}
		t.scores = append(t.scores, scores)
	}
	for _, name := range slices.Sorted(maps.Keys(textAt)) {
		if numeric[name] {
			return nil, fmt.Errorf("scores: %s: %.60q is not a number, true or false, as it is in other rows; fix the cell or leave it empty", textAt[name], name)
		}
		t.Unused = append(t.Unused, name)
	}
	if len(numeric) == 0 {
		return nil, fmt.Errorf("scores: %s has no column of numbers", path)
	}
	return t, nil
}

// addKey files the next row. The first decides which columns are keys.
func (t *ScoreTable) addKey(place string, cells jsonval.Object) error {
	if t.keys == nil {
		t.keys = slices.DeleteFunc(slices.Clone(scoreKeys), func(key string) bool { return column(cells, []string{key}) == "" })
	}
	if len(t.keys) == 0 {
		return fmt.Errorf("no column says which rollout the row is about; add source and record as in the ledger, or some of %s", strings.Join(scoreKeys[3:], ", "))
	}
	var values []string
	for _, key := range t.keys {
		value := column(cells, []string{key}).Text()
		if values = append(values, value); strings.TrimSpace(value) == "" {
			return fmt.Errorf("the row has no %s", key)
		}
	}
	if earlier, taken := t.rowOf[joinKey(values)]; taken {
		return fmt.Errorf("the row has the same %s as %s; keep one row for each rollout", strings.Join(t.keys, " and "), t.Places[earlier])
	}
	t.rowOf[joinKey(values)], t.Places = len(t.Places), append(t.Places, place)
	return nil
}

func joinKey(values []string) string {
	var key strings.Builder
	for _, value := range values {
		// pandas writes the whole numbers of a column with gaps as 3.0.
		if whole, found := strings.CutSuffix(value, ".0"); found && strings.Trim(whole, "0123456789") == "" {
			value = whole
		}
		key.WriteString(taskname.Key(value) + "\x00")
	}
	return key.String()
}

// flatten names the scores inside an object as OUTER.INNER.
func flatten(prefix string, cells jsonval.Object) (flat jsonval.Object) {
	for _, cell := range cells {
		if name := prefix + strings.ToValidUTF8(cell.Key, "\ufffd"); cell.Value.Object() != nil && strings.Count(name, ".") < 3 {
			flat = append(flat, flatten(name+".", cell.Value.Object())...)
		} else {
			flat = append(flat, jsonval.Member{Key: name, Value: cell.Value})
		}
	}
	return flat
}

// find returns the row for a rollout, whose record has this position in the whole file.
func (t *ScoreTable) find(r *rollout.Rollout, rec *format.Record, position int64) (row int, found bool) {
	// The table may leave out a prefix that the task's name has.
	for _, task := range taskname.Forms(r.TaskName) {
		values := make([]string, len(t.keys))
		for i, key := range t.keys {
			switch own := format.Top(rec).Get(key).Text(); {
			case key == "run":
				values[i] = r.Run
			case key == "source":
				values[i] = r.Source
			case key == "record":
				values[i] = strconv.FormatInt(position, 10)
			case key == "task_name", own == "" && (key == "instance_id" || key == "task_id"):
				values[i] = task
			case own == "" && key == "session_id":
				values[i] = r.Attempt.Session
			default:
				values[i] = own
			}
		}
		if row, found = t.rowOf[joinKey(values)]; found {
			break
		}
	}
	return row, found
}

// addScores gives a rollout those of its row, in place of any that it has under the same names.
func (p *pass) addScores(r *rollout.Rollout, rec *format.Record) {
	row, found := p.scores.find(r, rec, p.recordsBefore+r.Record)
	if !found {
		r.Warn(NotInScores)
		return
	}
	p.result.Scored = append(p.result.Scored, int64(row))
	for _, score := range p.scores.scores[row] {
		r.Rewards = append(slices.DeleteFunc(r.Rewards, func(own rollout.Reward) bool { return own.Name == score.Name }), score)
	}
}
