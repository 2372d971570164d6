//go:build linux

package main

import (
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/postern-mcp/postern/server/servertest"
	"github.com/postern-mcp/postern/store/storetest"
)

const nobody = 65534

// unprivileged returns a command that runs in dir, as nobody if we are root:
// neither PostgreSQL nor PgBouncer runs as root.
func unprivileged(t *testing.T, dir, program string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(program, args...) //nolint:noctx // launch ends it
	cmd.Dir = dir
	if os.Geteuid() == 0 {
		servertest.Must(t, os.Chown(dir, nobody, nobody))
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

// openDir is a temporary folder that another user can reach, unlike t.TempDir.
func openDir(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "postern") //nolint:usetesting // see above
	servertest.Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func listenLocally(t *testing.T) net.Listener {
	t.Helper()
	listener, err := (&net.ListenConfig{}).Listen(t.Context(), "tcp", "127.0.0.1:0")
	servertest.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func unusedPort(t *testing.T) string {
	t.Helper()
	listener := listenLocally(t)
	servertest.Must(t, listener.Close())
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return port
}

func awaitDatabase(t *testing.T, url string) {
	t.Helper()
	eventually(t, "the database answers", func() bool {
		conn, err := pgx.Connect(t.Context(), url)
		return err == nil && conn.Close(t.Context()) == nil
	})
}

// ownPostgres is a PostgreSQL server that a test may stop and damage.
type ownPostgres struct {
	storetest.Database
	t              *testing.T
	bin, dir, port string
	*process
}

func startOwnPostgres(t *testing.T, dir string) *ownPostgres {
	t.Helper()
	storetest.Env(t, "POSTERN_TEST_POSTGRES")
	// Debian keeps the server's programs off PATH.
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(found) == 0 {
		found = []string{storetest.Program(t, "initdb")}
	}
	pg := &ownPostgres{t: t, bin: filepath.Dir(found[0]), dir: dir, port: unusedPort(t)}
	pg.Database = storetest.Database{Dir: t.TempDir(), URL: "postgres://postgres@127.0.0.1:" + pg.port + "/postgres?sslmode=disable"}
	pg.run(found[0], "--no-sync", "--auth=trust", "--username=postgres", "--locale=C", "--encoding=UTF8", "data")
	pg.start()
	return pg
}

func (pg *ownPostgres) run(program string, args ...string) {
	pg.t.Helper()
	servertest.Must(pg.t, launch(pg.t, unprivileged(pg.t, pg.dir, program, args...)).wait())
}

func (pg *ownPostgres) start() {
	pg.t.Helper()
	server := launch(pg.t, unprivileged(pg.t, pg.dir, filepath.Join(pg.bin, "postgres"), "-D", "data", "-p", pg.port,
		"-c", "listen_addresses=127.0.0.1", "-c", "unix_socket_directories="))
	pg.t.Cleanup(func() { _ = server.stop(syscall.SIGQUIT) })
	pg.process = server
	awaitDatabase(pg.t, pg.URL)
}

// behindPgBouncer returns the same database through a pooler in transaction mode.
func behindPgBouncer(t *testing.T, db storetest.Database) storetest.Database {
	t.Helper()
	direct, err := pgx.ParseConfig(db.URL)
	servertest.Must(t, err)
	dir, port := openDir(t), unusedPort(t)
	settings := fmt.Sprintf(`[databases]
postern = host=%s port=%d dbname=%s user=%s connect_query='SET search_path = %s'
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 10
`, direct.Host, direct.Port, direct.Database, direct.User, direct.RuntimeParams["search_path"], port)
	servertest.Must(t, os.WriteFile(filepath.Join(dir, "pgbouncer.ini"), []byte(settings), 0o644)) // read by another user
	launch(t, unprivileged(t, dir, storetest.Program(t, "pgbouncer"), "pgbouncer.ini"))
	db.URL = "postgres://anyone@127.0.0.1:" + port + "/postern?sslmode=disable"
	awaitDatabase(t, db.URL)
	return db
}

// behindProxy returns the same database through a proxy that passes nothing
// while stalled is locked, yet keeps every connection open.
func behindProxy(t *testing.T, db storetest.Database, stalled *sync.RWMutex) storetest.Database {
	t.Helper()
	address, err := url.Parse(db.URL)
	servertest.Must(t, err)
	target, listener := address.Host, listenLocally(t)
	relay := func(to, from net.Conn) {
		_, _ = io.Copy(stallingWriter{to, stalled}, from)
		_ = to.Close()
	}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			if far, err := (&net.Dialer{}).DialContext(t.Context(), "tcp", target); err == nil {
				go relay(near, far)
				go relay(far, near)
			}
		}
	}()
	address.Host = listener.Addr().String()
	db.URL = address.String()
	return db
}

type stallingWriter struct {
	io.Writer
	stalled *sync.RWMutex
}

func (w stallingWriter) Write(b []byte) (int, error) {
	w.stalled.RLock()
	defer w.stalled.RUnlock()
	return w.Writer.Write(b)
}
