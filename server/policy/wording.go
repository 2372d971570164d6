package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/postern-mcp/postern/server/fault"
)

// maxPrefixesShown keeps a denial short under an entry with very many paths.
const maxPrefixesShown = 50

// Scope words a standing's mode and prefixes for an agent, as a sentence.
func (s *Standing) Scope() string {
	if s.Mode == NoAccess {
		return "You have no access to this project's documents."
	}
	access := "read-only (ro)"
	if s.Mode == ReadWrite && s.Role != Reader {
		access = "read and write (rw)"
	}
	if len(s.Prefixes) == 0 {
		return fmt.Sprintf("You have %s access to the whole project.", access)
	}
	return fmt.Sprintf("You have %s access to these paths only: %s", access, abridge(s.Prefixes, maxPrefixesShown))
}

// abridge lists the first items and counts the rest.
func abridge(items []string, limit int) string {
	if len(items) <= limit {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:limit], ", "), len(items)-limit)
}

// printable quotes text that a terminal or a log would not show as it is.
func printable(s string) string {
	if strings.ContainsFunc(s, func(r rune) bool { return !strconv.IsGraphic(r) }) {
		return strconv.Quote(s)
	}
	return s
}

// worded gives a denied call a message that tells the agent what to do next.
// It uses nothing but the call and the caller's own standing.
func (v verdict) worded(s *Standing, call Call) Decision {
	if v.Allowed {
		return v.Decision
	}
	var path Path
	if i := slices.IndexFunc(call.Paths, func(p Path) bool { return p.Argument == v.argument }); i >= 0 {
		path = call.Paths[i]
	}
	v.Message = v.advice(s, call, path)
	if s.Route.Door == ProjectDoor && s.Mode != NoAccess {
		v.Message += " " + s.Scope()
	}
	return v.Decision
}

func (v verdict) advice(s *Standing, call Call, path Path) string {
	switch v.Code {
	case NoAccessEntry:
		return "The project's access file does not let this credential in. Ask a project admin to add an entry for it."
	case ToolNotAllowed:
		if len(s.Tools) == 0 {
			return call.Tool + " is not available to this credential, nor is any other tool. Ask an admin for access."
		}
		return fmt.Sprintf("%s is not available to this credential. Use one of: %s.", call.Tool, strings.Join(s.Tools, ", "))
	case IDAddressing:
		return "Documents are addressed by path only. Leave out id and documentId, and pass path."
	case ProjectMismatch:
		return fmt.Sprintf("This endpoint serves only the project %q. Leave out projectId.", s.Route.Project)
	case fault.InvalidArgument:
		return "No project is named. Pass projectId; project_list shows the projects that you can use."
	case fault.InvalidPath:
		return fmt.Sprintf("%s is invalid: %s. Pass a path from the project's root.", path.Argument, path.Invalid)
	case ReservedPath:
		return "Nothing under _vance/ can be written through MCP. Choose another path."
	case ScopeRequired:
		return "This call must name one of your paths, or something under one. Pass it as path or pathPrefix."
	case PathNotAllowed:
		return fmt.Sprintf("%s %q is outside your paths. Choose one within them.", path.Argument, path)
	case PolicyDenied:
		return strings.TrimSuffix(cmp.Or(v.Message, "The server's policy forbids this call"), ".") + "."
	}
	if s.Role == "" {
		return "This credential has no access to this project, or the project does not exist."
	}
	return fmt.Sprintf("%s needs a higher role than %s. Ask a project admin for the writer role.", call.Tool, s.Role)
}
