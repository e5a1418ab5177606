# Completion of freshet for bash. Where the program suggests nothing, bash completes file names.
_freshet() {
  mapfile -t COMPREPLY < <(command freshet completion --line "${COMP_LINE:0:COMP_POINT}" 2>/dev/null | cut -f 1)
  if [[ ${COMPREPLY[0]:-} == *= ]]; then compopt -o nospace; fi
}
complete -o default -F _freshet freshet
