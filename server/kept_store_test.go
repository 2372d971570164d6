package server_test

import (
	"bytes"
	"compress/gzip"
	"flag"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/postern-mcp/postern/server"
	"github.com/postern-mcp/postern/server/servertest"
	"github.com/postern-mcp/postern/store"
	"github.com/postern-mcp/postern/store/storetest"
	"github.com/postern-mcp/postern/store/token"
)

var keepStores = flag.Bool("keep-stores", false, "rewrite the stores in testdata/stores")

// keptToken opens the kept stores and nothing else. It never expires.
const keptToken = "vk_default_anexampleforthekeptstoresonly00"

func keptFile(db storetest.Database, suffix string) string {
	name := map[bool]string{true: "sqlite", false: "postgres"}[db.URL == ""]
	return filepath.Join("..", "testdata", "stores", name+suffix)
}

// TestAKeptStoreStillWorks fails when a change would strand existing stores.
// Such a change needs a new migration; `make kept-stores` is for a new baseline.
func TestAKeptStoreStillWorks(t *testing.T) {
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		if *keepStores {
			keepStore(t, db)
			return
		}
		t.Log("if the schema was changed in place on purpose, run `make kept-stores`")
		loadKeptStore(t, db)
		checkpoint, err := os.ReadFile(keptFile(db, ".checkpoint"))
		servertest.Must(t, err)
		s := servertest.Start(t, db)
		admin := servertest.NewAccount(t, s.URL, "default", keptToken)
		door := admin.Door("docs")

		if answer := door.Call("doc_edit", servertest.Args{"path": "spec/a.md", "oldText": "edits", "newText": "news"}); !answer.OK() {
			t.Errorf("editing: %s", answer.Text)
		}
		if answer := door.Call("doc_read", servertest.Args{"path": "hr/pay.md"}); answer.Code != "path_not_allowed" {
			t.Errorf("reading outside the entry: %s", answer.Text)
		}
		if first, err := s.Store.DocumentAt(t.Context(), "default", "docs", "spec/a.md", 1); string(first.Content) != "confidential words\n" {
			t.Errorf("the first version is %q, %v", first.Content, err)
		}
		auditVerifies(t, admin, "checkpoint", string(checkpoint))

		// A backup reads every column of today's schema, and a restore writes each.
		backup, _ := backUp(t, s.Store)
		_, err = server.Restore(t.Context(), storetest.SQLite(t).Open(t), bytes.NewReader(backup))
		servertest.Must(t, err)
	})
}

func loadKeptStore(t *testing.T, db storetest.Database) {
	t.Helper()
	packed, err := os.ReadFile(keptFile(db, ".gz"))
	servertest.Must(t, err)
	unpacker, err := gzip.NewReader(bytes.NewReader(packed))
	servertest.Must(t, err)
	content, err := io.ReadAll(unpacker)
	servertest.Must(t, err)
	if db.URL == "" {
		servertest.Must(t, os.WriteFile(db.File(), content, 0o600))
	} else {
		storetest.Exec(t, db.URL, string(content))
	}
}

func keepStore(t *testing.T, db storetest.Database) {
	t.Helper()
	s := servertest.Start(t, db)
	admin := s.Default(t)
	agent := specAgent(admin)
	agent.Door("docs").Call("doc_edit", servertest.Args{"path": "spec/a.md", "oldText": "words", "newText": "edits"})
	agent.Door("docs").Call("doc_read", servertest.Args{"path": "hr/pay.md"})
	admin.Must(http.MethodPut, "/projects/docs/locks/hr/pay.md", map[string][]string{"lockedFor": {"AI"}})
	secret, err := token.Adopt(keptToken)
	servertest.Must(t, err)
	_, err = s.Store.Change(t.Context(), admin.Tenant, func(c *store.Change) error {
		_, err := c.CreateToken(t.Context(), secret, token.Details{}, store.Holder{User: server.FirstAdmin, Profile: "account"})
		return err
	})
	servertest.Must(t, err)
	checkpoint := auditVerifies(t, admin).Checkpoint
	servertest.Must(t, s.Close())

	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err = packer.Write(dumpDatabase(t, db))
	servertest.Must(t, err)
	servertest.Must(t, packer.Close())
	servertest.Must(t, os.WriteFile(keptFile(db, ".gz"), packed.Bytes(), 0o600))
	servertest.Must(t, os.WriteFile(keptFile(db, ".checkpoint"), []byte(checkpoint.String()+"\n"), 0o600))
}

// dumpSettings matches the lines of a dump that are for psql, or tie it to one schema or server.
var dumpSettings = regexp.MustCompile(`(?m)^(\\.*|--.*|SET .*|SELECT pg_catalog\.set_config.*|CREATE SCHEMA .*|)\n`)

// dumpDatabase returns the SQLite file, or SQL that fills the current schema.
func dumpDatabase(t *testing.T, db storetest.Database) []byte {
	t.Helper()
	if db.URL == "" {
		file, err := os.ReadFile(db.File())
		servertest.Must(t, err)
		return file
	}
	address, err := url.Parse(db.URL)
	servertest.Must(t, err)
	schema := address.Query().Get("search_path")
	dump, err := exec.Command(storetest.Program(t, "pg_dump"), "--inserts", "--no-owner", "--no-privileges", "--schema", schema,
		storetest.Env(t, "POSTERN_TEST_POSTGRES")).Output()
	servertest.Must(t, err)
	return []byte(strings.ReplaceAll(dumpSettings.ReplaceAllString(string(dump), ""), schema+".", ""))
}
