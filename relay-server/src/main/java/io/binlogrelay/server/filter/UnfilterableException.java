package io.binlogrelay.server.filter;

/** A transaction can be neither sent nor left out. The message goes to the client, so it names no table. */
final class UnfilterableException extends Exception {
    private static final long serialVersionUID = 1;

    /** Whether {@code unfilterable = "withhold"} would let the dump go on. */
    final boolean isStatement;

    /** @param found completes "it holds ..." */
    UnfilterableException(String found, boolean isStatement) {
        super(found, null, false, false);
        this.isStatement = isStatement;
    }
}
