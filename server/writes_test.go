package server_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/document"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/servertest"
	"github.com/postern-mcp/postern/store/storetest"
)

func openAs(t *testing.T, s *servertest.Server, account *servertest.Account, project string) *document.Project {
	t.Helper()
	caller, err := s.Auth.Authenticate(t.Context(), account.Tenant, account.Token, auth.Origin{Via: audit.ViaAPI})
	servertest.Must(t, err)
	p, err := s.Documents.Open(t.Context(), caller, project)
	servertest.Must(t, err)
	return p
}

// Each change lands on another replica after the write was planned, and before it commits.
func TestAWriteIsDecidedAgainInsideItsTransaction(t *testing.T) {
	changes := map[fault.Code]func(admin, writer *servertest.Account){
		fault.Unauthenticated: func(admin, writer *servertest.Account) {
			admin.Must(http.MethodDelete, client.Path("tokens", writer.TokenID), nil)
		},
		fault.PermissionDenied: func(admin, _ *servertest.Account) { admin.Grant("writer", "p", "reader") },
		fault.DocumentLocked: func(admin, _ *servertest.Account) {
			admin.Must(http.MethodPut, "/projects/p/locks/a.md", map[string]any{"lockedFor": []string{"USER"}})
		},
		fault.Conflict: func(admin, _ *servertest.Account) { admin.Put("p", "a.md", "theirs") },
		fault.NotFound: func(admin, _ *servertest.Account) { admin.Must(http.MethodDelete, "/projects/p", nil) },
	}
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		here, there := servertest.Start(t, db), servertest.Start(t, db)
		for want, change := range changes {
			admin := there.NewTenant(t)
			admin.AddProject("p")
			admin.Put("p", "a.md", "old")
			admin.AddUser("writer", "human")
			admin.Grant("writer", "p", "writer")
			writer := admin.Issue("writer", "account", "")
			p := openAs(t, here, writer, "p")
			old, err := p.Get(t.Context(), "a.md")
			servertest.Must(t, err)

			var meanwhile sync.Once
			_, err = p.WriteOne(t.Context(), document.Write{Path: "a.md", Make: func(current *document.Document) ([]byte, error) {
				meanwhile.Do(func() { change(admin, writer) })
				return []byte("ours"), document.Expect(current, "a.md", old.Hash)
			}})
			if content, _ := admin.Read("p", "a.md"); fault.CodeOf(err) != want || content == "ours" {
				t.Errorf("want %s; got %v, and the document holds %q", want, err, content)
			}
		}
	})
}

func TestADoorsCallIsAskedAgainWhenTheAccessFileChanges(t *testing.T) {
	s := servertest.Start(t, storetest.SQLite(t))
	admin := s.Default(t)
	admin.AddProject("p")
	refusal := fault.New(fault.PermissionDenied, "no longer")
	var meanwhile sync.Once
	_, err := openAs(t, s, admin, "p").Write(t.Context(), document.Request{
		Writes: []document.Write{{Path: "a.md", Make: func(*document.Document) ([]byte, error) {
			meanwhile.Do(func() { admin.SetAccess("_tenant", servertest.OpenToAll) })
			return []byte("ours"), nil
		}}},
		Recheck: func(context.Context, *auth.Caller) error { return refusal },
	})
	if _, exists := admin.Read("p", "a.md"); fault.CodeOf(err) != refusal.Code || exists {
		t.Errorf("got %v, and the document exists: %v", err, exists)
	}
}

func TestWritesOfOneRequestApplyInOrderAllOrNone(t *testing.T) {
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		s := servertest.Start(t, db)
		admin := s.Default(t)
		admin.AddProject("p")
		admin.Put("p", "a/b", "old")
		p := openAs(t, s, admin, "p")
		old, err := p.Get(t.Context(), "a/b")
		servertest.Must(t, err)
		create := func(path string) document.Write { return document.Put(path, []byte(path), "") }

		_, err = p.Write(t.Context(), document.Request{Writes: []document.Write{create("x"), create("x/y")}})
		if _, exists := admin.Read("p", "x"); fault.CodeOf(err) != fault.PathConflict || exists {
			t.Errorf("got %v, and x exists: %v", err, exists)
		}

		results, err := p.Write(t.Context(), document.Request{Independent: true, Writes: []document.Write{
			create("a/b/c"), document.Remove("a/b", old.Hash), create("a"), create("a/d"),
			document.Put("large", make([]byte, document.MaxBytes+1), ""), create("_vance/config/mcp-access.yaml"),
		}})
		servertest.Must(t, err)
		var codes []string
		for _, result := range results {
			codes = append(codes, string(fault.CodeOf(result.Err)))
		}
		if got, want := strings.Join(codes, ","), "path_conflict,,,path_conflict,too_large,invalid_access_file"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	})
}

func TestOfADocumentAndAFolderRacingForANameOneWins(t *testing.T) {
	storetest.EachEngine(t, func(t *testing.T, db storetest.Database) {
		replicas := []*servertest.Server{servertest.Start(t, db), servertest.Start(t, db)}
		admin := replicas[0].Default(t)
		admin.AddProject("p")
		const names = 30
		var failures [names][2]error
		var racing sync.WaitGroup
		for i := range names {
			for side, suffix := range []string{"", "/inside"} {
				p := openAs(t, replicas[i*side%2], admin, "p")
				racing.Go(func() { _, failures[i][side] = p.WriteOne(t.Context(), document.Put(fmt.Sprint(i, suffix), nil, "")) })
			}
		}
		racing.Wait()
		for i, pair := range failures {
			if fault.CodeOf(pair[0])+fault.CodeOf(pair[1]) != fault.PathConflict || pair[0] != nil && pair[1] != nil {
				t.Errorf("name %d: %v", i, pair)
			}
		}
	})
}
