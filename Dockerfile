# An image for CI, in which gpuc builds programs for NVIDIA and AMD GPUs and runs them on the CPU.
# It needs no GPU. Each step is a script, which scripts/check-image runs without Docker.
#
#     docker build -t gpuc .

FROM mambaorg/micromamba:2 AS micromamba

FROM debian:12-slim AS build
COPY --from=micromamba /bin/micromamba /usr/local/bin/micromamba
COPY . /src
RUN /src/scripts/image/build /out

FROM debian:12-slim
RUN --mount=from=build,source=/out,target=/out /out/install
ENV CXX=gpuc
WORKDIR /project
