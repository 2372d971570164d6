package server_test

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/postern-mcp/postern/server"
	"github.com/postern-mcp/postern/server/servertest"
	"github.com/postern-mcp/postern/store"
	"github.com/postern-mcp/postern/store/storetest"
)

func backUp(t *testing.T, st *store.Store) ([]byte, store.BackupInfo) {
	t.Helper()
	var backup bytes.Buffer
	info, err := st.Backup(t.Context(), &backup, "test")
	servertest.Must(t, err)
	return backup.Bytes(), info
}

// tableRows reads a table without the backup's code, in a form that is alike on both engines.
func tableRows(t *testing.T, st *store.Store, table string) (all []string) {
	t.Helper()
	rows, err := st.Pools()["reads"].QueryContext(t.Context(), "SELECT * FROM "+table)
	servertest.Must(t, err)
	defer rows.Close()
	columns, err := rows.Columns()
	servertest.Must(t, err)
	values, places := make([]sql.NullString, len(columns)), make([]any, len(columns))
	for i := range values {
		places[i] = &values[i]
	}
	for rows.Next() {
		servertest.Must(t, rows.Scan(places...))
		var row []string
		for _, value := range values {
			if truth, ok := map[string]string{"true": "1", "false": "0"}[value.String]; ok {
				value.String = truth
			}
			row = append(row, value.String)
		}
		all = append(all, fmt.Sprintf("%q", row))
	}
	servertest.Must(t, rows.Err())
	return slices.Sorted(slices.Values(all))
}

func TestABackupMovesAWholeStoreBetweenEngines(t *testing.T) {
	storetest.EachEngine(t, func(t *testing.T, from storetest.Database) {
		source := servertest.Start(t, from)
		admin, other := source.Default(t), source.NewTenant(t)
		agent := specAgent(admin)
		admin.Put("docs", "empty", "")
		admin.Put("docs", "bytes é", "\x00\xff")
		admin.Put("docs", "large", strings.Repeat("0123456789", 500_000))
		admin.Must(http.MethodPut, "/projects/docs/locks/empty", map[string][]string{"lockedFor": {"AI"}})
		agent.Door("docs").Call("doc_edit", servertest.Args{"path": "spec/a.md", "oldText": "words", "newText": "edits"})
		checkpoint := auditVerifies(t, admin).Checkpoint
		servertest.Must(t, source.Close())
		original := from.Open(t)
		backup, info := backUp(t, original)

		storetest.EachEngine(t, func(t *testing.T, to storetest.Database) {
			restored := to.Open(t)
			_, err := server.Restore(t.Context(), restored, bytes.NewReader(backup))
			servertest.Must(t, err)
			for table := range info.Rows {
				if table == "tenants" || table == "changes" {
					continue // the restore is itself a change
				}
				if !slices.Equal(tableRows(t, original, table), tableRows(t, restored, table)) {
					t.Errorf("the table %s differs", table)
				}
			}
			if _, err := server.Restore(t.Context(), restored, bytes.NewReader(backup)); !errors.Is(err, store.ErrNotEmpty) {
				t.Errorf("a second restore: %v", err)
			}

			url := servertest.Start(t, to).URL
			admin := servertest.NewAccount(t, url, admin.Tenant, admin.Token)
			door := servertest.NewAccount(t, url, agent.Tenant, agent.Token).Door("docs")
			if answer := door.Call("doc_read", servertest.Args{"path": "spec/a.md"}); answer.Body != "confidential edits\n" {
				t.Errorf("the agent reads %q", answer.Text)
			}
			admin.Put("docs", "spec/a.md", "written after the restore")
			auditVerifies(t, admin, "checkpoint", checkpoint.String())
			if got := auditRecords(t, servertest.NewAccount(t, url, other.Tenant, other.Token)); got[len(got)-1].Action != "store.restore" {
				t.Errorf("the other tenant's log is %+v", got)
			}
		})
	})
}

func TestABackupTakenUnderWritesIsOfOneMoment(t *testing.T) {
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		source := servertest.Start(t, db)
		admin := source.Default(t)
		door := specAgent(admin).Door("docs")
		var done atomic.Bool
		var writer sync.WaitGroup
		writing := make(chan struct{})
		writer.Go(func() {
			for i := 0; !done.Load(); i++ {
				_, _ = door.Try("doc_write", servertest.Args{"path": "spec/" + strconv.Itoa(i), "content": "x"})
				if i == 5 {
					close(writing)
				}
			}
		})
		<-writing
		backup, info := backUp(t, source.Store)
		done.Store(true)
		writer.Wait()

		target := storetest.SQLite(t)
		_, err := server.Restore(t.Context(), target.Open(t), bytes.NewReader(backup))
		servertest.Must(t, err)
		admin = admin.At(servertest.Start(t, target).URL)
		auditVerifies(t, admin)
		documents, writes := info.Rows["documents"], len(auditRecords(t, admin, "tool", "doc_write"))
		if diff := cmp.Diff([]int{documents, documents}, []int{info.Rows["versions"], writes + 3}); diff != "" || writes < 6 {
			t.Errorf("%d writes; versions and records differ from documents: %s", writes, diff)
		}
	})
}

func TestADamagedBackupRestoresNothing(t *testing.T) {
	source := servertest.Start(t, storetest.SQLite(t))
	specAgent(source.Default(t))
	backup, _ := backUp(t, source.Store)
	flip := func(at int) []byte {
		damaged := bytes.Clone(backup)
		damaged[at]++
		return damaged
	}
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		target := db.Open(t)
		for name, damaged := range map[string][]byte{
			"empty": nil, "another file": []byte("hello"), "half": backup[:len(backup)/2], "one byte short": backup[:len(backup)-1],
			"changed": flip(len(backup) / 2), "wrong checksum": flip(len(backup) - 1), "two in one": slices.Concat(backup, backup),
		} {
			if _, err := server.Restore(t.Context(), target, bytes.NewReader(damaged)); !errors.Is(err, store.ErrBadBackup) {
				t.Errorf("%s: %v", name, err)
			}
			if used, err := target.HasTenants(t.Context()); used || err != nil {
				t.Fatalf("%s: something was restored, %v", name, err)
			}
		}
	})
}

func TestAnEmptyDatabaseIsNotTakenForAStore(t *testing.T) {
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		if _, err := store.OpenExisting(t.Context(), db.Dir, db.URL); err == nil || !strings.Contains(err.Error(), "there is no store") {
			t.Errorf("opening gives %v", err)
		}
	})
}

func TestAStoreFromANewerReleaseIsRefused(t *testing.T) {
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		_, err := db.Open(t).Pools()["writes"].ExecContext(t.Context(), "INSERT INTO schema_migrations (name) VALUES ('9999_later.sql')")
		servertest.Must(t, err)
		_, startErr := server.Start(t.Context(), server.Config{DataDir: db.Dir, Database: db.URL, Listen: "127.0.0.1:0"})
		_, openErr := store.OpenExisting(t.Context(), db.Dir, db.URL)
		if !errors.Is(startErr, store.ErrNewerSchema) || !errors.Is(openErr, store.ErrNewerSchema) {
			t.Errorf("starting: %v; opening: %v", startErr, openErr)
		}
	})
}
