package io.binlogrelay.it.bench;

import io.binlogrelay.it.fixture.Lab;
import java.io.PrintStream;
import java.util.List;
import java.util.function.Consumer;

/** Runs the parts that its arguments name, each on servers of its own, and prints a Markdown table. */
public final class Bench {
    private static final String QUICK = "--quick";

    private record Part(String name, String summary, Consumer<Rig> run) {}

    private static final List<Part> PARTS = List.of(
            new Part("catch-up", "32 streams read the whole log, by position and by GTID", CatchUp::plain),
            new Part("tls", "the same over TLS", CatchUp::overTls),
            new Part("live", "one live stream, through up to three relays", Live::hops),
            new Part("fan-out", "1,000 live streams", Live::fanOut),
            new Part("crowd", "10,000 live streams", Live::crowd),
            new Part("scattered", "a live stream beside 32 readers of old files", Scattered::run),
            new Part("ingest", "an empty relay beside mysqlbinlog --raw", Ingest::run),
            new Part("semi-sync", "commits that wait for the relay, or for a mysqld replica", SemiSync::run),
            new Part("growth", "start-up, heap and GTID lookup with 100 and 1,000 files", Growth::run));

    private Bench() {}

    public static void main(String[] arguments) {
        System.exit(run(List.of(arguments), System.out));
    }

    /** Returns the exit code. A missed target is a result, not a failure; a wrong byte is an exception. */
    static int run(List<String> arguments, PrintStream out) {
        List<String> names =
                arguments.stream().filter(word -> !word.equals(QUICK)).toList();
        List<Part> parts = PARTS.stream()
                .filter(part -> names.isEmpty() || names.contains(part.name()))
                .toList();
        if (!parts.stream().map(Part::name).toList().containsAll(names)) {
            out.println("scripts/bench [--quick] [PART...]    every part, unless some are named\n");
            PARTS.forEach(part -> out.printf("  %-10s %s%n", part.name(), part.summary()));
            out.printf("  %-10s tiny sizes, to try the benchmark itself; its figures mean nothing%n", QUICK);
            out.println("\nBINLOG_RELAY_OPTS adds JVM flags to the relay, as it does in production.");
            return names.contains("--help") || names.contains("-h") ? 0 : 2;
        }
        Report report = new Report(out);
        try (Lab lab = new Lab()) {
            Tools tools = Tools.install(lab.folder("tools"));
            for (Part part : parts) {
                try (Rig rig = new Rig(tools, arguments.contains(QUICK) ? Scale.QUICK : Scale.FULL, report)) {
                    part.run().accept(rig);
                }
            }
        }
        return 0;
    }
}
