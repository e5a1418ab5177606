# The package is laid out under python/ in the build folder, so that PYTHONPATH can name that.
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

set(python_package ${PROJECT_BINARY_DIR}/python/freshet)
file(GLOB python_bindings CONFIGURE_DEPENDS python/*.cpp)
# NOMINSIZE, since the linker may take these files' copies of inline functions for the engine too.
nanobind_add_module(freshet_python STABLE_ABI NOMINSIZE NOSTRIP PROTECT_STACK NB_SUPPRESS_WARNINGS ${python_bindings})
target_compile_options(nanobind-static-abi3 PRIVATE -Wno-error -w)
target_compile_definitions(freshet_python PRIVATE FRESHET_VERSION="${PROJECT_VERSION}")
target_link_libraries(freshet_python PRIVATE api)
# Others in the process may have their own RocksDB.
target_link_options(freshet_python PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(freshet_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${python_package})
add_dependencies(freshet_python modules cloud_modules)

file(MAKE_DIRECTORY ${python_package})
file(GLOB python_files CONFIGURE_DEPENDS python/freshet/*.py python/freshet/*.pyi python/freshet/py.typed)
foreach(path IN LISTS python_files)
  cmake_path(GET path FILENAME file_name)
  file(CREATE_LINK ${path} ${python_package}/${file_name} SYMBOLIC)
endforeach()
add_custom_command(TARGET freshet_python POST_BUILD COMMAND ${Python_EXECUTABLE} -m compileall -q ${python_package})
