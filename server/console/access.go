package console

import (
	"slices"

	"github.com/postern-mcp/postern/compiler"
	"github.com/postern-mcp/postern/compiler/docpath"
	"github.com/postern-mcp/postern/server/document"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/policy"
	"github.com/postern-mcp/postern/server/review"
	"github.com/postern-mcp/postern/server/text"
	"github.com/postern-mcp/postern/store"
)

const (
	shownFindings = 100
	shownChanges  = 25
)

type accessView struct {
	Draft *draft
	// From is the project whose file is in force, or "" if there is none.
	From     string
	MayWrite bool
	// Checks is nil until the text has been posted.
	Checks *checks
	// Reviewed, if set, is what a post must repeat to save with these Checks.
	Reviewed string
	Matrix   *matrix
}

var accessPage = newPage[accessView]("access", "matrix", "checks", "draft")

func showAccess(v *visit) error {
	if v.wantsPart() {
		m, err := v.drawMatrix()
		if err != nil {
			return err
		}
		return accessPage.part(v, "matrix", accessView{Matrix: m})
	}
	inForce, err := v.Admin.AccessFile(v.ctx, v.caller, v.Project)
	if err != nil {
		return err
	}
	own, err := v.docs.Find(v.ctx, docpath.AccessFile)
	if err != nil {
		return err
	}
	d, err := v.newDraft(docpath.AccessFile, own)
	if err != nil {
		return err
	}
	if own == nil {
		d.Text = textOr(inForce.Content, compiler.Empty)
	}
	if version := v.number("restore"); version > 0 {
		earlier, err := v.History.Content(v.ctx, v.caller, v.Project, docpath.AccessFile, version)
		if err != nil {
			return err
		}
		d.Text, d.Unsaved = textOr(earlier.Content, ""), true
	}
	return v.finishAccess(accessView{Draft: d})
}

func textOr(content []byte, otherwise string) string {
	if t := text.Decode(content); t != nil && t.Body != "" {
		return t.Body
	}
	return otherwise
}

func (v *visit) finishAccess(page accessView) (err error) {
	if page.Matrix, err = v.drawMatrix(); err != nil {
		return err
	}
	if _, page.From, err = v.Auth.AccessFile(v.ctx, v.caller.Tenant, v.Project); err != nil {
		return err
	}
	own, err := v.docs.Find(v.ctx, docpath.AccessFile)
	if err != nil {
		return err
	}
	page.MayWrite = v.may(v.writing(docpath.AccessFile, locksOf(own)))
	return accessPage.show(v, page)
}

func locksOf(d *document.Document) []string {
	if d == nil {
		return nil
	}
	return d.LockedFor
}

// checks is all that can be said of an access file before it is saved.
type checks struct {
	Findings abridged[policy.Finding]
	Passed   abridged[compiler.Test]
	Tests    int
	Failed   int
	Refused  bool
	// Diff is nil if the file would be refused.
	Diff *policy.Diff
}

func (v *visit) check(content []byte) (*checks, error) {
	proposal := review.Proposal{Content: content}
	findings, err := v.Review.Check(v.ctx, v.caller, v.Project, proposal)
	if err != nil {
		return nil, err
	}
	c := &checks{Refused: findings.HasError()}
	failures := map[compiler.Position]bool{}
	for _, finding := range findings {
		failures[finding.Position] = failures[finding.Position] || finding.Check == policy.CheckFailingTest
	}
	tests := v.Auth.Policy.Load(docpath.AccessFile, content).Tests
	passed := slices.DeleteFunc(slices.Clone(tests), func(test compiler.Test) bool {
		return failures[test.At] || slices.ContainsFunc(test.Expectations, func(e compiler.Expectation) bool { return failures[e.At] })
	})
	c.Tests, c.Failed, c.Passed = len(tests), len(tests)-len(passed), abridge(passed, shownFindings)
	// Errors come first, so that warnings cannot crowd them out.
	slices.SortStableFunc(findings, func(a, b policy.Finding) int { return compareLevels(a.Level, b.Level) })
	if c.Findings = abridge(findings, shownFindings); !c.Refused {
		c.Diff, err = v.Review.Diff(v.ctx, v.caller, v.Project, proposal)
	}
	return c, err
}

func compareLevels(a, b policy.Level) int {
	order := []policy.Level{policy.Error, policy.Warning}
	return slices.Index(order, a) - slices.Index(order, b)
}

func showChecks(v *visit) error {
	c, err := v.check([]byte(v.postedDraft(docpath.AccessFile).Text))
	if err := v.refused(err); err != nil {
		return err
	}
	return accessPage.part(v, "checks", accessView{Checks: c})
}

func saveAccess(v *visit) error {
	if err := v.Auth.Require(v.caller, policy.Action{Verb: policy.ReviewPolicy, Project: v.Project}); err != nil {
		return err
	}
	page := accessView{Draft: v.postedDraft(docpath.AccessFile)}
	err := page.save(v)
	if err == nil && page.Reviewed == "" {
		v.Saved = page.Draft.Name
		return v.done(v.To("access"), "Saved. The file decides every call from now on.")
	}
	if err := v.keep(page.Draft, err); err != nil {
		return err
	}
	return v.finishAccess(page)
}

// save writes the draft, unless it changes somebody's access in a way that the
// person has not been shown. Then it sets Reviewed.
func (a *accessView) save(v *visit) error {
	if err := v.findBase(a.Draft); err != nil {
		return err
	}
	own, err := v.docs.Find(v.ctx, docpath.AccessFile)
	if err != nil {
		return err
	}
	inForce, err := v.Admin.AccessFile(v.ctx, v.caller, v.Project)
	if err != nil {
		return err
	}
	content, err := a.Draft.content(own)
	if err != nil {
		return err
	}
	var hash string
	if own != nil {
		a.Draft.moveTo(own, content)
		hash = own.Hash
	}
	if a.Checks, err = v.check(content); err != nil {
		return err
	}
	if a.Checks.Refused {
		return fault.New(fault.InvalidAccessFile, "The file has errors, so it was not saved. The one in force stays as it is.")
	}
	if change := inForce.Hash + ":" + store.Hash(content); len(a.Checks.Diff.Changes) > 0 && v.Field("reviewed") != change {
		a.Reviewed = change
		return nil
	}
	_, err = v.docs.WriteOne(v.ctx, document.Put(docpath.AccessFile, content, hash))
	return err
}
