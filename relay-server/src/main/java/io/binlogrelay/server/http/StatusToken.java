package io.binlogrelay.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.binlogrelay.server.config.HttpConfig;
import io.binlogrelay.storage.disk.Disk;
import java.io.IOException;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.HexFormat;

/**
 * Lets the status command past the HTTP login, for which the config may hold only a hash. Whoever can read the token can
 * read the binlog files beside it, so it gives nothing away. Each start makes a new one, so a backup's copy expires.
 */
public final class StatusToken {

    private static final int BYTES = 32;

    private final byte[] text;

    public StatusToken() {
        byte[] random = new byte[BYTES];
        new SecureRandom().nextBytes(random);
        text = HexFormat.of().formatHex(random).getBytes(UTF_8);
    }

    /** Blocks. Only the relay's own user may read the file. */
    public void save(Disk disk, Path dataDir) throws IOException {
        // A draft that a crash left would keep its mode, which may have been widened since.
        disk.delete(dataDir.resolve(HttpConfig.TOKEN_FILE + ".tmp"));
        disk.replace(dataDir.resolve(HttpConfig.TOKEN_FILE), text);
    }

    boolean is(String given) {
        return MessageDigest.isEqual(text, given.getBytes(UTF_8));
    }
}
