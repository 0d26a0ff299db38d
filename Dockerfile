# One image for the server, the workers and the operator's commands.
FROM python:3.12-slim AS wheel
RUN pip install --no-cache-dir hatchling
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY backend backend
COPY workers workers
COPY frontend frontend
COPY migrations migrations
RUN python -m hatchling build --target wheel --directory /wheel

FROM python:3.12-slim
# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 10001 --home-dir /data --no-create-home biasline \
    && install -d -o biasline -g biasline /data /blobs /backups
# PyTorch's default build carries CUDA, which the GPU profile needs. TORCH=cpu leaves it out.
ARG TORCH=default
# The dependencies come before the source, so that an edit does not download them again.
COPY pyproject.toml constraints.txt /source/
COPY tools/install.py /source/tools/
RUN PIP_NO_CACHE_DIR=1 python /source/tools/install.py --venv /opt/biasline --torch $TORCH --dependencies-only
COPY --from=wheel /wheel /wheel
RUN /opt/biasline/bin/pip install --no-cache-dir --no-index --no-deps /wheel/*.whl
ENV PATH=/opt/biasline/bin:$PATH BIASLINE_HOME=/data PYTHONUNBUFFERED=1
USER 10001
WORKDIR /data
EXPOSE 8050
ENTRYPOINT ["biasline"]
CMD ["--help"]
