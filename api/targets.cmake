get_target_property(api_sources api SOURCES)
list(FILTER api_sources EXCLUDE REGEX "/api/library/")
set_target_properties(api PROPERTIES SOURCES "${api_sources}")
target_include_directories(api PUBLIC ${PROJECT_SOURCE_DIR}/include)

# It exports only what include/freshet/freshet.h declares.
add_library(freshet_library SHARED api/library/freshet.cpp)
target_compile_definitions(freshet_library PRIVATE FRESHET_VERSION="${PROJECT_VERSION}")
target_compile_features(freshet_library INTERFACE cxx_std_17)
target_include_directories(freshet_library INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(freshet_library PRIVATE api)
# Its idle threads outlast any call, so it is never unloaded.
target_link_options(freshet_library PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,nodelete)
set_target_properties(freshet_library PROPERTIES OUTPUT_NAME freshet)
add_dependencies(freshet_library modules)

set(api_test_libraries freshet_library)
