FROM --platform=$BUILDPLATFORM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY internal internal
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /out/ ./cmd/riffle

FROM alpine:3.22
RUN mkdir -m 750 /data && chown 6379:6379 /data
COPY --from=build /out/riffle /usr/local/bin/
COPY --chmod=755 packaging/docker/entrypoint /usr/local/bin/
USER 6379:6379
WORKDIR /data
VOLUME /data
EXPOSE 6379
ENTRYPOINT ["entrypoint"]
