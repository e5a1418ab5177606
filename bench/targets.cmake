freshet_embed(bench built_in_scenarios bench/scenario.h bench/scenarios/*.toml)
freshet_embed(bench peer_scripts bench/scenario.h bench/peers/*.py)
freshet_embed(bench built_in_prices bench/prices.h bench/prices.toml)

target_link_libraries(bench PUBLIC flows ${CMAKE_DL_LIBS})

set(stamp ${PROJECT_BINARY_DIR}/generated/stamp.cpp)
add_custom_target(bench_stamp BYPRODUCTS ${stamp}
                  COMMAND ${CMAKE_COMMAND} -DSOURCE_DIR=${PROJECT_SOURCE_DIR} -DVERSION=${PROJECT_VERSION}
                          -DOUTPUT=${stamp} -P ${CMAKE_CURRENT_LIST_DIR}/stamp.cmake)
target_sources(bench PRIVATE ${stamp})
