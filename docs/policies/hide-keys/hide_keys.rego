# Hides every *.key document from both doors: it cannot be read or written, and
# listings and searches leave it out.
package operator

deny contains "Key files are not available through MCP." if {
	some path in input.call.paths
	endswith(lower(path), ".key")
}
