package console

import (
	"slices"
	"strconv"
	"time"

	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/history"
	"github.com/postern-mcp/postern/server/review"
)

// since returns the start of the period that the query names, or zero for all time.
func (v *visit) since() time.Time {
	if name := v.Field("period"); name != "" {
		return time.Now().Add(-periodNamed(name).Length).Truncate(time.Second)
	}
	return time.Time{}
}

type exposureView struct {
	Agent agent
	// Exposure is fetched once the page is up, since it reads every record of the credential.
	Exposure  *review.Exposure
	Documents paged[review.Touched]
	Listed    abridged[string]
}

var exposurePage = newPage[exposureView]("agent_exposure", "agent_parts")

func showExposure(v *visit) (err error) {
	var page exposureView
	if page.Agent, err = v.openAgent(); err != nil {
		return err
	}
	if !v.wantsPart() {
		return exposurePage.show(v, page)
	}
	if page.Exposure, err = v.Review.Exposure(v.ctx, v.caller, page.Agent.ID, v.since()); err != nil {
		return err
	}
	var folders []string
	for _, listed := range page.Exposure.Listed {
		folders = append(folders, listed.Folder)
	}
	page.Documents, page.Listed = paginate(v, page.Exposure.Documents), abridge(folders, pageRows)
	return exposurePage.part(v, "exposure", page)
}

// Versions returns links to the newest few of a document's versions.
func (exposureView) Versions(address, show string, numbers []int64) abridged[link] {
	shown := abridged[link]{More: max(len(numbers)-3, 0)}
	for _, number := range numbers[shown.More:] {
		shown.Items = append(shown.Items, link{strconv.FormatInt(number, 10), query(address, "version", number, "show", show)})
	}
	return shown
}

type rollbackView struct {
	Agent agent
	// Since is the period's start in Unix seconds, so that the rollback covers what its preview did.
	Since     int64
	Applied   bool
	Documents paged[history.Undone]
	// Undone counts the documents that change, and Left those that are left to a person.
	Undone, Left int
}

var rollbackPage = newPage[rollbackView]("agent_rollback", "agent_parts")

// showRollback leaves the preview to a second request, since it works through every document that the credential wrote.
func showRollback(v *visit) error {
	if v.wantsPart() {
		return v.undo(v.since(), true)
	}
	a, err := v.openAgent()
	if err != nil {
		return err
	}
	return rollbackPage.show(v, rollbackView{Agent: a})
}

func rollBack(v *visit) error {
	seconds, err := strconv.ParseInt(v.Field("since"), 10, 64)
	if err != nil {
		return fault.New(fault.InvalidArgument, "The form does not say how far back to go. Check the preview and try again.")
	}
	return v.undo(time.Unix(seconds, 0), false)
}

func (v *visit) undo(since time.Time, preview bool) error {
	a, err := v.openAgent()
	if err != nil {
		return err
	}
	report, err := v.History.RollBack(v.ctx, v.caller, a.ID, since, preview)
	if err != nil {
		return err
	}
	left := slices.DeleteFunc(slices.Clone(report.Documents), func(d history.Undone) bool { return d.Outcome != history.Left })
	page := rollbackView{Agent: a, Since: max(since.Unix(), 0), Applied: report.Applied, Undone: len(report.Documents) - len(left), Left: len(left)}
	if preview {
		page.Documents = paginate(v, report.Documents)
		return rollbackPage.part(v, "report", page)
	}
	v.Notice = "Rolled back " + count(page.Undone, "document") + ". Each has a new version, so this can be undone too."
	page.Documents = paginate(v, left)
	return rollbackPage.show(v, page)
}
