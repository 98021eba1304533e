package io.binlogrelay.storage.index;

import java.io.IOException;

/** Bytes of a binlog file, stored or arriving, that are wrong or missing. */
public final class BinlogFault extends IOException {
    private final String file;
    private final long offset;
    private final String detail;
    private final boolean pastLimit;

    public BinlogFault(String file, long offset, String detail) {
        this(file, offset, detail, false);
    }

    BinlogFault(String file, long offset, String detail, boolean pastLimit) {
        super(file + " at offset " + offset + ": " + detail);
        this.file = file;
        this.offset = offset;
        this.detail = detail;
        this.pastLimit = pastLimit;
    }

    /** Whether the file may be sound, but has a longer history than the relay takes. Every later file then has too. */
    public boolean isPastLimit() {
        return pastLimit;
    }

    /** The fault lies with the bytes and not with the code, and each of 100,000 missing files may keep one. */
    @Override
    public synchronized Throwable fillInStackTrace() {
        return this;
    }

    public String file() {
        return file;
    }

    public long offset() {
        return offset;
    }

    public String detail() {
        return detail;
    }
}
