# METADATA
# title: The gate
# description: Decides whether a credential may use a route at all. A refusal is HTTP 403.
# schemas:
#   - input: schema.input
package postern.gate

import data.postern.roles

_doors_by_profile := {
	"mcp-project": {"project"},
	"mcp-global": {"global"},
	"account": {"project", "global", "api"},
}

# METADATA
# description: A credential reaches only the doors of its profile.
reaches(door) if door in _doors_by_profile[input.caller.credential.profile]

# METADATA
# description: An `mcp-project` credential reaches only the project that it is pinned to.
# scope: document
pin_allows(project) if input.caller.credential.project == project

pin_allows(_) if input.caller.credential.profile != "mcp-project"

# METADATA
# description: |
#   The caller's role on the route's project. Nobody has a role on a project
#   that does not exist. A route with no project takes the caller's highest.
# scope: document
default role := "none"

role := roles.highest if {
	input.route.project == ""
} else := roles.on(input.route.project) if {
	input.route.exists == true
}

# METADATA
# description: |
#   The project door also needs the pin and the reader role. Another project, a
#   missing role and a missing project get one answer, so none can be told apart.
decision := {"allow": true} if {
	reaches(input.route.door)
	_project_is_open
} else := _refusal("This credential has no access to this project, or the project does not exist.") if {
	reaches(input.route.door)
} else := _refusal("This credential's profile does not reach this route.")

_project_is_open if input.route.door != "project"

_project_is_open if {
	pin_allows(input.route.project)
	roles.includes(role, "reader")
}

_refusal(message) := {"allow": false, "code": "permission_denied", "message": message}
