# The default target is Porthole. `--target demo` adds what `porthole demo` needs.
FROM python:3.11-slim-bookworm AS base
ENV PATH=/opt/porthole/bin:$PATH \
    HOME=/tmp \
    PYTHONUNBUFFERED=1 \
    PORTHOLE_DATA_DIR=/data
# Group 0 may write too, as OpenShift runs an image under any user ID in that group.
RUN install -d -o 10001 -g 0 -m 0770 /data

FROM base AS build
WORKDIR /src
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY dashboard dashboard
COPY tenants tenants
COPY templates templates
COPY static static
RUN python -m venv /opt/porthole
RUN pip install --no-cache-dir --constraint requirements.lock .

FROM build AS build-demo
RUN pip install --no-cache-dir --constraint requirements.lock '.[demo]'

FROM base AS demo
COPY --from=build-demo /opt/porthole /opt/porthole
ENV XDG_CACHE_HOME=/data
USER 10001:0
CMD ["porthole", "demo", "--bind", "0.0.0.0", "--port", "8000", "--sign-in-port", "8001"]

FROM base AS porthole
# For `porthole up`, which the chart's trial runs.
RUN apt-get update && apt-get install --yes --no-install-recommends redis-server \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/porthole /opt/porthole
USER 10001:0
EXPOSE 8000
CMD ["porthole", "web", "--bind", "0.0.0.0", "--port", "8000"]
