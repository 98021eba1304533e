package io.binlogrelay.server.fuzz;

import io.binlogrelay.server.sql.SqlTarget;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Supplier;

/** Jazzer's entry point, and the list of targets. scripts/soak runs it. */
public final class Fuzzer {
    static final SortedMap<String, Supplier<Target>> TARGETS = new TreeMap<>(Map.of(
            "packets", PacketTarget::new,
            "messages", MessageTarget::new,
            "gtids", GtidTarget::new,
            "stream", StreamTarget::new,
            "binlog", BinlogTarget::new,
            "side-files", SideFileTarget::new,
            "changes", ChangesTarget::new,
            "summary", SummaryTarget::new,
            "sql", SqlTarget::new));

    private static Target target;

    private Fuzzer() {}

    /** Makes a folder of seeds for each target, in the folder given. */
    public static void main(String[] arguments) throws IOException {
        for (String name : TARGETS.keySet()) {
            Path folder = Files.createDirectories(Path.of(arguments[0], name));
            List<byte[]> seeds = TARGETS.get(name).get().seeds();
            for (int i = 0; i < seeds.size(); i++) {
                Files.write(folder.resolve("seed-" + i), seeds.get(i));
            }
        }
    }

    public static void fuzzerInitialize(String[] arguments) {
        target = TARGETS.get(arguments[0]).get();
    }

    public static void fuzzerTestOneInput(byte[] input) throws IOException {
        target.run(input);
    }
}
