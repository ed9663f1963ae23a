package initialize

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/rollsift/rollsift/internal/input"
)

// sampleUnknown reads an input that holds no known format with the fields that its first record suggests.
func (d *Draft) sampleUnknown(ctx context.Context, path string, in input.Input, first *sample) (*entry, error) {
	if in.Fields = first.proposed; in.Fields != (input.Fields{}) {
		s, err := takeSample(ctx, in)
		if err != nil {
			return nil, err
		}
		if len(s.rollouts) > 0 {
			d.warnf("%s: the records are in no known format, and their keys are %s; the config reads them with fields: {%s}, which is a guess",
				path, first.keys, strings.Join(input.SpellFields(in.Fields), ", "))
			return &entry{path: path, sample: s, fields: in.Fields}, nil
		}
	}
	message := strings.TrimSuffix("found no rollouts in "+path+": "+first.cause, ": ")
	if first.keys != "" && !strings.Contains(message, first.keys) {
		message += fmt.Sprintf("; its keys are %s", first.keys)
	}
	if !strings.Contains(message, first.keyedAdvice) {
		message += first.keyedAdvice
	}
	return nil, errors.New(message + "\nrollsift reads the files of agent frameworks, and chat records with messages, conversations, or a prompt and a completion." +
		"\nFor other records, write a config that names fields.messages, or fields.prompt and fields.completion")
}
