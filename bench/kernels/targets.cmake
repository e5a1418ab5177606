# It has the allocator that `freshet` has, which sanitizers replace.
if(NOT FRESHET_SANITIZE)
  find_package(benchmark CONFIG REQUIRED)
  file(GLOB kernels CONFIGURE_DEPENDS bench/kernels/*_bench.cpp)
  freshet_units(${kernels})
  add_executable(freshet-kernels ${kernels} cli/allocator.cpp)
  target_link_libraries(freshet-kernels PRIVATE bench formats ledger mimalloc benchmark::benchmark_main)
endif()
