# Run at every build. It rewrites OUTPUT only when the commit has changed, so that nothing is linked again needlessly.
set(git git --no-optional-locks -C ${SOURCE_DIR})
execute_process(COMMAND ${git} rev-parse --verify HEAD OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
# New results change nothing that is measured.
execute_process(COMMAND ${git} status --porcelain --untracked-files=no -- . :!reports/results
                OUTPUT_VARIABLE changes ERROR_QUIET)
if(commit AND changes)
  string(APPEND commit -dirty)
endif()
file(CONFIGURE OUTPUT ${OUTPUT} @ONLY CONTENT [[
#include "bench/machine.h"

std::string_view freshet::built_version() { return "@VERSION@"; }
std::string_view freshet::built_commit() { return "@commit@"; }
]])
