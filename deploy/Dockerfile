# The lockhouse binary, for the operator and the sweeper. From the top of the repository:
#
#   docker build -f deploy/Dockerfile -t example.com/lockhouse:0.1.0 .
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked --bin lockhouse

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/target/release/lockhouse /usr/local/bin/
USER 65534:65534
ENTRYPOINT ["lockhouse"]
