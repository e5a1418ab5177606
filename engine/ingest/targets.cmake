set_source_files_properties(engine/ingest/scatter/message.cpp PROPERTIES
                            COMPILE_DEFINITIONS FRESHET_VERSION="${PROJECT_VERSION}")
