package io.binlogrelay.it.proxy;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URI;
import java.net.URLDecoder;
import java.util.Arrays;

/**
 * An S3 request that a {@link BucketProxy} has seen.
 *
 * @param key without the bucket and the store's prefix; for a listing, the prefix that it asks for
 * @param query as sent, such as {@code partNumber=1&uploadId=...}; may be empty
 * @param range the header, such as {@code bytes=0-99}; may be empty
 */
public record BucketRequest(String method, String key, String query, String range) {
    static BucketRequest of(HttpHead head, String bucket, String prefix) {
        String[] words = head.firstLine().split(" ", -1);
        URI target = URI.create(words[1]);
        String query = target.getRawQuery() == null ? "" : target.getRawQuery();
        String name = Arrays.stream(query.split("&", -1))
                .filter(pair -> pair.startsWith("prefix="))
                .map(pair -> URLDecoder.decode(without("prefix=", pair), UTF_8))
                .findFirst()
                .orElse(without("/" + bucket + "/", target.getPath()));
        return new BucketRequest(words[0], without(prefix, name), query, head.header("Range"));
    }

    /** Of objects, or of unfinished uploads. */
    public boolean isList() {
        return method.equals("GET") && (query.contains("list-type=") || query.startsWith("uploads"));
    }

    /** A GET of an object's bytes. */
    public boolean isRead() {
        return method.equals("GET") && !isList();
    }

    /** A PUT, any step of a multipart upload, or a DELETE. */
    public boolean isChange() {
        return !method.equals("GET") && !method.equals("HEAD");
    }

    private static String without(String start, String text) {
        return text.startsWith(start) ? text.substring(start.length()) : text;
    }
}
