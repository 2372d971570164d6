# METADATA
# title: A whole call
# description: |
#   Joins the two questions that the server asks one after the other, for
#   `postern policy explain` and for a stock `opa eval` on the bundle.
# schemas:
#   - input: schema.input
package postern.door

import data.postern.call
import data.postern.standing

# METADATA
# description: The gate answers first. Past it, the call is decided under the caller's standing.
# entrypoint: true
decision := verdict if {
	who := standing.summary
	who.gate.allow
	verdict := call.decision with input.standing as who
} else := standing.summary.gate
