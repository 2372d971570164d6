package console

import (
	"slices"
	"strings"

	"github.com/postern-mcp/postern/compiler/docpath"
	"github.com/postern-mcp/postern/server/admin"
	"github.com/postern-mcp/postern/server/fault"
	"github.com/postern-mcp/postern/server/policy"
)

// picker is one level of the tree of paths to tick.
type picker struct {
	Rows []pickerRow
	// MoreURL fetches the rest of the level.
	MoreURL string
}

type pickerRow struct {
	Path, Name string
	Ticked     bool
	// InsideURL fetches what a folder holds.
	InsideURL string
}

func (v *visit) pick(folder, after string, ticked []string) (p picker, _ error) {
	paths, next, err := v.children(folder, after, pageRows)
	// What is ticked comes first if this level does not list it, so that saving never drops it unseen.
	for _, path := range ticked {
		if !slices.Contains(paths, path) {
			p.Rows = append(p.Rows, pickerRow{Path: path, Name: path, Ticked: true})
		}
	}
	for _, path := range paths {
		row := pickerRow{Path: path, Name: baseName(path), Ticked: slices.Contains(ticked, path)}
		if isFolder(path) {
			row.InsideURL = query(v.To("agents", "folders"), "in", path)
		}
		if row.Ticked || !docpath.IsReserved(path) {
			p.Rows = append(p.Rows, row)
		}
	}
	if next != "" {
		p.MoreURL = query(v.To("agents", "folders"), "in", folder, "after", next)
	}
	return p, err
}

type agentFormView struct {
	// Agent is nil for a new one.
	Agent        *agent
	Mode         policy.Mode
	WholeProject bool
	Picker       picker
}

var agentFormPage = newPage[agentFormView]("agent_form")

func showAgentForm(v *visit) (err error) {
	if err := v.Auth.Require(v.caller, policy.Action{Verb: policy.ReviewPolicy, Project: v.Project}); err != nil {
		return err
	}
	page := agentFormView{Mode: policy.Mode(v.Field("mode")), WholeProject: v.Field("scope") == "project"}
	ticked := v.c.Request().Form["path"]
	if v.param("id") != "" {
		a, err := v.openAgent()
		if err != nil {
			return err
		}
		if page.Agent = &a; !v.posted() {
			page.Mode, ticked = a.Standing.Mode, a.Standing.Prefixes
			page.WholeProject = len(ticked) == 0 && page.Mode != policy.NoAccess
		}
	}
	if page.Picker, err = v.pick("", "", ticked); err != nil {
		return err
	}
	return agentFormPage.show(v, page)
}

func showPicker(v *visit) error {
	folder, err := canonical(docpath.Folder(v.c.QueryParam("in")))
	if err != nil {
		return err
	}
	level, err := v.pick(folder, v.c.QueryParam("after"), nil)
	if err != nil {
		return err
	}
	return agentFormPage.part(v, "level", agentFormView{Picker: level})
}

// postedAccess never takes an empty choice for the whole project.
func (v *visit) postedAccess() (admin.AgentChange, error) {
	change := admin.AgentChange{Mode: policy.Mode(v.Field("mode")), WholeProject: v.Field("scope") == "project"}
	if change.WholeProject {
		return change, nil
	}
	change.Paths = slices.Clone(v.c.Request().PostForm["path"])
	for typed := range strings.SplitSeq(v.Field("others"), ",") {
		if typed = strings.TrimSpace(typed); typed != "" {
			change.Paths = append(change.Paths, typed)
		}
	}
	slices.Sort(change.Paths)
	if change.Paths = slices.Compact(change.Paths); len(change.Paths) == 0 {
		return change, fault.New(fault.InvalidArgument, "Tick at least one folder or document, or choose the whole project.")
	}
	return change, nil
}

func addAgent(v *visit) error {
	access, err := v.postedAccess()
	if err != nil {
		return err
	}
	added, err := v.Admin.AddAgent(v.ctx, v.caller, v.Project, admin.NewAgent{Name: v.Field("name"), Mode: access.Mode, Paths: access.Paths, Lifetime: v.lifetime()})
	if err != nil {
		return err
	}
	return secretPage.show(v, secretView{
		Title: "Connect " + added.Name, Secret: added.Secret, Remarks: added.Remarks, Setups: added.Setups,
		Back: link{added.Name, v.To("agents", added.TokenID)},
	})
}

func changeAgent(v *visit) error {
	a, err := v.openAgent()
	if err != nil {
		return err
	}
	access, err := v.postedAccess()
	if err != nil {
		return err
	}
	changed, err := v.Admin.ChangeAgent(v.ctx, v.caller, v.Project, a.User, access)
	if err != nil {
		return err
	}
	return v.done(v.To("agents", a.ID), strings.Join(append([]string{"Saved. It applies from the agent's next call."}, changed.Remarks...), "\n"))
}
