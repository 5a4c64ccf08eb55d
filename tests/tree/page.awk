# Lists what a Markdown page shows, each line behind the anchor of its heading:
#
#   ANCHOR $ COMMAND    an indented line, unless "<!-- not run: WHY -->" precedes its block
#   ANCHOR > OUTPUT     a line of a fenced block of `text`
#   ANCHOR FILE CODE    a line of another fenced block, whose first is a comment that names its file
/^```/ { is_fenced = !is_fenced; kind = $0 == "```text" ? ">" : ""; next }
is_fenced {
    if (kind == "") kind = NF > 1 ? $2 : "unnamed"
    print anchor, kind, $0
    next
}
/^#+ / {
    anchor = tolower($0)
    sub(/^#+ /, "", anchor); gsub(/[^a-z0-9 -]/, "", anchor); gsub(/ /, "-", anchor)
}
/^[^ ]/ { is_marked = /^<!-- not run: .+ -->$/ }
/^    / && !is_marked {
    while (sub(/\\$/, "") && (getline more) > 0) $0 = $0 more
    sub(/ +# .*/, ""); sub(/^ */, "")
    print anchor, "$", $0
}
