package io.binlogrelay.it.bench;

import io.binlogrelay.it.fixture.Folders;
import io.binlogrelay.it.fixture.Lab;
import java.io.PrintStream;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Runs the parts that its arguments name, each on servers of its own, prints a Markdown table and writes a report. */
public final class Bench {
    private static final Pattern ROUNDS = Pattern.compile("--rounds=([1-9]\\d?)");
    private static final String OUT = "--out=";
    private static final String WEAKER = "--weaker=";
    private static final String ARCHIVE = "archive";

    private record Part(String name, String summary, Consumer<Rig> run) {}

    private static final List<Part> PARTS = List.of(
            new Part("lone", "one stream reads files that nobody else reads", Lone::run),
            new Part("scattered", "a live stream beside 32 readers of old files", Scattered::run),
            new Part("big-files", "readers of 24 files of 1 GiB, also with a cold page cache", BigFiles::run),
            new Part("catch-up", "32 streams read the whole log, by position and by GTID", CatchUp::plain),
            new Part("tls", "the same over TLS", CatchUp::overTls),
            new Part("compressed", "zstd and zlib clients, and a login beside 300 of them", Compressed::run),
            new Part("filtered", "32 readers of one table in 20, and a lone one", Filtered::run),
            new Part("live", "one live stream, through up to three relays", Live::hops),
            new Part("fan-out", "1,000 live streams", Live::fanOut),
            new Part("crowd", "10,000 live streams", Live::crowd),
            new Part("storm", "5,000 clients that connect at once", Storm::run),
            new Part("ingest", "an empty relay beside mysqlbinlog --raw", Ingest::run),
            new Part("find", "find and top on 2 GB, beside mysqlbinlog -v and grep", Searches::run),
            new Part(
                    "summary",
                    "ingest with the summary of tables and without",
                    rig -> Ingest.withSummaries(rig, false)),
            new Part("summary-zstd", "the same with compressed transactions", rig -> Ingest.withSummaries(rig, true)),
            new Part("semi-sync", "commits that wait for the relay, or for a mysqld replica", SemiSync::run),
            new Part("switchover", "a new primary's first semi-sync commit", Switchover::run),
            new Part("growth", "start-up, heap and GTID lookup with 100 and 1,000 files", Growth::run),
            new Part(
                    "start-up",
                    "a restart after kill -9, also with 20,000 files or a full one; short commands",
                    StartUp::run),
            new Part("footprint", "the memory of a lightly loaded relay", Footprint::run),
            new Part("archive-read", "one reader from the bucket, plain and encrypted", ArchiveRead::run),
            new Part("archive-start", "an empty relay and 100,000 archived files", ArchiveStart::run),
            new Part("archive-write", "archiving 50 MB/s of binlog", rig -> ArchiveWrite.run(rig, false)),
            new Part("archive-age", "the same with encryption", rig -> ArchiveWrite.run(rig, true)),
            new Part("archive-live", "a live stream with a working bucket, a silent one and none", ArchiveLive::run),
            new Part("archive-requests", "requests per hour, idle and busy", ArchiveRequests::run));

    private Bench() {}

    public static void main(String[] arguments) {
        System.exit(run(List.of(arguments), System.out, Tools::install));
    }

    /** Returns the exit code. A missed target is a result, not a failure; a wrong byte is an exception. */
    static int run(List<String> arguments, PrintStream out, Function<Path, Tools> installer) {
        Scale scale = Scale.FULL;
        List<Part> parts = new ArrayList<>();
        List<Path> earlierRuns = new ArrayList<>();
        Path folder = Folders.project().resolve("it-tests/target/bench");
        for (String word : arguments) {
            Matcher rounds = ROUNDS.matcher(word);
            Optional<Part> named =
                    PARTS.stream().filter(part -> part.name().equals(word)).findFirst();
            if (named.isPresent()) {
                parts.add(named.get());
            } else if (word.equals(ARCHIVE)) {
                PARTS.stream().filter(part -> part.name().startsWith(ARCHIVE)).forEach(parts::add);
            } else if (rounds.matches()) {
                scale = scale.withRounds(Integer.parseInt(rounds.group(1)));
            } else if (word.startsWith(OUT)) {
                folder = Path.of(word.substring(OUT.length()));
            } else if (word.startsWith(WEAKER)) {
                earlierRuns.add(Path.of(word.substring(WEAKER.length())));
            } else if (word.equals("--quick")) {
                scale = Scale.QUICK;
            } else {
                printUsage(out);
                return word.equals("--help") || word.equals("-h") ? 0 : 2;
            }
        }
        if (earlierRuns.isEmpty()) {
            measure(parts.isEmpty() ? PARTS : parts, scale, folder, out, installer);
        } else {
            Headlines weaker = earlierRuns.stream()
                    .map(Headlines::read)
                    .reduce(Headlines::weakerOf)
                    .orElseThrow();
            weaker.write(folder, "");
            out.print(Row.table(weaker.rows()));
        }
        out.println("\nThe report is " + folder.resolve(Headlines.REPORT));
        return 0;
    }

    private static void measure(
            List<Part> parts, Scale scale, Path folder, PrintStream out, Function<Path, Tools> installer) {
        Report report = new Report(out);
        try (Lab lab = new Lab()) {
            Tools tools = installer.apply(lab.folder("tools"));
            for (Part part : parts) {
                long began = System.nanoTime();
                try (Rig rig = new Rig(tools, scale, report)) {
                    part.run().accept(rig);
                }
                report.took(part.name(), Duration.ofNanos(System.nanoTime() - began));
                // After each part, so that a run that is cut short leaves what it has.
                report.write(folder);
            }
        }
        out.print("\n" + report.durations());
    }

    private static void printUsage(PrintStream out) {
        out.println(
                "scripts/bench [--quick] [--rounds=N] [--out=FOLDER] [PART...]    every part, unless some are named\n");
        PARTS.forEach(part -> out.printf("  %-16s %s%n", part.name(), part.summary()));
        out.printf("  %-16s %s%n", ARCHIVE, "all of the archive's parts");
        out.println("""

  --quick          tiny sizes, to try the benchmark itself; its figures mean nothing
  --rounds=N       1 to 99 rounds for each figure, instead of 3
  --out=FOLDER     for report.md and performance.svg, instead of it-tests/target/bench
  --weaker=FOLDER  once for each earlier run: measures nothing, and reports the weakest of their headline rows

All parts take 25 minutes or more on two cores. They need 10 GiB of disk and 13,000 open files.
BINLOG_RELAY_OPTS adds JVM flags to the relay, as it does in production.""".indent(2));
    }
}
