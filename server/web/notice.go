package web

import (
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/postern-mcp/postern/server/api"
	"github.com/postern-mcp/postern/server/fault"
)

// Notice is a page that says one thing. As an error, [Site.Pages] shows it.
type Notice struct { //nolint:errname // it is also a page that reports success
	Status int
	Title  string
	// Text says what happened and what to do next.
	Text string
	// Quote is a value that the text speaks of, such as a URL or a command.
	Quote string
	// Link and Label, if set, offer a way on.
	Link, Label string
}

// ErrForeignForm refuses a post that did not come from one of the site's own pages.
var ErrForeignForm = &Notice{
	Status: http.StatusForbidden,
	Title:  "That form was not accepted",
	Text:   "It came from another site, or from a page opened before you last signed in. Nothing was changed. Go back, reload the page and try again.",
}

// UnreadableForm words a failure of [http.Request.ParseForm].
func UnreadableForm(err error) error {
	if fault.CodeOf(err) != "" {
		return err
	}
	if limit, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return fault.New(fault.TooLarge, "The form is larger than the limit of %d bytes.", limit.Limit)
	}
	return fault.New(fault.InvalidArgument, "The address or the form is malformed: %.100v.", err)
}

var noticePage = NewPage[*Notice](templates, "templates/notice.html")

func (n *Notice) Error() string { return n.Title + ": " + n.Text }

// Show answers with the notice.
func (n *Notice) Show(c echo.Context) error { return noticePage.Render(c, n.Status, n) }

// ShowError answers with a page that says as much of err as the API would.
func ShowError(c echo.Context, err error) error {
	if c.Response().Committed {
		return err
	}
	if notice, ok := errors.AsType[*Notice](err); ok {
		return notice.Show(c)
	}
	if errors.Is(err, echo.ErrNotFound) {
		return (&Notice{Status: http.StatusNotFound, Title: "There is no such page", Text: "Check the address for a typing mistake."}).Show(c)
	}
	problem := api.ProblemFor(c.Request(), err)
	if problem.Status == http.StatusServiceUnavailable {
		c.Response().Header().Set("Retry-After", "1")
	}
	return (&Notice{Status: problem.Status, Title: problem.Title, Text: problem.Detail}).Show(c)
}
