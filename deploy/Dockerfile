# From the top of the repository: docker build -f deploy/Dockerfile -t IMAGE .
FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -o /ddlfuzz ./cmd/ddlfuzz

# Debian and not scratch, so that an image built on this one can add a server to start.
FROM debian:bookworm-slim
COPY --from=build /ddlfuzz /usr/local/bin/ddlfuzz
USER 65532
ENTRYPOINT ["ddlfuzz"]
