package io.binlogrelay.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.binlogrelay.server.config.HttpConfig;
import io.binlogrelay.storage.disk.Disk;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.HexFormat;

/**
 * Lets the status command past the HTTP login, for which the config may hold only a hash, and lets the reload and check commands in. Whoever can read the token can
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

    /** Follows no link: root may run the status command, and must not send the relay's user another file's content. */
    public static String read(Path file) throws IOException {
        try (InputStream in = Files.newInputStream(file, LinkOption.NOFOLLOW_LINKS)) {
            String token = new String(in.readNBytes(2 * BYTES + 1), UTF_8);
            if (token.length() != 2 * BYTES || !token.chars().allMatch(HexFormat::isHexDigit)) {
                throw new IOException(file + " is damaged; SIGHUP writes it again");
            }
            return token;
        }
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
