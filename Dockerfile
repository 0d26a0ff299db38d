# One image for the server, the workers and the operator's commands.
FROM python:3.12-slim AS build
# PyTorch's usual build carries CUDA, so this image serves the GPU profile too.
RUN python -m venv /opt/biasline
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY backend backend
COPY workers workers
COPY frontend frontend
COPY migrations migrations
RUN /opt/biasline/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.12-slim
COPY --from=build /opt/biasline /opt/biasline
# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 10001 --home-dir /data --no-create-home biasline \
    && install -d -o biasline -g biasline /data /blobs /backups
ENV PATH=/opt/biasline/bin:$PATH BIASLINE_HOME=/data PYTHONUNBUFFERED=1
USER 10001
WORKDIR /data
EXPOSE 8050
ENTRYPOINT ["biasline"]
CMD ["--help"]
