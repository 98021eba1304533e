# This image has not been built or tested by the project. The tar.gz that it unpacks has been.
#
#   mvn -DskipTests package
#   docker build -f conf/Dockerfile -t binlog-relay relay-server/target
#   docker run -v /my/conf:/etc/binlog-relay:ro -v relay-data:/var/lib/binlog-relay -p 3307:3307 binlog-relay
#
# In relay.toml, listen on "0.0.0.0:3307": the default is the container's own loopback.
FROM eclipse-temurin:17-jre

ADD binlog-relay-*.tar.gz /opt/
RUN ln -s /opt/binlog-relay-*/bin/binlog-relay /usr/local/bin/ \
    && binlog-relay prepare \
    && useradd --uid 10001 --user-group --home-dir /var/lib/binlog-relay binlog-relay \
    && install -d -m 700 -o binlog-relay -g binlog-relay /var/lib/binlog-relay

USER 10001
VOLUME /var/lib/binlog-relay
EXPOSE 3307 9307
ENTRYPOINT ["binlog-relay"]
CMD ["serve", "--config", "/etc/binlog-relay/relay.toml"]
