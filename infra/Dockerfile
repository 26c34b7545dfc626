# From the repository's root: docker build --file infra/Dockerfile --target auth-server .

FROM python:3.13.16-slim-trixie AS base
RUN useradd --uid 10001 --user-group --no-create-home moorage \
    && install --directory --owner moorage --group moorage \
        /data /secrets /secrets/app /secrets/auth /secrets/postgres
ENV PATH=/app/bin:$PATH DATA_DIR=/data
WORKDIR /data
USER 10001:10001
EXPOSE 8000

FROM python:3.13.16-slim-trixie AS build
ENV UV_COMPILE_BYTECODE=1 UV_CONSTRAINT=constraints.txt UV_LINK_MODE=copy UV_NO_SOURCES=1 VIRTUAL_ENV=/app
WORKDIR /src
COPY constraints.txt ./
RUN pip install --no-cache-dir --constraint constraints.txt uv
RUN uv venv /app
COPY packages packages
COPY apps apps

FROM build AS build-auth-server
RUN --mount=type=cache,target=/root/.cache/uv \
    uv pip install packages/app_kit packages/mcp_oauth apps/auth

FROM build AS build-bookings
RUN --mount=type=cache,target=/root/.cache/uv \
    uv pip install packages/app_kit packages/mcp_core apps/bookings

FROM build AS build-moorage
RUN --mount=type=cache,target=/root/.cache/uv \
    uv pip install packages/app_kit packages/mcp_core packages/mcp_oauth apps/auth apps/bookings apps/standalone

FROM base AS auth-server
COPY --from=build-auth-server /app /app
CMD ["auth-server", "run", "--host", "0.0.0.0"]

FROM base AS bookings
COPY --from=build-bookings /app /app
CMD ["bookings", "run", "--host", "0.0.0.0"]

# The first step of docker-compose.yml.
FROM bookings AS setup
COPY --chown=moorage infra/setup_stack.py /infra/

# Both servers in one process, on SQLite in /data unless DATABASE_URL is set.
FROM base AS moorage
COPY --from=build-moorage /app /app
CMD ["moorage", "run", "--host", "0.0.0.0"]
