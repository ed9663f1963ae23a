package main

import (
	"errors"
	"fmt"

	"github.com/rollsift/rollsift/pipeline"
)

const (
	exitFailed      = 1
	exitUsage       = 2
	exitFault       = 3
	exitInterrupted = 130
)

type exitError struct {
	error
	code int
}

func (e exitError) Unwrap() error { return e.error }

// usagef reports arguments that make no sense.
func usagef(format string, args ...any) error {
	return exitError{fmt.Errorf(format, args...), exitUsage}
}

// faultf reports that a check ran and found something.
func faultf(format string, args ...any) error {
	return exitError{fmt.Errorf(format, args...), exitFault}
}

// classify gives an error its exit code. A config's faults start with their place, so that editors can jump to it.
func classify(err error) (code int, prefix string) {
	if _, ok := errors.AsType[*pipeline.ConfigError](err); ok {
		return exitUsage, ""
	}
	if coded, ok := errors.AsType[exitError](err); ok {
		return coded.code, "rollsift: "
	}
	return exitFailed, "rollsift: "
}
