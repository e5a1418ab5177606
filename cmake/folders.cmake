# In a unity build every source is an included file, whose private types GCC would take for a header's.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -Wno-subobject-linkage)
# GCC 15 reports this wrongly of a vector that is made from a list. AddressSanitizer finds the real cases.
add_compile_options(-Wno-free-nonheap-object)
# SSE4.2 and POPCNT, which Arrow needs too. Anything newer is chosen at run time.
add_compile_options(-march=x86-64-v2)
# A module that calls one function of a unit must not get all the others.
add_compile_options(-ffunction-sections -fdata-sections)
add_link_options(LINKER:--as-needed,--gc-sections)
# Modules are sought beside the program first, so that a copy of all stands alone. Unlike RUNPATH, RPATH also serves a
# sanitizer's dlopen.
add_link_options(LINKER:--disable-new-dtags)
list(PREPEND CMAKE_BUILD_RPATH $ORIGIN ${PROJECT_BINARY_DIR})
# RocksDB stays ours in a process that has another.
string(APPEND CMAKE_MODULE_LINKER_FLAGS " -Wl,--exclude-libs,librocksdb.a")
string(APPEND CMAKE_SHARED_LINKER_FLAGS " -Wl,--exclude-libs,librocksdb.a")
if(FRESHET_SANITIZE)
  add_compile_options(-fsanitize=${FRESHET_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${FRESHET_SANITIZE})
endif()

# Has these sources compiled a dozen at a time, folder by folder, which halves a cold build and quarters clang-tidy's
# time. So what is private to a file needs a name that is unique in its folder. A source with options of its own, or
# with SKIP_UNITY_BUILD_INCLUSION, stays alone.
function(freshet_units)
  foreach(source IN LISTS ARGN)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} folder)
    list(LENGTH in_${folder} place)
    list(APPEND in_${folder} ${source})
    math(EXPR unit "${place} / 12")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder}_${unit})
  endforeach()
endfunction()
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile several sources as one unit")
set(CMAKE_UNITY_BUILD_RELOCATABLE ON)

# Makes the library NAME from a folder's sources, and NAME_test from the same folder under tests/.
# A folder with more to say (programs, embedded files) says it in its own targets.cmake.
function(freshet_folder folder)
  cmake_path(GET folder FILENAME name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "(/main|_bench)\\.cpp$")
  if(NOT sources)
    add_library(${name} INTERFACE)
    target_link_libraries(${name} INTERFACE ${ARGN})
    return()
  endif()
  freshet_units(${sources})
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${ARGN})
  include(${PROJECT_SOURCE_DIR}/${folder}/targets.cmake OPTIONAL)

  file(GLOB_RECURSE tests CONFIGURE_DEPENDS tests/${name}/*.cpp)
  if(FRESHET_TESTS AND tests)
    freshet_units(${tests})
    add_executable(${name}_test ${tests})
    # Tests spend their time in the library, and compile several times faster unoptimised.
    target_compile_options(${name}_test PRIVATE -O0)
    target_link_libraries(${name}_test PRIVATE ${name} ${${name}_test_libraries} GTest::gmock GTest::gtest_main ${RAPIDCHECK_LIBRARY})
    add_dependencies(${name}_test modules)
    add_test(NAME ${name} COMMAND ${name}_test)
    set_tests_properties(${name} PROPERTIES ENVIRONMENT
                         "RC_PARAMS=seed=1;TSAN_OPTIONS=suppressions='${PROJECT_SOURCE_DIR}/tests/tsan.supp'")
  endif()
endfunction()

# Takes the sources in FOLDER out of the library OWNER, and makes libfreshet_NAME.so of them and the libraries that
# follow. engine/base/module.h says why.
function(freshet_module name folder owner)
  get_target_property(kept ${owner} SOURCES)
  set(moved ${kept})
  list(FILTER kept EXCLUDE REGEX "/${folder}/")
  list(FILTER moved INCLUDE REGEX "/${folder}/")
  set_target_properties(${owner} PROPERTIES SOURCES "${kept}")
  add_library(freshet_${name} MODULE ${moved})
  target_link_libraries(freshet_${name} PRIVATE ${ARGN})
  # A module may link its owner, so it is the programs that depend on it.
  add_dependencies(${module_group} freshet_${name})
  set_property(GLOBAL APPEND PROPERTY freshet_modules freshet_${name})
endfunction()
add_custom_target(modules)
add_custom_target(cloud_modules)
set(module_group modules)

# Defines FUNCTION, which HEADER declares, to return the files that match PATTERN as a span of names and texts.
function(freshet_embed target function header pattern)
  file(GLOB paths CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${pattern})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${paths})
  set(entries "")
  foreach(path IN LISTS paths)
    cmake_path(GET path STEM stem)
    file(READ ${path} text)
    string(APPEND entries "      {\"${stem}\", R\"embedded(${text})embedded\"sv},\n")
  endforeach()
  set(source ${PROJECT_BINARY_DIR}/generated/${function}.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include "@header@"

auto freshet::@function@() -> decltype(@function@()) {
  // Without the suffix, counting a megabyte would pass the compiler's limit on constant evaluation.
  using namespace std::string_view_literals;
  static constexpr decltype(@function@())::value_type kFiles[] = {
@entries@  };
  return kFiles;
}
]])
  target_sources(${target} PRIVATE ${source})
endfunction()
