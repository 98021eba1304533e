package io.binlogrelay.it.bench;

import io.binlogrelay.it.fixture.Lab;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Runs the parts that its arguments name, each on servers of its own, and prints a Markdown table. */
public final class Bench {
    private static final Pattern ROUNDS = Pattern.compile("--rounds=([1-9]\\d?)");

    private record Part(String name, String summary, Consumer<Rig> run) {}

    private static final List<Part> PARTS = List.of(
            new Part("lone", "one stream reads files that nobody else reads", Lone::run),
            new Part("catch-up", "32 streams read the whole log, by position and by GTID", CatchUp::plain),
            new Part("tls", "the same over TLS", CatchUp::overTls),
            new Part("live", "one live stream, through up to three relays", Live::hops),
            new Part("fan-out", "1,000 live streams", Live::fanOut),
            new Part("crowd", "10,000 live streams", Live::crowd),
            new Part("storm", "5,000 clients that connect at once", Storm::run),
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
        Scale scale = Scale.FULL;
        List<Part> parts = new ArrayList<>();
        for (String word : arguments) {
            Matcher rounds = ROUNDS.matcher(word);
            Optional<Part> named =
                    PARTS.stream().filter(part -> part.name().equals(word)).findFirst();
            if (named.isPresent()) {
                parts.add(named.get());
            } else if (rounds.matches()) {
                scale = scale.withRounds(Integer.parseInt(rounds.group(1)));
            } else if (word.equals("--quick")) {
                scale = Scale.QUICK;
            } else {
                printUsage(out);
                return word.equals("--help") || word.equals("-h") ? 0 : 2;
            }
        }
        Report report = new Report(out);
        try (Lab lab = new Lab()) {
            Tools tools = Tools.install(lab.folder("tools"));
            for (Part part : parts.isEmpty() ? PARTS : parts) {
                try (Rig rig = new Rig(tools, scale, report)) {
                    part.run().accept(rig);
                }
            }
        }
        return 0;
    }

    private static void printUsage(PrintStream out) {
        out.println("scripts/bench [--quick] [--rounds=N] [PART...]    every part, unless some are named\n");
        PARTS.forEach(part -> out.printf("  %-11s %s%n", part.name(), part.summary()));
        out.println("""

  --quick     tiny sizes, to try the benchmark itself; its figures mean nothing
  --rounds=N  1 to 99 rounds for each figure, instead of 3

BINLOG_RELAY_OPTS adds JVM flags to the relay, as it does in production.""".indent(2));
    }
}
