- name: a line ends at LF or CRLF and nowhere else
  docs: {empty: "", one: "\n", open: "a\nb", shut: "a\nb\n", cr: "a\rb\r", mixed: "a\r\nb\n\r\nc\u0085d\ve"}
  steps:
    - {call: doc_read, args: {path: empty}, head: {totalLines: 0, contentLength: 0, truncated: false, nextOffset: null}, body: ""}
    - {call: doc_read_lines, args: {path: empty}, head: {totalLines: 0, startLine: 1, returnedLines: 0, truncated: false}, body: ""}
    - {call: doc_read_lines, args: {path: one}, head: {totalLines: 1}, body: "1\t\n"}
    - {call: doc_read_lines, args: {path: open}, head: {totalLines: 2}, body: "1\ta\n2\tb\n"}
    - {call: doc_read_lines, args: {path: shut}, head: {totalLines: 2, truncated: false}, body: "1\ta\n2\tb\n"}
    - {call: doc_read_lines, args: {path: cr}, head: {totalLines: 1}, body: "1\ta\rb\r\n"}
    - {call: doc_read_lines, args: {path: mixed}, body: "1\ta\n2\tb\n3\t\n4\tc\u0085d\ve\n"}
    - {call: doc_read, args: {path: mixed}, body: "a\r\nb\n\r\nc\u0085d\ve"}
    - {call: doc_grep_path, args: {pattern: "^$"}, body: "mixed:3:\none:1:\n"}
    - {call: doc_grep_path, args: {pattern: "^b$"}, body: "mixed:2:b\nopen:2:b\nshut:2:b\n"}

- name: a read gives the same answer however often it is asked, until the document changes
  docs: {a.md: "say \"<é>\" \\ &\t\u2028\x01\n"}
  steps:
    - &same {call: doc_read, args: {path: a.md}, head: {path: a.md, contentHash: $HASH(a.md), contentLength: 17}, body: "say \"<é>\" \\ &\t\u2028\x01\n"}
    - *same
    - *same
    - {call: doc_read, args: {path: a.md, offset: 6}, body: "é>\" \\ &\t\u2028\x01\n"}
    - put: {a.md: new}
    - {call: doc_read, args: {path: a.md}, body: new}

- name: offsets count characters
  docs: {a.md: "\uFEFFé🌲z", edge.md: "$REPEAT(50000,é)", long.md: "$REPEAT(100000,é)end"}
  steps:
    - {call: doc_read, args: {path: a.md, offset: 1}, head: {contentLength: 3, contentHash: $HASH(a.md)}, body: "🌲z"}
    - {call: doc_read, args: {path: a.md, offset: 3}, head: {truncated: false}, body: ""}
    - {call: doc_read, args: {path: a.md, offset: 9007199254740991}, body: ""}
    - {call: doc_read, args: {path: edge.md}, head: {truncated: false, nextOffset: null}}
    - {call: doc_read, args: {path: long.md, offset: 50000}, head: {truncated: true, nextOffset: 100000}}
    - {call: doc_read, args: {path: long.md, offset: 100000}, body: end}
    - {call: doc_write, args: {path: edge.md, content: a, expectedContentHash: $HASH(edge.md)}}
    - {call: doc_write, args: {path: long.md, content: b, overwriteLarge: true}, error: precondition_required}
    - {call: doc_write, args: {path: long.md, content: b, expectedContentHash: $HASH(long.md), overwriteLarge: true}}
  after: {edge.md: a, long.md: b}

