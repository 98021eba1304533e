package io.binlogrelay.server.check;

/**
 * One result of a check.
 *
 * @param fix a statement or setting, one per line; empty if nothing is wrong
 */
public record Finding(Level level, String text, String fix) {
    public enum Level {
        OK,
        /** The relay would run, but perhaps not as intended. */
        WARNING,
        FAULT
    }

    static Finding ok(String text) {
        return new Finding(Level.OK, text, "");
    }

    static Finding warning(String text, String fix) {
        return new Finding(Level.WARNING, text, fix);
    }

    static Finding fault(String text, String fix) {
        return new Finding(Level.FAULT, text, fix);
    }
}
