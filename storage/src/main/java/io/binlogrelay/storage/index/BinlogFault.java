package io.binlogrelay.storage.index;

import java.io.IOException;

/** Bytes of a binlog file, stored or arriving, that are wrong or missing. */
public final class BinlogFault extends IOException {
    private final String file;
    private final long offset;
    private final String detail;

    public BinlogFault(String file, long offset, String detail) {
        super(file + " at offset " + offset + ": " + detail);
        this.file = file;
        this.offset = offset;
        this.detail = detail;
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
