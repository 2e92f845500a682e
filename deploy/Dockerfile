# One image for every role: server, worker, operator, sweeper, webhook and probes. From the top of the repository:
#
#   docker build -f deploy/Dockerfile -t example.com/lockhouse:0.1.0 .
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked --bin lockhouse

FROM debian:bookworm-slim
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates git openssh-client tini \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /src/target/release/lockhouse /usr/local/bin/
USER 65534:65534
# A run can leave orphaned processes, which the first process must reap.
ENTRYPOINT ["tini", "--", "lockhouse"]
