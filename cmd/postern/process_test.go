//go:build linux

package main

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/postern-mcp/postern/server/servertest"
	"github.com/postern-mcp/postern/store/storetest"
)

// suppliedToken is the first admin's token in every store that these processes set up.
const suppliedToken = "vk_default_suppliedbythetestsandnosecret00"

// process is the real program, running until it is stopped or its test ends.
type process struct {
	cmd    *exec.Cmd
	exited chan struct{}
	err    error

	mu     sync.Mutex
	output bytes.Buffer
}

func (p *process) Write(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(b)
}

func (p *process) printed() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

func launch(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{cmd: cmd, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = p, p
	servertest.Must(t, cmd.Start())
	go func() {
		p.err = cmd.Wait()
		close(p.exited)
	}()
	t.Cleanup(func() {
		_ = p.stop(syscall.SIGKILL)
		if printed := p.printed(); t.Failed() || bytes.Contains([]byte(printed), []byte("DATA RACE")) {
			t.Errorf("%s printed:\n%s", cmd, printed[max(0, len(printed)-4000):])
		}
	})
	return p
}

func (p *process) stop(signal syscall.Signal) error {
	_ = p.cmd.Process.Signal(signal)
	return p.wait()
}

func (p *process) wait() error {
	<-p.exited
	return p.err
}

// eventually waits for a condition. The limit only keeps a failure from hanging.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// running is a server process, and its first admin.
type running struct {
	*process
	admin *servertest.Account
}

var servingAt = regexp.MustCompile(` url=(http://\S+)`)

// launchServer starts "serve", or the command in args, without waiting for it.
func launchServer(t *testing.T, db storetest.Database, args ...string) *process {
	t.Helper()
	tokenFile := filepath.Join(t.TempDir(), "token")
	servertest.Must(t, os.WriteFile(tokenFile, []byte(suppliedToken), 0o600))
	if len(args) == 0 {
		args = []string{"serve"}
	}
	cmd := exec.CommandContext(t.Context(), "postern", args...)
	cmd.Env = append(os.Environ(), "POSTERN_DATA="+db.Dir, "POSTERN_DATABASE="+db.URL, "POSTERN_LISTEN=127.0.0.1:0",
		"POSTERN_RATE_LIMIT=0", "POSTERN_ADMIN_TOKEN_FILE="+tokenFile)
	return launch(t, cmd)
}

func (p *process) serving(t *testing.T) running {
	t.Helper()
	var found []string
	eventually(t, "the server listens", func() bool {
		select {
		case <-p.exited:
			t.Fatalf("the server ended: %v", p.err)
		default:
		}
		found = servingAt.FindStringSubmatch(p.printed())
		return found != nil
	})
	return running{p, servertest.NewAccount(t, found[1], "default", suppliedToken)}
}

func serveProcess(t *testing.T, db storetest.Database, args ...string) running {
	t.Helper()
	return launchServer(t, db, args...).serving(t)
}

// serveReplicas starts them all at once, so that they race to set the store up.
func serveReplicas(t *testing.T, db storetest.Database, count int) []running {
	t.Helper()
	var starting []*process
	for range count {
		starting = append(starting, launchServer(t, db))
	}
	var replicas []running
	for _, p := range starting {
		replicas = append(replicas, p.serving(t))
	}
	return replicas
}

// command starts a client command against the server.
func (r running) command(t *testing.T, data string, args ...string) *process {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "postern", args...)
	cmd.Env = append(os.Environ(), "POSTERN_URL="+r.admin.URL, "POSTERN_TOKEN="+suppliedToken, "POSTERN_DATA="+data)
	return launch(t, cmd)
}

func (r running) verifyLog(t *testing.T) {
	t.Helper()
	if err := r.command(t, t.TempDir(), "audit", "verify").wait(); err != nil {
		t.Fatalf("the log does not verify: %v", err)
	}
}

// openProject creates the project "p", open to all, and returns a writer's token for it.
func (r running) openProject() *servertest.Account {
	r.admin.AddProject("p")
	r.admin.SetAccess("p", servertest.OpenToAll)
	return r.admin.AddAgent("bot", "p", "writer")
}

// door is the project "p"'s door on this server.
func (r running) door(agent *servertest.Account) servertest.Door {
	return agent.At(r.admin.URL).Door("p")
}

// inParallel runs work for 0 to n-1 at once, and fails the test on any error.
func inParallel(t *testing.T, n int, work func(i int) error) {
	t.Helper()
	failures := make([]error, n)
	var working sync.WaitGroup
	for i := range n {
		working.Go(func() { failures[i] = work(i) })
	}
	working.Wait()
	servertest.Must(t, errors.Join(failures...))
}
