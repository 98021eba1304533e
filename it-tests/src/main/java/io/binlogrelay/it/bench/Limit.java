package io.binlogrelay.it.bench;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Ports;
import io.binlogrelay.it.fixture.Unchecked;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Path;
import java.util.List;

/** A running limit.c. It ends with its lab. */
record Limit(long pid, int port) {
    static Limit serving(Lab lab, Tools tools, Path binlog) {
        int port = Ports.claim();
        Process process =
                lab.spawn("limit", List.of(tools.limit().toString(), Integer.toString(port), binlog.toString()));
        lab.await(
                "the limit to listen",
                () -> Unchecked.get(() -> {
                    try (Socket probe = new Socket(InetAddress.getLoopbackAddress(), port)) {
                        return probe.isConnected();
                    }
                }));
        return new Limit(process.pid(), port);
    }
}
