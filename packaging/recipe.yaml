# The conda package: the command, the C++ library and the Python module. Build it with `./dev package`, which fills in
# the version, and the requirements from environment.yml.
package:
  name: freshet
  version: "@version@"

source:
  path: ../..

build:
  number: 0
  script:
    # rattler-build chooses make, which is not among the requirements and would run one job at a time.
    - export CMAKE_GENERATOR=Ninja
    - $PYTHON -m pip install . --no-deps --no-build-isolation --verbose --config-settings build-dir=build/conda
    - cmake --install build/conda --component library --strip --prefix $PREFIX
  dynamic_linking:
    rpaths: [lib/freshet, lib]

requirements:
  build:
    # @build@
    - sysroot_linux-64=2.34
  host:
    # @host@
  run:
    - python
  ignore_run_exports:
    from_package: [rocksdb]  # It is linked statically.

tests:
  - python:
      imports: [freshet]
      pip_check: false
  - script: [freshet --version]

about:
  summary: Finds new files among millions and lands them in Delta Lake tables, exactly once.
