# Turns a --help into a man page. The caller sets name, version and commands.

function escape(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    gsub(/`/, "\\(ga", text)
    return "\\&" text
}

function add(part, text) {
    parts[part] = parts[part] text "\n"
}

function add_item(part, tag, text) {
    add(part, ".TP\n\\fB" escape(tag) "\\fR\n" escape(text))
}

function print_part(part, before, after) {
    if (parts[part] != "")
        printf ".SH %s\n%s%s%s", part, before, parts[part], after
}

/^$/ { block = ""; is_new_paragraph = summary != ""; next }
/^Examples?:$/ { block = "EXAMPLE"; next }
/^Usage:/ { block = "SYNOPSIS"; sub(/^Usage:/, "") }
/^[A-Z][A-Za-z ,]*:$/ { next }
block != "" { sub(/^ +/, ""); if ($0 != "") add(block, escape($0)); next }
/^  -/ && match($0, /[^ ]  +/) { add_item("OPTIONS", substr($0, 3, RSTART - 2), substr($0, RSTART + RLENGTH)); next }
/^  / && index(" " commands " ", " " $1 " ") { word = $1; sub(/^ +[^ ]+ +/, ""); add_item("COMMANDS", word, $0); next }
{
    add("DESCRIPTION", (is_new_paragraph ? ".PP\n" : "") escape($0))
    is_new_paragraph = 0
    if (summary == "")
        summary = $0
}

END {
    sub(/\.( .*)?$/, "", summary)
    printf ".TH %s 1 \"\" \"%s\" Anneal\n.ad l\n.nh\n", toupper(name), version
    printf ".SH NAME\n%s \\- %s\n", name, escape(tolower(substr(summary, 1, 1)) substr(summary, 2))
    print_part("SYNOPSIS", ".nf\n", ".fi\n")
    print_part("DESCRIPTION")
    print_part("COMMANDS")
    print_part("OPTIONS")
    print_part("EXAMPLE", ".EX\n", ".EE\n")
    print ".SH SEE ALSO"
    count = split(commands, words)
    for (i = 1; i <= count; i++)
        printf ".BR %s-%s (1),\n", name, words[i]
    printf ".BR %s (1),\nand the manual in share/doc/anneal.\n", name == "anneal" ? "anneal-sampler" : "anneal"
}
