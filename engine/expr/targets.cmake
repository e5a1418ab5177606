find_package(ArrowCompute CONFIG REQUIRED)
find_package(re2 CONFIG REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
freshet_module(compute engine/expr/compute expr expr ArrowCompute::arrow_compute_shared re2::re2 OpenSSL::Crypto)
target_sources(freshet_compute PRIVATE engine/parquet/arrow/arrow_columns.cpp)

set_source_files_properties(tests/expr/expression_test.cpp PROPERTIES COMPILE_DEFINITIONS
                            SPARK_ANSWERS="${PROJECT_SOURCE_DIR}/tests/expr/spark_answers.txt")
