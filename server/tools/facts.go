package tools

import (
	"cmp"

	"github.com/postern-mcp/postern/compiler/docpath"
	"github.com/postern-mcp/postern/server/mcp"
	"github.com/postern-mcp/postern/server/policy"
)

// commonArguments are those of every tool. The policy refuses any id that is not blank.
type commonArguments struct {
	ProjectID  string `json:"projectId,omitempty" jsonschema:"The project. Leave it out if the endpoint already names one."`
	ID         string `json:"id" mcp:"hidden"`
	DocumentID string `json:"documentId" mcp:"hidden"`
}

type documentArgument struct {
	Path string `json:"path" jsonschema:"The document's path from the project's root, such as spec/plan.md."`
}

type folderArgument struct {
	PathPrefix string `json:"pathPrefix,omitempty" mcp:"alias=folder|parentPath|path" jsonschema:"A folder, such as spec/. Leave it out for the whole project, unless your access is limited to certain paths."`
}

// wholeProject is the canonical pathPrefix of the root, since "" would read as absent.
const wholeProject = "/"

func (a folderArgument) folder() string {
	if a.PathPrefix == wholeProject {
		return ""
	}
	return a.PathPrefix
}

// Facts tells the policy what a call asks for. It makes every path argument
// canonical in place, so that the tool receives what was decided on. A path
// that is not a string is left out: no tool runs with one.
func Facts(call *mcp.Call) policy.Call {
	facts := policy.Call{Tool: call.Name}
	for i := range call.Arguments {
		argument := &call.Arguments[i]
		if argument.Blank() {
			continue
		}
		switch argument.Name {
		case "id", "documentId":
			facts.HasID = true
		case "projectId":
			project, isText := argument.Text()
			if !isText {
				project = string(argument.JSON())
			}
			facts.ProjectID = project
		case "path", "newPath", "pathPrefix", "folder", "parentPath":
			if raw, isText := argument.Text(); isText {
				facts.Paths = append(facts.Paths, makeCanonical(argument, raw, namesFolder(call.Name, argument.Name)))
			}
		}
	}
	return facts
}

func namesFolder(tool, argument string) bool {
	if argument == "path" {
		return tool == listTool.Name || tool == listFoldersTool.Name || tool == grepTool.Name
	}
	return argument != "newPath"
}

func makeCanonical(argument *mcp.Argument, raw string, folder bool) policy.Path {
	path := policy.Path{Argument: argument.Name, Folder: folder}
	var err error
	if folder {
		var prefix docpath.Path
		prefix, err = docpath.Prefix(raw)
		path.Value = prefix.String()
	} else {
		path.Value, err = docpath.Document(raw)
	}
	if err != nil {
		path.Value, path.Invalid = raw, err.Error()
	} else if canonical := cmp.Or(path.String(), wholeProject); canonical != raw {
		argument.SetText(canonical)
	}
	return path
}
