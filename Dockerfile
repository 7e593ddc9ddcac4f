FROM python:3.11-slim AS build
RUN python -m venv /opt/equipoise
COPY requirements/runtime.lock /source/
RUN /opt/equipoise/bin/pip install --no-cache-dir --require-hashes --requirement /source/runtime.lock
COPY . /source
RUN /opt/equipoise/bin/pip install --no-cache-dir --no-deps /source

FROM python:3.11-slim
# For reports in the scripts that the installed fonts lack.
RUN apt-get update && apt-get install --yes --no-install-recommends fonts-noto-core fonts-noto-cjk \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --create-home equipoise && install --directory --owner 10001 /checkpoints
COPY --from=build /opt/equipoise /opt/equipoise
ENV PATH=/opt/equipoise/bin:$PATH PYTHONUNBUFFERED=1 OPENBLAS_NUM_THREADS=1
USER 10001
WORKDIR /home/equipoise
EXPOSE 8000
CMD ["uvicorn", "--factory", "app.api.main:from_environment", "--host", "0.0.0.0", "--port", "8000", "--no-access-log"]
