#compdef freshet
_freshet() {
  local -a found=(${(f)"$(command freshet completion --line "${words[1,CURRENT-1]} $PREFIX" 2>/dev/null)"})
  (( $#found )) || { _files; return }
  found=(${found/$'\t'/:})
  if [[ ${found[1]%%:*} == *= ]]; then _describe option found -S ''; else _describe word found; fi
}
if [[ $funcstack[1] == _freshet ]]; then _freshet; else compdef _freshet freshet; fi
