find_package(simdutf CONFIG QUIET)
if(NOT simdutf_FOUND)
  message(FATAL_ERROR "Freshet builds against the libraries that environment.yml names. Make a conda environment from "
                      "that file and activate it, or use ./dev build. docs/installing.md has the steps.")
endif()

find_package(PkgConfig REQUIRED)
foreach(module liburing libisal libzstd libzip libxxhash zlib thrift prometheus-cpp-pull)
  pkg_check_modules(${module} REQUIRED IMPORTED_TARGET ${module})
endforeach()
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)

foreach(package TBB simdjson FastFloat hwy Parquet Snappy RocksDB mimalloc nlohmann_json tomlplusplus CLI11
        hdr_histogram)
  find_package(${package} CONFIG REQUIRED)
endforeach()
find_package(Python 3.12 REQUIRED COMPONENTS Interpreter Development.Module Development.SABIModule)
find_package(BZip2 REQUIRED)
set(Iconv_IS_BUILT_IN OFF)
find_package(Iconv REQUIRED)

find_path(BOOST_INCLUDE_DIR boost/lockfree/queue.hpp REQUIRED)
add_library(Boost::headers INTERFACE IMPORTED)
target_include_directories(Boost::headers INTERFACE ${BOOST_INCLUDE_DIR})

if(FRESHET_TESTS)
  find_package(GTest CONFIG REQUIRED)
  find_library(RAPIDCHECK_LIBRARY rapidcheck REQUIRED)
  enable_testing()
endif()
