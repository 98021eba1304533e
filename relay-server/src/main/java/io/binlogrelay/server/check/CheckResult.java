package io.binlogrelay.server.check;

/**
 * One result of a check.
 *
 * @param fix a statement or setting, one per line; empty if nothing is wrong
 */
public record CheckResult(Level level, String text, String fix) {
    public enum Level {
        OK,
        /** The relay would run, but perhaps not as intended. */
        WARNING,
        FAULT
    }

    static CheckResult ok(String text) {
        return new CheckResult(Level.OK, text, "");
    }

    static CheckResult warning(String text, String fix) {
        return new CheckResult(Level.WARNING, text, fix);
    }

    static CheckResult fault(String text, String fix) {
        return new CheckResult(Level.FAULT, text, fix);
    }
}
