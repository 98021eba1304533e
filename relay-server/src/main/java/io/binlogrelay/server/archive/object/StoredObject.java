package io.binlogrelay.server.archive.object;

/**
 * Where an object is. The end of its key says how it is made: {@code .zst} or {@code .binlog}, and then {@code .age} if it
 * is encrypted.
 *
 * @param sizeBytes as the bucket lists it
 * @param trailerOffset where the trailer starts once the object is decrypted, or {@link #UNKNOWN}
 */
public record StoredObject(String key, long sizeBytes, long trailerOffset) {
    public static final long UNKNOWN = -1;
}
