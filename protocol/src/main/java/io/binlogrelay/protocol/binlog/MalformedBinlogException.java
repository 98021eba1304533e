package io.binlogrelay.protocol.binlog;

/** Bytes that are not what a MySQL server writes. The caller that catches this adds the file and offset. */
public final class MalformedBinlogException extends RuntimeException {
    public MalformedBinlogException(String message) {
        super(message);
    }
}
