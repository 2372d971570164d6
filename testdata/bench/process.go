package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

func (b *bench) command(program string, args ...string) *exec.Cmd {
	return exec.CommandContext(b.ctx, program, args...) //nolint:gosec // the benchmark's own commands
}

func run(cmd *exec.Cmd) string {
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	require(err == nil, "%s: %v\n%s", cmd, err, &complaints)
	return string(output)
}

// process is a server that has logged its URL.
type process struct {
	pid  int
	url  string
	stop func()
}

var loggedURL = regexp.MustCompile(` url=(http://\S+)`)

func (b *bench) start(cmd *exec.Cmd) process {
	log := bufio.NewReader(must(cmd.StderrPipe()))
	check(cmd.Start())
	p := process{pid: cmd.Process.Pid, stop: sync.OnceFunc(func() {
		_ = cmd.Process.Signal(os.Interrupt) // it may have ended already
		_ = cmd.Wait()
	})}
	b.onExit(p.stop)
	for logged := ""; p.url == ""; {
		line, err := log.ReadString('\n')
		logged += line
		require(err == nil, "%s did not start:\n%s", cmd, logged)
		if found := loggedURL.FindStringSubmatch(line); found != nil {
			p.url = found[1]
		}
	}
	go func() { _, _ = io.Copy(os.Stderr, log) }()
	return p
}

// megabytes reads a figure that Linux keeps: VmRSS is the memory held now, and VmHWM the most ever.
func (p process) megabytes(figure string) float64 {
	_, rest, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", p.pid)))), figure+":")
	return must(strconv.ParseFloat(strings.Fields(rest)[0], 64)) * 1024 / 1e6
}
