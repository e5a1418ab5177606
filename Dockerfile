# The conda package, in an image:
#   docker build -t freshet .
#   docker run --rm --user "$(id -u)" -v "$PWD:/data" freshet load landing table
ARG BASE=mambaorg/micromamba:2

FROM $BASE AS build
USER root
COPY . /freshet
RUN /freshet/dev package

FROM $BASE
RUN --mount=from=build,source=/freshet/build/channel,target=/channel \
    micromamba install --yes --name base --override-channels -c /channel -c conda-forge freshet && \
    micromamba clean --all --yes
# The state folder is only a cache, and any user can write this one.
ENV PATH=/opt/conda/bin:$PATH XDG_CACHE_HOME=/tmp
WORKDIR /data
ENTRYPOINT ["freshet"]
CMD ["--help"]
