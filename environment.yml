# Everything that Freshet builds, tests and lints with. `./dev` creates it in .env/dev.
# The conda package takes its requirements from the headings before "Tests".
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Build
  - gxx_linux-64=15.3
  - cmake=4.4
  - ninja=1.13
  - pkg-config=0.29
  # Engine
  - liburing=2.14
  - simdjson=4.6
  - simdutf=8.2
  - fast_float=8.1
  - mimalloc=3.2
  - tbb-devel=2023.1
  - libhwy=1.4
  - libarrow=23.0  # The newest that agrees with the headers of Google's SDK.
  - libarrow-compute=23.0
  - libparquet=23.0
  - orc=2.3
  - libthrift=0.22
  - snappy=1.2
  - rocksdb=11.8
  - isa-l=2.32
  - zstd=1.5
  - zlib=1.3
  - bzip2=1.0
  - libzip=1.12
  - libiconv=1.18
  - libutf8proc=2.11
  - libboost-headers=1.91
  - xxhash=0.8
  - prometheus-cpp=1.3
  - cli11=2.7
  - nlohmann_json=3.12
  - tomlplusplus=3.3
  - re2=2025.11
  - libxml2-devel=2.15
  - liblzma-devel=5.8
  # Object stores and their queues
  - aws-sdk-cpp=1.11
  - azure-identity-cpp=1.13
  - azure-storage-blobs-cpp=12.16
  - libgoogle-cloud-storage-devel=3.3
  - libgoogle-cloud-oauth2-devel=3.3
  - cpr=1.14
  # Databases
  - libpq=18
  - mariadb-connector-c=3.4
  - unixodbc=2.3
  # Reports and benchmarks
  - inja=3.5
  - hdrhistogram-c=0.11
  - plotly=7.1  # Its script is built into the reports.
  - openssl=3.6
  # Python and packages
  - python=3.12
  - nanobind=2.12
  - scikit-build-core=1.1
  - pip=26
  # Tests, benchmarks and lint
  - clang-tools=22.1
  - clang-22=22.1  # Has the built-in headers that clang-tidy reads.
  - compiler-rt22=22.1  # libFuzzer
  - ccache=4.14
  - mold=2.40
  - benchmark=1.9
  - gtest=1.17
  - rapidcheck=2023.4
  - pytest=9.1
  - pytest-xdist=3.8
  - selenium=4.51  # Drives Chromium over the reports.
  - deltalake=1.5
  - polars=1.44
  - pyarrow=23.0
  - fastavro=1.12
  - cramjam=2.11  # Its codecs.
  - boto3=1.43
  - azure-storage-blob=12.28
  - psycopg=3.3
  - pymysql=1.2
  - ruff=0.16
  - mypy=1.20
