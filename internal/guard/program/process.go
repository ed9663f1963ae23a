package program

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/rollsift/rollsift/internal/base/term"
	"github.com/rollsift/rollsift/internal/base/textfile"
)

// timeToExit is how long a program may go on after its input or its output has ended.
const timeToExit = 5 * time.Second

// A process is one running copy of the program.
type process struct {
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *os.File
	lines  *bufio.Scanner
	asked  int64
	// killGroup also reaches the processes that the program started. It can be called again.
	killGroup func()

	// exited is closed once stderr is complete and the exit status is known.
	exited chan struct{}
	stderr tail
}

func start(command Command) (_ *process, err error) {
	p := &process{cmd: exec.Command(command.Path, command.Args...), exited: make(chan struct{})}
	// The pipe of exec.Cmd would be closed on exit, with the last answer still unread.
	stdout, childEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childEnd.Close()
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr, p.cmd.WaitDelay = command.Dir, childEnd, &p.stderr, time.Second
	if p.stdin, err = p.cmd.StdinPipe(); err == nil {
		p.killGroup, err = startInGroup(p.cmd)
	}
	if err != nil {
		stdout.Close()
		return nil, fmt.Errorf("the program cannot be started: %w; a script needs a #! line, or its interpreter before it in run", err)
	}
	p.stdout, p.lines = stdout, bufio.NewScanner(stdout)
	p.lines.Buffer(nil, textfile.MaxRecord)
	go func() {
		_ = p.cmd.Wait() // ProcessState has the outcome.
		p.killGroup()
		close(p.exited)
	}()
	return p, nil
}

// exchange writes and reads at once, since a program may answer while it still reads, and a pipe holds little.
// After an error the process is good only for kill.
func (p *process) exchange(ctx context.Context, request []byte, timeout time.Duration) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf(
		"the program gave no answer in %v; it must end each answer with a line break and flush it, and a slow one needs a higher command.timeout", timeout))
	defer cancel()
	written, answered := make(chan struct{}), make(chan bool, 1)
	go func() {
		_, _ = p.stdin.Write(request) // The reader finds out why a program has stopped listening.
		close(written)
	}()
	go func() {
		ok := p.lines.Scan()
		if ok {
			<-written
		}
		answered <- ok
	}()
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case ok := <-answered:
		if ok {
			return p.lines.Bytes(), nil
		}
	}
	if errors.Is(p.lines.Err(), bufio.ErrTooLong) {
		return nil, fmt.Errorf("the program's answer is longer than the limit of %s", term.Bytes(textfile.MaxRecord))
	}
	const duty = "it must answer every line until its input ends"
	select {
	case <-p.exited:
		return nil, fmt.Errorf("the program ended without an answer (%v); %s", p.cmd.ProcessState, duty)
	case <-time.After(timeToExit):
		return nil, errors.New("the program closed its standard output; " + duty)
	}
}

func (p *process) kill() {
	p.killGroup()
	_ = p.cmd.Process.Kill() // It may have left the group, or have ended.
	<-p.exited
	p.stdout.Close()
}

// finish waits for a program whose input is closed, until grace ends.
func (p *process) finish(grace context.Context) (err error) {
	select {
	case <-p.exited:
	case <-grace.Done():
	}
	select {
	case <-p.exited:
		if !p.cmd.ProcessState.Success() {
			err = fmt.Errorf("the program failed after its last answer (%v)", p.cmd.ProcessState)
		}
	default:
		err = fmt.Errorf("the program was killed because it was still running %v after its input ended", timeToExit)
	}
	p.kill()
	return errors.Join(err, p.lastWords())
}

// lastWords is valid after kill.
func (p *process) lastWords() error {
	text := strings.TrimSpace(strings.ToValidUTF8(string(p.stderr.end), ""))
	if text == "" {
		return nil
	}
	return errors.New("the program's standard error ends with:\n  " + strings.ReplaceAll(text, "\n", "\n  "))
}

// A tail keeps the end of what is written to it.
type tail struct{ end []byte }

func (t *tail) Write(text []byte) (int, error) {
	const most = 4000
	if t.end = append(t.end, text...); len(t.end) > most {
		t.end = bytes.Clone(t.end[len(t.end)-most:])
	}
	return len(text), nil
}
