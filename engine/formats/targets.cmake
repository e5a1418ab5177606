find_library(ORC_LIBRARY orc REQUIRED)
pkg_check_modules(libxml2 REQUIRED IMPORTED_TARGET libxml-2.0)
pkg_check_modules(liblzma REQUIRED IMPORTED_TARGET liblzma)

freshet_module(avro engine/formats/avro formats formats PkgConfig::liblzma)
freshet_module(orc engine/formats/orc formats formats ${ORC_LIBRARY})
freshet_module(parquet engine/formats/parquet formats formats Parquet::parquet_shared)
freshet_module(xml engine/formats/xml formats formats PkgConfig::libxml2)

# Highway includes these again for each kind of processor.
set_source_files_properties(engine/formats/csv/simd_pass.cpp engine/formats/json/brackets.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
