package console

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/postern-mcp/postern/server/signin"
	"github.com/postern-mcp/postern/server/web"
)

// Root returns the address of one of the tenant's pages. Each part may hold slashes.
func (v *visit) Root(parts ...string) string {
	return (&url.URL{Path: web.ConsolePath(v.Tenant) + strings.Join(parts, "/")}).EscapedPath()
}

// In returns the address of one of a project's pages, or of the tenant's for "".
func (v *visit) In(project string, parts ...string) string {
	if project == "" {
		return v.Root(parts...)
	}
	return v.Root(append([]string{"p", project}, parts...)...)
}

// To is In for the open project.
func (v *visit) To(parts ...string) string { return v.In(v.Project, parts...) }

// With returns the page's own address with some fields of its query replaced.
func (v *visit) With(namesAndValues ...any) string {
	return withQuery(v.c.Request().URL.EscapedPath(), v.c.Request().URL.Query(), namesAndValues)
}

// SignOut is where the form that signs out posts to.
func (v *visit) SignOut() string { return signin.SignOutPath(v.Tenant, "") }

// query adds fields to an address, leaving out those that are "".
func query(address string, namesAndValues ...any) string {
	return withQuery(address, url.Values{}, namesAndValues)
}

func withQuery(address string, fields url.Values, namesAndValues []any) string {
	for i := 0; i+1 < len(namesAndValues); i += 2 {
		name, value := fmt.Sprint(namesAndValues[i]), fmt.Sprint(namesAndValues[i+1])
		if fields.Set(name, value); value == "" {
			fields.Del(name)
		}
	}
	if len(fields) == 0 {
		return address
	}
	return address + "?" + fields.Encode()
}

type link struct{ Name, URL string }

// maxCrumbs is how many of the folders above a path are named.
const maxCrumbs = 4

// Above links the project's root and the nearest folders above a path.
func (v *visit) Above(path string) []link {
	var folders []link
	for folder := parent(path); folder != "" && len(folders) < maxCrumbs; folder = parent(folder) {
		folders = append([]link{{visible(baseName(folder)), v.To("docs", folder)}}, folders...)
	}
	return append([]link{{"Documents", v.To("docs", "")}}, folders...)
}

func isFolder(path string) bool { return path == "" || strings.HasSuffix(path, "/") }

// parent returns the folder that holds a document or a folder.
func parent(path string) string {
	return path[:strings.LastIndexByte(strings.TrimSuffix(path, "/"), '/')+1]
}

func baseName(path string) string { return strings.TrimSuffix(path[len(parent(path)):], "/") }