- name: numbered lines stop at the row and character limits
  docs: {many: "$REPEAT(2500,x\n)", wide: "$REPEAT(30000,é)\n$REPEAT(30000,é)\n", huge: "é\n$REPEAT(49997,é)rest\nlast\n"}
  steps:
    - {call: doc_read_lines, args: {path: many}, head: {returnedLines: 200, truncated: true}}
    - {call: doc_read_lines, args: {path: many, maxLines: 99999}, head: {returnedLines: 2000, truncated: true}}
    - {call: doc_read_lines, args: {path: many, startLine: 2500, maxLines: 1}, head: {truncated: false}, body: "2500\tx\n"}
    - {call: doc_read_lines, args: {path: many, startLine: 2501}, head: {returnedLines: 0, totalLines: 2500, truncated: false}}
    - {call: doc_read_lines, args: {path: wide}, head: {returnedLines: 1, truncated: true, nextOffset: null}, body: "1\t$REPEAT(30000,é)\n"}
    - {call: doc_read_lines, args: {path: huge, startLine: 2}, head: {returnedLines: 1, truncated: true, nextOffset: 49999}, body: "2\t$REPEAT(49997,é)\n"}
    - {call: doc_read, args: {path: huge, offset: 49999}, body: "rest\nlast\n"}

