package io.binlogrelay.it.bench;

import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Unchecked;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What the kernel and the JVM say that a process has used. */
final class Usage {
    private static final double KIB = 1024;

    private Usage() {}

    /** User and system time of all threads, so the JIT and the collector count. */
    static double cpuSeconds(long pid) {
        return ProcessHandle.of(pid)
                        .orElseThrow()
                        .info()
                        .totalCpuDuration()
                        .orElseThrow()
                        .toNanos()
                / 1e9;
    }

    static double residentMib(long pid) {
        return field(pid, "status", "VmRSS") / KIB;
    }

    /** The resident memory that is no file's. */
    static double anonymousMib(long pid) {
        return field(pid, "status", "RssAnon") / KIB;
    }

    static double peakResidentMib(long pid) {
        return field(pid, "status", "VmHWM") / KIB;
    }

    /** By read calls, whether or not the page cache had the bytes. */
    static double readMib(long pid) {
        return field(pid, "io", "rchar") / KIB / KIB;
    }

    /** What the page cache did not have, including what the kernel read ahead. */
    static double readFromDiskMib(long pid) {
        return field(pid, "io", "read_bytes") / KIB / KIB;
    }

    /** After a full collection. */
    static double liveHeapMib(long pid) {
        String jcmd = Path.of(System.getProperty("java.home"), "bin", "jcmd").toString();
        String histogram =
                Program.run(jcmd, Long.toString(pid), "GC.class_histogram").orFail();
        return number(histogram, "Total\\s+\\d+") / KIB / KIB;
    }

    private static long field(long pid, String file, String name) {
        return number(Unchecked.get(() -> Files.readString(Path.of("/proc/" + pid, file))), name + ":");
    }

    private static long number(String text, String label) {
        Matcher line = Pattern.compile("(?m)^" + label + "\\s+(\\d+)").matcher(text);
        if (!line.find()) {
            throw new IllegalStateException("no line starts with " + label + " in: " + text);
        }
        return Long.parseLong(line.group(1));
    }
}
