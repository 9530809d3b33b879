# shellcheck shell=bash
# Completes anneal and anneal-sampler from what their --help says.

# Prints the commands in the help on its input: a list of them, or a usage line that ends like "create|list".
_anneal_commands() {
    sed -nE -e 's/^  ([a-z][a-z-]*) +[A-Z][a-z].*/\1/p' -e 's/^  anneal.*\] ([a-z]+(\|[a-z]+)+)$/\1/p' | tr '|' '\n'
}

# Prints the choices in the option's line on its input: "=text|json", "One of a b c" or "a, b or c".
_anneal_choices() {
    sed -E 's/ \([^)]*\)//g' | sed -nE -e 's/^[^=]*=([a-z]+([|,][a-z]+)+) .*/\1/p;t' -e 's/.*  One of //p;t' \
        -e 's/.*(  |: )(([a-z0-9-]+, )+[a-z0-9-]+) or ([a-z0-9-]+)$/\2 \4/p' | tr '|,' '  '
}

_anneal() {
    local current=$2 previous=$3 command=("${1/#\~/$HOME}") help word words
    help=$("${command[@]}" --help 2>/dev/null)
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        [[ $word == -- ]] && return
        if _anneal_commands <<<"$help" | grep -qxF -- "$word"; then
            command+=("$word")
            help=$("${command[@]}" --help 2>/dev/null)
        fi
    done

    # bash makes three words of --option=value.
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
    [[ $current == = ]] && current=
    if [[ $previous =~ ^-[a-zA-Z-]+$ ]] && words=$(grep -E -- "^  (-., )?$previous(=|, --[a-z-]+=)" <<<"$help"); then
        words=$(_anneal_choices <<<"$words")
    elif [[ $current == -* ]]; then
        words=$(sed -nE 's/^  (-., )?(--[a-z0-9-]+).*/\2/p' <<<"$help")
    else
        words=$(_anneal_commands <<<"$help")
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _anneal anneal anneal-sampler
