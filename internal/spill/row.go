package spill

import (
	"slices"
	"unsafe"

	"github.com/rollsift/rollsift/pipeline/dataset"
)

// putRow leaves out the record number, which is not final yet, and the labels,
// which follow from ids and mask. It leaves out the tools too: many rows share them.
func (e *encoder) putRow(row *dataset.Row) {
	putList(e, row.Messages, e.string)
	putList(e, row.Trained, e.bool)
	e.string(row.TaskName)
	e.int(row.Turns)
	putList(e, row.BackingDatasets, e.string)
	e.string(row.Run)
	e.string(row.Source)
	e.int(int64(row.Conversation))
	putOptional(e, row.Model, e.string)
	putOptional(e, row.Reward, e.float)
	putList(e, row.Rewards, func(r dataset.Reward) { e.string(r.Name); e.float(r.Value) })
	putOptional(e, row.ExceptionType, e.string)
	putList(e, row.Faults, e.string)
	e.int(row.Tokens)
	e.int(row.TrainableTokens)
	e.bytes(bytesOf(row.InputIDs))
	e.bytes(bytesOf(row.AssistantMasks))
}

// getRow reuses the token arrays of the row that it overwrites.
func (d *decoder) getRow(row *dataset.Row) {
	row.Messages = getList(d, d.string)
	row.Trained = getList(d, d.bool)
	row.TaskName = d.string()
	row.Turns = d.int()
	row.BackingDatasets = getList(d, d.string)
	row.Run = d.string()
	row.Source = d.string()
	row.Conversation = int32(d.int())
	row.Model = getOptional(d, d.string)
	row.Reward = getOptional(d, d.float)
	row.Rewards = getList(d, func() dataset.Reward { return dataset.Reward{Name: d.string(), Value: d.float()} })
	row.ExceptionType = getOptional(d, d.string)
	row.Faults = getList(d, d.string)
	row.Tokens = d.int()
	row.TrainableTokens = d.int()

	ids, mask := d.bytes(), d.bytes()
	n := len(mask)
	row.InputIDs = slices.Grow(row.InputIDs[:0], n)[:n]
	copy(bytesOf(row.InputIDs), ids)
	row.AssistantMasks = unsafe.Slice((*int8)(unsafe.Pointer(unsafe.SliceData(mask))), n)
	row.Labels = slices.Grow(row.Labels[:0], n)[:n]
	for i, id := range row.InputIDs {
		if mask[i] == 0 {
			id = dataset.IgnoreLabel
		}
		row.Labels[i] = id
	}
}
