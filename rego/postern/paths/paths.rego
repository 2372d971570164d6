# METADATA
# title: Paths
# description: |
#   Paths arrive canonical. A folder ends in a slash, a document does not, and
#   "" is the whole project.
package postern.paths

# METADATA
# description: "`_vance` is reserved as the first segment, in any case and behind any leading slashes."
reserved(path) if regex.match(`(?i)^(\.?/)*_vance(/|$)`, path)

# METADATA
# description: |
#   `spec/` opens that folder, and `spec` the document and the folder of that
#   name. Folders end in a slash, so neither opens `spec-old/`.
opened_by(prefixes) := {
	"folders": [concat("", [trim_suffix(prefix, "/"), "/"]) | some prefix in prefixes],
	"names": {prefix: true | some prefix in prefixes},
}
