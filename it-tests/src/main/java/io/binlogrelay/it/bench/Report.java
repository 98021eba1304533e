package io.binlogrelay.it.bench;

import java.io.PrintStream;

/** Prints each result as soon as it is known. */
final class Report {
    private final PrintStream out;

    Report(PrintStream out) {
        this.out = out;
        out.println("| Measure | Relay | Beside | Ratio | Target |");
        out.println("|---|---|---|---|---|");
    }

    static String ratioAtMost(double bound, Figure relay, Figure peer) {
        return verdict("ratio ≤ " + Figure.format(bound), relay.over(peer) <= bound);
    }

    static String ratioAtLeast(double bound, Figure relay, Figure peer) {
        return verdict("ratio ≥ " + Figure.format(bound), relay.over(peer) >= bound);
    }

    static String below(int bound, Figure relay) {
        return verdict("under " + bound, relay.median() < bound);
    }

    static String verdict(String target, boolean met) {
        return target + (met ? ": met" : ": **missed**");
    }

    void row(String measure, Figure relay, String peerName, Figure peer, String target) {
        out.printf(
                "| %s | %s | %s: %s | %s | %s |%n",
                measure, relay, peerName, peer, Figure.format(relay.over(peer)), target);
    }

    void row(String measure, Figure relay, String target) {
        out.printf("| %s | %s | | | %s |%n", measure, relay, target);
    }
}
