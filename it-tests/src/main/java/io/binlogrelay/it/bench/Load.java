package io.binlogrelay.it.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.binlogrelay.it.fixture.Server;
import io.binlogrelay.it.fixture.Unchecked;
import io.binlogrelay.it.wire.Login;
import io.binlogrelay.it.wire.Position;
import java.io.BufferedReader;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/** One run of load.c, whose header describes the dialogue. A fault that it finds is an {@link AssertionError}. */
final class Load implements AutoCloseable {
    /** Starts a stream with an empty GTID set. */
    static final String BY_GTID = "gtid";

    enum Link {
        PLAIN(""),
        TLS("-t"),
        ZLIB("-czlib"),
        ZSTD("-czstd"),
        /** A client that is not known to take frames that were made for another. */
        ZLIB_UNSHARED("-aczlib"),
        /** To limit.c, which has no login. */
        BARE("-b"),
        /** To limit.c as a forwarder. */
        FORWARDED("-f");

        private final String option;

        Link(String option) {
            this.option = option;
        }
    }

    record Result(double gigabytes, double wireGigabytes, double seconds, double p50Millis, double p99Millis) {}

    /**
     * All that a filtered stream must hold besides its transactions' frames.
     *
     * @param users accounts with that filter, and the password of {@link Login#REPLICA}
     */
    record OnlyTable(String name, int rowsEvents, List<String> users) {}

    private final Process process;
    private final BufferedReader output;

    private Load(List<String> command) {
        process = Unchecked.get(new ProcessBuilder(command).redirectErrorStream(true)::start);
        output = process.inputReader(UTF_8);
        expect("connected");
    }

    /** Streams that will read from {@code start} to the end of the log. */
    static Load once(Tools tools, int port, Link link, int streams, String start, int transactions) {
        return new Load(command(tools, port, link, streams, "-monce", "-e" + transactions, start));
    }

    /** Streams that will read what a filter leaves of the whole log. */
    static Load filtered(Tools tools, int port, Link link, int streams, OnlyTable table, int transactions) {
        List<String> rest = List.of(
                "-o" + table.name(),
                "-r" + table.rowsEvents(),
                "-monce",
                "-e" + transactions,
                Position.FIRST.toString());
        return new Load(command(tools, port, link, streams, table.users(), rest));
    }

    /** One stream from each start, which will read that many transactions and no more. */
    static Load some(Tools tools, Server server, List<Position> starts, int transactions) {
        return new Load(
                from(starts, command(tools, server.port(), Link.PLAIN, starts.size(), "-msome", "-e" + transactions)));
    }

    /** Streams that will wait at the end of the log. */
    static Load live(Tools tools, Server server, Position end, int streams, int transactions) {
        return live(tools, server.port(), Link.PLAIN, end, streams, transactions);
    }

    static Load live(Tools tools, int port, Link link, Position end, int streams, int transactions) {
        return new Load(command(tools, port, link, streams, "-mlive", "-e" + transactions, end.toString()));
    }

    /** Streams that take the starts in turn, and will go round the log until {@link #signal}. */
    static Load cycling(Tools tools, Server server, Link link, int streams, List<Position> starts) {
        return new Load(from(starts, command(tools, server.port(), link, streams, "-mcycle")));
    }

    /**
     * The same with one stream from each start. They stand for clients on other machines, so they take only processor
     * time that nothing else wants.
     */
    static Load cyclingWhenIdle(Tools tools, Server server, List<Position> starts) {
        List<String> command = new ArrayList<>(List.of("chrt", "--idle", "0"));
        command.addAll(from(starts, command(tools, server.port(), Link.PLAIN, starts.size(), "-mcycle")));
        return new Load(command);
    }

    /** Returns once every stream has had its answer. */
    void begin() {
        signal();
        expect("streaming");
    }

    void signal() {
        Unchecked.run(() -> {
            process.getOutputStream().write('\n');
            process.getOutputStream().flush();
        });
    }

    Result result() {
        double[] numbers = Arrays.stream(expect("\\d+( \\d+){4}").split(" ", -1))
                .mapToDouble(Double::parseDouble)
                .toArray();
        return new Result(numbers[0] / 1e9, numbers[1] / 1e9, numbers[2] / 1e6, numbers[3] / 1e3, numbers[4] / 1e3);
    }

    @Override
    public void close() {
        Unchecked.run(() -> process.destroyForcibly().waitFor());
    }

    private static List<String> command(Tools tools, int port, Link link, int streams, String... rest) {
        return command(tools, port, link, streams, List.of(Login.REPLICA.user()), List.of(rest));
    }

    private static List<String> command(
            Tools tools, int port, Link link, int streams, List<String> users, List<String> rest) {
        Stream<String> common = Stream.of(
                tools.load().toString(), link.option, "-p" + port, "-w" + Login.REPLICA.password(), "-n" + streams);
        return Stream.of(common, users.stream().map(user -> "-u" + user), rest.stream())
                .flatMap(words -> words)
                .filter(word -> !word.isEmpty())
                .toList();
    }

    private static List<String> from(List<Position> starts, List<String> command) {
        return Stream.concat(command.stream(), starts.stream().map(Position::toString))
                .toList();
    }

    private String expect(String pattern) {
        String line = String.valueOf(Unchecked.get(output::readLine));
        if (!line.matches(pattern)) {
            close();
            throw new AssertionError("the load client says: " + line);
        }
        return line;
    }
}
