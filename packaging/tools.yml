# What builds the conda package. `./dev package` creates this environment in .env/packaging.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - rattler-build=0.63
