package io.binlogrelay.server.archive.bucket;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.binlogrelay.server.archive.bucket.Bucket.Entry;
import io.binlogrelay.server.archive.bucket.Bucket.Listed;
import io.binlogrelay.server.archive.bucket.Bucket.Unfinished;
import io.binlogrelay.server.config.ArchiveConfig;
import io.binlogrelay.server.config.Credentials;
import java.io.ByteArrayInputStream;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.CompletedPart;
import software.amazon.awssdk.services.s3.model.ListMultipartUploadsResponse;
import software.amazon.awssdk.services.s3.model.ListObjectsV2Request;
import software.amazon.awssdk.services.s3.model.ListObjectsV2Response;
import software.amazon.awssdk.services.s3.model.S3Exception;

/** The methods of {@link Bucket} as requests of the SDK. Each must be called within {@link #run}. Thread-safe. */
final class S3Requests implements AutoCloseable {
    private static final int PAGE_KEYS = 1000;
    private static final int RANGE_NOT_SATISFIABLE = 416;
    private static final ThreadLocal<S3Call> CURRENT = new ThreadLocal<>();

    /** @param md5 in Base64 */
    record Body(byte[] bytes, int length, String md5) {}

    private final String bucket;
    private final String root;
    private final S3Diagnosis diagnosis;
    private final S3Connector connector;
    private final S3Client s3;
    /** By upload id. SeaweedFS does not say when an upload began, so the first sight of it stands in. */
    private volatile Map<String, Instant> begun = Map.of();

    S3Requests(ArchiveConfig config, Supplier<@Nullable Credentials> accessKey) {
        bucket = config.bucket();
        root = config.prefix();
        diagnosis = new S3Diagnosis(config);
        connector = new S3Connector(config, accessKey, S3Requests::currentCall);
        s3 = connector.client();
    }

    /** @throws S3Failure and no other exception */
    <T> T run(S3Call call, Function<S3Requests, T> request) {
        CURRENT.set(call);
        try {
            return request.apply(this);
        } catch (RuntimeException e) {
            throw new S3Failure(diagnosis.of(call.operation(), e), e);
        } finally {
            CURRENT.remove();
        }
    }

    Listed list(String prefix, String after) {
        KeySpan span = new KeySpan(prefix, after);
        ListObjectsV2Request.Builder request = ListObjectsV2Request.builder()
                .bucket(bucket)
                .prefix(root + span.prefixToSend())
                .startAfter(span.startToSend().map(root::concat).orElse(null))
                .maxKeys(PAGE_KEYS);
        while (true) {
            ListObjectsV2Response page = s3.listObjectsV2(request.build());
            List<Entry> sent = page.contents().stream()
                    .map(object ->
                            new Entry(own(object.key()), expected(object.size()), expected(object.lastModified())))
                    .toList();
            // The SDK reads any other XML as an empty list, which would pass for an empty archive.
            boolean more =
                    expected(page.isTruncated()) && sent.stream().noneMatch(entry -> span.endsBefore(entry.key()));
            List<Entry> entries =
                    sent.stream().filter(entry -> span.holds(entry.key())).toList();
            if (!more || !entries.isEmpty()) {
                return new Listed(entries, more);
            }
            // Amazon sends an empty page where it has met nothing but delete markers.
            currentCall().answered();
            request.continuationToken(expected(page.nextContinuationToken()));
        }
    }

    /** Empty if there is no such object. */
    Optional<byte[]> get(String key, long offset, int length) {
        RangeReader range = new RangeReader(offset, length);
        try {
            return Optional.of(
                    s3.getObject(get -> get.bucket(bucket).key(root + key).range(range.header()), range));
        } catch (S3Exception e) {
            if (e.statusCode() == RANGE_NOT_SATISFIABLE) {
                return Optional.of(new byte[0]);
            }
            rethrowUnless("NoSuchKey", e);
            return Optional.empty();
        }
    }

    void put(String key, Body body) {
        expected(s3.putObject(put -> put.bucket(bucket).key(root + key).contentMD5(body.md5()), content(body))
                .eTag());
    }

    /** Returns the upload's id. */
    String begin(String key) {
        return expected(s3.createMultipartUpload(begin -> begin.bucket(bucket).key(root + key))
                .uploadId());
    }

    /** Returns the piece's tag. */
    String add(String key, String id, int number, Body body) {
        return expected(s3.uploadPart(
                        part -> part.bucket(bucket)
                                .key(root + key)
                                .uploadId(id)
                                .partNumber(number)
                                .contentMD5(body.md5()),
                        content(body))
                .eTag());
    }

    void complete(String key, String id, List<String> tags) {
        List<CompletedPart> parts = IntStream.range(0, tags.size())
                .mapToObj(i -> CompletedPart.builder()
                        .partNumber(i + 1)
                        .eTag(tags.get(i))
                        .build())
                .toList();
        s3.completeMultipartUpload(
                end -> end.bucket(bucket).key(root + key).uploadId(id).multipartUpload(all -> all.parts(parts)));
    }

    void abort(String key, String id) {
        try {
            s3.abortMultipartUpload(
                    abort -> abort.bucket(bucket).key(root + key).uploadId(id));
        } catch (S3Exception e) {
            rethrowUnless("NoSuchUpload", e);
        }
    }

    void delete(String key) {
        try {
            s3.deleteObject(delete -> delete.bucket(bucket).key(root + key));
        } catch (S3Exception e) {
            rethrowUnless("NoSuchKey", e);
        }
    }

    List<Unfinished> unfinished() {
        ListMultipartUploadsResponse page =
                s3.listMultipartUploads(list -> list.bucket(bucket).prefix(root).maxUploads(PAGE_KEYS));
        Map<String, Instant> before = begun;
        Instant now = Instant.now();
        List<Unfinished> uploads = page.uploads().stream()
                .map(upload -> new Unfinished(
                        own(upload.key()),
                        expected(upload.uploadId()),
                        requireNonNullElse(upload.initiated(), before.getOrDefault(upload.uploadId(), now))))
                .toList();
        begun = uploads.stream().collect(Collectors.toMap(Unfinished::id, Unfinished::begun, (first, second) -> first));
        return uploads;
    }

    @Override
    public void close() {
        connector.close();
    }

    private static S3Call currentCall() {
        return requireNonNull(CURRENT.get());
    }

    /** The SDK's methods that take an array copy it. */
    private static RequestBody content(Body body) {
        return RequestBody.fromContentProvider(
                () -> new ByteArrayInputStream(body.bytes(), 0, body.length()),
                body.length(),
                "application/octet-stream");
    }

    private String own(@Nullable String key) {
        return expected(key != null && key.startsWith(root) ? key.substring(root.length()) : null);
    }

    private <T> T expected(@Nullable T field) {
        if (field == null) {
            throw new S3Failure(diagnosis.notS3(), null);
        }
        return field;
    }

    private static void rethrowUnless(String code, S3Exception e) {
        if (!S3Diagnosis.code(e).equals(code)) {
            throw e;
        }
    }
}
