# METADATA
# title: Everything but a tool call
# description: Decides the API, the console, and the check that every document write repeats.
# schemas:
#   - input: schema.input
package postern.action

import data.postern.accounts
import data.postern.documents
import data.postern.gate

# METADATA
# description: An action needs a credential that reaches it, a rule that allows it, and no reason against it.
# entrypoint: true
decision := {"allow": true} if {
	_reachable
	_allowed
	_deny == set()
} else := _refusal("This credential's profile or pin does not reach this.") if {
	not _reachable
} else := _refusal(_who_may) if {
	not _allowed
} else := object.union(min(_deny), {"allow": false})

# The doors' own credentials only ever read and write documents, through a door.
_reachable if {
	input.action.via == "door"
	input.action.verb in {"project.read", "document.read", "document.write"}
	gate.pin_allows(input.action.project)
}

_reachable if gate.reaches("api")

_allowed if documents.allow

_allowed if accounts.allow

_deny contains reason if some reason in documents.deny

_deny contains reason if some reason in accounts.deny

default _who_may := "Nobody may do this."

_who_may := sprintf("This needs the %s role on the project.", [role]) if {
	role := documents.needed_role
} else := sprintf("Only %s may do this.", [who]) if {
	who := accounts.who_may[input.action.verb]
}

_refusal(message) := {"allow": false, "code": "permission_denied", "message": message}
