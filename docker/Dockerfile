# From the repository's root:
#   docker build -f docker/Dockerfile --target cpu  -t sweepd:cpu  .
#   docker build -f docker/Dockerfile --target cuda -t sweepd:cuda .
# Both have the same Python, which Ray requires of all nodes in a cluster.

# Any Debian or Ubuntu image whose `pip` belongs to Python 3.11 or later.
ARG BASE_IMAGE=python:3.11-slim-bookworm

FROM ${BASE_IMAGE} AS wheel
WORKDIR /source
COPY pyproject.toml README.md ./
COPY search_spaces search_spaces
COPY trainers trainers
COPY service service
RUN pip wheel --no-cache-dir --no-deps --wheel-dir /wheel .

FROM ${BASE_IMAGE} AS base
# LightGBM's wheel leaves OpenMP to the system.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --create-home sweepd \
    && install -d -o sweepd -g sweepd -m 700 /data /home/sweepd/.cache
ENV SWEEPD_HOME=/data PIP_NO_CACHE_DIR=1 PYTHONUNBUFFERED=1
WORKDIR /home/sweepd
EXPOSE 8470
CMD ["sweepd", "serve", "--host", "0.0.0.0"]

# PyTorch's wheels carry the CUDA libraries, and NVIDIA's container toolkit adds the host's driver.
FROM base AS cuda
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
# For an older driver or card, such as https://download.pytorch.org/whl/cu126.
ARG TORCH_INDEX_URL
RUN pip install torch torchvision ${TORCH_INDEX_URL:+--index-url $TORCH_INDEX_URL}
RUN --mount=from=wheel,source=/wheel,target=/wheel \
    pip install "$(echo /wheel/sweepd-*.whl)[postgres]"
USER 10001

FROM base AS cpu
ARG CPU_TORCH_INDEX_URL=https://download.pytorch.org/whl/cpu
RUN pip install torch torchvision --index-url $CPU_TORCH_INDEX_URL
RUN --mount=from=wheel,source=/wheel,target=/wheel \
    pip install "$(echo /wheel/sweepd-*.whl)[postgres]"
USER 10001
