package io.binlogrelay.server.archive.bucket;

import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A bucket in memory that keeps S3's rules for pieces and pages. Thread-safe. */
public final class FakeBucket implements Bucket {
    public enum Verb {
        LIST,
        GET,
        PUT,
        BEGIN,
        PIECE,
        COMPLETE,
        ABORT,
        DELETE,
        UNFINISHED
    }

    /** @param key the prefix, in a listing */
    public record Request(Verb verb, String key, long offset, int length) {}

    /** Sees each request on the caller's thread, with no lock held, and may block it or make it fail. */
    public interface Hook {
        void on(Request request) throws BucketException;
    }

    private static final int PAGE_KEYS = 1000;
    private static final int MIN_PIECE_BYTES = 5 << 20;

    private static final class Stored {
        final byte[] bytes;
        final Instant modified;

        Stored(byte[] bytes, Instant modified) {
            this.bytes = bytes;
            this.modified = modified;
        }
    }

    private final InstantSource clock;
    private final NavigableMap<String, Stored> objects = new TreeMap<>();
    private final Map<Unfinished, List<byte[]>> uploads = new LinkedHashMap<>();
    private final List<Request> requests = new ArrayList<>();
    private long lastUploadId;
    private volatile Hook before = request -> {};
    private volatile boolean closed;

    public FakeBucket(InstantSource clock) {
        this.clock = clock;
    }

    /** The hook runs before a request has any effect. */
    public void hook(Hook hook) {
        before = hook;
    }

    /** Also those that failed. */
    public synchronized List<Request> requests() {
        return List.copyOf(requests);
    }

    public synchronized List<Request> requests(Verb verb) {
        return requests.stream().filter(request -> request.verb() == verb).toList();
    }

    public synchronized void clearRequests() {
        requests.clear();
    }

    public synchronized List<String> keys() {
        return List.copyOf(objects.keySet());
    }

    /** A copy of an object that must be there. Like {@link #replace} and {@link #remove}, this is no request. */
    public synchronized byte[] bytes(String key) {
        return requireNonNull(objects.get(key), key).bytes.clone();
    }

    /** As a listing would show it; null if it is not there. */
    public synchronized @Nullable Entry entry(String key) {
        Stored stored = objects.get(key);
        return stored == null ? null : new Entry(key, stored.bytes.length, stored.modified);
    }

    public synchronized void replace(String key, byte[] bytes) {
        objects.put(key, new Stored(bytes.clone(), clock.instant()));
    }

    public synchronized void remove(String key) {
        objects.remove(key);
    }

    @Override
    public Listed list(String prefix, String afterKey) throws BucketException {
        return serve(new Request(Verb.LIST, prefix, 0, 0), () -> {
            Map<String, Stored> rest =
                    afterKey.compareTo(prefix) < 0 ? objects.tailMap(prefix, true) : objects.tailMap(afterKey, false);
            List<Entry> found = rest.entrySet().stream()
                    .takeWhile(each -> each.getKey().startsWith(prefix))
                    .limit(PAGE_KEYS + 1)
                    .map(each -> new Entry(each.getKey(), each.getValue().bytes.length, each.getValue().modified))
                    .toList();
            return new Listed(found.subList(0, Math.min(found.size(), PAGE_KEYS)), found.size() > PAGE_KEYS);
        });
    }

    @Override
    public byte[] get(String key, long offset, int length) throws BucketException, DamagedObjectException {
        byte[] bytes = serve(new Request(Verb.GET, key, offset, length), () -> Optional.ofNullable(objects.get(key)))
                .orElseThrow(() -> new DamagedObjectException(key, "is missing"))
                .bytes;
        return Arrays.copyOfRange(
                bytes, (int) Math.min(offset, bytes.length), (int) Math.min(offset + length, bytes.length));
    }

    @Override
    public void put(String key, byte[] bytes, int length) throws BucketException {
        serve(
                new Request(Verb.PUT, key, 0, length),
                () -> objects.put(key, new Stored(Arrays.copyOf(bytes, length), clock.instant())));
    }

    @Override
    public Upload upload(String key) throws BucketException {
        return serve(new Request(Verb.BEGIN, key, 0, 0), () -> {
            Unfinished upload = new Unfinished(key, Long.toString(++lastUploadId), clock.instant());
            uploads.put(upload, new ArrayList<>());
            return new FakeUpload(upload);
        });
    }

    @Override
    public void delete(String key) throws BucketException {
        serve(new Request(Verb.DELETE, key, 0, 0), () -> objects.remove(key));
    }

    @Override
    public List<Unfinished> unfinished() throws BucketException {
        return serve(
                new Request(Verb.UNFINISHED, "", 0, 0),
                () -> uploads.keySet().stream().limit(PAGE_KEYS).toList());
    }

    @Override
    public void abort(Unfinished upload) throws BucketException {
        serve(new Request(Verb.ABORT, upload.key(), 0, 0), () -> uploads.remove(upload));
    }

    /** Later requests fail, until {@link #reopen}. */
    @Override
    public void close() {
        closed = true;
    }

    /** For the next process that uses these objects. */
    public void reopen() {
        closed = false;
    }

    private interface Effect<T> {
        T apply() throws BucketException;
    }

    private <T> T serve(Request request, Effect<T> effect) throws BucketException {
        synchronized (this) {
            requests.add(request);
        }
        before.on(request);
        if (closed) {
            throw new BucketException("the bucket is closed", null);
        }
        synchronized (this) {
            return effect.apply();
        }
    }

    private final class FakeUpload implements Upload {
        private final Unfinished upload;

        FakeUpload(Unfinished upload) {
            this.upload = upload;
        }

        @Override
        public void add(byte[] piece, int length) throws BucketException {
            serve(new Request(Verb.PIECE, upload.key(), 0, length), () -> pieces().add(Arrays.copyOf(piece, length)));
        }

        @Override
        public void complete() throws BucketException {
            serve(new Request(Verb.COMPLETE, upload.key(), 0, 0), () -> {
                List<byte[]> pieces = pieces();
                if (pieces.isEmpty()
                        || pieces.stream()
                                .limit(pieces.size() - 1L)
                                .anyMatch(piece -> piece.length < MIN_PIECE_BYTES)) {
                    throw new BucketException("EntityTooSmall: " + upload.key(), null);
                }
                ByteBuffer whole = ByteBuffer.allocate(
                        pieces.stream().mapToInt(piece -> piece.length).sum());
                pieces.forEach(whole::put);
                uploads.remove(upload);
                return objects.put(upload.key(), new Stored(whole.array(), clock.instant()));
            });
        }

        @Override
        public void abort() throws BucketException {
            FakeBucket.this.abort(upload);
        }

        private List<byte[]> pieces() throws BucketException {
            List<byte[]> pieces = uploads.get(upload);
            if (pieces == null) {
                throw new BucketException("NoSuchUpload: " + upload.key(), null);
            }
            return pieces;
        }
    }
}
