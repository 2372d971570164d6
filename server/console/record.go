package console

import (
	"errors"
	"strconv"

	"github.com/postern-mcp/postern/server/audit"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/policy"
)

type recordView struct {
	Event     event
	Documents abridged[audit.Document]
	// Explanation is nil where no rule at a door decided, and then Unexplained may say why.
	Explanation *policy.Explanation
	Unexplained string
}

var recordPage = newPage[recordView]("record", "events")

func showRecord(v *visit) error {
	seq, err := strconv.ParseInt(v.param("seq"), 10, 64)
	if err != nil {
		return errNoPage
	}
	record, err := v.Activity.Record(v.ctx, v.caller, seq)
	if err != nil {
		return err
	}
	if v.Project != "" && record.Project != v.Project {
		return audit.NoRecord(seq)
	}
	page := recordView{Event: v.eventOf(record), Documents: abridge(record.Documents, pageRows)}
	page.Explanation, err = v.Review.ExplainRecord(v.ctx, v.caller, seq, false)
	if refusal, ok := errors.AsType[*fault.Error](err); ok && refusal.Code == fault.NotFound {
		page.Unexplained = refusal.Message
	} else if !ok && err != nil {
		return err
	}
	return recordPage.show(v, page)
}