- name: UTF-16 reads as text and stays UTF-16
  docs: {le: !!binary //5hAA0ACgDpAA0ACgA=, be: !!binary /v8AYQ==}
  steps:
    - {call: doc_read, args: {path: le}, head: {contentLength: 6, totalLines: 2, contentHash: $HASH(le)}, body: "a\r\né\r\n"}
    - {call: doc_grep_path, args: {pattern: "^a$"}, head: {skipped: 0}, body: "be:1:a\nle:1:a\n"}
    - {call: doc_list_in_folder, args: {glob: le}, has: ["le\t14\n"]}
    - {call: doc_edit, args: {path: le, oldText: "a\né", newText: "b\nc"}}
    - {call: doc_write, args: {path: be, content: z, expectedContentHash: $HASH(be)}}
  after: {le: !!binary //5iAA0ACgBjAA0ACgA=, be: !!binary /v8Aeg==}

- name: what is not text is refused by every tool
  docs: {nul: "a\0b", odd: !!binary //5hAGI=, lone: !!binary /v/YPABh, ok: a}
  steps:
    - {call: doc_read, args: {path: nul}, error: not_text, has: [UTF-8]}
    - {call: doc_read_lines, args: {path: odd}, error: not_text}
    - {call: doc_write, args: {path: lone, content: x, expectedContentHash: $HASH(lone)}, error: not_text}
    - {call: doc_replace_lines, args: {path: nul, fromLine: 1, toLine: 1, newContent: x, expectedContentHash: $HASH(nul)}, error: not_text}
    - {call: doc_grep_path, args: {pattern: "^a"}, head: {skipped: 3}, has: ["ok:1:a"]}
    - {call: doc_grep_path, args: {pattern: a, glob: ok}, head: {skipped: 0}}
    - {call: doc_grep_path, args: {pattern: a, pathPrefix: nul}, head: {skipped: 1, matchCount: 0}}
    - {call: doc_write, args: {path: new, content: "a\0"}, error: not_text, has: [NUL]}
    - {call: doc_edit, args: {path: ok, oldText: a, newText: "\0"}, error: not_text}

- name: a whole write keeps the BOM and the line endings
  docs: {bom: "\uFEFFa\r\n", twice: "\uFEFFa", mixed: "a\r\nb\n"}
  steps:
    - {call: doc_write, args: {path: bom, content: "x\ny\r\n", expectedContentHash: $HASH(bom)}, body: ""}
    - {call: doc_read, args: {path: bom}, head: {contentHash: $LASTHASH}, body: "x\r\ny\r\n"}
    - {call: doc_write, args: {path: twice, content: "\uFEFFb", expectedContentHash: $HASH(twice)}}
    - {call: doc_write, args: {path: mixed, content: "x\ny\r\n", expectedContentHash: $HASH(mixed)}}
    - {call: doc_write, args: {path: new, content: "  x\r\ny\n\n "}}
  after: {bom: "\uFEFFx\r\ny\r\n", twice: "\uFEFFb", mixed: "x\ny\r\n", new: "  x\r\ny\n\n "}

- name: a conflict never reveals the new hash
  docs: {a.md: a, b.md: b}
  steps:
    - {call: doc_write, args: {path: a.md, content: x}, error: precondition_required, has: [expectedContentHash], lacks: [$HASH(a.md)]}
    - {call: doc_write, args: {path: a.md, content: x, expectedContentHash: $HASH(b.md)}, error: conflict, has: [again], lacks: [$HASH(a.md)]}
    - {call: doc_write, args: {path: a.md, content: x, expectedContentHash: "*"}, error: conflict}
    - {call: doc_write, args: {path: c.md, content: x, expectedContentHash: $HASH(b.md)}, error: conflict}
    - {call: doc_edit, args: {path: a.md, oldText: a, newText: x, expectedContentHash: $HASH(b.md)}, error: conflict, lacks: [$HASH(a.md)]}
    - {call: doc_replace_lines, args: {path: a.md, fromLine: 5, toLine: 9, newContent: x, expectedContentHash: $HASH(b.md)}, error: conflict}
    - {call: doc_write, args: {path: a.md, content: a, expectedContentHash: $HASH(a.md)}, head: {created: false, contentHash: $HASH(a.md)}}

- name: a line break in oldText matches either ending and no other byte changes
  docs: {lf: "a\nb\n", mixed: "a\r\nb\nc\r\nd\n", crlf: "a\r\nb\r\nc\r\n", both: "x\r\ny x\ny"}
  steps:
    - {call: doc_edit, args: {path: lf, oldText: "a\r\nb", newText: "c"}}
    - {call: doc_edit, args: {path: mixed, oldText: "b\r\nc\nd", newText: "x\ny"}}
    - {call: doc_edit, args: {path: crlf, oldText: "\nb", newText: ""}}
    - {call: doc_edit, args: {path: crlf, oldText: c, newText: "p\r\nq\nr"}}
    - {call: doc_edit, args: {path: both, oldText: "x\ny", newText: z}, error: ambiguous_match, has: ["1, 2"]}
  after: {lf: "c\n", mixed: "a\r\nx\ny\n", crlf: "a\r\np\r\nq\r\nr\r\n"}

- name: apart from line breaks, matching is exact
  docs: {a.md: "intro\n\tcafe\u0301 Open\n"}
  steps:
    - {call: doc_edit, args: {path: a.md, oldText: "caf\u00E9", newText: x}, error: no_match, has: ["line 2", "cafe\u0301"]}
    - {call: doc_edit, args: {path: a.md, oldText: "    cafe", newText: x}, error: no_match, has: [white space]}
    - {call: doc_edit, args: {path: a.md, oldText: open, newText: x, replaceAll: true}, error: no_match, has: [Open]}
    - {call: doc_edit, args: {path: a.md, oldText: "O.en", newText: x}, error: no_match}
    - {call: doc_edit, args: {path: gone.md, oldText: a, newText: x}, error: not_found}

- name: edits apply in order and show a diff
  docs: {a.md: "one\ntwo\ntwo\n", o.md: ooooo}
  steps:
    - call: doc_edit
      args: {path: a.md, edits: [{oldText: one, newText: two}, {oldText: two, newText: "2", replaceAll: true}], dryRun: true}
      head: {replacements: 4, contentHash: $HASH(a.md)}
      has: [nothing was saved, "+2\n"]
    - {call: doc_edit, args: {path: a.md, edits: [{oldText: one, newText: two}, {oldText: two, newText: x}]}, error: ambiguous_match, has: [Edit 2 of 2]}
    - call: doc_edit
      args: {path: a.md, edits: [{oldText: one, newText: uno}, {old_string: "uno\ntwo\n", new_string: ""}], expectedContentHash: $LASTHASH}
      head: {replacements: 2}
      body: "@@ -1,3 +1,1 @@\n-one\n-two\n two\n"
    - {call: doc_edit, args: {path: a.md, oldText: two, newText: two}, head: {contentHash: $LASTHASH}, body: ""}
    - {call: doc_edit, args: {path: o.md, oldText: oo, newText: ooo, replaceAll: true}, head: {replacements: 2}}
  after: {a.md: "two\n", o.md: ooooooo}

- name: a diff is bounded and a document cannot grow past its limit
  docs: {a.md: "$REPEAT(20000,old\n)"}
  steps:
    - {call: doc_edit, args: {path: a.md, oldText: old, newText: "$REPEAT(500,x)", replaceAll: true}, error: too_large, has: [8 MiB]}
    - {call: doc_edit, args: {path: a.md, oldText: old, newText: new, replaceAll: true}, head: {replacements: 20000}, has: [diff is cut]}
  after: {a.md: "$REPEAT(20000,new\n)"}

- name: lines are inserted, appended and deleted
  docs: {a.md: "a\nb\n", open.md: "a\r\nb", empty.md: ""}
  steps:
    - {call: doc_replace_lines, args: {path: a.md, fromLine: 1, toLine: 0, newContent: top, expectedContentHash: $HASH(a.md)}, head: {totalLines: 3}, has: ["+top\n"]}
    - {call: doc_replace_lines, args: {path: a.md, fromLine: 4, toLine: 3, newContent: "end\n", expectedContentHash: $LASTHASH}, head: {totalLines: 4}}
    - {call: doc_replace_lines, args: {path: a.md, fromLine: 2, toLine: 2, newContent: "\n", expectedContentHash: $LASTHASH}, head: {totalLines: 4}}
    - {call: doc_replace_lines, args: {path: a.md, fromLine: 3, toLine: 3, newContent: "", expectedContentHash: $LASTHASH}, head: {totalLines: 3}}
    - {call: doc_replace_lines, args: {path: a.md, fromLine: 5, toLine: 4, newContent: x, expectedContentHash: $LASTHASH}, error: invalid_argument, has: [3 lines]}
    - {call: doc_replace_lines, args: {path: a.md, fromLine: 3, toLine: 1, newContent: x, expectedContentHash: $LASTHASH}, error: invalid_argument}
    - {call: doc_replace_lines, args: {path: a.md, fromLine: 0, toLine: 0, newContent: x, expectedContentHash: $LASTHASH}, error: invalid_argument}
    - {call: doc_replace_lines, args: {path: a.md, fromLine: 1, toLine: 1, expectedContentHash: $LASTHASH}, error: invalid_argument, has: [newContent]}
    - {call: doc_replace_lines, args: {path: a.md, fromLine: 1, newContent: x, expectedContentHash: $LASTHASH}, error: invalid_argument, has: [toLine]}
    - {call: doc_replace_lines, args: {path: a.md, fromLine: 1, toLine: 1, newContent: x, expectedContentHash: ""}, error: precondition_required}
    - {call: doc_replace_lines, args: {path: open.md, fromLine: 3, toLine: 2, newContent: "c\nd\n", expectedContentHash: $HASH(open.md)}}
    - {call: doc_replace_lines, args: {path: open.md, fromLine: 4, toLine: 4, newContent: "", expectedContentHash: $LASTHASH}, head: {totalLines: 3}}
    - {call: doc_replace_lines, args: {path: empty.md, fromLine: 1, toLine: 0, newContent: x, expectedContentHash: $HASH(empty.md)}, head: {totalLines: 1}}
  after: {a.md: "top\n\nend\n", open.md: "a\r\nb\r\nc", empty.md: x}

- name: a lock for AI stops every write, and one for USER stops none
  docs: {ai.md: a, user.md: a}
  locks: {ai.md: [AI, USER], user.md: [USER]}
  steps:
    - {call: doc_write, args: {path: ai.md, content: x}, error: document_locked}
    - {call: doc_write, args: {path: ai.md, content: a, expectedContentHash: $HASH(ai.md)}, error: document_locked}
    - {call: doc_edit, args: {path: ai.md, oldText: a, newText: x, dryRun: true}, error: document_locked}
    - {call: doc_replace_lines, args: {path: ai.md, fromLine: 1, toLine: 1, newContent: x, expectedContentHash: $HASH(ai.md)}, error: document_locked}
    - {call: doc_edit, args: {path: user.md, oldText: a, newText: b}}
  after: {user.md: b}
