package postern.paths_test

import data.postern.paths

test_reserved[path] if {
	some path in ["_vance", "_vance/", "_vance/a.md", "_VANCE/a.md", "/_vance/a", "//_vance/a", "/./_Vance/a"]
	paths.reserved(path)
}

test_not_reserved[path] if {
	some path in ["", "_vanced/a.md", "_vance.md", "._vance/a", "spec/_vance/a.md", "vance/a"]
	not paths.reserved(path)
}

test_a_folder_always_ends_in_one_slash if {
	paths.opened_by(["spec/", "notes"]) == {"folders": ["spec/", "notes/"], "names": {"spec/": true, "notes": true}}
}
