package admin

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/postern-mcp/postern/compiler"
	"github.com/postern-mcp/postern/compiler/docpath"
	"github.com/postern-mcp/postern/compiler/names"
	"github.com/postern-mcp/postern/server/auth"
	"github.com/postern-mcp/postern/server/document"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/store"
)

// AccessFile is the file that governs a project's door.
type AccessFile struct {
	From    string `json:"from" jsonschema:"The project that holds it: this one, or _tenant. Empty if there is no file."`
	Hash    string `json:"hash"`
	Content []byte `json:"content"`
}

// AccessFile returns a project's own access file, or else the one that it inherits.
func (s *Service) AccessFile(ctx context.Context, caller *auth.Caller, project string) (AccessFile, error) {
	return reading(s, caller, func(t *turn) (AccessFile, error) {
		found, err := t.openProject(ctx, policy.ReviewPolicy, project)
		if err != nil {
			return AccessFile{}, err
		}
		return t.accessFile(ctx, found.Name)
	})
}

func (t *turn) accessFile(ctx context.Context, project string) (AccessFile, error) {
	for _, from := range []string{project, names.SystemProject} {
		stored, err := t.rows.Document(ctx, t.tenant, from, docpath.AccessFile)
		if !errors.Is(err, store.ErrNotFound) {
			return AccessFile{From: from, Hash: stored.Hash, Content: stored.Content}, err
		}
	}
	return AccessFile{}, nil
}

// draft is a project's access file while an operation edits it.
type draft struct {
	project string
	base    AccessFile
	content []byte
	edited  bool
}

func (t *turn) draftAccessFile(ctx context.Context, project string) (*draft, error) {
	base, err := t.accessFile(ctx, project)
	d := &draft{project: project, base: base, content: base.Content}
	if base.From == "" {
		d.content = []byte(compiler.Empty)
	}
	return d, err
}

// entriesOf returns the entries that name one of the tokens.
func (d *draft) entriesOf(tokens []store.Token) ([]compiler.Entry, error) {
	file, err := compiler.Compile(docpath.AccessFile, d.content)
	if err != nil {
		return nil, editRefused(err)
	}
	ids := make(map[string]bool, len(tokens))
	for _, t := range tokens {
		ids[t.ID] = true
	}
	var entries []compiler.Entry
	for _, entry := range file.Entries {
		if ids[entry.Token] {
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// take accepts the result of one of the compiler's edits.
func (d *draft) take(edited []byte, err error) error {
	if err != nil {
		return editRefused(err)
	}
	d.content, d.edited = edited, true
	return nil
}

func (d *draft) removeEntriesOf(tokens []store.Token) error {
	entries, err := d.entriesOf(tokens)
	for _, entry := range entries {
		if err := d.take(compiler.RemoveEntry(docpath.AccessFile, d.content, entry.Name)); err != nil {
			return err
		}
	}
	return err
}

func editRefused(err error) error {
	return &fault.Error{Code: fault.InvalidAccessFile, Message: "Nothing was changed, because the access file cannot be edited:\n" + err.Error(), Cause: err}
}

// save writes the draft by the one write path, which checks its tests and its lock.
func (t *turn) save(ctx context.Context, d *draft) (remarks []string, _ error) {
	if !d.edited {
		return nil, nil
	}
	hash := d.base.Hash
	if d.base.From != d.project {
		hash = ""
	}
	if d.base.From != d.project && d.base.From != "" {
		remarks = []string{fmt.Sprintf("%s inherited the access file of _tenant. Its own starts as a copy, and will not follow later changes there.", d.project)}
	}
	write := document.Put(docpath.AccessFile, d.content, hash)
	_, err := t.documents.Admitted(t.caller, d.project).WriteIn(ctx, t.change, document.Request{Writes: []document.Write{write}})
	return remarks, err
}

// namesCompared bounds the search for what a mistyped prefix was meant to be.
const namesCompared = 2000

// remarkOnPaths points out each prefix that matches no document.
func (t *turn) remarkOnPaths(ctx context.Context, project string, prefixes []string) ([]string, error) {
	var remarks []string
	for _, prefix := range prefixes {
		name := strings.TrimSuffix(prefix, "/")
		counts, err := t.rows.CountNames(ctx, t.tenant, project, []string{prefix, name + "/"})
		if err != nil {
			return nil, err
		}
		if counts[prefix]+counts[name+"/"] > 0 {
			continue
		}
		remark := fmt.Sprintf("No document is at or under %q yet.", prefix)
		folder, document, err := t.nearestNames(ctx, project, name)
		if err != nil {
			return nil, err
		}
		if folder != "" {
			remark += fmt.Sprintf(" The nearest folder is %q.", folder)
		}
		if document != "" {
			remark += fmt.Sprintf(" There is a document %q.", document)
		}
		remarks = append(remarks, remark)
	}
	return remarks, nil
}

// nearestNames returns the folder most like name, and a document that differs
// from it only in case or by an extension.
func (t *turn) nearestNames(ctx context.Context, project, name string) (folder, document string, err error) {
	parent, _ := path.Split(name)
	siblings := store.Page{Folder: parent, Limit: namesCompared}
	lowest := docpath.MaxBytes * 2
	for _, page := range []store.Page{siblings, {Recursive: true, Limit: namesCompared}} {
		folders, err := t.rows.ListFolders(ctx, t.tenant, project, page)
		if err != nil {
			return "", "", err
		}
		for _, f := range folders {
			if distance := levenshtein.ComputeDistance(strings.ToLower(name)+"/", strings.ToLower(f.Path)); distance < lowest && !docpath.IsReserved(f.Path) {
				folder, lowest = f.Path, distance
			}
		}
	}
	documents, err := t.rows.ListSizes(ctx, t.tenant, project, siblings)
	for _, d := range documents {
		if strings.EqualFold(d.Path, name) || strings.EqualFold(strings.TrimSuffix(d.Path, path.Ext(d.Path)), name) {
			document = d.Path
		}
	}
	return folder, document, err
}
