# Completion of patus for bash. The words come from its --help; where none fits, bash completes a file's name.
_patus()
{
    local program=${1/#\~/$HOME} current=$2 option=$3 commands command words
    commands=$("$program" --help | sed -n 's/^  patus \([a-z][a-z]*\) .*/\1/p')
    command=$(grep -Fx -e "${COMP_WORDS[1]}" <<< "$commands" || echo codegen)
    # bash makes three words of --name=value.
    [[ $current == = ]] && current=
    [[ $option == = ]] && option=${COMP_WORDS[COMP_CWORD - 2]}

    if [[ $current == -* ]]; then
        words=$("$program" "$command" --help | grep -o '^  --[a-z-]*')
    elif [[ $option =~ ^--(arch|strategy|method)$ ]]; then # the entries of its description that are one word
        words=$("$program" "$command" --help | sed -En "s/^  $option [A-Z]+ +//p" |
            sed -E 's/\(= ([a-z]+)\)/, \1/g; s/ ?\([^)]*\)//g; s/ ?([,;]| or) /\n/g' | grep -v ' ')
    elif ((COMP_CWORD == 1)); then
        words=$commands
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
    if ((COMP_CWORD == 1 && ${#COMPREPLY[@]})); then
        compopt -o filenames 2> /dev/null
        mapfile -t -O ${#COMPREPLY[@]} COMPREPLY < <(compgen -f -- "$current")
    fi
}
complete -o default -F _patus patus
