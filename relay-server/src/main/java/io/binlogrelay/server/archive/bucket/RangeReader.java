package io.binlogrelay.server.archive.bucket;

import java.io.EOFException;
import java.io.IOException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import software.amazon.awssdk.core.exception.RetryableException;
import software.amazon.awssdk.core.sync.ResponseTransformer;
import software.amazon.awssdk.http.AbortableInputStream;
import software.amazon.awssdk.services.s3.model.GetObjectResponse;

/** Reads the answer to a ranged GET, if it is that range and all of it. */
record RangeReader(long offset, int length) implements ResponseTransformer<GetObjectResponse, byte[]> {
    private static final Pattern CONTENT_RANGE = Pattern.compile("bytes (\\d{1,18})-(\\d{1,18})/(\\d{1,18})");
    private static final int OK = 200;
    private static final int OTHER_BYTES = -1;

    String header() {
        return "bytes=" + offset + "-" + (offset + length - 1);
    }

    @Override
    public byte[] transform(GetObjectResponse response, AbortableInputStream body) {
        int sizeBytes = sizeBytes(response);
        if (sizeBytes == OTHER_BYTES) {
            // Closing the stream would read it to its end.
            body.abort();
            throw new S3Failure(
                    "the server did not send the range of bytes that was asked for;"
                            + " it, and any proxy before it, must support the Range header",
                    null);
        }
        byte[] bytes = new byte[sizeBytes];
        try {
            if (body.readNBytes(bytes, 0, sizeBytes) < sizeBytes) {
                throw new EOFException();
            }
            return bytes;
        } catch (IOException e) {
            throw RetryableException.create("the body was cut", e);
        }
    }

    private int sizeBytes(GetObjectResponse response) {
        Long stated = response.contentLength();
        if (response.contentRange() == null) {
            // A server may answer with the whole object if the range covers it.
            boolean whole = response.sdkHttpResponse().statusCode() == OK && offset == 0;
            return whole && stated != null && stated <= length ? stated.intValue() : OTHER_BYTES;
        }
        Matcher range = CONTENT_RANGE.matcher(response.contentRange());
        if (!range.matches()) {
            return OTHER_BYTES;
        }
        long end = Math.min(offset + length, Long.parseLong(range.group(3)));
        boolean asAsked = Long.parseLong(range.group(1)) == offset
                && Long.parseLong(range.group(2)) == end - 1
                && end > offset
                && (stated == null || stated == end - offset);
        return asAsked ? (int) (end - offset) : OTHER_BYTES;
    }
}
