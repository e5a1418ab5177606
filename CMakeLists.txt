cmake_minimum_required(VERSION 3.28...4.4)
project(Freshet VERSION 0.2.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# The engine also goes into a module. With hidden symbols that costs nothing.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

option(FRESHET_TESTS "Build the C++ tests" ON)
set(FRESHET_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize takes them")

include(cmake/dependencies.cmake)
include(cmake/folders.cmake)

# In include order: a folder uses only folders above it. Lint reads this list.
freshet_folder(engine/base TBB::tbb Boost::headers simdutf::simdutf PkgConfig::utf8proc tomlplusplus::tomlplusplus
               ${CMAKE_DL_LIBS})
freshet_folder(engine/io base PkgConfig::liburing PkgConfig::libxxhash)
freshet_folder(engine/values base FastFloat::fast_float)
freshet_folder(engine/schema values nlohmann_json::nlohmann_json)
freshet_folder(engine/columns schema)
freshet_folder(engine/parquet columns io Snappy::snappy PkgConfig::thrift Boost::headers)
freshet_folder(engine/formats parquet simdjson::simdjson hwy::hwy
               PkgConfig::libisal PkgConfig::libzstd PkgConfig::libzip BZip2::BZip2 Iconv::Iconv)
freshet_folder(engine/expr parquet)
freshet_folder(engine/delta parquet simdjson::simdjson)
# RocksDB is static because linking it at each start would take a third of that start.
freshet_folder(engine/ledger delta RocksDB::rocksdb PkgConfig::libxxhash PkgConfig::libzstd)
freshet_folder(engine/discovery io nlohmann_json::nlohmann_json)
freshet_folder(engine/ingest formats expr ledger discovery)
freshet_folder(engine/connectors ingest)
freshet_folder(engine/streaming ingest)
freshet_folder(engine/flows connectors streaming PkgConfig::prometheus-cpp-pull)
freshet_folder(datasets base nlohmann_json::nlohmann_json PkgConfig::libxxhash PkgConfig::zlib PkgConfig::libzstd)
freshet_folder(bench datasets discovery hdr_histogram::hdr_histogram)
freshet_folder(reports bench flows)
freshet_folder(perf reports)
freshet_folder(cli perf flows CLI11::CLI11)
freshet_folder(api cli)
include(python/targets.cmake)
include(cmake/install.cmake)

if(FRESHET_TESTS)
  include(tests/fuzz/targets.cmake)
  include(bench/kernels/targets.cmake)
  # Only described, so that lint can read it.
  add_library(consumer OBJECT EXCLUDE_FROM_ALL packaging/consumer/count_rows.cpp)
  target_link_libraries(consumer PRIVATE freshet_library)
endif()

get_directory_property(targets BUILDSYSTEM_TARGETS)
set_target_properties(${targets} PROPERTIES UNITY_BUILD_MODE GROUP)
