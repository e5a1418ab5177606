# The allocator belongs to the program alone, and sanitizers bring their own.
get_target_property(cli_sources cli SOURCES)
list(FILTER cli_sources EXCLUDE REGEX "/allocator\\.cpp$")
set_target_properties(cli PROPERTIES SOURCES "${cli_sources}")

freshet_embed(cli completion_scripts cli/completion.h cli/completion/*.sh)

add_executable(freshet cli/main.cpp)
target_link_libraries(freshet PRIVATE cli)
add_dependencies(freshet modules cloud_modules)
target_compile_definitions(freshet PRIVATE FRESHET_VERSION="${PROJECT_VERSION}")
if(NOT FRESHET_SANITIZE)
  target_sources(freshet PRIVATE cli/allocator.cpp)
  target_link_libraries(freshet PRIVATE mimalloc)
endif()

# CLI11 runs once, and takes far longer to optimise fully than all the rest of this folder. Not -O0: the linker may take
# this file's copies of the standard library's inline functions for the whole program.
set_source_files_properties(cli/command_line.cpp PROPERTIES COMPILE_OPTIONS -O1)
