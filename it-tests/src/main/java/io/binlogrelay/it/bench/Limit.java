package io.binlogrelay.it.bench;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Ports;
import io.binlogrelay.it.fixture.Unchecked;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** A running limit.c. It ends with its lab. */
record Limit(long pid, int port) {
    static Limit serving(Lab lab, Tools tools, Path binlog) {
        return start(lab, tools, binlog.toString());
    }

    static Limit reading(Lab lab, Tools tools, List<Path> closedBinlogs) {
        return start(
                lab,
                tools,
                Stream.concat(Stream.of("-r"), closedBinlogs.stream().map(Path::toString))
                        .toArray(String[]::new));
    }

    /** For {@link Load.Link#FORWARDED}. */
    static Limit forwarding(Lab lab, Tools tools, Mysql source) {
        source.awaitReady();
        return start(lab, tools, "-f", Integer.toString(source.port()));
    }

    private static Limit start(Lab lab, Tools tools, String... arguments) {
        int port = Ports.claim();
        List<String> command = new ArrayList<>(List.of(tools.limit().toString(), Integer.toString(port)));
        command.addAll(List.of(arguments));
        Process process = lab.spawn("limit", command);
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
