# Completion of freshet for fish. Where the program suggests nothing, fish completes file names.
function __freshet_words
    command freshet completion --line (commandline --current-process --cut-at-cursor | string join ' ') 2>/dev/null
end
complete --command freshet --condition 'count (__freshet_words) >/dev/null' --no-files --arguments '(__freshet_words)'
