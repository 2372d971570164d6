package share

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"

	"github.com/postern-mcp/postern/compiler"
	"github.com/postern-mcp/postern/server/admin"
	"github.com/postern-mcp/postern/server/client"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/folder"
	"github.com/postern-mcp/postern/server/folder/remote"
	"github.com/postern-mcp/postern/server/folder/statefile"
	"github.com/postern-mcp/postern/server/policy"
)

// binding ties the folder to a project of some server. It holds no secret.
type binding struct {
	Project   string      `json:"project"`
	ProjectID string      `json:"projectId"`
	Holder    string      `json:"holder"`
	Mode      policy.Mode `json:"mode"`
	Paths     []string    `json:"paths"`
}

// record is what the data folder remembers of a shared folder.
type record struct {
	Dir string `json:"dir"`
	// Bindings has the latest first.
	Bindings []binding `json:"bindings"`
}

func (s *Share) loadRecord() error {
	encoded, err := os.ReadFile(s.recordFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = json.Unmarshal(encoded, &s.record)
	}
	if err != nil {
		return fmt.Errorf("reading %s: %w", s.recordFile, err)
	}
	return nil
}

// remember replaces the binding to a project, or with none given forgets it.
func (s *Share) remember(projectID string, latest ...binding) error {
	others := slices.DeleteFunc(s.record.Bindings, func(b binding) bool { return b.ProjectID == projectID })
	s.record = record{strings.ToValidUTF8(s.Dir, "?"), slices.Concat(latest, others)}
	encoded, err := json.Marshal(s.record)
	if err != nil {
		return err
	}
	return statefile.Replace(s.recordFile, encoded)
}

// findProject returns a project, or one without an ID if the caller can see none.
func findProject(ctx context.Context, api *client.Client, name string) (admin.Project, error) {
	project, err := api.Project(ctx, name)
	if code := fault.CodeOf(err); code == fault.NotFound || code == fault.PermissionDenied {
		return admin.Project{}, nil
	}
	return project, remote.Classify(err)
}

// findBinding goes by the project's ID, which holds when a server's address changes.
func (s *Share) findBinding(ctx context.Context, api *client.Client) (*binding, error) {
	for _, b := range s.record.Bindings {
		if s.Project != "" && !strings.EqualFold(s.Project, b.Project) {
			continue
		}
		if project, err := findProject(ctx, api, b.Project); err != nil || project.ID == b.ProjectID {
			return &b, err
		}
	}
	return nil, nil
}

// bind gives the folder a project: the one asked for, or else a new one.
func (s *Share) bind(ctx context.Context, api *client.Client) (*binding, error) {
	b := s.apply(binding{Holder: rand.Text(), Mode: policy.Mode(compiler.ReadOnly)})
	stem := slug(filepath.Base(s.Dir))
	for n := 1; ; n++ {
		name := cmp.Or(s.Project, stem)
		if n > 1 {
			name = fmt.Sprint(stem, "-", n)
		}
		project, err := findProject(ctx, api, name)
		if project.ID != "" && s.Project == "" {
			continue
		}
		if project.ID == "" && err == nil {
			if project, err = api.PutProject(ctx, name); err != nil {
				return nil, remote.Classify(fmt.Errorf("creating the project %s: %w", name, err))
			}
		}
		if err != nil {
			return nil, err
		}
		// Of two shares that chose the name at the same moment, one is refused here.
		err = remote.Project{Client: api, Name: name}.SetShare(ctx, folder.Share{Holder: b.Holder})
		if fault.CodeOf(err) == fault.Conflict && s.Project == "" {
			continue
		}
		if err != nil {
			return nil, err
		}
		b.Project, b.ProjectID = project.Name, project.ID
		return &b, s.remember(b.ProjectID, b)
	}
}

var notInSlug = regexp.MustCompile(`[^a-z0-9._-]+`)

// slug makes a project's name of a folder's.
func slug(name string) string {
	const maxLength = 60
	name, _, _ = transform.String(transform.Chain(norm.NFKD, runes.Remove(runes.In(unicode.Mn))), name)
	name = strings.Trim(notInSlug.ReplaceAllString(strings.ToLower(name), "-"), "._-")
	return cmp.Or(name[:min(len(name), maxLength)], "folder")
}
