# The image holds one static binary. docs/install.md says how to run it.
# With BINARY=dist and target/dist as the context, it takes a built one and needs no registry.
ARG BINARY=built

FROM rust:1-bookworm AS build
WORKDIR /source
COPY . .
RUN make build

FROM scratch AS built
COPY --from=build /source/target/release/mitax /mitax

FROM scratch AS dist
ARG TARGETARCH
COPY mitax_${TARGETARCH} /mitax

FROM ${BINARY}
EXPOSE 15753
ENTRYPOINT ["/mitax"]
CMD ["run", "--web.listen-address=:15753"]
