# From the top of the repository:
#   docker build -f deploy/Dockerfile --target server -t anneal .
#   docker build -f deploy/Dockerfile --target sampler -t anneal-sampler .

FROM debian:12-slim AS build
COPY . /anneal
RUN /anneal/dev package debs

FROM debian:12-slim AS sampler
COPY --from=build /anneal/build/packages/anneal-sampler_*.deb /tmp/
RUN apt-get -qq update && \
    DEBIAN_FRONTEND=noninteractive apt-get -qq -y --no-install-recommends install /tmp/*.deb && \
    rm -r /tmp/*.deb /var/lib/apt/lists/*
ENV STATE_DIRECTORY=/var/lib/anneal-sampler
ENTRYPOINT ["anneal-sampler"]

FROM debian:12-slim AS server
COPY --from=build /anneal/build/packages/anneal_*.deb /tmp/
# The user gets a number that manifests can name, and Debian's own database cluster is not needed.
RUN useradd --uid 7460 --user-group --home-dir /var/lib/anneal --shell /usr/sbin/nologin anneal && \
    install -d -o anneal -g anneal -m 700 /var/lib/anneal && \
    mkdir /etc/postgresql-common && echo 'create_main_cluster = false' >/etc/postgresql-common/createcluster.conf && \
    apt-get -qq update && \
    DEBIAN_FRONTEND=noninteractive apt-get -qq -y --no-install-recommends install systemd-standalone-sysusers /tmp/*.deb && \
    rm -r /tmp/*.deb /var/lib/apt/lists/*
ENV ANNEAL_DATA=/var/lib/anneal ANNEAL_LISTEN=0.0.0.0:7460
USER 7460:7460
VOLUME /var/lib/anneal
EXPOSE 7460
ENTRYPOINT ["anneal", "server"]
